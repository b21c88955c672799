//! Runs a build with the hook loaded, and ends it once a call of a compiler library has crashed or hangs.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::calls::{Calls, is_toolchain_program};
use super::recording::Recording;
use crate::driver::{Library, build_c};
use crate::process::{self, Invocation, Limits, Process, Threshold, Usage, clock};
use crate::text;

/// How often the log is read while the build runs.
const INTERVAL: Duration = Duration::from_millis(200);
/// How long a build may go on after a process has died in a call. Python's pools wait for such a process for ever.
const GRACE: Duration = Duration::from_secs(3);
/// With a hook, the loader sets aside the room for thread-local variables before it knows the program's libraries.
/// This asks for enough to hold those of allocators such as jemalloc.
const TUNABLE: &str = "glibc.rtld.optional_static_tls=8192";

/// The variables by which the hook gets into a build. They are no part of the build's own commands.
pub const VARIABLES: [&str; 3] = ["LD_AUDIT", "OFFREPRO_CALL_LOG", "GLIBC_TUNABLES"];
/// What the loader says if that room is too small all the same.
const NO_ROOM: &str = "cannot allocate memory in static TLS block";

/// Watches a build. It runs without the hook if that cannot be built, or keeps one of its programs from starting.
pub fn record(build: &Invocation, limits: &Limits) -> io::Result<Recording> {
    let obstacle = match build_c("hook.so", include_str!("hook.c"), &["-shared", "-fPIC"]) {
        Ok(hook) => {
            let recording = Recorder { log: hook.with_file_name("calls"), hook }.watch(build, limits)?;
            if recording.run.succeeded() || !recording.run.output.contains(NO_ROOM) {
                return Ok(recording);
            }
            format!("with the hook, the loader {NO_ROOM}")
        }
        Err(problem) => problem.summary(),
    };
    tracing::debug!("the build runs without the hook: {obstacle}");
    Ok(Recording { run: process::watch(build, limits)?, calls: Vec::new(), obstacle: Some(obstacle) })
}

struct Recorder {
    hook: PathBuf,
    log: PathBuf,
}

/// What is known of a call that was running when the log was last read.
struct Running {
    /// The processor time that its process had taken when the call was first seen.
    cpu_milliseconds: u64,
    last_seen_alive: Instant,
}

impl Recorder {
    fn watch(&self, build: &Invocation, limits: &Limits) -> io::Result<Recording> {
        File::create(&self.log)?;
        let mut log = BufReader::new(File::open(&self.log)?);
        let hooked = self.with_hook(build);
        let threshold = limits.watchdog.as_ref().map(|watchdog| watchdog.threshold);
        let limits =
            &Limits { cancel: limits.cancel.branch(), exemption: Some(is_judged_by_calls), ..limits.clone() };
        let mut calls = Calls::default();
        let mut running = FxHashMap::default();
        let (sender, receiver) = mpsc::channel();
        let run = std::thread::scope(|scope| {
            scope.spawn(move || sender.send(process::watch(&hooked, limits)));
            loop {
                match receiver.recv_timeout(INTERVAL) {
                    Ok(run) => return run,
                    Err(RecvTimeoutError::Disconnected) => {
                        return Err(io::Error::other("its watcher has died"));
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                }
                if calls.read_more(&mut log).is_err() || has_lost_call(&calls, &mut running, threshold) {
                    limits.cancel.set();
                }
            }
        })?;
        calls.read_more(&mut log)?;
        Ok(Recording { run, calls: calls.all, obstacle: None })
    }

    fn with_hook(&self, build: &Invocation) -> Invocation {
        let mut hooked = build.clone().with_variable("OFFREPRO_CALL_LOG", &self.log);
        // Both variables hold lists, and the user may have items of their own in them.
        for (name, item) in [("LD_AUDIT", text::from_os(&self.hook)), ("GLIBC_TUNABLES", TUNABLE.to_owned())]
        {
            let list = match build.variable(name) {
                Some(users) => format!("{item}:{users}"),
                None => item,
            };
            hooked.environment.push((name.to_owned(), Some(list)));
        }
        hooked
    }
}

/// Whether a call will never return in time: its process has died, or it has passed the threshold.
fn has_lost_call(
    calls: &Calls,
    running: &mut FxHashMap<usize, Running>,
    threshold: Option<Threshold>,
) -> bool {
    for (index, call) in calls.all.iter().enumerate() {
        if !call.is_unfinished() {
            running.remove(&index);
            continue;
        }
        let usage = Usage::of_live_process(call.pid);
        let known = running.entry(index).or_insert_with(|| Running {
            cpu_milliseconds: usage.map_or(0, |usage| usage.cpu_milliseconds),
            last_seen_alive: clock::now(),
        });
        let Some(mut usage) = usage else {
            if clock::since(known.last_seen_alive) > GRACE {
                return true;
            }
            continue;
        };
        known.last_seen_alive = clock::now();
        usage.cpu_milliseconds = usage.cpu_milliseconds.saturating_sub(known.cpu_milliseconds);
        if threshold.is_some_and(|threshold| usage.has_passed(threshold)) {
            return true;
        }
    }
    false
}

/// A program that compiles at run time may compute for hours, so only the time within a call counts for it.
/// Python loads the library no sooner than it needs it.
fn is_judged_by_calls(process: &Process, pid: i32) -> bool {
    if is_toolchain_program(process.name()) {
        return false;
    }
    let mappings = text::read(format!("/proc/{pid}/maps").as_ref()).unwrap_or_default();
    process.name().starts_with("python") || mappings.lines().any(|line| Library::of_file(line).is_some())
}
