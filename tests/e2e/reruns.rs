//! Finished bundles on other toolchains: the matrix and the corpus.

use std::path::Path;
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;

use crate::project::{Project, assert_says, files_under, fixture, json, nvcc, toolkit};

const BARRIER_ENTRY: &str = "corpus/ptxas-segv-mbarrier-wait";

fn toolkits(releases: &[&str]) -> String {
    releases.iter().map(|it| format!(" --toolkit {}", toolkit(&format!("classic-{it}")).display())).collect()
}

fn column(summary: &Value, field: &str) -> Vec<String> {
    summary["results"].as_array().unwrap().iter().map(|it| it[field].as_str().unwrap().to_owned()).collect()
}

/// The project's corpus has one entry, `poll`, which fails on 12.0 and 12.2 and passes from 12.4 on.
fn with_corpus() -> Project {
    let project = Project::new();
    project
        .run(&format!("corpus add {} --name poll --ticket '<b> & 1'", fixture(BARRIER_ENTRY).display()))
        .success();
    project
}

fn run_on(project: &Project, nvcc: &str, options: &str, code: i32) -> Vec<String> {
    let home = Path::new(nvcc).ancestors().nth(2).unwrap().display();
    column(&json(&project.run(&format!("corpus run --json --toolkit {home} {options}")).code(code)), "status")
}

#[test]
fn the_matrix_sees_a_bug_come_and_go_and_writes_that_into_both_forms_of_the_bundle() {
    let project = Project::of_case("ptxas-segv-wgmma-const-desc");
    project.reduce("", &project.build_command());
    let alone = json(&project.run(&format!("matrix ../bundle --json{}", toolkits(&["12.9"]))).success());
    assert_eq!(alone["conclusions"][0], "fixed in 12.9 (fails on 12.4)");
    let setup = format!("--setup 'export CUDA_HOME={}'", toolkit("cuda-12.2").display());
    let summary = json(
        &project.run(&format!("matrix ../bundle --json {setup}{}", toolkits(&["12.9", "12.4"]))).success(),
    );
    assert_eq!(column(&summary, "toolchain"), ["cuda-12.2", "cuda-12.4", "cuda-12.9"]);
    assert_eq!(column(&summary, "result"), ["passes", "fails", "passes"]);
    let report = project.read_bundle("REPORT.md");
    assert!(report.contains("regressed in 12.4") && report.contains("fixed in 12.9"), "{report}");
    project.shell("tar -xzOf ../bundle.tar.gz bundle/REPORT.md | cmp - ../bundle/REPORT.md");
    project.assert_names_no_path();

    // A lone ptxas gets the PTX of `stage/`, which is too new for this one.
    project
        .shell(&format!("mkdir -p lone/bin && ln -s {}/bin/ptxas lone/bin", toolkit("cuda-12.0").display()));
    project.run(&format!("matrix ../bundle{}", toolkits(&["12.0"]))).success();
    project.run("matrix ../bundle --toolkit lone").success();
    assert_eq!(project.manifest()["versions"][0]["result"], "passes");
    project.write("../bundle/REPORT.md", "my notes");
    let assert = project.run("matrix ../bundle --json --toolkit lone").success();
    assert_eq!(column(&json(&assert), "result"), ["unsupported"]);
    assert_says(&assert, &["REPORT.md has been edited"]);
    assert_eq!(project.read_bundle("REPORT.md"), "my notes");
}

#[test]
fn a_release_is_fetched_only_when_asked_and_is_found_from_then_on() {
    let project = Project::new();
    project.shell(&format!("cp -R {} poll", fixture(BARRIER_ENTRY).display()));
    let matrix = |options: &str| {
        let mut command = project.command(&format!("matrix poll --json {options}"));
        command
            .env("XDG_CACHE_HOME", project.path("cache"))
            .env("CUDA_HOME", toolkit("classic-12.0"))
            .assert()
            .success()
    };
    assert!(
        column(&json(&matrix("")), "toolchain").contains(&"cuda-13.2".to_owned())
            && !project.path("cache").exists()
    );
    assert_eq!(column(&json(&matrix("--cuda 11.8")), "toolchain"), ["cuda-11.8"]);
    assert_eq!(column(&json(&matrix("")), "toolchain")[0], "cuda-11.8");
}

#[test]
fn an_entry_is_added_once_whatever_its_names() {
    let project = with_corpus();
    project.shell(&format!(
        "cp -R {} again && sed -i 's/void [a-z_]*/void other/' again/src/*",
        fixture(BARRIER_ENTRY).display()
    ));
    assert_eq!(json(&project.run("corpus add again --json").success())["duplicate_of"], "poll");
    let entries = &json(&project.run("corpus list --json").success())["entries"];
    assert_eq!((entries.as_array().unwrap().len(), &entries[0]["ticket"]), (1, &"<b> & 1".into()));

    let fortran = fixture("corpus/gfortran-ice-duplicate-map").display().to_string();
    project.run(&format!("corpus add {fortran}")).success();
    for (edit, is_duplicate) in
        [("s/cells/other/g", true), ("s/= 1/= erf(1.)/", false), ("s/= 1/= tan(1.)/", false)]
    {
        project.shell(&format!("rm -rf again && cp -R {fortran} again && sed -i '{edit}' again/src/*"));
        let summary =
            json(&project.run(&format!("corpus add again --json --name {}", &edit[8..11])).success());
        assert_eq!(summary["added"].is_null(), is_duplicate, "{edit}");
    }
}

#[test]
fn a_regression_fails_the_run_with_well_formed_reports_whatever_the_compiler_prints() {
    let project = with_corpus();
    project.write(
        "corpus/poll/entry.toml",
        "format_version = 1\nticket = '<b>'\n[expected] # mine\n\"cuda-11.8\" = \"passes\"\n",
    );
    let noisy = r#"[ "$1" = --version ] || printf '<b> & ]]> \001\033[31m\377\n' >&2; exec "$real" "$@""#;
    let noisy = project.toolkit_with_script("classic-12.0", "ptxas", noisy);
    let before = files_under(&project.path("corpus"));
    assert_eq!(run_on(&project, &noisy, "--junit junit.xml --html index.html", 1), ["regressed"]);
    assert_eq!(files_under(&project.path("corpus")), before);

    let junit = std::fs::read_to_string(project.path("junit.xml")).unwrap();
    let document = roxmltree::Document::parse(&junit).unwrap();
    assert!(
        document
            .descendants()
            .find(|it| it.has_tag_name("failure"))
            .unwrap()
            .text()
            .unwrap()
            .contains("<b> & ]]>")
    );
    let page = std::fs::read_to_string(project.path("index.html")).unwrap();
    assert!(page.contains("&lt;b&gt; &amp;") && !page.contains("<b>"));

    project.run(&format!("corpus accept{}", toolkits(&["12.0"]))).success();
    project.shell("grep -q '# mine' corpus/poll/entry.toml");
    assert_eq!(run_on(&project, &noisy, "--strict", 0), ["still-failing"]);
    assert_eq!(run_on(&project, &nvcc("classic-12.4"), "", 0), ["fixed"]);
    assert_eq!(run_on(&project, &nvcc("classic-12.4"), "--strict", 1), ["fixed"]);
}

#[test]
fn trouble_is_told_from_change() {
    for (fault, options, status, code) in [
        ("kill -s ABRT $$", "", "changed", 1),
        ("kill -s KILL $$", "", "error", 3),
        ("echo 'ptxas fatal   : No space left on device'; exit 1", "", "error", 3),
        ("sleep 600", "--timeout 3s", "error", 3),
        ("mkdir \"$0.once\" && exit 0", "", "flaky", 0),
        ("mkdir \"$0.once\" && exit 0", "--strict", "flaky", 1),
    ] {
        let project = with_corpus();
        let script = format!("[ \"$1\" = --version ] || {{ {fault}; }}\nexec \"$real\" \"$@\"");
        let nvcc = project.toolkit_with_script("classic-12.0", "ptxas", &script);
        assert_eq!(run_on(&project, &nvcc, options, code), [status], "{fault}");
    }
}

#[test]
fn a_bad_entry_stops_no_other_and_a_run_of_nothing_is_an_error() {
    let project = with_corpus();
    assert_eq!(run_on(&project, "absent/bin/nvcc", "", 3), ["skipped"]);
    assert_eq!(run_on(&project, &nvcc("classic-12.0"), "--setup false", 0), ["still-failing", "skipped"]);
    project.write("corpus/broken/manifest.json", "{");
    let real = nvcc("classic-12.0");
    assert_eq!(run_on(&project, &real, "", 3), ["error", "still-failing"]);
    assert_eq!(run_on(&project, &real, "--shard 2/2", 0), ["still-failing"]);
    for (file, damage) in [
        ("entry.toml", "format_version = 1\n[expect]"),
        ("entry.toml", "format_version = 1\nexpected.cuda12 = 'fails'"),
        ("repro.sh", ""),
    ] {
        let project = with_corpus();
        project.write(&format!("corpus/poll/{file}"), damage);
        assert_eq!(run_on(&project, &real, "", 3), ["error"], "{damage}");
    }
    project.run("corpus run --shard 0/2").code(2);
    project.run("corpus run --corpus absent").code(2);
}

#[test]
fn the_projects_own_corpus_is_as_expected() {
    let project = Project::new();
    let mut nightly = Command::new(fixture("scripts/nightly.sh"));
    nightly
        .env("OFFREPRO", env!("CARGO_BIN_EXE_offrepro"))
        .env("CORPUS", fixture("corpus"))
        .current_dir(project.path(""));
    let releases = toolkits(&["12.0", "12.2", "12.4", "12.9", "13.2"]);
    let summary =
        json(&nightly.args(["--strict", "--json"]).args(releases.split_whitespace()).assert().success());
    let (mut entries, statuses) = (column(&summary, "entry"), column(&summary, "status"));
    let failing: Vec<_> =
        entries.iter().zip(&statuses).filter(|it| it.1 == "still-failing").map(|it| it.0.clone()).collect();
    entries.dedup();
    assert!(entries.len() >= 12 && entries.iter().all(|it| failing.contains(it)), "{summary:#}");
    assert!(project.path("corpus-results").read_dir().unwrap().count() == 4);
}
