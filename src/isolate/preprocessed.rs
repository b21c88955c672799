//! Reads preprocessed text, and tells the user's own code from libraries and from the driver's prelude.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ustr::UstrSet;

use crate::case::SourceBuild;
use crate::intake::limits;
use crate::lang::cpp::{Form, preprocessed};
use crate::lang::{Kind, Language, Token, Unit, Zone, count_tokens};
use crate::session::Session;
use crate::text;

pub struct Preprocessed {
    pub unit: Unit,
    pub input_tokens: usize,
    /// The global names that the prelude declares.
    pub prelude_names: UstrSet,
    /// The user's own files that the text came from.
    pub own_files: Vec<PathBuf>,
}

impl Preprocessed {
    /// Takes the prelude out, and starts the text with the `#include` line that brings it back.
    pub fn replace_prelude(&mut self, include: &str) {
        let mut tokens = vec![Token { starts_line: true, ..Token::new(include, Kind::Directive) }];
        tokens.extend(self.unit.tokens.iter().filter(|token| token.zone != Zone::Prelude));
        self.unit = Unit::new(tokens, Language::Cpp);
    }
}

pub fn read(mut text: String, build: &SourceBuild, session: &Session) -> Result<Preprocessed> {
    // An offloading clang can print one text for each device and then one for the host. Together they would
    // define everything twice, so only the first is read.
    if let Some(end) = text.find("\n// __CLANG_OFFLOAD_BUNDLE____END__") {
        text.truncate(end);
    }
    limits::check_size(&format!("{}, preprocessed,", build.source.name), text.len() as u64)?;
    let project = Project::of(build);
    let (mut lexed, input_tokens) = std::thread::scope(|scope| {
        let counting = scope.spawn(|| count_tokens(&text));
        let lexed = preprocessed::read(&text, |path, is_forced| project.zone_of(path, is_forced));
        (lexed, counting.join().unwrap_or_default())
    });
    // The text can be hundreds of megabytes, and the parse below needs as much again.
    drop(text);
    session.origins.borrow_mut().extend(lexed.origins);
    hide_folders(&mut lexed.tokens, &lexed.files, &project.folders);
    let own_files = lexed.files.iter().filter(|(_, zone)| *zone == Zone::Own);
    let own_files = own_files.map(|(path, _)| build.command.path_of(path)).collect();
    let unit = Unit::new(lexed.tokens, Language::Cpp);
    Ok(Preprocessed { prelude_names: prelude_names(&unit), unit, input_tokens, own_files })
}

/// Knows where the user's own files are.
struct Project<'a> {
    build: &'a SourceBuild,
    /// The folder of the source, and the folder in which it is compiled.
    folders: Vec<PathBuf>,
    /// The compiler's own installation, unless the project lies inside it.
    installation: Option<PathBuf>,
}

impl<'a> Project<'a> {
    fn of(build: &'a SourceBuild) -> Self {
        let source_folder = build.path().parent().and_then(real_path);
        let folders: Vec<PathBuf> =
            [source_folder, real_path(&build.command.directory)].into_iter().flatten().collect();
        let installation = build.command.program.parent().and_then(Path::parent).and_then(real_path);
        let installation = installation.filter(|home| !folders.iter().any(|folder| folder.starts_with(home)));
        Self { build, folders, installation }
    }

    /// `is_forced` says that the file was included from the command line, and not by another file.
    fn zone_of(&self, path: &str, is_forced: bool) -> Zone {
        let command = &self.build.command;
        let is_forced_by_user =
            command.values_of("-include").any(|given| text::file_name(given) == text::file_name(path));
        if command.driver.is_prelude(path, is_forced && !is_forced_by_user) {
            Zone::Prelude
        } else if path == self.build.source.name || self.is_own(path) {
            Zone::Own
        } else {
            Zone::Library
        }
    }

    fn is_own(&self, path: &str) -> bool {
        let Some(file) = real_path(&self.build.command.path_of(path)) else { return false };
        let is_installed = file.starts_with("/usr/include")
            || file.starts_with("/usr/lib")
            || self.installation.as_ref().is_some_and(|home| file.starts_with(home));
        let is_in_project =
            !path.starts_with('/') || self.folders.iter().any(|folder| file.starts_with(folder));
        file.is_file() && !is_installed && is_in_project
    }
}

fn real_path(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

/// Removes this machine's folders from string literals, where `__FILE__` and the like have put them.
fn hide_folders(tokens: &mut [Token], files: &[(String, Zone)], project_folders: &[PathBuf]) {
    let of_files =
        files.iter().filter_map(|(path, _)| path.rsplit_once('/')).map(|(folder, _)| folder.to_owned());
    let others = project_folders.iter().cloned().chain(std::env::home_dir()).map(text::from_os);
    let mut folders: Vec<String> = of_files.chain(others).collect();
    folders.retain(|folder| folder.len() > 1 && folder.starts_with('/'));
    // The longest go first, so that no part of a deep folder is left behind.
    folders.sort_unstable_by(|first, second| second.len().cmp(&first.len()).then(first.cmp(second)));
    folders.dedup();
    for token in tokens {
        if !matches!(token.kind, Kind::Quoted | Kind::Directive) || !token.text.contains('/') {
            continue;
        }
        let mut hidden = token.text.to_owned();
        for folder in &folders {
            hidden = hidden.replace(&format!("{folder}/"), "").replace(&format!("{folder}\""), ".\"");
        }
        *token = token.with_text(&hidden);
    }
}

fn prelude_names(unit: &Unit) -> UstrSet {
    let mut names = UstrSet::default();
    for declaration in &unit.outline.declarations {
        let is_global = unit.parent(declaration).is_none_or(|parent| parent.form == Form::Linkage);
        if is_global && unit.is_prelude(declaration.span.start) {
            let positions = declaration.names().filter(|&position| unit.is_name(position));
            names.extend(positions.map(|position| unit.text(position)));
        }
    }
    names
}
