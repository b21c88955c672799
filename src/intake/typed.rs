//! Reads the command that the user gave after `--`, in whichever form they pasted it.
//!
//! It may be plain words, one quoted string, `cd DIR && ...`, or `sh -c '...'`. offrepro must change
//! the compiler's arguments, so it cannot hand such a line to a shell. It takes the one compile or
//! link out of the line, and refuses a line that does more before that.

use std::io::{IsTerminal, Read};
use std::path::Path;

use super::launchers::without_launchers;
use super::paths::expand_wildcard;
use super::programs::is_step_program;
use super::resolve::command_of;
use super::step::substitution_output;
use super::{limits, shell};
use crate::driver::Command;
use crate::problem::Problem;
use crate::process::{self, Invocation};
use crate::text;

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "zsh", "ksh"];
/// Words that are a shell's operators, if they reach offrepro because the user quoted them.
const OPERATORS: [&str; 7] = ["&&", "||", ";", "|", ">", "2>", "2>&1"];
/// Commands that may stand before the compile without changing what it reads.
const WITHOUT_EFFECT: [&str; 7] = [":", "true", "set", "echo", "printf", "mkdir", "rm"];
/// How often `sh -c` may be nested.
const MAX_SHELLS: usize = 4;

/// The command that the words after `--` come to. `here` is the current folder.
pub fn command(words: &[String], here: &Path) -> Result<Command, Problem> {
    let mut invocation = without_shells(Invocation::new(words, here))?;
    let command = command_of(invocation.clone())?;
    if command.sources().is_empty()
        && let Some(position) = standard_input_position(&invocation.words)
    {
        invocation.words[position] = save_standard_input(&invocation, position)?;
        // A source on the standard input finds its `#include "..."` in the current folder.
        invocation.words.push("-I.".to_owned());
        return command_of(invocation);
    }
    Ok(command)
}

fn without_shells(mut invocation: Invocation) -> Result<Invocation, Problem> {
    for _ in 0..MAX_SHELLS {
        // A quoted line that starts with `NAME=value` would itself look like a launcher.
        if shell_line(&invocation).is_none() {
            invocation = without_launchers(invocation);
        }
        let Some(line) = shell_line(&invocation) else { break };
        invocation = only_step_of(&line, invocation)?;
    }
    Ok(invocation)
}

/// The line of shell that these words amount to, or `None` if they are a plain command.
fn shell_line(invocation: &Invocation) -> Option<String> {
    let words = invocation.words.as_slice();
    if let [only] = words
        && only.contains(char::is_whitespace)
        && !invocation.directory.join(text::to_path(only)).is_file()
    {
        return Some(only.clone());
    }
    if let [shell, options @ .., line] = words
        && SHELLS.contains(&text::file_name(shell))
        && options.first().is_some_and(|option| option.starts_with('-'))
        && options.last().is_some_and(|option| is_command_option(option))
    {
        return Some(line.clone());
    }
    let is_operator = |word: &String| OPERATORS.contains(&word.as_str());
    if !words.iter().any(is_operator) {
        return None;
    }
    let quoted =
        words.iter().map(|word| if is_operator(word) { word.into() } else { shell_words::quote(word) });
    Some(quoted.collect::<Vec<_>>().join(" "))
}

/// Whether this is a shell's `-c`, alone or with others as in `-ec`.
fn is_command_option(option: &str) -> bool {
    option.starts_with('-') && !option.starts_with("--") && option.contains('c')
}

/// The one compile or link of a line, with the folder and the variables that the line gives it.
/// `outer` has the folder and the variables with which the line starts.
fn only_step_of(line: &str, mut outer: Invocation) -> Result<Invocation, Problem> {
    let start_folder = outer.directory.clone();
    // The user typed this line, so its substitutions are theirs to run.
    let mut substitute = |inner: &str| substitution_output(inner, &start_folder);
    let mut commands = shell::commands(line, &mut substitute).into_iter();
    let words = loop {
        let Some(words) = commands.next() else {
            return Err(Problem::unusable(
                "the command names no compiler",
                "give the whole command after --",
            ));
        };
        if !apply_preparation(&words, &mut outer, line)? {
            break words;
        }
    };

    // What follows the compile, such as `| tee log` or `&& ./a.out`, does not matter.
    let later_commands: Vec<_> = commands.collect();
    if let Some(later_step) = later_commands.iter().find(|later| is_step(later)) {
        if standard_input_position(later_step).is_some() {
            return Err(source_needs_a_file("it is piped from another command"));
        }
        let first = &words[0];
        return Err(needs_a_shell(
            line,
            &format!("runs '{first}' before it comes to its last compile or link"),
        ));
    }
    if is_step(&words) && standard_input_position(&words).is_some() && line.contains('<') {
        return Err(source_needs_a_file("it is redirected inside the quoted line"));
    }
    outer.words = words.iter().flat_map(|word| expand_wildcard(word, &outer.directory)).collect();
    Ok(outer)
}

/// Carries out a command that only prepares for the compile, such as `cd` or `export`.
/// Returns false for any other command.
fn apply_preparation(words: &[String], invocation: &mut Invocation, line: &str) -> Result<bool, Problem> {
    let assignments = match words {
        [cd, folder] if cd == "cd" || cd == "pushd" => {
            invocation.directory.push(text::to_path(folder));
            return Ok(true);
        }
        [program, ..] if WITHOUT_EFFECT.contains(&program.as_str()) => return Ok(true),
        [export, assignments @ ..] if export == "export" => assignments,
        _ if words.iter().all(|word| shell::assignment(word).is_some()) => words,
        _ => return Ok(false),
    };
    for (name, value) in assignments.iter().filter_map(|word| shell::assignment(word)) {
        // The whole line has been expanded already, with the variable's old value.
        if is_used_after_assignment(name, line) {
            return Err(needs_a_shell(line, &format!("sets {name} and then uses it")));
        }
        invocation.environment.push((name.to_owned(), Some(value.to_owned())));
    }
    Ok(true)
}

fn is_used_after_assignment(name: &str, line: &str) -> bool {
    let Some((_, from_value)) = line.split_once(&format!("{name}=")) else { return false };
    let Some((_, later)) = from_value.split_once([';', '&', '\n']) else { return false };
    later.contains(&format!("${name}")) || later.contains(&format!("${{{name}"))
}

fn is_step(words: &[String]) -> bool {
    let inner = without_launchers(Invocation::new(words, Path::new("")));
    inner.words.first().is_some_and(|program| is_step_program(program))
}

fn needs_a_shell(line: &str, reason: &str) -> Problem {
    Problem::unusable(
        format!("the command after -- is a line of shell that {reason}"),
        "pass the line to --build, which runs it in a shell and finds the step that fails",
    )
    .with("line", line)
}

/// Which word names the standard input as a source.
fn standard_input_position(words: &[String]) -> Option<usize> {
    (1..words.len()).find(|&index| {
        let is_output = matches!(words[index - 1].as_str(), "-o" | "--output-file" | "-MF");
        matches!(words[index].as_str(), "-" | "/dev/stdin") && !is_output
    })
}

/// Copies the standard input to a file in the scratch folder, since the source is read many times.
/// Returns the path of that file.
fn save_standard_input(invocation: &Invocation, position: usize) -> Result<String, Problem> {
    let mut trial = invocation.clone();
    trial.words[position] = "./stdin".to_owned();
    let Some(source) = command_of(trial)?.sources().pop() else {
        return Err(source_needs_a_file("no -x says which language it is in"));
    };

    let unreadable = |error: std::io::Error| source_needs_a_file(&format!("it cannot be copied: {error}"));
    let mut contents = Vec::new();
    if !std::io::stdin().is_terminal() {
        std::io::stdin().take(limits::MAX_UNIT_BYTES + 1).read_to_end(&mut contents).map_err(unreadable)?;
    }
    if contents.is_empty() {
        return Err(source_needs_a_file("nothing comes from there"));
    }
    // The folder goes with the scratch folder that it lies in.
    let folder = process::temporary_folder().map_err(unreadable)?.keep();
    let path = folder.join(format!("stdin.{}", source.suffix()));
    std::fs::write(&path, contents).map_err(unreadable)?;
    Ok(text::from_os(path))
}

fn source_needs_a_file(reason: &str) -> Problem {
    Problem::unusable(
        format!("the command reads its source from the standard input, and {reason}"),
        "save the source to a file, and name that in place of the -",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `typed` is what follows `--`, as the user's own shell sees it.
    fn read(typed: &str) -> Result<Invocation, Problem> {
        without_shells(Invocation::new(shell_words::split(typed).unwrap(), Path::new("/")))
    }

    #[test]
    fn every_form_of_a_line_gives_the_same_command() {
        let forms = [
            r#""cd sub && A=1 nvcc -DS='a b' -c a.cu""#,
            r#"cd sub '&&' A=1 nvcc '-DS=a b' -c a.cu '2>&1' '|' tee log"#,
            r#"sh -c 'cd sub; export A=1; nvcc "-DS=a b" -c a.cu >log && ./a.out'"#,
            r#"env A=1 /bin/bash -eo pipefail -lc "mkdir -p sub && (cd sub && nvcc -DS=a\ b -c a.cu)""#,
            r#""timeout 9 sh -c 'cd sub && env A=1 ccache nvcc -DS=\"a b\" \$(echo -c) a.cu'""#,
        ];
        for typed in forms {
            let step = read(typed).unwrap();
            assert_eq!(step.words, ["nvcc", "-DS=a b", "-c", "a.cu"], "{typed}");
            assert_eq!(step.directory, Path::new("/sub"), "{typed}");
            assert_eq!(step.variable("A").as_deref(), Some("1"), "{typed}");
        }
    }

    #[test]
    fn plain_words_and_scripts_stay_as_they_are() {
        assert_eq!(read("nvcc '-DS=a && $b' a.cu").unwrap().words, ["nvcc", "-DS=a && $b", "a.cu"]);
        assert_eq!(read("sh compile.sh -c a.cu x").unwrap().words, ["sh", "compile.sh", "-c", "a.cu", "x"]);
        assert_eq!(read("sh compile.sh -c a.cu").unwrap().words, ["sh", "compile.sh", "-c", "a.cu"]);
        assert_eq!(read("'cd sub && ./mycc a.cu'").unwrap().directory, Path::new("/sub"));
    }

    #[test]
    fn a_line_that_needs_a_real_shell_is_sent_to_build() {
        let lines = [
            "'module load cuda && nvcc -c a.cu'",
            "'nvcc -c a.cu && nvcc -c b.cu'",
            "'F=-O3; nvcc $F -c a.cu'",
        ];
        for typed in lines {
            assert!(read(typed).unwrap_err().next.contains("--build"), "{typed}");
        }
        assert!(read("'export PATH=/cuda:$PATH && nvcc -c a.cu'").is_ok());
    }

    #[test]
    fn a_source_that_the_line_itself_feeds_in_must_be_saved_first() {
        for typed in ["'cat a.cu | clang -x cuda -c -'", "'clang -x cuda -c - <a.cu'"] {
            assert!(read(typed).unwrap_err().what.contains("standard input"), "{typed}");
        }
    }
}
