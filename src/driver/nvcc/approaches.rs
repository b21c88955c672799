//! Chooses the approaches for nvcc. Its first run keeps the text that each stage was given, so the
//! cheapest approach is to run just the failing stage on that text.

use std::path::Path;

use super::culprit::Culprit;
use super::host_code::STUB_SUFFIX;
use super::stage::Stage;
use crate::driver::approach::{Approach, TextSource};
use crate::driver::command::Command;
use crate::driver::evidence::{Evidence, FirstRun, Product};
use crate::driver::flags::Purpose;
use crate::driver::recipe::{FileForm, Recipe};
use crate::driver::toolkit::Toolkit;
use crate::failure::{compiler_errors, is_compiler_error};
use crate::lang::Spelling;
use crate::text;

/// The failing stage on the text that was kept, then on the user's own files, and then the whole of nvcc.
pub fn approaches(evidence: &Evidence) -> Vec<Approach> {
    if evidence.product == Some(Product::DeviceCode)
        && let Some(architecture) = evidence.first.process.value_of("--gpu-name")
    {
        return for_device_link(evidence, architecture);
    }
    let culprits = culprits(&evidence.first);
    let mut approaches = for_host_compiler(evidence);
    for culprit in &culprits {
        approaches.push(Approach {
            recipe: stage_recipe(evidence, culprit.stage, &culprit.architecture),
            text: TextSource::Kept(culprit.preprocessed.clone(), culprit.ptx.clone()),
            original: culprit.invocation.clone(),
        });
    }
    if let Some(culprit) = culprits.first() {
        let recipe = stage_recipe(evidence, culprit.stage, &culprit.architecture);
        approaches.push(Approach::new(recipe, TextSource::Sources));
    }
    for phase in whole_phases(evidence) {
        approaches.push(Approach::new(recipe(evidence, phase), TextSource::Sources));
    }
    approaches
}

/// The approaches that compile a source to a relocatable cubin, as an input for nvlink.
fn for_device_link(evidence: &Evidence, architecture: &str) -> Vec<Approach> {
    let architecture = format!("-arch={architecture}");
    let relocatable = "-rdc=true".to_owned();
    let mut recipe = stage_recipe(evidence, Stage::Assembler, std::slice::from_ref(&architecture));
    if !recipe.has_option("-rdc") {
        recipe.options.push(vec![relocatable.clone()]);
    }
    vec![
        Approach::new(recipe.clone(), TextSource::Preprocessed(vec![architecture, relocatable])),
        Approach::new(recipe, TextSource::Sources),
    ]
}

/// The approaches to a failure of the host compiler. There are none for any other failure.
///
/// The stub comes from cicc, and the rest of the host code from cudafe++. Each was given its own
/// preprocessed text, but a candidate is one text, so each of the two is tried for both.
fn for_host_compiler(evidence: &Evidence) -> Vec<Approach> {
    let run = evidence.first.run;
    let Some(host) = Culprit::before_host_compiler(run, Stage::HostFrontEnd) else { return Vec::new() };
    let Some(device) = Culprit::before_host_compiler(run, Stage::DeviceCompiler) else { return Vec::new() };
    let mut recipe = stage_recipe(evidence, device.stage, &device.architecture);
    recipe.phase = vec!["-c".to_owned()];

    let mut approaches = Vec::new();
    let is_in_stub =
        compiler_errors(&run.output).first().is_some_and(|error| error.file.ends_with(STUB_SUFFIX));
    if !is_in_stub {
        let host_only = Recipe { skips_device_code: true, ..recipe.clone() };
        approaches.push(Approach::new(host_only, TextSource::Kept(host.preprocessed.clone(), None)));
    }
    for text in [host.preprocessed, device.preprocessed] {
        approaches.push(Approach::new(recipe.clone(), TextSource::Kept(text, None)));
    }
    approaches
}

/// The stages in which the failure may be, the likeliest first.
fn culprits(first: &FirstRun) -> Vec<Culprit> {
    if let Some(culprit) = Culprit::find(first.run, first.process) {
        return vec![culprit];
    }
    if first.failure.pattern.is_none() || is_compiler_error(first.failure, &first.run.output) {
        return Vec::new();
    }
    // The line that the user's pattern matches may come from any stage, also from one that succeeds.
    let mut culprits = Vec::new();
    for stage in [Stage::Assembler, Stage::DeviceCompiler, Stage::HostFrontEnd] {
        if let Some(process) = first.run.processes.iter().rfind(|process| process.name() == stage.tool()) {
            culprits.extend(Culprit::find(first.run, process));
        }
    }
    culprits
}

/// The places at which the whole of nvcc may stop, the cheapest first.
fn whole_phases(evidence: &Evidence) -> Vec<Vec<String>> {
    let mut phases = evidence.phases();
    // nvcc does not take this option itself.
    phases.retain(|phase| !phase.iter().any(|word| word == "-fPIC"));
    // The device link by itself needs no `main`.
    if evidence.first.failure.tool == "nvlink" {
        phases.insert(0, vec!["-dlink".to_owned()]);
    }
    phases
}

/// A recipe that stops after one stage, and compiles for the one architecture that those options choose.
fn stage_recipe(evidence: &Evidence, stage: Stage, architecture: &[String]) -> Recipe {
    let command = evidence.command;
    let mut recipe = Recipe::new(evidence, vec![stage.phase().to_owned()]);
    let chosen: Vec<&Vec<String>> =
        command.of_purpose(&[Purpose::Architecture]).map(|flag| &flag.words).collect();
    recipe.options.retain(|option| !chosen.contains(&option));
    // If the command leaves the architecture to nvcc, so does the recipe: the next toolkit may no longer
    // have this one's default.
    if !chosen.is_empty() && !architecture.is_empty() {
        recipe.options.insert(0, architecture.to_vec());
    }
    // `-dc` is short for `-c -rdc=true`, and only the `-c` is replaced.
    if command.has("-dc") {
        recipe.options.push(vec!["-rdc=true".to_owned()]);
    }
    for_nvcc(recipe, command)
}

fn recipe(evidence: &Evidence, phase: Vec<String>) -> Recipe {
    for_nvcc(Recipe::new(evidence, phase), evidence.command)
}

/// Fills in what every recipe of nvcc has: its toolkit, its forms of file and its host compiler.
fn for_nvcc(mut recipe: Recipe, command: &Command) -> Recipe {
    recipe.toolkit = Toolkit::of_tool(&command.program);
    recipe.raw = FileForm::new("cup", Spelling::Preprocessed);
    recipe.plain = FileForm::new("cu", Spelling::Written);

    // A `-ccbin` with no path is among the options already. One with a path becomes a folder on `PATH`.
    let Some(host) = command.values_of("-ccbin").last().filter(|host| host.contains('/')) else {
        return recipe;
    };
    let host = command.path_of(host);
    if host.is_dir() {
        recipe.host_folder = Some(host);
    } else {
        let name = text::from_os(host.file_name().unwrap_or_default());
        recipe.options.push(vec!["-ccbin".to_owned(), name]);
        recipe.host_folder = host.parent().map(Path::to_owned);
    }
    recipe
}
