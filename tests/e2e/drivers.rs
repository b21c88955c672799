//! clang, gcc, nvc++ and drivers that offrepro does not know.

use crate::project::{
    BARRIER, Project, assert_contains, assert_lacks, assert_proved, assert_says, files_under, fixture, json,
    nvcc, toolkit,
};

/// Heavy headers and an unrelated function, which a reduction has to remove.
const BALLAST: &str = "\
#include <algorithm>
#include <iostream>
#include <map>
#include <string>
#include <vector>
int longest(const std::vector<std::string> &words) {
  std::map<std::size_t, int> counts;
  for (const auto &word : words) ++counts[word.size()];
  std::cout << counts.size();
  return counts.rbegin()->second;
}
";

/// Without CUDA's headers, clang's own wrappers of the containers do not compile.
const BALLAST_WITHOUT_CONTAINERS: &str =
    "#include <chrono>\n#include <cstdio>\nint say() { return puts(\"\"); }\n";

const HIP_KERNEL: &str = "\
__attribute__((global)) void k(int *p, int n) {
  __attribute__((shared)) int tile[20000];
  for (int i = 0; i < n; ++i) tile[p[i]] = i;
  p[0] = tile[n];
}
";

const HIP_COMMAND: &str =
    "clang++-19 -O2 --offload-arch=gfx90a -nogpulib -nogpuinc --cuda-device-only -c tile.hip";

/// Reduces a case with ballast before its source, and verifies the bundle.
#[track_caller]
fn reduce_with_ballast(case: &str, source: &str, signature: &str) -> Project {
    let project = Project::of_case(case);
    let command = project.build_command();
    let ballast = if command.contains("-nocudainc") { BALLAST_WITHOUT_CONTAINERS } else { BALLAST };
    project.write(source, format!("{ballast}{}", project.read(source)));
    let before = files_under(&project.path(""));

    let summary = project.reduce("", &command);
    assert_eq!(summary["signature"], signature);
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 70);
    assert_eq!(files_under(&project.path("")), before);
    project.assert_names_no_path();
    project.verify("cuda-12.0").success();
    project
}

#[test]
#[ignore = "nightly"]
fn clang_openmp_with_a_crash_of_ptxas_in_the_device_pass_only() {
    let project = reduce_with_ballast("ptxas-segv-omp-clang", "poll.cpp", "ptxas-sigsegv");
    assert_eq!(project.repro("classic-12.0"), 0);
    project.assert_fails_and_is_fixed("cuda-12.2", "cuda-12.4");
    assert_contains(&project.read_bundle("stage/poll.ptx"), &["mbarrier.test_wait"]);
}

#[test]
fn clang_openmp_is_made_standalone_with_its_device_pass() {
    let project = Project::of_case("ptxas-segv-omp-clang");
    let summary = project.reduce("--no-reduce", &project.build_command());
    assert_eq!(summary["signature"], "ptxas-sigsegv");
    project.assert_names_no_path();
    project.assert_fails_and_is_fixed("cuda-12.2", "cuda-12.4");
}

#[test]
#[ignore = "nightly"]
fn clang_openmp_with_a_back_end_error_leaves_ir_for_llc() {
    let project = reduce_with_ballast("clang-omp-int128-div", "div.cpp", "clang-ice");
    assert_contains(&project.read_bundle("stage/div.ll"), &["sdiv i128"]);
    assert_contains(&project.run_stage_command(), &["__divti3"]);
    // The same script builds with the clang that has the fix.
    project.write_script("fixed/clang++-15", "exec clang++-19 \"$@\"");
    assert_eq!(project.repro_with_programs("cuda-12.4", "fixed"), 1);
}

#[test]
#[ignore = "nightly"]
fn clang_cuda_without_its_headers() {
    let project = reduce_with_ballast("clang-cuda-stackrestore", "scratch.cu", "clang-ice");
    assert_contains(&project.run_stage_command(), &["stackrestore"]);
}

#[test]
#[ignore = "nightly"]
fn clang_cuda_keeps_the_one_architecture_that_fails_and_cudas_own_words() {
    let project = Project::new();
    let body = format!("#if __CUDA_ARCH__ >= 900\n{BARRIER}\n#endif\n*out = threadIdx.x;");
    project.write("poll.cu", format!("#include <vector>\n__global__ void poll(int *out) {{\n{body}\n}}\n"));
    let flags = format!("--offload-arch=sm_80,sm_90 --cuda-path={}", toolkit("classic-12.2").display());

    let summary = project.reduce("", &format!("clang++-19 -O2 {flags} -c poll.cu"));
    assert_eq!(summary["commands"][0][1], "--offload-arch=sm_90");
    let source = project.source();
    assert!(source.contains("__global__") || source.contains("__device__"), "{source}");
    project.assert_fails_and_is_fixed("classic-12.2", "classic-12.4");
}

#[test]
fn hip_is_made_standalone() {
    let project = Project::new();
    project.write("tile.hip", HIP_KERNEL);
    let summary = project.reduce("--no-reduce", HIP_COMMAND);
    assert_eq!(summary["signature"], "amdgpu-limit");
    assert_proved(&summary, "preprocessed");
}

#[test]
#[ignore = "nightly"]
fn hip_exceeds_a_limit_of_the_amd_back_end() {
    let project = Project::new();
    project.write("tile.hip", format!("{BALLAST_WITHOUT_CONTAINERS}{HIP_KERNEL}"));
    let summary = project.reduce("", HIP_COMMAND);
    assert_eq!(summary["signature"], "amdgpu-limit");
    project.assert_at_most_tokens(&summary, 50);
    project.verify("cuda-12.0").success();
}

#[test]
fn gcc_fails_only_when_it_links() {
    reduce_with_ballast("gcc-mkoffload-ctor-alias", "meter.cpp", "gcc-offload-error");
}

#[test]
#[ignore = "nightly"]
fn gcc_openacc_in_c_crashes_the_ptxas_on_the_path() {
    let source = r#"#include <stdio.h>
int main(int count, char **words) {
  double v[8] = {count};
#pragma acc parallel loop gang vector copy(v[0:8])
  for (int i = 1; i < 8; ++i) v[i] = v[0] / i + 2;
  printf("%g", v[3]);
}
"#;
    let project = Project::new();
    project.write("scale.c", source);
    // gcc's PTX is too old for the real bugs, so the fault is injected.
    project.write_script(
        "cuda/bin/ptxas",
        r#"for word; do [ -f "$word" ] && grep -q 'div\.rn\.f64' "$word" && kill -SEGV $$; done; exit 0"#,
    );
    let build = "gcc -O1 -fopenacc -foffload=nvptx-none scale.c -o scale";
    let mut command =
        project.command(&format!("reduce -j 1 --json --no-workarounds -o ../bundle -- {build}"));

    let summary = json(&project.finish(project.with_programs(&mut command, "cuda/bin")).success());
    assert_eq!(summary["signature"], "ptxas-sigsegv");
    project.assert_at_most_tokens(&summary, 40);
    assert_lacks(&project.source(), &["gang"]);
    assert_contains(&project.read_bundle("stage/scale.ptx"), &["div.rn.f64"]);
}

#[test]
fn a_ptxas_that_is_too_old_for_clangs_ptx_is_a_fault_of_the_set_up() {
    let project = Project::of_case("ptxas-segv-version-mismatch");
    let assert = project.run(&format!("reduce -- {}", project.build_command())).code(2);
    assert_says(&assert, &["the set-up is at fault", "too new for this ptxas"]);
}

#[test]
fn the_stand_in_for_nvcxx_with_its_preprocessor() {
    reduce_under_the_nvcxx_stand_in(&[]);
}

#[test]
#[ignore = "nightly"]
fn the_stand_in_for_nvcxx_without_its_preprocessor() {
    reduce_under_the_nvcxx_stand_in(&[("STAND_IN_LACKS_E", "1")]);
}

fn reduce_under_the_nvcxx_stand_in(variables: &[(&str, &str)]) {
    let project = Project::new();
    project.write(
        "include/mutex.h",
        format!("#include <vector>\ninline __device__ void lock() {{ {BARRIER} }}\n"),
    );
    project.write("src/mutex.cpp", "#include <mutex.h>\n__global__ void init(int *p) { *p = 1; lock(); }\n");
    let stand_ins = fixture("tests/stand-ins").display().to_string();
    let build = format!("{stand_ins}/nvc++ -cuda -gpu=cc90 -Iinclude -c src/mutex.cpp");
    let mut command = project.command(&format!("reduce -j 1 --no-workarounds -o ../bundle -- {build}"));
    project.finish(command.envs(variables.iter().copied())).success();

    let source = project.source();
    assert!(!source.contains('#') && source.len() < 250, "{source}");
    let tool = "ptxas: 12.0.76, at $CUDA_HOME/bin/ptxas (from another CUDA installation";
    assert_contains(&project.read_bundle("REPORT.md"), &[tool]);
    assert_contains(&project.read_bundle("stage/mutex.ptx"), &["mbarrier"]);
    project.assert_names_no_path();
    assert_eq!(project.repro_with_programs("cuda-12.0", &stand_ins), 0);
    assert_eq!(project.repro_with_programs("cuda-12.4", &stand_ins), 1);
}

#[test]
fn an_unknown_driver_that_hides_the_crash_and_cannot_preprocess() {
    let project = Project::new();
    project.write("gate.h", format!("#define GATE {BARRIER}\n"));
    project.write(
        "poll.cu",
        "#include \"gate.h\"\nint unrelated() { return 1; }\n__global__ void poll() { GATE }\n",
    );
    // It compiles a copy, so that no known driver is seen on the user's file.
    let driver = format!(
        r#"[ "$1" = -c ] && cp "$2" "$TMPDIR/copy.cu" || exit 3
        {} -arch=sm_90 -I. -cubin -o "$TMPDIR/out" "$TMPDIR/copy.cu" 2>&1 | grep error
        test -s "$TMPDIR/out" && rm "$TMPDIR/out""#,
        nvcc("lean-12.0")
    );
    project.write_script("bin/sitecc", &driver);

    let summary = project.reduce("", "bin/sitecc -c poll.cu");
    assert_eq!(summary["driver"], "generic");
    assert_eq!(summary["signature"], "ptxas-sigsegv");
    assert_lacks(&project.source(), &["unrelated", "include"]);
    assert_eq!(project.repro_with_programs("cuda-12.0", "bin"), 0);
}

#[test]
fn an_option_with_a_path_is_left_out_whole() {
    let project = Project::of_case("clang-cuda-stackrestore");
    project.write("pch.h", "typedef int count;\n");
    project.write("scratch.cu", format!("count from_header;\n{}", project.read("scratch.cu")));
    let folder = project.path("").display().to_string();
    let options = format!("-Xclang -include -Xclang {folder}/pch.h -resource-dir {folder}");
    let command = project.build_command().replacen(' ', &format!(" {options} "), 1);

    assert_proved(&project.reduce("--no-reduce", &command), "preprocessed");
    assert_lacks(&project.read_bundle("repro.sh"), &["-Xclang", "-resource-dir"]);
    assert_contains(&project.source(), &["typedef int count;"]);
}
