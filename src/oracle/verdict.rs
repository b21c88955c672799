//! The question that the search asks about each candidate, and the answers that it can get.

use serde::{Deserialize, Serialize};
use ustr::Ustr;

use super::probe::Fact;
use crate::lang::{Span, Token};
use crate::process::Cancel;

/// Tests new texts for one source of a case, while the other files stay as they are.
pub trait Oracle: Sync {
    fn test(&self, candidate: &[Token], cancel: &Cancel) -> Verdict;

    /// Runs a candidate that was accepted again, whatever a cache says about it.
    fn audit(&self, accepted: &[Token], cancel: &Cancel) -> Audit {
        match self.test(accepted, cancel) {
            Verdict::SameFailure(_) => Audit::Holds,
            Verdict::Inconclusive(trouble) => Audit::Inconclusive(trouble),
            Verdict::Rejected(_) | Verdict::Lost => Audit::Wrong,
        }
    }

    /// After many inconclusive queries, this tells whether the machine or the candidates are at fault.
    /// If even a candidate that was accepted gets no answer, it is the machine.
    fn can_judge(&self, accepted: &[Token], cancel: &Cancel) -> bool {
        !matches!(self.test(accepted, cancel), Verdict::Inconclusive(_))
    }

    /// Whether `facts` can be expected to give an answer.
    fn answers_probes(&self) -> bool {
        false
    }

    /// Compiles a unit that holds probes, and returns what they report, in the order in which the
    /// front end met them. Returns `None` if the front end did not answer.
    fn facts(&self, _probed: &[Token], _cancel: &Cancel) -> Option<Vec<Fact>> {
        None
    }

    /// Runs only the front end, and returns all its errors. Returns `None` if it cannot be run alone.
    fn front_end_errors(&self, _code: &[Token], _cancel: &Cancel) -> Option<Vec<CompileError>> {
        None
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Verdict {
    /// The user's bug shows. This carries the front end's warnings of undefined behaviour.
    SameFailure(Vec<CompileError>),
    /// The candidate does not compile. This carries the errors, so that the search can put back what is missing.
    Rejected(Vec<CompileError>),
    /// The candidate compiles, or fails in another way.
    Lost,
    /// The run says nothing about the candidate, so this answer is never cached.
    Inconclusive(String),
}

impl Verdict {
    pub fn is_same_failure(&self) -> bool {
        matches!(self, Self::SameFailure(_))
    }

    /// One word, for the debug log and for the names of kept candidates.
    pub fn name(&self) -> &'static str {
        match self {
            Self::SameFailure(_) => "fails",
            Self::Rejected(_) => "rejected",
            Self::Lost => "lost",
            Self::Inconclusive(_) => "inconclusive",
        }
    }
}

/// What further runs of an accepted candidate showed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Audit {
    Holds,
    /// It fails only now and then, so a candidate that was refused after one run may be good after all.
    TurnedFlaky,
    /// It does not fail, and was accepted by a fluke.
    Wrong,
    Inconclusive(String),
}

/// An error or a warning of the compiler, with its lines turned into spans of the candidate's tokens.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CompileError {
    pub place: Option<Span>,
    /// Where templates were instantiated from, innermost first.
    pub context: Vec<Span>,
    /// The name that the compiler could not find.
    pub missing: Option<Ustr>,
    /// The other names that the message quotes.
    pub mentioned: Vec<Ustr>,
}

impl CompileError {
    /// For a symbol that is used but no longer defined. Its name may be unknown.
    pub fn undefined(name: Option<Ustr>) -> Self {
        Self { missing: name, ..Self::default() }
    }

    /// The same message about another text, in which `position` says where each token now is.
    pub fn moved(&self, position: impl Fn(usize) -> Option<usize>) -> Self {
        let moved = |span: &Span| Some(position(span.start)?..position(span.clone().next_back()?)? + 1);
        Self {
            place: self.place.as_ref().and_then(moved),
            context: self.context.iter().filter_map(moved).collect(),
            ..self.clone()
        }
    }
}

/// Accepts a candidate only if both oracles do. The second one is asked only about what the first accepts.
pub struct Both<'a> {
    pub first: &'a dyn Oracle,
    pub second: &'a dyn Oracle,
}

impl Oracle for Both<'_> {
    fn test(&self, candidate: &[Token], cancel: &Cancel) -> Verdict {
        let warnings = match self.first.test(candidate, cancel) {
            Verdict::SameFailure(warnings) => warnings,
            refusal => return refusal,
        };
        match self.second.test(candidate, cancel) {
            // The two may report the same places, so their warnings are not added up.
            Verdict::SameFailure(others) if others.len() < warnings.len() => Verdict::SameFailure(warnings),
            verdict => verdict,
        }
    }

    fn audit(&self, accepted: &[Token], cancel: &Cancel) -> Audit {
        self.first.audit(accepted, cancel)
    }

    fn can_judge(&self, accepted: &[Token], cancel: &Cancel) -> bool {
        self.first.can_judge(accepted, cancel)
    }

    fn answers_probes(&self) -> bool {
        self.first.answers_probes()
    }

    fn facts(&self, probed: &[Token], cancel: &Cancel) -> Option<Vec<Fact>> {
        self.first.facts(probed, cancel)
    }

    fn front_end_errors(&self, code: &[Token], cancel: &Cancel) -> Option<Vec<CompileError>> {
        self.first.front_end_errors(code, cancel)
    }
}
