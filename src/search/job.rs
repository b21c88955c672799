//! The work that the scheduler hands to one thread.

use std::sync::Arc;

use ustr::UstrSet;

use super::attempt::{Attempt, AttemptResult};
use super::precheck;
use super::proposals::Proposal;
use super::selection::Pick;
use super::specialise::{Facts, Step};
use super::state::State;
use crate::lang::Unit;
use crate::lang::cpp::Declaration;
use crate::oracle::Oracle;
use crate::process::Cancel;

/// How many times a job repairs a candidate that does not compile.
const REPAIRS: usize = 4;

/// One accepted unit, and the edits proposed for it.
pub struct Generation {
    pub state: Arc<State>,
    pub proposals: Vec<Proposal>,
    /// How many units were accepted before this one.
    pub number: usize,
}

impl Generation {
    pub fn size(&self) -> usize {
        self.state.unit.size()
    }
}

pub struct SearchJob {
    /// The unit to work on. It may no longer be the best one when the job ends.
    pub generation: Arc<Generation>,
    pub task: Task,
}

pub enum Task {
    /// Test these edits together.
    Edits(Vec<Pick>),
    /// Find out which of these edits do not compile. Each is made alone.
    Precheck(Vec<Pick>),
    /// Ask the compiler about the templates, and make the edits that follow from its answers.
    Specialise(Step),
}

pub struct JobResult {
    pub attempt: AttemptResult,
    /// What the compiler said about types and constants, if the job asked.
    pub facts: Option<Facts>,
}

impl SearchJob {
    pub fn run(&self, reserved: &UstrSet, oracle: &dyn Oracle, cancel: &Cancel) -> JobResult {
        let (attempt, facts) = match self.task {
            Task::Edits(_) => (self.test_edits(oracle, cancel), None),
            Task::Precheck(_) => (self.precheck(oracle, cancel), None),
            Task::Specialise(step) => step.run(&self.generation.state, reserved, oracle, cancel),
        };
        JobResult { attempt, facts }
    }

    pub fn picks(&self) -> &[Pick] {
        match &self.task {
            Task::Edits(picks) | Task::Precheck(picks) => picks,
            Task::Specialise(_) => &[],
        }
    }

    /// The proposal of each pick, in the same order.
    pub fn proposals(&self) -> impl Iterator<Item = &Proposal> {
        self.picks().iter().map(|pick| &self.generation.proposals[pick.index])
    }

    fn test_edits(&self, oracle: &dyn Oracle, cancel: &Cancel) -> AttemptResult {
        let base = &*self.generation.state;
        let reach = base.unit.reach();
        let is_unswept = self.picks().iter().any(|pick| pick.chance.unswept);
        let is_root = |unit: &Unit, declaration: &Declaration| {
            if !is_unswept {
                return reach.is_root(unit, declaration);
            }
            // Only empty namespaces and the unused parts of the prelude may go.
            let is_code = !declaration.is_scope() && !unit.is_prelude(declaration.span.start);
            is_code || reach.is_orphan(unit, declaration)
        };
        let edits = self.proposals().map(|proposal| &proposal.edit).collect();
        Attempt { base, edits, is_root: &is_root, repairs: REPAIRS }.run(oracle, cancel)
    }

    fn precheck(&self, oracle: &dyn Oracle, cancel: &Cancel) -> AttemptResult {
        let base = &*self.generation.state;
        let is_root = |unit: &Unit, declaration: &Declaration| base.unit.reach().is_root(unit, declaration);
        let mut attempts = Vec::new();
        for proposal in self.proposals() {
            attempts.push(Attempt { base, edits: vec![&proposal.edit], is_root: &is_root, repairs: REPAIRS });
        }
        precheck::run(&base.unit, &attempts, oracle, cancel)
    }
}
