//! Reads and writes a bundle's folder, and the tarball beside it.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::archive;
use super::layout::{Files, HOST, MANIFEST, SOURCES, STAGE, hash, mode_of};
use super::manifest::Manifest;
use crate::text;

/// The subfolder that holds what `offrepro resume` needs. It is no part of the bundle.
pub const STATE: &str = ".state";
/// The name of a file starts with this while the file is being written.
pub const UNFINISHED: &str = ".offrepro-";
/// A folder with more entries is no bundle. We stop reading it, as it may be a whole project.
const MAX_ENTRIES: usize = 1024;

/// The two places of one bundle.
#[derive(Clone)]
pub struct Folder {
    pub path: PathBuf,
    pub tarball: PathBuf,
}

impl Folder {
    /// The places of the bundle whose folder is `given`. The folder need not exist yet.
    pub fn at(given: &Path) -> io::Result<Self> {
        // The tarball is named after the folder, so `out/` must become `out`, and `.` must get its real name.
        let path: PathBuf =
            if given.file_name().is_some() { given.components().collect() } else { given.canonicalize()? };
        let tarball = text::to_path(&format!("{}.tar.gz", text::from_os(&path)));
        Ok(Self { path, tarball })
    }

    /// The places of an existing bundle, of which `given` is either the folder or the tarball.
    pub(super) fn of_either(given: &Path) -> io::Result<Self> {
        let given = given.canonicalize()?;
        if given.is_dir() {
            return Self::at(&given);
        }
        let name = text::from_os(&given);
        let path = text::to_path(name.trim_end_matches(".tar.gz").trim_end_matches(".tgz"));
        Ok(Self { path, tarball: given })
    }

    /// Whether an unfinished run has left a state file of this name.
    pub fn has_state(&self, name: &str) -> bool {
        self.path.join(STATE).join(name).exists()
    }

    /// The name below which the tarball has the files.
    pub fn name(&self) -> String {
        text::from_os(self.path.file_name().unwrap_or("repro".as_ref()))
    }

    pub fn write_tarball(&self, files: &Files) -> io::Result<()> {
        let folder_name = self.name();
        let parent = self.tarball.parent().filter(|parent| !parent.as_os_str().is_empty());
        let staging = parent.unwrap_or(Path::new("."));
        replace_file(staging, &self.tarball, 0o644, |file| archive::pack(files, &folder_name, file))
    }
}

/// Writes the files so that none appears before those that it names: first the sources, then the script and the
/// reports, and last the manifest.
pub fn write_files(folder: &Path, files: &Files) -> io::Result<()> {
    let turn = |path: &str| match path {
        MANIFEST => 2,
        _ if !path.contains('/') => 1,
        _ => 0,
    };
    let mut ordered = Vec::from_iter(files);
    ordered.sort_by_key(|(path, _)| turn(path));
    for (path, bytes) in ordered {
        let target = folder.join(text::to_path(path));
        fs::create_dir_all(target.parent().unwrap_or(folder))?;
        replace_file(folder, &target, mode_of(path), |file| file.write_all(bytes))?;
    }
    Ok(())
}

/// Reads the files at the top of a folder, and all those below its `src` and `stage`.
/// Anything else at the top, such as another folder, is listed as an empty file.
pub fn read_files(folder: &Path) -> io::Result<Files> {
    let mut files = Files::new();
    // The subfolders that are still to be read, each with its final slash.
    let mut pending = vec![String::new()];
    while let Some(prefix) = pending.pop() {
        for entry in folder.join(text::to_path(&prefix)).read_dir()? {
            if files.len() + pending.len() > MAX_ENTRIES {
                return Err(io::Error::other("it holds too many files to be a bundle"));
            }
            let entry = entry?;
            let name = text::from_os(entry.file_name());
            let may_hold_files = !prefix.is_empty() || [SOURCES, STAGE, HOST].contains(&name.as_str());
            if may_hold_files && entry.file_type()?.is_dir() {
                pending.push(format!("{prefix}{name}/"));
            } else if !name.starts_with(UNFINISHED) && name != STATE {
                let bytes = if entry.path().is_file() { fs::read(entry.path())? } else { Vec::new() };
                files.insert(format!("{prefix}{name}"), bytes);
            }
        }
    }
    Ok(files)
}

/// The manifest among these files, if there is one that can be read.
pub fn manifest_among(files: &Files) -> Option<Manifest> {
    Manifest::parse(files.get(MANIFEST)?).ok()
}

/// Whether the files are a bundle as offrepro wrote it, with none changed, added or removed.
pub fn is_untouched_bundle(files: &Files) -> bool {
    let Some(manifest) = manifest_among(files) else { return false };
    let others = files.iter().filter(|(path, _)| *path != MANIFEST);
    others.map(|(path, bytes)| (path.clone(), hash(bytes))).eq(manifest.files)
}

/// Replaces `target` whole or not at all, with what `fill` writes.
/// The new file is made in `staging`, which must be on the same file system.
pub fn replace_file(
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
    file.persist(target)?;
    Ok(())
}
