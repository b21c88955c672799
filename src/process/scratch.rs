//! Temporary space. It goes with offrepro; what a power cut or a batch system leaves, the next run removes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use nix::fcntl::{Flock, FlockArg};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::Uid;
use tempfile::TempDir;

use super::group::{self, Reaper};
use super::machine;

const PREFIX: &str = "offrepro-";
/// Names the machine whose run has the folder, and is locked while that lives.
const OWNER: &str = ".offrepro-owner";

static ROOT: OnceLock<PathBuf> = OnceLock::new();

pub struct Scratch {
    _reaper: Reaper,
    _owner: Option<Flock<File>>,
    root: TempDir,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        disable_core_dumps()?;
        let parent = std::path::absolute(std::env::temp_dir())?;
        remove_stale(&parent);
        let root = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
        let reaper = Reaper::for_folder(root.path())?;
        let mut owner = Flock::lock(File::create(root.path().join(OWNER))?, FlockArg::LockExclusive).ok();
        owner.iter_mut().try_for_each(|file| file.write_all(machine::name().as_bytes()))?;
        let _ = ROOT.set(root.path().to_owned());
        Ok(Self { _reaper: reaper, _owner: owner, root })
    }

    pub fn path(&self) -> &Path {
        self.root.path()
    }

    pub fn folder(&self) -> io::Result<TempDir> {
        tempfile::Builder::new().prefix("q").tempdir_in(self.path())
    }

    /// Fails if the disk or the quota is full. A tool may then crash on a file that was cut short.
    pub fn check_room(&self) -> io::Result<()> {
        tempfile::tempfile_in(self.path())?.write_all(&[1; 8192])
    }
}

/// For code that is handed no scratch folder: inside that of the run, if there is one yet.
pub(super) fn any_folder() -> io::Result<TempDir> {
    ROOT.get().filter(|_| group::are_children_marked()).map_or_else(tempfile::tempdir, tempfile::tempdir_in)
}

/// Locks may not reach across machines, so only this machine's folders count.
fn remove_stale(parent: &Path) {
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(|it| it.is_dir() && it.uid() == Uid::effective().as_raw());
        let owner = entry.path().join(OWNER);
        if is_ours
            && fs::read_to_string(&owner).is_ok_and(|it| it == machine::name())
            && File::options()
                .write(true)
                .open(&owner)
                .is_ok_and(|it| Flock::lock(it, FlockArg::LockExclusiveNonblock).is_ok())
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// Children inherit the limit. The kernel ignores 0 when dumps are piped to a program, but not 1.
fn disable_core_dumps() -> io::Result<()> {
    let is_piped = fs::read("/proc/sys/kernel/core_pattern").is_ok_and(|it| it.starts_with(b"|"));
    let (_, hard) = getrlimit(Resource::RLIMIT_CORE)?;
    Ok(setrlimit(Resource::RLIMIT_CORE, hard.min(is_piped.into()), hard)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_folders_of_dead_runs_on_this_machine_are_stale() {
        let (parent, here) = (tempfile::tempdir().unwrap(), machine::name());
        let folders = [
            ("offrepro-dead", &*here),
            ("offrepro-far", "elsewhere"),
            ("offrepro-live", &here),
            ("other", &here),
        ];
        for (name, machine) in folders {
            fs::create_dir(parent.path().join(name)).unwrap();
            fs::write(parent.path().join(name).join(OWNER), machine).unwrap();
        }
        let live = File::open(parent.path().join("offrepro-live").join(OWNER)).unwrap();
        let _lock = Flock::lock(live, FlockArg::LockExclusive).unwrap();
        remove_stale(parent.path());
        assert_eq!(folders.map(|(name, _)| parent.path().join(name).exists()), [false, true, true, true]);
    }
}
