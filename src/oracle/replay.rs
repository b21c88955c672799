//! Runs a candidate through a chain of real tools, of which the last should fail.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};
use tempfile::TempDir;
use ustr::Ustr;

use super::audit::audit;
use super::judgement::{Judge, KILLED};
use super::runner::{Attention, Runner};
use super::{Audit, CompileError, FailureId, Input, Odds, Oracle, QueryStats, Verdict, probe};
use crate::driver::{Probing, Step};
use crate::failure::Failure;
use crate::lang::{Printed, Spelling, Token, print, ptx};
use crate::process::{Cancel, Invocation, Process, Run, Scratch, clock};
use crate::text;

/// Input that should fail and does not gets this many runs, if they fit into the time.
const SECOND_CHANCES: usize = 16;
const SECOND_CHANCE_TIME: Duration = Duration::from_secs(2);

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
    runner: Runner<'a>,
    cache: Mutex<FxHashMap<blake3::Hash, Verdict>>,
}

impl<'a> Replay<'a> {
    pub fn new(
        input: Input,
        steps: Vec<Step>,
        pinned: FailureId,
        scratch: &'a Scratch,
        ledger: &'a QueryStats,
    ) -> Self {
        let (second_front_end, control, probing, guard) = (None, None, None, None);
        let runner = Runner::new(pinned, scratch, ledger);
        Self { input, steps, second_front_end, control, probing, guard, runner, cache: Mutex::default() }
    }

    /// For steps that need no candidate.
    pub fn of_steps(
        steps: Vec<Step>,
        pinned: FailureId,
        scratch: &'a Scratch,
        ledger: &'a QueryStats,
    ) -> Self {
        Self::new(Input::alone("unused".to_owned(), Spelling::Written), steps, pinned, scratch, ledger)
    }

    /// Tests text as it is, with no way to trace complaints back to tokens.
    pub fn test_text(&self, text: &str, cancel: &Cancel) -> Verdict {
        self.test_printed(text, &Printed::default(), cancel)
    }

    /// Whether every step succeeds, and none shows a failure that exits 0.
    pub fn is_clean(&self, text: &str, cancel: &Cancel) -> bool {
        let (runner, Ok(folder)) = (&self.runner, self.write(text)) else { return false };
        let is_clean = |run: Run| run.succeeded() && runner.pinned.detector.read(&run).is_none();
        let again = self.steps.last().into_iter().cycle().take(runner.pinned.odds().repeats() - 1);
        (self.steps.iter().chain(again))
            .all(|step| runner.run(step, folder.path(), cancel, Attention::Watched).is_ok_and(is_clean))
    }

    /// For input that should fail: the first step that does, whatever it fails with, and its process.
    pub fn observe(&self, text: &str, cancel: &Cancel) -> io::Result<Option<(Failure, Process)>> {
        let (folder, pinned) = (self.write(text)?, &self.runner.pinned);
        let observe = |step: &Step| {
            let run = self.runner.run(step, folder.path(), cancel, Attention::Inspected)?;
            io::Result::Ok(pinned.detector.read(&run).map(|(failure, process)| {
                let mut process = process.clone();
                // Without ptrace, the input is known only if no driver has deleted it.
                let left = step.ptx_input().and_then(|name| text::read(&folder.path().join(name)).ok());
                process.details.ptx = process.details.ptx.or(left);
                (failure, process)
            }))
        };
        let (last, earlier) = self.steps.split_last().ok_or(io::ErrorKind::InvalidInput)?;
        if let Some(seen) = earlier.iter().find_map(|step| observe(step).transpose()) {
            return seen.map(Some);
        }
        let start = clock::now();
        for tried in 1.. {
            if let Some(seen) = observe(last)? {
                if tried > 1 && !pinned.odds().is_flaky() {
                    pinned.set_odds(Odds { tried, shown: 1 });
                }
                return Ok(Some(seen));
            }
            let has_time = tried < SECOND_CHANCES && clock::since(start) < SECOND_CHANCE_TIME;
            if cancel.is_set() || (!has_time && tried >= pinned.odds().repeats()) {
                break;
            }
        }
        Ok(None)
    }

    /// The folder with what the steps write, if they all succeed.
    pub fn build(&self, text: &str, cancel: &Cancel) -> io::Result<Option<TempDir>> {
        let folder = self.write(text)?;
        for step in &self.steps {
            if !self.runner.run(step, folder.path(), cancel, Attention::None)?.succeeded() {
                return Ok(None);
            }
        }
        Ok(Some(folder))
    }

    /// Whether an accepted candidate gets past one more look, which measures nothing.
    pub fn fails_again(&self, accepted: &[Token]) -> bool {
        !matches!(self.uncached(accepted, &Cancel::default()), Verdict::Lost | Verdict::Rejected(_))
    }

    pub fn audit_text(&self, text: &str, cancel: &Cancel) -> Audit {
        // Each run would take the whole threshold, and one near it may fall on either side.
        if self.runner.pinned.failure.exceeds.is_some() {
            return Audit::Holds;
        }
        let audit = audit(text, &self.input, &self.steps, &self.runner, cancel);
        if audit != Audit::Holds {
            self.cache().clear();
        }
        audit
    }

    fn uncached(&self, candidate: &[Token], cancel: &Cancel) -> Verdict {
        let printed = print(candidate, self.input.spelling);
        self.cache().clear();
        self.test_printed(&printed.text, &printed, cancel)
    }

    fn test_printed(&self, text: &str, lines: &Printed, cancel: &Cancel) -> Verdict {
        let ask = || {
            self.runner.ledger.count_query();
            self.replay(text, lines, cancel).unwrap_or_else(|error| Verdict::Inconclusive(error.to_string()))
        };
        self.cached(&self.steps[0].tool, text, || match ask() {
            Verdict::Inconclusive(trouble) if trouble == KILLED => ask(),
            verdict => verdict,
        })
    }

    fn replay(&self, text: &str, lines: &Printed, cancel: &Cancel) -> io::Result<Verdict> {
        let (folder, judge, start) = (self.write(text)?, Judge { input: &self.input, lines }, clock::now());
        let (runner, pinned, timeout) = (&self.runner, &self.runner.pinned, self.runner.usual_timeout());
        let (last, earlier) = self.steps.split_last().ok_or(io::ErrorKind::InvalidInput)?;
        let mut warnings = Vec::new();
        for step in earlier {
            match judge.success(&runner.run_within(timeout, step, folder.path(), cancel, Attention::None)?) {
                Ok(more) => warnings.extend(more),
                Err(verdict) => return Ok(verdict),
            }
        }
        let missing = self.guard.as_ref().map(|guard| guard(folder.path())).unwrap_or_default();
        if !missing.is_empty() {
            return Ok(Verdict::Rejected(
                missing
                    .into_iter()
                    .map(|missing| CompileError { missing, ..CompileError::default() })
                    .collect(),
            ));
        }
        let rerun = |original: Option<&Invocation>| {
            let step = original.map_or(last.clone(), |it| Step::new(it.clone()));
            Some(pinned.detector.read(&runner.run(&step, folder.path(), cancel, Attention::Watched).ok()?)?.0)
        };
        let prepared = clock::since(start);
        let run_in =
            |folder: &TempDir| runner.run_within(timeout, last, folder.path(), cancel, Attention::Watched);
        // A script may stumble over what it has left behind.
        let run = || if pinned.is_for_script() { run_in(&self.write(text)?) } else { run_in(&folder) };
        let run_once = || match run() {
            Ok(run) => {
                let verdict = judge.failure(&run, pinned, cancel, rerun);
                if verdict.is_same_failure() {
                    runner.note_failing_query(prepared + run.elapsed);
                }
                verdict
            }
            Err(error) => Verdict::Inconclusive(error.to_string()),
        };
        let run_last = || pinned.settled(run_once);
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
            let verdict = judge.success(&runner.run(step, folder.path(), cancel, Attention::None)?);
            return Ok(verdict.map_or_else(|refusal| refusal, Verdict::SameFailure));
        }
        Ok(Verdict::SameFailure([warnings, more].concat()))
    }

    /// A ptxas with the fix would stop at such a call, which one that crashes may never reach.
    fn refuse_undefined(&self, ptx: &str) -> Option<Verdict> {
        let allowed = self.runner.pinned.undefined.as_ref()?;
        let new = ptx::undefined_functions(ptx).into_iter().filter(|name| !allowed.contains(*name));
        let complain =
            |name| CompileError { missing: ptx::Symbol::new(name).own_name(), ..CompileError::default() };
        let complaints: Vec<_> = new.map(complain).collect();
        (!complaints.is_empty()).then_some(Verdict::Rejected(complaints))
    }

    fn cached(&self, tool: &str, input: &str, compute: impl FnOnce() -> Verdict) -> Verdict {
        let key = blake3::Hasher::new().update(tool.as_bytes()).update(input.as_bytes()).finalize();
        if let Some(known) = self.cache().get(&key) {
            self.runner.ledger.record_cached(tool);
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

    fn write(&self, text: &str) -> io::Result<TempDir> {
        self.input.write(text, self.runner.scratch)
    }
}

impl Oracle for Replay<'_> {
    fn test(&self, candidate: &[Token], cancel: &Cancel) -> Verdict {
        let printed = print(candidate, self.input.spelling);
        let verdict = self.test_printed(&printed.text, &printed, cancel);
        let control = self.control.as_ref().filter(|_| verdict.is_same_failure());
        control.map(|it| it.test(candidate, cancel)).filter(|it| !it.is_same_failure()).unwrap_or(verdict)
    }

    fn audit(&self, accepted: &[Token], cancel: &Cancel) -> Audit {
        self.audit_text(&print(accepted, self.input.spelling).text, cancel)
    }

    fn can_judge(&self, accepted: &[Token], cancel: &Cancel) -> bool {
        self.runner.forget_pace();
        !matches!(self.uncached(accepted, cancel), Verdict::Inconclusive(_))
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
        let folder = self.write(&printed.text).ok()?;
        self.runner.ledger.count_query();
        probe::compiled(
            *style,
            &self.runner.run(step, folder.path(), cancel, Attention::None).ok()?,
            &framed,
            &printed,
        )
    }
}
