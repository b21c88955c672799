//! Makes a crash steady that depends on what the compiler's heap happens to hold.
//!
//! Such a crash is lost with most edits, by bad luck, and a reproducer of it may compile cleanly in another folder. So the
//! command gets a variable that poisons the heap. It stays in the bundle.

use crate::case::{FileId, TestCase};
use crate::context::{Context, Stopped};
use crate::oracle::{HeapWatch, Odds};

/// A watch for the search on this source, if its failure is a crash that poison could make steady.
pub fn watch_for(case: &TestCase, id: FileId, context: &Context) -> Option<HeapWatch> {
    let recipe = &case.compile(id)?.recipe;
    let failure = case.expected.failure()?;
    // Poison can bring out other bugs of a compiler. Only the fault site tells them from the user's.
    let is_known_crash = failure.signal.is_some() && context.diagnosis.failure.site.is_some();
    let is_one_command = case.link().is_none() && recipe.driver.library().is_none();
    if is_known_crash && is_one_command && !recipe.poisons_heap() {
        Some(HeapWatch::new(context.cancel.branch()))
    } else {
        None
    }
}

/// The case with a poisoned heap, if it then shows the failure every time.
pub fn applied(case: TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    let Context { session, oracles, cancel, .. } = context;
    let mut poisoned = case.with_poisoned_heap();
    // The site may have been unpinned, because it moved with the contents of the heap.
    if let Some(expected) = poisoned.expected.failure_id_mut()
        && expected.failure.site.is_none()
    {
        expected.failure.site.clone_from(&context.diagnosis.failure.site);
    }
    let oracle = oracles.fast(&poisoned, id)?;
    let odds = oracles.history.odds();
    let Some(runs) = odds.runs_to_show_steadiness() else { return Ok(case) };
    // Without the old odds, a candidate is run once, and so a single clean run counts.
    oracles.history.set_odds(Odds::default());
    let is_steady = (0..runs).all(|_| oracle.fails_again(case.source(id).tokens()) && !cancel.is_set());
    if !is_steady {
        tracing::debug!("the poisoned heap is dropped, because the best result does not always fail with it");
        oracles.history.set_odds(odds);
        return Ok(case);
    }
    session.progress.note("the crash depends on what the heap holds, so freed memory is now overwritten");
    Ok(poisoned)
}
