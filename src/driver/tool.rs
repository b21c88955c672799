//! A back end or a linker that is run by itself, as on the PTX or IR of Triton, Julia or Numba.

use super::flags::Options;
use super::flags::Purpose::*;
use super::{Approach, Driver, Evidence, Recipe, TextSource, Toolkit, Traits};

#[rustfmt::skip]
const OPTIONS: Options = Options {
    entries: &[
        (Output, &["=-o --output-file"]),
        (SideEffect, &["=--register-link-binaries -register-link-binaries", "=--dot-file -dot", "=-Map --Map"]),
        (OptionsFile, &["=-optf --options-file"]),
        (Architecture, &["=-arch --gpu-name --arch", "=-mcpu --mcpu", "=-march --march", "=-mtriple --mtriple"]),
        (Link, &["=-l --library", "=-L --library-path"]),
        (Diagnostics, &["-w --disable-warnings", "-Werror --warning-as-error"]),
        (Code, &[
            "=--opt-level", "=--machine", "=-maxrregcount --maxrregcount", "=-e --entry", "=-dlcm --def-load-cache",
            "=-dscm --def-store-cache", "=-fmad --fmad", "=-mattr --mattr", "=-filetype --filetype",
            "=-passes --passes", "=-flavor",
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

    fn traits(&self) -> &'static Traits {
        &Traits { reads_llvm_ir: true, reports_tool_crashes: false, ..Traits::USUAL }
    }

    fn answers_to(&self, program: &str) -> bool {
        matches!(program, "ptxas" | "llc" | "opt" | "nvlink" | "ld" | "lld")
    }

    fn options(&self) -> &'static Options {
        &OPTIONS
    }

    fn approaches(&self, evidence: &Evidence) -> Vec<Approach> {
        // opt would write its bitcode among its messages.
        let phase = if evidence.first.process.name() == "opt" {
            ["-o", "out"].map(String::from).to_vec()
        } else {
            evidence.own_phase()
        };
        let recipe =
            Recipe { toolkit: Toolkit::of_tool(&evidence.command.program), ..Recipe::new(evidence, phase) };
        vec![Approach::new(recipe, TextSource::Sources)]
    }

    fn is_essential(&self, _: &Recipe, option: &str) -> bool {
        let name = option.trim_start_matches('-');
        ["arch", "gpu-name", "mcpu", "march", "mtriple"].iter().any(|it| name.starts_with(it))
    }
}
