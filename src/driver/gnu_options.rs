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
            "-Mkeepasm", "-Mlist", "-Mextract", "-freport-bug", "-fno-crash-diagnostics", "=-dependency-file",
            "=-dependency-dot", "=-gen-cdb-fragment-path", "=-module-dependency-dir", "=-dsym-dir", "=--dumpdir",
            "=--dumpbase", "=--dumpbase-ext", "--write-dependencies", "--write-user-dependencies",
        ]),
        (Language, &["=-x --language"]),
        (Preprocessor, &[
            "=-I --include-directory", "=-isystem", "=-iquote", "=-idirafter --include-directory-after",
            "=-include --include --preinclude", "=-imacros --imacros", "=-D --define-macro", "=-U --undefine-macro",
            "=-A --assert", "=-isysroot", "=--sysroot", "=-iprefix --include-prefix", "=-include-pch",
            "=-iwithprefix --include-with-prefix --include-with-prefix-after", "=-iwithsysroot",
            "=-iwithprefixbefore --include-with-prefix-before", "=-imultilib", "=-imultiarch", "=-cxx-isystem",
            "=-isystem-after", "=-stdlib++-isystem", "=-F", "=-iframework", "=-ivfsoverlay", "=-vfsoverlay",
            "=-resource-dir", "=-working-directory", "=-fmodules-user-build-path", "=-Xpreprocessor",
            "=-fintrinsic-modules-path", "-cpp -Mpreprocess -fpp",
        ]),
        (Modules, &["=-J -module -module-dir"]),
        (Architecture, &["=--offload-arch --cuda-gpu-arch --amdgpu-target", "=--no-offload-arch --no-cuda-gpu-arch"]),
        (Link, &[
            "=-l", "=-L", "=-Xlinker", "=-T", "=-u", "=-z", "=-rpath", "=-soname", "-shared", "-static", "-rdynamic",
            "-pie", "-no-pie",
        ]),
        (Diagnostics, &["-w", "-pedantic-errors", "-Wfatal-errors"]),
        (Code, &[
            "=-mllvm", "=-target --target", "=--param", "=-B", "=--cuda-path", "=--ptxas-path", "=--rocm-path",
            "=-arch", "=-gencode", "=-ccbin", "=-tp", "=-h", "=-mmlir", "=-meabi", "=-mthread-model", "=-rc",
            "=-specs --specs", "=-wrapper", "=--config", "=-ccc-install-dir", "=-ccc-gcc-name",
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
