//! Finds the fastest way of testing under which a whole source shows the failure.

use crate::case::{FileId, TestCase};
use crate::context::{Context, Stopped};
use crate::lang::print;
use crate::oracle::Oracle;
use crate::process::Cancel;

/// Tries the raw text as it is, then marked as a system header, and then under the whole driver.
pub fn calibrated(
    case: &TestCase,
    id: FileId,
    context: &Context,
    cancel: &Cancel,
) -> Result<TestCase, Stopped> {
    let mut lenient = case.clone();
    lenient.make_lenient(id);
    let mut under_driver = lenient.clone();
    if let Some(compile) = under_driver.compile_mut(id) {
        compile.needs_driver = true;
    }
    let mut ways = vec![case.clone(), lenient, under_driver];
    ways.dedup_by(|slower, faster| are_tested_alike(slower, faster, id));

    let tokens = case.source(id).tokens();
    let mut last_seen = "a clean build".to_owned();
    for mut way in ways {
        let oracle = context.oracles.fast(&way, id)?;
        let Some(expected) = way.expected.failure_id_mut().map(|id| &mut id.failure) else {
            if oracle.test(tokens, cancel).is_same_failure() {
                return Ok(way);
            }
            if way.execute().is_some() {
                last_seen = "the two builds agree, or the program is no longer valid".to_owned();
                continue;
            }
            return Err(Stopped::not_reproduced("the script fails"));
        };
        let observed = oracle.observe(&print(tokens, oracle.input.spelling).text, cancel)?;
        if cancel.is_set() {
            return Ok(way);
        }
        let Some((seen, _)) = observed else {
            tracing::debug!("a way of testing is dropped: the whole source builds cleanly under it");
            continue;
        };
        if !expected.without_site().recurs_as(&seen) {
            tracing::debug!("a way of testing is dropped: under it, {seen}");
            last_seen = seen.to_string();
            continue;
        }
        if !expected.recurs_as(&seen) {
            context.session.progress.note("the fault site moves from run to run, so it is not pinned");
            expected.site = None;
        }
        let is_refused =
            oracle.must_pass.is_some_and(|must_pass| !must_pass.test(tokens, cancel).is_same_failure());
        if is_refused && !cancel.is_set() {
            return Err(Stopped::not_reproduced("the command of --passes-with fails"));
        }
        return Ok(way);
    }
    Err(Stopped::not_reproduced(last_seen))
}

/// Whether two cases agree in all that calibration can change.
pub fn are_tested_alike(first: &TestCase, second: &TestCase, id: FileId) -> bool {
    let needs_driver = |case: &TestCase| case.compile(id).map(|compile| compile.needs_driver);
    first.source(id).is_lenient == second.source(id).is_lenient
        && needs_driver(first) == needs_driver(second)
        && first.expected.failure() == second.expected.failure()
}
