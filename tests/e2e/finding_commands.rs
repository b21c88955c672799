//! Where the failing command comes from, when the user does not give it whole.

use serde_json::json;

use crate::project::{
    BARRIER, Project, assert_contains, assert_says, files_under, json, nvcc, stdout, strings, toolkit,
};

#[test]
fn a_cmake_database_is_used_and_the_build_folder_left_alone() {
    let project = Project::new();
    let header = format!("#ifdef POLL\n__global__ void poll() {{ {BARRIER} }}\n#endif\n");
    project.write("my include/poll.h", header);
    project.write("src/pöll it.cpp", "#include <poll.h>\n");
    project.write("build-gpu/includes.rsp", "-I\"../my include\" -DPOLL\n");
    project.write("build-gpu/poll.o", "an earlier object");
    let flags = "-forward-unknown-to-host-compiler -Wall --options-file includes.rsp \
                 --generate-code=arch=compute_90,code=[compute_90,sm_90] \
                 --keep -MD -MT poll.o -MF poll.d -Xcompiler -MMD,-MF,host.d \
                 -x cu -c '../src/pöll it.cpp' -o poll.o";
    let database = json!([{
        "directory": project.path("build-gpu"),
        "file": "../src/pöll it.cpp",
        "command": format!("ccache {} {flags}", nvcc("lean-12.0")),
    }]);
    project.write("build-gpu/compile_commands.json", database.to_string());
    let before = files_under(&project.path(""));

    // The search for workarounds runs the user's build again, which must not touch the folder either.
    let assert = project.run("reduce 'src/pöll it.cpp' -j 1 --json -o ../bundle").success();
    assert_says(&assert, &["build-gpu/compile_commands.json"]);
    assert_eq!(strings(&json(&assert)["commands"][0]), ["nvcc", "-arch=sm_90", "-cubin", "p_ll_it.cu"]);
    assert_eq!(files_under(&project.path("")), before);
}

#[test]
fn a_database_elsewhere_is_named_with_p() {
    let project = Project::with_barrier();
    let database = json!([{
        "directory": project.path(""),
        "file": "poll.cu",
        "arguments": [nvcc("lean-12.0"), "-arch=sm_90", "-c", "poll.cu"],
    }]);
    project.write("out/compile_commands.json", database.to_string());
    assert_eq!(project.diagnose("poll.cu -p out")["command_origin"], "compile-database");
}

#[test]
fn flags_are_guessed_until_the_signature_shows() {
    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
    let mut command = project.command("reduce reset.cu --sig ptxas-sigsegv --no-reduce");
    let assert = project.finish(command.env("CUDA_HOME", toolkit("lean-12.0"))).success();
    assert_says(&assert, &["a guess at likely nvcc flags", "-lineinfo"]);
    assert!(project.path("reset-repro/repro.sh").exists());
    assert!(project.path("reset-repro.tar.gz").exists());
}

#[test]
fn flags_from_the_environment_end_up_in_the_reproducer() {
    let project = Project::with_barrier();
    let line = format!("reduce --no-reduce -o ../bundle -- {} -c poll.cu", nvcc("lean-12.0"));
    let assert = project.finish(project.command(&line).env("NVCC_APPEND_FLAGS", "-arch=sm_90")).success();
    assert_contains(&stdout(&assert), &["-arch=sm_90"]);
    assert_eq!(project.repro("lean-12.0"), 0);
}

#[test]
fn the_failing_one_of_several_sources_is_found() {
    let project = Project::with_barrier();
    project.write("main.cu", "int main() {}\n");
    let diagnosis = project.diagnose(&format!("-- {} -arch=sm_90 main.cu poll.cu -o app", nvcc("lean-12.0")));
    assert_eq!(diagnosis["source"], "poll.cu");
}
