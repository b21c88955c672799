//! The whole reduction.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use rayon::ThreadPoolBuilder;

use super::anonymize::NEUTRAL_STEM;
use super::diagnose::{Diagnosis, Question, diagnose};
use super::package::Packager;
use super::reducer::Reducer;
use super::session::Session;
use super::setup::stem_of;
use super::{link, single};
use crate::bundle::{Bundle, Folder, Format};

use crate::process::{Cancel, machine};
use crate::search::Statistics;

pub struct Settings {
    pub output: Option<PathBuf>,
    pub jobs: Option<usize>,
    pub time_limit: Option<Duration>,
    pub only_preprocess: bool,
    /// How often the user's build may be run to confirm workarounds.
    pub workaround_builds: u32,
    pub anonymizes: bool,
    pub format: Option<Format>,
}

pub struct Reduction {
    pub diagnosis: Diagnosis,
    pub bundle: Bundle,
    pub folder: Folder,
    pub jobs: usize,
    pub statistics: Statistics,
}

pub fn reduce(question: &Question, settings: &Settings, session: &Session) -> Result<Reduction> {
    let stem = if settings.anonymizes { NEUTRAL_STEM.to_owned() } else { stem_of(&question.build.source) };
    let default_output = || format!("{stem}-repro").into();
    let folder = Folder::claim(&settings.output.clone().unwrap_or_else(default_output))?;
    let diagnosis = diagnose(question, session)?;
    let site =
        diagnosis.failure.site.as_ref().map(|site| format!(", {}", site.described())).unwrap_or_default();
    session.progress.note(&format!("{}: {}{site}", diagnosis.signature.name, diagnosis.failure));

    let jobs = settings.jobs.unwrap_or_else(machine::default_jobs);
    let workers = ThreadPoolBuilder::new().num_threads(jobs).stack_size(16 << 20).build()?;
    let packager = Packager::new(&folder, &diagnosis, settings, session);
    let cancel = Cancel::at(settings.time_limit.and_then(|limit| session.start.checked_add(limit)));
    let reducer = Reducer {
        session,
        settings,
        workers: &workers,
        packager: &packager,
        cancel,
        statistics: Default::default(),
    };
    let mut bundle = match diagnosis.subject() {
        Some(subject) => single::reduce(subject, &reducer)?,
        None => link::reduce(&diagnosis, &reducer)?,
    };
    let statistics = reducer.statistics.into_inner();
    packager.deliver(&mut bundle)?;
    Ok(Reduction { diagnosis, bundle, folder, jobs, statistics })
}
