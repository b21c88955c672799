//! A bundle as it was read from a folder or a tarball.

use std::io;
use std::path::Path;

use serde_json::json;

use super::archive;
use super::contents::{Bundle, File};
use super::folder::{self, Folder};
use super::layout::{self, Files, HOST, MANIFEST, SCRIPT, SOURCES, STAGE, TEST};
use super::manifest::Manifest;
use super::v1::VersionResult;
use crate::problem::Problem;
use crate::text;

/// A bundle with its files byte for byte, as they may have been edited or written by another release.
pub struct Stored {
    pub manifest: Manifest,
    pub files: Files,
}

impl Stored {
    /// Reads a folder or a tarball, and checks that it has the script and all its sources.
    pub fn open(path: &Path) -> Result<Self, Problem> {
        let unreadable = |reason: String| {
            Problem::unusable(
                format!("cannot open the bundle {}: {reason}", path.display()),
                "name a folder or .tar.gz that `offrepro reduce` made",
            )
        };
        let lacks = |name: &str| unreadable(format!("it has no {name}"));

        let files = if path.is_dir() { folder::read_files(path) } else { archive::unpack(path) };
        let files = files.map_err(|error| unreadable(error.to_string()))?;
        let manifest = Manifest::parse(files.get(MANIFEST).ok_or_else(|| lacks(MANIFEST))?)?;
        let listed = manifest.files.keys().map(String::as_str);
        let is_source = |name: &&str| layout::below(SOURCES, name).or(layout::below(HOST, name)).is_some();
        let sources = listed.filter(is_source);
        for needed in sources.chain([SCRIPT]) {
            if !files.contains_key(needed) {
                return Err(lacks(needed));
            }
        }
        Ok(Self { manifest, files })
    }

    /// The bundle in the form from which a report is written.
    pub fn contents(&self) -> Bundle {
        Bundle {
            manifest: self.manifest.clone(),
            sources: self.files_below(SOURCES),
            test_script: self.files.get(TEST).map(|bytes| decoded(TEST, bytes)),
            stage: self.files_below(STAGE),
            patch: None,
        }
    }

    pub fn write_to(&self, folder: &Path) -> io::Result<()> {
        folder::write_files(folder, &self.files)
    }

    /// Puts the results of the matrix into the report and the manifest of this bundle, which was read from `path`.
    /// If the same bundle is there both as a folder and as a tarball, both are updated.
    pub fn record_versions(&self, path: &Path, versions: &[VersionResult]) -> io::Result<()> {
        let places = Folder::of_either(path)?;
        for place in [&places.path, &places.tarball] {
            let Ok(mut copy) = Self::open(place) else { continue };
            if copy.files[MANIFEST] != self.files[MANIFEST] {
                continue;
            }
            let changed = copy.files_changed_by(versions)?;
            if place.is_dir() {
                folder::write_files(place, &changed)?;
            } else if folder::is_untouched_bundle(&copy.files) {
                copy.files.extend(changed);
                places.write_tarball(&copy.files)?;
            } else {
                return Err(io::Error::other(format!("{} has been changed", place.display())));
            }
        }
        Ok(())
    }

    /// The reports and the manifest with these results in them. It is an error if the user has edited a report.
    fn files_changed_by(&self, versions: &[VersionResult]) -> io::Result<Files> {
        let mut bundle = self.contents();
        bundle.manifest.findings.versions = versions.to_vec();
        let mut changed = bundle.reports();

        // The manifest is edited as plain JSON, so that it keeps any fields that a later release has added.
        let mut manifest: serde_json::Value = serde_json::from_slice(&self.files[MANIFEST])?;
        for (name, bytes) in &changed {
            if self.is_edited(name) {
                return Err(io::Error::other(format!("{name} has been edited")));
            }
            manifest["files"][name] = json!(layout::hash(bytes));
        }
        manifest["versions"] = json!(versions);
        changed.insert(MANIFEST.to_owned(), format!("{manifest:#}\n").into_bytes());
        Ok(changed)
    }

    /// Whether the file is there, and is not as the manifest lists it.
    fn is_edited(&self, name: &str) -> bool {
        let Some(bytes) = self.files.get(name) else { return false };
        self.manifest.files.get(name) != Some(&layout::hash(bytes))
    }

    fn files_below(&self, folder: &str) -> Vec<File> {
        let mut found = Vec::new();
        for (path, bytes) in &self.files {
            if let Some(name) = layout::below(folder, path) {
                found.push(decoded(name, bytes));
            }
        }
        found
    }
}

fn decoded(name: &str, bytes: &[u8]) -> File {
    File { name: name.to_owned(), text: text::decode(bytes).into_owned() }
}
