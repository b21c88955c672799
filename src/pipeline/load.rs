//! Gets the text that an approach names, as tokens.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ustr::UstrSet;

use super::diagnose::SourceBuild;
use super::ir_stage;
use super::session::Session;
use crate::driver::{Approach, TextSource};
use crate::intake;
use crate::lang::cpp::{Form, preprocessed};
use crate::lang::{Kind, Language, Token, Unit, Zone, count_tokens, ir, print, ptx};
use crate::oracle::Companion;
use crate::process::{self, Limits};
use crate::text;

/// The translation unit as the failing tool's front end saw it, or as its author wrote it.
pub struct Loaded {
    pub unit: Unit,
    pub input_tokens: usize,
    /// The global names of the prelude.
    pub reserved: UstrSet,
    /// The project's files that preprocessed text came from.
    pub own_files: Vec<PathBuf>,
    pub companions: Vec<Companion>,
    /// What ptxas failed on.
    pub ptx: Option<String>,
}

/// The user's own files as one.
#[derive(Default)]
pub struct Gathered {
    pub tokens: Vec<Token>,
    pub headers: Vec<PathBuf>,
    pub companions: Vec<Companion>,
}

/// `None` if the driver cannot preprocess in this way.
pub fn load(approach: &Approach, subject: SourceBuild, session: &Session) -> Result<Option<Loaded>> {
    let read = |path: &Path| text::read(path).with_context(|| format!("cannot read {}", path.display()));
    let mut loaded = match &approach.text {
        TextSource::Kept(path, _) => from_preprocessed(read(path)?, subject, session)?,
        TextSource::Preprocessed(options) => {
            let folder = session.scratch.folder()?;
            let output = folder.path().join("preprocessed");
            let invocation = subject.command.preprocessing(subject.source, options, &output);
            let Some(text) = process::capture(&invocation, &output, &Limits::default())? else {
                return Ok(None);
            };
            from_preprocessed(text, subject, session)?
        }
        TextSource::Sources if subject.source.is_preprocessed() => {
            let mut tokens = from_preprocessed(read(&subject.path())?, subject, session)?.unit.tokens.clone();
            // No driver adds a prelude to such a file.
            tokens.iter_mut().filter(|it| it.zone == Zone::Prelude).for_each(|it| it.zone = Zone::Library);
            from_sources(Gathered { tokens, ..Gathered::default() }, subject)
        }
        TextSource::Sources => from_sources(gathered(subject, session)?, subject),
    };
    loaded.ptx = match &approach.text {
        TextSource::Kept(_, Some(path)) => Some(read(path)?),
        _ => subject.diagnosis.process.details.ptx.clone(),
    };
    Ok(Some(loaded))
}

/// The sources of one unit of a link, without the Fortran modules that the `linked` ones provide.
pub fn load_member(
    approach: &Approach,
    subject: SourceBuild,
    linked: &[PathBuf],
    session: &Session,
) -> Result<Option<Loaded>> {
    match subject.source.dialect.language() {
        Language::Fortran => Ok(Some(from_sources(gathered_apart_from(linked, subject, session)?, subject))),
        _ => load(approach, subject, session),
    }
}

pub fn gathered(subject: SourceBuild, session: &Session) -> Result<Gathered> {
    gathered_apart_from(&[], subject, session)
}

fn gathered_apart_from(linked: &[PathBuf], subject: SourceBuild, session: &Session) -> Result<Gathered> {
    let (command, path) = (subject.command, subject.path());
    let alone = |tokens| Gathered { tokens, ..Gathered::default() };
    let gathered = match subject.source.dialect.language() {
        // A script knows where the other files are.
        Language::Cpp if command.is_script() => text::read(&path).map(|it| alone(crate::lang::tokens(&it))),
        Language::Fortran if command.is_script() => {
            intake::without_modules(command, subject.source, &session.scratch).map(alone)
        }
        Language::Cpp => intake::with_own_headers(command, &path).map(|it| {
            session.origins.borrow_mut().extend(it.origins);
            Gathered { headers: it.headers, ..alone(it.tokens) }
        }),
        Language::Fortran => {
            intake::with_modules(command, subject.source, linked, &session.scratch).map(|it| Gathered {
                companions: it.compiled.iter().flat_map(|it| Companion::under_own_name(it)).collect(),
                ..alone(it.tokens)
            })
        }
        Language::Ptx => text::read(&path).map(|it| alone(ptx::tokens(&it))),
        Language::Ir => Ok(alone(ir::tokens(&ir_stage::as_text(&path, &command.program, session)?))),
    };
    if let (Ok(gathered), Ok(contents)) = (&gathered, text::read(&path))
        && (subject.source.dialect.language() != Language::Cpp || command.is_script())
    {
        session.origins.borrow_mut().record_lines(text::from_os(&path).into(), &contents, &gathered.tokens);
    }
    gathered.with_context(|| format!("cannot read {}, or a file that it includes", path.display()))
}

fn from_sources(gathered: Gathered, subject: SourceBuild) -> Loaded {
    let dialect = subject.source.dialect;
    Loaded {
        input_tokens: count_tokens(&print(&gathered.tokens, dialect.spelling()).text),
        unit: Unit::new(gathered.tokens, dialect.language()),
        reserved: UstrSet::default(),
        own_files: Vec::new(),
        companions: gathered.companions,
        ptx: None,
    }
}

fn from_preprocessed(text: String, subject: SourceBuild, session: &Session) -> Result<Loaded> {
    intake::limits::check_size(&format!("{}, preprocessed,", subject.source.name), text.len() as u64)?;
    let command = subject.command;
    let real = |path: &Path| path.canonicalize().ok();
    let projects: Vec<_> =
        [subject.path().parent().and_then(real), real(&command.directory)].into_iter().flatten().collect();
    let installation = command.program.parent().and_then(Path::parent).and_then(real);
    let installation = installation.filter(|home| !projects.iter().any(|it| it.starts_with(home)));
    let is_own = |path: &str| {
        real(&command.path_of(path)).is_some_and(|file| {
            let is_installed = file.starts_with("/usr/include")
                || file.starts_with("/usr/lib")
                || installation.as_ref().is_some_and(|home| file.starts_with(home));
            file.is_file()
                && !is_installed
                && (!path.starts_with('/') || projects.iter().any(|folder| file.starts_with(folder)))
        })
    };
    let is_users =
        |path: &str| command.values_of("-include").any(|it| text::file_name(it) == text::file_name(path));
    let zone_of = |path: &str, is_forced: bool| match path {
        _ if command.driver.is_prelude(path, is_forced && !is_users(path)) => Zone::Prelude,
        _ if path == subject.source.name || is_own(path) => Zone::Own,
        _ => Zone::Library,
    };
    let (mut read_back, input_tokens) = std::thread::scope(|scope| {
        let counting = scope.spawn(|| count_tokens(&text));
        (preprocessed::read(&text, zone_of), counting.join().unwrap_or_default())
    });
    drop(text);
    session.origins.borrow_mut().extend(read_back.origins);
    hide_folders(&mut read_back.tokens, &read_back.files, &projects);
    let own = read_back.files.iter().filter(|(_, zone)| *zone == Zone::Own);
    let own_files = own.map(|(path, _)| command.path_of(path)).collect();
    let unit = Unit::new(read_back.tokens, Language::Cpp);
    Ok(Loaded {
        reserved: reserved_names(&unit),
        unit,
        input_tokens,
        own_files,
        companions: Vec::new(),
        ptx: None,
    })
}

/// `__FILE__` and the like put this machine's paths into string literals.
fn hide_folders(tokens: &mut [Token], files: &[(String, Zone)], projects: &[PathBuf]) {
    let of_files =
        files.iter().filter_map(|(path, _)| path.rsplit_once('/')).map(|(folder, _)| folder.to_owned());
    let others = projects.iter().cloned().chain(std::env::home_dir()).map(text::from_os);
    let mut folders: Vec<String> =
        of_files.chain(others).filter(|folder| folder.len() > 1 && folder.starts_with('/')).collect();
    folders.sort_unstable_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
    folders.dedup();
    for token in tokens
        .iter_mut()
        .filter(|token| matches!(token.kind, Kind::Quoted | Kind::Directive) && token.text.contains('/'))
    {
        let hide = |text: String, folder: &String| {
            text.replace(&format!("{folder}/"), "").replace(&format!("{folder}\""), ".\"")
        };
        *token = token.with_text(&folders.iter().fold(token.text.to_owned(), hide));
    }
}

fn reserved_names(unit: &Unit) -> UstrSet {
    let in_prelude = unit.outline.declarations.iter().filter(|it| unit.is_prelude(it.span.start));
    let global = in_prelude.filter(|it| unit.parent(it).is_none_or(|parent| parent.form == Form::Linkage));
    global.flat_map(|it| it.names()).filter(|&at| unit.is_name(at)).map(|at| unit.text(at)).collect()
}
