//! The oracle that runs real tools: a candidate goes through a chain of steps, of which the last should fail.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use super::audit::Auditor;
use super::cache::VerdictCache;
use super::comparer::{Candidate, Comparer};
use super::heap_watch::HeapWatch;
use super::input::Input;
use super::judgement::{Judge, KILLED, trouble};
use super::kept_candidates::KeptCandidates;
use super::link_guard::LinkGuard;
use super::link_steps;
use super::objects::Objects;
use super::odds::Odds;
use super::probe::{self, Fact};
use super::runner::{Attention, Runner};
use super::verdict::{Audit, CompileError, Oracle, Verdict};
use crate::case::{Definitions, Link};
use crate::driver::{HostCheck, Probing, Product, Step};
use crate::failure::Failure;
use crate::lang::{Printed, Token, print, ptx};
use crate::process::{Cancel, HeapFill, Invocation, Process, clock, poisoned};
use crate::text;

/// Input that should fail and does not gets this many runs, if they fit into `SECOND_CHANCE_TIME`.
const SECOND_CHANCES: usize = 16;
const SECOND_CHANCE_TIME: Duration = Duration::from_secs(2);

pub struct Replay<'a> {
    pub input: Input,
    pub steps: Vec<Step>,
    /// A second compiler that checks each candidate. A front end that crashes never sees the errors
    /// later in the file.
    pub(super) second_front_end: Option<Step>,
    /// Makes sure that the host compiler refuses only what nvcc made of a candidate, and not the candidate.
    pub(super) host_check: Option<HostCheck>,
    /// The command of `--passes-with`, which must accept the candidate too.
    pub must_pass: Option<Box<Replay<'a>>>,
    /// The step that reports which templates are instantiated.
    pub(super) probing: Option<(Probing, Step)>,
    /// This is told of each candidate that compiles cleanly, and of a failure that comes and goes.
    pub heap_watch: Option<&'a HeapWatch>,
    link_guard: Option<LinkGuard>,
    /// For a wrong result, this takes over: the steps then only build the suspect.
    pub(super) comparer: Option<Box<Comparer<'a>>>,
    pub(super) kept_candidates: Option<&'a KeptCandidates>,
    runner: Runner<'a>,
    cache: VerdictCache,
}

/// One candidate on its way through the steps.
struct Query<'a> {
    text: &'a str,
    folder: Arc<TempDir>,
    judge: Judge<'a>,
    cancel: &'a Cancel,
    timeout: Duration,
}

impl Oracle for Replay<'_> {
    fn test(&self, candidate: &[Token], cancel: &Cancel) -> Verdict {
        let printed = print(candidate, self.input.spelling);
        let verdict = self.test_printed(&printed.text, &printed, cancel);
        let (Verdict::SameFailure(warnings), Some(must_pass)) = (&verdict, &self.must_pass) else {
            return verdict;
        };
        match must_pass.test(candidate, cancel) {
            // The user's other command may know warnings that the failing one lacks.
            Verdict::SameFailure(more) => Verdict::SameFailure([warnings.clone(), more].concat()),
            refusal => refusal,
        }
    }

    fn audit(&self, accepted: &[Token], cancel: &Cancel) -> Audit {
        self.audit_text(&print(accepted, self.input.spelling).text, cancel)
    }

    fn can_judge(&self, accepted: &[Token], cancel: &Cancel) -> bool {
        self.runner.forget_recent_times();
        !matches!(self.test_uncached(accepted, cancel), Verdict::Inconclusive(_))
    }

    fn answers_probes(&self) -> bool {
        self.probing.is_some()
    }

    fn facts(&self, probed: &[Token], cancel: &Cancel) -> Option<Vec<Fact>> {
        let (style, step) = self.probing.as_ref()?;
        let text = probe::framed(*style, self.input.preamble, &print(probed, self.input.spelling).text);
        let folder = self.write(&text).ok()?;
        self.runner.stats.count_query();
        let run = self.runner.run(step, folder.path(), cancel, Attention::None).ok()?;
        // A front end that crashes has still answered, but one that was stopped has not.
        if trouble(&run).is_some() {
            return None;
        }
        probe::facts_in(*style, &run.output)
    }

    fn front_end_errors(&self, code: &[Token], cancel: &Cancel) -> Option<Vec<CompileError>> {
        let (_, own_front_end) = self.probing.as_ref()?;
        // A front end that crashes would not get far, and each candidate must satisfy the second one too.
        let step = self.second_front_end.as_ref().unwrap_or(own_front_end);
        let printed = print(code, self.input.spelling);
        let folder = self.write(&printed.text).ok()?;
        self.runner.stats.count_query();
        let run = self.runner.run(step, folder.path(), cancel, Attention::None).ok()?;
        match (Judge { input: &self.input, printed: &printed }).earlier_step(&run) {
            Err(Verdict::Rejected(errors)) => Some(errors),
            _ => None,
        }
    }
}

impl<'a> Replay<'a> {
    pub(super) fn new(input: Input, steps: Vec<Step>, runner: Runner<'a>) -> Self {
        Self {
            input,
            steps,
            second_front_end: None,
            host_check: None,
            must_pass: None,
            probing: None,
            heap_watch: None,
            link_guard: None,
            comparer: None,
            kept_candidates: None,
            runner,
            cache: VerdictCache::default(),
        }
    }

    /// Makes the link the last step. An object that is not among `built` is read from the candidate's folder.
    pub(super) fn append_link(&mut self, link: &Link, built: &Objects, definitions: Option<Definitions>) {
        self.steps.extend(link_steps::of(link, |input| text::from_os(built.place_of(input))));
        let mut device_code = Vec::new();
        if link.product == Product::DeviceCode {
            device_code = link.inputs.iter().map(|input| built.place_of(input)).collect();
        }
        self.link_guard = Some(LinkGuard { device_code, allowed: link.unresolved.clone(), definitions });
    }

    /// Tests text as it is. The errors of the verdict have no places, because there are no tokens.
    pub fn test_text(&self, text: &str, cancel: &Cancel) -> Verdict {
        self.test_printed(text, &Printed::default(), cancel)
    }

    /// Runs an accepted candidate once more. Unlike an audit, this leaves the measured rate alone.
    pub fn fails_again(&self, accepted: &[Token]) -> bool {
        !matches!(self.test_uncached(accepted, &Cancel::default()), Verdict::Lost | Verdict::Rejected(_))
    }

    pub fn audit_text(&self, text: &str, cancel: &Cancel) -> Audit {
        // Each run of a hang takes the whole threshold, and one near it may fall on either side.
        if self.runner.expected.failure().is_some_and(|failure| failure.exceeds.is_some()) {
            return Audit::Holds;
        }
        // Both programs of an accepted candidate have repeated their results already.
        if self.comparer.is_some() {
            return Audit::Holds;
        }
        let auditor = Auditor { input: &self.input, steps: &self.steps, runner: &self.runner, cancel };
        let audit = auditor.audit(text);
        if audit != Audit::Holds {
            self.cache.clear();
        }
        // A crash on freed memory often comes and goes, because the addresses in the heap change from run to run.
        if let Some(watch) = self.heap_watch
            && self.runner.history.odds().is_flaky()
        {
            watch.suspect_heap();
        }
        audit
    }

    /// Whether every step succeeds, and none shows a failure that exits 0.
    pub fn is_clean(&self, text: &str, cancel: &Cancel) -> bool {
        let Ok(folder) = self.write(text) else { return false };
        let is_clean = |step: &Step| match self.runner.run(step, folder.path(), cancel, Attention::Watched) {
            Ok(run) => run.succeeded() && self.runner.failure_in(&run).is_none(),
            Err(_) => false,
        };
        let Some((last, earlier)) = self.steps.split_last() else { return true };
        let repeats = self.runner.history.odds().repeats();
        earlier.iter().all(is_clean) && (0..repeats).all(|_| is_clean(last))
    }

    /// Runs input that should fail, and returns the first failure of any kind with its process.
    pub fn observe(&self, text: &str, cancel: &Cancel) -> io::Result<Option<(Failure, Process)>> {
        let folder = self.write(text)?;
        let (last, earlier) = self.steps.split_last().ok_or(io::ErrorKind::InvalidInput)?;
        for step in earlier {
            if let Some(seen) = self.observe_step(step, &folder, cancel)? {
                return Ok(Some(seen));
            }
        }
        let history = &self.runner.history;
        let start = clock::now();
        for tried in 1.. {
            if let Some(seen) = self.observe_step(last, &folder, cancel)? {
                if tried > 1 && !history.odds().is_flaky() {
                    history.set_odds(Odds { tried, shown: 1 });
                }
                return Ok(Some(seen));
            }
            let has_time = tried < SECOND_CHANCES && clock::since(start) < SECOND_CHANCE_TIME;
            if cancel.is_set() || (!has_time && tried >= history.odds().repeats()) {
                break;
            }
        }
        Ok(None)
    }

    /// Returns the folder with all that the steps wrote, if they all succeed.
    pub fn build(&self, text: &str, cancel: &Cancel) -> io::Result<Option<TempDir>> {
        let folder = self.write(text)?;
        for step in &self.steps {
            if !self.runner.run(step, folder.path(), cancel, Attention::None)?.succeeded() {
                return Ok(None);
            }
        }
        Ok(Some(folder))
    }

    fn observe_step(
        &self,
        step: &Step,
        folder: &TempDir,
        cancel: &Cancel,
    ) -> io::Result<Option<(Failure, Process)>> {
        let run = self.runner.run(step, folder.path(), cancel, Attention::Inspected)?;
        let Some((failure, process)) = self.runner.failure_in(&run) else { return Ok(None) };
        let mut process = process.clone();
        // Without ptrace, the input of ptxas is known only if no driver has deleted it.
        if process.details.ptx.is_none()
            && let Some(name) = step.ptx_input()
        {
            process.details.ptx = text::read(&folder.path().join(name)).ok();
        }
        Ok(Some((failure, process)))
    }

    fn test_uncached(&self, candidate: &[Token], cancel: &Cancel) -> Verdict {
        let printed = print(candidate, self.input.spelling);
        self.cache.clear();
        self.test_printed(&printed.text, &printed, cancel)
    }

    fn test_printed(&self, text: &str, printed: &Printed, cancel: &Cancel) -> Verdict {
        self.cache.get_or_compute(&self.steps[0].tool, text, self.runner.stats, || {
            match self.ask(text, printed, cancel) {
                // The kernel may have killed the tool for the memory that another one took.
                Verdict::Inconclusive(trouble) if trouble == KILLED => self.ask(text, printed, cancel),
                verdict => verdict,
            }
        })
    }

    fn ask(&self, text: &str, printed: &Printed, cancel: &Cancel) -> Verdict {
        self.runner.stats.count_query();
        let verdict = self.run_steps(text, printed, cancel).unwrap_or_else(inconclusive);
        if let Some(kept) = self.kept_candidates {
            kept.keep(&self.input, text, &verdict);
        }
        verdict
    }

    fn run_steps(&self, text: &str, printed: &Printed, cancel: &Cancel) -> io::Result<Verdict> {
        let query = Query {
            text,
            folder: Arc::new(self.write(text)?),
            judge: Judge { input: &self.input, printed },
            cancel,
            timeout: self.runner.usual_timeout(),
        };
        if let Some(comparer) = &self.comparer {
            let candidate = Candidate { comparer, text, judge: &query.judge, runner: &self.runner, cancel };
            return Ok(candidate.verdict(&self.steps, query.folder));
        }
        let folder = query.folder.path();
        let start = clock::now();
        let (last, earlier) = self.steps.split_last().ok_or(io::ErrorKind::InvalidInput)?;
        let mut warnings = Vec::new();
        for step in earlier {
            let run = self.runner.run_within(query.timeout, step, folder, cancel, Attention::None)?;
            match query.judge.earlier_step(&run) {
                Ok(more) => warnings.extend(more),
                Err(verdict) => return Ok(verdict),
            }
        }
        if let Some(guard) = &self.link_guard {
            let errors = guard.errors(text, folder);
            if !errors.is_empty() {
                return Ok(Verdict::Rejected(errors));
            }
        }
        match self.run_last_step(last, &query, clock::since(start))? {
            Verdict::SameFailure(more) => warnings.extend(more),
            refusal => return Ok(refusal),
        }
        if let Some(step) = &self.second_front_end {
            let run = self.runner.run(step, folder, cancel, Attention::None)?;
            match query.judge.earlier_step(&run) {
                Ok(of_second) => warnings = of_second,
                Err(verdict) => return Ok(verdict),
            }
        }
        if let Some(check) = &self.host_check
            && let Some(id) = self.runner.expected.failure_id()
        {
            check.prepare(folder)?;
            let run = self.runner.run(&check.step, folder, cancel, Attention::None)?;
            match query.judge.host_check(&run, id) {
                Ok(more) => warnings.extend(more),
                Err(verdict) => return Ok(verdict),
            }
        }
        Ok(Verdict::SameFailure(warnings))
    }

    /// `preparation` is the time that the earlier steps took.
    fn run_last_step(&self, last: &Step, query: &Query, preparation: Duration) -> io::Result<Verdict> {
        let run_once = || self.run_last_step_once(last, query, preparation).unwrap_or_else(inconclusive);
        let run_until_sure = || self.runner.history.settled_verdict(run_once);
        let Some(ptx_name) = last.ptx_input() else { return Ok(run_until_sure()) };
        if self.steps.len() == 1 {
            return Ok(self.refusal_of_undefined_calls(query.text).unwrap_or_else(run_until_sure));
        }
        let ptx = text::read(&query.folder.path().join(ptx_name))?;
        if let Some(refusal) = self.refusal_of_undefined_calls(&ptx) {
            return Ok(refusal);
        }
        // Many edits leave the PTX as it was, and then ptxas need not run.
        let key = ptx::without_positions(&ptx);
        Ok(self.cache.get_or_compute(&last.tool, &key, self.runner.stats, run_until_sure))
    }

    fn run_last_step_once(&self, last: &Step, query: &Query, preparation: Duration) -> io::Result<Verdict> {
        let runner = &self.runner;
        let own_folder = if runner.needs_fresh_folders() {
            Arc::new(self.write(query.text)?)
        } else {
            Arc::clone(&query.folder)
        };
        let folder = own_folder.path();
        let run = runner.run_within(query.timeout, last, folder, query.cancel, Attention::Watched)?;
        let rerun = |original: Option<&Invocation>, fill: HeapFill| {
            let mut step = original.map_or_else(|| last.clone(), |original| Step::new(original.clone()));
            step.invocation = fill.applied_to(step.invocation);
            let again = runner.run(&step, folder, query.cancel, Attention::Watched).ok()?;
            runner.failure_in(&again).map(|(failure, _)| failure)
        };
        let verdict = match runner.expected.failure_id() {
            Some(id) => query.judge.failing_step(&run, id, &runner.history, query.cancel, rerun),
            None => query.judge.script(&run),
        };
        if let Some(watch) = self.heap_watch
            && run.succeeded()
        {
            let poisoned_step = Step { invocation: poisoned(last.invocation.clone()), ..last.clone() };
            watch.note_clean_run(
                || self.shows_known_crash(&poisoned_step, query),
                || self.shows_known_crash(last, query),
            );
        }
        if verdict.is_same_failure() {
            runner.note_failing_query(preparation + run.elapsed);
            if runner.expected.failure().is_some_and(|failure| failure.site.is_some()) {
                runner.history.note_failing_run(&last.invocation, Arc::clone(&own_folder));
            }
        }
        Ok(verdict)
    }

    /// Runs a step once. Unlike a verdict, this never takes a new fault site for the user's bug.
    fn shows_known_crash(&self, step: &Step, query: &Query) -> bool {
        let runner = &self.runner;
        let Some(id) = runner.expected.failure_id() else { return false };
        let run =
            runner.run_within(query.timeout, step, query.folder.path(), query.cancel, Attention::Watched);
        let Ok(run) = run else { return false };
        runner.failure_in(&run).is_some_and(|(seen, _)| runner.history.is_known(id, &seen))
    }

    /// Refuses PTX that calls a function which an edit has removed. A ptxas that crashes may never reach
    /// the call, but a release with the fix would stop at it, and the reproducer would look invalid.
    fn refusal_of_undefined_calls(&self, ptx: &str) -> Option<Verdict> {
        let allowed = self.runner.expected.failure_id()?.allowed_undefined.as_ref()?;
        let mut errors = Vec::new();
        for name in ptx::undefined_functions(ptx) {
            if !allowed.contains(name) {
                errors.push(CompileError::undefined(ptx::Symbol::new(name).own_name()));
            }
        }
        if errors.is_empty() { None } else { Some(Verdict::Rejected(errors)) }
    }

    fn write(&self, text: &str) -> io::Result<TempDir> {
        self.input.write(text, self.runner.scratch)
    }
}

fn inconclusive(error: io::Error) -> Verdict {
    Verdict::Inconclusive(error.to_string())
}
