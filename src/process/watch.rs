//! Runs a program under ptrace, to see which of its descendants died, and of what.
//!
//! There are no system-call stops, so the programs run at full speed. Where ptrace is denied,
//! only the first process is seen.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};

use nix::errno::Errno;
use nix::sys::ptrace::{self, Event, Options};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use rustc_hash::{FxHashMap, FxHashSet};

use super::limits::Minder;
use super::spawn::{POLL, read_output};
use super::{Ending, Fault, Group, Invocation, Limits, Process, Run};
use crate::text;

/// Holds the program back until the tracer is attached. Asking for tracing in the child would
/// take a real `fork`, and copying offrepro's page tables costs a fifth of a small query.
const HOLD: &str = r#"read -r go && exec "$@" </dev/null"#;

pub fn watch(invocation: &Invocation, limits: &Limits) -> io::Result<Run> {
    let held =
        ["/bin/sh", "-c", HOLD, "sh"].map(String::from).into_iter().chain(invocation.words.iter().cloned());
    let (command, output) = Invocation { words: held.collect(), ..invocation.clone() }.prepare()?;
    let temporaries = invocation.temporaries();
    let mut minder = Minder::new(limits, &output, temporaries.as_deref());
    let (sender, receiver) = mpsc::channel();
    let (mut cut_short, mut offender) = (None, None);
    // The tracer has a thread of its own, since it waits for any child of that thread.
    let traced = std::thread::scope(|scope| {
        let tracer = scope.spawn(move || {
            let (group, is_traced) = spawn_traced(command)?;
            let root = group.leader;
            let _ = sender.send(group);
            io::Result::Ok((Tracer::new(root, invocation, limits.inspects).follow()?, is_traced))
        });
        let started = receiver.recv();

        while let Err(RecvTimeoutError::Timeout) = receiver.recv_timeout(POLL) {
            let Ok(group) = &started else { break };
            if let Some(watchdog) = &limits.watchdog
                && cut_short.is_none()
            {
                offender = watchdog.offender(group.leader).map(|(pid, it)| it.inspected(pid));
            }
            cut_short = cut_short
                .or(offender.as_ref().map(|it| it.ending))
                .or_else(|| minder.objection(group.leader));
            if cut_short.is_some() {
                group.kill();
            }
        }
        tracer.join()
    });
    let ((ending, mut processes), is_traced) =
        traced.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    processes.splice(0..0, offender);
    let ending = cut_short.unwrap_or(ending);
    Ok(Run { ending, elapsed: minder.elapsed(), output: read_output(&output, ending)?, processes, is_traced })
}

pub fn can_trace() -> bool {
    watch(&Invocation::new(["true"], "/".as_ref()), &Limits::brief()).is_ok_and(|run| run.is_traced)
}

fn spawn_traced(mut command: Command) -> io::Result<(Group, bool)> {
    let (child, group) = Group::spawn(command.stdin(Stdio::piped()))?;
    let pid = group.leader;
    let children = Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACEVFORK | Options::PTRACE_O_TRACECLONE;
    let is_traced = std::env::var_os("OFFREPRO_NO_PTRACE").is_none_or(|value| value == "0")
        && ptrace::seize(pid, children | Options::PTRACE_O_TRACEEXEC | Options::PTRACE_O_EXITKILL).is_ok();
    if let Some(mut input) = child.stdin {
        let _ = input.write_all(b"\n");
    }
    Ok((group, is_traced))
}

struct Tracer {
    root: Pid,
    running: FxHashMap<Pid, Process>,
    ended: Vec<Process>,
    /// Every thread that has stopped at least once and has not ended.
    tasks: FxHashSet<Pid>,
    root_ending: Option<Ending>,
    inspects: bool,
}

impl Tracer {
    fn new(root: Pid, invocation: &Invocation, inspects: bool) -> Self {
        let executable = text::to_path(&invocation.words[0]);
        let process = Process { executable, words: invocation.words.clone(), ..Process::default() };
        let running = FxHashMap::from_iter([(root, process)]);
        Self { root, running, ended: Vec::new(), tasks: FxHashSet::default(), root_ending: None, inspects }
    }

    fn follow(mut self) -> io::Result<(Ending, Vec<Process>)> {
        loop {
            match waitpid(None, Some(WaitPidFlag::__WALL | WaitPidFlag::__WNOTHREAD)) {
                Ok(WaitStatus::Exited(pid, code)) => self.end(pid, Ending::Exited(code)),
                Ok(WaitStatus::Signaled(pid, signal, _)) => self.end(pid, Ending::Signalled(signal as i32)),
                Ok(WaitStatus::Stopped(pid, signal)) => self.stop(pid, signal),
                Ok(WaitStatus::PtraceEvent(pid, Signal::SIGSTOP, libc::PTRACE_EVENT_STOP)) => {
                    self.tasks.insert(pid);
                    // SAFETY: the request takes no pointer. It leaves the process stopped until SIGCONT.
                    unsafe { libc::ptrace(libc::PTRACE_LISTEN, pid.as_raw(), 0, 0) };
                }
                Ok(WaitStatus::PtraceEvent(pid, _, event)) => {
                    if event == Event::PTRACE_EVENT_EXEC as i32 {
                        let inspect = |it: Process| if self.inspects { it.inspected(pid) } else { it };
                        let started = Process::describe(pid).map(inspect);
                        self.running.extend(started.map(|process| (pid, process)));
                    }
                    self.resume(pid, None);
                }
                Ok(_) | Err(Errno::EINTR) => {}
                Err(Errno::ECHILD) => return Ok((self.root_ending.unwrap_or(Ending::Cancelled), self.ended)),
                Err(error) => return Err(error.into()),
            }
        }
    }

    fn stop(&mut self, pid: Pid, signal: Signal) {
        if Fault::is_fault(signal as i32) {
            let process = self.running.get_mut(&thread_group(pid).unwrap_or(pid));
            if let Some(process) = process.filter(|it| it.fault.is_none()) {
                process.fault = Some(Fault::locate(pid, signal));
            }
        }
        self.resume(pid, Some(signal));
    }

    fn resume(&mut self, pid: Pid, signal: Option<Signal>) {
        self.tasks.insert(pid);
        if self.root_ending.is_some() {
            let _ = kill(pid, Signal::SIGKILL);
        }
        let _ = ptrace::cont(pid, signal);
    }

    fn end(&mut self, pid: Pid, ending: Ending) {
        self.tasks.remove(&pid);
        if let Some(mut process) = self.running.remove(&pid).filter(|_| self.root_ending.is_none()) {
            process.ending = ending;
            process.details.ptx.take_if(|_| ending == Ending::Exited(0));
            self.ended.push(process);
        }
        if pid == self.root {
            self.root_ending = Some(ending);
            // Even one that has left the process group.
            for &task in &self.tasks {
                let _ = kill(task, Signal::SIGKILL);
            }
        }
    }
}

fn thread_group(pid: Pid) -> Option<Pid> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("Tgid:"))?;
    line.trim().parse().ok().map(Pid::from_raw)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sees_a_crash_that_the_parent_hides() {
        let script = "sh -c 'ulimit -c 0; kill -SEGV $$' 2>/dev/null; sleep 600 & exit 3";
        let run = watch(&Invocation::new(["sh", "-c", script], "/".as_ref()), &Limits::default()).unwrap();
        let endings: Vec<_> = run.processes.iter().map(|it| it.ending).collect();
        assert_eq!(endings, [Ending::Signalled(libc::SIGSEGV), Ending::Exited(3)]);
        assert_eq!(run.processes[0].fault.as_ref().map(|it| it.signal), Some(libc::SIGSEGV));
    }

    #[test]
    fn ends_a_run_in_which_the_named_tool_spins() {
        let threshold = crate::process::Threshold::CpuMilliseconds(200);
        let watchdog = Some(crate::process::Watchdog { threshold, tool: Some("yes".to_owned()) });
        let invocation = Invocation::new(["sh", "-c", "yes >/dev/null; true"], "/".as_ref());
        let run = watch(&invocation, &Limits { watchdog, ..Limits::default() }).unwrap();
        assert_eq!((run.ending, run.processes[0].name()), (Ending::Exceeded(threshold), "yes"));
    }
}
