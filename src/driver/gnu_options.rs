//! The options of gcc and clang, which most other drivers copy.

use super::flags::Options;
use super::flags::Purpose::*;

#[rustfmt::skip]
pub const OPTIONS: Options = Options {
    entries: &[
        (Phase, &["-c", "-S", "-E", "-fsyntax-only", "-M", "-MM", "-dc", "-cubin", "-ptx"]),
        (Output, &["=-o --output"]),
        (SideEffect, &[
            "=-MF", "=-MT", "=-MQ", "=-MJ", "-v --verbose", "-###", "=-dumpdir", "=-dumpbase", "=-dumpbase-ext",
            "=-aux-info", "=--serialize-diagnostics -serialize-diagnostics", "-pipe", "--keep -keep", "=--keep-dir",
            "-Mkeepasm", "-freport-bug", "-fno-crash-diagnostics",
        ]),
        (Language, &["=-x --language"]),
        (Preprocessor, &[
            "=-I", "=-isystem", "=-iquote", "=-idirafter", "=-include --preinclude", "=-imacros", "=-D", "=-U",
            "=-isysroot", "=--sysroot", "=-iprefix", "=-iwithprefix", "=-include-pch", "=-Xpreprocessor",
            "=-fintrinsic-modules-path", "-cpp -Mpreprocess -fpp",
        ]),
        (Modules, &["=-J -module -module-dir"]),
        (Architecture, &["=--offload-arch --cuda-gpu-arch --amdgpu-target", "=--no-offload-arch --no-cuda-gpu-arch"]),
        (Link, &["=-l", "=-L", "=-Xlinker", "=-T", "=-u", "=-z", "=-rpath", "-shared", "-static", "-rdynamic", "-pie", "-no-pie"]),
        (Diagnostics, &["-w", "-pedantic-errors", "-Wfatal-errors"]),
        (Code, &[
            "=-mllvm", "=-target --target", "=--param", "=-B", "=--cuda-path", "=--ptxas-path", "=--rocm-path",
            "=-arch", "=-gencode", "=-ccbin", "=-tp", "=-h",
        ]),
    ],
    joined: &["-I", "-D", "-U", "-L", "-J", "-isystem", "-iquote", "-l", "-x", "-o"],
    not_joined: &["-lineinfo", "-openmp", "-openacc", "-xHost", "-xhost", "-xCORE-AVX2", "-xCORE-AVX512"],
    prefixes: &[
        ("-Wl,", Link), ("-Werror", Diagnostics), ("-fdiagnostics-", SideEffect), ("-fcolor-diagnostics", SideEffect),
        ("-fmessage-length", SideEffect), ("-fmax-errors", SideEffect), ("-ferror-limit", SideEffect),
    ],
    forwarding: Some("-X"),
};
