//! Errors that the user can act on.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// The failure does not show, or is another one.
    NotShown,
    /// Bad usage or a broken environment.
    Unusable,
    /// The same, for a reason that may pass, such as a full disk.
    Passing,
}

#[derive(Debug)]
pub struct Problem {
    pub class: Class,
    pub what: String,
    pub details: Vec<(&'static str, String)>,
    pub next: String,
}

impl Problem {
    pub fn not_shown(what: impl Into<String>, next: impl Into<String>) -> Self {
        Self { class: Class::NotShown, what: what.into(), details: Vec::new(), next: next.into() }
    }

    pub fn unusable(what: impl Into<String>, next: impl Into<String>) -> Self {
        Self { class: Class::Unusable, ..Self::not_shown(what, next) }
    }

    pub fn passing(what: impl Into<String>, next: impl Into<String>) -> Self {
        Self { class: Class::Passing, ..Self::not_shown(what, next) }
    }

    /// On one line, without the next step.
    pub fn summary(&self) -> String {
        self.details
            .iter()
            .fold(self.what.clone(), |line, (label, detail)| format!("{line}; {label}: {detail}"))
    }

    pub fn with(mut self, label: &'static str, detail: impl fmt::Display) -> Self {
        self.details.push((label, detail.to_string()));
        self
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}", self.what)?;
        for (label, detail) in self.details.iter().filter(|(_, detail)| !detail.is_empty()) {
            writeln!(out, "  {label}: {}", detail.replace('\n', "\n    "))?;
        }
        write!(out, "  next: {}", self.next)
    }
}

impl std::error::Error for Problem {}
