//! The driver for gcc, g++ and gfortran. They preprocess once, and compile device code only when they link.

use std::path::Path;

use super::approach::Approach;
use super::command::Command;
use super::contract::{Driver, Probing};
use super::evidence::Evidence;
use super::flags::starts_with_any;
use super::recipe::{FileForm, Recipe};
use super::source::Dialect;
use super::step::Step;
use super::traits::{Traits, Vendor};
use super::variables::{Variables, include_options};
use crate::failure::without_folders;
use crate::lang::Spelling;
use crate::process;

/// Turns on the warnings that mark undefined behaviour, and stops early on a candidate with many errors.
const CHECKING: [&str; 3] = ["-Wuninitialized", "-Wreturn-type", "-fmax-errors=50"];
/// Shows the probes' warnings in system headers too, and keeps each of them short.
const PROBING: [&str; 4] =
    ["-Wsystem-headers", "-fno-diagnostics-show-caret", "-ftemplate-backtrace-limit=1", "-fmax-errors=0"];

pub struct Gcc;

impl Driver for Gcc {
    fn name(&self) -> &'static str {
        "gcc"
    }

    fn answers_to(&self, program: &str) -> bool {
        matches!(program, "gcc" | "g++" | "gfortran" | "c++")
    }

    fn approaches(&self, evidence: &Evidence) -> Vec<Approach> {
        // g++ compiles a `.c` file as C++.
        let is_c = evidence.source.dialect == Dialect::C && !evidence.command.name().contains("++");
        let suffix = if is_c { "i" } else { "ii" };
        let mut recipes = Recipe::for_each_stopping_point(evidence);
        for recipe in &mut recipes {
            recipe.raw = FileForm::new(suffix, Spelling::Preprocessed);
        }
        Approach::preprocessed_then_sources(evidence.source, recipes)
    }

    fn traits(&self) -> &'static Traits {
        &Traits { vendor: Some(Vendor::Gcc), borrows_toolkit: true, ..Traits::USUAL }
    }

    fn with_variables(&self, arguments: Vec<String>, variables: Variables) -> Vec<String> {
        [arguments, include_options(variables)].concat()
    }

    fn redirection(&self, command: &Command, folder: &str) -> Vec<String> {
        command.module_redirection("-J", folder)
    }

    fn fast_steps(
        &self,
        recipe: &Recipe,
        form: &FileForm,
        file: &str,
        _folder: &Path,
    ) -> anyhow::Result<Vec<Step>> {
        let mut step = recipe.step(form, &[file]).with_options(&CHECKING);
        // The linker reads every library before it starts the offload compiler, and a shared library
        // can be linked without any.
        if recipe.phase.iter().any(|word| word == "-shared") {
            step = step.with_options(&["-nostdlib"]);
        }
        Ok(vec![step])
    }

    /// clang gives these warnings unasked.
    fn run_time_warnings(&self) -> &'static [&'static str] {
        &["-Wformat", "-Wstrict-aliasing", "-Wsequence-point"]
    }

    fn probing(&self, recipe: &Recipe, file: &str, _steps: &[Step]) -> Option<(Probing, Step)> {
        let step = recipe.with_phase(["-fsyntax-only"]).step(&recipe.raw, &[file]);
        Some((Probing::Deprecation, step.with_options(&PROBING)))
    }

    fn is_essential(&self, _recipe: &Recipe, option: &str) -> bool {
        let names_device = option.starts_with("-foffload-options=") && option.contains("-march=");
        names_device || starts_with_any(option, &["-std", "-fopenmp", "-fopenacc", "-foffload="])
    }

    /// GCC's bug tracker asks how the compiler was configured.
    fn configuration(&self, program: &Path) -> Option<String> {
        let banner = process::ask(program, "-v")?;
        let is_wanted = |line: &&str| line.starts_with("Target: ") || line.starts_with("Configured with: ");
        let lines: Vec<&str> = banner.lines().filter(is_wanted).collect();
        Some(without_folders(&lines.join("; ")))
    }
}
