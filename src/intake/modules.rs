//! A Fortran source with its include files, after the sources of the modules that it uses.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::driver::{Command, Dialect, Source};
use crate::lang::fortran::{self, Layout};
use crate::lang::{Kind, Language, Token};
use crate::process::{self, Limits, Scratch};
use crate::text;

/// The search for a module's source stops after this many folders.
const MAX_FOLDERS: usize = 5000;
const MAX_INCLUDE_DEPTH: usize = 16;

pub struct Gathered {
    pub tokens: Vec<Token>,
    /// The module files that stand in for sources which were not found.
    pub compiled: Vec<PathBuf>,
}

/// The modules of the `linked` sources are left out, as those are compiled on their own.
pub fn with_modules(
    command: &Command,
    source: &Source,
    linked: &[PathBuf],
    scratch: &Scratch,
) -> io::Result<Gathered> {
    let mut gatherer = Gatherer::new(command, source, scratch);
    gatherer.seen.extend(linked.iter().flat_map(|it| declared_in(it)));
    gatherer.append(&command.path_of(&source.name), source.dialect)?;
    Ok(gatherer.gathered)
}

/// The file as it is.
#[allow(dead_code)]
pub fn without_modules(command: &Command, source: &Source, scratch: &Scratch) -> io::Result<Vec<Token>> {
    let layout = Gatherer::new(command, source, scratch).layout(source.dialect);
    Ok(fortran::tokens(&text::read(&command.path_of(&source.name))?, layout))
}

struct Gatherer<'a> {
    command: &'a Command,
    source: &'a Source,
    scratch: &'a Scratch,
    /// The file of each module, made when the first is needed.
    index: Option<FxHashMap<String, PathBuf>>,
    seen: FxHashSet<String>,
    gathered: Gathered,
}

impl<'a> Gatherer<'a> {
    fn new(command: &'a Command, source: &'a Source, scratch: &'a Scratch) -> Self {
        let gathered = Gathered { tokens: Vec::new(), compiled: Vec::new() };
        Self { command, source, scratch, index: None, seen: FxHashSet::default(), gathered }
    }

    fn append(&mut self, file: &Path, dialect: Dialect) -> io::Result<()> {
        let tokens = self.read(file, dialect, 0)?;
        let lines: Vec<Vec<String>> = (tokens.chunk_by(|_, next| !next.starts_line))
            .map(|line| {
                line.iter()
                    .take(6)
                    .filter(|it| it.kind == Kind::Name)
                    .map(|it| it.text.to_lowercase())
                    .collect()
            })
            .collect();
        let mut needed = Vec::new();
        for line in &lines {
            match &line.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["module", name] => drop(self.seen.insert((*name).to_owned())),
                ["use", "intrinsic", ..] => {}
                ["use", "non_intrinsic", name, ..] | ["use" | "submodule", name, ..] => {
                    needed.push((*name).to_owned())
                }
                _ => {}
            }
        }
        for name in needed {
            if !self.seen.insert(name.clone()) {
                continue;
            }
            let (command, source) = (self.command, self.source);
            match self.index.get_or_insert_with(|| index(command, source)).get(&name).cloned() {
                Some(path) => {
                    self.append(&path, Dialect::of_file(&text::from_os(&path)).unwrap_or(dialect))?
                }
                None => self.gathered.compiled.extend(self.find(&format!("{name}.mod"), &command.directory)),
            }
        }
        self.gathered.tokens.extend(tokens);
        Ok(())
    }

    fn read(&self, file: &Path, dialect: Dialect, depth: usize) -> io::Result<Vec<Token>> {
        let mut contents = text::read(file)?;
        let has_macros = contents.lines().any(|line| line.starts_with('#')) || self.command.has("-D");
        if has_macros && depth == 0 {
            contents = self.preprocessed(file)?.unwrap_or(contents);
        }
        let mut tokens = Vec::new();
        for line in fortran::tokens(&contents, self.layout(dialect)).chunk_by(|_, next| !next.starts_line) {
            let included = match line {
                [word, name] if word.text == "include" && depth < MAX_INCLUDE_DEPTH => {
                    self.find(name.text.trim_matches(['"', '\'']), file.parent().unwrap_or(file))
                }
                _ => None,
            };
            match included {
                Some(path) => tokens.extend(self.read(&path, dialect, depth + 1)?),
                None => tokens.extend(line),
            }
        }
        Ok(tokens)
    }

    /// `None` if the driver does not preprocess this file, or cannot.
    fn preprocessed(&self, file: &Path) -> io::Result<Option<String>> {
        let is_upper_case =
            file.extension().is_some_and(|it| text::from_os(it).starts_with(['F', 'C']) || it == "fpp");
        if !is_upper_case && !self.command.has("-cpp") {
            return Ok(None);
        }
        let folder = self.scratch.folder()?;
        let (name, output) = (text::from_os(file), folder.path().join("preprocessed"));
        let command = self.command.with_source(self.source, &name);
        let invocation = command.preprocessing(&Source { name, ..self.source.clone() }, &[], &output);
        process::capture(&invocation, &output, &Limits::default())
    }

    fn layout(&self, dialect: Dialect) -> Layout {
        let width = self.command.words().iter().rev().find_map(|word| match word.as_str() {
            "-Mextend" | "-132" | "-extend-source" => Some(132),
            word => word.strip_prefix("-ffixed-line-length").map(|it| {
                it.get(1..).and_then(|it| it.parse().ok()).filter(|&it| it > 0).unwrap_or(usize::MAX)
            }),
        });
        if dialect == Dialect::FixedFortran { Layout::Fixed(width.unwrap_or(72)) } else { Layout::Free }
    }

    fn find(&self, name: &str, beside: &Path) -> Option<PathBuf> {
        let folders = std::iter::once(beside.to_owned()).chain(self.command.search_path());
        folders.map(|folder| folder.join(text::to_path(name))).find(|path| path.is_file())
    }
}

/// The command's own sources come first, then the nearest files of the project.
fn index(command: &Command, source: &Source) -> FxHashMap<String, PathBuf> {
    let mut files: Vec<PathBuf> = command.sources().iter().map(|it| command.path_of(&it.name)).collect();
    let mut pending = std::collections::VecDeque::from(project_folders(command, source));
    let mut visited = FxHashSet::default();
    while let Some(folder) = pending.pop_front().filter(|_| visited.len() < MAX_FOLDERS) {
        if !folder.canonicalize().is_ok_and(|real| visited.insert(real)) {
            continue;
        }
        let mut entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().collect();
        entries.sort_by_key(std::fs::DirEntry::file_name);
        for entry in entries {
            let name = text::from_os(entry.file_name());
            if entry.file_type().is_ok_and(|it| it.is_dir())
                && !name.starts_with('.')
                && !name.ends_with("-repro")
            {
                pending.push_back(entry.path());
            } else if Dialect::of_file(&name).is_some_and(|it| it.language() == Language::Fortran) {
                files.push(entry.path());
            }
        }
    }
    let mut index = FxHashMap::default();
    for file in files {
        for name in declared_in(&file) {
            index.entry(name).or_insert_with(|| file.clone());
        }
    }
    index
}

fn declared_in(file: &Path) -> Vec<String> {
    static MODULE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?im)^[ \t\u{feff}]*module[ \t]+(\w+)[ \t]*(?:[!;].*)?\r?$").expect("valid")
    });
    MODULE.captures_iter(&text::read(file).unwrap_or_default()).map(|it| it[1].to_lowercase()).collect()
}

/// The source's folder, the search path, and the folders above the source as far as they look like one project.
fn project_folders(command: &Command, source: &Source) -> Vec<PathBuf> {
    let real = |path: &Path| path.canonicalize().unwrap_or(path.to_owned());
    let (file, here) = (real(&command.path_of(&source.name)), real(&command.directory));
    let is_project = |folder: &Path| {
        [".git", "CMakeLists.txt", "Makefile", "fpm.toml", "meson.build"]
            .iter()
            .any(|it| folder.join(it).exists())
            || (here.starts_with(folder) && here.components().count() <= folder.components().count() + 1)
    };
    let is_too_wide =
        |folder: &Path| folder.components().count() < 3 || Some(folder) == std::env::home_dir().as_deref();
    let above = file.ancestors().skip(2).take(4).filter(|it| is_project(it) && !is_too_wide(it));
    let folders = file.parent().map(Path::to_owned).into_iter().chain(command.search_path());
    folders.filter(|it| !it.starts_with("/usr")).chain(above.map(Path::to_owned)).collect()
}
