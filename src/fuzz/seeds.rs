//! Collects the texts that fuzzing starts from, out of the repository itself.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::text;

/// A shorter string in a test is a name or a message, and not an example of input.
const SHORTEST_EXAMPLE: usize = 31;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The contents of the files in `tests/cases` that have one of these extensions.
pub fn case_files(extensions: &[&str]) -> Vec<String> {
    let mut contents = Vec::new();
    for file in files_under(&repository().join("tests/cases")) {
        if extensions.iter().any(|extension| file.extension() == Some(extension.as_ref())) {
            contents.push(text::read(&file).unwrap());
        }
    }
    contents
}

/// The longer strings in the tests of these files and folders. Together they reach every branch of the passes.
pub fn examples(places: &[&str]) -> Vec<String> {
    examples_except(places, &[])
}

/// Like `examples`, but without the files whose path within the repository holds one of `excluded`.
pub fn examples_except(places: &[&str], excluded: &[&str]) -> Vec<String> {
    let mut found = Vec::new();
    for file in places.iter().flat_map(|place| files_under(&repository().join(place))) {
        let path = text::from_os(file.strip_prefix(repository()).unwrap());
        if !excluded.iter().any(|part| path.contains(part)) {
            found.extend(strings_in_tests(&text::read(&file).unwrap()));
        }
    }
    found.retain(|example| example.len() >= SHORTEST_EXAMPLE);
    found
}

/// The values of the string literals in a Rust file, from its first test on.
fn strings_in_tests(code: &str) -> Vec<String> {
    // The character `'"'` is matched only so that it does not start a string.
    static LITERAL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r##"(?s)r#"(?<raw>.*?)"#|'"'|"(?<plain>(?:\\.|[^"\\])*)""##).unwrap());
    let tests_start = code.find("#[cfg(test)]").or(code.find("#[test]")).unwrap_or(code.len());
    let mut strings = Vec::new();
    for literal in LITERAL.captures_iter(&code[tests_start..]) {
        if let Some(raw) = literal.name("raw") {
            strings.push(raw.as_str().to_owned());
        } else if let Some(plain) = literal.name("plain") {
            strings.push(unescaped(plain.as_str()));
        }
    }
    strings
}

fn unescaped(literal: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\(\n\s*|.)").unwrap());
    let value = |escape: &Captures| match &escape[1] {
        "n" => "\n".to_owned(),
        "r" => "\r".to_owned(),
        "t" => "\t".to_owned(),
        // An escaped line break stands for nothing, and any other character for itself.
        other => other.trim().to_owned(),
    };
    ESCAPE.replace_all(literal, value).into_owned()
}

/// A file itself, or all files below a folder. They are sorted, so that every run draws the same cases.
fn files_under(place: &Path) -> Vec<PathBuf> {
    let Ok(entries) = place.read_dir() else { return vec![place.to_owned()] };
    let mut files: Vec<PathBuf> = entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect();
    files.sort();
    files
}
