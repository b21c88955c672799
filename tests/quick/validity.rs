//! A result is as valid as the original, although the compiler that fails would accept less.

use crate::project::{Project, assert_contains};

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
    project.shell("gcc -O1 -Werror=uninitialized -Werror=return-type -Werror=implicit-int -S -o /dev/null ../bundle/src/a.c");
}
