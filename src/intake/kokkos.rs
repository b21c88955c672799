//! Finds the compiler that a Kokkos project really uses.
//!
//! Such a project is configured with a plain C++ compiler, and CMake starts each command through a
//! script of Kokkos':
//!
//! ```text
//! kokkos_launch_compiler nvcc_wrapper c++ c++ -DKOKKOS_DEPENDENCE -c a.cpp
//! ```
//!
//! Its arguments are Kokkos' compiler, the project's C++ compiler, and then the command. If the command
//! runs the project's compiler and has that macro, the script puts Kokkos' compiler in its place.
//! CMake leaves the script out of `compile_commands.json`, whose commands therefore do not work.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::programs::{is_archiver, is_build_file};
use crate::driver::Dialect;
use crate::process::Invocation;
use crate::text;

const LAUNCHER: &str = "kokkos_launch_compiler";
const WRAPPER: &str = "nvcc_wrapper";
/// The macro by which Kokkos marks the commands of every target that uses it.
const MARK: &str = "KOKKOS_DEPENDENCE";
/// Tells `nvcc_wrapper` which host compiler to give to nvcc.
const HOST_COMPILER: &str = "NVCC_WRAPPER_DEFAULT_COMPILER";

pub fn is_launcher(program: &str) -> bool {
    text::file_name(program) == LAUNCHER
}

pub fn uses_kokkos(words: &[String]) -> bool {
    words.iter().any(|word| word.ends_with(MARK))
}

/// Whether a command is one for the project's C++ compiler. That for a `.cu` or a `.c` file is not.
pub fn compiles_cpp(words: &[String]) -> bool {
    match words.iter().skip_while(|word| *word != "-x").nth(1) {
        Some(language) => language.starts_with("c++"),
        None => words.iter().any(|word| Dialect::of_file(word) == Some(Dialect::Cpp)),
    }
}

/// The command that the script would run. The variable that it would set is added to `invocation`.
pub fn launched_command(launcher: &str, arguments: &[String], invocation: &mut Invocation) -> Vec<String> {
    let [first, second, third, ..] = arguments else { return Vec::new() };
    let kokkos_compiler;
    let project_compiler;
    let mut command;
    // In Kokkos 3.3, the script has no first argument: it takes the `nvcc_wrapper` beside it.
    let is_old_form = third.starts_with(['-', '@']) || is_build_file(third) || is_archiver(second);
    if is_old_form {
        kokkos_compiler = launcher.replace(LAUNCHER, WRAPPER);
        project_compiler = first;
        command = arguments[1..].to_vec();
    } else {
        kokkos_compiler = first.clone();
        project_compiler = second;
        command = arguments[2..].to_vec();
    }
    let is_redirected = command[0] == *project_compiler && (is_old_form || uses_kokkos(&command));
    if !is_redirected {
        return command;
    }
    if text::file_name(&kokkos_compiler) == WRAPPER
        && kokkos_compiler != *project_compiler
        && invocation.variable(HOST_COMPILER).is_none()
    {
        let script = invocation.directory.join(text::to_path(launcher));
        let host_compiler = installed_host_compiler(&script).unwrap_or_else(|| project_compiler.clone());
        invocation.environment.push((HOST_COMPILER.to_owned(), Some(host_compiler)));
    }
    command[0] = kokkos_compiler;
    command
}

/// The script and Kokkos' compiler, as the build files name them for a command of the compile database.
/// `directory` is where that command runs.
pub fn launcher_in_build_files(words: &[String], directory: &Path) -> Option<[String; 2]> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        let word = r#""[^"\n]*"|[^\s"]+"#;
        Regex::new(&format!(r#"("[^"\n]*/{LAUNCHER}"|[^\s"=]*/{LAUNCHER}) +({word})"#)).expect("valid")
    });
    // CMake writes the rules for make beside a target's objects, and those for ninja at the top.
    let object = words.iter().skip_while(|word| *word != "-o").nth(1)?;
    let object = directory.join(text::to_path(object));
    for folder in object.ancestors().skip(1) {
        for name in ["build.make", "CMakeFiles/rules.ninja", "rules.ninja", "build.ninja"] {
            let Ok(rules) = text::read(&folder.join(name)) else { continue };
            if let Some(call) = CALL.captures(&rules) {
                let (_, quoted) = call.extract::<2>();
                return Some(quoted.map(|word| word.trim_matches('"').to_owned()));
            }
        }
    }
    None
}

/// Installing Kokkos writes the host compiler that it was built with into the script.
fn installed_host_compiler(script: &Path) -> Option<String> {
    static DEFAULT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r#"{HOST_COMPILER}:="([^"@$]+)""#)).expect("valid"));
    if !script.is_file() {
        return None;
    }
    let contents = text::read(script).ok()?;
    Some(DEFAULT.captures(&contents)?[1].to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The command that is launched, and the host compiler that it is told of.
    fn launched(launcher: &str, arguments: &str) -> (String, Option<String>) {
        let arguments: Vec<String> = arguments.split(' ').map(String::from).collect();
        let mut invocation = Invocation::default();
        let command = launched_command(launcher, &arguments, &mut invocation);
        (command.join(" "), invocation.variable(HOST_COMPILER))
    }

    #[test]
    fn only_the_cpp_commands_of_targets_that_use_kokkos_are_redirected() {
        let cases = [
            (
                "/k/nvcc_wrapper c++ c++ -DKOKKOS_DEPENDENCE a.cpp",
                "/k/nvcc_wrapper -DKOKKOS_DEPENDENCE a.cpp",
            ),
            ("clang++ c++ c++ -DKOKKOS_DEPENDENCE a.cpp", "clang++ -DKOKKOS_DEPENDENCE a.cpp"),
            ("/k/nvcc_wrapper c++ c++ -c a.cpp", "c++ -c a.cpp"),
            ("/k/nvcc_wrapper c++ cc -DKOKKOS_DEPENDENCE a.c", "cc -DKOKKOS_DEPENDENCE a.c"),
            ("/k/nvcc_wrapper c++ ar qc l.a a.o", "ar qc l.a a.o"),
            ("c++ c++ -c a.cpp", "/k/nvcc_wrapper -c a.cpp"),
            ("c++ ar qc l.a a.o", "ar qc l.a a.o"),
        ];
        for (arguments, expected) in cases {
            let (command, host_compiler) = launched("/k/kokkos_launch_compiler", arguments);
            assert_eq!(command, expected);
            assert_eq!(host_compiler.as_deref() == Some("c++"), expected.contains(WRAPPER), "{arguments}");
        }
    }

    #[test]
    fn the_language_of_a_command_is_its_option_or_else_its_suffix() {
        let is_cpp = |line: &str| compiles_cpp(&line.split(' ').map(String::from).collect::<Vec<_>>());
        assert!(is_cpp("c++ -c a.cpp") && is_cpp("c++ -x c++ -c a.cu"));
        assert!(!is_cpp("cc -c a.c") && !is_cpp("nvcc -x cu -c a.cpp"));
    }

    #[test]
    fn an_installed_script_names_the_host_compiler() {
        let folder = tempfile::tempdir().unwrap();
        let script = folder.path().join(LAUNCHER);
        std::fs::write(&script, format!(": ${{{HOST_COMPILER}:=\"/opt/g++\"}}\n")).unwrap();
        let (_, host_compiler) = launched(&text::from_os(script), "nvcc_wrapper c++ c++ -DKOKKOS_DEPENDENCE");
        assert_eq!(host_compiler.as_deref(), Some("/opt/g++"));
    }
}
