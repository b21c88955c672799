//! Opening a bundle writes nothing outside its folder, wherever its paths and links point.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use assert_cmd::assert::Assert;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use tar::{Builder, EntryType, Header};

use crate::project::{Project, assert_says, files_under, fixture, json, toolkit};

#[test]
fn a_tarball_with_a_path_that_leaves_its_folder_is_refused() {
    let sample = Sample::new();
    for path in
        [&sample.outside("kept"), "b/../../../../project/outside/kept", "b/src/../../../new", "../new"]
    {
        sample.pack(&[Entry::file(path)]);
        sample.assert_refused("b.tar.gz", "lies outside the bundle");
    }
}

#[test]
fn the_links_of_a_tarball_are_not_written_through() {
    let sample = Sample::new();
    let folder = sample.outside("");
    let kept = sample.outside("kept");
    sample.pack(&[
        Entry { kind: EntryType::Symlink, path: "b/way", target: Some(&folder) },
        Entry::file("b/way/new"),
        Entry { kind: EntryType::Symlink, path: "b/soft", target: Some(&kept) },
        Entry::file("b/soft"),
        Entry { kind: EntryType::Link, path: "b/hard", target: Some(&kept) },
        Entry::file("b/hard"),
        Entry { kind: EntryType::Symlink, path: "b/src", target: Some(&folder) },
        Entry { kind: EntryType::Fifo, path: "b/pipe", target: None },
    ]);
    sample.assert_reproduces("b.tar.gz");
}

#[test]
fn a_manifest_leads_no_write_outside_the_folder() {
    let sample = Sample::new();
    sample.add_to_manifest(&sample.outside("kept"));
    sample.add_to_manifest("../outside/kept");
    sample.pack(&[]);
    sample.assert_reproduces("b.tar.gz");

    sample.add_to_manifest("src/../../outside/kept");
    sample.pack(&[]);
    for bundle in ["b.tar.gz", "b"] {
        sample.assert_refused(bundle, "it has no src/../../outside/kept");
    }
}

#[test]
fn the_script_of_a_folder_runs_on_copies_and_not_through_its_links() {
    let sample = Sample::new();
    let sources = sample.project.path("b/src");
    symlink(sample.outside(""), sources.join("way")).unwrap();
    symlink("../../outside/new", sources.join("dangling")).unwrap();
    symlink(sample.outside("kept"), sources.join("soft")).unwrap();
    fs::hard_link(sample.outside("kept"), sources.join("hard")).unwrap();
    let writes = "\nfor name in soft hard dangling; do echo changed > src/$name; done\n";
    sample.project.write("b/repro.sh", sample.project.read("b/repro.sh").replacen('\n', writes, 1));
    sample.assert_reproduces("b");
}

#[test]
fn a_tarball_that_unpacks_past_the_limit() {
    let sample = Sample::new();
    let mut header = Header::new_gnu();
    header.set_size(2 << 30);
    let mut builder = sample.start_tarball();
    builder.append_data(&mut header, "b/src/big", std::io::empty()).unwrap();
    builder.into_inner().unwrap().finish().unwrap();
    sample.assert_refused("b.tar.gz", "more than the limit of 1 GiB");
}

/// An empty entry of a tarball.
struct Entry<'a> {
    kind: EntryType,
    path: &'a str,
    /// Where a link points.
    target: Option<&'a str>,
}

impl<'a> Entry<'a> {
    fn file(path: &'a str) -> Self {
        Self { kind: EntryType::Regular, path, target: None }
    }
}

/// The sample bundle in `b/`, and beside it `outside/`, which opening the bundle must leave alone.
struct Sample {
    project: Project,
}

impl Sample {
    fn new() -> Self {
        let project = Project::new();
        project.write("outside/kept", "mine");
        let tarball = fixture("tests/samples/bundle-v1.tar.gz");
        project.shell(&format!("mkdir b && tar -xzf '{}' -C b --strip-components 1", tarball.display()));
        Self { project }
    }

    fn outside(&self, name: &str) -> String {
        self.project.path("outside").join(name).display().to_string()
    }

    fn add_to_manifest(&self, path: &str) {
        let mut manifest: Value = serde_json::from_str(&self.project.read("b/manifest.json")).unwrap();
        manifest["files"][path] = json!("0");
        self.project.write("b/manifest.json", manifest.to_string());
    }

    fn start_tarball(&self) -> Builder<GzEncoder<File>> {
        let file = File::create(self.project.path("b.tar.gz")).unwrap();
        Builder::new(GzEncoder::new(file, Compression::fast()))
    }

    /// Writes `b.tar.gz` with the given entries, followed by the sample.
    fn pack(&self, entries: &[Entry]) {
        let mut builder = self.start_tarball();
        for entry in entries {
            // The library refuses such paths in a header, but not in the extension that overrides it.
            let mut extensions = vec![("path", entry.path.as_bytes())];
            if let Some(target) = entry.target {
                extensions.push(("linkpath", target.as_bytes()));
            }
            builder.append_pax_extensions(extensions).unwrap();
            let mut header = Header::new_ustar();
            header.set_entry_type(entry.kind);
            header.set_size(0);
            builder.append_data(&mut header, "replaced", std::io::empty()).unwrap();
        }
        builder.append_dir_all("b", self.project.path("b")).unwrap();
        builder.into_inner().unwrap().finish().unwrap();
    }

    #[track_caller]
    fn assert_reproduces(&self, bundle: &str) {
        assert_eq!(json(&self.verify(&format!("{bundle} --json")).success())["reproduced"], true);
    }

    #[track_caller]
    fn assert_refused(&self, bundle: &str, cause: &str) {
        assert_says(&self.verify(bundle).code(2), &[cause]);
    }

    /// Checks that `outside/` is as it was. `Project::finish` would see a file that lands just
    /// outside the scratch folder.
    #[track_caller]
    fn verify(&self, arguments: &str) -> Assert {
        let outside = self.project.path("outside");
        let before = files_under(&outside);
        let mut command = self.project.command(&format!("verify {arguments}"));
        let assert = self.project.finish(command.env("CUDA_HOME", toolkit("lean-12.0")));
        assert_eq!(files_under(&outside), before);
        assert
    }
}
