//! What a case with a wrong result holds: how its program is run, and the build that gives the right result.

use std::time::Duration;

use super::comparison::{Comparison, Symptom};
use super::expectation::Expectation;
use super::file::{FileId, FixedFile, SourceProgress};
use super::step::{BuildStep, Compile, Link};
use super::test_case::TestCase;
use crate::driver::{Reference, Variant};

/// The file that the last build step of such a case writes.
pub const PROGRAM: &str = "program";

/// The first line of a program of kernels, which prints from the device.
pub const PRINTF_HEADER: &str = "#include <cstdio>";

/// The step that runs the program, in a folder of its own.
#[derive(Clone, Debug)]
pub struct Execute {
    /// A shell command.
    pub line: String,
    /// Where in that folder `line` expects the program.
    pub program: String,
    /// The files that the run reads, each named by its path in that folder.
    pub inputs: Vec<FixedFile>,
    /// A run that takes longer counts as hanging.
    pub timeout: Duration,
    pub device: Device,
    /// Whether the GPU refuses a second program while one is running.
    pub is_exclusive: bool,
}

/// Where a program's code runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Host,
    Cuda,
    /// On a GPU, through OpenMP, OpenACC or HIP.
    Offload,
}

/// Two builds of the case must give different results, and the program must be free of faults of its own.
#[derive(Clone, Debug)]
pub struct Difference {
    /// Turns the case's own build, which is the suspect, into the one that gives the right result.
    pub reference: Reference,
    /// The edits that both builds have beyond the user's options. They rule out differences in rounding, into
    /// which the search would otherwise slide.
    pub strict_math: Variant,
    pub comparison: Comparison,
    pub symptom: Symptom,
    /// The exit status of the user's program in the reference build. A candidate's must be this one, or 0.
    pub reference_status: i32,
    pub checks: Vec<Check>,
    pub background: Background,
}

/// What the runs of the user's own program have shown, for the report.
#[derive(Clone, Debug, Default)]
pub struct Background {
    /// What permits the compiler to change the result, such as `-ffast-math`. Then there is no bug to report.
    pub allowed_by: Option<String>,
    /// The GPU and its driver.
    pub gpu: Option<String>,
    /// In a build of several sources, those that must be built in the reference's way for the right result.
    pub guilty_files: Vec<String>,
    /// The change with which the user's program was seen to give the reference's result, as a sentence.
    pub workaround: String,
    /// The words that this change takes out of the commands.
    pub dropped: Vec<String>,
    pub added: Vec<String>,
}

/// One way to look for a fault of the program's own, and what it said about the user's program.
#[derive(Clone, Debug)]
pub struct Check {
    pub sanitizer: Sanitizer,
    /// The build to run, as edits to the suspect's. `None` if it is the reference build.
    pub build: Option<Variant>,
    /// The words that stand before the run's command.
    pub prefix: Vec<String>,
    pub standing: Standing,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It found nothing, so it must find nothing in any candidate.
    Clean,
    /// It could not tell, for this reason. A candidate is refused only if it finds a fault there.
    Unsure(String),
    /// It was not run, for this reason, and is not run on candidates.
    NotRun(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sanitizer {
    UndefinedAndAddress,
    /// UBSan alone, for machines on which ASan does not work.
    Undefined,
    Memory,
    /// Stands in for MSan: the result must not change if unset variables and fresh memory are filled.
    FilledVariables,
    Memcheck,
    Racecheck,
    Initcheck,
    Synccheck,
    /// The result must not change if each launch waits for its kernel.
    BlockingLaunches,
}

impl Sanitizer {
    pub const ALL: [Self; 9] = [
        Self::UndefinedAndAddress,
        Self::Undefined,
        Self::Memory,
        Self::FilledVariables,
        Self::Memcheck,
        Self::Racecheck,
        Self::Initcheck,
        Self::Synccheck,
        Self::BlockingLaunches,
    ];

    /// The tools of compute-sanitizer.
    pub const FOR_GPU: [Self; 4] = [Self::Memcheck, Self::Racecheck, Self::Initcheck, Self::Synccheck];

    /// What `--skip-check` calls it.
    pub fn option_value(self) -> &'static str {
        match self {
            Self::UndefinedAndAddress => "asan",
            Self::Undefined => "ubsan",
            Self::Memory => "msan",
            Self::FilledVariables => "fill",
            Self::BlockingLaunches => "blocking",
            Self::Memcheck | Self::Racecheck | Self::Initcheck | Self::Synccheck => self.name(),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::UndefinedAndAddress => "UBSan and ASan",
            Self::Undefined => "UBSan",
            Self::Memory => "MSan",
            Self::FilledVariables => "filling unset variables",
            Self::Memcheck => "memcheck",
            Self::Racecheck => "racecheck",
            Self::Initcheck => "initcheck",
            Self::Synccheck => "synccheck",
            Self::BlockingLaunches => "CUDA_LAUNCH_BLOCKING=1",
        }
    }
}

impl Check {
    pub fn described(&self) -> String {
        let name = self.sanitizer.name();
        match &self.standing {
            Standing::Clean => format!("{name}: clean"),
            Standing::Unsure(reason) => format!("{name}: cannot tell, because {reason}"),
            Standing::NotRun(reason) => format!("{name}: not run, because {reason}"),
        }
    }
}

/// All that `--run` adds to a case.
#[derive(Clone)]
pub struct WrongResult {
    pub execute: Execute,
    pub difference: Difference,
}

impl TestCase {
    pub fn execute(&self) -> Option<&Execute> {
        self.steps.iter().find_map(|step| match step {
            BuildStep::Execute(execute) => Some(execute),
            _ => None,
        })
    }

    pub fn difference(&self) -> Option<&Difference> {
        match &self.expected {
            Expectation::Differs(difference) => Some(difference),
            _ => None,
        }
    }

    pub fn wrong_result(&self) -> Option<WrongResult> {
        Some(WrongResult { execute: self.execute()?.clone(), difference: self.difference()?.clone() })
    }

    /// The sources that may hold the guilty code, and that no phase has changed yet. There are none unless the case
    /// runs a program on `device`.
    pub fn suspected_sources(&self, device: Device) -> Vec<FileId> {
        let Some(WrongResult { execute, difference }) = self.wrong_result() else { return Vec::new() };
        let guilty_files = difference.background.guilty_files;
        let mut suspects = Vec::new();
        for compile in self.compiles() {
            let progress = &self.source(compile.source).progress;
            let is_untouched = matches!(progress, SourceProgress::Loaded { .. } | SourceProgress::Gathered);
            let may_be_guilty = guilty_files.is_empty() || guilty_files.contains(&compile.origin.source.name);
            if execute.device == device && is_untouched && may_be_guilty {
                suspects.push(compile.source);
            }
        }
        suspects
    }

    /// Whether a source is a *program of kernels*: device code, and a `main` that only launches it. No other source
    /// of a CUDA program is ever preprocessed by its driver, because the host and the device each need their own text.
    pub fn is_kernel_program(&self, id: FileId) -> bool {
        let runs_on_cuda = self.execute().is_some_and(|execute| execute.device == Device::Cuda);
        runs_on_cuda && !self.source(id).prelude_names.is_empty()
    }

    /// The checks that each candidate must pass. A program of kernels has no host code in which to find a fault.
    pub fn checks_of_candidates(&self) -> Vec<Check> {
        let mut checks = self.difference().map(|difference| difference.checks.clone()).unwrap_or_default();
        checks.retain(|check| !matches!(check.standing, Standing::NotRun(_)));
        if self.source_ids().into_iter().any(|id| self.is_kernel_program(id)) {
            checks.retain(|check| Sanitizer::FOR_GPU.contains(&check.sanitizer));
        }
        checks
    }

    /// Makes the case run its program, and expect a wrong result.
    pub fn set_wrong_result(&mut self, wrong_result: WrongResult) {
        self.steps.retain(|step| !matches!(step, BuildStep::Execute(_)));
        self.steps.push(BuildStep::Execute(wrong_result.execute));
        self.expected = Expectation::Differs(Box::new(wrong_result.difference));
    }

    /// The case that only builds the program, in the way that `variant` says.
    pub fn built_as(&self, variant: &Variant) -> Self {
        let mut built = self.clone();
        built.expected = Expectation::Succeeds;
        built.steps.retain(|step| !matches!(step, BuildStep::Execute(_)));
        for step in &mut built.steps {
            if let BuildStep::Compile(Compile { recipe, .. }) | BuildStep::Link(Link { recipe, .. }) = step {
                *recipe = variant.applied_to_recipe(recipe);
            }
        }
        built
    }
}
