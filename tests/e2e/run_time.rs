//! Compilers that run inside a program: NVRTC, libnvvm, nvJitLink, and the ptxas of Triton.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::project::{
    Project, assert_contains, assert_lacks, assert_proved, assert_says, json, ptxas, strings, toolchains,
    toolkit,
};

const BUILD: &str = "--build 'sh build.sh'";

/// Compiles each of its arguments with NVRTC, and goes on after an error.
const COMPILE_PY: &str = r#"
import ctypes, sys
nvrtc = ctypes.CDLL(sys.argv[1])
for source in sys.argv[2:]:
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), None, 0, None, None)
    status = nvrtc.nvrtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(b"-arch=sm_90"))
sys.exit(status)
"#;

/// Links three modules of PTX, of which any two have more constant data than is allowed.
const LINK_PY: &str = r#"
import ctypes, sys
library = ctypes.CDLL(sys.argv[1])
link = ctypes.c_void_p()
library.nvJitLinkCreate(ctypes.byref(link), 1, (ctypes.c_char_p * 1)(b"-arch=sm_80"))
for name in ["red", "green", "blue"]:
    ptx = f""".version 8.0
.target sm_80
.address_size 64
.visible .const .b8 {name}[40000];
.visible .entry paint_{name}(.param .u64 out) {{
.reg .b64 address;
.reg .b32 value;
ld.param.u64 address, [out];
ld.const.u32 value, [{name}+8];
st.global.u32 [address], value;
ret;
}}
""".encode()
    library.nvJitLinkAddData(link, 2, ptx, ctypes.c_size_t(len(ptx)), name.encode())
sys.exit(library.nvJitLinkComplete(link))
"#;

/// A kernel of numba's whose inline assembly libnvvm complains of.
const NUMBA_PY: &str = r#"
from llvmlite import ir
from numba import cuda, int32, void
from numba.cuda.extending import intrinsic

@intrinsic
def copied(context, value):
    def generate(context, builder, signature, arguments):
        function = ir.FunctionType(ir.IntType(32), [ir.IntType(32)])
        return builder.asm(function, "mov.b32 $0, $1;", "=r,n", arguments, True)
    return int32(int32), generate

def shift(data):
    data[0] = 3 * copied(data[1])

cuda.compile_ptx(shift, void(int32[::1]), cc=(8, 0))
"#;

/// A folder of `scripts/toolchains.sh` that need not have an nvcc.
fn installed(name: &str) -> PathBuf {
    let folder = toolchains().join(name);
    assert!(folder.is_dir(), "{name} is missing: run `scripts/toolchains.sh {name}`");
    folder
}

fn library(file: &str) -> String {
    installed("nvrtc-13.2").join("lib").join(file).display().to_string()
}

/// The exit status of `repro.sh` in an environment that holds only the system's programs and `CUDA_HOME`.
fn repro(project: &Project, home: PathBuf) -> i32 {
    let mut script = Command::new(project.bundle().join("repro.sh"));
    script.env_clear().env("PATH", "/usr/bin:/bin").env("CUDA_HOME", home).env("TMPDIR", project.temporary());
    project.finish(&mut script).get_output().status.code().unwrap()
}

fn outcomes(summary: &Value, field: &str) -> Vec<String> {
    let results = summary["results"].as_array().unwrap();
    results
        .iter()
        .map(|result| format!("{} {}", result["toolchain"], result[field]).replace('"', ""))
        .collect()
}

#[test]
fn a_crash_on_a_thread_of_a_python_worker_becomes_a_bundle() {
    let project = Project::of_case("jit-python-nvrtc");
    let line = format!("reduce -j 1 --json --no-reduce --no-workarounds -o ../bundle {BUILD}");
    let assert = project.run(&line).success();
    assert_eq!(json(&assert)["signature"], "nvrtc-sigsegv");
    assert_says(&assert, &["in the function at libnvrtc.so.13"]);
    assert_contains(&project.source(), &["gather"]);
    let report = project.read_bundle("REPORT.md");
    assert_contains(&report, &["NVIDIA's: nvrtc 13.2", "host/nvrtc.c"]);
    // About one run in forty faults in a second function. A bundle whose runs have shown both must name neither.
    match project.manifest()["failure"]["site"]["module"].as_str() {
        Some(module) => assert_contains(module, &["libnvrtc.so.13"]),
        None => assert_contains(&report, &["The place of the fault inside the tool changes from run to run"]),
    }
    project.assert_names_no_path();
    project.delete();
    assert_eq!(repro(&project, installed("nvrtc-13.2")), 0);
    assert_eq!(repro(&project, installed("nvrtc-12.9")), 1);
    assert_eq!(repro(&project, toolkit("lean-12.0")), 2);
}

#[test]
fn an_ordinary_error_in_a_kernel_is_no_compiler_bug() {
    let project = Project::new();
    project.write("compile.py", COMPILE_PY);
    let build = format!("python3 compile.py {} \"int a = missing;\"", library("libnvrtc.so"));
    let assert = project.run(&format!("diagnose -j 1 --build '{build}'")).code(1);
    assert_says(&assert, &["an ordinary compile error", "\"missing\" is undefined"]);
}

#[test]
fn an_internal_error_is_taken_and_an_earlier_ordinary_one_is_not() {
    let project = Project::new();
    project.write("compile.py", COMPILE_PY);
    project.write("kernel.cu", r#"__global__ void k() { asm("%3" :: "r"(1)); }"#);
    let build = format!("python3 compile.py {} missing \"$(cat kernel.cu)\"", library("libnvrtc.so"));
    assert_eq!(project.diagnose(&format!("-j 1 --build '{build}'"))["signature"], "nvrtc-ice");
}

#[test]
fn a_crash_outside_any_recorded_call_says_how_to_hand_over_the_source() {
    let project = Project::new();
    project.write("main.c", "int main(void) { return *(volatile int *)0; }\n");
    let assert = project.run("diagnose -j 1 --build 'cc main.c -o solver && ./solver'").code(1);
    assert_says(&assert, &["linked statically into solver", "offrepro reduce -- nvrtc"]);
}

#[test]
#[ignore = "nightly"]
fn a_generated_kernel_is_reduced_without_its_program() {
    let project = Project::of_case("jit-nvrtc-segv");
    let mut first = project.command(&format!("reduce -j 1 --json --time-limit 1s -o ../bundle {BUILD}"));
    assert_eq!(json(&project.finish(&mut first).success())["completion"], "partial");

    let mut resume = project.command("resume --json --time-limit 1h ../bundle");
    let summary = json(
        &project
            .finish(project.with_programs(&mut resume, toolkit("cuda-13.2").join("bin").to_str().unwrap()))
            .success(),
    );
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 100);
    assert_lacks(&strings(&summary["commands"][0]).join(" "), &["-minimal", "-I", "-D"]);
    assert_contains(&project.workarounds().join("\n"), &["--Ofast-compile"]);
    assert_lacks(&project.workarounds().join("\n"), &["--name"]);
    assert_contains(&project.read_bundle("REPORT.md"), &["nvcc alone fails in the same way"]);
    assert_eq!(repro(&project, installed("nvrtc-13.2")), 0);
    assert_eq!(repro(&project, installed("nvrtc-12.9")), 1);
}

#[test]
#[ignore = "nightly"]
fn the_matrix_and_the_corpus_take_a_bundle_of_a_library() {
    let project = Project::of_case("jit-nvrtc-segv");
    project.reduce(&format!("--no-reduce {BUILD}"), "");
    let old = format!("--toolkit {}", installed("nvrtc-12.9").display());
    let new = format!("--toolkit {}", installed("nvrtc-13.2").display());
    project.run(&format!("verify ../bundle.tar.gz {new}")).success();
    project.run(&format!("verify ../bundle.tar.gz {old}")).code(1);

    let summary = json(&project.run(&format!("matrix ../bundle --json {old} {new}")).success());
    assert_eq!(outcomes(&summary, "result"), ["cuda-12.9 passes", "cuda-13.2 fails"]);
    project.run("corpus add ../bundle --name gather").success();
    let summary = json(&project.run(&format!("corpus run --json {old} {new}")).success());
    assert_eq!(outcomes(&summary, "status"), ["cuda-12.9 ok", "cuda-13.2 still-failing"]);
}

#[test]
#[ignore = "nightly"]
fn a_source_that_is_handed_over_is_anonymized() {
    let project = Project::new();
    let kernel = "#include \"plugh.h\"\n__global__ void xyzzy(int *frobnicate) {\n\
                  __shared__ int tile[1]; int *slots = tile;\n\
                  if (!frobnicate) { slots = (int *)PLUGH; if (blockIdx.x) return; }\n*frobnicate = *slots; }\n";
    project.write("xyzzy.cu", kernel);
    project.write("plugh.h", "#define PLUGH __cluster_map_shared_rank(0, 0)\n");
    let command = format!("env CUDA_HOME={} nvrtc -arch=sm_90 xyzzy.cu", installed("nvrtc-13.2").display());
    let summary = project.reduce("--anonymize", &command);
    assert_proved(&summary, "reduced");
    assert_eq!(strings(&summary["commands"][0]), ["nvrtc", "-arch=sm_90", "anonymized.cu"]);
    for secret in ["xyzzy", "plugh", "frobnicate"] {
        project.assert_bundle_hides(secret);
    }
    let built_in_names = ["__cluster_map_shared_rank", "blockIdx", "x"];
    assert_eq!(strings(&project.manifest()["not_anonymized"]), built_in_names);
    assert_eq!(repro(&project, installed("nvrtc-13.2")), 0);
}

#[test]
#[ignore = "nightly"]
fn only_the_time_within_a_call_counts_towards_a_hang() {
    let project = Project::new();
    project.write("compile.py", format!("import time\nwhile time.process_time() < 3: pass\n{COMPILE_PY}"));
    let slow = "template <int N> __device__ __forceinline__ void step(float *a) {\n\
                step<N - 1>(a); a[N] = a[threadIdx.x] / a[N + 1]; step<N - 1>(a); }\n\
                template <> __device__ void step<0>(float *) {}\n\
                __global__ void slow(float *a) { step<17>(a); }\n";
    project.write("slow.cu", slow);
    let build = format!("python3 compile.py {} \"\" \"$(cat slow.cu)\"", library("libnvrtc.so"));
    let summary = project.diagnose(&format!("-j 1 --sig hang --threshold 2s --build '{build}'"));
    assert_eq!(summary["signature"], "hang");
    assert_contains(&summary.to_string(), &["libnvrtc.so"]);
}

#[test]
#[ignore = "nightly"]
fn a_link_at_run_time_loses_the_inputs_that_it_does_not_need() {
    let project = Project::new();
    project.write("link.py", LINK_PY);
    let summary = project.reduce(&format!("--build 'python3 link.py {}'", library("libnvJitLink.so")), "");
    assert_eq!(summary["signature"], "nvlink-constant-data");
    assert_proved(&summary, "reduced");
    assert_eq!(project.sources().len(), 2);
    project.assert_at_most_tokens(&summary, 80);
    assert_eq!(repro(&project, installed("nvrtc-13.2")), 0);
}

#[test]
#[ignore = "nightly"]
fn a_kernel_of_cupy_loses_its_headers() {
    let environment = installed("numba");
    let project = Project::of_case("jit-cupy-wgmma");
    let summary = project.reduce(BUILD, "");
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 100);
    assert_lacks(&project.source(), &["#include", "complex"]);
    assert_contains(&project.read_bundle("REPORT.md"), &["ptxas alone fails in the same way"]);
    project.assert_names_no_path();
    assert_eq!(repro(&project, environment), 0);
    assert_eq!(repro(&project, installed("nvrtc-13.2")), 1);
}

#[test]
#[ignore = "nightly"]
fn a_kernel_that_uses_libcudacxx_is_flattened_and_checked_by_clang() {
    let project = Project::of_case("jit-nvrtc-tuple");
    let summary = project.reduce(BUILD, "");
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 80);
    assert_lacks(&project.source(), &["template", "tuple"]);
    assert_eq!(summary["validity"]["kind"], "accepted");
    assert_eq!(repro(&project, installed("nvrtc-13.2")), 0);
}

#[test]
#[ignore = "nightly"]
fn the_ir_that_numba_gives_libnvvm_is_reduced() {
    let project = Project::new();
    project.write("shift.py", NUMBA_PY);
    let build = format!("{}/bin/python shift.py", installed("numba").display());
    let summary = project.reduce(&format!("--match 'invalid operand for inline asm' --build '{build}'"), "");
    assert_proved(&summary, "reduced");
    assert_eq!(summary["commands"][0][0], "nvvm");
    project.assert_at_most_tokens(&summary, 200);
    assert_eq!(repro(&project, installed("numba")), 0);
}

#[test]
#[ignore = "nightly"]
fn a_link_of_numba_is_rebuilt_from_the_sources_of_its_inputs() {
    let environment = installed("numba");
    let project = Project::of_case("jit-numba-link");
    let summary = project.reduce(&format!("--no-reduce {BUILD}"), "");
    assert_eq!(summary["signature"], "nvjitlink-sigsegv");
    assert_eq!(Vec::from_iter(project.sources().into_keys()), ["kernel.cu", "module.ll"]);
    assert_eq!(repro(&project, environment), 0);
}

#[test]
#[ignore = "nightly"]
fn a_report_on_tritons_ptx_names_the_kernel_and_its_line() {
    let project = Project::of_case("jit-triton-barrier");
    // Triton leaves its PTX among the temporary files. Its own ptxas for this GPU has another name.
    project.shell(&format!("mkdir tmp && ln -s {} ptxas-blackwell", ptxas("cuda-12.2")));
    let variables = "TMPDIR=$PWD/tmp TRITON_CACHE_DIR=cache TRITON_PTXAS_BLACKWELL_PATH=$PWD/ptxas-blackwell";
    let build = format!("{variables} {}/bin/python poll.py", installed("triton").display());
    project.shell(&format!("! {build} >run.log 2>&1"));
    for options in ["--log run.log".to_owned(), format!("--build '{build}'")] {
        let summary = project.reduce(&options, "");
        assert_proved(&summary, "reduced");
        project.assert_at_most_tokens(&summary, 60);
        let expected =
            ["`poll_and_scale`", "defined at `poll.py:14`", "came from `poll.py:17`", "Triton 3.9"];
        assert_contains(&project.read_bundle("REPORT.md"), &expected);
        project.assert_fails_and_is_fixed("cuda-12.2", "cuda-12.4");
    }
}
