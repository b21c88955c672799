//! Failures that the user describes: by a pattern, a threshold or a second command.
//! `tests/quick` has those that need only gcc.

use crate::project::{Project, assert_contains, assert_lacks, assert_says, nvcc, ptxas, toolkit};

const ENDLESS_LOOP: &str = "\
constexpr long spin() { for (long n = 0;; ++n) for (int i = 0; i < 100000; ++i) {} }
constexpr long value = spin();
";

const HUGE_ARRAY: &str = "\
struct Cell { int v; constexpr Cell() : v(1) {} };
constexpr int fill() { int a[90000000] = {}; for (int &v : a) v = 1; return 0; }
constexpr int value = fill();
";

const HANG_OPTIONS: &str = "--sig hang --threshold 1s --tool cc1plus";
const MEMORY_OPTIONS: &str = "--sig memory --threshold 300M";

/// With these limits, g++ evaluates a constant for as long as it takes.
const PATIENT_GXX: &str =
    "g++ -std=c++17 -fconstexpr-ops-limit=1000000000000 -fconstexpr-loop-limit=2000000000 -c a.cpp";

#[test]
fn source_that_a_diagnostic_quotes_does_not_match() {
    let project = Project::new();
    project.write("a.cu", "int f() { return 1 << 40; } // needle\n");
    for compiler in ["g++ -x c++", "clang++-15 -x c++", &nvcc("lean-12.4")] {
        project.run(&format!("diagnose --match 'shift count' -- {compiler} -c a.cu")).success();
        let assert = project.run(&format!("diagnose --tries 1 --match needle -- {compiler} -c a.cu")).code(1);
        assert_says(&assert, &["no line"]);
    }
}

#[test]
#[ignore = "nightly"]
fn a_message_of_ptxas_under_nvcc() {
    let source = "\
#include <map>
__global__ void k(int *p) { volatile int a[64]; a[p[1]] = 1; *p = a[*p]; }
__global__ void other() {}
";
    let project = Project::new();
    project.write("k.cu", source);
    let command = format!("{} -Xptxas -v -c k.cu", nvcc("lean-12.4"));
    let summary = project.reduce(r"--match '[1-9]\d* bytes stack frame'", &command);
    project.assert_at_most_tokens(&summary, 50);
    assert_eq!(project.repro("cuda-12.4"), 0);
}

#[test]
#[ignore = "nightly"]
fn an_error_of_clang_counts_while_nvcc_accepts_the_file() {
    let project = Project::of_case("extern-shared-scalar");
    let home = toolkit("classic-12.0").display().to_string();
    let failing =
        format!("clang++-15 --offload-arch=sm_80 --cuda-path={home} -Wno-unknown-cuda-version -c norm.cu");
    let accepting = format!("{home}/bin/nvcc -arch=sm_80 -rdc=true -c");
    project.run(&format!("reduce -- {failing}")).code(1);

    let options = format!("--passes-with '{accepting} {}'", project.path("norm.cu").display());
    let summary = project.reduce(&options, &failing);
    assert_eq!(summary["signature"], "compile-error");
    project.assert_at_most_tokens(&summary, 12);
    assert_contains(&project.source(), &["extern __shared__"]);
    project.assert_names_no_path();
    project.verify("classic-12.0").success();
    project.shell(&format!("{accepting} ../bundle/src/norm.cu"));
}

#[test]
fn a_hang_and_a_blow_up_are_diagnosed() {
    for (options, trigger) in [(HANG_OPTIONS, ENDLESS_LOOP), (MEMORY_OPTIONS, HUGE_ARRAY)] {
        let project = Project::new();
        project.write("a.cpp", trigger);
        assert_eq!(project.diagnose(&format!("{options} -- {PATIENT_GXX}"))["failure"]["tool"], "cc1plus");
    }
}

#[test]
#[ignore = "nightly"]
fn a_hang_of_the_real_compiler_is_reduced() {
    reduce_past_a_threshold(HANG_OPTIONS, ENDLESS_LOOP, "spin");
}

#[test]
#[ignore = "nightly"]
fn a_blow_up_of_the_real_compiler_is_reduced() {
    reduce_past_a_threshold(MEMORY_OPTIONS, HUGE_ARRAY, "fill");
}

fn reduce_past_a_threshold(options: &str, trigger: &str, guilty_function: &str) {
    let project = Project::new();
    project.write("a.cpp", format!("int unrelated(int n) {{ return n + 1; }}\n{trigger}"));
    let summary = project.reduce(&format!("-j 2 {options} --time-limit 20s"), PATIENT_GXX);
    assert_eq!(summary["failure"]["tool"], "cc1plus");
    assert_eq!(summary["proved"], true);
    assert_contains(&project.source(), &[guilty_function]);
    assert_lacks(&project.source(), &["unrelated"]);

    project.write("../bundle/src/a.cpp", "int unrelated;\n");
    assert_eq!(project.repro_without_cuda(), 1);
    project.run(&format!("diagnose {options} -- g++ -c ../bundle/src/a.cpp")).code(1);
}

#[test]
fn a_cap_on_address_space_is_no_compiler_bug() {
    let project = Project::new();
    project.write("k.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }\n");
    project.write_script("bin/ptxas", &format!("ulimit -v 30000\nexec {} \"$@\"", ptxas("cuda-12.9")));
    project.run("reduce -- bin/ptxas -arch=sm_80 k.ptx").code(2);
}
