//! Runs a bundle's script in a clean folder, and watches what really fails.

use std::io;

use super::layout::SCRIPT;
use super::manifest::Manifest;
use super::stored::Stored;
use crate::driver::{Library, version_of};
use crate::failure::{self, Failure};
use crate::process::{self, Ending, HeapFill, Invocation, Limits, Process, Run, Scratch, Site, tool_name};

// The exit statuses of `repro.sh`. Any other means that it cannot tell.
const FAILURE_SHOWS: i32 = 0;
const BUILD_IS_CLEAN: i32 = 1;

/// What came of running `repro.sh`. Each `String` is the script's output.
#[derive(Debug)]
pub enum Proof {
    Reproduced(String),
    Clean,
    /// A tool failed, but not in the bundle's way.
    Different(Failure, String),
    /// A tool is missing, or the machine got in the way.
    Undecided(String),
}

/// Runs the bundle's script. `prepare` sets up its environment so that it finds the right tools.
pub fn prove(
    stored: &Stored,
    prepare: impl Fn(Invocation) -> Invocation,
    limits: &Limits,
    scratch: &Scratch,
) -> io::Result<Proof> {
    let expected_anywhere = stored.manifest.failure.without_site();
    let proof = run_once(stored, &prepare, limits, scratch)?;
    // One bug can fault in several places, so a failure that differs only in its site gets more runs.
    if !matches!(&proof, Proof::Different(seen, _) if expected_anywhere.recurs_as(seen)) {
        return Ok(proof);
    }
    for fill in (0..Site::RERUNS).map(HeapFill::of_rerun) {
        let again = run_once(stored, |script| fill.applied_to(prepare(script)), limits, scratch)?;
        // Another heap may also hide the crash, which says nothing about the build as the user runs it.
        if matches!(again, Proof::Reproduced(_)) {
            return Ok(again);
        }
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
    let script = Invocation::new(["/bin/sh", SCRIPT], clean.path()).with_variable("TMPDIR", scratch.path());
    let script = prepare(script);
    // A user's script may start a debugger, and a process that we trace cannot be traced by that too.
    // A program with a wrong result may be meant to crash, which would be taken for the failure of a tool.
    let run = if stored.manifest.has_test_script() || stored.manifest.failure.is_wrong_result() {
        process::run(&script, limits)?
    } else {
        process::watch(&script, limits)?
    };
    Ok(judge(&stored.manifest, run))
}

/// Checks the script's verdict against the processes that were watched.
/// The script reads only the output, in which a wrapper may hide what really happened.
fn judge(manifest: &Manifest, run: Run) -> Proof {
    let Ending::Exited(status) = run.ending else { return Proof::Undecided(run.output) };
    if status == BUILD_IS_CLEAN {
        return Proof::Clean;
    }
    let is_setup_fault = failure::look_alike(&run.output).is_some();
    let watched = failed_tool(&run);
    if status != FAILURE_SHOWS {
        return match watched {
            Some((seen, _)) if !seen.came_from_outside() && !is_setup_fault => {
                Proof::Different(seen, run.output)
            }
            _ => Proof::Undecided(run.output),
        };
    }
    if is_setup_fault && is_crash(&manifest.failure) {
        return Proof::Undecided(run.output);
    }
    match watched {
        Some((seen, process)) if is_another_crash(manifest, &seen, process, &run) => {
            Proof::Different(seen, run.output)
        }
        _ => Proof::Reproduced(run.output),
    }
}

/// The tool that failed in the run. The shell and nvcc do not count, as they only pass on the status of others.
fn failed_tool(run: &Run) -> Option<(Failure, &Process)> {
    Failure::among(run).filter(|(_, process)| !matches!(process.name(), "sh" | "nvcc"))
}

fn is_crash(failure: &Failure) -> bool {
    failure.signal.is_some() && failure.pattern.is_none() && failure.exceeds.is_none()
}

/// Whether the bundle has a fault site, and `seen`, which happened in `process`, is known to be another fault.
fn is_another_crash(manifest: &Manifest, seen: &Failure, process: &Process, run: &Run) -> bool {
    let expected = &manifest.failure;
    if expected.site.is_none() {
        return false;
    }
    if seen.tool != expected.tool || seen.signal != expected.signal {
        return true;
    }
    // A site is an offset in one binary, and means nothing in another release.
    seen.site.is_some() && seen.site != expected.site && is_same_release(manifest, process, run)
}

/// Whether `process` ran the release of the failing tool that the bundle was made with.
fn is_same_release(manifest: &Manifest, process: &Process, run: &Run) -> bool {
    let version = if manifest.libraries().is_empty() {
        // A stage that cannot be asked for its version comes with the driver.
        version_of(&process.executable).or_else(|| driver_version(manifest, run))
    } else {
        run.output.lines().rev().find_map(|line| Library::version_by_banner(line.as_bytes()))
    };
    version.is_some() && manifest.failing_tool().is_some_and(|tool| tool.version == version)
}

fn driver_version(manifest: &Manifest, run: &Run) -> Option<String> {
    let name = tool_name(&manifest.driver()?.name);
    let driver = run.processes.iter().find(|process| process.name() == name)?;
    version_of(&driver.executable)
}
