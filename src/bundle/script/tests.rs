//! Checks the quoting of `repro.sh`, and lints a script of each kind.

use std::path::Path;
use std::process::Command;

use super::*;
use crate::bundle::Stored;
use crate::oracle::Odds;

/// The manifest of an entry of the project's corpus.
fn entry(name: &str) -> Manifest {
    Stored::open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(name)).unwrap().manifest
}

fn nvcc_crash_with(change: impl FnOnce(&mut Manifest)) -> Manifest {
    let mut manifest = entry("ptxas-segv-mbarrier-wait");
    change(&mut manifest);
    manifest
}

/// A CUDA program that prints wrong numbers, and whose reference build takes the nvcc of another toolkit.
fn wrong_result() -> Manifest {
    let wrong = serde_json::json!({
        "reference_commands": [[REFERENCE_COMPILER, "a.cu", "-o", "program"]],
        "reference_compiler": { "name": "nvcc", "path": "$CUDA_HOME/bin/nvcc", "version": "13.2.51" },
        "run": "./start.sh build/app",
        "program": "build/app",
        "executable_inputs": ["start.sh"],
        "timeout_seconds": 60,
        "needs_gpu": true,
        "probe_command": ["nvcc", "probe.cu", "-o", "probe"],
        "reference_status": 0,
        "tolerance": 1e-6,
        "ignored_shapes": ["took#ms"],
        "symptom": "It prints other numbers.",
        "stage": "ptxas",
        "caution": "",
        "guilty_files": [],
        "checks": [],
        "is_fully_checked": true,
    });
    nvcc_crash_with(|manifest| manifest.findings.wrong_result = Some(serde_json::from_value(wrong).unwrap()))
}

/// Together, these use every line of the template.
fn each_kind() -> Vec<Manifest> {
    vec![
        entry("ptxas-segv-mbarrier-wait"),
        entry("ptxas-segv-omp-clang"),
        entry("nvlink-const-overflow"),
        entry("gfortran-ice-duplicate-map"),
        wrong_result(),
        nvcc_crash_with(|manifest| manifest.findings.runs = Some(Odds { tried: 9, shown: 3 })),
        nvcc_crash_with(|manifest| manifest.failure.exceeds = Some(Threshold::CpuMilliseconds(4000))),
        nvcc_crash_with(|manifest| manifest.failure.exceeds = Some(Threshold::ResidentBytes(1 << 30))),
        nvcc_crash_with(|manifest| manifest.failure.pattern = Some(r"it's \d+".to_owned())),
        nvcc_crash_with(|manifest| manifest.commands = vec![vec![TEST_SCRIPT.to_owned()]]),
        nvcc_crash_with(|manifest| manifest.commands[0][0] = "amdclang++".to_owned()),
        nvcc_crash_with(|manifest| {
            manifest.commands[0][0] = "nvrtc".to_owned();
            manifest.tools[0].path = format!("{CUDA_HOME}/lib64/libnvrtc.so");
        }),
        nvcc_crash_with(|manifest| {
            manifest.commands[0][0] = "nvc++".to_owned();
            manifest.tools[1].note = Some("from another toolkit".to_owned());
            manifest.signs.status = Some(2);
        }),
    ]
}

#[test]
#[ignore = "needs shellcheck; .ci/run runs it"]
fn shellcheck_accepts_a_script_of_each_kind() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for manifest in each_kind() {
        std::fs::write(&file, render(&manifest)).unwrap();
        let lint = Command::new("shellcheck").arg(file.path()).output().expect("shellcheck is installed");
        assert!(lint.status.success(), "{}", String::from_utf8_lossy(&lint.stdout));
    }
}

#[test]
fn the_kinds_cover_the_template() {
    let scripts: String = each_kind().iter().map(render).collect();
    for line in include_str!("../repro.sh.jinja").lines() {
        let fixed_start = line.split('{').next().unwrap_or_default();
        assert!(scripts.contains(fixed_start), "no kind of script has the line: {line}");
    }
}

#[test]
fn the_users_text_stays_text() {
    let text = "$(id) {{ 1 }} it's";
    let script = render(&nvcc_crash_with(|manifest| {
        manifest.failure.message = Some(text.to_owned());
        manifest.signs.phrases = vec![text.to_owned(), "b".to_owned()];
    }));
    assert!(script.contains(r"set -- '$(id) {{ 1 }} it'\''s' b"), "{script}");
    assert!(script.ends_with("'ptxas was killed by SIGSEGV ($(id) {{ 1 }} it'\\''s)'\n"), "{script}");
}

#[test]
fn only_the_toolkit_is_expanded() {
    let words = ["cc", "--cuda-path=$CUDA_HOME", "-DX=$CUDA_HOME", "--cuda-path=$CUDA_HOME`id`"];
    assert_eq!(
        command_line(&words.map(String::from)),
        "cc --cuda-path=\"$CUDA_HOME\" '-DX=$CUDA_HOME' '--cuda-path=$CUDA_HOME`id`'"
    );
}
