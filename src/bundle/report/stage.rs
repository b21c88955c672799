//! Shows how the failing tool fails on its own input, with no driver.

use super::page::Page;
use crate::bundle::contents::Bundle;
use crate::bundle::layout::STAGE;
use crate::bundle::script::command_line;

pub fn section(bundle: &Bundle, page: &mut Page) {
    let Some(command) = &bundle.manifest.stage_command else { return };
    let Some(tool) = command.first() else { return };
    if bundle.stage.is_empty() {
        return;
    }
    page.heading(&format!("Without {}", bundle.manifest.driver_name()));
    page.paragraph(format!(
        "The folder `{STAGE}/` holds input on which {tool} alone fails in the same way. Run this there:"
    ));
    page.block("sh", &command_line(command));
    for file in &bundle.stage {
        if !file.is_binary() {
            page.listing(STAGE, file);
        }
    }
}
