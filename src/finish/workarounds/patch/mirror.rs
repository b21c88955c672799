//! Shows a command the user's tree with some files changed, and leaves the tree itself alone.
//!
//! The mirror is a scratch folder that stands for `/`. The changed files are written in it, the folders above
//! them are made, and every other entry of those folders is a link to the real one. So nothing large is copied.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::files::ChangedFile;
use crate::driver::Command;
use crate::text;

/// Builds the mirror in the empty folder `top`, and returns the command as it runs there.
///
/// `project_files` are the files that may include a changed one. Their folders are made too, because `..` would
/// lead out of the mirror from a folder that is only a link. None of the paths has a link in it.
pub fn mirrored(
    command: &Command,
    changed: &[ChangedFile],
    project_files: &[PathBuf],
    top: &Path,
) -> io::Result<Command> {
    let in_mirror = |path: &Path| top.join(path.strip_prefix("/").unwrap_or(path));
    let directory = command.directory.canonicalize()?;
    let files = changed.iter().map(|file| &file.path).chain(project_files);
    let mut folders: BTreeSet<&Path> = files.flat_map(|file| file.ancestors().skip(1)).collect();
    folders.extend(directory.ancestors());

    for folder in &folders {
        fs::create_dir_all(in_mirror(folder))?;
    }
    // These are written before there is any link, so that no write can reach a file of the user's.
    for file in changed {
        fs::write(in_mirror(&file.path), text::encode(&file.new))?;
    }
    for folder in &folders {
        // A folder such as `/home` may be closed to listing. The way to the project leads through it all the same.
        for entry in folder.read_dir().into_iter().flatten() {
            let entry = entry?;
            let link = in_mirror(&entry.path());
            if link.exists() {
                continue;
            }
            let mut target = entry.path();
            // The user's own link may lead to a changed file, so it must lead to the mirror of its target.
            if entry.file_type()?.is_symlink()
                && let Ok(real) = target.canonicalize()
                && (folders.contains(real.as_path()) || changed.iter().any(|file| file.path == real))
            {
                target = in_mirror(&real);
            }
            std::os::unix::fs::symlink(target, link)?;
        }
    }

    let mut moved = command.with_input_paths(&|path| {
        let real = if path.is_dir() {
            path.canonicalize().ok()?
        } else {
            path.parent()?.canonicalize().ok()?.join(path.file_name()?)
        };
        let folder = if path.is_dir() { real.as_path() } else { real.parent()? };
        if folders.contains(folder) { Some(in_mirror(&real)) } else { None }
    });
    moved.directory = in_mirror(&directory);
    Ok(moved)
}
