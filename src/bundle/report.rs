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
mod wrong_result;

pub use decision::Decision;
pub use memory::table as memory_table;
pub use validity::summary as validity_summary;
pub use wrong_result::is_allowed;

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

/// The same two parts for a program with a wrong result.
const FOR_THE_USER_OF_A_PROGRAM: &[Section] =
    &[decision::section, wrong_result::workaround, origins::section, filing::section];

const FOR_THE_VENDOR_OF_A_PROGRAM: &[Section] = &[
    wrong_result::title,
    source::section,
    wrong_result::commands,
    wrong_result::results,
    wrong_result::sanitizers,
    releases::section,
    environment::section,
    footer::section,
];

/// The text of `REPORT.md`, which has both parts with a line between them.
pub fn markdown(bundle: &Bundle) -> String {
    let sections =
        if bundle.manifest.failure.is_wrong_result() { FOR_THE_USER_OF_A_PROGRAM } else { FOR_THE_USER };
    let for_the_user = render(sections, bundle, Style::Markdown);
    let for_the_vendor = render(vendors_sections(bundle), bundle, Style::Markdown);
    format!("{for_the_user}\n---\n\n{for_the_vendor}")
}

/// The text of `REPORT.txt`. It is pasted whole, so it has only the vendor's part.
pub fn plain(bundle: &Bundle) -> String {
    render(vendors_sections(bundle), bundle, Style::Plain)
}

fn vendors_sections(bundle: &Bundle) -> &'static [Section] {
    if bundle.manifest.failure.is_wrong_result() { FOR_THE_VENDOR_OF_A_PROGRAM } else { FOR_THE_VENDOR }
}

fn render(sections: &[Section], bundle: &Bundle, style: Style) -> String {
    let mut page = Page::new(style);
    for section in sections {
        section(bundle, &mut page);
    }
    page.into_text()
}
