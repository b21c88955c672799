//! What a bundle holds, and that it works elsewhere.

use std::process::Command;

use crate::project::{BARRIER, Project, assert_says, files_under, fixture, json, nvcc, toolkit};

fn verify(project: &Project, bundle: &str, toolkit_name: &str) -> assert_cmd::assert::Assert {
    project
        .finish(project.command(&format!("verify {bundle} --json")).env("CUDA_HOME", toolkit(toolkit_name)))
}

#[test]
fn a_bundle_is_whole_and_proves_itself() {
    let project = Project::of_case("ptxas-segv-mbarrier-wait");
    project.reduce("", &project.build_command().replace(" -c ", " -lineinfo -c "));
    let files = files_under(&project.bundle());
    let names: Vec<_> =
        files.keys().map(|path| path.strip_prefix(project.bundle()).unwrap().to_str().unwrap()).collect();
    assert_eq!(names, ["REPORT.md", "manifest.json", "repro.sh", "src/poll.cu", "stage/poll.ptx"]);
    assert!(project.read_bundle("REPORT.md").contains(project.source().trim_end()));
    project.assert_names_no_path();

    assert_eq!((project.repro("classic-12.0"), project.repro("cuda-12.4")), (0, 1));
    assert_eq!(json(&verify(&project, "../bundle.tar.gz", "cuda-12.2").success())["reproduced"], true);
    assert_says(&verify(&project, "../bundle", "cuda-12.4").code(1), &["the build is clean", "12.0.76"]);
    assert_eq!(files_under(&project.bundle()), files);

    let listing =
        Command::new("tar").arg("-tvzf").arg(project.path("../bundle.tar.gz")).output().unwrap().stdout;
    assert_eq!(String::from_utf8(listing).unwrap().matches(" 0/0 ").count(), names.len());

    let stage_command: Vec<String> =
        serde_json::from_value(project.manifest()["stage_command"].clone()).unwrap();
    let assemble = |name: &str| {
        let mut ptxas = Command::new(toolkit(name).join("bin/ptxas"));
        ptxas
            .args(&stage_command[1..])
            .current_dir(project.bundle().join("stage"))
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!((assemble("cuda-12.0"), assemble("cuda-12.4")), (None, Some(0)));
}

#[test]
fn no_reduce_gives_one_standalone_file_without_paths() {
    let project = Project::new();
    project.write(
        "include/poll.h",
        [
            b"// caf\xe9\r\nconst char *where = __FILE__;\r\n",
            format!("#define POLL {BARRIER}\r\n").as_bytes(),
        ]
        .concat(),
    );
    project.write("poll.cu", "#include <poll.h>\n#include <vector>\n__global__ void poll() { POLL }\n");
    let summary = project.reduce(
        "--no-reduce",
        &format!("{} -arch=sm_90 -I{} -c poll.cu", nvcc("cuda-12.0"), project.path("include").display()),
    );
    assert_eq!((&summary["completion"], &summary["proved"]), (&"preprocessed".into(), &true.into()));
    assert!(project.source().contains("class vector") && project.source().contains("\"poll.h\""));
    project.assert_names_no_path();
    std::fs::remove_dir_all(project.path("")).unwrap();
    assert_eq!(project.repro("cuda-12.0"), 0);
}

#[test]
fn an_earlier_bundle_is_replaced_only_if_nobody_changed_it() {
    let project = Project::with_barrier();
    let command = format!("{} -arch=sm_90 -c poll.cu", nvcc("cuda-12.0"));
    project.reduce("--no-reduce", &command);
    project.reduce("", &command);
    assert!(project.source().len() < 200);
    project.write("../bundle/REPORT.md", "my notes");
    project.run(&format!("reduce -o ../bundle -- {command}")).code(2);
    assert_eq!(project.read_bundle("REPORT.md"), "my notes");
}

#[test]
fn a_bundle_of_format_version_1_still_verifies() {
    verify(&Project::new(), fixture("tests/samples/bundle-v1.tar.gz").to_str().unwrap(), "cuda-12.0")
        .success();
}

#[test]
fn verify_tells_another_bug_with_the_same_signal() {
    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
    project.write("poll.cu", format!("__global__ void poll() {{ {BARRIER} }}\n"));
    project.reduce("--no-reduce", &project.build_command().replace("reset.cu", "poll.cu"));
    let barrier = project.manifest()["failure"].clone();
    project.reduce("--no-reduce", &project.build_command());
    let mut manifest = project.manifest();
    manifest["failure"] = barrier;
    project.write("../bundle/manifest.json", manifest.to_string());
    assert_says(
        &verify(&project, "../bundle", "cuda-12.0").code(1),
        &["fails in another way", "stack overflow"],
    );
}
