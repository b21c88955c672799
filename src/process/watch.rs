//! Runs a program under ptrace, to see which of its descendants died, and of what.
//!
//! A driver such as nvcc hides the crash of a tool behind an exit status of its own. Where ptrace is
//! denied, the program still runs, but only its first process is seen.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};

use super::ending::Ending;
use super::group::Group;
use super::invocation::Invocation;
use super::limits::{LimitCheck, Limits};
use super::program::Process;
use super::spawn::{POLL, Run, read_output};
use super::tracer::{Trace, Tracer};

/// A line of shell that holds the program back until the tracer is attached and sends it a newline.
///
/// The usual way is for the child to ask for tracing itself. That takes a real `fork`, and copying
/// offrepro's page tables costs a fifth of the time of a small compile.
const WAIT_FOR_TRACER: &str = r#"read -r go && exec "$@" </dev/null"#;

/// Runs a program, and records every process that it starts.
pub fn watch(invocation: &Invocation, limits: &Limits) -> io::Result<Run> {
    let (command, output) = invocation.through_shell(WAIT_FOR_TRACER, "sh").prepare()?;
    let mut check = LimitCheck::start(limits, &output, invocation.temporaries());
    let (sender, receiver) = mpsc::channel();
    let mut early_end = None;
    // The tracer needs a thread of its own, since it waits for any child of its thread.
    let joined = std::thread::scope(|scope| {
        let tracer = scope.spawn(move || start_and_trace(command, invocation, limits.inspects, sender));
        early_end = enforce_limits(&receiver, limits, &mut check);
        tracer.join()
    });
    let trace = joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;

    let mut ending = trace.ending;
    let mut processes = trace.processes;
    if let Some(early_end) = early_end {
        ending = early_end.ending;
        if let Some(offender) = early_end.offender {
            processes.insert(0, offender);
        }
    }
    let elapsed = check.elapsed();
    Ok(Run { ending, elapsed, output: read_output(&output, ending)?, processes, is_traced: trace.is_traced })
}

/// Whether ptrace is allowed on this machine.
pub fn can_trace() -> bool {
    watch(&Invocation::new(["true"], "/".as_ref()), &Limits::brief()).is_ok_and(|run| run.is_traced)
}

/// Why offrepro ended a run.
struct EarlyEnd {
    ending: Ending,
    /// The tool that passed the watchdog's threshold, if that was the reason.
    offender: Option<Process>,
}

/// Sends the new process group through `started`, and closes that channel when the run is over.
fn start_and_trace(
    mut command: Command,
    invocation: &Invocation,
    inspects: bool,
    started: Sender<Group>,
) -> io::Result<Trace> {
    let (child, group) = Group::spawn(command.stdin(Stdio::piped()))?;
    let tracer = Tracer::attach(group.leader, invocation, inspects);
    if let Some(mut input) = child.stdin {
        // If the shell has died already, the tracer will report how.
        let _ = input.write_all(b"\n");
    }
    // The receiver outlives this thread, so sending cannot fail.
    let _ = started.send(group);
    tracer.follow()
}

/// Waits until the tracer is done, and kills the run if it passes a limit before then.
fn enforce_limits(tracer: &Receiver<Group>, limits: &Limits, check: &mut LimitCheck) -> Option<EarlyEnd> {
    // Nothing comes if the program could not be started.
    let group = tracer.recv().ok()?;
    let mut early_end = None;
    while let Err(RecvTimeoutError::Timeout) = tracer.recv_timeout(POLL) {
        if early_end.is_none() {
            early_end = reason_to_end(&group, limits, check);
        }
        if early_end.is_some() {
            group.kill();
        }
    }
    early_end
}

fn reason_to_end(group: &Group, limits: &Limits, check: &mut LimitCheck) -> Option<EarlyEnd> {
    if let Some(watchdog) = &limits.watchdog
        && let Some(offender) = watchdog.offender(group.leader, limits.exemption)
    {
        return Some(EarlyEnd { ending: offender.ending, offender: Some(offender) });
    }
    let ending = check.reason_to_end(group.leader)?;
    Some(EarlyEnd { ending, offender: None })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::{Threshold, Watchdog};

    fn watch_script(script: &str, limits: &Limits) -> Run {
        watch(&Invocation::new(["sh", "-c", script], "/".as_ref()), limits).unwrap()
    }

    #[test]
    fn sees_a_crash_that_the_parent_hides() {
        let script = "sh -c 'ulimit -c 0; kill -SEGV $$' 2>/dev/null; sleep 600 & exit 3";
        let run = watch_script(script, &Limits::default());
        let endings: Vec<_> = run.processes.iter().map(|process| process.ending).collect();
        assert_eq!(endings, [Ending::Signalled(libc::SIGSEGV), Ending::Exited(3)]);
        let fault = run.processes[0].fault.as_ref().unwrap();
        assert_eq!(fault.signal, libc::SIGSEGV);
        assert_eq!(fault.site.is_some(), cfg!(any(target_arch = "x86_64", target_arch = "aarch64")));
    }

    #[test]
    fn ends_a_run_in_which_the_named_tool_spins() {
        let threshold = Threshold::CpuMilliseconds(200);
        let watchdog = Some(Watchdog { threshold, tool: Some("yes".to_owned()) });
        let run = watch_script("yes >/dev/null; true", &Limits { watchdog, ..Limits::default() });
        assert_eq!(run.ending, Ending::Exceeded(threshold));
        assert_eq!(run.processes[0].name(), "yes");
    }

    #[test]
    fn a_real_time_signal_reaches_its_handler_or_kills() {
        for signal in [35, 64] {
            let handled = format!("trap 'echo caught' {signal}; kill -{signal} $$; exit 3");
            let run = watch_script(&handled, &Limits::default());
            assert_eq!(run.output, "caught\n");
            assert_eq!(run.ending, Ending::Exited(3));

            let run = watch_script(&format!("kill -{signal} $$"), &Limits::default());
            assert_eq!(run.ending, Ending::Signalled(signal));
        }
    }

    #[test]
    fn empty_words_and_bytes_that_are_not_utf8_are_recorded_as_they_are() {
        let words = ["true".to_owned(), String::new(), crate::text::decode(b"caf\xe9").into_owned()];
        let run = watch(&Invocation::new(&words, "/".as_ref()), &Limits::default()).unwrap();
        assert_eq!(run.processes[0].words, words);
    }
}
