use std::path::Path;

use anyhow::{Context, bail};

use super::culprit::{Culprit, Stage};
use super::options::OPTIONS;
use super::steps::steps;
use crate::driver::command::{include_options, split};
use crate::driver::flags::{Options, Purpose};
use crate::driver::{
    Approach, Command, Driver, Evidence, FileForm, Probing, Product, Recipe, Step, TextSource, Toolkit,
    Traits, version_of,
};
use crate::failure::excerpt;
use crate::lang::Spelling;
use crate::process::{Process, Run};
use crate::text;

const HOST_COMPILERS: [&str; 6] = ["gcc", "g++", "c++", "clang", "nvc++", "icpx"];

pub struct Nvcc;

impl Driver for Nvcc {
    fn name(&self) -> &'static str {
        "nvcc"
    }

    fn traits(&self) -> &'static Traits {
        &Traits {
            takes_pic_option: false,
            brings_own_toolkit: true,
            reports_tool_crashes: false,
            language_option_is_global: true,
            takes_comma_lists: true,
            ..Traits::USUAL
        }
    }

    fn host_compiler(&self, run: &Run) -> Option<String> {
        let host = run.processes.iter().find(|process| HOST_COMPILERS.contains(&process.name()))?;
        Some(format!("{} {}", host.name(), version_of(&host.executable)?))
    }

    fn answers_to(&self, program: &str) -> bool {
        program.starts_with("nvcc") && !program.contains("wrapper")
    }

    fn options(&self) -> &'static Options {
        &OPTIONS
    }

    fn with_variables(&self, arguments: Vec<String>, variable: &dyn Fn(&str) -> String) -> Vec<String> {
        let mut words =
            [split(&variable("NVCC_PREPEND_FLAGS")), arguments, split(&variable("NVCC_APPEND_FLAGS"))]
                .concat();
        for (name, tool) in [
            ("PTXAS_FLAGS", "ptxas"),
            ("NVVM_FLAGS", "cicc"),
            ("CUDAFE_FLAGS", "cudafe"),
            ("NVLINK_FLAGS", "nvlink"),
        ] {
            words.extend(split(&variable(name)).iter().map(|option| format!("-X{tool}={option}")));
        }
        let host = variable("NVCC_CCBIN");
        if !host.is_empty()
            && !words.iter().any(|it| it.starts_with("-ccbin") || it.starts_with("--compiler-bindir"))
        {
            words.push(format!("-ccbin={host}"));
        }
        let includes =
            include_options(variable).into_iter().map(|it| it.replacen("-isystem", "-isystem=", 1));
        words.extend(includes);
        words
    }

    fn redirection(&self, _: &Command, folder: &str) -> Vec<String> {
        ["--keep", "--keep-dir", folder].map(String::from).to_vec()
    }

    fn approaches(&self, evidence: &Evidence) -> Vec<Approach> {
        if let Some(architecture) = evidence
            .first
            .process
            .value_of("--gpu-name")
            .filter(|_| evidence.product == Some(Product::DeviceCode))
        {
            let options = [format!("-arch={architecture}"), "-rdc=true".to_owned()];
            let mut recipe = recipe(evidence, vec![Stage::Assembler.phase().to_owned()], Some(&options[..1]));
            recipe.options.extend((!recipe.has_option("-rdc")).then(|| options[1..].to_vec()));
            let texts = [TextSource::Preprocessed(options.to_vec()), TextSource::Sources];
            return texts.map(|text| Approach::new(recipe.clone(), text)).into();
        }
        // A message may come from any tool, also from one that succeeds.
        let last = |tool| evidence.first.run.processes.iter().rfind(|it: &&Process| it.name() == tool);
        let speakers = ["ptxas", "cicc", "cudafe++"]
            .into_iter()
            .filter_map(last)
            .filter(|_| evidence.first.failure.pattern.is_some());
        let culprits: Vec<_> = match Culprit::find(evidence.first.run, evidence.first.process) {
            Some(culprit) => vec![culprit],
            None => speakers.filter_map(|it| Culprit::find(evidence.first.run, it)).collect(),
        };
        let staged = |culprit: &Culprit| {
            recipe(evidence, vec![culprit.stage.phase().to_owned()], Some(&culprit.architecture))
        };
        let kept = culprits.iter().map(|culprit| Approach {
            original: culprit.invocation.clone(),
            ..Approach::new(
                staged(culprit),
                TextSource::Kept(culprit.preprocessed.clone(), culprit.ptx.clone()),
            )
        });
        let phases = evidence.phases().into_iter().filter(|phase| !phase.iter().any(|word| word == "-fPIC"));
        // The device link alone needs no `main`.
        let device_link = (evidence.first.failure.tool == "nvlink").then(|| vec!["-dlink".to_owned()]);
        let whole = device_link.into_iter().chain(phases).map(|phase| recipe(evidence, phase, None));
        let sources = culprits
            .first()
            .map(staged)
            .into_iter()
            .chain(whole)
            .map(|it| Approach::new(it, TextSource::Sources));
        kept.chain(sources).collect()
    }

    fn failing_source(&self, run: &Run, process: &Process) -> Option<String> {
        Culprit::find(run, process).map(|culprit| culprit.source)
    }

    fn fast_steps(
        &self,
        recipe: &Recipe,
        form: &FileForm,
        file: &str,
        folder: &Path,
    ) -> anyhow::Result<Vec<Step>> {
        let whole = recipe.step(form, &[file]);
        let Some(stage) = Stage::of_phase(&recipe.phase).filter(|_| form.suffix == "cup") else {
            return Ok(vec![whole]);
        };
        let listing = whole.listing(&["--dryrun", "--keep"], folder).context("cannot run nvcc")?;
        let mut steps = steps(&listing);
        let Some(last) = steps.iter().position(|step| step.tool == stage.tool()) else {
            bail!("nvcc lists no {} step for preprocessed input: {}", stage.tool(), excerpt(&listing));
        };
        steps.truncate(last + 1);
        steps.retain(|step| step.tool == stage.tool() || (stage == Stage::Assembler && step.tool == "cicc"));
        let inherited = whole.invocation.environment;
        steps.iter_mut().for_each(|step| drop(step.invocation.environment.splice(0..0, inherited.clone())));
        Ok(steps)
    }

    fn second_front_end(&self, recipe: &Recipe, file: &str, folder: &Path) -> Option<Step> {
        (Stage::of_phase(&recipe.phase) == Some(Stage::HostFrontEnd) && recipe.raw.suffix == "cup")
            .then_some(())?;
        let device = recipe.with_phase([Stage::DeviceCompiler.phase()]);
        self.fast_steps(&device, &device.raw, file, folder).ok()?.pop()
    }

    fn probing(&self, _: &Recipe, _: &str, steps: &[Step]) -> Option<(Probing, Step)> {
        let cicc = steps.iter().find(|step| step.tool == "cicc")?.clone();
        Some((Probing::Edg, cicc.with_options(&["--brief_diagnostics", "--context_limit=1"])))
    }

    /// Without ptrace, only the trace tells which tool died.
    fn running_options(&self) -> &'static [&'static str] {
        &["-v"]
    }

    fn is_essential(&self, recipe: &Recipe, option: &str) -> bool {
        let name = option.trim_start_matches('-');
        let is_architecture =
            ["arch", "gencode", "gpu-arch", "generate-code"].iter().any(|it| name.starts_with(it));
        name.starts_with("std")
            || (is_architecture && Stage::of_phase(&recipe.phase) != Some(Stage::HostFrontEnd))
    }

    fn is_prelude(&self, path: &str, _: bool) -> bool {
        text::file_name(path) == "cuda_runtime.h"
    }
}

fn recipe(evidence: &Evidence, phase: Vec<String>, architecture: Option<&[String]>) -> Recipe {
    let command = evidence.command;
    let mut recipe = Recipe::new(evidence, phase);
    recipe.toolkit = Toolkit::of_tool(&command.program);
    (recipe.raw, recipe.plain) =
        (FileForm::new("cup", Spelling::Preprocessed), FileForm::new("cu", Spelling::Written));
    if let Some(architecture) = architecture {
        // A default architecture is left unsaid: the next toolkit may no longer have it.
        let chosen: Vec<_> = command.of_purpose(&[Purpose::Architecture]).map(|flag| &flag.words).collect();
        recipe.options.retain(|option| !chosen.contains(&option));
        if !chosen.is_empty() && !architecture.is_empty() {
            recipe.options.insert(0, architecture.to_vec());
        }
        recipe.options.extend(command.has("-dc").then(|| vec!["-rdc=true".to_owned()]));
    }
    if let Some(host) =
        command.values_of("-ccbin").last().filter(|it| it.contains('/')).map(|it| command.path_of(it))
    {
        if host.is_dir() {
            recipe.host_folder = Some(host);
        } else {
            recipe
                .options
                .push(vec!["-ccbin".to_owned(), text::from_os(host.file_name().unwrap_or_default())]);
            recipe.host_folder = host.parent().map(Path::to_owned);
        }
    }
    recipe
}
