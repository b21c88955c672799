//! Takes the preprocessed text from the failing run, and builds the cheapest oracle for it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use ustr::UstrSet;

use super::diagnose::Diagnosis;
use super::session::Session;
use crate::driver::nvcc::{self, Recipe, Stage};
use crate::failure;
use crate::lang::cpp::{Form, preprocessed};
use crate::lang::{Kind, Language, Spelling, Token, Unit, Zone, count_tokens, print, ptx};
use crate::oracle::{Input, Oracle, Pinned, Replay, SYSTEM_HEADER_MARKER};
use crate::problem::Problem;
use crate::process::{Cancel, Invocation};
use crate::text;

/// The translation unit as the failing tool's front end saw it.
pub struct Loaded {
    pub unit: Unit,
    pub input_tokens: usize,
    /// The global names of the prelude.
    pub reserved: UstrSet,
    /// The project's files, the source first.
    pub own_files: Vec<PathBuf>,
    pub ptx: Option<String>,
}

/// How candidates are tested.
#[derive(Clone)]
pub struct Setup {
    /// The reproducer's name, without its suffix.
    pub stem: String,
    pub recipe: Recipe,
    pub pinned: Pinned,
    pub preamble: &'static str,
    /// Whether the failure shows only under the driver, and not when its tools are run alone.
    pub needs_driver: bool,
}

pub fn isolate(diagnosis: &Diagnosis) -> Result<(Loaded, Setup)> {
    let loaded = load(diagnosis)?;
    let recipe = Recipe::new(&diagnosis.command, &diagnosis.culprit);
    let undefined = loaded.ptx.as_deref().filter(|_| !recipe.is_relocatable());
    let pinned = Pinned {
        failure: diagnosis.failure.clone(),
        errors: failure::errors(&diagnosis.run.output).collect(),
        undefined: undefined
            .map(|text| ptx::undefined_functions(text).into_iter().map(String::from).collect()),
        timeout: 4 * diagnosis.run.elapsed + Duration::from_secs(20),
        original: diagnosis.culprit.invocation.clone().map(|it| {
            Invocation { directory: diagnosis.command.directory.clone(), ..it }
                .with_variable("TMPDIR", diagnosis.temporaries.path())
        }),
        sites: Default::default(),
    };
    let stem = stem_of(&text::to_path(&diagnosis.culprit.source));
    Ok((loaded, Setup { stem, recipe, pinned, preamble: "", needs_driver: false }))
}

/// A name that is safe in a shell, as nvcc passes file names through one.
pub fn stem_of(source: &Path) -> String {
    let stem = text::from_os(source.file_stem().unwrap_or_default());
    let safe = stem.replace(|it: char| !it.is_ascii_alphanumeric() && !matches!(it, '_' | '-' | '.'), "_");
    match safe.trim_start_matches(['-', '.']) {
        "" => "unit".to_owned(),
        safe => safe.chars().take(100).collect(),
    }
}

impl Setup {
    /// Replays only the tools between preprocessed text and the failure.
    pub fn fast<'a>(&self, session: &'a Session) -> Result<Replay<'a>> {
        let input = Input {
            file: format!("{}.cup", self.stem),
            spelling: Spelling::Preprocessed,
            preamble: self.preamble,
        };
        let steps = match self.needs_driver {
            true => vec![self.recipe.driver_step(&input.file)],
            false => self.recipe.tool_steps(&input.file, session.scratch.folder()?.path())?,
        };
        Ok(Replay::new(input, steps, self.pinned.clone(), &session.scratch, &session.ledger))
    }

    /// Runs the driver on what a person would write.
    pub fn plain<'a>(&self, session: &'a Session) -> Replay<'a> {
        self.with_driver(
            Input { file: format!("{}.cu", self.stem), spelling: Spelling::Written, preamble: "" },
            session,
        )
    }

    pub fn with_driver<'a>(&self, input: Input, session: &'a Session) -> Replay<'a> {
        let steps = vec![self.recipe.driver_step(&input.file)];
        Replay::new(input, steps, self.pinned.clone(), &session.scratch, &session.ledger)
    }

    /// For a crash of cudafe++, has cicc check each candidate, if cicc accepts `sample`.
    pub fn fast_with_control<'a>(
        &self,
        sample: &[Token],
        session: &'a Session,
        cancel: &Cancel,
    ) -> Result<Replay<'a>> {
        let fast = self.fast(session)?;
        if self.recipe.stage != Stage::HostFrontEnd {
            return Ok(fast);
        }
        let mut steps = self
            .recipe
            .for_stage(Stage::DeviceCompiler)
            .tool_steps(&fast.input.file, session.scratch.folder()?.path())?;
        let controlled = steps.pop().map(|step| fast.with_control(step));
        Ok(controlled.filter(|it| it.test(sample, cancel).is_same_failure()).unwrap_or(fast))
    }

    pub fn differs_from(&self, other: &Self) -> bool {
        (self.preamble, self.needs_driver, &self.pinned.failure)
            != (other.preamble, other.needs_driver, &other.pinned.failure)
    }

    /// Steps down to slower ways of testing until the whole unit shows the failure.
    pub fn calibrated(&self, unit: &Unit, session: &Session, cancel: &Cancel) -> Result<Self> {
        let text = print(&unit.tokens, Spelling::Preprocessed).text;
        let lenient = Self { preamble: SYSTEM_HEADER_MARKER, ..self.clone() };
        let mut last_seen = None;
        for mut setup in [self.clone(), lenient.clone(), Self { needs_driver: true, ..lenient }] {
            last_seen = setup.fast(session)?.observe(&text, cancel)?;

            let pinned = &mut setup.pinned.failure;
            if cancel.is_set() || last_seen.as_ref().is_some_and(|seen| pinned.recurs_as(seen)) {
                return Ok(setup);
            }
            if last_seen.as_ref().is_some_and(|seen| pinned.without_site().recurs_as(seen)) {
                session.progress.note("the fault site moves from run to run, so it is not pinned");
                *pinned = pinned.without_site();
                return Ok(setup);
            }
        }
        let problem = Problem::not_shown(
            "the failure does not show again on the preprocessed file",
            "run the build a few times: the failure may come and go, or depend on file names",
        );
        Err(problem
            .with("seen instead", last_seen.map_or("a clean build".to_owned(), |seen| seen.to_string()))
            .into())
    }
}

fn load(diagnosis: &Diagnosis) -> Result<Loaded> {
    let (command, culprit) = (&diagnosis.command, &diagnosis.culprit);
    let read = |path: &Path| {
        text::read(path).with_context(|| format!("cannot read nvcc's temporary file {}", path.display()))
    };
    let text = read(&culprit.preprocessed)?;
    let real = |path: &Path| path.canonicalize().ok();
    let source = command.path_of(&culprit.source);
    let projects: Vec<_> =
        [source.parent().and_then(real), real(&command.directory)].into_iter().flatten().collect();
    let toolkit =
        command.toolkit.home().and_then(real).filter(|home| !projects.iter().any(|it| it.starts_with(home)));
    let is_own = |path: &str| {
        real(&command.path_of(path)).is_some_and(|file| {
            let is_installed = file.starts_with("/usr/include")
                || file.starts_with("/usr/lib")
                || toolkit.as_ref().is_some_and(|home| file.starts_with(home));
            file.is_file()
                && !is_installed
                && (!path.starts_with('/') || projects.iter().any(|folder| file.starts_with(folder)))
        })
    };
    let zone_of = |path: &str| match path {
        _ if nvcc::is_prelude(path) => Zone::Prelude,
        _ if path == culprit.source || is_own(path) => Zone::Own,
        _ => Zone::Library,
    };
    let (mut read_back, input_tokens) =
        rayon::join(|| preprocessed::read(&text, zone_of), || count_tokens(&text));
    drop(text);
    hide_folders(&mut read_back.tokens, &read_back.files, &projects);
    let own_files = read_back
        .files
        .iter()
        .filter(|(_, zone)| *zone == Zone::Own)
        .map(|(path, _)| command.path_of(path))
        .collect();
    let unit = Unit::new(read_back.tokens, Language::Cpp);
    let ptx = culprit.ptx.as_deref().map(read).transpose()?;
    Ok(Loaded { reserved: reserved_names(&unit), unit, input_tokens, own_files, ptx })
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
