//! The phases that take one source from its loaded text to its smallest polished form.
//!
//! Each phase looks at the source's `progress`, and returns the case as it is unless its turn has come.

mod audited_search;
mod built_ins;
mod calibrate;
mod clang;
mod cuts;
mod flatten;
mod format;
pub mod joined;
mod lambda_owners;
mod llvm_reduce;
mod options;
mod own_std;
mod poison;
mod ptxas_alone;
mod refused_code;
mod search;
mod slice;
mod validity;

pub use calibrate::calibrated;
pub use llvm_reduce::with_llvm_reduce;
pub use options::trimmed_options;
pub use ptxas_alone::ptxas_alone;
pub use validity::second_compilers_for;

use crate::case::{FileId, SourceProgress, TestCase};
use crate::context::{Context, Stopped};
use crate::driver::TextSource;
use crate::isolate;

type SourcePhase = fn(TestCase, FileId, &Context) -> Result<TestCase, Stopped>;

const SOURCE_PHASES: [SourcePhase; 7] =
    [slice::run, built_ins::run, flatten::run, llvm_reduce::run, search::run, format::run, options::run];

/// Macros can make the text larger than the user's files. If the search cannot undo that, the files are
/// reduced as they are written.
pub fn reduce(case: TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    let mut case = slice::run(case, id, context)?;
    let own_size = case.source(id).own_size;
    // While libraries make up most of the text, it is too early to tell, and their headers are slow to gather.
    let is_mostly_expansion = case.source(id).exceeds_own_size() && case.source(id).is_mostly_own();
    let mut as_written = if is_mostly_expansion { with_macros(&case, id, context) } else { None };
    match &as_written {
        Some(as_written) => (context.on_gain)(&marked_as_tested(as_written, id)),
        None => case.source_mut(id).own_size = None,
    }

    let mut expanded = run_phases(case, id, context)?;
    let source = expanded.source_mut(id);
    source.own_size = own_size;
    let is_too_large = source.exceeds_own_size();
    source.own_size = None;
    if !is_too_large {
        return Ok(expanded);
    }
    if !is_mostly_expansion && !context.cancel.is_set() {
        as_written = with_macros(&expanded, id, context);
    }
    let Some(as_written) = as_written else { return Ok(expanded) };
    if context.cancel.is_set() {
        return Ok(marked_as_tested(&as_written, id));
    }
    let progress = context.session.progress;
    progress.note("the sources are smaller than their expansion, so they are reduced with their macros");
    run_phases(as_written, id, context)
}

fn run_phases(mut case: TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    for phase in SOURCE_PHASES {
        case = phase(case, id, context)?;
    }
    Ok(case)
}

/// The case with the user's files as they are written. It has not been tested.
pub fn with_own_sources(case: &TestCase, id: FileId, context: &Context) -> Option<TestCase> {
    let approaches = isolate::approaches_to(case, id, context.diagnosis);
    let approach = approaches.iter().find(|approach| approach.text == TextSource::Sources)?;
    // The size of the input stays that of the preprocessed text.
    let input_tokens = context.session.input_tokens.borrow().clone();
    let reloaded = isolate::reloaded(case, id, approach, context);
    context.session.input_tokens.replace(input_tokens);
    // After a resume, the files may be gone.
    reloaded.ok()
}

/// The case with the user's files as they are written, if those are smaller and show the failure on their own.
fn with_macros(case: &TestCase, id: FileId, context: &Context) -> Option<TestCase> {
    let as_written = with_own_sources(case, id, context)?;
    if as_written.size() >= case.size() || !context.oracles.shows(&as_written) {
        tracing::debug!(
            "the sources with their macros are dropped: they are no smaller, or do not fail alone"
        );
        return None;
    }
    Some(as_written)
}

fn marked_as_tested(case: &TestCase, id: FileId) -> TestCase {
    let mut tested = case.clone();
    tested.source_mut(id).progress = SourceProgress::Sliced;
    tested
}
