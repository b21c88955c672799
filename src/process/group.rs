//! The children's process groups, and the promise that none outlives offrepro.
//!
//! A process can leave its group, but it keeps its environment. So each run also has a mark there.

use std::collections::BTreeMap;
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

const MARK: &str = "OFFREPRO_RUN";
/// Looking for processes that have left their group reads all of `/proc`.
const SWEEP_INTERVAL: Duration = Duration::from_secs(2);

/// Its input ends when offrepro does, however that happens. It then kills the process groups that
/// were announced and not withdrawn, and all else that bears a mark, and removes the scratch folder.
const REAPER: &str = r#"
trap '' INT TERM HUP USR1 USR2 TSTP
groups=' '
while read -r sign group; do
  case $sign in
  +) groups="$groups$group " ;;
  -) groups="${groups%% $group *} ${groups#* $group }" ;;
  esac
done
for group in $groups; do kill -s KILL -- "-$group"; done
for round in ${2:+1 2 3 4 5}; do
  marked=$(grep -lsz "^$2" /proc/[0-9]*/environ)
  [ -n "$marked" ] || break
  for file in $marked; do file=${file#/proc/} && kill -s KILL "${file%/*}"; done
done
rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }
"#;

/// What the marks of this process start with.
static OWNER: OnceLock<String> = OnceLock::new();
static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { groups: BTreeMap::new(), reapers: Vec::new(), last_sweep: None });

struct Registry {
    /// By the run's number, from before it starts: its group, and the signal that stops that.
    groups: BTreeMap<u64, Option<(Pid, Signal)>>,
    reapers: Vec<Child>,
    last_sweep: Option<Instant>,
}

pub(super) fn mark_children() {
    let started = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    OWNER.get_or_init(|| format!("{}-{started}-", std::process::id()));
}

pub(super) fn are_children_marked() -> bool {
    OWNER.get().is_some()
}

/// A running process group, which is killed when this is dropped.
pub struct Group {
    pub(super) leader: Pid,
    number: u64,
}

impl Group {
    pub(super) fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        Self::start(command, true)
    }

    /// For a program that looks after its own children, and may leave a shared connection behind.
    pub fn spawn_launcher(command: &mut Command) -> io::Result<(Child, Self)> {
        Self::start(command, false)
    }

    fn start(command: &mut Command, is_compiler: bool) -> io::Result<(Child, Self)> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        command.envs(OWNER.get().filter(|_| is_compiler).map(|owner| (MARK, format!("{owner}{number}"))));
        registry().groups.insert(number, None);
        clock::while_running(|| {
            let child =
                command.process_group(0).spawn().inspect_err(|_| _ = registry().groups.remove(&number))?;
            let (leader, mut registry) = (Pid::from_raw(child.id() as i32), registry());
            registry
                .groups
                .insert(number, Some((leader, if is_compiler { Signal::SIGSTOP } else { Signal::SIGTSTP })));
            registry.announce('+', leader);
            Ok((child, Self { leader, number }))
        })
    }

    pub fn terminate(&self) {
        let _ = killpg(self.leader, Signal::SIGTERM);
    }

    pub fn kill(&self) {
        let _ = killpg(self.leader, Signal::SIGKILL);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        let mut registry = registry();
        registry.groups.remove(&self.number);
        registry.announce('-', self.leader);
        if registry.last_sweep.get_or_insert_with(Instant::now).elapsed() > SWEEP_INTERVAL {
            registry.last_sweep = None;
            drop(registry);
            kill_strays();
        }
    }
}

/// Cleans up when it is dropped, or when offrepro dies.
pub(super) struct Reaper(u32);

impl Reaper {
    pub fn for_folder(scratch: &Path) -> io::Result<Self> {
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", REAPER, "reaper"])
            .arg(scratch)
            .args(OWNER.get().map(|owner| format!("{MARK}={owner}")));
        command.env_remove(MARK).current_dir("/").process_group(0);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let reaper = Self(child.id());
        registry().reapers.push(child);
        Ok(reaper)
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        let mine: Vec<_> = registry().reapers.extract_if(.., |child| child.id() == self.0).collect();
        for mut child in mine {
            // Waiting closes its input first.
            let _ = child.wait();
        }
    }
}

pub(super) fn stopped_during(pause: impl FnOnce()) {
    let registry = registry();
    registry.groups.values().flatten().for_each(|&(group, stop)| _ = killpg(group, stop));
    pause();
    registry.groups.values().flatten().for_each(|&(group, _)| _ = killpg(group, Signal::SIGCONT));
}

/// Kills what bears the mark of a run that has ended.
fn kill_strays() {
    let Some(owner) = OWNER.get() else { return };
    for pid in census::own_processes() {
        let number = census::variable(pid, MARK).and_then(|it| it.strip_prefix(owner)?.parse().ok());
        if number.is_some_and(|it| !registry().groups.contains_key(&it)) {
            let _ = kill(pid, Signal::SIGKILL);
        }
    }
}

impl Registry {
    fn announce(&mut self, sign: char, group: Pid) {
        if let Some(input) = self.reapers.first_mut().and_then(|child| child.stdin.as_mut()) {
            let _ = input.write_all(format!("{sign} {group}\n").as_bytes());
        }
    }
}

fn registry() -> MutexGuard<'static, Registry> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}
