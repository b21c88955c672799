//! Replaces every computed type and constant that has one value by that value.
//!
//! A trait stays in the unit until its last use is gone, so one fold seldom gains anything. All of
//! them together let the sweep remove most of a library's metaprogramming.

use super::facts::Facts;
use super::sites::find_sites;
use crate::lang::{Edit, apply};
use crate::oracle::Oracle;
use crate::oracle::probe::type_probe;
use crate::process::Cancel;
use crate::search::attempt::AttemptResult;
use crate::search::halving::{keep_outermost, make_most_edits};
use crate::search::state::State;

/// How many groups of folds are tested if they do not all work together.
const MAX_GROUPS: usize = 7;

/// Also returns the facts, from which the scheduler proposes further edits one by one.
pub fn fold_all(base: &State, oracle: &dyn Oracle, cancel: &Cancel) -> (AttemptResult, Option<Facts>) {
    let unit = &base.unit;
    let sites = find_sites(unit);
    if sites.is_empty() {
        return (AttemptResult::default(), None);
    }
    let mut probes = Edit::default();
    for (number, site) in sites.iter().enumerate() {
        probes.insert(site.probe_at, type_probe(number, &site.question(unit)));
    }
    let Some(answers) = oracle.facts(&apply(&unit.tokens, [&probes]).tokens, cancel) else {
        tracing::debug!("nothing is folded: the front end did not answer the probes");
        return (AttemptResult::default(), None);
    };

    let facts = Facts::new(unit, &sites, &answers);
    let mut folds = facts.folds(unit);
    keep_outermost(&mut folds);
    tracing::debug!("{} sites gave {} answers and {} folds", sites.len(), answers.len(), folds.len());
    let mut result = make_most_edits(base, &folds, MAX_GROUPS, oracle, cancel);
    result.queries += 1;
    (result, Some(facts))
}
