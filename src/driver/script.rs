//! The script of `--test`, which knows the file's name and does all else itself.

use super::{Approach, Driver, Evidence, Recipe, TextSource};

pub struct Script;

impl Driver for Script {
    fn name(&self) -> &'static str {
        "script"
    }

    fn answers_to(&self, _program: &str) -> bool {
        false
    }

    fn approaches(&self, evidence: &Evidence) -> Vec<Approach> {
        let mut approach = Approach::new(Recipe::new(evidence, Vec::new()), TextSource::Sources);
        approach.recipe.plain.suffix = evidence.source.own_suffix().to_owned();
        approach.recipe.raw = approach.recipe.plain.clone();
        vec![approach]
    }
}
