//! What a run says about its size, its time and its queries.

use nix::sys::signal::Signal;

use crate::project::{Project, assert_proved, json};
use crate::running::{Running, wait_until};

/// Holds `a.c`, and a gcc in `held-cc` that waits for as long as the file `hold` exists.
fn project_with_held_compiler() -> Project {
    let project = Project::new();
    project.write("a.c", "int spare;\nint shifted = 1 << 40;\n");
    let hold = project.path("hold");
    project.write_script(
        "held-cc",
        &format!("while [ -e '{}' ]; do sleep 0.2; done\nexec gcc \"$@\"", hold.display()),
    );
    project
}

#[test]
#[ignore = "nightly"]
fn a_log_is_not_silent_during_one_long_compile_and_resume_counts_that_time() {
    let project = project_with_held_compiler();
    project.write("hold", "");
    let line = "reduce -j 1 --no-workarounds -o ../bundle --match 'shift count' -- ./held-cc -c a.c -o a.o";
    let run = Running::start(&mut project.command(line));
    wait_until("the status is logged", || run.log().contains("diagnose: still running"));
    run.stop(Signal::SIGINT);

    project.shell("rm hold");
    let summary = json(&project.run("resume --json ../bundle").success());
    assert_proved(&summary, "reduced");
    // The first status comes after 8 seconds.
    assert!(summary["seconds"].as_f64().unwrap() >= 8.0, "{summary:#}");
}
