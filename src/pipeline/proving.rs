//! Runs a new bundle's script with this machine's tools, and records what it showed.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::bundle::{self, Bundle, Proof, Stored};
use crate::driver::Recipe;
use crate::failure;
use crate::oracle::Odds;
use crate::process::{Invocation, Limits, Scratch, clock};
use crate::text;

/// A proof that comes out clean gets this many runs, if they fit into the time.
const PROOF_TRIES: usize = 12;
const PROOF_TIME: Duration = Duration::from_secs(10);

/// Has the script find the programs of `recipes`. The last one says which toolkit is meant.
pub fn prove(bundle: &mut Bundle, recipes: &[&Recipe], scratch: &Scratch) -> Result<()> {
    let programs = scratch.folder()?;
    for recipe in recipes.iter().filter(|_| bundle.test_script.is_none()) {
        write_forwarder(&programs.path().join(recipe.program_name()), &recipe.program)?;
    }
    let prepare = |invocation: Invocation| {
        let mut invocation = recipes.iter().fold(invocation, |it, recipe| recipe.in_environment(it));
        if bundle.test_script.is_none() {
            let toolkit = recipes.iter().rev().find_map(|it| it.toolkit.as_ref());
            invocation.environment.push(("CUDA_HOME".to_owned(), toolkit.map(|it| text::from_os(&it.home))));
        }
        invocation.with_first_on_path(programs.path())
    };
    let stored = Stored { manifest: bundle.manifest.clone(), files: bundle.files() };
    let (start, findings) = (clock::now(), &mut bundle.manifest.findings);
    for tried in 1..=PROOF_TRIES {
        match bundle::prove(&stored, prepare, &Limits::default(), scratch)? {
            Proof::Reproduced(output) => {
                bundle.manifest.proved = true;
                findings.output = printed_by_tools(&output, &bundle.manifest.commands);
                let before = findings.runs.unwrap_or_default();
                // Only a script that does not repeat itself is one run.
                if !before.is_flaky() {
                    findings.runs = Some(if tried > 1 {
                        Odds { tried, shown: 1 }
                    } else {
                        Odds { tried: before.tried + 1, shown: before.shown + 1 }
                    });
                }
            }
            Proof::Clean if clock::since(start) < PROOF_TIME => continue,
            _ => scratch.check_room()?,
        }
        break;
    }
    Ok(())
}

/// What `repro.sh` passed on of the last command's output.
fn printed_by_tools(output: &str, commands: &[Vec<String>]) -> String {
    let program = commands.last().and_then(|it| it.first()).map_or("", String::as_str);
    let is_scripts =
        |line: &&str| line.starts_with("reproduced: ") || line.starts_with("Cuda compilation tools");
    let lines: Vec<_> = output.lines().filter(|it| !is_scripts(it)).collect();
    let start = lines.iter().rposition(|it| it.starts_with(&format!("{program} "))).map_or(0, |at| at + 1);
    text::printable(&failure::excerpt(&failure::without_folders(&lines[start..].join("\n"))))
}

/// A link would not do: drivers look for their parts beside the path that started them.
fn write_forwarder(path: &Path, program: &Path) -> std::io::Result<()> {
    let script = format!("#!/bin/sh\nexec {} \"$@\"\n", shell_words::quote(&text::from_os(program)));
    std::fs::write(path, text::encode(&script))?;
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755))
}
