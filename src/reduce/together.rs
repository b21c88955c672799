//! Reduces the sources of a link that use each other together, so that an edit can span their files.
//!
//! Alone, a source can change nothing that another one relies on, such as a parameter of a function or a
//! Fortran module. Sources that share no symbol are left to `sources`, which reduces one at a time.

use super::source::joined;
use super::{drop_inputs, merge_files, unused_copies};
use crate::case::{FileId, SourceProgress, TestCase, TextForm, Uses};
use crate::context::{Context, Stopped};
use crate::lang::Language;

/// A case, and those of its sources that have been searched together and are still to be polished.
pub struct Reduced {
    pub case: TestCase,
    pub files: Vec<FileId>,
}

pub fn reduce(case: TestCase, context: &Context) -> Result<Reduced, Stopped> {
    let mut reduced = Reduced { case, files: Vec::new() };
    // A wrong result needs two programs built and run, and the oracle for several sources only links one.
    if reduced.case.wrong_result().is_some() {
        return Ok(reduced);
    }
    for language in [Language::Cpp, Language::Fortran] {
        let mut files = connected_sources(&reduced.case, language);
        if files.is_empty() || context.cancel.is_set() {
            continue;
        }
        match reduce_group(&reduced.case, &files, context) {
            Ok(smaller) => {
                files.retain(|&id| smaller.has_file(id));
                if files.len() > 1 {
                    reduced.files.extend(files);
                }
                reduced.case = smaller;
            }
            Err(Stopped::NotReproduced { seen }) => {
                tracing::debug!("the sources are reduced one at a time, and not together: {seen}");
            }
            Err(failed) => return Err(failed),
        }
    }
    Ok(reduced)
}

/// There are none if a resumed run has got past this phase.
fn connected_sources(case: &TestCase, language: Language) -> Vec<FileId> {
    let mut files = case.source_ids();
    files.retain(|&id| case.source(id).unit.language == language);
    let connected = Uses::among(case, &files).connected();
    let are_all = |progress: SourceProgress| connected.iter().all(|&id| case.source(id).progress == progress);
    if are_all(SourceProgress::Gathered) || are_all(SourceProgress::Searching) {
        connected
    } else {
        Vec::new()
    }
}

fn reduce_group(original: &TestCase, files: &[FileId], context: &Context) -> Result<TestCase, Stopped> {
    announce(original, files, context);
    let mut case = original.clone();
    if original.source(files[0]).progress == SourceProgress::Gathered {
        case = joined::slice(original, files, context)?;
    }
    case = without_expansions(case, files, original.size(), context)?;
    case = joined::without_libraries(case, files, context)?;
    let language = case.source(files[0]).unit.language;
    let mut files = files.to_vec();
    while files.len() > 1 && !context.cancel.is_set() {
        case = joined::search(&case, &files, usize::MAX, context)?;
        if context.cancel.is_set() {
            break;
        }
        case = drop_inputs::run(case, context)?;
        files.retain(|&id| case.has_file(id));
        // The raw form compiles faster, and the polish starts from it.
        for &id in &files {
            case.source_mut(id).form = TextForm::Raw;
        }
        let count_before = files.len();
        case = merge_files::merge(case, &files, context);
        files.retain(|&id| case.has_file(id));
        // In C++, a definition that has moved into the file of its user brings along what it needs, such as
        // static variables. It may then be inlined there, so the search is repeated.
        if files.len() == count_before || language == Language::Fortran {
            return ready_to_polish(case, &files, context);
        }
    }
    if context.cancel.is_set() && case.size() > original.size() {
        return Err(Stopped::not_reproduced(
            "the time ran out while the text was larger than the user's files",
        ));
    }
    Ok(case)
}

fn announce(case: &TestCase, files: &[FileId], context: &Context) {
    const MAX_NAMES: usize = 6;
    let compiles = files.iter().filter_map(|&id| case.compile(id));
    let names: Vec<&str> = compiles.map(|compile| compile.origin.source.name.as_str()).collect();
    let sources = if names.len() > MAX_NAMES { format!("{} sources", names.len()) } else { names.join(", ") };
    context.session.progress.note(&format!("reducing {sources} together"));
}

/// Macros can make the user's own code larger than it is in their files, which hold `written_size` tokens.
/// If the search cannot undo that, the files are better reduced as they are written, one at a time.
fn without_expansions(
    mut case: TestCase,
    files: &[FileId],
    written_size: usize,
    context: &Context,
) -> Result<TestCase, Stopped> {
    let is_mostly_expansion =
        |&id: &FileId| case.source(id).exceeds_own_size() && case.source(id).is_mostly_own();
    if files.iter().any(is_mostly_expansion) {
        case = joined::search(&case, files, written_size, context)?;
        if case.size() > written_size {
            return Err(Stopped::not_reproduced("the sources are smaller than their expansion"));
        }
    }
    for &id in files {
        case.source_mut(id).own_size = None;
    }
    Ok(case)
}

fn ready_to_polish(mut case: TestCase, files: &[FileId], context: &Context) -> Result<TestCase, Stopped> {
    for &id in files {
        case = unused_copies::removed_from(case, id, context)?;
    }
    // A search that was cut short must go on when the run is resumed.
    if !context.cancel.is_set() {
        for &id in files {
            case.source_mut(id).progress = SourceProgress::Searched;
        }
        (context.on_gain)(&case);
    }
    Ok(case)
}
