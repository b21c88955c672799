//! One bundle on every toolchain, with the results written into its report.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;

use super::{Choice, Trial, made_with, release_order};
use crate::bundle::{Outcome, Stored, VersionResult};
use crate::pipeline::{Session, check_interrupt};
use crate::problem::Problem;
use crate::process::Limits;

/// Another release may hang where this one crashes.
const TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// The results of this run, and all that are known: also those of earlier runs, and of the bundle's own
/// toolchain. Both are in the order of their releases.
pub fn matrix(path: &Path, choice: &Choice, session: &Session) -> Result<[Vec<VersionResult>; 2]> {
    let bundle = Stored::open(path)?;
    if let Some(absent) = choice.toolkits.iter().find(|it| !it.exists()) {
        return Err(Problem::unusable(
            format!("there is no toolkit at {}", absent.display()),
            "name the folder that holds its bin folder",
        )
        .into());
    }
    let toolchains = choice.toolchains(session)?;
    session.enter("matrix");
    let trials = Trial::all(&bundle, &toolchains);
    let (scratch, workers) =
        (&session.scratch, rayon::ThreadPoolBuilder::new().num_threads(session.jobs(None).min(4)).build()?);
    let limits = Limits { timeout: Some(TIMEOUT), ..Limits::default() };
    let results: Vec<_> =
        workers.install(|| trials.par_iter().map(|it| it.run(scratch, &limits).0).collect());
    check_interrupt()?;
    let tells = |it: &&VersionResult| !matches!(it.result, Outcome::Absent | Outcome::Error);
    if !results.iter().any(|it| tells(&it)) {
        let problem = Problem::unusable(
            "no toolchain could run the bundle",
            "name one with --toolkit or --setup, or fetch one with --cuda",
        );
        return Err(problem
            .with(
                "tried",
                results.iter().map(|it| format!("\n{}: {}", it.toolchain, it.detail)).collect::<String>(),
            )
            .into());
    }
    let mut recorded = bundle.manifest.findings.versions.clone();
    recorded.splice(0..0, results.iter().filter(tells).cloned());
    recorded.extend(made_with(&bundle.manifest).filter(|_| bundle.manifest.proved).map(
        |(toolchain, version)| VersionResult {
            toolchain,
            version,
            result: Outcome::Fails,
            detail: "the bundle was made with it".to_owned(),
        },
    ));
    // What a whole toolkit has told stands, even if a lone ptxas of that release cannot tell.
    let is_unsupported = |it: &VersionResult| it.result == Outcome::Unsupported;
    recorded.sort_by(|a, b| {
        (release_order(&a.toolchain), is_unsupported(a))
            .cmp(&(release_order(&b.toolchain), is_unsupported(b)))
    });
    recorded.dedup_by(|a, b| a.toolchain == b.toolchain);
    if let Err(reason) = bundle.record_versions(path, &recorded) {
        session.progress.note(&format!("the table is not written into the report: {reason}"));
    }
    Ok([results, recorded])
}
