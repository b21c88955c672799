//! Runs one program in its own process group, under a timeout.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wait_timeout::ChildExt;

use super::limits::Minder;
use super::{Group, Limits, Process, Threshold};
use crate::text;

/// How soon a cancellation is noticed.
pub const POLL: Duration = Duration::from_millis(20);
/// Of longer output, this much of the start and of the end is kept.
const KEPT_OUTPUT: u64 = 1 << 25;
/// Messages are matched in English, a backtrace with names takes LLVM seconds, and candidates
/// would fill a compiler cache.
const ALWAYS_SET: [(&str, &str); 3] =
    [("LC_ALL", "C"), ("LLVM_DISABLE_SYMBOLIZATION", "1"), ("CCACHE_DISABLE", "1")];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Invocation {
    /// The program and its arguments.
    pub words: Vec<String>,
    #[serde(with = "crate::stored_as::path")]
    pub directory: PathBuf,
    /// Changes to offrepro's own environment; `None` removes a variable.
    pub environment: Vec<(String, Option<String>)>,
}

impl Invocation {
    pub fn new(words: impl IntoIterator<Item = impl Into<String>>, directory: &Path) -> Self {
        let words = words.into_iter().map(Into::into).collect();
        Self { words, directory: directory.to_owned(), environment: Vec::new() }
    }

    pub fn with_variable(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.environment.push((name.to_owned(), Some(text::from_os(value))));
        self
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        match self.environment.iter().rfind(|(changed, _)| changed == name) {
            Some((_, value)) => value.clone(),
            None => std::env::var_os(name).map(text::from_os),
        }
    }

    pub fn with_first_on_path(self, folder: &Path) -> Self {
        let path = self.variable("PATH").unwrap_or_default();
        self.with_variable("PATH", text::to_os(&format!("{}:{path}", text::from_os(folder))))
    }

    /// The folder that it is told to keep its temporary files in.
    pub(super) fn temporaries(&self) -> Option<PathBuf> {
        self.environment.iter().rfind(|it| it.0 == "TMPDIR")?.1.as_deref().map(text::to_path)
    }

    /// The command, and the file that takes both of its output streams.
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
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    Exceeded(Threshold),
    /// Took more memory, processes, disk or output than its limits allow.
    Overran,
    TimedOut,
    #[default]
    Cancelled,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    pub ending: Ending,
    pub output: String,
    pub elapsed: Duration,
    /// For a watched run, every program that it started, in the order in which they ended.
    pub processes: Vec<Process>,
    /// Without ptrace, only the first process is seen.
    pub is_traced: bool,
}

impl Run {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }
}

pub fn run(invocation: &Invocation, limits: &Limits) -> io::Result<Run> {
    let ((mut command, output), temporaries) = (invocation.prepare()?, invocation.temporaries());
    let mut minder = Minder::new(limits, &output, temporaries.as_deref());
    let (mut child, group) = Group::spawn(&mut command)?;
    let ending = loop {
        if let Some(status) = child.wait_timeout(POLL)? {
            break status.signal().map_or(Ending::Exited(status.code().unwrap_or(1)), Ending::Signalled);
        }
        if let Some(ending) = minder.objection(group.leader) {
            group.kill();
            child.wait()?;
            break ending;
        }
    };
    Ok(Run { ending, elapsed: minder.elapsed(), output: read_output(&output, ending)?, ..Run::default() })
}

/// The text that a command writes to `output`, or else to its standard output, if it succeeds.
pub fn capture(invocation: &Invocation, output: &Path, limits: &Limits) -> io::Result<Option<String>> {
    let printed = output.with_extension("stdout");
    let shell =
        ["/bin/sh".to_owned(), "-c".to_owned(), r#"exec "$@" >"$0""#.to_owned(), text::from_os(&printed)];
    let redirected = Invocation { words: [&shell, &invocation.words[..]].concat(), ..invocation.clone() };
    let has_succeeded = run(&redirected, limits)?.succeeded();
    let written =
        [output, &printed].into_iter().filter_map(|path| text::read(path).ok()).find(|it| !it.is_empty());
    Ok(written.filter(|it| has_succeeded && !it.starts_with("\x7fELF")))
}

/// What a program answers to a question such as `--version`, if it understands it.
pub fn ask(program: &Path, question: &str) -> Option<String> {
    let folder = super::scratch::any_folder().ok()?;
    let invocation = Invocation::new([&text::from_os(program), question], folder.path());
    run(&invocation, &Limits::brief()).ok().filter(Run::succeeded).map(|run| run.output)
}

pub(super) fn read_output(mut file: &File, ending: Ending) -> io::Result<String> {
    if ending == Ending::Overran {
        return Ok(String::new());
    }
    let length = file.seek(SeekFrom::End(0))?;
    let mut bytes = Vec::new();
    for start in [0, length.saturating_sub(KEPT_OUTPUT).max(KEPT_OUTPUT)] {
        file.seek(SeekFrom::Start(start))?;
        file.take(KEPT_OUTPUT).read_to_end(&mut bytes)?;
    }
    Ok(text::decode(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_ends_the_run_and_keeps_its_output() {
        let invocation = Invocation::new(["sh", "-c", "echo out; echo err >&2; sleep 600"], Path::new("/"));
        let run =
            run(&invocation, &Limits { timeout: Some(Duration::from_secs(1)), ..Limits::default() }).unwrap();
        assert_eq!((run.ending, run.output.as_str()), (Ending::TimedOut, "out\nerr\n"));
    }
}
