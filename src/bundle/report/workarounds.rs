//! Lists the changes of options that got the user's own build past the failure.

use super::page::Page;
use crate::bundle::contents::Bundle;
use crate::bundle::markup::Style;
use crate::bundle::v1::Checked;

pub fn section(bundle: &Bundle, page: &mut Page) {
    let Some(workarounds) = &bundle.manifest.findings.workarounds else { return };
    page.heading("Workarounds");
    if workarounds.is_empty() {
        page.paragraph("None of the changes that were tried got the original build past the failure.");
        return;
    }
    page.paragraph(
        "Each was tried on the original build, the least intrusive first. The program was not run.",
    );
    let mut items = Vec::new();
    for workaround in workarounds {
        let mut sentences = vec![format!("{}.", page.code(&workaround.change))];
        if !workaround.cost.is_empty() {
            sentences.push(workaround.cost.clone());
        }
        sentences.push(how_far_checked(workaround.checked).to_owned());
        items.push(sentences.join(" "));
    }
    page.list(&items);
}

/// Offers the least intrusive workaround.
pub fn advice(bundle: &Bundle, style: Style) -> Option<String> {
    let mildest = bundle.manifest.findings.workarounds.as_ref()?.first()?;
    Some(format!("To build with the tools that you have: {}.", style.code(&mildest.change)))
}

fn how_far_checked(checked: Option<Checked>) -> &'static str {
    match checked {
        Some(Checked::Link) => "Confirmed through the link.",
        Some(Checked::LinkAlone) => {
            "Confirmed through a link of this file alone; the whole program was not linked."
        }
        Some(Checked::Command) | None => "Only the failing command was checked; a later link may still fail.",
    }
}
