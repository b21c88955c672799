//! Says what happens when the reproducer is built, and how often.

use super::page::Page;
use crate::bundle::contents::Bundle;
use crate::bundle::manifest::Manifest;
use crate::oracle::Odds;

pub fn section(bundle: &Bundle, page: &mut Page) {
    let manifest = &bundle.manifest;
    let Manifest { failure, findings, .. } = manifest;
    page.heading("Actual result");
    let printed = manifest.printed_failure();
    match &failure.site {
        Some(site) => page.block("text", &format!("{printed}\nthe fault is {}", site.described())),
        None => page.block("text", &printed.to_string()),
    }
    if printed.message.as_ref().is_some_and(|message| message.contains('…')) {
        page.paragraph("Each `…` stands for a name or a number that changes with the input.");
    }
    if !findings.output.is_empty() {
        page.paragraph("The command prints:");
        page.block("text", &findings.output);
    }
    if let Some(line) = &findings.refused_line {
        let driver = manifest.driver_name();
        page.paragraph(format!("{} refuses this line of {} that {driver} wrote:", failure.tool, line.file));
        page.block("text", &line.text);
    }
    if let Some(runs) = findings.runs {
        page.paragraph(how_often(runs));
    }
    if let Some(warning) = &findings.unpinned {
        page.paragraph(warning);
    }
}

fn how_often(runs: Odds) -> String {
    let Odds { tried, shown } = runs;
    if !runs.is_flaky() {
        return format!("The reproducer showed it in {shown} of {tried} runs.");
    }
    let percent = 100 * shown / tried;
    let repeats = runs.repeats_elsewhere();
    format!(
        "The failure is flaky: the reproducer showed it in {shown} of {tried} runs ({percent}%). \
         `repro.sh` builds up to {repeats} times."
    )
}
