//! The phases that take one source from its loaded text to its smallest polished form.
//!
//! Each phase looks at the source's `progress`, and returns the case as it is unless its turn has come.

mod audited_search;
mod calibrate;
mod clang;
mod cuts;
mod flatten;
mod format;
mod llvm_reduce;
mod options;
mod ptxas_alone;
mod search;
mod slice;
mod validity;

pub use calibrate::calibrated;
pub use llvm_reduce::with_llvm_reduce;
pub use options::trimmed_options;
pub use ptxas_alone::ptxas_alone;

use crate::case::{FileId, SourceProgress, TestCase};
use crate::context::{Context, Stopped};
use crate::driver::TextSource;
use crate::isolate;

type SourcePhase = fn(TestCase, FileId, &Context) -> Result<TestCase, Stopped>;

const SOURCE_PHASES: [SourcePhase; 6] =
    [slice::run, flatten::run, llvm_reduce::run, search::run, format::run, options::run];

pub fn reduce(case: TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    let mut case = slice::run(case, id, context)?;
    // If macros have made the text larger than the user's files, those are the result to beat.
    let as_written = if case.source(id).exceeds_own_size() { with_macros(&case, id, context) } else { None };
    let Some(as_written) = as_written else {
        case.source_mut(id).own_size = None;
        return run_phases(case, id, context);
    };
    let mut saved = as_written.clone();
    saved.source_mut(id).progress = SourceProgress::Sliced;
    (context.on_gain)(&saved);
    let expanded = run_phases(case, id, context)?;
    if !expanded.source(id).exceeds_own_size() {
        return Ok(expanded);
    }
    if context.cancel.is_set() {
        return Ok(saved);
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

/// The case with the user's files as they are written, if those show the failure on their own.
fn with_macros(case: &TestCase, id: FileId, context: &Context) -> Option<TestCase> {
    let approaches = isolate::approaches_to(case, id, context.diagnosis);
    let approach = approaches.iter().find(|approach| approach.text == TextSource::Sources)?;
    // After a resume, the files may be gone.
    let as_written = isolate::reloaded(case, id, approach, context).ok()?;
    if !context.oracles.shows(&as_written) {
        tracing::debug!(
            "the sources with their macros are dropped, because they do not show the failure alone"
        );
        return None;
    }
    Some(as_written)
}
