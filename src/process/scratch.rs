//! The folder that holds all of a run's temporary files.
//!
//! It is removed when offrepro ends, even by SIGKILL. If a power cut or a batch system takes the
//! reaper too, the next run on the same machine removes what was left.

use std::fs::{self, DirEntry, File};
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
/// A file in each scratch folder. It holds the machine's name, and is locked while the run lives.
const OWNER_FILE: &str = ".offrepro-owner";

/// The first scratch folder that this process made.
static FIRST_ROOT: OnceLock<PathBuf> = OnceLock::new();

/// A run's scratch folder. Dropping it kills what is left of the children, and removes the folder.
pub struct Scratch {
    // Fields are dropped in this order, so the children are gone before the folder is.
    _reaper: Reaper,
    _owner_lock: Option<Flock<File>>,
    root: TempDir,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        disable_core_dumps()?;
        let parent = std::path::absolute(std::env::temp_dir())?;
        remove_stale(&parent);
        let root = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
        let reaper = Reaper::for_folder(root.path())?;
        let owner_lock = claim(root.path())?;
        FIRST_ROOT.get_or_init(|| root.path().to_owned());
        Ok(Self { _reaper: reaper, _owner_lock: owner_lock, root })
    }

    pub fn path(&self) -> &Path {
        self.root.path()
    }

    /// A new, empty folder inside this one.
    pub fn folder(&self) -> io::Result<TempDir> {
        tempfile::Builder::new().prefix("q").tempdir_in(self.path())
    }

    /// Fails if the disk or the quota is full. A tool may then crash on a file that was cut short,
    /// which must not be taken for the user's failure.
    pub fn check_room(&self) -> io::Result<()> {
        tempfile::tempfile_in(self.path())?.write_all(&[1; 8192])
    }
}

/// A new folder for code that is handed no [`Scratch`]. It lies inside the run's scratch folder, if
/// there is one yet.
pub fn temporary_folder() -> io::Result<TempDir> {
    match FIRST_ROOT.get() {
        // Unit tests mark no children, and their scratch folders come and go.
        Some(root) if group::are_children_marked() => tempfile::tempdir_in(root),
        _ => tempfile::tempdir(),
    }
}

/// Writes and locks the owner file. On a file system without locks it stays empty, so that no other
/// run can take the folder for stale.
fn claim(root: &Path) -> io::Result<Option<Flock<File>>> {
    let file = File::create(root.join(OWNER_FILE))?;
    let Ok(mut locked) = Flock::lock(file, FlockArg::LockExclusive) else { return Ok(None) };
    locked.write_all(machine::name().as_bytes())?;
    Ok(Some(locked))
}

fn remove_stale(parent: &Path) {
    let Ok(entries) = parent.read_dir() else { return };
    for entry in entries.flatten() {
        if is_stale(&entry)
            && let Err(error) = fs::remove_dir_all(entry.path())
        {
            tracing::debug!("the stale folder {} stays: {error}", entry.path().display());
        }
    }
}

/// Whether this is the scratch folder of one of the user's runs that has died.
fn is_stale(entry: &DirEntry) -> bool {
    let is_users_scratch = entry.file_name().to_string_lossy().starts_with(PREFIX)
        && entry.metadata().is_ok_and(|found| found.is_dir() && found.uid() == Uid::effective().as_raw());
    if !is_users_scratch {
        return false;
    }
    // Locks may not reach across machines, so a run on another machine could look dead.
    let owner_file = entry.path().join(OWNER_FILE);
    if !fs::read_to_string(&owner_file).is_ok_and(|owner| owner == machine::name()) {
        return false;
    }
    let Ok(file) = File::options().write(true).open(&owner_file) else { return false };
    Flock::lock(file, FlockArg::LockExclusiveNonblock).is_ok()
}

/// A reduction crashes the compiler thousands of times, and children inherit this limit.
fn disable_core_dumps() -> io::Result<()> {
    // Where dumps are piped to a program, the kernel ignores a limit of 0, but takes 1 to mean "none".
    let is_piped = fs::read("/proc/sys/kernel/core_pattern").is_ok_and(|pattern| pattern.starts_with(b"|"));
    let limit = if is_piped { 1 } else { 0 };
    let (_, hard) = getrlimit(Resource::RLIMIT_CORE)?;
    setrlimit(Resource::RLIMIT_CORE, hard.min(limit), hard)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_folders_of_dead_runs_on_this_machine_are_stale() {
        let parent = tempfile::tempdir().unwrap();
        let here = machine::name();
        let folders = [
            ("offrepro-dead", here.as_str()),
            ("offrepro-far", "elsewhere"),
            ("offrepro-live", &here),
            ("other", &here),
        ];
        for (name, machine) in folders {
            fs::create_dir(parent.path().join(name)).unwrap();
            fs::write(parent.path().join(name).join(OWNER_FILE), machine).unwrap();
        }
        let live = File::open(parent.path().join("offrepro-live").join(OWNER_FILE)).unwrap();
        let _lock = Flock::lock(live, FlockArg::LockExclusive).unwrap();
        remove_stale(parent.path());
        assert_eq!(folders.map(|(name, _)| parent.path().join(name).exists()), [false, true, true, true]);
    }
}
