//! `entry.toml`: an entry's ticket, and the result that is expected of each toolchain.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toml_edit::{DocumentMut, Item, TomlError, Value};

use crate::bundle::{Manifest, Outcome, Versioned};
use crate::matrix::{made_with, release_order};
use crate::problem::Problem;

pub const FILE_NAME: &str = "entry.toml";
const FORMAT_VERSION: u32 = 1;

/// What the corpus knows of an entry beyond its bundle.
#[derive(Default)]
pub struct Record {
    /// The vendor's name for the bug, such as `nvbug 123` or `TPR #456`.
    pub ticket: String,
    /// By the toolchain's name, such as `cuda-12.4`.
    pub expected: BTreeMap<String, Expected>,
}

/// What a toolchain should make of an entry.
/// The two names are in `entry.toml` and in the JSON output, so they can never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Expected {
    #[serde(rename = "fails")]
    Fails,
    #[serde(rename = "passes")]
    Passes,
}

/// Version 1 of `entry.toml`, exactly as it is stored. Never rename or remove a field.
/// People edit this file, so an unknown key is an error: it is most likely a slip.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Version1 {
    /// Checked through [`Versioned`], before this struct is read.
    #[serde(rename = "format_version")]
    _format_version: u32,
    #[serde(default)]
    ticket: String,
    #[serde(default)]
    expected: BTreeMap<String, Expected>,
}

impl Record {
    /// What is expected of a toolchain. One that is not listed inherits from the nearest older one of its family,
    /// or else from the oldest.
    pub fn expectation(&self, toolchain: &str) -> Expected {
        let wanted = release_order(toolchain);
        let mut of_family = BTreeMap::new();
        for (name, &expected) in &self.expected {
            let release = release_order(name);
            if release.family == wanted.family {
                of_family.insert(release, expected);
            }
        }
        let nearest_older = of_family.range(..=wanted).next_back();
        nearest_older.or(of_family.first_key_value()).map_or(Expected::Fails, |(_, &expected)| expected)
    }

    /// The record of a bundle that has no `entry.toml`. It expects what the manifest has seen.
    pub fn from_manifest(manifest: &Manifest) -> Self {
        let mut record = Self::default();
        for seen in made_with(manifest).iter().chain(&manifest.findings.versions) {
            if let Some(expected) = Expected::of(seen.result) {
                record.expected.insert(seen.toolchain.clone(), expected);
            }
        }
        record
    }

    pub fn parse(source: &str) -> Result<Self, Problem> {
        let damaged = |error: toml::de::Error| {
            let cause = format!("{FILE_NAME} is damaged: {}", error.message());
            Problem::unusable(cause, "correct it, or restore it from git")
        };
        let versioned: Versioned = toml::from_str(source).map_err(damaged)?;
        versioned.require_at_most(FORMAT_VERSION, FILE_NAME, "upgrade offrepro")?;
        let stored: Version1 = toml::from_str(source).map_err(damaged)?;
        if let Some(name) = stored.expected.keys().find(|name| !is_toolchain_name(name)) {
            let cause = format!("{FILE_NAME} names the toolchain '{name}'; write it like \"cuda-12.4\"");
            return Err(Problem::unusable(cause, "correct it"));
        }
        Ok(Self { ticket: stored.ticket, expected: stored.expected })
    }

    /// The text of `entry.toml`. It keeps the comments and the layout of the `earlier` text, if there is one.
    pub fn to_toml(&self, earlier: Option<&str>) -> Result<String, TomlError> {
        let blank = format!("format_version = {FORMAT_VERSION}\nticket = \"\"\n\n[expected]\n");
        let mut document: DocumentMut = earlier.unwrap_or(&blank).parse()?;
        set_string(&mut document["ticket"], &self.ticket);
        for (toolchain, expected) in &self.expected {
            set_string(&mut document["expected"][toolchain], expected.word());
        }
        Ok(document.to_string())
    }
}

impl Expected {
    /// `None` for an outcome that cannot be expected, such as an error.
    pub fn of(outcome: Outcome) -> Option<Self> {
        match outcome {
            Outcome::Fails => Some(Self::Fails),
            Outcome::Passes => Some(Self::Passes),
            _ => None,
        }
    }

    /// The word in `entry.toml`.
    pub fn word(self) -> &'static str {
        match self {
            Self::Fails => "fails",
            Self::Passes => "passes",
        }
    }
}

/// Whether a run can ever give a toolchain this name.
fn is_toolchain_name(name: &str) -> bool {
    let has_release = !release_order(name).numbers.is_empty();
    has_release || name.ends_with("-unknown") || name == "script"
}

/// Sets a value, and keeps the spaces and the comment around it.
fn set_string(item: &mut Item, text: &str) {
    if item.as_str() == Some(text) {
        return;
    }
    let mut value = Value::from(text);
    if let Some(earlier) = item.as_value() {
        *value.decor_mut() = earlier.decor().clone();
    }
    *item = Item::Value(value);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_opens_and_a_new_toolchain_inherits_from_the_nearest_older() {
        let record = Record::parse(include_str!("../../tests/samples/entry-v1.toml")).unwrap();
        assert_eq!(record.ticket, "nvbug 1");
        let toolchains = ["cuda-11.8", "cuda-12.3", "cuda-12.4", "cuda-12.8", "cuda-12.10"];
        let expected = toolchains.map(|toolchain| record.expectation(toolchain).word());
        assert_eq!(expected, ["passes", "passes", "fails", "fails", "passes"]);
    }

    #[test]
    fn a_change_keeps_the_users_comments() {
        let earlier = "format_version = 1\nticket = 'a'\n[expected]\n\"cuda-12.4\" = \"fails\" # mine\n";
        let mut record = Record::parse(earlier).unwrap();
        record.expected.insert("cuda-12.4".to_owned(), Expected::Passes);
        assert_eq!(record.to_toml(Some(earlier)).unwrap(), earlier.replace("fails", "passes"));
    }
}
