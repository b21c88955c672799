//! Searches a finished bundle for the user's words, without knowing how any of them could have got there.

use std::collections::BTreeSet;

use aho_corasick::AhoCorasick;
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::public_words::PublicWords;
use crate::bundle::{self, Bundle};
use crate::lang::vocabulary::{WordSet, words};
use crate::text;

/// A word of this length is also looked for within longer ones, such as `libplugh` and `_Z5plughv`.
/// A shorter one would be found in many by chance.
const SHORTEST_PART: usize = 5;

/// The fields of the manifest that are never filled from the user's input. Every other field is searched,
/// so a new one is too.
const FIXED_FIELDS: [&str; 11] = [
    "not_anonymized",
    "files",
    "completion",
    "kind",
    "left_out",
    "space",
    "unpinned",
    "cost",
    "report_format",
    "os",
    "cpu",
];

/// Recognises the words of the user's that are not public.
pub struct Scanner<'a> {
    users: &'a WordSet,
    public: &'a PublicWords,
    /// Finds the longer of those words within other words.
    parts: AhoCorasick,
}

impl<'a> Scanner<'a> {
    pub fn new(users: &'a WordSet, public: &'a PublicWords) -> anyhow::Result<Self> {
        let long_words = users.iter().filter(|word| word.len() >= SHORTEST_PART && !public.contains(word));
        let parts = AhoCorasick::builder().ascii_case_insensitive(true).build(long_words)?;
        Ok(Self { users, public, parts })
    }

    /// The words of a text that are the user's, or that hold one of the user's.
    pub fn leaks_in<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let distinct: FxHashSet<&str> = words(text).collect();
        let is_users = |word: &str| self.users.contains(word) || self.parts.is_match(word);
        distinct.into_iter().filter(|word| is_users(word) && !self.public.contains(word)).collect()
    }

    /// The leaks in the names and contents of a bundle's files. The contents of `exempt` are not read.
    pub fn leaks_in_bundle(&self, bundle: &Bundle, exempt: &[String]) -> anyhow::Result<BTreeSet<String>> {
        let mut leaks = BTreeSet::new();
        let mut search = |text: &str| leaks.extend(self.leaks_in(text).into_iter().map(String::from));
        for (path, bytes) in bundle.files() {
            search(&path);
            if path == bundle::MANIFEST {
                let mut manifest: Value = serde_json::from_slice(&bytes)?;
                manifest["output"] = without_web_addresses(&bundle.manifest.findings.output).into();
                visit_strings(&manifest, &mut search);
            } else if !exempt.contains(&path) && !is_rendered(&path) {
                search(&text::decode(&bytes));
            }
        }
        Ok(leaks)
    }
}

/// The script, the host programs and the reports are made from the manifest and the other files alone. Searching those finds
/// all that the user contributed, and does not mistake offrepro's own sentences for the user's variables.
fn is_rendered(path: &str) -> bool {
    let is_host_program = path.split('/').next() == Some(bundle::HOST);
    is_host_program || [bundle::SCRIPT, bundle::MARKDOWN_REPORT, bundle::PLAIN_REPORT].contains(&path)
}

/// A compiler that crashes prints the address of its bug tracker, whose words may be the user's by chance.
/// An address that it quotes from a source is found in that source.
fn without_web_addresses(output: &str) -> String {
    let pieces: Vec<&str> = output.split_whitespace().filter(|piece| !piece.contains("https://")).collect();
    pieces.join(" ")
}

fn visit_strings(value: &Value, visit: &mut impl FnMut(&str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => {
            for item in items {
                visit_strings(item, visit);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                if !FIXED_FIELDS.contains(&name.as_str()) {
                    visit_strings(field, visit);
                }
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_word_in_any_case_and_inside_others() {
        let users = WordSet::of("int plugh(float foo, int vector);");
        let public = PublicWords::new();
        let scanner = Scanner::new(&users, &public).unwrap();
        let mut leaks =
            scanner.leaks_in("float _Z5plughfi -lplugh PLUGH_H foo.c food vector bitvector xyzzy");
        leaks.sort_unstable();
        assert_eq!(leaks, ["PLUGH_H", "_Z5plughfi", "foo", "lplugh"]);
    }
}
