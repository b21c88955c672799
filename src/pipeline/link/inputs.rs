//! The objects of a link, each traced to its source, and the fewest of them that still fail.

use std::path::{Path, PathBuf};

use anyhow::Result;
use object::read::archive::ArchiveFile;
use rayon::prelude::*;
use tempfile::TempDir;

use super::minimise::minimise;
use super::symbols;
use crate::driver::{Command, Source, Step};
use crate::failure;
use crate::intake::{Build, Provenance, normalised};
use crate::oracle::{FailureId, Replay};
use crate::pipeline::diagnose::Diagnosis;
use crate::pipeline::reducer::Reducer;
use crate::pipeline::session::{Session, check_interrupt};
use crate::problem::Problem;
use crate::process::{self, Invocation, Limits};
use crate::text;

/// No more steps than this are listed before they run.
const MAX_SHOWN: usize = 20;

#[derive(Clone)]
pub struct Item {
    /// The word of the link command that brings it in.
    pub word: String,
    pub object: PathBuf,
    /// The name of the archive that it is a member of.
    pub archive: Option<String>,
    pub origin: Origin,
}

#[derive(Clone)]
pub enum Origin {
    /// The link command compiles it.
    Source(Source),
    /// The object as the build knows it, which may or may not be traced to a step.
    Built(PathBuf),
}

/// The build's command, with each object and archive that is not on disk made in `folder`.
/// The provenance says what each stands for.
pub fn with_missing_inputs_built(
    build: &Build,
    folder: &Path,
    session: &Session,
) -> Result<(Command, Provenance)> {
    let mut provenance = build.provenance.clone();
    let command = build.commands[0].with_archives_named(|it| provenance.members_of(it).is_some());
    // One folder for all, as a Fortran source needs the module files of those before it.
    let work = session.scratch.folder()?;
    let missing: Vec<PathBuf> = command
        .linked_files()
        .into_iter()
        .map(|(_, path)| normalised(&path))
        .filter(|it| !it.exists())
        .collect();
    if !missing.is_empty() {
        provenance.complete(&missing, &command.directory);
    }
    for (index, file) in missing.iter().enumerate() {
        let objects = provenance.members_of(file).unwrap_or_else(|| vec![file.clone()]);
        let place = folder.join(index.to_string());
        std::fs::create_dir(&place)?;
        let mut made = Vec::new();
        for object in &objects {
            let copy = place.join(object.file_name().unwrap_or_default());
            match provenance.compile_of(object)? {
                _ if object.exists() => drop(std::fs::copy(object, &copy)?),
                Some((command, _)) => {
                    session
                        .progress
                        .note(&format!("{} is not there, so it is built: {command}", object.display()));
                    let substitutions = provenance.substitutions_for(object);
                    session.note_substitutions(substitutions, provenance.runs_substitutions);
                    compile(&command, &copy, work.path())?;
                }
                None => {
                    let next = "build it, or give a verbose log of the whole build; if the log is from another machine, make one here";
                    return Err(Problem::unusable(
                        format!("{} is not there, and nothing says how it is built", object.display()),
                        next,
                    )
                    .into());
                }
            }
            provenance.stands_for(&copy, object);
            made.push(text::from_os(copy));
        }
        let copy = place.join(file.file_name().unwrap_or_default());
        if !copy.exists() {
            process::run(&archiving(&text::from_os(&copy), made, &place).invocation, &Limits::default())?;
        }
        provenance.stands_for(&copy, file);
    }
    let replaced = |_: &str, path: &Path| {
        let index = missing.iter().position(|it| *it == normalised(path))?;
        Some(vec![text::from_os(folder.join(index.to_string()).join(path.file_name()?))])
    };
    Ok((command.replacing(replaced), provenance))
}

/// In the order of the link, with archives taken apart in `folder`.
pub fn items(
    diagnosis: &Diagnosis,
    provenance: &mut Provenance,
    folder: &Path,
    reducer: &Reducer,
) -> Result<Vec<Item>> {
    let (command, scratch) = (&diagnosis.command, &reducer.session.scratch);
    let sources = command.sources();
    let files: Vec<PathBuf> =
        command.linked_files().into_iter().map(|(_, path)| provenance.original(&path)).collect();
    provenance.complete(&files, &command.directory);
    let mut items = Vec::new();
    let place = |count: usize, name: &str| {
        let place = folder.join(count.to_string());
        std::fs::create_dir_all(&place).map(|()| place.join(text::to_path(text::file_name(name))))
    };
    for (word, path) in command.link_inputs() {
        if let Some(source) = sources.iter().find(|it| it.name == word) {
            let object = place(items.len(), &word)?.with_extension("o");
            items.push(Item { word, object, archive: None, origin: Origin::Source(source.clone()) });
            continue;
        }
        let bytes =
            if path.extension().is_some_and(|it| it == "a") { std::fs::read(&path)? } else { Vec::new() };
        let Some(archive) = ArchiveFile::parse(&*bytes).ok().filter(|_| !is_installed(&path)) else {
            items.push(Item {
                word,
                origin: Origin::Built(provenance.original(&path)),
                object: path,
                archive: None,
            });
            continue;
        };
        for member in archive.members().flatten() {
            let name = text::decode(member.name()).into_owned();
            let beside = path.with_file_name(text::to_path(&name));
            let contents =
                if member.is_thin() { std::fs::read(&beside)? } else { member.data(&*bytes)?.to_vec() };
            let object = place(items.len(), &name)?;
            std::fs::write(&object, &contents)?;
            let built = provenance.object_for(&provenance.original(&path), text::file_name(&name), &contents);
            let archive = Some(text::from_os(path.file_name().unwrap_or_default()));
            items.push(Item {
                word: word.clone(),
                origin: Origin::Built(built.unwrap_or(object.clone())),
                object,
                archive,
            });
        }
    }
    let to_compile = |item: &Item| match &item.origin {
        Origin::Source(source) => Some((command.compiling(source), item.object.clone())),
        Origin::Built(_) => None,
    };
    let compiles: Vec<_> = items.iter().filter_map(to_compile).collect();
    show(compiles.iter().map(|(command, _)| command), reducer.session);
    // A Fortran source may need the modules of those before it, so a failure is left to the next steps.
    reducer.workers.install(|| {
        compiles.par_iter().for_each(|(command, object)| {
            drop(scratch.folder().map(|it| compile(command, object, it.path())))
        })
    });
    check_interrupt()?;
    Ok(items)
}

/// Those that the failure needs. Archives are left out if their members do as well alone.
pub fn fewest(
    items: Vec<Item>,
    provenance: &Provenance,
    diagnosis: &Diagnosis,
    pinned: &FailureId,
    reducer: &Reducer,
) -> Vec<Item> {
    let (scratch, ledger) = (&reducer.session.scratch, &*reducer.session.ledger);
    let defines = |item: &&Item, name| {
        let found = item.compile(provenance, diagnosis).ok().flatten();
        found.is_some_and(|(command, source)| symbols::Definitions::of(name, &command, &source).is_some())
    };
    let name = symbols::missing_name(&diagnosis.failure);
    let definers: Vec<&Item> =
        items.iter().filter(|item| name.is_some_and(|name| defines(item, name))).collect();
    let (command, cancel) = (&diagnosis.command, &reducer.cancel);
    let shows = |kept: &[Item]| {
        let has_definers = definers.iter().all(|definer| kept.iter().any(|it| it.object == definer.object));
        let Some(folder) = scratch.folder().ok().filter(|_| has_definers && !kept.is_empty()) else {
            return false;
        };
        let oracle = Replay::of_steps(link_steps(command, kept, &folder), pinned.clone(), scratch, ledger);
        oracle.test_text("", cancel).is_same_failure()
    };
    // For the rate, which the tries then go by.
    if let Ok(folder) = scratch.folder() {
        Replay::of_steps(link_steps(command, &items, &folder), pinned.clone(), scratch, ledger)
            .audit_text("", cancel);
    }
    let kept = minimise(items.clone(), shows, reducer.workers, cancel);
    let loose: Vec<Item> = kept.iter().map(|it| Item { archive: None, ..it.clone() }).collect();
    if kept.iter().any(|it| it.archive.is_some()) && shows(&loose) {
        minimise(loose, shows, reducer.workers, cancel)
    } else {
        kept
    }
}

impl Item {
    pub fn substitutions<'a>(&self, provenance: &'a Provenance) -> &'a [String] {
        let Origin::Built(object) = &self.origin else { return &[] };
        provenance.substitutions_for(object)
    }

    pub fn compile(
        &self,
        provenance: &Provenance,
        diagnosis: &Diagnosis,
    ) -> Result<Option<(Command, Source)>, Problem> {
        match &self.origin {
            Origin::Source(source) => Ok(Some((diagnosis.command.compiling(source), source.clone()))),
            Origin::Built(object) => provenance.compile_of(object),
        }
    }
}

pub fn show<'a>(commands: impl Iterator<Item = &'a Command>, session: &Session) {
    let commands: Vec<_> = commands.collect();
    commands.iter().take(MAX_SHOWN).for_each(|it| session.progress.note(&format!("will compile: {it}")));
    if commands.len() > MAX_SHOWN {
        session.progress.note(&format!("will compile {} more", commands.len() - MAX_SHOWN));
    }
}

/// Appends, as two members may have one name.
pub fn archiving(archive: &str, members: Vec<String>, directory: &Path) -> Step {
    Step::new(Invocation::new(["ar", "qcs", archive].map(String::from).into_iter().chain(members), directory))
}

/// The user's own link with only these inputs, each in its old place, and objects for its sources.
pub fn link_steps(command: &Command, kept: &[Item], folder: &TempDir) -> Vec<Step> {
    let mut steps = Vec::new();
    let replaced = command.with_link_inputs(|word| files_for(word, kept, folder, &mut steps));
    steps.push(Step::new(replaced.redirected(folder.path())));
    steps
}

/// The same, but the command still compiles its own sources.
pub fn whole_steps(command: &Command, kept: &[Item], folder: &TempDir) -> Vec<Step> {
    let as_given = |item: &Item| match &item.origin {
        Origin::Source(source) => Item { object: text::to_path(&source.name), ..item.clone() },
        Origin::Built(_) => item.clone(),
    };
    let (kept, mut steps) = (Vec::from_iter(kept.iter().map(as_given)), Vec::new());
    let replaced = command.replacing(|word, _| Some(files_for(word, &kept, folder, &mut steps)));
    steps.push(Step::new(replaced.redirected(folder.path())));
    steps
}

/// What stands for one word of the link. An archive is made by one more of the `steps`.
fn files_for(word: &str, kept: &[Item], folder: &TempDir, steps: &mut Vec<Step>) -> Vec<String> {
    let own: Vec<&Item> = kept.iter().filter(|it| it.word == word).collect();
    let objects: Vec<String> = own.iter().map(|it| text::from_os(&it.object)).collect();
    let Some(name) = own.first().and_then(|it| it.archive.as_ref()) else { return objects };
    let archive = text::from_os(folder.path().join(format!("{}-{name}", steps.len())));
    steps.push(archiving(&archive, objects, folder.path()));
    vec![archive]
}

pub fn compile(command: &Command, object: &Path, folder: &Path) -> Result<()> {
    let run = process::run(&command.redirected(folder), &Limits::default())?;
    if !run.succeeded() {
        let problem = Problem::unusable(
            format!("cannot build {}", text::from_os(object.file_name().unwrap_or_default())),
            "check that the project builds as far as its link",
        );
        return Err(problem.with("command", command).with("output", failure::excerpt(&run.output)).into());
    }
    Ok(std::fs::rename(folder.join("output"), object)?)
}

/// The system's own archives have hundreds of members, and no sources here.
fn is_installed(archive: &Path) -> bool {
    archive.starts_with("/usr")
        || archive.file_name().is_some_and(|name| text::from_os(name).starts_with("libcud"))
}
