//! The phases that take one source from its loaded text to its smallest polished form.
//!
//! Each phase looks at the source's `progress`, and returns the case as it is unless its turn has come.

mod audited_search;
mod calibrate;
mod cuts;
mod format;
mod llvm_reduce;
mod options;
mod ptxas_alone;
mod search;
mod slice;

pub use calibrate::calibrated;
pub use llvm_reduce::with_llvm_reduce;
pub use options::trimmed_options;
pub use ptxas_alone::ptxas_alone;

use crate::case::{FileId, SourceProgress, TestCase};
use crate::context::{Context, Stopped};
use crate::driver::TextSource;
use crate::isolate;

type SourcePhase = fn(TestCase, FileId, &Context) -> Result<TestCase, Stopped>;

const SOURCE_PHASES: [SourcePhase; 5] =
    [slice::run, llvm_reduce::run, search::run, format::run, options::run];

pub fn reduce(case: TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    let mut case = run_phases(case, id, context)?;
    let source = case.source(id);
    let has_stalled = source.progress == SourceProgress::Searching && source.exceeds_own_size();
    if !has_stalled || context.cancel.is_set() {
        return Ok(case);
    }
    match with_macros(&case, id, context) {
        Err(Stopped::NotReproduced { seen }) => {
            tracing::debug!("the sources with their macros are dropped: {seen}")
        }
        result => return result,
    }
    let source = case.source_mut(id);
    source.progress = SourceProgress::Searched;
    source.own_size = None;
    run_phases(case, id, context)
}

fn run_phases(mut case: TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    for phase in SOURCE_PHASES {
        case = phase(case, id, context)?;
    }
    Ok(case)
}

/// Starts again from the user's files as they are written, because their macros make them so much larger.
fn with_macros(case: &TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    let approaches = isolate::approaches_to(case, id, context.diagnosis);
    let Some(approach) = approaches.iter().find(|approach| approach.text == TextSource::Sources) else {
        return Err(Stopped::not_reproduced("the driver has no such approach"));
    };
    let progress = context.session.progress;
    progress.note("the sources are smaller than their expansion, so they are reduced with their macros");
    run_phases(isolate::reloaded(case, id, approach, context)?, id, context)
}
