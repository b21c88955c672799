//! Runs searches, and keeps their best result on disk.

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::Result;
use rayon::ThreadPool;
use ustr::UstrSet;

use super::diagnose::Diagnosis;
use super::package::Packager;
use super::reduce::Settings;
use super::session::Session;
use crate::bundle::{Bundle, Completion, File, Workaround};
use crate::lang::{Token, Unit, print};
use crate::oracle::{Oracle, Replay};
use crate::problem::Problem;
use crate::process::Cancel;
use crate::search::{Search, State, Statistics, Stop};
use crate::text::shell_line;

/// A larger result that ran out of time is packaged as it is, since each check of it is slow.
pub const POLISH_UP_TO: usize = 20_000;

pub struct Reducer<'a> {
    pub session: &'a Session<'a>,
    pub settings: &'a Settings,
    pub workers: &'a ThreadPool,
    pub packager: &'a Packager<'a>,
    /// Set by the time limit and by an interrupt.
    pub cancel: Cancel,
    pub statistics: RefCell<Statistics>,
}

/// What one search is about.
pub struct Goal<'a> {
    pub oracle: &'a dyn Oracle,
    pub reserved: &'a UstrSet,
    /// A size that another way of reducing is sure to reach.
    pub worthwhile_below: usize,
    pub save: &'a dyn Fn(&[Token]),
}

impl Reducer<'_> {
    /// Returns results to fall back on, each well smaller than the one before, and the best last.
    pub fn search(&self, start: Arc<State>, goal: &Goal) -> Result<Vec<Arc<State>>> {
        let mut history: Vec<Arc<State>> = Vec::new();
        let mut on_gain = |state: &Arc<State>| {
            self.session.progress.size(state.unit.size());
            (goal.save)(&state.unit.tokens);
            if let [.., older, newer] = &history[..]
                && (newer.unit.size() * 3 > older.unit.size() * 2 || newer.unit.size() > POLISH_UP_TO)
            {
                history.pop();
            }
            history.push(Arc::clone(state));
        };
        on_gain(&start);
        let Goal { oracle, reserved, worthwhile_below, .. } = *goal;
        let search =
            Search { oracle, workers: self.workers, reserved, cancel: &self.cancel, worthwhile_below };
        if let (_, Stop::Trouble(trouble)) = search.run(start, &mut self.statistics.borrow_mut(), on_gain) {
            let next = format!(
                "check disk space and memory; the best result so far is in {}",
                self.packager.folder.path.display()
            );
            let problem =
                Problem::unusable("the compiler keeps failing for a reason that is not the bug", next);
            return Err(problem.with("last seen", trouble).into());
        }
        Ok(history)
    }

    /// Reduces the input of one tool for `stage/`, and gives the command that runs it as `program`.
    /// After the time limit, the input is only checked.
    pub fn stage(&self, unit: Unit, oracle: &Replay, program: &str) -> Option<(File, Vec<String>)> {
        oracle.test(&unit.tokens, &Cancel::default()).is_same_failure().then_some(())?;
        let (reserved, cancel) = (&UstrSet::default(), &self.cancel);
        let search = Search { oracle, workers: self.workers, reserved, cancel, worthwhile_below: usize::MAX };
        let (best, _) = search.run(Arc::new(State::new(unit, 0)), &mut self.statistics.borrow_mut(), |_| {});
        let file = File {
            name: oracle.input.file.clone(),
            text: print(&best.unit.tokens, oracle.input.spelling).text,
        };
        Some((file, [&[program.to_owned()], &oracle.steps[0].invocation.words[1..]].concat()))
    }

    /// Adds the triggers, and the workarounds that `search` confirms on the user's build.
    pub fn add_outcome(
        &self,
        bundle: &mut Bundle,
        triggers: &[Vec<String>],
        original: &Diagnosis,
        search: &dyn Fn(&Diagnosis) -> Result<Vec<Workaround>>,
    ) -> Result<()> {
        bundle.manifest.findings.triggers = triggers.iter().map(|it| shell_line(it)).collect();
        if self.settings.workaround_builds > 0 && !self.cancel.is_set() {
            // The reproducer is of use while the builds run.
            self.packager.deliver(bundle)?;
            self.session.enter("workarounds");
            bundle.manifest.findings.workarounds =
                Some(search(original)?).filter(|it| !it.is_empty() || !self.cancel.is_set());
        }
        Ok(())
    }

    pub fn completion(&self) -> Completion {
        if self.cancel.is_set() { Completion::Partial } else { Completion::Reduced }
    }
}
