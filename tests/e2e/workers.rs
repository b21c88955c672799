//! Workers that test candidates elsewhere: through a launcher, and under a real Slurm.

use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;

use crate::project::{Project, assert_says, fixture, json, nvcc, toolkit};

fn remote_queries(summary: &Value) -> u64 {
    summary["stats"]["stages"]["remote: round trip"]["runs"].as_u64().unwrap_or(0)
}

/// Runs a script in the project, beside a private Slurm and with offrepro on `PATH`.
fn beside_slurm(project: &Project, script: &str) -> assert_cmd::assert::Assert {
    project.write_script("job", script);
    let mut command = Command::new(fixture("scripts/with-slurm.sh"));
    let programs = std::path::Path::new(env!("CARGO_BIN_EXE_offrepro")).parent().unwrap().to_str().unwrap();
    project.with_programs(&mut command, programs).arg("./job").current_dir(project.path(""));
    command.env("TMPDIR", project.temporary()).assert().success()
}

#[test]
fn workers_may_come_late_chatter_fail_to_start_or_have_another_toolchain() {
    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
    project.write_script(
        "late",
        r#"echo 'Welcome {"to": 1}'; sleep 1; mkdir node && exec env -i TMPDIR="$PWD/node" "$@""#,
    );
    let (ours, other) = (toolkit("cuda-12.0").join("bin/ptxas"), toolkit("cuda-12.2").join("bin/ptxas"));
    project.write_script(
        "other",
        &format!(
            r#"exec unshare -rm sh -c 'mount --bind {} {} && exec "$@"' sh "$@""#,
            other.display(),
            ours.display()
        ),
    );
    let launchers = "--launcher ./late --launcher false --launcher ./other";
    let assert = project
        .run(&format!(
            "reduce -j 2 --json --stats --no-workarounds -o ../bundle {launchers} -- {}",
            project.build_command()
        ))
        .success();
    assert_says(
        &assert,
        &[
            "worker 1 has joined",
            "worker 2 has gone",
            "worker 3 cannot take part: the toolchain is different",
        ],
    );
    let summary = json(&assert);
    assert!(
        remote_queries(&summary) > 0 && summary["tokens"].as_u64().unwrap() <= 60,
        "{}",
        project.source()
    );
    assert_eq!(project.path("node").read_dir().unwrap().count(), 0);
    project.verify("cuda-12.0").success();
}

#[test]
fn a_worker_that_cannot_see_the_runs_scratch_folder_tests_a_links_units() {
    let project = Project::of_case("nvlink-const-overflow");
    project.write_script(
        "apart",
        r#"exec unshare -rm sh -c 'mount -t tmpfs none "$TMPDIR" && exec "$@"' sh "$@""#,
    );
    let command = format!("{} -arch=sm_80 -rdc=true -dlink red.cu green.cu blue.cu", nvcc("classic-12.0"));
    let summary = project.reduce("--stats --launcher ./apart", &command);
    assert!(remote_queries(&summary) > 0 && summary["proved"] == true);
}

#[test]
fn under_slurm_one_of_two_workers_is_killed_in_mid_run() {
    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
    let script = format!(
        r#"salloc -Q -N1 --exclusive offrepro reduce --slurm --workers 2 --json --stats --no-workarounds -o ../bundle -- {} 2>log &
        until [ "$(grep -c 'has joined' log)" = 2 ]; do kill -0 $! || exit; sleep 0.02; done
        scancel --signal=KILL 1.0 && wait $! && cat log >&2"#,
        project.build_command()
    );
    let assert = beside_slurm(&project, &script);
    assert_says(&assert, &["has gone, and the search goes on"]);
    let summary = json(&assert);
    assert!(
        remote_queries(&summary) > 0 && summary["tokens"].as_u64().unwrap() <= 60,
        "{}",
        project.source()
    );
    // This also removes the scratch folder of the worker, whose reaper Slurm killed.
    project.verify("cuda-12.0").success();
}

#[test]
fn the_batch_template_saves_at_the_warning_requeues_and_resumes() {
    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
    let script = format!(
        r#"sbatch -Q -o log {} ../bundle --no-workarounds -- {} || exit
        state() {{ squeue -h -o %T; }}
        until [ -e ../bundle/manifest.json ]; do [ -n "$(state)" ] || exit; sleep 0.02; done
        scancel --batch --signal=USR1 1
        # Slurm would hold the requeued job back for two minutes.
        while [ -n "$(state)" ]; do
          [ "$(state)" != PENDING ] || {{ sleep 3; scontrol update jobid=1 starttime=now; }}
          sleep 0.5
        done
        cat log "${{SLURM_CONF%/*}}/slurmctld.log" >&2"#,
        fixture("scripts/reduce.sbatch").display(),
        project.build_command()
    );
    assert_says(
        &beside_slurm(&project, &script),
        &["Interrupted: partly reduced", "going on from", "Reduced reset.cu"],
    );
    project.verify("cuda-12.0").success();
}

#[test]
fn a_login_node_is_known_without_running_slurm() {
    let project = Project::with_barrier();
    for program in ["srun", "sbatch"] {
        project
            .write_script(&format!("slurm/{program}"), &format!("touch '{}'", project.path("ran").display()));
    }
    let run = |options: &str, job: &str| {
        let mut command = project.command(&format!(
            "reduce --no-reduce -o ../bundle {options} -- {} -arch=sm_90 -c poll.cu",
            nvcc("cuda-12.0")
        ));
        project.finish(project.with_programs(&mut command, "slurm").env("SLURM_JOB_ID", job))
    };
    assert_says(&run("--slurm", "").code(2), &["inside a Slurm allocation"]);
    assert_says(&run("", "").success(), &["login node, so at most 4 jobs"]);
    assert!(!String::from_utf8_lossy(&run("", "7").success().get_output().stderr).contains("login node"));
    assert!(!project.path("ran").exists());
}
