//! Failures that the user describes: by a pattern, a threshold, a second command, a script or a signature.

use crate::project::{Project, assert_says, json, nvcc, toolkit};

const C_FILE: &str = "#include <stdio.h>\nint twice(int n) { return 2 * n; }\nint shifted(void) { return 1 << 40; }\n\
                      int main(void) { printf(\"%d\", twice(shifted())); }\n";

#[test]
fn a_warning_matches_although_the_build_succeeds() {
    let project = Project::new();
    project.write("a.c", C_FILE);
    let summary = project.reduce(r"--match 'shift count >= \w+'", "gcc -c a.c");
    assert_eq!(summary["signature"], "message");
    assert!(
        summary["tokens"].as_u64().unwrap() <= 14 && project.source().contains("<<"),
        "{}",
        project.source()
    );
    assert_eq!(project.repro("cuda-12.0"), 0);
    project.write("../bundle/src/a.c", "int shifted(void) { return 1; }\n");
    assert_eq!(project.repro("cuda-12.0"), 1);
}

#[test]
fn source_that_a_diagnostic_quotes_does_not_match() {
    let project = Project::new();
    project.write("a.cu", "int f() { return 1 << 40; } // needle\n");
    for compiler in ["g++ -x c++".to_owned(), "clang++-15 -x c++".to_owned(), nvcc("cuda-12.4")] {
        project.run(&format!("diagnose --match 'shift count' -- {compiler} -c a.cu")).success();
        assert_says(
            &project.run(&format!("diagnose --match needle -- {compiler} -c a.cu")).code(1),
            &["no line"],
        );
    }
}

#[test]
fn a_message_of_ptxas_under_nvcc() {
    let project = Project::new();
    project.write("k.cu", "#include <map>\n__global__ void k(int *p) { volatile int a[64]; a[p[1]] = 1; *p = a[*p]; }\n__global__ void other() {}\n");
    let summary = project.reduce(
        r"--match '[1-9]\d* bytes stack frame'",
        &format!("{} -Xptxas -v -c k.cu", nvcc("cuda-12.4")),
    );
    assert!(summary["tokens"].as_u64().unwrap() <= 50, "{}", project.source());
    assert_eq!(project.repro("cuda-12.4"), 0);
}

#[test]
fn an_error_counts_while_another_compiler_accepts_the_file() {
    let project = Project::of_case("extern-shared-scalar");
    let home = toolkit("classic-12.0").display().to_string();
    let failing =
        format!("clang++-15 --offload-arch=sm_80 --cuda-path={home} -Wno-unknown-cuda-version -c norm.cu");
    project.run(&format!("reduce -- {failing}")).code(1);
    assert_says(
        &project.run(&format!("reduce --passes-with false -- {failing}")).code(2),
        &["does not accept"],
    );
    let control = format!(
        "--passes-with '{home}/bin/nvcc -arch=sm_80 -rdc=true -c {}'",
        project.path("norm.cu").display()
    );
    let summary = project.reduce(&control, &failing);
    assert_eq!(summary["signature"], "compile-error");
    assert!(
        summary["tokens"].as_u64().unwrap() <= 12 && project.source().contains("extern __shared__"),
        "{}",
        project.source()
    );
    project.assert_names_no_path();
    project.verify("classic-12.0").success();
    project.shell(&format!("{home}/bin/nvcc -arch=sm_80 -rdc=true -c ../bundle/src/norm.cu"));
}

#[test]
fn a_hang_and_a_blow_up_of_the_real_compiler() {
    let cases = [
        (
            "--sig hang --threshold 1s --tool cc1plus",
            "constexpr long spin() { for (long n = 0;; ++n) for (int i = 0; i < 100000; ++i) {} }\nconstexpr long value = spin();",
            "spin",
        ),
        (
            "--sig memory --threshold 300M",
            "struct Cell { int v; constexpr Cell() : v(1) {} };\nconstexpr int fill() { int a[90000000] = {}; for (int &v : a) v = 1; return 0; }\nconstexpr int value = fill();",
            "fill",
        ),
    ];
    for (options, trigger, kept) in cases {
        let project = Project::new();
        project.write("a.cpp", format!("int unrelated(int n) {{ return n + 1; }}\n{trigger}\n"));
        let limits = "-fconstexpr-ops-limit=1000000000000 -fconstexpr-loop-limit=2000000000";
        let summary = project
            .reduce(&format!("{options} --time-limit 20s"), &format!("g++ -std=c++17 {limits} -c a.cpp"));
        assert_eq!((&summary["failure"]["tool"], &summary["proved"]), (&"cc1plus".into(), &true.into()));
        assert!(
            project.source().contains(kept) && !project.source().contains("unrelated"),
            "{}",
            project.source()
        );
        project.write("../bundle/src/a.cpp", "int unrelated;\n");
        assert_eq!(project.repro("cuda-12.0"), 1);
        project.run(&format!("diagnose {options} -- g++ -c ../bundle/src/a.cpp")).code(1);
    }
}

#[test]
fn a_script_in_c_vises_style_finds_a_wrong_result() {
    let project = Project::new();
    project.write("src/a.c", C_FILE.replace("1 << 40", "21"));
    project.write_script(
        "check.sh",
        "mkdir once && gcc -Werror -Wall a.c -o a >/dev/null 2>&1 && [ \"$(./a)\" = 42 ]",
    );
    let summary = json(&project.run("reduce src/a.c --test ./check.sh --json -o ../bundle").success());
    assert_eq!((&summary["signature"], &summary["proved"]), (&"test".into(), &true.into()));
    assert_eq!(summary["runs"]["shown"], summary["runs"]["tried"]);
    assert!(!project.source().contains("shifted"), "{}", project.source());
    project.verify("cuda-12.0").success();
    assert!(!project.path("a").exists());

    project.write_script("absolute.sh", &format!("grep -q twice {}", project.path("src/a.c").display()));
    assert_says(&project.run("reduce src/a.c --test ./absolute.sh").code(2), &["on an empty file too"]);
    project.write_script("never.sh", "false");
    assert_says(&project.run("reduce src/a.c --test ./never.sh").code(1), &["does not exit 0"]);
}

#[test]
fn users_add_signatures() {
    let project = Project::new();
    project.write("a.c", C_FILE);
    project.write(
        "site.toml",
        "[[signature]]\nname = 'wide-shift'\npattern = 'shift count >= width'\nsucceeds = true\n",
    );
    let diagnosis =
        json(&project.run("diagnose --json --signatures site.toml --sig wide-shift -- gcc -c a.c").success());
    assert_eq!(diagnosis["failure"]["message"], "shift count >= width");
    project.write("site.toml", "[[signature]]\nname = 'wide-shift'\npatern = 'x'\n");
    assert_says(&project.run("signatures --signatures site.toml").code(2), &["site.toml", "patern"]);
}

#[test]
fn a_cap_on_address_space_is_no_compiler_bug() {
    let project = Project::new();
    project.write("k.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }\n");
    let ptxas = toolkit("cuda-12.9").join("bin/ptxas");
    project.write_script("bin/ptxas", &format!("ulimit -v 30000\nexec {} \"$@\"", ptxas.display()));
    project.run("reduce -- bin/ptxas -arch=sm_80 k.ptx").code(2);
}
