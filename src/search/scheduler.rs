//! Owns the best unit, and decides what to test next. It runs nothing itself.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use ustr::UstrSet;

use super::attempt::{Attempt, Fate, Outcome, State};
use super::beliefs::{Beliefs, Chance, Lesson, Present};
use super::proposals::{Key, Proposal, propose};
use super::selection::{Offer, select};
use super::survey;
use crate::lang::cpp::Declaration;
use crate::lang::{Language, TokenId, Unit};
use crate::oracle::Oracle;
use crate::process::Cancel;

/// Other jobs keep away from an edit in flight that has this chance of success.
const PROMISING: f64 = 0.15;
const FIRST_FOCUS: usize = 3000;
/// After this many jobs with little to show, passes look further from the roots.
const PATIENCE: usize = 40;

/// A smaller unit has too few templates to be worth a survey.
const SURVEY_FROM: usize = 2000;
const REPAIRS: usize = 4;

/// One accepted unit, and the edits proposed for it.
pub struct Generation {
    pub state: Arc<State>,
    pub proposals: Vec<Proposal>,
    number: usize,
    pub size: usize,
}

/// Edits to test together. A job with none is a survey.
pub struct Job {
    pub generation: Arc<Generation>,
    pub picks: Vec<(usize, Chance)>,
}

impl Job {
    pub fn run(&self, oracle: &dyn Oracle, cancel: &Cancel) -> Outcome {
        let base = &*self.generation.state;
        if self.is_survey() {
            return survey::remove_idle_code(base, oracle, cancel);
        }
        let keeps_leftovers = self.picks.iter().any(|(_, chance)| chance.unswept);
        let is_root = |unit: &Unit, declaration: &Declaration| match keeps_leftovers {
            true => {
                !declaration.is_scope() && !unit.is_prelude(declaration.span.start)
                    || base.unit.reach().is_orphan(unit, declaration)
            }
            false => base.unit.reach().is_root(unit, declaration),
        };
        let edits = self.proposals().map(|proposal| &proposal.edit).collect();
        Attempt { base, edits, is_root: &is_root, repairs: REPAIRS }.run(oracle, cancel)
    }

    pub fn is_survey(&self) -> bool {
        self.picks.is_empty()
    }

    pub fn proposals(&self) -> impl Iterator<Item = &Proposal> {
        self.picks.iter().map(|(index, _)| &self.generation.proposals[*index])
    }
}

pub struct Scheduler<'a> {
    current: Arc<Generation>,
    tokens: FxHashSet<TokenId>,
    reserved: &'a UstrSet,
    beliefs: Beliefs,
    in_flight: FxHashSet<Key>,
    /// The edits that made the current unit from its parent.
    last_made: Vec<Key>,
    focus: usize,
    /// The next survey is due at this size; none is while one runs.
    survey_at: usize,
    /// Jobs since the unit last shrank by a twentieth, and its size then.
    stalled: (usize, usize),
}

impl<'a> Scheduler<'a> {
    pub fn new(state: Arc<State>, reserved: &'a UstrSet) -> Self {
        let size = state.unit.size();
        let current =
            Arc::new(Generation { state: Arc::clone(&state), proposals: Vec::new(), number: 0, size });
        let mut scheduler = Self {
            current,
            tokens: FxHashSet::default(),
            reserved,
            beliefs: Beliefs::new(),
            in_flight: FxHashSet::default(),
            last_made: Vec::new(),
            focus: FIRST_FOCUS,
            survey_at: usize::MAX,
            stalled: (0, size),
        };
        scheduler.adopt(state, 0);
        scheduler
    }

    pub fn best(&self) -> &Arc<State> {
        &self.current.state
    }

    pub fn size(&self) -> usize {
        self.current.size
    }

    pub fn stalled_jobs(&self) -> usize {
        self.stalled.0
    }

    /// `None` if nothing is left to try, unless a job in flight changes that.
    pub fn next_job(&mut self) -> Option<Job> {
        if (SURVEY_FROM..=self.survey_at).contains(&self.size()) && self.best().unit.language == Language::Cpp
        {
            self.survey_at = 0;
            return Some(Job { generation: Arc::clone(&self.current), picks: Vec::new() });
        }
        loop {
            let job = self.choose();
            if job.is_some() || !self.widen_focus() {
                self.in_flight.extend(job.iter().flat_map(Job::proposals).map(|proposal| proposal.key));
                return job;
            }
        }
    }

    /// Takes a job back untested.
    pub fn withdraw(&mut self, job: &Job) {
        for proposal in job.proposals() {
            self.in_flight.remove(&proposal.key);
        }
        if job.is_survey() {
            self.survey_at = usize::MAX;
        }
    }

    /// Says whether the job's result is now the best.
    ///
    /// Of two successes from one unit the smaller stays. The other's edits are proposed again
    /// for it, where they are known to be good and go first.
    pub fn finish(&mut self, job: &Job, outcome: Outcome, seconds: f64) -> bool {
        self.withdraw(job);
        let tried = job
            .proposals()
            .zip(&job.picks)
            .zip(&outcome.fates)
            .map(|((proposal, pick), fate)| (proposal, pick.1, *fate));
        let Generation { number, size, .. } = *job.generation;
        let lesson =
            Lesson { tried: tried.collect(), swept: outcome.swept, seconds, generation: number, size };
        self.beliefs.learn(&lesson);
        if job.is_survey() {
            // One that was overtaken is repeated at once.
            self.survey_at = match &outcome.accepted {
                Some(state) if state.potential >= self.best().potential => usize::MAX,
                accepted => accepted.as_ref().map_or(size, |state| state.unit.size()) / 4 * 3,
            };
        }
        self.stalled.0 += usize::from(outcome.queries > 0);
        let Some(state) = outcome.accepted.filter(|state| state.potential < self.best().potential) else {
            if self.stalled.0 % PATIENCE == PATIENCE - 1 && outcome.queries > 0 {
                self.widen_focus();
            }
            return false;
        };
        if number == self.current.number {
            self.last_made.drain(..).for_each(|key| self.beliefs.forget(key));
        }
        self.last_made = lesson.tried.iter().filter(|it| it.2 == Fate::Accepted).map(|it| it.0.key).collect();
        self.adopt(Arc::new(state), self.current.number + 1);
        if self.size() * 20 <= self.stalled.1 * 19 {
            self.stalled = (0, self.size());
        }
        true
    }

    fn adopt(&mut self, state: Arc<State>, number: usize) {
        let size = state.unit.size();
        let proposals = propose(&state.unit, self.reserved, self.focus + size / 10);
        self.tokens = state.unit.tokens.iter().map(|token| token.id).collect();
        self.current = Arc::new(Generation { state, proposals, number, size });
    }

    fn widen_focus(&mut self) -> bool {
        let can_widen = self.focus < self.best().unit.len();
        if can_widen {
            self.focus *= 2;
            self.adopt(Arc::clone(self.best()), self.current.number);
        }
        can_widen
    }

    fn choose(&self) -> Option<Job> {
        let Generation { proposals, number, size, .. } = &*self.current;
        let present = Present { generation: *number, size: *size, tokens: &self.tokens };
        let (mut offers, mut promising) = (Vec::new(), Vec::new());
        for (index, proposal) in proposals.iter().enumerate() {
            let Some(chance) = self.beliefs.chance(proposal, &present) else { continue };
            if !self.in_flight.contains(&proposal.key) {
                let gain = if chance.unswept { proposal.direct_gain } else { proposal.gain };
                offers.push(Offer { index, edit: &proposal.edit, chance, gain });
            } else if chance.compiles * chance.keeps > PROMISING {
                promising.push(&proposal.edit);
            }
        }
        let picks = select(offers, &promising, *size);
        (!picks.is_empty()).then(|| Job { generation: Arc::clone(&self.current), picks })
    }
}
