//! Gives each child a process group of its own, and sees to it that no child outlives offrepro.
//!
//! A process can leave its group, as a daemon does, but it keeps its environment. So each run also
//! gets a *mark*: a variable whose value names this offrepro process and that run. If offrepro
//! itself is killed, a small shell script (`reaper.sh`) kills the groups and the marked processes.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::{census, clock};

/// The variable that holds the mark.
pub(super) const MARK: &str = "OFFREPRO_RUN";
/// How often we look for processes that have left their group. Each look reads all of `/proc`.
const SWEEP_INTERVAL: Duration = Duration::from_secs(2);

/// What every mark of this offrepro process starts with. The run's number follows it.
static MARK_PREFIX: OnceLock<String> = OnceLock::new();
static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { runs: BTreeMap::new(), reapers: Vec::new(), last_sweep: None });

/// A running process group, which is killed when this is dropped.
pub struct Group {
    pub(super) leader: Pid,
    run_number: u64,
}

impl Group {
    /// Starts a compiler, or another program of which nothing may be left behind.
    pub(super) fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let run_number = next_run_number();
        if let Some(prefix) = MARK_PREFIX.get() {
            command.env(MARK, format!("{prefix}{run_number}"));
        }
        Self::start(command, run_number, Signal::SIGSTOP)
    }

    /// Starts a program such as `ssh` or `srun`, which looks after its own children. It gets no mark,
    /// because it may rightly leave a shared connection behind. It is paused with a signal that it
    /// can catch and pass on.
    pub fn spawn_launcher(command: &mut Command) -> io::Result<(Child, Self)> {
        Self::start(command, next_run_number(), Signal::SIGTSTP)
    }

    pub fn terminate(&self) {
        signal_group(self.leader, Signal::SIGTERM);
    }

    pub fn kill(&self) {
        signal_group(self.leader, Signal::SIGKILL);
    }

    fn start(command: &mut Command, run_number: u64, pause_signal: Signal) -> io::Result<(Child, Self)> {
        // The run is registered first, or a sweep could take the new child for a stray.
        registry().runs.insert(run_number, None);
        // A Ctrl-Z between the start and the registration would leave the child running.
        clock::while_running(|| {
            let spawned = command.process_group(0).spawn();
            let mut registry = registry();
            if spawned.is_err() {
                registry.runs.remove(&run_number);
            }
            let child = spawned?;
            let leader = Pid::from_raw(child.id() as i32);
            registry.runs.insert(run_number, Some(Started { leader, pause_signal }));
            registry.tell_reaper('+', leader);
            Ok((child, Self { leader, run_number }))
        })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        let is_sweep_due = {
            let mut registry = registry();
            registry.runs.remove(&self.run_number);
            registry.tell_reaper('-', self.leader);
            registry.claim_sweep()
        };
        if is_sweep_due {
            kill_strays();
        }
    }
}

/// Gives a mark to every run that starts from now on.
pub(super) fn mark_children() {
    // Process ids are reused, so the time is part of the mark too.
    let started = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    MARK_PREFIX.get_or_init(|| format!("{}-{started}-", std::process::id()));
}

pub(super) fn are_children_marked() -> bool {
    MARK_PREFIX.get().is_some()
}

/// Keeps every child stopped for as long as `pause` takes.
pub(super) fn stopped_during(pause: impl FnOnce()) {
    let registry = registry();
    for run in registry.runs.values().flatten() {
        signal_group(run.leader, run.pause_signal);
    }
    pause();
    for run in registry.runs.values().flatten() {
        signal_group(run.leader, Signal::SIGCONT);
    }
}

/// A running `reaper.sh`. It cleans up when this is dropped, or when offrepro dies.
pub(super) struct Reaper {
    pid: u32,
}

impl Reaper {
    /// Starts a reaper that also removes the folder `scratch`.
    pub fn for_folder(scratch: &Path) -> io::Result<Self> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", include_str!("reaper.sh"), "reaper"]).arg(scratch);
        if let Some(prefix) = MARK_PREFIX.get() {
            command.arg(format!("{MARK}={prefix}"));
        }
        // Whatever kills offrepro by its group, or by a mark that it has inherited, must miss the reaper.
        command.env_remove(MARK).process_group(0);
        command.current_dir("/").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let child = command.spawn()?;
        let pid = child.id();
        registry().reapers.push(child);
        Ok(Self { pid })
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        let script = registry().reapers.extract_if(.., |child| child.id() == self.pid).next();
        if let Some(mut script) = script {
            // `wait` first closes the script's input, which is its cue to clean up.
            let _ = script.wait();
        }
    }
}

/// The children that are running now.
struct Registry {
    /// Each run by its number. The value is `None` while the run is being started.
    runs: BTreeMap<u64, Option<Started>>,
    /// One for each scratch folder. Only the first is told of process groups.
    reapers: Vec<Child>,
    last_sweep: Option<Instant>,
}

struct Started {
    leader: Pid,
    /// What stops the group on Ctrl-Z.
    pause_signal: Signal,
}

impl Registry {
    /// Says that a group has started (`+`) or ended (`-`).
    fn tell_reaper(&mut self, sign: char, group: Pid) {
        if let Some(reaper) = self.reapers.first_mut()
            && let Some(input) = &mut reaper.stdin
        {
            // If someone has killed the reaper, the run can still go on without it.
            let _ = input.write_all(format!("{sign} {group}\n").as_bytes());
        }
    }

    /// Whether the caller should look for strays now. Only one caller in each interval is told to.
    fn claim_sweep(&mut self) -> bool {
        let is_due = self.last_sweep.get_or_insert_with(Instant::now).elapsed() > SWEEP_INTERVAL;
        if is_due {
            self.last_sweep = None;
        }
        is_due
    }
}

fn registry() -> MutexGuard<'static, Registry> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

fn next_run_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn signal_group(leader: Pid, signal: Signal) {
    // This fails only if the group has already ended.
    let _ = killpg(leader, signal);
}

/// Kills every process that bears the mark of a run that has ended.
fn kill_strays() {
    for process in census::own_processes() {
        if let Some(run_number) = marked_run(&process)
            && !registry().runs.contains_key(&run_number)
        {
            let _ = kill(Pid::from_raw(process.pid), Signal::SIGKILL);
        }
    }
}

/// The number of the run that a process descends from, if that run is one of ours.
fn marked_run(process: &procfs::process::Process) -> Option<u64> {
    let prefix = MARK_PREFIX.get()?;
    let variables = process.environ().ok()?;
    let mark = variables.get(OsStr::new(MARK))?.to_str()?;
    mark.strip_prefix(prefix)?.parse().ok()
}
