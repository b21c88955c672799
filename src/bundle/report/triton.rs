//! Says which of the user's Triton kernels the PTX came from.

use super::page::Page;
use crate::bundle::contents::Bundle;

pub fn section(bundle: &Bundle, page: &mut Page) {
    let Some(kernel) = &bundle.manifest.findings.triton else { return };
    let Some(name) = &kernel.name else { return };
    let mut sentences = vec![format!("Triton wrote this PTX for the kernel {}.", page.code(name))];
    if let Some(place) = &kernel.defined_at {
        sentences.push(format!("It is defined at {}.", page.code(place)));
    }
    if !kernel.lines.is_empty() {
        let lines: Vec<String> = kernel.lines.iter().map(|line| page.code(line)).collect();
        sentences.push(format!("The instructions of the reproducer came from {}.", lines.join(", ")));
    }
    page.heading("The Triton kernel");
    page.paragraph(sentences.join(" "));
}
