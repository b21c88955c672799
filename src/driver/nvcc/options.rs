//! nvcc's options: which take a value, and what each is for.

use crate::driver::flags::Options;
use crate::driver::flags::Purpose::*;

#[rustfmt::skip]
pub const OPTIONS: Options = Options {
    entries: &[
        (Phase, &[
            "-c --compile", "-dc --device-c", "-dw --device-w", "-cuda --cuda", "-cubin --cubin", "-ptx --ptx",
            "-fatbin --fatbin", "-optix-ir --optix-ir", "-ltoir --ltoir", "-E --preprocess", "-lib --lib",
            "-link --link", "-dlink --device-link", "-M --generate-dependencies", "-MM --generate-nonsystem-dependencies",
        ]),
        (Output, &["=-o --output-file"]),
        (SideEffect, &[
            "=-odir --output-directory", "=-MF --dependency-output", "=-MT --dependency-target-name",
            "=-MQ", "-MD --generate-dependencies-with-compile", "-MMD --generate-nonsystem-dependencies-with-compile",
            "-MP --generate-dependency-targets", "-keep --keep", "=-keep-dir --keep-dir", "-save-temps --save-temps",
            "-objtemp --objdir-as-tempdir", "-clean --clean-targets", "=-time --time", "-run --run", "=-run-args --run-args",
            "=-fdevice-time-trace --fdevice-time-trace", "-dryrun --dryrun", "-v --verbose", "=-t --threads",
            "-jobserver --jobserver",
        ]),
        (OptionsFile, &["=-optf --options-file"]),
        (Language, &["=-x --x"]),
        (Preprocessor, &[
            "=-I --include-path", "=-isystem --system-include", "=-include --pre-include", "=-D --define-macro",
            "=-U --undefine-macro", "=-iquote", "=-idirafter", "=-imacros", "=-isysroot",
        ]),
        (Architecture, &["=-arch --gpu-architecture", "=-code --gpu-code", "=-gencode --generate-code"]),
        (HostCompiler, &["=-ccbin --compiler-bindir"]),
        (Host, &["=-Xcompiler --compiler-options"]),
        (Link, &[
            "=-l --library", "=-L --library-path", "=-Xlinker --linker-options", "=-Xnvlink --nvlink-options",
            "=-Xarchive --archive-options", "=-Xfatbin", "=-arbin --archiver-binary", "=-cudart --cudart",
            "=-cudadevrt --cudadevrt", "-shared --shared", "=-hls --host-linker-script", "-nodlink --no-device-link",
            "=-compress-mode --compress-mode",
        ]),
        (Diagnostics, &[
            "-w --disable-warnings", "=-Werror --Werror", "=-diag-error --diag-error", "=-diag-warn --diag-warn",
            "=-diag-suppress --diag-suppress", "=-brief-diag --brief-diagnostics", "-no-err-no --no-display-error-number",
            "=-ftemplate-backtrace-limit --ftemplate-backtrace-limit", "-src-in-ptx --source-in-ptx",
        ]),
        (Code, &[
            "=-std --std", "=-O --optimize", "=-Xptxas --ptxas-options", "=-Xcicc", "=-Xcudafe", "=-dopt --dopt",
            "=-rdc --relocatable-device-code", "=-maxrregcount --maxrregcount", "=-ftz --ftz", "=-prec-div --prec-div",
            "=-prec-sqrt --prec-sqrt", "=-fmad --fmad", "=-default-stream --default-stream", "=-m --machine",
            "=-e --entries", "=-ftemplate-depth --ftemplate-depth", "=-opt-info --optimization-info",
            "=-split-compile --split-compile", "=-split-compile-extended --split-compile-extended",
            "=-jtd --jump-table-density", "=-Ofc --Ofast-compile", "=-ldir --libdevice-directory",
            "=-target-dir --target-directory", "=-frandom-seed --frandom-seed", "=-fdevice-sanitize --fdevice-sanitize",
            "=-static-global-template-stub --static-global-template-stub",
            "=-device-entity-has-hidden-visibility --device-entity-has-hidden-visibility",
            "=-device-stack-protector --device-stack-protector", "=-dQ --version-ident",
        ]),
    ],
    joined: &["-I", "-D", "-U", "-L", "-O", "-isystem", "-l", "-t"],
    not_joined: &["-lineinfo", "-lto", "-traditional", "-trigraphs"],
    prefixes: &[],
    forwarding: None,
};
