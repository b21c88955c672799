//! Formats the result and trims its flags, keeping each change only if the failure stays.

use anyhow::Result;
use rayon::ThreadPool;
use rayon::prelude::*;

use super::isolate::Setup;
use super::session::Session;

use crate::lang::cpp::layout;
use crate::lang::{Language, Span, Token, Unit};
use crate::oracle::{Oracle, Replay};
use crate::process::Cancel;

/// Beyond this many declarations, a layout that loses the failure is not traced to one of them.
const MAX_SEPARATE_LAYOUTS: usize = 40;

/// With line info, a line break can decide a crash. A declaration that needs its own keeps them.
pub fn format(unit: &Unit, oracle: &dyn Oracle, cancel: &Cancel) -> Vec<Token> {
    let shows = |tokens: &[Token]| oracle.test(tokens, cancel).is_same_failure();
    let formatted = layout::format(unit, std::slice::from_ref(&(0..unit.len())));
    if shows(&formatted) {
        return formatted;
    }
    let top_level =
        unit.outline.declarations.iter().filter(|it| it.parent.is_none() && !unit.is_prelude(it.span.start));
    let spans: Vec<Span> = top_level.map(|it| it.span.clone()).take(MAX_SEPARATE_LAYOUTS).collect();
    let mut best = unit.tokens.clone();
    for span in std::iter::once(0..0).chain(spans) {
        let attempt = layout::format(&Unit::new(best.clone(), Language::Cpp), &[span]);
        if shows(&attempt) {
            best = attempt;
        }
    }
    best
}

/// Leaves out each option that the failure does not need.
pub fn trim_options(
    setup: &Setup,
    tokens: &[Token],
    session: &Session,
    workers: &ThreadPool,
    cancel: &Cancel,
) -> Result<Setup> {
    let options = &setup.recipe.options;
    let without = |dropped: &[usize]| {
        let mut trimmed = setup.clone();
        trimmed.recipe.options = (0..options.len())
            .filter(|index| !dropped.contains(index))
            .map(|index| options[index].clone())
            .collect();
        trimmed
    };
    let input = setup.fast(session)?.input;
    let oracle_without = |dropped: &[usize]| without(dropped).with_driver(input.clone(), session);
    let optional = (0..options.len()).filter(|&index| !setup.recipe.is_essential(&options[index]));
    let trials: Vec<_> = optional.map(|index| (index, oracle_without(&[index]))).collect();
    let passes =
        |(index, oracle): &(usize, Replay)| oracle.test(tokens, cancel).is_same_failure().then_some(*index);
    let spare: Vec<usize> = workers.install(|| trials.par_iter().filter_map(passes).collect());
    let is_enough =
        |dropped: &[usize]| without(dropped).plain(session).test(tokens, cancel).is_same_failure();
    if spare.is_empty() {
        return Ok(setup.clone());
    }
    if is_enough(&spare) {
        // One option may have been there only for another.
        return trim_options(&without(&spare), tokens, session, workers, cancel);
    }
    // Two options can stand in for each other.
    let mut dropped = Vec::new();
    for index in spare {
        dropped.push(index);
        if !is_enough(&dropped) {
            dropped.pop();
        }
    }
    Ok(without(&dropped))
}
