//! Runs the passes on a unit, and estimates what each of their edits would gain.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHashSet, FxHasher};
use ustr::UstrSet;

use super::panics::survive_panic;
use super::potential::{PER_TOKEN, potential};
use super::profiles::{CALL_LAMBDA, FOLD, ISOLATE, PROFILES, PassProfile, TYPED_VARIABLE};
use super::specialise::{Facts, direct_calls, isolate_computations};
use crate::lang::cpp::pragmas::{closes_region, opens_region};
use crate::lang::{Edit, Kind, Unit};
use crate::pass::{Extent, PASSES, Pass, Safeguards, View};

/// An edit that moves text is expected to free this share of what the old text kept alive.
const FREED_BY_REWRITE: f64 = 0.15;
/// A pass that is assumed to compile less often than this is taken to be guessing.
const GUESSES_BELOW: f64 = 0.6;
/// Every edit is expected to gain at least this many tokens, so that it is tried in the end.
const LEAST_GAIN: f64 = 0.1;

/// An edit with what the scheduler needs to rank it.
pub struct Proposal {
    /// The index in `PROFILES` of the pass that proposed the edit.
    pub pass_index: usize,
    pub key: EditKey,
    /// A checksum of the declaration in which the edit starts. It changes whenever that does.
    pub surroundings: u64,
    pub edit: Edit,
    /// The number of tokens expected to go, including those that the sweep then removes.
    pub gain: f64,
    /// The number of tokens that the edit removes by itself.
    pub direct_gain: f64,
    /// A factor on the pass's chance to compile. A guess that is made in many places must fit them all.
    pub plausibility: f64,
}

impl Proposal {
    pub fn pass(&self) -> &'static PassProfile {
        &PROFILES[self.pass_index]
    }
}

/// Identifies an edit, and stays the same when other parts of the unit change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EditKey(u64);

/// What the passes must know of the case around a unit, so as not to propose edits that would spoil it.
#[derive(Clone, Copy)]
pub struct EditLimits<'a> {
    /// Names that no new global declaration may take.
    pub reserved: &'a UstrSet,
    /// Whether the failure is in the assembler or after it, so that the oracle refuses a spoilt `asm` statement.
    pub is_assembled: bool,
}

/// Runs every pass of the unit's language, and adds the edits that follow from `facts`. A pass that is
/// too costly to run everywhere sees only the `focus` tokens nearest to the roots.
pub fn propose(unit: &Unit, facts: &Facts, limits: EditLimits, focus: usize) -> Vec<Proposal> {
    let EditLimits { reserved, is_assembled } = limits;
    let everywhere = View::new(unit, reserved, usize::MAX);
    let near_roots = View::new(unit, reserved, focus);
    let mut list = ProposalList::new(unit);
    // These come first, so that an edit which a pass also guesses gets the better chance.
    list.add(FOLD, survive_panic("folding", || facts.folds(unit)).unwrap_or_default());
    let replacements = survive_panic("typing an expression", || facts.replacements_by_variables(&everywhere));
    list.add(TYPED_VARIABLE, replacements.unwrap_or_default());
    let isolations = survive_panic("isolating", || isolate_computations(&everywhere, facts));
    list.add(ISOLATE, isolations.unwrap_or_default());
    let calls = survive_panic("calling a lambda", || direct_calls(&near_roots, facts));
    list.add(CALL_LAMBDA, calls.unwrap_or_default());
    let safeguards = survive_panic("the safeguards", || Safeguards::new(&everywhere));
    for (pass_index, pass) in PASSES.iter().enumerate() {
        let view = match pass.extent {
            _ if pass.language != unit.language => continue,
            Extent::UpTo(size) if unit.size() > size => continue,
            Extent::Assembled if !is_assembled => continue,
            Extent::NearRoots | Extent::Assembled => &near_roots,
            _ => &everywhere,
        };
        list.add(pass_index, edits_of(pass, view, safeguards.as_ref()));
    }
    list.proposals
}

/// If the pass panics, the edits that it has proposed until then are kept.
fn edits_of(pass: &Pass, view: &View, safeguards: Option<&Safeguards>) -> Vec<Edit> {
    let mut edits = Vec::new();
    survive_panic(pass.name, || (pass.propose)(view, &mut edits));
    let Some(safeguards) = safeguards else { return edits };
    survive_panic(pass.name, || safeguards.apply(pass, edits)).unwrap_or_default()
}

/// An edit must change something, stay inside the unit, and replace nothing in the prelude.
fn is_allowed(unit: &Unit, edit: &Edit) -> bool {
    let mut spans = edit.splices().iter().map(|splice| &splice.span);
    !edit.is_empty()
        && spans.all(|span| span.end <= unit.len() && (span.is_empty() || !unit.is_prelude(span.start)))
}

/// Whether an edit removes little but the end of a region such as `declare target`. Some compilers
/// accept the result, but it is not valid code.
fn leaves_region_open(unit: &Unit, edit: &Edit) -> bool {
    const FEW_TOKENS: usize = 8;

    let [splice] = edit.splices() else { return false };
    if splice.span.len() > FEW_TOKENS || !splice.replacement.is_empty() {
        return false;
    }
    let directives = splice.span.clone().filter(|&at| unit.kind(at) == Some(Kind::Directive));
    directives.clone().any(|at| closes_region(unit.at(at)))
        && !directives.clone().any(|at| opens_region(unit.at(at)))
}

fn replaces_a_name(unit: &Unit, edit: &Edit) -> bool {
    let mut replaced = edit.splices().iter().flat_map(|splice| splice.span.clone());
    replaced.any(|at| unit.kind(at) == Some(Kind::Name))
}

fn plausibility(pass: &PassProfile, edit: &Edit) -> f64 {
    if pass.compiles >= GUESSES_BELOW {
        return 1.0;
    }
    // The pass's own rate already covers a declaration and one use.
    let further_guesses = edit.splices().len().saturating_sub(2);
    1.0 / (1.0 + further_guesses as f64 / 3.0)
}

/// Collects the edits for one unit, with their estimates and without duplicates.
struct ProposalList<'a> {
    unit: &'a Unit,
    /// For each position, the potential of all the tokens before it.
    potential_before: Vec<u64>,
    /// For each position, the sum of the hashed identities of all the tokens before it.
    checksum_before: Vec<u64>,
    seen: FxHashSet<EditKey>,
    proposals: Vec<Proposal>,
}

impl<'a> ProposalList<'a> {
    fn new(unit: &'a Unit) -> Self {
        let mut potential_before = vec![0; unit.len() + 1];
        let mut checksum_before = vec![0_u64; unit.len() + 1];
        for (at, token) in unit.tokens.iter().enumerate() {
            potential_before[at + 1] = potential_before[at] + potential(&unit.tokens[at..=at]);
            checksum_before[at + 1] = checksum_before[at].wrapping_add(FxBuildHasher.hash_one(token.id));
        }
        Self { unit, potential_before, checksum_before, seen: FxHashSet::default(), proposals: Vec::new() }
    }

    fn add(&mut self, pass_index: usize, edits: Vec<Edit>) {
        let pass = &PROFILES[pass_index];
        for edit in edits {
            if !is_allowed(self.unit, &edit) || leaves_region_open(self.unit, &edit) {
                continue;
            }
            let key = EditKey::of(self.unit, &edit);
            if !self.seen.insert(key) {
                continue;
            }
            let direct_gain = self.direct_gain(&edit);
            // An edit that gains nothing itself may still remove the last use of a declaration.
            if direct_gain > 0.0 || replaces_a_name(self.unit, &edit) {
                self.proposals.push(Proposal {
                    pass_index,
                    key,
                    surroundings: self.surroundings(&edit),
                    gain: self.gain_with_sweep(pass, &edit, direct_gain),
                    direct_gain,
                    plausibility: plausibility(pass, &edit),
                    edit,
                });
            }
        }
    }

    fn surroundings(&self, edit: &Edit) -> u64 {
        let Some(owner) = self.unit.owner(edit.splices()[0].span.start) else { return 0 };
        self.checksum_before[owner.span.end].wrapping_sub(self.checksum_before[owner.span.start])
    }

    /// How far the edit lowers the potential, in tokens. It is negative if the edit raises it.
    fn direct_gain(&self, edit: &Edit) -> f64 {
        let mut removed = 0;
        let mut added = 0;
        for splice in edit.splices() {
            removed += self.potential_before[splice.span.end] - self.potential_before[splice.span.start];
            added += potential(&splice.replacement);
        }
        (removed as f64 - added as f64) / PER_TOKEN as f64
    }

    fn gain_with_sweep(&self, pass: &PassProfile, edit: &Edit, direct_gain: f64) -> f64 {
        let mut kept_alive = 0.0;
        for splice in edit.splices() {
            kept_alive += self.unit.reach().weight(splice.span.clone()) - splice.span.len() as f64;
        }
        let gain = if pass.moves_text {
            direct_gain.max(1.0) + FREED_BY_REWRITE * kept_alive
        } else {
            direct_gain + kept_alive
        };
        gain.max(LEAST_GAIN)
    }
}

impl EditKey {
    /// Hashes the identities of the tokens at the edit's two ends, and the start of its new text.
    fn of(unit: &Unit, edit: &Edit) -> Self {
        const HASHED_REPLACEMENTS: usize = 4;
        const HASHED_TOKENS: usize = 64;

        let mut hasher = FxHasher::default();
        let id_at = |at: usize| unit.tokens.get(at).map(|token| token.id);
        let splices = edit.splices();
        for splice in splices.first().into_iter().chain(splices.last()) {
            id_at(splice.span.start).hash(&mut hasher);
            id_at(splice.span.end.wrapping_sub(1)).hash(&mut hasher);
        }
        let with_new_text = splices.iter().filter(|splice| !splice.replacement.is_empty());
        for splice in with_new_text.take(HASHED_REPLACEMENTS) {
            for token in splice.replacement.iter().take(HASHED_TOKENS) {
                token.text.hash(&mut hasher);
            }
        }
        Self(hasher.finish())
    }
}
