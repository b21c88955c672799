//! SYCL, as icpx and Intel's builds of clang compile it.
//!
//! Only the compiler's own headers can launch a kernel, so a reproducer keeps its `#include` of them. All other
//! headers are preprocessed and reduced as usual.

use std::sync::{LazyLock, Mutex, PoisonError};

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;
use tempfile::TempDir;

use crate::driver::approach::{Approach, TextSource};
use crate::driver::evidence::Evidence;
use crate::driver::flags::starts_with_any;
use crate::driver::recipe::Recipe;
use crate::driver::step::Step;
use crate::failure::excerpt;
use crate::process::{self, Limits};
use crate::text;

pub const HEADER: &str = "sycl/sycl.hpp";
/// Stops after the front end and the optimiser have run for the device.
pub const DEVICE_ONLY: &str = "-fsycl-device-only";
/// Goes on to the device's binary, through `llvm-spirv` and ocloc, and still compiles no host code.
const DEVICE_LINK: &str = "-fsycl-link";

const PRECOMPILED_FILE: &str = "sycl.pch";
/// icpx 2025.3 crashes when it reads these built-in functions from a precompiled header. The headers use them
/// only to check that a kernel's arguments can be copied, which the driver checks again on the result.
const WITHOUT_REFLECTION: &str =
    "#define __builtin_field_type(type, index) index\n#define __builtin_base_type(type, index) index\n";

pub fn is_used_by(recipe: &Recipe) -> bool {
    // `dpcpp` is icpx with `-fsycl`.
    recipe.options.iter().any(|option| option[0] == "-fsycl") || recipe.program.ends_with("dpcpp")
}

pub fn compiles_device_only(recipe: &Recipe) -> bool {
    recipe.phase.iter().any(|word| word == DEVICE_ONLY || word == DEVICE_LINK)
}

/// Whether an option turns SYCL on, or names the device. `-Xs` and `-Xsycl-target-backend` do that for ocloc.
pub fn is_essential(option: &str) -> bool {
    option == "-fsycl" || starts_with_any(option, &["-fsycl-targets", "-sycl-std", "-Xs"])
}

pub fn include_line() -> String {
    format!("#include <{HEADER}>")
}

/// The device's preprocessed text under each recipe, and then the user's own files.
/// `whole` holds the recipes that compile both sides.
pub fn approaches(evidence: &Evidence, whole: Vec<Recipe>) -> Vec<Approach> {
    let mut recipes = whole;
    if let Some(phase) = device_phase(evidence) {
        recipes.insert(0, recipes[0].with_phase([phase]));
    }
    // Forcing the header in first makes it the prelude, together with all the standard headers that it includes.
    let device_text = TextSource::Preprocessed([DEVICE_ONLY, "-include", HEADER].map(String::from).to_vec());
    let mut approaches = Vec::new();
    for mut recipe in recipes.iter().cloned() {
        // The header is read again in each compile, and the user's macros may configure it.
        recipe.options.extend(recipe.source_options.clone());
        approaches.push(Approach::new(recipe, device_text.clone()));
    }
    approaches.extend(recipes.into_iter().map(|recipe| Approach::new(recipe, TextSource::Sources)));
    approaches
}

/// The option that leads to the failing tool without compiling for the host, if there is one.
fn device_phase(evidence: &Evidence) -> Option<&'static str> {
    if evidence.product.is_some() {
        return None;
    }
    let process = evidence.first.process;
    if process.words.iter().any(|word| word == "-fsycl-is-host") || process.name() == "ld" {
        return None;
    }
    Some(if evidence.first.failure.tool == "clang" { DEVICE_ONLY } else { DEVICE_LINK })
}

/// Makes a step of the recipe read SYCL's headers from a precompiled file, which halves its time.
pub fn with_precompiled_header(step: Step, recipe: &Recipe) -> Result<Step> {
    // The folder of the precompiled file, by the command that made it. Each stays until the run ends.
    static MADE: LazyLock<Mutex<FxHashMap<Vec<String>, TempDir>>> = LazyLock::new(Mutex::default);

    // With this option, clang refuses a candidate that has lost its `#include`.
    let through_header = format!("-pch-through-header={HEADER}");
    let front_end_options = ["-emit-pch", "-fpch-instantiate-templates", &through_header];
    let forwarded = front_end_options.into_iter().flat_map(|option| ["-Xclang", option]);
    let mut making = recipe.with_phase([DEVICE_ONLY].into_iter().chain(forwarded));
    making.output = Some(PRECOMPILED_FILE.to_owned());
    let making = making.step(&recipe.raw, &["header.cpp"]);

    let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
    let key = &making.invocation.words;
    if !made.contains_key(key) {
        let folder = process::temporary_folder()?;
        std::fs::write(
            folder.path().join("header.cpp"),
            format!("{WITHOUT_REFLECTION}{}\n", include_line()),
        )?;
        let run = process::run(&making.in_folder(folder.path()), &Limits::default())?;
        ensure!(run.succeeded(), "SYCL's header cannot be precompiled: {}", excerpt(&run.output));
        made.insert(key.clone(), folder);
    }
    let file = text::from_os(made[key].path().join(PRECOMPILED_FILE));
    Ok(step.with_options(&["-Xclang", "-include-pch", "-Xclang", &file, "-Xclang", &through_header]))
}

/// The options by which another compile reads the precompiled file of `step`, if that has one. Its text need
/// not start with the `#include`.
pub fn options_for_header_of(step: &Step) -> &[String] {
    let mut candidates = step.invocation.words.windows(4);
    candidates.find(|words| words[1] == "-include-pch").unwrap_or_default()
}
