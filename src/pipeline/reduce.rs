//! The whole reduction.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rayon::{ThreadPool, ThreadPoolBuilder};
use ustr::UstrSet;

use super::diagnose::{Diagnosis, Question, diagnose};
use super::isolate::{Loaded, Setup, isolate, stem_of};
use super::package::Packager;
use super::session::{Session, check_interrupt};
use super::slice::{Cut, Slicer};
use super::stage::Assembler;
use super::{own_text, polish};
use crate::bundle::{Bundle, Completion, Folder, Proof};
use crate::lang::{Language, Spelling, Token, Unit, Zone};
use crate::oracle::{Both, Oracle, Verdict};
use crate::problem::Problem;
use crate::process::{Cancel, interruption, machine};
use crate::search::{Search, State, Statistics, Stop};

/// A larger result that ran out of time is packaged as it is, since each check of it is slow.
const POLISH_UP_TO: usize = 20_000;

pub struct Settings {
    pub output: Option<PathBuf>,
    pub jobs: Option<usize>,
    pub time_limit: Option<Duration>,
    pub only_preprocess: bool,
}

pub struct Reduction {
    pub diagnosis: Diagnosis,
    pub bundle: Bundle,
    pub folder: Folder,
    pub jobs: usize,
    pub statistics: Statistics,
}

pub fn reduce(question: &Question, settings: &Settings, session: &Session) -> Result<Reduction> {
    let default_output = || format!("{}-repro", stem_of(&question.build.source)).into();
    let folder = Folder::claim(&settings.output.clone().unwrap_or_else(default_output))?;
    let diagnosis = diagnose(question, session)?;
    let site =
        diagnosis.failure.site.as_ref().map(|site| format!(", {}", site.described())).unwrap_or_default();
    session.progress.note(&format!("{}: {}{site}", diagnosis.signature.name, diagnosis.failure));

    session.enter("preprocess");
    let jobs = settings.jobs.unwrap_or_else(machine::default_jobs);
    let workers = ThreadPoolBuilder::new().num_threads(jobs).stack_size(16 << 20).build()?;
    let (loaded, setup) = workers.install(|| isolate(&diagnosis))?;
    session.progress.size(loaded.input_tokens);
    let packager = Packager::new(&folder, &diagnosis, loaded.input_tokens, session);
    let cancel = Cancel::at(settings.time_limit.and_then(|limit| session.start.checked_add(limit)));
    let mut reducer = Reducer {
        session,
        workers: &workers,
        packager: &packager,
        setup,
        cancel,
        statistics: Statistics::default(),
    };
    let mut bundle = match settings.only_preprocess {
        true => reducer.as_preprocessed(&loaded.unit, Completion::Preprocessed)?,
        false => reducer.reduce(loaded)?,
    };
    let statistics = reducer.statistics;
    packager.deliver(&mut bundle)?;
    Ok(Reduction { diagnosis, bundle, folder, jobs, statistics })
}

struct Reducer<'a> {
    session: &'a Session<'a>,
    workers: &'a ThreadPool,
    packager: &'a Packager<'a>,
    setup: Setup,
    /// Set by the time limit and by an interrupt.
    cancel: Cancel,
    statistics: Statistics,
}

impl Reducer<'_> {
    fn reduce(&mut self, loaded: Loaded) -> Result<Bundle> {
        let Loaded { unit, reserved, own_files, ptx, .. } = loaded;
        self.session.enter("slice");
        let start = Arc::new(self.slice(State::new(unit, usize::MAX), ptx.as_deref())?);
        if self.cancel.is_set() {
            return self.as_preprocessed(&start.unit, Completion::Partial);
        }

        self.session.enter("search");
        let own_tokens = |unit: &Unit| unit.tokens.iter().filter(|token| token.zone == Zone::Own).count();
        // Macros can make the project's text larger than its sources.
        let own_text = own_text::inlined(&own_files).filter(|text| own_tokens(&start.unit) > text.len());
        let fast = self.setup.fast_with_control(&start.unit.tokens, self.session, &self.cancel)?;
        let own_size = own_text.as_ref().map_or(usize::MAX, Vec::len);
        let mut history = self.search(start, &fast, Spelling::Preprocessed, &reserved, own_size)?;
        let best = Arc::clone(&history[history.len() - 1]);
        if interruption().is_some() || (self.cancel.is_set() && best.unit.size() > POLISH_UP_TO) {
            return self.as_preprocessed(&best.unit, Completion::Partial);
        }
        if let Some(own_text) =
            own_text.filter(|_| own_tokens(&best.unit) > own_size && !self.cancel.is_set())
            && let Some(bundle) = self.reduce_own_text(own_text, &reserved)?
        {
            return Ok(bundle);
        }

        // The prelude's slice can hide a clash with the whole of it. Then the search goes on from
        // the last result that the plain driver agrees with, and asks the driver about every gain.
        self.session.enter("polish");
        let plain = self.setup.plain(self.session);
        let agrees =
            |state: &Arc<State>| plain.test(&state.unit.tokens, &Cancel::default()).is_same_failure();
        let Some(agreed) = history.iter().rposition(agrees) else {
            return self.as_preprocessed(&best.unit, self.completion());
        };
        if agreed + 1 < history.len() {
            self.session.enter("search");
            history = self.search(
                history.swap_remove(agreed),
                &Both(&fast, &plain),
                Spelling::Preprocessed,
                &reserved,
                usize::MAX,
            )?;
            self.session.enter("polish");
        }
        let best = &history[history.len() - 1].unit;
        let formatted = polish::format(best, &Both(&fast, &plain), &Cancel::default());
        match self.finish(&formatted)? {
            Some(bundle) => Ok(bundle),
            None => self.as_preprocessed(best, self.completion()),
        }
    }

    fn slice(&mut self, whole: State, ptx: Option<&str>) -> Result<State> {
        let assembler = Assembler::new(&self.setup, self.session, self.workers)?;
        let guilty =
            assembler.zip(ptx).and_then(|(assembler, ptx)| assembler.guilty_function(ptx, &self.cancel));
        let cut = |setup: &Setup, how: &dyn Fn(&Slicer) -> Option<State>| {
            let oracle = &setup.fast(self.session)?;
            anyhow::Ok(how(&Slicer {
                whole: &whole,
                guilty: guilty.as_deref(),
                oracle,
                workers: self.workers,
            }))
        };
        let boldly = |slicer: &Slicer| slicer.first_of(&Cut::BOLD, &self.cancel);
        let mut sliced = cut(&self.setup, &boldly)?;
        if sliced.is_none() && !self.cancel.is_set() {
            let calibrated = self.setup.calibrated(&whole.unit, self.session, &self.cancel)?;
            if calibrated.differs_from(&self.setup) {
                sliced = cut(&calibrated, &boldly)?;
            }
            if sliced.is_none() {
                let blindly = |slicer: &Slicer| {
                    slicer
                        .halve_roots(&self.cancel)
                        .or_else(|| slicer.first_of(&[Cut::AllButPrelude], &self.cancel))
                };
                sliced = cut(&calibrated, &blindly)?;
            }
            self.setup = calibrated;
        }
        Ok(sliced.unwrap_or(whole))
    }

    /// Returns results to fall back on, each well smaller than the one before, and the best last.
    fn search(
        &mut self,
        start: Arc<State>,
        oracle: &dyn Oracle,
        spelling: Spelling,
        reserved: &UstrSet,
        worthwhile_below: usize,
    ) -> Result<Vec<Arc<State>>> {
        let mut history: Vec<Arc<State>> = Vec::new();
        let mut on_gain = |state: &Arc<State>| {
            self.session.progress.size(state.unit.size());
            self.packager.save_progress(&state.unit.tokens, spelling, &self.setup);
            if let [.., older, newer] = &history[..]
                && (newer.unit.size() * 3 > older.unit.size() * 2 || newer.unit.size() > POLISH_UP_TO)
            {
                history.pop();
            }
            history.push(Arc::clone(state));
        };
        on_gain(&start);
        let search =
            Search { oracle, workers: self.workers, reserved, cancel: &self.cancel, worthwhile_below };
        if let (_, Stop::Trouble(trouble)) = search.run(start, &mut self.statistics, on_gain) {
            let next = format!(
                "check disk space and memory; the best result so far is in {}",
                self.packager.folder.path.display()
            );
            return Err(Problem::unusable(
                "the compiler keeps failing for a reason that is not the bug",
                next,
            )
            .with("last seen", trouble)
            .into());
        }
        Ok(history)
    }

    /// Reduces the sources with their macros unexpanded, under the plain driver.
    fn reduce_own_text(&mut self, tokens: Vec<Token>, reserved: &UstrSet) -> Result<Option<Bundle>> {
        let with_macros = Setup { recipe: self.setup.recipe.with_macros(), ..self.setup.clone() };
        let plain = with_macros.plain(self.session);
        let Verdict::SameFailure(warnings) = plain.test(&tokens, &Cancel::default()) else { return Ok(None) };
        self.session
            .progress
            .note("the sources are smaller than their expansion, so they are reduced with their macros");
        self.setup = with_macros;
        let start = Arc::new(State::new(Unit::new(tokens, Language::Cpp), warnings.len()));
        let history = self.search(start, &plain, Spelling::Written, reserved, usize::MAX)?;
        let formatted = polish::format(&history[history.len() - 1].unit, &plain, &Cancel::default());
        self.finish(&formatted)
    }

    /// Packages a result that the plain driver fails on. `None` if its script does not.
    fn finish(&mut self, tokens: &[Token]) -> Result<Option<Bundle>> {
        let completion = self.completion();
        let setup = polish::trim_options(&self.setup, tokens, self.session, self.workers, &self.cancel)?;
        let mut bundle = self.packager.bundle(tokens, Spelling::Written, &setup, completion);
        if interruption().is_none()
            && let Some(assembler) = Assembler::new(&setup, self.session, self.workers)?
            && let Some(ptx) = setup.fast(self.session)?.ptx_of(tokens, &Cancel::default())?
        {
            self.session.enter("reduce PTX");
            (bundle.stage, bundle.manifest.stage_command) =
                assembler.reduce(&ptx, &mut self.statistics, &self.cancel).unzip();
        }
        self.session.enter("package");
        self.packager.prove(&mut bundle, &setup)?;
        Ok((bundle.manifest.proved || interruption().is_some()).then_some(bundle))
    }

    /// Packages text with its part of the prelude, for nvcc to take as already preprocessed.
    fn as_preprocessed(&mut self, unit: &Unit, completion: Completion) -> Result<Bundle> {
        self.session.enter("package");
        let mut bundle = self.packager.bundle(&unit.tokens, Spelling::Preprocessed, &self.setup, completion);
        if interruption().is_some()
            || matches!(self.packager.prove(&mut bundle, &self.setup)?, Proof::Reproduced)
            || interruption().is_some()
        {
            return Ok(bundle);
        }
        self.setup = self.setup.calibrated(unit, self.session, &Cancel::default())?;
        let mut bundle = self.packager.bundle(&unit.tokens, Spelling::Preprocessed, &self.setup, completion);
        if let Proof::Reproduced = self.packager.prove(&mut bundle, &self.setup)? {
            return Ok(bundle);
        }
        check_interrupt()?;
        Err(Problem::not_shown(
            "the reproducer does not show the failure from a clean folder",
            "run the build a few times: the failure may come and go",
        )
        .into())
    }

    fn completion(&self) -> Completion {
        if self.cancel.is_set() { Completion::Partial } else { Completion::Reduced }
    }
}
