//! Rewrites a user's shell command so that it reads and writes in a candidate's folder, and not in the project.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::case::FixedFile;
use crate::oracle::fixed_file;
use crate::process::{self, Invocation, Limits};
use crate::text;

/// One word of a shell command, with its quotes.
const WORD: &str = r#"(?:[^\s;&|()<>'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+"#;

pub struct Relocated {
    pub line: String,
    /// The folder that the user's command runs in.
    pub directory: PathBuf,
    /// The other files that the command names by a relative path. They must be copied beside each candidate.
    pub files: Vec<FixedFile>,
}

/// Has `given` name the file `source` as `file_name`, however it spells the path.
pub fn relocated(given: &str, source: &Path, file_name: &str) -> io::Result<Relocated> {
    static ANY_WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(WORD).expect("valid"));
    let (directory, given) = without_leading_cd(given, std::env::current_dir()?);
    let mut rewriter = Rewriter { directory, source: source.canonicalize()?, file_name, files: Vec::new() };

    let mut line = String::new();
    let mut copied_up_to = 0;
    let mut previous = "";
    for word in ANY_WORD.find_iter(given) {
        line.push_str(&given[copied_up_to..word.start()]);
        line.push_str(&rewriter.rewritten(word.as_str(), previous)?);
        copied_up_to = word.end();
        previous = word.as_str();
    }
    line.push_str(&given[copied_up_to..]);
    Ok(Relocated { line, directory: rewriter.directory, files: rewriter.files })
}

/// Takes each `cd DIR &&` off the start of a command. Returns the folder that they lead to, and the rest.
fn without_leading_cd(mut line: &str, mut directory: PathBuf) -> (PathBuf, &str) {
    static CD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"^\s*cd\s+({WORD})\s*(?:&&|;|\n)\s*")).expect("valid"));
    while let Some(found) = CD.captures(line)
        && let [target] = &expanded(&found[1], &directory)[..]
        && let Ok(target) = directory.join(text::to_path(target)).canonicalize()
    {
        directory = target;
        line = &line[found[0].len()..];
    }
    (directory, line)
}

struct Rewriter<'a> {
    directory: PathBuf,
    /// The real path of the source.
    source: PathBuf,
    file_name: &'a str,
    files: Vec<FixedFile>,
}

impl Rewriter<'_> {
    /// What stands in the place of one word. Most words stay exactly as the user wrote them.
    fn rewritten(&mut self, word: &str, previous: &str) -> io::Result<String> {
        let mut values = expanded(word, &self.directory);
        let mut has_changed = false;
        for value in &mut values {
            let relative = text::to_path(value);
            let path = self.directory.join(&relative);
            if path.canonicalize().is_ok_and(|real| real == self.source) {
                self.file_name.clone_into(value);
                has_changed = true;
            } else if matches!(previous, "-o" | "-MF") && value != "/dev/null" {
                // A command that was pasted from a build would overwrite the user's own object.
                *value = text::file_name(value).to_owned();
                has_changed = true;
            } else if path.is_file() && stays_below(&relative) {
                self.files.push(fixed_file::read(value.clone(), &path)?);
            }
        }
        Ok(if has_changed { text::shell_line(&values) } else { word.to_owned() })
    }
}

/// What a shell in `directory` makes of a word, with its `~`, variables and wildcards.
fn expanded(word: &str, directory: &Path) -> Vec<String> {
    // To expand a substitution would run a command in the user's folder.
    if word.contains('`') || word.contains("$(") {
        return Vec::new();
    }
    if !word.contains(['~', '$', '*', '?', '[']) {
        return shell_words::split(word).unwrap_or_default();
    }
    // With `-u`, a variable that only the command itself sets is an error, and its word is left alone.
    let shell = Invocation::new(["/bin/sh", "-uc", &format!(r"printf '%s\0' {word}")], directory);
    match process::run(&shell, &Limits::brief()) {
        Ok(run) if run.succeeded() => run.output.split_terminator('\0').map(String::from).collect(),
        _ => Vec::new(),
    }
}

/// Whether a path is relative, and does not climb out of its folder.
fn stays_below(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_the_source_becomes_the_candidates_name() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("my src")).unwrap();
        let source = root.path().join("my src/a.c");
        std::fs::write(&source, "").unwrap();
        std::fs::write(root.path().join("my src/b.c"), "").unwrap();
        let cases = [
            ("cc -c 'ROOT/my src/a.c' -o ROOT/a.o 2>&1 | cat", "cc -c a.c -o a.o 2>&1 | cat"),
            (r"cc ROOT/my\ src/../my\ src/a.c -DX=data.c", "cc a.c -DX=data.c"),
            ("cc ${NOT_SET:-ROOT}/my*/a.? $NOT_SET", "cc a.c $NOT_SET"),
            ("cd ROOT && cd 'my src'; cc *.c", "cc a.c b.c"),
        ];
        for (given, expected) in cases {
            let given = given.replace("ROOT", root.path().to_str().unwrap());
            assert_eq!(relocated(&given, &source, "a.c").unwrap().line, expected);
        }
    }
}
