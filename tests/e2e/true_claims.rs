//! What a bundle, a report or a corpus run claims must hold when the user checks it.

use std::collections::BTreeMap;
use std::process::Command;

use assert_cmd::assert::Assert;
use serde_json::Value;

use crate::project::{
    Project, assert_contains, assert_lacks, assert_says, files_under, fixture, json, nvcc, toolkit,
};

/// The result of one entry of the project's corpus on one toolkit.
fn run_entry(project: &Project, entry: &str, toolkit: &str, exit_code: i32) -> Value {
    let corpus = fixture("corpus");
    let line = format!("corpus run {entry} --json --corpus {} --toolkit {toolkit}", corpus.display());
    json(&project.run(&line).code(exit_code))["results"][0].clone()
}

#[test]
fn the_script_does_not_ask_for_a_ptxas_that_it_never_runs() {
    let project = Project::of_case("clang-cuda-stackrestore");
    let cuda_path = toolkit("classic-12.0");
    project
        .reduce("--no-reduce", &format!("{} --cuda-path={}", project.build_command(), cuda_path.display()));
    assert!(project.read_bundle("repro.sh").contains("--cuda-path"));

    let mut script = Command::new(project.bundle().join("repro.sh"));
    script.env_remove("CUDA_HOME").env("PATH", "/usr/bin:/bin").env("TMPDIR", project.temporary());
    project.finish(&mut script).success();
}

#[test]
fn an_entry_runs_on_the_targets_folder_of_a_conda_prefix() {
    let project = Project::new();
    let targets = toolkit("cuda-12.0").join("targets").read_dir().unwrap().next().unwrap().unwrap().path();
    let result = run_entry(&project, "ptxas-segv-omp-clang", targets.to_str().unwrap(), 0);
    assert_eq!(result["status"], "still-failing");
}

#[test]
fn an_entry_that_a_present_toolkit_cannot_build_is_an_error() {
    let project = Project::new();
    // clang includes a header of cuRAND, which this conda prefix lacks.
    let result = run_entry(&project, "nvlink-segv-clang-rdc", toolkit("cuda-12.0").to_str().unwrap(), 3);
    assert_eq!(result["status"], "error");
    assert!(result["detail"].as_str().unwrap().contains("curand"), "{result}");

    let tools = toolkit("classic-12.0").join("bin").display().to_string();
    project.shell(&format!("mkdir -p part/bin && cd part/bin && ln -s {tools}/nvcc {tools}/ptxas ."));
    for (entry, missing) in
        [("nvlink-const-overflow", "nvlink"), ("ptxas-segv-mbarrier-wait", "cuda_runtime.h")]
    {
        let result = run_entry(&project, entry, "part", 3);
        assert_eq!(result["status"], "error");
        assert!(result["detail"].as_str().unwrap().contains(missing), "{result}");
    }
}

#[test]
fn an_entry_is_skipped_only_on_a_release_that_it_has_never_been_built_with() {
    let project = Project::new();
    project
        .run(&format!("corpus add {} --name rdc", fixture("corpus/nvlink-segv-clang-rdc").display()))
        .success();
    // clang 15 cannot read the headers of CUDA 13.
    let line = format!("corpus run --json --toolkit {}", toolkit("classic-13.2").display());
    let status = || json(&project.run(&line))["results"][0]["status"].clone();
    assert_eq!(status(), "skipped");
    project.shell(r#"echo '"cuda-13.2" = "passes"' >>corpus/rdc/entry.toml"#);
    assert_eq!(status(), "error");
}

/// A kernel with more shared memory than any GPU allows. It needs no header.
const TOO_MUCH_SHARED_MEMORY: &str = "__attribute__((global)) void fill(int *out) { __attribute__((shared)) volatile int cells[40000]; cells[*out] = 1; }\n";

/// Reduces a failure, and returns how far each workaround was checked, by its text.
fn checked_workarounds(project: &Project, options: &str, command: &str) -> BTreeMap<String, String> {
    let summary = project.reduce_with_workarounds(options, command);
    let text = |workaround: &Value, field: &str| workaround[field].as_str().unwrap().to_owned();
    let workarounds = summary["workarounds"].as_array().unwrap();
    workarounds.iter().map(|workaround| (text(workaround, "change"), text(workaround, "checked"))).collect()
}

#[test]
#[ignore = "nightly"]
fn a_change_that_moves_the_failure_to_nvlink_is_no_workaround() {
    let project = Project::new();
    project.write("a.cu", TOO_MUCH_SHARED_MEMORY);
    let cuda_path = toolkit("classic-12.0").display().to_string();
    let commands = [
        format!("{} -arch=sm_80 -c a.cu", nvcc("lean-12.0")),
        format!(
            "clang++-19 --offload-arch=sm_80 --cuda-path={cuda_path} -nocudainc -nocudalib --cuda-device-only -c a.cu"
        ),
    ];
    for command in commands {
        assert_eq!(
            checked_workarounds(&project, "--workaround-builds 2", &command),
            BTreeMap::new(),
            "{command}"
        );
    }
}

#[test]
#[ignore = "nightly"]
fn a_change_that_moves_the_failure_to_the_hosts_link_is_no_workaround() {
    let project = Project::new();
    let launch = "extern \"C\" int hipLaunchKernel(const void *, int, int, void **, long, void *);\n";
    project.write("a.hip", [launch, TOO_MUCH_SHARED_MEMORY].concat());
    let command = "clang++-19 --offload-arch=gfx90a -nogpuinc -nogpulib -c a.hip";
    project.shell(&format!("{command} -fgpu-rdc"));
    assert_eq!(checked_workarounds(&project, "--match 'local memory'", command), BTreeMap::new());
}

#[test]
fn the_report_says_how_far_a_workaround_was_checked() {
    let project = Project::new();
    // The call is an error unless it is optimised away.
    let source = "__attribute__((error(\"called\"))) void bad(void);\nstatic int zero(void) { return 0; }\n\
                  int main(void) { if (zero()) bad(); return 0; }\n";
    project.write("a.c", source);
    let extents = [
        ("-S", "command", "Only the failing command was checked"),
        ("-c", "link-alone", "the whole program was not linked"),
        ("", "link", "Confirmed through the link."),
    ];
    for (phase, checked, sentence) in extents {
        let workarounds =
            checked_workarounds(&project, "--match 'attribute error'", &format!("gcc {phase} a.c"));
        assert_eq!(workarounds["Add -O1"], checked);
        assert_contains(&project.read_bundle("REPORT.md"), &[sentence]);
    }
}

#[test]
#[ignore = "nightly"]
fn an_older_architecture_is_no_workaround_if_the_gpu_must_then_compile_the_same_ptx() {
    let project = Project::new();
    project.write("a.cu", "__global__ void kernel_at_fault() {}\n");
    // This ptxas crashes on the kernel whenever it compiles for sm_90, whatever the options.
    let crash = r#"case "$*" in *sm_90*) ! cat -- "$@" 2>/dev/null | grep -aq kernel_at_fault || kill -s SEGV $$ ;; esac"#;
    let script = &format!("{crash}\nexec \"$real\" \"$@\"");
    let nvcc = project.toolkit_with_script("lean-12.0", "ptxas", script);
    assert_eq!(checked_workarounds(&project, "", &format!("{nvcc} -arch=sm_90 -c a.cu")), BTreeMap::new());
}

/// Holds `sub/a.cpp`, which clang accepts and g++ does not. g++ gives the same error on far less than clang accepts.
fn with_builtin_of_clang() -> Project {
    let project = Project::new();
    project.write("sub/a.cpp", "unsigned flip(unsigned x) { return __builtin_bitreverse32(x); }\n");
    project
}

fn reduce_passing_with(project: &Project, accepting: &str) -> Assert {
    let mut command = project.command("reduce -j 1 --no-workarounds -o ../bundle --passes-with");
    command.arg(accepting).args(["--", "g++", "-c", "sub/a.cpp"]).env("HOME", project.path(""));
    project.finish(&mut command)
}

#[test]
fn passes_with_sees_the_candidate_however_it_names_the_source() {
    let project = with_builtin_of_clang();
    let before = files_under(&project.path(""));
    for accepting in
        ["clang++-15 -c ~/sub/a.cpp", "clang++-15 -c \"$HOME\"/s*/*.cpp", "cd ~/sub && clang++-15 -c a.cpp"]
    {
        reduce_passing_with(&project, accepting).success();
        assert_eq!(project.manifest()["passes_with"], "clang++-15 -c a.cpp");
        project.shell("clang++-15 -fsyntax-only ../bundle/src/a.cpp");
    }
    assert_eq!(files_under(&project.path("")), before);
}

#[test]
fn passes_with_is_refused_if_it_cannot_be_made_to_see_the_candidate() {
    let project = with_builtin_of_clang();
    project.write_script("check.sh", "cd ~/sub && clang++-15 -fsyntax-only a.cpp");
    project.shell("cp sub/a.cpp copy.cpp");
    let refusals = [
        ("./check.sh", "and not the candidate"),
        ("grep -q . a.cpp && sh -c 'clang++-15 -fsyntax-only ~/sub/a.cpp'", "and not the candidate"),
        ("file=~/sub/a.cpp; clang++-15 -fsyntax-only $file", "and not the candidate"),
        ("clang++-15 -fsyntax-only ~/copy.cpp", "does not read the candidate"),
    ];
    for (accepting, reason) in refusals {
        assert_says(&reduce_passing_with(&project, accepting).code(2), &[reason, "./a.cpp"]);
    }
}

/// Runs the lines as a build, of which the last fails, and keeps their trace in `build.log`.
fn log_build(project: &Project, lines: &[&str]) {
    project.write("build.sh", lines.join("\n"));
    project.shell("! sh -x build.sh >build.log 2>&1");
}

/// Reduces the link of `build.log`, checks the bundle, and returns the names of its sources.
fn sources_of_link(project: &Project, options: &str, pattern: &str) -> Vec<String> {
    let before = files_under(&project.path(""));
    project.run(&format!("reduce -j 1 -o ../bundle --log build.log --match '{pattern}' {options}")).success();
    assert_eq!(files_under(&project.path("")), before);
    project.run("verify ../bundle").success();
    project.sources().into_keys().collect()
}

#[test]
fn a_link_against_the_projects_own_shared_library_gives_a_bundle() {
    let project = Project::new();
    project.write("zebra.c", "int zebra(void) { return 1; }\n");
    project
        .write("main.c", "int zebra(void), missing(void);\nint main(void) { return zebra() + missing(); }\n");
    project.write("other.c", "int other(void) { return 2; }\n");
    project.shell("mkdir lib && gcc -shared -fPIC other.c -o lib/libunused.so");
    let library = ["gcc -fPIC -c zebra.c", "gcc -shared zebra.o -o lib/libzebra.so"];
    log_build(
        &project,
        &[library[0], library[1], "gcc main.c other.c -Llib -lzebra -lunused -Wl,-rpath,lib -o app"],
    );
    let pattern = "undefined reference to .missing";
    assert_eq!(sources_of_link(&project, "--no-reduce", pattern), ["libzebra.so", "main.c", "other.c"]);

    // The library is built again if it has been cleaned away.
    project.shell("rm zebra.o lib/libzebra.so");
    assert_eq!(sources_of_link(&project, "--no-workarounds", pattern), ["main.c"]);
    assert_lacks(&project.read_bundle("repro.sh"), &["zebra"]);
}

#[test]
fn a_shared_library_that_the_failure_needs_goes_into_the_bundle() {
    let project = Project::new();
    project.write("zebra.c", "int missing(void);\nint zebra(void) { return missing(); }\n");
    project.write("main.c", "int zebra(void);\nint main(void) { return zebra(); }\n");
    project.shell("mkdir lib && gcc -shared -fPIC zebra.c -o lib/libzebra.so.1");
    log_build(&project, &["gcc -c main.c", "gcc main.o -Llib -l:libzebra.so.1 -o app"]);
    let sources = sources_of_link(&project, "--no-reduce", "undefined reference to .missing");
    assert!(sources.len() == 2 && sources[0].ends_with(".so"), "{sources:?}");
}

#[test]
#[ignore = "nightly"]
fn a_fortran_link_is_built_in_the_order_of_its_modules() {
    let project = Project::new();
    project.write("sizes.f90", "module sizes\n  integer, parameter :: n = 2\nend module\n");
    project.write("grid.f90", "module grid\n  use sizes\n  integer :: cells(n)\nend module\n");
    project.write("fill.f90", "subroutine fill()\n  USE :: Grid\n  call missing(cells)\nend subroutine\n");
    project.write("main.f90", "program main\n  use grid, only: cells\n  call fill()\nend program\n");
    // `sizes` has no code, so its object is not linked, and the other module comes last, in an archive.
    let compiles = ["sizes", "grid", "fill", "main"].map(|name| format!("gfortran -c {name}.f90")).join("\n");
    log_build(&project, &[&compiles, "ar rcs libgrid.a grid.o", "gfortran main.o fill.o libgrid.a -o app"]);
    project.shell("rm *.o *.mod *.a");
    let pattern = "undefined reference to .missing";
    assert_eq!(sources_of_link(&project, "--no-reduce", pattern), ["fill.f90", "grid.f90", "main.f90"]);
    assert_eq!(sources_of_link(&project, "--workaround-builds 2", pattern).len(), 1);

    log_build(&project, &["gfortran sizes.f90 grid.f90 fill.f90 main.f90 -o app"]);
    project.shell("rm *.mod");
    assert_eq!(sources_of_link(&project, "--no-workarounds", pattern).len(), 1);
}

#[test]
fn an_installed_library_that_only_a_named_folder_has_is_left_out_of_the_link() {
    let project = Project::new();
    project.write("main.c", "int missing(void);\nint main(void) { return missing(); }\n");
    let libraries = toolkit("classic-12.0").join("lib64");
    log_build(&project, &["gcc -c main.c", &format!("gcc main.o -L{} -lcudart -o app", libraries.display())]);
    assert_eq!(sources_of_link(&project, "--no-reduce", "undefined reference to .missing"), ["main.c"]);
}
