//! The debug log and the kept candidates say why something was dropped.

use std::fs;

use crate::project::{Project, assert_contains, assert_lacks, assert_says, files_under};

#[test]
fn the_log_says_why_an_approach_is_dropped_and_is_off_by_default() {
    let project = Project::new();
    // This compiler cannot preprocess, so the first approach fails. Without ptrace, nothing sees the gcc behind it.
    // It compares whole words, because the random name of a scratch folder can hold "-E" too.
    project.write_script("compile", "for word; do [ \"$word\" != -E ] || exit 1; done\ngcc \"$@\"");
    project.write("a.c", "#define FORTY 40\nint shifted = 1 << FORTY;\n");
    let line = "reduce -j 1 --no-reduce -o ../bundle --match 'shift count' -- ./compile -c a.c -o a.o";
    let quiet = project
        .finish(project.command(line).env("OFFREPRO_NO_PTRACE", "1").env_remove("OFFREPRO_LOG"))
        .success();
    assert_lacks(&String::from_utf8_lossy(&quiet.get_output().stderr), &["DEBUG"]);

    let logged = project
        .finish(project.command(line).env("OFFREPRO_NO_PTRACE", "1").env("OFFREPRO_LOG", "debug"))
        .success();
    assert_says(&logged, &["approach 1 is dropped: -E fails"]);
}

#[test]
fn a_setting_of_the_log_that_means_nothing_is_refused() {
    let project = Project::new();
    let assert = project.finish(project.command("signatures").env("OFFREPRO_LOG", "yes")).code(2);
    assert_says(&assert, &["cannot read OFFREPRO_LOG=yes", "debug"]);
}

#[test]
fn each_candidate_is_kept_under_its_verdict_and_no_file_is_replaced() {
    let project = Project::new();
    project.write("a.c", "int spare;\nint shifted = 1 << 40;\n");
    let line = "reduce -j 1 --no-workarounds -o ../bundle --match 'shift count' --keep-candidates ../kept -- gcc -c a.c";
    project.run(line).success();
    let kept = files_under(&project.path("../kept"));
    let with_verdict = |verdict: &str| -> Vec<String> {
        let named = kept.keys().filter(|path| path.file_name().unwrap().to_str().unwrap().contains(verdict));
        named.map(|path| fs::read_to_string(path).unwrap()).collect()
    };
    assert!(with_verdict("-fails-").len() > 1 && !with_verdict("-lost-").is_empty(), "{:?}", kept.keys());
    for text in with_verdict("-fails-") {
        assert_contains(&text, &["<<"]);
    }

    assert_says(&project.run(line).code(2), &["it is not empty", "--keep-candidates"]);
    assert_eq!(files_under(&project.path("../kept")), kept);
}
