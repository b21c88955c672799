//! Finished bundles on other toolchains: the matrix and the corpus.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;

use crate::project::{
    Project, assert_contains, assert_lacks, assert_says, files_under, fixture, json, nvcc, program, ptxas,
    toolkit,
};

const BARRIER_ENTRY: &str = "corpus/ptxas-segv-mbarrier-wait";

/// A `--toolkit` option for each name.
fn toolkit_options(names: &[&str]) -> String {
    let options: Vec<_> = names.iter().map(|name| format!("--toolkit {}", toolkit(name).display())).collect();
    options.join(" ")
}

/// One field of every result in a summary.
fn column(summary: &Value, field: &str) -> Vec<String> {
    let results = summary["results"].as_array().unwrap();
    results.iter().map(|result| result[field].as_str().unwrap().to_owned()).collect()
}

/// The project's corpus has one entry, `poll`, which fails on 12.0 and 12.2 and passes from 12.4 on.
fn with_corpus() -> Project {
    let project = Project::new();
    let entry = fixture(BARRIER_ENTRY);
    project.run(&format!("corpus add {} --name poll --ticket '<b> & 1'", entry.display())).success();
    project
}

/// Runs the corpus on the toolkit of `nvcc`, checks the exit code, and returns each result's status.
#[track_caller]
fn run_corpus(project: &Project, nvcc: &str, options: &str, code: i32) -> Vec<String> {
    let home = Path::new(nvcc).ancestors().nth(2).unwrap().display();
    let assert = project.run(&format!("corpus run --json --toolkit {home} {options}")).code(code);
    column(&json(&assert), "status")
}

#[test]
fn the_matrix_sees_a_bug_come_and_go_and_writes_that_into_both_forms_of_the_bundle() {
    let project = Project::of_case("ptxas-segv-wgmma-const-desc");
    project.reduce("", &project.lean_build_command());
    let matrix = |options: &str| project.run(&format!("matrix ../bundle --json {options}")).success();

    let summary = json(&matrix(&toolkit_options(&["classic-12.9"])));
    assert_eq!(summary["conclusions"][0], "fixed in 12.9 (fails on 12.4)");

    let setup = format!("--setup 'export CUDA_HOME={}'", toolkit("cuda-12.2").display());
    let summary = json(&matrix(&format!("{setup} {}", toolkit_options(&["classic-12.9", "lean-12.4"]))));
    assert_eq!(column(&summary, "toolchain"), ["cuda-12.2", "cuda-12.4", "cuda-12.9"]);
    assert_eq!(column(&summary, "result"), ["passes", "fails", "passes"]);
    assert_contains(&project.read_bundle("REPORT.md"), &["regressed in 12.4", "fixed in 12.9"]);
    project.shell("tar -xzOf ../bundle.tar.gz bundle/REPORT.md | cmp - ../bundle/REPORT.md");
    project.assert_names_no_path();

    // A lone ptxas gets the PTX of `stage/`, which is too new for that of 12.0. This does not
    // replace what the whole toolkit has shown.
    project.shell(&format!("mkdir -p lone/bin && ln -s {} lone/bin", ptxas("cuda-12.0")));
    matrix(&toolkit_options(&["lean-12.0"]));
    matrix("--toolkit lone");
    assert_eq!(project.manifest()["versions"][0]["result"], "passes");

    project.write("../bundle/REPORT.md", "my notes");
    let assert = matrix("--toolkit lone");
    assert_eq!(column(&json(&assert), "result"), ["unsupported"]);
    assert_says(&assert, &["REPORT.md has been edited"]);
    assert_eq!(project.read_bundle("REPORT.md"), "my notes");
}

#[test]
#[ignore = "nightly"]
fn a_release_is_fetched_only_when_asked_and_is_found_from_then_on() {
    let project = Project::new();
    project.shell(&format!("cp -R {} poll", fixture(BARRIER_ENTRY).display()));
    let toolchains_tried = |options: &str| {
        let mut command = project.command(&format!("matrix poll --json {options}"));
        command.env("XDG_CACHE_HOME", project.path("cache")).env("CUDA_HOME", toolkit("classic-12.0"));
        column(&json(&command.assert().success()), "toolchain")
    };
    assert!(toolchains_tried("").contains(&"cuda-13.2".to_owned()));
    assert!(!project.path("cache").exists());
    assert_eq!(toolchains_tried("--cuda 11.8"), ["cuda-11.8"]);
    assert_eq!(toolchains_tried("")[0], "cuda-11.8");
}

#[test]
fn an_entry_is_added_once_whatever_its_names() {
    let project = with_corpus();
    let add_edited_copy = |entry: &str, sed_script: &str, options: &str| {
        let entry = fixture(entry);
        project.shell(&format!("rm -rf again && cp -R {} again", entry.display()));
        project.shell(&format!("sed -i '{sed_script}' again/src/*"));
        json(&project.run(&format!("corpus add again --json {options}")).success())
    };
    assert_eq!(add_edited_copy(BARRIER_ENTRY, "s/void [a-z_]*/void other/", "")["duplicate_of"], "poll");
    let listed = json(&project.run("corpus list --json").success());
    assert_eq!(listed["entries"].as_array().unwrap().len(), 1);
    assert_eq!(listed["entries"][0]["ticket"], "<b> & 1");

    // The name of a variable makes no difference, but that of an intrinsic function does.
    let fortran = "corpus/gfortran-ice-duplicate-map";
    project.run(&format!("corpus add {}", fixture(fortran).display())).success();
    assert!(add_edited_copy(fortran, "s/cells/other/g", "--name renamed")["added"].is_null());
    assert!(!add_edited_copy(fortran, "s/= 1/= erf(1.)/", "--name erf")["added"].is_null());
    assert!(!add_edited_copy(fortran, "s/= 1/= tan(1.)/", "--name tan")["added"].is_null());
}

#[test]
fn a_regression_fails_the_run_with_well_formed_reports_whatever_the_compiler_prints() {
    let project = with_corpus();
    let entry = "format_version = 1\nticket = '<b>'\n[expected] # mine\n\"cuda-11.8\" = \"passes\"\n";
    project.write("corpus/poll/entry.toml", entry);
    let noise = r#"[ "$1" = --version ] || printf '<b> & ]]> \001\033[31m\377\n' >&2; exec "$real" "$@""#;
    let noisy_nvcc = project.toolkit_with_script("lean-12.0", "ptxas", noise);
    let before = files_under(&project.path("corpus"));
    assert_eq!(run_corpus(&project, &noisy_nvcc, "--junit junit.xml --html index.html", 1), ["regressed"]);
    assert_eq!(files_under(&project.path("corpus")), before);

    let junit = project.read("junit.xml");
    let document = roxmltree::Document::parse(&junit).unwrap();
    let failure = document.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert_contains(failure.text().unwrap(), &["<b> & ]]>"]);
    let page = project.read("index.html");
    assert_contains(&page, &["&lt;b&gt; &amp;"]);
    assert_lacks(&page, &["<b>"]);

    project.run(&format!("corpus accept {}", toolkit_options(&["lean-12.0"]))).success();
    assert_contains(&project.read("corpus/poll/entry.toml"), &["# mine"]);
    assert_eq!(run_corpus(&project, &noisy_nvcc, "--strict", 0), ["still-failing"]);
    assert_eq!(run_corpus(&project, &nvcc("lean-12.4"), "", 0), ["fixed"]);
    assert_eq!(run_corpus(&project, &nvcc("lean-12.4"), "--strict", 1), ["fixed"]);
}

#[test]
fn trouble_is_told_from_change() {
    let passes_once = "mkdir \"$0.once\" && exit 0";
    assert_fault_gives("kill -s ABRT $$", "", "changed", 1);
    assert_fault_gives("kill -s KILL $$", "", "error", 3);
    assert_fault_gives("echo 'ptxas fatal   : No space left on device'; exit 1", "", "error", 3);
    assert_fault_gives("sleep 600", "--timeout 3s", "error", 3);
    assert_fault_gives(passes_once, "", "flaky", 0);
    assert_fault_gives(passes_once, "--strict", "flaky", 1);
}

/// Runs the corpus with the shell code `fault` in front of ptxas.
#[track_caller]
fn assert_fault_gives(fault: &str, options: &str, status: &str, code: i32) {
    let project = with_corpus();
    let script = format!("[ \"$1\" = --version ] || {{ {fault}; }}\nexec \"$real\" \"$@\"");
    let nvcc = project.toolkit_with_script("lean-12.0", "ptxas", &script);
    assert_eq!(run_corpus(&project, &nvcc, options, code), [status]);
}

#[test]
fn a_bad_entry_stops_no_other_and_a_run_of_nothing_is_an_error() {
    let project = with_corpus();
    let nvcc = nvcc("lean-12.0");
    assert_eq!(run_corpus(&project, "absent/bin/nvcc", "", 3), ["skipped"]);
    assert_eq!(run_corpus(&project, &nvcc, "--setup false", 0), ["still-failing", "skipped"]);
    project.write("corpus/broken/manifest.json", "{");
    assert_eq!(run_corpus(&project, &nvcc, "", 3), ["error", "still-failing"]);
    assert_eq!(run_corpus(&project, &nvcc, "--shard 2/2", 0), ["still-failing"]);
    project.run("corpus run --shard 0/2").code(2);
    project.run("corpus run --corpus absent").code(2);
}

#[test]
fn a_damaged_entry_is_an_error() {
    for (file, damage) in [
        ("entry.toml", "format_version = 1\n[expect]"),
        ("entry.toml", "format_version = 1\nexpected.cuda12 = 'fails'"),
        ("repro.sh", ""),
    ] {
        let project = with_corpus();
        project.write(&format!("corpus/poll/{file}"), damage);
        assert_eq!(run_corpus(&project, &nvcc("lean-12.0"), "", 3), ["error"], "{damage}");
    }
}

#[test]
fn the_nightly_job_leaves_its_four_reports() {
    let project = with_corpus();
    let summary = run_nightly_job(&project, &project.path("corpus"), &["lean-12.0", "lean-12.4"]);
    assert_eq!(column(&summary, "status")[0], "still-failing");
}

#[test]
#[ignore = "nightly"]
fn the_projects_own_corpus_is_as_expected() {
    let toolkits = ["classic-12.0", "classic-12.2", "classic-12.4", "classic-12.9", "classic-13.2"];
    let summary = run_nightly_job(&Project::new(), &fixture("corpus"), &toolkits);
    let mut entries = BTreeSet::new();
    let mut failing_somewhere = BTreeSet::new();
    for result in summary["results"].as_array().unwrap() {
        let entry = result["entry"].as_str().unwrap();
        entries.insert(entry);
        if result["status"] == "still-failing" {
            failing_somewhere.insert(entry);
        }
    }
    assert!(entries.len() >= 12, "{summary:#}");
    assert_eq!(failing_somewhere, entries, "{summary:#}");
}

/// Runs `scripts/nightly.sh`, which must find every result as expected.
#[track_caller]
fn run_nightly_job(project: &Project, corpus: &Path, toolkit_names: &[&str]) -> Value {
    let mut job = Command::new(fixture("scripts/nightly.sh"));
    job.env("OFFREPRO", program()).env("CORPUS", corpus).current_dir(project.path(""));
    job.args(["--strict", "--json"]).args(toolkit_options(toolkit_names).split(' '));
    let summary = json(&project.finish(&mut job).success());
    assert_eq!(project.path("corpus-results").read_dir().unwrap().count(), 4);
    summary
}
