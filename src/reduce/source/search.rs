//! Searches for edits that make one source smaller, and checks the result more strictly than each step.

use std::sync::Arc;

use anyhow::anyhow;

use super::audited_search::{AuditedSearch, LARGE_UNIT, Results};
use super::options::with_shortcut;
use super::own_std;
use super::poison;
use super::validity::SecondOpinions;
use crate::case::{FileId, SourceProgress, SourceText, TestCase, TextForm};
use crate::context::{Context, Stopped};
use crate::oracle::{Audit, Both, HeapWatch, Oracle, Verdict};
use crate::process::{Cancel, interruption};
use crate::search::State;

pub fn run(mut case: TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    let progress = case.source(id).progress.clone();
    let is_due = match progress {
        SourceProgress::Sliced => !context.cancel.is_set(),
        SourceProgress::Searching | SourceProgress::Searched => true,
        _ => false,
    };
    if !is_due {
        return Ok(case);
    }
    context.session.enter("search");
    if progress == SourceProgress::Sliced {
        case = with_shortcut(case, id, context)?;
    }
    let heap_watch = poison::watch_for(&case, id, context);
    searched(&case, id, heap_watch.as_ref(), context)
}

fn searched(
    case: &TestCase,
    id: FileId,
    heap_watch: Option<&HeapWatch>,
    context: &Context,
) -> Result<TestCase, Stopped> {
    let Context { oracles, cancel, .. } = context;
    let source = case.source(id);
    let mut fast = oracles.fast_and_checked(case, id, cancel)?;
    let start = Arc::new(starting_state(source, &fast, cancel)?);
    let worthwhile_below = source.own_size.unwrap_or(usize::MAX);
    fast.heap_watch = heap_watch;
    let search = AuditedSearch {
        case,
        id,
        joined: None,
        fast: &fast,
        second: None,
        worthwhile_below,
        cancel,
        context,
    };
    let mut results = Results::starting_with(start);
    if source.progress != SourceProgress::Searched {
        let watched = AuditedSearch { cancel: heap_watch.map_or(cancel, |watch| &watch.stop), ..search };
        results = freed_from_prelude(results, &watched)?;
        results.extend(watched.run(Arc::clone(results.best()))?);
    }
    if heap_watch.is_some_and(HeapWatch::suspects_heap) && !cancel.is_set() {
        let steadier = poison::applied(search.case_with(results.best()), id, context)?;
        return searched(&steadier, id, None, context);
    }
    let has_stalled = search.case_with(results.best()).source(id).exceeds_own_size();
    if !has_stalled && results.best().unit.size() > worthwhile_below {
        // The search gave up, but it is a library that makes the text so large, and not the user's macros.
        let to_the_end = AuditedSearch { worthwhile_below: usize::MAX, ..search };
        results.extend(to_the_end.run(Arc::clone(results.best()))?);
    }
    if source.form == TextForm::Plain && !results.has_gain() {
        // This source of a link was polished in an earlier round, and has nothing more to give.
        return Ok(with_progress(case.clone(), id, SourceProgress::Finished));
    }
    let best = search.case_with(results.best());
    let is_slow_to_polish = cancel.is_set() && results.best().unit.size() > LARGE_UNIT;
    if interruption().is_some() || is_slow_to_polish || has_stalled {
        return Ok(best);
    }
    if !cancel.is_set() {
        (context.on_gain)(&with_progress(best, id, SourceProgress::Searched));
    }
    checked_result(results, &search)
}

/// Most code that extends the prelude's `std` simply goes. If some is left when the search first stalls, it
/// gets a copy of what it extends.
fn freed_from_prelude(mut results: Results, search: &AuditedSearch) -> Result<Results, Stopped> {
    if !own_std::extends_prelude(&results.best().unit) {
        return Ok(results);
    }
    results.extend(AuditedSearch { worthwhile_below: 0, ..*search }.run(Arc::clone(results.best()))?);
    let reserved = &search.case.source(search.id).prelude_names;
    if let Some(detached) = own_std::detached(results.best(), reserved, search.fast, search.cancel) {
        results.push(Arc::new(detached));
    }
    Ok(results)
}

/// A text that this run has not tested yet, such as that of a checkpoint, is tested first.
pub fn starting_state(source: &SourceText, fast: &dyn Oracle, cancel: &Cancel) -> Result<State, Stopped> {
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

/// Makes sure that the result is valid, and that it fails in plain form too. The raw text has only a part of
/// the prelude, so it can hide a clash with the rest of it.
fn checked_result(mut results: Results, search: &AuditedSearch) -> Result<TestCase, Stopped> {
    let AuditedSearch { case, id, context, .. } = *search;
    context.session.enter("polish");
    let opinions = SecondOpinions::on(&results, case, id, context.oracles);
    repeat_unless_accepted(&mut results, &opinions, "a second compiler objects", search)?;

    let plain = context.oracles.with_driver(case, id, TextForm::Plain)?;
    let valid_and_plain = Both { first: &opinions, second: &plain };
    if !repeat_unless_accepted(&mut results, &valid_and_plain, "it does not fail in plain form", search)? {
        tracing::debug!("the result stays raw, because no result fails in plain form");
        return Ok(with_progress(search.case_with(results.best()), id, SourceProgress::Finished));
    }
    let mut polished = with_progress(search.case_with(results.best()), id, SourceProgress::Searched);
    polished.source_mut(id).form = TextForm::Plain;
    Ok(polished)
}

/// If `stricter` refuses the best result, the search goes back to the last one that it accepts, and then asks
/// it about each gain. Returns false if it accepts none.
pub fn repeat_unless_accepted(
    results: &mut Results,
    stricter: &dyn Oracle,
    objection: &str,
    search: &AuditedSearch,
) -> Result<bool, Stopped> {
    let is_accepted =
        |state: &&Arc<State>| stricter.test(&state.unit.tokens, &Cancel::default()).is_same_failure();
    let Some(accepted) = results.smallest_first().find(is_accepted).cloned() else { return Ok(false) };
    if !Arc::ptr_eq(&accepted, results.best()) {
        tracing::debug!("the search goes back to {} tokens, because {objection}", accepted.unit.size());
        let session = search.context.session;
        session.enter("search");
        *results = AuditedSearch { second: Some(stricter), worthwhile_below: usize::MAX, ..*search }
            .run(accepted)?;
        session.enter("polish");
    }
    Ok(true)
}

fn with_progress(mut case: TestCase, id: FileId, progress: SourceProgress) -> TestCase {
    case.source_mut(id).progress = progress;
    case
}
