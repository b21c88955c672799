//! Builds the inputs of a link that are not on disk, as after `make clean` or with a log of another tree.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::object_jobs::{ObjectJob, build_output, in_module_order};
use crate::case::SourceBuild;
use crate::driver::Command;
use crate::intake::{Build, Provenance, normalised};
use crate::oracle::link_steps::archiving;
use crate::problem::Problem;
use crate::process::{self, Limits};
use crate::session::Session;
use crate::text;

/// Returns the build's first command, with each missing object and library replaced by one that is made in
/// `folder`. The provenance that comes with it knows which file each of those stands for.
pub fn with_missing_inputs_built(
    build: &Build,
    folder: &Path,
    session: &Session,
) -> Result<(Command, Provenance)> {
    let work = session.scratch.folder()?;
    let mut builder = InputBuilder {
        provenance: build.provenance.clone(),
        folder,
        work: work.path(),
        copies: FxHashMap::default(),
        session,
    };
    let command = builder.with_inputs_built(&build.commands[0])?;
    Ok((command, builder.provenance))
}

struct InputBuilder<'a> {
    provenance: Provenance,
    /// Gets a subfolder for each file that is built, because two may have the same name.
    folder: &'a Path,
    /// All compiles run in this one folder, because a Fortran source needs the module files of those before it.
    work: &'a Path,
    /// Where each missing file is built.
    copies: FxHashMap<PathBuf, PathBuf>,
    session: &'a Session<'a>,
}

impl InputBuilder<'_> {
    /// Builds what a link misses, and returns the link with those files in their places.
    fn with_inputs_built(&mut self, link: &Command) -> Result<Command> {
        let link = link.with_libraries_named(|library| self.provenance.step_for(library).is_some());
        let linked = link.linked_files().into_iter().map(|(_, path)| normalised(&path));
        let missing: Vec<PathBuf> = linked.filter(|path| !path.exists()).collect();
        if missing.is_empty() {
            return Ok(link);
        }
        self.provenance.complete(&missing, &link.directory);
        self.build_all(&missing)?;
        Ok(link.replacing(|_, path| Some(vec![text::from_os(self.copies.get(&normalised(path))?)])))
    }

    /// Builds shared libraries as it meets them, then all objects, and last the archives of those.
    fn build_all(&mut self, files: &[PathBuf]) -> Result<()> {
        let mut compiles = Vec::new();
        let mut archives = Vec::new();
        for file in files {
            let Some(copy) = self.new_copy(file)? else { continue };
            if let Some(members) = self.provenance.members_of(file) {
                for member in members.iter().filter(|member| !member.exists()) {
                    if let Some(member_copy) = self.new_copy(member)? {
                        compiles.push(self.compile_for(member, member_copy)?);
                    }
                }
                archives.push((copy, members));
            } else if let Some(link) = self.link_for(file)? {
                let link = self.with_inputs_built(&link)?;
                self.announce(file, &link);
                build_output(&link, &copy, self.work)?;
            } else {
                compiles.push(self.compile_for(file, copy)?);
            }
        }
        self.compile(&compiles)?;
        for (archive, members) in &archives {
            let paths = members.iter().map(|member| text::from_os(self.copies.get(member).unwrap_or(member)));
            let step = archiving(&text::from_os(archive), paths.collect(), self.folder);
            process::run(&step.invocation, &Limits::default())?;
        }
        Ok(())
    }

    /// Chooses the place at which a missing file is built. `None` if it has one already.
    fn new_copy(&mut self, file: &Path) -> Result<Option<PathBuf>> {
        if self.copies.contains_key(file) {
            return Ok(None);
        }
        let place = self.folder.join(self.copies.len().to_string());
        std::fs::create_dir(&place)?;
        let copy = place.join(file.file_name().unwrap_or_default());
        self.provenance.stands_for(&copy, file);
        self.copies.insert(file.to_owned(), copy.clone());
        Ok(Some(copy))
    }

    /// The command that makes a file, if that is a link, as for a shared library.
    fn link_for(&self, file: &Path) -> Result<Option<Command>, Problem> {
        let Some(step) = self.provenance.step_for(file).filter(|step| !step.is_archiving()) else {
            return Ok(None);
        };
        let command = step.command(self.provenance.runs_substitutions)?;
        Ok(Some(command).filter(Command::links))
    }

    fn compile_for(&self, object: &Path, copy: PathBuf) -> Result<ObjectJob, Problem> {
        let Some((command, source)) = self.provenance.compile_of(object)? else {
            return Err(Problem::unusable(
                format!("{} is not there, and nothing says how it is built", object.display()),
                "build it, or give a verbose log of the whole build; if the log is from another machine, make one here",
            ));
        };
        Ok(ObjectJob { build: SourceBuild { command, source }, object: Some(copy) })
    }

    fn compile(&self, jobs: &[ObjectJob]) -> Result<()> {
        for job in in_module_order(jobs, &self.provenance) {
            let command = &job.build.command;
            match &job.object {
                Some(copy) => self.announce(&self.provenance.original(copy), command),
                None => self
                    .session
                    .progress
                    .note(&format!("a module file is not there, so it is built: {command}")),
            }
            job.run(self.work)?;
        }
        Ok(())
    }

    fn announce(&self, file: &Path, command: &Command) {
        self.session.progress.note(&format!("{} is not there, so it is built: {command}", file.display()));
        let substitutions = self.provenance.substitutions_for(file);
        self.session.note_substitutions(substitutions, self.provenance.runs_substitutions);
    }
}
