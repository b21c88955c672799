//! The shortest command that leads from one file to the failing tool.

use std::path::{Path, PathBuf};

use super::contract::Driver;
use super::library::Library;
use super::step::Step;
use super::toolkit::Toolkit;
use super::variables::FLAG_VARIABLES;
use crate::lang::Spelling;
use crate::process::{Invocation, POISON, tool_name};
use crate::text;

/// Stands for the toolkit's folder in a command.
pub const CUDA_HOME: &str = "$CUDA_HOME";
/// Where a bundle keeps the script of `--test`, as seen from `src/`.
pub const TEST_SCRIPT: &str = "../test";

/// A command that compiles one self-contained file. Its options hold no path, so it can go into a bundle.
#[derive(Clone)]
pub struct Recipe {
    pub driver: &'static dyn Driver,
    pub program: PathBuf,
    /// The installation that `CUDA_HOME` stands for, if the failure involves one.
    pub toolkit: Option<Toolkit>,
    pub failing_tool: String,
    /// Each option with its value. An entry of the form `NAME=value` sets a variable.
    pub options: Vec<Vec<String>>,
    /// The options that say where the driver stops, such as `-c`.
    pub phase: Vec<String>,
    /// The file to write, if a later step must know its name.
    pub output: Option<String>,
    /// The form of a text that still holds what it needs of the driver's own headers.
    pub raw: FileForm,
    /// The form of a text as a person would write it, before which the driver includes those headers.
    pub plain: FileForm,
    /// Whether the text compiles only as a system header, in which compilers allow more.
    pub is_lenient: bool,
    /// Whether the host compiler fails without what the device compiler writes, so that need not run.
    pub skips_device_code: bool,
    /// Variables that are unset or hold paths, and so cannot go into a bundle.
    pub local_variables: Vec<(String, Option<String>)>,
    /// The folder of the host compiler, if the user chose one. It is put first on `PATH`.
    pub host_folder: Option<PathBuf>,
    /// `-D`, `-U` and the folders of installed headers. They matter only to text that is not preprocessed.
    pub source_options: Vec<Vec<String>>,
    /// The form of text that is not preprocessed.
    pub source_form: FileForm,
}

/// One way to write a candidate to a file and hand it to the driver.
#[derive(Clone, Debug, PartialEq)]
pub struct FileForm {
    pub suffix: String,
    pub spelling: Spelling,
    /// The options that the driver needs to read a file of this form.
    pub options: Vec<String>,
}

impl FileForm {
    pub fn new(suffix: &str, spelling: Spelling) -> Self {
        Self { suffix: suffix.to_owned(), spelling, options: Vec::new() }
    }
}

impl Recipe {
    /// The whole driver as one step, to run on this machine.
    pub fn step(&self, form: &FileForm, files: &[&str]) -> Step {
        let mut words = vec![text::from_os(self.driver.executable(&self.program))];
        words.extend(self.driver.running_options().iter().map(ToString::to_string));
        words.extend(self.arguments(form, files).iter().map(|word| self.with_toolkit_folder(word)));
        let mut invocation = self.in_environment(Invocation::new(words, Path::new("")));
        for (name, value) in self.variables() {
            invocation.environment.push((name.to_owned(), Some(value.to_owned())));
        }
        Step::new(invocation)
    }

    /// The command as a bundle has it, to run on any machine.
    pub fn command(&self, form: &FileForm, files: &[&str]) -> Vec<String> {
        let mut words: Vec<String> =
            self.variables().map(|(name, value)| format!("{name}={value}")).collect();
        if !words.is_empty() {
            words.insert(0, "env".to_owned());
        }
        words.push(self.program_name());
        words.extend(self.arguments(form, files));
        words
    }

    /// Adds the variables by which the tools find each other on this machine.
    pub fn in_environment(&self, mut invocation: Invocation) -> Invocation {
        invocation.environment.extend(self.local_variables.iter().cloned());
        invocation.environment.extend(FLAG_VARIABLES.map(|name| (name.to_owned(), None)));
        if let Some(folder) = &self.host_folder {
            invocation = invocation.with_first_on_path(folder);
        }
        if let Some(toolkit) = &self.toolkit
            && !self.driver.traits().brings_own_toolkit
        {
            invocation = invocation.with_first_on_path(&toolkit.home.join("bin"));
        }
        invocation
    }

    /// The name by which another machine knows the program.
    pub fn program_name(&self) -> String {
        match self.driver.library().map(Library::program).or(self.driver.traits().fixed_program_name) {
            Some(name) => name.to_owned(),
            // A package may bring its own ptxas under another name.
            None if tool_name(&text::from_os(&self.program)) == "ptxas" => "ptxas".to_owned(),
            None => text::from_os(self.program.file_name().unwrap_or_default()),
        }
    }

    pub fn with_option(&self, option: &str) -> Self {
        let mut recipe = self.clone();
        recipe.options.push(vec![option.to_owned()]);
        recipe
    }

    /// The same recipe, stopping somewhere else and writing the driver's default output.
    pub fn with_phase<'a>(&self, phase: impl IntoIterator<Item = &'a str>) -> Self {
        Self { phase: phase.into_iter().map(String::from).collect(), output: None, ..self.clone() }
    }

    /// Whether any option starts with this text.
    pub fn has_option(&self, start: &str) -> bool {
        self.options.iter().any(|option| option[0].starts_with(start))
    }

    /// Whether an option stays even if the failure does not need it.
    pub fn is_essential(&self, option: &[String]) -> bool {
        option[0] == poison_option() || self.driver.is_essential(self, &option[0])
    }

    /// Whether the tools run with a heap whose freed and new memory is overwritten.
    pub fn poisons_heap(&self) -> bool {
        self.has_option(&poison_option())
    }

    /// The same recipe for text that still has its macros and includes.
    pub(super) fn for_sources(mut self) -> Self {
        self.options.extend(self.source_options.clone());
        self.raw = self.source_form.clone();
        self.plain = self.source_form.clone();
        self.is_lenient = false;
        self
    }

    fn arguments(&self, form: &FileForm, files: &[&str]) -> Vec<String> {
        let is_library = |word: &&String| word.starts_with("-l");
        let mut words: Vec<String> =
            self.options.iter().filter(|option| !is_variable(option)).flatten().cloned().collect();
        words.extend_from_slice(&form.options);
        words.extend(self.phase.iter().filter(|word| !is_library(word)).cloned());
        words.extend(files.iter().map(ToString::to_string));
        // A linker searches a library only for the symbols that the inputs before it lack.
        words.extend(self.phase.iter().filter(is_library).cloned());
        if let Some(output) = &self.output {
            words.extend(["-o".to_owned(), output.clone()]);
        }
        words
    }

    /// The name and value of each variable among the options.
    fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.options
            .iter()
            .filter(|option| is_variable(option))
            .filter_map(|option| option[0].split_once('='))
    }

    /// Replaces `$CUDA_HOME` in a word with the toolkit's folder on this machine.
    fn with_toolkit_folder(&self, word: &str) -> String {
        let toolkit = match &self.toolkit {
            Some(toolkit) if word.contains(CUDA_HOME) => toolkit,
            _ => return word.to_owned(),
        };
        let folder = if word.starts_with("--cuda-path=") {
            toolkit.for_clang(self.local_variable("CUDA_PATH").map(text::to_path))
        } else {
            toolkit.home.clone()
        };
        word.replace(CUDA_HOME, &text::from_os(folder))
    }

    fn local_variable(&self, wanted: &str) -> Option<&str> {
        let (_, value) = self.local_variables.iter().rfind(|(name, _)| name == wanted)?;
        value.as_deref()
    }
}

/// The entry of a recipe's options, and the word of a bundle's command, that poisons the heap.
pub fn poison_option() -> String {
    let (name, value) = POISON;
    format!("{name}={value}")
}

fn is_variable(option: &[String]) -> bool {
    !option[0].starts_with('-')
}
