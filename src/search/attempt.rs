//! Tests a set of edits together, and repairs the candidate if it does not compile.
//!
//! The edits are made, the declarations that they leave unused are swept away, and the oracle is
//! asked. After compile errors, declarations that were swept by mistake are put back, the edits at
//! fault are dropped, and the rest is tried again.

use rustc_hash::FxHashSet;

use super::blame::{Blame, RejectedCandidate, dangling_names};
use super::potential::potential;
use super::state::State;
use crate::lang::cpp::{Declaration, Sweep};
use crate::lang::{Edit, Token, TokenId, Unit, apply};
use crate::oracle::{CompileError, Oracle, Verdict};
use crate::process::Cancel;

/// In a unit with fewer tokens, only the compiler decides what does not compile. In a larger one,
/// a query is saved if the candidate seems to use a name that is no longer declared.
const ALWAYS_ASK_BELOW: usize = 120;

/// Edits to test on a unit that shows the failure. With no edits, only the sweep is tested.
pub struct Attempt<'a> {
    pub base: &'a State,
    /// The edits must not overlap.
    pub edits: Vec<&'a Edit>,
    /// Picks the declarations that the sweep keeps, along with all that they use.
    pub is_root: &'a (dyn Fn(&Unit, &Declaration) -> bool + Sync),
    /// How many times to act on compile errors and try again.
    pub repairs: usize,
}

/// What became of one edit in an attempt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Accepted,
    /// A compile error was traced to this edit. If the edit removed a declaration that is still
    /// used, the token is that use.
    Blamed(Option<TokenId>),
    /// The candidate compiled, but no longer showed the failure.
    Lost,
    /// The candidate did not compile, and the errors could not be traced to any edit.
    Unclear,
    /// The candidate was no simpler than the base, so it was not tested.
    Pointless,
    /// The oracle could not tell.
    Untested,
}

impl Fate {
    pub fn is_compile_error(self) -> bool {
        matches!(self, Self::Blamed(_) | Self::Unclear)
    }
}

#[derive(Default)]
pub struct AttemptResult {
    /// The fate of each edit, in the order of the edits.
    pub fates: Vec<Fate>,
    /// The candidate, if it shows the failure.
    pub accepted: Option<State>,
    /// Whether the sweep removed anything outside the prelude.
    pub swept: bool,
    pub queries: u64,
    /// Why the oracle could not tell, if it could not.
    pub trouble: Option<String>,
    /// The last candidate and its errors, if it did not compile.
    pub rejected: Option<(Vec<Token>, Vec<CompileError>)>,
}

/// How the test of one candidate ended.
enum Round {
    /// There is nothing to repair, and every edit of the candidate has this fate.
    Settled(Fate),
    Rejected(Blame),
}

impl Attempt<'_> {
    pub fn run(&self, oracle: &dyn Oracle, cancel: &Cancel) -> AttemptResult {
        let fates = vec![Fate::Untested; self.edits.len()];
        let mut result = AttemptResult { fates, ..AttemptResult::default() };
        // The indices of the edits that have not been blamed.
        let mut remaining: Vec<usize> = (0..self.edits.len()).collect();
        let mut restored = FxHashSet::<TokenId>::default();
        let mut fate_of_remaining = Fate::Unclear;

        for _ in 0..=self.repairs {
            let edits: Vec<&Edit> = remaining.iter().map(|&index| self.edits[index]).collect();
            let blame = match self.test_candidate(&edits, &restored, oracle, cancel, &mut result) {
                Round::Rejected(blame) => blame,
                Round::Settled(fate) => {
                    fate_of_remaining = fate;
                    break;
                }
            };

            let restored_before = restored.len();
            restored.extend(blame.wrongly_swept);
            if blame.culprits.is_empty() && restored.len() == restored_before {
                tracing::debug!("a candidate does not compile, and its errors point to nothing to repair");
                break;
            }
            for (index, blocker) in blame.culprits {
                result.fates[remaining[index]] = Fate::Blamed(blocker);
            }
            remaining.retain(|&index| result.fates[index] == Fate::Untested);
            if remaining.is_empty() && !self.edits.is_empty() {
                break;
            }
        }

        for index in remaining {
            result.fates[index] = fate_of_remaining;
        }
        result
    }

    /// Makes `edits`, sweeps all but the `restored` declarations, and judges the candidate. Writes
    /// everything but the fates into `result`.
    fn test_candidate(
        &self,
        edits: &[&Edit],
        restored: &FxHashSet<TokenId>,
        oracle: &dyn Oracle,
        cancel: &Cancel,
        result: &mut AttemptResult,
    ) -> Round {
        let base = &self.base.unit;
        result.rejected = None;
        // Without edits the base is used as it is, since parsing a large unit again is slow.
        let mut reparsed = None;
        let mut origins = None;
        if !edits.is_empty() {
            let edited = apply(&base.tokens, edits.iter().copied());
            reparsed = Some(Unit::new(edited.tokens, base.language));
            origins = Some(edited.origins);
        }
        let edited = reparsed.as_ref().unwrap_or(base);

        let sweep = Sweep::new(edited, |declaration| {
            (self.is_root)(edited, declaration) || restored.contains(&declaration.mark(edited))
        });
        let removal = sweep.edit();
        let candidate = apply(&edited.tokens, [&removal]);
        result.swept = removal.splices().iter().any(|splice| !edited.is_prelude(splice.span.start));
        if !edits.is_empty() && potential(&candidate.tokens) >= self.base.potential {
            return Round::Settled(Fate::Pointless);
        }

        let mut errors = Vec::new();
        if base.size() >= ALWAYS_ASK_BELOW {
            errors = dangling_names(base, edits, edited, &candidate);
        }
        if errors.is_empty() {
            result.queries += 1;
            errors = match oracle.test(&candidate.tokens, cancel) {
                Verdict::SameFailure(warnings) if warnings.len() <= self.base.warnings => {
                    let unit = Unit::new(candidate.tokens, base.language);
                    result.accepted = Some(State::new(unit, warnings.len()));
                    return Round::Settled(Fate::Accepted);
                }
                // New undefined behaviour is traced to its edit in the same way as an error.
                Verdict::SameFailure(warnings) => warnings,
                Verdict::Rejected(errors) => errors,
                Verdict::Lost => return Round::Settled(Fate::Lost),
                Verdict::Inconclusive(trouble) => {
                    result.trouble = Some(trouble);
                    return Round::Settled(Fate::Untested);
                }
            };
        }

        let origins = origins.as_deref();
        let rejected =
            RejectedCandidate { base, edits, edited, origins, sweep: &sweep, candidate: &candidate };
        let blame = rejected.blame(&errors);
        result.rejected = Some((candidate.tokens, errors));
        Round::Rejected(blame)
    }
}
