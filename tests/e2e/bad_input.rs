//! Bad input gets one message with the next step, and nothing is written.

use crate::project::{Project, assert_says, barrier_command, files_under, json, nvcc, toolkit};

#[track_caller]
fn assert_refused(project: &Project, line: &str, code: i32, cause: &str) {
    let before = files_under(&project.path(""));
    let assert = project.run(line).code(code).stdout("");
    assert_says(&assert, &[cause, "\n  next: "]);
    assert_eq!(files_under(&project.path("")), before);
}

#[test]
fn a_missing_file_compiler_or_database() {
    let project = Project::with_barrier();
    assert_refused(&project, "reduce", 2, "nothing says what to build");
    assert_refused(&project, "reduce absent.cu", 2, "cannot read absent.cu");
    let line = format!("reduce -- {} -c absent.cu", nvcc("lean-12.0"));
    assert_refused(&project, &line, 2, "cannot read absent.cu");
    assert_refused(&project, "reduce -- ./absent/nvcc -c poll.cu", 2, "cannot find the compiler");
    assert_refused(&project, "reduce poll.cu -p absent", 2, "cannot read");
    let assert = project.finish(project.command("reduce poll.cu").env("CUDA_HOME", project.path(""))).code(2);
    assert_says(&assert, &["no bin/nvcc", "CUDA_HOME"]);
}

#[test]
fn an_unknown_signature_or_flag() {
    let project = Project::with_barrier();
    assert_refused(&project, "reduce poll.cu --sig ptxas-explodes", 2, "unknown signature 'ptxas-explodes'");
    let line = format!("reduce -- {} -arch=sm_1 -c poll.cu", nvcc("lean-12.0"));
    assert_refused(&project, &line, 2, "sm_1");
    let listed = json(&project.run("signatures --json").success());
    assert_eq!(listed["signatures"][0]["name"], "ptxas-sigsegv");
}

#[test]
fn a_command_that_succeeds() {
    let line = format!("reduce --tries 2 -- {} -arch=sm_90 -c poll.cu -o poll.o", nvcc("lean-12.4"));
    assert_refused(&Project::with_barrier(), &line, 1, "the command succeeds");
}

#[test]
fn an_ordinary_error_even_one_that_quotes_a_crash() {
    let project = Project::new();
    project.write("a.cu", "static_assert(false, \"internal error: Segmentation fault\");\n");
    let command = format!("{} -c a.cu", nvcc("lean-12.4"));
    assert_refused(&project, &format!("reduce -- {command}"), 1, "ordinary compile error");
    let refusal = json(&project.run(&format!("reduce --json -- {command}")).code(1));
    assert!(refusal["next"].is_string());
}

#[test]
fn a_tool_that_is_killed_is_no_compiler_bug() {
    let project = Project::with_barrier();
    let nvcc = project.toolkit_with_script("lean-12.0", "ptxas", "kill -KILL $$");
    assert_refused(&project, &format!("reduce -- {nvcc} -arch=sm_90 -c poll.cu"), 2, "stopped from outside");
}

#[test]
fn an_output_place_that_holds_other_things() {
    let project = Project::with_barrier();
    project.write("taken/notes.txt", "mine");
    project.write("packed.tar.gz", "mine");
    for (output, cause) in [
        ("taken", "already holds other things"),
        ("packed", "packed.tar.gz exists"),
        ("poll.cu", "is not a folder"),
    ] {
        assert_refused(&project, &format!("reduce -o {output} -- {}", barrier_command()), 2, cause);
    }
}

#[test]
fn something_that_is_no_bundle() {
    let project = Project::with_barrier();
    let toolkit = toolkit("cuda-12.0").display().to_string();
    assert_refused(&project, &format!("verify . --toolkit {toolkit}"), 2, "no manifest.json");
    assert_refused(&project, &format!("verify poll.cu --toolkit {toolkit}"), 2, "cannot open the bundle");
    project.write("manifest.json", r#"{"format_version": 999}"#);
    assert_refused(&project, &format!("verify . --toolkit {toolkit}"), 2, "format version 999");
}
