//! Says whether two runs of a program give the same result. `bundle/compare.sh.jinja` does the same in awk.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

/// A number as C or Fortran prints it. An address counts as one too.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"0x[0-9a-fA-F]+|[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eEdD][-+]?[0-9]+)?").expect("valid")
});

/// A line that reports a duration or a speed.
static TIMING: LazyLock<Regex> = LazyLock::new(|| {
    let units = r"[mnuµ]s|msec|usec|secs?|(?:milli|micro|nano)?seconds?|[KMGT]i?B/s|[MGT]FLOP(?:S|/s)?";
    Regex::new(&format!(r"(?i)[0-9] ?(?:{units})\b|\belapsed\b|\b(?:took|time)\b[^0-9]*[0-9.]+ ?s\b"))
        .expect("valid")
});

/// What one run of a program came to.
#[derive(Clone, Debug, PartialEq)]
pub struct RunResult {
    pub end: End,
    /// Both output streams.
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Exited(i32),
    /// It died of a fault, such as SIGSEGV.
    Crashed,
    /// It was still running at its time limit.
    Hung,
}

/// The way in which a result is wrong. It stays the same throughout a reduction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    Output,
    /// The output is right, and only the exit status is not.
    Status,
    Crash,
    Hang,
}

#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// Two numbers are equal if they are no further apart than this share of the larger one, or of 1.
    pub tolerance: f64,
    /// The lines that are left out, such as timings. A line is known by its shape, because its position
    /// changes as the program shrinks.
    pub ignored_shapes: BTreeSet<String>,
}

impl Comparison {
    /// How `observed` differs from `expected`. Returns `None` if it does not.
    pub fn symptom(&self, expected: &RunResult, observed: &RunResult) -> Option<Symptom> {
        match observed.end {
            // How much a program prints before it is stopped depends on its buffers.
            End::Crashed | End::Hung if observed.end == expected.end => None,
            End::Crashed => Some(Symptom::Crash),
            End::Hung => Some(Symptom::Hang),
            _ if self.first_difference(expected, observed).is_some() => Some(Symptom::Output),
            _ if observed.end != expected.end => Some(Symptom::Status),
            _ => None,
        }
    }

    pub fn agree(&self, first: &RunResult, second: &RunResult) -> bool {
        self.symptom(first, second).is_none()
    }

    /// The first pair of lines that differ. A line that one output lacks is empty.
    pub fn first_difference<'a>(&self, first: &'a RunResult, second: &'a RunResult) -> Option<[&'a str; 2]> {
        let mut first_lines = self.compared_lines(&first.output);
        let mut second_lines = self.compared_lines(&second.output);
        loop {
            match (first_lines.next(), second_lines.next()) {
                (None, None) => return None,
                (Some(left), Some(right)) if self.are_equal(left, right) => {}
                (left, right) => return Some([left.unwrap_or_default(), right.unwrap_or_default()]),
            }
        }
    }

    /// From two runs of one build, learns to leave out the lines whose numbers have changed.
    /// Returns one such line that is not a timing, if there is any.
    pub fn ignore_varying_lines(&mut self, first: &RunResult, second: &RunResult) -> Option<String> {
        let varying = self.lines_with_other_numbers(first, second);
        self.ignored_shapes.extend(varying.iter().map(|line| shape_of(line)));
        varying.into_iter().find(|line| !TIMING.is_match(line)).map(String::from)
    }

    /// From runs of two builds, learns to leave out timings. A coarse clock can show the same time in every
    /// run of one build.
    pub fn ignore_timings(&mut self, first: &RunResult, second: &RunResult) {
        for line in self.lines_with_other_numbers(first, second) {
            if TIMING.is_match(line) {
                self.ignored_shapes.insert(shape_of(line));
            }
        }
    }

    fn lines_with_other_numbers<'a>(&self, first: &'a RunResult, second: &RunResult) -> Vec<&'a str> {
        let mut lines = Vec::new();
        for (left, right) in first.output.lines().zip(second.output.lines()) {
            if !self.are_equal(left, right) && shape_of(left) == shape_of(right) {
                lines.push(left);
            }
        }
        lines
    }

    fn compared_lines<'a>(&self, output: &'a str) -> impl Iterator<Item = &'a str> {
        let is_compared =
            |line: &&str| self.ignored_shapes.is_empty() || !self.ignored_shapes.contains(&shape_of(line));
        output.split_terminator('\n').filter(is_compared)
    }

    fn are_equal(&self, left: &str, right: &str) -> bool {
        if left == right {
            return true;
        }
        // The sign of a NaN means nothing, and differs between valid builds.
        static NAN: LazyLock<Regex> = LazyLock::new(|| Regex::new("[- ]*nan").expect("valid"));
        let left = NAN.replace_all(left, "nan");
        let right = NAN.replace_all(right, "nan");
        if left == right {
            return true;
        }
        if self.tolerance == 0.0 || shape_of(&left) != shape_of(&right) {
            return false;
        }
        let mut pairs = NUMBER.find_iter(&left).zip(NUMBER.find_iter(&right));
        pairs.all(|(left, right)| self.are_close(left.as_str(), right.as_str()))
    }

    fn are_close(&self, left: &str, right: &str) -> bool {
        let value = |number: &str| number.replace(['d', 'D'], "e").parse::<f64>();
        let (Ok(left_value), Ok(right_value)) = (value(left), value(right)) else { return left == right };
        let scale = left_value.abs().max(right_value.abs()).max(1.0);
        (left_value - right_value).abs() <= self.tolerance * scale
    }
}

/// A line with `#` for each number, and without the spaces that line numbers up.
fn shape_of(line: &str) -> String {
    NUMBER.replace_all(line, "#").replace([' ', '\t', '\r'], "")
}

impl fmt::Display for End {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(out, "exits with status {status}"),
            Self::Crashed => write!(out, "crashes"),
            Self::Hung => write!(out, "does not end"),
        }
    }
}

impl Symptom {
    /// Completes a sentence that starts with "the program".
    pub fn described(self) -> &'static str {
        match self {
            Self::Output => "prints another result than its reference build",
            Self::Status => "exits with another status than its reference build",
            Self::Crash => "crashes, and its reference build does not",
            Self::Hang => "hangs, and its reference build does not",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(output: &str) -> RunResult {
        RunResult { end: End::Exited(0), output: output.to_owned() }
    }

    #[test]
    fn numbers_are_equal_within_the_tolerance() {
        let loose = Comparison { tolerance: 1e-3, ..Comparison::default() };
        assert!(loose.agree(&printed("x = 1000.0  -1e-9\n"), &printed("x =  1.0005D+03 0\n")));
        assert!(!loose.agree(&printed("x = 1000\n"), &printed("x = 1002\n")));
        assert!(!loose.agree(&printed("x = 1\n"), &printed("x = nan\n")));
        assert!(loose.agree(&printed("x = -nan 1\n"), &printed("x =  nan 1\n")));
        assert!(!Comparison::default().agree(&printed("1.0\n"), &printed("1.00001\n")));
    }

    #[test]
    fn a_line_that_varies_is_left_out_wherever_it_stands() {
        let mut comparison = Comparison::default();
        let varying =
            comparison.ignore_varying_lines(&printed("1\ntook 3 ms\n"), &printed("1\ntook 14 ms\n"));
        assert_eq!(varying, None);
        assert!(comparison.agree(&printed("took 5 ms\n1\n"), &printed("1\n")));
        assert!(!comparison.agree(&printed("1\n"), &printed("2\n")));
        let varying = comparison.ignore_varying_lines(&printed("sum 1\n"), &printed("sum 2\n"));
        assert_eq!(varying.as_deref(), Some("sum 1"));
    }

    #[test]
    fn only_timings_may_differ_between_builds() {
        let mut comparison = Comparison::default();
        let fast = printed("time: 0.00 s\nsum 1\n");
        let slow = printed("time: 0.02 s\nsum 2\n");
        comparison.ignore_timings(&fast, &slow);
        assert_eq!(comparison.first_difference(&fast, &slow), Some(["sum 1", "sum 2"]));
    }

    #[test]
    fn each_way_to_differ_has_its_symptom() {
        let right = printed("1\n");
        let symptom = |end, output: &str| {
            Comparison::default().symptom(&right, &RunResult { end, output: output.to_owned() })
        };
        assert_eq!(symptom(End::Exited(1), "2\n"), Some(Symptom::Output));
        assert_eq!(symptom(End::Exited(1), "1\n"), Some(Symptom::Status));
        assert_eq!(symptom(End::Crashed, ""), Some(Symptom::Crash));
        assert_eq!(symptom(End::Hung, ""), Some(Symptom::Hang));
        assert_eq!(symptom(End::Exited(0), "1\n"), None);
    }
}
