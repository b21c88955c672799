//! The failing step, and the source of each object that it links, are found from a log, a watched
//! build, a makefile or a compile database.

use crate::project::{Project, assert_contains, assert_lacks, assert_says, files_under, json, nvcc};

#[test]
#[ignore = "nightly"]
fn objects_that_are_up_to_date_are_traced_through_ninja() {
    assert_sources_of_nvlink_are_traced("GEN=Ninja", "ninja -C build");
}

#[test]
#[ignore = "nightly"]
fn objects_that_are_up_to_date_are_traced_through_make() {
    assert_sources_of_nvlink_are_traced("GEN='Unix Makefiles'", "make -C build");
}

/// A second build runs only the link, so neither watching it nor its log shows any compile.
fn assert_sources_of_nvlink_are_traced(variables: &str, build: &str) {
    let project = Project::with_build_log("nvlink-segv-clang-rdc", variables);
    project.shell("! cmake --build build -v >again.log 2>&1");
    for input in [&format!("--build '{build}'"), "--log again.log"] {
        let summary = project.reduce(&format!("{input} --no-reduce --sig nvlink-abort"), "");
        assert_eq!(summary["proved"], true);
        assert!(summary["source"].is_null());
        assert_lacks(&project.read_bundle("repro.sh"), &["OFFREPRO"]);
        let names: Vec<_> = project.sources().into_keys().collect();
        assert_eq!(names, ["fill.cu", "host_sum.cpp", "launch.cu", "names.cpp", "scale.cu", "trace.cu"]);
    }
}

#[test]
fn objects_that_are_up_to_date_are_traced_for_a_host_link() {
    for generator in ["Ninja", "Unix Makefiles"] {
        let project = host_link_with_cmake();
        project.shell(&format!("cmake -B build -G '{generator}' && cmake --build build && rm build/dot"));
        project.reduce("--no-reduce --build 'cmake --build build'", "");
        assert!(project.sources().contains_key("dot.cpp"), "{generator}");
    }
}

#[test]
fn response_files_that_ninja_has_deleted_are_recovered() {
    let project = host_link_with_cmake();
    project
        .shell("cmake -B build -G Ninja -DCMAKE_NINJA_FORCE_RESPONSE_FILE=1 && ninja -C build -v >build.log");
    project.reduce("--no-reduce --log build.log", "");
    assert!(project.sources().contains_key("dot.cpp"));
}

fn host_link_with_cmake() -> Project {
    let project = Project::of_case("eh-frame-hdr");
    let lists =
        "cmake_minimum_required(VERSION 3.18)\nproject(p CXX)\nadd_executable(dot main.cpp dot.cpp)\n";
    project.write("CMakeLists.txt", lists);
    project
}

#[test]
fn a_log_is_data_and_missing_objects_are_built_elsewhere() {
    let project = awkward_project();
    let before = files_under(&project.path(""));
    let refused = project.run("reduce --log build.log").code(2);
    assert_says(&refused, &["cannot build main.o", "--run-substitutions"]);
    assert_eq!(files_under(&project.path("")), before);

    let summary = project.reduce("--log build.log --run-substitutions", "");
    assert_eq!(summary["signature"], "ld-eh-frame");
    // The substitution made one file, and the log's `rm` was not run.
    assert!(project.path("ran").exists());
    assert_eq!(files_under(&project.path("")).len(), before.len() + 1);
    assert_contains(&project.source(), &[".eh_frame"]);
}

/// `eh-frame-hdr` in a folder with an awkward name, with an archive, and with a header that only a
/// command substitution finds. Its log is as a terminal or a CI service would save it.
fn awkward_project() -> Project {
    let case = Project::of_case("eh-frame-hdr");
    let project = Project::new();
    for (name, folder) in [("main.cpp", "mön src"), ("dot.cpp", "mön src"), ("dot.h", "inc")] {
        project.write(&format!("{folder}/{name}"), case.read(name));
    }
    project.write("out/objects.rsp", "main.o");
    let log = "\u{feff}\x1b[32mme@node:~/project$\x1b[0m cd out\r\n\
         2026-01-02T03:04:05.678Z g++ `touch ../ran; echo -I../inc` -c '../mön src/main.cpp' -o main.o 2>&1 | tee -a log\r\n\
         2026-01-02T03:04:06.678Z g++ -I../inc \\\r\n   -c ../mön\\ src/dot.cpp >/dev/null\r\n\
         rm -rf ../inc && ar rcs libdot.a dot.o\r\n\
         g++ @objects.rsp libdot.a -o dot\r\n";
    project.write("build.log", log);
    project
}

#[test]
fn an_input_with_no_known_source_stays_a_binary() {
    let project = Project::of_case("eh-frame-hdr");
    project.shell("g++ -fPIC -c dot.cpp && ar rcs libdot.a dot.o && rm dot.o dot.cpp");
    project.reduce("main.cpp", "g++ main.cpp -L. -ldot -o dot");
    assert_contains(&project.read_bundle("REPORT.md"), &["`src/dot.o` is a binary"]);
    project.verify("cuda-12.0").success();
}

#[test]
fn a_plain_makefile_and_a_compile_database_name_the_sources() {
    let makefile =
        "dot: main.o dot.o\n\t@g++ $^ -o $@\n%.o: %.cpp\n\t@g++ -MMD -c $<\n-include main.d dot.d\n";
    let database = r#"[{"directory": ".", "file": "dot.cpp", "command": "g++ -c dot.cpp -o dot.o"}]"#;
    for (name, contents) in [("Makefile", makefile), ("compile_commands.json", database)] {
        let project = Project::of_case("eh-frame-hdr");
        project.shell("g++ -MMD -c main.cpp dot.cpp");
        project.write(name, contents);
        let before = files_under(&project.path(""));
        project.reduce("--no-reduce", "g++ main.o dot.o -o dot");
        assert!(project.sources().contains_key("dot.cpp"), "{name}");
        assert_eq!(files_under(&project.path("")), before);
    }
}

#[test]
fn inputs_are_found_however_the_link_names_them() {
    let steps = "g++ -c main.cpp\ng++ -c dot.cpp\nar rcs libdot.a dot.o\n";
    let project = Project::of_case("eh-frame-hdr");
    project.write("objects.rsp", "dot.o");
    let assert_is_found = |input: &str| {
        project.write("build.log", format!("{steps}g++ main.o {input} -o dot\n"));
        project.reduce("--no-reduce --log build.log", "");
        assert!(project.sources().contains_key("dot.cpp"), "{input}");
    };
    // At first the library is only in the log, and not on the disk.
    assert_is_found("-L. -ldot");
    project.shell(steps);
    assert_is_found("-L. -l:libdot.a");
    assert_is_found("-Wl,--whole-archive,libdot.a,--no-whole-archive");
    assert_is_found("-Wl,@objects.rsp");
}

#[test]
fn a_log_with_no_command_says_how_to_get_one() {
    let project = Project::new();
    let log =
        "[ 50%] Building CUDA object poll.o\nSegmentation fault\nmake: *** [Makefile:2: poll.o] Error 139\n";
    project.write("quiet.log", log);
    assert_says(
        &project.run("diagnose --log quiet.log").code(2),
        &["no compile or link command", "VERBOSE=1"],
    );
}

#[test]
fn a_log_with_several_failures_says_how_to_choose() {
    let project = Project::with_barrier();
    project.write("other.cu", project.read("poll.cu"));
    let makefile =
        format!("all: poll.o other.o\n%.o: %.cu\n\t{} -arch=sm_90 -c $< -o $@\n", nvcc("lean-12.0"));
    project.write("Makefile", makefile);
    project.shell("! make -k -j2 >build.log 2>&1");

    assert_says(
        &project.run("diagnose --log build.log").code(2),
        &["2 steps", "poll.o", "other.o", "--failure N"],
    );
    assert_eq!(project.diagnose("--log build.log other.cu")["source"], "other.cu");
    project.run("diagnose --log build.log --failure 2").success();
}

#[test]
fn cmakes_failing_probes_are_not_the_failure_of_a_watched_build() {
    let lists = "\
cmake_minimum_required(VERSION 3.18)
project(p C Fortran)
include(CheckIncludeFile)
check_include_file(absent.h HAS)
add_library(p twice.f90)
target_compile_options(p PRIVATE -fopenmp)
";
    let project = Project::of_case("gfortran-ice-duplicate-map");
    project.write("CMakeLists.txt", lists);
    for no_ptrace in ["0", "1"] {
        let build = "rm -rf build && cmake -B build && cmake --build build";
        let mut command = project.command(&format!("diagnose --json --build '{build}'"));
        let diagnosis = json(&project.finish(command.env("OFFREPRO_NO_PTRACE", no_ptrace)).success());
        assert_eq!(diagnosis["signature"], "gfortran-ice");
        assert_eq!(diagnosis["command_origin"], "watched-build");
    }
}
