//! The result shows the user's bug, whichever tool has it, and no other.

use serde_json::json;

use crate::project::{
    BARRIER, Project, assert_contains, assert_lacks, assert_says, barrier_command, json, nvcc, ptxas, strings,
};

#[test]
fn keeps_the_barrier_bug_and_not_the_one_behind_it() {
    let project = Project::of_case("ptxas-segv-pair-12.0");
    let summary = project.reduce("--sig ptxas-sigsegv", &project.build_command());
    assert_contains(&project.source(), &["mbarrier.test_wait"]);
    assert_eq!(summary["failure"]["site"]["kind"], "function");
    assert_eq!(strings(&summary["commands"][0]), ["nvcc", "-arch=sm_90", "-cubin", "both.cu"]);
}

#[test]
#[ignore = "nightly"]
fn reduces_a_crash_of_cicc_in_the_classic_layout() {
    let project = Project::of_case("cicc-segv-cluster-pointer");
    let summary = project.reduce("", &project.build_command().replace("cuda-13.2", "classic-13.2"));
    assert_eq!(summary["signature"], "cicc-sigsegv");
    project.assert_at_most_tokens(&summary, 100);
    project.assert_fails_and_is_fixed("cuda-13.2", "cuda-12.9");
}

#[test]
fn reduces_an_assertion_of_the_front_end_to_valid_code() {
    let project = Project::of_case("cudafe-abort-many-auto-params");
    let summary = project.reduce("", &project.lean_build_command());
    assert_eq!(summary["signature"], "cudafe-abort");
    project.assert_at_most_tokens(&summary, 70);
    assert_eq!(project.repro("cuda-12.9"), 0);
    project.assert_fails_and_is_fixed("cuda-12.4", "cuda-13.2");
}

#[test]
#[ignore = "nightly"]
fn finds_a_librarys_declaration_that_nothing_uses() {
    let project = Project::of_case("cudafe-abort-many-auto-params");
    let case = project.read("blend.cu");
    let (library, _) = case.split_once("__global__").unwrap();
    project.write("../library/stencil.h", format!("#include <map>\n{library}\n#include <vector>\n"));
    project.write("blend.cu", "#include <stencil.h>\n__global__ void k() {}\n");

    let command = format!("{} -I{}", project.build_command(), project.path("../library").display());
    project.assert_at_most_tokens(&project.reduce("", &command), 70);
    project.assert_fails_and_is_fixed("cuda-12.4", "cuda-13.2");
}

/// This stands in for a ptxas that reads memory which it has not set. What it finds decides where it crashes.
const READS_UNSET_MEMORY: &str = "\
#include <stdlib.h>
void on_zero(void) { *(volatile int *)0 = 1; }
void on_junk(void) { *(volatile int *)0 = 2; }
int main(void) {
  char *unset = malloc(50000);
  if (unset[20000]) on_junk();
  on_zero();
}
";

#[test]
fn a_fault_site_that_depends_on_unset_memory_is_found_again() {
    let project = Project::with_barrier();
    project.write("fault.c", READS_UNSET_MEMORY);
    project.shell("gcc fault.c -o ptxas");
    let fault = format!(
        r#"for word; do
          case $word in *.ptx) grep -q mbarrier "$word" && exec '{}' ;; esac
        done
        exec "$real" "$@""#,
        project.path("ptxas").display()
    );
    let nvcc = project.toolkit_with_script("lean-12.4", "ptxas", &fault);
    let line = format!(
        "reduce --json --no-reduce --no-workarounds -o ../bundle -- {nvcc} -arch=sm_90 -cubin poll.cu"
    );
    let summary = json(&project.finish(project.command(&line).env("MALLOC_PERTURB_", "1")).success());
    assert_eq!(summary["failure"]["site"]["kind"], "function");

    // Without the variable, the memory holds zeros.
    project.run("verify ../bundle --toolkit ../toolkit").success();
}

#[test]
fn refuses_another_tools_crash_and_names_its_signature() {
    let project = Project::of_case("cicc-segv-cluster-pointer");
    let assert = project.run(&format!("reduce --sig ptxas-sigsegv -- {}", project.build_command())).code(1);
    assert_says(&assert, &["not with ptxas-sigsegv", "cicc was killed by SIGSEGV", "--sig cicc-sigsegv"]);
    assert!(!project.path("gather-repro").exists());
}

#[test]
fn never_pins_the_place_of_a_stack_overflow() {
    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
    let diagnosis = project.diagnose(&format!("-- {}", project.lean_build_command()));
    assert_eq!(diagnosis["failure"]["site"], json!({ "kind": "stack-overflow" }));
}

#[test]
fn finds_the_caller_of_a_null_function() {
    let project = Project::of_case("ptxas-segv-wgmma-const-desc");
    let diagnosis = project.diagnose(&format!("-- {}", project.lean_build_command()));
    assert_eq!(diagnosis["failure"]["site"]["module"], "ptxas");
}

#[test]
fn keeps_only_the_architecture_that_fails() {
    let project = Project::new();
    project.write(
        "poll.cu",
        format!("__global__ void poll() {{\n#if __CUDA_ARCH__ >= 900\n{BARRIER}\n#endif\n}}\n"),
    );
    let architectures = "-t2 -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90";
    let summary = project.reduce("--no-reduce", &format!("{} {architectures} -c poll.cu", nvcc("lean-12.0")));
    assert_eq!(strings(&summary["commands"][0]), ["nvcc", "-arch=sm_90", "-cubin", "poll.cup"]);
}

#[test]
fn refuses_a_failure_that_an_empty_kernel_shows_too() {
    let project = Project::with_barrier();
    // The real ptxas 12.0 segfaults on PTX from a newer toolkit.
    let old_ptxas = format!("exec {} \"$@\"", ptxas("cuda-12.0"));
    let nvcc = project.toolkit_with_script("classic-13.2", "ptxas", &old_ptxas);
    let assert = project.run(&format!("reduce -- {nvcc} -arch=sm_90 -cubin poll.cu")).code(2);
    assert_says(&assert, &["the set-up is at fault", "Unsupported .version"]);
}

#[test]
fn works_where_ptrace_is_denied() {
    let project = Project::with_barrier();
    let line = format!("reduce --json --no-reduce -o ../bundle -- {}", barrier_command());
    let summary = json(&project.finish(project.command(&line).env("OFFREPRO_NO_PTRACE", "1")).success());
    assert_eq!(summary["signature"], "ptxas-sigsegv");
    assert!(summary["failure"]["site"].is_null());
    assert_eq!(project.repro("lean-12.0"), 0);
}

#[test]
fn never_returns_more_than_the_sources_hold() {
    let project = Project::new();
    // The injected fault needs 256 stores, which four nested macros make.
    let fault = r#"for word; do
          case $word in *.ptx) [ "$(grep -c st.volatile "$word")" -ge 256 ] && kill -SEGV $$ ;; esac
        done
        exit 0"#;
    let nvcc = project.toolkit_with_script("lean-12.0", "ptxas", fault);
    project.write("four.h", "#pragma once\n#define FOUR(x) x x x x\n");
    let source =
        "#include \"four.h\"\n__global__ void many(volatile int *p) { FOUR(FOUR(FOUR(FOUR(*p = 0;)))) }\n";
    project.write("many.cu", source);

    project.assert_at_most_tokens(&project.reduce("", &format!("{nvcc} -cubin many.cu")), 45);
    assert_contains(&project.source(), &["#define FOUR"]);
    assert_lacks(&project.source(), &["#include"]);
}
