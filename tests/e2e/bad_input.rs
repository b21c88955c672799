//! Each gets one message with the next step, and nothing is written.

use crate::project::{Project, assert_says, files_under, json, nvcc, toolkit};

#[track_caller]
fn refuses(project: &Project, line: &str, code: i32, cause: &str) {
    let before = files_under(&project.path(""));
    let assert = project.run(line).code(code).stdout("");
    assert_says(&assert, &[cause, "\n  next: "]);
    assert_eq!(files_under(&project.path("")), before);
}

#[test]
fn a_missing_file_compiler_or_database() {
    let project = Project::with_barrier();
    refuses(&project, "reduce", 2, "nothing says what to build");
    refuses(&project, "reduce absent.cu", 2, "cannot read absent.cu");
    refuses(&project, &format!("reduce -- {} -c absent.cu", nvcc("cuda-12.0")), 2, "cannot read absent.cu");
    refuses(&project, "reduce -- ./absent/nvcc -c poll.cu", 2, "cannot find the compiler");
    refuses(&project, "reduce poll.cu -p absent", 2, "cannot read");
    let assert = project.finish(project.command("reduce poll.cu").env("CUDA_HOME", project.path(""))).code(2);
    assert_says(&assert, &["no bin/nvcc", "CUDA_HOME"]);
}

#[test]
fn an_unknown_signature_or_flag() {
    let project = Project::with_barrier();
    refuses(&project, "reduce poll.cu --sig ptxas-explodes", 2, "unknown signature 'ptxas-explodes'");
    refuses(&project, &format!("reduce -- {} -arch=sm_1 -c poll.cu", nvcc("cuda-12.0")), 2, "sm_1");
    let listed = json(&project.run("signatures --json").success());
    assert_eq!(listed["signatures"][0]["name"], "ptxas-sigsegv");
}

#[test]
fn a_command_that_succeeds() {
    refuses(
        &Project::with_barrier(),
        &format!("reduce -- {} -arch=sm_90 -c poll.cu -o poll.o", nvcc("cuda-12.4")),
        1,
        "the command succeeds",
    );
}

#[test]
fn an_ordinary_error_even_one_that_quotes_a_crash() {
    let project = Project::new();
    project.write("a.cu", "static_assert(false, \"internal error: Segmentation fault\");\n");
    let line = format!("reduce -- {} -c a.cu", nvcc("cuda-12.4"));
    refuses(&project, &line, 1, "ordinary compile error");
    assert!(json(&project.run(&line.replace("reduce", "reduce --json")).code(1))["next"].is_string());
}

#[test]
fn a_tool_that_is_killed_is_no_compiler_bug() {
    let project = Project::with_barrier();
    let nvcc = project.toolkit_with_script("classic-12.0", "ptxas", "kill -KILL $$");
    refuses(&project, &format!("reduce -- {nvcc} -arch=sm_90 -c poll.cu"), 2, "stopped from outside");
}

#[test]
fn an_output_place_that_holds_other_things() {
    let project = Project::with_barrier();
    project.write("taken/notes.txt", "mine");
    project.write("packed.tar.gz", "mine");
    let command = format!("-- {} -arch=sm_90 -c poll.cu", nvcc("cuda-12.0"));
    refuses(&project, &format!("reduce -o taken {command}"), 2, "already holds other things");
    refuses(&project, &format!("reduce -o packed {command}"), 2, "packed.tar.gz exists");
    refuses(&project, &format!("reduce -o poll.cu {command}"), 2, "is not a folder");
}

#[test]
fn something_that_is_no_bundle() {
    let project = Project::with_barrier();
    let toolkit = toolkit("cuda-12.0").display().to_string();
    refuses(&project, &format!("verify . --toolkit {toolkit}"), 2, "no manifest.json");
    refuses(&project, &format!("verify poll.cu --toolkit {toolkit}"), 2, "cannot open the bundle");
    project.write("manifest.json", r#"{"format_version": 999}"#);
    refuses(&project, &format!("verify . --toolkit {toolkit}"), 2, "format version 999");
}
