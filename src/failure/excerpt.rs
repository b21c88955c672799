//! Chooses the few lines of a build's output that are shown to a person.

use super::messages::{errors, is_nvcc_trace};
use super::normalise::portable_parts;
use super::parsed_output::{ParsedOutput, look_alike};

const MAX_LINES: usize = 6;
/// At most this many of them stand before the line that states the cause.
const MAX_LINES_BEFORE: usize = 2;
/// A longer line loses its middle. Its end stays, because the cause may follow a long name.
const MAX_WIDTH: usize = 240;
const KEPT_END: usize = 90;

/// The line that states why the build fails, with the few around it.
pub fn excerpt(output: &str) -> String {
    excerpt_with_message(output, None)
}

/// Like `excerpt`, for a failure whose normalised message is known.
pub fn excerpt_with_message(output: &str, message: Option<&str>) -> String {
    let lines: Vec<&str> =
        output.lines().filter(|line| !line.trim().is_empty() && !is_nvcc_trace(line)).collect();
    let cause =
        message.and_then(|message| line_with(message, &lines)).or_else(|| line_of_cause(output, &lines));
    let first_mention = lines.iter().position(|line| mentions_error(line));
    let start = match (cause, first_mention) {
        (Some(cause), Some(mention)) if mention < cause && cause - mention <= MAX_LINES_BEFORE => mention,
        (Some(start), _) | (None, Some(start)) => start,
        (None, None) => lines.len().saturating_sub(MAX_LINES),
    };
    let shown: Vec<String> = lines[start..].iter().take(MAX_LINES).map(|line| shortened(line)).collect();
    shown.join("\n")
}

/// The first line with a fault of the set-up, or else with a known failure or an ordinary error.
fn line_of_cause(output: &str, lines: &[&str]) -> Option<usize> {
    if let Some(fault) = look_alike(output) {
        return lines.iter().position(|line| fault.pattern.regex().is_match(line));
    }
    let statement = ParsedOutput::read(output).statement.map(|statement| statement.message);
    let first_error = errors(output).into_iter().next();
    statement.iter().chain(&first_error).filter_map(|message| line_with(message, lines)).min()
}

fn line_with(message: &str, lines: &[&str]) -> Option<usize> {
    let parts = portable_parts(message.lines().next()?);
    if parts.is_empty() {
        return None;
    }
    lines.iter().position(|line| parts.iter().all(|part| line.contains(part)))
}

fn mentions_error(line: &str) -> bool {
    ["error", "Error", "fatal", "Fatal"].iter().any(|word| line.contains(word))
}

fn shortened(line: &str) -> String {
    let characters: Vec<char> = line.chars().collect();
    if characters.len() <= MAX_WIDTH {
        return line.to_owned();
    }
    let start = String::from_iter(&characters[..MAX_WIDTH - KEPT_END - 1]);
    let end = String::from_iter(&characters[characters.len() - KEPT_END..]);
    format!("{start}…{end}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_a_cause_that_does_not_call_itself_an_error() {
        let causes = [
            "unresolved symbol __atomic_compare_exchange_16",
            "a.c:(.text+0x5): undefined reference to `f'",
            "clang: Sema.cpp:12: void f(): Assertion `x' failed.",
            "cc1plus: out of memory allocating 65536 bytes",
        ];
        for cause in causes {
            let output =
                format!("{cause}\ncollect2: error: ld returned 1 exit status\nmkoffload: fatal error: gcc\n");
            assert_eq!(excerpt(&output).lines().next(), Some(cause));
        }
    }

    #[test]
    fn keeps_a_cause_that_comes_after_many_warnings() {
        let warnings = "a.cu(3): warning: variable \"error\" was never used\n".repeat(9);
        let cause = "a.c:1:2: internal compiler error: in expand, at expr.cc:7";
        assert_eq!(excerpt(&format!("{warnings}{cause}\n")), cause);
        let matched = "remark: loop not unrolled";
        assert_eq!(excerpt_with_message(&format!("{warnings}{matched}\n"), Some("not unrolled")), matched);
    }

    #[test]
    fn keeps_a_cause_that_comes_after_a_long_name() {
        let name = "x".repeat(500);
        let shown = excerpt(&format!("ptxas error   : Entry function '{name}' uses too much shared data\n"));
        assert!(shown.ends_with("uses too much shared data"), "{shown}");
        assert_eq!(shown.chars().count(), MAX_WIDTH);
    }
}
