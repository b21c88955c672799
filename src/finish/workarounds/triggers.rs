//! Finds the options without which the reproducer builds.

use rayon::prelude::*;

use crate::case::TestCase;
use crate::context::Context;
use crate::driver::{Change, Recipe};

pub fn triggers(case: &TestCase, context: &Context) -> Vec<Vec<String>> {
    let mut suspects: Vec<(&Vec<String>, &str)> = Vec::new();
    for recipe in case.recipes() {
        for option in recipe.options.iter().filter(|option| may_be_trigger(option, recipe)) {
            let suspect = (option, recipe.driver.name());
            if !suspects.contains(&suspect) {
                suspects.push(suspect);
            }
        }
    }
    let Context { oracles, workers, cancel, .. } = context;
    let quickest = quickest_form(case);
    let is_trigger = |(option, driver): &&(&Vec<String>, &str)| {
        oracles.is_clean(&quickest.with_change(&Change::dropping(option, driver)), cancel)
    };
    workers.install(|| suspects.par_iter().filter(is_trigger).map(|(option, _)| (*option).clone()).collect())
}

/// A single source compiles fastest in raw form. Those of a link may have been merged, and then have none.
pub fn quickest_form(case: &TestCase) -> TestCase {
    if case.single_source().is_some() { case.in_raw_form() } else { case.clone() }
}

/// Only an option that the user chose can be a trigger, and only if the source means the same without it.
fn may_be_trigger(option: &[String], recipe: &Recipe) -> bool {
    let is_added_by_us = option[0] == "-nostdinc" || option[0].contains("-path=");
    let requests_code = recipe.driver.entity_requested_by(&option[0]).is_some();
    !is_added_by_us && !requests_code && !recipe.is_essential(option)
}
