//! Runs a bundle's script in a clean folder, and watches what fails.

use std::io;
use std::path::Path;

use super::contents::{Files, SCRIPT};
use super::manifest::{self, Manifest};
use super::{archive, folder};
use crate::driver::version_of;
use crate::failure::{self, Failure};
use crate::problem::Problem;
use crate::process::{self, Ending, Invocation, Limits, Process, Scratch, Site, tool_name};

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

/// `prepare` makes the script's environment lead to the right tools.
pub fn prove(
    stored: &Stored,
    prepare: impl Fn(Invocation) -> Invocation,
    scratch: &Scratch,
) -> io::Result<Proof> {
    let mut proof = run_once(stored, &prepare, scratch)?;
    // One bug can fault in several places.
    for _ in 0..Site::RERUNS {
        if !matches!(&proof, Proof::Different(seen, _) if stored.manifest.failure.without_site().recurs_as(seen))
        {
            break;
        }
        proof = run_once(stored, &prepare, scratch)?;
    }
    Ok(proof)
}

fn run_once(
    stored: &Stored,
    prepare: impl Fn(Invocation) -> Invocation,
    scratch: &Scratch,
) -> io::Result<Proof> {
    let clean = scratch.folder()?;
    folder::write_files(clean.path(), &stored.files)?;
    let invocation =
        Invocation::new(["/bin/sh", SCRIPT], clean.path()).with_variable("TMPDIR", scratch.path());
    let Manifest { failure: expected, tools, .. } = &stored.manifest;
    // A user's script may start a debugger, which a traced process cannot have.
    let runner = if stored.manifest.signature == "test" { process::run } else { process::watch };
    let run = runner(&prepare(invocation), &Limits::default())?;

    let seen = Failure::among(&run).filter(|(_, process)| process.name() != "sh" && process.name() != "nvcc");
    let is_same_binary = |process: &Process| {
        let driver = run
            .processes
            .iter()
            .find(|it| tools.first().is_some_and(|tool| it.name() == tool_name(&tool.name)));
        let version = version_of(&process.executable).or_else(|| version_of(&driver?.executable));
        version.is_some() && tools.last().is_some_and(|tool| tool.version == version)
    };
    // The script reads only the output, in which a wrapper may hide what really happened.
    let differs = |(seen, process): &(Failure, &Process)| match (&expected.site, &seen.site) {
        (None, _) => false,
        (Some(_), _) if seen.tool != expected.tool || seen.signal != expected.signal => true,
        (Some(site), other) => other.as_ref().is_some_and(|it| it != site && is_same_binary(process)),
    };
    let is_crash = expected.signal.is_some() && expected.pattern.is_none() && expected.exceeds.is_none();
    Ok(match (run.ending, seen) {
        (Ending::Exited(0), _) if is_crash && failure::look_alike(&run.output).is_some() => {
            Proof::Undecided(run.output)
        }
        (Ending::Exited(0), Some(seen)) if differs(&seen) => Proof::Different(seen.0, run.output),
        (Ending::Exited(0), _) => Proof::Reproduced,
        (Ending::Exited(1), _) => Proof::Clean,
        (Ending::Exited(_), Some((seen, _)))
            if !seen.came_from_outside() && failure::look_alike(&run.output).is_none() =>
        {
            Proof::Different(seen, run.output)
        }
        _ => Proof::Undecided(run.output),
    })
}
