//! Reruns a bundle's proof.

use std::path::Path;

use anyhow::Result;

use super::session::{Session, check_interrupt};
use crate::bundle::{Manifest, Proof, Stored, prove};
use crate::driver::nvcc::Toolkit;
use crate::failure::excerpt;
use crate::problem::Problem;

/// Gives the manifest and the toolkit's version if the failure shows.
pub fn verify(
    bundle: &Path,
    toolkit: Option<&Path>,
    session: &Session,
) -> Result<(Manifest, Option<String>)> {
    let stored = Stored::open(bundle)?;
    let toolkit = toolkit.map_or_else(Toolkit::from_environment, Toolkit::at)?;
    session.enter("verify");
    let proof = prove(&stored, &toolkit, |invocation| invocation, &session.scratch)?;
    check_interrupt()?;
    let (manifest, version) = (stored.manifest, toolkit.version());
    let made_with = manifest.tools.first().and_then(|tool| tool.version.as_deref()).unwrap_or("unknown");
    let next =
        format!("to see the failure, use the toolkit that the bundle was made with (nvcc {made_with})");
    let problem = match proof {
        Proof::Reproduced => return Ok((manifest, version)),
        Proof::Clean => Problem::not_shown("the failure does not show: the build is clean", next),
        Proof::Different(seen, output) => {
            let site = seen.site.as_ref().map(|site| format!(", {}", site.described())).unwrap_or_default();
            Problem::not_shown("the build fails in another way", next)
                .with("what failed", format!("{seen}{site}"))
                .with("output", excerpt(&output))
        }
        Proof::Undecided(output) => {
            Problem::unusable("cannot tell whether the failure shows", next).with("output", excerpt(&output))
        }
    };
    Err(problem.with("expected", &manifest.failure).with("nvcc", version.unwrap_or_default()).into())
}
