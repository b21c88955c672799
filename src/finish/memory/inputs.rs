//! Gathers the device code that the failing tool has read, in the user's build or in the reproducer.

use std::fs;
use std::sync::Arc;

use anyhow::Result;

use super::device_code::{Definition, DeviceCode, definitions_in_ir, definitions_in_ptx};
use super::{account, cubin, declaration, fatbin};
use crate::bundle::{Bundle, MemoryAccount, Variable};
use crate::case::{SourceBuild, TestCase};
use crate::context::Context;
use crate::diagnose::{Diagnosis, FailingBuild, LinkBuild, own_sources};
use crate::failure::{Demand, Suspect};
use crate::isolate::UserLink;
use crate::lang::Language;
use crate::process::{self, Limits};
use crate::session::Session;
use crate::text;

/// What the failing tool has read, and the compiles that it came from.
#[derive(Default)]
struct Inputs {
    code: Vec<DeviceCode>,
    builds: Vec<Arc<SourceBuild>>,
}

/// Whether the build fails because it needs too much of some memory.
pub fn is_about_memory(diagnosis: &Diagnosis) -> bool {
    diagnosis.signature.suspect == Some(Suspect::Limit) && Demand::first_in(&diagnosis.run.output).is_some()
}

/// The account of the user's own build. `user_link` is its link, if that has been taken apart already.
/// `start` is the case before the reduction, in whose sources the declarations are looked for.
pub fn of_original(
    original: &Diagnosis,
    user_link: Option<&UserLink>,
    start: &TestCase,
    context: &Context,
) -> Result<Option<MemoryAccount>> {
    let Some(demand) = Demand::first_in(&original.run.output) else { return Ok(None) };
    let inputs = match (&original.build, user_link) {
        (FailingBuild::Compile(build), _) => {
            let definitions = definitions_of_compile(build, original, context)?;
            let code = vec![DeviceCode { file: source_name(build), definitions }];
            Inputs { code, builds: vec![Arc::clone(build)] }
        }
        (FailingBuild::Link(build), Some(link)) => inputs_of_link(link, build, original)?,
        (FailingBuild::Link(build), None) => {
            inputs_of_link(&UserLink::take_apart(build, context)?, build, original)?
        }
        (FailingBuild::Script(_), _) => return Ok(None),
    };
    let mut account = account::of(demand, &inputs.code);
    for variable in &mut account.variables {
        variable.declared_at = place_in_case(variable, start, context.session)
            .or_else(|| place_on_disk(variable, &inputs.builds, context.session));
    }
    Ok(Some(account))
}

/// The text of a case may be preprocessed, and then has the declarations of libraries and of macros too.
fn place_in_case(variable: &Variable, case: &TestCase, session: &Session) -> Option<String> {
    let compile = case.compiles().find(|compile| variable.files.contains(&source_name(&compile.origin)))?;
    declaration::place_of(&variable.name, case.source(compile.source).tokens(), &session.origins.borrow())
}

/// A case lacks the files that the failure does not need, and after a resume also what was reduced away.
fn place_on_disk(variable: &Variable, builds: &[Arc<SourceBuild>], session: &Session) -> Option<String> {
    let mut cpp_builds = builds.iter().filter(|build| build.source.dialect.language() == Language::Cpp);
    let build = cpp_builds.find(|build| variable.files.contains(&source_name(build)))?;
    let own = own_sources::gather(build, &[], session).ok()?;
    declaration::place_of(&variable.name, &own.tokens, &session.origins.borrow())
}

/// The account of a reproducer that has cubins in `stage/`, and that has been proved.
pub fn of_reproducer(bundle: &Bundle) -> Option<MemoryAccount> {
    let demand = Demand::first_in(&bundle.manifest.findings.output)?;
    let mut files = Vec::new();
    for file in &bundle.stage {
        let definitions = cubin::definitions_in(&text::encode(&file.text));
        files.push(DeviceCode { file: file.name.clone(), definitions });
    }
    let account = account::of(demand, &files);
    if account.variables.is_empty() { None } else { Some(account) }
}

/// ptxas has read PTX. A back end of LLVM has read IR that was never written down, so clang is asked for it.
fn definitions_of_compile(
    build: &SourceBuild,
    original: &Diagnosis,
    context: &Context,
) -> Result<Vec<Definition>> {
    if let Some(ptx) = &original.process.details.ptx {
        return Ok(definitions_in_ptx(ptx));
    }
    if !original.failure.is_in_llvm() || !build.command.driver.traits().emits_llvm_ir {
        return Ok(Vec::new());
    }
    let folder = context.session.scratch.folder()?;
    let mut emitting = build.command.redirected(folder.path());
    emitting.words.extend(["--offload-device-only", "-S", "-emit-llvm"].map(String::from));
    let ir = process::capture(&emitting, &folder.path().join("output"), &Limits::default())?;
    Ok(definitions_in_ir(&ir.unwrap_or_default()))
}

fn inputs_of_link(link: &UserLink, build: &LinkBuild, original: &Diagnosis) -> Result<Inputs> {
    let evidence = original.link_evidence(&build.command);
    let digits =
        evidence.architecture().unwrap_or_default().trim_matches(|letter: char| !letter.is_ascii_digit());
    let Ok(architecture) = digits.parse() else { return Ok(Inputs::default()) };
    let mut inputs = Inputs::default();
    for item in &link.items {
        // A source of the link command has no object if it does not compile alone.
        let Ok(bytes) = fs::read(&item.object) else { continue };
        let source_build = link.build_of(item)?;
        let file = match &source_build {
            Some(source_build) => source_name(source_build),
            None => text::from_os(item.object.file_name().unwrap_or_default()),
        };
        for image in fatbin::cubins_in(&bytes, architecture) {
            inputs.code.push(DeviceCode { file: file.clone(), definitions: cubin::definitions_in(&image) });
        }
        inputs.builds.extend(source_build.map(Arc::new));
    }
    Ok(inputs)
}

fn source_name(build: &SourceBuild) -> String {
    text::file_name(&build.source.name).to_owned()
}
