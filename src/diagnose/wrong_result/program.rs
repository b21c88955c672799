//! The user's own program: the commands that build it, and how to run those again in another variant.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use tempfile::TempDir;

use crate::case::{Device, PROGRAM, SourceBuild};
use crate::diagnose::diagnosis::{FailingBuild, LinkBuild};
use crate::diagnose::object_jobs::{ObjectJob, build_output, in_module_order};
use crate::driver::{Command, Dialect, Variant};
use crate::intake::{Build, Provenance};
use crate::oracle::link_steps::archiving;
use crate::problem::Problem;
use crate::process::{self, Cancel, Limits, Scratch};
use crate::text;

pub struct UserProgram {
    /// The command that writes the program. It may compile sources too.
    pub link: Command,
    /// The sources that are known. A command with one source and no other input has only that one.
    pub parts: Vec<Part>,
    provenance: Provenance,
}

/// One source of the program.
pub struct Part {
    pub build: SourceBuild,
    /// The word of the link command that brings its object in.
    word: String,
    is_in_archive: bool,
}

/// A program in a scratch folder, with the objects that it was linked from.
pub struct Built {
    folder: TempDir,
}

impl Built {
    pub fn program(&self) -> PathBuf {
        self.folder.path().join(PROGRAM)
    }

    fn object(&self, part: usize) -> PathBuf {
        self.folder.path().join(format!("{part}.o"))
    }
}

impl UserProgram {
    pub fn of(build: &Build) -> Result<Self, Problem> {
        let link = build.commands[0].clone();
        if !link.links() || link.has("-shared") || link.has("-dlink") || link.has("-lib") {
            let problem = Problem::unusable(
                "--run needs the command that links the program, and this one makes no program",
                "give the link command after --, or the whole build with --build",
            );
            return Err(problem.with("command", link));
        }
        let mut provenance = build.provenance.clone();
        let files: Vec<PathBuf> = link.linked_files().into_iter().map(|(_, path)| path).collect();
        provenance.complete(&files, &link.directory);

        let mut parts = Vec::new();
        let sources = link.sources();
        for (word, path) in link.link_inputs() {
            match sources.iter().find(|source| source.name == word) {
                Some(source) => {
                    let build = SourceBuild { command: link.compiling(source), source: source.clone() };
                    parts.push(Part { build, word, is_in_archive: false });
                }
                None => parts.extend(parts_behind(&word, &path, &provenance)?),
            }
        }
        if parts.is_empty() {
            return Err(Problem::unusable(
                "nothing names the sources of the program's objects",
                "pass the whole build to --build, or name its log with --log",
            ));
        }
        Ok(Self { link, parts, provenance })
    }

    /// Every compile, and then the link.
    pub fn commands(&self) -> Vec<&Command> {
        let compiles = self.parts.iter().map(|part| &part.build.command);
        compiles.chain([&self.link]).collect()
    }

    /// The file that the user's own build writes.
    pub fn path(&self) -> PathBuf {
        self.link.path_of(self.link.values_of("-o").last().unwrap_or("a.out"))
    }

    pub fn device(&self) -> Device {
        let has_dialect = |dialect| self.parts.iter().any(|part| part.build.source.dialect == dialect);
        if has_dialect(Dialect::Cuda) {
            return Device::Cuda;
        }
        let asks_for_gpu = |word: &String| {
            let options =
                ["-fopenmp-targets=", "--offload-arch", "-foffload=nvptx", "-foffload=amdgcn", "-mp=gpu"];
            options.iter().any(|option| word.starts_with(option)) || word == "-acc" || word == "-acc=gpu"
        };
        let offloads = self.commands().iter().any(|command| command.words().iter().any(asks_for_gpu));
        if offloads || has_dialect(Dialect::Hip) { Device::Offload } else { Device::Host }
    }

    /// The inputs of the link whose sources are not known. They are the same in every variant.
    pub fn binary_inputs(&self) -> Vec<String> {
        let words = self.link.link_inputs().into_iter().map(|(word, _)| word);
        words.filter(|word| self.parts.iter().all(|part| part.word != *word)).collect()
    }

    /// Builds the program in a scratch folder, on the current thread pool.
    pub fn build(&self, variant: &Variant, scratch: &Scratch) -> Result<Built> {
        let built = Built { folder: scratch.folder()? };
        if self.is_one_source() {
            build_output(&variant.applied_to(&self.link), &built.program(), scratch.folder()?.path())?;
            return Ok(built);
        }
        let mut jobs = Vec::new();
        for (index, part) in self.parts.iter().enumerate() {
            let build =
                SourceBuild { command: variant.applied_to(&part.build.command), ..part.build.clone() };
            jobs.push(ObjectJob { build, object: Some(built.object(index)) });
        }
        ObjectJob::run_all(&in_module_order(&jobs, &self.provenance), scratch, &Cancel::default())?;
        self.link_objects(variant, |index| built.object(index), &built)?;
        Ok(built)
    }

    /// Links the objects of `suspect`, but takes those of the `replaced` parts from `reference`.
    /// `variant` is that of `suspect`.
    pub fn mix(
        &self,
        variant: &Variant,
        suspect: &Built,
        reference: &Built,
        replaced: &[usize],
        scratch: &Scratch,
    ) -> Result<Built> {
        let mixed = Built { folder: scratch.folder()? };
        let object_of = |index| if replaced.contains(&index) { reference } else { suspect }.object(index);
        self.link_objects(variant, object_of, &mixed)?;
        Ok(mixed)
    }

    /// The build as the rest of the flow knows it.
    pub fn as_failing_build(&self) -> FailingBuild {
        if self.is_one_source() {
            let source = self.parts[0].build.source.clone();
            return FailingBuild::Compile(Arc::new(SourceBuild { command: self.link.clone(), source }));
        }
        let provenance = self.provenance.clone();
        FailingBuild::Link(Box::new(LinkBuild {
            command: self.link.clone(),
            provenance,
            _built_inputs: None,
        }))
    }

    fn is_one_source(&self) -> bool {
        self.link.sources().len() == 1 && self.link.link_inputs().len() == 1
    }

    fn link_objects(
        &self,
        variant: &Variant,
        object_of: impl Fn(usize) -> PathBuf,
        into: &Built,
    ) -> Result<()> {
        let folder = into.folder.path();
        let mut archives = Vec::new();
        let link = variant.applied_to(&self.link).with_link_inputs(|word| {
            let indices: Vec<usize> =
                (0..self.parts.len()).filter(|&index| self.parts[index].word == word).collect();
            let objects: Vec<String> = indices.iter().map(|&index| text::from_os(object_of(index))).collect();
            let Some(&first) = indices.first() else { return self.binary_named_by(word) };
            if !self.parts[first].is_in_archive {
                return objects;
            }
            let archive = text::from_os(folder.join(format!("{}.a", archives.len())));
            archives.push(archiving(&archive, objects, folder));
            vec![archive]
        });
        for step in archives {
            process::run(&step.invocation, &Limits::default())?;
        }
        build_output(&link, &into.program(), folder)
    }

    fn binary_named_by(&self, word: &str) -> Vec<String> {
        let input = self.link.link_inputs().into_iter().find(|(known, _)| known == word);
        input.into_iter().map(|(_, path)| text::from_os(path)).collect()
    }
}

/// The source of an object, or those of an archive's members. There are none unless all are known.
fn parts_behind(word: &str, file: &Path, provenance: &Provenance) -> Result<Vec<Part>, Problem> {
    let members = provenance.members_of(file);
    let is_in_archive = members.is_some();
    let mut parts = Vec::new();
    for object in members.unwrap_or_else(|| vec![file.to_owned()]) {
        let Some((command, source)) = provenance.compile_of(&object)? else { return Ok(Vec::new()) };
        parts.push(Part { build: SourceBuild { command, source }, word: word.to_owned(), is_in_archive });
    }
    Ok(parts)
}
