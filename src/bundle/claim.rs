//! One run's hold on the output folder. It keeps other runs out, and only ever replaces what offrepro wrote.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{Flock, FlockArg};

use super::archive;
use super::folder::{self, Folder, STATE, UNFINISHED};
use super::layout::{self, Files, MANIFEST};
use crate::problem::Problem;
use crate::text;

const LOCK: &str = "lock";
/// This state file lists the files of both the old result and the new one. If a run dies while it replaces
/// one with the other, the next run can still tell that offrepro wrote all of them.
const WRITTEN: &str = "written.json";

/// The path and the hash of each file that offrepro wrote.
type Written = BTreeSet<(String, String)>;

/// The right to write in an output folder. It ends when this is dropped.
pub struct Claim {
    pub folder: Folder,
    /// `None` on a file system that has no locks.
    _lock: Option<Flock<File>>,
    written: RefCell<Written>,
    /// The folders that were made for the claim, the innermost first.
    made_folders: Vec<PathBuf>,
}

/// Why the folder is claimed, which decides what may be in it already.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    NewRun,
    ResumedRun,
}

impl Claim {
    /// Claims the folder for a new run. It must be free, or hold an earlier result that nobody has changed.
    pub fn fresh(given: &Path) -> Result<Self, Problem> {
        Self::new(given, Purpose::NewRun)
    }

    /// Claims the folder for a resumed run. The user may have put other files beside the result.
    pub fn again(given: &Path) -> Result<Self, Problem> {
        Self::new(given, Purpose::ResumedRun)
    }

    fn new(given: &Path, purpose: Purpose) -> Result<Self, Problem> {
        let folder = Folder::at(given).map_err(|error| {
            purpose.refusal(format!("cannot use {} for the output: {error}", given.display()))
        })?;
        let path = &folder.path;
        let state = path.join(STATE);
        if is_taken(path) && !path.is_dir() {
            let cause = format!("the output folder {} exists, and is not a folder", path.display());
            return Err(purpose.refusal(cause));
        }
        // Look before locking, so that no lock file is left in a folder of the user's. If there is a lock file,
        // another run may be writing right now, and only the look after locking can be trusted.
        if !state.join(LOCK).exists() {
            replaceable_files(path, purpose)?;
        }
        check_tarball(&folder.tarball, purpose)?;

        let absolute = std::path::absolute(path).unwrap_or_default();
        let made_folders =
            absolute.ancestors().take_while(|ancestor| !ancestor.exists()).map(Path::to_owned).collect();
        check_parent_is_writable(&absolute)?;
        let lock = create_and_lock(path)?;
        let written = RefCell::new(replaceable_files(path, purpose)?);
        remove_unfinished_files(path);
        remove_unfinished_files(&state);
        Ok(Self { folder, _lock: lock, written, made_folders })
    }

    /// Replaces the result in the folder. Each file appears whole or not at all.
    /// The tarball of an earlier result is removed, as it no longer matches.
    pub fn write(&self, files: &Files) -> io::Result<()> {
        let path = &self.folder.path;
        let mut written = self.written.borrow_mut();
        let new: Written = files.iter().map(|(name, bytes)| (name.clone(), layout::hash(bytes))).collect();
        written.extend(new.clone());
        self.save_state(WRITTEN, &serde_json::to_vec(&*written)?)?;

        folder::write_files(path, files)?;
        for (name, _) in written.iter() {
            if !files.contains_key(name) {
                remove_outdated_file(path, name)?;
            }
        }
        *written = new;
        remove_if_present(&self.folder.tarball)
    }

    /// Replaces a state file whole, and waits until it is on the disk.
    pub fn save_state(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let state = self.folder.path.join(STATE);
        folder::replace_file(&state, &state.join(name), 0o600, |file| {
            file.write_all(bytes)?;
            file.sync_data()
        })
    }

    pub fn read_state(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.folder.path.join(STATE).join(name)).ok()
    }

    /// Removes the named state files and the claim's own, and then each folder of the claim that is empty.
    pub fn release(&self, names: &[&str]) {
        let state = self.folder.path.join(STATE);
        for name in names.iter().chain(&[WRITTEN, LOCK]) {
            let _ = fs::remove_file(state.join(name));
        }
        // This fails for a folder that still holds something, which is then meant to stay.
        for folder in std::iter::once(&state).chain(&self.made_folders) {
            let _ = fs::remove_dir(folder);
        }
    }
}

impl Purpose {
    /// The error for something that is in the way.
    fn refusal(self, cause: String) -> Problem {
        match self {
            Self::NewRun => Problem::unusable(cause, "choose another folder with -o, or move that away"),
            Self::ResumedRun => Problem::unusable(cause, "move that away"),
        }
    }

    /// Whether a file of the user's may stay at this path in the output folder.
    fn tolerates(self, path: &str) -> bool {
        self == Self::ResumedRun && !layout::is_reserved(path)
    }
}

/// The files in the folder that offrepro wrote. It is an error if a file of the user's is in the way.
fn replaceable_files(path: &Path, purpose: Purpose) -> Result<Written, Problem> {
    let occupied_by = |example: &str| {
        let cause = format!("the output folder {} already holds other things", path.display());
        purpose.refusal(cause).with("such as", example)
    };
    if !is_own_state(&path.join(STATE)) {
        return Err(occupied_by(STATE));
    }
    if !path.exists() {
        return Ok(Written::new());
    }
    let files = folder::read_files(path).map_err(|_| occupied_by(""))?;
    let known = known_files(path, &files);
    let mut replaceable = Written::new();
    for (name, bytes) in &files {
        let file = (name.clone(), layout::hash(bytes));
        if known.contains(&file) {
            replaceable.insert(file);
        } else if !purpose.tolerates(name) {
            return Err(occupied_by(name));
        }
    }
    Ok(replaceable)
}

/// The files that offrepro is on record to have written in the folder, by its state or by its manifest.
fn known_files(path: &Path, files: &Files) -> Written {
    let listed = fs::read(path.join(STATE).join(WRITTEN)).unwrap_or_default();
    let mut known: Written = serde_json::from_slice(&listed).unwrap_or_default();
    if let Some(manifest) = folder::manifest_among(files) {
        known.extend(manifest.files);
        known.extend(manifest.findings.patch.map(|patch| (layout::PATCH.to_owned(), patch.hash)));
        // A manifest cannot list its own hash, so any manifest that can be read counts as offrepro's.
        known.insert((MANIFEST.to_owned(), layout::hash(&files[MANIFEST])));
    }
    known
}

/// Whether the state folder is absent, empty or offrepro's, and not something of the user's with that name.
fn is_own_state(state: &Path) -> bool {
    if state.is_symlink() {
        return false;
    }
    let is_empty = state.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    !state.exists() || is_empty || state.join(LOCK).exists()
}

fn check_tarball(tarball: &Path, purpose: Purpose) -> Result<(), Problem> {
    if !is_taken(tarball) || archive::unpack(tarball).is_ok_and(|files| folder::is_untouched_bundle(&files)) {
        return Ok(());
    }
    Err(purpose.refusal(format!("{} exists, and is not a bundle as offrepro wrote it", tarball.display())))
}

/// The tarball goes beside the folder, and it is better to learn now than after the reduction that it cannot.
fn check_parent_is_writable(absolute: &Path) -> Result<(), Problem> {
    let nearest = absolute.ancestors().skip(1).find(|ancestor| ancestor.exists()).unwrap_or(Path::new("/"));
    tempfile::tempfile_in(nearest).map_err(|error| unwritable(nearest, &error))?;
    Ok(())
}

fn create_and_lock(path: &Path) -> Result<Option<Flock<File>>, Problem> {
    fs::create_dir_all(path).map_err(|error| unwritable(path, &error))?;
    match lock(&path.join(STATE)) {
        Ok(lock) => Ok(lock),
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Err(Problem::unusable(
            format!("another offrepro is at work in {}", path.display()),
            "wait for it or stop it, or choose another folder with -o",
        )),
        Err(error) => Err(unwritable(path, &error)),
    }
}

/// Makes the state folder and locks it. Gives `None` on a file system that has no locks.
fn lock(state: &Path) -> io::Result<Option<Flock<File>>> {
    loop {
        // The state holds the user's unreduced code, so only its owner may read it.
        DirBuilder::new().recursive(true).mode(0o700).create(state)?;
        let file = File::options().append(true).create(true).open(state.join(LOCK))?;
        match Flock::lock(file, FlockArg::LockExclusiveNonblock) {
            // A run that ended just now has removed the file, so this lock would keep nobody out.
            Ok(lock) if lock.metadata()?.nlink() == 0 => continue,
            Ok(lock) => return Ok(Some(lock)),
            Err((_, Errno::EWOULDBLOCK)) => return Err(io::ErrorKind::WouldBlock.into()),
            Err(_) => return Ok(None),
        }
    }
}

fn unwritable(place: &Path, error: &io::Error) -> Problem {
    let cause = format!("cannot write in {}: {}", place.display(), error.kind());
    Problem::unusable(cause, "choose another folder with -o")
}

/// Unlike `Path::exists`, this also sees a link that leads nowhere.
fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Removes the files that a killed run was in the middle of writing.
fn remove_unfinished_files(folder: &Path) {
    let Ok(entries) = folder.read_dir() else { return };
    for entry in entries.flatten() {
        if text::from_os(entry.file_name()).starts_with(UNFINISHED) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Removes a file of an earlier result, and its subfolder if that leaves the subfolder empty.
fn remove_outdated_file(folder: &Path, name: &str) -> io::Result<()> {
    let path = folder.join(text::to_path(name));
    remove_if_present(&path)?;
    if let Some(parent) = path.parent()
        && parent != folder
    {
        let _ = fs::remove_dir(parent);
    }
    Ok(())
}

fn remove_if_present(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one_file(name: &str) -> Files {
        Files::from([(name.to_owned(), b"text".to_vec())])
    }

    #[test]
    fn a_write_that_was_cut_short_is_replaced_and_an_edit_is_not() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("out");
        let claim = Claim::fresh(&path).unwrap();
        assert!(Claim::fresh(&path).err().unwrap().what.contains("another offrepro"));
        claim.write(&one_file("src/a.cup")).unwrap();
        drop(claim);

        fs::write(path.join("notes"), "mine").unwrap();
        Claim::again(&path).unwrap().write(&one_file("src/a.cu")).unwrap();
        assert_eq!(Vec::from_iter(folder::read_files(&path).unwrap().into_keys()), ["notes", "src/a.cu"]);
        assert!(Claim::fresh(&path).is_err());
        fs::write(path.join("src/a.cu"), "mine").unwrap();
        assert!(Claim::again(&path).is_err());
    }
}
