//! The driver for any program that offrepro knows nothing of, such as ifx, Cray's compilers, or a script.

use super::approach::Approach;
use super::contract::Driver;
use super::evidence::Evidence;
use super::recipe::Recipe;
use super::traits::Traits;

pub struct Generic;

impl Driver for Generic {
    fn name(&self) -> &'static str {
        "generic"
    }

    fn answers_to(&self, _program: &str) -> bool {
        true
    }

    fn approaches(&self, evidence: &Evidence) -> Vec<Approach> {
        // A program that was given neither `-o` nor `-c` may be a script that takes neither.
        let takes_usual_options = evidence.command.has("-o") || !evidence.command.links();
        let recipes = if takes_usual_options {
            Recipe::for_each_stopping_point(evidence)
        } else {
            vec![Recipe::new(evidence, Vec::new())]
        };
        Approach::preprocessed_then_sources(evidence.source, recipes)
    }

    fn traits(&self) -> &'static Traits {
        &Traits { is_known: false, ..Traits::USUAL }
    }

    fn is_prelude(&self, _path: &str, is_forced: bool) -> bool {
        is_forced
    }
}
