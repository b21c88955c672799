//! Commands to try when nothing says how a file is built.

use std::path::Path;

use crate::driver::nvcc::{Command, Toolkit};
use crate::problem::Problem;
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
    let toolkit = Toolkit::from_environment()?;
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
        let arguments: Vec<_> =
            flags.chain(includes.iter().cloned()).chain([relative(source, here)]).collect();
        Command::parse(toolkit.clone(), &arguments, here)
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
