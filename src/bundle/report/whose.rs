//! Says whose bug a failure is: a vendor's, or that of the user's own code or build.

use super::title::{failing_tool, generated_input, name_and_version};
use crate::bundle::contents::Bundle;
use crate::bundle::manifest::Manifest;
use crate::bundle::markup::Style;
use crate::bundle::vendor;
use crate::failure::{Signature, Suspect};
use crate::text::demangled;

/// Whose bug it is, by the kind of evidence that says so.
#[derive(PartialEq)]
pub enum Owner<'a> {
    /// The failing tool crashes, runs away, or gives up on what its own front end accepted.
    FailingTool,
    /// The driver generates code that the failing tool refuses.
    Driver,
    /// The link stops at a symbol that the compiler has brought in, and that the source never names.
    CompilersSymbol(&'a str),
    /// The link stops at a symbol of the user's, which is defined twice or not at all.
    UsersSymbol(&'a str),
    /// The code needs more of a resource than the target has.
    UsersDemand,
    /// One compiler refuses what another accepts.
    EitherCompiler,
    Unknown,
}

impl<'a> Owner<'a> {
    pub fn of(bundle: &'a Bundle) -> Self {
        let manifest = &bundle.manifest;
        let failure = &manifest.failure;
        if manifest.has_test_script() {
            return Self::Unknown;
        }
        if manifest.is_about_generated_input() {
            return Self::Driver;
        }
        // A signature of the user's own is not known where the report is written again.
        let suspect = Signature::named(&manifest.signature).ok().and_then(|signature| signature.suspect);
        match (suspect, failure.named_symbol()) {
            (Some(Suspect::Tool), _) => Self::FailingTool,
            (Some(Suspect::Limit), _) => Self::UsersDemand,
            (Some(Suspect::Symbol), Some(symbol)) if is_compilers(symbol, bundle) => {
                Self::CompilersSymbol(symbol)
            }
            (Some(Suspect::Symbol), Some(symbol)) => Self::UsersSymbol(symbol),
            _ if failure.signal.is_some() => Self::FailingTool,
            _ if manifest.passes_with.is_some() || manifest.signature == "compile-error" => {
                Self::EitherCompiler
            }
            _ => Self::Unknown,
        }
    }

    pub fn is_user(&self) -> bool {
        matches!(self, Self::UsersSymbol(_) | Self::UsersDemand)
    }

    pub fn is_vendor(&self) -> bool {
        matches!(self, Self::FailingTool | Self::Driver | Self::CompilersSymbol(_))
    }
}

/// The decision's answer to "Whose bug?".
pub fn answer(bundle: &Bundle, style: Style) -> String {
    let manifest = &bundle.manifest;
    let tool = failing_tool(manifest);
    let vendors = possessive(vendor::at_fault(manifest).map(vendor::name));
    match Owner::of(bundle) {
        Owner::FailingTool => of_failing_tool(manifest, &vendors, &tool),
        Owner::Driver => {
            let driver = manifest.driver().map_or("the driver".to_owned(), name_and_version);
            let generated = generated_input(manifest);
            format!(
                "{vendors}: {driver} accepts the source, and then writes {generated} that {tool} refuses."
            )
        }
        Owner::CompilersSymbol(symbol) => format!(
            "Probably the compiler's: {tool} stops at {}, a symbol that the compiler brings in and that the \
             source never names.",
            style.code(symbol)
        ),
        Owner::UsersSymbol(symbol) => {
            let fault = if is_undefined(manifest) { "no definition" } else { "two definitions" };
            format!("Probably your build's: {tool} finds {fault} of {}.", style.code(&demangled(symbol)))
        }
        Owner::UsersDemand => format!("Probably your code's: it passes a limit that {tool} enforces."),
        Owner::EitherCompiler => format!(
            "Not known: {tool} refuses code that the command of `--passes-with` accepts, and either may be right."
        ),
        Owner::Unknown if manifest.has_test_script() => {
            "Not known: your script decides what counts as the failure.".to_owned()
        }
        Owner::Unknown => {
            format!("Not known: the message of {tool} does not say whether it or the code is wrong.")
        }
    }
}

/// What to change, if the fault is the user's.
pub fn advice(bundle: &Bundle, style: Style) -> Option<String> {
    match Owner::of(bundle) {
        Owner::UsersSymbol(symbol) if is_undefined(&bundle.manifest) => Some(format!(
            "Check that the file which defines {} is compiled for the same target, and is part of the link.",
            style.code(&demangled(symbol))
        )),
        Owner::UsersSymbol(symbol) => Some(format!(
            "Keep one definition of {}, or make it `inline` or `static`.",
            style.code(&demangled(symbol))
        )),
        Owner::UsersDemand => {
            Some("Make the code need less; the reproducer shows which part needs it.".to_owned())
        }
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

fn is_undefined(manifest: &Manifest) -> bool {
    manifest.signature.ends_with("-undefined")
}

/// Names that start with two underscores are reserved for the compiler, but gfortran gives them to the
/// procedures of the user's modules too.
fn is_compilers(symbol: &str, bundle: &Bundle) -> bool {
    let is_reserved = symbol.starts_with("__") && !symbol.contains("_MOD_");
    is_reserved && !bundle.sources.iter().any(|source| source.text.contains(symbol))
}
