//! How offrepro runs nvcc.

use std::path::Path;

use anyhow::bail;

use super::approaches::approaches;
use super::culprit::Culprit;
use super::generated_line;
use super::host_code::{self, HOST_COMPILERS};
use super::options::OPTIONS;
use super::stage::Stage;
use super::steps::listed_steps;
use crate::driver::approach::Approach;
use crate::driver::command::Command;
use crate::driver::contract::{Driver, Probing};
use crate::driver::evidence::Evidence;
use crate::driver::flags::{Options, starts_with_any};
use crate::driver::host_check::HostCheck;
use crate::driver::recipe::{FileForm, Recipe};
use crate::driver::refused_line::RefusedLine;
use crate::driver::step::Step;
use crate::driver::traits::{Traits, Vendor};
use crate::driver::variables::{Variables, include_options, split};
use crate::driver::version::version_of;
use crate::process::{Process, Run};
use crate::text;

/// Each variable that holds options for one tool, and the option of nvcc that passes one on to that tool.
const TOOL_VARIABLES: [(&str, &str); 4] = [
    ("PTXAS_FLAGS", "-Xptxas"),
    ("NVVM_FLAGS", "-Xcicc"),
    ("CUDAFE_FLAGS", "-Xcudafe"),
    ("NVLINK_FLAGS", "-Xnvlink"),
];

pub struct Nvcc;

impl Driver for Nvcc {
    fn name(&self) -> &'static str {
        "nvcc"
    }

    fn answers_to(&self, program: &str) -> bool {
        // Kokkos' `nvcc_wrapper` is a script that takes other options.
        program.starts_with("nvcc") && !program.contains("wrapper")
    }

    fn approaches(&self, evidence: &Evidence) -> Vec<Approach> {
        approaches(evidence)
    }

    fn traits(&self) -> &'static Traits {
        &Traits {
            vendor: Some(Vendor::Nvidia),
            takes_pic_option: false,
            brings_own_toolkit: true,
            reports_tool_crashes: false,
            language_option_is_global: true,
            takes_comma_lists: true,
            reads_flag_variables: true,
            fixed_program_name: Some("nvcc"),
            ..Traits::USUAL
        }
    }

    fn options(&self) -> &'static Options {
        &OPTIONS
    }

    fn with_variables(&self, arguments: Vec<String>, variables: Variables) -> Vec<String> {
        let mut words = split(&variables("NVCC_PREPEND_FLAGS"));
        words.extend(arguments);
        words.extend(split(&variables("NVCC_APPEND_FLAGS")));
        for (variable, forwarding) in TOOL_VARIABLES {
            words.extend(split(&variables(variable)).iter().map(|option| format!("{forwarding}={option}")));
        }
        let default_host = variables("NVCC_CCBIN");
        let chooses_host = words.iter().any(|word| starts_with_any(word, &["-ccbin", "--compiler-bindir"]));
        if !default_host.is_empty() && !chooses_host {
            words.push(format!("-ccbin={default_host}"));
        }
        // nvcc needs a `=` between `-isystem` and its folder.
        words.extend(
            include_options(variables).iter().map(|option| option.replacen("-isystem", "-isystem=", 1)),
        );
        words
    }

    fn redirection(&self, _command: &Command, folder: &str) -> Vec<String> {
        ["--keep", "--keep-dir", folder].map(String::from).to_vec()
    }

    fn failing_source(&self, run: &Run, process: &Process) -> Option<String> {
        let culprit =
            Culprit::find(run, process).or_else(|| Culprit::before_host_compiler(run, Stage::HostFrontEnd));
        culprit.map(|culprit| culprit.source)
    }

    fn fast_steps(
        &self,
        recipe: &Recipe,
        form: &FileForm,
        file: &str,
        folder: &Path,
    ) -> anyhow::Result<Vec<Step>> {
        let whole = recipe.step(form, &[file]);
        if is_preprocessed(form) && host_code::is_for_host_compiler(recipe) {
            return host_code::steps_to_host_compiler(recipe, &whole, folder);
        }
        match Stage::of_phase(&recipe.phase) {
            Some(stage) if is_preprocessed(form) => steps_of_stage(stage, &whole, folder),
            _ => Ok(vec![whole]),
        }
    }

    fn stages(&self, whole: &Step, folder: &Path) -> Option<Vec<Step>> {
        let mut steps = listed_steps(whole, folder).ok()?;
        // nvcc removes files that an earlier run may have left, and each candidate has a new folder.
        steps.retain(|step| step.tool != "rm");
        Some(steps)
    }

    fn device_build(
        &self,
        recipe: &Recipe,
        stem: &str,
        output: &str,
        folder: &Path,
    ) -> Option<(String, Vec<Step>)> {
        let mut device = recipe.with_phase(["-fatbin"]);
        device.output = Some(output.to_owned());
        // Relocatable code would have to be linked before it could be loaded.
        device.options.retain(|option| !starts_with_any(&option[0], &["-rdc", "--relocatable-device-code"]));
        let file = format!("{stem}.cup");
        let steps = self.stages(&device.step(&recipe.raw, &[&file]), folder)?;
        Some((file, steps))
    }

    /// cicc checks the candidates if it is not among the fast steps.
    fn second_front_end(&self, recipe: &Recipe, file: &str, folder: &Path) -> Option<Step> {
        let skips_cicc =
            Stage::of_phase(&recipe.phase) == Some(Stage::HostFrontEnd) || recipe.skips_device_code;
        if !skips_cicc || !is_preprocessed(&recipe.raw) {
            return None;
        }
        let device = recipe.with_phase([Stage::DeviceCompiler.phase()]);
        self.fast_steps(&device, &device.raw, file, folder).ok()?.pop()
    }

    fn wrote_bad_host_code(&self, command: &Command, run: &Run, folder: &Path) -> bool {
        host_code::is_nvcc_at_fault(command, run, folder).unwrap_or(false)
    }

    fn host_check(&self, steps: &[Step], file: &str) -> Option<HostCheck> {
        host_code::host_check(steps, file)
    }

    fn refused_line(
        &self,
        recipe: &Recipe,
        form: &FileForm,
        file: &str,
        folder: &Path,
    ) -> Option<RefusedLine> {
        generated_line::refused_line(recipe, form, file, folder)
    }

    fn probing(&self, _recipe: &Recipe, _file: &str, steps: &[Step]) -> Option<(Probing, Step)> {
        // Both tools have the same front end. Only cudafe++ is among the steps if it is the one that fails.
        let front_end = steps.iter().find(|step| matches!(step.tool.as_str(), "cicc" | "cudafe++"))?.clone();
        // A context limit of 1 would have no effect, and a probe that does not compile must not end the run.
        let options = ["--brief_diagnostics", "--context_limit=2", "--error_limit=1000000"];
        Some((Probing::Edg, front_end.with_options(&options)))
    }

    /// Where ptrace is not allowed, only the trace that `-v` prints tells which tool died.
    fn running_options(&self) -> &'static [&'static str] {
        &["-v"]
    }

    fn is_essential(&self, recipe: &Recipe, option: &str) -> bool {
        let name = option.trim_start_matches('-');
        let is_architecture = starts_with_any(name, &["arch", "gencode", "gpu-arch", "generate-code"]);
        let fails_on_host = Stage::of_phase(&recipe.phase) == Some(Stage::HostFrontEnd)
            || host_code::is_for_host_compiler(recipe);
        name.starts_with("std") || (is_architecture && !fails_on_host)
    }

    fn is_prelude(&self, path: &str, _is_forced: bool) -> bool {
        text::file_name(path) == "cuda_runtime.h"
    }

    fn host_compiler(&self, run: &Run) -> Option<String> {
        let host = run.processes.iter().find(|process| HOST_COMPILERS.contains(&process.name()))?;
        Some(format!("{} {}", host.name(), version_of(&host.executable)?))
    }
}

/// nvcc takes a `.cup` file as it is, and runs no preprocessor on it.
fn is_preprocessed(form: &FileForm) -> bool {
    form.suffix == "cup"
}

/// Asks nvcc what it would run for `whole`, and keeps only the steps that the stage needs.
fn steps_of_stage(stage: Stage, whole: &Step, folder: &Path) -> anyhow::Result<Vec<Step>> {
    let mut steps = listed_steps(whole, folder)?;
    let Some(last) = steps.iter().position(|step| step.tool == stage.tool()) else {
        bail!("nvcc lists no {} step for preprocessed input", stage.tool());
    };
    steps.truncate(last + 1);
    steps.retain(|step| stage.needs(&step.tool));
    Ok(steps)
}
