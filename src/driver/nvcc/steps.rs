//! Reads the `#$` lines that nvcc prints under `-v` and `--dryrun`.

use std::path::Path;

use crate::driver::Step;
use crate::process::{Ending, Invocation, Process, Run};
use crate::text;

pub fn steps(log: &str) -> Vec<Step> {
    let mut variables: Vec<(String, Option<String>)> = Vec::new();
    let mut steps = Vec::new();
    for line in log.lines().filter_map(|line| line.strip_prefix("#$ ")) {
        let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if let Some((name, value)) = line.split_once('=').filter(|(name, _)| is_name(name)) {
            variables.push((name.to_owned(), Some(value.to_owned())));
            continue;
        }
        let Some(mut words) = shell_words::split(line).ok().filter(|words| !words.is_empty()) else {
            continue;
        };
        let value_of = |name: &str| variables.iter().rfind(|it| it.0 == name).and_then(|it| it.1.as_deref());
        if let Some((name, rest)) = words[0].strip_prefix('$').and_then(|it| it.split_once('/')) {
            words[0] = format!("{}/{rest}", value_of(name).unwrap_or_default());
        }
        if let Ok(path) = which::which_in(text::to_os(&words[0]), value_of("PATH").map(text::to_os), "/") {
            words[0] = text::from_os(path);
        }
        steps.push(Step::new(Invocation {
            environment: variables.clone(),
            ..Invocation::new(words, Path::new(""))
        }));
    }
    steps
}

/// Where ptrace showed no children, takes them from the log: the last step is the one that failed.
pub fn complete_from_log(run: &mut Run) {
    if run.is_traced {
        return;
    }
    let as_process = |step: Step| Process {
        executable: text::to_path(&step.invocation.words[0]),
        words: step.invocation.words,
        ending: Ending::Exited(0),
        ..Process::default()
    };
    let mut children: Vec<_> = steps(&run.output).into_iter().map(as_process).collect();
    let status = run.output.lines().find_map(|line| {
        i32::from_str_radix(line.strip_prefix("# --error 0x")?.strip_suffix(" --")?, 16).ok()
    });
    if let (Some(last), Some(status)) = (children.last_mut(), status) {
        // A shell between nvcc and the tool turns a signal into 128 plus its number.
        last.ending = match status {
            129..160 => Ending::Signalled(status - 128),
            1..32 if run.output.contains("died due to signal") => Ending::Signalled(status),
            _ => Ending::Exited(status),
        };
    }
    run.processes.splice(0..0, children);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_step_of_a_log_is_the_one_that_died() {
        let output = "#$ CICC_PATH=/cuda/nvvm\n#$ \"$CICC_PATH/cicc\" \"a b.ii\"\n#$ ptxas -arch=sm_80 \"a.ptx\"\n\
                      Segmentation fault\n# --error 0x8b --\n";
        let mut run = Run { ending: Ending::Exited(139), output: output.into(), ..Run::default() };
        complete_from_log(&mut run);
        assert_eq!(run.processes[0].words, ["/cuda/nvvm/cicc", "a b.ii"]);
        assert_eq!((run.processes[1].name(), run.processes[1].ending), ("ptxas", Ending::Signalled(11)));
    }
}
