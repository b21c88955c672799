//! What a report says beyond the reproducer, and what `--anonymize` keeps out of it.

use nix::sys::signal::Signal;

use crate::project::{
    BARRIER, Project, assert_contains, assert_lacks, barrier_command, files_under, nvcc, ptxas, strings,
    toolkit,
};
use crate::running::{Running, wait_until};

#[test]
#[ignore = "nightly"]
fn a_crash_of_cicc_gets_a_workaround() {
    let project = Project::of_case("cicc-segv-cluster-pointer");
    let before = files_under(&project.path(""));
    project.reduce_with_workarounds("", &project.build_command());
    assert_eq!(files_under(&project.path("")), before);
    assert_eq!(project.workarounds()[0], "Add -Xcicc -O1");
    assert_contains(&project.read_bundle("REPORT.md"), &["gather.cu: "]);
}

#[test]
#[ignore = "nightly"]
fn a_change_that_cures_only_the_reproducer_is_no_workaround() {
    // The file gets a second bug, which shows as soon as `-lineinfo` is dropped.
    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
    project.shell("echo '__global__ void second_bug() {}' >>reset.cu");
    let script = r#"for word; do case $word in *.ptx) ptx=$word ;; esac; done
        case $* in *line-info*) ;; *) ! grep -qs second_bug "$ptx" || exit 1 ;; esac
        exec "$real" "$@""#;
    let nvcc = project.toolkit_with_script("lean-12.0", "ptxas", script);
    let before = files_under(&project.path(""));
    let line =
        format!("reduce -j 1 -o ../bundle -- {nvcc} -arch=sm_90 -lineinfo --extended-lambda -cubin reset.cu");
    project.finish(project.command(&line).env("LOADEDMODULES", "gcc/12:cuda/12.0")).success();

    assert_eq!(project.manifest()["triggers"][0], "-lineinfo");
    let workarounds = project.workarounds();
    assert!(!workarounds.is_empty());
    assert_lacks(&workarounds.join("\n"), &["lineinfo"]);
    assert_eq!(files_under(&project.path("")), before);
    let facts =
        ["loaded modules: gcc/12 cuda/12.0", "reset.cu: ", "host compiler: gcc", "nvidia_bug", " runs."];
    assert_contains(&project.read_bundle("REPORT.md"), &facts);
}

#[test]
fn gcc_gets_one_text_file_with_the_source_and_its_configuration() {
    let project = Project::of_case("gfortran-ice-duplicate-map");
    let summary = project.reduce("", &project.build_command());
    assert_eq!(summary["signature"], "gfortran-ice");
    project.assert_at_most_tokens(&summary, 40);
    project.verify("cuda-12.0").success();
    let report = project.read_bundle("REPORT.txt");
    assert_contains(&report, &[project.source().trim_end()]);
    assert_contains(&report, &["Configured with: ", "internal compiler error"]);
    assert_contains(&project.read_bundle("REPORT.md"), &["twice.f90: "]);
    assert_lacks(&report, &["```"]);
    assert!(project.manifest()["workarounds"].is_null());

    project.reduce("--no-reduce --format amd", &project.build_command());
    assert_contains(&project.read_bundle("REPORT.md"), &["ROCm"]);
    assert!(!project.bundle().join("REPORT.txt").exists());
}

#[test]
fn no_name_of_the_users_is_left_in_a_file_that_is_only_preprocessed() {
    anonymize_a_lambda("--no-reduce", "lean-12.0");
}

#[test]
#[ignore = "nightly"]
fn no_name_of_the_users_is_left_beside_cudas_own_or_in_the_ptx() {
    anonymize_a_lambda("--no-reduce", "cuda-12.0");
    let project = anonymize_a_lambda("", "cuda-12.0");
    assert_contains(&project.read_bundle("stage/anonymized.ptx"), &[".entry"]);
}

/// Every name, string and comment of this project, and one of its options, holds "plugh".
fn anonymize_a_lambda(options: &str, toolkit_name: &str) -> Project {
    let header = "\
namespace plugh_space {
template <class PlughBody> __global__ void plugh_run(PlughBody __plugh) { __plugh(); }
}
";
    let source = r#"#include "plugh.h"
// plugh
const char *plugh_text = "plugh";
void plugh_reset(int *plugh_slots) {
  plugh_space::plugh_run<<<1, 1>>>([=] __device__() { *plugh_slots = 0; });
}
"#;
    let project = Project::new();
    project.write("plugh.h", header);
    project.write("plugh.cu", source);
    let command =
        format!("{} -arch=sm_90 -lineinfo --extended-lambda -DPLUGH -c plugh.cu", nvcc(toolkit_name));
    let summary = project.reduce(&format!("--anonymize {options}"), &command);
    assert_eq!(summary["proved"], true);
    assert_eq!(project.repro(toolkit_name), 0);
    project.assert_bundle_hides("plugh");
    project
}

#[test]
fn fortran_is_anonymized() {
    let source = "\
subroutine plugh_step(plugh)
real :: plugh(9)
!$omp target map(to: plugh) map(from: plugh)
plugh(1) = 0
!$omp end target
end subroutine plugh_step
";
    let project = Project::new();
    project.write("plugh.f90", source);
    project.reduce("--anonymize", "gfortran -fopenmp -c plugh.f90");
    project.assert_bundle_hides("plugh");
}

#[test]
fn ptx_is_anonymized() {
    let project = Project::new();
    project.write(
        "plugh.cu",
        format!("__global__ void plugh(int *plugh_out) {{ {BARRIER} *plugh_out = 1; }}\n"),
    );
    project.shell(&format!("{} -arch=sm_90 -lineinfo -ptx plugh.cu", nvcc("lean-12.0")));
    project.reduce("--anonymize --no-reduce", &format!("{} -arch=sm_90 plugh.ptx", ptxas("cuda-12.0")));
    project.assert_bundle_hides("plugh");
}

#[test]
fn a_name_that_the_failure_needs_is_listed() {
    let project = Project::new();
    let caller = "__device__ int needed(int plugh);\n__global__ void plugh_kernel(int *plugh) { *plugh = needed(1); }\n";
    project.write("plugh_one.cu", caller);
    project.write("plugh_two.cu", "__device__ int plugh_other() { return 0; }\n");
    let command = format!("{} -arch=sm_80 -rdc=true -dlink plugh_one.cu plugh_two.cu", nvcc("lean-12.0"));

    let summary = project.reduce("--anonymize", &command);
    assert_eq!(strings(&summary["not_anonymized"]), ["needed"]);
    assert_contains(&project.read_bundle("REPORT.md"), &["had to stay"]);
    project.assert_bundle_hides("plugh");
}

#[test]
#[ignore = "nightly"]
fn an_earlier_bundle_does_not_pass_for_that_of_a_stopped_anonymizing_run() {
    let project = Project::with_barrier();
    let command = barrier_command();
    project.reduce("--no-reduce", &command);
    let line = format!("reduce -j 1 --anonymize --no-workarounds -o ../bundle -- {command}");
    let run = Running::start(&mut project.command(&line));
    wait_until("the source is read", || run.log().contains("] slice"));
    let (code, _) = run.stop(Signal::SIGINT);
    assert_eq!(code, Some(130));
    assert!(!project.path("../bundle.tar.gz").exists());
    assert!(!project.bundle().join("src").exists());

    project.run("resume ../bundle").success();
    project.assert_bundle_hides("poll");
    assert_contains(&project.read_bundle("stage/anonymized.ptx"), &[".entry"]);
}

#[test]
#[ignore = "nightly"]
fn a_limit_is_accounted_for_and_no_variable_grows() {
    // Without its `pack`, the first array would pass the limit on its own.
    let source = "\
#pragma pack(push, 1)
struct Cell { char flag; double value; };
#pragma pack(pop)
__global__ void blend(double *out, int at) {
  __shared__ volatile Cell cells[4000];
  __shared__ volatile double sums[2000];
  *out = cells[at].flag + sums[at];
}
__global__ void other(int *out) { __shared__ volatile int elsewhere[99]; *out = elsewhere[*out]; }
";
    let project = Project::new();
    project.write("blend.cu", source);
    let summary = project.reduce("", &format!("{} -arch=sm_80 -cubin blend.cu", nvcc("lean-12.0")));
    let report = project.read_bundle("REPORT.md");
    let account = ["36,000  blend::cells  blend.cu:5", "16,000  blend::sums   blend.cu:6", "52,000  in all"];
    assert_contains(&report, &account);
    assert_contains(&report, &["Save 2,848 bytes", "(0xcb20 bytes, 0xc000 max)"]);
    assert_lacks(&report, &["elsewhere", "…"]);
    assert_contains(&project.source(), &["[4000]", "[2000]"]);
    assert_eq!(summary["validity"]["kind"], "accepted");
}

#[test]
#[ignore = "nightly"]
fn cuda_that_clang_fails_on_is_checked_although_gcc_cannot_read_its_thread_index() {
    let source = "\
__global__ void spill(int *out, int bytes) {
  int *scratch = (int *)__builtin_alloca(bytes);
  *out = scratch[threadIdx.x];
}
";
    let project = Project::new();
    project.write("spill.cu", source);
    let flags = format!("--offload-arch=sm_70 --cuda-path={}", toolkit("classic-12.0").display());
    let summary = project.reduce("", &format!("clang++-15 {flags} -Wno-unknown-cuda-version -c spill.cu"));
    assert_eq!(summary["validity"]["kind"], "accepted");
}
