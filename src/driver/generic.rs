//! Any driver that offrepro knows nothing of, such as icpx, Cray's, or a script.

use super::command::include_options;
use super::{Approach, Driver, Evidence, Recipe, Traits};

pub struct Generic;

impl Driver for Generic {
    fn name(&self) -> &'static str {
        "generic"
    }

    fn traits(&self) -> &'static Traits {
        &Traits { is_known: false, ..Traits::USUAL }
    }

    fn answers_to(&self, _program: &str) -> bool {
        true
    }

    fn approaches(&self, evidence: &Evidence) -> Vec<Approach> {
        // A script that takes no `-c` gets none.
        let phases = if evidence.command.has("-o") || !evidence.command.links() {
            evidence.phases()
        } else {
            vec![Vec::new()]
        };
        evidence
            .preprocessed_then_sources(phases.into_iter().map(|phase| Recipe::new(evidence, phase)).collect())
    }

    fn is_prelude(&self, _path: &str, is_forced: bool) -> bool {
        is_forced
    }
}

/// For the drivers that are known to read `CPATH`.
pub(super) fn with_include_variables(
    arguments: Vec<String>,
    variable: &dyn Fn(&str) -> String,
) -> Vec<String> {
    [arguments, include_options(variable)].concat()
}
