//! A run in the background, to be watched and stopped.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

#[track_caller]
pub fn wait_until(what: &str, is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(300), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The letter for the state of each process that a file lists and that has not ended.
pub fn states(pid_file: &Path) -> String {
    let state = |pid: &str| {
        std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?.rsplit(") ").next()?.chars().next()
    };
    std::fs::read_to_string(pid_file)
        .unwrap_or_default()
        .lines()
        .filter_map(state)
        .filter(|it| *it != 'Z')
        .collect()
}

pub struct Running {
    child: Child,
    log: NamedTempFile,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        Self { child: command.stdout(Stdio::null()).stderr(log.reopen().unwrap()).spawn().unwrap(), log }
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.log.path()).unwrap()).into_owned()
    }

    /// As `--stats` logs them.
    pub fn saved_sizes(&self) -> Vec<usize> {
        let size =
            |line: &str| line.split_once("saved: ")?.1.strip_suffix(" tokens")?.replace(',', "").parse().ok();
        self.log().lines().filter_map(size).collect()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id() as i32), signal).unwrap();
    }

    /// The exit code, and the sizes that were saved.
    pub fn stop(mut self, signal: Signal) -> (Option<i32>, Vec<usize>) {
        self.signal(signal);
        (self.child.wait().unwrap().code(), self.saved_sizes())
    }

    /// Gives the log.
    #[track_caller]
    pub fn succeed(mut self) -> String {
        assert!(self.child.wait().unwrap().success(), "{}", self.log());
        self.log()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
