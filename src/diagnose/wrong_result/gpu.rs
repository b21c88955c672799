//! Makes sure that there is a GPU which can run the user's kernels, and asks it for its name.
//!
//! Many programs ignore CUDA's errors. Without a GPU they would print the same garbage in every build.

use std::time::Duration;

use anyhow::Result;
use regex::Regex;

use super::program::UserProgram;
use crate::bundle::GPU_PROBE;
use crate::case::{Device, End, Execute, PROGRAM};
use crate::diagnose::object_jobs::build_output;
use crate::driver::Dialect;
use crate::oracle::{Executor, RunTrouble};
use crate::problem::Problem;
use crate::process::Cancel;
use crate::session::Session;
use crate::text;

/// A driver that has to be loaded first takes many seconds on a machine with several GPUs.
const PROBE_TIME: Duration = Duration::from_secs(120);

/// Launches an empty kernel that was compiled for the same architectures as the user's. Returns the GPU and its
/// driver, or `None` if the program has no CUDA source or its compiler cannot build the probe.
pub fn probe(program: &UserProgram, session: &Session) -> Result<Option<String>> {
    let Some(part) = program.parts.iter().find(|part| part.build.source.dialect == Dialect::Cuda) else {
        return Ok(None);
    };
    let folder = session.scratch.folder()?;
    let source = folder.path().join("probe.cu");
    std::fs::write(&source, GPU_PROBE)?;
    let command = part.build.command.for_other_program(&text::from_os(&source), &program.link);
    let built = folder.path().join(PROGRAM);
    if let Err(error) = build_output(&command, &built, folder.path()) {
        tracing::debug!("the GPU is not probed: {error:#}");
        return Ok(None);
    }

    let execute = Execute {
        line: format!("./{PROGRAM} && {{ cat /proc/driver/nvidia/version 2>/dev/null || true; }}"),
        program: PROGRAM.to_owned(),
        inputs: Vec::new(),
        timeout: PROBE_TIME,
        device: Device::Cuda,
        is_exclusive: false,
    };
    let executor = Executor::for_users_program(&execute, &session.scratch, session.launcher());
    let result = executor.run(&built, &Cancel::default()).map_err(as_problem)?;
    let first_line = text::printable(result.output.lines().next().unwrap_or_default());
    if result.end != End::Exited(0) {
        return Err(as_problem(RunTrouble::NoGpu(first_line)));
    }
    let release = Regex::new(r"NVRM version:.*? (\d+\.\d+(?:\.\d+)?) ").expect("valid");
    Ok(Some(match release.captures(&result.output) {
        Some(found) => format!("{first_line}, release {}", &found[1]),
        None => first_line,
    }))
}

/// Whether the GPU that `probe` has described takes only one program at a time.
pub fn is_exclusive(gpu: &str) -> bool {
    gpu.contains("exclusive mode")
}

/// The error for a run of the user's program that could not take place.
pub fn as_problem(trouble: RunTrouble) -> anyhow::Error {
    match trouble {
        RunTrouble::NoGpu(said) => Problem::unusable(
            "the program needs a GPU, and there is no suitable one",
            "run offrepro on a machine with that GPU, or send the runs to one with --launcher or --slurm",
        )
        .with("the runtime says", said)
        .into(),
        RunTrouble::Launcher(output) => Problem::unusable(
            "the launcher cannot run the program",
            "check that it can start `sh` and pass it input",
        )
        .with("output", output)
        .into(),
        RunTrouble::Machine(error) => error.into(),
    }
}
