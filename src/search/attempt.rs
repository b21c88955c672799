//! Tests a set of edits: sweeps up what they leave unused, and acts on the compiler's complaints
//! by putting back what was swept in error and dropping the edits at fault.

use rustc_hash::FxHashSet;

use super::blame::{Evidence, dangling_names};
use super::potential::potential;
use crate::lang::cpp::{Declaration, Sweep};
use crate::lang::{Edit, TokenId, Unit, apply};
use crate::oracle::{Oracle, Verdict};
use crate::process::Cancel;

/// Below this size the compiler, not a heuristic, decides what cannot compile.
const ALWAYS_ASK_BELOW: usize = 120;

/// A unit that has shown the failure.
pub struct State {
    pub unit: Unit,
    pub potential: u64,
    /// The places with undefined behaviour. No edit may add one.
    pub warnings: usize,
}

impl State {
    pub fn new(unit: Unit, warnings: usize) -> Self {
        Self { potential: potential(&unit.tokens), unit, warnings }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Accepted,
    /// Did not compile, or was the likely reason that several did not. The token is a use that
    /// stands in its way.
    Blamed(Option<TokenId>),
    /// Was among those that compiled without the failure.
    Lost,
    /// Was among those that did not compile, for no reason that could be traced.
    Unclear,
    /// Would not make the unit simpler.
    Pointless,
    Untested,
}

#[derive(Default)]
pub struct Outcome {
    /// One for each edit.
    pub fates: Vec<Fate>,
    pub accepted: Option<State>,
    /// Whether more than the edits and parts of the prelude was removed.
    pub swept: bool,
    pub queries: u64,
    pub trouble: Option<String>,
}

pub struct Attempt<'a> {
    pub base: &'a State,
    pub edits: Vec<&'a Edit>,
    pub is_root: &'a (dyn Fn(&Unit, &Declaration) -> bool + Sync),
    /// How many times to act on complaints and try again.
    pub repairs: usize,
}

impl Attempt<'_> {
    pub fn run(&self, oracle: &dyn Oracle, cancel: &Cancel) -> Outcome {
        let base = &self.base.unit;
        let mut outcome = Outcome { fates: vec![Fate::Untested; self.edits.len()], ..Outcome::default() };
        let mut active: Vec<usize> = (0..self.edits.len()).collect();
        let mut restored = FxHashSet::<TokenId>::default();
        let mut last_word = Fate::Unclear;
        for _ in 0..=self.repairs {
            let edits: Vec<&Edit> = active.iter().map(|&index| self.edits[index]).collect();
            let edited = (!edits.is_empty()).then(|| apply(&base.tokens, edits.iter().copied()));
            let (reparsed, origins) =
                edited.map(|it| (Unit::new(it.tokens, base.language), it.origins)).unzip();
            let unit = reparsed.as_ref().unwrap_or(base);
            let sweep = Sweep::new(unit, |it| (self.is_root)(unit, it) || restored.contains(&it.mark(unit)));
            let sweeping = sweep.edit();
            let candidate = apply(&unit.tokens, [&sweeping]);
            outcome.swept = sweeping.splices().iter().any(|splice| !unit.is_prelude(splice.span.start));
            if !edits.is_empty() && potential(&candidate.tokens) >= self.base.potential {
                last_word = Fate::Pointless;
                break;
            }
            let mut complaints = match base.size() < ALWAYS_ASK_BELOW {
                true => Vec::new(),
                false => dangling_names(base, &edits, unit, &candidate),
            };
            if complaints.is_empty() {
                outcome.queries += 1;
                complaints = match oracle.test(&candidate.tokens, cancel) {
                    Verdict::SameFailure(warnings) if warnings.len() <= self.base.warnings => {
                        outcome.accepted =
                            Some(State::new(Unit::new(candidate.tokens, base.language), warnings.len()));
                        last_word = Fate::Accepted;
                        break;
                    }
                    Verdict::SameFailure(complaints) | Verdict::Rejected(complaints) => complaints,
                    Verdict::Lost => {
                        last_word = Fate::Lost;
                        break;
                    }
                    Verdict::Inconclusive(trouble) => {
                        (last_word, outcome.trouble) = (Fate::Untested, Some(trouble));
                        break;
                    }
                };
            }
            let evidence = Evidence {
                base,
                edits: &edits,
                unit,
                origins: origins.as_deref(),
                sweep: &sweep,
                candidate: &candidate,
            };
            let findings = evidence.weigh(&complaints);
            let known = restored.len();
            restored.extend(findings.wrongly_swept);
            if findings.culprits.is_empty() && restored.len() == known {
                break;
            }
            for (index, blocker) in findings.culprits {
                outcome.fates[active[index]] = Fate::Blamed(blocker);
            }
            active.retain(|&index| outcome.fates[index] == Fate::Untested);
            if active.is_empty() && !self.edits.is_empty() {
                break;
            }
        }
        active.into_iter().for_each(|index| outcome.fates[index] = last_word);
        outcome
    }
}
