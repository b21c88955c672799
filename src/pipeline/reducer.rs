//! Runs searches, and checks what they come to.

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::Result;
use rayon::ThreadPool;
use ustr::UstrSet;

use super::package::Packager;
use super::reduce::Settings;
use super::remote::Fleet;
use super::session::Session;
use super::setup::Setup;
use crate::bundle::{Completion, File};
use crate::lang::{Token, Unit, print};
use crate::oracle::{Audit, Both, Oracle, Replay};
use crate::problem::Problem;
use crate::process::Cancel;
use crate::search::{Search, State, Statistics, Stop};

/// A larger result that ran out of time is packaged as it is, since each check of it is slow.
pub const POLISH_UP_TO: usize = 20_000;
/// How often a search goes on after an audit has faulted it.
const MAX_CORRECTIONS: usize = 5;

pub struct Reducer<'a> {
    pub session: &'a Session<'a>,
    pub settings: &'a Settings,
    pub workers: &'a ThreadPool,
    pub fleet: &'a Fleet,
    pub packager: &'a Packager<'a>,
    /// Set by the time limit and by an interrupt.
    pub cancel: Cancel,
    pub statistics: RefCell<Statistics>,
}

/// What one search is about.
pub struct Goal<'a> {
    pub setup: &'a Setup,
    /// The set-up's checked fast oracle.
    pub fast: &'a Replay<'a>,
    /// Must accept every gain too.
    pub second: Option<&'a Replay<'a>>,
    pub reserved: &'a UstrSet,
    /// A size that another way of reducing is sure to reach.
    pub worthwhile_below: usize,
    pub save: &'a dyn Fn(&[Token]),
}

/// Results to fall back on, each well smaller than the one before, and the best last.
pub type History = Vec<Arc<State>>;

impl Reducer<'_> {
    /// The failure's rate is measured before and after. A result that turns out wrong is rolled back.
    pub fn search(&self, start: Arc<State>, goal: &Goal) -> Result<History> {
        (goal.save)(&start.unit.tokens);
        let audit = |state: &State| goal.fast.audit(&state.unit.tokens, &self.cancel);
        let odds = goal.setup.pinned.odds();
        if (odds.tried == 0 || odds.is_flaky()) && audit(&start) == Audit::TurnedFlaky {
            self.note_rate(goal);
        }
        let mut history = vec![start];
        for _ in 0..=MAX_CORRECTIONS {
            self.search_on(&mut history, goal)?;
            match audit(&history[history.len() - 1]) {
                Audit::TurnedFlaky => self.note_rate(goal),
                Audit::Wrong if history.len() > 1 => {
                    self.session.progress.note("a result was accepted by a fluke, and is rolled back");
                    let sound = history[..history.len() - 1].iter().rposition(|it| audit(it) != Audit::Wrong);
                    history.truncate(sound.unwrap_or(0) + 1);
                    (goal.save)(&history[history.len() - 1].unit.tokens);
                }
                _ => break,
            }
        }
        Ok(history)
    }

    /// Reduces the input of one tool for `stage/`, and gives the command that runs it as `program`.
    /// After the time limit, the input is only checked.
    pub fn stage(&self, unit: Unit, oracle: &Replay, program: &str) -> Option<(File, Vec<String>)> {
        oracle.test(&unit.tokens, &Cancel::default()).is_same_failure().then_some(())?;
        let (reserved, cancel, jobs) =
            (&UstrSet::default(), &self.cancel, self.workers.current_num_threads());
        let search = Search { oracle, width: &|| jobs, reserved, cancel, worthwhile_below: usize::MAX };
        let start = Arc::new(State::new(unit, 0));
        let (best, _) = search.run(Arc::clone(&start), &mut self.statistics.borrow_mut(), |_| {});
        let best = if oracle.fails_again(&best.unit.tokens) { best } else { start };
        let file = File {
            name: oracle.input.file.clone(),
            text: print(&best.unit.tokens, oracle.input.spelling).text,
        };
        Some((file, [&[program.to_owned()], &oracle.steps[0].invocation.words[1..]].concat()))
    }

    pub fn completion(&self) -> Completion {
        if self.cancel.is_set() { Completion::Partial } else { Completion::Reduced }
    }

    fn search_on(&self, history: &mut History, goal: &Goal) -> Result<()> {
        let (session, start) = (self.session, Arc::clone(&history[history.len() - 1]));
        session.progress.size(start.unit.size());
        let jobs = self.workers.current_num_threads();
        let spread = self.fleet.spread(goal.fast, goal.setup, &start.unit.tokens, jobs, &session.ledger);
        let both = goal.second.map(|second| Both(&spread, second));
        let search = Search {
            oracle: both.as_ref().map_or(&spread as &dyn Oracle, |it| it),
            width: &|| spread.width(),
            reserved: goal.reserved,
            cancel: &self.cancel,
            worthwhile_below: goal.worthwhile_below,
        };
        let on_gain = |state: &Arc<State>| {
            (goal.save)(&state.unit.tokens);
            self.fleet.pass_on_news(session);
            session.progress.size(state.unit.size());
            if let [.., older, newer] = &history[..]
                && (newer.unit.size() * 3 > older.unit.size() * 2 || newer.unit.size() > POLISH_UP_TO)
            {
                history.pop();
            }
            history.push(Arc::clone(state));
        };
        let (_, stop) = search.run(start, &mut self.statistics.borrow_mut(), on_gain);
        self.fleet.pass_on_news(session);
        let Stop::Trouble(trouble) = stop else { return Ok(()) };
        let problem = Problem::passing(
            "the compiler keeps failing for a reason that is not the bug",
            "check disk space and memory",
        );
        Err(problem.with("last seen", trouble).into())
    }

    fn note_rate(&self, goal: &Goal) {
        let odds = goal.setup.pinned.odds();
        self.session.progress.note(&format!(
            "the failure comes and goes: it shows in {} of {} runs, so each candidate gets up to {}",
            odds.shown,
            odds.tried,
            odds.repeats()
        ));
    }
}
