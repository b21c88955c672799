//! Has the sanitizers look for a fault in the user's own program, before anyone blames the compiler.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::gpu::as_problem;
use super::laboratory::{Laboratory, Trial};
use super::program::{Built, UserProgram};
use crate::case::{Check, Device, Sanitizer, Standing};
use crate::driver::{Toolkit, Variant, Variants};
use crate::oracle::sanitizers::{self, Checker, Finding, Place, ProgramFault};
use crate::problem::Problem;
use crate::process::Cancel;
use crate::session::check_interrupt;
use crate::text;

const GPU_SANITIZER: &str = "compute-sanitizer";

pub struct Examination<'a> {
    pub laboratory: &'a Laboratory<'a>,
    pub variants: &'a Variants<'a>,
    /// The build to examine. A miscompiled one could show faults that its source does not have.
    pub trial: &'a Trial,
    /// What turns the suspect into that build, apart from the options for strict math.
    pub reference: &'a Variant,
    /// Whether the build repeats its result. Otherwise a check that compares results proves nothing.
    pub is_repeatable: bool,
    /// The checks that the user has switched off.
    pub skipped: &'a [Sanitizer],
}

impl Examination<'_> {
    /// Runs each check that applies. Fails with a `Problem` that shows the first fault.
    pub fn run(&self) -> Result<Vec<Check>> {
        let mut checks = Vec::new();
        let device = self.laboratory.executor.execute.device;
        if device == Device::Cuda {
            for tool in Sanitizer::FOR_GPU {
                checks.push(self.with_gpu_tool(tool)?);
            }
            if self.is_repeatable {
                checks.push(self.examined(Sanitizer::BlockingLaunches, None)?);
            }
        }
        if device == Device::Offload {
            checks.push(not_run(Sanitizer::Memcheck, "offrepro checks device code only in CUDA programs"));
        }

        let undefined = self.variants.with_undefined_behaviour_checks(true);
        let mut check = self.first_that_works(Sanitizer::UndefinedAndAddress, undefined)?;
        if check.standing != Standing::Clean {
            // Candidates cannot be judged by a sanitizer that does not work on the original.
            let alone = self.variants.with_undefined_behaviour_checks(false);
            let undefined_alone = self.first_that_works(Sanitizer::Undefined, alone)?;
            if let (Standing::Unsure(reason), Standing::Clean) = (&check.standing, &undefined_alone.standing)
            {
                check.standing = Standing::NotRun(reason.clone());
            }
            checks.push(undefined_alone);
        }
        checks.push(check);
        if device == Device::Host {
            checks.extend(self.for_unset_reads()?);
        }
        Ok(checks)
    }

    fn with_gpu_tool(&self, tool: Sanitizer) -> Result<Check> {
        if gpu_sanitizer(self.laboratory.program).is_none() {
            return Ok(not_run(tool, "there is no compute-sanitizer in the toolkit or on PATH"));
        }
        self.examined(tool, None)
    }

    /// MSan names the line of an unset read. Where it cannot be used, filling the variables shows that there is one.
    fn for_unset_reads(&self) -> Result<Vec<Check>> {
        let memory = match self.variants.with_memory_checks() {
            Some(_) if !self.laboratory.program.binary_inputs().is_empty() => {
                not_run(Sanitizer::Memory, "the program links a binary whose source is not known")
            }
            Some(variant) => self.examined(Sanitizer::Memory, Some(variant))?,
            None => not_run(Sanitizer::Memory, "it needs clang, and sources in C or C++"),
        };
        let needs_stand_in = memory.standing != Standing::Clean && self.is_repeatable;
        let mut checks = vec![memory];
        if needs_stand_in && let Some(variant) = self.variants.with_filled_variables() {
            checks.push(self.examined(Sanitizer::FilledVariables, Some(variant))?);
        }
        Ok(checks)
    }

    fn first_that_works(&self, sanitizer: Sanitizer, variants: Vec<Variant>) -> Result<Check> {
        let mut check = not_run(sanitizer, "this compiler does not have it");
        for variant in variants {
            check = self.examined(sanitizer, Some(variant))?;
            if !matches!(check.standing, Standing::NotRun(_)) {
                break;
            }
        }
        Ok(check)
    }

    /// Runs one check. `instrumenting` holds the edits that it needs beyond those of the trial.
    fn examined(&self, sanitizer: Sanitizer, instrumenting: Option<Variant>) -> Result<Check> {
        if self.skipped.contains(&sanitizer) {
            return Ok(not_run(sanitizer, "--skip-check has switched it off"));
        }
        let mut check = check_of(sanitizer, self.laboratory.program);
        check.build = instrumenting.as_ref().map(|edits| self.reference.then(edits));
        let finding = match (sanitizers::obstacle(sanitizer, &self.trial.built.program()), &instrumenting) {
            (Some(finding), _) => finding,
            (None, None) => finding_in(self.laboratory, &check, &self.trial.built, self.trial)?,
            (None, Some(edits)) => match self.built_with(edits)? {
                Some(built) => finding_in(self.laboratory, &check, &built, self.trial)?,
                None => return Ok(not_run(sanitizer, "no installed compiler can build the program with it")),
            },
        };
        check.standing = match finding {
            Finding::Clean => Standing::Clean,
            Finding::Unsure(reason) => Standing::Unsure(reason),
            Finding::Fault(fault) => return Err(self.own_fault(&check, fault)?.into()),
        };
        Ok(check)
    }

    fn built_with(&self, edits: &Variant) -> Result<Option<Built>> {
        self.laboratory.build(&self.trial.variant.then(edits))
    }

    fn own_fault(&self, check: &Check, mut fault: ProgramFault) -> Result<Problem> {
        // Line information is added only now, so that a clean program is not built once more.
        if fault.place.is_none()
            && Sanitizer::FOR_GPU.contains(&check.sanitizer)
            && let Some(built) = self.built_with(&self.variants.with_device_lines())?
            && let Finding::Fault(located) = finding_in(self.laboratory, check, &built, self.trial)?
        {
            fault = located;
        }
        // A finding of UBSan comes back if only ASan is switched off.
        let finder = if fault.is_of_ubsan { Sanitizer::Undefined } else { check.sanitizer };
        let mut problem = Problem::not_shown(
            "the program has a fault of its own, so its results say nothing about the compiler",
            format!(
                "mend that and run offrepro again; if you know that it is harmless, add --skip-check {}",
                finder.option_value()
            ),
        );
        if let Some(place) = &fault.place {
            problem = problem.with("at", format!("{}:{}", place.file, place.line));
            problem = problem.with("line", self.source_line(place).unwrap_or_default());
        }
        Ok(problem.with("finding", fault.what).with("found by", finder.name()))
    }

    /// compute-sanitizer names a file without its folder.
    fn source_line(&self, place: &Place) -> Option<String> {
        let builds = self.laboratory.program.parts.iter().map(|part| &part.build);
        let places = builds
            .flat_map(|build| [build.command.path_of(&place.file), build.path().with_file_name(&place.file)]);
        let contents = places.into_iter().find_map(|path| text::read(&path).ok())?;
        Some(text::printable(contents.lines().nth(place.line.checked_sub(1)?)?.trim()))
    }
}

/// Whether no launch fails for lack of registers. A build without optimisation needs more of them, and a
/// program that ignores the error then prints another result for a reason that is no bug.
pub fn launches_its_kernels(laboratory: &Laboratory, trial: &Trial) -> Result<bool> {
    if sanitizers::says_launch_failed(&trial.result.output) {
        return Ok(false);
    }
    if laboratory.executor.execute.device != Device::Cuda || gpu_sanitizer(laboratory.program).is_none() {
        return Ok(true);
    }
    let check = check_of(Sanitizer::Memcheck, laboratory.program);
    let finding = finding_in(laboratory, &check, &trial.built, trial)?;
    Ok(!matches!(finding, Finding::Unsure(reason) if sanitizers::says_launch_failed(&reason)))
}

fn finding_in(laboratory: &Laboratory, check: &Check, built: &Built, trial: &Trial) -> Result<Finding> {
    let comparison = &laboratory.comparison.borrow();
    let checker = Checker { executor: &laboratory.executor, comparison, expected: &trial.result };
    let finding = checker.run(check, &built.program(), &Cancel::default());
    check_interrupt()?;
    finding.map_err(as_problem)
}

fn check_of(sanitizer: Sanitizer, program: &UserProgram) -> Check {
    let prefix = sanitizers::prefix_for(sanitizer, &gpu_sanitizer(program).unwrap_or_default());
    Check { sanitizer, build: None, prefix, standing: Standing::Clean }
}

fn not_run(sanitizer: Sanitizer, reason: &str) -> Check {
    Check { sanitizer, build: None, prefix: Vec::new(), standing: Standing::NotRun(reason.to_owned()) }
}

/// The compute-sanitizer of the toolkit that builds the program, or else the one on `PATH`.
fn gpu_sanitizer(program: &UserProgram) -> Option<PathBuf> {
    let toolkits = program.commands().into_iter().filter_map(|command| Toolkit::of_tool(&command.program));
    let of_toolkit = toolkits.map(|toolkit| toolkit.tool(GPU_SANITIZER)).find(|path| Path::is_file(path));
    of_toolkit.or_else(|| which::which(GPU_SANITIZER).ok())
}
