//! From a link that fails, finds the recipes that compile its inputs and link them again.

use std::path::Path;

use super::approach::{Approach, TextSource};
use super::command::Command;
use super::evidence::{Evidence, FirstRun, Product};
use super::recipe::Recipe;
use super::source::{Dialect, Source};
use super::toolkit::Toolkit;
use crate::failure::Failure;
use crate::process::{Invocation, Process, Run};
use crate::text;

/// The first run of a command that may have failed in its link.
pub struct LinkEvidence<'a> {
    pub command: &'a Command,
    pub first: FirstRun<'a>,
}

/// The toolkit and the architecture of a run of nvlink that has failed.
struct DeviceLink<'a> {
    toolkit: Toolkit,
    architecture: &'a str,
}

impl LinkEvidence<'_> {
    /// Whether no single source can show the failure: it needs several inputs, or one that is no source.
    pub fn needs_its_inputs(&self) -> bool {
        let has_several_inputs = self.command.link_inputs().len() > 1;
        self.command.sources().is_empty() || (has_several_inputs && self.first.is_in_link_of(self.command))
    }

    /// Ways to link, the cheapest first, each with the kind of input that it takes. They may be guesses,
    /// because the caller runs each before it relies on it.
    pub fn links(&self) -> Vec<(Recipe, Product)> {
        let mut links = Vec::new();
        if let Some(nvlink) = self.device_link().and_then(|link| link.command()) {
            links.extend(self.recipes_of(&nvlink).map(|recipe| (recipe, Product::DeviceCode)));
        }
        links.extend(self.recipes_of(&self.command.for_objects()).map(|recipe| (recipe, Product::Object)));
        links
    }

    /// Ways to reduce one source of the link, which `command` compiles and the link takes as `product`.
    pub fn for_unit(&self, command: &Command, source: &Source, product: Product) -> Vec<Approach> {
        // A driver knows the shortest way to a failure of ptxas, and that is also the shortest way to
        // device code. So it is told that ptxas has failed.
        let mut failure = Failure::default();
        let mut process = Process::default();
        if let Some(link) = self.device_link() {
            failure.tool = "ptxas".to_owned();
            process.executable = link.toolkit.tool("ptxas");
            process.words = ["ptxas", "--gpu-name", link.architecture].map(String::from).to_vec();
        }
        let first =
            FirstRun { failure: &failure, run: &Run::default(), process: &process, reads_diagnostics: false };
        let evidence = Evidence { command, source, first, product: Some(product) };
        let mut approaches = command.driver.approaches(&evidence);
        approaches.retain(|approach| product_of(&approach.recipe) == product);
        approaches
    }

    /// The recipes that link as `command` does, and write a file named `linked`.
    fn recipes_of(&self, command: &Command) -> impl Iterator<Item = Recipe> + use<> {
        let no_source = Source { name: String::new(), dialect: Dialect::Ir };
        let evidence = Evidence { command, source: &no_source, first: self.first, product: None };
        let mut approaches = command.driver.approaches(&evidence);
        approaches.retain(|approach| approach.text == TextSource::Sources);
        approaches.into_iter().map(|approach| Recipe { output: Some("linked".to_owned()), ..approach.recipe })
    }

    fn device_link(&self) -> Option<DeviceLink<'_>> {
        if self.first.failure.tool != "nvlink" {
            return None;
        }
        Some(DeviceLink { toolkit: self.toolkit()?, architecture: self.architecture()? })
    }

    /// The toolkit that the command belongs to or names, or else the one that the failed process is in.
    fn toolkit(&self) -> Option<Toolkit> {
        let named = self.command.path_in("--cuda-path").map(|home| Toolkit { home });
        match Toolkit::of_tool(&self.command.program).or(named) {
            Some(toolkit) if toolkit.tool("nvlink").exists() => Some(toolkit),
            _ => Toolkit::of_tool(&self.first.process.executable),
        }
    }

    /// The first real architecture that the failed process names, or else the command.
    pub fn architecture(&self) -> Option<&str> {
        let command_words = self.command.flags.iter().flat_map(|flag| &flag.words);
        let words = self.first.process.words.iter().chain(command_words);
        // The name of a file may hold an architecture too.
        let without_paths = words.filter(|word| !word.contains('/'));
        let mut parts = without_paths.flat_map(|word| word.split(['=', ',', '[', ']']));
        parts.find(|part| part.starts_with("sm_") && !part.contains('.'))
    }
}

impl DeviceLink<'_> {
    /// nvlink by itself, with no input yet.
    fn command(&self) -> Option<Command> {
        let words = [text::from_os(self.toolkit.tool("nvlink")), format!("-arch={}", self.architecture)];
        Command::parse(Invocation::new(words, Path::new("/"))).ok()
    }
}

fn product_of(recipe: &Recipe) -> Product {
    let stops_at_device_code =
        recipe.phase.iter().any(|word| word == "-cubin" || word.ends_with("-device-only"));
    if stops_at_device_code { Product::DeviceCode } else { Product::Object }
}
