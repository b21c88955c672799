//! Makes a crash steady that depends on what the compiler's heap happens to hold.
//!
//! Such a crash is lost with most edits, by bad luck, and a reproducer of it may compile cleanly in another folder. So the
//! command gets variables that poison the heap. They stay in the bundle.

use crate::case::{FileId, TestCase};
use crate::context::{Context, Stopped};
use crate::oracle::{HeapWatch, Oracle};

/// A watch for the search on this source, if its failure is a crash that poison could make steady.
pub fn watch_for(case: &TestCase, id: FileId, context: &Context) -> Option<HeapWatch> {
    let recipe = &case.compile(id)?.recipe;
    let failure = case.expected.failure()?;
    // Poison can bring out other bugs of a compiler. Only the fault site tells them from the user's.
    let is_known_crash = failure.signal.is_some() && failure.site.is_some();
    let is_one_command = case.link().is_none() && recipe.driver.library().is_none();
    if is_known_crash && is_one_command && !recipe.poisons_heap() {
        Some(HeapWatch::new(context.cancel.branch()))
    } else {
        None
    }
}

/// The case with a poisoned heap, if it still shows the failure then.
pub fn applied(case: TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    let Context { session, oracles, cancel, .. } = context;
    let poisoned = case.with_poisoned_heap();
    if !oracles.fast(&poisoned, id)?.test(case.source(id).tokens(), cancel).is_same_failure() {
        tracing::debug!("the poisoned heap is dropped, because the best result does not fail with it");
        return Ok(case);
    }
    session.progress.note("the crash depends on what the heap holds, so freed memory is now overwritten");
    oracles.history.forget_odds();
    Ok(poisoned)
}
