//! The compilers of AMD, Intel and LLVM's flang, and the messages of NVIDIA's HPC SDK.
//! `scripts/toolchains.sh nightly` installs those that the ignored tests need.

use std::process::Command;

use serde_json::Value;

use crate::project::{
    Project, assert_contains, assert_lacks, assert_proved, assert_says, files_under, json, toolchains,
    toolkit,
};

const SYSTEM_PATH: &str = "/usr/bin:/bin";

/// Reduces the failure of `command` with these variables set, and checks what holds for every compiler.
#[track_caller]
fn reduce(project: &Project, options: &str, command: &str, variables: &[(&str, &str)]) -> Value {
    let before = files_under(&project.path(""));
    let mut offrepro =
        project.command(&format!("reduce -j 1 --json --no-workarounds -o ../bundle {options} -- {command}"));
    let summary = json(&project.finish(offrepro.envs(variables.iter().copied())).success());
    assert_eq!(summary["proved"], true, "{summary:#}");
    assert_eq!(files_under(&project.path("")), before);
    project.assert_names_no_path();
    summary
}

/// The exit status of `repro.sh`, when it has only the system's `PATH` and these variables.
fn repro_in_clean_environment(project: &Project, variables: &[(&str, &str)]) -> i32 {
    let mut script = Command::new(project.bundle().join("repro.sh"));
    script.current_dir("/").env_clear().env("PATH", SYSTEM_PATH).envs(variables.iter().copied());
    script.output().unwrap().status.code().unwrap()
}

/// Puts another program in the place of the bundle's only source.
fn replace_source(project: &Project, text: &str) {
    let name = project.sources().into_keys().next().unwrap();
    std::fs::write(project.bundle().join("src").join(name), text).unwrap();
}

#[test]
#[ignore = "nightly"]
fn flang_lacks_a_feature_and_another_feature_is_another_bug() {
    let project = Project::of_case("flang-omp-scope");
    let summary = reduce(&project, "", &project.build_command(), &[]);
    assert_eq!(summary["signature"], "flang-not-implemented");
    project.assert_at_most_tokens(&summary, 20);
    let report = project.read_bundle("REPORT.md");
    assert_contains(&report, &["LLVM's: flang", "has not implemented"]);
    assert_lacks(&report, &["gfx90a"]);
    assert_eq!(repro_in_clean_environment(&project, &[]), 0);

    replace_source(&project, "!$omp error at(execution)\nend\n");
    assert_eq!(repro_in_clean_environment(&project, &[]), 2);
    replace_source(&project, "end\n");
    assert_eq!(repro_in_clean_environment(&project, &[]), 1);
}

#[test]
#[ignore = "nightly"]
fn flang_fails_in_the_back_end_for_nvidia_with_the_toolkit_on_the_path() {
    let project = Project::new();
    project
        .write("convert.f90", "subroutine convert(a, x)\ninteger(16) a\n!$omp declare target\na = x\nend\n");
    let command = "flang-22 -fopenmp --offload-arch=sm_80 -nogpulib -c convert.f90";
    let without_toolkit =
        project.finish(project.command(&format!("diagnose -- {command}")).env("PATH", SYSTEM_PATH));
    assert_says(&without_toolkit.code(2), &["finds no CUDA toolkit"]);

    let home = toolkit("classic-12.9").display().to_string();
    let summary = reduce(&project, "", command, &[("PATH", &format!("{home}/bin:{SYSTEM_PATH}"))]);
    assert_eq!(summary["signature"], "flang-ice");
    assert_contains(&project.read_bundle("stage/convert.ll"), &["i128"]);
    assert_eq!(repro_in_clean_environment(&project, &[("CUDA_HOME", &home)]), 0);
}

#[test]
#[ignore = "nightly"]
fn flang_reads_cuda_fortran_and_its_conditional_lines() {
    let project = Project::new();
    let kernel =
        "attributes(global) subroutine fill()\n!@cuf real, shared :: tile(9)\n!@cuf tile(1) = 1\nend\n";
    project.write("fill.f90", format!("module kernels\ncontains\n{kernel}end\n"));
    let summary = reduce(&project, "--no-reduce", "flang-22 -x cuda -c fill.f90", &[]);
    assert_eq!(summary["signature"], "flang-bad-ir");
    assert_contains(&project.sources()["fill.f90"], &["shared"]);
    assert_eq!(repro_in_clean_environment(&project, &[]), 0);
}

#[test]
#[ignore = "nightly"]
fn hipcc_gives_a_bundle_that_finds_rocm_by_itself() {
    let project = Project::of_case("hip-local-memory");
    // With an nvcc on `PATH`, hipcc would compile for NVIDIA's GPUs.
    let summary = reduce(&project, "", &project.build_command(), &[("PATH", SYSTEM_PATH)]);
    assert_eq!(summary["signature"], "amdgpu-limit");
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 60);
    assert_contains(&project.source(), &["__global__", "__shared__"]);
    assert_eq!(repro_in_clean_environment(&project, &[]), 0);
    project.run("verify ../bundle.tar.gz").success();
}

#[test]
#[ignore = "nightly"]
fn the_clang_of_rocm_is_found_outside_the_path_under_its_own_name() {
    let project = Project::new();
    let kernel =
        "__attribute__((global)) void k(int *p) { __attribute__((shared)) int t[20000]; *p = t[*p]; }";
    project.write("tile.hip", kernel);
    project.shell(
        "mkdir -p ../rocm/llvm/bin && cd ../rocm/llvm/bin && \
         ln -s /usr/bin/clang++-19 clang++ && ln -s clang++ amdclang++",
    );
    let command = "../rocm/llvm/bin/clang++ --offload-arch=gfx90a -nogpulib -nogpuinc -c tile.hip";
    let summary = reduce(&project, "--no-reduce", command, &[]);
    assert_eq!(summary["commands"][0][0], "amdclang++");
    let rocm = project.path("../rocm").display().to_string();
    assert_eq!(repro_in_clean_environment(&project, &[("ROCM_PATH", &rocm)]), 0);
    assert_eq!(repro_in_clean_environment(&project, &[]), 2);
}

#[test]
#[ignore = "nightly"]
fn icpx_crashes_ocloc_and_the_result_keeps_the_header_of_sycl() {
    let project = Project::of_case("sycl-ocloc-segv");
    let summary = reduce(&project, "", &project.build_command(), &[]);
    assert_eq!(summary["signature"], "ocloc-sigsegv");
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 100);
    assert_contains(&project.source(), &["#include <sycl/sycl.hpp>"]);
    assert_contains(&project.read_bundle("REPORT.md"), &["Intel's: ocloc", "intel-graphics-compiler"]);

    let path = format!("{}/sycl/bin:{SYSTEM_PATH}", toolchains().display());
    assert_eq!(repro_in_clean_environment(&project, &[("PATH", &path)]), 0);
    replace_source(&project, "#include <sycl/sycl.hpp>\nvoid f(sycl::queue q) { q.single_task([] {}); }\n");
    assert_eq!(repro_in_clean_environment(&project, &[("PATH", &path)]), 1);
}

/// Runs a check with the variables by which gcc finds its unpacked compiler for AMD's GPUs.
fn with_amdgcn(check: impl FnOnce(&[(&str, &str)])) {
    let prefix = toolchains().join("gcc-amdgcn/usr").display().to_string();
    let path = format!("{prefix}/bin:{SYSTEM_PATH}");
    let compiler_path = format!("{prefix}/lib/gcc/x86_64-linux-gnu/12:{prefix}/bin");
    check(&[("PATH", &path), ("COMPILER_PATH", &compiler_path)]);
}

#[test]
#[ignore = "nightly"]
fn gcc_has_an_internal_error_in_its_compiler_for_amd() {
    with_amdgcn(|variables| {
        let project = Project::of_case("gcc-amdgcn-ice-va-arg");
        let summary = reduce(&project, "", &project.build_command(), variables);
        assert_eq!(summary["signature"], "gcc-ice");
        project.assert_at_most_tokens(&summary, 70);
        assert_contains(&project.read_bundle("REPORT.md"), &["GCC's: lto1", "-march=gfx906"]);
        assert_eq!(repro_in_clean_environment(&project, variables), 0);
    });
}

#[test]
#[ignore = "nightly"]
fn gcc_misses_a_symbol_when_it_links_for_amd() {
    with_amdgcn(|variables| {
        let project = Project::new();
        project.write("call.c", "void absent(void);\nint main(void) {\n#pragma omp target\n  absent();\n}\n");
        let command = "gcc -fopenmp -foffload=amdgcn-amdhsa -foffload-options=-march=gfx906 call.c";
        let summary = reduce(&project, "--no-reduce", command, variables);
        assert_eq!(summary["signature"], "gcc-offload-undefined");
        assert_contains(&project.read_bundle("REPORT.md"), &["no definition of `absent`"]);
        assert_eq!(repro_in_clean_environment(&project, variables), 0);
    });
}

/// nvfortran cannot be installed. This prints a reported failure of it, for valid code that calls a subroutine
/// in a parallel region. Like the real one, it writes files beside the source if it is asked to.
const NVFORTRAN: &str = r#"
for word; do
  case $word in
  --version) printf '\nnvfortran 26.3-0 64-bit target on x86-64 Linux\n' && exit 0 ;;
  -Mlist | -gpu=*keep*) touch left-behind ;;
  *.f90) source=$word ;;
  esac
done
sed 's/^ *!@acc//' "$source" | gfortran -fopenacc -fsyntax-only -ffree-form -x f95 - || exit 2
grep -q 'acc parallel' "$source" && grep -q '^ *!@acc *call' "$source" || exit 0
echo "nvnvvmd: error: parse invalid cast opcode for cast from 'float' to 'i8*'"
echo "NVFORTRAN-F-0155-Compiler failed to translate accelerator region (see -Minfo messages): Device compiler exited with error status code ($source: 1)"
exit 2"#;

#[test]
fn the_stand_in_for_nvfortran_generates_bad_ir_from_a_conditional_line() {
    let project = Project::new();
    project.write_script("../sdk/nvfortran", NVFORTRAN);
    let region = "!$acc parallel\n!@acc call relax()\n!$acc end parallel\n";
    project.write("step.f90", format!("integer unrelated\n{region}end\n"));
    let summary = reduce(&project, "", "../sdk/nvfortran -acc -gpu cc80,keep -Mlist -c step.f90", &[]);
    assert_eq!(summary["signature"], "nvhpc-bad-ir");
    assert_lacks(&project.source(), &["unrelated"]);
    assert_contains(
        &project.read_bundle("REPORT.md"),
        &["NVIDIA's", "forums.developer.nvidia.com", "-gpu=cc80"],
    );
    let path = format!("{}:{SYSTEM_PATH}", project.path("../sdk").display());
    assert_eq!(repro_in_clean_environment(&project, &[("PATH", &path)]), 0);
}

/// A compiler that crashes if a file among its arguments holds the word `boom`.
const CRASHING_COMPILER: &str = r#"#include <stdio.h>
#include <string.h>
int main(int count, char **words) {
  for (int index = 1; index < count; ++index) {
    char text[100] = {0};
    FILE *file = fopen(words[index], "r");
    if (file && fread(text, 1, 99, file) && strstr(text, "boom")) return *(volatile int *)0;
  }
  return 0;
}
"#;

#[test]
fn the_report_says_when_a_crash_has_no_site() {
    let project = Project::new();
    project.write("crash.c", CRASHING_COMPILER);
    project.write("a.c", "int boom;\n");
    project.shell("gcc -fno-asynchronous-unwind-tables crash.c -o ../bare && gcc crash.c -o ../usual");
    let sentence = "look-alike crashes were not told apart";

    project.reduce("--no-reduce", "../bare -c a.c");
    assert_contains(&project.read_bundle("REPORT.md"), &[sentence]);
    project.run("reduce -j 1 --no-reduce --no-workarounds -o ../pinned -- ../usual -c a.c").success();
    assert_lacks(&project.read("../pinned/REPORT.md"), &[sentence]);
}
