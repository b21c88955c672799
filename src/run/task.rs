//! Starts or resumes a reduction, and decides what becomes of its saved state if it fails.

use anyhow::Result;

use super::flow::{Flow, Reduction, Start};
use super::settings::Settings;
use crate::checkpoint::{Fingerprint, Request, Restored, SavedProgress, Store};
use crate::diagnose::{DiagnoseRequest, diagnose};
use crate::isolate::{NEUTRAL_STEM, stem_of};
use crate::problem::{Class, Problem};
use crate::process::{self, interruption};
use crate::session::Session;
use crate::text;

pub struct Task<'a> {
    pub settings: &'a Settings,
    /// Finds the failing command. This looks at the user's tree, and may run their whole build.
    pub find_build: &'a dyn Fn() -> Result<DiagnoseRequest, Problem>,
    pub session: &'a Session<'a>,
}

impl Task<'_> {
    pub fn reduce(&self, request: Request) -> Result<Reduction> {
        self.set_up_launcher()?;
        let mut found = None;
        let output = match &self.settings.output {
            Some(output) => output.clone(),
            // The folder is named after the source, which only the build may tell.
            None => {
                let source = found.insert((self.find_build)()?).build.main_file();
                let stem = if self.settings.anonymizes { NEUTRAL_STEM.to_owned() } else { stem_of(&source) };
                format!("{stem}-repro").into()
            }
        };
        let store = Store::begin(&output, request)?;
        self.start_anew(found, &store).map_err(|error| {
            let problem = as_problem(error);
            let can_resume = problem.class == Class::Passing
                || (problem.class == Class::Unusable && store.has_checkpoint());
            if can_resume {
                store.save_cost(self.session);
                return with_advice_to_resume(problem, &store).into();
            }
            store.abandon();
            problem.into()
        })
    }

    /// `progress` is `None` if the run was stopped before its first checkpoint.
    pub fn resume(&self, store: &Store, progress: Option<SavedProgress>) -> Result<Reduction> {
        store.restore_cost(self.session);
        self.set_up_launcher()?;
        let result = match progress {
            Some(progress) => self.go_on(progress, store),
            None => self.start_anew(None, store),
        };
        result.map_err(|error| match as_problem(error) {
            problem if problem.class == Class::Passing => {
                store.save_cost(self.session);
                with_advice_to_resume(problem, store).into()
            }
            problem => problem.into(),
        })
    }

    fn set_up_launcher(&self) -> Result<()> {
        if let Some(words) = &self.settings.run_launcher {
            self.session.launch_runs_through(words)?;
        }
        Ok(())
    }

    fn start_anew(&self, found: Option<DiagnoseRequest>, store: &Store) -> Result<Reduction> {
        let request = found.map_or_else(self.find_build, Ok)?;
        let diagnosis = diagnose(&request, self.session)?;
        let toolchain = Fingerprint::of(&diagnosis, &store.request.arguments);
        store.set_diagnosis(&diagnosis, toolchain.clone());
        if self.settings.anonymizes {
            // If this run is stopped, an earlier bundle in the same folder must not pass for its result.
            store.claim.write(&Default::default())?;
        }
        self.flow(store, &toolchain).run(diagnosis, Start::Fresh)
    }

    fn go_on(&self, progress: SavedProgress, store: &Store) -> Result<Reduction> {
        let toolchain = progress.toolchain().clone();
        let Restored { mut diagnosis, mut case, lessons } = progress.restore(self.session)?;
        self.session.progress.note(&format!("going on from {} tokens", case.size()));
        if !process::can_trace() {
            diagnosis.run.is_traced = false;
            if let Some(id) = case.expected.failure_id_mut() {
                id.failure.site = None;
            }
        }
        let is_untested = !case.is_tested();
        let tries = Some(diagnosis.odds.repeats());
        let diagnose_again = || diagnose(&DiagnoseRequest { tries, ..(self.find_build)()? }, self.session);
        let start = Start::Saved { case: Box::new(case), lessons, diagnose_again: &diagnose_again };
        match self.flow(store, &toolchain).run(diagnosis, start) {
            // The run was stopped in its first approach, and the other approaches start from the user's tree.
            Err(error) if is_untested && is_not_shown(&error) => self.start_anew(None, store),
            result => result,
        }
    }

    fn flow<'a>(&'a self, store: &'a Store, toolchain: &'a Fingerprint) -> Flow<'a> {
        Flow { settings: self.settings, session: self.session, store, toolchain }
    }
}

/// Turns any error into one that the user can act on.
pub fn as_problem(error: anyhow::Error) -> Problem {
    let is_interrupted = interruption().is_some();
    match error.downcast::<Problem>() {
        Ok(problem) if !is_interrupted || problem.class == Class::Passing => problem,
        Err(error) if !is_interrupted => {
            Problem::passing(format!("{error:#}"), "check disk space, permissions and TMPDIR")
        }
        // Whatever went wrong after an interrupt was most likely caused by it.
        _ => Problem::passing("interrupted before there was a result", ""),
    }
}

fn is_not_shown(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Problem>().is_some_and(|problem| problem.class == Class::NotShown)
}

fn with_advice_to_resume(problem: Problem, store: &Store) -> Problem {
    let folder = text::from_os(&store.claim.folder.path);
    let resume = format!("go on with `offrepro resume {}`", shell_words::quote(&folder));
    let next = if problem.next.is_empty() { resume } else { format!("{}; then {resume}", problem.next) };
    Problem { next, ..problem }
}
