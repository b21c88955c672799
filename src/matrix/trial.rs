//! Runs one bundle on one toolchain.

use std::io;
use std::path::PathBuf;

use super::family::{Family, release_order};
use super::observation::Observation;
use super::toolchain::Toolchain;
use crate::bundle::{Outcome, Proof, Stored, VersionResult, prove};
use crate::failure::Failure;
use crate::process::{self, Invocation, Limits, Scratch};
use crate::text;

/// A bundle and a toolchain to run it on.
pub struct Trial<'a> {
    bundle: &'a Stored,
    toolchain: &'a Toolchain,
    /// The toolchain's family and release, such as `cuda-12.4`.
    release: String,
    /// How many of the bundle's trials before this one have the same release.
    earlier_of_release: usize,
    /// `None` if the toolchain lacks the program that the bundle depends on.
    compiler: Option<Compiler>,
}

/// The program that says which release a toolchain is.
#[derive(Default, PartialEq)]
struct Compiler {
    path: PathBuf,
    version: String,
}

impl<'a> Trial<'a> {
    /// The trials of a bundle, in the order of their releases.
    /// Toolchains that are the same to this bundle are tried once, as are two toolkits for a bundle that uses none.
    pub fn all(bundle: &'a Stored, toolchains: &'a [Toolchain]) -> Vec<Self> {
        let mut trials: Vec<Self> = Vec::new();
        for toolchain in toolchains {
            let mut trial = Self::new(bundle, toolchain);
            let of_release: Vec<&Self> =
                trials.iter().filter(|earlier| earlier.release == trial.release).collect();
            let is_repeat = of_release.iter().any(|earlier| earlier.compiler == trial.compiler);
            // What has been found for the sake of other bundles is no gap in this one's results.
            if toolchain.was_discovered && trial.compiler.is_none() && toolchain.find("ptxas").is_none() {
                continue;
            }
            // A second installation of a release is tried only if the user asked for it.
            if is_repeat || (toolchain.was_discovered && !of_release.is_empty()) {
                continue;
            }
            trial.earlier_of_release = of_release.len();
            trials.push(trial);
        }
        trials.sort_by_cached_key(|trial| release_order(&trial.release));
        trials
    }

    fn new(bundle: &'a Stored, toolchain: &'a Toolchain) -> Self {
        let trial =
            |release: String, compiler| Self { bundle, toolchain, release, earlier_of_release: 0, compiler };
        if bundle.manifest.has_test_script() {
            // The user's script finds its own compilers, so all toolchains are the same to it.
            return trial("script".to_owned(), Some(Compiler::default()));
        }
        let family = Family::of(&bundle.manifest);
        match Compiler::find(&family, toolchain) {
            Some(compiler) => trial(family.toolchain_name(&compiler.version), Some(compiler)),
            None if family.is_cuda() => trial(toolchain.label.clone(), None),
            None => trial(family.name.to_owned(), None),
        }
    }

    /// The toolchain's name in tables: `cuda-12.4`, or `cuda-12.4 (2)` for the second one of that release.
    pub fn name(&self) -> String {
        if self.is_first_of_release() {
            return self.release.clone();
        }
        format!("{} ({})", self.release, self.earlier_of_release + 1)
    }

    /// The toolchain's family and release, such as `cuda-12.4`.
    pub fn release(&self) -> &str {
        &self.release
    }

    pub fn is_first_of_release(&self) -> bool {
        self.earlier_of_release == 0
    }

    /// Whether only the PTX of `stage/` can be tried, which may be too new for the release.
    pub fn has_only_ptxas(&self) -> bool {
        self.toolchain.has_only_ptxas() && self.bundle.manifest.libraries().is_empty()
    }

    pub fn run(&self, scratch: &Scratch, limits: &Limits) -> Observation {
        let manifest = &self.bundle.manifest;
        if self.compiler.is_none() {
            let missing = format!("no {}", Family::of(manifest).programs[0]);
            return Observation::new(Outcome::Absent, self.toolchain.trouble.as_ref().unwrap_or(&missing));
        }
        let observation = match manifest.stage_command.as_deref() {
            Some([tool, arguments @ ..]) if tool == "ptxas" && self.has_only_ptxas() => {
                self.run_ptxas_alone(arguments, scratch, limits)
            }
            _ => self.run_script(scratch, limits),
        };
        let mut observation =
            observation.unwrap_or_else(|error| Observation::new(Outcome::Error, &error.to_string()));
        // A lone ptxas is expected to lack parts. A toolkit with an nvcc that lacks one needs mending.
        if observation.misses_toolkit_part && self.toolchain.find("nvcc").is_some() {
            observation.outcome = Outcome::Error;
            observation.detail = format!("the toolkit is there, but cannot be used: {}", observation.detail);
        }
        observation
    }

    /// An observation of this trial as a row of the matrix.
    pub fn result_of(&self, observation: Observation) -> VersionResult {
        VersionResult {
            toolchain: self.name(),
            version: self.compiler.as_ref().map(|compiler| compiler.version.clone()).unwrap_or_default(),
            result: observation.outcome,
            detail: observation.detail,
        }
    }

    fn run_script(&self, scratch: &Scratch, limits: &Limits) -> io::Result<Observation> {
        let proof = prove(self.bundle, |script| self.toolchain.prepare(script), limits, scratch)?;
        Ok(Observation::of(proof))
    }

    /// Gives the PTX of `stage/` to a ptxas that has no compiler with it.
    fn run_ptxas_alone(
        &self,
        arguments: &[String],
        scratch: &Scratch,
        limits: &Limits,
    ) -> io::Result<Observation> {
        let folder = scratch.folder()?;
        self.bundle.write_to(folder.path())?;
        let mut words = vec![text::from_os(self.toolchain.find("ptxas").unwrap_or_default())];
        words.extend_from_slice(arguments);
        let run = process::watch(&Invocation::new(words, &folder.path().join("stage")), limits)?;

        // The fault site is an offset in one binary, so it says nothing about another release.
        let expected = self.bundle.manifest.failure.without_site();
        let proof = match Failure::of(&run).map(|(seen, _)| seen) {
            _ if run.succeeded() => Proof::Clean,
            Some(seen) if expected.recurs_as(&seen) => Proof::Reproduced(run.output),
            Some(seen) if !seen.came_from_outside() => Proof::Different(seen, run.output),
            _ => Proof::Undecided(run.output),
        };
        let mut observation = Observation::of(proof);
        if observation.detail.is_empty() {
            observation.detail = "ptxas alone, on stage/".to_owned();
        }
        Ok(observation)
    }
}

impl Compiler {
    /// The first of the family's programs that the toolchain has.
    fn find(family: &Family, toolchain: &Toolchain) -> Option<Self> {
        let found: Vec<PathBuf> =
            family.programs.iter().filter_map(|program| toolchain.find(program)).collect();
        let version = found.iter().find_map(|path| toolchain.version_of(path));
        let path = found.into_iter().next()?;
        Some(Self { path, version: version.unwrap_or("unknown".to_owned()) })
    }
}
