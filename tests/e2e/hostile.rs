//! A real ptxas behind a script that makes it misbehave, or fail only now and then.

use serde_json::{Value, json};

use crate::project::{Project, assert_contains, assert_proved, assert_says, json, ptxas};
use crate::running::states;

/// Returns a project with the barrier bug, and its failing command.
///
/// The shell code `fault` runs before ptxas. It finds the input in `$ptx`, the project in `$home`
/// and the number of the run in `$run`, and can ask whether the input `has` a word.
fn with_fault(fault: &str) -> (Project, String) {
    let project = Project::with_padded_barrier();
    let script = format!(
        r#"for word; do case $word in *.ptx) ptx=$word ;; esac; done
        [ -n "$ptx" ] || exec "$real" "$@"
        home='{}' && echo >>"$home/runs" && run=$(wc -l <"$home/runs")
        has() {{ grep -q "$1" "$ptx"; }}
        {fault}
        exec "$real" "$@""#,
        project.path("").display()
    );
    let nvcc = project.toolkit_with_script("lean-12.0", "ptxas", &script);
    (project, format!("{nvcc} -arch=sm_90 -cubin poll.cu"))
}

#[track_caller]
fn assert_is_the_barrier_bug(project: &Project, summary: &Value) {
    assert_proved(summary, "reduced");
    project.assert_at_most_tokens(summary, 25);
    project.assert_fails_and_is_fixed("lean-12.0", "lean-12.4");
}

#[test]
#[ignore = "nightly"]
fn a_candidate_that_hangs_floods_forks_or_is_killed_is_only_rejected() {
    reduce_past_hostile_candidates("0");
}

#[test]
#[ignore = "nightly"]
fn a_hostile_candidate_is_only_rejected_without_ptrace_too() {
    reduce_past_hostile_candidates("1");
}

fn reduce_past_hostile_candidates(no_ptrace: &str) {
    // Each candidate that has lost the bug meets the next kind of trouble.
    let fault = r#"has mbarrier || {
          echo >>"$home/hostile" && echo $$ >>"$home/pids"
          case $(wc -l <"$home/hostile") in
          1 | 2) exec sleep 600 ;;
          3) exec yes ;;
          4) exec tail /dev/zero ;;
          5) for child in $(seq 400); do sleep 600 & echo $! >>"$home/pids"; done; wait ;;
          6) setsid sleep 600 & echo $! >>"$home/pids" ;;
          *) kill -s KILL $$ ;;
          esac
        }"#;
    let (project, command) = with_fault(fault);
    let mut offrepro =
        project.command(&format!("reduce -j 2 --json --no-workarounds -o ../bundle -- {command}"));
    let summary = json(&project.finish(offrepro.env("OFFREPRO_NO_PTRACE", no_ptrace)).success());

    assert_is_the_barrier_bug(&project, &summary);
    assert!(project.read("hostile").lines().count() > 7, "not every kind of trouble was met");
    assert_eq!(states(&project.path("pids")), "");
    assert_eq!(project.read_bundle("REPORT.md").contains("could not be pinned"), no_ptrace == "1");
}

#[test]
#[ignore = "nightly"]
fn a_compile_that_is_killed_now_and_then_costs_no_gain() {
    let (project, command) = with_fault("[ $((run % 7)) != 0 ] || [ $run -gt 30 ] || kill -s KILL $$");
    assert_is_the_barrier_bug(&project, &project.reduce("-j 2", &command));
}

#[test]
#[ignore = "nightly"]
fn a_failure_that_shows_one_run_in_three_but_not_in_the_first() {
    reduce_a_flaky_failure(0);
}

#[test]
#[ignore = "nightly"]
fn a_failure_that_shows_one_run_in_three_from_the_first() {
    reduce_a_flaky_failure(1);
}

/// An input with the bug crashes ptxas only when its count, divided by 3, leaves `remainder`.
fn reduce_a_flaky_failure(remainder: u32) {
    let fault = format!(
        r#"has mbarrier && echo >>"$home/failing" && [ $(($(wc -l <"$home/failing") % 3)) = {remainder} ] ||
          real={}"#,
        ptxas("lean-12.4")
    );
    let (project, command) = with_fault(&fault);
    let assert = project.run(&format!("reduce -j 2 --json -o ../bundle -- {command}")).success();
    assert_says(&assert, &["comes and goes", "no workarounds are tried"]);

    let summary = json(&assert);
    assert_is_the_barrier_bug(&project, &summary);
    assert_eq!(summary["runs"], json!({ "tried": 30, "shown": 10 }));
    assert_contains(&project.read_bundle("REPORT.md"), &["10 of 30 runs"]);
    for _ in 0..2 {
        project.run("verify ../bundle --toolkit ../toolkit").success();
    }
}

#[test]
fn an_acceptance_by_a_fluke_is_rolled_back() {
    // Once, a candidate that has lost the bug gets the crash of one that has it.
    let fault = r#"if has mbarrier; then
          cp "$ptx" "$home/failing.$run" && mv "$home/failing.$run" "$home/failing"
        elif [ $run -gt 8 ] && has poll && mkdir "$home/once" 2>/dev/null; then
          exec "$real" -arch=sm_90 "$home/failing"
        fi"#;
    let (project, command) = with_fault(fault);
    let assert =
        project.run(&format!("reduce -j 1 --json --no-workarounds -o ../bundle -- {command}")).success();
    assert_says(&assert, &["rolled back"]);
    assert_is_the_barrier_bug(&project, &json(&assert));
}
