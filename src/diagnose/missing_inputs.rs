//! Builds the inputs of a link that are not on disk, as after `make clean` or with a log of another tree.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::driver::Command;
use crate::failure;
use crate::intake::{Build, Provenance, normalised};
use crate::oracle::link_steps::archiving;
use crate::problem::Problem;
use crate::process::{self, Limits};
use crate::session::Session;
use crate::text;

/// Returns the build's first command, with each missing object and archive replaced by one that is made in
/// `folder`. The provenance that comes with it knows which file each of those stands for.
pub fn with_missing_inputs_built(
    build: &Build,
    folder: &Path,
    session: &Session,
) -> Result<(Command, Provenance)> {
    let mut provenance = build.provenance.clone();
    let command = build.commands[0].with_archives_named(|archive| provenance.members_of(archive).is_some());
    let linked = command.linked_files().into_iter().map(|(_, path)| normalised(&path));
    let missing: Vec<PathBuf> = linked.filter(|path| !path.exists()).collect();
    if missing.is_empty() {
        return Ok((command, provenance));
    }
    provenance.complete(&missing, &command.directory);
    // All compiles share one folder, because a Fortran source needs the module files of those before it.
    let work = session.scratch.folder()?;
    let mut builder = InputBuilder { provenance: &mut provenance, work: work.path(), session };
    let mut built = Vec::new();
    for (index, file) in missing.iter().enumerate() {
        built.push(builder.build_file(file, &folder.join(index.to_string()))?);
    }
    let command = command.replacing(|_, path| {
        let index = missing.iter().position(|file| *file == normalised(path))?;
        Some(vec![text::from_os(&built[index])])
    });
    Ok((command, provenance))
}

/// Runs one of the user's compiles with its outputs sent to `folder`, and moves its object to `object`.
pub fn compile_object(command: &Command, object: &Path, folder: &Path) -> Result<()> {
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

struct InputBuilder<'a> {
    provenance: &'a mut Provenance,
    work: &'a Path,
    session: &'a Session<'a>,
}

impl InputBuilder<'_> {
    /// Makes an object or an archive in the new folder `place`, and returns its path there.
    fn build_file(&mut self, file: &Path, place: &Path) -> Result<PathBuf> {
        std::fs::create_dir(place)?;
        let objects = self.provenance.members_of(file).unwrap_or_else(|| vec![file.to_owned()]);
        let mut members = Vec::new();
        for object in &objects {
            let copy = place.join(object.file_name().unwrap_or_default());
            self.build_object(object, &copy)?;
            self.provenance.stands_for(&copy, object);
            members.push(text::from_os(copy));
        }
        let copy = place.join(file.file_name().unwrap_or_default());
        let is_archive = !copy.exists();
        if is_archive {
            process::run(&archiving(&text::from_os(&copy), members, place).invocation, &Limits::default())?;
        }
        self.provenance.stands_for(&copy, file);
        Ok(copy)
    }

    fn build_object(&self, object: &Path, copy: &Path) -> Result<()> {
        if object.exists() {
            std::fs::copy(object, copy)?;
            return Ok(());
        }
        let Some((command, _)) = self.provenance.compile_of(object)? else {
            let problem = Problem::unusable(
                format!("{} is not there, and nothing says how it is built", object.display()),
                "build it, or give a verbose log of the whole build; if the log is from another machine, make one here",
            );
            return Err(problem.into());
        };
        self.session.progress.note(&format!("{} is not there, so it is built: {command}", object.display()));
        let substitutions = self.provenance.substitutions_for(object);
        self.session.note_substitutions(substitutions, self.provenance.runs_substitutions);
        compile_object(&command, copy, self.work)
    }
}
