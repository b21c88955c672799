//! The driver for a back end or a linker that is run by itself, as on the PTX or IR of Triton, Julia or Numba.

use super::approach::{Approach, TextSource};
use super::contract::Driver;
use super::evidence::Evidence;
use super::flags::Purpose::*;
use super::flags::{Options, starts_with_any};
use super::recipe::Recipe;
use super::toolkit::Toolkit;
use super::traits::Traits;

#[rustfmt::skip]
const OPTIONS: Options = Options {
    entries: &[
        (Output, &["=-o --output-file"]),
        (SideEffect, &[
            "=--register-link-binaries -register-link-binaries", "=--dot-file -dot", "=-Map --Map", "=-time --time",
        ]),
        (OptionsFile, &["=-optf --options-file"]),
        (Architecture, &["=-arch --gpu-name --arch", "=-mcpu --mcpu", "=-march --march", "=-mtriple --mtriple"]),
        (Link, &["=-l --library", "=-L --library-path"]),
        (Diagnostics, &["-w --disable-warnings", "-Werror --warning-as-error"]),
        (Code, &[
            "=--opt-level", "=--machine", "=-maxrregcount --maxrregcount", "=-e --entry", "=-dlcm --def-load-cache",
            "=-dscm --def-store-cache", "=-fmad --fmad", "=-mattr --mattr", "=-filetype --filetype",
            "=-passes --passes", "=-flavor", "=-Xptxas --Xptxas", "=-Xnvvm --Xnvvm", "=-cpu-arch --cpu-arch",
            "=-kernels-used --kernels-used", "=-variables-used --variables-used", "=-Ofc --Ofast-compile",
            "=-split-compile --split-compile", "=-split-compile-extended --split-compile-extended",
            "=-ghls --gen-host-linker-script", "=-maxntid --maxntid", "=-minnctapersm --minnctapersm",
            "=-func-maxrregcount --device-function-maxrregcount", "=-regUsageLevel --register-usage-level",
        ]),
    ],
    joined: &["-L"],
    not_joined: &[],
    prefixes: &[],
    forwarding: None,
};

pub struct Tool;

impl Driver for Tool {
    fn name(&self) -> &'static str {
        "tool"
    }

    fn answers_to(&self, program: &str) -> bool {
        matches!(program, "ptxas" | "llc" | "opt" | "nvlink" | "ld" | "lld")
    }

    fn approaches(&self, evidence: &Evidence) -> Vec<Approach> {
        // Without `-o`, opt would write its bitcode among its messages.
        let is_opt = evidence.first.process.name() == "opt";
        let phase = if is_opt { vec!["-o".to_owned(), "out".to_owned()] } else { evidence.own_phase() };
        let mut recipe = Recipe::new(evidence, phase);
        recipe.toolkit = Toolkit::of_tool(&evidence.command.program);
        vec![Approach::new(recipe, TextSource::Sources)]
    }

    fn traits(&self) -> &'static Traits {
        &Traits { reads_llvm_ir: true, reports_tool_crashes: false, ..Traits::USUAL }
    }

    fn options(&self) -> &'static Options {
        &OPTIONS
    }

    fn is_essential(&self, _recipe: &Recipe, option: &str) -> bool {
        starts_with_any(option.trim_start_matches('-'), &["arch", "gpu-name", "mcpu", "march", "mtriple"])
    }
}
