//! Runs a program under ptrace, to see which of its descendants died, and of what.
//!
//! There are no system-call stops, so the programs run at full speed. Where ptrace is denied,
//! only the first process is seen.

use std::io::{self, Write};

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Instant;

use nix::errno::Errno;
use nix::sys::ptrace::{self, Event, Options};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use rustc_hash::{FxHashMap, FxHashSet};

use super::scratch::Group;
use super::spawn::{POLL, read_output};
use super::{Ending, Fault, Invocation, Limits, Run};
use crate::text;

/// Holds the program back until the tracer is attached. Asking for tracing in the child would
/// take a real `fork`, and copying offrepro's page tables costs a fifth of a small query.
const HOLD: &str = r#"read -r go && exec "$@" </dev/null"#;

#[derive(Clone, Debug)]
pub struct Process {
    pub executable: PathBuf,
    pub words: Vec<String>,
    pub ending: Ending,
    /// The first one: some tools catch a fault and then die of another.
    pub fault: Option<Fault>,
}

impl Process {
    pub fn name(&self) -> &str {
        self.words.first().map_or("", |program| text::file_name(program))
    }

    pub fn value_of(&self, flag: &str) -> Option<&str> {
        let mut rest = self.words.iter().skip_while(|word| word.split('=').next() != Some(flag));
        let word = rest.next()?;
        word.split_once('=').map(|(_, value)| value).or_else(|| rest.next().map(String::as_str))
    }
}

pub fn watch(invocation: &Invocation, limits: &Limits) -> io::Result<Run> {
    let start = Instant::now();
    let held =
        ["/bin/sh", "-c", HOLD, "sh"].map(String::from).into_iter().chain(invocation.words.iter().cloned());
    let (command, output) = Invocation { words: held.collect(), ..invocation.clone() }.prepare()?;
    let (sender, receiver) = mpsc::channel();
    let mut cut_short = None;
    // The tracer has a thread of its own, since it waits for any child of that thread.
    let traced = std::thread::scope(|scope| {
        let tracer = scope.spawn(move || {
            let root = spawn_traced(command)?;
            let _ = sender.send(Group::new(root));
            Tracer::new(root, invocation).follow()
        });
        let group = receiver.recv();
        while let Err(RecvTimeoutError::Timeout) = receiver.recv_timeout(POLL) {
            cut_short = cut_short.or_else(|| limits.exceeded(start));
            if let (Some(_), Ok(group)) = (cut_short, &group) {
                group.kill();
            }
        }
        tracer.join()
    });
    let (ending, processes) = traced.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    Ok(Run {
        ending: cut_short.unwrap_or(ending),
        output: read_output(output)?,
        elapsed: start.elapsed(),
        processes,
    })
}

fn spawn_traced(mut command: Command) -> io::Result<Pid> {
    let child = command.stdin(Stdio::piped()).spawn()?;
    let pid = Pid::from_raw(child.id() as i32);
    if std::env::var_os("OFFREPRO_NO_PTRACE").is_none_or(|value| value == "0") {
        let children =
            Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACEVFORK | Options::PTRACE_O_TRACECLONE;
        let _ = ptrace::seize(pid, children | Options::PTRACE_O_TRACEEXEC | Options::PTRACE_O_EXITKILL);
    }
    if let Some(mut input) = child.stdin {
        let _ = input.write_all(b"\n");
    }
    Ok(pid)
}

struct Tracer {
    root: Pid,
    running: FxHashMap<Pid, Process>,
    ended: Vec<Process>,
    /// Every thread that has stopped at least once and has not ended.
    tasks: FxHashSet<Pid>,
    root_ending: Option<Ending>,
}

impl Tracer {
    fn new(root: Pid, invocation: &Invocation) -> Self {
        let executable = text::to_path(&invocation.words[0]);
        let process =
            Process { executable, words: invocation.words.clone(), ending: Ending::Cancelled, fault: None };
        let running = FxHashMap::from_iter([(root, process)]);
        Self { root, running, ended: Vec::new(), tasks: FxHashSet::default(), root_ending: None }
    }

    fn follow(mut self) -> io::Result<(Ending, Vec<Process>)> {
        loop {
            match waitpid(None, Some(WaitPidFlag::__WALL | WaitPidFlag::__WNOTHREAD)) {
                Ok(WaitStatus::Exited(pid, code)) => self.end(pid, Ending::Exited(code)),
                Ok(WaitStatus::Signaled(pid, signal, _)) => self.end(pid, Ending::Signalled(signal as i32)),
                Ok(WaitStatus::Stopped(pid, signal)) => self.stop(pid, signal),
                Ok(WaitStatus::PtraceEvent(pid, _, event)) => {
                    if event == Event::PTRACE_EVENT_EXEC as i32 {
                        self.running.extend(describe(pid).map(|process| (pid, process)));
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
        if let Some(process) = self.running.remove(&pid).filter(|_| self.root_ending.is_none()) {
            self.ended.push(Process { ending, ..process });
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

fn describe(pid: Pid) -> Option<Process> {
    let executable = std::fs::read_link(format!("/proc/{pid}/exe")).ok()?;
    let line = text::read(format!("/proc/{pid}/cmdline").as_ref()).ok()?;
    let mut words: Vec<String> = line.split_terminator('\0').map(String::from).collect();
    // A script goes by its own name, not by its interpreter's.
    let name = std::fs::read_to_string(format!("/proc/{pid}/comm")).ok()?;
    let program = words.iter().take(3).position(|word| text::file_name(word).starts_with(name.trim_end()));
    let executable = match program {
        Some(script @ 1..) => {
            words.drain(..script);
            text::to_path(&words[0])
        }
        _ => executable,
    };
    Some(Process { executable, words, ending: Ending::Cancelled, fault: None })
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
}
