//! Compares, checks and completes the paths that commands name.

use std::path::{Component, Path, PathBuf};

use crate::problem::Problem;
use crate::text;

/// One spelling for each file, even for a file that does not exist yet.
///
/// Links among its folders are resolved, but not a link that is the file itself.
pub fn normalised(path: &Path) -> PathBuf {
    if let Some(name) = path.file_name()
        && let Some(folder) = path.parent()
        && let Ok(real_folder) = folder.canonicalize()
    {
        return real_folder.join(name);
    }
    without_dots(path)
}

/// The path with each `.` and `..` worked out from its text alone.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => {
                clean.pop();
            }
            _ => clean.push(part),
        }
    }
    clean
}

pub fn is_same_file(left: &Path, right: &Path) -> bool {
    if left == right {
        return true;
    }
    let Ok(real_left) = left.canonicalize() else { return false };
    right.canonicalize().is_ok_and(|real_right| real_left == real_right)
}

/// The full path of `file`, once we know that it can be opened.
pub fn readable_file(directory: &Path, file: &Path) -> Result<PathBuf, Problem> {
    let path = directory.join(file);
    let reason = match std::fs::File::open(&path) {
        Ok(_) if path.is_file() => return Ok(path),
        Ok(_) => "it is not a file".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Problem::unusable(format!("cannot read {}: {reason}", file.display()), "check the path of the file"))
}

/// What a folder holds, sorted by name. It is empty if the folder cannot be read.
pub fn sorted_entries(folder: &Path) -> Vec<std::fs::DirEntry> {
    let Ok(listing) = folder.read_dir() else { return Vec::new() };
    let mut entries: Vec<_> = listing.flatten().collect();
    entries.sort_by_cached_key(std::fs::DirEntry::file_name);
    entries
}

/// The files that a pasted `objects/*.o` stands for. As in a shell, any other word stands for itself,
/// and so does a pattern that matches nothing.
pub fn expand_wildcard(word: &str, directory: &Path) -> Vec<String> {
    let pattern = text::file_name(word);
    let folder = &word[..word.len() - pattern.len()];
    let mut matches = Vec::new();
    if let Some((start, end)) = pattern.split_once('*')
        && !word.starts_with('-')
    {
        for entry in sorted_entries(&directory.join(text::to_path(folder))) {
            let name = text::from_os(entry.file_name());
            if name.starts_with(start) && name.ends_with(end) {
                matches.push(format!("{folder}{name}"));
            }
        }
    }
    if matches.is_empty() { vec![word.to_owned()] } else { matches }
}
