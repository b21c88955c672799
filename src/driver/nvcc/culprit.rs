//! Which of nvcc's tools failed, and on which of the temporaries that the run kept.

use std::path::PathBuf;

use super::steps::steps;
use crate::process::{Invocation, Process, Run};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// cudafe++, which reads the host's view of the file.
    HostFrontEnd,
    /// cicc.
    DeviceCompiler,
    /// ptxas.
    Assembler,
}

impl Stage {
    const ALL: [Self; 3] = [Self::HostFrontEnd, Self::DeviceCompiler, Self::Assembler];

    pub fn of_phase(phase: &[String]) -> Option<Self> {
        Self::ALL.into_iter().find(|stage| phase == [stage.phase()])
    }

    /// The earliest stop that includes the stage: later ones may refuse text from one view only.
    pub fn phase(self) -> &'static str {
        match self {
            Self::HostFrontEnd => "-cuda",
            Self::DeviceCompiler => "-ptx",
            Self::Assembler => "-cubin",
        }
    }

    pub fn tool(self) -> &'static str {
        match self {
            Self::HostFrontEnd => "cudafe++",
            Self::DeviceCompiler => "cicc",
            Self::Assembler => "ptxas",
        }
    }
}

/// The failing tool's inputs, among the temporaries that the run kept.
pub struct Culprit {
    pub stage: Stage,
    /// As the command names it.
    pub source: String,
    pub preprocessed: PathBuf,
    pub ptx: Option<PathBuf>,
    /// The failing tool's own command, with nvcc's variables.
    pub invocation: Option<Invocation>,
    pub architecture: Vec<String>,
}

impl Culprit {
    pub fn find(run: &Run, failed: &Process) -> Option<Self> {
        let stage = Stage::ALL.into_iter().find(|stage| stage.tool() == failed.name())?;
        let input = |process: &Process, suffix: &str| {
            process.words.iter().find(|word| word.ends_with(suffix)).cloned()
        };
        let ptx = input(failed, ".ptx").filter(|_| stage == Stage::Assembler);
        let front_end = match &ptx {
            Some(ptx) => {
                run.processes.iter().find(|it| it.name() == "cicc" && it.value_of("-o") == Some(ptx))?
            }
            None => failed,
        };
        let architecture = match (front_end.value_of("-arch"), failed.value_of("-arch")) {
            (Some(virtual_one), Some(real))
                if real.starts_with("sm_") && real[3..] != virtual_one["compute_".len()..] =>
            {
                vec!["-gencode".to_owned(), format!("arch={virtual_one},code={real}")]
            }
            (Some(virtual_one), _) => vec![format!("-arch={}", virtual_one.replace("compute_", "sm_"))],
            (None, _) => {
                let listed = run
                    .processes
                    .iter()
                    .flat_map(|it| &it.words)
                    .find_map(|word| word.strip_prefix("-D__CUDA_ARCH_LIST__="));
                let first = listed.and_then(|list| list.split(',').next()?.strip_suffix('0'));
                Vec::from_iter(first.map(|number| format!("-arch=sm_{number}")))
            }
        };
        Some(Self {
            stage,
            source: front_end.value_of("--orig_src_file_name")?.to_owned(),
            preprocessed: text::to_path(&input(front_end, ".ii")?),
            ptx: ptx.as_deref().map(text::to_path),
            invocation: steps(&run.output)
                .into_iter()
                .map(|step| step.invocation)
                .find(|it| it.words[1..] == failed.words[1..]),
            architecture,
        })
    }
}
