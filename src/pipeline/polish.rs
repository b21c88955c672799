//! Formats the result and trims its flags, keeping each change only if the failure stays.

use anyhow::Result;
use rayon::ThreadPool;
use rayon::prelude::*;

use super::session::Session;
use super::setup::Setup;

use crate::lang::cpp::layout;
use crate::lang::{Language, Span, Token, Unit};
use crate::oracle::{Oracle, Replay};
use crate::process::Cancel;

/// Beyond this many declarations, a layout that loses the failure is not traced to one of them.
const MAX_SEPARATE_LAYOUTS: usize = 40;

/// With line info, a line break can decide a crash. A declaration that needs its own keeps them.
pub fn format(unit: &Unit, oracle: &dyn Oracle, cancel: &Cancel) -> Vec<Token> {
    if unit.language != Language::Cpp {
        return unit.tokens.clone();
    }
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

/// Takes the driver's shortcut if the failure stays.
pub fn with_shortcut(setup: Setup, tokens: &[Token], session: &Session, cancel: &Cancel) -> Result<Setup> {
    let Some(option) = setup.recipe.driver.shortcut(&setup.recipe) else { return Ok(setup) };
    let mut shorter = setup.clone();
    shorter.recipe = setup.recipe.with_option(option);
    Ok(if shorter.fast(session)?.test(tokens, cancel).is_same_failure() { shorter } else { setup })
}

/// Leaves out each option that the failure does not need.
pub fn trim_options(
    setup: &Setup,
    tokens: &[Token],
    session: &Session,
    workers: &ThreadPool,
    cancel: &Cancel,
) -> Setup {
    let options = &setup.recipe.options;
    let without = |dropped: &[usize]| {
        let mut trimmed = setup.clone();
        trimmed.recipe.options = (0..options.len())
            .filter(|index| !dropped.contains(index))
            .map(|index| options[index].clone())
            .collect();
        trimmed
    };
    let oracle_without = |dropped: &[usize]| without(dropped).raw(session);
    let optional = (0..options.len()).filter(|&index| !setup.recipe.is_essential(&options[index]));
    let trials: Vec<_> = optional.map(|index| (index, oracle_without(&[index]))).collect();
    let passes =
        |(index, oracle): &(usize, Replay)| oracle.test(tokens, cancel).is_same_failure().then_some(*index);
    let spare: Vec<usize> = workers.install(|| trials.par_iter().filter_map(passes).collect());
    let is_enough =
        |dropped: &[usize]| without(dropped).plain(session).test(tokens, cancel).is_same_failure();
    if spare.is_empty() {
        return setup.clone();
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
    without(&dropped)
}
