use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use ustr::Ustr;

use super::Audit;
use crate::driver::Probing;
use crate::lang::{Span, Token};
use crate::process::Cancel;

pub trait Oracle: Sync {
    fn test(&self, candidate: &[Token], cancel: &Cancel) -> Verdict;

    /// Checks an accepted candidate again, whatever a cache says of it.
    fn audit(&self, accepted: &[Token], cancel: &Cancel) -> Audit {
        match self.test(accepted, cancel) {
            Verdict::SameFailure(_) => Audit::Holds,
            Verdict::Inconclusive(trouble) => Audit::Inconclusive(trouble),
            _ => Audit::Wrong,
        }
    }

    /// Tells a machine that is in trouble from candidates that make it.
    fn can_judge(&self, accepted: &[Token], cancel: &Cancel) -> bool {
        !matches!(self.test(accepted, cancel), Verdict::Inconclusive(_))
    }

    /// The kind of probe that its front end answers, if any.
    fn probing(&self) -> Option<Probing> {
        None
    }

    /// The numbers of the probes that the front end compiles, if it can tell.
    fn probes_compiled(&self, _probed: &[Token], _cancel: &Cancel) -> Option<FxHashSet<usize>> {
        None
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Verdict {
    /// Carries the places where the front end sees undefined behaviour.
    SameFailure(Vec<CompileError>),
    /// Does not compile. Carries the errors, so that the search can put back what is missing.
    Rejected(Vec<CompileError>),
    /// Compiles, or fails in another way.
    Lost,
    /// Says nothing about the candidate, so it is never cached.
    Inconclusive(String),
}

impl Verdict {
    pub fn is_same_failure(&self) -> bool {
        matches!(self, Self::SameFailure(_))
    }
}

/// Places are spans of the candidate's tokens.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CompileError {
    pub place: Option<Span>,
    /// Where templates were instantiated from, innermost first.
    pub context: Vec<Span>,
    pub missing: Option<Ustr>,
    pub mentioned: Vec<Ustr>,
}

/// Asks the second oracle only about what the first accepts.
pub struct Both<'a>(pub &'a dyn Oracle, pub &'a dyn Oracle);

impl Oracle for Both<'_> {
    fn test(&self, candidate: &[Token], cancel: &Cancel) -> Verdict {
        match self.0.test(candidate, cancel) {
            Verdict::SameFailure(_) => self.1.test(candidate, cancel),
            other => other,
        }
    }

    fn audit(&self, accepted: &[Token], cancel: &Cancel) -> Audit {
        self.0.audit(accepted, cancel)
    }

    fn can_judge(&self, accepted: &[Token], cancel: &Cancel) -> bool {
        self.0.can_judge(accepted, cancel)
    }
}
