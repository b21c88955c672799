//! Removes the inputs of a link that the failure does not need.

use crate::case::{FileId, TestCase, fortran_modules};
use crate::context::{Context, Stopped};
use crate::minimise::minimise;

pub fn run(case: TestCase, context: &Context) -> Result<TestCase, Stopped> {
    let Some(link) = case.link() else { return Ok(case) };
    if context.cancel.is_set() {
        return Ok(case);
    }
    let oracles = context.oracles;
    let all: Vec<FileId> = link.inputs.iter().map(|input| input.file).collect();
    let is_enough = |kept: &[FileId]| {
        let lacks_needed_file = all.iter().any(|file| !kept.contains(file) && is_needed(&case, *file, kept));
        !kept.is_empty()
            && !lacks_needed_file
            && oracles.shows_with_symbols_defined(&case.keeping_files(kept))
    };
    let smaller = case.keeping_files(&minimise(all.clone(), is_enough, context.workers, &context.cancel));
    (context.on_gain)(&smaller);
    Ok(smaller)
}

/// Whether a file must stay even if the link fails without it.
fn is_needed(case: &TestCase, file: FileId, kept: &[FileId]) -> bool {
    let defines_missing_symbol =
        case.sources().any(|(id, source)| id == file && source.definitions.is_some());
    defines_missing_symbol || fortran_modules::is_needed_by(case, file, kept)
}
