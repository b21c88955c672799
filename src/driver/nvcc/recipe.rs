//! From one failing run of the user's command to the shortest command that leads to the same tool.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::command::without_flag_variables;
use super::flags::Purpose;
use super::steps::steps;
use super::{Command, Step, Toolkit};
use crate::failure::excerpt;
use crate::process::{self, Invocation, Limits, Process, Run};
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
    /// The earliest stop that includes the stage: later ones may refuse text from one view only.
    fn phase(self) -> &'static str {
        match self {
            Self::HostFrontEnd => "-cuda",
            Self::DeviceCompiler => "-ptx",
            Self::Assembler => "-cubin",
        }
    }

    fn tool(self) -> &'static str {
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
    architecture: Vec<String>,
}

impl Culprit {
    pub fn find(run: &Run, failed: &Process) -> Option<Self> {
        let stages = [Stage::HostFrontEnd, Stage::DeviceCompiler, Stage::Assembler];
        let stage = stages.into_iter().find(|stage| stage.tool() == failed.name())?;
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

/// An nvcc command for one file that needs no other, with no path in it.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub toolkit: Toolkit,
    pub stage: Stage,
    /// Each option with its value.
    pub options: Vec<Vec<String>>,
    /// Where the host compiler is, if the user chose one. It is put first on `PATH`.
    host_folder: Option<PathBuf>,
    /// `-D` and `-U`, which matter only to text that has not been preprocessed.
    macros: Vec<Vec<String>>,
}

impl Recipe {
    pub fn new(command: &Command, culprit: &Culprit) -> Self {
        // A default architecture is left unsaid: the next toolkit may no longer have it.
        let is_chosen = command.flags.iter().any(|flag| flag.purpose == Purpose::Architecture);
        let options =
            Vec::from_iter(Some(culprit.architecture.clone()).filter(|words| is_chosen && !words.is_empty()));
        let mut recipe = Self {
            toolkit: command.toolkit.clone(),
            stage: culprit.stage,
            options,
            host_folder: None,
            macros: Vec::new(),
        };
        for flag in command.harmless_flags() {
            let value = flag.value.as_deref().unwrap_or_default();
            match (flag.purpose, flag.name.as_str()) {
                (Purpose::HostCompiler, _) if value.contains('/') => {
                    recipe.choose_host(&command.path_of(value))
                }
                _ if flag.words.iter().any(|word| word.contains('/')) => {}
                (Purpose::Code | Purpose::Host | Purpose::HostCompiler, _) => recipe.options.push(flag.words),
                (Purpose::Phase, "-dc") => recipe.options.push(vec!["-rdc=true".to_owned()]),
                (Purpose::Preprocessor, "-D" | "-U") => recipe.macros.push(flag.words),
                _ => {}
            }
        }
        recipe
    }

    pub fn with_macros(&self) -> Self {
        Self { options: [self.options.clone(), self.macros.clone()].concat(), ..self.clone() }
    }

    pub fn for_stage(&self, stage: Stage) -> Self {
        Self { stage, ..self.clone() }
    }

    /// Whether an option says what the source means or is for, and so stays even if the failure
    /// does not need it: another toolkit may have another default.
    pub fn is_essential(&self, option: &[String]) -> bool {
        let name = option[0].trim_start_matches('-');
        let is_architecture = name.starts_with("arch") || name.starts_with("gencode");
        name.starts_with("std") || (is_architecture && self.stage != Stage::HostFrontEnd)
    }

    /// Whether a call to an undefined device function is left for the linker.
    pub fn is_relocatable(&self) -> bool {
        let enables = |option: &Vec<String>| {
            option.concat().ends_with("true")
                && (option[0].starts_with("-rdc") || option[0].contains("relocatable-device"))
        };
        self.options.iter().any(enables)
    }

    /// The arguments of `nvcc`.
    pub fn arguments(&self, file: &str) -> Vec<String> {
        [self.options.concat(), vec![self.stage.phase().to_owned(), file.to_owned()]].concat()
    }

    /// The whole driver as one step.
    pub fn driver_step(&self, file: &str) -> Step {
        let words = [vec![text::from_os(&self.toolkit.nvcc), "-v".to_owned()], self.arguments(file)].concat();
        Step {
            tool: "nvcc".to_owned(),
            invocation: self.in_environment(Invocation::new(words, Path::new(""))),
        }
    }

    /// The tools between preprocessed text and the failing stage, with names relative to any folder.
    pub fn tool_steps(&self, file: &str, folder: &Path) -> anyhow::Result<Vec<Step>> {
        let mut invocation = self.driver_step(file).invocation.with_variable("TMPDIR", folder);
        invocation.directory = folder.to_owned();
        invocation.words.extend(["--dryrun", "--keep"].map(String::from));
        let run = process::run(&invocation, &Limits::brief()).context("cannot run nvcc")?;
        let mut steps = steps(&run.output);
        let Some(last) = steps.iter().position(|step| step.tool == self.stage.tool()) else {
            bail!(
                "nvcc lists no {} step for preprocessed input: {}",
                self.stage.tool(),
                excerpt(&run.output)
            );
        };
        steps.truncate(last + 1);
        steps.retain(|step| {
            step.tool == self.stage.tool() || (self.stage == Stage::Assembler && step.tool == "cicc")
        });
        Ok(steps)
    }

    pub fn in_environment(&self, invocation: Invocation) -> Invocation {
        let invocation = without_flag_variables(invocation);
        let Some(folder) = &self.host_folder else { return invocation };
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        invocation.with_variable(
            "PATH",
            text::to_os(&format!("{}:{}", text::from_os(folder), text::from_os(inherited))),
        )
    }

    fn choose_host(&mut self, path: &Path) {
        if path.is_dir() {
            self.host_folder = Some(path.to_owned());
            return;
        }
        self.host_folder = path.parent().map(Path::to_owned);
        self.options.push(vec!["-ccbin".to_owned(), text::from_os(path.file_name().unwrap_or_default())]);
    }
}
