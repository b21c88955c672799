//! Puts into words whose bug it is, and what the user can change if it is theirs.

use super::memory;
use super::title::{failing_tool, generated_input, name_and_version};
use super::wrong_result;
use crate::bundle::contents::Bundle;
use crate::bundle::manifest::Manifest;
use crate::bundle::markup::Style;
use crate::bundle::owner::Owner;
use crate::bundle::vendor;
use crate::text::demangled;

/// The decision's answer to "Whose bug?".
pub fn answer(bundle: &Bundle, style: Style) -> String {
    let manifest = &bundle.manifest;
    let tool = failing_tool(manifest);
    let vendors = possessive(vendor::at_fault(bundle).map(vendor::name));
    let driver = manifest.driver().map_or("the driver".to_owned(), name_and_version);
    if let Some(wrong) = &manifest.findings.wrong_result {
        return wrong_result::whose(bundle, wrong, &vendors, style);
    }
    match Owner::of(bundle) {
        Owner::FailingTool => of_failing_tool(manifest, &vendors, &tool),
        Owner::Driver => {
            let generated = generated_input(manifest);
            format!(
                "{vendors}: {driver} accepts the source, and then writes {generated} that {tool} refuses."
            )
        }
        Owner::CompilersSymbol(symbol) => format!(
            "{vendors}, most likely: {tool} stops at {}, a symbol that {driver} brings in and that the source never \
             names.",
            style.code(symbol)
        ),
        Owner::CompilersDemand => format!(
            "{vendors}, most likely: {driver} adds variables of its own to your code, and they take most of the \
             memory that {tool} allows."
        ),
        Owner::UsersSymbol(symbol) => {
            let fault = if is_undefined(manifest) { "no definition" } else { "two definitions" };
            format!("Yours, most likely: {tool} finds {fault} of {}.", style.code(&demangled(symbol)))
        }
        Owner::UsersDemand => match &manifest.findings.memory {
            Some(account) => format!("Yours, most likely: {}.", memory::demand(account, style)),
            None => format!("Yours, most likely: the code passes a limit that {tool} enforces."),
        },
        Owner::EitherCompiler => format!(
            "Not known: {tool} refuses code that the command of `--passes-with` accepts, and either may be right."
        ),
        Owner::Unknown if manifest.has_test_script() => {
            "Not known: your script decides what counts as the failure.".to_owned()
        }
        Owner::Unknown | Owner::Miscompiler | Owner::Nobody => {
            format!("Not known: the message of {tool} does not say whether it or the code is wrong.")
        }
    }
}

/// What to change, if the fault is the user's.
pub fn advice(bundle: &Bundle, style: Style) -> Option<String> {
    match Owner::of(bundle) {
        Owner::UsersSymbol(symbol) if is_undefined(&bundle.manifest) => {
            let name = demangled(symbol);
            let mut advice = format!(
                "Check that the file which defines {} is compiled for the same target, and is part of the link.",
                style.code(&name)
            );
            if name.split('(').next().is_some_and(|before_parameters| before_parameters.contains('>')) {
                advice +=
                    " If a template defines it, that file must also instantiate it for these arguments.";
            }
            Some(advice)
        }
        Owner::UsersSymbol(symbol) => Some(format!(
            "Keep one definition of {}, or make it `inline` or `static`.",
            style.code(&demangled(symbol))
        )),
        Owner::UsersDemand if is_beyond_code_model(&bundle.manifest) => Some(
            "The program seems to have more static data than the default code model allows, which is 2 GiB. \
             Allocate large arrays at run time, or compile with `-mcmodel=medium`."
                .to_owned(),
        ),
        Owner::UsersDemand => match &bundle.manifest.findings.memory {
            Some(account) => Some(memory::advice(account, style)),
            None => {
                Some("Bring the code under the limit; the reproducer shows which part passes it.".to_owned())
            }
        },
        _ => None,
    }
}

fn of_failing_tool(manifest: &Manifest, vendors: &str, tool: &str) -> String {
    let failure = &manifest.failure;
    if let Some(threshold) = failure.exceeds {
        return format!(
            "{vendors}, unless the code asks for that much work: {tool} takes more than {threshold}."
        );
    }
    if failure.signal.is_some() {
        return format!("{vendors}: {tool} crashes, which no input should make it do.");
    }
    if manifest.signature.ends_with("-not-implemented") {
        return format!("{vendors}: {tool} says that it has not implemented this feature yet.");
    }
    if manifest.signature.ends_with("-bad-ir") {
        return format!(
            "{vendors}: the compiler accepts the source, and then writes IR that {tool} refuses."
        );
    }
    if manifest.signature.ends_with("-ice") || manifest.signature.ends_with("-abort") {
        return format!("{vendors}: {tool} stops with an internal error.");
    }
    format!(
        "{vendors}, unless the code is not allowed on the GPU: {tool} refuses what the front end accepted."
    )
}

fn possessive(vendor: Option<&str>) -> String {
    format!("{}'s", vendor.unwrap_or("The vendor"))
}

fn is_beyond_code_model(manifest: &Manifest) -> bool {
    let message = manifest.failure.message.as_deref().unwrap_or_default();
    manifest.signature == "ld-relocation" && message.contains("R_X86_64_")
}

fn is_undefined(manifest: &Manifest) -> bool {
    manifest.signature.ends_with("-undefined")
}
