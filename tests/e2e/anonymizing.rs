//! `--anonymize` leaves no word of the user's in a bundle without listing it.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use crate::project::*;

/// llc and clang 15 cannot select a dynamic allocation on the stack for NVPTX.
const LLC: &str = "llc-15 -O0 -mcpu=sm_70";
const CLANG_CUDA: &str = "clang++-15 -O2 --cuda-device-only --cuda-gpu-arch=sm_70 -nocudainc -nocudalib -S";

fn anonymize(project: &Project, options: &str, command: &str) -> Vec<String> {
    let summary: Value = project.reduce(&format!("--anonymize {options}"), command);
    assert_eq!(summary["proved"], true);
    strings(&summary["not_anonymized"])
}

/// Reads every byte of the bundle and every file name. A file that is listed as a whole may hold anything.
#[track_caller]
fn assert_gone_or_listed(project: &Project, listed: &[String], word: &str) {
    if listed.iter().any(|entry| entry.to_lowercase().contains(word)) {
        return;
    }
    for (path, bytes) in files_under(&project.bundle()) {
        let name = path.strip_prefix(project.bundle()).unwrap().display().to_string();
        let contents = String::from_utf8_lossy(&bytes).to_lowercase();
        let is_listed_whole = listed.contains(&format!("all of {name}"));
        assert!(!name.to_lowercase().contains(word), "{word} is in the name {name}, but not in {listed:?}");
        assert!(is_listed_whole || !contents.contains(word), "{word} is in {name}, but not in {listed:?}");
    }
}

/// A module on which llc fails, with `word` in every place that IR has for one.
fn module_with(word: &str) -> String {
    format!(
        r#"source_filename = "/home/{word}a/kernel.cu"
target triple = "nvptx64-nvidia-cuda"
%struct.{word}b = type {{ i32 }}
@"{word}c table" = global %struct.{word}b zeroinitializer, section "{word}d"
@text = constant [{length} x i8] c"{word}e\00"
define void @{word}f(i32 %{word}g) #0 {{
{word}h:
  %p = call i8* @llvm.stacksave(), !{word}i.note !0
  call void @llvm.stackrestore(i8* %p)
  ret void
}}
declare i8* @llvm.stacksave()
declare void @llvm.stackrestore(i8*)
attributes #0 = {{ "{word}j-mode"="{word}k" "{word}l" "target-cpu"="sm_70" }}
!{word}m.kernels = !{{!0}}
!0 = !{{!"{word}n_solver"}}
"#,
        length = word.len() + 2
    )
}

#[test]
fn the_metadata_and_attributes_of_ir_are_renamed() {
    let project = Project::new();
    project.write("a.ll", module_with("plugh"));
    let listed = anonymize(&project, "--no-reduce", &format!("{LLC} a.ll"));
    assert_eq!(listed, [""; 0]);
    project.assert_bundle_hides("plugh");
    assert_contains(&project.source(), &["\"target-cpu\"=\"sm_70\"", "@llvm.stacksave"]);
}

#[test]
fn a_word_that_renaming_does_not_know_of_is_listed() {
    let project = Project::new();
    project.write("a.ll", module_with("xyzzy") + "declare void @llvm.plugh()\n");
    assert_eq!(anonymize(&project, "--no-reduce", &format!("{LLC} a.ll")), ["plugh"]);
}

#[test]
fn a_large_header_of_the_users_is_renamed_although_it_passes_for_the_systems() {
    let project = Project::new();
    let mut header: String =
        (0..2500).map(|n| format!("inline int plugh_{n}(int a) {{ return a + {n}; }}\n")).collect();
    header += "__attribute__((device)) void consume(char *);\n\
               __attribute__((device)) inline __attribute__((always_inline)) void scratch(int n) {\n\
               consume((char *)__builtin_alloca(n)); }\n";
    project.write("../installed/mine.h", header);
    project.write(
        "a.cu",
        "#include <mine.h>\n__attribute__((device)) void rounds(int n) { for (int i = 1; i < n; ++i) scratch(i); }\n",
    );
    let folder = project.path("../installed").canonicalize().unwrap();
    let listed =
        anonymize(&project, "--no-reduce", &format!("{CLANG_CUDA} -isystem {} a.cu", folder.display()));
    assert_eq!(listed, [""; 0]);
    assert!(project.source().lines().count() > 2500);
    project.assert_bundle_hides("plugh");
}

#[test]
fn a_link_option_with_a_name_is_listed() {
    for (option, message) in [
        ("-Wl,--require-defined,plugh_entry", "required symbol"),
        ("-Xlinker --require-defined -Xlinker plugh_entry", "required symbol"),
        ("-lplugh", "cannot find"),
    ] {
        let project = Project::new();
        project.write("main.c", "int main(void) { return 0; }\n");
        project.write("other.c", "int xyzzy(void) { return 1; }\n");
        let listed = anonymize(
            &project,
            &format!("--match '{message}'"),
            &format!("gcc main.c other.c {option} -o app"),
        );
        assert_eq!(listed, [option.rsplit(' ').next().unwrap()]);
        project.assert_bundle_hides("xyzzy");
    }
}

#[test]
fn a_versioned_library_is_listed_whole_and_is_not_counted_as_source() {
    let project = Project::new();
    project.write("lib.c", "int plugh_missing(void); int xyzzy(void) { return plugh_missing(); }\n");
    project.write("main.c", "int xyzzy(void); int main(void) { return xyzzy(); }\n");
    project.shell(
        "gcc -shared -fPIC lib.c -Wl,-soname,libgrault.so.1 -o libgrault.so.1 && gcc -c main.c && rm lib.c",
    );
    let listed = anonymize(&project, "--match 'undefined reference'", "gcc main.o libgrault.so.1 -o app");
    let binaries = project.sources().into_iter().filter(|(_, contents)| contents.starts_with("\x7fELF"));
    let names: Vec<String> = binaries.map(|(name, _)| format!("all of src/{name}")).collect();
    assert!(!names.is_empty() && names.iter().all(|name| listed.contains(name)), "{names:?} {listed:?}");
    for word in ["plugh", "xyzzy", "grault"] {
        assert_gone_or_listed(&project, &listed, word);
    }
    assert!(project.manifest()["sizes"]["tokens"].as_u64().unwrap() < 100);
}

#[test]
fn the_names_of_a_sites_compiler_and_of_the_output_folder_are_listed() {
    let project = Project::new();
    project.shell(r#"ln -s "$(command -v gcc)" plugh-gcc"#);
    project.write("xyzzy.c", "_Static_assert(0, \"\");\n");
    let line = "reduce -j 1 --json -o ../xyzzy --anonymize --no-reduce --match 'static assertion' -- ./plugh-gcc -c xyzzy.c";
    let listed = strings(&json(&project.run(line).success())["not_anonymized"]);
    assert_eq!(listed, ["plugh-gcc", "xyzzy"]);
}

#[test]
fn no_bundle_is_written_if_the_time_limit_comes_before_the_names_are_gone() {
    let project = Project::new();
    // This compiler crashes only while all the names are there, so each takes a compile of its own.
    project.write_script(
        "slowcc",
        r#"for word; do case $word in -E) exec gcc "$@" ;; *.c | *.i) file=$word ;; esac; done
[ -n "$file" ] || exec gcc "$@"
sleep 0.2
[ "$(grep -o 'plugh_[0-9]*' "$file" | sort -u | wc -l)" -ge 300 ] && kill -SEGV $$
exec gcc "$@""#,
    );
    project.write("big.c", (0..300).map(|n| format!("int plugh_{n};\n")).collect::<String>());
    let refused =
        project.run("reduce -j 1 -o ../bundle --anonymize --time-limit 1s -- ./slowcc -c big.c").code(2);
    assert_says(&refused, &["the time limit came before the reproducer was anonymized", "offrepro resume"]);
    assert!(!project.path("../bundle.tar.gz").exists() && !project.bundle().join("src").exists());
}

#[test]
fn a_result_that_the_time_limit_cut_short_is_still_anonymized() {
    let project = Project::new();
    project.write("a.ll", module_with("plugh"));
    assert_eq!(anonymize(&project, "--time-limit 1ms", &format!("{LLC} a.ll")), [""; 0]);
    assert_eq!(project.manifest()["completion"], "partial");
    // The state for `resume` holds the user's code, and is no part of the bundle.
    std::fs::remove_dir_all(project.bundle().join(".state")).unwrap();
    project.assert_bundle_hides("plugh");
}

/// A failing build with the given words in many places.
struct Planted {
    options: &'static str,
    command: String,
}

/// Sources, headers, macros, pragmas, inline assembly, options and paths. `needed` is in the error message.
fn plant_in_cpp(project: &Project, [word, needed, place]: &[String; 3]) -> Planted {
    let upper = word.to_uppercase();
    project.write(
        &format!("{place}/{place}_own.h"),
        format!("#define {upper}_TWICE(x) (2 * (x)) // {word}\nnamespace {word}_space {{ struct __{word}__ {{}}; }}\n"),
    );
    project.write(
        &format!("../{place}_system/{place}.h"),
        format!("enum {{ {word}_level = {upper}_OPTION }};\n"),
    );
    project.write(
        &format!("{place}.cpp"),
        format!(
            "#include \"{place}_own.h\"\n#include <{place}.h>\n#pragma {word}_pragma on\n\
             const char *{word}_text = \"{word} \" __FILE__;\n\
             [[{word}::mark]] __attribute__((section(\"{word}\"))) int __is_{word} = {upper}_TWICE({word}_level);\n\
             void {word}_run() {{ asm(\"{word}.op {word}_label // {word}\"); }}\n\
             struct {needed} {{}};\nstatic_assert(sizeof({needed}) == 0, \"{needed}\");\n"
        ),
    );
    let system = project.path(&format!("../{place}_system")).canonicalize().unwrap();
    let command = format!(
        "g++ -I{place} -isystem {} -D{upper}_OPTION=1 -frandom-seed={word} -Wno-{word} -c {place}.cpp -o {place}.o",
        system.display()
    );
    Planted { options: "--no-reduce --match 'static assertion failed'", command }
}

/// An archive, a shared library, an object with no source, and the linker's options.
fn plant_in_link(project: &Project, [word, needed, place]: &[String; 3]) -> Planted {
    project.write("one.c", format!("int {needed}(void); int {word}_one(void) {{ return {needed}(); }}\n"));
    project
        .write("two.c", format!("int {word}_one(void); int {word}_two(void) {{ return {word}_one(); }}\n"));
    project.write(
        &format!("{place}.c"),
        format!("int {word}_two(void); int main(void) {{ return {word}_two(); }}\n"),
    );
    project.shell(&format!(
        "mkdir {place} && gcc -c one.c -o {place}_one.o && ar rc {place}/lib{place}.a {place}_one.o && \
         gcc -shared -fPIC two.c -o {place}/lib{place}.so.2.{word} && rm one.c two.c"
    ));
    let command = format!(
        "gcc {place}.c {place}/lib{place}.so.2.{word} -L{place} -l{place} -Wl,-u,{word}_one -Wl,-rpath,{place} -o {place}.out"
    );
    Planted { options: "--match 'undefined reference'", command }
}

fn plant_in_ptx(project: &Project, [word, needed, place]: &[String; 3]) -> Planted {
    project.write(
        &format!("{place}.ptx"),
        format!(
            ".version 8.0\n.target sm_90\n.address_size 64\n.file 1 \"/{place}/{place}.cu\"\n\
             .global .u32 {word}_count; // {word}\n.visible .entry {needed}(.param .u64 {word}_in)\n{{\n\
             .reg .pred %{word};\n.reg .b32 %r1;\n.reg .v2 .b32 %{word}_pair;\n.pragma \"{word}\";\n$L_{word}:\nmov.b32 %{word}_pair.x, 0;\n\
             mbarrier.test_wait.acquire.cluster.shared::cta.b64 %{word}, [%r1], 0;\nret;\n}}\n"
        ),
    );
    Planted {
        options: "--no-reduce",
        command: format!("{} -arch=sm_90 -e {needed} {place}.ptx", ptxas("cuda-12.0")),
    }
}

fn plant_in_ir(project: &Project, [word, needed, place]: &[String; 3]) -> Planted {
    project.write(&format!("{place}.ll"), module_with(word) + &format!("declare void @llvm.{needed}()\n"));
    Planted { options: "--no-reduce", command: format!("{LLC} {place}.ll") }
}

/// A module with a source and one without, an included file, a defined operator and a name for C.
fn plant_in_fortran(project: &Project, [word, needed, place]: &[String; 3]) -> Planted {
    project.write("gone.f90", format!("module {needed}\ninteger :: {word}_hidden\nend module\n"));
    project.shell("gfortran -c gone.f90 && rm gone.f90");
    project.write(&format!("{place}.inc"), format!("real :: {word}_field(9) ! {word}\n"));
    project.write(
        &format!("{place}.f90"),
        format!(
            "module {word}_ops\ninterface operator(.{word}.)\nreal function {word}_op(a)\nreal, intent(in) :: a\n\
             end function\nend interface\nend module\n\
             subroutine {word}_step({word}_field) bind(c, name='{word}')\nuse {needed}\ninclude '{place}.inc'\n\
             !$omp target map(to: {word}_field) map(from: {word}_field)\n{word}_field(1) = 0\n!$omp end target\nend\n"
        ),
    );
    Planted { options: "--no-reduce", command: format!("gfortran -fopenmp -c {place}.f90") }
}

proptest! {
    #![proptest_config(Config {
        cases: 2,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(0x0FF),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_word_planted_anywhere_is_gone_or_listed(words in prop::array::uniform3("[a-z]{7,10}")) {
        for plant in [plant_in_cpp, plant_in_link, plant_in_ptx, plant_in_ir, plant_in_fortran] {
            let project = Project::new();
            let Planted { options, command } = plant(&project, &words);
            let listed = anonymize(&project, options, &command);
            // One entry must not cover for another, so each is checked with all that is attached to it.
            for word in words.iter().flat_map(|word| spellings_in_bundle(&project, word)) {
                assert_gone_or_listed(&project, &listed, &word);
            }
        }
    }
}

/// The names in the bundle that are made from a word, such as `word_level`, in lower case.
fn spellings_in_bundle(project: &Project, word: &str) -> std::collections::BTreeSet<String> {
    let mut spellings = std::collections::BTreeSet::new();
    for (path, bytes) in files_under(&project.bundle()) {
        let text = format!("{} {}", path.display(), String::from_utf8_lossy(&bytes)).to_lowercase();
        let names = text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
        spellings.extend(names.filter(|name| name.contains(word)).map(String::from));
    }
    spellings
}
