//! A run that is cut short leaves a valid bundle, and no process or temporary file.

use nix::sys::signal::Signal;

use crate::project::{Project, nvcc};
use crate::running::{Running, states, wait_until};

#[test]
fn ctrl_c_leaves_the_best_result_so_far() {
    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
    let run = Running::start(
        &mut project.command(&format!("reduce -j 2 -o ../bundle -- {}", project.build_command())),
    );
    wait_until("there is a result", || project.bundle().join("manifest.json").exists());
    assert_eq!(run.stop(Signal::SIGINT).0, Some(130));
    assert_eq!(project.manifest()["completion"], "partial");
    assert!(
        project.read_bundle("REPORT.md").contains("stopped early")
            && project.path("../bundle.tar.gz").exists()
    );
    assert_eq!(project.repro("cuda-12.0"), 0);
}

#[test]
fn the_time_limit_is_a_success_with_a_larger_result() {
    let project = Project::with_barrier();
    let summary =
        project.reduce("--time-limit 1ms", &format!("{} -arch=sm_90 -c poll.cu", nvcc("cuda-12.0")));
    assert_eq!((&summary["completion"], &summary["proved"]), (&"partial".into(), &true.into()));
    assert_eq!(project.repro("cuda-12.0"), 0);
}

/// Its ptxas never ends, and has two children that `pids` lists, started by `sleep` and by `launcher sleep`.
fn hanging(project: &Project, launcher: &str, no_ptrace: &str) -> Running {
    let pids = project.path("pids");
    let script = format!(
        "for it in env {launcher}; do $it sh -c 'echo $$ >>{}; exec sleep 600' & done; wait",
        pids.display()
    );
    let nvcc = project.toolkit_with_script("classic-12.0", "ptxas", &script);
    let mut offrepro = project.command(&format!("reduce -j 1 -- {nvcc} -arch=sm_90 -cubin poll.cu"));
    let run = Running::start(offrepro.env("OFFREPRO_NO_PTRACE", no_ptrace));
    wait_until("ptxas hangs", || states(&pids) == "SS");
    run
}

#[test]
fn no_compiler_outlives_a_signal_even_if_it_leaves_its_group() {
    for (signal, code) in [(Signal::SIGKILL, None), (Signal::SIGTERM, Some(143))] {
        for no_ptrace in ["0", "1"] {
            let project = Project::with_barrier();
            assert_eq!(hanging(&project, "setsid", no_ptrace).stop(signal).0, code);
            wait_until("the compiler is gone", || states(&project.path("pids")).is_empty());
            wait_until("the scratch folder is gone", || project.temporary().read_dir().unwrap().count() == 0);
        }
    }
}

#[test]
fn ctrl_z_stops_the_compilers_too() {
    for no_ptrace in ["0", "1"] {
        let project = Project::with_barrier();
        let (run, states) =
            (hanging(&project, "env", no_ptrace), || states(&project.path("pids")).to_uppercase());
        run.signal(Signal::SIGTSTP);
        wait_until("the compiler is stopped", || states() == "TT");
        // offrepro stops itself last.
        wait_until("the compiler goes on", || {
            run.signal(Signal::SIGCONT);
            states() == "SS"
        });
    }
}

#[test]
fn time_spent_suspended_does_not_count() {
    let project = Project::with_barrier();
    let line =
        format!("reduce -j 2 --no-workarounds -o ../bundle -- {} -arch=sm_90 -c poll.cu", nvcc("cuda-12.0"));
    let (start, run) = (std::time::Instant::now(), Running::start(&mut project.command(&line)));
    wait_until("the search runs", || run.log().contains("] search"));
    run.signal(Signal::SIGTSTP);
    // Longer than a candidate may take.
    std::thread::sleep(std::time::Duration::from_secs(5));
    run.signal(Signal::SIGCONT);
    run.succeed();
    assert!(project.manifest()["seconds"].as_f64().unwrap() < start.elapsed().as_secs_f64() - 4.0);
    assert_eq!(project.manifest()["completion"], "reduced");
}
