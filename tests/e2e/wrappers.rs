//! Wrappers, response files and variables give way to the plain compiler.

use crate::project::{Project, assert_contains, assert_lacks, assert_says, json, nvcc, strings};

/// A wrapper that runs `line`, or only prints it when its first argument is `show_option`.
fn wrapper(show_option: &str, line: &str) -> String {
    format!("[ \"$1\" = {show_option} ] && shift && exec echo {line}\n{line}")
}

#[test]
#[ignore = "nightly"]
fn nested_wrappers_are_unwrapped_with_and_without_ptrace() {
    for no_ptrace in ["0", "1"] {
        let project = Project::with_barrier();
        project.write_script("bin/mpicxx", &wrapper("--showme", "$OMPI_CXX -I/opt/mpi/include \"$@\""));
        let compile = format!("{} -x cu -arch=sm_90 \"$@\"", nvcc("lean-12.0"));
        project.write_script("bin/nvcc_wrapper", &wrapper("--show", &compile));
        let build = "ccache env OMPI_CXX=nvcc_wrapper mpicxx -c poll.cu";
        let mut command =
            project.command(&format!("reduce -j 1 --no-workarounds --json -o ../bundle -- {build}"));
        project.with_programs(&mut command, "bin").env("OFFREPRO_NO_PTRACE", no_ptrace);

        let assert = project.finish(&mut command).success();
        assert_says(&assert, &["without the wrapper too"]);
        assert_eq!(strings(&json(&assert)["commands"][0]), ["nvcc", "-arch=sm_90", "-cubin", "poll.cu"]);
        assert_eq!(project.repro("lean-12.0"), 0);
    }
}

#[test]
fn response_files_and_variables_end_up_in_the_command() {
    let project = Project::of_case("clang-cuda-stackrestore");
    project.shell("mkdir inc && mv scratch.cu inc/scratch.h");
    project.write("main.cu", "#include <scratch.h>\n");
    project.write("flags.rsp", "--cuda-device-only\r\n--cuda-gpu-arch=sm_70 -nocudainc -nocudalib\r\n");

    let build = "env CPATH=inc CCC_OVERRIDE_OPTIONS=+-O2 clang++-15 @flags.rsp -S main.cu";
    let command = project.reduce("--no-reduce", build)["commands"][0].to_string();
    assert_contains(&command, &["\"-O2\"", "sm_70"]);
    assert_lacks(&command, &["@"]);
    project.delete();
    assert_eq!(project.repro("cuda-12.0"), 0);
}
