//! One run's hold on the output folder. Only what offrepro wrote is ever replaced.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{Flock, FlockArg};

use super::contents::{Files, hash, is_bundles_name};
use super::folder::{self, Folder, STATE, UNFINISHED, is_untouched_bundle};
use super::{Manifest, archive, manifest};
use crate::problem::Problem;
use crate::text;

const LOCK: &str = "lock";
/// Lists the files of the old result and of the new one, as a run can die between the two.
const WRITTEN: &str = "written.json";

/// The path and the hash of each file.
type Written = BTreeSet<(String, String)>;

pub struct Claim {
    pub folder: Folder,
    /// `None` on a file system that has no locks.
    _lock: Option<Flock<File>>,
    ours: RefCell<Written>,
    /// The folders that the claim made, the innermost first.
    made: Vec<PathBuf>,
}

impl Claim {
    /// The place must be free, or hold an earlier result that nobody has changed.
    pub fn fresh(given: &Path) -> Result<Self, Problem> {
        Self::new(given, false)
    }

    /// Other files may have been put beside the result.
    pub fn again(given: &Path) -> Result<Self, Problem> {
        Self::new(given, true)
    }

    fn new(given: &Path, allows_others: bool) -> Result<Self, Problem> {
        let next =
            if allows_others { "move that away" } else { "choose another folder with -o, or move that away" };
        let refuse = |what: String| Problem::unusable(what, next);
        let folder = Folder::at(given)
            .map_err(|error| refuse(format!("cannot use {} for the output: {error}", given.display())))?;
        let (path, tarball) = (folder.path.clone(), folder.tarball.clone());
        if path.symlink_metadata().is_ok() && !path.is_dir() {
            return Err(refuse(format!("the output folder {} exists, and is not a folder", path.display())));
        }
        let state = path.join(STATE);
        let check = || {
            let is_own_state = state.join(LOCK).exists()
                || state.read_dir().map_or(!state.exists(), |mut it| it.next().is_none());
            let (ours, others) =
                sorted_out(&path).ok().filter(|_| is_own_state && !state.is_symlink()).unzip();
            match others.as_ref().map(|it| it.iter().find(|name| !allows_others || is_bundles_name(name))) {
                Some(None) => Ok(ours.unwrap_or_default()),
                found => {
                    let what = format!("the output folder {} already holds other things", path.display());
                    Err(refuse(what).with("such as", found.flatten().map_or("", |it| it)))
                }
            }
        };
        // A folder that another run is writing would not add up, so its lock is asked first.
        if !state.join(LOCK).exists() {
            check()?;
        }
        if tarball.symlink_metadata().is_ok()
            && !archive::unpack(&tarball).is_ok_and(|it| is_untouched_bundle(&it))
        {
            return Err(refuse(format!(
                "{} exists, and is not a bundle as offrepro wrote it",
                tarball.display()
            )));
        }
        let absolute = std::path::absolute(&path).unwrap_or_default();
        let made: Vec<PathBuf> =
            absolute.ancestors().take_while(|it| !it.exists()).map(Path::to_owned).collect();
        let nearest = absolute.ancestors().skip(1).find(|it| it.exists()).unwrap_or(Path::new("/"));
        let unwritable = |place: &Path, error: io::Error| match error.kind() {
            io::ErrorKind::WouldBlock => Problem::unusable(
                format!("another offrepro is at work in {}", path.display()),
                "wait for it or stop it, or choose another folder with -o",
            ),
            kind => Problem::unusable(
                format!("cannot write in {}: {kind}", place.display()),
                "choose another folder with -o",
            ),
        };
        tempfile::tempfile_in(nearest).map_err(|error| unwritable(nearest, error))?;
        let lock = fs::create_dir_all(&path)
            .and_then(|()| lock(&state))
            .map_err(|error| unwritable(&path, error))?;
        let ours = RefCell::new(check()?);
        [&path, &state].into_iter().for_each(|it| remove_files(it, |name| name.starts_with(UNFINISHED)));
        Ok(Self { folder, _lock: lock, ours, made })
    }

    /// Each file appears whole or not at all. A tarball of an earlier result goes.
    pub fn write(&self, files: &Files) -> io::Result<()> {
        let (path, mut ours) = (&self.folder.path, self.ours.borrow_mut());
        let new: Written = files.iter().map(|(name, bytes)| (name.clone(), hash(bytes))).collect();
        ours.extend(new.clone());
        self.save_state(WRITTEN, &serde_json::to_vec(&*ours)?)?;
        folder::write_files(path, files)?;
        for (name, _) in ours.iter().filter(|(name, _)| !files.contains_key(name)) {
            let old = path.join(text::to_path(name));
            fs::remove_file(&old).or_else(ignore_missing)?;
            old.parent().filter(|it| it != path).into_iter().for_each(|it| _ = fs::remove_dir(it));
        }
        *ours = new;
        fs::remove_file(&self.folder.tarball).or_else(ignore_missing)
    }

    /// Replaces the file whole, and waits until it is on the disk.
    pub fn save_state(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let state = self.folder.path.join(STATE);
        folder::replace(&state, &state.join(name), 0o600, |file| {
            file.write_all(bytes).and_then(|()| file.sync_data())
        })
    }

    pub fn read_state(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.folder.path.join(STATE).join(name)).ok()
    }

    /// Removes these files of the state, and all that the claim made if nothing else is there.
    pub fn release(&self, names: &[&str]) {
        let state = self.folder.path.join(STATE);
        names.iter().chain(&[WRITTEN, LOCK]).for_each(|name| _ = fs::remove_file(state.join(name)));
        std::iter::once(&state).chain(&self.made).for_each(|it| _ = fs::remove_dir(it));
    }
}

/// What offrepro wrote in a folder, and the names of all else.
fn sorted_out(path: &Path) -> io::Result<(Written, Vec<String>)> {
    let files = if path.exists() { folder::read(path)? } else { Files::new() };
    let manifest = files.get(manifest::FILE_NAME).and_then(|bytes| Manifest::parse(bytes).ok());
    let listed =
        fs::read(path.join(STATE).join(WRITTEN)).ok().and_then(|it| serde_json::from_slice(&it).ok());
    let mut known: Written = listed.unwrap_or_default();
    known.extend(manifest.iter().flat_map(|it| it.files.clone()));
    let is_ours = |file: &(String, String)| {
        known.contains(file) || (file.0 == manifest::FILE_NAME && manifest.is_some())
    };
    let (ours, others): (Written, Written) =
        files.iter().map(|(name, bytes)| (name.clone(), hash(bytes))).partition(is_ours);
    Ok((ours, others.into_iter().map(|(name, _)| name).collect()))
}

/// The state holds unreduced code, so only its owner can read it.
fn lock(state: &Path) -> io::Result<Option<Flock<File>>> {
    DirBuilder::new().recursive(true).mode(0o700).create(state)?;
    let file = File::options().append(true).create(true).open(state.join(LOCK))?;
    match Flock::lock(file, FlockArg::LockExclusiveNonblock) {
        // A run that ended just now has removed the file.
        Ok(lock) if lock.metadata()?.nlink() == 0 => self::lock(state),
        Ok(lock) => Ok(Some(lock)),
        Err((_, Errno::EWOULDBLOCK)) => Err(io::ErrorKind::WouldBlock.into()),
        Err(_) => Ok(None),
    }
}

fn remove_files(folder: &Path, is_due: impl Fn(&str) -> bool) {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|it| is_due(&text::from_os(it.file_name()))).for_each(|it| _ = fs::remove_file(it.path()));
}

fn ignore_missing(error: io::Error) -> io::Result<()> {
    if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_that_was_cut_short_is_known_and_an_edit_is_not() {
        let root = tempfile::tempdir().unwrap();
        let (path, one) =
            (root.path().join("out"), |name: &str| Files::from([(name.to_owned(), b"text".to_vec())]));
        let claim = Claim::fresh(&path).unwrap();
        assert!(Claim::fresh(&path).err().unwrap().what.contains("another offrepro"));
        claim.write(&one("src/a.cup")).unwrap();
        drop(claim);

        fs::write(path.join("notes"), "mine").unwrap();
        Claim::again(&path).unwrap().write(&one("src/a.cu")).unwrap();
        assert_eq!(Vec::from_iter(folder::read(&path).unwrap().into_keys()), ["notes", "src/a.cu"]);
        assert!(Claim::fresh(&path).is_err());
        fs::write(path.join("src/a.cu"), "mine").unwrap();
        assert!(Claim::again(&path).is_err());
    }
}
