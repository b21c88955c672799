//! The sources of a link that use each other are reduced together, by edits that span their files.

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::project::{Project, assert_contains, assert_lacks, assert_proved, json, nvcc};
use crate::running::{Running, wait_until};

/// Holds a kernel that reaches two arrays through a third file. Together they pass the limit on shared data.
/// Returns the command that links them.
fn write_chain(project: &Project) -> String {
    let header = "struct Zebra { int stripes; };\n\
                  __device__ void zebra_left(int at, Zebra spare);\n\
                  __device__ void zebra_relay(int at, Zebra spare);\n";
    let array = "__shared__ volatile char tile[30000]; tile[0] = 1;";
    project.write("zebra.h", header);
    for (name, definition) in [
        ("top", format!("__global__ void top(int at) {{ {array} zebra_relay(at, Zebra{{}}); }}")),
        ("relay", "__device__ void zebra_relay(int at, Zebra spare) { zebra_left(at, spare); }".to_owned()),
        ("left", format!("__device__ void zebra_left(int at, Zebra spare) {{ {array} }}")),
    ] {
        project.write(&format!("{name}.cu"), format!("#include \"zebra.h\"\n{definition}\n"));
    }
    format!("{} -arch=sm_80 -rdc=true -dlink top.cu relay.cu left.cu", nvcc("lean-12.0"))
}

#[track_caller]
fn assert_chain_is_cut_short(project: &Project, summary: &Value) {
    assert_proved(summary, "reduced");
    assert_eq!(summary["signature"], "nvlink-shared-data");
    assert_lacks(&project.source(), &["struct"]);
    project.assert_at_most_tokens(summary, 45);
}

#[test]
#[ignore = "nightly"]
fn a_chain_of_four_files_loses_its_middle_and_its_parameters() {
    let project = Project::of_case("nvlink-regcount-chain");
    let summary = project.reduce("-j 2", &project.build_command());
    assert_eq!(project.sources().len(), 2);
    project.assert_at_most_tokens(&summary, 55);
    project.delete();
    assert_eq!(project.repro("classic-12.4"), 0);
}

#[test]
#[ignore = "nightly"]
fn the_copies_of_a_headers_classes_change_together() {
    let project = Project::of_case("nvlink-shared-classes");
    let summary = project.reduce("-j 2", &project.build_command());
    assert!(project.sources().len() <= 2, "{:?}", project.sources());
    project.assert_at_most_tokens(&summary, 100);
    project.verify("classic-12.0").success();
}

#[test]
fn a_parameter_goes_from_a_definition_its_declaration_and_its_caller() {
    // The linker cannot address a variable that lies behind an array of 3 GB.
    let project = Project::new();
    project.write("count.h", "void count(int spare);\n");
    project.write("main.c", "#include \"count.h\"\nchar big[3000000000];\nint main() { count(1); }\n");
    project
        .write("count.c", "#include \"count.h\"\nstatic int calls;\nvoid count(int spare) { calls = 1; }\n");
    let summary = project.reduce("", "gcc main.c count.c");
    assert_proved(&summary, "reduced");
    assert_eq!(summary["signature"], "ld-relocation");
    for text in project.sources().values() {
        assert_lacks(text, &["count(int", "count(1", "count(0"]);
    }
    project.assert_at_most_tokens(&summary, 30);
}

#[test]
#[ignore = "nightly"]
fn fortran_modules_are_reduced_with_their_users() {
    let project = Project::of_case("ld-relocation-modules");
    let summary = project.reduce("", &project.build_command());
    assert_proved(&summary, "reduced");
    for text in project.sources().values() {
        assert_lacks(text, &["spacing", "volume"]);
    }
    project.assert_at_most_tokens(&summary, 70);
    project.delete();
    assert_eq!(project.repro_without_cuda(), 0);
}

#[test]
#[ignore = "nightly"]
fn a_worker_tests_edits_that_span_files_and_the_result_is_anonymized() {
    let project = Project::new();
    let command = write_chain(&project);
    let launcher = r#"exec unshare -rm sh -c 'mount -t tmpfs none "$TMPDIR" && exec "$@"' sh "$@""#;
    project.write_script("apart", launcher);
    let summary = project.reduce("--stats --anonymize --launcher ./apart", &command);
    let remote_queries = summary["stats"]["stages"]["remote: round trip"]["runs"].as_u64().unwrap_or(0);
    assert!(remote_queries > 10, "{summary:#}");
    assert_chain_is_cut_short(&project, &summary);
    project.assert_bundle_hides("zebra");
}

#[test]
#[ignore = "nightly"]
fn a_search_across_files_is_resumed_without_the_users_tree() {
    let project = Project::new();
    let command = write_chain(&project);
    let line = format!("reduce -j 1 --no-workarounds -o ../bundle -- {command}");
    let run = Running::start(&mut project.command(&line));
    wait_until("the files are searched", || run.log().contains("search: "));
    let (code, _) = run.stop(Signal::SIGINT);
    assert_eq!(code, Some(130));
    assert_eq!(project.repro("lean-12.0"), 0);
    project.shell("rm ./*");

    let summary = json(&project.run("resume -j 1 --json ../bundle").success());
    assert_chain_is_cut_short(&project, &summary);
}

#[test]
#[ignore = "nightly"]
fn a_function_that_a_header_defines_is_reduced_alike_in_both_files() {
    let project = Project::new();
    let header =
        "struct Pair { int a, b; };\n__device__ int twice(Pair pair, int n) { return n * pair.a; }\n";
    project.write("twice.h", header);
    for name in ["first", "second"] {
        project
            .write(&format!("{name}.cu"), format!("#include \"twice.h\"\n__global__ void {name}() {{}}\n"));
    }
    let summary = project.reduce("", &format!("{} -rdc=true -dlink first.cu second.cu", nvcc("lean-12.0")));
    assert_proved(&summary, "reduced");
    assert_eq!(summary["signature"], "nvlink-multiple-definition");
    assert_eq!(project.sources().len(), 2);
    for text in project.sources().values() {
        // The symbol stays the same, and with it the parameters.
        assert_contains(text, &["twice(Pair"]);
        assert_lacks(text, &["int a", "pair.a"]);
    }
}
