//! Says how to run the reproducer: by its commands, or by the user's own test script.

use super::page::Page;
use crate::bundle::contents::{Bundle, File};
use crate::bundle::layout::HOST;
use crate::bundle::manifest::Manifest;
use crate::bundle::script::{command_line, uses_rocm, uses_toolkit};
use crate::driver::poison_option;

pub fn section(bundle: &Bundle, page: &mut Page) {
    match &bundle.test_script {
        Some(script) => test_script(script, page),
        None => commands(&bundle.manifest, page),
    }
}

fn commands(manifest: &Manifest, page: &mut Page) {
    page.heading("Command");
    let lines: Vec<String> = manifest.commands.iter().map(|words| command_line(words)).collect();
    page.block("sh", &lines.join("\n"));

    for library in manifest.libraries() {
        let program = library.program();
        page.paragraph(format!(
            "`{program}` is `{HOST}/{program}.c`, a small program that gives the files and options to {}. \
             `repro.sh` builds it with the C compiler.",
            library.file_name()
        ));
    }

    if manifest.command_words().any(|word| word == poison_option()) {
        page.paragraph(
            "`GLIBC_TUNABLES` makes glibc overwrite memory that is freed or newly allocated. The original build crashes \
             without it. But a smaller version of the source crashed reliably only with it, so the compiler \
             seems to read memory that it has freed or never set. Without the variable, this source may build by luck.",
        );
    }

    let triggers: Vec<String> = manifest.findings.triggers.iter().map(|flag| page.code(flag)).collect();
    if !triggers.is_empty() {
        let listed = triggers.join(", ");
        let without = if triggers.len() == 1 { "Without it" } else { "Without any one of them" };
        page.paragraph(format!("Flags that trigger it: {listed}. {without}, the failure is gone."));
    }
    let tools = if !manifest.libraries().is_empty() {
        "the library from `CUDA_HOME`, which may be a toolkit, a conda prefix or a folder of pip's wheels"
    } else if uses_toolkit(manifest) {
        "CUDA's tools from `CUDA_HOME` or `PATH`"
    } else if uses_rocm(manifest) {
        "the compilers on `PATH`, and with `ROCM_PATH` set to the ROCm of `hipconfig` unless it is set already"
    } else {
        "the compilers on `PATH`"
    };
    page.paragraph(format!(
        "No GPU is needed. `sh repro.sh` runs this, with {tools}. It exits 0 if the failure shows, 1 if the \
         build is clean, and 2 if it cannot tell."
    ));
}

fn test_script(script: &File, page: &mut Page) {
    page.heading("Test");
    page.paragraph(
        "`sh repro.sh` runs this script in a copy of `src/`, and exits 0 if it does, else 1. The script is as its \
         author wrote it, and may name paths of their machine.",
    );
    page.listing(".", script);
}
