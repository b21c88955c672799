//! The reasons for which a message counts as a failure.

use serde::Deserialize;

/// Why a message counts as a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A tool says that it is at fault itself.
    Blame(BlameKind),
    /// The signature of this name describes it.
    Signature(&'static str),
}

/// How a tool admits a fault of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BlameKind {
    /// It fails an assertion, or reaches code that it should never reach.
    Abort,
    /// It reports an internal compiler error.
    Ice,
}
