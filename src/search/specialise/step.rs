//! The kinds of job that ask the compiler about templates.

use ustr::UstrSet;

use super::facts::Facts;
use super::{fold, reroot, survey};
use crate::oracle::Oracle;
use crate::process::Cancel;
use crate::search::attempt::AttemptResult;
use crate::search::state::State;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Survey,
    Reroot,
    Fold,
}

impl Step {
    /// The name under which `--stats` lists the step among the passes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Survey => "remove-idle-code",
            Self::Reroot => "re-root",
            Self::Fold => "fold-all",
        }
    }

    /// Runs the step on `base`. Folding also returns the facts that it has learned.
    pub fn run(
        self,
        base: &State,
        reserved: &UstrSet,
        oracle: &dyn Oracle,
        cancel: &Cancel,
    ) -> (AttemptResult, Option<Facts>) {
        match self {
            Self::Survey => (survey::remove_idle_code(base, oracle, cancel), None),
            Self::Reroot => (reroot::reroot(base, reserved, oracle, cancel), None),
            Self::Fold => fold::fold_all(base, oracle, cancel),
        }
    }
}
