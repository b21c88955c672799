//! Reads `compile_commands.json`.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::limits;
use super::step::BuildStep;
use crate::problem::Problem;
use crate::process::Invocation;
use crate::text;

const NAME: &str = "compile_commands.json";

pub struct Entry {
    pub directory: PathBuf,
    pub words: Vec<String>,
}

#[derive(Deserialize)]
struct Record {
    #[serde(default)]
    directory: String,
    file: String,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// The nearest database that lists `source`, and its entries for it.
pub fn find(
    source: &Path,
    given: Option<&Path>,
    here: &Path,
) -> Result<Option<(PathBuf, Vec<Entry>)>, Problem> {
    if let Some(given) = given {
        let path = here.join(if given.is_dir() { given.join(NAME) } else { given.to_owned() });
        let entries = entries_for(source, &path)?;
        if entries.is_empty() {
            return Err(Problem::unusable(
                format!("{} does not list {}", path.display(), source.display()),
                "name the build folder that compiles it, or give the command after --",
            ));
        }
        return Ok(Some((path, entries)));
    }
    // One that cannot be read may belong to another project, so it counts only if no other will do.
    let mut unreadable = None;
    for path in source.ancestors().skip(1).chain([here]).flat_map(databases_in) {
        match entries_for(source, &path) {
            Ok(entries) if entries.is_empty() => {}
            Ok(entries) => return Ok(Some((path, entries))),
            Err(problem) => drop(unreadable.get_or_insert(problem)),
        }
    }
    unreadable.map_or(Ok(None), Err)
}

pub fn is_same_file(left: &Path, right: &Path) -> bool {
    left == right
        || left.canonicalize().is_ok_and(|left| right.canonicalize().is_ok_and(|right| left == right))
}

/// Every command of the database that was named, or else of those near a folder.
pub fn steps_near(given: Option<&Path>, directory: &Path) -> Vec<BuildStep> {
    let given = given.map(|it| if it.is_dir() { it.join(NAME) } else { it.to_owned() });
    let mut databases: Vec<PathBuf> =
        given.into_iter().chain(directory.ancestors().take(5).flat_map(databases_in)).collect();
    // A later step counts for more, so the nearest goes last.
    databases.reverse();
    let entries = databases.iter().filter_map(|path| entries(path, |_| true).ok()).flatten();
    entries.filter_map(|entry| BuildStep::new(Invocation::new(entry.words, &entry.directory))).collect()
}

/// The `build*` folders in a folder, and those one level down in them.
pub fn build_folders(folder: &Path) -> Vec<PathBuf> {
    let is_build = |path: &PathBuf| {
        path.file_name()
            .map(text::from_os)
            .is_some_and(|name| name.starts_with("build") || name.starts_with("cmake-build"))
    };
    let builds: Vec<_> = children(folder).into_iter().filter(is_build).collect();
    let configurations = builds.iter().flat_map(|build| children(build)).collect();
    [builds, configurations].concat().into_iter().filter(|it| it.is_dir()).collect()
}

fn databases_in(folder: &Path) -> Vec<PathBuf> {
    let folders = std::iter::once(folder.to_owned()).chain(build_folders(folder));
    folders.map(|folder| folder.join(NAME)).filter(|path| path.is_file()).collect()
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn entries_for(source: &Path, database: &Path) -> Result<Vec<Entry>, Problem> {
    entries(database, |file| is_same_file(file, source))
}

fn entries(database: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<Entry>, Problem> {
    let bytes = File::open(database).and_then(|it| limits::read_record(&it));
    let bytes = bytes.map_err(|error| unreadable(database, error.to_string()))?;
    parse(&text::decode_file(&bytes), database, is_wanted)
}

pub fn parse(
    contents: &str,
    database: &Path,
    is_wanted: impl Fn(&Path) -> bool,
) -> Result<Vec<Entry>, Problem> {
    let unreadable = |reason: String| unreadable(database, reason);
    let records: Vec<Record> = serde_json::from_str(contents.trim_start_matches('\u{feff}'))
        .map_err(|error| unreadable(error.to_string()))?;
    let mut entries = Vec::new();
    for record in records {
        let directory = database.parent().unwrap_or(database).join(text::to_path(&record.directory));
        if !is_wanted(&directory.join(text::to_path(&record.file))) {
            continue;
        }
        let words = match (record.arguments, record.command) {
            (Some(words), _) => words,
            (None, Some(line)) => shell_words::split(&line)
                .map_err(|error| unreadable(format!("the command for {}: {error}", record.file)))?,
            (None, None) => return Err(unreadable(format!("the entry for {} has no command", record.file))),
        };
        // CMake's Makefile generator can append a second command, for dependencies.
        entries.push(Entry { directory, words: words.into_iter().take_while(|word| word != "&&").collect() });
    }
    Ok(entries)
}

fn unreadable(database: &Path, reason: String) -> Problem {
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
        Ok(found.into_iter().flat_map(|(_, entries)| entries).flat_map(|entry| entry.words).collect())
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
