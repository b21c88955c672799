//! A run in the background, to be watched and stopped.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use crate::project::assert_no_panic;

pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let stdout = NamedTempFile::new().unwrap();
        let stderr = NamedTempFile::new().unwrap();
        let child =
            command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap()).spawn().unwrap();
        Self { child, stdout, stderr }
    }

    /// What the run has written to standard error so far.
    pub fn log(&self) -> String {
        contents(&self.stderr)
    }

    /// The size of each result that was saved so far. The run logs them if it has `--stats`.
    pub fn saved_sizes(&self) -> Vec<usize> {
        self.log().lines().filter_map(saved_size).collect()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id() as i32), signal).unwrap();
    }

    /// Ends the run with a signal. Returns its exit code, and the sizes that it saved.
    #[track_caller]
    pub fn stop(mut self, signal: Signal) -> (Option<i32>, Vec<usize>) {
        self.signal(signal);
        let code = self.wait().code();
        (code, self.saved_sizes())
    }

    /// Waits for the run to end well, and returns its log.
    #[track_caller]
    pub fn succeed(mut self) -> String {
        assert!(self.wait().success(), "{}", self.log());
        self.log()
    }

    #[track_caller]
    fn wait(&mut self) -> ExitStatus {
        let status = self.child.wait().unwrap();
        assert_no_panic(&contents(&self.stdout), &self.log());
        status
    }
}

impl Drop for Running {
    /// A test that fails must not leave its run behind.
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn contents(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file.path()).unwrap()).into_owned()
}

/// Reads a line such as `[ 1.5s] saved: 1,024 tokens`.
fn saved_size(line: &str) -> Option<usize> {
    let (_, size) = line.split_once("saved: ")?;
    size.strip_suffix(" tokens")?.replace(',', "").parse().ok()
}

#[track_caller]
pub fn wait_until(what: &str, is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(300), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// One letter for each process that `pid_file` lists and that has not ended: its state, such as
/// `S` for sleeping or `T` for stopped.
pub fn states(pid_file: &Path) -> String {
    let pids = fs::read_to_string(pid_file).unwrap_or_default();
    let is_zombie = |state: &char| *state == 'Z';
    pids.lines().filter_map(state_of).filter(|state| !is_zombie(state)).collect()
}

fn state_of(pid: &str) -> Option<char> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let (_, after_name) = stat.rsplit_once(") ")?;
    after_name.chars().next()
}
