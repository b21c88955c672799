//! Shows the reproducer, and says in which ways it is unfinished or disguised.

use super::page::Page;
use crate::bundle::contents::Bundle;
use crate::bundle::layout::SOURCES;
use crate::bundle::manifest::Manifest;
use crate::bundle::v1::Completion;

pub fn section(bundle: &Bundle, page: &mut Page) {
    page.heading("Source");
    for source in &bundle.sources {
        page.listing(SOURCES, source);
    }
    if let Some(caveat) = caveat(&bundle.manifest) {
        page.paragraph(caveat);
    }
    match &bundle.manifest.findings.not_anonymized {
        None => {}
        Some(kept) if kept.is_empty() => page.paragraph("Every name was replaced, and every string blanked."),
        Some(kept) => {
            page.paragraph("Names were replaced and strings blanked. These had to stay:");
            page.block("text", &kept.join("\n"));
        }
    }
}

/// What the reader must know if the source is not a finished, readable reproducer.
fn caveat(manifest: &Manifest) -> Option<&'static str> {
    match manifest.completion {
        Completion::Preprocessed => {
            Some("This is the whole input, not reduced. It needs no other file of its project.")
        }
        Completion::Partial if manifest.is_raw => {
            Some("The reduction was stopped early. This is unpolished preprocessed text.")
        }
        Completion::Partial => {
            Some("The reduction was stopped early, so a smaller file may show the failure too.")
        }
        Completion::Reduced if manifest.is_raw => Some("This shows the failure only as preprocessed text."),
        Completion::Reduced => None,
    }
}
