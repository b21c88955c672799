//! Copies a bundle into the corpus, unless it is there already.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::entry::{Entry, FILE_NAME, list};
use crate::bundle::Stored;
use crate::driver::Dialect;
use crate::lang::secrets::{self, Renaming};
use crate::lang::{Language, tokens};
use crate::problem::Problem;
use crate::text;

pub enum Added {
    /// With the entries that fault in the same place, and so may be the same bug.
    New(PathBuf, Vec<String>),
    Duplicate(String),
}

pub fn add(corpus: &Path, path: &Path, name: Option<&str>, ticket: &str) -> Result<Added> {
    let mut bundle = Stored::open(path)?;
    let listed = bundle.manifest.files.clone();
    bundle
        .files
        .retain(|name, _| listed.contains_key(name) || matches!(name.as_str(), "manifest.json" | FILE_NAME));
    if let Some(binary) = bundle.contents().sources.iter().find(|it| it.is_binary()) {
        let next = "reduce again with a log or a compile database that names its source";
        return Err(Problem::unusable(
            format!("an entry is text, and the bundle holds the binary {}", binary.name),
            next,
        )
        .into());
    }
    let others = if corpus.exists() { list(corpus, &[])? } else { Vec::new() };
    let others: Vec<_> =
        others.iter().filter_map(|it| Some((&it.name, &it.entry.as_ref().ok()?.bundle))).collect();
    if let Some((name, _)) = others.iter().find(|(_, other)| essence(other) == essence(&bundle)) {
        return Ok(Added::Duplicate((*name).clone()));
    }
    let own =
        text::from_os(std::path::absolute(path)?.components().next_back().context("the bundle has no name")?);
    let name = name.unwrap_or(own.trim_end_matches(".tar.gz").trim_end_matches("-repro"));
    let target = corpus.join(text::to_path(name));
    if name.is_empty() || name.contains('/') || name.starts_with('.') || target.symlink_metadata().is_ok() {
        return Err(Problem::unusable(
            format!("the name '{name}' is taken, or is no folder's name"),
            "choose another with --name",
        )
        .into());
    }
    // The entry appears whole or not at all.
    let write = || {
        std::fs::create_dir_all(corpus)?;
        let staging = tempfile::Builder::new().prefix(".offrepro-").tempdir_in(corpus)?;
        let folder = staging.path().join("entry");
        bundle.write_to(&folder)?;
        let mut entry = Entry::open(&folder)?;
        if !ticket.is_empty() {
            entry.record.ticket = ticket.to_owned();
        }
        entry.save()?;
        anyhow::Ok(std::fs::rename(folder, &target)?)
    };
    write().with_context(|| format!("cannot write {}", target.display()))?;
    let (failure, version) =
        (&bundle.manifest.failure, |it: &Stored| it.manifest.tools.last().and_then(|it| it.version.clone()));
    let is_alike = |other: &Stored| {
        (failure.site.is_some() || failure.message.is_some())
            && failure.recurs_as(&other.manifest.failure)
            && version(other) == version(&bundle)
    };
    Ok(Added::New(target, others.iter().filter(|it| is_alike(it.1)).map(|it| it.0.clone()).collect()))
}

/// What two bundles share if they differ only in names, layout and the order of options.
fn essence(bundle: &Stored) -> (String, Vec<String>, Vec<Vec<ustr::Ustr>>) {
    let shape = |file: &crate::bundle::File| {
        let source = tokens(&file.text);
        let is_cpp = Dialect::of_file(&file.name).is_none_or(|it| it.language() == Language::Cpp);
        let names = if is_cpp { secrets::find(&source, Language::Cpp) } else { Vec::new() };
        let renaming: Renaming = names
            .into_iter()
            .filter(|it| !it.contains('"'))
            .zip(1..)
            .map(|(it, number)| (it, format!("n{number}")))
            .collect();
        secrets::renamed(&source, Language::Cpp, &renaming).iter().map(|it| it.text).collect()
    };
    let mut options: Vec<String> =
        bundle.manifest.commands.iter().flatten().filter(|it| it.starts_with('-')).cloned().collect();
    options.sort();
    (bundle.manifest.failure.tool.clone(), options, bundle.contents().sources.iter().map(shape).collect())
}
