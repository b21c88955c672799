//! Runs one program in its own process group, under a timeout.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::unistd::Pid;
use wait_timeout::ChildExt;

use super::scratch::Group;
use super::{Cancel, Process, Threshold, Watchdog};
use crate::text;

/// How soon a cancellation is noticed.
pub const POLL: Duration = Duration::from_millis(20);
/// Of longer output, this much of the start and of the end is kept.
const KEPT_OUTPUT: u64 = 1 << 25;
/// Messages are matched in English, a backtrace with names takes LLVM seconds, and candidates
/// would fill a compiler cache.
const ALWAYS_SET: [(&str, &str); 3] =
    [("LC_ALL", "C"), ("LLVM_DISABLE_SYMBOLIZATION", "1"), ("CCACHE_DISABLE", "1")];

#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// The program and its arguments.
    pub words: Vec<String>,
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

    /// The command, and the file that takes both of its output streams.
    pub(super) fn prepare(&self) -> io::Result<(Command, File)> {
        let (program, arguments) = self.words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let output = tempfile::tempfile()?;
        let mut command = Command::new(text::to_os(program));
        command
            .args(arguments.iter().map(|word| text::to_os(word)))
            .current_dir(&self.directory)
            .process_group(0);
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

#[derive(Clone, Default)]
pub struct Limits {
    pub timeout: Option<Duration>,
    pub cancel: Cancel,
    /// Ends a watched run in which a tool passes its threshold.
    pub watchdog: Option<Watchdog>,
    /// Whether a watched run records the details of each process.
    pub inspects: bool,
}

impl Limits {
    /// For asking a tool a question, which takes it no time.
    pub fn brief() -> Self {
        Self { timeout: Some(Duration::from_secs(60)), cancel: Cancel::never(), ..Self::default() }
    }

    pub(super) fn exceeded(&self, start: Instant) -> Option<Ending> {
        if self.cancel.is_set() {
            return Some(Ending::Cancelled);
        }
        self.timeout.filter(|&timeout| start.elapsed() > timeout).map(|_| Ending::TimedOut)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    Exceeded(Threshold),
    TimedOut,
    #[default]
    Cancelled,
}

#[derive(Debug, Default)]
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
    let start = Instant::now();
    let (mut command, output) = invocation.prepare()?;
    let mut child = command.spawn()?;
    let group = Group::new(Pid::from_raw(child.id() as i32));
    let ending = loop {
        if let Some(status) = child.wait_timeout(POLL)? {
            break status.signal().map_or(Ending::Exited(status.code().unwrap_or(1)), Ending::Signalled);
        }
        if let Some(ending) = limits.exceeded(start) {
            group.kill();
            child.wait()?;
            break ending;
        }
    };
    Ok(Run { ending, output: read_output(output)?, elapsed: start.elapsed(), ..Run::default() })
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
    let folder = tempfile::tempdir().ok()?;
    let invocation = Invocation::new([&text::from_os(program), question], folder.path());
    run(&invocation, &Limits::brief()).ok().filter(Run::succeeded).map(|run| run.output)
}

pub(super) fn read_output(mut file: File) -> io::Result<String> {
    let length = file.seek(SeekFrom::End(0))?;
    let mut bytes = Vec::new();
    for start in [0, length.saturating_sub(KEPT_OUTPUT).max(KEPT_OUTPUT)] {
        file.seek(SeekFrom::Start(start))?;
        (&mut file).take(KEPT_OUTPUT).read_to_end(&mut bytes)?;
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
