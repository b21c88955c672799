//! The result of intake: the commands that may fail, and where they came from.

use std::fmt;
use std::path::PathBuf;

use super::provenance::Provenance;
use crate::driver::Command;

/// The part of the user's build in which the failure is looked for.
pub struct Build {
    /// They are tried in order, until one fails.
    pub commands: Vec<Command>,
    pub origin: CommandSource,
    /// The source that the user named, or else the command's first source, or the file that it links.
    pub source: PathBuf,
    pub provenance: Provenance,
    /// The text of each `$(...)` that the logged command had.
    pub substitutions: Vec<String>,
    /// The version of Triton, if the build shows that it has used one.
    pub triton_version: Option<String>,
}

/// Where the command came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CommandSource {
    CommandLine,
    Database(PathBuf),
    Log(PathBuf),
    Watched,
    Guess,
}

impl CommandSource {
    /// The value of `command_origin` in the JSON output.
    pub fn name(&self) -> &'static str {
        match self {
            Self::CommandLine => "command-line",
            Self::Database(_) => "compile-database",
            Self::Log(_) => "log",
            Self::Watched => "watched-build",
            Self::Guess => "guess",
        }
    }
}

impl fmt::Display for CommandSource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CommandLine => write!(out, "the command line"),
            Self::Database(path) | Self::Log(path) => write!(out, "{}", path.display()),
            Self::Watched => write!(out, "the build"),
            Self::Guess => write!(out, "a guess at likely nvcc flags"),
        }
    }
}
