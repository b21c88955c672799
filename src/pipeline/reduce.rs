//! The whole reduction, from its start or from a checkpoint.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use rayon::ThreadPoolBuilder;

use super::anonymize::NEUTRAL_STEM;
use super::diagnose::{DiagnoseRequest, Diagnosis, diagnose};
use super::outcome::Original;
use super::package::Packager;
use super::reducer::Reducer;
use super::remote::{Fleet, Launch};
use super::session::{Session, check_interrupt};
use super::setup::stem_of;
use super::state::{Best, Checkpoint, Fingerprint, Request, SavedDiagnosis, Stage, Store};
use super::{link, single};
use crate::bundle::{Bundle, Completion, Folder, Format};
use crate::problem::{Class, Problem};
use crate::process::{self, Cancel, interruption};
use crate::search::{STACK_BYTES, Statistics};
use crate::text;

pub struct Settings {
    pub output: Option<PathBuf>,
    pub jobs: Option<usize>,
    pub launch: Launch,
    pub time_limit: Option<Duration>,
    pub only_preprocess: bool,
    /// How often the user's build may be run to confirm workarounds.
    pub workaround_builds: u32,
    pub anonymizes: bool,
    pub format: Option<Format>,
}

pub struct Task<'a> {
    pub settings: &'a Settings,
    /// Looks at the user's tree, and may run their build.
    pub question: &'a dyn Fn() -> Result<DiagnoseRequest, Problem>,
    pub session: &'a Session<'a>,
}

pub struct Reduction {
    pub diagnosis: Diagnosis,
    pub bundle: Bundle,
    pub folder: Folder,
    pub jobs: usize,
    pub statistics: Statistics,
    pub can_resume: bool,
}

impl Task<'_> {
    pub fn reduce(&self, request: Request) -> Result<Reduction> {
        // Without `-o`, the folder is named after a source that only the build may tell.
        let (output, asked) = match &self.settings.output {
            Some(output) => (output.clone(), None),
            None => {
                let question = (self.question)()?;
                let stem = if self.settings.anonymizes {
                    NEUTRAL_STEM.to_owned()
                } else {
                    stem_of(&question.build.source)
                };
                (format!("{stem}-repro").into(), Some(question))
            }
        };
        let store = Store::begin(&output, request)?;
        let result =
            asked.map_or_else(self.question, Ok).map_err(Into::into).and_then(|it| self.anew(&it, &store));
        result.map_err(|error| {
            let problem = as_problem(error);
            if problem.class == Class::Passing || (problem.class == Class::Unusable && store.has_checkpoint())
            {
                return resumable(problem, &store).into();
            }
            store.abandon();
            problem.into()
        })
    }

    pub fn resume(&self, store: &Store, progress: Option<(SavedDiagnosis, Checkpoint)>) -> Result<Reduction> {
        let anew = || self.anew(&(self.question)()?, store);
        let result = match progress {
            None => anew(),
            Some((saved, checkpoint)) => {
                self.session.progress.note(&format!("going on from {} tokens", checkpoint.best.size()));
                let is_untested = matches!(checkpoint.best, Best::Unit(_, Stage::Loaded(_)));
                let toolchain = saved.toolchain.clone();
                let result = self.run(saved.restored(self.session)?, &toolchain, Some(checkpoint), store);
                let problem = result.as_ref().err().and_then(|it| it.downcast_ref::<Problem>());
                // The other ways to a standalone file start from the user's tree.
                if is_untested && problem.is_some_and(|it| it.class == Class::NotShown) {
                    anew()
                } else {
                    result
                }
            }
        };
        result.map_err(|error| match as_problem(error) {
            problem if problem.class == Class::Passing => resumable(problem, store).into(),
            problem => problem.into(),
        })
    }

    fn anew(&self, question: &DiagnoseRequest, store: &Store) -> Result<Reduction> {
        let diagnosis = diagnose(question, self.session)?;
        let toolchain = Fingerprint::of(&diagnosis, &store.request.arguments);
        store.set_diagnosis(SavedDiagnosis::new(&diagnosis, toolchain.clone()));
        if self.settings.anonymizes {
            // If this run is stopped, an earlier bundle must not pass for its result.
            store.claim.write(&Default::default())?;
        }
        self.run(diagnosis, &toolchain, None, store)
    }

    fn run(
        &self,
        mut diagnosis: Diagnosis,
        toolchain: &Fingerprint,
        mut checkpoint: Option<Checkpoint>,
        store: &Store,
    ) -> Result<Reduction> {
        let Self { settings, session, .. } = *self;
        let site =
            diagnosis.failure.site.as_ref().map(|site| format!(", {}", site.described())).unwrap_or_default();
        session.progress.note(&format!("{}: {}{site}", diagnosis.signature.name, diagnosis.failure));
        if let Some(checkpoint) = checkpoint.as_mut().filter(|_| !process::can_trace()) {
            checkpoint.best.pinned().failure.site = None;
            diagnosis.run.is_traced = false;
        }
        let jobs = session.jobs(settings.jobs);
        let workers = ThreadPoolBuilder::new().num_threads(jobs).stack_size(STACK_BYTES).build()?;
        let fleet = Fleet::start(&settings.launch, &store.request.surroundings, toolchain, settings.jobs);
        let packager = Packager::new(store, &diagnosis, settings, session, checkpoint.as_ref());
        let cancel = Cancel::at(settings.time_limit.and_then(|limit| session.start.checked_add(limit)));
        let reducer = Reducer {
            session,
            settings,
            workers: &workers,
            fleet: &fleet,
            packager: &packager,
            cancel,
            statistics: Default::default(),
        };
        let tries = Some(diagnosis.odds.repeats());
        let rediagnose = || diagnose(&DiagnoseRequest { tries, ..(self.question)()? }, session);
        let original = Original { diagnosis: &diagnosis, again: checkpoint.is_some().then_some(&rediagnose) };
        let mut bundle = match (checkpoint.map(|it| it.best), diagnosis.subject()) {
            (Some(Best::Link(saved)), _) => link::resume(*saved, &original, &reducer)?,
            (Some(Best::Unit(saved, stage)), Some(subject)) => {
                single::resume(*saved, stage, subject, &original, &reducer)?
            }
            (_, Some(subject)) => single::reduce(subject, &original, &reducer)?,
            (_, None) => link::reduce(&original, &reducer)?,
        };
        let statistics = reducer.statistics.into_inner();
        packager.deliver(&mut bundle)?;
        let can_resume = bundle.manifest.completion == Completion::Partial || check_interrupt().is_err();
        if !can_resume {
            store.remove();
        }
        Ok(Reduction { diagnosis, bundle, folder: store.claim.folder.clone(), jobs, statistics, can_resume })
    }
}

/// Any error, as one that the user can act on.
pub fn as_problem(error: anyhow::Error) -> Problem {
    match error.downcast::<Problem>() {
        Ok(problem) if interruption().is_none() || problem.class == Class::Passing => problem,
        Err(error) if interruption().is_none() => {
            Problem::passing(format!("{error:#}"), "check disk space, permissions and TMPDIR")
        }
        _ => Problem::passing("interrupted before there was a result", ""),
    }
}

fn resumable(problem: Problem, store: &Store) -> Problem {
    let resume = format!(
        "go on with `offrepro resume {}`",
        shell_words::quote(&text::from_os(&store.claim.folder.path))
    );
    let next = if problem.next.is_empty() { resume } else { format!("{}; then {resume}", problem.next) };
    Problem { next, ..problem }
}
