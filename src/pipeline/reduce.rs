//! The whole reduction: each approach of the driver is tried until one gives a bundle.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use rayon::ThreadPoolBuilder;

use super::diagnose::{Diagnosis, Question, diagnose};
use super::package::Packager;
use super::reducer::Reducer;
use super::session::{Session, check_interrupt};
use super::setup::stem_of;
use super::unit_reduction::UnitReduction;
use crate::bundle::{Bundle, Folder};
use crate::problem::Problem;
use crate::process::{Cancel, machine};
use crate::search::Statistics;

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

    let jobs = settings.jobs.unwrap_or_else(machine::default_jobs);
    let workers = ThreadPoolBuilder::new().num_threads(jobs).stack_size(16 << 20).build()?;
    let packager = Packager::new(&folder, &diagnosis, session);
    let cancel = Cancel::at(settings.time_limit.and_then(|limit| session.start.checked_add(limit)));
    let reducer =
        Reducer { session, workers: &workers, packager: &packager, cancel, statistics: Default::default() };
    let mut bundle = by_any_approach(&diagnosis, settings, &reducer)?;
    let statistics = reducer.statistics.into_inner();
    packager.deliver(&mut bundle)?;
    Ok(Reduction { diagnosis, bundle, folder, jobs, statistics })
}

fn by_any_approach(diagnosis: &Diagnosis, settings: &Settings, reducer: &Reducer) -> Result<Bundle> {
    let approaches = diagnosis.command.driver.approaches(&diagnosis.evidence());
    let mut last_seen = String::new();
    for approach in &approaches {
        let reduction = UnitReduction {
            reducer,
            diagnosis,
            approaches: &approaches,
            only_preprocess: settings.only_preprocess,
        };
        match reduction.follow(approach)? {
            Ok(bundle) => return Ok(bundle),
            Err(seen) => last_seen = seen,
        }
        check_interrupt()?;
    }
    let problem = Problem::not_shown(
        "the failure does not show again on a standalone file",
        "run the build a few times: the failure may come and go, or depend on other files or on their names",
    );
    Err(problem.with("seen instead", last_seen).into())
}
