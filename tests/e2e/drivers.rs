//! clang, gcc, nvc++ and drivers that offrepro does not know.

use crate::project::{BARRIER, Project, assert_says, files_under, fixture, nvcc, toolkit};

const BALLAST: &str = "#include <algorithm>\n#include <iostream>\n#include <map>\n#include <string>\n#include <vector>\n\
    int longest(const std::vector<std::string> &words) {\n  std::map<std::size_t, int> counts;\n\
    for (const auto &word : words) ++counts[word.size()];\n  std::cout << counts.size();\n  return counts.rbegin()->second;\n}\n";

/// Reduces a case with heavy headers and an unrelated function added, and verifies the bundle without the project.
fn reduces(case: &str, source: &str, signature: &str) -> Project {
    let project = Project::of_case(case);
    // Without CUDA's headers, clang's own wrappers of the containers do not compile.
    let is_bare = project.build_command().contains("-nocudainc");
    let ballast = if is_bare {
        "#include <chrono>\n#include <cstdio>\nint say() { return puts(\"\"); }\n"
    } else {
        BALLAST
    };
    project.write(source, format!("{ballast}{}", std::fs::read_to_string(project.path(source)).unwrap()));
    let before = files_under(&project.path(""));
    let summary = project.reduce("", &project.build_command());
    assert_eq!((&summary["signature"], &summary["proved"]), (&signature.into(), &true.into()));
    assert!(summary["tokens"].as_u64().unwrap() <= 70, "{}", project.source());
    assert_eq!(files_under(&project.path("")), before);
    project.assert_names_no_path();
    project.verify("cuda-12.0").success();
    project
}

#[test]
fn clang_openmp_with_a_crash_of_ptxas_in_the_device_pass_only() {
    let project = reduces("ptxas-segv-omp-clang", "poll.cpp", "ptxas-sigsegv");
    let statuses = ["cuda-12.2", "classic-12.0", "cuda-12.4"].map(|toolkit| project.repro(toolkit));
    assert_eq!(statuses, [0, 0, 1], "{}", project.source());
    assert!(project.read_bundle("stage/poll.ptx").contains("mbarrier.test_wait"));
}

#[test]
fn clang_openmp_with_a_back_end_error_leaves_ir_for_llc() {
    let project = reduces("clang-omp-int128-div", "div.cpp", "clang-ice");
    assert!(project.read_bundle("stage/div.ll").contains("sdiv i128"));
    assert!(project.run_stage_command().contains("__divti3"));
    // The same script with the clang that has the fix.
    project.write_script("fixed/clang++-15", "exec clang++-19 \"$@\"");
    assert_eq!(project.repro_with_programs("cuda-12.4", "fixed"), 1);
}

#[test]
fn clang_cuda_without_its_headers() {
    let project = reduces("clang-cuda-stackrestore", "scratch.cu", "clang-ice");
    assert!(project.run_stage_command().contains("stackrestore"));
}

#[test]
fn clang_cuda_keeps_the_one_architecture_that_fails_and_cudas_own_words() {
    let project = Project::new();
    let body = format!("#if __CUDA_ARCH__ >= 900\n{BARRIER}\n#endif\n*out = threadIdx.x;");
    project.write("poll.cu", format!("#include <vector>\n__global__ void poll(int *out) {{\n{body}\n}}\n"));
    let flags = format!("--offload-arch=sm_80,sm_90 --cuda-path={}", toolkit("classic-12.2").display());
    let summary = project.reduce("", &format!("clang++-19 -O2 {flags} -c poll.cu"));
    assert_eq!(summary["commands"][0][1], "--offload-arch=sm_90");
    assert!(project.source().contains("__global__") || project.source().contains("__device__"));
    assert_eq!((project.repro("classic-12.2"), project.repro("classic-12.4")), (0, 1));
}

#[test]
fn hip_exceeds_a_limit_of_the_amd_back_end() {
    let project = Project::new();
    let kernel = "__attribute__((global)) void k(int *p, int n) {\n  __attribute__((shared)) int tile[20000];\n\
                  for (int i = 0; i < n; ++i) tile[p[i]] = i;\n  p[0] = tile[n];\n}\n";
    project.write("tile.hip", format!("{BALLAST}{kernel}"));
    let summary = project.reduce(
        "",
        "clang++-19 -O2 --offload-arch=gfx90a -nogpulib -nogpuinc --cuda-device-only -c tile.hip",
    );
    assert_eq!(summary["signature"], "amdgpu-limit");
    assert!(summary["tokens"].as_u64().unwrap() <= 50, "{}", project.source());
    project.verify("cuda-12.0").success();
}

#[test]
fn gcc_fails_only_when_it_links() {
    reduces("gcc-mkoffload-ctor-alias", "meter.cpp", "gcc-offload-error");
}

#[test]
fn gcc_openacc_in_c_crashes_the_ptxas_on_the_path() {
    let project = Project::new();
    // gcc's PTX is too old for the real bugs, so the fault is injected.
    project.write_script(
        "cuda/bin/ptxas",
        r#"for word; do [ -f "$word" ] && grep -q 'div\.rn\.f64' "$word" && kill -SEGV $$; done; exit 0"#,
    );
    project.write(
        "scale.c",
        "#include <stdio.h>\nint main(int count, char **words) {\n  double v[8] = {count};\n\
         #pragma acc parallel loop gang vector copy(v[0:8])\n  for (int i = 1; i < 8; ++i) v[i] = v[0] / i + 2;\n  printf(\"%g\", v[3]);\n}\n",
    );
    let mut command = project
        .command("reduce --json -o ../bundle -- gcc -O1 -fopenacc -foffload=nvptx-none scale.c -o scale");
    let summary =
        crate::project::json(&project.finish(project.with_programs(&mut command, "cuda/bin")).success());
    assert_eq!(summary["signature"], "ptxas-sigsegv");
    assert!(
        summary["tokens"].as_u64().unwrap() <= 40 && !project.source().contains("gang"),
        "{}",
        project.source()
    );
    assert!(project.read_bundle("stage/scale.ptx").contains("div.rn.f64"));
}

#[test]
fn a_ptxas_that_is_too_old_for_clangs_ptx_is_a_fault_of_the_set_up() {
    let project = Project::of_case("ptxas-segv-version-mismatch");
    let assert = project.run(&format!("reduce -- {}", project.build_command())).code(2);
    assert_says(&assert, &["the set-up is at fault", "too new for this ptxas"]);
}

#[test]
fn the_stand_in_for_nvcxx_with_and_without_its_preprocessor() {
    for lacks_e in ["", "1"] {
        let project = Project::new();
        project.write(
            "include/mutex.h",
            format!("#include <vector>\ninline __device__ void lock() {{ {BARRIER} }}\n"),
        );
        project
            .write("src/mutex.cpp", "#include <mutex.h>\n__global__ void init(int *p) { *p = 1; lock(); }\n");
        let driver = fixture("tests/stand-ins/nvc++");
        let mut command = project.command(&format!(
            "reduce -j 2 -o ../bundle -- {} -cuda -gpu=cc90 -Iinclude -c src/mutex.cpp",
            driver.display()
        ));
        project.finish(command.env("STAND_IN_LACKS_E", lacks_e)).success();
        assert!(!project.source().contains('#') && project.source().len() < 250, "{}", project.source());
        assert!(project.read_bundle("REPORT.md").contains("ptxas 12.0.76 (from another CUDA installation"));
        assert!(project.read_bundle("stage/mutex.ptx").contains("mbarrier"));
        project.assert_names_no_path();
        let programs = driver.parent().unwrap().to_str().unwrap();
        assert_eq!(["cuda-12.0", "cuda-12.4"].map(|it| project.repro_with_programs(it, programs)), [0, 1]);
    }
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
    let compile =
        format!("{} -arch=sm_90 -I. -cubin -o \"$TMPDIR/out\" \"$TMPDIR/copy.cu\"", nvcc("cuda-12.0"));
    project.write_script("bin/sitecc", &format!("[ \"$1\" = -c ] && cp \"$2\" \"$TMPDIR/copy.cu\" || exit 3\n{compile} 2>&1 | grep error; test -s \"$TMPDIR/out\" && rm \"$TMPDIR/out\""));
    let summary = project.reduce("", "bin/sitecc -c poll.cu");
    assert_eq!((&summary["driver"], &summary["signature"]), (&"generic".into(), &"ptxas-sigsegv".into()));
    assert!(
        !project.source().contains("unrelated") && !project.source().contains("include"),
        "{}",
        project.source()
    );
    assert_eq!(project.repro_with_programs("cuda-12.0", "bin"), 0);
}
