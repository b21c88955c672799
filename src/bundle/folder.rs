//! The output folder and the tarball beside it. Only what offrepro wrote is ever replaced.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::archive;
use super::contents::{Files, hash, mode_of};
use super::manifest::{self, Manifest};
use crate::problem::Problem;
use crate::text;

/// A file being written has this prefix until it is whole.
const UNFINISHED: &str = ".offrepro-";
/// A folder with more in it is no bundle, and is not read to find that out.
const MAX_ENTRIES: usize = 1024;

pub struct Folder {
    pub path: PathBuf,
    pub tarball: PathBuf,
}

impl Folder {
    /// Checks that the place is free, or holds an earlier bundle that nobody has changed.
    pub fn claim(given: &Path) -> Result<Self, Problem> {
        let refuse =
            |what: String| Problem::unusable(what, "choose another folder with -o, or move that away");
        let path =
            if given.file_name().is_some() { Ok(given.components().collect()) } else { given.canonicalize() };
        let path: PathBuf =
            path.map_err(|error| refuse(format!("cannot use {} for the output: {error}", given.display())))?;
        let tarball = text::to_path(&format!("{}.tar.gz", text::from_os(&path)));
        if path.symlink_metadata().is_ok() && !path.is_dir() {
            return Err(refuse(format!("the output folder {} exists, and is not a folder", path.display())));
        }
        if path.is_dir() && !read(&path).is_ok_and(|files| files.is_empty() || is_untouched_bundle(&files)) {
            return Err(refuse(format!("the output folder {} already holds other things", path.display())));
        }
        if tarball.symlink_metadata().is_ok()
            && !archive::unpack(&tarball).is_ok_and(|files| is_untouched_bundle(&files))
        {
            return Err(refuse(format!(
                "{} exists, and is not a bundle as offrepro wrote it",
                tarball.display()
            )));
        }
        let absolute = std::path::absolute(&tarball).unwrap_or_default();
        let nearest = absolute.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(Path::new("/"));
        tempfile::tempfile_in(nearest).map_err(|error| {
            Problem::unusable(
                format!("cannot write in {}: {}", nearest.display(), error.kind()),
                "choose another folder with -o",
            )
        })?;
        Ok(Self { path, tarball })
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

    /// Each file appears whole or not at all. A tarball of an earlier result goes.
    pub fn write(&self, files: &Files) -> io::Result<()> {
        let earlier =
            fs::read(self.path.join(manifest::FILE_NAME)).ok().and_then(|bytes| Manifest::parse(&bytes).ok());
        write_files(&self.path, files)?;
        for path in earlier.iter().flat_map(|it| it.files.keys()).filter(|path| !files.contains_key(*path)) {
            let path = self.path.join(path);
            fs::remove_file(&path).or_else(ignore_missing)?;
            path.parent()
                .filter(|folder| *folder != self.path)
                .into_iter()
                .for_each(|folder| drop(fs::remove_dir(folder)));
        }
        fs::remove_file(&self.tarball).or_else(ignore_missing)
    }

    pub fn write_tarball(&self, files: &Files) -> io::Result<()> {
        let name = text::from_os(self.path.file_name().unwrap_or("repro".as_ref()));
        let beside = self.tarball.parent().filter(|folder| !folder.as_os_str().is_empty());
        replace(beside.unwrap_or(Path::new(".")), &self.tarball, 0o644, |file| {
            archive::pack(files, &name, file)
        })
    }
}

pub fn write_files(folder: &Path, files: &Files) -> io::Result<()> {
    let (last, first): (Vec<_>, Vec<_>) = files.iter().partition(|(path, _)| *path == manifest::FILE_NAME);
    for (path, bytes) in first.into_iter().chain(last) {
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
            } else if !name.starts_with(UNFINISHED) {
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

fn replace(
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

fn ignore_missing(error: io::Error) -> io::Result<()> {
    if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) }
}
