//! Says what should happen when the reproducer is built.

use super::page::Page;
use crate::bundle::contents::Bundle;

pub fn section(bundle: &Bundle, page: &mut Page) {
    let manifest = &bundle.manifest;
    page.heading("Expected result");
    if let Some(accepting_command) = &manifest.passes_with {
        page.paragraph("The file is accepted, as it is by:");
        page.block("sh", accepting_command);
    } else if bundle.test_script.is_some() {
        page.paragraph("The script does not exit 0.");
    } else if manifest.is_about_generated_input() {
        page.paragraph("The file compiles, or the front end refuses it with a diagnostic.");
    } else if manifest.failure.exceeds.is_some() {
        page.paragraph("The code builds in ordinary time and memory.");
    } else if manifest.failure.signal.is_some() || manifest.signature.ends_with("-ice") {
        page.paragraph("The code builds, or is refused with an ordinary diagnostic.");
    } else {
        page.paragraph("The code builds without this message.");
    }
}
