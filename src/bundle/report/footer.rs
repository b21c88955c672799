//! Says how the reproducer was made, and whether it has been proved.

use indicatif::HumanCount;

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
        "Made by offrepro {offrepro_version}, which lists this kind of failure as `{signature}`. The source has {} \
         tokens, and the original had {}. {proof}",
        HumanCount(sizes.tokens as u64), HumanCount(sizes.input_tokens as u64)
    ));
}
