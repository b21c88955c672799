//! How offrepro runs clang, and the compilers that Intel has made of it.

use std::path::Path;

use anyhow::{Context, ensure};

use super::approaches::{FRONT_END_ONLY, SIDES, approaches, is_architecture};
use super::steps::steps;
use super::{overrides, sycl};
use crate::driver::approach::Approach;
use crate::driver::command::Command;
use crate::driver::contract::{Driver, Probing};
use crate::driver::evidence::Evidence;
use crate::driver::flags::starts_with_any;
use crate::driver::installed_clang::newest_clang;
use crate::driver::recipe::{FileForm, Recipe};
use crate::driver::step::Step;
use crate::driver::toolkit::Toolkit;
use crate::driver::traits::{Traits, Vendor};
use crate::driver::variables::{Variables, include_options};
use crate::failure::excerpt;
use crate::lang::Spelling;
use crate::text;

const PRELUDES: [&str; 2] = ["__clang_cuda_runtime_wrapper.h", "__clang_hip_runtime_wrapper.h"];

/// Turns on the warnings that mark undefined behaviour, also in text that is marked as a system header,
/// and makes a candidate with errors fail quickly.
const CHECKING: [&str; 5] =
    ["-Wuninitialized", "-Wreturn-type", "-Wsystem-headers", "-fno-spell-checking", "-ferror-limit=50"];

/// clang makes errors of these warnings, except in system headers, and libraries rely on that exception. Under
/// `-Wsystem-headers` they would be errors there too. As warnings they are counted, so no edit can add one.
const ALLOWED_IN_SYSTEM_HEADERS: [&str; 7] = [
    "-Wno-unknown-warning-option",
    "-Wno-error=invalid-constexpr",
    "-Wno-error=c++11-narrowing",
    "-Wno-error=enum-constexpr-conversion",
    "-Wno-error=missing-template-arg-list-after-template-kw",
    "-Wno-error=dynamic-exception-spec",
    "-Wno-error=register",
];

/// Shows only the probes' warnings, in system headers too, and keeps each of them short.
const PROBING: [&str; 6] = [
    "-ferror-limit=0",
    "-Wno-everything",
    "-Wdeprecated-declarations",
    "-Wsystem-headers",
    "-fno-caret-diagnostics",
    "-ftemplate-backtrace-limit=1",
];

/// Whose clang it is. Both take the same options, but their reports go to different places.
pub enum Clang {
    Llvm,
    Intel,
}

const TRAITS: Traits = Traits {
    vendor: Some(Vendor::Llvm),
    emits_llvm_ir: true,
    borrows_toolkit: true,
    reads_flag_variables: true,
    needs_hip_link_option: true,
    reads_rocm_path: true,
    ..Traits::USUAL
};

impl Driver for Clang {
    fn name(&self) -> &'static str {
        match self {
            Self::Llvm => "clang",
            Self::Intel => "icpx",
        }
    }

    fn answers_to(&self, program: &str) -> bool {
        match self {
            Self::Llvm => program == "clang",
            Self::Intel => matches!(program, "icpx" | "icx" | "icx-cc" | "dpcpp"),
        }
    }

    fn approaches(&self, evidence: &Evidence) -> Vec<Approach> {
        approaches(evidence)
    }

    fn traits(&self) -> &'static Traits {
        match self {
            Self::Llvm => &TRAITS,
            Self::Intel => &Traits { vendor: Some(Vendor::Intel), ..TRAITS },
        }
    }

    fn with_variables(&self, arguments: Vec<String>, variables: Variables) -> Vec<String> {
        let mut words = overrides::apply(&variables("CCC_OVERRIDE_OPTIONS"), arguments);
        words.extend(include_options(variables));
        words
    }

    fn redirection(&self, command: &Command, folder: &str) -> Vec<String> {
        command.module_redirection("-J", folder)
    }

    fn fast_steps(
        &self,
        recipe: &Recipe,
        form: &FileForm,
        file: &str,
        folder: &Path,
    ) -> anyhow::Result<Vec<Step>> {
        let mut whole = recipe.step(form, &[file]).with_options(&CHECKING);
        if recipe.is_lenient {
            whole = whole.with_options(&ALLOWED_IN_SYSTEM_HEADERS);
        }
        if sycl::compiles_device_only(recipe) {
            return Ok(vec![sycl::with_precompiled_header(whole, recipe)?]);
        }
        let compiles_one_side = recipe.phase.iter().any(|word| SIDES.contains(&word.as_str()));
        if !compiles_one_side {
            return Ok(vec![whole]);
        }

        // clang lists its steps only for a file that exists.
        std::fs::write(folder.join(file), "")?;
        let listing = whole.listing(&["-###"], folder).context("cannot run clang")?;
        let mut steps = steps(&listing, &text::from_os(folder), &whole.invocation);
        ensure!(!steps.is_empty(), "clang lists no step: {}", excerpt(&listing));
        let Some(failing) = steps.iter().rposition(|step| step.tool == recipe.failing_tool) else {
            return Ok(vec![whole]);
        };
        steps.truncate(failing + 1);
        Ok(steps)
    }

    /// A later release has often lost the crash, and then reads the whole text.
    fn second_front_end(&self, recipe: &Recipe, file: &str, folder: &Path) -> Option<Step> {
        if !recipe.phase.iter().any(|word| word == FRONT_END_ONLY) {
            return None;
        }
        let newest = Recipe { program: newest_clang()?, ..recipe.clone() };
        if newest.program.canonicalize().ok() == recipe.program.canonicalize().ok() {
            return None;
        }
        self.fast_steps(&newest, &newest.raw, file, folder).ok()?.pop()
    }

    fn probing(&self, recipe: &Recipe, file: &str, steps: &[Step]) -> Option<(Probing, Step)> {
        let mut side = recipe.phase.iter().map(String::as_str).find(|word| word.starts_with("--cuda-"));
        if sycl::is_used_by(recipe) {
            side = Some(sycl::DEVICE_ONLY);
        }
        // Under OpenMP both sides read the same text here, and the device's side cannot run by itself.
        if side.is_none() && recipe.has_option("-fopenmp") {
            side = Some("--offload-host-only");
        }
        let front_end_only = recipe.with_phase(side.into_iter().chain([FRONT_END_ONLY]));
        let mut step = front_end_only.step(&recipe.raw, &[file]);
        step.invocation.words.extend(PROBING.map(String::from));
        if sycl::compiles_device_only(recipe) {
            step.invocation.words.extend_from_slice(sycl::options_for_header_of(steps.first()?));
        }
        Some((Probing::Deprecation, step))
    }

    /// After each crash, clang would otherwise preprocess the file again for a report of its own.
    fn running_options(&self) -> &'static [&'static str] {
        &["-fno-crash-diagnostics"]
    }

    /// A small compile spends most of its time on linking the device libraries.
    fn shortcut(&self, recipe: &Recipe) -> Option<&'static str> {
        let is_device_compile =
            recipe.phase.iter().any(|word| SIDES.contains(&word.as_str()) && word.ends_with("-device-only"));
        let links_libraries = !recipe.has_option("-nogpulib") && !recipe.has_option("-nocudalib");
        (is_device_compile && links_libraries).then_some("-nogpulib")
    }

    fn is_essential(&self, recipe: &Recipe, option: &str) -> bool {
        if option.starts_with("--cuda-path") {
            let needs_toolkit =
                Toolkit::holds(&recipe.failing_tool) || recipe.plain.spelling == Spelling::Written;
            return needs_toolkit && !recipe.has_option("-nocudainc");
        }
        // Without `-nogpulib` and the options like it, clang would use whichever toolkit it finds.
        let says_what_is_meant = ["-std", "-nogpu", "-nocuda", "-fopenmp", "-fiopenmp", "-qopenmp"];
        is_architecture(option) || starts_with_any(option, &says_what_is_meant) || sycl::is_essential(option)
    }

    fn is_prelude(&self, path: &str, is_forced: bool) -> bool {
        PRELUDES.contains(&text::file_name(path)) || (is_forced && path.ends_with(sycl::HEADER))
    }

    fn prelude_include(&self, recipe: &Recipe) -> Option<String> {
        if sycl::is_used_by(recipe) { Some(sycl::include_line()) } else { None }
    }
}
