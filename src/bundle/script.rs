//! Fills in `repro.sh`. Of the template's `#if NAME` sections, only those that a bundle needs stay.

use regex::{Captures, Regex};
use shell_words::quote;

use super::{Manifest, posix_regex};
use crate::driver::{CUDA_HOME, FLAG_VARIABLES, TEST_SCRIPT, Toolkit, driver_of};
use crate::failure::SIGNAL_WORDS;
use crate::process::Threshold;
use crate::text::shell_line;

pub fn render(manifest: &Manifest) -> String {
    let (failure, signs) = (&manifest.failure, &manifest.signs);
    let (last, earlier) = manifest.commands.split_last().map_or((&[][..], &[][..]), |it| (it.0, it.1));
    let (driver, is_script) = (driver_of(program_of(last)).name(), program_of(last) == TEST_SCRIPT);
    let mut programs: Vec<String> = manifest.commands.iter().map(|it| program_of(it).to_owned()).collect();
    // Without a ptxas, gcc would skip the step that fails.
    programs.extend(
        (matches!(driver, "clang" | "gcc") && Toolkit::holds(&failure.tool)).then(|| failure.tool.clone()),
    );
    programs.sort();
    programs.dedup();
    let of_toolkit: Vec<String> = programs.iter().filter(|it| Toolkit::holds(it)).cloned().collect();
    let mentions = |start: &str| {
        manifest.commands.iter().flatten().any(|it| it.starts_with(start) && it.contains(CUDA_HOME))
    };
    let reads_output = !is_script && failure.exceeds.is_none();
    let checks_signal = failure.signal.is_some() && (failure.message.is_none() || failure.pattern.is_some());
    let is_needed = |section: &str| match section {
        "toolkit" => mentions("--") || manifest.tools.iter().any(|tool| tool.path.starts_with(CUDA_HOME)),
        "toolkit-programs" => !of_toolkit.is_empty(),
        "nvhpc" => driver == "nvhpc" && manifest.tools.iter().any(|tool| tool.note.is_some()),
        "home" => mentions("--"),
        "cuda-path" => mentions("--cuda-path="),
        "compilers" => !is_script,
        "script" => is_script,
        "earlier" => !earlier.is_empty(),
        "nvcc" => {
            driver == "nvcc" && reads_output && failure.pattern.is_none() && Toolkit::holds(&failure.tool)
        }
        "threshold" => failure.exceeds.is_some(),
        "output" => reads_output,
        "fails" => failure.pattern.is_none() && failure.exit_code != Some(0),
        "ptx-version" => failure.tool == "ptxas" && failure.pattern.is_none(),
        "phrases" => !signs.phrases.is_empty(),
        "pattern" => failure.pattern.is_some(),
        "silent" => checks_signal && signs.status.is_some(),
        "signal" => checks_signal,
        "flaky" => manifest.findings.runs.is_some_and(|it| it.is_flaky()),
        "ends" => failure.exceeds.is_none(),
        unknown => unreachable!("the template has no section {unknown}"),
    };
    let signal = failure.signal_number().unwrap_or(0);
    let fill = |blank: &Captures| match &blank[1] {
        "TOOL" => quote(&failure.tool).into_owned(),
        "PROGRAMS" => shell_line(&programs),
        "TOOLKIT_PROGRAMS" => shell_line(&of_toolkit),
        "OR_CUDA_HOME" => if of_toolkit.is_empty() { "" } else { ", or set CUDA_HOME" }.to_owned(),
        "VARIABLES" => FLAG_VARIABLES.join(" "),
        "STACK" => manifest.host.stack_limit_kib.map_or("unlimited".to_owned(), |limit| limit.to_string()),
        "EARLIER_STEPS" => {
            earlier.iter().map(|it| format!("step {}", in_script(it))).collect::<Vec<_>>().join("\n")
        }
        "COMMAND" => in_script(last),
        "MEASURE" => match failure.exceeds {
            Some(Threshold::CpuMilliseconds(most)) => {
                format!("($14 + $15) * 1000 / tick >= {}", most / 4 * 3)
            }
            Some(Threshold::ResidentBytes(most)) => format!("$24 * page >= {}", most / 4 * 3),
            None => String::new(),
        },
        "TRIES" => manifest.findings.runs.unwrap_or_default().repeats_elsewhere().to_string(),
        "PHRASES" => shell_line(&signs.phrases),
        "PATTERN" => {
            quote(&posix_regex::translate(failure.pattern.as_deref().unwrap_or_default())).into_owned()
        }
        "STATUS" => signs.status.unwrap_or(1).to_string(),
        "SIGNAL_STATUS" => (128 + signal).to_string(),
        "SIGNAL_WORDS" => {
            let words = SIGNAL_WORDS.iter().find(|it| it.0 as i32 == signal).map_or("killed", |it| it.1);
            let name = failure.signal.as_deref().unwrap_or_default();
            quote(&format!("{words}|{name}|signal {signal}([^0-9]|$)|exit code {}", 128 + signal))
                .into_owned()
        }
        _ => quote(&failure.to_string()).into_owned(),
    };
    let mut open = Vec::new();
    let is_kept = |line: &&str| match line.trim_start().split_once(' ').unwrap_or((line.trim_start(), "")) {
        ("#if", section) => (open.push(is_needed(section)), false).1,
        ("#end", _) => (open.pop(), false).1,
        _ => open.iter().all(|&it| it),
    };
    let template: String =
        include_str!("repro.sh").lines().filter(is_kept).flat_map(|line| [line, "\n"]).collect();
    // One pass, so that what is filled in is never read as a blank.
    Regex::new("@([A-Z_]+)@").expect("valid").replace_all(&template, fill).into_owned()
}

/// A command of a bundle for a shell to read, which expands `$CUDA_HOME` in the options that name the toolkit.
pub fn command_line(words: &[String]) -> String {
    let spell = |word: &String| match word.split_once(CUDA_HOME) {
        Some((option @ ("--cuda-path=" | "--ptxas-path="), path @ ("" | "/bin/ptxas"))) => {
            format!("{option}\"{CUDA_HOME}{path}\"")
        }
        _ => shell_line(std::slice::from_ref(word)),
    };
    words.iter().map(spell).collect::<Vec<_>>().join(" ")
}

fn in_script(words: &[String]) -> String {
    command_line(words).replace("--cuda-path=\"$CUDA_HOME\"", "--cuda-path=\"$cuda_path\"")
}

/// The first word after any `env NAME=value`.
fn program_of(words: &[String]) -> &str {
    words.iter().find(|word| *word != "env" && !word.contains('=')).map_or("", String::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_toolkit_is_expanded() {
        let words = ["cc", "--cuda-path=$CUDA_HOME", "-DX=$CUDA_HOME", "--cuda-path=$CUDA_HOME`id`"]
            .map(String::from);
        assert_eq!(
            command_line(&words),
            "cc --cuda-path=\"$CUDA_HOME\" '-DX=$CUDA_HOME' '--cuda-path=$CUDA_HOME`id`'"
        );
    }
}
