//! Writes a test case down as the sources, commands and manifest of a bundle.

use std::cell::OnceCell;

use super::tools::tools;
use super::triton;
use super::wrong_result;
use crate::bundle::{self, Bundle, Completion, File, Findings, Format, Host, Manifest, Signs, Sizes, Tool};
use crate::case::{Contents, FileId, TestCase, fortran_modules};
use crate::diagnose::Diagnosis;
use crate::driver::TEST_SCRIPT;
use crate::failure::Failure;
use crate::isolate::COPY_STEM;
use crate::lang::count_tokens;
use crate::oracle::{FailureHistory, link_steps};
use crate::process::machine;
use crate::session::Session;

const UNPINNED: &str = "ptrace was not available, so the place of the fault could not be pinned. \
    The tool, its signal and its message were read from the output, and another bug that shares them \
    cannot be ruled out.";
const NO_SITE: &str = "The place of the fault inside the tool could not be pinned, so look-alike crashes \
    were not told apart: another bug with the same signal and message cannot be ruled out.";
const MOVING_SITE: &str = "The place of the fault inside the tool changes from run to run. A crash in another \
    place counted as the same bug only once a single input had been seen to crash in both.";

#[derive(Clone, Copy)]
pub struct PackageOptions {
    pub anonymizes: bool,
    /// The vendor whose tracker the report is for, if the user chose one.
    pub format: Option<Format>,
}

pub struct Packager<'a> {
    pub options: PackageOptions,
    diagnosis: &'a Diagnosis,
    history: &'a FailureHistory,
    session: &'a Session<'a>,
    host: Host,
    /// Asking the tools for their versions takes a moment, so it is done once.
    tools: OnceCell<Vec<Tool>>,
}

impl<'a> Packager<'a> {
    pub fn new(
        options: PackageOptions,
        diagnosis: &'a Diagnosis,
        history: &'a FailureHistory,
        session: &'a Session,
    ) -> Self {
        let host = Host {
            os: machine::operating_system(),
            cpu: machine::processor_model(),
            stack_limit_kib: machine::stack_limit(),
            compiler: diagnosis
                .build
                .command()
                .and_then(|command| command.driver.host_compiler(&diagnosis.run)),
        };
        Self { options, diagnosis, history, session, host, tools: OnceCell::new() }
    }

    /// Makes a bundle that is not proved yet.
    pub fn bundle(&self, case: &TestCase, completion: Completion) -> Bundle {
        let Diagnosis { signature, run, .. } = self.diagnosis;
        let failure = self.history.stable_failure(case.expected.failure().unwrap_or(&self.diagnosis.failure));
        let recipes = case.recipes();
        let failing_program = recipes.last().map_or(TEST_SCRIPT.to_owned(), |recipe| recipe.program_name());
        let mut sources = files_of(case);
        let sizes = Sizes {
            input_tokens: self.session.input_tokens.borrow().values().sum(),
            tokens: tokens_in(&sources),
        };
        if let Some(execute) = case.execute() {
            sources.extend(execute.inputs.iter().map(File::from));
        }
        let mut manifest = Manifest {
            format_version: bundle::FORMAT_VERSION,
            offrepro_version: env!("CARGO_PKG_VERSION").to_owned(),
            signature: signature.name.clone(),
            signs: Signs::of(&failure, run, &failing_program),
            findings: self.findings(case, &failure),
            failure,
            completion,
            is_raw: case.sources().any(|(id, _)| case.looks_raw(id)),
            proved: false,
            commands: commands_of(case),
            stage_command: None,
            passes_with: None,
            tools: self.tools.get_or_init(|| tools(self.diagnosis, &recipes)).clone(),
            host: self.host.clone(),
            sizes,
            seconds: 0.0,
            queries: 0,
            files: Default::default(),
        };
        if !self.options.anonymizes {
            manifest.passes_with = case.must_pass().map(|must_pass| must_pass.described(&sources[0].name));
        }
        // With --match, the message is only an example from the user's build. The pattern says all that counts.
        if self.options.anonymizes && manifest.failure.pattern.is_some() {
            manifest.failure.message = None;
        }
        self.record_cost(&mut manifest);
        let test_script =
            case.test_script().map(|script| File { name: "test".to_owned(), ..File::from(&script.copy) });
        Bundle { manifest, sources, test_script, stage: Vec::new(), patch: None }
    }

    /// Writes down the time and the queries that the run has taken until now.
    pub fn record_cost(&self, manifest: &mut Manifest) {
        manifest.seconds = self.session.elapsed().as_millis() as f64 / 1e3;
        manifest.queries = self.session.query_stats.queries();
    }

    fn findings(&self, case: &TestCase, failure: &Failure) -> Findings {
        let mut findings = Findings { report_format: self.options.format, ..Findings::default() };
        let odds = self.history.odds();
        if odds.tried > 0 {
            findings.runs = Some(odds);
        }
        if !self.diagnosis.run.is_traced && case.test_script().is_none() {
            findings.unpinned = Some(UNPINNED.to_owned());
        } else if failure.signal.is_some() && failure.site.is_none() {
            let had_site = self.diagnosis.failure.site.is_some();
            findings.unpinned = Some(if had_site { MOVING_SITE } else { NO_SITE }.to_owned());
        }
        findings.triton =
            triton::kernel(case, self.diagnosis, &self.session.origins.borrow(), self.options.anonymizes);
        wrong_result::record(case, self.options.anonymizes, &mut findings);
        if !self.options.anonymizes {
            findings.modules = machine::loaded_modules();
            let tokens = case.sources().flat_map(|(_, source)| source.tokens());
            findings.origins = self.session.origins.borrow().described(tokens);
            findings.origins.retain(|origin| !origin.starts_with(COPY_STEM));
        }
        findings
    }
}

/// The size that a bundle of the case has. Unlike the case's own size, it counts what the compiler includes by
/// itself, where the bundle has to hold that.
pub(super) fn bundled_tokens(case: &TestCase) -> usize {
    tokens_in(&files_of(case))
}

fn tokens_in(files: &[File]) -> usize {
    let texts = files.iter().filter(|file| !file.is_binary());
    texts.map(|file| count_tokens(&file.text)).sum()
}

/// The files of `src/`: the case's own, and then the compiled Fortran modules that they still use.
fn files_of(case: &TestCase) -> Vec<File> {
    let mut files = Vec::new();
    for file in &case.files {
        files.push(match &file.contents {
            Contents::Source(_) => File { name: file_name(case, file.id), text: case.text(file.id) },
            Contents::Binary(binary) => File::from(binary),
        });
    }
    let defined: Vec<String> =
        case.sources().flat_map(|(id, _)| fortran_modules::defined_by(case, id)).collect();
    for compile in case.compiles() {
        for module_file in &compile.module_files {
            let Some(module) = module_file.name.strip_suffix(".mod") else { continue };
            let is_used = case.source(compile.source).tokens().iter().any(|token| token.text == module);
            let is_there = defined.iter().any(|name| name == module)
                || files.iter().any(|file| file.name == module_file.name);
            if is_used && !is_there {
                files.push(File::from(module_file));
            }
        }
    }
    files
}

/// The commands of `repro.sh`. The last one is the one that fails.
pub(super) fn commands_of(case: &TestCase) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    for id in fortran_modules::compile_order(case).concat() {
        let form = case.file_form(id, case.source(id).form);
        commands.push(match case.compile(id) {
            Some(compile) => compile.recipe.command(form, &[&file_name(case, id)]),
            None => vec![TEST_SCRIPT.to_owned()],
        });
    }
    if let Some(link) = case.link() {
        let prepared = link_steps::prepare(link, |input| input.object_name.clone());
        let files: Vec<&str> = prepared.files.iter().map(String::as_str).collect();
        commands.extend(prepared.archiving.into_iter().map(|step| step.invocation.words));
        commands.push(link.recipe.command(&link.recipe.plain, &files));
    }
    commands
}

fn file_name(case: &TestCase, source: FileId) -> String {
    case.written_as(source, case.source(source).form).name
}
