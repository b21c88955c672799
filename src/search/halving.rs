//! Makes as many as possible of a large set of edits, nearly all of which are expected to work.

use std::collections::VecDeque;

use super::attempt::{Attempt, AttemptResult, Fate};
use super::state::State;
use crate::lang::cpp::Declaration;
use crate::lang::{Edit, Unit, Zone};
use crate::oracle::Oracle;
use crate::process::Cancel;

/// How many times one candidate is repaired if it does not compile.
const REPAIRS: usize = 5;
/// No further group is tested after this many queries.
const MAX_QUERIES: u64 = 16;
/// Edits that are expected to remove less than this share of the unit are not worth a query.
const LEAST_SHARE: f64 = 0.01;

/// Tests all the edits together. If that fails, tests each half of them, and so on, for at most
/// `max_groups` groups. So the few edits that the failure cannot bear are the ones left over.
///
/// The edits must not overlap. The result has no fates.
pub fn make_most_edits(
    base: &State,
    edits: &[Edit],
    max_groups: usize,
    oracle: &dyn Oracle,
    cancel: &Cancel,
) -> AttemptResult {
    let is_root = |unit: &Unit, declaration: &Declaration| base.unit.reach().is_root(unit, declaration);
    let mut total = AttemptResult::default();
    let mut made: Vec<&Edit> = Vec::new();
    let mut groups = VecDeque::from([edits.iter().collect::<Vec<&Edit>>()]);

    for _ in 0..max_groups {
        groups.retain(|group| is_worth_a_query(&base.unit, group));
        let Some(group) = groups.pop_front() else { break };
        let attempt =
            Attempt { base, edits: [&made[..], &group].concat(), is_root: &is_root, repairs: REPAIRS };
        let result = attempt.run(oracle, cancel);
        total.queries += result.queries;
        if result.trouble.is_some() {
            total.trouble = result.trouble;
            break;
        }

        if let Some(state) = result.accepted {
            if total.accepted.as_ref().is_none_or(|best| state.potential < best.potential) {
                made = unblamed(&attempt.edits, &result.fates);
                total.accepted = Some(state);
            }
        } else {
            let suspects = unblamed(&group, &result.fates[made.len()..]);
            tracing::debug!("a group of {} edits is dropped: {:?}", group.len(), result.fates.last());
            if suspects.len() > 1 {
                groups.extend(halves(&base.unit, &suspects));
            }
        }
        if total.queries >= MAX_QUERIES {
            break;
        }
    }
    total
}

/// The trigger is more often in the project's code than in a library, so those two are parted first.
fn halves<'a>(unit: &Unit, edits: &[&'a Edit]) -> [Vec<&'a Edit>; 2] {
    let is_in_library = |edit: &&Edit| unit.tokens[edit.splices()[0].span.start].zone != Zone::Own;
    let (in_library, in_project): (Vec<&Edit>, Vec<&Edit>) = edits.iter().copied().partition(is_in_library);
    if !in_library.is_empty() && !in_project.is_empty() {
        return [in_library, in_project];
    }
    let (first_half, second_half) = edits.split_at(edits.len() / 2);
    [first_half.to_vec(), second_half.to_vec()]
}

fn is_worth_a_query(unit: &Unit, group: &[&Edit]) -> bool {
    let splices = group.iter().flat_map(|edit| edit.splices());
    let expected_gain: f64 = splices.map(|splice| unit.reach().weight(splice.span.clone())).sum();
    !group.is_empty() && expected_gain >= LEAST_SHARE * unit.size() as f64
}

fn unblamed<'a>(edits: &[&'a Edit], fates: &[Fate]) -> Vec<&'a Edit> {
    let judged = edits.iter().zip(fates);
    judged.filter(|(_, fate)| !matches!(fate, Fate::Blamed(_))).map(|(&edit, _)| edit).collect()
}

/// Sorts edits of one splice each, and drops each that lies inside another.
pub fn keep_outermost(edits: &mut Vec<Edit>) {
    let span_of = |edit: &Edit| edit.splices()[0].span.clone();
    edits.sort_by_key(|edit| (span_of(edit).start, std::cmp::Reverse(span_of(edit).end)));
    edits.dedup_by(|inner, outer| span_of(inner).start < span_of(outer).end);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Token, spell};
    use crate::search::testing::{ScriptedOracle, fails_if, has, parse};

    #[test]
    fn leaves_out_only_the_edit_that_loses_the_failure() {
        let base = State::new(parse("void k() { a(); b(); c(); d(); e(); f(); g(); h(); }"), 0);
        let statements = base.unit.statements().iter().filter(|statement| statement.in_block);
        let edits: Vec<Edit> = statements.map(|statement| Edit::removing(statement.span.clone())).collect();
        let oracle = ScriptedOracle::new(|candidate: &[Token]| fails_if(has(candidate, "f")));

        let result = make_most_edits(&base, &edits, 12, &oracle, &Cancel::default());

        assert_eq!(spell(&result.accepted.unwrap().unit.tokens), "void k() { f(); }");
        assert_eq!(result.queries, 7);
    }

    #[test]
    fn parts_the_edits_of_a_library_from_those_of_the_project() {
        let mut source = parse("a; b; c; own;").tokens.clone();
        for token in &mut source[..6] {
            token.zone = Zone::Library;
        }
        let unit = Unit::new(source, crate::lang::Language::Cpp);
        let edits = [0, 2, 4, 6].map(|at| Edit::removing(at..at + 2));
        let parts = halves(&unit, &edits.each_ref());
        assert_eq!(parts.map(|part| part.len()), [3, 1]);
    }
}
