//! Takes launchers off the front of a command, and leaves the compiler that they would start.
//!
//! A launcher is a program that runs the rest of its arguments as a command: to cache it, to time it,
//! or to give it other variables. What it does to the variables and the folder is kept.

use super::programs::is_step_program;
use super::{kokkos, shell};
use crate::process::{self, Invocation};
use crate::text;

/// Programs that keep the results of compiles, or send compiles to other machines.
const CACHES: [&str; 5] = ["ccache", "sccache", "buildcache", "distcc", "icecc"];

/// How a launcher's own arguments are told from the command that follows them.
#[derive(Clone, Copy)]
enum Syntax {
    /// Options, of which the listed ones take a value, and then this many operands.
    Plain {
        with_value: &'static [&'static str],
        operands: usize,
    },
    /// It has too many options to list. The command starts at the first program that we know.
    UntilKnownProgram,
    /// The command follows `--`.
    UntilDashes,
    Env,
    CMake,
    Kokkos,
}

/// Also takes off the shell's `NAME=value`, and its keywords such as `then`.
pub fn without_launchers(mut invocation: Invocation) -> Invocation {
    let all_words = std::mem::take(&mut invocation.words);
    let mut words = all_words.as_slice();
    while let Some((first, arguments)) = words.split_first() {
        if let Some((name, value)) = shell::assignment(first) {
            set_variable(&mut invocation, name, Some(value));
            words = arguments;
            continue;
        }
        let rest = match syntax_of(first) {
            Some(Syntax::Plain { with_value, operands }) => {
                after_options(arguments, with_value).get(operands..)
            }
            Some(Syntax::UntilKnownProgram) => from_known_program(arguments),
            Some(Syntax::UntilDashes) => after_dashes(arguments),
            Some(Syntax::Env) => Some(apply_env(arguments, &mut invocation)),
            Some(Syntax::CMake) => apply_cmake(arguments, &mut invocation),
            Some(Syntax::Kokkos) => {
                invocation.words = kokkos::launched_command(first, arguments, &mut invocation);
                // Only the first is undone, so that a log cannot make this recurse without end.
                let is_nested = invocation.words.iter().any(|word| kokkos::is_launcher(word));
                return if is_nested { invocation } else { without_launchers(invocation) };
            }
            None => None,
        };
        match rest {
            Some(rest) => words = rest,
            None => break,
        }
    }
    invocation.words = words.to_vec();
    invocation
}

pub fn is_launcher(program: &str) -> bool {
    syntax_of(program).is_some()
}

/// Whether a program runs compilers of its own accord, to fill a cache or for another machine.
pub fn is_cache(program: &str) -> bool {
    CACHES.contains(&text::file_name(program))
}

fn syntax_of(program: &str) -> Option<Syntax> {
    let options = |with_value| Syntax::Plain { with_value, operands: 0 };
    let syntax = match text::file_name(program) {
        "if" | "then" | "else" | "do" | "{" | "!" | "command" | "nohup" | "setsid" => options(&[]),
        "exec" => options(&["-a"]),
        "time" => options(&["-f", "--format", "-o", "--output"]),
        "nice" => options(&["-n", "--adjustment"]),
        "ionice" => options(&["-c", "--class", "-n", "--classdata"]),
        "stdbuf" => options(&["-i", "-o", "-e"]),
        // The operand is a duration, a set of processors, or a priority.
        "timeout" => Syntax::Plain { with_value: &["-k", "--kill-after", "-s", "--signal"], operands: 1 },
        "taskset" | "chrt" => Syntax::Plain { with_value: &[], operands: 1 },
        "srun" | "numactl" | "prlimit" => Syntax::UntilKnownProgram,
        // With CTEST_USE_LAUNCHERS, each command is run through `ctest --launch ... --`.
        "ctest" => Syntax::UntilDashes,
        "env" => Syntax::Env,
        "cmake" => Syntax::CMake,
        _ if is_cache(program) => options(&[]),
        _ if kokkos::is_launcher(program) => Syntax::Kokkos,
        _ => return None,
    };
    Some(syntax)
}

fn after_options<'a>(mut words: &'a [String], with_value: &[&str]) -> &'a [String] {
    while let Some(option) = words.first()
        && option.starts_with('-')
    {
        let length = if with_value.contains(&option.as_str()) { 2 } else { 1 };
        words = words.get(length..).unwrap_or_default();
    }
    words
}

fn from_known_program(words: &[String]) -> Option<&[String]> {
    let is_known = |word: &String| !word.starts_with('-') && (is_step_program(word) || is_launcher(word));
    let start = words.iter().position(is_known)?;
    Some(&words[start..])
}

fn after_dashes(words: &[String]) -> Option<&[String]> {
    let dashes = words.iter().position(|word| word == "--")?;
    Some(&words[dashes + 1..])
}

/// Applies the options of `env` or `cmake -E env`, and returns the words after them.
fn apply_env<'a>(mut words: &'a [String], invocation: &mut Invocation) -> &'a [String] {
    while let Some((option, rest)) = words.split_first()
        && option.starts_with('-')
    {
        words = rest;
        let (name, mut value) = split_option(option);
        if value.is_none()
            && matches!(name, "-u" | "--unset" | "-C" | "--chdir")
            && let Some((next, rest)) = words.split_first()
        {
            value = Some(next);
            words = rest;
        }
        match (name, value) {
            ("-" | "-i" | "--ignore-environment", _) => remove_all_variables(invocation),
            ("-u" | "--unset", Some(variable)) => set_variable(invocation, variable, None),
            ("-C" | "--chdir", Some(folder)) => invocation.directory.push(text::to_path(folder)),
            _ => {}
        }
    }
    words
}

/// The name and the attached value of `--name=value` or `-nvalue`.
fn split_option(option: &str) -> (&str, Option<&str>) {
    if option.starts_with("--") {
        return option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
    }
    match option.split_at_checked(2) {
        Some((name, value)) if !value.is_empty() => (name, Some(value)),
        _ => (option, None),
    }
}

/// Returns the command that `cmake -E ...` would run, or `None` for any other use of cmake.
fn apply_cmake<'a>(arguments: &'a [String], invocation: &mut Invocation) -> Option<&'a [String]> {
    let [mode, tool, rest @ ..] = arguments else { return None };
    if mode != "-E" {
        return None;
    }
    match tool.as_str() {
        "env" => Some(apply_env(rest, invocation)),
        "time" => Some(rest),
        "chdir" => {
            let (folder, command) = rest.split_first()?;
            invocation.directory.push(text::to_path(folder));
            Some(command)
        }
        // This runs clang-tidy and other checkers, and then the compile itself.
        "__run_co_compile" => after_dashes(rest),
        _ => None,
    }
}

fn set_variable(invocation: &mut Invocation, name: &str, value: Option<&str>) {
    invocation.environment.retain(|(earlier, _)| earlier != name);
    invocation.environment.push((name.to_owned(), value.map(String::from)));
}

/// What `env -i` does. An invocation holds changes to offrepro's environment, so each of offrepro's
/// variables is removed by name.
fn remove_all_variables(invocation: &mut Invocation) {
    invocation.environment.clear();
    for (name, _) in std::env::vars_os() {
        let name = text::from_os(name);
        if !process::is_own_variable(&name) {
            invocation.environment.push((name, None));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn stripped(line: &str) -> Invocation {
        without_launchers(Invocation::new(line.split(' '), "/top".as_ref()))
    }

    #[test]
    fn nested_launchers_leave_their_variables_and_folder() {
        let inner = stripped(
            "A=1 cmake -E env --unset=B /usr/bin/env -C sub -u C D=x=y nice -n 10 time -p stdbuf -oL ccache sccache \
             nvcc -DE=1 env",
        );
        assert_eq!(inner.words, ["nvcc", "-DE=1", "env"]);
        assert_eq!(inner.directory, Path::new("/top/sub"));
        let variables: Vec<_> =
            inner.environment.iter().map(|(name, value)| (name.as_str(), value.as_deref())).collect();
        assert_eq!(variables, [("A", Some("1")), ("B", None), ("C", None), ("D", Some("x=y"))]);
    }

    #[test]
    fn each_launcher_gives_up_its_own_arguments() {
        let launchers = [
            "timeout 600",
            "timeout -s KILL --foreground 10m",
            "taskset -c 0-3 ionice -c 3",
            "srun -N 1 --pty -p debug",
            "numactl --cpunodebind 0 ccache",
            "/usr/bin/time -f %e -o times.txt",
            "cmake -E time",
            "cmake -E chdir .",
            "cmake -E __run_co_compile --tidy=clang-tidy;-p --source=a.cu --",
            "ctest --launch --target-name a --source a.cu --language CUDA -- ccache",
            "exec env -uX --chdir=. --",
        ];
        for launcher in launchers {
            assert_eq!(
                stripped(&format!("{launcher} nvcc -c a.cu")).words,
                ["nvcc", "-c", "a.cu"],
                "{launcher}"
            );
        }
        assert_eq!(stripped("cmake --build nvcc").words, ["cmake", "--build", "nvcc"]);
    }

    #[test]
    fn an_empty_environment_holds_only_what_is_set_after_it() {
        assert!(stripped("nvcc").variable("PATH").is_some());
        for option in ["-i", "-", "--ignore-environment"] {
            let inner = stripped(&format!("BEFORE=1 env {option} AFTER=2 nvcc"));
            assert_eq!(inner.variable("PATH"), None);
            assert_eq!(inner.variable("BEFORE"), None);
            assert_eq!(inner.variable("AFTER").as_deref(), Some("2"));
        }
    }
}
