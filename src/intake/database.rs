//! Finds and reads `compile_commands.json`, which lists the command for each source of a project.

use std::fmt::Display;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::paths::{is_same_file, sorted_entries};
use super::step::RecordedStep;
use super::{kokkos, limits};
use crate::problem::Problem;
use crate::process::Invocation;
use crate::text;

const FILE_NAME: &str = "compile_commands.json";
/// The databases for a link are looked for in this many folders: its own, and those above it.
const FOLDERS_NEAR_A_LINK: usize = 5;

/// What one database says about one source.
pub struct Listing {
    pub database: PathBuf,
    /// The commands that compile the source. There is at least one.
    pub entries: Vec<Invocation>,
}

/// An entry as the file has it. Its command is either one line or a list of words.
#[derive(Deserialize)]
struct Record {
    #[serde(default)]
    directory: String,
    file: String,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// Looks `source` up in the database that the user has `given`, or else in the nearest that lists it.
pub fn find(source: &Path, given: Option<&Path>, here: &Path) -> Result<Option<Listing>, Problem> {
    let is_source = |file: &Path| is_same_file(file, source);
    if let Some(given) = given {
        let database = here.join(database_at(given));
        let entries = read(&database, is_source)?;
        if entries.is_empty() {
            return Err(Problem::unusable(
                format!("{} does not list {}", database.display(), source.display()),
                "name the build folder that compiles it, or give the command after --",
            ));
        }
        return Ok(Some(Listing { database, entries }));
    }

    // A damaged database may belong to another project, so it is an error only if no other will do.
    let mut first_problem = None;
    let folders = source.ancestors().skip(1).chain([here]);
    for database in folders.flat_map(databases_in) {
        match read(&database, is_source) {
            Ok(entries) if entries.is_empty() => {}
            Ok(entries) => return Ok(Some(Listing { database, entries })),
            Err(problem) => {
                first_problem.get_or_insert(problem);
            }
        }
    }
    match first_problem {
        Some(problem) => Err(problem),
        None => Ok(None),
    }
}

/// Every step of the databases near `directory`, and of the one that the user has `given`.
///
/// Of two steps that make the same file the later one counts, so the best database comes last.
pub fn steps_near(given: Option<&Path>, directory: &Path) -> Vec<RecordedStep> {
    let mut best_first: Vec<PathBuf> = given.map(database_at).into_iter().collect();
    best_first.extend(directory.ancestors().take(FOLDERS_NEAR_A_LINK).flat_map(databases_in));
    let mut steps = Vec::new();
    for database in best_first.iter().rev() {
        match read(database, |_| true) {
            Ok(entries) => steps.extend(entries.into_iter().filter_map(RecordedStep::new)),
            Err(problem) => tracing::debug!("a database is passed over: {}", problem.summary()),
        }
    }
    steps
}

/// The `build*` folders in a folder, and then their subfolders, such as `build/release`.
pub fn build_folders(folder: &Path) -> Vec<PathBuf> {
    let is_build = |path: &PathBuf| {
        let name = text::from_os(path.file_name().unwrap_or_default());
        name.starts_with("build") || name.starts_with("cmake-build")
    };
    let children = |parent: &Path| sorted_entries(parent).into_iter().map(|entry| entry.path());
    let builds: Vec<PathBuf> = children(folder).filter(is_build).collect();
    let configurations: Vec<PathBuf> = builds.iter().flat_map(|build| children(build)).collect();
    builds.into_iter().chain(configurations).filter(|path| path.is_dir()).collect()
}

/// The commands for the sources that `is_wanted` accepts. `database` is the path of the file, against
/// which relative folders are resolved.
pub fn parse(
    contents: &str,
    database: &Path,
    is_wanted: impl Fn(&Path) -> bool,
) -> Result<Vec<Invocation>, Problem> {
    let records: Vec<Record> =
        serde_json::from_str(text::without_mark(contents)).map_err(|error| unreadable(database, error))?;
    let mut entries = Vec::new();
    for record in records {
        let directory = database.parent().unwrap_or(database).join(text::to_path(&record.directory));
        if is_wanted(&directory.join(text::to_path(&record.file))) {
            let words = words_of(record).map_err(|reason| unreadable(database, reason))?;
            entries.push(first_command(&words, directory));
        }
    }
    Ok(entries)
}

fn read(database: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<Invocation>, Problem> {
    let bytes = File::open(database)
        .and_then(|file| limits::read_record(&file))
        .map_err(|error| unreadable(database, error))?;
    let mut entries = parse(&text::decode_file(&bytes), database, is_wanted)?;
    restore_kokkos_launcher(&mut entries);
    Ok(entries)
}

fn words_of(record: Record) -> Result<Vec<String>, String> {
    if let Some(words) = record.arguments {
        return Ok(words);
    }
    let Some(line) = record.command else {
        return Err(format!("the entry for {} has no command", record.file));
    };
    shell_words::split(&line).map_err(|error| format!("the command for {}: {error}", record.file))
}

/// The compile itself. It may follow a `cd`, and CMake's generator for make can add a second command
/// that writes the dependencies.
fn first_command(words: &[String], mut directory: PathBuf) -> Invocation {
    for command in words.split(|word| word == "&&") {
        match command {
            [cd, folder] if cd == "cd" => directory.push(text::to_path(folder)),
            _ => return Invocation::new(command, &directory),
        }
    }
    Invocation { directory, ..Invocation::default() }
}

/// Puts back the launcher that CMake leaves out of the database of a Kokkos project.
fn restore_kokkos_launcher(entries: &mut [Invocation]) {
    // A project has one launcher, and the build files that name it can be large. They are read once.
    let Some(first) = entries.iter().find(|entry| kokkos::uses_kokkos(&entry.words)) else { return };
    let Some([launcher, kokkos_compiler]) = kokkos::launcher_in_build_files(&first.words, &first.directory)
    else {
        return;
    };
    for entry in entries {
        // The launcher leaves other languages alone, even in a target that uses Kokkos.
        if kokkos::uses_kokkos(&entry.words) && kokkos::compiles_cpp(&entry.words) {
            let project_compiler = entry.words[0].clone();
            entry.words.splice(0..0, [launcher.clone(), kokkos_compiler.clone(), project_compiler]);
        }
    }
}

/// The user may name either the database or its folder.
fn database_at(given: &Path) -> PathBuf {
    if given.is_dir() { given.join(FILE_NAME) } else { given.to_owned() }
}

/// The databases in a folder and in its build folders.
fn databases_in(folder: &Path) -> Vec<PathBuf> {
    let folders = std::iter::once(folder.to_owned()).chain(build_folders(folder));
    folders.map(|folder| folder.join(FILE_NAME)).filter(|path| path.is_file()).collect()
}

fn unreadable(database: &Path, reason: impl Display) -> Problem {
    Problem::unusable(
        format!("cannot read {}: {reason}", database.display()),
        "generate it again (cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON), or give the command after --",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words_found(database: &str, contents: &str) -> Result<Vec<String>, Problem> {
        let root = tempfile::tempdir().unwrap();
        for (path, contents) in [("my src/a.cu", ""), (database, contents)] {
            std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(path), contents).unwrap();
        }
        let found = find(&root.path().join("my src/a.cu"), None, root.path())?;
        Ok(found.into_iter().flat_map(|listing| listing.entries).flat_map(|entry| entry.words).collect())
    }

    #[test]
    fn reads_both_forms_wherever_the_database_is() {
        let command = r#"[{"directory": ".", "file": "../my src/a.cu", "command": "nvcc -DS=\"a b\" '../my src/a.cu'"}]"#;
        assert_eq!(
            words_found("build-gpu/compile_commands.json", command).unwrap(),
            ["nvcc", "-DS=a b", "../my src/a.cu"]
        );
        let arguments = "\u{feff}[{\"directory\": \"my src\", \"file\": \"a.cu\", \"arguments\": [\"nvcc\", \"a.cu\"]}]\r\n";
        assert_eq!(words_found("compile_commands.json", arguments).unwrap(), ["nvcc", "a.cu"]);
    }

    #[test]
    fn a_command_may_change_folder_first_and_be_followed_by_another() {
        let contents =
            r#"[{"directory": "/b", "file": "a.cu", "command": "cd sub && nvcc -c a.cu && nvcc -M a.cu"}]"#;
        let entries = parse(contents, Path::new("/b/compile_commands.json"), |_| true).unwrap();
        assert_eq!(entries[0].directory, Path::new("/b/sub"));
        assert_eq!(entries[0].words, ["nvcc", "-c", "a.cu"]);
    }

    #[test]
    fn another_file_of_the_same_name_is_not_it() {
        let other = r#"[{"directory": ".", "file": "a.cu", "command": "nvcc a.cu"}]"#;
        assert!(words_found("compile_commands.json", other).unwrap().is_empty());
    }

    #[test]
    fn a_damaged_database_is_named() {
        let problem = words_found("my src/compile_commands.json", "[{").unwrap_err();
        assert!(problem.what.contains("compile_commands.json: EOF"), "{problem}");
    }
}
