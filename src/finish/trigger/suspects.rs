//! Ranks the lines of the original by how much of the reproducer comes from each.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::source_map::SourceMap;
use crate::case::TestCase;
use crate::lang::cpp::{Role, Statement, keywords};
use crate::lang::{CallStack, Kind, Origins, Place, Unit, Zone};

/// A line of the original that the reproducer still has something of.
pub struct Suspect {
    pub place: Place,
    /// Whether it is the user's line, and not a library's.
    pub is_own: bool,
    /// The calls that lead to it and on into libraries. They are known only if the code was flattened.
    pub stack: Option<CallStack>,
    weight: usize,
    /// The weight of the token whose stack is kept.
    heaviest_token: usize,
}

/// The likeliest trigger comes first. With a `map`, lines of device code go before all others.
pub fn suspects(case: &TestCase, origins: &Origins, map: Option<&SourceMap>) -> Vec<Suspect> {
    let mut by_place = BTreeMap::<Place, Suspect>::new();
    for (_, source) in case.sources() {
        for (at, token) in source.tokens().iter().enumerate() {
            let Some(place) = origins.place(token) else { continue };
            let is_own = token.zone == Zone::Own;
            let new = Suspect { place, is_own, stack: None, weight: 0, heaviest_token: 0 };
            let suspect = by_place.entry(place).or_insert(new);
            let weight = weight_of(&source.unit, at);
            suspect.weight += weight;
            if weight > suspect.heaviest_token
                && let Some(stack) = origins.stack(token)
            {
                suspect.heaviest_token = weight;
                suspect.stack = Some(stack.clone());
            }
        }
    }
    let is_device_statement = |place: Place| {
        let Some(map) = map else { return false };
        map.span_of(place).any(|at| map.may_run_on_device(at) && map.unit.statement_at(at).is_some())
    };
    let mut ranked = Vec::from_iter(by_place.into_values());
    let fails_in_ptxas = case.expected.failure().is_some_and(|failure| failure.tool == "ptxas");
    if let Some(map) = map
        && fails_in_ptxas
    {
        // ptxas never sees host code, of which a reproducer may still have a name or a launch.
        ranked.retain(|suspect| !map.is_host_code(suspect.place));
    }
    ranked.sort_by_cached_key(|suspect| Reverse((is_device_statement(suspect.place), suspect.weight)));
    ranked
}

/// The search replaces ordinary code by simpler code. So an intrinsic or an instruction that it had to keep says
/// the most. A statement says more than a declaration, unless it only passes control on to another function.
fn weight_of(unit: &Unit, at: usize) -> usize {
    if unit.kind(at) == Some(Kind::Punctuation) {
        return 0;
    }
    let is_intrinsic = unit.is_name(at) && unit.at(at).starts_with("__") && unit.at(at + 1) == "(";
    if is_intrinsic || keywords::is_asm(unit.at(at)) {
        return 200;
    }
    match unit.statement_at(at) {
        Some(statement) if is_plain_call(unit, statement) => 4,
        Some(_) => 20,
        None => 1,
    }
}

/// Whether a statement is like `body();` or `run<<<1, 1>>>(body);`.
fn is_plain_call(unit: &Unit, statement: &Statement) -> bool {
    let start = statement.span.start;
    statement.role == Role::Expression
        && unit.is_name(start)
        && matches!(unit.at(unit.name_end(start)), "(" | "<<<")
        && unit.find(statement.span.clone(), "=").is_none()
}
