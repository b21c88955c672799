//! Lists the changes to the source and to the options that got the user's own build past the failure.

use super::page::Page;
use crate::bundle::contents::Bundle;
use crate::bundle::layout::PATCH;
use crate::bundle::markup::Style;
use crate::bundle::v1::{CMakeChange, Checked, SourcePatch, UnhelpfulChange, Workaround};

pub fn section(bundle: &Bundle, page: &mut Page) {
    let findings = &bundle.manifest.findings;
    if findings.workarounds.is_none() && findings.patch.is_none() {
        return;
    }
    let workarounds = findings.workarounds.as_deref().unwrap_or_default();
    page.heading("Workarounds");
    if let Some(patch) = &findings.patch {
        in_the_source(patch, page);
    }
    if !workarounds.is_empty() {
        in_the_options(workarounds, !bundle.manifest.libraries().is_empty(), page);
    } else if findings.patch.is_none() {
        page.paragraph("None of the changes that were tried got the original build past the failure.");
    }
    tried_in_vain(&findings.did_not_help, page);
}

/// Offers the patch, and the least intrusive change of options.
pub fn advice(bundle: &Bundle, style: Style) -> Option<String> {
    let findings = &bundle.manifest.findings;
    let mut ways = Vec::new();
    if findings.patch.is_some() {
        ways.push(format!("apply {}", style.code(PATCH)));
    }
    if let Some(mildest) = findings.workarounds.iter().flatten().next() {
        let mut change = change_in_words(&mildest.change, style);
        if let Some(first_letter) = change.get_mut(..1) {
            first_letter.make_ascii_lowercase();
        }
        let is_library = !bundle.manifest.libraries().is_empty();
        ways.push(match &mildest.file {
            Some(file) if is_library => format!("{change} where your program compiles {}", style.code(file)),
            Some(file) => format!("{change} for {}", style.code(file)),
            None => change,
        });
    }
    if ways.is_empty() {
        return None;
    }
    Some(format!("To build now, {}.", ways.join(", or ")))
}

/// A change such as `Add -O1` starts with a verb, which is no code.
fn change_in_words(change: &str, style: Style) -> String {
    match change.split_once(' ') {
        Some((verb @ ("Add" | "Drop"), options)) => format!("{verb} {}", style.code(options)),
        Some(("Replace", options)) => {
            let parts: Vec<String> = options.splitn(2, " with ").map(|part| style.code(part)).collect();
            format!("Replace {}", parts.join(" with "))
        }
        Some(("Build", rest)) if rest.starts_with("with ") => {
            format!("Build with {}", style.code(&rest["with ".len()..]))
        }
        _ => style.code(change),
    }
}

fn in_the_source(patch: &SourcePatch, page: &mut Page) {
    page.paragraph(format!(
        "**In the source.** {} makes this change: {}. {} Your unchanged command got through on a copy of your \
         files with the patch applied. {} The program was not run.",
        page.code(PATCH),
        page.code(&patch.change),
        patch.cost,
        how_far_checked(Some(patch.checked)),
    ));
    page.paragraph(
        "The patch lies in the output folder. It holds your own code, so it is not in the tarball. Run `git apply` \
         on it in the top folder of your project, which the patch names in its second line.",
    );
}

/// `is_library` says that the compiler runs inside the user's program, so that there is no command to change.
fn in_the_options(workarounds: &[Workaround], is_library: bool, page: &mut Page) {
    let file = workarounds.iter().find_map(|workaround| workaround.file.as_ref());
    let scope = match file.map(|file| page.code(file)) {
        Some(file) if is_library => format!(" Make the change in the options with which it compiles {file}."),
        Some(file) => {
            format!(" Make the change in the command for {file}, and leave the other files as they are.")
        }
        None => String::new(),
    };
    let tried_on = if is_library { "a replay of your program's call" } else { "the original build" };
    page.paragraph(format!(
        "**In the options.** Each of these was tried on {tried_on}, the least intrusive first. The program was not \
         run.{scope}"
    ));
    let mut items = Vec::new();
    for workaround in workarounds {
        let mut sentences = vec![format!("{}.", page.code(&workaround.change))];
        if !workaround.cost.is_empty() {
            sentences.push(workaround.cost.clone());
        }
        if !is_library {
            sentences.push(how_far_checked(workaround.checked).to_owned());
        }
        if let Some(cmake) = &workaround.cmake {
            sentences.push(in_cmake(cmake, page));
        }
        items.push(sentences.join(" "));
    }
    page.list(&items);
}

fn in_cmake(cmake: &CMakeChange, page: &Page) -> String {
    let target = page.code(&cmake.target);
    match &cmake.line {
        Some(line) => {
            format!("Put this into the `CMakeLists.txt` that defines {target}: {}", page.code(line))
        }
        None => format!(
            "No line of CMake does this for the one file, so change the options of the target {target}."
        ),
    }
}

fn tried_in_vain(changes: &[UnhelpfulChange], page: &mut Page) {
    let introductions = [
        (true, "These did not get the original build through"),
        (false, "These did not cure the reproducer, and were not tried on the original build"),
    ];
    for (on_build, introduction) in introductions {
        let tried = changes.iter().filter(|tried| tried.on_build == on_build);
        let listed: Vec<String> = tried.map(|tried| page.code(&tried.change)).collect();
        if !listed.is_empty() {
            page.paragraph(format!("{introduction}: {}.", listed.join(", ")));
        }
    }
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
