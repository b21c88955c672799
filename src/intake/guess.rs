//! Makes up nvcc commands to try when nothing says how a file is built.

use std::path::{Path, PathBuf};

use crate::driver::{Command, Dialect, Toolkit};
use crate::problem::Problem;
use crate::process::Invocation;
use crate::text;

/// Every guess has these options. The two for lambdas and `constexpr` only make nvcc accept more.
const COMMON_OPTIONS: [&str; 5] = ["-x", "cu", "--extended-lambda", "--expt-relaxed-constexpr", "-c"];

/// The options that differ between guesses, the likeliest first. Each guess costs a compile.
/// `NEWEST` stands for the newest architecture that the toolkit knows.
const GUESSES: [&str; 8] = [
    "-std=c++17 -arch=sm_90",
    "-std=c++17 -arch=sm_90 -lineinfo",
    "-std=c++17 -gencode arch=compute_90a,code=sm_90a",
    "-std=c++20 -arch=sm_90",
    "-std=c++17 -arch=sm_80 -lineinfo",
    "-std=c++17 -arch=sm_90 -G",
    "-std=c++17 -arch=sm_80 -rdc=true",
    "-std=c++17 -arch=NEWEST",
];

/// An `include` folder is looked for in this many folders: the source's own, and those above it.
const FOLDERS_NEAR_SOURCE: usize = 3;

/// The commands to try for `source`. They run in `here`, the current folder.
pub fn commands(source: &Path, here: &Path) -> Result<Vec<Command>, Problem> {
    let source_name = as_argument(source, here);
    let may_be_cuda =
        matches!(Dialect::of_file(&source_name), None | Some(Dialect::Cuda | Dialect::Cpp | Dialect::C));
    if !may_be_cuda {
        return Err(Problem::unusable(
            format!("nothing says how {source_name} is compiled"),
            "give the failing command after --, or the folder of compile_commands.json with -p",
        ));
    }
    let toolkit = Toolkit::from_environment("nvcc")?;
    let newest = format!("sm_{}", toolkit.architectures().pop().unwrap_or(90));
    let includes = include_options(source, here);

    let mut commands = Vec::new();
    for guess in GUESSES {
        let mut words = vec![text::from_os(toolkit.tool("nvcc"))];
        words.extend(guess.replace("NEWEST", &newest).split(' ').map(String::from));
        words.extend(COMMON_OPTIONS.map(String::from));
        words.extend(includes.iter().cloned());
        words.push(source_name.clone());
        commands.push(Command::parse(Invocation::new(words, here))?);
    }
    Ok(commands)
}

/// `-I` for the `include` folders near the source and in the current folder, and for that folder itself.
fn include_options(source: &Path, here: &Path) -> Vec<String> {
    let parents = source.ancestors().skip(1).take(FOLDERS_NEAR_SOURCE).chain([here]);
    let mut folders: Vec<PathBuf> = parents.map(|parent| parent.join("include")).collect();
    folders.push(here.to_owned());

    let mut options = Vec::new();
    for folder in folders {
        // Naming the system's own folder with -I would change the order in which it is searched.
        let is_systems = matches!(folder.to_str(), Some("/include" | "/usr/include"));
        let option = format!("-I{}", as_argument(&folder, here));
        if folder.is_dir() && !is_systems && !options.contains(&option) {
            options.push(option);
        }
    }
    options
}

/// A path as a command would name it: relative to `here` if it lies there, and never like an option.
fn as_argument(path: &Path, here: &Path) -> String {
    let name = text::from_os(path.strip_prefix(here).unwrap_or(path));
    if name.is_empty() {
        ".".to_owned()
    } else if name.starts_with('-') {
        format!("./{name}")
    } else {
        name
    }
}
