//! The title of the vendor's part, and the names by which a report calls the tools.

use super::page::Page;
use crate::bundle::contents::Bundle;
use crate::bundle::manifest::Manifest;
use crate::bundle::v1::Tool;
use crate::failure::BAD_PTX;
use crate::process::tool_name;

/// A longer message is cut short, as a tracker's list shows only the start of a title.
const MAX_MESSAGE_CHARACTERS: usize = 100;

pub fn section(bundle: &Bundle, page: &mut Page) {
    let what_happens = what_happens(bundle);
    match short_message(&bundle.manifest) {
        Some(message) => page.title(&format!("{what_happens}: {}", page.code(&message))),
        None => page.title(&what_happens),
    }
}

/// The start of what the failing tool says. A vendor searches for duplicates by that.
fn short_message(manifest: &Manifest) -> Option<String> {
    let message = manifest.printed_failure().message?;
    let line = message.lines().next()?;
    match line.char_indices().nth(MAX_MESSAGE_CHARACTERS) {
        Some((end, _)) => Some(format!("{}...", &line[..end])),
        None => Some(line.to_owned()),
    }
}

/// Such as `ptxas 12.0.76 is killed by SIGSEGV`.
fn what_happens(bundle: &Bundle) -> String {
    if bundle.test_script.is_some() {
        return "A reduced test case".to_owned();
    }
    let manifest = &bundle.manifest;
    let Manifest { failure, signature, .. } = manifest;
    let failing_tool = failing_tool(manifest);
    if manifest.is_about_generated_input()
        && let Some(driver) = manifest.driver()
    {
        let generated = generated_input(manifest);
        return format!("{} writes {generated} that {failing_tool} refuses", name_and_version(driver));
    }
    let message_says_internal = failure.message.as_ref().is_some_and(|message| message.contains("internal"));
    let verb = if let Some(threshold) = failure.exceeds {
        format!("takes more than {threshold}")
    } else if let Some(signal) = &failure.signal {
        format!("is killed by {signal}")
    } else if signature.ends_with("-ice") && !message_says_internal {
        "fails with an internal error".to_owned()
    } else if failure.exit_code == Some(0) {
        "prints an unexpected message".to_owned()
    } else {
        "fails".to_owned()
    };
    format!("{failing_tool} {verb}")
}

/// The name and the version of the tool that fails.
pub fn failing_tool(manifest: &Manifest) -> String {
    let name = manifest.failing_tool().map_or_else(|| manifest.failure.tool.clone(), name_and_version);
    // Few users have heard of GCC's inner programs.
    if matches!(manifest.failure.tool.as_str(), "cc1" | "cc1plus" | "f951" | "lto1") {
        return format!("{name} (run by {})", manifest.driver_name());
    }
    name
}

/// Such as `clang 19.1.7`, for a tool that is installed as `clang++-19`.
pub fn name_and_version(tool: &Tool) -> String {
    format!("{} {}", tool_name(&tool.name), tool.version.as_deref().unwrap_or("of unknown version"))
}

/// What the driver writes, for a failure in which the next tool refuses that.
pub fn generated_input(manifest: &Manifest) -> &'static str {
    if manifest.signature == BAD_PTX { "PTX" } else { "host code" }
}
