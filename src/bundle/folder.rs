//! Reads and writes a bundle's folder, and the tarball beside it.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::archive;
use super::contents::{Files, hash, mode_of};
use super::manifest::{self, Manifest};

use crate::text;

/// Holds what `resume` needs, and is no part of the bundle.
pub const STATE: &str = ".state";
/// A file being written has this prefix until it is whole.
pub const UNFINISHED: &str = ".offrepro-";
/// A folder with more in it is no bundle, and is not read to find that out.
const MAX_ENTRIES: usize = 1024;

#[derive(Clone)]
pub struct Folder {
    pub path: PathBuf,
    pub tarball: PathBuf,
}

impl Folder {
    pub fn at(given: &Path) -> io::Result<Self> {
        let path: PathBuf =
            if given.file_name().is_some() { given.components().collect() } else { given.canonicalize()? };
        Ok(Self { tarball: text::to_path(&format!("{}.tar.gz", text::from_os(&path))), path })
    }

    pub fn has_state(&self, name: &str) -> bool {
        self.path.join(STATE).join(name).exists()
    }

    /// The folder and the tarball, of which `given` is one.
    pub(super) fn of_either(given: &Path) -> io::Result<Self> {
        let given = text::from_os(given.canonicalize()?);
        let (path, tarball) = match text::to_path(&given).is_dir() {
            true => (given.as_str(), format!("{given}.tar.gz")),
            false => (given.trim_end_matches(".tar.gz").trim_end_matches(".tgz"), given.clone()),
        };
        Ok(Self { path: text::to_path(path), tarball: text::to_path(&tarball) })
    }

    pub fn write_tarball(&self, files: &Files) -> io::Result<()> {
        let name = text::from_os(self.path.file_name().unwrap_or("repro".as_ref()));
        let beside = self.tarball.parent().filter(|folder| !folder.as_os_str().is_empty());
        replace(beside.unwrap_or(Path::new(".")), &self.tarball, 0o644, |file| {
            archive::pack(files, &name, file)
        })
    }
}

/// No file is there before those that it names.
pub fn write_files(folder: &Path, files: &Files) -> io::Result<()> {
    let mut ordered = Vec::from_iter(files);
    ordered.sort_by_key(|(path, _)| (*path == manifest::FILE_NAME, !path.contains('/')));
    for (path, bytes) in ordered {
        let target = folder.join(text::to_path(path));
        fs::create_dir_all(target.parent().unwrap_or(folder))?;
        replace(folder, &target, mode_of(path), |file| file.write_all(bytes))?;
    }
    Ok(())
}

/// The files of a folder, and those below its `src` and `stage`.
pub fn read(folder: &Path) -> io::Result<Files> {
    let mut files = Files::new();
    let mut pending = vec![String::new()];
    while let Some(prefix) = pending.pop() {
        for entry in folder.join(text::to_path(&prefix)).read_dir()? {
            let entry = entry?;
            let name = text::from_os(entry.file_name());
            if files.len() + pending.len() > MAX_ENTRIES {
                return Err(io::Error::other("it holds too many files to be a bundle"));
            } else if (!prefix.is_empty() || matches!(name.as_str(), "src" | "stage"))
                && entry.file_type()?.is_dir()
            {
                pending.push(format!("{prefix}{name}/"));
            } else if !name.starts_with(UNFINISHED) && name != STATE {
                let bytes = if entry.path().is_file() { fs::read(entry.path())? } else { Vec::new() };
                files.insert(format!("{prefix}{name}"), bytes);
            }
        }
    }
    Ok(files)
}

pub fn is_untouched_bundle(files: &Files) -> bool {
    let Some(manifest) = files.get(manifest::FILE_NAME).and_then(|bytes| Manifest::parse(bytes).ok()) else {
        return false;
    };
    let hashes = files
        .iter()
        .filter(|(path, _)| *path != manifest::FILE_NAME)
        .map(|(path, bytes)| (path.clone(), hash(bytes)));
    hashes.eq(manifest.files)
}

pub fn replace(
    staging: &Path,
    target: &Path,
    mode: u32,
    fill: impl FnOnce(&mut fs::File) -> io::Result<()>,
) -> io::Result<()> {
    let mut file = tempfile::Builder::new()
        .prefix(UNFINISHED)
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(staging)?;
    fill(file.as_file_mut())?;
    file.persist(target).map(drop).map_err(|failed| failed.error)
}
