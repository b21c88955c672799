//! Searches the user's project for the source of each Fortran module.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::paths::sorted_entries;
use crate::driver::{Command, Dialect, Source};
use crate::lang::Language;
use crate::text;

/// The search stops after this many folders.
const MAX_FOLDERS: usize = 5000;
/// How many folders above that of the source may be taken for part of the project.
const MAX_LEVELS_UP: usize = 4;
/// A folder that holds one of these belongs to a project.
const PROJECT_FILES: [&str; 5] = [".git", "CMakeLists.txt", "Makefile", "fpm.toml", "meson.build"];

/// The file that declares each module, by the module's name in lower case.
///
/// If several files declare one, the command's own sources come first, and then the nearest file.
pub fn build(command: &Command, source: &Source) -> FxHashMap<String, PathBuf> {
    let own_sources = command.sources().into_iter().map(|source| command.path_of(&source.name));
    let mut index = FxHashMap::default();
    for file in own_sources.chain(fortran_files_below(project_folders(command, source))) {
        for name in modules_declared_in(&file) {
            index.entry(name).or_insert_with(|| file.clone());
        }
    }
    index
}

/// The names, in lower case. A pattern is used since thousands of files may have to be read.
pub fn modules_declared_in(file: &Path) -> Vec<String> {
    static MODULE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?im)^[ \t]*module[ \t]+(\w+)[ \t]*(?:[!;].*)?\r?$").expect("valid"));
    let contents = text::read_without_mark(file).unwrap_or_default();
    MODULE.captures_iter(&contents).map(|statement| statement[1].to_lowercase()).collect()
}

/// The modules that a file uses, or has a submodule of, in lower case. Intrinsic ones are left out.
pub fn modules_used_in(file: &Path) -> Vec<String> {
    static USE: LazyLock<Regex> = LazyLock::new(|| {
        let use_statement = r"use(?:[ \t]*(?:,[ \t]*non_intrinsic[ \t]*)?::|[ \t])";
        Regex::new(&format!(r"(?im)(?:^|;)[ \t]*(?:{use_statement}|submodule[ \t]*\()[ \t]*(\w+)"))
            .expect("valid")
    });
    let contents = text::read_without_mark(file).unwrap_or_default();
    USE.captures_iter(&contents).map(|statement| statement[1].to_lowercase()).collect()
}

/// Goes breadth first, so that nearer files come first.
fn fortran_files_below(folders: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut pending = VecDeque::from(folders);
    let mut visited = FxHashSet::default();
    while visited.len() < MAX_FOLDERS
        && let Some(folder) = pending.pop_front()
    {
        let Ok(real_folder) = folder.canonicalize() else { continue };
        if !visited.insert(real_folder) {
            continue;
        }
        for entry in sorted_entries(&folder) {
            let name = text::from_os(entry.file_name());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                // An earlier bundle holds reduced copies of the project's modules.
                let is_skipped = name.starts_with('.') || name.ends_with("-repro");
                if !is_skipped {
                    pending.push_back(entry.path());
                }
            } else if Dialect::of_file(&name).is_some_and(|dialect| dialect.language() == Language::Fortran) {
                files.push(entry.path());
            }
        }
    }
    files
}

/// The source's folder, the search path, and those folders above the source that look like its project.
fn project_folders(command: &Command, source: &Source) -> Vec<PathBuf> {
    let real = |path: &Path| path.canonicalize().unwrap_or(path.to_owned());
    let file = real(&command.path_of(&source.name));
    let working_folder = real(&command.directory);

    let mut folders: Vec<PathBuf> = file.parent().map(Path::to_owned).into_iter().collect();
    folders.extend(command.search_path());
    folders.retain(|folder| !folder.starts_with("/usr"));
    for above in file.ancestors().skip(2).take(MAX_LEVELS_UP) {
        if is_part_of_project(above, &working_folder) && !is_too_wide(above) {
            folders.push(above.to_owned());
        }
    }
    folders
}

fn is_part_of_project(folder: &Path, working_folder: &Path) -> bool {
    let is_near_command = folder == working_folder || Some(folder) == working_folder.parent();
    is_near_command || PROJECT_FILES.iter().any(|name| folder.join(name).exists())
}

/// The root, a folder directly in it, and the user's home hold far more than one project.
fn is_too_wide(folder: &Path) -> bool {
    folder.components().count() < 3 || Some(folder) == std::env::home_dir().as_deref()
}
