//! A run that is stopped in any way goes on from where it was.

use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use nix::sys::signal::Signal;

use crate::project::{Project, assert_says, files_under, json, nvcc, toolkit};
use crate::running::{Running, wait_until};

#[test]
fn no_signal_loses_a_gain_even_when_the_tree_is_gone() {
    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
    let mut line = format!("reduce -j 2 --stats -o ../bundle -- {}", project.build_command());
    let mut size = usize::MAX;
    for (signal, code) in
        [(Signal::SIGKILL, None), (Signal::SIGUSR1, Some(138)), (Signal::SIGTERM, Some(143))]
    {
        let run = Running::start(&mut project.command(&line));
        wait_until("there is a gain", || {
            run.saved_sizes().last().is_some_and(|it| *it < size) || run.log().contains("] polish")
        });
        wait_until("there is a result", || project.bundle().join("manifest.json").exists());
        assert!(size == usize::MAX || !run.log().contains("] diagnose"));
        let (status, sizes) = run.stop(signal);
        assert!(status == code && sizes[0] <= size.saturating_add(10), "{status:?}: {sizes:?} after {size}");
        size = *sizes.last().unwrap();
        assert_eq!(project.repro("cuda-12.0"), 0);
        project.shell("rm -f ./*");
        line = "resume --stats ../bundle".to_owned();
    }
    project.shell("! tar -tzf ../bundle.tar.gz | grep state && echo notes >../bundle/notes");
    let assert = project.run("resume --json ../bundle").success();
    assert_says(&assert, &["the original build is gone"]);
    let summary = json(&assert);
    assert_eq!((&summary["completion"], &summary["proved"]), (&"reduced".into(), &true.into()));
    assert!(summary["tokens"].as_u64().unwrap() <= 60 && summary["input_tokens"].as_u64().unwrap() > 100_000);
    assert!(
        project.read_bundle("REPORT.md").contains("reset.cu: 3") && project.read_bundle("notes") == "notes\n"
    );

    let finished = files_under(&project.bundle());
    assert_eq!(json(&project.run("resume --json ../bundle").success())["tokens"], summary["tokens"]);
    assert!(files_under(&project.bundle()) == finished && !project.bundle().join(".state").exists());
}

#[test]
fn a_link_goes_on_without_its_tree() {
    let project = Project::of_case("nvlink-segv-clang-rdc");
    project.shell("! sh -x build.sh >build.log 2>&1");
    let run = Running::start(&mut project.command("reduce -j 2 -o ../bundle --log build.log"));
    wait_until("a unit is searched", || run.log().contains("search: "));
    assert_eq!(run.stop(Signal::SIGINT).0, Some(130));
    assert_eq!(project.repro("classic-12.0"), 0);
    project.shell("rm -rf ./*");
    let summary = json(&project.run("resume --json ../bundle").success());
    assert!(summary["tokens"].as_u64().unwrap() <= 70, "{:?}", project.sources());
    assert_eq!((project.repro("classic-12.0"), project.repro("classic-12.4")), (0, 1));
}

#[test]
fn a_run_that_dies_in_its_first_build_has_its_request_and_its_folder_to_itself() {
    let project = Project::with_barrier();
    let gate = project.path("open");
    let nvcc = project.toolkit_with_script(
        "classic-12.0",
        "ptxas",
        &format!("[ -e '{}' ] || sleep 600\nexec \"$real\" \"$@\"", gate.display()),
    );
    let line = format!("reduce -j 2 -o ../bundle -- {nvcc} -arch=sm_90 -cubin poll.cu");
    let run = Running::start(project.command(&line).env("NVCC_APPEND_FLAGS", "-std=c++14"));
    wait_until("the build runs", || run.log().contains("diagnose"));
    for second in [&line, "resume ../bundle"] {
        assert_says(&project.command(second).assert().code(2), &["another offrepro is at work"]);
    }
    run.stop(Signal::SIGKILL);
    project.write("open", "");
    wait_until("the scratch folder is gone", || project.temporary().read_dir().unwrap().count() == 0);
    // A mistaken command in the same place takes nothing away.
    project.run("reduce -o ../bundle absent.cu").code(2);
    project
        .finish(project.command(&format!("resume {}", project.bundle().display())).current_dir("/"))
        .success();
    assert!(project.read_bundle("repro.sh").contains("-std=c++14") && !project.workarounds().is_empty());
}

#[test]
fn another_toolchain_is_refused_with_the_reason() {
    let project = Project::with_barrier();
    let link = |name: &str| project.shell(&format!("ln -sfn {} cuda", toolkit(name).display()));
    link("classic-12.0");
    let mut first = project
        .command("reduce --time-limit 1ms --no-workarounds -o ../bundle -- nvcc -arch=sm_90 -c poll.cu");
    project.finish(project.with_programs(&mut first, "cuda/bin")).success();
    link("classic-12.2");
    assert_says(&project.run("resume ../bundle").code(2), &["toolchain is different", "12.0.76", "12.2.140"]);
    link("classic-12.0");
    let other = toolkit("classic-12.4").join("bin");
    project
        .finish(project.with_programs(&mut project.command("resume ../bundle"), other.to_str().unwrap()))
        .code(2);
    assert_eq!(json(&project.run("resume --json ../bundle").success())["completion"], "reduced");
    assert_says(&project.run("resume .").code(2), &["nothing to resume"]);
}

#[test]
fn a_full_disk_is_not_taken_for_the_bug_and_loses_nothing() {
    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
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
    shell
        .args(["-rm", "sh", "-c", &script, env!("CARGO_BIN_EXE_offrepro")])
        .current_dir(project.path(""))
        .assert()
        .success();
    assert_eq!((project.repro("cuda-12.0"), project.repro("cuda-12.2")), (0, 1));
    assert_eq!(project.manifest()["completion"], "reduced");
}

#[test]
fn a_damaged_or_newer_state_is_refused_and_left_alone() {
    let project = Project::with_barrier();
    project.reduce("--time-limit 1ms", &format!("{} -arch=sm_90 -c poll.cu", nvcc("cuda-12.0")));
    for (contents, reason) in [("{", "is damaged"), (r#"{"format_version": 99}"#, "format version 99")] {
        project.write("../bundle/.state/checkpoint.json", contents);
        let before = files_under(&project.bundle());
        assert_says(&project.run("resume ../bundle").code(2), &[reason]);
        assert_eq!(files_under(&project.bundle()), before);
    }
}

#[test]
fn a_test_script_goes_on_without_the_tree_that_it_was_in() {
    let project = Project::new();
    project.write("a.c", "int keep; int spare; int other;\n");
    project.write_script("test.sh", "grep -q keep a.c");
    project.run("reduce a.c --test test.sh --time-limit 1ms -o ../bundle").success();
    project.shell("rm ./*");
    project.run("resume ../bundle").success();
    assert!(project.source().contains("keep") && !project.source().contains("spare"));
    assert!(project.read_bundle("test").contains("grep -q keep"));
}

#[test]
fn a_log_from_standard_input_is_not_waited_for_again() {
    let project = Project::with_barrier();
    project.write("log", format!("{} -arch=sm_90 -c poll.cu\n", nvcc("cuda-12.0")));
    let log = std::fs::File::open(project.path("log")).unwrap();
    project.finish(project.command("reduce --log - --time-limit 1ms -o ../bundle").stdin(log)).success();
    let run = Running::start(project.command("resume ../bundle").stdin(std::process::Stdio::piped()));
    wait_until("it has finished", || !project.bundle().join(".state").exists());
    assert!(run.succeed().contains("no workarounds are tried"));
}
