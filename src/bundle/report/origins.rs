//! Lists the lines of the user's files that the reproducer came from.

use super::page::Page;
use crate::bundle::contents::Bundle;

pub fn section(bundle: &Bundle, page: &mut Page) {
    let origins = &bundle.manifest.findings.origins;
    if !origins.is_empty() {
        page.heading("Lines of the original that the reproducer came from");
        page.block("text", &origins.join("\n"));
    }
}
