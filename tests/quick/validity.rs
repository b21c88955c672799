//! A result is as valid as the original, although the compiler that fails would accept less.

use crate::project::{Project, assert_contains, assert_lacks};

#[test]
fn a_compiler_that_warns_of_nothing_gets_no_unset_read_and_no_missing_return() {
    let project = Project::new();
    // This stands in for a compiler that lacks those warnings. Its "bug" is any `%` in a function called `wrap`.
    project.write_script(
        "quiet-cc",
        r#"for word; do case $word in *.c) file=$word ;; -E) exit 1 ;; esac; done
gcc -w -fsyntax-only "$file" 2>/dev/null || { echo "$file:1:1: error: refused"; exit 1; }
tr -d '\n' <"$file" | grep -q 'int *wrap *(.*{.*step *%' && echo 'cannot lower the remainder'
exit 0"#,
    );
    project.write(
        "a.c",
        "int wrap(int start) {\n  int step = start + 2;\n  int rest = step % 7;\n  return rest;\n}\n",
    );
    let line = "reduce -j 1 --no-workarounds -o ../bundle --match 'cannot lower' -- ./quiet-cc -c a.c -o a.o";
    project.finish(project.command(line).env("OFFREPRO_NO_PTRACE", "1")).success();
    assert_contains(&project.source(), &["return", "%"]);
    assert_contains(&project.read_bundle("REPORT.md"), &["It is accepted by ", " with no warning"]);
    project.shell("gcc -O1 -Werror=uninitialized -Werror=return-type -Werror=implicit-int -S -o /dev/null ../bundle/src/a.c");
}

#[test]
fn the_verdict_quotes_what_the_second_compiler_objects_to() {
    let project = Project::new();
    project.write("a.c", "int shifted(void) { return 1 << 40; }\n");
    let summary = project.reduce("--match 'shift count'", "gcc -c a.c");
    assert_contains(&summary["validity"]["warnings"].to_string(), &["-Wshift-count-overflow"]);
    assert_lacks(&project.read_bundle("REPORT.md"), &["no warning"]);

    // A function inside a function is an extension that only gcc has.
    project.write("a.c", "void outer(void) { void inner(void) {} }\n");
    let summary = project.reduce("--match 'forbids nested functions'", "gcc -pedantic -c a.c");
    assert_eq!(summary["validity"]["kind"], "refused");
    assert_contains(&project.read_bundle("REPORT.md"), &["does not accept it", "function definition"]);
}
