//! What one run of a tool says of a candidate.

use ustr::Ustr;

use super::{CompileError, FailureId, Input, Verdict};
use crate::driver::{Diagnostic, diagnostics};
use crate::failure::{self, Detector, Failure};
use crate::lang::Printed;
use crate::process::{Cancel, Ending, Fault, Invocation, Run};

pub const KILLED: &str = "a tool was killed";

pub struct Judge<'a> {
    pub input: &'a Input,
    pub lines: &'a Printed,
}

impl Judge<'_> {
    /// The warnings of a step that must succeed, or the verdict if it did not.
    pub fn success(&self, run: &Run) -> Result<Vec<CompileError>, Verdict> {
        if let Some(trouble) = trouble(run) {
            return Err(Verdict::Inconclusive(trouble));
        }
        match self.complaints(run) {
            (_, warnings) if run.succeeded() => Ok(warnings),
            (errors, _) => Err(Verdict::Rejected(errors)),
        }
    }

    /// For the step that should fail. `rerun` is as for `FailureId::is_met_by`.
    pub fn failure(
        &self,
        run: &Run,
        pinned: &FailureId,
        cancel: &Cancel,
        rerun: impl FnMut(Option<&Invocation>) -> Option<Failure>,
    ) -> Verdict {
        if let Detector::Success = pinned.detector {
            return match self.success(run) {
                Ok(warnings) => Verdict::SameFailure(warnings),
                Err(Verdict::Rejected(errors)) if errors.is_empty() => Verdict::Lost,
                Err(refusal) => refusal,
            };
        }
        let failure = pinned.detector.read(run).map(|(failure, _)| failure);
        if failure.as_ref().is_some_and(Failure::came_from_outside) {
            return Verdict::Inconclusive(KILLED.to_owned());
        }
        if let Some(trouble) = trouble(run) {
            return Verdict::Inconclusive(trouble);
        }
        if run.ending == Ending::Overran {
            return Verdict::Rejected(Vec::new());
        }
        let (errors, warnings) = self.complaints(run);
        if failure::errors(&run.output).iter().any(|error| !pinned.allows(error)) {
            return Verdict::Rejected(errors);
        }
        match failure {
            Some(failure) if pinned.is_met_by(&failure, rerun) => Verdict::SameFailure(warnings),
            // Reruns that were cut short leave the site's standing open.
            _ if cancel.is_set() => Verdict::Inconclusive("cancelled".to_owned()),
            _ => Verdict::Lost,
        }
    }

    /// The errors, and the warnings.
    fn complaints(&self, run: &Run) -> (Vec<CompileError>, Vec<CompileError>) {
        let convert = |diagnostic: Diagnostic| CompileError {
            place: diagnostic.line.and_then(|line| self.lines.line(line)),
            context: diagnostic.context.iter().filter_map(|&line| self.lines.line(line)).collect(),
            missing: diagnostic.missing.as_deref().map(Ustr::from),
            mentioned: diagnostic.mentioned.iter().map(|name| Ustr::from(name)).collect(),
        };
        let all = diagnostics(&run.output, |file| self.input.is_named_by(file));
        let (warnings, errors): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| it.is_warning);
        (errors.into_iter().map(convert).collect(), warnings.into_iter().map(convert).collect())
    }
}

pub fn trouble(run: &Run) -> Option<String> {
    match run.ending {
        Ending::TimedOut => Some("a tool ran out of time".to_owned()),
        Ending::Cancelled => Some("cancelled".to_owned()),
        Ending::Signalled(signal) if !Fault::is_fault(signal) => Some(KILLED.to_owned()),
        Ending::Exited(0) => None,
        _ => failure::look_alike(&run.output)
            .filter(|it| it.is_transient)
            .map(|_| failure::excerpt(&run.output)),
    }
}
