//! Turns a bundle in memory into the files that go on disk.

use super::contents::Bundle;
use super::layout::{self, Files, MANIFEST, MARKDOWN_REPORT, PLAIN_REPORT, SCRIPT, SOURCES, STAGE, TEST};
use super::v1::Format;
use super::{report, script, vendor};
use crate::text;

impl Bundle {
    /// Every file of the bundle, with a manifest that lists the hashes of the others.
    pub fn files(&self) -> Files {
        let mut files = self.reports();
        for source in &self.sources {
            files.insert(format!("{SOURCES}/{}", source.name), bytes_of(&source.text));
        }
        if let Some(test_script) = &self.test_script {
            files.insert(TEST.to_owned(), bytes_of(&test_script.text));
        }
        for stage in &self.stage {
            files.insert(format!("{STAGE}/{}", stage.name), bytes_of(&stage.text));
        }
        for library in self.manifest.libraries() {
            let source = library.host_source_for(&self.manifest.commands);
            files.insert(format!("{}/{}.c", layout::HOST, library.program()), bytes_of(&source));
        }
        files.insert(SCRIPT.to_owned(), bytes_of(&script::render(&self.manifest)));

        let mut manifest = self.manifest.clone();
        manifest.files = files.iter().map(|(path, bytes)| (path.clone(), layout::hash(bytes))).collect();
        let json = serde_json::to_string_pretty(&manifest).expect("a manifest is plain data");
        files.insert(MANIFEST.to_owned(), format!("{json}\n").into_bytes());
        files
    }

    /// The report in Markdown. GCC's tracker takes no archive, so a report for GCC also comes as plain text.
    pub(super) fn reports(&self) -> Files {
        let mut files = Files::new();
        files.insert(MARKDOWN_REPORT.to_owned(), bytes_of(&report::markdown(self)));
        if vendor::of(self) == Some(Format::Gcc) && !report::is_allowed(self) {
            files.insert(PLAIN_REPORT.to_owned(), bytes_of(&report::plain(self)));
        }
        files
    }
}

fn bytes_of(contents: &str) -> Vec<u8> {
    text::encode(contents).into_owned()
}
