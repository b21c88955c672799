//! `--run` on CUDA programs. The builds are real. No test has a GPU, so `tests/stand-ins/gpu` takes the place of
//! each run, and a script that of compute-sanitizer. `scripts/test-gpu.sh` runs the same cases on a real card.

use std::process::Command;

use crate::project::{Project, assert_contains, assert_proved, assert_says, fixture, json, nvcc, toolkit};

const CLEAN: &str = "echo '========= ERROR SUMMARY: 0 errors'";

/// Gives the project a `libcuda.so.1`, which the runtime loads at a program's first call of CUDA. It hands the
/// program to the stand-in. `verdict` is the shell code that ends each run of compute-sanitizer.
fn add_stand_ins(project: &Project, verdict: &str) {
    let driver = r#"#include <stdlib.h>
#include <unistd.h>
__attribute__((constructor)) static void run(void) { _exit(system("gpu /proc/$PPID/exe") != 0); }
"#;
    project.write("node/driver.c", driver);
    project.shell("gcc -shared -fPIC node/driver.c -o node/libcuda.so.1");
    std::fs::copy(fixture("tests/stand-ins/gpu"), project.path("node/gpu")).unwrap();
    project.write_script("node/compute-sanitizer", &format!("tool=$2\nshift 4\n\"$@\"\n{verdict}"));
}

fn on_node(project: &Project, line: &str) -> Command {
    let mut command = project.command(line);
    project.with_programs(&mut command, "node").env("LD_LIBRARY_PATH", project.path("node"));
    command
}

#[test]
fn a_missing_gpu_is_named_before_the_program_is_built() {
    let project = Project::of_case("wrong-packed-add");
    let line =
        format!("reduce --run ./pedestal -- {} -arch=sm_90 pedestal.cu -o pedestal", nvcc("cuda-12.9"));
    let assert = project.finish(project.command(&line).env("CUDA_VISIBLE_DEVICES", "")).code(2);
    assert_says(&assert, &["needs a GPU", "--launcher"]);
}

#[test]
#[ignore = "nightly"]
fn the_miscompiled_function_is_called_alone_and_ptxas_is_named() {
    let project = Project::of_case("wrong-packed-add");
    add_stand_ins(&project, CLEAN);
    let build = format!("{} -std=c++17 -O3 -arch=sm_90 pedestal.cu -o pedestal", nvcc("cuda-12.9"));
    let line = format!("reduce -j 2 --json -o ../bundle --run ./pedestal -- {build}");
    let summary = json(&project.finish(&mut on_node(&project, &line)).success());
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 150);
    assert_eq!(summary["failure"]["tool"], "ptxas");
    assert_eq!(project.workarounds(), ["Add -Xptxas -O0"]);
    assert_contains(&project.read_bundle("REPORT.md"), &["Stand-in (sm_90)", "racecheck: clean"]);

    let verify_with =
        |name| project.finish(on_node(&project, "verify ../bundle").env("CUDA_HOME", toolkit(name)));
    verify_with("cuda-12.9").success();
    verify_with("cuda-13.2").code(1);
    let mut without_gpu = project.command("verify ../bundle");
    without_gpu.env("CUDA_HOME", toolkit("cuda-12.9")).env("CUDA_VISIBLE_DEVICES", "");
    assert_says(&project.finish(&mut without_gpu).code(2), &["no suitable GPU"]);
}

#[test]
#[ignore = "nightly"]
fn a_race_that_is_only_a_warning_is_shown_with_its_line() {
    let project = Project::new();
    let kernel =
        "__global__ void fold() {\n  __shared__ int s[64];\n  s[threadIdx.x] += s[threadIdx.x + 1];\n}\n";
    project.write("race.cu", format!("{kernel}int main() {{ fold<<<1, 32>>>(); }}\n"));
    // racecheck names a line only if the program has line information.
    let racecheck = format!(
        r#"[ "$tool" = racecheck ] || {{ {CLEAN}; exit; }}
grep -aq nv_debug_line_sass "$1" && place=' in race.cu:3'
echo "========= Warning: Race reported between Write access at fold()+0x70$place"
echo '========= RACECHECK SUMMARY: 1 hazard displayed (0 errors, 1 warning)'"#
    );
    add_stand_ins(&project, &racecheck);
    let build = format!("{} -arch=sm_90 --no-compress race.cu", nvcc("cuda-12.9"));
    let line = format!("diagnose -j 1 --run ./a.out --right-with=-G -- {build}");
    let assert = project.finish(&mut on_node(&project, &line)).code(1);
    assert_says(&assert, &["a fault of its own", "race.cu:3", "s[threadIdx.x] += s[threadIdx.x + 1];"]);
}
