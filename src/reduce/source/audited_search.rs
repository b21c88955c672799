//! Runs the search on one source, and guards its result against a failure that comes and goes.

use std::sync::Arc;

use anyhow::Result;

use crate::case::{FileId, SourceProgress, TestCase, TextForm};
use crate::context::Context;
use crate::oracle::{Audit, Both, JoinedOracle, Oracle};
use crate::problem::Problem;
use crate::process::Cancel;
use crate::search::{EditLimits, Search, State, Stop};

/// A larger unit is slow to test, and takes much memory to keep.
pub const LARGE_UNIT: usize = 20_000;
/// How often a search goes on after an audit has found fault with its result.
const MAX_CORRECTIONS: usize = 5;

pub struct AuditedSearch<'a> {
    pub case: &'a TestCase,
    pub id: FileId,
    /// This is set if the unit that is searched stands for several sources. `id` is then one of them, and
    /// `fast` is this same oracle.
    pub joined: Option<JoinedOracle<'a>>,
    /// The case's checked fast oracle. Workers on other machines build the same one for themselves.
    pub fast: &'a dyn Oracle,
    /// An oracle that must accept every gain too.
    pub second: Option<&'a dyn Oracle>,
    /// The size of the sources before preprocessing. A search that stalls above it is given up.
    pub worthwhile_below: usize,
    /// Stops the search. It is the flag of the context, or a branch of that.
    pub cancel: &'a Cancel,
    pub context: &'a Context<'a>,
}

/// The best result, and earlier ones to fall back on. Each is well smaller than the one before it.
pub struct Results {
    states: Vec<Arc<State>>,
}

impl Results {
    pub fn starting_with(start: Arc<State>) -> Self {
        Self { states: vec![start] }
    }

    pub fn best(&self) -> &Arc<State> {
        self.states.last().expect("the start is never removed")
    }

    pub fn has_gain(&self) -> bool {
        self.states.len() > 1
    }

    pub fn smallest_first(&self) -> impl Iterator<Item = &Arc<State>> {
        self.states.iter().rev()
    }

    /// Adds the gains of a search that started from the best of these results.
    pub fn extend(&mut self, later: Self) {
        for gain in later.states.into_iter().skip(1) {
            self.push(gain);
        }
    }

    pub fn push(&mut self, gain: Arc<State>) {
        if let [.., older, newer] = &self.states[..] {
            let is_close_to_older = newer.unit.size() * 3 > older.unit.size() * 2;
            if is_close_to_older || newer.unit.size() > LARGE_UNIT {
                self.states.pop();
            }
        }
        self.states.push(gain);
    }

    /// Drops the best result, and each one before it until one passes the test. The start always stays.
    fn roll_back(&mut self, passes: impl Fn(&State) -> bool) {
        self.states.pop();
        while self.has_gain() && !passes(self.best()) {
            self.states.pop();
        }
    }
}

impl AuditedSearch<'_> {
    /// Measures the failure's rate before and after. A result that turns out not to fail is rolled back.
    pub fn run(&self, start: Arc<State>) -> Result<Results> {
        self.report_gain(&start);
        let odds = self.context.oracles.history.odds();
        let is_known_to_be_steady = odds.tried > 0 && !odds.is_flaky();
        if !is_known_to_be_steady && self.audit(&start) == Audit::TurnedFlaky {
            self.note_rate();
        }
        let mut results = Results::starting_with(start);
        for _ in 0..=MAX_CORRECTIONS {
            self.search_on(&mut results)?;
            match self.audit(results.best()) {
                // Edits that were refused after a single run get another chance.
                Audit::TurnedFlaky => self.note_rate(),
                Audit::Wrong if results.has_gain() => {
                    self.context
                        .session
                        .progress
                        .note("a result was accepted by a fluke, and is rolled back");
                    results.roll_back(|state| self.audit(state) != Audit::Wrong);
                    self.report_gain(results.best());
                }
                _ => break,
            }
        }
        Ok(results)
    }

    /// The case with `state` as the raw text of the source that is searched.
    pub fn case_with(&self, state: &State) -> TestCase {
        if let Some(joined) = self.joined {
            return joined.sources.case_with(self.case, &state.unit);
        }
        let mut case = self.case.clone();
        let source = case.source_mut(self.id);
        source.unit = Arc::clone(&state.unit);
        source.warnings = Some(state.warnings);
        source.form = TextForm::Raw;
        source.progress = SourceProgress::Searching;
        case
    }

    fn search_on(&self, results: &mut Results) -> Result<()> {
        let Context { session, fleet, oracles, workers, statistics, .. } = self.context;
        let start = Arc::clone(results.best());
        let (sources, local) = match self.joined {
            Some(joined) => (joined.sources.files.clone(), joined.of_files),
            None => (vec![self.id], self.fast),
        };
        fleet.open_search(&self.case_with(&start), &sources, &oracles.history);
        let anywhere = fleet.oracle(local, workers.current_num_threads(), &session.query_stats);
        // A joined unit is split here, because only this process knows the identities of its tokens.
        let joined = self.joined.map(|joined| joined.asking(&anywhere));
        let first = joined.as_ref().map_or(&anywhere as &dyn Oracle, |joined| joined);
        let both = self.second.map(|second| Both { first, second });
        let search = Search {
            oracle: both.as_ref().map_or(first, |both| both),
            width: &|| anywhere.width(),
            edit_limits: EditLimits {
                reserved: &self.case.source(self.id).prelude_names,
                is_assembled: self.is_assembled(),
            },
            cancel: self.cancel,
            worthwhile_below: self.worthwhile_below,
        };
        let on_gain = |state: &Arc<State>| {
            self.report_gain(state);
            fleet.pass_on_news(session.progress);
            results.push(Arc::clone(state));
        };
        let (_, stop) = search.run(start, &mut statistics.borrow_mut(), on_gain);
        fleet.pass_on_news(session.progress);
        if let Stop::Trouble(trouble) = stop {
            let what = "the compiler keeps failing for a reason that is not the bug";
            return Err(Problem::passing(what, "check disk space and memory")
                .with("last seen", trouble)
                .into());
        }
        Ok(())
    }

    /// A library that compiles at run time does not say which of its parts has failed, so it does not count.
    fn is_assembled(&self) -> bool {
        let fails_in_ptxas =
            self.case.compile(self.id).is_some_and(|compile| compile.recipe.failing_tool == "ptxas");
        fails_in_ptxas || self.case.link().is_some()
    }

    fn audit(&self, state: &State) -> Audit {
        self.fast.audit(&state.unit.tokens, self.cancel)
    }

    fn report_gain(&self, state: &State) {
        (self.context.on_gain)(&self.case_with(state));
    }

    fn note_rate(&self) {
        let odds = self.context.oracles.history.odds();
        self.context.session.progress.note(&format!(
            "the failure comes and goes: it shows in {} of {} runs, so each candidate gets up to {}",
            odds.shown,
            odds.tried,
            odds.repeats()
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Language, Unit, tokens};

    fn results_of_sizes(sizes: &[usize]) -> Results {
        let state =
            |size: usize| Arc::new(State::new(Unit::new(tokens(&"; ".repeat(size)), Language::Cpp), 0));
        let mut results = Results::starting_with(state(sizes[0]));
        for &size in &sizes[1..] {
            results.push(state(size));
        }
        results
    }

    fn sizes(results: &Results) -> Vec<usize> {
        results.states.iter().map(|state| state.unit.size()).collect()
    }

    #[test]
    fn keeps_only_results_that_are_well_apart_and_always_the_best() {
        assert_eq!(sizes(&results_of_sizes(&[100, 90, 80, 60, 55, 30, 29])), [100, 60, 30, 29]);
    }

    #[test]
    fn a_later_search_leaves_the_earlier_results_to_fall_back_on() {
        let mut results = results_of_sizes(&[100, 60]);
        results.extend(results_of_sizes(&[60]));
        assert_eq!(sizes(&results), [100, 60]);
        results.extend(results_of_sizes(&[60, 30]));
        assert_eq!(sizes(&results), [100, 60, 30]);
    }

    #[test]
    fn rolls_back_to_the_smallest_result_that_holds_or_else_to_the_start() {
        let mut results = results_of_sizes(&[100, 60, 30, 29]);
        results.roll_back(|state| state.unit.size() != 30);
        assert_eq!(sizes(&results), [100, 60]);
        results.roll_back(|_| false);
        assert_eq!(sizes(&results), [100]);
    }
}
