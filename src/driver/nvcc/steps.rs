//! Reads the lines that nvcc starts with `#$` under `-v` and `--dryrun`. Each sets a variable or runs a tool.

use std::path::Path;

use anyhow::{Context, ensure};

use crate::driver::step::Step;
use crate::failure::excerpt;
use crate::process::{Ending, Invocation, Process, Run};
use crate::text;

/// The variables that nvcc has set so far, in their order.
type Environment = [(String, Option<String>)];

/// The steps in nvcc's output, each with the variables that were set before it.
pub fn steps(log: &str) -> Vec<Step> {
    let mut environment = Vec::new();
    let mut steps = Vec::new();
    for line in log.lines().filter_map(|line| line.strip_prefix("#$ ")) {
        if let Some((name, value)) = assignment(line) {
            environment.push((name.to_owned(), Some(value.to_owned())));
            continue;
        }
        let Ok(mut words) = shell_words::split(line) else { continue };
        let Some(program) = words.first_mut() else { continue };
        *program = locate(program, &environment);
        let mut invocation = Invocation::new(words, Path::new(""));
        invocation.environment = environment.clone();
        steps.push(Step::new(invocation));
    }
    steps
}

/// Asks nvcc what it would run for `whole`. The steps name their files as they would be kept in `folder`.
pub fn listed_steps(whole: &Step, folder: &Path) -> anyhow::Result<Vec<Step>> {
    let listing = whole.listing(&["--dryrun", "--keep"], folder).context("cannot run nvcc")?;
    let mut steps = steps(&listing);
    ensure!(!steps.is_empty(), "nvcc lists no step: {}", excerpt(&listing));
    for step in &mut steps {
        // The variables that nvcc sets come last, so that they win over those that it was given.
        step.invocation.environment.splice(0..0, whole.invocation.environment.clone());
    }
    Ok(steps)
}

/// If ptrace could not show nvcc's children, takes them from its output. The last one is the one that failed.
pub fn complete_from_log(run: &mut Run) {
    if run.is_traced {
        return;
    }
    let mut children = Vec::new();
    for step in steps(&run.output) {
        children.push(Process {
            executable: text::to_path(&step.invocation.words[0]),
            words: step.invocation.words,
            ending: Ending::Exited(0),
            ..Process::default()
        });
    }
    if let Some(last) = children.last_mut()
        && let Some(ending) = failed_ending(&run.output)
    {
        last.ending = ending;
    }
    run.processes.splice(0..0, children);
}

/// The name and the value, if the line sets a variable.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    line.split_once('=').filter(|(name, _)| is_name(name))
}

/// The path of a program that nvcc names like `$CICC_PATH/cicc`, or leaves to be found on its own `PATH`.
fn locate(program: &str, environment: &Environment) -> String {
    let expanded = match program.strip_prefix('$').and_then(|rest| rest.split_once('/')) {
        Some((variable, file)) => format!("{}/{file}", value_of(variable, environment).unwrap_or_default()),
        None => program.to_owned(),
    };
    let search_path = value_of("PATH", environment).map(text::to_os);
    which::which_in(text::to_os(&expanded), search_path, "/").map_or(expanded, text::from_os)
}

fn value_of<'a>(variable: &str, environment: &'a Environment) -> Option<&'a str> {
    let (_, value) = environment.iter().rfind(|(name, _)| name == variable)?;
    value.as_deref()
}

/// How the failed tool ended, which nvcc prints like `# --error 0x8b --`.
fn failed_ending(log: &str) -> Option<Ending> {
    let status = log.lines().find_map(|line| {
        let digits = line.strip_prefix("# --error 0x")?.strip_suffix(" --")?;
        i32::from_str_radix(digits, 16).ok()
    })?;
    Some(match status {
        // A shell between nvcc and the tool turns a signal into 128 plus its number.
        129..160 => Ending::Signalled(status - 128),
        1..32 if log.contains("died due to signal") => Ending::Signalled(status),
        _ => Ending::Exited(status),
    })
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
