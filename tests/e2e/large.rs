//! Units of about a million tokens.

use std::process::Command;

use crate::project::{Project, toolkit};

fn reduces(case: &str, fails_on: &str, fixed_in: &str, most_tokens: u64) -> Project {
    let project = Project::of_case(case);
    let summary = project.reduce_with_workarounds(
        if case == "large-thrust" { "" } else { "--no-workarounds" },
        &project.build_command(),
    );
    let source = project.source();
    assert!(summary["input_tokens"].as_u64().unwrap() > 700_000);
    assert!(summary["tokens"].as_u64().unwrap() <= most_tokens, "{source}");
    assert!(!source.contains('#') && !source.contains("__attribute__"), "{source}");
    std::fs::remove_dir_all(project.path("")).unwrap();
    assert_eq!((project.repro(fails_on), project.repro(fixed_in)), (0, 1), "{source}");

    let command: Vec<String> = serde_json::from_value(project.manifest()["commands"][0].clone()).unwrap();
    let mut fixed = Command::new(toolkit(fixed_in).join("bin/nvcc"));
    let output = fixed
        .args(&command[1..])
        .args(["-o", "../output"])
        .current_dir(project.bundle().join("src"))
        .output()
        .unwrap();
    let warnings = String::from_utf8_lossy(&output.stderr);
    assert!(
        !warnings.contains("used before its value") && !warnings.contains("missing return"),
        "{warnings}"
    );
    project
}

#[test]
fn thrust() {
    let project = reduces("large-thrust", "cuda-12.0", "cuda-12.2", 120);
    assert!(project.read_bundle("stage/swarm.ptx").contains("inlined_at"));
    assert!(project.read_bundle("REPORT.md").contains("Flags that trigger it: `-lineinfo`."));
    assert_eq!(project.workarounds()[0], "Drop -lineinfo");
}

#[test]
fn eigen() {
    assert!(reduces("large-eigen", "cuda-12.2", "cuda-12.4", 40).source().contains("mbarrier.test_wait"));
}

#[test]
fn cute() {
    assert!(reduces("large-cute", "cuda-12.4", "cuda-12.9", 90).source().contains("wgmma.mma_async"));
}

#[test]
fn cub() {
    reduces("large-cub", "cuda-13.2", "cuda-12.9", 150);
}

#[test]
fn libcudacxx() {
    reduces("large-libcudacxx", "cuda-12.2", "cuda-12.4", 40);
}

#[test]
fn boost() {
    reduces("large-boost", "cuda-12.4", "cuda-13.2", 70);
}
