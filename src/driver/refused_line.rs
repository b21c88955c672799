//! Finds the line that one tool wrote and the next one refused.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::step::Step;
use crate::process::{self, Limits, Process};

/// A longer line is cut down to this many characters around the error.
const MAX_WIDTH: usize = 400;

/// A line of generated code, for a report.
#[derive(Debug, PartialEq)]
pub struct RefusedLine {
    /// What the generated file is, such as `the PTX`.
    pub file: &'static str,
    pub text: String,
}

/// The line of its input at which ptxas has stopped.
pub struct PtxError<'a> {
    ptx: &'a str,
    /// Counted from 1.
    line: usize,
}

/// Runs a driver in `folder`, and returns the line of PTX that ptxas refuses. Drivers delete their PTX, so
/// this needs ptrace.
pub fn refused_ptx(step: &Step, folder: &Path) -> Option<RefusedLine> {
    let run =
        process::watch(&step.in_folder(folder), &Limits { inspects: true, ..Limits::default() }).ok()?;
    run.processes.iter().find_map(|process| PtxError::find(process, &run.output))?.refused_line()
}

impl RefusedLine {
    /// `column` is that of the error, or 0 if that is not known.
    pub(super) fn new(file: &'static str, line: &str, column: usize) -> Self {
        let characters: Vec<char> = line.trim_end().chars().collect();
        let end = column.saturating_add(MAX_WIDTH / 2).max(MAX_WIDTH).min(characters.len());
        let start = end.saturating_sub(MAX_WIDTH);
        let before = if start > 0 { "…" } else { "" };
        let after = if end < characters.len() { "…" } else { "" };
        let shown = String::from_iter(&characters[start..end]);
        Self { file, text: format!("{before}{}{after}", shown.trim_start()) }
    }
}

impl<'a> PtxError<'a> {
    /// Returns `None` unless `process` is a ptxas whose input was kept, and `output` names a line of that.
    pub fn find(process: &'a Process, output: &str) -> Option<Self> {
        static PLACE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^ptxas .*, line (\d+); (?:error|fatal)").expect("valid"));
        let ptx = process.details.ptx.as_deref()?;
        let line = PLACE.captures(output)?[1].parse().ok()?;
        Some(Self { ptx, line })
    }

    pub fn refused_line(&self) -> Option<RefusedLine> {
        let line = self.ptx.lines().nth(self.line.checked_sub(1)?)?;
        Some(RefusedLine::new("the PTX", line, 0))
    }

    /// Whether the compiler only copied the line from an `asm` statement. It marks those with comments.
    pub fn is_in_inline_asm(&self) -> bool {
        let mut is_inside = false;
        for line in self.ptx.lines().take(self.line.saturating_sub(1)) {
            match line.trim() {
                "// begin inline asm" | "// #APP" => is_inside = true,
                "// end inline asm" | "// #NO_APP" => is_inside = false,
                _ => {}
            }
        }
        is_inside
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_the_compilers_lines_from_inline_asm() {
        let mut process = Process::default();
        process.details.ptx =
            Some("first\n\t// begin inline asm\n\town\n\t// end inline asm\n\tlast\n".to_owned());
        let error_at =
            |line| PtxError::find(&process, &format!("ptxas a b.s, line {line}; fatal   : No")).unwrap();
        assert_eq!([1, 3, 5].map(|line| error_at(line).is_in_inline_asm()), [false, true, false]);
        assert_eq!(error_at(5).refused_line().unwrap().text, "last");
    }

    #[test]
    fn a_long_line_is_cut_around_the_error() {
        let line = format!("{}bad{}", "a".repeat(900), "z".repeat(900));
        let shown = RefusedLine::new("the stub", &line, 900).text;
        assert!(shown.starts_with("…a") && shown.contains("bad") && shown.ends_with("z…"), "{shown}");
    }
}
