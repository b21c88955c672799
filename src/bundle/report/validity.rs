//! Says whether the reproducer is valid code, because vendors put a crash on invalid code at the bottom of the pile.

use super::page::Page;
use crate::bundle::contents::Bundle;
use crate::bundle::v1::{LeftOut, Validity};

pub fn section(bundle: &Bundle, page: &mut Page) {
    let Some(validity) = &bundle.manifest.findings.validity else { return };
    page.heading("Is the code valid?");
    match validity {
        Validity::Accepted { compilers, warnings, left_out } => {
            accepted(compilers, warnings, *left_out, has_assembly(bundle), page);
        }
        Validity::Refused { compiler, error } => {
            page.paragraph(format!(
                "Not known. {compiler} does not accept it as code for the host. Either the code is wrong, or it uses \
                 something that only its own compiler knows."
            ));
            if let Some(error) = error {
                page.block("text", error);
            }
        }
        Validity::NoCompiler => {
            page.paragraph("Not known. No second compiler for its language was installed to check it.");
        }
        Validity::NotReduced => {
            page.paragraph(
                "Not known. A second compiler checks only code whose reduction has come to its end.",
            );
        }
    }
}

/// The verdict in a few words, for the terminal.
pub fn summary(validity: &Validity) -> String {
    match validity {
        Validity::Accepted { compilers, warnings, .. } => {
            format!("accepted by {} with {}", compilers.join(" and "), count_of(warnings))
        }
        Validity::Refused { compiler, .. } => format!("not known: {compiler} does not accept it"),
        Validity::NoCompiler => "not known: no second compiler is installed".to_owned(),
        Validity::NotReduced => "not known: only a finished reduction is checked".to_owned(),
    }
}

fn accepted(
    compilers: &[String],
    warnings: &[String],
    left_out: Option<LeftOut>,
    has_assembly: bool,
    page: &mut Page,
) {
    let mut text = format!(
        "It is accepted by {} with {} (`-Wall -Wextra`, apart from those about unused code).",
        compilers.join(" and "),
        count_of(warnings)
    );
    text += match left_out {
        Some(LeftOut::GpuSyntax) => " It was checked as plain C++, without keywords such as `__global__`.",
        Some(LeftOut::Directives) => " Its OpenMP or OpenACC directives were not part of that check.",
        None => "",
    };
    if has_assembly {
        text += " The instructions inside `asm` were not checked.";
    }
    page.paragraph(text);
    if !warnings.is_empty() {
        page.block("text", &warnings.join("\n"));
    }
}

fn has_assembly(bundle: &Bundle) -> bool {
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    let mut words =
        bundle.sources.iter().flat_map(|file| file.text.split(|character| !is_in_name(character)));
    words.any(|word| matches!(word, "asm" | "__asm" | "__asm__"))
}

fn count_of(warnings: &[String]) -> String {
    match warnings.len() {
        0 => "no warning".to_owned(),
        1 => "1 warning".to_owned(),
        count => format!("{count} warnings"),
    }
}
