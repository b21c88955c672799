//! Finds the files that a link reads, and makes commands that link other files in their place.

use std::path::{Path, PathBuf};

use super::command::Command;
use super::flags::{Flag, Purpose};
use super::source::{Dialect, Source};
use crate::text;

impl Command {
    /// Each source, object and library that the link reads: the word that names it, and its path.
    /// A library named by `-l` counts only if it is in a folder named by `-L`, and is the user's own.
    pub fn link_inputs(&self) -> Vec<(String, PathBuf)> {
        self.flags.iter().filter_map(|flag| Some((flag.words.concat(), self.file_of(flag)?))).collect()
    }

    /// Like `link_inputs`, but without the sources. A command that does not link has none.
    pub fn linked_files(&self) -> Vec<(String, PathBuf)> {
        if !self.links() {
            return Vec::new();
        }
        let sources = self.sources();
        let mut inputs = self.link_inputs();
        inputs.retain(|(word, _)| sources.iter().all(|source| source.name != *word));
        inputs
    }

    /// Puts in the place of each input the objects or archives that `replace` gives for its word.
    pub fn with_link_inputs(&self, mut replace: impl FnMut(&str) -> Vec<String>) -> Self {
        let mut command = self.for_objects().replacing(|word, _| Some(replace(word)));
        command.flags.retain(|flag| flag.purpose != Purpose::Language);
        command
    }

    /// Puts other files in the place of each input for whose word and path `replace` gives some.
    pub fn replacing(&self, mut replace: impl FnMut(&str, &Path) -> Option<Vec<String>>) -> Self {
        let mut flags = Vec::new();
        for flag in &self.flags {
            if let Some(path) = self.file_of(flag)
                && let Some(files) = replace(&flag.words.concat(), &path)
            {
                flags.extend(files.into_iter().map(Flag::input));
            } else {
                flags.push(flag.clone());
            }
        }
        Self { flags, ..self.clone() }
    }

    /// The command that only compiles one of the sources which this command compiles and links.
    pub fn compiling(&self, source: &Source) -> Self {
        let mut command = self.with_source(source, &source.name);
        command
            .flags
            .retain(|flag| !matches!(flag.purpose, Purpose::Phase | Purpose::Link | Purpose::Output));
        command.flags.push(self.driver.options().parse_alone("-c".to_owned()));
        command
    }

    /// The command that makes a program of another source alone. It compiles as this one does, and takes the
    /// options for linking from `link`.
    pub fn for_other_program(&self, source: &str, link: &Self) -> Self {
        let kept = [Purpose::Code, Purpose::Host, Purpose::HostCompiler, Purpose::Architecture];
        let mut flags: Vec<Flag> = self.of_purpose(&kept).cloned().collect();
        flags.push(Flag::input(source.to_owned()));
        if link.program == self.program {
            flags.extend(
                link.of_purpose(&[Purpose::Link]).filter(|flag| link.file_of(flag).is_none()).cloned(),
            );
        }
        Self { flags, ..self.clone() }
    }

    /// Replaces each `-l` whose library is not on disk, but is made by the build, with that library's path.
    pub fn with_libraries_named(&self, is_made: impl Fn(&Path) -> bool) -> Self {
        let mut command = self.clone();
        for flag in &mut command.flags {
            let places = self.places_of_library(flag);
            if places.iter().any(|place| place.exists()) {
                continue;
            }
            if let Some(made) = places.iter().find(|place| is_made(place)) {
                *flag = Flag::input(text::from_os(made));
            }
        }
        command
    }

    /// The same command, ready to be given objects in the place of its sources.
    pub(super) fn for_objects(&self) -> Self {
        let mut command = self.clone();
        let has_hip_source = self.sources().iter().any(|source| source.dialect == Dialect::Hip);
        if has_hip_source && self.driver.traits().needs_hip_link_option && !self.has("--hip-link") {
            command.flags.insert(0, self.driver.options().parse_alone("--hip-link".to_owned()));
        }
        command
    }

    /// The file that a flag gives to the link, if it is one of the user's.
    fn file_of(&self, flag: &Flag) -> Option<PathBuf> {
        if flag.purpose == Purpose::Input {
            return Some(self.path_of(&flag.name));
        }
        let library = self.library_in_named_folder(flag)?;
        // Such as `cudart_static` and `cudadevrt`.
        if flag.value().starts_with("cud") {
            return None;
        }
        let is_archive = library.extension().is_some_and(|extension| extension == "a");
        if !is_archive && is_installed(&library) {
            return None;
        }
        Some(library)
    }

    /// The library of a `-l`, if it is in one of the folders that the command names with `-L`.
    pub(super) fn library_in_named_folder(&self, flag: &Flag) -> Option<PathBuf> {
        self.places_of_library(flag).into_iter().find(|place| place.exists())
    }

    /// Where the linker looks for the library of a `-l`, in order. Any other flag has no such place.
    fn places_of_library(&self, flag: &Flag) -> Vec<PathBuf> {
        if flag.name != "-l" {
            return Vec::new();
        }
        let library = flag.value();
        let file_names = match library.strip_prefix(':') {
            Some(file_name) => vec![file_name.to_owned()],
            None if self.asks_for_archives() => vec![format!("lib{library}.a"), format!("lib{library}.so")],
            None => vec![format!("lib{library}.so"), format!("lib{library}.a")],
        };
        let mut places = Vec::new();
        for folder in self.values_of("-L") {
            places.extend(file_names.iter().map(|name| self.path_of(&format!("{folder}/{name}"))));
        }
        places
    }

    fn asks_for_archives(&self) -> bool {
        self.has("-static")
            || self.flags.iter().flat_map(|flag| &flag.words).any(|word| word.contains("-Bstatic"))
    }
}

/// Whether a shared library comes with the system or with a CUDA toolkit, so that another machine has it too.
fn is_installed(library: &Path) -> bool {
    let is_beside_cuda =
        ["libcudart.so", "libcuda.so"].iter().any(|name| library.with_file_name(name).exists());
    is_beside_cuda || ["/usr", "/lib", "/lib64"].iter().any(|folder| library.starts_with(folder))
}
