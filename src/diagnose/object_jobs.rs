//! Runs the user's own compiles for the objects of a link, each Fortran module before the sources that use it.
//!
//! That is needed when an object is no longer on disk, and when the program is built with other options, as for
//! a workaround or for the reference of a wrong result.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::case::SourceBuild;
use crate::driver::Command;
use crate::failure;
use crate::intake::{Provenance, modules_declared_in, modules_used_in};
use crate::lang::Language;
use crate::problem::Problem;
use crate::process::{self, Cancel, Limits, Scratch};
use crate::text;

/// One compile to run.
#[derive(Clone)]
pub struct ObjectJob {
    pub build: SourceBuild,
    /// Where the object goes. `None` if the source is compiled only for its Fortran modules.
    pub object: Option<PathBuf>,
}

impl ObjectJob {
    /// Runs jobs that are in module order, on the current thread pool, until one fails.
    /// The Fortran ones run one after another, and all others side by side.
    pub fn run_all(jobs: &[Self], scratch: &Scratch, cancel: &Cancel) -> Result<()> {
        let (fortran, others): (Vec<&Self>, Vec<&Self>) = jobs.iter().partition(|job| job.is_fortran());
        let mut batches = vec![fortran.as_slice()];
        batches.extend(others.chunks(1));
        batches.into_par_iter().try_for_each(|batch| {
            let folder = scratch.folder()?;
            for job in batch {
                ensure!(!cancel.is_set(), "the compiles were cancelled");
                job.run(folder.path())?;
            }
            Ok(())
        })
    }

    /// Compiles in `folder`. Fortran jobs must share one folder, because they leave their module files there.
    pub fn run(&self, folder: &Path) -> Result<()> {
        // A source that is compiled only for its modules still writes an object, which stays in the folder.
        let unwanted = folder.join(self.build.path().with_extension("o").file_name().unwrap_or_default());
        build_output(&self.build.command, self.object.as_ref().unwrap_or(&unwanted), folder)
    }

    fn is_fortran(&self) -> bool {
        self.build.source.dialect.language() == Language::Fortran
    }
}

/// Runs one of the user's commands with all that it writes sent to `folder`, and moves what it has built to `target`.
pub fn build_output(command: &Command, target: &Path, folder: &Path) -> Result<()> {
    let run = process::run(&command.redirected(folder), &Limits::default())?;
    if !run.succeeded() {
        let problem = Problem::unusable(
            format!("cannot build {}", text::from_os(target.file_name().unwrap_or_default())),
            "check that the project builds as far as its link",
        );
        return Err(problem.with("command", command).with("output", failure::excerpt(&run.output)).into());
    }
    // `redirected` has given the command this name in place of its own `-o`.
    Ok(std::fs::rename(folder.join("output"), target)?)
}

/// Puts each job after those whose Fortran modules it uses, and otherwise keeps their order.
/// If a module's file is not on disk and no job makes it, adds the step of the build that does.
/// `provenance` knows which step of the build made each file.
pub fn in_module_order(jobs: &[ObjectJob], provenance: &Provenance) -> Vec<ObjectJob> {
    let mut sorter = Sorter {
        given_providers: by_module(jobs.iter().cloned()),
        all_providers: OnceCell::new(),
        provenance,
        started: FxHashSet::default(),
        sorted: Vec::new(),
    };
    for job in jobs {
        sorter.add(job);
    }
    sorter.sorted
}

type JobsByModule = FxHashMap<String, ObjectJob>;

struct Sorter<'a> {
    /// The jobs to be sorted, by the modules that they declare.
    given_providers: JobsByModule,
    /// Every Fortran compile of the build. They are looked through only if a module is missing.
    all_providers: OnceCell<JobsByModule>,
    provenance: &'a Provenance,
    /// The source and the object of each job that is sorted, or is waiting for its modules.
    started: FxHashSet<(PathBuf, Option<PathBuf>)>,
    sorted: Vec<ObjectJob>,
}

impl Sorter<'_> {
    fn add(&mut self, job: &ObjectJob) {
        let source = job.build.path();
        if !self.started.insert((source.clone(), job.object.clone())) {
            return;
        }
        if job.is_fortran() {
            for module in modules_used_in(&source) {
                if let Some(provider) = self.provider_of(&module, &job.build.command) {
                    self.add(&provider);
                }
            }
        }
        self.sorted.push(job.clone());
    }

    /// The job that must run before `consumer` can use the module.
    fn provider_of(&self, module: &str, consumer: &Command) -> Option<ObjectJob> {
        if let Some(job) = self.given_providers.get(module) {
            return Some(job.clone());
        }
        let mut folders = consumer.search_path();
        folders.push(consumer.directory.clone());
        if folders.iter().any(|folder| folder.join(format!("{module}.mod")).exists()) {
            return None;
        }
        self.all_providers.get_or_init(|| by_module(all_compiles(self.provenance))).get(module).cloned()
    }
}

fn all_compiles(provenance: &Provenance) -> Vec<ObjectJob> {
    let mut jobs = Vec::new();
    for file in provenance.made_files() {
        if let Ok(Some((command, source))) = provenance.compile_of(file) {
            jobs.push(ObjectJob { build: SourceBuild { command, source }, object: None });
        }
    }
    jobs
}

/// The first job that declares each Fortran module.
fn by_module(jobs: impl IntoIterator<Item = ObjectJob>) -> JobsByModule {
    let mut providers = JobsByModule::default();
    for job in jobs.into_iter().filter(ObjectJob::is_fortran) {
        for module in modules_declared_in(&job.build.path()) {
            providers.entry(module).or_insert_with(|| job.clone());
        }
    }
    providers
}
