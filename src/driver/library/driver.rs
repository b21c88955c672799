//! How offrepro runs a compiler library.

use std::path::{Path, PathBuf};

use super::host_options;
use super::installation::Library;
use super::options::{OPTIONS, as_single_words};
use super::preprocessed::tidied;
use crate::driver::approach::{Approach, TextSource};
use crate::driver::command::Command;
use crate::driver::contract::{Driver, Probing};
use crate::driver::evidence::Evidence;
use crate::driver::flags::{Options, Purpose, starts_with_any};
use crate::driver::recipe::Recipe;
use crate::driver::step::Step;
use crate::driver::traits::{Traits, Vendor};
use crate::driver::variables::Variables;
use crate::lang::Spelling;

/// The header that NVRTC includes before the user's first line.
pub const PRELUDE: &str = "__nv_nvrtc_builtin_header.h";

impl Driver for Library {
    fn name(&self) -> &'static str {
        self.program()
    }

    fn answers_to(&self, program: &str) -> bool {
        Self::of_file(program) == Some(*self)
    }

    fn approaches(&self, evidence: &Evidence) -> Vec<Approach> {
        let command = evidence.command;
        let mut recipe = Recipe::new(evidence, command.words_for(&[Purpose::Phase]).collect());
        recipe.raw.spelling = Spelling::Written;
        recipe.plain.spelling = Spelling::Written;
        if *self != Self::Nvrtc {
            return vec![Approach::new(recipe, TextSource::Sources)];
        }
        // A recipe without the name expressions gets them as lines of the source, where they are reduced too.
        let mut approaches = vec![Approach::new(recipe.clone(), TextSource::Preprocessed(Vec::new()))];
        if command.has(host_options::NAME) {
            for name in command.values_of(host_options::NAME) {
                recipe.options.push(vec![format!("{}={name}", host_options::NAME)]);
            }
            approaches.push(Approach::new(recipe.clone(), TextSource::Preprocessed(Vec::new())));
        }
        approaches.push(Approach::new(recipe, TextSource::Sources));
        approaches
    }

    fn traits(&self) -> &'static Traits {
        &Traits {
            vendor: Some(Vendor::Nvidia),
            takes_pic_option: false,
            reports_tool_crashes: false,
            has_undeclared_built_ins: true,
            ..Traits::USUAL
        }
    }

    fn library(&self) -> Option<Library> {
        Some(*self)
    }

    /// Intake has made sure that the host program can be built. If a worker or a resumed run cannot build it,
    /// the step fails because its program is not found.
    fn executable(&self, program: &Path) -> PathBuf {
        self.host_program(program).unwrap_or_else(|problem| {
            tracing::debug!("there is no host program: {}", problem.summary());
            PathBuf::from(self.program())
        })
    }

    fn options(&self) -> &'static Options {
        &OPTIONS
    }

    fn with_variables(&self, arguments: Vec<String>, _variables: Variables) -> Vec<String> {
        as_single_words(arguments)
    }

    fn tidy_preprocessed(&self, text: String, command: &Command, recipe: &Recipe) -> String {
        let source = command.inputs().next().map(|name| command.path_of(name)).unwrap_or_default();
        tidied(&text, source.parent().unwrap_or(&command.directory), !recipe.has_option(host_options::NAME))
    }

    fn probing(&self, _recipe: &Recipe, _file: &str, steps: &[Step]) -> Option<(Probing, Step)> {
        // NVRTC has the front end of cicc. It would refuse the probes' own function as host code.
        let options = [
            "-default-device",
            "-Xcudafe=--brief_diagnostics",
            "-Xcudafe=--context_limit=2",
            "-Xcudafe=--error_limit=1000000",
        ];
        Some((Probing::Edg, steps.first()?.clone().with_options(&options)))
    }

    /// With this, NVRTC from 12.4 on leaves textures and the runtime's functions out of its prelude.
    fn shortcut(&self, recipe: &Recipe) -> Option<&'static str> {
        let has_it = recipe.has_option("-minimal") || recipe.has_option("--minimal");
        if *self == Self::Nvrtc && !has_it { Some("-minimal") } else { None }
    }

    fn entity_requested_by<'a>(&self, option: &'a str) -> Option<&'a str> {
        let expression = option.strip_prefix(host_options::NAME)?.strip_prefix('=')?;
        Some(expression.trim_start_matches('&'))
    }

    fn is_essential(&self, _recipe: &Recipe, option: &str) -> bool {
        starts_with_any(option.trim_start_matches('-'), &["std", "arch", "gpu-arch", "verify"])
    }

    fn is_prelude(&self, path: &str, _is_forced: bool) -> bool {
        path == PRELUDE
    }
}
