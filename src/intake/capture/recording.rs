//! A watched run of a build, with the calls that it made.

use super::calls::Call;
use crate::failure::Failure;
use crate::problem::Problem;
use crate::process::{Run, Site};

const HAND_OVER: &str = "have the program write its source to a file, and run \
    `offrepro reduce -- nvrtc OPTIONS kernel.cu`; docs/python.md says how";

pub struct Recording {
    pub run: Run,
    pub calls: Vec<Call>,
    /// Why no call could be recorded, if the build had to run without the hook.
    pub obstacle: Option<String>,
}

impl Recording {
    /// What to tell the user of a build that fails in no step and no call, if a compiler inside a program
    /// may yet be the cause.
    pub fn unexplained_failure(&self) -> Option<Problem> {
        let (failure, _) = Failure::among(&self.run)?;
        let crashes = failure.signal.is_some() && !failure.came_from_outside();
        let mentions_library = self.run.output.to_lowercase().contains("nvrtc");
        let is_unrecorded_error = mentions_library && self.calls.is_empty();
        if !crashes && !is_unrecorded_error {
            return None;
        }
        let place = match &failure.site {
            Some(Site::Function { module, .. }) => module,
            _ => "the program",
        };
        let next = match &self.obstacle {
            Some(_) => format!("mend what kept the calls from being recorded, or {HAND_OVER}"),
            None => format!(
                "a compiler that is linked statically into {place} cannot be recorded, nor one in a process \
                 that has lost the variable LD_AUDIT; for such a one, {HAND_OVER}"
            ),
        };
        let what =
            "the build fails, but in no compile or link step, and in no recorded call of a compiler library";
        let mut problem = Problem::not_shown(what, next).with("what failed", failure.described_with_site());
        if let Some(obstacle) = &self.obstacle {
            problem = problem.with("no call was recorded", obstacle);
        }
        Some(problem)
    }
}
