//! Runs the program with the system's own gcc. These tests need neither root nor a toolkit, so
//! plain `cargo test` runs them.

mod debugging;
mod layering;
// The end-to-end tests use the rest of this module.
#[allow(dead_code)]
#[path = "../e2e/project.rs"]
mod project;
mod validity;

use project::{Project, assert_contains, assert_lacks, assert_says, json, stdout};

/// gcc warns about the shift.
const C_FILE: &str = r#"#include <stdio.h>
int twice(int n) { return 2 * n; }
int shifted(void) { return 1 << 40; }
int main(void) { printf("%d", twice(shifted())); }
"#;

#[test]
fn a_warning_matches_although_the_build_succeeds() {
    let project = Project::new();
    project.write("a.c", C_FILE);
    let summary = project.reduce(r"--match 'shift count >= \w+'", "gcc -c a.c");
    assert_eq!(summary["signature"], "message");
    project.assert_at_most_tokens(&summary, 14);
    assert_contains(&project.source(), &["<<"]);
    assert_eq!(project.repro_without_cuda(), 0);

    project.write("../bundle/src/a.c", "int shifted(void) { return 1; }\n");
    assert_eq!(project.repro_without_cuda(), 1);
}

#[test]
fn a_small_result_is_printed_and_its_folder_named_after_the_source() {
    let project = Project::new();
    project.write("a.c", "int shifted = 1 << 40;\n");
    let assert = project.run("reduce -j 1 --no-workarounds --match 'shift count' -- gcc -c a.c").success();
    assert_contains(&stdout(&assert), &[project.read("a-repro/src/a.c").trim_end()]);
}

#[test]
fn a_command_that_succeeds_is_refused() {
    let project = Project::new();
    project.write("a.c", "int fine;\n");
    assert_says(&project.run("reduce -- gcc -c a.c").code(1), &["the command succeeds"]);
}

#[test]
fn an_error_counts_while_another_command_accepts_the_file() {
    let project = Project::new();
    project.write("a.c", "int spare = 3;\nint length(int n) { int row[n]; return sizeof row; }\n");
    let failing = "gcc -Werror=vla -c a.c";
    project.run(&format!("reduce -- {failing}")).code(1);
    assert_says(
        &project.run(&format!("reduce --passes-with false -- {failing}")).code(2),
        &["does not accept"],
    );

    let summary = project.reduce("--passes-with 'gcc -fsyntax-only a.c'", failing);
    assert_eq!(summary["signature"], "compile-error");
    assert_lacks(&project.source(), &["spare"]);
    assert_eq!(project.repro_without_cuda(), 0);
    project.shell("gcc -fsyntax-only ../bundle/src/a.c");
}

#[test]
fn a_script_in_c_vises_style_finds_a_wrong_result() {
    let project = Project::new();
    project.write("src/a.c", C_FILE.replace("1 << 40", "21"));
    // `mkdir` fails if the script is ever run twice in one folder.
    let check = r#"mkdir once && gcc -Werror -Wall a.c -o a >/dev/null 2>&1 && [ "$(./a)" = 42 ]"#;
    project.write_script("check.sh", check);

    let summary = json(&project.run("reduce src/a.c -j 1 --test ./check.sh --json -o ../bundle").success());
    assert_eq!(summary["signature"], "test");
    assert_eq!(summary["proved"], true);
    assert_eq!(summary["runs"]["shown"], summary["runs"]["tried"]);
    assert_lacks(&project.source(), &["shifted"]);
    project.run("verify ../bundle.tar.gz").success();
    assert!(!project.path("a").exists());
}

#[test]
fn a_script_that_always_or_never_succeeds_is_refused() {
    let project = Project::new();
    project.write("src/a.c", C_FILE);
    project.write_script("absolute.sh", &format!("grep -q twice {}", project.path("src/a.c").display()));
    assert_says(&project.run("reduce src/a.c --test ./absolute.sh").code(2), &["on an empty file too"]);
    project.write_script("never.sh", "false");
    assert_says(&project.run("reduce src/a.c --test ./never.sh").code(1), &["does not exit 0"]);
}

#[test]
fn a_test_script_goes_on_without_the_tree_that_it_was_in() {
    let project = Project::new();
    project.write("a.c", "int keep; int spare; int other;\n");
    project.write_script("test.sh", "grep -q keep a.c");
    project.run("reduce a.c --test test.sh --time-limit 1ms -o ../bundle").success();
    project.shell("rm ./*");

    project.run("resume ../bundle").success();
    assert_contains(&project.source(), &["keep"]);
    assert_lacks(&project.source(), &["spare"]);
    assert_contains(&project.read_bundle("test"), &["grep -q keep"]);
}

#[test]
fn users_add_signatures() {
    let project = Project::new();
    project.write("a.c", C_FILE);
    let signature = "[[signature]]\nname = 'wide-shift'\npattern = 'shift count >= width'\nsucceeds = true\n";
    project.write("site.toml", signature);
    let diagnosis = project.diagnose("--signatures site.toml --sig wide-shift -- gcc -c a.c");
    assert_eq!(diagnosis["failure"]["message"], "shift count >= width");

    project.write("site.toml", "[[signature]]\nname = 'wide-shift'\npatern = 'x'\n");
    assert_says(&project.run("signatures --signatures site.toml").code(2), &["site.toml", "patern"]);
}

#[test]
fn a_wrapper_stays_if_the_failure_needs_it() {
    let project = Project::new();
    project.write("a.c", "int trigger;\nint other;\n");
    let wrapper = r#"gcc "$@" || exit
        for word; do [ -f "$word" ] && grep -q trigger "$word" && kill -SEGV $$; done; exit 0"#;
    project.write_script("bin/strictcc", wrapper);
    let assert = project.run("diagnose --json -- bin/strictcc -c a.c").success();
    assert_says(&assert, &["only under the wrapper"]);
    assert_eq!(json(&assert)["signature"], "compiler-sigsegv");
}

#[test]
fn neither_a_matched_message_nor_a_spare_option_keeps_a_name() {
    let project = Project::new();
    project.write("plugh.cpp", "static_assert(sizeof(int) == LIMIT, \"plugh message\");\n");
    let command = "g++ -frandom-seed=plugh -DLIMIT=1 -c plugh.cpp";
    project.reduce("--anonymize --no-reduce --match 'static assertion failed'", command);
    project.assert_bundle_hides("plugh");
}
