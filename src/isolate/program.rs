//! What is special about the approaches to a program with a wrong result: it has to be linked and run.

use crate::case::{Device, PROGRAM, SourceBuild, WrongResult};
use crate::driver::{Approach, Recipe, TextSource};
use crate::intake;
use crate::lang::Language;

/// With more tokens than this in the user's own files, a library has been pasted in.
const LIBRARY_SIZE: usize = 20_000;

/// Keeps the approaches that give what a run needs, and puts the best first. `is_linked_later` says that the
/// source is one of several.
///
/// The user's own text comes first, because it keeps the `#include` of each installed header and so reads
/// well. Preprocessed text is better only where a library can be cut away. It cannot be used for a GPU, as the
/// host and the device each have their own.
pub fn approaches(
    mut all: Vec<Approach>,
    build: &SourceBuild,
    wrong_result: &WrongResult,
    is_linked_later: bool,
) -> Vec<Approach> {
    let is_on_host = wrong_result.execute.device == Device::Host;
    all.retain(|approach| {
        let has_usable_text = match &approach.text {
            TextSource::Sources => true,
            TextSource::Preprocessed(side) => is_on_host && side.is_empty(),
            TextSource::Kept(..) => false,
        };
        has_usable_text && (is_linked_later || makes_program(&approach.recipe))
    });
    let prefers_sources = !includes_library(build);
    all.sort_by_key(|approach| (approach.text == TextSource::Sources) != prefers_sources);
    for approach in &mut all {
        approach.recipe = with_strict_math(&approach.recipe, wrong_result);
        approach.recipe.output = Some(PROGRAM.to_owned());
    }
    all
}

/// The recipe that links the objects to a program, or `None` if `recipe` makes something else.
pub fn link(recipe: &Recipe, wrong_result: &WrongResult) -> Option<Recipe> {
    if !makes_program(recipe) {
        return None;
    }
    Some(Recipe { output: Some(PROGRAM.to_owned()), ..with_strict_math(recipe, wrong_result) })
}

fn makes_program(recipe: &Recipe) -> bool {
    !recipe.phase.iter().any(|word| matches!(word.as_str(), "-c" | "-S" | "-shared" | "-dlink"))
}

fn with_strict_math(recipe: &Recipe, wrong_result: &WrongResult) -> Recipe {
    wrong_result.difference.strict_math.applied_to_recipe(recipe)
}

fn includes_library(build: &SourceBuild) -> bool {
    build.source.dialect.language() == Language::Cpp
        && intake::with_own_headers(&build.command, &build.path())
            .is_ok_and(|own| own.tokens.len() > LIBRARY_SIZE)
}
