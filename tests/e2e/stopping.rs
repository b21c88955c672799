//! A run that is cut short leaves a valid bundle, and no process or temporary file.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use crate::project::{Project, assert_contains, assert_lacks, assert_proved, barrier_command, json};
use crate::running::{Running, states, wait_until};

#[test]
fn ctrl_c_leaves_the_best_result_so_far() {
    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
    let line = format!("reduce -j 2 -o ../bundle -- {}", project.lean_build_command());
    let run = Running::start(&mut project.command(&line));
    wait_until("there is a result", || project.bundle().join("manifest.json").exists());
    let (code, _) = run.stop(Signal::SIGINT);

    assert_eq!(code, Some(130));
    assert_eq!(project.manifest()["completion"], "partial");
    assert_contains(&project.read_bundle("REPORT.md"), &["stopped early"]);
    assert!(project.path("../bundle.tar.gz").exists());
    assert_eq!(project.repro("lean-12.0"), 0);
}

#[test]
fn the_time_limit_is_a_success_with_a_larger_result() {
    let project = Project::with_barrier();
    assert_proved(&project.reduce("--time-limit 1ms", &barrier_command()), "partial");
    assert_eq!(project.repro("lean-12.0"), 0);
}

/// A project whose only file is much smaller than the header that it includes. Returns the file's text too.
fn project_with_large_header() -> (Project, String) {
    let project = Project::with_barrier();
    let source = format!("#include <vector>\nstd::vector<int> spare;\n{}", project.read("poll.cu"));
    project.write("poll.cu", &source);
    (project, source)
}

#[test]
fn the_time_limit_leaves_no_more_text_than_the_users_own() {
    let (project, own_source) = project_with_large_header();
    assert_proved(&project.reduce("--time-limit 1ms", &barrier_command()), "partial");
    assert_contains(&project.source(), &["#include <vector>", "spare"]);
    assert!(project.source().len() < own_source.len() + 20, "{}", project.source());
    assert_eq!(project.repro("lean-12.0"), 0);

    assert_proved(&json(&project.run("resume --json ../bundle").success()), "reduced");
    assert_lacks(&project.source(), &["#include", "spare"]);
}

#[test]
fn sources_that_no_longer_fail_do_not_replace_a_larger_result() {
    let (project, _) = project_with_large_header();
    project.reduce("--time-limit 1ms", &barrier_command());
    project.write("poll.cu", "__global__ void poll() {}\n");

    assert_proved(&json(&project.run("resume --json --time-limit 1ms ../bundle").success()), "partial");
    assert_contains(&project.source(), &["mbarrier"]);
    assert_eq!(project.repro("lean-12.0"), 0);
}

/// Starts a run whose ptxas never ends. That ptxas has two sleeping children, which the project's
/// file `pids` lists. The second is started through `launcher`.
fn start_hanging_run(project: &Project, launcher: &str, no_ptrace: &str) -> Running {
    let pids = project.path("pids");
    let child = format!("sh -c 'echo $$ >>{}; exec sleep 600'", pids.display());
    let nvcc =
        project.toolkit_with_script("lean-12.0", "ptxas", &format!("{child} & {launcher} {child} & wait"));
    let mut offrepro = project.command(&format!("reduce -j 1 -- {nvcc} -arch=sm_90 -cubin poll.cu"));
    let run = Running::start(offrepro.env("OFFREPRO_NO_PTRACE", no_ptrace));
    wait_until("ptxas hangs", || states(&pids) == "SS");
    run
}

#[test]
fn no_compiler_outlives_a_signal_even_if_it_leaves_its_group() {
    for (signal, expected_code) in [(Signal::SIGKILL, None), (Signal::SIGTERM, Some(143))] {
        for no_ptrace in ["0", "1"] {
            let project = Project::with_barrier();
            let (code, _) = start_hanging_run(&project, "setsid", no_ptrace).stop(signal);
            assert_eq!(code, expected_code);
            wait_until("the compiler is gone", || states(&project.path("pids")).is_empty());
            wait_until("the scratch folder is gone", || project.temporary().read_dir().unwrap().count() == 0);
        }
    }
}

#[test]
fn ctrl_z_stops_the_compilers_too() {
    for no_ptrace in ["0", "1"] {
        let project = Project::with_barrier();
        let run = start_hanging_run(&project, "env", no_ptrace);
        // A stopped process shows as `t` if it is traced, and as `T` if not.
        let compiler_states = || states(&project.path("pids")).to_uppercase();
        run.signal(Signal::SIGTSTP);
        wait_until("the compiler is stopped", || compiler_states() == "TT");
        // offrepro stops itself last, so one SIGCONT may come too early.
        wait_until("the compiler goes on", || {
            run.signal(Signal::SIGCONT);
            compiler_states() == "SS"
        });
    }
}

#[test]
fn time_spent_suspended_does_not_count() {
    let project = Project::with_barrier();
    let line = format!("reduce -j 1 --no-workarounds -o ../bundle -- {}", barrier_command());
    let start = Instant::now();
    let run = Running::start(&mut project.command(&line));
    wait_until("the search runs", || run.log().contains("] search"));
    run.signal(Signal::SIGTSTP);
    // This is longer than a candidate may take.
    std::thread::sleep(Duration::from_secs(5));
    run.signal(Signal::SIGCONT);
    run.succeed();

    let manifest = project.manifest();
    assert!(manifest["seconds"].as_f64().unwrap() < start.elapsed().as_secs_f64() - 4.0);
    assert_eq!(manifest["completion"], "reduced");
}
