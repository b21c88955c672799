//! clang, for CUDA, HIP and OpenMP offload. Host and device each see their own text.

use std::path::Path;

use anyhow::{Context, ensure};

use super::command::include_options;
use super::flags::Purpose;
use super::gcc::modules_to;
use super::{
    Approach, CUDA_HOME, Command, Dialect, Driver, Evidence, FileForm, Probing, Product, Recipe, Step,
    TextSource, Toolkit, Traits,
};
use crate::failure::excerpt;
use crate::lang::{Language, Spelling};
use crate::process::{Invocation, Process};
use crate::text;

const PRELUDES: [&str; 2] = ["__clang_cuda_runtime_wrapper.h", "__clang_hip_runtime_wrapper.h"];
/// Warnings that mark undefined behaviour, also in lenient text, and errors that are quick to get.
const CHECKING: [&str; 5] =
    ["-Wuninitialized", "-Wreturn-type", "-Wsystem-headers", "-fno-spell-checking", "-ferror-limit=50"];
const PROBING: [&str; 5] = [
    "-Wno-everything",
    "-Wdeprecated-declarations",
    "-Wsystem-headers",
    "-fno-caret-diagnostics",
    "-ftemplate-backtrace-limit=1",
];
const SIDES: [&str; 6] = [
    "--cuda-device-only",
    "--cuda-host-only",
    "--offload-device-only",
    "--offload-host-only",
    "--cuda-compile-host-device",
    "--offload-host-device",
];

pub struct Clang;

#[derive(Clone, Copy, PartialEq)]
enum Model {
    /// CUDA or HIP.
    Kernels,
    OpenMp,
    HostOnly,
}

impl Driver for Clang {
    fn name(&self) -> &'static str {
        "clang"
    }

    fn traits(&self) -> &'static Traits {
        &Traits { emits_llvm_ir: true, borrows_toolkit: true, ..Traits::USUAL }
    }

    fn answers_to(&self, program: &str) -> bool {
        matches!(program, "clang" | "flang")
    }

    fn with_variables(&self, arguments: Vec<String>, variable: &dyn Fn(&str) -> String) -> Vec<String> {
        let edits = variable("CCC_OVERRIDE_OPTIONS");
        [
            edits.trim_start_matches('#').split_whitespace().fold(arguments, overridden),
            include_options(variable),
        ]
        .concat()
    }

    fn redirection(&self, command: &Command, folder: &str) -> Vec<String> {
        modules_to("-J", command, folder)
    }

    fn approaches(&self, evidence: &Evidence) -> Vec<Approach> {
        let model = model(evidence);
        let whole: Vec<_> = evidence.phases().into_iter().map(|phase| recipe(evidence, phase)).collect();
        if model == Model::HostOnly || !evidence.source.needs_preprocessing() {
            return evidence.preprocessed_then_sources(whole);
        }
        let (device, host) = match model {
            Model::Kernels => ("--cuda-device-only", "--cuda-host-only"),
            _ => ("--offload-device-only", "--offload-host-only"),
        };
        let stop = if evidence.first.failure.tool == "clang" && !evidence.first.reads_diagnostics {
            "-S"
        } else {
            "-c"
        };
        let view = |side: &str, architecture: Option<String>| {
            let mut recipe = match evidence.is_in_link() || evidence.product == Some(Product::Object) {
                true => whole[0].clone(),
                false => recipe(evidence, vec![side.to_owned(), stop.to_owned()]),
            };
            recipe.options.retain(|option| !SIDES.contains(&option[0].as_str()));
            if let Some(chosen) = &architecture {
                recipe.options.retain(|option| !is_architecture(&option[0]));
                recipe.options.insert(0, vec![chosen.clone()]);
            }
            (recipe, TextSource::Preprocessed(architecture.into_iter().chain([side.to_owned()]).collect()))
        };
        let mut views: Vec<_> = architectures(evidence).into_iter().map(|it| view(device, it)).collect();
        match is_on_device(evidence) {
            Some(true) => {}
            Some(false) => views.insert(0, view(host, None)),
            None => views.push(view(host, None)),
        }
        let sources =
            std::iter::once(views[0].0.clone()).chain(whole).map(|it| Approach::new(it, TextSource::Sources));
        let sources: Vec<_> = sources.collect();
        let preprocessed =
            views.into_iter().map(|(recipe, text)| Approach::new(without_headers(recipe, model), text));
        preprocessed.chain(sources).collect()
    }

    fn fast_steps(
        &self,
        recipe: &Recipe,
        form: &FileForm,
        file: &str,
        folder: &Path,
    ) -> anyhow::Result<Vec<Step>> {
        let whole = recipe.step(form, &[file]);
        let whole = if whole.tool == "clang" { whole.with_options(&CHECKING) } else { whole };
        if !recipe.phase.iter().any(|word| SIDES.contains(&word.as_str())) {
            return Ok(vec![whole]);
        }

        std::fs::write(folder.join(file), "")?;
        let listing = whole.listing(&["-###"], folder).context("cannot run clang")?;
        let mut steps = steps(&listing, &text::from_os(folder), &whole.invocation);
        ensure!(!steps.is_empty(), "clang lists no step: {}", excerpt(&listing));
        match steps.iter().rposition(|step| step.tool == recipe.failing_tool) {
            Some(last) => steps.truncate(last + 1),
            None => steps = vec![whole],
        }
        Ok(steps)
    }

    fn probing(&self, recipe: &Recipe, file: &str, _: &[Step]) -> Option<(Probing, Step)> {
        // The two sides of OpenMP read the same text here, and the device's cannot run alone.
        let side = recipe.phase.iter().map(String::as_str).find(|word| word.starts_with("--cuda-"));
        let side = side.or(recipe.has_option("-fopenmp").then_some("--offload-host-only"));
        let checking = recipe.with_phase(side.into_iter().chain(["-fsyntax-only"]));
        let mut step = checking.step(&recipe.raw, &[file]);
        step.invocation.words.extend(PROBING.map(String::from));
        Some((Probing::Deprecation, step))
    }

    /// Each crash would preprocess the file again, for a report.
    fn running_options(&self) -> &'static [&'static str] {
        &["-fno-crash-diagnostics"]
    }

    /// Linking the device libraries is most of a small compile.
    fn shortcut(&self, recipe: &Recipe) -> Option<&'static str> {
        let is_device_compile = recipe.phase.iter().any(|word| word.ends_with("-device-only"));
        (is_device_compile && !recipe.has_option("-nogpulib") && !recipe.has_option("-nocudalib"))
            .then_some("-nogpulib")
    }

    /// Without `-nogpulib` and its kin, clang would use whichever toolkit it finds.
    fn is_essential(&self, recipe: &Recipe, option: &str) -> bool {
        let needs_toolkit =
            Toolkit::holds(&recipe.failing_tool) || recipe.plain.spelling == Spelling::Written;
        is_architecture(option)
            || ["-std", "-nogpu", "-nocuda", "-fopenmp"].iter().any(|name| option.starts_with(name))
            || (needs_toolkit && option.starts_with("--cuda-path") && !recipe.has_option("-nocudainc"))
    }

    fn is_prelude(&self, path: &str, _: bool) -> bool {
        PRELUDES.contains(&text::file_name(path))
    }
}

fn model(evidence: &Evidence) -> Model {
    let command = evidence.command;
    match evidence.source.dialect {
        Dialect::Cuda | Dialect::Hip => Model::Kernels,
        dialect if dialect.language() != Language::Cpp => Model::HostOnly,
        _ if command.has("-fopenmp-targets")
            || (command.has("-fopenmp") && command.has("--offload-arch")) =>
        {
            Model::OpenMp
        }
        _ => Model::HostOnly,
    }
}

/// Names the toolkit by `CUDA_HOME`.
fn recipe(evidence: &Evidence, phase: Vec<String>) -> Recipe {
    let (command, mut recipe) = (evidence.command, Recipe::new(evidence, phase));
    let folder = |name| command.values_of(name).last().map(|it| command.path_of(it));
    let given = folder("--cuda-path");
    let around = |folder: &Path| {
        let home = folder.parent().filter(|parent| parent.ends_with("targets")).and_then(Path::parent);
        Toolkit { home: home.unwrap_or(folder).to_owned() }
    };
    let of_ptxas = folder("--ptxas-path").and_then(|it| Toolkit::of_tool(&it));
    // A toolkit of links leads to another folder, which lacks its headers.
    let named =
        given.as_deref().map(around).filter(|it| it.tool("ptxas").exists() || recipe.toolkit.is_none());
    recipe.toolkit = of_ptxas.or(named).or(recipe.toolkit.take());
    recipe.options.retain(|option| !option[0].starts_with("--cuda-path"));
    if recipe.toolkit.is_some() {
        recipe.options.push(vec![format!("--cuda-path={CUDA_HOME}")]);
    }
    if command.has("--ptxas-path") && recipe.toolkit.is_some() {
        recipe.options.push(vec![format!("--ptxas-path={CUDA_HOME}/bin/ptxas")]);
    }
    let variables = [("CUDA_PATH", given), ("ROCM_PATH", folder("--rocm-path"))];
    recipe
        .local_variables
        .extend(variables.into_iter().filter_map(|(name, it)| Some((name.into(), Some(text::from_os(it?))))));
    recipe
}

/// As `.ii`, preprocessed text would lose its device pass; as a source, it must not get the wrappers twice.
fn without_headers(mut recipe: Recipe, model: Model) -> Recipe {
    if model == Model::OpenMp {
        recipe.options.push(vec!["-nostdinc".to_owned()]);
    } else if !recipe.has_option("-nocudainc") && !recipe.has_option("-nogpuinc") {
        recipe.raw.options.push("-nogpuinc".to_owned());
        (recipe.raw.spelling, recipe.plain.spelling) = (Spelling::Preprocessed, Spelling::Written);
        // Only in a system header may a device function stand beside a `constexpr` one.
        recipe.is_lenient = true;
    }
    recipe
}

fn is_architecture(option: &str) -> bool {
    ["--offload-arch", "--cuda-gpu-arch", "--amdgpu-target", "--no-offload-arch"]
        .iter()
        .any(|it| option.starts_with(it))
}

/// The option for each architecture that may be the failing one; `None` leaves the choice as it is.
fn architectures(evidence: &Evidence) -> Vec<Option<String>> {
    let flags =
        evidence.command.of_purpose(&[Purpose::Architecture]).filter(|it| it.name == "--offload-arch");
    let mut listed: Vec<&str> = flags.flat_map(|flag| flag.value().split(',')).collect();
    let seen = ["-target-cpu", "--gpu-name"].iter().find_map(|name| evidence.first.process.value_of(name));
    let seen = seen.filter(|it| it.starts_with("sm_") || it.starts_with("gfx"));
    if let Some(seen) = seen.filter(|_| listed.len() > 1 || listed == ["native"]) {
        listed = vec![listed.iter().copied().find(|it| it.split(':').next() == Some(seen)).unwrap_or(seen)];
    }
    if listed.is_empty() {
        vec![None]
    } else {
        listed.iter().map(|it| Some(format!("--offload-arch={it}"))).collect()
    }
}

fn is_on_device(evidence: &Evidence) -> Option<bool> {
    let Process { words, .. } = evidence.first.process;
    let has = |start: &str| words.iter().any(|word| word.starts_with(start));
    match evidence.first.failure.tool.as_str() {
        "ptxas" | "nvlink" | "lld" | "llc" | "opt" => Some(true),
        _ if has("-fcuda-is-device") || has("-fopenmp-is-") || has("--cuda-device-only") => Some(true),
        _ => has("-cc1").then_some(false),
    }
}

/// Reads the output of `-###`. Temporaries, some in folders of their own, move to the current one.
fn steps(listing: &str, folder: &str, driver: &Invocation) -> Vec<Step> {
    let relative = |word: String| match word.split_once(folder) {
        Some((option, "")) => format!("{option}."),
        Some((option, path)) => format!("{option}{}", text::file_name(path)),
        None => word,
    };
    let commands = listing
        .lines()
        .filter(|line| line.starts_with(" \""))
        .filter_map(|line| shell_words::split(line).ok());
    commands
        .map(|words| {
            Step::new(Invocation { words: words.into_iter().map(relative).collect(), ..driver.clone() })
        })
        .collect()
}

/// Makes one edit of `CCC_OVERRIDE_OPTIONS`.
fn overridden(mut words: Vec<String>, edit: &str) -> Vec<String> {
    match edit.split_at_checked(1).unwrap_or_default() {
        ("^", word) => words.insert(0, word.to_owned()),
        ("+", word) => words.push(word.to_owned()),
        ("x", word) => words.retain(|it| it != word),
        ("X", word) => {
            while let Some(at) = words.iter().position(|it| it == word) {
                words.drain(at..words.len().min(at + 2));
            }
        }
        ("O", _) => {
            words.retain(|it| !(it.starts_with("-O") && it.len() <= 3));
            words.push(format!("-{edit}"));
        }
        ("s", rest) => {
            let parts = rest.trim_start_matches('/').strip_suffix('/').and_then(|it| it.split_once('/'));
            if let Some((Ok(pattern), new)) = parts.map(|(old, new)| (regex::Regex::new(old), new)) {
                words
                    .iter_mut()
                    .for_each(|word| *word = pattern.replace(word, regex::NoExpand(new)).into_owned());
            }
        }
        _ => {}
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn override_options_edit_the_command() {
        let words = ["-O0", "-g", "-mllvm", "-x", "-std=c++14"].map(String::from).to_vec();
        let edited = "^-a +-b x-g X-mllvm O2 s/14/17/".split(' ').fold(words, overridden);
        assert_eq!(edited, ["-a", "-std=c++17", "-b", "-O2"]);
    }

    #[test]
    fn listed_steps_run_in_any_folder() {
        let listing = "clang version 15\n \"/bin/clang-15\" \"-cc1\" \"-fdebug-compilation-dir=/t/q\" \"-o\" \"/t/q/a-1/a.s\"\n";
        let [step] = &steps(listing, "/t/q", &Invocation::default())[..] else { panic!("one step") };
        assert_eq!(step.tool, "clang");
        assert_eq!(step.invocation.words[2..], ["-fdebug-compilation-dir=.", "-o", "a.s"]);
    }
}
