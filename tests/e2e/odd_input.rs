//! Odd bytes, odd paths, and input past the limits.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use crate::project::{BARRIER, Project, assert_says, fixture, json, nvcc};

const OFFLOAD: &str = "-fopenmp -foffload=nvptx-none";
const CLANG: &str = "clang++-15 -fno-crash-diagnostics";
const CLANG_CRASH: &str = "\n#pragma clang __debug crash\n";

/// Valid C++ that misleads a simple lexer or bracket matcher.
const ODD_CPP: &str = r#"const char *raw = R"x(} " )
# 1 "fake.h" 1
//{)x";
long million = 1'000'000; char brace = '}';
#if 0
{ ( [ don't
#endif
#define OPEN {
void opened() OPEN }
void digraphs() <% int a<:2:>; %>
"#;

/// Adds a byte-order mark, CRLF line ends, and a comment in Latin-1 that starts with `comment_sign`.
fn as_on_windows(comment_sign: &str, text: &str) -> Vec<u8> {
    let text = text.replace('\n', "\r\n");
    [b"\xEF\xBB\xBF", comment_sign.as_bytes(), b" caf\xE9\r\n", text.as_bytes()].concat()
}

fn read_case(path: &str) -> String {
    fs::read_to_string(fixture("tests/cases").join(path)).unwrap()
}

/// Takes from root its right to write in any folder, so that a read-only one is really read-only.
fn unprivileged(command: Command, project: &Project) -> Command {
    let is_root = project.path("").metadata().unwrap().uid() == 0;
    if !is_root {
        return command;
    }
    let mut limited = Command::new("setpriv");
    limited.args(["--bounding-set=-dac_override", "--inh-caps=-dac_override"]);
    limited.arg(command.get_program()).args(command.get_args()).current_dir(project.path(""));
    for (name, value) in command.get_envs() {
        if let Some(value) = value {
            limited.env(name, value);
        }
    }
    limited
}

#[test]
#[ignore = "nightly"]
fn odd_bytes_on_a_10_mb_line_behind_a_link_in_a_read_only_tree() {
    let project = Project::new();
    let long_string = "a/".repeat(5 << 20);
    let line = format!("const char *text = \"{long_string}\"; __global__ void poll() {{ {BARRIER} }}");
    project.write("real/poll.txt", as_on_windows("//", &format!("{ODD_CPP}{line}")));
    project.shell("ln -s real/poll.txt \"./-it's a.cu\" && ln -s . build && ln -s nowhere dead.h");
    project.shell("chmod -R a-w .");
    let reduce = |options: &str| {
        let build = format!("{} -arch=sm_90 -c \"./-it's a.cu\"", nvcc("lean-12.0"));
        let command = project.command(&format!("reduce -j 1 --json --no-workarounds {options} -- {build}"));
        project.finish(&mut unprivileged(command, &project))
    };

    assert_says(&reduce("").code(2), &["cannot write in", "-o"]);
    project.assert_at_most_tokens(&json(&reduce("-o ../bundle").success()), 20);
    project.assert_names_no_path();
    project.verify("lean-12.0").success();
    project.shell("chmod -R u+w .");
}

#[test]
fn gcc_with_lone_carriage_returns_and_a_path_of_every_odd_sign() {
    let project = Project::new();
    let source = format!("#define UNUSED 1\n// note\n{}", read_case("gcc-mkoffload-ctor-alias/meter.cpp"));
    let name = OsStr::from_bytes(b"./-a b'c\"$HOME`d`caf\xE9.cpp");
    fs::write(project.path("").join(name), source.replace("Meter", "Mètre").replace('\n', "\r")).unwrap();
    let output = OsStr::from_bytes(b"-out $x'\"\xE9");
    let mut command = project.command("reduce -j 1 --json");
    command.arg(OsStr::from_bytes(&[b"-o=", output.as_bytes()].concat()));
    command.args(["--", "g++"]).args(OFFLOAD.split(' ')).arg(name);

    let summary = json(&project.finish(&mut command).success());
    assert_eq!(summary["signature"], "gcc-offload-error");
    assert!(summary["tokens"].as_u64().unwrap() <= 30, "{summary:#}");
    project.finish(project.command("verify --").arg(output)).success();
}

#[test]
fn fortran_from_windows_in_an_odd_folder() {
    let project = Project::new();
    project.write("my $dir/it's.f90", as_on_windows("!", &read_case("gfortran-ice-duplicate-map/twice.f90")));
    let summary = project.reduce("", &format!("gfortran {OFFLOAD} -c \"my $dir/it's.f90\""));
    project.assert_at_most_tokens(&summary, 25);
    project.verify("cuda-12.0").success();
}

#[test]
#[ignore = "nightly"]
fn brackets_that_do_not_balance() {
    let project = Project::new();
    project
        .write("a.cpp", format!("{ODD_CPP}int f() {{ if (1) {{{CLANG_CRASH}g((1, [2; ) ] }} }} }} }} {{ ("));
    project.assert_at_most_tokens(&project.reduce("", &format!("{CLANG} -c a.cpp")), 12);
    project.verify("cuda-12.0").success();
}

#[test]
fn a_link_whose_log_has_odd_paths() {
    let project = Project::new();
    project.write("it's é/team.cuh", as_on_windows("//", "__device__ int absent();\n"));
    for name in ["team", "norm"] {
        let source =
            format!("#include \"team.cuh\"\n__global__ void {name}(int *out) {{ *out = absent(); }}\n");
        project.write(&format!("it's é/{name}.cu"), as_on_windows("//", &source));
    }
    let nvcc = format!("{} -arch=sm_80", nvcc("lean-12.4"));
    let compiles =
        format!("{nvcc} -dc \"it's é/team.cu\" -o 'a b.o'\n{nvcc} -dc \"it's é/norm.cu\" -o ./-c.o\n");
    let link = format!("{nvcc} -dlink 'a b.o' ./-c.o -o all.o\n");
    project.write("build.log", as_on_windows("#", &format!("{compiles}{link}")));
    project.shell(&compiles);

    project.reduce("--no-reduce --log build.log", "");
    project.assert_names_no_path();
    project.verify("lean-12.4").success();
}

#[test]
#[ignore = "nightly"]
fn nesting_is_reduced_up_to_the_limit_and_only_bundled_past_it() {
    let project = Project::new();
    let command = format!("{CLANG} -fbracket-depth=9999 -c a.cpp");
    project.write("a.cpp", format!("void f() {}{CLANG_CRASH}{}", "{".repeat(400), "}".repeat(400)));
    project.assert_at_most_tokens(&project.reduce("", &command), 12);

    project.write("a.cpp", format!("{CLANG_CRASH}int a = {}1{};", "(".repeat(100_000), ")".repeat(100_000)));
    let refused = project.run(&format!("reduce -o ../bundle -- {command}")).code(2);
    assert_says(&refused, &["a.cpp nests more than 5000 levels deep", "--no-reduce"]);
    project.reduce("--no-reduce", &command);
}

#[test]
fn a_source_a_log_or_a_database_past_its_limit() {
    let project = Project::with_barrier();
    for (name, mebibytes) in [("big.cu", 257), ("big.log", 1025), ("compile_commands.json", 1025)] {
        File::create(project.path(name)).unwrap().set_len(mebibytes << 20).unwrap();
    }
    let big_compile = format!("-- {} -c big.cu", nvcc("lean-12.0"));
    for (arguments, cause) in [
        (big_compile.as_str(), "big.cu is 257 MiB, and the limit is 256 MiB"),
        ("--log big.log", "big.log: it is larger than the limit of 1 GiB"),
        ("poll.cu", "compile_commands.json: it is larger than the limit of 1 GiB"),
    ] {
        assert_says(&project.run(&format!("reduce {arguments}")).code(2), &[cause, "\n  next: "]);
    }
}
