//! Reruns a bundle's proof.

use std::path::Path;

use anyhow::Result;

use super::session::{Session, check_interrupt};
use crate::bundle::{Manifest, Proof, Stored, prove};
use crate::driver::{Toolkit, version_of};
use crate::failure::excerpt;
use crate::problem::Problem;
use crate::process::{Invocation, Limits};

/// Gives the manifest and the driver's version if the failure shows.
pub fn verify(bundle: &Path, home: Option<&Path>, session: &Session) -> Result<(Manifest, Option<String>)> {
    let stored = Stored::open(bundle)?;
    let driver = stored.manifest.tools.first().map_or("nvcc".to_owned(), |tool| tool.name.clone());
    let program = match home {
        _ if stored.manifest.signature == "test" => None,
        _ if !Toolkit::holds(&driver) => which::which(&driver).ok(),
        Some(home) => Some(Toolkit::at(home, &driver)?.tool(&driver)),
        None => Some(Toolkit::from_environment(&driver)?.tool(&driver)),
    };
    // The script runs in another folder.
    let home = home.map(Path::to_owned).or(std::env::var_os("CUDA_HOME").map(Into::into));
    let home = home.and_then(|it| std::path::absolute(it).ok());
    session.enter("verify");
    let prepare =
        |invocation: Invocation| home.iter().fold(invocation, |it, home| it.with_variable("CUDA_HOME", home));
    let proof = prove(&stored, prepare, &Limits::default(), &session.scratch)?;
    check_interrupt()?;
    let (manifest, version) = (stored.manifest, program.and_then(|it| version_of(&it)));
    let made_with =
        manifest.tools.iter().filter_map(|tool| Some(format!("{} {}", tool.name, tool.version.as_ref()?)));
    let next = format!(
        "to see the failure, use the tools that the bundle was made with ({})",
        made_with.collect::<Vec<_>>().join(", ")
    );
    let problem = match proof {
        Proof::Reproduced(_) => return Ok((manifest, version)),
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
    let label = if driver == "nvcc" { "nvcc" } else { "driver version" };
    Err(problem.with("expected", &manifest.failure).with(label, version.unwrap_or_default()).into())
}
