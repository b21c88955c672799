//! gcc, g++ and gfortran. They preprocess once, and compile device code only at link time.

use std::path::Path;

use super::generic::with_include_variables;
use super::{Approach, Command, Dialect, Driver, Evidence, FileForm, Probing, Recipe, Step, Traits};
use crate::failure::without_folders;
use crate::lang::{Language, Spelling};
use crate::process;

/// Warnings that mark undefined behaviour, and errors that are quick to read.
const CHECKING: [&str; 3] = ["-Wuninitialized", "-Wreturn-type", "-fmax-errors=50"];
const PROBING: [&str; 3] =
    ["-Wsystem-headers", "-fno-diagnostics-show-caret", "-ftemplate-backtrace-limit=1"];

pub struct Gcc;

impl Driver for Gcc {
    fn name(&self) -> &'static str {
        "gcc"
    }

    fn traits(&self) -> &'static Traits {
        &Traits { borrows_toolkit: true, ..Traits::USUAL }
    }

    /// GCC's bug tracker asks how the compiler was configured.
    fn configuration(&self, program: &Path) -> Option<String> {
        let banner = process::ask(program, "-v")?;
        let is_wanted = |line: &&str| line.starts_with("Target: ") || line.starts_with("Configured with: ");
        let lines: Vec<&str> = banner.lines().filter(is_wanted).collect();
        Some(without_folders(&lines.join("; ")))
    }

    fn answers_to(&self, program: &str) -> bool {
        matches!(program, "gcc" | "g++" | "gfortran" | "c++")
    }

    fn with_variables(&self, arguments: Vec<String>, variable: &dyn Fn(&str) -> String) -> Vec<String> {
        with_include_variables(arguments, variable)
    }

    fn redirection(&self, command: &Command, folder: &str) -> Vec<String> {
        modules_to("-J", command, folder)
    }

    fn approaches(&self, evidence: &Evidence) -> Vec<Approach> {
        let recipe = |phase| {
            let suffix = if evidence.source.dialect == Dialect::C && !evidence.command.name().contains("++") {
                "i"
            } else {
                "ii"
            };
            Recipe { raw: FileForm::new(suffix, Spelling::Preprocessed), ..Recipe::new(evidence, phase) }
        };
        evidence.preprocessed_then_sources(evidence.phases().into_iter().map(recipe).collect())
    }

    fn fast_steps(
        &self,
        recipe: &Recipe,
        form: &FileForm,
        file: &str,
        _: &Path,
    ) -> anyhow::Result<Vec<Step>> {
        let step = recipe.step(form, &[file]).with_options(&CHECKING);
        // The linker starts the offload compiler only after it has read every library.
        let is_shared = recipe.phase.iter().any(|word| word == "-shared");
        Ok(vec![if is_shared { step.with_options(&["-nostdlib"]) } else { step }])
    }

    fn probing(&self, recipe: &Recipe, file: &str, _: &[Step]) -> Option<(Probing, Step)> {
        let checking = recipe.with_phase(["-fsyntax-only"]);
        Some((Probing::Deprecation, checking.step(&recipe.raw, &[file]).with_options(&PROBING)))
    }

    fn is_essential(&self, _: &Recipe, option: &str) -> bool {
        ["-std", "-fopenmp", "-fopenacc", "-foffload="].iter().any(|name| option.starts_with(name))
    }
}

/// Without such an option, a Fortran compiler writes module files to the current folder.
pub(super) fn modules_to(option: &str, command: &Command, folder: &str) -> Vec<String> {
    let has_fortran = command.sources().iter().any(|it| it.dialect.language() == Language::Fortran);
    if has_fortran && !command.has("-J") { vec![option.to_owned(), folder.to_owned()] } else { Vec::new() }
}
