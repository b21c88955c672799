//! A bundle as it was read from a folder or a tarball.

use std::io;
use std::path::Path;

use serde_json::json;

use super::contents::{Files, SCRIPT, TEST, hash};
use super::manifest::{self, Manifest};
use super::{Bundle, File, Folder, VersionResult, archive, folder};
use crate::problem::Problem;
use crate::text;

pub struct Stored {
    pub manifest: Manifest,
    pub files: Files,
}

impl Stored {
    pub fn open(path: &Path) -> Result<Self, Problem> {
        let unreadable = |reason: String| {
            Problem::unusable(
                format!("cannot open the bundle {}: {reason}", path.display()),
                "name a folder or .tar.gz that `offrepro reduce` made",
            )
        };
        let files = if path.is_dir() { folder::read(path) } else { archive::unpack(path) };
        let files = files.map_err(|error| unreadable(error.to_string()))?;
        let missing = |name: &str| unreadable(format!("it has no {name}"));
        let manifest =
            Manifest::parse(files.get(manifest::FILE_NAME).ok_or_else(|| missing(manifest::FILE_NAME))?)?;
        let needed = manifest.files.keys().map(String::as_str).filter(|name| name.starts_with("src/"));
        if let Some(name) = needed.chain([SCRIPT]).find(|name| !files.contains_key(*name)) {
            return Err(missing(name));
        }
        Ok(Self { manifest, files })
    }

    pub fn contents(&self) -> Bundle {
        let below = |prefix: &'static str| {
            self.files.iter().filter_map(move |(path, bytes)| {
                Some(File {
                    name: path.strip_prefix(prefix)?.to_owned(),
                    text: text::decode(bytes).into_owned(),
                })
            })
        };
        Bundle {
            manifest: self.manifest.clone(),
            sources: below("src/").collect(),
            test_script: below("").find(|it| it.name == TEST),
            stage: below("stage/").next(),
        }
    }

    pub fn write_to(&self, folder: &Path) -> io::Result<()> {
        folder::write_files(folder, &self.files)
    }

    /// Puts the table into the report and the manifest at `path`, and into its twin folder or tarball.
    pub fn record_versions(&self, path: &Path, versions: &[VersionResult]) -> io::Result<()> {
        let place = Folder::of_either(path)?;
        for twin in [&place.path, &place.tarball] {
            let is_same = |it: &Self| it.files[manifest::FILE_NAME] == self.files[manifest::FILE_NAME];
            let Some(mut stored) = Self::open(twin).ok().filter(is_same) else { continue };
            let changed = stored.with_versions(versions)?;
            if twin.is_dir() {
                folder::write_files(twin, &changed)?;
            } else if folder::is_untouched_bundle(&stored.files) {
                stored.files.extend(changed);
                place.write_tarball(&stored.files)?;
            } else {
                return Err(io::Error::other(format!("{} has been changed", twin.display())));
            }
        }
        Ok(())
    }

    /// The files that change.
    fn with_versions(&self, versions: &[VersionResult]) -> io::Result<Files> {
        let mut bundle = self.contents();
        bundle.manifest.findings.versions = versions.to_vec();
        let mut changed = bundle.reports();
        // As a value, the manifest keeps the fields of a later release.
        let mut manifest: serde_json::Value = serde_json::from_slice(&self.files[manifest::FILE_NAME])?;
        for (name, bytes) in &changed {
            if self.files.get(name).is_some_and(|old| self.manifest.files.get(name) != Some(&hash(old))) {
                return Err(io::Error::other(format!("{name} has been edited")));
            }
            manifest["files"][name] = json!(hash(bytes));
        }
        manifest["versions"] = json!(versions);
        changed.insert(manifest::FILE_NAME.to_owned(), format!("{manifest:#}\n").into_bytes());
        Ok(changed)
    }
}
