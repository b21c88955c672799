//! Runs the proof of an existing bundle again.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::bundle::{Manifest, Proof, Stored, prove};
use crate::driver::{Toolkit, version_of};
use crate::failure::excerpt;
use crate::problem::Problem;
use crate::process::{Invocation, Limits};
use crate::session::{Session, check_interrupt};

/// Returns the manifest and the version of the driver that was used, if the failure shows.
/// `toolkit` is the value of `--toolkit`.
pub fn verify(
    bundle: &Path,
    toolkit: Option<&Path>,
    session: &Session,
) -> Result<(Manifest, Option<String>)> {
    let stored = Stored::open(bundle)?;
    let driver = stored.manifest.tools.first().map_or("nvcc".to_owned(), |tool| tool.name.clone());
    let program = match stored.manifest.libraries().last() {
        Some(library) => Some(library.locate(toolkit)?),
        None if stored.manifest.has_test_script() => None,
        None => find_driver(&driver, toolkit)?,
    };
    let cuda_home = toolkit.map(Path::to_owned).or_else(|| std::env::var_os("CUDA_HOME").map(PathBuf::from));
    // The script runs in another folder, so a relative path would lead nowhere.
    let cuda_home = cuda_home.and_then(|home| std::path::absolute(home).ok());
    let with_toolkit = |invocation: Invocation| match &cuda_home {
        Some(home) => invocation.with_variable("CUDA_HOME", home),
        None => invocation,
    };
    session.enter("verify");
    let proof = prove(&stored, with_toolkit, &Limits::default(), &session.scratch)?;
    check_interrupt()?;

    let manifest = stored.manifest;
    let version = program.and_then(|program| version_of(&program));
    let next =
        format!("to see the failure, use the tools that the bundle was made with ({})", made_with(&manifest));
    let problem = match proof {
        Proof::Reproduced(_) => return Ok((manifest, version)),
        Proof::Clean if manifest.failure.is_wrong_result() => {
            Problem::not_shown("the failure does not show: both builds give the same result", next)
        }
        Proof::Clean => Problem::not_shown("the failure does not show: the build is clean", next),
        Proof::Different(seen, output) => Problem::not_shown("the build fails in another way", next)
            .with("what failed", seen.described_with_site())
            .with("output", excerpt(&output)),
        Proof::Undecided(output) => {
            Problem::unusable("cannot tell whether the failure shows", next).with("output", excerpt(&output))
        }
    };
    // The labels are the keys of `details` in the output of --json.
    let label = if driver == "nvcc" { "nvcc" } else { "driver version" };
    Err(problem.with("expected", &manifest.failure).with(label, version.unwrap_or_default()).into())
}

/// Finds the program that `repro.sh` will find.
fn find_driver(name: &str, toolkit: Option<&Path>) -> Result<Option<PathBuf>, Problem> {
    if !Toolkit::holds(name) {
        return Ok(which::which(name).ok());
    }
    let toolkit = match toolkit {
        Some(home) => Toolkit::at(home, name)?,
        None => Toolkit::from_environment(name)?,
    };
    Ok(Some(toolkit.tool(name)))
}

fn made_with(manifest: &Manifest) -> String {
    let versions =
        manifest.tools.iter().filter_map(|tool| Some(format!("{} {}", tool.name, tool.version.as_ref()?)));
    versions.collect::<Vec<_>>().join(", ")
}
