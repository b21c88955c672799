//! One entry: a bundle's files, and `entry.toml` beside them.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml_edit::{DocumentMut, Item, Value};

use crate::bundle::{Outcome, Stored};
use crate::matrix::{made_with, release_order};
use crate::problem::Problem;
use crate::text;

const FORMAT_VERSION: u32 = 1;
pub(super) const FILE_NAME: &str = "entry.toml";

pub struct Entry {
    pub path: PathBuf,
    pub bundle: Stored,
    pub record: Record,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    #[serde(rename = "format_version")]
    _format_version: u32,
    /// Such as `nvbug 123` or `TPR #456`.
    #[serde(default)]
    pub ticket: String,
    #[serde(default)]
    pub expected: BTreeMap<String, Expected>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Expected {
    Fails,
    Passes,
}

pub struct Listed {
    pub name: String,
    /// One that cannot be read does not hide the others.
    pub entry: Result<Entry, Problem>,
}

/// By name. With `names`, only those.
pub fn list(corpus: &Path, names: &[String]) -> Result<Vec<Listed>, Problem> {
    let folders = corpus.read_dir().map_err(|error| {
        Problem::unusable(
            format!("cannot read the corpus {}: {error}", corpus.display()),
            "name it with --corpus, or start one with `offrepro corpus add`",
        )
    })?;
    let folders = folders.flatten().filter(|it| it.path().is_dir()).map(|it| text::from_os(it.file_name()));
    let mut all: Vec<String> = folders.filter(|name| !name.starts_with('.')).collect();
    all.sort();
    if let Some(unknown) = names.iter().find(|it| !all.contains(it)) {
        return Err(Problem::unusable(
            format!("the corpus has no entry '{unknown}'"),
            "see `offrepro corpus list`",
        ));
    }
    all.retain(|it| names.is_empty() || names.contains(it));
    Ok(all
        .into_iter()
        .map(|name| Listed { entry: Entry::open(&corpus.join(text::to_path(&name))), name })
        .collect())
}

impl Entry {
    /// A plain bundle is an entry that expects what its manifest has seen.
    pub(super) fn open(path: &Path) -> Result<Self, Problem> {
        let bundle = Stored::open(path)?;
        let script = text::decode(&bundle.files["repro.sh"]);
        if script.trim().is_empty() || script.contains("\r\n") {
            return Err(Problem::unusable(
                "repro.sh is empty, or has CRLF line ends",
                "restore it, and keep git from converting it",
            ));
        }
        let record = match bundle.files.get(FILE_NAME) {
            Some(bytes) => Record::parse(&text::decode(bytes))?,
            None => {
                let seen = bundle
                    .manifest
                    .findings
                    .versions
                    .iter()
                    .filter_map(|it| Some((it.toolchain.clone(), Expected::of(it.result)?)));
                let expected = made_with(&bundle.manifest)
                    .map(|(it, _)| (it, Expected::Fails))
                    .into_iter()
                    .chain(seen)
                    .collect();
                Record { _format_version: FORMAT_VERSION, ticket: String::new(), expected }
            }
        };
        Ok(Self { path: path.to_owned(), bundle, record })
    }

    /// Keeps the comments and the layout of the file.
    pub(super) fn save(&self) -> std::io::Result<()> {
        let old = self
            .bundle
            .files
            .get(FILE_NAME)
            .map(|it| text::decode(it).trim_start_matches('\u{feff}').to_owned());
        let blank = format!("format_version = {FORMAT_VERSION}\nticket = \"\"\n\n[expected]\n");
        let mut document: DocumentMut = old.unwrap_or(blank).parse().map_err(std::io::Error::other)?;
        set(&mut document["ticket"], &self.record.ticket);
        self.record
            .expected
            .iter()
            .for_each(|(toolchain, it)| set(&mut document["expected"][toolchain], it.word()));
        let mut file = tempfile::Builder::new()
            .prefix(".offrepro-")
            .make_in(&self.path, |path| std::fs::File::create_new(path))?;
        file.write_all(&text::encode(&document.to_string()))?;
        file.persist(self.path.join(FILE_NAME)).map(drop).map_err(|failed| failed.error)
    }
}

fn set(item: &mut Item, text: &str) {
    if item.as_str() != Some(text) {
        let mut value = Value::from(text);
        *value.decor_mut() = item.as_value().map(|it| it.decor().clone()).unwrap_or_default();
        *item = Item::Value(value);
    }
}

impl Record {
    /// A toolchain with none of its own inherits that of the nearest older one, or else of the oldest.
    pub fn expectation(&self, toolchain: &str) -> Expected {
        let (family, release) = release_order(toolchain);
        let mut known: Vec<_> = self
            .expected
            .iter()
            .map(|(name, it)| (release_order(name), *it))
            .filter(|it| it.0.0 == family)
            .collect();
        known.sort_by(|a, b| a.0.cmp(&b.0));
        known.iter().rfind(|it| it.0.1 <= release).or(known.first()).map_or(Expected::Fails, |it| it.1)
    }

    fn parse(source: &str) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u32,
        }
        let source = source.trim_start_matches('\u{feff}');
        let damaged = |error: toml::de::Error| {
            Problem::unusable(
                format!("{FILE_NAME} is damaged: {}", error.message()),
                "correct it, or restore it from git",
            )
        };
        match toml::from_str::<Versioned>(source).map_err(damaged)?.format_version {
            newer if newer > FORMAT_VERSION => {
                Err(Problem::unusable(format!("{FILE_NAME} has format version {newer}"), "upgrade offrepro"))
            }
            _ => toml::from_str::<Self>(source).map_err(damaged)?.checked(),
        }
    }

    fn checked(self) -> Result<Self, Problem> {
        let is_known = |name: &&String| {
            !release_order(name).1.is_empty() || name.ends_with("-unknown") || *name == "script"
        };
        match self.expected.keys().find(|name| !is_known(name)) {
            Some(name) => Err(Problem::unusable(
                format!("{FILE_NAME} names the toolchain '{name}'; write it like \"cuda-12.4\""),
                "correct it",
            )),
            None => Ok(self),
        }
    }
}

impl Expected {
    pub fn of(outcome: Outcome) -> Option<Self> {
        match outcome {
            Outcome::Fails => Some(Self::Fails),
            Outcome::Passes => Some(Self::Passes),
            _ => None,
        }
    }

    pub fn word(self) -> &'static str {
        if self == Self::Fails { "fails" } else { "passes" }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_opens_and_a_new_toolchain_inherits_from_the_nearest_older() {
        let record = Record::parse(include_str!("../../tests/samples/entry-v1.toml")).unwrap();
        let expected = ["cuda-11.8", "cuda-12.3", "cuda-12.4", "cuda-12.8", "cuda-12.10"]
            .map(|it| record.expectation(it).word());
        assert_eq!(
            (record.ticket.as_str(), expected),
            ("nvbug 1", ["passes", "passes", "fails", "fails", "passes"])
        );
    }
}
