//! Copies a bundle into the corpus, unless it is there already.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ustr::Ustr;

use super::entry::{Entry, FILE_NAME, list};
use crate::bundle::{File, Stored};
use crate::driver::Dialect;
use crate::lang::cpp::keywords;
use crate::lang::secrets::{self, Renaming};
use crate::lang::{Language, Unit, fortran, ir, ptx, tokens};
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
    let own_essence = essence(&bundle);
    if let Some((name, _)) = others.iter().find(|(_, other)| essence(other) == own_essence) {
        return Ok(Added::Duplicate((*name).clone()));
    }
    let own =
        text::from_os(std::path::absolute(path)?.components().next_back().context("the bundle has no name")?);
    let name = name.unwrap_or(own.trim_end_matches(".tar.gz").trim_end_matches("-repro"));
    let target = corpus.join(text::to_path(name));
    if name.is_empty() || name.contains('/') || name.starts_with('.') || target.symlink_metadata().is_ok() {
        return Err(Problem::unusable(
            match target.symlink_metadata() {
                Ok(_) if !name.is_empty() => format!("the corpus already has '{name}'"),
                _ => format!("'{name}' cannot be the name of an entry's folder"),
            },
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
fn essence(bundle: &Stored) -> (String, Vec<String>, Vec<Vec<Ustr>>) {
    let mut options: Vec<String> =
        bundle.manifest.commands.iter().flatten().filter(|it| it.starts_with('-')).cloned().collect();
    options.sort();
    (bundle.manifest.failure.tool.clone(), options, bundle.contents().sources.iter().map(shape).collect())
}

/// The tokens, with the file's own names numbered. Names that it only uses say what it does.
fn shape(file: &File) -> Vec<Ustr> {
    let dialect = Dialect::of_file(&file.name).unwrap_or(Dialect::Cpp);
    let source = match dialect {
        Dialect::FreeFortran => fortran::tokens(&file.text, fortran::Layout::Free),
        Dialect::Ptx => ptx::tokens(&file.text),
        Dialect::Ir => ir::tokens(&file.text),
        _ => tokens(&file.text),
    };
    let unit = Unit::new(source, dialect.language());
    let is_own = |name: &String| {
        let mut places = unit.occurrences(name.into()).iter();
        match unit.language {
            Language::Cpp => places.any(|&at| unit.outline.declares(at) || follows_type(&unit, at)),
            Language::Fortran => places.any(|&at| {
                unit.at(at + 1) != "(" || matches!(unit.before(at), "subroutine" | "function" | "::")
            }),
            _ => !name.contains('"'),
        }
    };
    let own = secrets::find(&unit.tokens, unit.language).into_iter().filter(is_own);
    let renaming: Renaming = own.zip(1..).map(|(it, number)| (it, format!("n{number}"))).collect();
    secrets::renamed(&unit.tokens, unit.language, &renaming).iter().map(|it| it.text).collect()
}

fn follows_type(unit: &Unit, at: usize) -> bool {
    let before = unit.before(at);
    unit.is_name(at.wrapping_sub(1))
        || keywords::is_type(before)
        || keywords::is_class_key(before)
        || matches!(before, "*" | "&" | "typename")
}
