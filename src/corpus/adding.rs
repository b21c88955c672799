//! Copies a bundle into the corpus, unless it is there already.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::duplicates::{Fingerprint, fails_in_same_place};
use super::entry::{Entry, list};
use super::record;
use crate::bundle::{MANIFEST, Stored, UNFINISHED};
use crate::problem::Problem;
use crate::text;

/// What came of adding a bundle.
pub enum Added {
    New {
        path: PathBuf,
        /// The entries that fail in the same place, and so may be the same bug.
        similar: Vec<String>,
    },
    /// Nothing was added, because the entry of this name is the same reproducer.
    Duplicate(String),
}

/// Adds the bundle at `path`. Without a `name`, the entry is named after the bundle.
pub fn add(corpus: &Path, path: &Path, name: Option<&str>, ticket: &str) -> Result<Added> {
    let bundle = open_for_corpus(path)?;
    let fingerprint = Fingerprint::of(&bundle);
    let existing = if corpus.exists() { list(corpus, &[])? } else { Vec::new() };
    let mut similar = Vec::new();
    for listed in existing {
        let Ok(other) = listed.entry else { continue };
        if Fingerprint::of(&other.bundle) == fingerprint {
            return Ok(Added::Duplicate(listed.name));
        }
        if fails_in_same_place(&bundle.manifest, &other.bundle.manifest) {
            similar.push(listed.name);
        }
    }

    let name = match name {
        Some(name) => name.to_owned(),
        None => default_name(path)?,
    };
    let target = free_folder(corpus, &name)?;
    write_entry(corpus, &target, &bundle, ticket)
        .with_context(|| format!("cannot write {}", target.display()))?;
    Ok(Added::New { path: target, similar })
}

/// Reads a bundle without any files that the user has put beside it. It is an error if a source is a binary.
fn open_for_corpus(path: &Path) -> Result<Stored, Problem> {
    let mut bundle = Stored::open(path)?;
    let listed = &bundle.manifest.files;
    bundle.files.retain(|name, _| listed.contains_key(name) || name == MANIFEST || name == record::FILE_NAME);
    if let Some(binary) = bundle.contents().sources.iter().find(|source| source.is_binary()) {
        return Err(Problem::unusable(
            format!("an entry is text, and the bundle holds the binary {}", binary.name),
            "reduce again with a log or a compile database that names its source",
        ));
    }
    Ok(bundle)
}

/// Such as `tile` for `tile-repro.tar.gz`.
fn default_name(bundle: &Path) -> Result<String> {
    let absolute = std::path::absolute(bundle)?;
    let file_name = text::from_os(absolute.components().next_back().context("the bundle has no name")?);
    Ok(file_name.trim_end_matches(".tar.gz").trim_end_matches("-repro").to_owned())
}

/// The folder for a new entry of this name.
fn free_folder(corpus: &Path, name: &str) -> Result<PathBuf, Problem> {
    let refuse = |cause: String| Problem::unusable(cause, "choose another with --name");
    if name.is_empty() || name.contains('/') || name.starts_with('.') {
        return Err(refuse(format!("'{name}' cannot be the name of an entry's folder")));
    }
    let folder = corpus.join(text::to_path(name));
    if folder.symlink_metadata().is_ok() {
        return Err(refuse(format!("the corpus already has '{name}'")));
    }
    Ok(folder)
}

/// Writes the entry in a hidden folder and then moves it to `target`, so that it appears whole or not at all.
fn write_entry(corpus: &Path, target: &Path, bundle: &Stored, ticket: &str) -> Result<()> {
    std::fs::create_dir_all(corpus)?;
    let staging = tempfile::Builder::new().prefix(UNFINISHED).tempdir_in(corpus)?;
    let folder = staging.path().join("entry");
    bundle.write_to(&folder)?;
    let mut entry = Entry::open(&folder)?;
    if !ticket.is_empty() {
        entry.record.ticket = ticket.to_owned();
    }
    entry.save()?;
    std::fs::rename(folder, target)?;
    Ok(())
}
