//! Judges a candidate for a wrong result: builds it both ways, runs both programs, and checks that the
//! difference is not the candidate's own fault.
//!
//! The work is ordered by its cost. Most candidates do not compile or lose the difference, so only those
//! that would be accepted pay for the repeated runs and the sanitizers. Each gain is therefore valid, and
//! nothing has to be rolled back.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;
use tempfile::TempDir;

use super::executor::{Executor, RunTrouble};
use super::input::Input;
use super::judgement::Judge;
use super::runner::{Attention, Runner};
use super::sanitizers::{self, Checker, Finding};
use super::verdict::{CompileError, Verdict};
use super::{device_code, fixed_file, kernel_launcher};
use crate::case::{Check, Device, End, PROGRAM, RunResult, Standing, Symptom, WrongResult};
use crate::driver::Step;
use crate::lang::ptx;
use crate::process::{Cancel, clock, machine};

/// A warning that holds one of these marks undefined behaviour that changes what a program prints, and that
/// no sanitizer finds.
const MISLEADING: [&str; 11] = [
    "[-Wformat",
    "[-Wstrict-aliasing",
    "[-Wsequence-point",
    "[-Wunsequenced",
    "[-Wreturn-local-addr",
    "format string",
    "shift count is",
    "division by zero",
    "address of a temporary",
    "returning pointer to local",
    "returning reference to local",
];

/// One way to build a candidate. The last step writes the program.
pub struct Build {
    pub input: Input,
    pub steps: Vec<Step>,
}

pub struct Comparer<'a> {
    pub wrong_result: WrongResult,
    pub reference: Build,
    /// The checks to run, each with its build if that is not the reference.
    checks: Vec<(Check, Option<Build>)>,
    launcher: Option<&'a Path>,
    ceiling: u64,
    /// For each pair of programs that has been run, whether it was accepted. Many edits change neither program.
    known_pairs: Mutex<FxHashMap<[blake3::Hash; 2], bool>>,
}

impl<'a> Comparer<'a> {
    pub fn new(
        wrong_result: WrongResult,
        reference: Build,
        checks: Vec<(Check, Option<Build>)>,
        launcher: Option<&'a Path>,
    ) -> Self {
        Self {
            wrong_result,
            reference,
            checks,
            launcher,
            ceiling: machine::ceiling(),
            known_pairs: Mutex::default(),
        }
    }

    fn known_pairs(&self) -> MutexGuard<'_, FxHashMap<[blake3::Hash; 2], bool>> {
        self.known_pairs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One candidate on its way through the builds and the runs. An `Err` is the verdict that ends it.
pub struct Candidate<'a> {
    pub comparer: &'a Comparer<'a>,
    pub text: &'a str,
    pub judge: &'a Judge<'a>,
    pub runner: &'a Runner<'a>,
    pub cancel: &'a Cancel,
}

/// The folders in which the two builds have left their programs.
struct Programs {
    suspect: Arc<TempDir>,
    reference: TempDir,
    warnings: Vec<CompileError>,
}

/// One of the last things to ask of a candidate whose builds differ.
type Condition<'a> = Box<dyn Fn() -> Result<(), Verdict> + Sync + 'a>;

impl Candidate<'_> {
    /// `steps` build the suspect in `folder`, which holds the candidate.
    pub fn verdict(&self, steps: &[Step], folder: Arc<TempDir>) -> Verdict {
        self.examine(steps, folder).map_or_else(|refusal| refusal, Verdict::SameFailure)
    }

    fn examine(&self, steps: &[Step], folder: Arc<TempDir>) -> Result<Vec<CompileError>, Verdict> {
        if self.comparer.reference.input.has_kernel_launcher
            && kernel_launcher::launches_in(self.text).is_none()
        {
            return Err(Verdict::Rejected(Vec::new()));
        }
        let programs = self.build_both(steps, folder)?;
        let suspect = program_in(&programs.suspect);
        let reference = program_in(&programs.reference);
        let suspect_hash = fixed_file::hash(&suspect).map_err(inconclusive)?;
        let reference_hash = fixed_file::hash(&reference).map_err(inconclusive)?;
        if suspect_hash == reference_hash {
            return Err(lost("both builds give the same program"));
        }
        let pair = [suspect_hash, reference_hash];
        let was_accepted = self.comparer.known_pairs().get(&pair).copied();
        match was_accepted {
            Some(true) => return Ok(programs.warnings),
            Some(false) => return Err(lost("the same two programs have been run before")),
            None => {}
        }
        let results = self.differing_results(&suspect, &reference);
        if matches!(results, Err(Verdict::Lost)) {
            self.comparer.known_pairs().insert(pair, false);
        }
        let (observed, expected) = results?;

        let mut conditions: Vec<Condition> = vec![
            Box::new(|| self.require_repeat(&suspect, &observed)),
            Box::new(|| self.require_repeat(&reference, &expected)),
        ];
        for (check, build) in &self.comparer.checks {
            if device_code::gives_work_to(check.sanitizer, programs.reference.path()) {
                conditions
                    .push(Box::new(|| self.require_clean(check, build.as_ref(), &reference, &expected)));
            }
        }
        self.require_all(&conditions)?;
        // A check with a build of its own can find a fault that shows in neither of the two programs.
        if self.comparer.checks.iter().all(|(_, build)| build.is_none()) {
            self.comparer.known_pairs().insert(pair, true);
        }
        Ok(programs.warnings)
    }

    /// If the two builds start with the same steps, those are run once. That saves all of nvcc's front end
    /// when only ptxas differs.
    fn build_both(&self, steps: &[Step], suspect: Arc<TempDir>) -> Result<Programs, Verdict> {
        let other = &self.comparer.reference;
        let is_same = |(ours, theirs): &(&Step, &Step)| ours.invocation.words == theirs.invocation.words;
        let mut shared = 0;
        if device_code::is_staged(steps) {
            shared = steps.iter().zip(&other.steps).take_while(is_same).count();
        }
        let mut warnings = self.build(&steps[..shared], &suspect)?;
        let reference = other.input.write(self.text, self.runner.scratch).map_err(inconclusive)?;
        if shared > 0 {
            device_code::copy_files(suspect.path(), reference.path()).map_err(inconclusive)?;
        }

        let (device_steps, host_steps) = device_code::split(&steps[shared..]);
        let (other_device_steps, other_host_steps) = device_code::split(&other.steps[shared..]);
        warnings.extend(self.build(device_steps, &suspect)?);
        self.build(other_device_steps, &reference)?;
        let only_device_differs =
            !device_steps.is_empty() && device_code::are_host_steps_alike(host_steps, other_host_steps);
        if only_device_differs && device_code::is_identical(suspect.path(), reference.path()) {
            return Err(lost("both builds give the same device code"));
        }
        warnings.extend(self.build(host_steps, &suspect)?);
        self.build(other_host_steps, &reference)?;
        // No sanitizer sees the read of an unset register, and no compiler warns of one that `asm` leaves unset.
        for module in device_code::ptx_in(suspect.path()) {
            warnings
                .extend(std::iter::repeat_n(CompileError::default(), ptx::count_unset_registers(&module)));
        }
        Ok(Programs { suspect, reference, warnings })
    }

    /// Runs steps that must all succeed, and returns their warnings of undefined behaviour.
    fn build(&self, steps: &[Step], folder: &TempDir) -> Result<Vec<CompileError>, Verdict> {
        let mut warnings = Vec::new();
        for step in steps {
            let run =
                self.runner.run(step, folder.path(), self.cancel, Attention::None).map_err(inconclusive)?;
            warnings.extend(self.judge.earlier_step(&run)?);
            for line in run.output.lines().filter(|line| line.contains("warning")) {
                if MISLEADING.iter().any(|sign| line.contains(sign)) {
                    warnings.push(CompileError::default());
                }
            }
        }
        Ok(warnings)
    }

    /// The suspect's result and the reference's, if they differ as those of the user's program do.
    fn differing_results(&self, suspect: &Path, reference: &Path) -> Result<(RunResult, RunResult), Verdict> {
        let difference = &self.comparer.wrong_result.difference;
        // The reference runs first, so that a candidate which hangs in both builds is waited for only once.
        let expected = self.run(reference)?;
        if expected.end != End::Exited(0) && expected.end != End::Exited(difference.reference_status) {
            return Err(lost(&format!("its reference build {}", expected.end)));
        }
        let observed = self.run(suspect)?;
        match difference.comparison.symptom(&expected, &observed) {
            Some(symptom) if symptom == difference.symptom => Ok((observed, expected)),
            // A program that prints what it used to return shows the same bug, and shows it better.
            Some(Symptom::Output) if difference.symptom == Symptom::Status => Ok((observed, expected)),
            Some(symptom) => Err(lost(&format!("it {}", symptom.described()))),
            None => Err(lost("both builds give the same result")),
        }
    }

    fn require_repeat(&self, program: &Path, earlier: &RunResult) -> Result<(), Verdict> {
        // A hang has taken the whole time limit already.
        if earlier.end == End::Hung {
            return Ok(());
        }
        if !self.comparer.wrong_result.difference.comparison.agree(earlier, &self.run(program)?) {
            return Err(lost("its result changes from run to run"));
        }
        Ok(())
    }

    fn require_clean(
        &self,
        check: &Check,
        build: Option<&Build>,
        reference: &Path,
        expected: &RunResult,
    ) -> Result<(), Verdict> {
        let finding = match sanitizers::obstacle(check.sanitizer, reference) {
            Some(finding) => finding,
            None => self.finding(check, build, reference, expected)?,
        };
        let name = check.sanitizer.name();
        match finding {
            Finding::Fault(fault) => Err(lost(&format!("{name} finds a fault: {}", fault.what))),
            Finding::Unsure(reason) if check.standing == Standing::Clean => {
                Err(lost(&format!("{name} cannot tell: {reason}")))
            }
            _ => Ok(()),
        }
    }

    fn finding(
        &self,
        check: &Check,
        build: Option<&Build>,
        reference: &Path,
        expected: &RunResult,
    ) -> Result<Finding, Verdict> {
        let comparison = &self.comparer.wrong_result.difference.comparison;
        let checker = Checker { executor: &self.executor(), comparison, expected };
        let run =
            |program: &Path| self.timed(check.sanitizer.name(), || checker.run(check, program, self.cancel));
        let Some(build) = build else { return run(reference) };
        let folder = build.input.write(self.text, self.runner.scratch).map_err(inconclusive)?;
        match self.build(&build.steps, &folder) {
            Ok(_) => run(&program_in(&folder)),
            Err(Verdict::Rejected(_)) => Ok(Finding::Unsure("its build fails".to_owned())),
            Err(verdict) => Err(verdict),
        }
    }

    /// A run on a GPU mostly waits for the driver, so those run side by side. On the host each takes a core.
    fn require_all(&self, conditions: &[Condition]) -> Result<(), Verdict> {
        if self.comparer.wrong_result.execute.device == Device::Host {
            return conditions.iter().try_for_each(|condition| condition());
        }
        std::thread::scope(|scope| {
            let threads: Vec<_> = conditions.iter().map(|condition| scope.spawn(condition)).collect();
            for thread in threads {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            }
            Ok(())
        })
    }

    fn run(&self, program: &Path) -> Result<RunResult, Verdict> {
        self.timed("run", || self.executor().run(program, self.cancel))
    }

    /// Counts the time of a run for `--stats`.
    fn timed<T>(&self, name: &str, run: impl FnOnce() -> Result<T, RunTrouble>) -> Result<T, Verdict> {
        let start = clock::now();
        let result = run();
        self.runner.stats.record_run(name, clock::since(start));
        result.map_err(inconclusive)
    }

    fn executor(&self) -> Executor<'_> {
        let Comparer { wrong_result, launcher, ceiling, .. } = self.comparer;
        Executor {
            execute: &wrong_result.execute,
            scratch: self.runner.scratch,
            launcher: *launcher,
            ceiling: *ceiling,
        }
    }
}

fn program_in(folder: &TempDir) -> PathBuf {
    folder.path().join(PROGRAM)
}

fn lost(reason: &str) -> Verdict {
    tracing::debug!("the candidate is lost: {reason}");
    Verdict::Lost
}

fn inconclusive(trouble: impl ToString) -> Verdict {
    Verdict::Inconclusive(trouble.to_string())
}
