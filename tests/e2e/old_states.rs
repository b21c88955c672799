//! A run that was saved in any version of the checkpoint's format can still be resumed.
//!
//! Each sample is the `.state` folder of a real run that was killed. The CUDA prelude is not ours
//! to copy, so its tokens and most of its names were taken out, in a way that its release still resumes.
//! `@TC@` stands for the folder of the toolchains. The project's own folder no longer exists.

use std::fs;

use serde_json::Value;

use crate::project::{Project, assert_proved, files_under, fixture, json, toolchains};

#[test]
fn nvcc_before_its_first_query() {
    assert_only_the_barrier_is_left(&resume("state-v1-nvcc-loaded"));
}

#[test]
fn nvcc_in_the_middle_of_the_search() {
    assert_only_the_barrier_is_left(&resume("state-v1-nvcc-searching"));
}

#[test]
fn nvlink_with_one_of_two_units_reduced() {
    let project = resume("state-v1-nvlink");
    let sources = project.sources();
    assert!(sources["red.cu"].contains("__constant__"), "{sources:?}");
    assert!(sources["green.cu"].contains("__constant__"), "{sources:?}");
    assert!(!sources["green.cu"].contains("spare"), "{sources:?}");
}

#[test]
fn a_test_script() {
    for sample in ["state-v1-test", "state-v2-test"] {
        let project = resume(sample);
        let source = project.source();
        assert!(source.contains("keep") && !source.contains("spare"), "{source}");
        assert!(project.read_bundle("test").contains("grep -q keep"));
    }
}

#[test]
fn an_error_that_another_command_must_not_give() {
    for sample in ["state-v1-passes-with", "state-v2-passes-with"] {
        let project = resume(sample);
        let source = project.source();
        assert!(source.contains("row[") && !source.contains("spare"), "{source}");
        project.shell("gcc -fsyntax-only ../bundle/src/a.c");
    }
}

#[test]
fn a_link_with_one_source_in_the_middle_of_its_search() {
    let sources = resume("state-v2-link").sources();
    assert_eq!(sources.len(), 2);
    assert!(sources.values().all(|text| !text.contains("spare")), "{sources:?}");
}

#[test]
#[ignore = "nightly"]
fn a_wrong_result_with_its_slice() {
    let source = resume("state-v2-wrong-result").source();
    assert!(source.contains(">>") && !source.contains("spare"), "{source}");
}

#[test]
fn gcc_offloading() {
    resume("state-v1-unit");
}

#[test]
fn a_host_link() {
    resume("state-v1-link");
}

#[track_caller]
fn assert_only_the_barrier_is_left(project: &Project) {
    let source = project.source();
    assert!(source.contains("mbarrier.test_wait") && !source.contains("spare"), "{source}");
}

/// Resumes a sample to its end, and checks that the result is reduced and proved.
#[track_caller]
fn resume(sample: &str) -> Project {
    let project = Project::new();
    for (path, bytes) in files_under(&fixture("tests/samples").join(sample)) {
        let text = String::from_utf8(bytes).unwrap().replace("@TC@", toolchains().to_str().unwrap());
        let mut state: Value = serde_json::from_str(&text).unwrap();
        update_program_hashes(&mut state);
        project
            .write(&format!("../bundle/.state/{}", path.file_name().unwrap().display()), state.to_string());
    }
    project.write("../bundle/.state/lock", "");

    let summary = json(&project.run("resume --json ../bundle").success());
    assert_proved(&summary, "reduced");
    project
}

/// The distribution may have rebuilt its compilers since the sample was made, and `resume` would
/// refuse them as another toolchain.
fn update_program_hashes(state: &mut Value) {
    let Some(Value::Array(programs)) = state.pointer_mut("/contents/toolchain/programs") else {
        return;
    };
    for program in programs {
        let contents = fs::read(program["path"].as_str().unwrap()).unwrap();
        program["hash"] = blake3::hash(&contents).to_string().into();
    }
}
