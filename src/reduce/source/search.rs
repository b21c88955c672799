//! Searches for edits that make one source smaller, and makes sure that the result fails in plain form too.

use std::sync::Arc;

use anyhow::anyhow;

use super::audited_search::{AuditedSearch, LARGE_UNIT, Results};
use super::options::with_shortcut;
use crate::case::{FileId, SourceProgress, SourceText, TestCase, TextForm};
use crate::context::{Context, Stopped};
use crate::oracle::{Audit, Oracle, Verdict};
use crate::process::{Cancel, interruption};
use crate::search::State;

pub fn run(mut case: TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    let Context { session, oracles, cancel, .. } = context;
    let progress = case.source(id).progress.clone();
    let is_due = match progress {
        SourceProgress::Sliced => !cancel.is_set(),
        SourceProgress::Searching | SourceProgress::Searched => true,
        _ => false,
    };
    if !is_due {
        return Ok(case);
    }
    session.enter("search");
    if progress == SourceProgress::Sliced {
        case = with_shortcut(case, id, context)?;
    }
    let source = case.source(id);
    let fast = oracles.fast_and_checked(&case, id, cancel)?;
    let start = Arc::new(starting_state(source, &fast, cancel)?);
    let worthwhile_below = if source.exceeds_own_size() { source.own_size } else { None };
    let search = AuditedSearch {
        case: &case,
        id,
        fast: &fast,
        second: None,
        worthwhile_below: worthwhile_below.unwrap_or(usize::MAX),
        context,
    };
    let results = if progress == SourceProgress::Searched {
        Results::starting_with(start)
    } else {
        search.run(start)?
    };
    if source.form == TextForm::Plain && !results.has_gain() {
        // This source of a link was polished in an earlier round, and has nothing more to give.
        return Ok(with_progress(case.clone(), id, SourceProgress::Finished));
    }
    let best = search.case_with(results.best());
    let is_slow_to_polish = cancel.is_set() && results.best().unit.size() > LARGE_UNIT;
    let has_stalled = worthwhile_below.is_some() && best.source(id).exceeds_own_size() && !cancel.is_set();
    if interruption().is_some() || is_slow_to_polish || has_stalled {
        return Ok(best);
    }
    if !cancel.is_set() {
        (context.on_gain)(&with_progress(best, id, SourceProgress::Searched));
    }
    in_plain_form(&results, &search)
}

/// A text that this run has not tested yet, such as that of a checkpoint, is tested first.
fn starting_state(source: &SourceText, fast: &dyn Oracle, cancel: &Cancel) -> Result<State, Stopped> {
    if let Some(warnings) = source.warnings {
        return Ok(State::new(Arc::clone(&source.unit), warnings));
    }
    let test = || fast.test(source.tokens(), &Cancel::default());
    let mut verdict = test();
    // The run may have been stopped before it knew that the failure comes and goes.
    let may_be_flaky = matches!(verdict, Verdict::Lost) && source.form == TextForm::Raw;
    if may_be_flaky && fast.audit(source.tokens(), cancel) == Audit::TurnedFlaky {
        verdict = test();
    }
    match verdict {
        Verdict::SameFailure(warnings) => Ok(State::new(Arc::clone(&source.unit), warnings.len())),
        Verdict::Inconclusive(trouble) => Err(anyhow!("cannot test the saved result: {trouble}").into()),
        Verdict::Rejected(_) => Err(Stopped::not_reproduced("a compile error")),
        Verdict::Lost => Err(Stopped::not_reproduced("a clean build, or another failure")),
    }
}

/// The raw text has only a part of the prelude, so it can hide a clash with the rest of it. If the best
/// result does not fail in plain form, the search goes on from the last one that does, and then tests each
/// gain in both forms.
fn in_plain_form(results: &Results, search: &AuditedSearch) -> Result<TestCase, Stopped> {
    let AuditedSearch { case, id, context, .. } = *search;
    context.session.enter("polish");
    let plain = context.oracles.with_driver(case, id, TextForm::Plain)?;
    let fails_in_plain_form =
        |state: &State| plain.test(&state.unit.tokens, &Cancel::default()).is_same_failure();
    let Some(agreed) = results.last_where(fails_in_plain_form) else {
        tracing::debug!("the result stays raw, because no result fails in plain form");
        return Ok(with_progress(search.case_with(results.best()), id, SourceProgress::Finished));
    };
    let mut best = Arc::clone(agreed);
    if !Arc::ptr_eq(agreed, results.best()) {
        tracing::debug!("the search goes back to {} tokens, which fail in plain form", agreed.unit.size());
        context.session.enter("search");
        let stricter = AuditedSearch { second: Some(&plain), worthwhile_below: usize::MAX, ..*search };
        best = Arc::clone(stricter.run(best)?.best());
        context.session.enter("polish");
    }
    let mut polished = with_progress(search.case_with(&best), id, SourceProgress::Searched);
    polished.source_mut(id).form = TextForm::Plain;
    Ok(polished)
}

fn with_progress(mut case: TestCase, id: FileId, progress: SourceProgress) -> TestCase {
    case.source_mut(id).progress = progress;
    case
}
