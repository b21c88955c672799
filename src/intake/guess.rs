//! Commands to try when nothing says how a file is built.

use std::path::Path;

use crate::driver::{Command, Dialect, Toolkit};
use crate::problem::Problem;
use crate::process::Invocation;
use crate::text;

/// These only permit more, so every guess has them.
const PERMISSIVE: [&str; 5] = ["-x", "cu", "--extended-lambda", "--expt-relaxed-constexpr", "-c"];

/// Likeliest first. Each costs a build.
const LADDER: [&str; 8] = [
    "-std=c++17 -arch=sm_90",
    "-std=c++17 -arch=sm_90 -lineinfo",
    "-std=c++17 -gencode arch=compute_90a,code=sm_90a",
    "-std=c++20 -arch=sm_90",
    "-std=c++17 -arch=sm_80 -lineinfo",
    "-std=c++17 -arch=sm_90 -G",
    "-std=c++17 -arch=sm_80 -rdc=true",
    "-std=c++17 -arch=NEWEST",
];

pub fn commands(source: &Path, here: &Path) -> Result<Vec<Command>, Problem> {
    if !matches!(
        Dialect::of_file(&text::from_os(source)),
        None | Some(Dialect::Cuda | Dialect::Cpp | Dialect::C)
    ) {
        return Err(Problem::unusable(
            format!("nothing says how {} is compiled", relative(source, here)),
            "give the failing command after --, or the folder of compile_commands.json with -p",
        ));
    }
    let toolkit = Toolkit::from_environment("nvcc")?;
    let newest = toolkit.architectures().pop().unwrap_or(90);
    let mut includes = Vec::new();
    for folder in source
        .ancestors()
        .skip(1)
        .take(3)
        .chain([here])
        .map(|folder| folder.join("include"))
        .chain([here.to_owned()])
    {
        let option = format!("-I{}", relative(&folder, here));
        if folder.is_dir()
            && !matches!(folder.to_str(), Some("/include" | "/usr/include"))
            && !includes.contains(&option)
        {
            includes.push(option);
        }
    }
    let command = |rung: &str| {
        let rung = rung.replace("NEWEST", &format!("sm_{newest}"));
        let flags = rung.split(' ').chain(PERMISSIVE).map(String::from);
        let program = std::iter::once(text::from_os(toolkit.tool("nvcc")));
        let words = program.chain(flags).chain(includes.iter().cloned()).chain([relative(source, here)]);
        Command::parse(Invocation::new(words, here))
    };
    LADDER.into_iter().map(command).collect()
}

fn relative(path: &Path, here: &Path) -> String {
    match text::from_os(path.strip_prefix(here).unwrap_or(path)) {
        name if name.is_empty() => ".".to_owned(),
        name if name.starts_with('-') => format!("./{name}"),
        name => name,
    }
}
