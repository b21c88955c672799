//! nvcc's options: which take a value, and what each is for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Where the driver stops.
    Phase,
    /// Names a file to write or remove, or changes what the driver does besides compiling.
    SideEffect,
    OptionsFile,
    Language,
    Preprocessor,
    Architecture,
    HostCompiler,
    /// Passed on to the host compiler.
    Host,
    Link,
    Diagnostics,
    /// Can change the generated code. Unknown options are taken for this.
    Code,
}

use Purpose::*;

/// Each entry lists the spellings of one option, the usual one first. A `=` marks a value.
#[rustfmt::skip]
const OPTIONS: &[(Purpose, &[&str])] = &[
    (Phase, &[
        "-c --compile", "-dc --device-c", "-dw --device-w", "-cuda --cuda", "-cubin --cubin", "-ptx --ptx",
        "-fatbin --fatbin", "-optix-ir --optix-ir", "-ltoir --ltoir", "-E --preprocess", "-lib --lib",
        "-link --link", "-dlink --device-link", "-M --generate-dependencies", "-MM --generate-nonsystem-dependencies",
    ]),
    (SideEffect, &[
        "=-o --output-file", "=-odir --output-directory", "=-MF --dependency-output", "=-MT --dependency-target-name",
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
        "=-device-stack-protector --device-stack-protector",
    ]),
];

/// Options whose value can follow with nothing between.
const JOINED: [&str; 8] = ["-I", "-D", "-U", "-L", "-O", "-isystem", "-l", "-t"];
/// These start like a joined option, but are not one.
const NOT_JOINED: [&str; 4] = ["-lineinfo", "-lto", "-traditional", "-trigraphs"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flag {
    /// The usual spelling.
    pub name: String,
    pub value: Option<String>,
    pub purpose: Purpose,
    /// As the user wrote it.
    pub words: Vec<String>,
}

impl Flag {
    /// Reads the option that starts with `word`, taking its value from `rest` if it is there.
    pub fn parse(word: String, rest: &mut impl Iterator<Item = String>) -> Self {
        let (head, attached) =
            word.split_once('=').map_or((word.as_str(), None), |(head, value)| (head, Some(value)));
        let joined = || {
            let prefix = JOINED
                .iter()
                .find(|&&prefix| word.starts_with(prefix) && !NOT_JOINED.contains(&word.as_str()))?;
            Some((look_up(prefix)?, Some(&word[prefix.len()..])))
        };
        let Some(((name, takes_value, purpose), value)) =
            look_up(head).map(|known| (known, attached)).or_else(joined)
        else {
            let purpose = if writes_files(&word) { SideEffect } else { Code };
            return Self {
                name: head.to_owned(),
                value: attached.map(String::from),
                purpose,
                words: vec![word],
            };
        };
        let mut flag =
            Self { name: name.to_owned(), value: value.map(String::from), purpose, words: vec![word] };
        if takes_value && flag.value.is_none() {
            flag.value = rest.next();
            flag.words.extend(flag.value.clone());
        }
        flag
    }

    pub fn new(name: &str, value: &str) -> Self {
        Self::parse(format!("{name}={value}"), &mut std::iter::empty())
    }
}

/// Whether a host compiler's option makes it write a file of its own.
pub fn writes_files(option: &str) -> bool {
    let prefixes = [
        "-MD",
        "-MMD",
        "-MF",
        "-MT",
        "-MQ",
        "-MP",
        "-Wp,-M",
        "-save-temps",
        "-fdump-",
        "-aux-info",
        "-fopt-info",
        "-ftime-trace",
        "-Wl,-Map",
        "-Wa,-a",
        "-gsplit-dwarf",
        "--coverage",
        "-ftest-coverage",
        "-fstack-usage",
    ];
    prefixes.iter().any(|prefix| option.starts_with(prefix))
}

fn look_up(spelling: &str) -> Option<(&'static str, bool, Purpose)> {
    OPTIONS.iter().find_map(|(purpose, entries)| {
        entries.iter().find_map(|entry| {
            let mut spellings = entry.trim_start_matches('=').split(' ');
            let name = spellings.clone().next()?;
            spellings.any(|it| it == spelling).then_some((name, entry.starts_with('='), *purpose))
        })
    })
}
