//! Programs that build, and then give a wrong result: `--run`. These tests run real programs on the host.

use nix::sys::signal::Signal;

use crate::project::{
    Project, assert_contains, assert_lacks, assert_proved, assert_says, files_under, json, stdout, toolchains,
};
use crate::running::{Running, wait_until};

/// gcc 12.2 miscompiles this function at `-O2`, for an amount above 8.
const SPREAD: &str = "unsigned char spread(unsigned char byte, unsigned amount) {
  unsigned wide = byte;
  return (wide << amount) | (wide >> (-amount & 7));
}
";

/// Holds `a.c`, in which `main` has these statements.
fn project_with(statements: &str) -> Project {
    let project = Project::new();
    let headers = "#include <stdio.h>\n#include <unistd.h>\nvolatile unsigned secret_amount = 12;\n";
    project.write("a.c", format!("{headers}{SPREAD}int main(void) {{\n{statements}\n}}\n"));
    project
}

const PRINT_SPREAD: &str = r#"printf("%d\n", spread(101, secret_amount));"#;

#[test]
fn a_miscompile_in_one_of_three_files_gives_a_bundle_that_compares_both_builds() {
    let project = Project::of_case("wrong-host-rotate");
    let summary = project.reduce("--no-reduce --run './scramble keys.txt' --build make", "");
    assert_proved(&summary, "preprocessed");
    assert_eq!(summary["wrong_result"]["guilty_files"], serde_json::json!(["spread.c"]));
    assert_eq!(project.workarounds(), ["Replace -O2 with -O0"]);
    let results = ["expected: checksum 1675178878", "observed: checksum 4142547864", "UBSan and ASan: clean"];
    assert_contains(&project.read_bundle("REPORT.md"), &results);
    project.assert_names_no_path();

    project.delete();
    assert_eq!(project.repro_without_cuda(), 0);
    std::fs::write(project.bundle().join("src/keys.txt"), "1 2 3").unwrap();
    assert_eq!(project.repro_without_cuda(), 1);
}

#[test]
fn an_overflow_of_the_programs_own_is_shown_with_its_line() {
    let project = Project::of_case("wrong-host-own-overflow");
    let assert =
        project.run("reduce -j 1 --run ./cells -- clang++-19 -std=c++17 -O2 cells.cpp -o cells").code(1);
    assert_says(&assert, &["a fault of its own", "cells.cpp:7", "signed integer overflow"]);
    assert_eq!(files_under(&project.path("")).len(), 2, "the user's folder has changed");
}

#[test]
fn output_that_changes_from_run_to_run_and_builds_that_agree_are_named() {
    let varying = project_with(r#"printf("%d\n", getpid());"#);
    let assert = varying.run("diagnose -j 1 --run ./a.out --right-with=-O0 -- gcc -O2 a.c").code(1);
    assert_says(&assert, &["changes from run to run"]);

    let agreeing = project_with(r#"puts("1");"#);
    let assert =
        agreeing.run("diagnose -j 1 --run ./a.out --right-with 'gcc -O0 a.c' -- gcc -O2 a.c").code(1);
    assert_says(&assert, &["the builds agree"]);
}

#[test]
fn a_difference_in_rounding_is_allowed_and_a_tolerance_hides_it() {
    let project = project_with(r#"float a = secret_amount / 7.f; printf("%.9f\n", a + 100 - 100);"#);
    let summary = project.reduce("--no-reduce --run ./a.out", "gcc -O2 -ffast-math a.c");
    assert_eq!(summary["wrong_result"]["allowed_by"], "-ffast-math");
    assert_contains(&project.read_bundle("REPORT.md"), &["no report for a vendor"]);
    assert!(!project.bundle().join("REPORT.txt").exists());

    let line =
        "diagnose -j 1 --run ./a.out --tolerance 1e-4 --right-with 'gcc -O2 a.c' -- gcc -O2 -ffast-math a.c";
    assert_says(&project.run(line).code(1), &["the builds agree"]);
}

#[test]
#[ignore = "nightly"]
fn a_reduced_miscompile_resumes_and_serves_verify_matrix_and_corpus() {
    let project = project_with(&format!(r#"printf("took %d ms\n", getpid()); {PRINT_SPREAD}"#));
    let run = Running::start(
        &mut project.command("reduce -j 1 --stats --anonymize -o ../bundle --run ./a.out -- gcc -O2 a.c"),
    );
    wait_until("there is a gain", || !run.saved_sizes().is_empty());
    run.stop(Signal::SIGKILL);
    project.shell("rm a.c");

    let summary = json(&project.run("resume --json ../bundle").success());
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 80);
    project.assert_bundle_hides("secret_amount");
    assert_lacks(&project.source(), &["getpid"]);

    project.run("verify ../bundle.tar.gz").success();
    project.write_script(
        "fixed/gcc",
        r#"[ "$1" = --version ] && echo 'gcc (GCC) 99.1.0' || exec clang-19 "$@""#,
    );
    let setup = format!("--setup 'PATH={}:$PATH'", project.path("fixed").display());
    assert_contains(&stdout(&project.run(&format!("matrix ../bundle {setup}")).success()), &["passes"]);
    project.run("corpus add ../bundle --corpus ../corpus").success();
    project.run("corpus run --corpus ../corpus").success();
}

#[test]
#[ignore = "nightly"]
fn a_launcher_runs_each_program_and_one_that_fails_is_named() {
    let project = project_with(&format!(r#"if (!access("/proc/self/fd/7", F_OK)) {PRINT_SPREAD}"#));
    project.write_script("node", r#"echo 'Welcome to the node'; exec "$@" 7</dev/null"#);
    let launcher = project.path("node").display().to_string();
    let summary = project.reduce(&format!("--no-reduce --launcher {launcher} --run ./a.out"), "gcc -O2 a.c");
    assert_proved(&summary, "preprocessed");
    assert_eq!(project.repro_without_cuda(), 1, "the difference shows only behind the launcher");

    let assert = project.run("reduce --launcher false --run ./a.out -- gcc -O2 a.c").code(2);
    assert_says(&assert, &["the launcher cannot run the program"]);
}

#[test]
#[ignore = "nightly"]
fn a_crash_and_a_hang_count_as_differences() {
    for (consequence, symptom) in [("__builtin_trap();", "crashes"), ("for (;;) sleep(1);", "hangs")] {
        let project = project_with(&format!("if (spread(101, secret_amount) != 6) {consequence}"));
        let diagnosis =
            project.diagnose("-j 1 --run ./a.out --run-timeout 1s --right-with=-O0 -- gcc -O2 a.c");
        assert_contains(diagnosis["failure"]["message"].as_str().unwrap(), &[symptom]);
    }
}

#[test]
#[ignore = "nightly"]
fn an_unset_read_is_the_programs_own_fault() {
    let project = project_with(r#"int table[8]; table[0] = 1; printf("%d\n", table[secret_amount - 7]);"#);
    let assert = project.run("diagnose -j 1 --run ./a.out -- gcc -O2 a.c").code(1);
    assert_says(&assert, &["a fault of its own"]);
}

#[test]
#[ignore = "nightly"]
fn fortran_is_reduced_and_checked_for_its_bounds() {
    let project = Project::of_case("wrong-host-fortran");
    let summary = project.reduce("--run ./drift", "gfortran -Ofast drift.f90 -o drift");
    assert_proved(&summary, "reduced");
    assert_eq!(summary["wrong_result"]["allowed_by"], "-Ofast");
    assert_lacks(&project.source(), &["taken"]);

    project.write(
        "past.f90",
        "integer :: a(3), i\na = 1\ni = command_argument_count() + 4\nprint *, a(i)\nend\n",
    );
    let assert = project.run("diagnose -j 1 --run ./a.out -- gfortran -O2 past.f90").code(1);
    assert_says(&assert, &["a fault of its own", "past.f90:4"]);
}

#[test]
#[ignore = "nightly"]
fn fast_math_is_reduced_to_the_sensitive_expression() {
    let project = Project::of_case("wrong-host-fast-math");
    let summary =
        project.reduce("-j 2 --run ./energy", "g++ -std=c++17 -O2 -ffast-math energy.cpp -o energy");
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 100);
    assert_contains(&project.read_bundle("REPORT.md"), &["`-ffast-math` allows", "UBSan and ASan: clean"]);
}

#[test]
#[ignore = "nightly"]
fn a_test_for_nan_is_run_without_the_library_that_calls_it() {
    let source = r#"#include <Eigen/Core>
#include <cmath>
#include <cstdio>
int main(int count, char **) {
  const Eigen::MatrixXd flows = Eigen::MatrixXd::Identity(4, 4) * (count - 1);
  const auto is_bad = [](double ratio) { return std::isnan(ratio) ? 1 : 0; };
  std::printf("bad cells: %d\n", flows.cwiseQuotient(flows).unaryExpr(is_bad).sum());
}
"#;
    let project = Project::new();
    project.write("flows.cpp", source);
    let eigen = toolchains().join("eigen/include/eigen3");
    let command = format!("g++ -O2 -ffast-math -I{} flows.cpp -o flows", eigen.display());
    let summary = project.reduce("-j 2 --run ./flows", &command);
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 60);
    assert_contains(&project.source(), &["isnan"]);
}

#[test]
#[ignore = "nightly"]
fn a_template_is_run_alone_on_the_values_that_came_through_containers() {
    let project = Project::of_case("wrong-host-templates");
    let summary = project.reduce("-j 2 --run './hash keys.txt'", "g++ -std=c++17 -O2 hash.cpp -o hash");
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 70);
    assert_lacks(&project.source(), &["vector", "template"]);
}
