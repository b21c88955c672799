//! Logs as people have them, and the failing step that each must give.

use std::path::Path;

use super::read;
use crate::intake::step::RecordedStep;

const MAKE: &str = "\
make[1]: Entering directory '/b'
[ 50%] Building a.o
cd /b/sub && nvcc -c a.cu -o a.o
g++ -c b.cpp -o b.o
nvcc error   : 'ptxas' died due to signal 11
make[2]: *** [build.make:7: sub/a.o] Error 139
make[1]: *** [Makefile2:83: sub/x.dir/all] Error 2
make: *** [Makefile:91: all] Error 2
";

const BAZEL: &str = "\
ERROR: /w/src/BUILD:12:11: Compiling push.cu failed: (Exit 1): clang failed: error executing CppCompile command (from target //src:push)
  (cd /cache/sandbox/linux-sandbox/7/execroot/w && \\
  exec env - \\
    PATH=/bin:/usr/bin \\
  /usr/bin/clang-19 -x cu '--cuda-gpu-arch=sm_80' -c push.cu -o out/push.o)
# Configuration: 1f3a
SUBCOMMAND: (cd /w && exec env - gcc -c other.c)
ptxas fatal   : Ptx assembly aborted due to errors
";

/// Time stamps and labels of many tools.
const MARGINS: &[&str] = &[
    "    ",
    "2026-01-02T03:04:05.6789012Z ",
    "Mar  4 10:11:12 node1 build[412]: ",
    "Wed Mar  4 10:11:12 UTC 2026 ",
    "03/04/2026 10:11:12 AM ",
    "2026-03-04 10:11:12,345 - INFO - ",
    "2026-03-04 10:11:12 -0500 ",
    "1772619072.123456 ",
    "20260304T101112Z ",
    "[12:34:56] \x1b[32m\x1b[1m",
    "[2026-03-04T10:11:12.123Z]",
    "I0304 10:11:12.123456 4711 build.cc:88] ",
    "10:11:12.123|INFO|",
    "time=10:11:12 level=info ",
    "#12 3.45 ",
    "45.67 ",
    "0: ",
    " │ │ ",
    "gcc-1  | ",
    "[gcc -O2] ",
    "<builder's log> ",
    "(worker pid=7) ",
    "gcc 12 (cd, nvcc)\tRun make install\t2026-01-02T03:04:05.6789012Z ",
    "  >> 123    ",
    "build.log:17:",
    "cargo:warning: ",
    "-bash-4.2$ ",
    "2026-03-04,INFO,",
    "--I-- ",
];

fn describe(step: &RecordedStep) -> String {
    format!("{}: {}", step.directory().display(), step.words().collect::<Vec<_>>().join(" "))
}

fn failing_in(home: &Path, contents: &str) -> Vec<String> {
    let log = read(contents, &[home.to_owned()]);
    let describe_step =
        |step: Option<usize>| step.map_or("unknown".to_owned(), |step| describe(&log.steps[step]));
    log.failures.iter().map(|failure| describe_step(failure.step)).collect()
}

fn failing(contents: &str) -> Vec<String> {
    failing_in(Path::new("/home"), contents)
}

fn steps(contents: &str) -> Vec<String> {
    read(contents, &["/home".into()]).steps.iter().map(describe).collect()
}

fn with_margin(margin: &str, contents: &str) -> String {
    contents.lines().map(|line| format!("{margin}{line}\n")).collect()
}

#[test]
fn the_target_picks_the_failing_one_of_parallel_jobs() {
    assert_eq!(failing(MAKE), ["/b/sub: nvcc -c a.cu -o a.o"]);
}

#[test]
fn a_log_reads_the_same_however_it_was_saved() {
    let forms = [
        format!("\u{feff}{}", MAKE.replace('\n', "\r\n")),
        format!("export NV=nvcc\n{}", MAKE.replace("&& nvcc", "&& nice -n 5 ${NV}")),
        MAKE.replace(" -c ", " \\\r\n   -c ").replace("-o a.o", "-o a.o >log 2>&1"),
        MAKE.replace(" -c ", " \\\n> -c "),
        MAKE.replace("&& nvcc", "&& /opt/unknown-launcher --log=x nvcc"),
    ];
    for form in forms {
        assert_eq!(failing(&form), failing(MAKE), "{form}");
    }
}

#[test]
fn a_log_reads_the_same_behind_any_margin() {
    let continued = MAKE.replace(" -c ", " \\\n  -c \\\n");
    let script =
        "nvcc -c a.cu\nptxas fatal   : Unresolved extern function 'f'\nSegmentation fault\nnvcc -c b.cu\n";
    assert_eq!(failing(script), ["/home: nvcc -c a.cu"]);
    for log in [MAKE, &continued, BAZEL, script] {
        for margin in MARGINS {
            assert_eq!(failing(&with_margin(margin, log)), failing(log), "{margin}");
        }
    }
}

#[test]
fn a_command_is_found_in_the_words_of_any_tool() {
    let lines = [
        "libtool: compile:  nvcc -c a.cu",
        r"depbase=`echo a.o | sed 's|[^/]*$|.deps/&|;s|\.o$||'`; nvcc -c a.cu && mv -f $depbase.Tpo $depbase.Po",
        "Repro command: nvcc -c a.cu",
        "INFO: executing nvcc -c a.cu",
        "[1/3] ccache nvcc -c a.cu",
        "➜  src git:(main) nvcc -c a.cu",
        r#"running: LC_ALL="C" "nvcc" "-c" "a.cu""#,
        r#"error occurred: Command "nvcc" "-c" "a.cu" with args "nvcc" did not execute successfully"#,
        "CalledProcessError: Command '['nvcc', '-c', 'a.cu']' returned non-zero exit status 1.",
        "Command 'nvcc -c a.cu' returned 139",
        "failed to run `nvcc -c a.cu`: exit 1",
        r#"{"log":"nvcc -c a.cu\n","stream":"stdout"}"#,
        "RUN /bin/sh -c \"nvcc -c a.cu\"",
        "0.\tProgram arguments: nvcc -c a.cu",
    ];
    for line in lines {
        assert_eq!(steps(line), ["/home: nvcc -c a.cu"], "{line}");
    }
    assert_eq!(steps("12:00 '/my cuda/nvcc' -c a.cu"), ["/home: /my cuda/nvcc -c a.cu"]);
}

#[test]
fn a_line_that_only_mentions_a_compiler_is_no_step() {
    let lines = [
        "rm -rf a.o",
        "12:00 echo g++ a.o -o a",
        "cd /b && cmake -E echo g++ -c a.cpp",
        "/usr/bin/cmake -E echo g++ -c a.cpp",
        "nvlink error   : Undefined reference in 'a.o'",
        "12:00 #$ ptxas -m64 a.ptx",
        "checking whether gcc -c a.c works",
        "/bin/sh ../libtool --mode=compile gcc -c a.c -o a.lo",
        "  CC       a.o",
        "Compiling with nvcc a.cu",
        "nvcc failed on a.cu",
        "    3 | // nvcc -o a a.cu",
        "make CC=gcc -j4 a.o",
        r#" "/usr/bin/clang" -cc1 -I/usr/include/c++ -o a.o -x c++ a.cpp"#,
        "unknown-compiler -ccbin g++ -c a.cu",
        "evil\0/gcc -c a.c",
    ];
    for line in lines {
        assert_eq!(steps(line), [""; 0], "{line}");
    }
}

#[test]
fn a_substitution_is_listed_and_left_out() {
    let log = read("ar rcs l.a a.o; cc `evil` a.c\n", &["/".into()]);
    assert_eq!(log.steps.iter().map(describe).collect::<Vec<_>>(), ["/: ar rcs l.a a.o", "/: cc a.c"]);
    assert_eq!(log.steps[1].substitutions(), ["evil"]);
}

#[test]
fn ninja_repeats_each_command_that_fails() {
    let log = "ninja: Entering directory `/b'\n[1/3] Building a.o\nFAILED: [code=1] a.o a.d \n: && cc -c a.c -o a.o && :\n\
               [2/3] cc -c c.c -o c.o\nFAILED: b.o\ncc -c b.c -o b.o\n";
    assert_eq!(failing(log), ["/b: cc -c a.c -o a.o", "/b: cc -c b.c -o b.o"]);
}

#[test]
fn bazel_prints_the_failing_command_after_its_report() {
    let command = "/usr/bin/clang-19 -x cu --cuda-gpu-arch=sm_80 -c push.cu -o out/push.o";
    assert_eq!(failing(BAZEL), [format!("/cache/execroot/w: {command}")]);
}

#[test]
fn a_command_that_bazel_cut_short_is_not_taken() {
    let report = "ERROR: /w/BUILD:1:1: Compiling push.cu failed: (Exit 1): clang failed: error executing command \
                  /usr/bin/clang -c push.cu ... (remaining 41 arguments skipped)\n";
    let log = read(&format!("gcc -c other.c\n{report}"), &["/w".into()]);
    assert!(log.is_abridged && log.failures.is_empty());
    // With --subcommands, the whole command is further up.
    assert_eq!(
        failing(&format!("clang -O2 -c push.cu\ngcc -c other.c\n{report}")),
        ["/home: clang -O2 -c push.cu"]
    );
}

#[test]
fn a_pasted_session_fails_at_its_message_or_its_end() {
    let session = "me@node:~/x$ cd /usr\n(base) [me@node b]$ g++ a.o -o a\n\
                   /usr/bin/ld: error in a.o(.eh_frame); no .eh_frame_hdr table will be created\n$ g++ b.o\n";
    assert_eq!(failing(session), ["/usr: g++ a.o -o a"]);
    assert_eq!(failing("cd sub && ptxas k.ptx"), ["/home/sub: ptxas k.ptx"]);
    assert_eq!(failing("$ mkdir x && cd /usr && make\ncc -c a.c\n"), ["/usr: cc -c a.c"]);
}

#[test]
fn in_a_parallel_log_the_message_names_the_step() {
    let jobs =
        "+ nvcc -c x/push.cu -o 1.o\n+ nvcc -c y/push.cu -o 2.o\n+ nvcc -c pull.cu\n+ nvcc -c fine.cu\n";
    let messages = [
        ("x/push.cu:5:45: internal compiler error: in f, at a.cc:1", "x/push.cu -o 1.o"),
        ("pull.cu:5:45:\n\n    5 | f();\ninternal compiler error: in f, at a.cc:1", "pull.cu"),
        ("In file included from pull.cu:1:\nv.h:5:45: internal compiler error: in f, at a.cc:1", "pull.cu"),
        ("fatal error: error in backend: Cannot select\n2.\tRunning pass on module 'pull.cu'.", "pull.cu"),
        ("ptxas /tmp/tmpxft_00a_00-6_pull.ptx, line 9; fatal   : Parsing error near '.'", "pull.cu"),
        ("ptxas /tmp/pull-sm_80-9ed0cb.s, line 9; fatal   : Parsing error near '.'", "pull.cu"),
        ("pull.cu(3): error: identifier \"x\" is undefined", "pull.cu"),
        ("pull.cu(3): warning: unused\nnvcc error   : 'ptxas' died due to signal 11", "fine.cu"),
    ];
    for (message, source) in messages {
        assert_eq!(failing(&format!("{jobs}{message}\n")), [format!("/home: nvcc -c {source}")], "{message}");
    }
}

#[test]
fn a_linker_that_names_a_source_does_not_blame_its_compile() {
    let log = "g++ -c main.cpp\ng++ @objects.rsp -o app\ng++ -c other.cpp\n\
               /usr/bin/ld: main.cpp:(.text+0x5): undefined reference to `f'\n";
    assert_eq!(failing(log), ["/home: g++ @objects.rsp -o app"]);
}

#[test]
fn a_crash_that_names_no_file_goes_to_the_step_without_an_output() {
    let home = tempfile::tempdir().unwrap();
    for name in ["a.cu", "b.cu", "b.o"] {
        std::fs::write(home.path().join(name), "").unwrap();
    }
    let log = "nvcc -c a.cu\nnvcc -c b.cu\nnvcc error   : 'ptxas' died due to signal 11\n";
    assert_eq!(failing_in(home.path(), log), [format!("{}: nvcc -c a.cu", home.path().display())]);
}

#[test]
fn no_variable_is_too_long() {
    let log = format!("{}=1\nA=a\n{}cc -c a.c\n", "N".repeat(1 << 20), "A=$A$A\n".repeat(64));
    assert_eq!(failing(&log), ["/home: cc -c a.c"]);
}

#[test]
fn the_last_of_many_folders_counts() {
    let visits: String = (0..200).map(|number| format!("make: Entering directory '/f{number}'\n")).collect();
    assert_eq!(failing(&format!("{visits}cc -c a.c\n")), ["/f199: cc -c a.c"]);
}
