//! Turns a result into a bundle on disk.

use std::cell::{Cell, OnceCell, RefCell};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use super::diagnose::Diagnosis;
use super::session::Session;
use super::setup::Setup;
use crate::bundle::{
    self, Bundle, Completion, File, Folder, Host, Manifest, Proof, Signs, Sizes, Stored, Tool,
};
use crate::driver::{CUDA_HOME, Recipe, Toolkit, version_of};
use crate::failure::Failure;
use crate::lang::{Token, count_tokens};
use crate::process::{Invocation, machine, tool_name};
use crate::text;

/// A small gain waits this long for its turn on disk, which may be a network's.
const SAVE_INTERVAL: Duration = Duration::from_millis(500);

pub struct Packager<'a> {
    pub folder: &'a Folder,
    diagnosis: &'a Diagnosis,
    session: &'a Session<'a>,
    /// Asking for versions takes a moment, so it is done once.
    tools: OnceCell<Vec<Tool>>,
    host: Host,
    input_tokens: RefCell<FxHashMap<PathBuf, usize>>,
    last_save: Cell<(Instant, usize)>,
}

impl<'a> Packager<'a> {
    pub fn new(folder: &'a Folder, diagnosis: &'a Diagnosis, session: &'a Session) -> Self {
        let host = Host {
            os: machine::operating_system(),
            cpu: machine::processor_model(),
            stack_limit_kib: machine::stack_limit(),
        };
        let last_save = Cell::new((Instant::now(), usize::MAX));
        Self {
            folder,
            diagnosis,
            session,
            tools: OnceCell::new(),
            host,
            input_tokens: RefCell::default(),
            last_save,
        }
    }

    /// A source is as large as its largest view.
    pub fn count_input(&self, source: PathBuf, tokens: usize) {
        self.input_tokens.borrow_mut().entry(source).and_modify(|it| *it = tokens.max(*it)).or_insert(tokens);
    }

    /// `is_raw` asks for the text as the search has it, and not as a person would write it.
    pub fn of_unit(&self, tokens: &[Token], setup: &Setup, is_raw: bool, completion: Completion) -> Bundle {
        let recipe = &setup.recipe;
        let (form, source) = (if is_raw { &recipe.raw } else { &recipe.plain }, setup.file(tokens, is_raw));
        let is_used = |name: &str| tokens.iter().any(|token| name.strip_suffix(".mod") == Some(&token.text));
        let companions = setup.companions.iter().filter(|it| is_used(&it.name));
        let companions = companions
            .filter_map(|it| Some(File { name: it.name.clone(), text: text::read(&it.path).ok()? }));
        let (commands, passes_with) = (
            vec![recipe.command(form, &[&source.name])],
            setup.control.as_ref().map(|it| it.described(&source.name)),
        );
        let mut bundle =
            self.of_files(vec![source], commands, &[recipe], setup.pinned.stable_failure(), completion);
        bundle.sources.extend(companions);
        bundle.is_raw = is_raw && (recipe.raw != recipe.plain || !setup.preamble.is_empty());
        bundle.manifest.passes_with = passes_with;
        bundle
    }

    /// The last of `recipes` is that of the command which fails.
    pub fn of_files(
        &self,
        sources: Vec<File>,
        commands: Vec<Vec<String>>,
        recipes: &[&Recipe],
        failure: Failure,
        completion: Completion,
    ) -> Bundle {
        let Diagnosis { command, signature, run, .. } = self.diagnosis;
        let last = recipes[recipes.len() - 1];
        let tokens =
            sources.iter().filter(|file| !file.is_binary()).map(|file| count_tokens(&file.text)).sum();
        let manifest = Manifest {
            format_version: bundle::FORMAT_VERSION,
            offrepro_version: env!("CARGO_PKG_VERSION").to_owned(),
            signature: signature.name.clone(),
            signs: Signs::of(&failure, run, &last.program_name()),
            failure,
            completion,
            proved: false,
            commands,
            stage_command: None,
            passes_with: None,
            tools: self.tools.get_or_init(|| tools(self.diagnosis, recipes)).clone(),
            host: self.host.clone(),
            sizes: Sizes { input_tokens: self.input_tokens.borrow().values().sum(), tokens },
            seconds: self.seconds(),
            queries: self.session.ledger.queries(),
            files: Default::default(),
        };
        let script = command.is_script().then(|| text::read(&command.program).unwrap_or_default());
        let test_script = script.map(|text| File { name: "test".to_owned(), text });
        Bundle { manifest, sources, is_raw: false, test_script, stage: None }
    }

    /// Keeps the best result so far on disk. If that fails, the last write will say why.
    pub fn save_progress(&self, size: usize, bundle: impl FnOnce(&Self) -> Bundle) {
        let (when, saved_size) = self.last_save.get();
        if when.elapsed() > SAVE_INTERVAL || size < saved_size / 10 * 9 {
            let _ = self.folder.write(&bundle(self).files());
            self.last_save.set((Instant::now(), size));
        }
    }

    /// Has the script find the programs of `recipes`. The last one says which toolkit is meant.
    pub fn prove(&self, bundle: &mut Bundle, recipes: &[&Recipe]) -> Result<()> {
        let programs = self.session.scratch.folder()?;
        for recipe in recipes.iter().filter(|_| bundle.test_script.is_none()) {
            write_forwarder(&programs.path().join(recipe.program_name()), &recipe.program)?;
        }
        let prepare = |invocation: Invocation| {
            let mut invocation = recipes.iter().fold(invocation, |it, recipe| recipe.in_environment(it));
            if bundle.test_script.is_none() {
                let toolkit = recipes.iter().rev().find_map(|it| it.toolkit.as_ref());
                invocation
                    .environment
                    .push(("CUDA_HOME".to_owned(), toolkit.map(|it| text::from_os(&it.home))));
            }
            invocation.with_first_on_path(programs.path())
        };
        let stored = Stored { manifest: bundle.manifest.clone(), files: bundle.files() };
        let proof = bundle::prove(&stored, prepare, &self.session.scratch)?;
        bundle.manifest.proved = matches!(proof, Proof::Reproduced);
        Ok(())
    }

    pub fn deliver(&self, bundle: &mut Bundle) -> Result<()> {
        (bundle.manifest.seconds, bundle.manifest.queries) = (self.seconds(), self.session.ledger.queries());
        let files = bundle.files();
        let written = self.folder.write(&files).and_then(|()| self.folder.write_tarball(&files));
        written.with_context(|| format!("cannot write the bundle {}", self.folder.path.display()))
    }

    fn seconds(&self) -> f64 {
        self.session.start.elapsed().as_millis() as f64 / 1e3
    }
}

/// A link would not do: drivers look for their parts beside the path that started them.
fn write_forwarder(path: &Path, program: &Path) -> std::io::Result<()> {
    let script = format!("#!/bin/sh\nexec {} \"$@\"\n", shell_words::quote(&text::from_os(program)));
    std::fs::write(path, text::encode(&script))?;
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755))
}

/// The drivers and then the failing tool, with no path of this machine.
fn tools(diagnosis: &Diagnosis, recipes: &[&Recipe]) -> Vec<Tool> {
    let tool = |name: String, version| {
        let folder = if name == "cicc" { "nvvm/bin" } else { "bin" };
        let path = if Toolkit::holds(&name) { format!("{CUDA_HOME}/{folder}/{name}") } else { name.clone() };
        Tool { name, path, version, note: None }
    };
    if diagnosis.command.is_script() {
        return vec![tool("test".to_owned(), None)];
    }
    let mut drivers: Vec<Tool> = Vec::new();
    for recipe in recipes.iter().rev() {
        if drivers.iter().all(|it| it.name != recipe.program_name()) {
            drivers.insert(0, tool(recipe.program_name(), version_of(&recipe.program)));
        }
    }
    let (recipe, driver) = (recipes[recipes.len() - 1], &drivers[drivers.len() - 1]);
    if tool_name(&driver.name) == diagnosis.failure.tool {
        return drivers;
    }
    let executable = &diagnosis.process.executable;
    // The stages that cannot be asked come with the driver.
    let is_own_stage = recipe.driver.name() == "nvcc" || !Toolkit::holds(&diagnosis.failure.tool);
    let version = version_of(executable).or(driver.version.clone().filter(|_| is_own_stage));
    let mut failing = tool(diagnosis.failure.tool.clone(), version);
    if recipe.driver.name() == "nvhpc" && !is_own_stage && executable.is_file() {
        // The HPC SDK keeps its `cuda` beside its `compilers`.
        let program = recipe.program.canonicalize().unwrap_or_default();
        let release = program
            .ancestors()
            .find(|it| it.ends_with("compilers"))
            .and_then(Path::parent)
            .or(program.parent());
        if !release.is_some_and(|it| executable.starts_with(it)) {
            failing.note =
                Some(format!("from another CUDA installation, not the one that comes with {}", driver.name));
        }
    }
    drivers.push(failing);
    drivers
}
