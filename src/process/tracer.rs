//! Follows a process and all its descendants with ptrace, and records how each of them ends.
//!
//! It stops them only when they start a process, load a program or get a signal, and never at a
//! system call. So they run at full speed.
//!
//! Signals are plain numbers here. The `Signal` type of `nix` lacks the real-time signals, so its
//! `waitpid` fails on a process that gets one.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::errno::Errno;
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ending::Ending;
use super::fault::Fault;
use super::invocation::Invocation;
use super::program::Process;
use crate::text;

/// Resuming a thread with this in place of a signal delivers nothing to it.
const NO_SIGNAL: i32 = 0;

/// What became of a process and its descendants.
pub(super) struct Trace {
    /// How the first process ended.
    pub ending: Ending,
    /// In the order in which they ended.
    pub processes: Vec<Process>,
    /// False if ptrace was denied, so that only the first process was seen.
    pub is_traced: bool,
}

/// It must live on the thread that started the first process, and that thread must have no other
/// children: it waits for every child of its thread.
pub(super) struct Tracer {
    root: Pid,
    root_ending: Option<Ending>,
    is_traced: bool,
    inspects: bool,
    running: FxHashMap<Pid, Process>,
    ended: Vec<Process>,
    /// Every thread that has stopped at least once, and has not ended.
    live_threads: FxHashSet<Pid>,
}

impl Tracer {
    /// Starts to trace the child `root`, if that is allowed. With `inspects`, the details of each
    /// process are recorded.
    pub fn attach(root: Pid, invocation: &Invocation, inspects: bool) -> Self {
        let options = Options::PTRACE_O_TRACEFORK
            | Options::PTRACE_O_TRACEVFORK
            | Options::PTRACE_O_TRACECLONE
            | Options::PTRACE_O_TRACEEXEC
            | Options::PTRACE_O_EXITKILL;
        let is_wanted = std::env::var_os("OFFREPRO_NO_PTRACE").is_none_or(|value| value == "0");
        let is_traced = is_wanted && ptrace::seize(root, options).is_ok();
        // Without ptrace, this is all that will be known of the first process.
        let process = Process {
            executable: text::to_path(&invocation.words[0]),
            words: invocation.words.clone(),
            ..Process::default()
        };
        Self {
            root,
            root_ending: None,
            is_traced,
            inspects,
            running: FxHashMap::from_iter([(root, process)]),
            ended: Vec::new(),
            live_threads: FxHashSet::default(),
        }
    }

    /// Returns when the first process and all that it started have ended.
    pub fn follow(mut self) -> io::Result<Trace> {
        while let Some((thread, event)) = next_event()? {
            match event {
                Event::Ended(ending) => self.record_ending(thread, ending),
                Event::Signal(signal) => {
                    self.record_fault(thread, signal);
                    self.resume(thread, signal);
                }
                Event::LoadedProgram => {
                    self.record_program(thread);
                    self.resume(thread, NO_SIGNAL);
                }
                Event::Suspended => self.leave_suspended(thread),
                Event::Other => self.resume(thread, NO_SIGNAL),
            }
        }
        let ending = self.root_ending.unwrap_or(Ending::Cancelled);
        Ok(Trace { ending, processes: self.ended, is_traced: self.is_traced })
    }

    fn record_program(&mut self, pid: Pid) {
        let Some(mut process) = Process::describe(pid) else { return };
        if self.inspects {
            process.inspect(pid);
        }
        self.running.insert(pid, process);
    }

    fn record_fault(&mut self, thread: Pid, signal: i32) {
        if !Fault::is_fault(signal) {
            return;
        }
        let pid = process_of(thread).unwrap_or(thread);
        if let Some(process) = self.running.get_mut(&pid)
            && process.fault.is_none()
        {
            process.fault = Some(Fault::locate(thread, signal));
        }
    }

    fn record_ending(&mut self, thread: Pid, ending: Ending) {
        self.live_threads.remove(&thread);
        // What ends after the first process was killed by us, and says nothing about the build.
        if let Some(mut process) = self.running.remove(&thread)
            && self.root_ending.is_none()
        {
            process.ending = ending;
            if !process.has_failed() {
                process.details.ptx = None;
            }
            self.ended.push(process);
        }
        if thread == self.root {
            self.root_ending = Some(ending);
            // Killing the process group would miss a process that has left it.
            for &survivor in &self.live_threads {
                let _ = kill(survivor, Signal::SIGKILL);
            }
        }
    }

    fn resume(&mut self, thread: Pid, signal: i32) {
        self.live_threads.insert(thread);
        if self.root_ending.is_some() {
            let _ = kill(thread, Signal::SIGKILL);
        }
        // SAFETY: the request takes no pointer. It fails only if the thread has been killed meanwhile.
        unsafe { libc::ptrace(libc::PTRACE_CONT, thread.as_raw(), 0usize, signal as usize) };
    }

    /// Leaves a thread stopped until it gets SIGCONT, as it would be without a tracer.
    fn leave_suspended(&mut self, thread: Pid) {
        self.live_threads.insert(thread);
        // SAFETY: the request takes no pointer.
        unsafe { libc::ptrace(libc::PTRACE_LISTEN, thread.as_raw(), 0usize, 0usize) };
    }
}

/// What has happened to a thread. Unless it has ended, it waits to be resumed.
enum Event {
    Ended(Ending),
    /// It is about to receive this signal.
    Signal(i32),
    LoadedProgram,
    /// SIGSTOP has taken effect.
    Suspended,
    /// It has started a process or a thread, or has itself just been started or continued.
    Other,
}

impl Event {
    /// Reads a status of `waitpid`, as ptrace(2) describes it.
    fn from_status(raw_status: i32) -> Self {
        let status = ExitStatus::from_raw(raw_status);
        let Some(signal) = status.stopped_signal() else { return Self::Ended(status.into()) };
        match raw_status >> 16 {
            0 => Self::Signal(signal),
            libc::PTRACE_EVENT_EXEC => Self::LoadedProgram,
            libc::PTRACE_EVENT_STOP if signal == libc::SIGSTOP => Self::Suspended,
            _ => Self::Other,
        }
    }
}

/// Waits until something happens to a child or a tracee of this thread. `None` once there are none.
fn next_event() -> io::Result<Option<(Pid, Event)>> {
    loop {
        let mut status = 0;
        // SAFETY: the pointer is to a live integer.
        let result = unsafe { libc::waitpid(-1, &mut status, libc::__WALL | libc::__WNOTHREAD) };
        match Errno::result(result) {
            Ok(thread) => return Ok(Some((Pid::from_raw(thread), Event::from_status(status)))),
            Err(Errno::ECHILD) => return Ok(None),
            Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

/// The process that a thread belongs to.
fn process_of(thread: Pid) -> Option<Pid> {
    let status = procfs::process::Process::new(thread.as_raw()).ok()?.status().ok()?;
    Some(Pid::from_raw(status.tgid))
}
