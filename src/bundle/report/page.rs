//! The text of a report while its sections are being added.

use crate::bundle::contents::File;
use crate::bundle::markup::Style;

pub struct Page {
    pub style: Style,
    paragraphs: Vec<String>,
}

impl Page {
    pub fn new(style: Style) -> Self {
        Self { style, paragraphs: Vec::new() }
    }

    pub fn title(&mut self, text: &str) {
        self.paragraph(self.style.title(text));
    }

    pub fn heading(&mut self, text: &str) {
        self.paragraph(self.style.heading(text));
    }

    /// Any text of the user's in a paragraph must have gone through `code`, so that it cannot become markup.
    pub fn paragraph(&mut self, text: impl Into<String>) {
        self.paragraphs.push(text.into());
    }

    pub fn list(&mut self, items: &[String]) {
        let lines: Vec<String> = items.iter().map(|item| format!("- {item}")).collect();
        self.paragraph(lines.join("\n"));
    }

    /// Adds text that is shown as it is. `language` says how to highlight it.
    pub fn block(&mut self, language: &str, text: &str) {
        self.paragraph(self.style.block(language, text));
    }

    /// Adds a file of the bundle's `folder`, or only its name if it cannot be shown.
    pub fn listing(&mut self, folder: &str, file: &File) {
        self.paragraph(self.style.listing(folder, file));
    }

    /// Marks text as code, for use inside a sentence.
    pub fn code(&self, text: &str) -> String {
        self.style.code(text)
    }

    pub fn into_text(self) -> String {
        self.paragraphs.join("\n\n") + "\n"
    }
}
