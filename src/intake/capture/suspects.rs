//! Chooses the recorded calls that may show a build's failure.

use super::calls::Call;
use super::recording::Recording;
use crate::failure::{Detector, Failure};
use crate::process::Run;

/// No more calls than this are tried. Some programs make many that fail on purpose, to learn which headers they need.
const MAX_SUSPECTS: usize = 64;

pub struct Suspects {
    /// Every call of the build, because one that succeeded may have made the input of a suspect.
    pub(super) calls: Vec<Call>,
    /// Indices into `calls`, the likeliest first.
    pub(super) order: Vec<usize>,
}

impl Suspects {
    /// Those that never returned come first, and then those that returned an error, the latest first in each group.
    pub fn among(recording: &Recording, detector: &Detector) -> Self {
        let calls = recording.calls.clone();
        // A message can come from a call that succeeds.
        let may_be_any = matches!(detector, Detector::Message(_));
        let may_be_error = !is_memory_fault(&recording.run);
        let is_suspect = |call: &Call| {
            let has_run = !call.function.is_empty() && !call.inputs.is_empty();
            has_run && (call.is_unfinished() || (call.has_error && may_be_error) || may_be_any)
        };
        let mut order: Vec<usize> =
            (0..calls.len()).rev().filter(|&index| is_suspect(&calls[index])).collect();
        order.sort_by_key(|&index| (!calls[index].is_unfinished(), !calls[index].has_error));
        order.truncate(MAX_SUSPECTS);
        Self { calls, order }
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    /// Whether a process has died in a call, or was ended there.
    pub fn has_unfinished(&self) -> bool {
        self.order.iter().any(|&index| self.calls[index].is_unfinished())
    }
}

/// A program may exit or abort because a call has returned an error. If it dies like this, it has another reason.
fn is_memory_fault(run: &Run) -> bool {
    let signal = Failure::among(run).and_then(|(failure, _)| failure.signal);
    matches!(signal.as_deref(), Some("SIGSEGV" | "SIGBUS"))
}
