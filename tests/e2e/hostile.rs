//! A real ptxas behind a script that makes it misbehave, or fail only now and then.

use serde_json::Value;

use crate::project::{BARRIER, Project, assert_says, json, toolkit};
use crate::running::states;

/// `fault` runs before ptxas, with the input in `$ptx`, and a number in `$run` that counts up.
fn with_fault(fault: &str) -> (Project, String) {
    let project = Project::new();
    let padding: String =
        (0..6).map(|n| format!("__global__ void pad{n}(int *it) {{ *it = {n}; }}\n")).collect();
    project.write("poll.cu", format!("{padding}__global__ void poll(int *it) {{ *it = 7; {BARRIER} }}\n"));
    let script = format!(
        r#"for word; do case $word in *.ptx) ptx=$word ;; esac; done
        [ -n "$ptx" ] || exec "$real" "$@"
        home='{}' && echo >>"$home/runs" && run=$(wc -l <"$home/runs")
        has() {{ grep -q "$1" "$ptx"; }}
        {fault}
        exec "$real" "$@""#,
        project.path("").display()
    );
    let nvcc = project.toolkit_with_script("classic-12.0", "ptxas", &script);
    (project, format!("{nvcc} -arch=sm_90 -cubin poll.cu"))
}

#[track_caller]
fn assert_is_the_barrier_bug(project: &Project, summary: &Value) {
    assert_eq!((&summary["completion"], &summary["proved"]), (&"reduced".into(), &true.into()));
    assert!(summary["tokens"].as_u64().unwrap() <= 25, "{}", project.source());
    assert_eq!(
        (project.repro("classic-12.0"), project.repro("classic-12.4")),
        (0, 1),
        "{}",
        project.source()
    );
}

#[test]
fn a_candidate_that_hangs_floods_forks_or_is_killed_is_only_rejected() {
    let fault = r#"has mbarrier || {
          echo >>"$home/hostile" && echo $$ >>"$home/pids"
          case $(wc -l <"$home/hostile") in
          1 | 2) exec sleep 600 ;;
          3) exec yes ;;
          4) exec tail /dev/zero ;;
          5) for it in $(seq 400); do sleep 600 & echo $! >>"$home/pids"; done; wait ;;
          6) setsid sleep 600 & echo $! >>"$home/pids" ;;
          *) kill -s KILL $$ ;;
          esac
        }"#;
    for no_ptrace in ["0", "1"] {
        let (project, command) = with_fault(fault);
        let mut offrepro =
            project.command(&format!("reduce -j 2 --json --no-workarounds -o ../bundle -- {command}"));
        assert_is_the_barrier_bug(
            &project,
            &json(&project.finish(offrepro.env("OFFREPRO_NO_PTRACE", no_ptrace)).success()),
        );
        assert!(std::fs::read(project.path("hostile")).unwrap().len() > 7);
        assert_eq!(states(&project.path("pids")), "");
        assert_eq!(project.read_bundle("REPORT.md").contains("could not be pinned"), no_ptrace == "1");
    }
}

#[test]
fn a_compile_that_is_killed_now_and_then_costs_no_gain() {
    let (project, command) = with_fault("[ $((run % 7)) != 0 ] || [ $run -gt 30 ] || kill -s KILL $$");
    assert_is_the_barrier_bug(&project, &project.reduce("", &command));
}

#[test]
fn a_failure_that_shows_one_run_in_three_reduces_and_shows_from_the_bundle() {
    let fixed = toolkit("classic-12.4").join("bin/ptxas");
    // The first build shows it, or does not.
    for first in [1, 0] {
        let count = r#"echo >>"$home/failing" && [ $(($(wc -l <"$home/failing") % 3))"#;
        let (project, command) =
            with_fault(&format!("has mbarrier && {count} = {first} ] || real={}", fixed.display()));
        let assert = project.run(&format!("reduce -j 2 --json -o ../bundle -- {command}")).success();
        assert_says(&assert, &["comes and goes", "no workarounds are tried"]);
        let summary = json(&assert);
        assert_is_the_barrier_bug(&project, &summary);
        assert_eq!(summary["runs"], serde_json::json!({ "tried": 30, "shown": 10 }));
        assert!(project.read_bundle("REPORT.md").contains("10 of 30 runs"));
        for _ in 0..2 {
            project.run("verify ../bundle --toolkit ../toolkit").success();
        }
    }
}

#[test]
fn an_acceptance_by_a_fluke_is_rolled_back() {
    // Once, a candidate that has lost the bug gets the crash of one that has it.
    let fault = r#"if has mbarrier; then cp "$ptx" "$home/failing.$run" && mv "$home/failing.$run" "$home/failing"
        elif [ $run -gt 8 ] && has poll && mkdir "$home/once" 2>/dev/null; then exec "$real" -arch=sm_90 "$home/failing"; fi"#;
    let (project, command) = with_fault(fault);
    let assert =
        project.run(&format!("reduce -j 1 --json --no-workarounds -o ../bundle -- {command}")).success();
    assert_says(&assert, &["rolled back"]);
    assert_is_the_barrier_bug(&project, &json(&assert));
}
