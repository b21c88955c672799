//! Temporary space, and the promise that nothing outlives offrepro.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tempfile::TempDir;

/// Its input ends when offrepro does, however that happens. It then kills the process groups
/// that were announced and not withdrawn, and removes the scratch folder.
const REAPER: &str = r#"
trap '' INT TERM HUP
groups=' '
while read -r sign group; do
  case $sign in
  +) groups="$groups$group " ;;
  -) groups="${groups%% $group *} ${groups#* $group }" ;;
  esac
done
for group in $groups; do kill -s KILL -- "-$group"; done
rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }
"#;

static REAPERS: Mutex<Vec<Child>> = Mutex::new(Vec::new());

pub struct Scratch {
    root: TempDir,
    reaper: u32,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        disable_core_dumps()?;
        let root = tempfile::Builder::new()
            .prefix("offrepro-")
            .tempdir_in(std::path::absolute(std::env::temp_dir())?)?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", REAPER, "reaper"]).arg(root.path()).current_dir("/").process_group(0);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let reaper = child.id();
        reapers().push(child);
        Ok(Self { root, reaper })
    }

    pub fn path(&self) -> &Path {
        self.root.path()
    }

    pub fn folder(&self) -> io::Result<TempDir> {
        tempfile::Builder::new().prefix("q").tempdir_in(self.path())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mine: Vec<_> = reapers().extract_if(.., |child| child.id() == self.reaper).collect();
        for mut child in mine {
            // Waiting closes its input first.
            let _ = child.wait();
        }
    }
}

/// A running process group, which is killed when this is dropped.
pub struct Group(Pid);

impl Group {
    pub fn new(leader: Pid) -> Self {
        announce('+', leader);
        Self(leader)
    }

    pub fn kill(&self) {
        let _ = killpg(self.0, Signal::SIGKILL);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        announce('-', self.0);
    }
}

fn announce(sign: char, group: Pid) {
    if let Some(input) = reapers().first_mut().and_then(|child| child.stdin.as_mut()) {
        let _ = input.write_all(format!("{sign} {group}\n").as_bytes());
    }
}

fn reapers() -> std::sync::MutexGuard<'static, Vec<Child>> {
    REAPERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Children inherit the limit. The kernel ignores 0 when dumps are piped to a program, but not 1.
fn disable_core_dumps() -> io::Result<()> {
    let is_piped = std::fs::read("/proc/sys/kernel/core_pattern").is_ok_and(|it| it.starts_with(b"|"));
    let (_, hard) = getrlimit(Resource::RLIMIT_CORE)?;
    Ok(setrlimit(Resource::RLIMIT_CORE, hard.min(is_piped.into()), hard)?)
}
