//! Reads from one run of a tool what it says about a candidate.

use ustr::Ustr;

use super::history::FailureHistory;
use super::input::Input;
use super::verdict::{CompileError, Verdict};
use crate::case::FailureId;
use crate::driver::{Diagnostic, diagnostics};
use crate::failure::{self, CompilerError, Failure};
use crate::lang::Printed;
use crate::process::{Cancel, Ending, Fault, HeapFill, Invocation, Run};

pub const KILLED: &str = "a tool was killed";
const CANCELLED: &str = "cancelled";

pub struct Judge<'a> {
    pub input: &'a Input,
    /// The candidate as it was written, which leads from a line number back to tokens.
    pub printed: &'a Printed,
}

struct Messages {
    errors: Vec<CompileError>,
    warnings: Vec<CompileError>,
}

impl Judge<'_> {
    /// Judges a step that must succeed. Returns its warnings if it did, and else the candidate's verdict.
    pub fn earlier_step(&self, run: &Run) -> Result<Vec<CompileError>, Verdict> {
        if let Some(trouble) = trouble(run) {
            return Err(Verdict::Inconclusive(trouble));
        }
        let messages = self.messages(run);
        if run.succeeded() {
            return Ok(messages.warnings);
        }
        tracing::trace!("the candidate does not compile: {:?}", failure::errors(&run.output).first());
        Err(Verdict::Rejected(messages.errors))
    }

    /// Judges a script that accepts a candidate by exiting 0.
    pub fn script(&self, run: &Run) -> Verdict {
        match self.earlier_step(run) {
            Ok(warnings) => Verdict::SameFailure(warnings),
            Err(Verdict::Rejected(errors)) if errors.is_empty() => Verdict::Lost,
            Err(refusal) => refusal,
        }
    }

    /// Judges the step that should fail. `rerun` is described at `FailureHistory::is_same_bug`.
    pub fn failing_step(
        &self,
        run: &Run,
        id: &FailureId,
        history: &FailureHistory,
        cancel: &Cancel,
        rerun: impl FnMut(Option<&Invocation>, HeapFill) -> Option<Failure>,
    ) -> Verdict {
        let seen = id.detector.read(run).map(|(failure, _)| failure);
        if seen.as_ref().is_some_and(Failure::came_from_outside) {
            return Verdict::Inconclusive(KILLED.to_owned());
        }
        if let Some(trouble) = trouble(run) {
            return Verdict::Inconclusive(trouble);
        }
        if run.ending == Ending::Overran {
            return Verdict::Rejected(Vec::new());
        }
        let messages = self.messages(run);
        if let Some(error) =
            id.detector.errors_that_count(&run.output).iter().find(|error| !id.allows_error(error))
        {
            tracing::trace!("the candidate has a new error: {error}");
            return Verdict::Rejected(messages.errors);
        }
        if id.is_inflated_in(&run.output) {
            tracing::debug!("the candidate needs more memory than the original did");
            return Verdict::Lost;
        }
        if let Some(seen) = &seen {
            if history.is_same_bug(id, seen, rerun) {
                return Verdict::SameFailure(messages.warnings);
            }
            tracing::debug!("the candidate fails in another way: {}", seen.described_with_site());
        }
        // If the reruns were cut short, it is still open whether the fault site belongs to the same bug.
        if cancel.is_set() { Verdict::Inconclusive(CANCELLED.to_owned()) } else { Verdict::Lost }
    }

    /// Judges the host compiler's run on the candidate's own text. Its errors are returned as warnings, of
    /// which a candidate may not gain any, because CUDA's headers cause some even in valid source.
    pub fn host_check(&self, run: &Run, id: &FailureId) -> Result<Vec<CompileError>, Verdict> {
        if let Some(trouble) = trouble(run) {
            return Err(Verdict::Inconclusive(trouble));
        }
        let errors = self.messages(run).errors;
        let is_the_failure = |error: &CompilerError| id.failure.message.as_ref() == Some(&error.message);
        if failure::compiler_errors(&run.output).iter().any(is_the_failure) {
            tracing::debug!("the candidate is invalid: its own text has the error of the generated code");
            return Err(Verdict::Rejected(errors));
        }
        Ok(errors)
    }

    fn messages(&self, run: &Run) -> Messages {
        let mut messages = Messages { errors: Vec::new(), warnings: Vec::new() };
        for diagnostic in diagnostics(&run.output, |file| self.input.is_named_by(file)) {
            let located = self.locate(&diagnostic);
            if diagnostic.is_warning {
                messages.warnings.push(located);
            } else {
                messages.errors.push(located);
            }
        }
        messages
    }

    fn locate(&self, diagnostic: &Diagnostic) -> CompileError {
        CompileError {
            place: diagnostic.line.and_then(|line| self.printed.line(line)),
            context: diagnostic.context.iter().filter_map(|&line| self.printed.line(line)).collect(),
            missing: diagnostic.missing.as_deref().map(Ustr::from),
            mentioned: diagnostic.mentioned.iter().map(|name| Ustr::from(name)).collect(),
        }
    }
}

/// Says what went wrong with the machine, if the run tells nothing about the candidate for that reason.
pub fn trouble(run: &Run) -> Option<String> {
    match run.ending {
        Ending::TimedOut => Some("a tool ran out of time".to_owned()),
        Ending::Cancelled => Some(CANCELLED.to_owned()),
        Ending::Signalled(signal) if !Fault::is_fault(signal) => Some(KILLED.to_owned()),
        Ending::Exited(0) => None,
        _ if failure::look_alike(&run.output).is_some_and(|fault| fault.is_transient) => {
            Some(failure::excerpt(&run.output))
        }
        _ => None,
    }
}
