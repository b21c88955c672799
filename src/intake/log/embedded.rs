//! Finds a shell command inside a line of a log, whatever stands before it.
//!
//! There is no end to the forms of time stamps, labels and prompts, so none is listed here. Instead
//! we look for a word with which a command of interest can start, such as `cd`, `ccache` or `nvcc`,
//! and check that the rest of the line really reads as such a command.

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::intake::launchers::is_launcher;
use crate::intake::programs::is_step_program;
use crate::intake::shell;
use crate::intake::step::{RecordedStep, Substitutions};
use crate::process::Invocation;
use crate::text;

/// Each try reads the rest of the line, so their number is bounded.
const MAX_TRIES: usize = 32;
/// What follows one of these words is not run as it stands. libtool prints the real command on a
/// later line, `checking` starts the lines of `configure`, `#$` those in which nvcc lists its own
/// steps, and `//` a comment in quoted source.
const MENTIONING_WORDS: [&str; 6] = ["echo", "printf", "libtool", "checking", "#$", "//"];
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// The part of a line that is shell.
pub struct Embedded<'a> {
    /// All that stands before it.
    pub margin: &'a str,
    /// What each of its commands does, in order.
    pub actions: Vec<Action>,
}

/// What one command means for the build.
pub enum Action {
    ChangeFolder(String),
    SetVariable {
        name: String,
        value: String,
    },
    /// CMake keeps the commands of a link in the file with this name.
    RunLinkScript(String),
    /// The step's directory is relative to the folder that the line runs in.
    Step(RecordedStep),
    /// The command only prints or describes another.
    Mention,
    Other,
}

impl Embedded<'_> {
    /// Whether it follows a shell's prompt, or the `+` of `sh -x`.
    pub fn is_typed(&self) -> bool {
        let is_prompt =
            |word: &str| word.ends_with(['$', '#', '%', '❯', '➜']) || word.chars().all(|sign| sign == '+');
        self.margin.split_whitespace().any(is_prompt)
    }
}

/// The first command of interest in a line, with those that follow it.
pub fn find(line: &str) -> Option<Embedded<'_>> {
    // A word starts after a space or a separator. A path is one word even if it holds brackets, and a
    // quote is a word of its own.
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        let path = r"[/~.](?:\\.|[^\s;&|:>])*";
        let other = r#"(?:\\.|[^\s;&|:>,\[\](){}\p{So}"'`])+"#;
        Regex::new(&format!(r#"["'`]|{path}|{other}"#)).expect("valid")
    });
    let starts = WORD.find_iter(line).filter(|word| may_start_command(word.as_str(), &line[word.start()..]));
    for start in starts.take(MAX_TRIES) {
        let (margin, rest) = line.split_at(start.start());
        if let Some(actions) = read_at(margin, rest) {
            return Some(Embedded { margin, actions });
        }
    }
    None
}

/// A quick test that spares nearly all words from being tried. `rest` is the line from `word` on.
fn may_start_command(word: &str, rest: &str) -> bool {
    let Some(after_quote) = rest.strip_prefix(QUOTES) else {
        let is_expansion = word.starts_with('$') && !rest[1..].starts_with(char::is_whitespace);
        return is_expansion || is_first_word(word);
    };
    // The quotes may be around the program alone, or around a whole command.
    let quoted = after_quote.split(QUOTES).next().unwrap_or_default();
    is_first_word(quoted) || quoted.split(' ').next().is_some_and(is_first_word)
}

fn is_first_word(word: &str) -> bool {
    if word.starts_with('-') {
        return false;
    }
    matches!(word, "cd" | "pushd" | "export")
        || shell::assignment(word).is_some()
        || is_mentioning(word)
        || is_launcher(word)
        || is_step_program(word)
}

fn is_mentioning(word: &str) -> bool {
    MENTIONING_WORDS.contains(&word) || MENTIONING_WORDS.contains(&text::file_name(word))
}

/// Reads `rest` as shell, if it starts with a command of interest.
fn read_at(margin: &str, rest: &str) -> Option<Vec<Action>> {
    if rest.starts_with("#$") {
        return Some(vec![Action::Mention]);
    }
    if margin.ends_with('[')
        && let Some(words) = python_list(rest)
    {
        return read_shell(&words, margin);
    }
    let word_before = margin.split_whitespace().next_back().unwrap_or_default();
    let is_option_value = takes_value(word_before) && !rest.starts_with("echo ");
    if !is_option_value
        && !rest.starts_with('`')
        && let Some(actions) = read_shell(without_trailer(rest), margin)
    {
        return Some(actions);
    }
    // The whole command may be in quotes, as after `sh -c`, in a message, or in JSON.
    let actions = read_shell(&inside_quotes(rest)?, "")?;
    let has_step = actions.iter().any(|action| matches!(action, Action::Step(_)));
    if has_step { Some(actions) } else { None }
}

/// Whether a word may be an option whose value is the next word, as in `-ccbin g++` and `-x c++`.
fn takes_value(word: &str) -> bool {
    static OPTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^--?[A-Za-z](?:[\w-]*\w)?$").expect("valid"));
    OPTION.is_match(word)
}

/// Python reports a command as `['nvcc', '-c', 'a.cu']`. `rest` starts after the bracket.
fn python_list(rest: &str) -> Option<String> {
    let (items, _) = rest.split_once("']")?;
    Some(format!("{}'", items.replace("', '", "' '")))
}

/// Rust's cc crate goes on after the command that failed, in the same line.
fn without_trailer(text: &str) -> &str {
    text.split_once(" with args ").map_or(text, |(command, _)| command)
}

/// The text between the quote that `rest` starts with and the one that closes it.
fn inside_quotes(rest: &str) -> Option<Cow<'_, str>> {
    static DOUBLE_QUOTED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^"((?:\\.|[^"\\])*)""#).expect("valid"));
    if let Some(quoted) = DOUBLE_QUOTED.captures(rest) {
        let inner = quoted.get(1)?.as_str().trim_end_matches("\\n");
        return Some(inner.replace("\\\"", "\"").into());
    }
    // Messages do not escape the quotes inside a command, and older ones close a backquote with `'`.
    let (inner, _) = rest.strip_prefix(['\'', '`'])?.rsplit_once(['\'', '`'])?;
    Some(inner.into())
}

/// What the commands of `text` do. `None` unless the first of them is of interest.
fn read_shell(text: &str, margin: &str) -> Option<Vec<Action>> {
    let mut substituted = Vec::new();
    let commands = shell::commands(text, &mut |inner| {
        substituted.push(inner.to_owned());
        String::new()
    });
    let mut substitutions = None;
    if !substituted.is_empty() {
        let line: Arc<str> = text.into();
        substitutions =
            Some(Substitutions { texts: substituted.into(), line, command_index: 0, skipped_words: 0 });
    }

    let (first, later) = commands.split_first()?;
    let first_action = action_of(first, substitutions.clone());
    let is_of_interest = match &first_action {
        Action::Step(step) => !is_field_of_margin(&first[0]) && !is_prose(step, margin),
        Action::SetVariable { .. } => later.is_empty() || !is_field_of_margin(&first[0]),
        Action::Mention => {
            let is_in_column_of_margin = text.contains('\t');
            let is_in_substitution = margin.ends_with('`') || margin.ends_with("$(");
            !is_in_column_of_margin && !is_in_substitution
        }
        Action::Other => false,
        Action::ChangeFolder(_) | Action::RunLinkScript(_) => true,
    };
    if !is_of_interest {
        return None;
    }
    let mut actions = vec![first_action];
    for words in later {
        if let Some(substitutions) = &mut substitutions {
            substitutions.command_index += 1;
        }
        actions.push(action_behind_any_launcher(words, &substitutions));
    }
    Some(actions)
}

fn action_of(words: &[String], substitutions: Option<Substitutions>) -> Action {
    let variable = |word: &str| match shell::assignment(word) {
        Some((name, value)) => Action::SetVariable { name: name.to_owned(), value: value.to_owned() },
        None => Action::Other,
    };
    match words {
        [cd, folder] if cd == "cd" || cd == "pushd" => Action::ChangeFolder(folder.clone()),
        [export, assignment] if export == "export" => variable(assignment),
        [assignment] => variable(assignment),
        [cmake, _, tool, script, ..] if text::file_name(cmake) == "cmake" && tool == "cmake_link_script" => {
            Action::RunLinkScript(script.clone())
        }
        [program, ..] if is_mentioning(program) => Action::Mention,
        _ => match RecordedStep::with_substitutions(Invocation::new(words, Path::new("")), substitutions) {
            Some(step) if has_likely_first_argument(&step) => Action::Step(step),
            _ => Action::Other,
        },
    }
}

/// As `action_of`, but a step may also stand behind a launcher that we do not know.
fn action_behind_any_launcher(words: &[String], substitutions: &Option<Substitutions>) -> Action {
    let may_start = |&index: &usize| {
        let word = &words[index];
        index == 0 || is_mentioning(word) || (is_first_word(word) && !takes_value(&words[index - 1]))
    };
    for start in (0..words.len()).filter(may_start).take(MAX_TRIES) {
        let substitutions = substitutions.clone().map(|all| Substitutions { skipped_words: start, ..all });
        match action_of(&words[start..], substitutions) {
            Action::Other => {}
            action if start == 0 || matches!(action, Action::Step(_) | Action::Mention) => return action,
            _ => {}
        }
    }
    Action::Other
}

/// Tells `gcc -c a.c` from a label or a sentence that starts with a compiler's name, such as
/// `gcc 12 build: ...` or `nvcc failed on a.cu`.
fn has_likely_first_argument(step: &RecordedStep) -> bool {
    static OPTION_OR_FILE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^--?\w|^@|/|\.[A-Za-z]").expect("valid"));
    let mut arguments = step.arguments();
    let first = arguments.next().unwrap_or_default();
    if step.is_archiving() {
        // Its options need no dash, as in `ar rcs libx.a`.
        return OPTION_OR_FILE.is_match(first) || arguments.next().is_some_and(|name| name.ends_with(".a"));
    }
    let closes_label = first.ends_with([':', ',']) || (first.ends_with(']') && !first.contains('['));
    OPTION_OR_FILE.is_match(first) && !closes_label
}

/// Whether a word that looks like a variable is rather a field of a log, such as `level=info`.
fn is_field_of_margin(word: &str) -> bool {
    shell::assignment(word)
        .is_some_and(|(name, value)| name.contains(char::is_lowercase) || value.ends_with([']', ',']))
}

/// Whether a command without options is rather a note of progress, such as `building with nvcc a.cu`,
/// or the `CC a.o` of Automake's quiet rules.
fn is_prose(step: &RecordedStep, margin: &str) -> bool {
    let has_options = step.is_archiving() || step.arguments().any(|word| word.starts_with(['-', '@']));
    !has_options && (step.program() == "CC" || margin.trim_end().ends_with(char::is_lowercase))
}
