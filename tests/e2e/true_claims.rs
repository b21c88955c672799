//! What a bundle, a report or a corpus run claims must hold when the user checks it.

use std::process::Command;

use serde_json::Value;

use crate::project::{Project, fixture, json, toolkit};

/// The result of one entry of the project's corpus on one toolkit.
fn run_entry(project: &Project, entry: &str, toolkit: &str, exit_code: i32) -> Value {
    let corpus = fixture("corpus");
    let line = format!("corpus run {entry} --json --corpus {} --toolkit {toolkit}", corpus.display());
    json(&project.run(&line).code(exit_code))["results"][0].clone()
}

#[test]
fn the_script_does_not_ask_for_a_ptxas_that_it_never_runs() {
    let project = Project::of_case("clang-cuda-stackrestore");
    let cuda_path = toolkit("classic-12.0");
    project
        .reduce("--no-reduce", &format!("{} --cuda-path={}", project.build_command(), cuda_path.display()));
    assert!(project.read_bundle("repro.sh").contains("--cuda-path"));

    let mut script = Command::new(project.bundle().join("repro.sh"));
    script.env_remove("CUDA_HOME").env("PATH", "/usr/bin:/bin").env("TMPDIR", project.temporary());
    project.finish(&mut script).success();
}

#[test]
fn an_entry_runs_on_the_targets_folder_of_a_conda_prefix() {
    let project = Project::new();
    let targets = toolkit("cuda-12.0").join("targets").read_dir().unwrap().next().unwrap().unwrap().path();
    let result = run_entry(&project, "ptxas-segv-omp-clang", targets.to_str().unwrap(), 0);
    assert_eq!(result["status"], "still-failing");
}

#[test]
fn an_entry_that_a_present_toolkit_cannot_build_is_an_error() {
    let project = Project::new();
    // clang includes a header of cuRAND, which this conda prefix lacks.
    let result = run_entry(&project, "nvlink-segv-clang-rdc", toolkit("cuda-12.0").to_str().unwrap(), 3);
    assert_eq!(result["status"], "error");
    assert!(result["detail"].as_str().unwrap().contains("curand"), "{result}");

    let tools = toolkit("classic-12.0").join("bin").display().to_string();
    project.shell(&format!("mkdir -p part/bin && cd part/bin && ln -s {tools}/nvcc {tools}/ptxas ."));
    for (entry, missing) in
        [("nvlink-const-overflow", "nvlink"), ("ptxas-segv-mbarrier-wait", "cuda_runtime.h")]
    {
        let result = run_entry(&project, entry, "part", 3);
        assert_eq!(result["status"], "error");
        assert!(result["detail"].as_str().unwrap().contains(missing), "{result}");
    }
}

#[test]
fn an_entry_is_skipped_only_on_a_release_that_it_has_never_been_built_with() {
    let project = Project::new();
    project
        .run(&format!("corpus add {} --name rdc", fixture("corpus/nvlink-segv-clang-rdc").display()))
        .success();
    // clang 15 cannot read the headers of CUDA 13.
    let line = format!("corpus run --json --toolkit {}", toolkit("classic-13.2").display());
    let status = || json(&project.run(&line))["results"][0]["status"].clone();
    assert_eq!(status(), "skipped");
    project.shell(r#"echo '"cuda-13.2" = "passes"' >>corpus/rdc/entry.toml"#);
    assert_eq!(status(), "error");
}
