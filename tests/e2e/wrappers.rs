//! Wrappers, response files and variables give way to the plain compiler.

use serde_json::json;

use crate::project::{Project, assert_says, json, nvcc};

#[test]
fn nested_wrappers_are_unwrapped_with_and_without_ptrace() {
    for no_ptrace in ["0", "1"] {
        let project = Project::with_barrier();
        let show = |question: &str, line: &str| {
            format!("[ \"$1\" = {question} ] && shift && exec echo {line}\n{line}")
        };
        project.write_script("bin/mpicxx", &show("--showme", "$OMPI_CXX -I/opt/mpi/include \"$@\""));
        project.write_script(
            "bin/nvcc_wrapper",
            &show("--show", &format!("{} -x cu -arch=sm_90 \"$@\"", nvcc("cuda-12.0"))),
        );
        let mut command = project
            .command("reduce --json -o ../bundle -- ccache env OMPI_CXX=nvcc_wrapper mpicxx -c poll.cu");
        let assert = project
            .finish(project.with_programs(&mut command, "bin").env("OFFREPRO_NO_PTRACE", no_ptrace))
            .success();
        assert_says(&assert, &["without the wrapper too"]);
        assert_eq!(json(&assert)["commands"][0], json!(["nvcc", "-arch=sm_90", "-cubin", "poll.cu"]));
        assert_eq!(project.repro("cuda-12.0"), 0);
    }
}

#[test]
fn a_wrapper_stays_if_the_failure_needs_it() {
    let project = Project::new();
    project.write("a.c", "int trigger;\nint other;\n");
    project.write_script("bin/strictcc", "gcc \"$@\" || exit\nfor word; do [ -f \"$word\" ] && grep -q trigger \"$word\" && kill -SEGV $$; done; exit 0");
    let assert = project.run("diagnose --json -- bin/strictcc -c a.c").success();
    assert_says(&assert, &["only under the wrapper"]);
    assert_eq!(json(&assert)["signature"], "compiler-sigsegv");
}

#[test]
fn response_files_and_variables_end_up_in_the_command() {
    let project = Project::of_case("clang-cuda-stackrestore");
    std::fs::create_dir(project.path("inc")).unwrap();
    std::fs::rename(project.path("scratch.cu"), project.path("inc/scratch.h")).unwrap();
    project.write("main.cu", "#include <scratch.h>\n");
    project.write("flags.rsp", "--cuda-device-only\r\n--cuda-gpu-arch=sm_70 -nocudainc -nocudalib\r\n");
    let summary = project
        .reduce("--no-reduce", "env CPATH=inc CCC_OVERRIDE_OPTIONS=+-O2 clang++-15 @flags.rsp -S main.cu");
    let command = summary["commands"][0].to_string();
    assert!(command.contains("\"-O2\"") && command.contains("sm_70") && !command.contains('@'), "{command}");
    std::fs::remove_dir_all(project.path("")).unwrap();
    assert_eq!(project.repro("cuda-12.0"), 0);
}
