//! Failures in which one tool refuses what the tool before it wrote.
//!
//! The refusal is an ordinary error, and only the first run can tell that the user is not to blame for it.
//! Later runs look for the same error from the same tool.

use std::sync::LazyLock;

use regex::Regex;

use super::cause::Cause;
use super::generated_names::VARIES;
use super::messages::{bare_error, errors, without_echoes};
use super::normalise::portable_parts;
use super::observed::Failure;
use crate::process::{Process, Run};

/// The signature for PTX that ptxas refuses.
pub const BAD_PTX: &str = "ptxas-bad-ptx";
/// The signature for code of nvcc's that the host compiler refuses.
pub const BAD_HOST_CODE: &str = "nvcc-bad-host-code";

/// An error of gcc or clang, with its place.
#[derive(Debug, PartialEq)]
pub struct CompilerError {
    pub file: String,
    pub line: usize,
    /// It is 0 if the compiler gives none.
    pub column: usize,
    /// Normalised, and without the arguments of the templates and functions that it names.
    pub message: String,
    /// Whether it is a warning that `-Werror` has turned into an error.
    pub is_promoted_warning: bool,
}

impl CompilerError {
    pub fn is_on_line_of(&self, other: &Self) -> bool {
        self.file == other.file && self.line == other.line
    }
}

/// The errors of gcc or clang that have a place in a file.
pub fn compiler_errors(output: &str) -> Vec<CompilerError> {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^(?<file>\S[^:\n]*):(?<line>\d+):(?:(?<column>\d+):)? (?:error|sorry, unimplemented): (?<message>.*)")
            .expect("valid")
    });
    let mut errors = Vec::new();
    for found in ERROR.captures_iter(&without_echoes(output)) {
        let number = |group| found.name(group).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(0);
        errors.push(CompilerError {
            file: found["file"].to_owned(),
            line: number("line"),
            column: number("column"),
            message: without_arguments(&bare_error(&found["message"])),
            is_promoted_warning: found["message"].contains("[-Werror"),
        });
    }
    errors
}

/// Whether the message of a failure is all or part of an error of gcc or clang in the output.
pub fn is_compiler_error(failure: &Failure, output: &str) -> bool {
    let Some(message) = &failure.message else { return false };
    let parts = portable_parts(message);
    let has_message = |line: &str| parts.iter().all(|part| line.contains(part));
    output.lines().any(|line| has_message(line) && !compiler_errors(line).is_empty())
}

/// The failure of a run, with `message` as its message if the run has that error.
pub(super) fn read<'a>(run: &'a Run, message: &str) -> Option<(Failure, &'a Process)> {
    let (mut failure, process) = Failure::of(run)?;
    if failure.signal.is_none() && position_of(message, &errors(&run.output)).is_some() {
        failure.message = Some(message.to_owned());
        failure.cause = Some(Cause::Signature(if failure.tool == "ptxas" { BAD_PTX } else { BAD_HOST_CODE }));
    }
    Some((failure, process))
}

/// Where among ordinary errors the one with this message is.
pub(super) fn position_of(message: &str, errors: &[String]) -> Option<usize> {
    let wanted = without_arguments(&bare_error(message));
    errors.iter().position(|error| without_arguments(error) == wanted)
}

/// Cuts each quoted name off where its template arguments or its parameters begin. A reduction must be
/// free to simplify those.
fn without_arguments(message: &str) -> String {
    let mut pieces: Vec<String> = message.split('\'').map(String::from).collect();
    for quoted in pieces.iter_mut().skip(1).step_by(2) {
        // A quoted token such as '<' is no name.
        if let Some(start @ 1..) = quoted.find(['<', '(']) {
            quoted.replace_range(start.., VARIES);
        }
    }
    pieces.join("'")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_the_same_with_other_template_arguments() {
        let message = |text: &str| compiler_errors(&format!("a b.cu:3:7: error: {text}\n")).remove(0).message;
        let private = message("'struct A<std::vector<int> >::B' is private before '<' token");
        assert_eq!(private, "'struct A…' is private before '<' token");
        assert_eq!(private, message("'struct A<int>::B' is private before '<' token"));
        assert_ne!(private, message("'struct C<int>::B' is private before '<' token"));
        assert_eq!(
            position_of(&private, &errors("error: no\nerror: 'struct A<T>' is private before '<' token")),
            Some(1)
        );
    }
}
