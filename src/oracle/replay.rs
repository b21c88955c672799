//! Runs a candidate through a chain of real tools, of which the last should fail.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use tempfile::TempDir;
use ustr::Ustr;

use super::judgement::Judge;
use super::{Complaint, Input, Ledger, Oracle, Pinned, Verdict, probe};
use crate::driver::{self, Probing, Step};
use crate::failure::{Detector, Failure};
use crate::lang::{Printed, Spelling, Token, print, ptx};
use crate::process::{self, Cancel, Invocation, Limits, Process, Run, Scratch};
use crate::text;

/// Looks at a candidate's folder before the last step, and names each thing that has gone missing.
pub type Guard = Arc<dyn Fn(&Path) -> Vec<Option<Ustr>> + Send + Sync>;

pub struct Replay<'a> {
    pub input: Input,
    pub steps: Vec<Step>,
    /// Another tool, which must accept the same file: a front end that crashes early would
    /// never get to see what is wrong with the rest.
    pub second_front_end: Option<Step>,
    /// The user's own command, which must accept the candidate too.
    pub control: Option<Box<Replay<'a>>>,
    pub probing: Option<(Probing, Step)>,
    pub guard: Option<Guard>,
    pinned: Pinned,
    scratch: &'a Scratch,
    ledger: &'a Ledger,
    cache: Mutex<FxHashMap<blake3::Hash, Verdict>>,
}

/// How closely a step is followed.
#[derive(Clone, Copy, PartialEq)]
enum Attention {
    None,
    Watched,
    Inspected,
}

impl<'a> Replay<'a> {
    pub fn new(
        input: Input,
        steps: Vec<Step>,
        pinned: Pinned,
        scratch: &'a Scratch,
        ledger: &'a Ledger,
    ) -> Self {
        let (second_front_end, control, probing, guard) = (None, None, None, None);
        Self {
            input,
            steps,
            second_front_end,
            control,
            probing,
            guard,
            pinned,
            scratch,
            ledger,
            cache: Mutex::default(),
        }
    }

    /// For steps that need no candidate.
    pub fn of_steps(steps: Vec<Step>, pinned: Pinned, scratch: &'a Scratch, ledger: &'a Ledger) -> Self {
        Self::new(Input::alone("unused".to_owned(), Spelling::Written), steps, pinned, scratch, ledger)
    }

    /// Whether every step succeeds, and none shows a failure that exits 0.
    pub fn is_clean(&self, text: &str, cancel: &Cancel) -> bool {
        let Ok(folder) = self.input.write(text, self.scratch) else { return false };
        let is_clean = |run: Run| run.succeeded() && self.pinned.detector.read(&run).is_none();
        self.steps
            .iter()
            .all(|step| self.run(step, folder.path(), cancel, Attention::Watched).is_ok_and(is_clean))
    }

    /// Tests text as it is, with no way to trace complaints back to tokens.
    pub fn test_text(&self, text: &str, cancel: &Cancel) -> Verdict {
        self.test_printed(text, &Printed::default(), cancel)
    }

    /// The first step that fails, whatever it fails with, and the process that does.
    pub fn observe(&self, text: &str, cancel: &Cancel) -> io::Result<Option<(Failure, Process)>> {
        let folder = self.input.write(text, self.scratch)?;
        for step in &self.steps {
            let run = self.run(step, folder.path(), cancel, Attention::Inspected)?;
            if let Some((failure, process)) = self.pinned.detector.read(&run) {
                let mut process = process.clone();
                // Without ptrace, the input is known only if no driver has deleted it.
                let left = step.ptx_input().and_then(|name| text::read(&folder.path().join(name)).ok());
                process.details.ptx = process.details.ptx.or(left);
                return Ok(Some((failure, process)));
            }
        }
        Ok(None)
    }

    /// The folder with what the steps write, if they all succeed.
    pub fn build(&self, text: &str, cancel: &Cancel) -> io::Result<Option<TempDir>> {
        let folder = self.input.write(text, self.scratch)?;
        for step in &self.steps {
            if !self.run(step, folder.path(), cancel, Attention::None)?.succeeded() {
                return Ok(None);
            }
        }
        Ok(Some(folder))
    }

    fn test_printed(&self, text: &str, lines: &Printed, cancel: &Cancel) -> Verdict {
        self.cached(&self.steps[0].tool, text, || {
            self.ledger.count_query();
            self.replay(text, lines, cancel).unwrap_or_else(|error| Verdict::Inconclusive(error.to_string()))
        })
    }

    fn replay(&self, text: &str, lines: &Printed, cancel: &Cancel) -> io::Result<Verdict> {
        let (folder, judge) = (self.input.write(text, self.scratch)?, Judge { input: &self.input, lines });
        let (last, earlier) = self.steps.split_last().ok_or(io::ErrorKind::InvalidInput)?;
        let mut warnings = Vec::new();
        for step in earlier {
            match judge.success(&self.run(step, folder.path(), cancel, Attention::None)?) {
                Ok(more) => warnings.extend(more),
                Err(verdict) => return Ok(verdict),
            }
        }
        let missing = self.guard.as_ref().map(|guard| guard(folder.path())).unwrap_or_default();
        if !missing.is_empty() {
            return Ok(Verdict::Rejected(
                missing.into_iter().map(|missing| Complaint { missing, ..Complaint::default() }).collect(),
            ));
        }
        let rerun = |original: Option<&Invocation>| {
            let step = original.map_or(last.clone(), |it| Step::new(it.clone()));
            Some(
                self.pinned
                    .detector
                    .read(&self.run(&step, folder.path(), cancel, Attention::Watched).ok()?)?
                    .0,
            )
        };
        let run_last = || match self.run(last, folder.path(), cancel, Attention::Watched) {
            Ok(run) => judge.failure(&run, &self.pinned, cancel, rerun),
            Err(error) => Verdict::Inconclusive(error.to_string()),
        };
        let verdict = match last.ptx_input() {
            Some(_) if earlier.is_empty() => self.refuse_undefined(text).unwrap_or_else(run_last),
            Some(name) => {
                let ptx = text::read(&folder.path().join(name))?;
                self.refuse_undefined(&ptx)
                    .unwrap_or_else(|| self.cached(&last.tool, &ptx::without_positions(&ptx), run_last))
            }
            None => run_last(),
        };
        let Verdict::SameFailure(more) = verdict else { return Ok(verdict) };
        if let Some(step) = &self.second_front_end {
            let verdict = judge.success(&self.run(step, folder.path(), cancel, Attention::None)?);
            return Ok(verdict.map_or_else(|refusal| refusal, Verdict::SameFailure));
        }
        Ok(Verdict::SameFailure([warnings, more].concat()))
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

    fn run(&self, step: &Step, folder: &Path, cancel: &Cancel, attention: Attention) -> io::Result<Run> {
        let mut invocation = step.invocation.clone();
        // One of the user's own commands has its folder, and writes elsewhere.
        if invocation.directory.as_os_str().is_empty() {
            invocation =
                Invocation { directory: folder.to_owned(), ..invocation }.with_variable("TMPDIR", folder);
        }
        let limits = Limits {
            timeout: Some(self.pinned.timeout),
            cancel: cancel.clone(),
            watchdog: self.pinned.detector.watchdog(),
            inspects: attention == Attention::Inspected,
        };
        // A user's script may start a debugger, which a traced process cannot have.
        let is_script = matches!(self.pinned.detector, Detector::Success) && attention == Attention::Watched;
        let runner = if attention == Attention::None || is_script { process::run } else { process::watch };
        let mut run = runner(&invocation, &limits)?;
        driver::complete_from_log(&mut run);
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
        let verdict = self.test_printed(&printed.text, &printed, cancel);
        let control = self.control.as_ref().filter(|_| verdict.is_same_failure());
        control.map(|it| it.test(candidate, cancel)).filter(|it| !it.is_same_failure()).unwrap_or(verdict)
    }

    fn probing(&self) -> Option<Probing> {
        // cicc gives a system header no warnings.
        self.probing
            .as_ref()
            .map(|it| it.0)
            .filter(|&it| it != Probing::Edg || self.input.preamble.is_empty())
    }

    fn probes_compiled(&self, probed: &[Token], cancel: &Cancel) -> Option<FxHashSet<usize>> {
        let (style, step) = self.probing.as_ref()?;
        let framed = probe::framed(*style, probed);
        let printed = print(&framed, self.input.spelling);
        let folder = self.input.write(&printed.text, self.scratch).ok()?;
        self.ledger.count_query();
        probe::compiled(
            *style,
            &self.run(step, folder.path(), cancel, Attention::None).ok()?,
            &framed,
            &printed,
        )
    }
}
