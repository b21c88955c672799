//! Runs a bundle's script in a clean folder, and watches what fails.

use std::io;
use std::path::Path;

use super::contents::{Files, SCRIPT};
use super::manifest::{self, Manifest};
use super::{archive, folder};
use crate::driver::nvcc::Toolkit;
use crate::failure::Failure;
use crate::problem::Problem;
use crate::process::{self, Ending, Invocation, Limits, Scratch, Site};
use crate::text;

/// A bundle as it was read from a folder or a tarball.
pub struct Stored {
    pub manifest: Manifest,
    pub files: Files,
}

impl Stored {
    pub fn open(path: &Path) -> Result<Self, Problem> {
        let unreadable = |reason: String| {
            Problem::unusable(
                format!("cannot open the bundle {}: {reason}", path.display()),
                "name a folder or .tar.gz that `offrepro reduce` made",
            )
        };
        let files = if path.is_dir() { folder::read(path) } else { archive::unpack(path) };
        let files = files.map_err(|error| unreadable(error.to_string()))?;
        let missing = |name: &str| unreadable(format!("it has no {name}"));
        let manifest =
            Manifest::parse(files.get(manifest::FILE_NAME).ok_or_else(|| missing(manifest::FILE_NAME))?)?;
        let mut needed = manifest.files.keys().filter(|name| name.starts_with("src/") || *name == SCRIPT);
        match needed.find(|name| !files.contains_key(*name)) {
            Some(name) => Err(missing(name)),
            None => Ok(Self { manifest, files }),
        }
    }
}

#[derive(Debug)]
pub enum Proof {
    Reproduced,
    Clean,
    /// A tool failed, but not in the bundle's way.
    Different(Failure, String),
    /// Carries the script's output.
    Undecided(String),
}

/// `prepare` adds what the script's environment needs besides the toolkit.
pub fn prove(
    stored: &Stored,
    toolkit: &Toolkit,
    prepare: impl Fn(Invocation) -> Invocation,
    scratch: &Scratch,
) -> io::Result<Proof> {
    let mut proof = run_once(stored, toolkit, &prepare, scratch)?;
    // One bug can fault in several places.
    for _ in 0..Site::RERUNS {
        if !matches!(&proof, Proof::Different(seen, _) if stored.manifest.failure.without_site().recurs_as(seen))
        {
            break;
        }
        proof = run_once(stored, toolkit, &prepare, scratch)?;
    }
    Ok(proof)
}

fn run_once(
    stored: &Stored,
    toolkit: &Toolkit,
    prepare: impl Fn(Invocation) -> Invocation,
    scratch: &Scratch,
) -> io::Result<Proof> {
    let clean = scratch.folder()?;
    folder::write_files(clean.path(), &stored.files)?;
    // The script finds nvcc in the `bin` of a toolkit.
    let stand_in = scratch.folder()?;
    if toolkit.home().is_none() {
        let script =
            format!("#!/bin/sh\nexec {} \"$@\"\n", shell_words::quote(&text::from_os(&toolkit.nvcc)));
        folder::write_files(
            stand_in.path(),
            &Files::from([(SCRIPT.to_owned(), text::encode(&script).into_owned())]),
        )?;
        std::fs::create_dir(stand_in.path().join("bin"))?;
        std::fs::rename(stand_in.path().join(SCRIPT), stand_in.path().join("bin/nvcc"))?;
    }
    let invocation = Invocation::new(["/bin/sh", SCRIPT], clean.path())
        .with_variable("CUDA_HOME", toolkit.home().unwrap_or(stand_in.path()))
        .with_variable("TMPDIR", scratch.path());
    let run = process::watch(&prepare(invocation), &Limits::default())?;

    let expected = &stored.manifest.failure;
    let seen = Failure::among(&run).filter(|(_, process)| !matches!(process.name(), "sh" | "nvcc" | "grep"));
    let moved = |(seen, process): &(Failure, &process::Process)| {
        let recorded = stored.manifest.tools.last().and_then(|tool| tool.version.clone());
        let is_same_binary = || {
            recorded.is_some()
                && recorded == Toolkit::version_of(&process.executable).or_else(|| toolkit.version())
        };
        seen.site.is_some() && expected.site.is_some() && seen.site != expected.site && is_same_binary()
    };
    Ok(match (run.ending, seen) {
        (Ending::Exited(0), Some(seen)) if moved(&seen) => Proof::Different(seen.0, run.output),
        (Ending::Exited(0), _) => Proof::Reproduced,
        (Ending::Exited(1), _) => Proof::Clean,
        (Ending::Exited(_), Some((seen, _))) if !seen.came_from_outside() => {
            Proof::Different(seen, run.output)
        }
        _ => Proof::Undecided(run.output),
    })
}
