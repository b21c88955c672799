//! Odd bytes, odd paths, input past the limits, and bundles that point outside themselves.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;
use std::process::Command;

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use tar::EntryType;

use crate::project::{BARRIER, Project, assert_says, files_under, fixture, json, nvcc, toolkit};

const OFFLOAD: &str = "-fopenmp -foffload=nvptx-none";
const CLANG: &str = "clang++-15 -fno-crash-diagnostics";
const CRASH: &str = "\n#pragma clang __debug crash\n";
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

/// With a byte-order mark, CRLF, and a comment in Latin-1.
fn as_on_windows(comment: &str, text: &str) -> Vec<u8> {
    [b"\xEF\xBB\xBF", comment.as_bytes(), b" caf\xE9\r\n", text.replace('\n', "\r\n").as_bytes()].concat()
}

fn case(path: &str) -> String {
    fs::read_to_string(fixture("tests/cases").join(path)).unwrap()
}

#[track_caller]
fn assert_at_most(summary: &Value, tokens: u64) {
    assert!(summary["tokens"].as_u64().unwrap() <= tokens, "{summary:#}");
}

/// Takes from root its right to write in any folder.
fn unprivileged(command: Command, project: &Project) -> Command {
    if project.path("").metadata().unwrap().uid() != 0 {
        return command;
    }
    let mut limited = Command::new("setpriv");
    limited.args(["--bounding-set=-dac_override", "--inh-caps=-dac_override"]);
    limited.arg(command.get_program()).args(command.get_args()).current_dir(project.path(""));
    limited.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    limited
}

#[test]
fn odd_bytes_on_a_10_mb_line_behind_a_link_in_a_read_only_tree() {
    let project = Project::new();
    let line =
        format!("const char *text = \"{}\"; __global__ void poll() {{ {BARRIER} }}", "a/".repeat(5 << 20));
    project.write("real/poll.txt", as_on_windows("//", &format!("{ODD_CPP}{line}")));
    project.shell(
        "ln -s real/poll.txt \"./-it's a.cu\" && ln -s . build && ln -s nowhere dead.h && chmod -R a-w .",
    );
    let reduce = |output: &str| {
        let line =
            format!("reduce -j 2 --json {output} -- {} -arch=sm_90 -c \"./-it's a.cu\"", nvcc("cuda-12.0"));
        project.finish(&mut unprivileged(project.command(&line), &project))
    };
    assert_says(&reduce("").code(2), &["cannot write in", "-o"]);
    assert_at_most(&json(&reduce("-o ../bundle").success()), 20);
    project.assert_names_no_path();
    project.verify("cuda-12.0").success();
    project.shell("chmod -R u+w .");
}

#[test]
fn gcc_with_lone_carriage_returns_and_a_path_of_every_odd_sign() {
    let project = Project::new();
    let source = format!("#define UNUSED 1\n// note\n{}", case("gcc-mkoffload-ctor-alias/meter.cpp"));
    let name = OsStr::from_bytes(b"./-a b'c\"$HOME`d`caf\xE9.cpp");
    fs::write(project.path("").join(name), source.replace("Meter", "Mètre").replace('\n', "\r")).unwrap();
    let output = OsStr::from_bytes(b"-out $x'\"\xE9");
    let mut command = project.command("reduce -j 2 --json");
    command.arg(OsStr::from_bytes(&[b"-o=", output.as_bytes()].concat()));
    command.args(format!("-- g++ {OFFLOAD}").split(' ')).arg(name);
    let summary = json(&project.finish(&mut command).success());
    assert_eq!(summary["signature"], "gcc-offload-error");
    assert_at_most(&summary, 30);
    project.finish(project.command("verify --").arg(output)).success();
}

#[test]
fn fortran_from_windows_in_an_odd_folder() {
    let project = Project::new();
    project.write("my $dir/it's.f90", as_on_windows("!", &case("gfortran-ice-duplicate-map/twice.f90")));
    assert_at_most(&project.reduce("", &format!("gfortran {OFFLOAD} -c \"my $dir/it's.f90\"")), 25);
    project.verify("cuda-12.0").success();
}

#[test]
fn brackets_that_do_not_balance() {
    let project = Project::new();
    project.write("a.cpp", format!("{ODD_CPP}int f() {{ if (1) {{{CRASH}g((1, [2; ) ] }} }} }} }} {{ ("));
    assert_at_most(&project.reduce("", &format!("{CLANG} -c a.cpp")), 12);
    project.verify("cuda-12.0").success();
}

#[test]
fn a_link_whose_log_has_odd_paths() {
    let project = Project::new();
    for name in ["team.cuh", "team.cu", "norm.cu"] {
        project.write(
            &format!("it's é/{name}"),
            as_on_windows("//", &case(&format!("nvlink-undefined-ref/{name}"))),
        );
    }
    let nvcc = format!("{} -arch=sm_80", nvcc("cuda-12.4"));
    let steps = format!(
        "{nvcc} -dc \"it's é/team.cu\" -o 'a b.o'\n{nvcc} -dc \"it's é/norm.cu\" -o ./-c.o\n{nvcc} -dlink 'a b.o' ./-c.o -o all.o\n"
    );
    project.write("build.log", as_on_windows("#", &steps));
    project.shell(&steps.replace("-o all.o", "-o all.o || true"));
    project.run("reduce -j 2 --no-reduce -o ../bundle --log build.log").success();
    project.assert_names_no_path();
    project.verify("cuda-12.4").success();
}

#[test]
fn nesting_is_reduced_up_to_the_limit_and_only_bundled_past_it() {
    let project = Project::new();
    let nested = |depth: usize| format!("void f() {}{CRASH}{}", "{".repeat(depth), "}".repeat(depth));
    let command = format!("{CLANG} -fbracket-depth=9999 -c a.cpp");
    project.write("a.cpp", nested(400));
    assert_at_most(&project.reduce("", &command), 12);
    project.write("a.cpp", format!("{CRASH}int a = {}1{};", "(".repeat(100_000), ")".repeat(100_000)));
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
    for (arguments, cause) in [
        (format!("-- {} -c big.cu", nvcc("cuda-12.0")), "big.cu is 257 MiB, and the limit is 256 MiB"),
        ("--log big.log".to_owned(), "big.log: it is larger than the limit of 1 GiB"),
        ("poll.cu".to_owned(), "compile_commands.json: it is larger than the limit of 1 GiB"),
    ] {
        assert_says(&project.run(&format!("reduce {arguments}")).code(2), &[cause, "\n  next: "]);
    }
}

/// The sample bundle in `b/`, and beside it a folder that opening a bundle must leave alone.
struct Opening {
    project: Project,
}

impl Opening {
    fn new() -> Self {
        let project = Project::new();
        project.write("outside/kept", "mine");
        let sample = fixture("tests/samples/bundle-v1.tar.gz");
        project.shell(&format!("mkdir b && tar -xzf '{}' -C b --strip-components 1", sample.display()));
        Self { project }
    }

    fn outside(&self, name: &str) -> String {
        self.project.path("outside").join(name).display().to_string()
    }

    /// The sample after entries that no archiver would write: each a kind, a path and a link's target.
    fn pack(&self, entries: &[(EntryType, &str, &str)]) {
        let file = File::create(self.project.path("b.tar.gz")).unwrap();
        let mut builder = tar::Builder::new(GzEncoder::new(file, Compression::fast()));
        for (kind, path, target) in entries {
            let names = [("path", path.as_bytes()), ("linkpath", target.as_bytes())];
            builder.append_pax_extensions(names.into_iter().filter(|it| !it.1.is_empty())).unwrap();
            let mut header = tar::Header::new_ustar();
            header.set_entry_type(*kind);
            header.set_size(0);
            builder.append_data(&mut header, "replaced", std::io::empty()).unwrap();
        }
        builder.append_dir_all("b", self.project.path("b")).unwrap();
        builder.into_inner().unwrap().finish().unwrap();
    }

    /// `Project::finish` sees a file that lands just outside the scratch folder.
    #[track_caller]
    fn verify(&self, bundle: &str, code: i32, cause: &str) {
        let outside = self.project.path("outside");
        let mut command = self.project.command(&format!("verify {bundle}"));
        assert_says(
            &self.project.finish(command.env("CUDA_HOME", toolkit("cuda-12.0"))).code(code),
            &[cause],
        );
        assert_eq!(Vec::from_iter(files_under(&outside)), [(outside.join("kept"), b"mine".to_vec())]);
    }
}

#[test]
fn a_tarball_writes_nothing_outside_its_folder() {
    let opening = Opening::new();
    let (folder, kept) = (opening.outside(""), opening.outside("kept"));
    for path in [&kept, "b/../../../../project/outside/kept", "b/src/../../../new", "../new"] {
        opening.pack(&[(EntryType::Regular, path, "")]);
        opening.verify("b.tar.gz", 2, "lies outside the bundle");
    }
    opening.pack(&[
        (EntryType::Symlink, "b/way", &folder),
        (EntryType::Regular, "b/way/new", ""),
        (EntryType::Symlink, "b/soft", &kept),
        (EntryType::Regular, "b/soft", ""),
        (EntryType::Link, "b/hard", &kept),
        (EntryType::Regular, "b/hard", ""),
        (EntryType::Symlink, "b/src", &folder),
        (EntryType::Fifo, "b/pipe", ""),
    ]);
    opening.verify("b.tar.gz", 0, "");
}

#[test]
fn links_and_a_manifest_lead_no_write_outside_the_folder() {
    let opening = Opening::new();
    let (bundle, kept) = (opening.project.path("b"), opening.outside("kept"));
    let list = |path: &str| {
        let mut manifest: Value =
            serde_json::from_slice(&fs::read(bundle.join("manifest.json")).unwrap()).unwrap();
        manifest["files"][path] = json!("0");
        fs::write(bundle.join("manifest.json"), manifest.to_string()).unwrap();
        opening.pack(&[]);
    };
    list(&kept);
    list("../outside/kept");
    opening.verify("b.tar.gz", 0, "");
    list("src/../../outside/kept");
    opening.verify("b.tar.gz", 2, "it has no src/../../outside/kept");
    opening.verify("b", 2, "it has no src/../../outside/kept");

    let opening = Opening::new();
    let (bundle, kept) = (opening.project.path("b"), opening.outside("kept"));
    symlink(opening.outside(""), bundle.join("src/way")).unwrap();
    symlink(Path::new("../../outside/new"), bundle.join("src/dangling")).unwrap();
    symlink(&kept, bundle.join("src/soft")).unwrap();
    fs::hard_link(&kept, bundle.join("src/hard")).unwrap();
    // The script runs on copies, so even its writes do not go through the links.
    let script = fs::read_to_string(bundle.join("repro.sh")).unwrap();
    let writes = "\nfor name in soft hard dangling; do echo changed > src/$name; done\n";
    fs::write(bundle.join("repro.sh"), script.replacen('\n', writes, 1)).unwrap();
    opening.verify("b", 0, "");
}

#[test]
fn a_tarball_that_unpacks_past_the_limit() {
    let opening = Opening::new();
    let mut header = tar::Header::new_gnu();
    header.set_size(2 << 30);
    let file = File::create(opening.project.path("b.tar.gz")).unwrap();
    let mut builder = tar::Builder::new(GzEncoder::new(file, Compression::fast()));
    builder.append_data(&mut header, "b/src/big", std::io::empty()).unwrap();
    builder.into_inner().unwrap().finish().unwrap();
    opening.verify("b.tar.gz", 2, "more than the limit of 1 GiB");
}
