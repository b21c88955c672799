use std::collections::BTreeMap;

use super::manifest::{self, Manifest};
use super::report::{self, Style};
use super::{Format, script};
use crate::text;

pub const SCRIPT: &str = "repro.sh";
pub const TEST: &str = "test";

/// The files of a bundle, by their path in it.
pub type Files = BTreeMap<String, Vec<u8>>;

#[derive(Clone)]
pub struct File {
    pub name: String,
    pub text: String,
}

impl File {
    pub fn is_binary(&self) -> bool {
        matches!(self.name.rsplit('.').next(), Some("mod" | "o" | "obj" | "a" | "so" | "cubin" | "fatbin"))
    }
}

pub struct Bundle {
    pub manifest: Manifest,
    pub sources: Vec<File>,

    pub test_script: Option<File>,
    /// The failing tool's own input.
    pub stage: Option<File>,
}

impl Bundle {
    pub fn files(&self) -> Files {
        let mut files = self.reports();
        let mut add = |path: String, text: &str| files.insert(path, text::encode(text).into_owned());
        self.sources.iter().for_each(|file| drop(add(format!("src/{}", file.name), &file.text)));
        self.test_script.iter().for_each(|script| drop(add(TEST.to_owned(), &script.text)));
        self.stage.iter().for_each(|stage| drop(add(format!("stage/{}", stage.name), &stage.text)));
        add(SCRIPT.to_owned(), &script::render(&self.manifest));

        let hashes = files.iter().map(|(path, bytes)| (path.clone(), hash(bytes))).collect();
        let manifest = Manifest { files: hashes, ..self.manifest.clone() };
        let json = serde_json::to_string_pretty(&manifest).expect("a manifest is plain data");
        files.insert(manifest::FILE_NAME.to_owned(), format!("{json}\n").into_bytes());
        files
    }

    pub(super) fn reports(&self) -> Files {
        let plain =
            (report::format_of(&self.manifest) == Some(Format::Gcc)).then_some(("REPORT.txt", Style::Plain));
        let render = |(name, style): (&str, Style)| {
            (name.to_owned(), text::encode(&report::render(self, style)).into_owned())
        };
        [("REPORT.md", Style::Markdown)].into_iter().chain(plain).map(render).collect()
    }
}

pub fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex().to_string()
}

/// Whether a bundle may have a file at this path.
pub fn is_bundles_name(path: &str) -> bool {
    ["src", "stage", "REPORT.md", "REPORT.txt", SCRIPT, TEST, manifest::FILE_NAME]
        .contains(&path.split('/').next().unwrap_or(path))
}

pub fn mode_of(path: &str) -> u32 {
    if matches!(path, SCRIPT | TEST) { 0o755 } else { 0o644 }
}
