//! Workers that test candidates elsewhere: through a launcher, and under a real Slurm.

use std::path::Path;
use std::process::Command;

use assert_cmd::assert::{Assert, OutputAssertExt};
use serde_json::Value;

use crate::project::{
    Project, assert_lacks, assert_no_panic, assert_says, barrier_command, constant_overflow_command, fixture,
    json, program, ptxas, stderr, stdout,
};

#[track_caller]
fn assert_workers_took_part(summary: &Value) {
    let remote_queries = summary["stats"]["stages"]["remote: round trip"]["runs"].as_u64().unwrap_or(0);
    assert!(remote_queries > 0, "{summary:#}");
}

/// Runs a script in the project, beside a private Slurm and with offrepro on `PATH`.
#[track_caller]
fn run_beside_slurm(project: &Project, script: &str) -> Assert {
    project.write_script("job", script);
    let program = program();
    let program_folder = Path::new(&program).parent().unwrap().to_str().unwrap();
    let mut command = Command::new(fixture("scripts/with-slurm.sh"));
    command.arg("./job").current_dir(project.path("")).env("TMPDIR", project.temporary());
    let assert = project.with_programs(&mut command, program_folder).assert().success();
    assert_no_panic(&stdout(&assert), &stderr(&assert));
    assert
}

#[test]
#[ignore = "nightly"]
fn workers_may_come_late_chatter_fail_to_start_or_have_another_toolchain() {
    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
    let late = r#"echo 'Welcome {"to": 1}'; sleep 1; mkdir node && exec env -i TMPDIR="$PWD/node" "$@""#;
    project.write_script("late", late);
    // This worker finds the ptxas of another release under the same path.
    let mount = format!("mount --bind {} {}", ptxas("cuda-12.2"), ptxas("cuda-12.0"));
    project.write_script("other", &format!(r#"exec unshare -rm sh -c '{mount} && exec "$@"' sh "$@""#));
    let options = "-j 2 --json --stats --no-workarounds -o ../bundle";
    let launchers = "--launcher ./late --launcher false --launcher ./other";

    let assert =
        project.run(&format!("reduce {options} {launchers} -- {}", project.lean_build_command())).success();
    assert_says(&assert, &["worker 1 has joined", "worker 2 has gone"]);
    assert_says(&assert, &["worker 3 cannot take part: the toolchain is different"]);
    let summary = json(&assert);
    assert_workers_took_part(&summary);
    project.assert_at_most_tokens(&summary, 60);
    assert_eq!(project.path("node").read_dir().unwrap().count(), 0);
    project.verify("cuda-12.0").success();
}

#[test]
fn a_worker_that_cannot_see_the_runs_scratch_folder_tests_a_links_units() {
    let project = Project::with_constant_overflow();
    let launcher = r#"exec unshare -rm sh -c 'mount -t tmpfs none "$TMPDIR" && exec "$@"' sh "$@""#;
    project.write_script("apart", launcher);
    let summary = project.reduce("--stats --launcher ./apart", &constant_overflow_command());
    assert_workers_took_part(&summary);
    assert_eq!(summary["proved"], true);
}

#[test]
fn under_slurm_one_of_two_workers_is_killed_in_mid_run() {
    let project = Project::of_case("ptxas-segv-lineinfo-lambda");
    let options = "--slurm --workers 2 --json --stats --no-workarounds -o ../bundle";
    // If srun inherited these, it would refuse to start a worker, or cut off its input.
    let settings = "env SLURM_CPUS_PER_TASK=999 SLURM_GPUS=8 SLURM_STDINMODE=/dev/null";
    let script = format!(
        r#"salloc -Q -N1 --exclusive {settings} offrepro reduce {options} -- {} 2>log &
        until [ "$(grep -c 'has joined' log)" = 2 ]; do kill -0 $! || exit; sleep 0.02; done
        scancel --signal=KILL 1.0 && wait $! && cat log >&2"#,
        project.lean_build_command()
    );
    let assert = run_beside_slurm(&project, &script);
    assert_says(&assert, &["has gone, and the search goes on"]);
    let summary = json(&assert);
    assert_workers_took_part(&summary);
    project.assert_at_most_tokens(&summary, 60);
    // Slurm killed the process that would have removed the worker's scratch folder. This run does.
    project.verify("cuda-12.0").success();
}

#[test]
#[ignore = "nightly"]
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
    let assert = run_beside_slurm(&project, &script);
    assert_says(&assert, &["Interrupted: partly reduced", "going on from", "Reduced reset.cu"]);
    project.verify("cuda-12.0").success();
}

#[test]
fn a_login_node_is_known_without_running_slurm() {
    let project = Project::with_barrier();
    let leave_a_trace = format!("touch '{}'", project.path("ran").display());
    project.write_script("slurm/srun", &leave_a_trace);
    project.write_script("slurm/sbatch", &leave_a_trace);
    let run = |options: &str, job_id: &str| {
        let mut command =
            project.command(&format!("reduce --no-reduce -o ../bundle {options} -- {}", barrier_command()));
        project.finish(project.with_programs(&mut command, "slurm").env("SLURM_JOB_ID", job_id))
    };
    assert_says(&run("--slurm", "").code(2), &["inside a Slurm allocation"]);
    assert_says(&run("", "").success(), &["login node, so at most 4 jobs"]);
    assert_lacks(&stderr(&run("", "7").success()), &["login node"]);
    assert!(!project.path("ran").exists());
}
