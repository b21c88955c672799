//! Describes a program to run: its words, its folder and its variables.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::environment::DEFAULT_PATH;
use super::group::MARK;
use crate::text;

/// The variables that every child gets, unless its invocation changes them.
const ALWAYS_SET: [(&str, &str); 3] = [
    // Messages are matched in English.
    ("LC_ALL", "C"),
    // LLVM takes seconds to put names into a backtrace.
    ("LLVM_DISABLE_SYMBOLIZATION", "1"),
    // Thousands of candidates would fill the user's compiler cache.
    ("CCACHE_DISABLE", "1"),
];

/// All that is needed to start a program.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// The program and its arguments.
    pub words: Vec<String>,
    pub directory: PathBuf,
    /// Changes to offrepro's own environment, applied in order. `None` removes a variable.
    pub environment: Vec<(String, Option<String>)>,
}

impl Invocation {
    pub fn new(words: impl IntoIterator<Item = impl Into<String>>, directory: &Path) -> Self {
        let words = words.into_iter().map(Into::into).collect();
        Self { words, directory: directory.to_owned(), environment: Vec::new() }
    }

    pub fn with_variable(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name.to_owned(), Some(text::from_os(value))));
        self
    }

    /// The value that the program will see.
    pub fn variable(&self, name: &str) -> Option<String> {
        match self.last_change_to(name) {
            Some(value) => value.clone(),
            None => std::env::var_os(name).map(text::from_os),
        }
    }

    /// The folders in which programs are looked for: `PATH`, or the usual ones if that is not set.
    pub fn program_path(&self) -> String {
        self.variable("PATH").unwrap_or_else(|| DEFAULT_PATH.to_owned())
    }

    pub fn with_first_on_path(self, folder: &Path) -> Self {
        let path = format!("{}:{}", text::from_os(folder), self.program_path());
        self.with_variable("PATH", text::to_os(&path))
    }

    /// The same invocation, started by a line of shell that finds the old words in `"$@"`, and
    /// `name` in `"$0"`.
    pub(super) fn through_shell(&self, line: &str, name: &str) -> Self {
        let mut wrapped = self.clone();
        wrapped.words.splice(0..0, ["/bin/sh", "-c", line, name].map(String::from));
        wrapped
    }

    /// The folder for temporary files, if this invocation names one of its own.
    pub(super) fn temporaries(&self) -> Option<PathBuf> {
        self.last_change_to("TMPDIR")?.as_deref().map(text::to_path)
    }

    /// The command that is ready to start, and the file that takes both of its output streams.
    pub(super) fn prepare(&self) -> io::Result<(Command, File)> {
        let (program, arguments) = self.words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let output = tempfile::tempfile()?;
        let mut command = Command::new(text::to_os(program));
        command.args(arguments.iter().map(|word| text::to_os(word))).current_dir(&self.directory);
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        command.envs(ALWAYS_SET);
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, text::to_os(value)),
                None => command.env_remove(name),
            };
        }
        Ok((command, output))
    }

    fn last_change_to(&self, name: &str) -> Option<&Option<String>> {
        self.environment.iter().rfind(|(changed, _)| changed == name).map(|(_, value)| value)
    }
}

/// Whether offrepro sets this variable for its children, so that it is no part of the user's command.
pub fn is_own_variable(name: &str) -> bool {
    name == MARK || name == "TMPDIR" || ALWAYS_SET.iter().any(|(always_set, _)| *always_set == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_put_on_a_missing_path_does_not_hide_the_usual_ones() {
        let without_path = Invocation { environment: vec![("PATH".to_owned(), None)], ..Default::default() };
        let path = without_path.with_first_on_path(Path::new("/tools")).program_path();
        assert!(path.starts_with("/tools:") && path.contains(":/usr/bin:"), "{path}");
    }
}
