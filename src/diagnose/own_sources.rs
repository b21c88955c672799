//! Reads the user's own files for one source as a single text, without running the preprocessor.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::case::{FixedFile, SourceBuild};
use crate::driver::Dialect;
use crate::intake::{self, ScriptBuild};
use crate::lang::fortran::{self, Layout};
use crate::lang::{self, Language, Token, ir, ptx};
use crate::oracle::fixed_file;
use crate::problem::Problem;
use crate::process::{self, Invocation, Limits, tool_beside};
use crate::session::Session;
use crate::text;

/// The columns that fixed-form Fortran reads unless an option says otherwise.
const STANDARD_FIXED_WIDTH: usize = 72;

#[derive(Default)]
pub struct OwnSources {
    pub tokens: Vec<Token>,
    /// The user's headers that were pasted in.
    pub headers: Vec<PathBuf>,
    /// The compiled Fortran modules whose sources were not found.
    pub module_files: Vec<FixedFile>,
}

/// Reads a source with the user's headers or Fortran modules pasted in. The modules that the `linked`
/// sources define are left out, because a link compiles those on their own.
pub fn gather(build: &SourceBuild, linked: &[PathBuf], session: &Session) -> Result<OwnSources> {
    let path = build.path();
    let mut own = OwnSources::default();
    match build.source.dialect.language() {
        Language::Cpp => {
            let pasted =
                intake::with_own_headers(&build.command, &path).with_context(|| unreadable(&path))?;
            session.origins.borrow_mut().extend(pasted.origins);
            return Ok(OwnSources { tokens: pasted.tokens, headers: pasted.headers, ..own });
        }
        Language::Fortran => {
            let pasted = intake::with_modules(&build.command, &build.source, linked, &session.scratch);
            let pasted = pasted.with_context(|| unreadable(&path))?;
            let module_files = pasted.compiled.iter().map(|path| fixed_file::read_under_own_name(path));
            own.module_files = module_files.collect::<io::Result<_>>().with_context(|| unreadable(&path))?;
            own.tokens = pasted.tokens;
        }
        Language::Ptx => own.tokens = ptx::tokens(&read(&path)?),
        Language::Ir => own.tokens = ir::tokens(&ir_as_text(&path, &build.command.program, session)?),
    }
    record_lines(&path, &own.tokens, session)?;
    Ok(own)
}

/// Reads the source of a test script as it is. The script knows where the other files are.
pub fn read_alone(script: &ScriptBuild, session: &Session) -> Result<OwnSources> {
    let path = &script.path();
    let tokens = match script.source.dialect {
        Dialect::FixedFortran => fortran::tokens(&read(path)?, Layout::Fixed(STANDARD_FIXED_WIDTH)),
        Dialect::FreeFortran => fortran::tokens(&read(path)?, Layout::Free),
        Dialect::Ptx => ptx::tokens(&read(path)?),
        Dialect::Ir => ir::tokens(&ir_as_text(path, &script.program, session)?),
        Dialect::C | Dialect::Cpp | Dialect::Cuda | Dialect::Hip => lang::tokens(&read(path)?),
    };
    record_lines(path, &tokens, session)?;
    Ok(OwnSources { tokens, ..OwnSources::default() })
}

fn record_lines(path: &Path, tokens: &[Token], session: &Session) -> Result<()> {
    session.origins.borrow_mut().record_lines(text::from_os(path).into(), &read(path)?, tokens);
    Ok(())
}

/// Reads a file of LLVM IR. Bitcode is turned into text by the `llvm-dis` that belongs to `tool`.
fn ir_as_text(path: &Path, tool: &Path, session: &Session) -> Result<String> {
    let contents = read(path)?;
    if !contents.starts_with("BC") {
        return Ok(contents);
    }
    let folder = session.scratch.folder()?;
    if let Some(disassembler) = tool_beside(tool, "llvm-dis") {
        let words = [&text::from_os(disassembler), &text::from_os(path), "-o", "-"];
        let invocation = Invocation::new(words, folder.path());
        if let Ok(Some(ir)) = process::capture(&invocation, &folder.path().join("ir"), &Limits::default()) {
            return Ok(ir);
        }
    }
    let next = "install the llvm-dis of the same release, or give the .ll file";
    Err(Problem::unusable(format!("cannot turn {} into text", path.display()), next).into())
}

fn read(path: &Path) -> Result<String> {
    text::read(path).with_context(|| unreadable(path))
}

fn unreadable(path: &Path) -> String {
    format!("cannot read {}, or a file that it includes", path.display())
}
