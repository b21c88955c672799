//! What each pass cost and gained.

use std::collections::BTreeMap;

use serde::Serialize;

use super::attempt::{Fate, Outcome};
use super::scheduler::Job;
use crate::pass::PASSES;

const SURVEY: &str = "remove-idle-code";

#[derive(Clone, Debug, Default, Serialize)]
pub struct Statistics {
    pub passes: BTreeMap<&'static str, PassTotals>,
    /// Every job, in the order in which they ended.
    pub jobs: Vec<JobRecord>,
}

/// A job's queries and time are shared equally among its edits, its gain by their estimates.
#[derive(Clone, Debug, Default, Serialize)]
pub struct PassTotals {
    pub edits: u64,
    pub accepted: u64,
    pub queries: f64,
    pub seconds: f64,
    pub tokens: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct JobRecord {
    /// The pass of the job's first edit.
    pub pass: &'static str,
    pub edits: usize,
    pub seconds: f64,
    pub tokens_before: usize,
    /// Only if the candidate showed the failure.
    pub tokens_after: Option<usize>,
}

impl Statistics {
    pub(super) fn record(&mut self, job: &Job, outcome: &Outcome, seconds: f64, best_size: usize) {
        let tokens_after = outcome.accepted.as_ref().map(|state| state.unit.size());
        let gained = tokens_after.map_or(0, |size| best_size.saturating_sub(size)) as f64;
        let tried = || job.proposals().zip(&outcome.fates);
        let expected: f64 =
            tried().filter(|(_, fate)| **fate == Fate::Accepted).map(|(proposal, _)| proposal.gain).sum();
        let share = 1.0 / job.picks.len() as f64;
        for (proposal, fate) in tried() {
            let totals = self.passes.entry(PASSES[proposal.pass].name).or_default();
            totals.edits += 1;
            totals.queries += outcome.queries as f64 * share;
            totals.seconds += seconds * share;
            if *fate == Fate::Accepted {
                totals.accepted += 1;
                totals.tokens += gained * proposal.gain / expected;
            }
        }
        let pass = job.proposals().next().map_or(SURVEY, |proposal| PASSES[proposal.pass].name);
        if job.is_survey() {
            let totals = self.passes.entry(SURVEY).or_default();
            totals.edits += 1;
            totals.accepted += u64::from(tokens_after.is_some());
            totals.queries += outcome.queries as f64;
            totals.seconds += seconds;
            totals.tokens += gained;
        }
        self.jobs.push(JobRecord {
            pass,
            edits: job.picks.len(),
            seconds,
            tokens_before: job.generation.size,
            tokens_after,
        });
    }
}
