//! The sections and the answers of a report on a program that builds, and then gives a wrong result.

use super::page::Page;
use super::title::failing_tool;
use crate::bundle::contents::Bundle;
use crate::bundle::markup::Style;
use crate::bundle::script::{command_line, uses_toolkit};
use crate::bundle::v1::WrongResult;

/// Whether the compiler may give this result, so that there is nothing to tell a vendor.
pub fn is_allowed(bundle: &Bundle) -> bool {
    of(bundle).is_some_and(|wrong| wrong.allowed_by.is_some())
}

/// The decision's answer to "Whose bug?". `vendors` is such as "NVIDIA's".
pub fn whose(bundle: &Bundle, wrong: &WrongResult, vendors: &str, style: Style) -> String {
    let tool = failing_tool(&bundle.manifest);
    if let Some(licence) = &wrong.allowed_by {
        let licence = if licence.starts_with('-') { style.code(licence) } else { licence.clone() };
        return format!(
            "Nobody's: {licence} allows the compiler to depart from the strict rules of floating-point arithmetic. The reproducer \
             shows an expression that depends on them."
        );
    }
    if !wrong.caution.is_empty() {
        return format!("Not known. {}", wrong.caution);
    }
    let cause =
        if bundle.manifest.failure.tool == wrong.stage { tool } else { format!("{} in {tool}", wrong.stage) };
    if wrong.is_fully_checked {
        return format!(
            "Probably {vendors}: {cause} changes the result, and no sanitizer finds a fault in the program."
        );
    }
    format!(
        "Not known: {cause} changes the result, but the program may have a fault of its own, because not every \
         sanitizer could check it."
    )
}

pub fn title(bundle: &Bundle, page: &mut Page) {
    let tool = failing_tool(&bundle.manifest);
    if is_allowed(bundle) {
        page.title("The expression that is sensitive to rounding");
    } else {
        page.title(&format!("{tool} builds a program that gives a wrong result"));
    }
}

/// For the user: what was seen on their own program.
pub fn workaround(bundle: &Bundle, page: &mut Page) {
    let Some(wrong) = of(bundle) else { return };
    let Some(workaround) = bundle.manifest.findings.workarounds.iter().flatten().next() else { return };
    page.heading("Workaround");
    let change = page.code(&workaround.change);
    page.paragraph(format!(
        "{change}. Your own program was built and run that way, and gave the expected result."
    ));
    if !wrong.guilty_files.is_empty() {
        let files: Vec<String> = wrong.guilty_files.iter().map(|file| page.code(file)).collect();
        page.paragraph(format!(
            "The difference comes from compiling {}. The result was right with the other objects taken from \
             the build that goes wrong.",
            files.join(" and ")
        ));
    }
}

pub fn commands(bundle: &Bundle, page: &mut Page) {
    let Some(wrong) = of(bundle) else { return };
    let script_of = |commands: &[Vec<String>]| {
        let mut lines: Vec<String> = commands.iter().map(|words| command_line(words)).collect();
        lines.push(wrong.run.clone());
        lines.join("\n")
    };
    page.heading("Commands");
    page.paragraph("This gives the observed result:");
    page.block("sh", &script_of(&bundle.manifest.commands));
    page.paragraph("This gives the expected result:");
    page.block("sh", &script_of(&wrong.reference_commands));
    if let Some(other) = &wrong.reference_compiler {
        let version = other.version.as_deref().unwrap_or("of unknown version");
        page.paragraph(format!("`REFERENCE_COMPILER` is {} {version}.", page.code(&other.name)));
    }
    let tools = if uses_toolkit(&bundle.manifest) {
        "CUDA's tools from `CUDA_HOME` or `PATH`"
    } else {
        "the compilers on `PATH`"
    };
    let lack = if wrong.needs_gpu { "there is no suitable GPU, or it cannot tell" } else { "it cannot tell" };
    page.paragraph(format!(
        "`sh repro.sh` does both, with {tools}. It exits 0 if the results differ, 1 if they agree, and 2 if {lack}."
    ));
}

pub fn results(bundle: &Bundle, page: &mut Page) {
    let Some(wrong) = of(bundle) else { return };
    page.heading("Expected and observed result");
    let output = &bundle.manifest.findings.output;
    page.block("text", if output.is_empty() { &wrong.symptom } else { output });
    if wrong.tolerance > 0.0 {
        page.paragraph(format!("Numbers were compared with a tolerance of {:e}.", wrong.tolerance));
    }
    if let Some(gpu) = &wrong.gpu {
        page.paragraph(format!("GPU: {}", page.code(gpu)));
    }
}

pub fn sanitizers(bundle: &Bundle, page: &mut Page) {
    let Some(wrong) = of(bundle) else { return };
    page.heading("Sanitizers");
    // The host's sanitizers have nothing to look at in a reproducer whose `main` only launches kernels.
    let scope = if wrong.probe_command.is_some() {
        "under each tool of compute-sanitizer under which the original is"
    } else {
        "under each check under which the original is"
    };
    page.paragraph(format!(
        "These are the verdicts on the original program, in its reference build. The reproducer is clean {scope}. \
         Both of its builds repeat their results."
    ));
    page.block("text", &wrong.checks.join("\n"));
}

fn of(bundle: &Bundle) -> Option<&WrongResult> {
    bundle.manifest.findings.wrong_result.as_ref()
}
