//! What the user said about their build.

use std::path::PathBuf;

/// The arguments of the command line that help to find the failing command.
#[derive(Default)]
pub struct Hints {
    /// The source that fails.
    pub file: Option<PathBuf>,
    /// The words after `--`.
    pub command: Vec<String>,
    /// A compile database, or its folder.
    pub database: Option<PathBuf>,
    /// A build log, or `-` for the standard input.
    pub log: Option<PathBuf>,
    /// A shell command that builds the project.
    pub build: Option<String>,
    /// Which of several failing steps is meant, counting from 1.
    pub failure: Option<usize>,
    /// Whether a `$(...)` in a logged command may be run.
    pub runs_substitutions: bool,
}
