//! What a bundle holds, and that it works elsewhere.

use std::process::Command;

use assert_cmd::assert::{Assert, OutputAssertExt};

use crate::project::{
    BARRIER, Project, assert_contains, assert_proved, assert_says, barrier_command, files_under, fixture,
    json, nvcc, ptxas, stdout, strings, toolkit,
};

fn verify(project: &Project, bundle: &str, toolkit_name: &str) -> Assert {
    let mut command = project.command(&format!("verify {bundle} --json"));
    project.finish(command.env("CUDA_HOME", toolkit(toolkit_name)))
}

/// Runs a toolkit's ptxas on the PTX of `stage/`. Returns its exit code, or `None` if it crashes.
fn assemble_stage(project: &Project, toolkit_name: &str) -> Option<i32> {
    let words = strings(&project.manifest()["stage_command"]);
    let mut command = Command::new(ptxas(toolkit_name));
    command.args(&words[1..]).current_dir(project.bundle().join("stage"));
    command.output().unwrap().status.code()
}

#[test]
fn a_bundle_is_whole_and_proves_itself() {
    let project = Project::of_case("ptxas-segv-mbarrier-wait");
    project.reduce("-j 2", &project.build_command().replace(" -c ", " -lineinfo -c "));
    let files = files_under(&project.bundle());
    let names: Vec<_> =
        files.keys().map(|path| path.strip_prefix(project.bundle()).unwrap().to_str().unwrap()).collect();
    assert_eq!(names, ["REPORT.md", "manifest.json", "repro.sh", "src/poll.cu", "stage/poll.ptx"]);
    assert_contains(&project.read_bundle("REPORT.md"), &[project.source().trim_end()]);
    project.assert_names_no_path();

    project.assert_fails_and_is_fixed("classic-12.0", "cuda-12.4");
    assert_eq!(json(&verify(&project, "../bundle.tar.gz", "cuda-12.2").success())["reproduced"], true);
    assert_says(&verify(&project, "../bundle", "cuda-12.4").code(1), &["the build is clean", "12.0.76"]);
    assert_eq!(files_under(&project.bundle()), files);

    // The tarball does not tell who made it: every file belongs to user 0 and group 0.
    let listing = Command::new("tar").arg("-tvzf").arg(project.path("../bundle.tar.gz")).assert().success();
    assert_eq!(stdout(&listing).matches(" 0/0 ").count(), names.len());

    assert_eq!(assemble_stage(&project, "cuda-12.0"), None);
    assert_eq!(assemble_stage(&project, "cuda-12.4"), Some(0));
}

#[test]
fn no_reduce_gives_one_standalone_file_without_paths() {
    let project = Project::new();
    let latin_1_start = b"// caf\xe9\r\nconst char *where = __FILE__;\r\n";
    let definition = format!("#define POLL {BARRIER}\r\n");
    project.write("include/poll.h", [latin_1_start, definition.as_bytes()].concat());
    project.write("poll.cu", "#include <poll.h>\n#include <vector>\n__global__ void poll() { POLL }\n");
    let command =
        format!("{} -arch=sm_90 -I{} -c poll.cu", nvcc("cuda-12.0"), project.path("include").display());

    assert_proved(&project.reduce("--no-reduce", &command), "preprocessed");
    assert_contains(&project.source(), &["class vector", "\"poll.h\""]);
    project.assert_names_no_path();
    project.delete();
    assert_eq!(project.repro("cuda-12.0"), 0);
}

#[test]
fn an_earlier_bundle_is_replaced_only_if_nobody_changed_it() {
    let project = Project::with_barrier();
    let command = barrier_command();
    project.reduce("--no-reduce", &command);
    project.write("poll.cu", project.read("poll.cu").replace("poll", "second_version"));
    project.reduce("--no-reduce", &command);
    assert_contains(&project.source(), &["second_version"]);

    project.write("../bundle/REPORT.md", "my notes");
    project.run(&format!("reduce -o ../bundle -- {command}")).code(2);
    assert_eq!(project.read_bundle("REPORT.md"), "my notes");
}

#[test]
fn a_bundle_of_format_version_1_still_verifies() {
    let sample = fixture("tests/samples/bundle-v1.tar.gz");
    verify(&Project::new(), sample.to_str().unwrap(), "cuda-12.0").success();
}

#[test]
fn verify_tells_another_bug_with_the_same_signal() {
    let barrier = Project::with_barrier();
    barrier.reduce("--no-reduce", &barrier_command());

    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
    project.reduce("--no-reduce", &project.lean_build_command());
    let mut manifest = project.manifest();
    manifest["failure"] = barrier.manifest()["failure"].clone();
    project.write("../bundle/manifest.json", manifest.to_string());
    let assert = verify(&project, "../bundle", "lean-12.0").code(1);
    assert_says(&assert, &["fails in another way", "stack overflow"]);
}
