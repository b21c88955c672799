//! Runs a new bundle's script with this machine's tools, and records what it showed.

use std::time::Duration;

use anyhow::Result;

use super::refused_line;
use crate::bundle::{self, Bundle, Manifest, Proof, Stored};
use crate::case::TestCase;
use crate::failure;
use crate::oracle::{Odds, fixed_file};
use crate::process::{Invocation, Limits, clock};
use crate::session::Session;
use crate::text;

/// A script that finds no failure gets this many runs, if they fit into `PROOF_TIME`.
const PROOF_TRIES: usize = 12;
const PROOF_TIME: Duration = Duration::from_secs(10);

/// The starts of the lines that the script adds, and of those in which clang describes its installation.
const NOT_ABOUT_FAILURE: [&str; 5] =
    ["reproduced: ", "Cuda compilation tools", "Thread model: ", "InstalledDir: ", "********"];
/// clang's own request for a report starts with this, and would be cut off after it.
const REQUEST_FOR_REPORT: &str = "note: diagnostic msg:";

/// Sets `proved` in the manifest if `repro.sh` shows the failure from a clean folder.
pub fn prove(bundle: &mut Bundle, case: &TestCase, session: &Session) -> Result<()> {
    let scratch = &session.scratch;
    let recipes = case.recipes();
    // The script finds its compilers by name. A link would not lead it to the right ones, because a driver
    // looks for its parts beside the path that started it.
    let forwarders = scratch.folder()?;
    let mut has_library = false;
    for recipe in &recipes {
        // The script follows a link to a compiler library, so this folder can serve as its toolkit.
        if let Some(library) = recipe.driver.library() {
            let link = forwarders.path().join(library.file_name());
            if !link.exists() {
                std::os::unix::fs::symlink(&recipe.program, link)?;
            }
            has_library = true;
            continue;
        }
        let script =
            format!("#!/bin/sh\nexec {} \"$@\"\n", shell_words::quote(&text::from_os(&recipe.program)));
        fixed_file::write_script(&script, &forwarders.path().join(recipe.program_name()))?;
    }
    let with_our_tools = |mut invocation: Invocation| {
        for recipe in &recipes {
            invocation = recipe.in_environment(invocation);
        }
        if has_library {
            invocation = invocation.with_variable("CUDA_HOME", forwarders.path());
        } else if !recipes.is_empty() {
            let toolkit = recipes.iter().rev().find_map(|recipe| recipe.toolkit.as_ref());
            invocation
                .environment
                .push(("CUDA_HOME".to_owned(), toolkit.map(|toolkit| text::from_os(&toolkit.home))));
        }
        if let Some(launcher) = session.launcher() {
            invocation = invocation.with_variable("REPRO_LAUNCHER", launcher);
        }
        if let Some(compiler) =
            case.difference().and_then(|difference| difference.reference.variant.other_compiler())
        {
            invocation = invocation.with_variable("REFERENCE_COMPILER", compiler);
        }
        invocation.with_first_on_path(forwarders.path())
    };
    let stored = Stored { manifest: bundle.manifest.clone(), files: bundle.files() };
    let start = clock::now();
    for tried in 1..=PROOF_TRIES {
        match bundle::prove(&stored, with_our_tools, &Limits::default(), scratch)? {
            Proof::Reproduced(output) => {
                record_proof(bundle, &output, tried);
                bundle.manifest.findings.refused_line = refused_line::find(bundle, case, scratch)?;
                return Ok(());
            }
            Proof::Clean if clock::since(start) < PROOF_TIME => {}
            Proof::Clean => break,
            Proof::Different(_, output) | Proof::Undecided(output) => {
                tracing::debug!("repro.sh does not show the failure: {}", failure::excerpt(&output));
                break;
            }
        }
    }
    // A full disk would explain the miss, and is no reason to drop the result.
    Ok(scratch.check_room()?)
}

/// `tried` is the number of the run that showed the failure.
fn record_proof(bundle: &mut Bundle, output: &str, tried: usize) {
    let manifest = &mut bundle.manifest;
    manifest.proved = true;
    manifest.findings.output = printed_by_tools(output, manifest);
    let before = manifest.findings.runs.unwrap_or_default();
    // The script of a flaky failure repeats its build, so one run of it says nothing about the rate.
    if before.is_flaky() {
        return;
    }
    let odds = if tried > 1 {
        Odds { tried, shown: 1 }
    } else {
        Odds { tried: before.tried + 1, shown: before.shown + 1 }
    };
    manifest.findings.runs = Some(odds);
}

/// Takes from the output of `repro.sh` what the last command printed.
fn printed_by_tools(output: &str, manifest: &Manifest) -> String {
    if manifest.findings.wrong_result.is_some() {
        let is_result = |line: &&str| line.starts_with("expected: ") || line.starts_with("observed: ");
        return text::printable(&output.lines().filter(is_result).collect::<Vec<_>>().join("\n"));
    }
    let command = manifest.commands.last().map_or(&[][..], Vec::as_slice);
    let is_about_failure = |line: &&str| {
        !NOT_ABOUT_FAILURE.iter().any(|start| line.starts_with(start)) && !line.contains(REQUEST_FOR_REPORT)
    };
    let lines: Vec<&str> = output.lines().filter(is_about_failure).collect();
    // The script prints each command before it runs it.
    let last_command = lines.iter().position(|line| is_echo_of(command, line));
    let printed = lines[last_command.map_or(0, |index| index + 1)..].join("\n");
    text::printable(&failure::excerpt_with_message(
        &failure::without_folders(&printed),
        manifest.failure.message.as_deref(),
    ))
}

/// The program's name is not enough to go by, because a tool starts its messages with that too.
fn is_echo_of(command: &[String], line: &str) -> bool {
    let Some((program, arguments)) = command.split_first() else { return false };
    // The script has put a folder in the place of `$CUDA_HOME`.
    let mut literal_arguments = arguments.iter().filter(|argument| !argument.contains('$'));
    line.starts_with(&format!("{program} ")) && literal_arguments.all(|argument| line.contains(argument))
}
