//! Says how the reproducer was made, and whether it has been proved.

use super::page::Page;
use crate::bundle::contents::Bundle;
use crate::bundle::manifest::Manifest;

pub fn section(bundle: &Bundle, page: &mut Page) {
    let Manifest { offrepro_version, signature, sizes, proved, .. } = &bundle.manifest;
    let proof = if *proved {
        "`repro.sh` showed the failure from a clean folder."
    } else {
        "`repro.sh` has not shown the failure from a clean folder yet."
    };
    page.paragraph(format!(
        "Made by offrepro {offrepro_version} (signature `{signature}`): {} tokens, from {}. {proof}",
        sizes.tokens, sizes.input_tokens
    ));
}
