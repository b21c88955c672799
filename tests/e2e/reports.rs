//! What a report says beyond the reproducer, and what `--anonymize` keeps out of it.

use nix::sys::signal::Signal;

use crate::project::{BARRIER, Project, files_under, json, nvcc, toolkit};
use crate::running::{Running, wait_until};

#[test]
fn a_crash_of_cicc_gets_a_workaround_and_the_users_tree_stays_as_it_was() {
    let project = Project::of_case("cicc-segv-cluster-pointer");
    let (before, line) =
        (files_under(&project.path("")), format!("reduce -j 2 -o ../bundle -- {}", project.build_command()));
    project.finish(project.command(&line).env("LOADEDMODULES", "gcc/12:cuda/13.2")).success();
    assert_eq!(files_under(&project.path("")), before);
    assert_eq!(project.workarounds()[0], "Add -Xcicc -O1");
    let report = project.read_bundle("REPORT.md");
    for fact in
        ["loaded modules: gcc/12 cuda/13.2", "gather.cu: ", "host compiler: gcc", "nvidia_bug", " runs."]
    {
        assert!(report.contains(fact), "no {fact:?} in:\n{report}");
    }
}

#[test]
fn a_change_that_cures_only_the_reproducer_is_no_workaround() {
    // The file has a second bug, which no flag of the first one's avoids.
    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
    let script = r#"for word; do case $word in *.ptx) ptx=$word ;; esac; done
        case $* in *line-info*) ;; *) ! grep -qs second_bug "$ptx" || exit 1 ;; esac
        exec "$real" "$@""#;
    let nvcc = project.toolkit_with_script("classic-12.0", "ptxas", script);
    project.shell("echo '__global__ void second_bug() {}' >>reset.cu");
    project.reduce_with_workarounds(
        "",
        &format!("{nvcc} -arch=sm_90 -lineinfo --extended-lambda -cubin reset.cu"),
    );
    assert_eq!(project.manifest()["triggers"][0], "-lineinfo");
    let workarounds = project.workarounds();
    assert!(
        !workarounds.is_empty() && workarounds.iter().all(|it| !it.contains("lineinfo")),
        "{workarounds:?}"
    );
}

#[test]
fn gcc_gets_one_text_file_with_the_source_and_its_configuration() {
    let project = Project::of_case("gfortran-ice-duplicate-map");
    project.reduce("", &project.build_command());
    let report = project.read_bundle("REPORT.txt");
    for fact in [project.source().trim_end(), "Configured with: ", "twice.f90: ", "internal compiler error"] {
        assert!(report.contains(fact), "no {fact:?} in:\n{report}");
    }
    assert!(!report.contains("```") && project.manifest()["workarounds"].is_null());
    project.reduce("--no-reduce --format amd", &project.build_command());
    assert!(
        project.read_bundle("REPORT.md").contains("ROCm") && !project.bundle().join("REPORT.txt").exists()
    );
}

#[track_caller]
fn assert_holds_none_of(project: &Project, secrets: &[&str]) {
    for (path, bytes) in files_under(&project.bundle()) {
        let text = format!(
            "{} {}",
            path.strip_prefix(project.bundle()).unwrap().display(),
            String::from_utf8_lossy(&bytes)
        );
        assert!(secrets.iter().all(|it| !text.to_lowercase().contains(it)), "{text}");
    }
}

#[test]
fn no_name_of_the_users_is_left_in_any_file() {
    let project = Project::new();
    project.write("plugh.h", "namespace plugh_space { template <class PlughBody> __global__ void plugh_run(PlughBody __plugh) { __plugh(); } }\n");
    project.write(
        "plugh.cu",
        "#include \"plugh.h\"\n// plugh\nconst char *plugh_text = \"plugh\";\nvoid plugh_reset(int *plugh_slots) {\n\
         plugh_space::plugh_run<<<1, 1>>>([=] __device__() { *plugh_slots = 0; });\n}\n",
    );
    let command =
        format!("{} -arch=sm_90 -lineinfo --extended-lambda -DPLUGH -c plugh.cu", nvcc("cuda-12.0"));
    for options in ["--anonymize --no-reduce", "--anonymize"] {
        let summary = project.reduce(options, &command);
        assert_eq!((&summary["proved"], project.repro("cuda-12.0")), (&true.into(), 0));
        assert_holds_none_of(&project, &["plugh"]);
    }
    assert!(project.read_bundle("stage/anonymized.ptx").contains(".entry"));
}

#[test]
fn fortran_and_ptx_are_anonymized_too() {
    let project = Project::of_case("gfortran-ice-duplicate-map");
    project.write("plugh.f90", "subroutine plugh_step(plugh)\nreal :: plugh(9)\n!$omp target map(to: plugh) map(from: plugh)\nplugh(1) = 0\n!$omp end target\nend subroutine plugh_step\n");
    project.reduce("--anonymize", "gfortran -fopenmp -c plugh.f90");
    assert_holds_none_of(&project, &["plugh"]);

    project.write(
        "plugh.cu",
        format!("__global__ void plugh(int *plugh_out) {{ {BARRIER} *plugh_out = 1; }}\n"),
    );
    project.shell(&format!("{} -arch=sm_90 -lineinfo -ptx plugh.cu", nvcc("cuda-12.0")));
    project.reduce(
        "--anonymize --no-reduce",
        &format!("{} -arch=sm_90 plugh.ptx", toolkit("cuda-12.0").join("bin/ptxas").display()),
    );
    assert_holds_none_of(&project, &["plugh"]);
}

#[test]
fn a_name_that_the_failure_needs_is_listed() {
    let project = Project::new();
    project.write(
        "plugh_one.cu",
        "__device__ int needed(int plugh);\n__global__ void plugh_kernel(int *plugh) { *plugh = needed(1); }\n",
    );
    project.write("plugh_two.cu", "__device__ int plugh_other() { return 0; }\n");
    let line = format!(
        "reduce -j 2 --json -o ../bundle --anonymize --no-workarounds -- {} -arch=sm_80 -rdc=true -dlink plugh_one.cu plugh_two.cu",
        nvcc("classic-12.0")
    );
    assert_eq!(json(&project.run(&line).success())["not_anonymized"], serde_json::json!(["needed"]));
    assert!(project.read_bundle("REPORT.md").contains("had to stay"));
    assert_holds_none_of(&project, &["plugh"]);
}

#[test]
fn neither_a_matched_message_nor_a_spare_option_keeps_a_name() {
    let project = Project::new();
    project.write("plugh.cpp", "static_assert(sizeof(int) == LIMIT, \"plugh message\");\n");
    let command = "g++ -frandom-seed=plugh -DLIMIT=1 -c plugh.cpp";
    project.reduce("--anonymize --no-reduce --match 'static assertion failed'", command);
    assert_holds_none_of(&project, &["plugh"]);
}

#[test]
fn an_earlier_bundle_does_not_pass_for_that_of_a_stopped_anonymizing_run() {
    let project = Project::with_barrier();
    let command = format!("{} -arch=sm_90 -c poll.cu", nvcc("cuda-12.0"));
    project.reduce("--no-reduce", &command);
    let run = Running::start(&mut project.command(&format!("reduce --anonymize -o ../bundle -- {command}")));
    wait_until("the source is read", || run.log().contains("] slice"));
    assert_eq!(run.stop(Signal::SIGINT).0, Some(130));
    assert!(!project.path("../bundle.tar.gz").exists() && !project.bundle().join("src").exists());
    project.run("resume ../bundle").success();
    assert_holds_none_of(&project, &["poll"]);
}

#[test]
fn a_link_that_compiles_its_sources_is_confirmed_as_it_is() {
    // Without `-rdc` these link as objects, but `-dlink` makes sources relocatable all the same.
    let project = Project::of_case("nvlink-const-overflow");
    project.reduce_with_workarounds(
        "",
        &format!("{} -arch=sm_80 -rdc=true -dlink red.cu green.cu blue.cu", nvcc("classic-12.0")),
    );
    assert_eq!(project.workarounds(), [""; 0]);
}
