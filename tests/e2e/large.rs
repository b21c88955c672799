//! Programs on real libraries, of up to a million and a half tokens after preprocessing.

use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;

use crate::project::{Project, assert_contains, assert_lacks, assert_proved, nvcc, stderr, strings};

/// What the reduction of a case under nvcc must reach.
struct Goal {
    fails_on: &'static str,
    fixed_in: &'static str,
    most_tokens: u64,
}

#[test]
#[ignore = "nightly"]
fn libcudacxx() {
    reduce_under_nvcc(
        "large-libcudacxx",
        Goal { fails_on: "cuda-12.2", fixed_in: "cuda-12.4", most_tokens: 40 },
    );
}

#[test]
#[ignore = "nightly"]
fn thrust() {
    let project = Project::of_case("large-thrust");
    let summary = project.reduce_with_workarounds("", &project.build_command());
    assert_reaches(
        &project,
        &summary,
        Goal { fails_on: "cuda-12.0", fixed_in: "cuda-12.2", most_tokens: 40 },
    );
    assert_contains(&project.read_bundle("stage/swarm.ptx"), &["inlined_at"]);
    assert_contains(&project.read_bundle("REPORT.md"), &["Flags that trigger it: `-lineinfo`."]);
    assert_eq!(project.workarounds()[0], "Drop -lineinfo");
    assert_contains(&project.read_bundle("REPORT.md"), &["The likeliest trigger is `swarm.cpp:27`"]);

    // The project has been deleted by now, so the patch goes onto another copy.
    let copy = Project::of_case("large-thrust");
    copy.write("../workaround.patch", project.read_bundle("workaround.patch"));
    copy.shell(&format!("git apply ../workaround.patch && {}", copy.build_command()));
}

#[test]
#[ignore = "nightly"]
fn eigen() {
    let goal = Goal { fails_on: "cuda-12.2", fixed_in: "cuda-12.4", most_tokens: 40 };
    assert_contains(&reduce_under_nvcc("large-eigen", goal).source(), &["mbarrier.test_wait"]);
}

#[test]
#[ignore = "nightly"]
fn cute() {
    let goal = Goal { fails_on: "cuda-12.4", fixed_in: "cuda-12.9", most_tokens: 90 };
    assert_contains(&reduce_under_nvcc("large-cute", goal).source(), &["wgmma.mma_async"]);
}

#[test]
#[ignore = "nightly"]
fn cub() {
    reduce_under_nvcc("large-cub", Goal { fails_on: "cuda-13.2", fixed_in: "cuda-12.9", most_tokens: 150 });
}

#[test]
#[ignore = "nightly"]
fn boost() {
    reduce_under_nvcc("large-boost", Goal { fails_on: "cuda-12.4", fixed_in: "cuda-13.2", most_tokens: 70 });
}

#[test]
#[ignore = "nightly"]
fn clang_cuda() {
    reduce_under_another_driver("large-clang-cuda", "clang-ice");
}

#[test]
#[ignore = "nightly"]
fn clang_openmp() {
    reduce_under_another_driver("large-clang-omp", "clang-ice");
}

#[test]
#[ignore = "nightly"]
fn gcc_offload() {
    reduce_under_another_driver("large-gcc-offload", "gcc-offload-error");
}

#[track_caller]
fn reduce_under_nvcc(case: &str, goal: Goal) -> Project {
    let project = Project::of_case(case);
    let summary = project.reduce("", &project.build_command());
    assert_reaches(&project, &summary, goal);
    project
}

#[track_caller]
fn assert_reaches(project: &Project, summary: &Value, goal: Goal) {
    assert!(summary["input_tokens"].as_u64().unwrap() > 700_000);
    project.assert_at_most_tokens(summary, goal.most_tokens);
    assert_lacks(&project.source(), &["#", "__attribute__"]);
    project.delete();
    project.assert_fails_and_is_fixed(goal.fails_on, goal.fixed_in);

    // The result is valid code: the release with the fix builds it, and sees no undefined behaviour.
    let words = strings(&project.manifest()["commands"][0]);
    let mut fixed = Command::new(nvcc(goal.fixed_in));
    fixed.args(&words[1..]).args(["-o", "../output"]).current_dir(project.bundle().join("src"));
    let warnings = stderr(&fixed.assert().success());
    assert_lacks(&warnings, &["used before its value", "missing return"]);
}

#[track_caller]
fn reduce_under_another_driver(case: &str, signature: &str) {
    let project = Project::of_case(case);
    let summary = project.reduce("", &project.build_command());
    assert_eq!(summary["signature"], signature);
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 100);
    project.delete();
    assert_eq!(project.repro("classic-12.0"), 0);
}
