//! Adds to a finished bundle what helps the user today: the triggers, and the workarounds.

use anyhow::Result;

use super::diagnose::Diagnosis;
use super::reducer::Reducer;
use crate::bundle::{Bundle, Workaround};
use crate::text::shell_line;

/// The user's own build.
pub struct Original<'a> {
    pub diagnosis: &'a Diagnosis,
    /// For a resumed run, as the tree may have changed: runs the build as it is now.
    pub again: Option<&'a dyn Fn() -> Result<Diagnosis>>,
}

impl Original<'_> {
    /// `search` confirms workarounds on a build that still fails.
    pub fn add_outcome(
        &self,
        bundle: &mut Bundle,
        triggers: &[Vec<String>],
        search: &dyn Fn(&Diagnosis) -> Result<Vec<Workaround>>,
        reducer: &Reducer,
    ) -> Result<()> {
        let Reducer { session, settings, cancel, .. } = reducer;
        bundle.manifest.findings.triggers = triggers.iter().map(|it| shell_line(it)).collect();
        let repeats =
            bundle.manifest.findings.runs.unwrap_or_default().repeats().max(self.diagnosis.odds.repeats());
        if settings.workaround_builds == 0 || cancel.is_set() {
            return Ok(());
        }
        if repeats > settings.workaround_builds as usize {
            session
                .progress
                .note(&format!("no workarounds are tried: one needs --workaround-builds {repeats}"));
            return Ok(());
        }
        // The reproducer is of use while the builds run.
        reducer.packager.deliver(bundle)?;
        let is_same = |it: &Diagnosis| self.diagnosis.failure.without_site().recurs_as(&it.failure);
        let present = self.again.map(|run| run().ok().filter(is_same));
        let Some(original) = present.as_ref().map_or(Some(self.diagnosis), Option::as_ref) else {
            session.progress.note("no workarounds are tried: the original build is gone, or no longer fails");
            return Ok(());
        };
        session.enter("workarounds");
        bundle.manifest.findings.workarounds =
            Some(search(original)?).filter(|it| !it.is_empty() || !cancel.is_set());
        Ok(())
    }
}
