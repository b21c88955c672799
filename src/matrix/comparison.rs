//! `offrepro matrix`: runs one bundle on every toolchain, and writes the results into its report.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;

use super::choice::Choice;
use super::family::{made_with, release_order};
use super::trial::Trial;
use crate::bundle::{Decision, Manifest, Outcome, Stored, VersionResult};
use crate::problem::Problem;
use crate::process::{Limits, machine};
use crate::session::{Session, check_interrupt};

/// Another release may hang where the bundle's own crashes.
const TIMEOUT: Duration = Duration::from_secs(30 * 60);
const MAX_JOBS: usize = 4;

/// The results of the matrix. Both lists are in the order of the releases.
pub struct Comparison {
    /// One result for each toolchain that was tried now.
    pub tried: Vec<VersionResult>,
    /// Also those of earlier runs and of the bundle's own toolchain, but none that says nothing about the bug.
    pub known: Vec<VersionResult>,
    /// What follows for the user from all that is known now.
    pub decision: Decision,
}

impl Comparison {
    /// The results that are known, and those tried now that are not among them, as they could tell nothing.
    pub fn rows(&self) -> Vec<VersionResult> {
        let mut rows = self.known.clone();
        for row in &self.tried {
            if !rows.iter().any(|shown| shown.toolchain == row.toolchain && shown.result == row.result) {
                rows.push(row.clone());
            }
        }
        rows.sort_by_cached_key(|row| release_order(&row.toolchain));
        rows
    }
}

/// Runs the bundle at `path` on the chosen toolchains.
pub fn compare(path: &Path, choice: &Choice, session: &Session) -> Result<Comparison> {
    let bundle = Stored::open(path)?;
    if let Some(absent) = choice.toolkits.iter().find(|toolkit| !toolkit.exists()) {
        let cause = format!("there is no toolkit at {}", absent.display());
        return Err(Problem::unusable(cause, "name the folder that holds its bin folder").into());
    }
    let toolchains = choice.toolchains(session)?;
    session.enter("matrix");

    let trials = Trial::all(&bundle, &toolchains);
    let scratch = &session.scratch;
    let limits = Limits { timeout: Some(TIMEOUT), ..Limits::default() };
    let workers =
        rayon::ThreadPoolBuilder::new().num_threads(machine::default_jobs().min(MAX_JOBS)).build()?;
    let run = |trial: &Trial| trial.result_of(trial.run(scratch, &limits));
    let tried: Vec<VersionResult> = workers.install(|| trials.par_iter().map(run).collect());
    check_interrupt()?;
    if !tried.iter().any(has_run) {
        return Err(nothing_ran(&tried).into());
    }

    let known = merged(&tried, &bundle.manifest);
    if let Err(reason) = bundle.record_versions(path, &known) {
        session.progress.note(&format!("the table is not written into the report: {reason}"));
    }
    let mut contents = bundle.contents();
    contents.manifest.findings.versions.clone_from(&known);
    Ok(Comparison { tried, known, decision: Decision::of(&contents) })
}

fn has_run(row: &VersionResult) -> bool {
    !matches!(row.result, Outcome::Absent | Outcome::Error)
}

fn nothing_ran(tried: &[VersionResult]) -> Problem {
    let reasons: String = tried.iter().map(|row| format!("\n{}: {}", row.toolchain, row.detail)).collect();
    let next = "name one with --toolkit or --setup, or fetch one with --cuda";
    Problem::unusable("no toolchain could run the bundle", next).with("tried", reasons)
}

/// One result for each toolchain. A new result replaces one that the manifest has.
fn merged(tried: &[VersionResult], manifest: &Manifest) -> Vec<VersionResult> {
    let mut known: Vec<VersionResult> = tried.iter().filter(|row| has_run(row)).cloned().collect();
    known.extend(manifest.findings.versions.iter().cloned());
    if manifest.proved {
        known.extend(made_with(manifest));
    }
    // The sort is stable, and the first result of each toolchain stays. "Unsupported" sorts last, so that what a
    // whole toolkit has shown stands even if a lone ptxas of the same release cannot read the PTX.
    known.sort_by_cached_key(|row| (release_order(&row.toolchain), row.result == Outcome::Unsupported));
    known.dedup_by(|later, earlier| later.toolchain == earlier.toolchain);
    known
}
