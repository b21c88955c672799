//! Removes the options of a link that the failure does not need.

use crate::case::TestCase;
use crate::context::{Context, Stopped};
use crate::minimise::minimise;

pub fn run(case: TestCase, context: &Context) -> Result<TestCase, Stopped> {
    let Some(link) = case.link() else { return Ok(case) };
    let recipe = &link.recipe;
    let with_only = |optional: &[Vec<String>]| {
        let mut trimmed = case.clone();
        if let Some(link) = trimmed.link_mut() {
            link.recipe.options.retain(|option| optional.contains(option) || recipe.is_essential(option));
        }
        trimmed
    };
    let oracles = context.oracles;
    let optional = recipe.options.iter().filter(|option| !recipe.is_essential(option)).cloned().collect();
    let needed = minimise(optional, |kept| oracles.shows(&with_only(kept)), context.workers, &context.cancel);
    Ok(with_only(&needed))
}
