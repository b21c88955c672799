//! Runs one program to its end, within its limits, and collects its output.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use wait_timeout::ChildExt;

use super::ending::Ending;
use super::group::Group;
use super::invocation::Invocation;
use super::limits::{LimitCheck, Limits};
use super::program::Process;
use super::scratch::temporary_folder;
use crate::text;

/// How often the limits of a run are checked, and so how soon a cancellation is noticed.
pub(super) const POLL: Duration = Duration::from_millis(20);
/// Of very long output, this many bytes of the start are kept, and as many of the end.
const KEPT_OUTPUT: u64 = 32 << 20;

/// What happened when a program was run.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub ending: Ending,
    /// Both output streams, in the order in which they were written.
    pub output: String,
    pub elapsed: Duration,
    /// For a watched run, every program that it started, in the order in which they ended.
    pub processes: Vec<Process>,
    /// Whether ptrace was allowed. Without it, `processes` holds only the first program.
    pub is_traced: bool,
}

impl Run {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }
}

/// Runs a program without looking at the processes that it starts.
pub fn run(invocation: &Invocation, limits: &Limits) -> io::Result<Run> {
    let (mut command, output) = invocation.prepare()?;
    let mut check = LimitCheck::start(limits, &output, invocation.temporaries());
    let (mut child, group) = Group::spawn(&mut command)?;
    let ending = loop {
        if let Some(status) = child.wait_timeout(POLL)? {
            break Ending::from(status);
        }
        if let Some(ending) = check.reason_to_end(group.leader) {
            group.kill();
            child.wait()?;
            break ending;
        }
    };
    Ok(Run { ending, elapsed: check.elapsed(), output: read_output(&output, ending)?, ..Run::default() })
}

/// Runs a command that should write text to the file `output`, and returns that text.
///
/// Some compilers ignore `-o` and print the text, so the standard output is taken if the file is
/// missing or empty. `None` if the command fails, writes nothing, or writes an object file instead.
pub fn capture(invocation: &Invocation, output: &Path, limits: &Limits) -> io::Result<Option<String>> {
    let printed = output.with_extension("stdout");
    let redirected = invocation.through_shell(r#"exec "$@" >"$0""#, &text::from_os(&printed));
    if !run(&redirected, limits)?.succeeded() {
        return Ok(None);
    }
    for path in [output, &printed] {
        let written = text::read(path).unwrap_or_default();
        if written.starts_with("\x7fELF") {
            return Ok(None);
        }
        if !written.is_empty() {
            return Ok(Some(written));
        }
    }
    Ok(None)
}

/// What a program answers to one option such as `--version`. `None` if it does not understand it.
pub fn ask(program: &Path, question: &str) -> Option<String> {
    // A program that misreads the option may write files, so it gets a folder of its own.
    let folder = temporary_folder().ok()?;
    let invocation = Invocation::new([&text::from_os(program), question], folder.path());
    let answer = run(&invocation, &Limits::brief()).ok()?;
    if answer.succeeded() { Some(answer.output) } else { None }
}

/// Reads the file that took a run's output.
pub(super) fn read_output(mut file: &File, ending: Ending) -> io::Result<String> {
    // The output of such a run may be huge, and nothing is concluded from it.
    if ending == Ending::Overran {
        return Ok(String::new());
    }
    let length = file.seek(SeekFrom::End(0))?;
    let tail_start = length.saturating_sub(KEPT_OUTPUT).max(KEPT_OUTPUT);
    let mut bytes = Vec::new();
    for start in [0, tail_start] {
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
        let limits = Limits { timeout: Some(Duration::from_secs(1)), ..Limits::default() };
        let run = run(&invocation, &limits).unwrap();
        assert_eq!(run.ending, Ending::TimedOut);
        assert_eq!(run.output, "out\nerr\n");
    }
}
