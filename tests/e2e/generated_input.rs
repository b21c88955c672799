//! Failures in which one tool refuses what the tool before it wrote, and reports that name the right tool.

use serde_json::Value;

use crate::project::{Project, assert_contains, assert_lacks, assert_proved, assert_says, nvcc, toolkit};

/// nvcc's front end accepts C's designators for arrays, and g++ does not.
const INVALID_FOR_HOST_ONLY: &str = "int f() { static int table[] = {[2] = 1}; return table[0]; }\n";

/// The version that the manifest gives for a tool.
fn version_of(manifest: &Value, name: &str) -> String {
    let tools = manifest["tools"].as_array().unwrap();
    let tool =
        tools.iter().find(|tool| tool["name"] == name).unwrap_or_else(|| panic!("no {name} in {tools:?}"));
    tool["version"].as_str().unwrap().to_owned()
}

fn refused_line(project: &Project) -> String {
    let line = project.manifest()["refused_line"]["text"].as_str().unwrap().to_owned();
    assert_contains(&project.read_bundle("REPORT.md"), &[&line]);
    line
}

#[test]
#[ignore = "nightly"]
fn a_stub_that_the_host_compiler_refuses_is_reduced_and_reported_to_nvidia() {
    let project = Project::of_case("nvcc-stub-anonymous-namespace");
    let summary = project.reduce("", &project.build_command());
    assert_eq!(summary["signature"], "nvcc-bad-host-code");
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 40);

    assert_contains(
        &project.read_bundle("REPORT.md"),
        &["writes host code that cc1plus", "developer.nvidia.com"],
    );
    assert_contains(&refused_line(&project), &["_NV_ANON_NAMESPACE::"]);
    let manifest = project.manifest();
    assert_eq!(manifest["host"]["compiler"], format!("gcc {}", version_of(&manifest, "cc1plus")));
    project.assert_names_no_path();
    assert_eq!(project.repro("cuda-13.2"), 0);
}

#[test]
#[ignore = "nightly"]
fn host_code_that_nvcc_has_rewritten_wrongly_is_shown_as_it_was_rewritten() {
    let project = Project::of_case("nvcc-host-conversion-operator");
    let summary = project.reduce("--no-reduce", &project.build_command());
    assert_eq!(summary["signature"], "nvcc-bad-host-code");
    assert_proved(&summary, "preprocessed");
    let line = refused_line(&project);
    assert_contains(&line, &["operator"]);
    assert_lacks(&project.source(), &[&line]);
}

#[test]
#[ignore = "nightly"]
fn host_code_stays_valid_while_it_is_reduced() {
    let project = Project::of_case("nvcc-host-conversion-operator");
    assert_proved(&project.reduce("", &project.build_command()), "reduced");
    project.assert_fails_and_is_fixed("cuda-12.0", "cuda-12.4");
    project.shell("g++ -std=c++17 -fsyntax-only -x c++ ../bundle/src/convert.cu");
}

#[test]
fn bad_host_code_is_recognised_behind_a_wrapper_and_under_match() {
    let project = Project::of_case("nvcc-host-conversion-operator");
    project.write_script("compile", &format!("'{}' \"$@\"", nvcc("cuda-12.0")));
    let wrapped = project.diagnose("-j 1 -- ./compile -std=c++17 -c convert.cu");
    assert_eq!(wrapped["signature"], "nvcc-bad-host-code");
    assert_eq!(wrapped["driver"], "nvcc");

    let matched =
        project.diagnose(&format!("-j 1 --match 'expected template-name' -- {}", project.build_command()));
    assert_eq!(matched["signature"], "nvcc-bad-host-code");
}

#[test]
fn the_users_own_error_is_not_put_down_to_nvcc() {
    let examples = [
        (INVALID_FOR_HOST_ONLY, "", "expected identifier"),
        ("void f(int x) { asm volatile(\"\" :: \"i\"(x)); }\n", "", "impossible constraint"),
        ("int f(int unused) { return 0; }\n", "-Xcompiler=-Werror=unused-parameter", "unused parameter"),
    ];
    for (source, option, error) in examples {
        let project = Project::new();
        project.write("own.cu", source);
        let refusal =
            project.run(&format!("diagnose -j 1 -- {} {option} -c own.cu", nvcc("lean-12.4"))).failure();
        assert_says(&refusal, &["ordinary compile error", error]);
    }
}

#[test]
fn ptx_that_ptxas_refuses_is_shown_and_reported_to_llvm() {
    let project = Project::of_case("clang-cuda-debug-func-name");
    let summary = project.reduce("--no-reduce", &project.build_command());
    assert_eq!(summary["signature"], "ptxas-bad-ptx");
    let report = project.read_bundle("REPORT.md");
    assert_contains(&report, &["writes PTX that ptxas 12.4", "github.com/llvm"]);
    assert_lacks(&report, &["developer.nvidia.com"]);
    assert_contains(&refused_line(&project), &["__PRETTY_FUNCTION__."]);
}

#[test]
fn a_slip_in_inline_asm_is_not_put_down_to_the_compiler() {
    let project = Project::new();
    project.write("own.cu", "__attribute__((global)) void k() { asm volatile(\"no.such.thing;\"); }\n");
    let options = "--offload-arch=sm_80 -nogpuinc -nogpulib -Wno-unknown-cuda-version --cuda-device-only";
    let command = format!("clang++-19 {options} --cuda-path={} -c own.cu", toolkit("classic-12.4").display());
    let refusal = project.run(&format!("diagnose -j 1 -- {command}")).failure();
    assert_says(&refusal, &["ordinary compile error", "ptxas"]);
}

#[test]
fn an_unresolved_symbol_of_the_offload_link_is_quoted_and_reported_to_gcc() {
    let project = Project::of_case("gcc-offload-complex-reduction");
    let summary = project.reduce("--no-reduce", &project.build_command());
    assert_eq!(summary["signature"], "gcc-offload-undefined");
    let manifest = project.manifest();
    assert_contains(
        manifest["output"].as_str().unwrap(),
        &["unresolved symbol __atomic_compare_exchange_16"],
    );
    let title = format!("# nvptx-none-ld {}", version_of(&manifest, "nvptx-none-ld"));
    assert_contains(&project.read_bundle("REPORT.md"), &[&title, "gcc.gnu.org/bugs"]);
}
