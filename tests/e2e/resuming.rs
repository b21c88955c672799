//! A run that is stopped in any way goes on from where it was.

use std::fs::File;
use std::process::{Command, Stdio};

use assert_cmd::assert::OutputAssertExt;
use nix::sys::signal::Signal;

use crate::project::{
    Project, assert_contains, assert_lacks, assert_proved, assert_says, barrier_command, files_under, json,
    program, stderr, toolkit,
};
use crate::running::{Running, wait_until};

#[test]
fn no_signal_loses_a_gain_even_when_the_tree_is_gone() {
    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
    let reduce = format!("reduce -j 2 --stats -o ../bundle -- {}", project.build_command());
    let resume = "resume --stats ../bundle";
    let size = stop_after_a_gain(&project, &reduce, None, Signal::SIGKILL);
    project.shell("rm -f ./*");
    let size = stop_after_a_gain(&project, resume, Some(size), Signal::SIGUSR1);
    stop_after_a_gain(&project, resume, Some(size), Signal::SIGTERM);
    project.shell("! tar -tzf ../bundle.tar.gz | grep state");
    project.write("../bundle/notes", "mine");
    let before = project.manifest();

    let assert = project.run("resume --json ../bundle").success();
    assert_says(&assert, &["the original build is gone"]);
    let summary = json(&assert);
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 60);
    // The last leg's log and its summary count on from the earlier legs.
    let log = stderr(&assert);
    let (first_time, _) = log.trim_start_matches(['[', ' ']).split_once('s').unwrap();
    assert!(first_time.parse::<f64>().unwrap() + 0.1 >= before["seconds"].as_f64().unwrap(), "{log}");
    assert!(summary["queries"].as_u64() > before["queries"].as_u64());
    assert!(summary["input_tokens"].as_u64().unwrap() > 100_000);
    assert_contains(&project.read_bundle("REPORT.md"), &["reset.cu: 5, 8"]);
    let trigger = &summary["trigger_place"];
    assert_eq!(trigger["function"], "a lambda in reset");
    assert_eq!(trigger["kernel"], "the kernel run");
    assert_eq!(project.read_bundle("notes"), "mine");

    // Resuming a finished run changes nothing.
    let finished = files_under(&project.bundle());
    assert_eq!(json(&project.run("resume --json ../bundle").success())["tokens"], summary["tokens"]);
    assert!(files_under(&project.bundle()) == finished);
    assert!(!project.bundle().join(".state").exists());
}

/// Starts a run, and sends it a signal once it has saved less than `earlier_size`, the size that the
/// run before it reached. Checks that it started from there and left a bundle that works. Returns
/// the last size that it saved.
#[track_caller]
fn stop_after_a_gain(project: &Project, line: &str, earlier_size: Option<usize>, signal: Signal) -> usize {
    let run = Running::start(&mut project.command(line));
    let size_to_beat = earlier_size.unwrap_or(usize::MAX);
    wait_until("there is a gain", || {
        let has_gained = run.saved_sizes().last().is_some_and(|size| *size < size_to_beat);
        has_gained || run.log().contains("] polish")
    });
    wait_until("there is a result", || project.bundle().join("manifest.json").exists());
    if earlier_size.is_some() {
        assert_lacks(&run.log(), &["] diagnose"]);
    }

    let (code, sizes) = run.stop(signal);
    let expected_code = if signal == Signal::SIGKILL { None } else { Some(128 + signal as i32) };
    assert_eq!(code, expected_code);
    assert!(sizes[0] <= size_to_beat.saturating_add(10), "{sizes:?} after {size_to_beat}");
    assert_eq!(project.repro("cuda-12.0"), 0);
    *sizes.last().unwrap()
}

#[test]
#[ignore = "nightly"]
fn a_link_from_a_log_goes_on_without_its_tree() {
    let project = Project::with_build_log("nvlink-segv-clang-rdc", "");
    let run = Running::start(&mut project.command("reduce -j 2 -o ../bundle --log build.log"));
    wait_until("a unit is searched", || run.log().contains("search: "));
    let (code, _) = run.stop(Signal::SIGINT);
    assert_eq!(code, Some(130));
    assert_eq!(project.repro("classic-12.0"), 0);
    project.shell("rm -rf ./*");

    let summary = json(&project.run("resume --json ../bundle").success());
    project.assert_at_most_tokens(&summary, 70);
    project.assert_fails_and_is_fixed("classic-12.0", "classic-12.4");
}

#[test]
fn a_host_link_goes_on_without_its_tree() {
    let project = Project::of_case("eh-frame-hdr");
    assert_proved(&project.reduce("--time-limit 1ms", "g++ main.cpp dot.cpp -o dot"), "partial");
    project.shell("rm ./*");
    assert_proved(&json(&project.run("resume --json ../bundle").success()), "reduced");
    assert_contains(&project.source(), &[".eh_frame"]);
    assert_lacks(&project.source(), &["dot("]);
}

#[test]
fn a_run_that_dies_in_its_first_build_has_its_request_and_its_folder_to_itself() {
    let project = Project::with_barrier();
    // ptxas hangs until the file `open` exists.
    let script = format!("[ -e '{}' ] || sleep 600\nexec \"$real\" \"$@\"", project.path("open").display());
    let nvcc = project.toolkit_with_script("lean-12.0", "ptxas", &script);
    let line = format!("reduce -j 1 -o ../bundle -- {nvcc} -arch=sm_90 -cubin poll.cu");
    let run = Running::start(project.command(&line).env("NVCC_APPEND_FLAGS", "-std=c++14"));
    wait_until("the build runs", || run.log().contains("diagnose"));
    for second_run in [&line, "resume ../bundle"] {
        assert_says(&project.command(second_run).assert().code(2), &["another offrepro is at work"]);
    }
    run.stop(Signal::SIGKILL);
    project.write("open", "");
    wait_until("the scratch folder is gone", || project.temporary().read_dir().unwrap().count() == 0);

    // A mistaken command in the same place takes nothing away.
    project.run("reduce -o ../bundle absent.cu").code(2);
    let mut resume = project.command(&format!("resume {}", project.bundle().display()));
    project.finish(resume.current_dir("/")).success();
    assert_contains(&project.read_bundle("repro.sh"), &["-std=c++14"]);
    assert!(!project.workarounds().is_empty());
}

#[test]
fn another_toolchain_is_refused_with_the_reason() {
    let project = Project::with_barrier();
    let point_cuda_at = |name: &str| project.shell(&format!("ln -sfn {} cuda", toolkit(name).display()));
    point_cuda_at("lean-12.0");
    let options = "-j 1 --time-limit 1ms --no-workarounds -o ../bundle";
    let mut reduce = project.command(&format!("reduce {options} -- nvcc -arch=sm_90 -c poll.cu"));
    project.finish(project.with_programs(&mut reduce, "cuda/bin")).success();

    // The same path now leads to another release.
    point_cuda_at("lean-12.2");
    assert_says(&project.run("resume ../bundle").code(2), &["toolchain is different", "12.0.76", "12.2.140"]);

    // The path is as it was, but another release comes first on `PATH`.
    point_cuda_at("lean-12.0");
    let other = toolkit("lean-12.4").join("bin");
    let mut resume = project.command("resume ../bundle");
    project.finish(project.with_programs(&mut resume, other.to_str().unwrap())).code(2);

    assert_eq!(json(&project.run("resume --json ../bundle").success())["completion"], "reduced");
    assert_says(&project.run("resume .").code(2), &["nothing to resume"]);
}

#[test]
#[ignore = "nightly"]
fn a_full_disk_is_not_taken_for_the_bug_and_loses_nothing() {
    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
    // The disk is a small tmpfs in a mount namespace of the test's own. `$0` is offrepro.
    let script = format!(
        r#"mkdir small && mount -t tmpfs -o size=64m none small && export TMPDIR=$PWD/small || exit
        "$0" reduce -j 2 --no-workarounds -o small/out -- {} 2>log &
        until [ -e small/out/manifest.json ]; do sleep 0.01; done
        while kill -0 $! 2>/dev/null; do cat /dev/zero >>small/filler 2>/dev/null; sleep 0.01; done
        wait $!; [ $? = 2 ] && grep 'offrepro resume small/out' log || {{ cat log; exit 1; }}
        rm small/filler && CUDA_HOME={} small/out/repro.sh && "$0" resume small/out && cp -R small/out ../bundle"#,
        project.build_command(),
        toolkit("cuda-12.0").display()
    );
    let mut shell = Command::new("unshare");
    shell.args(["-rm", "sh", "-c", &script, &program()]).current_dir(project.path(""));
    project.finish(&mut shell).success();
    assert_lacks(&project.read("log"), &["panicked at"]);
    project.assert_fails_and_is_fixed("cuda-12.0", "cuda-12.2");
    assert_eq!(project.manifest()["completion"], "reduced");
}

#[test]
fn a_damaged_or_newer_state_is_refused_and_left_alone() {
    let project = Project::with_barrier();
    project.reduce("--time-limit 1ms", &barrier_command());
    for (contents, reason) in [("{", "is damaged"), (r#"{"format_version": 99}"#, "format version 99")] {
        project.write("../bundle/.state/checkpoint.json", contents);
        let before = files_under(&project.bundle());
        assert_says(&project.run("resume ../bundle").code(2), &[reason]);
        assert_eq!(files_under(&project.bundle()), before);
    }
}

#[test]
fn a_log_from_standard_input_is_not_waited_for_again() {
    let project = Project::new();
    project.write("a.c", "int spare;\nint shifted = 1 << 40;\n");
    project.write("log", "gcc -c a.c\n");
    let log = File::open(project.path("log")).unwrap();
    let mut reduce =
        project.command("reduce -j 1 --match 'shift count' --log - --time-limit 1ms -o ../bundle");
    project.finish(reduce.stdin(log)).success();

    // Nobody closes this pipe, so a run that read from it would never finish.
    let run = Running::start(project.command("resume ../bundle").stdin(Stdio::piped()));
    wait_until("it has finished", || !project.bundle().join(".state").exists());
    assert_contains(&run.succeed(), &["no workarounds are tried"]);
}
