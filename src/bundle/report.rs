//! Writes the bug report. Its first part is for the user, and its second is the text to paste for the vendor.
//!
//! Each section is a function in a file of its own, and adds nothing if it has nothing to say.

mod actual;
mod command;
mod decision;
mod environment;
mod expected;
mod filing;
mod footer;
mod memory;
mod origins;
mod page;
mod releases;
mod source;
mod stage;
#[cfg(test)]
mod tests;
mod title;
mod triton;
mod validity;
mod whose;
mod workarounds;

pub use decision::Decision;
pub use memory::table as memory_table;
pub use validity::summary as validity_summary;

use super::contents::Bundle;
use super::markup::Style;
use page::Page;

type Section = fn(&Bundle, &mut Page);

/// The sections that advise the user, or that are about the user's own build.
const FOR_THE_USER: &[Section] = &[
    decision::section,
    memory::section_for_user,
    workarounds::section,
    triton::section,
    origins::section,
    // This one ends by pointing at the vendor's part, so it stays the last.
    filing::section,
];

/// The sections that state facts about the reproducer. They give no advice, and need no knowledge of offrepro.
const FOR_THE_VENDOR: &[Section] = &[
    title::section,
    source::section,
    command::section,
    actual::section,
    memory::section_for_vendor,
    expected::section,
    validity::section,
    stage::section,
    releases::section,
    environment::section,
    footer::section,
];

/// The text of `REPORT.md`, which has both parts with a line between them.
pub fn markdown(bundle: &Bundle) -> String {
    let for_the_user = render(FOR_THE_USER, bundle, Style::Markdown);
    let for_the_vendor = render(FOR_THE_VENDOR, bundle, Style::Markdown);
    format!("{for_the_user}\n---\n\n{for_the_vendor}")
}

/// The text of `REPORT.txt`. It is pasted whole, so it has only the vendor's part.
pub fn plain(bundle: &Bundle) -> String {
    render(FOR_THE_VENDOR, bundle, Style::Plain)
}

fn render(sections: &[Section], bundle: &Bundle, style: Style) -> String {
    let mut page = Page::new(style);
    for section in sections {
        section(bundle, &mut page);
    }
    page.into_text()
}
