//! Runs the passes on a unit, and prices what they propose.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashSet, FxHasher};
use ustr::UstrSet;

use super::panics::survive_panic;
use super::potential::{PER_TOKEN, potential};
use crate::lang::{Edit, Kind, Unit};
use crate::pass::{Extent, PASSES, Pass, View};

/// The share of what the replaced text kept alive that a rewrite is expected to free.
const FREED_BY_REWRITE: f64 = 0.15;
/// A pass whose edits are assumed to compile this often makes no guesses.
const SURE: f64 = 0.6;

/// Names an edit across changes elsewhere in the unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(u64);

pub struct Proposal {
    /// An index into `PASSES`.
    pub pass: usize,
    pub key: Key,
    pub edit: Edit,
    /// The tokens expected to go, with those that only the removed text keeps alive.
    pub gain: f64,
    /// The tokens that the edit removes itself.
    pub direct_gain: f64,
    /// Scales the pass's chance to compile: a guess that is made in many places must fit them all.
    pub plausibility: f64,
}

/// Passes that are not run everywhere get the `focus` tokens nearest to the roots.
pub fn propose(unit: &Unit, reserved: &UstrSet, focus: usize) -> Vec<Proposal> {
    let (everywhere, near_roots) = (View::new(unit, reserved, usize::MAX), View::new(unit, reserved, focus));
    let mut totals = vec![0; unit.len() + 1];
    (0..unit.len()).for_each(|at| totals[at + 1] = totals[at] + potential(&unit.tokens[at..=at]));
    let mut seen = FxHashSet::default();
    let mut proposals = Vec::new();
    for (index, pass) in PASSES.iter().enumerate().filter(|(_, pass)| pass.language == unit.language) {
        let view = match pass.extent {
            Extent::Below(size) if unit.size() > size => continue,
            Extent::NearRoots => &near_roots,
            _ => &everywhere,
        };
        for edit in edits_of(pass, view).into_iter().filter(|edit| is_allowed(unit, edit)) {
            let key = key(unit, &edit);
            if !seen.insert(key) {
                continue;
            }
            let removed: u64 =
                edit.splices().iter().map(|it| totals[it.span.end] - totals[it.span.start]).sum();
            let added: u64 = edit.splices().iter().map(|it| potential(&it.replacement)).sum();
            let direct_gain = (removed as f64 - added as f64) / PER_TOKEN as f64;
            let kept_alive: f64 = edit
                .splices()
                .iter()
                .map(|it| unit.reach().weight(it.span.clone()) - it.span.len() as f64)
                .sum();
            let gain = match pass.moves_text {
                true => direct_gain.max(1.0) + FREED_BY_REWRITE * kept_alive,
                false => direct_gain + kept_alive,
            };
            let may_free_more = || {
                edit.splices().iter().any(|it| it.span.clone().any(|at| unit.kind(at) == Some(Kind::Name)))
            };
            if direct_gain > 0.0 || may_free_more() {
                let guesses = if pass.compiles < SURE { edit.splices().len().saturating_sub(2) } else { 0 };
                let plausibility = 1.0 / (1.0 + guesses as f64 / 3.0);
                proposals.push(Proposal {
                    pass: index,
                    key,
                    edit,
                    gain: gain.max(0.1),
                    direct_gain,
                    plausibility,
                });
            }
        }
    }
    proposals
}

/// Passes work by heuristics on text that may be anything. One that panics is only skipped.
fn edits_of(pass: &Pass, view: &View) -> Vec<Edit> {
    let mut edits = Vec::new();
    survive_panic(pass.name, || (pass.propose)(view, &mut edits));
    edits
}

fn is_allowed(unit: &Unit, edit: &Edit) -> bool {
    let is_editable = |span: &crate::lang::Span| {
        span.end <= unit.len() && (span.is_empty() || !unit.is_prelude(span.start))
    };
    !edit.is_empty() && edit.splices().iter().all(|splice| is_editable(&splice.span))
}

/// Made of the tokens at the edit's two ends, and the start of what it puts there.
fn key(unit: &Unit, edit: &Edit) -> Key {
    let mut hasher = FxHasher::default();
    let id = |at: usize| unit.tokens.get(at).map(|token| token.id);
    for splice in [edit.splices().first(), edit.splices().last()].into_iter().flatten() {
        (id(splice.span.start), id(splice.span.end.wrapping_sub(1))).hash(&mut hasher);
    }
    for splice in edit.splices().iter().filter(|it| !it.replacement.is_empty()).take(4) {
        splice.replacement.iter().take(64).for_each(|token| token.text.hash(&mut hasher));
    }
    Key(hasher.finish())
}
