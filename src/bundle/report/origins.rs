//! Shows where in the user's own source the failure is triggered.

use super::page::Page;
use crate::bundle::contents::Bundle;
use crate::bundle::v1::{CodeLine, TriggerPlace};

/// An unfinished result can hold most of a library, and a list of all its files would bury the report.
const MAX_LISTED_FILES: usize = 30;

pub fn section(bundle: &Bundle, page: &mut Page) {
    let findings = &bundle.manifest.findings;
    if findings.origins.is_empty() && findings.trigger_place.is_none() {
        return;
    }
    page.heading("Where it is in your source");
    if let Some(trigger) = &findings.trigger_place {
        trigger_and_chain(trigger, page);
    }
    if findings.origins.len() > MAX_LISTED_FILES {
        let count = findings.origins.len();
        page.paragraph(format!("The reproducer has lines of {count} files. The manifest lists them."));
    } else if !findings.origins.is_empty() {
        page.paragraph("The reproducer has something of each of these lines:");
        page.block("text", &findings.origins.join("\n"));
    }
}

fn trigger_and_chain(trigger: &TriggerPlace, page: &mut Page) {
    let TriggerPlace { line, kernel, chain } = trigger;
    let mut sentence = format!("The likeliest trigger is {}", page.code(&line.position()));
    if let Some(function) = &line.function {
        sentence += &format!(", in {}", with_name_as_code(function, page));
    }
    if let Some(kernel) = kernel
        && line.function.as_ref() != Some(kernel)
    {
        sentence += &format!(". It is compiled into {}", with_name_as_code(kernel, page));
    }
    page.paragraph(sentence + ".");
    if chain.len() < 2 {
        return;
    }
    let width = chain.iter().map(|link| link.position().chars().count()).max().unwrap_or(0);
    let marked = chain.iter().rposition(|link| link == line);
    let mut rows = Vec::new();
    for (index, link) in chain.iter().enumerate() {
        let mark = if marked == Some(index) { '>' } else { ' ' };
        let function = link.function.as_deref().unwrap_or_default();
        rows.push(format!("{mark} {:width$}  {function}", link.position()).trim_end().to_owned());
    }
    page.paragraph("These calls and instantiations lead through it, the outermost first:");
    page.block("text", &rows.join("\n"));
}

/// In a description such as `a lambda in the kernel sim::step`, only the end is the user's text.
fn with_name_as_code(description: &str, page: &Page) -> String {
    let mut name = description;
    for words in ["a lambda in ", "the kernel ", "the offloaded region in "] {
        name = name.strip_prefix(words).unwrap_or(name);
    }
    format!("{}{}", &description[..description.len() - name.len()], page.code(name))
}

impl CodeLine {
    /// Such as `a.cu:12`.
    pub fn position(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}
