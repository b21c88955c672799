//! Failures of a link are reduced to the few inputs that they need.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;

use crate::project::{
    Project, assert_contains, assert_lacks, constant_overflow_command, files_under, json, nvcc, stderr,
    strings, toolkit,
};

#[track_caller]
fn assert_two_tiny_files_crash_nvlink(project: &Project, summary: &Value) {
    assert_eq!(summary["signature"], "nvlink-sigsegv");
    assert_eq!(project.sources().len(), 2);
    project.assert_at_most_tokens(summary, 70);
    project.assert_names_no_path();
    project.delete();
    project.assert_fails_and_is_fixed("classic-12.0", "classic-12.4");
    assert_eq!(stage_command(project, "classic-12.0").output().unwrap().status.signal(), Some(libc::SIGSEGV));
    stage_command(project, "classic-12.4").assert().success();
}

/// The bundle's command for nvlink alone, with nothing on `PATH` but a toolkit.
fn stage_command(project: &Project, toolkit_name: &str) -> Command {
    let words = strings(&project.manifest()["stage_command"]);
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).current_dir(project.bundle().join("stage"));
    command.env_clear().env("PATH", toolkit(toolkit_name).join("bin"));
    command
}

#[test]
#[ignore = "nightly"]
fn a_silent_crash_of_nvlink_from_a_make_log() {
    let project = Project::with_build_log("nvlink-segv-clang-rdc", "");
    let before = files_under(&project.path(""));
    let summary = json(&project.run("reduce -j 2 --json -o ../bundle --log build.log").success());
    assert!(project.workarounds()[0].starts_with("Change the link order"));
    assert_eq!(files_under(&project.path("")), before);
    assert_two_tiny_files_crash_nvlink(&project, &summary);
}

#[test]
#[ignore = "nightly"]
fn two_hundred_more_objects_cost_few_more_tries() {
    let project = Project::with_build_log("nvlink-segv-clang-rdc", "GEN=Ninja");
    project.shell("echo 'static int pad;' >pad.c && gcc -c pad.c");
    project.shell("for n in $(seq 200); do cp pad.o build/pad$n.o; done");
    let log = project.read("build.log");
    let link = log.lines().rfind(|line| line.contains("bin/nvlink")).unwrap();
    let mut padded_link = link.to_owned();
    for (object, numbers) in [("fill.cu.o", 1..=100), ("launch.cu.o", 101..=200)] {
        let path = format!("CMakeFiles/tiles.dir/src/{object}");
        let padding: String = numbers.map(|number| format!("pad{number}.o ")).collect();
        padded_link = padded_link.replace(&path, &format!("{padding}{path}"));
    }
    project.write("build.log", log.replace(link, &padded_link));

    let assert = project.run("reduce -j 2 --json --no-workarounds -o ../bundle --log build.log").success();
    let said = stderr(&assert);
    let (_, rest) = said.split_once("2 of its 206 inputs (").unwrap();
    let (tries, _) = rest.split_once(' ').unwrap();
    assert!(tries.parse::<usize>().unwrap() <= 60, "{tries} tries");
    assert_two_tiny_files_crash_nvlink(&project, &json(&assert));
}

#[test]
#[ignore = "nightly"]
fn a_limit_that_six_openmp_units_pass_together() {
    let project = Project::with_build_log("omp-shared-data", "");
    let summary = json(&project.run("reduce -j 2 --json -o ../bundle --log build.log").success());
    assert_eq!(summary["signature"], "nvlink-shared-data");
    assert_eq!(project.workarounds(), ["Add -O1"]);
    assert!(project.sources().len() <= 6, "{:?}", project.sources());
    assert_contains(summary["decision"]["whose_bug"].as_str().unwrap(), &["LLVM's"]);
    let report = project.read_bundle("REPORT.md");
    let account = ["49,152  _OMP::state::ThreadStates", "6 copies of 8,192 bytes", "51,604  in all"];
    assert_contains(&report, &account);
    assert_lacks(&report, &["counts less than this sum"]);
    project.assert_at_most_tokens(&summary, 300);
    project.verify("classic-12.0").success();
}

/// Reduces a case whose command compiles and links, and verifies the bundle on another toolkit.
#[track_caller]
fn reduce_under_nvcc(case: &str) -> (Project, Value) {
    let project = Project::of_case(case);
    let command = project.build_command().replace("$CUDA", toolkit("classic-12.0").to_str().unwrap());
    let summary = project.reduce("", &command);
    project.verify("cuda-12.4").success();
    (project, summary)
}

#[test]
#[ignore = "nightly"]
fn an_undefined_reference_stays_the_same_symbol() {
    let (project, summary) = reduce_under_nvcc("nvlink-undefined-ref");
    assert_eq!(summary["failure"]["message"], "Undefined reference to 'team'");
    project.assert_at_most_tokens(&summary, 30);
}

#[test]
#[ignore = "nightly"]
fn a_limit_stays_the_same_while_its_count_moves() {
    let (project, summary) = reduce_under_nvcc("nvlink-const-overflow");
    assert_eq!(summary["signature"], "nvlink-constant-data");
    assert_eq!(project.sources().len(), 2);
}

#[test]
fn a_link_that_compiles_its_sources_keeps_two_and_gets_no_false_workaround() {
    let project = Project::with_constant_overflow();
    let summary = project.reduce_with_workarounds("", &constant_overflow_command());
    assert_eq!(summary["signature"], "nvlink-constant-data");
    assert_eq!(project.sources().len(), 2);
    project.verify("lean-12.4").success();
    // Without `-rdc` these link as objects, but `-dlink` makes sources relocatable all the same.
    assert_eq!(project.workarounds(), Vec::<String>::new());

    let report = project.read_bundle("REPORT.md");
    let (for_the_user, for_the_vendor) = report.split_once("\n---\n").unwrap();
    assert_contains(for_the_user, &["40,000  blue      blue.cu:1", "120,000  in all"]);
    assert_contains(for_the_vendor, &["(0x13880 bytes, 0x10000 max)", "80,000  in all"]);
    assert_lacks(&report, &["…"]);
    let refusal = stage_command(&project, "lean-12.0").assert().failure();
    assert_contains(&stderr(&refusal), &["0x13880 bytes"]);
}

#[test]
#[ignore = "nightly"]
fn one_source_that_fails_to_link_gets_its_cubin_for_nvlink_alone() {
    let project = Project::new();
    project.write("user.cu", "__device__ int scale(int);\n__global__ void k(int *p) { *p = scale(*p); }\n");
    project.reduce("", &format!("{} -arch=sm_80 -dlink user.cu", nvcc("lean-12.0")));
    let refusal = stage_command(&project, "lean-12.0").assert().failure();
    assert_contains(&stderr(&refusal), &["Undefined reference to '_Z5scalei' in 'user.cubin'"]);
}

#[test]
#[ignore = "nightly"]
fn one_source_of_openmp_that_fails_to_link_needs_no_clang() {
    let source = "\
#pragma omp declare target
int scale(int);
#pragma omp end declare target
int main(int count, char **) {
#pragma omp target map(tofrom : count)
  count = scale(count);
  return count;
}
";
    let project = Project::new();
    project.write("user.cpp", source);
    let cuda = toolkit("classic-12.0");
    let offload =
        format!("-fopenmp -fopenmp-targets=nvptx64 --offload-arch=sm_75 --cuda-path={}", cuda.display());
    project.reduce("", &format!("clang++-15 {offload} user.cpp -o user"));
    let refusal = stage_command(&project, "classic-12.0").assert().failure();
    assert_contains(&stderr(&refusal), &["Undefined reference to '_Z5scalei'"]);
}

#[test]
#[ignore = "nightly"]
fn a_definition_that_the_link_fails_to_see_is_kept() {
    let project = Project::new();
    project.write("user.cu", "__device__ int scale(int);\n__global__ void k(int *p) { *p = scale(*p); }\n");
    project
        .write("scale.cu", "int unrelated() { return 1; }\n__device__ int scale(int n) { return 2 * n; }\n");
    let nvcc = nvcc("lean-12.4");
    // scale.o has no relocatable code, so its function is not there to be linked.
    project.shell(&format!("{{ set -x; {nvcc} -dc user.cu; {nvcc} -c scale.cu; }} >build.log 2>&1"));

    project.reduce("--log build.log", &format!("{nvcc} -dlink user.o scale.o -o link.o"));
    let definition = &project.sources()["scale.cu"];
    assert_contains(definition, &["__device__", "scale(int"]);
    assert_lacks(definition, &["unrelated"]);
}

#[test]
fn a_failure_that_exits_0() {
    let project = Project::of_case("eh-frame-hdr");
    let summary = project.reduce("--build 'sh build.sh'", "");
    assert_eq!(summary["signature"], "ld-eh-frame");
    assert_eq!(summary["failure"]["exit_code"], 0);
    assert_contains(&project.source(), &[".eh_frame"]);
    assert_lacks(&project.source(), &["dot("]);
    project.verify("cuda-12.0").success();
}

#[test]
#[ignore = "nightly"]
fn a_symbol_that_two_amd_objects_define() {
    let project = Project::new();
    let twice = "__attribute__((device)) int twice(int n) { return 2 * n; }";
    for (name, shared) in [("a", twice), ("b", ""), ("c", twice)] {
        let own = format!("__attribute__((device)) int only_{name}() {{ return 1; }}");
        project.write(&format!("{name}.hip"), format!("{shared}\n{own}\n"));
    }
    let flags = "--offload-arch=gfx90a -nogpulib -nogpuinc -fgpu-rdc -no-hip-rt -shared -fPIC";
    let summary = project.reduce("", &format!("clang++-19 {flags} a.hip b.hip c.hip"));
    assert_eq!(summary["signature"], "lld-multiple-definition");
    assert_eq!(project.sources().len(), 2);
}

#[test]
#[ignore = "nightly"]
fn fortran_units_keep_their_modules_apart_and_the_missing_procedure() {
    let module = "\
module m
contains
subroutine hostonly(x)
real :: x
x = 2 * x
end subroutine
end module
";
    let program = "\
program p
use m
real :: x, unrelated
unrelated = 1
x = 1
!$omp target map(x)
call hostonly(x)
!$omp end target
end program
";
    let project = Project::new();
    project.write("m.f90", module);
    project.write("p.f90", program);
    project.reduce("", "gfortran -fopenmp -foffload=nvptx-none m.f90 p.f90 -o app");
    let sources = project.sources();
    assert_contains(&sources["m.f90"], &["subroutine hostonly"]);
    assert_lacks(&sources["p.f90"], &["unrelated"]);
    project.verify("cuda-12.0").success();
}

#[test]
#[ignore = "nightly"]
fn macros_that_expand_to_thousands_of_constants_stay_macros() {
    let project = Project::new();
    project.write(
        "table.h",
        "#define TEN(x) x, x, x, x, x, x, x, x, x, x\n#define THOUSAND(x) TEN(TEN(TEN(x)))\n",
    );
    // Each table has 33,000 bytes, so nearly every constant counts towards the limit of 65,536.
    for name in ["low", "high"] {
        let table = format!(
            "__constant__ double {name}[] = {{THOUSAND(1), THOUSAND(2), THOUSAND(3), THOUSAND(4), TEN(TEN(5)), TEN(6)}};"
        );
        let kernel = format!("__global__ void read_{name}(int *i, double *out) {{ *out = {name}[*i]; }}");
        project.write(&format!("{name}.cu"), format!("#include \"table.h\"\n{table}\n{kernel}\n"));
    }
    let link = format!("{} -arch=sm_80 -rdc=true -dlink low.cu high.cu -o linked.o", nvcc("lean-12.0"));
    let summary = project.reduce("", &link);
    project.assert_at_most_tokens(&summary, 200);
    assert!(project.sources().values().any(|text| text.contains("#define TEN")), "{:?}", project.sources());
}
