//! Runs a candidate through a chain of real tools, of which the last should fail.

use std::io;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use ustr::Ustr;

use super::{Complaint, Ledger, Oracle, Pinned, Verdict, probe};
use crate::driver::nvcc::{self, Step};
use crate::failure::{self, Failure};
use crate::lang::{Printed, Spelling, Token, print, ptx};
use crate::process::{self, Cancel, Ending, Invocation, Limits, Run, Scratch};
use crate::text;

/// Makes the front end as lenient as it is in system headers. Line numbers stay as they were.
pub const SYSTEM_HEADER_MARKER: &str = "# 1 \"preprocessed\" 3\n";

/// How a candidate is written down.
#[derive(Clone)]
pub struct Input {
    pub file: String,
    pub spelling: Spelling,
    pub preamble: &'static str,
}

pub struct Replay<'a> {
    pub input: Input,
    pub steps: Vec<Step>,
    /// Another tool, which must accept the candidate: a front end that crashes early would
    /// never get to see what is wrong with the rest.
    control: Option<Step>,
    pinned: Pinned,
    scratch: &'a Scratch,
    ledger: &'a Ledger,
    cache: Mutex<FxHashMap<blake3::Hash, Verdict>>,
}

impl<'a> Replay<'a> {
    pub fn new(
        input: Input,
        steps: Vec<Step>,
        pinned: Pinned,
        scratch: &'a Scratch,
        ledger: &'a Ledger,
    ) -> Self {
        Self { input, steps, control: None, pinned, scratch, ledger, cache: Mutex::default() }
    }

    pub fn with_control(&self, control: Step) -> Self {
        let copy =
            Self::new(self.input.clone(), self.steps.clone(), self.pinned.clone(), self.scratch, self.ledger);
        Self { control: Some(control), ..copy }
    }

    /// Tests text as it is, with no way to trace complaints back to tokens.
    pub fn test_text(&self, text: &str, cancel: &Cancel) -> Verdict {
        self.test_printed(text, &Printed::default(), cancel)
    }

    /// What the last step fails with, whatever that is.
    pub fn observe(&self, text: &str, cancel: &Cancel) -> io::Result<Option<Failure>> {
        let folder = self.write(text)?;
        let mut failure = None;
        for step in &self.steps {
            failure = self.failure_of(step, folder.path(), cancel)?;
            if failure.is_some() {
                break;
            }
        }
        Ok(failure)
    }

    /// The PTX that the last step would be given.
    pub fn ptx_of(&self, candidate: &[Token], cancel: &Cancel) -> io::Result<Option<String>> {
        let [compiler, assembler] = &self.steps[..] else { return Ok(None) };
        let folder = self.write(&print(candidate, self.input.spelling).text)?;
        let has_compiled = self.run(compiler, folder.path(), cancel, process::run)?.succeeded();
        assembler
            .ptx_input()
            .filter(|_| has_compiled)
            .map(|name| text::read(&folder.path().join(name)))
            .transpose()
    }

    fn test_printed(&self, text: &str, lines: &Printed, cancel: &Cancel) -> Verdict {
        self.cached(&self.steps[0].tool, text, || {
            self.ledger.count_query();
            self.replay(text, lines, cancel).unwrap_or_else(|error| Verdict::Inconclusive(error.to_string()))
        })
    }

    fn replay(&self, text: &str, lines: &Printed, cancel: &Cancel) -> io::Result<Verdict> {
        let folder = self.write(text)?;
        let (last, earlier) = self.steps.split_last().ok_or(io::ErrorKind::InvalidInput)?;
        let mut warnings = Vec::new();
        for step in earlier {
            match judge_success(&self.run(step, folder.path(), cancel, process::run)?, lines) {
                Ok(more) => warnings.extend(more),
                Err(verdict) => return Ok(verdict),
            }
        }
        let rerun = |original: Option<&Invocation>| match original {
            Some(original) => Some(Failure::of(&process::watch(original, &self.limits(cancel)).ok()?)?.0),
            None => self.failure_of(last, folder.path(), cancel).ok()?,
        };
        let run_last = || match self.run(last, folder.path(), cancel, process::watch) {
            Ok(run) => self.judge_failure(&run, lines, cancel, rerun),
            Err(error) => Verdict::Inconclusive(error.to_string()),
        };
        let verdict = match last.ptx_input().filter(|_| !earlier.is_empty()) {
            Some(name) => {
                let ptx = text::read(&folder.path().join(name))?;
                self.refuse_undefined(&ptx)
                    .unwrap_or_else(|| self.cached(&last.tool, &ptx::without_positions(&ptx), run_last))
            }
            None => run_last(),
        };
        let Verdict::SameFailure(more) = verdict else { return Ok(verdict) };
        if let Some(control) = &self.control {
            let verdict = judge_success(&self.run(control, folder.path(), cancel, process::run)?, lines);
            return Ok(verdict.map_or_else(|refusal| refusal, Verdict::SameFailure));
        }
        Ok(Verdict::SameFailure([warnings, more].concat()))
    }

    fn judge_failure(
        &self,
        run: &Run,
        lines: &Printed,
        cancel: &Cancel,
        rerun: impl FnMut(Option<&Invocation>) -> Option<Failure>,
    ) -> Verdict {
        let failure = Failure::of(run).map(|(failure, _)| failure);
        if failure.as_ref().is_some_and(Failure::came_from_outside) {
            return Verdict::Inconclusive("a tool was killed".to_owned());
        }
        if let Some(trouble) = trouble(run) {
            return Verdict::Inconclusive(trouble);
        }
        let (errors, warnings) = complaints(run, lines);
        if failure::errors(&run.output).any(|error| !self.pinned.errors.contains(&error)) {
            return Verdict::Rejected(errors);
        }
        match failure {
            Some(failure) if self.pinned.is_met_by(&failure, rerun) => Verdict::SameFailure(warnings),
            // Reruns that were cut short leave the site's standing open.
            _ if cancel.is_set() => Verdict::Inconclusive("cancelled".to_owned()),
            _ => Verdict::Lost,
        }
    }

    /// A ptxas with the fix would stop at such a call, which one that crashes may never reach.
    fn refuse_undefined(&self, ptx: &str) -> Option<Verdict> {
        let allowed = self.pinned.undefined.as_ref()?;
        let new = ptx::undefined_functions(ptx).into_iter().filter(|name| !allowed.contains(*name));
        let complain =
            |name| Complaint { missing: ptx::Symbol::new(name).own_name(), ..Complaint::default() };
        let complaints: Vec<_> = new.map(complain).collect();
        (!complaints.is_empty()).then_some(Verdict::Rejected(complaints))
    }

    fn cached(&self, tool: &str, input: &str, compute: impl FnOnce() -> Verdict) -> Verdict {
        let key = blake3::Hasher::new().update(tool.as_bytes()).update(input.as_bytes()).finalize();
        if let Some(known) = self.cache().get(&key) {
            self.ledger.record(tool, |totals| totals.cached += 1);
            return known.clone();
        }
        let verdict = compute();
        if !matches!(verdict, Verdict::Inconclusive(_)) {
            self.cache().insert(key, verdict.clone());
        }
        verdict
    }

    fn cache(&self) -> MutexGuard<'_, FxHashMap<blake3::Hash, Verdict>> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn failure_of(&self, step: &Step, folder: &Path, cancel: &Cancel) -> io::Result<Option<Failure>> {
        Ok(Failure::of(&self.run(step, folder, cancel, process::watch)?).map(|(failure, _)| failure))
    }

    fn limits(&self, cancel: &Cancel) -> Limits {
        Limits { timeout: Some(self.pinned.timeout), cancel: cancel.clone() }
    }

    fn write(&self, text: &str) -> io::Result<tempfile::TempDir> {
        let folder = self.scratch.folder()?;
        std::fs::write(
            folder.path().join(&self.input.file),
            text::encode(&[self.input.preamble, text].concat()),
        )?;
        Ok(folder)
    }

    fn run(
        &self,
        step: &Step,
        folder: &Path,
        cancel: &Cancel,
        runner: fn(&Invocation, &Limits) -> io::Result<Run>,
    ) -> io::Result<Run> {
        let mut invocation = step.invocation.clone().with_variable("TMPDIR", folder);
        invocation.directory = folder.to_owned();
        let mut run = runner(&invocation, &self.limits(cancel))?;
        nvcc::complete_from_log(&mut run);
        self.ledger.record(&step.tool, |totals| {
            totals.runs += 1;
            totals.seconds += run.elapsed.as_secs_f64();
        });
        Ok(run)
    }
}

impl Oracle for Replay<'_> {
    fn test(&self, candidate: &[Token], cancel: &Cancel) -> Verdict {
        let printed = print(candidate, self.input.spelling);
        self.test_printed(&printed.text, &printed, cancel)
    }

    fn probes_compiled(&self, probed: &[Token], cancel: &Cancel) -> Option<FxHashSet<usize>> {
        let step = self.steps.iter().chain(&self.control).find_map(Step::with_brief_diagnostics)?;
        // A system header gets no warnings.
        let printed = self.input.preamble.is_empty().then(|| print(probed, self.input.spelling))?;
        let folder = self.write(&[&printed.text, probe::END].concat()).ok()?;
        self.ledger.count_query();
        let run = self.run(&step, folder.path(), cancel, process::run).ok()?;
        matches!(run.ending, Ending::Exited(_)).then(|| probe::compiled(&run.output, probed, &printed))?
    }
}

/// The warnings of a step that must succeed, or the verdict if it did not.
fn judge_success(run: &Run, lines: &Printed) -> Result<Vec<Complaint>, Verdict> {
    if let Some(trouble) = trouble(run) {
        return Err(Verdict::Inconclusive(trouble));
    }
    match complaints(run, lines) {
        (_, warnings) if run.succeeded() => Ok(warnings),
        (errors, _) => Err(Verdict::Rejected(errors)),
    }
}

fn trouble(run: &Run) -> Option<String> {
    match run.ending {
        Ending::TimedOut => Some("a tool ran out of time".to_owned()),
        Ending::Cancelled => Some("cancelled".to_owned()),
        Ending::Signalled(signal) if !process::Fault::is_fault(signal) => {
            Some("a tool was killed".to_owned())
        }
        _ => (!run.succeeded() && failure::is_environment_fault(&run.output))
            .then(|| failure::excerpt(&run.output)),
    }
}

/// The errors, and the warnings.
fn complaints(run: &Run, lines: &Printed) -> (Vec<Complaint>, Vec<Complaint>) {
    let convert = |diagnostic: nvcc::Diagnostic| Complaint {
        place: diagnostic.line.and_then(|line| lines.line(line)),
        context: diagnostic.context.iter().filter_map(|&line| lines.line(line)).collect(),
        missing: diagnostic.missing.as_deref().map(Ustr::from),
        mentioned: diagnostic.mentioned.iter().map(|name| Ustr::from(name)).collect(),
    };
    let (warnings, errors): (Vec<_>, Vec<_>) =
        nvcc::diagnostics(&run.output).into_iter().partition(|it| it.is_warning);
    (errors.into_iter().map(convert).collect(), warnings.into_iter().map(convert).collect())
}
