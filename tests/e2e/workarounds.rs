//! The report names the trigger in the user's source, and offers patches and options that can be used as they are.

use serde_json::Value;

use crate::project::{Project, assert_contains, assert_lacks, files_under, nvcc};

/// Crashes ptxas 12.0 to 12.2, because nothing uses the result.
const PROBE: &str = r#"#pragma once
inline __device__ void probe(unsigned barrier) {
  unsigned ready;
  asm volatile("{ .reg .pred p; mbarrier.test_wait.acquire.cluster.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
               : "=r"(ready) : "r"(barrier));
}
"#;

/// A project that is built in a folder of its own. The trigger is in a header with CRLF and a byte-order mark.
/// Returns the command, which names the files by their absolute paths, as CMake does.
fn with_trigger_in_header(project: &Project) -> String {
    project.write("include/sync lib/probe.h", format!("\u{feff}{}", PROBE.replace('\n', "\r\n")));
    project.write("src/poll.cu", "#include <sync lib/probe.h>\n__global__ void poll() {\n  probe(0);\n}\n");
    let root = project.path("");
    format!(
        "{} -arch=sm_90 -w -I{1}include -cubin {1}src/poll.cu -o poll.cubin",
        nvcc("lean-12.2"),
        root.display()
    )
}

/// Each link of the chain as `file:line function`.
fn chain(summary: &Value) -> Vec<String> {
    let links = summary["trigger_place"]["chain"].as_array().unwrap();
    let described = |link: &Value| {
        format!("{}:{} {}", link["file"].as_str().unwrap(), link["line"], link["function"].as_str().unwrap())
    };
    links.iter().map(described).collect()
}

#[test]
fn a_patch_for_a_header_applies_in_the_repository_and_stays_at_home() {
    let project = Project::new();
    let command = with_trigger_in_header(&project);
    // The repository starts above the folder in which the command runs.
    project.shell("git init -q ..");
    let sources = files_under(&project.path(""));
    let summary = project.reduce_with_workarounds("--workaround-builds 2", &command);
    assert!(files_under(&project.path("")) == sources);
    assert_eq!(chain(&summary), ["poll.cu:3 the kernel poll", "probe.h:4 probe"]);
    assert_contains(&project.read_bundle("REPORT.md"), &["`probe.h:4`", "workaround.patch"]);
    assert_contains(&project.read_bundle("workaround.patch"), &["\"a/project/include/sync lib/probe.h\""]);
    project.assert_names_no_path();

    project.shell(
        "tar -tzf ../bundle.tar.gz >../listing && grep -q repro.sh ../listing && ! grep patch ../listing",
    );
    project.run("corpus add --corpus ../corpus ../bundle").success();
    assert!(project.path("../corpus/bundle/repro.sh").exists());
    assert!(!project.path("../corpus/bundle/workaround.patch").exists());

    project.shell("cp ../bundle/workaround.patch ../saved.patch");
    // The next run takes the patch for its own, and leaves none that is out of date.
    project.reduce("--no-reduce", &command);
    assert!(!project.bundle().join("workaround.patch").exists());

    project.shell(&format!("(cd .. && git apply saved.patch) && {command}"));
    let patched = project.read("include/sync lib/probe.h");
    assert_eq!(patched.matches('\n').count(), patched.matches("\r\n").count());
}

#[test]
#[ignore = "nightly"]
fn an_anonymized_bundle_has_no_patch_and_names_no_place() {
    let project = Project::new();
    let command = with_trigger_in_header(&project);
    let summary = project.reduce_with_workarounds("--anonymize", &command);
    assert!(summary["trigger_place"].is_null() && summary["patch"].is_null());
    project.assert_bundle_hides("probe");
    project.assert_bundle_hides("poll");
}

#[test]
fn the_line_for_cmake_gets_the_build_through() {
    let project = Project::new();
    // The call is an error unless it is optimised away.
    let source = "__attribute__((error(\"called\"))) void bad(void);\nstatic int zero(void) { return 0; }\n\
                  void step(void) { if (zero()) bad(); }\n";
    project.write("solver/core/step.c", source);
    project.write(
        "solver/CMakeLists.txt",
        "add_library(solver core/step.c)\ntarget_compile_options(solver PRIVATE -O0)\n",
    );
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.18)\nproject(sim C)\nadd_subdirectory(solver)\n",
    );
    project.shell(
        "cmake -B build -DCMAKE_C_COMPILER=gcc -DCMAKE_EXPORT_COMPILE_COMMANDS=ON && ! cmake --build build",
    );

    let options = "--workaround-builds 1 --match 'attribute error' -p build solver/core/step.c";
    let summary = project.reduce_with_workarounds(options, "");
    let mildest = &summary["workarounds"][0];
    assert_eq!(mildest["change"], "Replace -O0 with -O1");
    let line = mildest["cmake"]["line"].as_str().unwrap();
    assert_contains(&project.read_bundle("REPORT.md"), &[line, "defines `solver`"]);
    project.write("solver/CMakeLists.txt", project.read("solver/CMakeLists.txt") + line + "\n");
    project.shell("cmake --build build");
}

#[test]
#[ignore = "nightly"]
fn a_patch_needs_no_repository() {
    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
    let command = project.build_command();
    let summary = project.reduce_with_workarounds("", &command);
    assert_eq!(
        chain(&summary),
        [
            "reset.cu:6 reset",
            "reset.cu:4 submit",
            "reset.cu:3 the kernel run",
            "reset.cu:8 a lambda in reset"
        ]
    );
    let report = project.read_bundle("REPORT.md");
    let (for_the_user, for_the_vendor) = report.split_once("\n---\n").unwrap();
    assert_contains(for_the_user, &["did not cure the reproducer", "`Add -Xptxas -O2`"]);
    assert_lacks(for_the_vendor, &["workaround.patch"]);
    project.shell(&format!("git apply ../bundle/workaround.patch && {command}"));
}

#[test]
#[ignore = "nightly"]
fn the_chain_into_a_library_survives_flattening() {
    let project = Project::of_case("tangled-eigen-map");
    let command = project.build_command();
    let summary = project.reduce_with_workarounds("-j 2 --workaround-builds 2", &command);
    let chain = chain(&summary);
    assert_eq!(chain[0], "moments.cu:26 the kernel moments");
    assert_contains(&chain[1], &["cooperative_groups.h:", "cluster_group::map_shared_rank"]);
    project.shell(&format!("git apply ../bundle/workaround.patch && {command}"));
}
