//! Chooses the approaches for clang. It preprocesses a source once for the host and once for each device,
//! so the failure is looked for in the text of one side at a time.

use std::path::Path;

use super::{rocm, sycl};
use crate::driver::approach::{Approach, TextSource};
use crate::driver::command::Command;
use crate::driver::evidence::{Evidence, Product};
use crate::driver::flags::starts_with_any;
use crate::driver::recipe::{CUDA_HOME, Recipe};
use crate::driver::source::Dialect;
use crate::driver::toolkit::Toolkit;
use crate::failure::is_in_clang_front_end;
use crate::lang::{Language, Spelling};
use crate::text;

/// The options that say which sides are compiled.
pub const SIDES: [&str; 6] = [
    "--cuda-device-only",
    "--cuda-host-only",
    "--offload-device-only",
    "--offload-host-only",
    "--cuda-compile-host-device",
    "--offload-host-device",
];

/// The option that makes clang stop after its front end.
pub const FRONT_END_ONLY: &str = "-fsyntax-only";

/// How a source says what runs on the device.
#[derive(Clone, Copy, PartialEq)]
enum Model {
    /// CUDA or HIP.
    Kernels,
    OpenMp,
}

/// One compile of the source: for the host, or for one device.
struct Side {
    /// The one of `SIDES` that chooses it.
    option: &'static str,
    /// The option that chooses the device. `None` leaves the command's own choice as it is.
    architecture: Option<String>,
}

/// Each side that may have failed, on its preprocessed text, and then the user's own files.
pub fn approaches(evidence: &Evidence) -> Vec<Approach> {
    let whole: Vec<Recipe> = evidence.phases().into_iter().map(|phase| recipe(evidence, phase)).collect();
    if sycl::is_used_by(&whole[0]) && evidence.source.needs_preprocessing() {
        return sycl::approaches(evidence, whole);
    }
    let model = match Model::of(evidence) {
        Some(model) if evidence.source.needs_preprocessing() => model,
        _ => {
            let mut recipes = whole;
            if crashes_in_front_end(evidence) {
                recipes.insert(0, recipes[0].with_phase([FRONT_END_ONLY]));
            }
            return Approach::preprocessed_then_sources(evidence.source, recipes);
        }
    };
    let sides = suspected_sides(evidence, model);
    let mut approaches = Vec::new();
    for side in &sides {
        let recipe = without_headers(side.recipe(evidence, &whole[0]), model);
        // Under OpenMP, the device's front end cannot run by itself.
        if model == Model::Kernels && crashes_in_front_end(evidence) {
            approaches.push(Approach::new(recipe.with_phase([side.option, FRONT_END_ONLY]), side.text()));
        }
        approaches.push(Approach::new(recipe, side.text()));
    }
    approaches.push(Approach::new(sides[0].recipe(evidence, &whole[0]), TextSource::Sources));
    approaches.extend(whole.into_iter().map(|recipe| Approach::new(recipe, TextSource::Sources)));
    approaches
}

/// `whole`, cut down to the side of an OpenMP compile that has most likely failed. Returns `None` if the
/// source is compiled for the host only.
pub fn for_failing_side(evidence: &Evidence, whole: &Recipe) -> Option<Recipe> {
    let model = Model::of(evidence)?;
    Some(suspected_sides(evidence, model)[0].recipe(evidence, whole))
}

/// Whether an option chooses the devices to compile for.
pub fn is_architecture(option: &str) -> bool {
    starts_with_any(option, &["--offload-arch", "--cuda-gpu-arch", "--amdgpu-target", "--no-offload-arch"])
}

impl Model {
    /// Returns `None` if the source is compiled for the host only, or is no source but IR.
    fn of(evidence: &Evidence) -> Option<Self> {
        let dialect = evidence.source.dialect;
        if matches!(dialect, Dialect::Cuda | Dialect::Hip) {
            return Some(Self::Kernels);
        }
        let command = evidence.command;
        let names_device = command.has("--offload-arch") || command.has("--offload-targets");
        let offloads = command.has("-fopenmp-targets") || (command.has("-fopenmp") && names_device);
        if offloads && dialect.language() != Language::Ir { Some(Self::OpenMp) } else { None }
    }

    fn device(self, architecture: Option<String>) -> Side {
        let option = if self == Self::Kernels { "--cuda-device-only" } else { "--offload-device-only" };
        Side { option, architecture }
    }

    fn host(self) -> Side {
        let option = if self == Self::Kernels { "--cuda-host-only" } else { "--offload-host-only" };
        Side { option, architecture: None }
    }
}

impl Side {
    /// The recipe that compiles this side's text. If an object is needed, that is `whole`, with both sides.
    fn recipe(&self, evidence: &Evidence, whole: &Recipe) -> Recipe {
        let mut recipe = if evidence.is_in_link() || evidence.product == Some(Product::Object) {
            whole.clone()
        } else {
            // A crash of clang itself comes before the assembler runs.
            let is_clang_crash = evidence.first.failure.tool == "clang" && !evidence.first.reads_diagnostics;
            let stop = if is_clang_crash { "-S" } else { "-c" };
            whole.with_phase([self.option, stop])
        };
        recipe.options.retain(|option| !SIDES.contains(&option[0].as_str()));
        if let Some(architecture) = &self.architecture {
            recipe.options.retain(|option| !is_architecture(&option[0]));
            recipe.options.insert(0, vec![architecture.clone()]);
        }
        recipe
    }

    fn text(&self) -> TextSource {
        let mut options = Vec::from_iter(self.architecture.clone());
        options.push(self.option.to_owned());
        TextSource::Preprocessed(options)
    }
}

/// The sides in which the failure may be, the likeliest first. There is always at least one.
fn suspected_sides(evidence: &Evidence, model: Model) -> Vec<Side> {
    let mut sides = Vec::new();
    for architecture in suspected_architectures(evidence) {
        sides.push(model.device(Some(format!("--offload-arch={architecture}"))));
    }
    if sides.is_empty() {
        sides.push(model.device(None));
    }
    if has_failed_on_device(evidence) {
        return sides;
    }
    // A front end that is not compiling for a device is compiling for the host.
    let has_failed_on_host =
        evidence.first.process.words.iter().any(|word| starts_with_any(word, &["-cc1", "-fc1"]));
    if has_failed_on_host {
        sides.insert(0, model.host());
    } else {
        sides.push(model.host());
    }
    sides
}

fn crashes_in_front_end(evidence: &Evidence) -> bool {
    let is_compile_alone = !evidence.is_in_link() && evidence.product.is_none();
    is_compile_alone
        && evidence.first.failure.signal.is_some()
        && is_in_clang_front_end(&evidence.first.run.output)
}

fn has_failed_on_device(evidence: &Evidence) -> bool {
    let is_device_tool =
        matches!(evidence.first.failure.tool.as_str(), "ptxas" | "nvlink" | "lld" | "llc" | "opt");
    let device_options = ["-fcuda-is-device", "-fopenmp-is-", "--cuda-device-only"];
    is_device_tool || evidence.first.process.words.iter().any(|word| starts_with_any(word, &device_options))
}

/// The architectures that the command lists, or only the one that the failed process was compiling for.
fn suspected_architectures<'a>(evidence: &Evidence<'a>) -> Vec<&'a str> {
    let listed: Vec<&str> =
        evidence.command.values_of("--offload-arch").flat_map(|list| list.split(',')).collect();
    let leaves_a_choice = listed.len() > 1 || listed == ["native"];
    let process = evidence.first.process;
    match process.value_of("-target-cpu").or(process.value_of("--gpu-name")) {
        Some(seen) if leaves_a_choice && starts_with_any(seen, &["sm_", "gfx"]) => {
            // The command may add features, as in `gfx90a:xnack+`, which the process gets separately.
            let with_features = listed.into_iter().find(|listed| listed.split(':').next() == Some(seen));
            vec![with_features.unwrap_or(seen)]
        }
        _ => listed,
    }
}

/// A recipe that names the toolkit by `CUDA_HOME`, and keeps the command's own paths in local variables.
fn recipe(evidence: &Evidence, phase: Vec<String>) -> Recipe {
    let command = evidence.command;
    let mut recipe = Recipe::new(evidence, phase);
    recipe.toolkit = choose_toolkit(command, recipe.toolkit.take());
    recipe.options.retain(|option| !option[0].starts_with("--cuda-path"));
    if recipe.toolkit.is_some() {
        recipe.options.push(vec![format!("--cuda-path={CUDA_HOME}")]);
        if command.has("--ptxas-path") {
            recipe.options.push(vec![format!("--ptxas-path={CUDA_HOME}/bin/ptxas")]);
        }
    }
    if let Some(folder) = command.path_in("--cuda-path") {
        recipe.local_variables.push(("CUDA_PATH".to_owned(), Some(text::from_os(folder))));
    }
    rocm::with_installation(recipe, command)
}

/// The toolkit that the command names, or else `seen`, which holds the tool that failed. The named one
/// comes first, because a toolkit made of links leads to another folder, which lacks its headers.
fn choose_toolkit(command: &Command, seen: Option<Toolkit>) -> Option<Toolkit> {
    if let Some(toolkit) = command.path_in("--ptxas-path").and_then(|ptxas| Toolkit::of_tool(&ptxas)) {
        return Some(toolkit);
    }
    let named = command.path_in("--cuda-path").map(|folder| toolkit_around(&folder));
    match named {
        Some(toolkit) if toolkit.tool("ptxas").exists() || seen.is_none() => Some(toolkit),
        _ => seen,
    }
}

/// With conda, `--cuda-path` names a folder such as `targets/x86_64-linux` inside the toolkit.
fn toolkit_around(cuda_path: &Path) -> Toolkit {
    let targets = cuda_path.parent().filter(|parent| parent.ends_with("targets"));
    let home = targets.and_then(Path::parent).unwrap_or(cuda_path);
    Toolkit { home: home.to_owned() }
}

/// Stops clang from including its own headers, which preprocessed text already holds. The text cannot
/// simply be named `.ii`, because clang compiles such a file for the host only.
fn without_headers(mut recipe: Recipe, model: Model) -> Recipe {
    if model == Model::OpenMp {
        recipe.options.push(vec!["-nostdinc".to_owned()]);
        // Even `<cmath>` has `constexpr` functions that clang accepts only in a system header.
        recipe.is_lenient = true;
    } else if !recipe.has_option("-nocudainc") && !recipe.has_option("-nogpuinc") {
        recipe.raw.options.push("-nogpuinc".to_owned());
        recipe.raw.spelling = Spelling::Preprocessed;
        recipe.plain.spelling = Spelling::Written;
        // Those headers overload `constexpr` functions for the device, which only a system header may do.
        recipe.is_lenient = true;
    }
    recipe
}
