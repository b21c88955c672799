//! A run that is cut short leaves a valid bundle, and no process or temporary file.

use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::project::{Project, nvcc};

#[track_caller]
fn wait_until(what: &str, is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(300), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn start(project: &Project, command: &str) -> Child {
    let mut offrepro = project.command(&format!("reduce -j 2 -o ../bundle -- {command}"));
    offrepro.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn stop(mut child: Child, signal: Signal) -> Option<i32> {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
    child.wait().unwrap().code()
}

fn is_running(pid_file: &Path) -> bool {
    let pid = std::fs::read_to_string(pid_file).unwrap();
    std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn ctrl_c_leaves_the_best_result_so_far() {
    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
    let child = start(&project, &project.build_command());
    wait_until("there is a result", || project.bundle().join("manifest.json").exists());
    assert_eq!(stop(child, Signal::SIGINT), Some(130));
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

#[test]
fn no_compiler_outlives_a_signal() {
    for (signal, no_ptrace, code) in
        [(Signal::SIGKILL, "0", None), (Signal::SIGKILL, "1", None), (Signal::SIGTERM, "0", Some(143))]
    {
        let project = Project::with_barrier();
        let pid_file = project.path("pid");
        let script = format!("sleep 600 & echo $! >'{0}.$$' && mv '{0}.$$' '{0}'; wait", pid_file.display());
        let nvcc = project.toolkit_with_script("classic-12.0", "ptxas", &script);
        let mut offrepro = project.command(&format!("reduce -j 1 -- {nvcc} -arch=sm_90 -cubin poll.cu"));
        let child = offrepro.env("OFFREPRO_NO_PTRACE", no_ptrace).stderr(Stdio::null()).spawn().unwrap();
        wait_until("ptxas hangs", || pid_file.exists());
        assert!(is_running(&pid_file));
        assert_eq!(stop(child, signal), code);
        wait_until("the compiler is gone", || !is_running(&pid_file));
        wait_until("the scratch folder is gone", || project.temporary().read_dir().unwrap().count() == 0);
    }
}
