//! Joins neighbouring sources of a link into one file, where the failure does not need them apart.

use crate::case::{FileId, TestCase, TextForm, fortran_modules};
use crate::context::{Context, Stopped};
use crate::lang::{Token, Zone};

pub fn run(mut case: TestCase, context: &Context) -> Result<TestCase, Stopped> {
    let Some(link) = case.link() else { return Ok(case) };
    let files: Vec<FileId> = link.inputs.iter().map(|input| input.file).collect();
    // Going from the end, a file that has taken in its neighbour can then be merged into the one before it.
    for pair in files.windows(2).rev() {
        if context.cancel.is_set() {
            break;
        }
        if !pair.iter().all(|&file| can_be_merged(&case, file)) {
            continue;
        }
        let merged = merged(&case, pair[0], pair[1]);
        if context.oracles.shows_with_symbols_defined(&merged) {
            case = merged;
        }
    }
    Ok(case)
}

/// Raw texts would each bring their own part of the prelude, and Fortran modules fix the order of compiles.
fn can_be_merged(case: &TestCase, file: FileId) -> bool {
    let is_plain_source = case.sources().any(|(id, source)| id == file && source.form == TextForm::Plain);
    let shares_modules = |other: FileId| {
        fortran_modules::needs(case, file, other) || fortran_modules::needs(case, other, file)
    };
    is_plain_source && !case.source_ids().into_iter().any(shares_modules)
}

fn merged(case: &TestCase, first: FileId, second: FileId) -> TestCase {
    let own_tokens = case.source(second).tokens().iter().filter(|token| token.zone != Zone::Prelude);
    let mut appended: Vec<Token> = own_tokens.copied().collect();
    if let Some(start) = appended.first_mut() {
        start.starts_line = true;
    }
    let others: Vec<FileId> = case.files.iter().map(|file| file.id).filter(|&id| id != second).collect();
    let mut merged = case.keeping_files(&others);
    merged.source_mut(first).set_tokens([case.source(first).tokens(), &appended].concat());
    merged
}
