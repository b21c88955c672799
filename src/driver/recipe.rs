//! The shortest command that leads from one file to the failing tool.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::flags::Purpose;
use super::{Driver, Evidence, FLAG_VARIABLES, Toolkit};
use crate::lang::Spelling;
use crate::process::{self, Invocation, Limits, tool_name};
use crate::text;

/// Stands for the toolkit's folder in a command.
pub const CUDA_HOME: &str = "$CUDA_HOME";
/// Where a bundle keeps the script of `--test`, as seen from `src/`.
pub const TEST_SCRIPT: &str = "../test";

/// A command for one file that needs no other, with no path in it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Recipe {
    #[serde(with = "super::contract::by_name")]
    pub driver: &'static dyn Driver,
    #[serde(with = "crate::stored_as::path")]
    pub program: PathBuf,
    /// The installation that `CUDA_HOME` stands for, if the failure involves one.
    pub toolkit: Option<Toolkit>,
    pub failing_tool: String,
    /// Each option with its value. `NAME=value` sets a variable.
    pub options: Vec<Vec<String>>,
    /// Where the driver stops.
    pub phase: Vec<String>,
    /// The file to write, where a later step must know its name.
    pub output: Option<String>,
    /// For text that brings its part of the prelude along.
    pub raw: FileForm,
    /// For what a person would write.
    pub plain: FileForm,
    /// Whether the text needs the leniency that system headers get, from the start.
    pub is_lenient: bool,
    /// Variables that hold paths, and so cannot go into a bundle.
    pub local_variables: Vec<(String, Option<String>)>,
    /// Where the host compiler is, if the user chose one. It is put first on `PATH`.
    #[serde(with = "crate::stored_as::optional_path")]
    pub host_folder: Option<PathBuf>,
    /// `-D`, `-U` and installed headers, which matter only to text that has not been preprocessed.
    pub source_options: Vec<Vec<String>>,
    pub source_form: FileForm,
}

/// One way to write a candidate down and hand it to the driver.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileForm {
    pub suffix: String,
    pub spelling: Spelling,
    pub options: Vec<String>,
}

/// One program to run in a candidate's folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub tool: String,
    pub invocation: Invocation,
}

impl Recipe {
    /// Takes the options that can change the generated code, and stops as `phase` says.
    pub(super) fn new(evidence: &Evidence, phase: Vec<String>) -> Self {
        let Evidence { command, source, .. } = evidence;
        let plain = FileForm::new(source.suffix(), Spelling::Expanded);
        let is_local =
            |(_, value): &(String, Option<String>)| value.as_ref().is_none_or(|it| it.contains('/'));
        let (local_variables, portable): (Vec<_>, Vec<_>) = command
            .environment
            .iter()
            .filter(|(name, _)| !FLAG_VARIABLES.contains(&name.as_str()))
            .cloned()
            .partition(is_local);
        let variables =
            portable.into_iter().map(|(name, value)| vec![format!("{name}={}", value.unwrap_or_default())]);
        let mut recipe = Self {
            driver: command.driver,
            program: command.program.clone(),
            toolkit: Toolkit::of_tool(&evidence.first.process.executable)
                .filter(|_| evidence.first.failure.tool == evidence.first.process.name()),
            failing_tool: evidence.first.failure.tool.clone(),
            options: variables.collect(),
            phase,
            output: None,
            raw: plain.clone(),
            plain,
            is_lenient: false,
            local_variables,
            host_folder: None,
            source_options: Vec::new(),
            source_form: match source.is_preprocessed() {
                true => FileForm::new(source.own_suffix(), Spelling::Preprocessed),
                false => FileForm::new(source.suffix(), source.dialect.spelling()),
            },
        };
        for flag in command.harmless_flags("") {
            let is_installed = flag.value().starts_with("/usr/include/");
            match (flag.purpose, flag.name.as_str()) {
                (Purpose::Preprocessor, "-I" | "-isystem") if is_installed => {
                    recipe.source_options.push(flag.words)
                }
                (Purpose::Preprocessor, "-D" | "-U") if !flag.value().contains("\"/") => {
                    recipe.source_options.push(flag.words)
                }
                _ if flag.words.iter().any(|word| word.contains('/')) => {}
                (Purpose::Code | Purpose::Host | Purpose::HostCompiler | Purpose::Architecture, _) => {
                    recipe.options.push(flag.words)
                }
                (Purpose::Diagnostics, _) if evidence.first.reads_diagnostics => {
                    recipe.options.push(flag.words)
                }
                _ => {}
            }
        }
        recipe
    }

    /// The same for text that still has its macros and includes.
    pub(super) fn for_sources(self) -> Self {
        let options = [self.options.clone(), self.source_options.clone()].concat();
        Self {
            options,
            raw: self.source_form.clone(),
            plain: self.source_form.clone(),
            is_lenient: false,
            ..self
        }
    }

    pub fn with_option(&self, option: &str) -> Self {
        Self { options: [self.options.clone(), vec![vec![option.to_owned()]]].concat(), ..self.clone() }
    }

    pub fn with_phase<'a>(&self, phase: impl IntoIterator<Item = &'a str>) -> Self {
        Self { phase: phase.into_iter().map(String::from).collect(), output: None, ..self.clone() }
    }

    pub fn has_option(&self, start: &str) -> bool {
        self.options.iter().any(|option| option[0].starts_with(start))
    }

    pub fn is_essential(&self, option: &[String]) -> bool {
        self.driver.is_essential(self, &option[0])
    }

    /// The name by which another machine knows the program.
    pub fn program_name(&self) -> String {
        let name = text::from_os(self.program.file_name().unwrap_or_default());
        match self.driver.name() {
            "nvcc" => "nvcc".to_owned(),
            "script" => TEST_SCRIPT.to_owned(),
            _ => name,
        }
    }

    /// The command as a bundle has it.
    pub fn command(&self, form: &FileForm, files: &[&str]) -> Vec<String> {
        let variables: Vec<String> =
            self.variables().map(|(name, value)| format!("{name}={value}")).collect();
        let prefix = if variables.is_empty() { Vec::new() } else { vec!["env".to_owned()] };
        [prefix, variables, vec![self.program_name()], self.arguments(form, files)].concat()
    }

    /// The whole driver as one step.
    pub fn step(&self, form: &FileForm, files: &[&str]) -> Step {
        let program = text::from_os(&self.program);
        let running = self.driver.running_options().iter().map(|&it| it.to_owned());
        let arguments = self.arguments(form, files).into_iter().map(|word| self.localised(&word));
        let words = std::iter::once(program.clone()).chain(running).chain(arguments);
        let mut invocation = self.in_environment(Invocation::new(words, Path::new("")));
        invocation
            .environment
            .extend(self.variables().map(|(name, value)| (name.into(), Some(value.into()))));
        Step { tool: tool_name(&program).to_owned(), invocation }
    }

    /// Adds what the tools need of this machine.
    pub fn in_environment(&self, mut invocation: Invocation) -> Invocation {
        invocation.environment.extend(self.local_variables.iter().cloned());
        invocation.environment.extend(FLAG_VARIABLES.map(|name| (name.to_owned(), None)));
        let tools =
            self.toolkit.as_ref().filter(|_| self.driver.name() != "nvcc").map(|it| it.home.join("bin"));
        self.host_folder.iter().chain(&tools).fold(invocation, |it, folder| it.with_first_on_path(folder))
    }

    fn arguments(&self, form: &FileForm, files: &[&str]) -> Vec<String> {
        let options = self.options.iter().filter(|option| option[0].starts_with('-')).flatten();
        // A library is searched only for what the inputs before it lack.
        let (libraries, phase): (Vec<_>, Vec<_>) = self.phase.iter().partition(|word| word.starts_with("-l"));
        let files = files.iter().copied().filter(|_| self.driver.name() != "script");
        let output = self.output.iter().flat_map(|name| ["-o", name]);
        let before = options.chain(&form.options).chain(phase).map(String::as_str);
        before
            .chain(files)
            .chain(libraries.into_iter().map(String::as_str))
            .chain(output)
            .map(String::from)
            .collect()
    }

    fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.options
            .iter()
            .filter(|option| !option[0].starts_with('-'))
            .filter_map(|option| option[0].split_once('='))
    }

    fn localised(&self, word: &str) -> String {
        let Some(toolkit) = self.toolkit.as_ref().filter(|_| word.contains(CUDA_HOME)) else {
            return word.to_owned();
        };
        let given =
            self.local_variables.iter().rfind(|(name, _)| name == "CUDA_PATH").and_then(|it| it.1.as_deref());
        let folder = match word.starts_with("--cuda-path=") {
            true => toolkit.for_clang(given.map(text::to_path)),
            false => toolkit.home.clone(),
        };
        word.replace(CUDA_HOME, &text::from_os(folder))
    }
}

impl FileForm {
    pub fn new(suffix: &str, spelling: Spelling) -> Self {
        Self { suffix: suffix.to_owned(), spelling, options: Vec::new() }
    }
}

impl Step {
    pub fn new(invocation: Invocation) -> Self {
        Self { tool: tool_name(&invocation.words[0]).to_owned(), invocation }
    }

    pub fn with_options(mut self, options: &[&str]) -> Self {
        self.invocation.words.splice(1..1, options.iter().map(|&it| it.to_owned()));
        self
    }

    /// What a driver prints of its steps under `options`, with its temporaries in `folder`.
    pub(super) fn listing(&self, options: &[&str], folder: &Path) -> std::io::Result<String> {
        let invocation = self.clone().with_options(options).invocation.with_variable("TMPDIR", folder);
        Ok(process::run(&Invocation { directory: folder.to_owned(), ..invocation }, &Limits::brief())?.output)
    }

    /// The file that ptxas reads, if this step is ptxas.
    pub fn ptx_input(&self) -> Option<&str> {
        process::ptx_input(&self.invocation.words).map(|at| self.invocation.words[at].as_str())
    }

    /// Whether ptxas leaves a call of an undefined function to the linker.
    pub fn is_relocatable(&self) -> bool {
        self.invocation.words.iter().any(|word| matches!(word.as_str(), "-c" | "--compile-only"))
    }
}
