//! The user's own link, taken apart into objects that are each traced to their source.

use std::path::{Path, PathBuf};

use anyhow::Result;
use object::read::archive::ArchiveFile;
use rustc_hash::{FxHashMap, FxHashSet};
use tempfile::TempDir;

use crate::case::SourceBuild;
use crate::context::Context;
use crate::diagnose::{LinkBuild, ObjectJob, in_module_order};
use crate::driver::{Command, Source, Step};
use crate::intake::{Provenance, modules_declared_in, modules_used_in};
use crate::lang::Language;
use crate::oracle::link_steps::archiving;
use crate::problem::Problem;
use crate::process::Cancel;
use crate::session::{Session, check_interrupt};
use crate::text;

/// No more compiles than this are listed before they run.
const MAX_ANNOUNCED: usize = 20;

pub struct UserLink {
    pub command: Command,
    /// In the order of the link. Each member of an archive is an item of its own.
    pub items: Vec<LinkItem>,
    pub provenance: Provenance,
    /// Holds the members of archives, and the objects of the command's own sources.
    folder: TempDir,
}

#[derive(Clone)]
pub struct LinkItem {
    /// The word of the link command that brings it in.
    pub word: String,
    pub object: PathBuf,
    /// The name of the archive that it is a member of.
    pub archive: Option<String>,
    pub source: ObjectSource,
}

#[derive(Clone)]
pub enum ObjectSource {
    /// The link command itself compiles this source.
    InCommand(Source),
    /// An earlier step of the build made the object at this path. That step may or may not be known.
    Built(PathBuf),
}

impl LinkItem {
    /// Whether it is named like `libz.so` or `libz.so.1`.
    pub fn is_shared_library(&self) -> bool {
        let name = text::from_os(self.object.file_name().unwrap_or_default());
        name.ends_with(".so") || name.contains(".so.")
    }
}

impl UserLink {
    pub fn take_apart(build: &LinkBuild, context: &Context) -> Result<Self> {
        let command = &build.command;
        let mut provenance = build.provenance.clone();
        let files: Vec<PathBuf> =
            command.linked_files().iter().map(|(_, path)| provenance.original(path)).collect();
        provenance.complete(&files, &command.directory);
        let folder = context.session.scratch.folder()?;
        let mut link = Self { command: command.clone(), items: Vec::new(), provenance, folder };

        let sources = command.sources();
        for (word, path) in command.link_inputs() {
            match sources.iter().find(|source| source.name == word) {
                Some(source) => {
                    let object = link.new_place(&word)?.with_extension("o");
                    let source = ObjectSource::InCommand(source.clone());
                    link.items.push(LinkItem { word, object, archive: None, source });
                }
                None => link.add_file(word, path)?,
            }
        }
        link.compile_own_sources(context)?;
        Ok(link)
    }

    /// The source of an item and the command that compiles it, if they are known.
    pub fn build_of(&self, item: &LinkItem) -> Result<Option<SourceBuild>, Problem> {
        let found = match &item.source {
            ObjectSource::InCommand(source) => Some((self.command.compiling(source), source.clone())),
            ObjectSource::Built(object) => self.provenance.compile_of(object)?,
        };
        Ok(found.map(|(command, source)| SourceBuild { command, source }))
    }

    /// The `kept` items, and those whose Fortran modules they use, in the order of the link.
    /// Otherwise a module would be pasted into each source that uses it, and so be defined several times.
    pub fn with_module_providers(&self, kept: &[LinkItem]) -> Vec<LinkItem> {
        let mut providers = FxHashMap::default();
        for item in &self.items {
            for module in self.fortran_source(item).iter().flat_map(|source| modules_declared_in(source)) {
                providers.entry(module).or_insert(item);
            }
        }
        let mut needed = FxHashSet::default();
        let mut pending: Vec<&LinkItem> = kept.iter().collect();
        while let Some(item) = pending.pop() {
            if needed.insert(&item.object)
                && let Some(source) = self.fortran_source(item)
            {
                pending.extend(modules_used_in(&source).iter().filter_map(|module| providers.get(module)));
            }
        }
        self.items.iter().filter(|item| needed.contains(&item.object)).cloned().collect()
    }

    fn fortran_source(&self, item: &LinkItem) -> Option<PathBuf> {
        let build = self.build_of(item).ok()??;
        if build.source.dialect.language() == Language::Fortran { Some(build.path()) } else { None }
    }

    /// Runs `command` with only these items, each in its old place, and with objects in place of its sources.
    pub fn steps_with_objects(command: &Command, items: &[LinkItem], folder: &Path) -> Vec<Step> {
        let mut steps = Vec::new();
        let replaced = command.with_link_inputs(|word| files_for(word, items, folder, &mut steps));
        steps.push(Step::new(replaced.redirected(folder)));
        steps
    }

    /// The same, but the command still compiles its own sources, as it does for the user.
    pub fn steps_with_sources(command: &Command, items: &[LinkItem], folder: &Path) -> Vec<Step> {
        let mut items = items.to_vec();
        for item in &mut items {
            if let ObjectSource::InCommand(source) = &item.source {
                item.object = text::to_path(&source.name);
            }
        }
        let mut steps = Vec::new();
        let replaced = command.replacing(|word, _| Some(files_for(word, &items, folder, &mut steps)));
        steps.push(Step::new(replaced.redirected(folder)));
        steps
    }

    /// Adds an object or a library as one item, or an archive of the user's as one item for each member.
    fn add_file(&mut self, word: String, path: PathBuf) -> Result<()> {
        let original = self.provenance.original(&path);
        let is_own_archive = path.extension().is_some_and(|suffix| suffix == "a") && !is_installed(&path);
        let bytes = if is_own_archive { std::fs::read(&path)? } else { Vec::new() };
        let Ok(archive) = ArchiveFile::parse(&*bytes) else {
            self.items.push(LinkItem {
                word,
                object: path,
                archive: None,
                source: ObjectSource::Built(original),
            });
            return Ok(());
        };
        for member in archive.members().flatten() {
            let name = text::decode(member.name());
            let contents = if member.is_thin() {
                std::fs::read(path.with_file_name(text::to_path(&name)))?
            } else {
                member.data(&*bytes)?.to_vec()
            };
            let object = self.new_place(&name)?;
            std::fs::write(&object, &contents)?;
            let built = self.provenance.object_for(&original, text::file_name(&name), &contents);
            self.items.push(LinkItem {
                word: word.clone(),
                source: ObjectSource::Built(built.unwrap_or_else(|| object.clone())),
                object,
                archive: Some(text::from_os(path.file_name().unwrap_or_default())),
            });
        }
        Ok(())
    }

    /// A path for the next item. Each has a folder of its own, because two may have the same name.
    fn new_place(&self, name: &str) -> Result<PathBuf> {
        let folder = self.folder.path().join(self.items.len().to_string());
        std::fs::create_dir_all(&folder)?;
        Ok(folder.join(text::to_path(text::file_name(name))))
    }

    fn compile_own_sources(&self, context: &Context) -> Result<()> {
        let mut jobs = Vec::new();
        for item in &self.items {
            if let ObjectSource::InCommand(source) = &item.source {
                let build = SourceBuild { command: self.command.compiling(source), source: source.clone() };
                jobs.push(ObjectJob { build, object: Some(item.object.clone()) });
            }
        }
        let jobs = in_module_order(&jobs, &self.provenance);
        announce(jobs.iter().map(|job| &job.build.command).collect(), context.session);
        let scratch = &context.session.scratch;
        // Without the objects no input can be dropped early, but the case is still built from the sources.
        if let Err(error) = context.workers.install(|| ObjectJob::run_all(&jobs, scratch, &Cancel::default()))
        {
            tracing::debug!("a source of the link does not compile alone: {error:#}");
        }
        Ok(check_interrupt()?)
    }
}

/// Shows the user which of their commands are about to run.
pub fn announce(commands: Vec<&Command>, session: &Session) {
    for command in commands.iter().take(MAX_ANNOUNCED) {
        session.progress.note(&format!("will compile: {command}"));
    }
    if commands.len() > MAX_ANNOUNCED {
        session.progress.note(&format!("will compile {} more", commands.len() - MAX_ANNOUNCED));
    }
}

/// The files that take the place of one word of the link. If that is an archive, `steps` gets one that makes it.
fn files_for(word: &str, items: &[LinkItem], folder: &Path, steps: &mut Vec<Step>) -> Vec<String> {
    let of_word: Vec<&LinkItem> = items.iter().filter(|item| item.word == word).collect();
    let objects: Vec<String> = of_word.iter().map(|item| text::from_os(&item.object)).collect();
    let Some(name) = of_word.first().and_then(|item| item.archive.as_ref()) else { return objects };
    let archive = text::from_os(folder.join(format!("{}-{name}", steps.len())));
    steps.push(archiving(&archive, objects, folder));
    vec![archive]
}

/// The archives of the system and of CUDA have hundreds of members, and their sources are not here.
fn is_installed(archive: &Path) -> bool {
    archive.starts_with("/usr")
        || archive.file_name().is_some_and(|name| text::from_os(name).starts_with("libcud"))
}
