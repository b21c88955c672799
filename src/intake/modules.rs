//! Gathers a Fortran source, its include files and the sources of the modules that it uses into one text.

use std::io;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::module_index::{self, modules_declared_in};
use crate::driver::{Command, Dialect, Source};
use crate::lang::fortran::{self, Layout};
use crate::lang::{Kind, Token};
use crate::process::{self, Limits, Scratch};
use crate::text;

const MAX_INCLUDE_DEPTH: usize = 16;
/// The last column of a line in fixed form, unless an option says otherwise.
const FIXED_FORM_WIDTH: usize = 72;

/// A source after the modules that it needs.
pub struct Gathered {
    pub tokens: Vec<Token>,
    /// The compiled `.mod` files of the modules whose sources were not found.
    pub compiled: Vec<PathBuf>,
}

/// The source with its include files, each module standing before its first user.
///
/// The modules of the `linked` sources are left out, since those are compiled on their own.
pub fn with_modules(
    command: &Command,
    source: &Source,
    linked: &[PathBuf],
    scratch: &Scratch,
) -> io::Result<Gathered> {
    let mut gatherer = Gatherer {
        command,
        source,
        scratch,
        index: None,
        known_modules: linked.iter().flat_map(|file| modules_declared_in(file)).collect(),
        gathered: Gathered { tokens: Vec::new(), compiled: Vec::new() },
    };
    gatherer.append(&command.path_of(&source.name), source.dialect)?;
    Ok(gatherer.gathered)
}

struct Gatherer<'a> {
    command: &'a Command,
    source: &'a Source,
    scratch: &'a Scratch,
    /// The source of each module of the project. It is made only when a module is needed.
    index: Option<FxHashMap<String, PathBuf>>,
    /// The modules that are declared in the text already, or have been looked for.
    known_modules: FxHashSet<String>,
    gathered: Gathered,
}

impl Gatherer<'_> {
    /// Adds the modules that a file needs, and then the file.
    fn append(&mut self, file: &Path, dialect: Dialect) -> io::Result<()> {
        let tokens = self.read(file, dialect, 0)?;
        let mut used_modules = Vec::new();
        for line in lines_of(&tokens) {
            match module_statement(line) {
                Some(ModuleStatement::Declares(name)) => {
                    self.known_modules.insert(name);
                }
                Some(ModuleStatement::Uses(name)) => used_modules.push(name),
                None => {}
            }
        }
        for name in used_modules {
            let is_new = self.known_modules.insert(name.clone());
            if is_new {
                self.append_module(&name, dialect)?;
            }
        }
        self.gathered.tokens.extend(tokens);
        Ok(())
    }

    fn append_module(&mut self, name: &str, users_dialect: Dialect) -> io::Result<()> {
        let index = self.index.get_or_insert_with(|| module_index::build(self.command, self.source));
        if let Some(file) = index.get(name).cloned() {
            let dialect = Dialect::of_file(&text::from_os(&file)).unwrap_or(users_dialect);
            return self.append(&file, dialect);
        }
        match self.find(&format!("{name}.mod"), &self.command.directory) {
            Some(compiled) => self.gathered.compiled.push(compiled),
            None => tracing::debug!("the module {name} is not found, and is taken to come with the compiler"),
        }
        Ok(())
    }

    /// The tokens of a file, with its include files in their places. `depth` counts those above it.
    fn read(&self, file: &Path, dialect: Dialect, depth: usize) -> io::Result<Vec<Token>> {
        let mut contents = text::read(file)?;
        let may_have_macros = contents.lines().any(|line| line.starts_with('#')) || self.command.has("-D");
        // Compilers do not preprocess what Fortran's own `include` brings in.
        if depth == 0
            && may_have_macros
            && let Some(preprocessed) = self.preprocessed(file)?
        {
            contents = preprocessed;
        }
        let mut tokens = Vec::new();
        let layout = layout_of(self.command, dialect);
        for line in lines_of(&fortran::tokens_with(&contents, layout, &self.command.fortran_extensions())) {
            if depth < MAX_INCLUDE_DEPTH
                && let Some(included) = self.included_file(line, file)
            {
                tokens.extend(self.read(&included, dialect, depth + 1)?);
            } else {
                tokens.extend(line);
            }
        }
        Ok(tokens)
    }

    /// The file that a line of `file` includes, if it is an `include` line and the file can be found.
    fn included_file(&self, line: &[Token], file: &Path) -> Option<PathBuf> {
        let [keyword, quoted_name] = line else { return None };
        if keyword.text != "include" {
            return None;
        }
        self.find(quoted_name.text.trim_matches(['"', '\'']), file.parent().unwrap_or(file))
    }

    /// `None` if the driver does not preprocess this file, or fails to.
    fn preprocessed(&self, file: &Path) -> io::Result<Option<String>> {
        // An upper-case suffix, as in `.F90` and `.CUF`, asks for the preprocessor.
        let suffix = text::from_os(file.extension().unwrap_or_default());
        let is_preprocessed = suffix.starts_with(['F', 'C']) || suffix == "fpp" || self.command.has("-cpp");
        if !is_preprocessed {
            return Ok(None);
        }
        let folder = self.scratch.folder()?;
        let output = folder.path().join("preprocessed");
        let source = Source { name: text::from_os(file), ..self.source.clone() };
        let command = self.command.with_source(self.source, &source.name);
        process::capture(&command.preprocessing(&source, &[], &output), &output, &Limits::default())
    }

    /// Looks for a file in `first_folder`, and then on the command's search path.
    fn find(&self, name: &str, first_folder: &Path) -> Option<PathBuf> {
        let folders = std::iter::once(first_folder.to_owned()).chain(self.command.search_path());
        folders.map(|folder| folder.join(text::to_path(name))).find(|path| path.is_file())
    }
}

/// A statement that names a module. The name is in lower case.
enum ModuleStatement {
    Declares(String),
    Uses(String),
}

fn module_statement(line: &[Token]) -> Option<ModuleStatement> {
    // The module's name is among the first few tokens, even in `use, non_intrinsic :: name`.
    let first_names: Vec<String> = line
        .iter()
        .take(6)
        .filter(|token| token.kind == Kind::Name)
        .map(|token| token.text.to_lowercase())
        .collect();
    let first_names: Vec<&str> = first_names.iter().map(String::as_str).collect();
    match first_names[..] {
        ["module", name] => Some(ModuleStatement::Declares(name.to_owned())),
        ["use", "intrinsic", ..] => None,
        // A submodule needs the module that it belongs to.
        ["use", "non_intrinsic", name, ..] | ["use" | "submodule", name, ..] => {
            Some(ModuleStatement::Uses(name.to_owned()))
        }
        _ => None,
    }
}

fn lines_of(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    tokens.chunk_by(|_, next| !next.starts_line)
}

fn layout_of(command: &Command, dialect: Dialect) -> Layout {
    if dialect != Dialect::FixedFortran {
        return Layout::Free;
    }
    let last_width = command.words().iter().rev().find_map(|word| line_width_set_by(word));
    Layout::Fixed(last_width.unwrap_or(FIXED_FORM_WIDTH))
}

/// The last column of fixed form that an option sets, if it sets one.
fn line_width_set_by(option: &str) -> Option<usize> {
    if matches!(option, "-Mextend" | "-132" | "-extend-source") {
        return Some(132);
    }
    // A `-` or a `=` stands before the value. Both `none` and 0 mean that there is no limit.
    let value = option.strip_prefix("-ffixed-line-length")?.get(1..).unwrap_or_default();
    match value.parse() {
        Ok(0) | Err(_) => Some(usize::MAX),
        Ok(width) => Some(width),
    }
}
