//! Builds the inputs of a link. Each object is kept under a hash of its command and its inputs, so only
//! a file that has changed is compiled again.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use tempfile::TempDir;

use super::fixed_file;
use super::input::Input;
use super::link_guard::unresolved_symbols;
use super::runner::{Attention, Runner};
use crate::case::{FileId, FixedFile, Link, LinkInput, TestCase, fortran_modules};
use crate::driver::{Product, Step};
use crate::failure::excerpt;
use crate::process::{Cancel, Scratch};
use crate::text;

#[derive(Default)]
pub struct ObjectCache {
    folders: Mutex<FxHashMap<blake3::Hash, TempDir>>,
    /// A binary is known by the address of its bytes, as hashing a large library for each link is slow.
    /// The bytes are held on to, so that the address is not used again.
    binaries: Mutex<Vec<(Arc<[u8]>, TempDir)>>,
}

impl ObjectCache {
    /// Returns the folder that holds what `step` makes of the source, or `None` if that does not compile.
    pub fn compiled(
        &self,
        input: &Input,
        source: &str,
        step: &Step,
        runner: &Runner,
    ) -> io::Result<Option<PathBuf>> {
        let key = hash_of_compile(input, source, step);
        if let Some(folder) = self.folders().get(&key) {
            return Ok(Some(folder.path().to_owned()));
        }
        let folder = input.write(source, runner.scratch)?;
        let run = runner.run(step, folder.path(), &Cancel::default(), Attention::None)?;
        if !run.succeeded() {
            tracing::debug!("{} does not compile: {}", input.file, excerpt(&run.output));
            return Ok(None);
        }
        Ok(Some(self.folders().entry(key).or_insert(folder).path().to_owned()))
    }

    /// Returns the path of a copy of a binary.
    pub fn copied(&self, binary: &FixedFile, scratch: &Scratch) -> io::Result<PathBuf> {
        let mut binaries = self.binaries.lock().unwrap_or_else(PoisonError::into_inner);
        let known = binaries.iter().position(|(contents, _)| Arc::ptr_eq(contents, &binary.contents));
        if known.is_none() {
            binaries.push((Arc::clone(&binary.contents), scratch.folder()?));
        }
        let (_, folder) = &binaries[known.unwrap_or(binaries.len() - 1)];
        let path = folder.path().join(text::to_path(&binary.name));
        if !path.exists() {
            fixed_file::write(binary, &path)?;
        }
        Ok(path)
    }

    fn folders(&self) -> MutexGuard<'_, FxHashMap<blake3::Hash, TempDir>> {
        self.folders.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn hash_of_compile(input: &Input, source: &str, step: &Step) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    let mut add = |bytes: &[u8]| {
        hasher.update(&bytes.len().to_le_bytes()).update(bytes);
    };
    add(format!("{:?}", step.invocation).as_bytes());
    add(input.preamble.as_bytes());
    add(source.as_bytes());
    for file in &input.other_files {
        add(file.name.as_bytes());
        add(&file.contents);
    }
    hasher.finalize()
}

/// Where the object of each input of a link is. The cache owns the files.
#[derive(Default)]
pub struct Objects {
    paths: FxHashMap<FileId, PathBuf>,
}

impl Objects {
    pub fn insert(&mut self, file: FileId, path: PathBuf) {
        self.paths.insert(file, path);
    }

    fn path(&self, file: FileId) -> Option<&Path> {
        self.paths.get(&file).map(PathBuf::as_path)
    }

    /// An object that has not been built is the candidate's own, which is in the folder of the query.
    pub fn place_of(&self, input: &LinkInput) -> PathBuf {
        self.path(input.file).map_or_else(|| text::to_path(&input.object_name), Path::to_owned)
    }

    /// The symbols that the device code uses and does not define. A host linker reports its own.
    pub fn unresolved_device_symbols(&self, link: &Link) -> FxHashSet<String> {
        if link.product != Product::DeviceCode {
            return FxHashSet::default();
        }
        unresolved_symbols(self.paths.values().map(PathBuf::as_path))
    }

    /// The Fortran module files that `user` needs, which the other sources left beside their objects.
    pub fn module_files_for(&self, case: &TestCase, user: FileId) -> io::Result<Vec<FixedFile>> {
        let mut files = Vec::new();
        for provider in case.source_ids() {
            let Some(folder) = self.path(provider).and_then(Path::parent) else { continue };
            if fortran_modules::needs(case, user, provider) {
                files.extend(module_files_in(folder)?);
            }
        }
        Ok(files)
    }
}

/// The compiled Fortran modules in a folder.
pub fn module_files_in(folder: &Path) -> io::Result<Vec<FixedFile>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        if path.extension().is_some_and(|suffix| suffix == "mod" || suffix == "smod") {
            files.push(fixed_file::read_under_own_name(&path)?);
        }
    }
    // A folder lists its files in any order, and the order is part of the cache's key.
    files.sort_by(|first, second| first.name.cmp(&second.name));
    Ok(files)
}
