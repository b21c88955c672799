//! Asks a second compiler, with its warnings on, whether the finished reproducer is valid code.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use tempfile::TempDir;

use crate::bundle::{Completion, LeftOut, Validity};
use crate::case::{FileId, TestCase, fortran_modules};
use crate::context::Context;
use crate::driver::{Dialect, version_of};
use crate::failure::without_folders;
use crate::lang::cpp::as_host_code;
use crate::lang::{Language, print};
use crate::oracle::Replay;
use crate::process::{self, Limits, Run, tool_name};
use crate::reduce::source::second_compilers_for;
use crate::text;

/// A reproducer is full of things that nothing uses, and they say nothing about its validity. Nor do the
/// attributes and pragmas that only the failing compiler knows.
const WARNINGS: [&str; 6] =
    ["-Wall", "-Wextra", "-Wno-unused", "-Wno-unused-parameter", "-Wno-attributes", "-Wno-unknown-pragmas"];
const FORTRAN_WARNINGS: [&str; 3] = ["-Wall", "-Wextra", "-Wno-unused"];

/// The verdict of the first second compiler that accepts every source, or else the first refusal.
pub fn verdict(case: &TestCase, completion: Completion, context: &Context) -> Result<Option<Validity>> {
    let mut sources = Vec::new();
    for id in fortran_modules::compile_order(case).concat() {
        if matches!(case.source(id).unit.language, Language::Cpp | Language::Fortran) {
            sources.push(id);
        }
    }
    // A program with a wrong result is judged by the sanitizers.
    if sources.is_empty() || case.test_script().is_some() || case.execute().is_some() {
        return Ok(None);
    }
    if completion != Completion::Reduced {
        return Ok(Some(Validity::NotReduced));
    }
    let mut checker = Checker { case, context, folders: Vec::new() };
    let mut opinions = Vec::new();
    for &id in &sources {
        match checker.opinion_on(id)? {
            Opinion::Accepts(accepted) => opinions.push(accepted),
            Opinion::Other(verdict) => return Ok(Some(verdict)),
        }
    }
    let compilers: BTreeSet<&str> = opinions.iter().map(|accepted| accepted.program.as_str()).collect();
    let warnings: BTreeSet<&String> = opinions.iter().flat_map(|accepted| &accepted.warnings).collect();
    Ok(Some(Validity::Accepted {
        compilers: compilers.into_iter().map(name_with_installed_version).collect(),
        warnings: warnings.into_iter().cloned().collect(),
        left_out: opinions.iter().find_map(|accepted| accepted.left_out),
    }))
}

struct Checker<'a> {
    case: &'a TestCase,
    context: &'a Context<'a>,
    /// The folders of the sources that have been checked. They hold the Fortran modules that later ones use.
    folders: Vec<TempDir>,
}

enum Opinion {
    Accepts(Accepted),
    /// This verdict holds for the whole reproducer, whatever its other sources are like.
    Other(Validity),
}

struct Accepted {
    program: String,
    warnings: Vec<String>,
    left_out: Option<LeftOut>,
}

impl Checker<'_> {
    fn opinion_on(&mut self, id: FileId) -> Result<Opinion> {
        let mut first_refusal = None;
        for compiler in second_compilers_for(self.case, id, self.context.oracles) {
            let words = &compiler.steps[0].invocation.words;
            let run = self.compile(id, &compiler)?;
            if run.succeeded() {
                return Ok(Opinion::Accepts(Accepted {
                    program: words[0].clone(),
                    warnings: messages(&run.output, "warning: "),
                    left_out: self.left_out(id, words),
                }));
            }
            first_refusal.get_or_insert_with(|| Validity::Refused {
                compiler: name_with_installed_version(&words[0]),
                error: messages(&run.output, "error: ").into_iter().next(),
            });
        }
        Ok(Opinion::Other(first_refusal.unwrap_or(Validity::NoCompiler)))
    }

    fn compile(&mut self, id: FileId, compiler: &Replay) -> Result<Run> {
        let source = self.case.source(id);
        let text = print(&as_host_code(source.tokens()), compiler.input.spelling).text;
        let folder = compiler.input.write(&text, &self.context.session.scratch)?;
        let mut invocation = compiler.steps[0].in_folder(folder.path()).with_variable("LC_ALL", "C");
        if source.unit.language == Language::Fortran {
            invocation.words.extend(FORTRAN_WARNINGS.map(String::from));
            invocation
                .words
                .extend(self.folders.iter().map(|earlier| format!("-I{}", text::from_os(earlier.path()))));
        } else {
            // These come first, so that the command's own options can still turn a warning off.
            invocation.words.splice(1..1, WARNINGS.map(String::from));
        }
        let limits = Limits { timeout: Some(self.case.limits.timeout), ..Limits::default() };
        let run = process::run(&invocation, &limits)?;
        self.folders.push(folder);
        Ok(run)
    }

    /// What the second compiler, with these `words`, has not looked at.
    fn left_out(&self, id: FileId, words: &[String]) -> Option<LeftOut> {
        let dialect = self.case.compile(id)?.origin.source.dialect;
        if matches!(dialect, Dialect::Cuda | Dialect::Hip) {
            return Some(LeftOut::GpuSyntax);
        }
        let text = self.case.text(id).to_lowercase();
        let has_directives =
            |model: &str| text.contains(&format!("pragma {model}")) || text.contains(&format!("${model}"));
        let reads_openmp = words.iter().any(|word| word == "-fopenmp");
        if has_directives("acc") || (has_directives("omp") && !reads_openmp) {
            return Some(LeftOut::Directives);
        }
        None
    }
}

/// The text of each message of one `severity`. Its line is left out, as the checked text is laid out differently.
fn messages(output: &str, severity: &str) -> Vec<String> {
    let mut found = Vec::new();
    // Quoted source is indented. gfortran starts its messages with a capital.
    for line in output.lines().filter(|line| !line.starts_with(' ')) {
        if let Some(start) = line.to_ascii_lowercase().find(severity) {
            found.push(text::printable(&without_folders(&line[start + severity.len()..])));
        }
    }
    found
}

/// Such as `clang 19.1.7`.
fn name_with_installed_version(program: &str) -> String {
    let name = tool_name(program);
    match version_of(Path::new(program)) {
        Some(version) => format!("{name} {version}"),
        None => name.to_owned(),
    }
}
