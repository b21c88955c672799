//! Works out whose bug a failure is: a vendor's, or that of the user's own code or build.

use super::contents::Bundle;
use crate::failure::{Signature, Suspect};

/// The namespace of LLVM's OpenMP runtime for GPUs, under its old and its new name.
const OPENMP_RUNTIME: [&str; 2] = ["_OMP::", "ompx::"];

/// Whose bug it is, by the kind of evidence that says so.
#[derive(PartialEq)]
pub enum Owner<'a> {
    /// The failing tool crashes, runs away, or gives up on what its own front end accepted.
    FailingTool,
    /// The driver generates code that the failing tool refuses.
    Driver,
    /// The link stops at a symbol that the compiler has brought in, and that the source never names.
    CompilersSymbol(&'a str),
    /// The code passes a limit on memory with variables that the compiler has added.
    CompilersDemand,
    /// The link stops at a symbol of the user's, which is defined twice or not at all.
    UsersSymbol(&'a str),
    /// The code needs more of a resource than the target has.
    UsersDemand,
    /// One compiler refuses what another accepts.
    EitherCompiler,
    /// A program gives a wrong result, and nothing speaks for a fault of its own.
    Miscompiler,
    /// The options allow the compiler to change the result.
    Nobody,
    Unknown,
}

impl<'a> Owner<'a> {
    pub fn of(bundle: &'a Bundle) -> Self {
        let manifest = &bundle.manifest;
        let failure = &manifest.failure;
        if manifest.has_test_script() {
            return Self::Unknown;
        }
        if let Some(wrong) = &manifest.findings.wrong_result {
            return match wrong.allowed_by {
                Some(_) => Self::Nobody,
                None if wrong.is_fully_checked && wrong.caution.is_empty() => Self::Miscompiler,
                None => Self::Unknown,
            };
        }
        if manifest.is_about_generated_input() {
            return Self::Driver;
        }
        // A signature of the user's own is not known where the report is written again.
        let suspect = Signature::named(&manifest.signature).ok().and_then(|signature| signature.suspect);
        match (suspect, failure.named_symbol()) {
            (Some(Suspect::Tool), _) => Self::FailingTool,
            (Some(Suspect::Limit), _) if is_memory_taken_by_compiler(bundle) => Self::CompilersDemand,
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
        matches!(self, Self::UsersSymbol(_) | Self::UsersDemand | Self::Nobody)
    }

    pub fn is_vendor(&self) -> bool {
        matches!(self, Self::FailingTool | Self::Miscompiler) || self.is_driver()
    }

    /// Whether the failing tool only stumbles over what the compiler before it has made.
    pub fn is_driver(&self) -> bool {
        matches!(self, Self::Driver | Self::CompilersSymbol(_) | Self::CompilersDemand)
    }
}

/// Names that start with two underscores are reserved for the compiler, but gfortran gives them to the
/// procedures of the user's modules too.
fn is_compilers(symbol: &str, bundle: &Bundle) -> bool {
    let is_reserved = symbol.starts_with("__") && !symbol.contains("_MOD_");
    is_reserved && !bundle.sources.iter().any(|source| source.text.contains(symbol))
}

/// Whether most of the reproducer's memory is taken by variables that the compiler has added to it.
fn is_memory_taken_by_compiler(bundle: &Bundle) -> bool {
    let Some(account) = &bundle.manifest.findings.reproducer_memory else { return false };
    // A binary or a header may define what the sources themselves do not.
    let has_unseen_code =
        bundle.sources.iter().any(|file| file.is_binary() || file.text.contains("#include"));
    let mut added = 0;
    for variable in &account.variables {
        let own_name = variable.name.rsplit("::").next().unwrap_or_default();
        let is_in_sources = bundle.sources.iter().any(|file| file.text.contains(own_name));
        let is_of_runtime = OPENMP_RUNTIME.iter().any(|scope| variable.name.starts_with(scope));
        if is_of_runtime || !(is_in_sources || has_unseen_code) {
            added = variable.total_bytes().saturating_add(added);
        }
    }
    added > account.needed / 2
}
