//! Errors that the user can act on: each says what went wrong and what to do next.

use std::fmt;

/// The kind of a problem, which decides the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// The build does not fail, or fails in another way than was asked for.
    NotShown,
    /// The usage is wrong or the environment is broken.
    Unusable,
    /// The environment is broken for a reason that may pass, such as a full disk.
    Passing,
}

/// An error with a next step for the user.
#[derive(Debug)]
pub struct Problem {
    pub class: Class,
    /// What went wrong, on one line.
    pub what: String,
    /// Further facts, each after its label, such as the command and what it printed.
    pub details: Vec<(&'static str, String)>,
    /// What the user can do about it.
    pub next: String,
}

impl Problem {
    pub fn not_shown(what: impl Into<String>, next: impl Into<String>) -> Self {
        Self::new(Class::NotShown, what.into(), next.into())
    }

    pub fn unusable(what: impl Into<String>, next: impl Into<String>) -> Self {
        Self::new(Class::Unusable, what.into(), next.into())
    }

    pub fn passing(what: impl Into<String>, next: impl Into<String>) -> Self {
        Self::new(Class::Passing, what.into(), next.into())
    }

    fn new(class: Class, what: String, next: String) -> Self {
        Self { class, what, details: Vec::new(), next }
    }

    /// Adds a detail. The full message leaves out a detail that is empty.
    pub fn with(mut self, label: &'static str, detail: impl fmt::Display) -> Self {
        self.details.push((label, detail.to_string()));
        self
    }

    /// What went wrong and the details, joined by semicolons, without the next step.
    pub fn summary(&self) -> String {
        let mut line = self.what.clone();
        for (label, detail) in &self.details {
            line += &format!("; {label}: {detail}");
        }
        line
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}", self.what)?;
        for (label, detail) in &self.details {
            if !detail.is_empty() {
                writeln!(out, "  {label}: {}", detail.replace('\n', "\n    "))?;
            }
        }
        write!(out, "  next: {}", self.next)
    }
}

impl std::error::Error for Problem {}
