//! From a link that fails to the commands that make its inputs and link them again.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::contract::is_in_link;
use super::flags::{Flag, Purpose};
use super::{Approach, Command, Dialect, Evidence, FirstRun, Recipe, Source, TextSource, Toolkit};
use crate::failure::Failure;
use crate::process::{Invocation, Process, Run};
use crate::text;

/// What a unit is compiled to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Product {
    Object,
    /// A relocatable cubin, which takes less than half the time of an object.
    DeviceCode,
}

pub struct LinkEvidence<'a> {
    pub command: &'a Command,
    pub first: FirstRun<'a>,
}

impl LinkEvidence<'_> {
    /// Whether the failure is one of several inputs together, or of an input that is no source.
    pub fn needs_its_inputs(&self) -> bool {
        let has_several = self.command.link_inputs().len() > 1;
        self.command.sources().is_empty()
            || (has_several && is_in_link(self.command, self.first.failure, self.first.run))
    }

    /// Ways to link, the cheapest first, and what each takes. Each is checked by running it.
    pub fn links(&self) -> Vec<(Recipe, Product)> {
        let no_source = Source { name: String::new(), dialect: Dialect::Ir };
        let recipes = |command: &Command, product| {
            let evidence = Evidence { command, source: &no_source, first: self.first, product: None };
            let plain =
                command.driver.approaches(&evidence).into_iter().filter(|it| it.text == TextSource::Sources);
            plain.map(move |it| (Recipe { output: Some("linked".to_owned()), ..it.recipe }, product))
        };
        let bare = self.toolkit().zip(self.architecture()).and_then(|(toolkit, architecture)| {
            let words = [text::from_os(toolkit.tool("nvlink")), format!("-arch={architecture}")];
            Command::parse(Invocation::new(words, Path::new("/"))).ok()
        });
        let of_device_code = bare.iter().flat_map(|command| recipes(command, Product::DeviceCode));
        of_device_code.chain(recipes(&self.command.for_objects(), Product::Object)).collect()
    }

    /// Ways to reduce one unit of the link.
    pub fn for_unit(&self, command: &Command, source: &Source, product: Product) -> Vec<Approach> {
        // To a driver, the way to device code is the way to a failure of ptxas.
        let (mut failure, mut process) = (Failure::default(), Process::default());
        if let Some((toolkit, architecture)) = self.toolkit().zip(self.architecture()) {
            (failure.tool, process.executable) = ("ptxas".to_owned(), toolkit.tool("ptxas"));
            process.words = ["ptxas", "--gpu-name", architecture].map(String::from).to_vec();
        }
        let first =
            FirstRun { failure: &failure, run: &Run::default(), process: &process, reads_diagnostics: false };
        let evidence = Evidence { command, source, first, product: Some(product) };
        let stops_at_device_code = |it: &Approach| {
            it.recipe.phase.iter().any(|word| word == "-cubin" || word.ends_with("-device-only"))
        };
        let mut approaches = command.driver.approaches(&evidence);
        approaches.retain(|it| stops_at_device_code(it) == (product == Product::DeviceCode));
        approaches
    }

    /// That of the nvlink which fails.
    fn toolkit(&self) -> Option<Toolkit> {
        let named =
            || Some(Toolkit { home: self.command.path_of(self.command.values_of("--cuda-path").last()?) });
        let found =
            Toolkit::of_tool(&self.command.program).or_else(named).filter(|it| it.tool("nvlink").exists());
        found
            .or(Toolkit::of_tool(&self.first.process.executable))
            .filter(|_| self.first.failure.tool == "nvlink")
    }

    fn architecture(&self) -> Option<&str> {
        let words =
            self.first.process.words.iter().chain(self.command.flags.iter().flat_map(|flag| &flag.words));
        let mut parts =
            words.filter(|word| !word.contains('/')).flat_map(|word| word.split(['=', ',', '[', ']']));
        parts.find(|part| part.starts_with("sm_") && !part.contains('.'))
    }
}

impl Command {
    /// Each source, object and library that the link reads, with the word that names it.
    /// A library of `-l` counts if it is an archive in a folder of `-L`.
    pub fn link_inputs(&self) -> Vec<(String, PathBuf)> {
        self.flags.iter().filter_map(|flag| Some((flag.words.concat(), self.file_of(flag)?))).collect()
    }

    /// The same without the sources.
    pub fn linked_files(&self) -> Vec<(String, PathBuf)> {
        let sources = self.sources();
        let is_file =
            |word: &String| self.links() && !self.is_script() && sources.iter().all(|it| it.name != *word);
        self.link_inputs().into_iter().filter(|(word, _)| is_file(word)).collect()
    }

    /// Puts objects or archives in the place of each input.
    pub fn with_link_inputs(&self, mut replace: impl FnMut(&str) -> Vec<String>) -> Self {
        let mut command = self.for_objects().replacing(|word, _| Some(replace(word)));
        command.flags.retain(|flag| flag.purpose != Purpose::Language);
        command
    }

    /// Puts other files in the place of the inputs for which `replace` has some.
    pub fn replacing(&self, mut replace: impl FnMut(&str, &Path) -> Option<Vec<String>>) -> Self {
        let replaced =
            |flag: &Flag| match self.file_of(flag).and_then(|path| replace(&flag.words.concat(), &path)) {
                Some(files) => files.into_iter().map(Flag::input).collect(),
                None => vec![flag.clone()],
            };
        Self { flags: self.flags.iter().flat_map(replaced).collect(), ..self.clone() }
    }

    /// What compiles one of the sources that this command also links.
    pub fn compiling(&self, source: &Source) -> Self {
        let mut command = self.with_source(source, &source.name);
        command
            .flags
            .retain(|flag| !matches!(flag.purpose, Purpose::Phase | Purpose::Link | Purpose::Output));
        command.flags.push(self.driver.options().parse_alone("-c".to_owned()));
        command
    }

    /// Names outright each archive of `-l` that is not on disk, but that the build makes.
    pub fn with_archives_named(&self, is_made: impl Fn(&Path) -> bool) -> Self {
        let named = |flag: &Flag| {
            let places = self.places_of(flag);
            let made = places.iter().find(|it| is_made(it)).filter(|_| !places.iter().any(|it| it.exists()));
            made.map_or(flag.clone(), |it| Flag::input(text::from_os(it)))
        };
        Self { flags: self.flags.iter().map(named).collect(), ..self.clone() }
    }

    /// clang links device code by itself only when it is given HIP sources.
    fn for_objects(&self) -> Self {
        let (mut command, has_hip) =
            (self.clone(), self.sources().iter().any(|it| it.dialect == Dialect::Hip));
        if has_hip && self.driver.name() == "clang" && !self.has("--hip-link") {
            command.flags.insert(0, self.driver.options().parse_alone("--hip-link".to_owned()));
        }
        command
    }

    fn file_of(&self, flag: &Flag) -> Option<PathBuf> {
        if flag.purpose == Purpose::Input {
            return Some(self.path_of(&flag.name));
        }
        let found = self.places_of(flag).into_iter().find(|it| it.exists());
        found.filter(|it| it.extension().is_some_and(|it| it == "a") && !flag.value().starts_with("cud"))
    }

    /// Where the linker looks for the library of a `-l`, in order.
    fn places_of(&self, flag: &Flag) -> Vec<PathBuf> {
        let names = match flag.value().strip_prefix(':') {
            _ if flag.name != "-l" => Vec::new(),
            Some(name) => vec![name.to_owned()],
            None => [".so", ".a"].map(|suffix| format!("lib{}{suffix}", flag.value())).to_vec(),
        };
        let in_folder = |folder| names.iter().map(move |name| self.path_of(&format!("{folder}/{name}")));
        self.values_of("-L").flat_map(in_folder).collect()
    }
}
