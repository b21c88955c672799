//! Failures of a link, from a command, a log or a watched build.

use serde_json::Value;

use crate::project::{Project, assert_says, files_under, json, nvcc, toolkit};

fn reduce(project: &Project, options: &str) -> Value {
    reduce_with_workarounds(project, &format!("--no-workarounds {options}"))
}

fn reduce_with_workarounds(project: &Project, options: &str) -> Value {
    json(&project.run(&format!("reduce -j 2 --json -o ../bundle {options}")).success())
}

/// Runs a case's build, which fails, and keeps its output in `build.log`.
fn logged(case: &str, settings: &str) -> Project {
    let project = Project::of_case(case);
    project.shell(&format!("! {settings} sh -x build.sh >build.log 2>&1"));
    project
}

#[track_caller]
fn assert_two_tiny_files(project: &Project, summary: &Value) {
    assert_eq!((&summary["signature"], project.sources().len()), (&"nvlink-sigsegv".into(), 2));
    assert!(summary["tokens"].as_u64().unwrap() <= 70, "{:?}", project.sources());
    project.assert_names_no_path();
    std::fs::remove_dir_all(project.path("")).unwrap();
    assert_eq!(
        (project.repro("classic-12.0"), project.repro("classic-12.4")),
        (0, 1),
        "{:?}",
        project.sources()
    );
}

#[test]
fn a_silent_crash_of_nvlink_from_a_make_log() {
    let project = logged("nvlink-segv-clang-rdc", "");
    let before = files_under(&project.path(""));
    let summary = reduce_with_workarounds(&project, "--log build.log");
    assert!(project.workarounds()[0].starts_with("Change the link order"));
    assert_eq!(files_under(&project.path("")), before);
    assert_two_tiny_files(&project, &summary);
}

#[test]
fn objects_that_are_up_to_date_are_traced_through_the_build_tool() {
    for (generator, build) in [("Ninja", "ninja -C build"), ("'Unix Makefiles'", "make -C build")] {
        let project = logged("nvlink-segv-clang-rdc", &format!("GEN={generator}"));
        project.shell(&format!("! {} -v >again.log 2>&1", build.replace("make -C", "cmake --build")));
        for input in [format!("--build '{build}'"), "--log again.log".to_owned()] {
            let summary = reduce(&project, &format!("{input} --no-reduce --sig nvlink-abort"));
            assert_eq!((&summary["proved"], &summary["source"]), (&true.into(), &Value::Null));
            assert!(!project.read_bundle("repro.sh").contains("OFFREPRO"));
            let names = project.sources().into_keys().collect::<Vec<_>>();
            assert_eq!(names, ["fill.cu", "host_sum.cpp", "launch.cu", "names.cpp", "scale.cu", "trace.cu"]);
        }
    }
}

#[test]
fn two_hundred_more_objects_cost_few_more_tries() {
    let project = logged("nvlink-segv-clang-rdc", "GEN=Ninja");
    project.shell("echo 'static int pad;' >pad.c && gcc -c pad.c && for n in $(seq 200); do cp pad.o build/pad$n.o; done");
    let pads = |from: usize| (from..from + 100).map(|n| format!("pad{n}.o ")).collect::<String>();
    let log = std::fs::read_to_string(project.path("build.log")).unwrap();
    let link = log.lines().rfind(|line| line.contains("bin/nvlink")).unwrap();
    let (first, last) = ("CMakeFiles/tiles.dir/src/fill.cu.o", "CMakeFiles/tiles.dir/src/launch.cu.o");
    let padded = link.replace(first, &(pads(1) + first)).replace(last, &(pads(101) + last));
    project.write("build.log", log.replace(link, &padded));
    let assert = project.run("reduce -j 2 --json -o ../bundle --log build.log").success();
    let said = String::from_utf8_lossy(&assert.get_output().stderr).into_owned();
    let tries: usize =
        said.split("2 of its 206 inputs (").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!(tries <= 60, "{tries} tries");
    assert_two_tiny_files(&project, &json(&assert));
}

#[test]
fn a_limit_that_six_openmp_units_pass_together() {
    let project = logged("omp-shared-data", "");
    let summary = reduce_with_workarounds(&project, "--log build.log");
    assert_eq!(summary["signature"], "nvlink-shared-data");
    assert_eq!(project.workarounds(), ["Add -O2"]);
    assert!(
        project.sources().len() <= 6 && summary["tokens"].as_u64().unwrap() <= 300,
        "{:?}",
        project.sources()
    );
    project.verify("classic-12.0").success();
}

fn reduces_under_nvcc(case: &str) -> (Project, Value) {
    let project = Project::of_case(case);
    let summary = project
        .reduce("", &project.build_command().replace("$CUDA", toolkit("classic-12.0").to_str().unwrap()));
    project.verify("cuda-12.4").success();
    (project, summary)
}

#[test]
fn an_undefined_reference_stays_the_same_symbol() {
    let (project, summary) = reduces_under_nvcc("nvlink-undefined-ref");
    assert_eq!(summary["failure"]["message"], "Undefined reference to 'team'");
    assert!(summary["tokens"].as_u64().unwrap() <= 30, "{}", project.source());
}

#[test]
fn a_definition_that_the_link_fails_to_see_is_kept() {
    let project = Project::new();
    project.write("user.cu", "__device__ int scale(int);\n__global__ void k(int *p) { *p = scale(*p); }\n");
    project
        .write("scale.cu", "int unrelated() { return 1; }\n__device__ int scale(int n) { return 2 * n; }\n");
    let nvcc = nvcc("cuda-12.4");
    // The object has no relocatable code, so its function is not there to be linked.
    project.shell(&format!("{{ set -x; {nvcc} -dc user.cu; {nvcc} -c scale.cu; }} >build.log 2>&1"));
    project.reduce("--log build.log", &format!("{nvcc} -dlink user.o scale.o -o link.o"));
    assert!(
        project.sources()["scale.cu"].contains("__device__")
            && project.sources()["scale.cu"].contains("scale(int")
            && !project.sources()["scale.cu"].contains("unrelated")
    );
}

#[test]
fn a_limit_stays_the_same_while_its_count_moves() {
    let (project, summary) = reduces_under_nvcc("nvlink-const-overflow");
    assert_eq!((&summary["signature"], project.sources().len()), (&"nvlink-constant-data".into(), 2));
}

#[test]
fn a_failure_that_exits_0() {
    let project = Project::of_case("eh-frame-hdr");
    let summary = reduce(&project, "--build 'sh build.sh'");
    assert_eq!((&summary["signature"], &summary["failure"]["exit_code"]), (&"ld-eh-frame".into(), &0.into()));
    assert!(
        project.source().contains(".eh_frame") && !project.source().contains("dot("),
        "{}",
        project.source()
    );
    project.verify("cuda-12.0").success();
}

#[test]
fn a_symbol_that_two_amd_objects_define() {
    let project = Project::new();
    let flags = "--offload-arch=gfx90a -nogpulib -nogpuinc -fgpu-rdc";
    for name in ["a", "b", "c"] {
        let shared =
            if name == "b" { "" } else { "__attribute__((device)) int twice(int n) { return 2 * n; }" };
        project.write(
            &format!("{name}.hip"),
            format!("{shared}\n__attribute__((device)) int only_{name}() {{ return 1; }}\n"),
        );
    }
    let summary =
        project.reduce("", &format!("clang++-19 {flags} -no-hip-rt -shared -fPIC a.hip b.hip c.hip"));
    assert_eq!((&summary["signature"], project.sources().len()), (&"lld-multiple-definition".into(), 2));
}

/// `eh-frame-hdr` in a folder with an awkward name, with an archive, and with a header that only a substitution finds.
fn awkward_project() -> Project {
    let (project, case) = (Project::new(), Project::of_case("eh-frame-hdr"));
    for (name, place) in [("main.cpp", "mön src"), ("dot.cpp", "mön src"), ("dot.h", "inc")] {
        project.write(&format!("{place}/{name}"), std::fs::read(case.path(name)).unwrap());
    }
    project.write("out/objects.rsp", "main.o");
    project.write(
        "build.log",
        "\u{feff}\x1b[32mme@node:~/project$\x1b[0m cd out\r\n\
         2026-01-02T03:04:05.678Z g++ `touch ../ran; echo -I../inc` -c '../mön src/main.cpp' -o main.o 2>&1 | tee -a log\r\n\
         2026-01-02T03:04:06.678Z g++ -I../inc \\\r\n   -c ../mön\\ src/dot.cpp >/dev/null\r\n\
         rm -rf ../inc && ar rcs libdot.a dot.o\r\n\
         g++ @objects.rsp libdot.a -o dot\r\n",
    );
    project
}

#[test]
fn a_log_is_data_and_missing_objects_are_built_elsewhere() {
    let project = awkward_project();
    let before = files_under(&project.path(""));
    assert_says(
        &project.run("reduce --log build.log").code(2),
        &["cannot build main.o", "--run-substitutions"],
    );
    assert_eq!(files_under(&project.path("")), before);
    assert_eq!(reduce(&project, "--log build.log --run-substitutions")["signature"], "ld-eh-frame");
    assert_eq!(files_under(&project.path("")).len(), before.len() + 1);
    assert!(project.path("ran").exists() && project.source().contains(".eh_frame"));
}

#[test]
fn an_input_with_no_known_source_stays_a_binary() {
    let project = Project::of_case("eh-frame-hdr");
    project.shell("g++ -fPIC -c dot.cpp && ar rcs libdot.a dot.o && rm dot.o dot.cpp");
    project.reduce("main.cpp", "g++ main.cpp -L. -ldot -o dot");
    assert!(project.read_bundle("REPORT.md").contains("`src/dot.o` is a binary"));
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
fn a_log_with_no_command_or_several_failures_says_what_to_do() {
    let project = Project::with_barrier();
    project.write(
        "quiet.log",
        "[ 50%] Building CUDA object poll.o\nSegmentation fault\nmake: *** [Makefile:2: poll.o] Error 139\n",
    );
    assert_says(
        &project.run("diagnose --log quiet.log").code(2),
        &["no compile or link command", "VERBOSE=1"],
    );
    project.write("other.cu", std::fs::read(project.path("poll.cu")).unwrap());
    project.write(
        "Makefile",
        format!("all: poll.o other.o\n%.o: %.cu\n\t{} -arch=sm_90 -c $< -o $@\n", nvcc("cuda-12.0")),
    );
    project.shell("! make -k -j2 >build.log 2>&1");
    assert_says(
        &project.run("diagnose --log build.log").code(2),
        &["2 steps", "poll.o", "other.o", "--failure N"],
    );
    assert_eq!(
        json(&project.run("diagnose --json --log build.log other.cu").success())["source"],
        "other.cu"
    );
    project.run("diagnose --log build.log --failure 2").success();
}

#[test]
fn cmakes_failing_probes_are_not_the_failure_of_a_watched_build() {
    let project = Project::of_case("gfortran-ice-duplicate-map");
    let lists = "cmake_minimum_required(VERSION 3.18)\nproject(p C Fortran)\ninclude(CheckIncludeFile)\n\
                 check_include_file(absent.h HAS)\nadd_library(p twice.f90)\ntarget_compile_options(p PRIVATE -fopenmp)\n";
    project.write("CMakeLists.txt", lists);
    for no_ptrace in ["0", "1"] {
        let mut command = project
            .command("diagnose --json --build 'rm -rf build && cmake -B build && cmake --build build'");
        let diagnosis = json(&project.finish(command.env("OFFREPRO_NO_PTRACE", no_ptrace)).success());
        assert_eq!(
            (&diagnosis["signature"], &diagnosis["command_origin"]),
            (&"gfortran-ice".into(), &"watched-build".into())
        );
    }
}

#[test]
fn fortran_units_keep_their_modules_apart_and_the_missing_procedure() {
    let project = Project::new();
    project.write(
        "m.f90",
        "module m\ncontains\nsubroutine hostonly(x)\nreal :: x\nx = 2 * x\nend subroutine\nend module\n",
    );
    project.write(
        "p.f90",
        "program p\nuse m\nreal :: x, unrelated\nunrelated = 1\nx = 1\n!$omp target map(x)\ncall hostonly(x)\n!$omp end target\nend program\n",
    );
    project.reduce("", "gfortran -fopenmp -foffload=nvptx-none m.f90 p.f90 -o app");
    let sources = project.sources();
    assert!(
        sources["m.f90"].contains("subroutine hostonly") && !sources["p.f90"].contains("unrelated"),
        "{sources:?}"
    );
    project.verify("cuda-12.0").success();
}

#[test]
fn inputs_are_found_however_the_link_names_them() {
    let steps = "g++ -c main.cpp\ng++ -c dot.cpp\nar rcs libdot.a dot.o\n";
    let forms = [
        (false, "-L. -ldot"),
        (true, "-L. -l:libdot.a"),
        (true, "-Wl,--whole-archive,libdot.a,--no-whole-archive"),
        (true, "-Wl,@objects.rsp"),
    ];
    for (is_built, input) in forms {
        let project = Project::of_case("eh-frame-hdr");
        project.write("objects.rsp", "dot.o");
        project.write("build.log", format!("{steps}g++ main.o {input} -o dot\n"));
        if is_built {
            project.shell(steps);
        }
        reduce(&project, "--no-reduce --log build.log");
        assert!(project.sources().contains_key("dot.cpp"), "{input}");
    }
}

#[test]
fn response_files_that_ninja_has_deleted_are_recovered() {
    let project = Project::of_case("eh-frame-hdr");
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.18)\nproject(p CXX)\nadd_executable(dot main.cpp dot.cpp)\n",
    );
    project
        .shell("cmake -B build -G Ninja -DCMAKE_NINJA_FORCE_RESPONSE_FILE=1 && ninja -C build -v >build.log");
    reduce(&project, "--no-reduce --log build.log");
    assert!(project.sources().contains_key("dot.cpp"));
}
