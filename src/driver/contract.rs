//! What the rest of offrepro asks of a driver.

use std::path::{Path, PathBuf};

use super::flags::{Flag, Options, Purpose};
use super::{
    Command, FileForm, Product, Recipe, Source, Step, Traits, clang, gcc, generic, gnu_options, nvcc, nvhpc,
    tool,
};
use crate::failure::Failure;
use crate::process::{Invocation, Process, Run, tool_name};

const DRIVERS: [&dyn Driver; 5] = [&nvcc::Nvcc, &clang::Clang, &gcc::Gcc, &nvhpc::Nvhpc, &tool::Tool];

/// Tools that run only when a program is linked.
const LINKERS: [&str; 8] = [
    "ld",
    "lld",
    "collect2",
    "lto-wrapper",
    "lto1",
    "nvlink",
    "clang-linker-wrapper",
    "clang-nvlink-wrapper",
];

pub fn driver_of(program: &str) -> &'static dyn Driver {
    DRIVERS.into_iter().find(|driver| driver.answers_to(tool_name(program))).unwrap_or(&generic::Generic)
}

/// The driver whose [`Driver::name`] this is.
pub fn named(name: &str) -> Option<&'static dyn Driver> {
    let others: [&dyn Driver; 2] = [&generic::Generic, &super::script::Script];
    DRIVERS.into_iter().chain(others).find(|driver| driver.name() == name)
}

/// How a driver is stored.
pub(super) mod by_name {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{Driver, named};

    pub fn serialize<S: Serializer>(driver: &&dyn Driver, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(driver.name())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<&'static dyn Driver, D::Error> {
        let name = String::deserialize(from)?;
        named(&name).ok_or_else(|| Error::custom("unknown driver"))
    }
}

pub trait Driver: Sync {
    /// For display, for storage and for the table of workarounds. To learn what a driver does, ask [`Self::traits`].
    fn name(&self) -> &'static str;

    fn traits(&self) -> &'static Traits {
        &Traits::USUAL
    }

    /// How the driver at `program` was built, if its vendor asks for that in a report.
    #[allow(dead_code)]
    fn configuration(&self, _program: &Path) -> Option<String> {
        None
    }

    /// The name and version of the compiler to which the driver left the host's code in this run.
    #[allow(dead_code)]
    fn host_compiler(&self, _run: &Run) -> Option<String> {
        None
    }

    /// What a report should say about a `tool` that the driver at `program` has run.
    #[allow(dead_code)]
    fn note_on_tool(&self, _program: &Path, _tool: &Path) -> Option<String> {
        None
    }

    fn answers_to(&self, program: &str) -> bool;

    fn options(&self) -> &'static Options {
        &gnu_options::OPTIONS
    }

    /// Folds the variables through which it takes options into its arguments.
    fn with_variables(&self, arguments: Vec<String>, _variable: &dyn Fn(&str) -> String) -> Vec<String> {
        arguments
    }

    /// What sends all that the user's command writes, but for its `-o`, to `folder`.
    fn redirection(&self, _command: &Command, _folder: &str) -> Vec<String> {
        Vec::new()
    }

    /// Ways to get a file that fails alone, the fastest first. Each is checked by running it.
    fn approaches(&self, evidence: &Evidence) -> Vec<Approach>;

    /// The source that a command with several failed on, where the driver has its own way to tell.
    fn failing_source(&self, _run: &Run, _process: &Process) -> Option<String> {
        None
    }

    /// The fewest steps between a file and the failure, with names relative to any folder.
    fn fast_steps(
        &self,
        recipe: &Recipe,
        form: &FileForm,
        file: &str,
        _folder: &Path,
    ) -> anyhow::Result<Vec<Step>> {
        Ok(vec![recipe.step(form, &[file])])
    }

    /// A step that must accept what the failing one, by crashing early, would never refuse.
    fn second_front_end(&self, _recipe: &Recipe, _file: &str, _folder: &Path) -> Option<Step> {
        None
    }

    /// A step that reports which templates are instantiated. `steps` are the fast ones.
    fn probing(&self, _recipe: &Recipe, _file: &str, _steps: &[Step]) -> Option<(Probing, Step)> {
        None
    }

    /// Options for every run of offrepro's own, which change nothing that is compiled.
    fn running_options(&self) -> &'static [&'static str] {
        &[]
    }

    /// An option that makes queries cheaper and the reproducer need less, if the failure stays.
    fn shortcut(&self, _recipe: &Recipe) -> Option<&'static str> {
        None
    }

    /// Whether an option says what the source means or is for, and so stays even if the failure
    /// does not need it: another release may have another default.
    fn is_essential(&self, _recipe: &Recipe, option: &str) -> bool {
        option.trim_start_matches('-').starts_with("std")
    }

    /// Whether the driver includes this file before the user's first line. `is_forced` says that
    /// the line markers show it to come from the command line.
    fn is_prelude(&self, _path: &str, _is_forced: bool) -> bool {
        false
    }
}

/// The kind of warning by which a front end can report what it instantiates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probing {
    Edg,
    Deprecation,
}

/// What the first run showed.
#[derive(Clone, Copy)]
pub struct FirstRun<'a> {
    pub failure: &'a Failure,
    pub run: &'a Run,
    pub process: &'a Process,
    /// Whether the failure may be a mere diagnostic.
    pub reads_diagnostics: bool,
}

/// The same, for one source.
pub struct Evidence<'a> {
    pub command: &'a Command,
    pub source: &'a Source,
    pub first: FirstRun<'a>,
    /// For a unit of a link, which does not fail itself.
    pub product: Option<Product>,
}

pub struct Approach {
    pub recipe: Recipe,
    pub text: TextSource,
    /// The failing tool as the user's build ran it, where its inputs are still there.
    pub original: Option<Invocation>,
}

/// Where the text to reduce comes from.
#[derive(Clone, PartialEq)]
pub enum TextSource {
    /// The first run left the preprocessed file, and maybe its PTX.
    Kept(PathBuf, Option<PathBuf>),
    /// The command with these options for its phase and architectures preprocesses the source.
    Preprocessed(Vec<String>),
    /// The user's own files, gathered into one.
    Sources,
}

/// Whether the failure came only when the compiled code was linked.
pub(super) fn is_in_link(command: &Command, failure: &Failure, run: &Run) -> bool {
    let has_failed = |it: &Process| it.has_failed() && LINKERS.contains(&it.name());
    let signs = ["linker command failed", "lto-wrapper", "collect2: ", "/ld: ", "lld: ", "nvlink warning"];
    command.links()
        && (LINKERS.contains(&failure.tool.as_str())
            || run.processes.iter().any(has_failed)
            || signs.iter().any(|sign| run.output.contains(sign)))
}

impl Evidence<'_> {
    pub(super) fn is_in_link(&self) -> bool {
        is_in_link(self.command, self.first.failure, self.first.run)
            || (self.command.links() && self.source.name.is_empty())
    }

    /// The ways to end a command, the cheapest first. A shared library needs no `main`.
    pub(super) fn phases(&self) -> Vec<Vec<String>> {
        let own = self.own_phase();
        match (self.command.links(), self.is_in_link()) {
            (false, _) => vec![self.command.words_for(&[Purpose::Phase]).collect()],
            (true, false) => vec![vec!["-c".to_owned()], own],
            (true, true) => vec![["-shared", "-fPIC"].map(String::from).to_vec(), own],
        }
    }

    /// Without what names a folder, or a library that is among the inputs.
    pub(super) fn own_phase(&self) -> Vec<String> {
        let inputs = self.command.link_inputs();
        let is_portable = |flag: &&Flag| {
            let word = flag.words.concat();
            !word.contains('/') && flag.name != "-L" && inputs.iter().all(|(input, _)| *input != word)
        };
        self.command
            .of_purpose(&[Purpose::Phase, Purpose::Link])
            .filter(is_portable)
            .flat_map(|it| it.words.clone())
            .collect()
    }

    /// For each recipe the preprocessed text, and then for each the sources.
    pub(super) fn preprocessed_then_sources(&self, recipes: Vec<Recipe>) -> Vec<Approach> {
        let preprocess = self.source.needs_preprocessing().then(|| TextSource::Preprocessed(Vec::new()));
        let with =
            |text: TextSource| recipes.iter().map(move |recipe| Approach::new(recipe.clone(), text.clone()));
        preprocess.into_iter().chain([TextSource::Sources]).flat_map(with).collect()
    }
}

impl Approach {
    pub(super) fn new(recipe: Recipe, text: TextSource) -> Self {
        let recipe = if text == TextSource::Sources { recipe.for_sources() } else { recipe };
        Self { recipe, text, original: None }
    }
}
