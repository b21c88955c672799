//! Makes one file of two sources of a link, where the failure does not need them apart.

use crate::case::{FileId, Joiner, TestCase, TextForm, Uses};
use crate::context::{Context, Stopped};

pub fn run(case: TestCase, context: &Context) -> Result<TestCase, Stopped> {
    // A source that has stayed raw needs its own part of the prelude.
    let mut plain = case.source_ids();
    plain.retain(|&id| case.source(id).form == TextForm::Plain);
    Ok(merge(case, &plain, context))
}

/// Tries to move each of `sources` into one that uses it, or else into the input before it.
pub fn merge(mut case: TestCase, sources: &[FileId], context: &Context) -> TestCase {
    let Some(link) = case.link() else { return case };
    let inputs: Vec<FileId> = link.inputs.iter().map(|input| input.file).collect();
    let mut sources = sources.to_vec();
    // Going from the end, a file that has taken in its neighbour can then be merged into the one before it.
    for (position, &moved) in inputs.iter().enumerate().rev() {
        if !sources.contains(&moved) {
            continue;
        }
        let previous = inputs[..position].last().copied();
        for target in targets_for(moved, previous, &sources, &case) {
            if context.cancel.is_set() {
                return case;
            }
            let merged = merged(&case, target, moved);
            if context.oracles.shows_with_symbols_defined(&merged) {
                case = merged;
                sources.retain(|&source| source != moved);
                break;
            }
        }
    }
    case
}

/// Those of `sources` that might take in `moved`: the first that uses it, and the input before it.
fn targets_for(moved: FileId, previous: Option<FileId>, sources: &[FileId], case: &TestCase) -> Vec<FileId> {
    let uses = Uses::among(case, sources);
    let user = sources.iter().copied().find(|&user| uses.providers_of(user).contains(&moved));
    let mut targets: Vec<FileId> = user.into_iter().chain(previous).collect();
    targets.dedup();
    let language = case.source(moved).unit.language;
    targets.retain(|target| sources.contains(target) && case.source(*target).unit.language == language);
    targets
}

/// What both sources have, such as the text of a header, is in the result once.
fn merged(case: &TestCase, target: FileId, moved: FileId) -> TestCase {
    let (_, unit) = Joiner::join(case, &[target, moved]);
    let others: Vec<FileId> = case.files.iter().map(|file| file.id).filter(|&id| id != moved).collect();
    let mut merged = case.keeping_files(&others);
    let source = merged.source_mut(target);
    source.unit = unit.into();
    source.warnings = None;
    if source.definitions.is_none() {
        source.definitions.clone_from(&case.source(moved).definitions);
    }
    merged
}
