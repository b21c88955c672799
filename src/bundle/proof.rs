//! Runs a bundle's script in a clean folder, and watches what fails.

use std::io;

use super::contents::SCRIPT;
use super::{Manifest, Stored};
use crate::driver::version_of;
use crate::failure::{self, Failure};

use crate::process::{self, Ending, Invocation, Limits, Process, Scratch, Site, tool_name};

#[derive(Debug)]
pub enum Proof {
    /// Carries the script's output, as do the last two.
    Reproduced(String),
    Clean,
    /// A tool failed, but not in the bundle's way.
    Different(Failure, String),
    Undecided(String),
}

/// `prepare` makes the script's environment lead to the right tools.
pub fn prove(
    stored: &Stored,
    prepare: impl Fn(Invocation) -> Invocation,
    limits: &Limits,
    scratch: &Scratch,
) -> io::Result<Proof> {
    let mut proof = run_once(stored, &prepare, limits, scratch)?;
    // One bug can fault in several places.
    for _ in 0..Site::RERUNS {
        if !matches!(&proof, Proof::Different(seen, _) if stored.manifest.failure.without_site().recurs_as(seen))
        {
            break;
        }
        proof = run_once(stored, &prepare, limits, scratch)?;
    }
    Ok(proof)
}

fn run_once(
    stored: &Stored,
    prepare: impl Fn(Invocation) -> Invocation,
    limits: &Limits,
    scratch: &Scratch,
) -> io::Result<Proof> {
    let clean = scratch.folder()?;
    stored.write_to(clean.path())?;
    let invocation =
        Invocation::new(["/bin/sh", SCRIPT], clean.path()).with_variable("TMPDIR", scratch.path());
    let Manifest { failure: expected, tools, .. } = &stored.manifest;
    // A user's script may start a debugger, which a traced process cannot have.
    let runner = if stored.manifest.signature == "test" { process::run } else { process::watch };
    let run = runner(&prepare(invocation), limits)?;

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
        (Ending::Exited(0), _) => Proof::Reproduced(run.output),
        (Ending::Exited(1), _) => Proof::Clean,
        (Ending::Exited(_), Some((seen, _)))
            if !seen.came_from_outside() && failure::look_alike(&run.output).is_none() =>
        {
            Proof::Different(seen, run.output)
        }
        _ => Proof::Undecided(run.output),
    })
}
