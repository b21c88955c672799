//! Logs and commands in the forms that people really have. Nothing here needs a search.

use std::fs::File;

use serde_json::Value;

use crate::project::{BARRIER, Project, assert_says, json, nvcc};

/// Fails on `scratch.cu` of the case `clang-cuda-stackrestore`.
const CLANG: &str = "clang++-15 -O2 --cuda-device-only --cuda-gpu-arch=sm_70 -nocudainc -nocudalib -S";

#[track_caller]
fn diagnose(project: &Project, arguments: &str) -> Value {
    json(&project.run(&format!("diagnose -j 1 --tries 1 --json {arguments}")).success())
}

/// Holds `sub/twice.f90`, on which `gfortran -fopenmp` crashes.
fn fortran_project() -> Project {
    let project = Project::of_case("gfortran-ice-duplicate-map");
    project.shell("mkdir sub && mv twice.f90 sub");
    project
}

#[test]
fn a_line_of_shell_is_taken_in_each_form() {
    let project = fortran_project();
    let forms = [
        "'gfortran -fopenmp -c sub/twice.f90'",
        "cd sub '&&' gfortran -fopenmp -c twice.f90",
        "sh -c 'cd sub && timeout 60 gfortran -fopenmp -c twice.f90 2>&1 | tee log'",
    ];
    for form in forms {
        assert_eq!(diagnose(&project, &format!("-- {form}"))["signature"], "gfortran-ice", "{form}");
    }
    let refused = project.run("diagnose -- 'module load gcc && gfortran -c sub/twice.f90'").code(2);
    assert_says(&refused, &["runs 'module'", "--build"]);
}

#[test]
fn a_launcher_and_its_compiler_are_one_failure_of_a_watched_build() {
    let build = "--build 'timeout 60 gfortran -fopenmp -c sub/twice.f90'";
    assert_eq!(diagnose(&fortran_project(), build)["source"], "sub/twice.f90");
}

#[test]
fn a_variable_that_env_removes_does_not_reach_the_compiler() {
    let project = Project::of_case("clang-cuda-stackrestore");
    let line = format!("env -i PATH=/usr/bin:/bin {CLANG} scratch.cu");
    for input in [format!("-- {line}"), format!("--build '{line}'")] {
        let mut command = project.command(&format!("diagnose -j 1 --tries 1 {input}"));
        // With this, clang would stop before its back end, which is what fails.
        project.finish(command.env("CCC_OVERRIDE_OPTIONS", "+-fsyntax-only")).success();
    }
}

#[test]
fn a_bundle_is_made_without_a_path_variable() {
    let project = Project::of_case("clang-cuda-stackrestore");
    for launcher in ["", "env -i"] {
        let options = "-j 1 --json --no-workarounds --no-reduce -o ../bundle";
        let mut command = project.command(&format!("reduce {options} -- {launcher} {CLANG} scratch.cu"));
        assert_eq!(json(&project.finish(command.env_remove("PATH")).success())["proved"], true);
    }
}

#[test]
fn a_source_on_the_standard_input_gives_a_bundle() {
    let project = Project::of_case("clang-cuda-stackrestore");
    project.write("piped", "#include \"scratch.cu\"\n");
    let line =
        format!("reduce -j 1 --json --no-workarounds --no-reduce -o ../bundle -- {CLANG} -o - -x cuda -");
    let piped = File::open(project.path("piped")).unwrap();
    assert_eq!(json(&project.finish(project.command(&line).stdin(piped)).success())["proved"], true);
    assert!(project.sources().contains_key("stdin.cu"));
    project.assert_names_no_path();

    let without_input = project.run(&format!("diagnose -- {CLANG} -x cuda -")).code(2);
    assert_says(&without_input, &["standard input", "save the source to a file"]);
}

#[test]
fn a_tool_may_handle_a_real_time_signal_or_die_of_it() {
    let project = Project::new();
    project.write("a.c", "int trigger;\n");
    let crash = "grep -qs trigger -- \"$@\" || exit 0\nkill -35 $$\nkill -SEGV $$";
    project.write_script("handling-cc", &format!("trap : 35\n{crash}"));
    project.write_script("dying-cc", crash);
    assert_eq!(diagnose(&project, "-- ./handling-cc -c a.c")["signature"], "compiler-sigsegv");
    assert_says(&project.run("diagnose -j 1 -- ./dying-cc -c a.c").code(2), &["killed by signal 35"]);
}

#[test]
fn a_stamped_log_of_parallel_jobs_gives_the_step_that_its_message_names() {
    let project = fortran_project();
    project.write("fine.f90", "subroutine fine\nend\n");
    project.shell(
        "{ echo + gfortran -fopenmp -c sub/twice.f90; echo + gfortran -c fine.f90; gfortran -fopenmp -c sub/twice.f90; } \
         2>&1 | sed 's/^/Mar  4 10:11:12 node1 build[412]: /' >build.log",
    );
    assert_eq!(diagnose(&project, "--log build.log")["source"], "sub/twice.f90");

    project.shell("head -n 2 build.log >cut.log");
    assert_eq!(diagnose(&project, "sub/twice.f90 --log cut.log")["source"], "sub/twice.f90");
}

#[test]
fn bazels_verbose_log_is_read_and_its_short_log_asks_for_that() {
    let project = Project::of_case("clang-cuda-stackrestore");
    let report =
        "ERROR: BUILD:1:1: Compiling scratch.cu failed: (Exit 1): clang failed: error executing command";
    let folder = project.path("").display().to_string();
    project.write(
        "verbose.log",
        format!(
            "{report}\n  (cd {folder} && \\\n  exec env - \\\n    PATH=/bin:/usr/bin \\\n    PWD=/proc/self/cwd \\\n  \
             {CLANG} -MD -MF bazel-out/s.d scratch.cu -o bazel-out/s.s)\n# Configuration: 1f3a\n"
        ),
    );
    assert_eq!(diagnose(&project, "--log verbose.log")["source"], "scratch.cu");

    project.write("short.log", format!("{report} clang++-15 -O2 ... (remaining 41 arguments skipped)\n"));
    assert_says(&project.run("diagnose --log short.log").code(2), &["--verbose_failures"]);
}

/// Kokkos cannot be installed here, so two short scripts stand in for its own. CMake is the real one.
#[test]
#[ignore = "nightly"]
fn a_kokkos_project_is_diagnosed_by_its_file_its_log_and_its_build() {
    let project = Project::new();
    project.write("poll.cpp", format!("__global__ void poll() {{ {BARRIER} }}\n"));
    project.write_script("kokkos/kokkos_launch_compiler", "wrapper=$1\nshift 3\n\"$wrapper\" \"$@\"");
    project.write_script("kokkos/nvcc_wrapper", &format!("{} -x cu \"$@\"", nvcc("cuda-12.0")));
    project.write(
        "CMakeLists.txt",
        r#"cmake_minimum_required(VERSION 3.18)
project(p CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(bin ${CMAKE_SOURCE_DIR}/kokkos)
set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "${bin}/kokkos_launch_compiler ${bin}/nvcc_wrapper ${CMAKE_CXX_COMPILER}")
add_library(p poll.cpp)
target_compile_options(p PRIVATE -DKOKKOS_DEPENDENCE -arch=sm_90)
"#,
    );
    let inputs_by_generator =
        [("Ninja", "poll.cpp"), ("Ninja", "--build 'cmake --build build'"), ("'Unix Makefiles'", "poll.cpp")];
    let assert_is_nvccs = |input: &str| {
        let diagnosis = diagnose(&project, input);
        assert_eq!(diagnosis["driver"], "nvcc", "{input}");
        assert_eq!(diagnosis["signature"], "ptxas-sigsegv", "{input}");
    };
    for (generator, input) in inputs_by_generator {
        project.shell(&format!("rm -rf build && cmake -B build -G {generator}"));
        assert_is_nvccs(input);
    }
    project.shell("! cmake --build build -v >build.log 2>&1");
    assert_is_nvccs("--log build.log");
}
