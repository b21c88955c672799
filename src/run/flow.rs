//! The one flow that every diagnosis goes through: isolate, reduce, finish.

use anyhow::Result;
use rayon::ThreadPoolBuilder;

use super::recorder::Recorder;
use super::settings::Settings;
use crate::bundle::{Bundle, Completion, Folder};
use crate::case::TestCase;
use crate::checkpoint::{Fingerprint, Store};
use crate::context::{Context, Stopped};
use crate::diagnose::{Diagnosis, FailingBuild};
use crate::finish::{Finisher, Original, PackageOptions, Packager};
use crate::isolate::{self, IsolateOptions, Plan};
use crate::oracle::{Lessons, Oracle, Oracles};
use crate::problem::Problem;
use crate::process::{Cancel, interruption};
use crate::reduce::reduce;
use crate::remote::Fleet;
use crate::search::{STACK_BYTES, Statistics};
use crate::session::{Session, check_interrupt};

pub struct Flow<'a> {
    pub settings: &'a Settings,
    pub session: &'a Session<'a>,
    pub store: &'a Store,
    pub toolchain: &'a Fingerprint,
}

pub enum Start<'a> {
    Fresh,
    Saved {
        case: Box<TestCase>,
        lessons: Lessons,
        /// Diagnoses the user's build as it is now, so that workarounds can be confirmed on it.
        diagnose_again: &'a dyn Fn() -> Result<Diagnosis>,
    },
}

/// What a run has made, for the summary.
pub struct Reduction {
    pub diagnosis: Diagnosis,
    pub bundle: Bundle,
    pub folder: Folder,
    pub jobs: usize,
    pub statistics: Statistics,
    pub can_resume: bool,
}

impl Flow<'_> {
    /// Sets up the workers, takes the diagnosis to a bundle, and writes that to the output folder.
    pub fn run(&self, diagnosis: Diagnosis, start: Start) -> Result<Reduction> {
        let Self { settings, session, store, toolchain } = *self;
        session.progress.note(&format!(
            "{}: {}",
            diagnosis.signature.name,
            diagnosis.failure.as_printed_in(&diagnosis.run.output).described_with_site()
        ));
        let jobs = session.jobs(settings.jobs);
        let workers = ThreadPoolBuilder::new().num_threads(jobs).stack_size(STACK_BYTES).build()?;
        let fleet = Fleet::start(&settings.launch, &store.request.surroundings, toolchain, settings.jobs);
        let mut oracles = Oracles::new(&session.scratch, &session.query_stats, &workers);
        oracles.launcher = session.launcher();
        oracles.kept_candidates = settings.kept_candidates.as_ref();
        let options = PackageOptions { anonymizes: settings.anonymizes, format: settings.format };
        let packager = Packager::new(options, &diagnosis, &oracles.history, session);
        let recorder = Recorder::new(store, &packager, &oracles.history, session);
        let context = Context {
            session,
            diagnosis: &diagnosis,
            oracles: &oracles,
            workers: &workers,
            fleet: &fleet,
            cancel: Cancel::at(settings.time_limit.and_then(|limit| session.start.checked_add(limit))),
            on_gain: &|case| recorder.save(case),
            statistics: Default::default(),
        };
        let steps = Steps { settings, context: &context, packager: &packager, recorder: &recorder };
        let mut bundle = match start {
            Start::Fresh => steps.by_any_plan()?,
            Start::Saved { case, lessons, diagnose_again } => {
                oracles.history.restore(lessons);
                steps.on_saved_case(*case, Original::ToDiagnose(diagnose_again))?
            }
        };
        recorder.deliver(&mut bundle)?;
        let can_resume = bundle.manifest.completion == Completion::Partial || interruption().is_some();
        if can_resume {
            store.save_cost(session);
        } else {
            store.remove();
        }
        let statistics = context.statistics.into_inner();
        Ok(Reduction { diagnosis, bundle, folder: store.claim.folder.clone(), jobs, statistics, can_resume })
    }
}

struct Steps<'a> {
    settings: &'a Settings,
    context: &'a Context<'a>,
    packager: &'a Packager<'a>,
    recorder: &'a Recorder<'a>,
}

impl Steps<'_> {
    /// Tries each way to isolate the failure, until one leads to a bundle.
    fn by_any_plan(&self) -> Result<Bundle> {
        let diagnosis = self.context.diagnosis;
        let mut last_seen = String::new();
        for (plan, number) in isolate::plans(diagnosis).iter().zip(1..) {
            match self.by_plan(plan) {
                Ok(bundle) => return Ok(bundle),
                Err(Stopped::Failed(error)) => return Err(error),
                Err(Stopped::NotReproduced { seen }) => {
                    tracing::debug!("approach {number} is dropped: {seen}");
                    last_seen = seen;
                }
            }
            check_interrupt()?;
        }
        let problem = match diagnosis.build {
            FailingBuild::Link(_) => Problem::not_shown(
                "the reproducer does not show the failure from a clean folder",
                "the failure may be rare; try again",
            ),
            _ => Problem::not_shown(
                "the failure does not show again on a standalone file",
                "the failure may be rare, or depend on other files or on their names; try again, or use --test",
            ),
        };
        Err(problem.with("seen instead", last_seen).into())
    }

    fn by_plan(&self, plan: &Plan) -> Result<Bundle, Stopped> {
        let context = self.context;
        // What an earlier plan has learned was about another text.
        context.oracles.history.restore(Lessons { odds: context.diagnosis.odds, ..Lessons::default() });
        let options =
            IsolateOptions { anonymizes: self.settings.anonymizes, will_reduce: self.settings.reduces };
        let isolated = isolate::isolate(plan, options, context)?;
        if self.settings.reduces {
            self.recorder.save(&isolated.case);
        }
        self.reduce_and_finish(&isolated.case, Original::Seen(isolated.user_link.as_ref()))
    }

    fn on_saved_case(&self, case: TestCase, original: Original) -> Result<Bundle> {
        self.recorder.note_on_disk(&case);
        self.context.session.follow_edits(&case);
        let isolated = isolate::resumed(case, self.context);
        match isolated.and_then(|isolated| self.reduce_and_finish(&isolated.case, original)) {
            Ok(bundle) => Ok(bundle),
            Err(Stopped::Failed(error)) => Err(error),
            Err(Stopped::NotReproduced { seen }) => {
                let problem = Problem::not_shown(
                    "the saved result does not show the failure here",
                    "resume on a machine like the first, or start anew with `offrepro reduce`",
                );
                Err(problem.with("seen instead", seen).into())
            }
        }
    }

    fn reduce_and_finish(&self, start: &TestCase, original: Original) -> Result<Bundle, Stopped> {
        let context = self.context;
        let finisher = Finisher {
            context,
            packager: self.packager,
            original,
            workaround_builds: self.settings.workaround_builds,
            folder_name: &self.recorder.folder_name(),
            deliver: &|bundle| self.recorder.deliver(bundle),
        };
        if !self.settings.reduces {
            self.measure_rate(start)?;
            return finisher.finish(start, start, Completion::Preprocessed);
        }
        let result = match reduce(start.clone(), context) {
            // An interrupt kills the compilers, which a phase may take for an error.
            Err(stopped) if interruption().is_some() => self.recorder.last_gain().ok_or(stopped)?,
            result => result?,
        };
        context.session.follow_edits(&result);
        let completion = if context.cancel.is_set() { Completion::Partial } else { Completion::Reduced };
        finisher.finish(&result, start, completion)
    }

    /// Without a search, nothing else would find out how often `repro.sh` must repeat its build.
    fn measure_rate(&self, case: &TestCase) -> Result<()> {
        if let Some(id) = case.single_source() {
            self.context.oracles.fast(case, id)?.audit(case.source(id).tokens(), &self.context.cancel);
        }
        Ok(())
    }
}
