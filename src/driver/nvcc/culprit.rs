//! Finds out which of nvcc's stages failed, and on which of the temporary files that the run has kept.

use std::path::PathBuf;

use super::host_code::has_failed_on_host;
use super::stage::Stage;
use super::steps::steps;
use crate::process::{Invocation, Process, Run};
use crate::text;

/// The stage that failed, with its inputs.
pub struct Culprit {
    pub stage: Stage,
    /// The source, as the command names it.
    pub source: String,
    pub preprocessed: PathBuf,
    /// The input of ptxas, if that is what failed.
    pub ptx: Option<PathBuf>,
    /// The failing tool's own command, with the variables that nvcc set for it.
    pub invocation: Option<Invocation>,
    /// The options that make nvcc compile for just the architecture that failed.
    pub architecture: Vec<String>,
}

impl Culprit {
    /// Returns `None` if the process is none of the stages, or the run does not show where its input came from.
    pub fn find(run: &Run, failed: &Process) -> Option<Self> {
        let stage = Stage::of_tool(failed.name())?;
        let ptx = if stage == Stage::Assembler { file_ending_in(failed, ".ptx") } else { None };
        let front_end = match ptx {
            Some(ptx) => writer_of(ptx, run)?,
            None => failed,
        };
        let mut invocations = steps(&run.output).into_iter().map(|step| step.invocation);
        Some(Self {
            stage,
            source: front_end.value_of("--orig_src_file_name")?.to_owned(),
            preprocessed: text::to_path(file_ending_in(front_end, ".ii")?),
            ptx: ptx.map(text::to_path),
            invocation: invocations.find(|invocation| invocation.words[1..] == failed.words[1..]),
            architecture: architecture_options(run, front_end, failed),
        })
    }

    /// If the host compiler has failed, the last run of a stage before it, which wrote part of its input.
    pub fn before_host_compiler(run: &Run, stage: Stage) -> Option<Self> {
        if !has_failed_on_host(run) {
            return None;
        }
        Self::find(run, run.processes.iter().rfind(|process| process.name() == stage.tool())?)
    }
}

fn file_ending_in<'a>(process: &'a Process, suffix: &str) -> Option<&'a str> {
    process.words.iter().map(String::as_str).find(|word| word.ends_with(suffix))
}

/// The run of cicc that wrote this PTX.
fn writer_of<'a>(ptx: &str, run: &'a Run) -> Option<&'a Process> {
    run.processes.iter().find(|process| process.name() == "cicc" && process.value_of("-o") == Some(ptx))
}

/// cicc is given a virtual architecture such as `compute_80`, ptxas a real one such as `sm_86`, and
/// cudafe++ none.
fn architecture_options(run: &Run, front_end: &Process, failed: &Process) -> Vec<String> {
    let Some(virtual_architecture) = front_end.value_of("-arch") else {
        return Vec::from_iter(first_architecture(run).map(|number| format!("-arch=sm_{number}")));
    };
    let matching = virtual_architecture.replace("compute_", "sm_");
    match failed.value_of("-arch") {
        Some(real) if real.starts_with("sm_") && real != matching => {
            vec!["-gencode".to_owned(), format!("arch={virtual_architecture},code={real}")]
        }
        _ => vec![format!("-arch={matching}")],
    }
}

/// The number of the first architecture that the run compiled for. nvcc lists `sm_80` as `800`.
fn first_architecture(run: &Run) -> Option<&str> {
    let mut words = run.processes.iter().flat_map(|process| &process.words);
    let list = words.find_map(|word| word.strip_prefix("-D__CUDA_ARCH_LIST__="))?;
    list.split(',').next()?.strip_suffix('0')
}
