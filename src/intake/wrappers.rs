//! Gets from a wrapper to the compiler behind it.

use super::database::is_same_file;
use super::lookup::command_of;
use crate::driver::{Command, driver_of};
use crate::process::{self, Invocation, Limits, Process, Run, tool_name};
use crate::text;

/// Programs that only cache, time or forward a compile, and the shell's words before a command.
const LAUNCHERS: [&str; 15] = [
    "ccache", "sccache", "distcc", "icecc", "time", "command", "nice", "nohup", "stdbuf", "exec", "if",
    "then", "else", "do", "{",
];
/// How wrappers, by the start of their name, are asked for their command.
const QUESTIONS: [(&str, &[&str]); 3] =
    [("mpi", &["--showme", "-show"]), ("nvcc_wrapper", &["--show"]), ("hipcc", &["--hipcc-verbose=1"])];
const MAX_NESTING: usize = 6;
/// Shells, make and offrepro set these.
const INCIDENTAL: [&str; 11] = [
    "_",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "VERBOSE",
    "MAKEFLAGS",
    "MAKELEVEL",
    "MFLAGS",
    "MAKEOVERRIDES",
    "MAKE_TERMOUT",
    "MAKE_TERMERR",
];

/// Takes `ccache`, `env`, `NAME=value` and their kin off the front.
pub fn without_launchers(mut invocation: Invocation) -> Invocation {
    let mut words = std::mem::take(&mut invocation.words).into_iter().peekable();
    let mut is_in_env = false;
    while let Some(word) = words.next() {
        let is_name =
            |name: &str| !name.is_empty() && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
        match (text::file_name(&word), word.split_once('=')) {
            (_, Some((name, value))) if is_name(name) => {
                invocation.environment.push((name.into(), Some(value.into())))
            }
            (_, Some(("--unset", name))) if is_in_env => invocation.environment.push((name.into(), None)),
            ("-u", _) if is_in_env => invocation.environment.extend(words.next().map(|name| (name, None))),
            ("-C", _) if is_in_env => invocation.directory.extend(words.next().map(|it| text::to_path(&it))),
            ("--" | "-i", _) if is_in_env => {}
            ("env", _) => is_in_env = true,
            ("cmake", _) if words.next_if(|it| it == "-E").is_some() => {}
            (name, _) if LAUNCHERS.contains(&name) => {
                while let Some(option) = words.next_if(|it| it.starts_with('-')) {
                    words.next_if(|_| matches!(option.as_str(), "-n" | "-o" | "-e" | "-i" | "-f"));
                }
            }
            _ => {
                invocation.words = std::iter::once(word).chain(words).collect();
                break;
            }
        }
    }
    invocation
}

/// The command of a known driver that `command` came to in `run`, however deep the wrappers nest.
/// `started` is what the run was given.
pub fn inner_command(command: &Command, started: &Invocation, run: &Run) -> Option<Command> {
    let inner = match run.is_traced {
        true => watched(command, started, run)?,
        false => asked(started)?,
    };
    let has_same_input = |inner: &Command| {
        let is_given =
            |name: &str| command.inputs().any(|it| is_same_file(&command.path_of(it), &inner.path_of(name)));
        inner.inputs().any(is_given)
    };
    command_of(inner).ok().filter(has_same_input)
}

/// A driver ends after the tools that it starts, so the last one is the outermost.
fn watched(command: &Command, started: &Invocation, run: &Run) -> Option<Invocation> {
    let is_driver = |it: &&Process| {
        let is_own_stage = it.words.get(1).is_some_and(|word| word.starts_with("-cc1") || word == "-fc1");
        let names_input = || {
            command.inputs().any(|input| it.words.iter().any(|word| word.ends_with(text::file_name(input))))
        };
        driver_of(it.name()).name() != "generic" && !is_own_stage && names_input()
    };
    let process = run.processes.iter().rfind(is_driver)?;
    let is_other = process.words[1..] != started.words[1..] || process.name() != tool_name(&started.words[0]);
    is_other.then(|| as_started(process))
}

/// With the variables that it had and offrepro has not.
pub(super) fn as_started(process: &Process) -> Invocation {
    let is_changed = |(name, value): &&(String, String)| {
        !INCIDENTAL.contains(&name.as_str())
            && !process::is_own_variable(name)
            && std::env::var_os(name).map(text::from_os).as_ref() != Some(value)
    };
    let changed = process.details.environment.iter().filter(is_changed);
    Invocation {
        words: process.words.clone(),
        directory: process.details.directory.clone(),
        environment: changed.map(|(name, value)| (name.clone(), Some(value.clone()))).collect(),
    }
}

fn asked(started: &Invocation) -> Option<Invocation> {
    let answer = |wrapper: &Invocation| {
        let name = text::file_name(wrapper.words.first()?);
        let (_, questions) = QUESTIONS.iter().find(|(start, _)| name.starts_with(start))?;
        questions.iter().find_map(|&question| {
            let mut asking = wrapper.clone();
            asking.words.insert(1, question.to_owned());
            let run = process::run(&asking, &Limits::default()).ok()?;
            let announced = run.output.lines().find_map(|line| line.strip_prefix("hipcc-cmd: "));
            let line = announced.or(run.output.lines().last().filter(|_| run.succeeded()))?;
            let words = shell_words::split(line).ok()?.into_iter().take_while(|word| word != "&&").collect();
            Some(without_launchers(Invocation { words, ..wrapper.clone() }))
        })
    };
    let mut inner = std::iter::successors(answer(started), answer).take(MAX_NESTING).last()?;
    inner
        .environment
        .retain(|(name, _)| !INCIDENTAL.contains(&name.as_str()) && !process::is_own_variable(name));
    Some(inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_launchers_leave_their_variables_and_folder() {
        let line = "A=1 cmake -E env --unset=B /usr/bin/env -C sub -u C D=x=y nice -n 10 time -p stdbuf -oL ccache sccache nvcc -DE=1 env";
        let stripped = without_launchers(Invocation::new(line.split(' '), "/top".as_ref()));
        assert_eq!(
            (stripped.words.join(" ").as_str(), stripped.directory.to_str()),
            ("nvcc -DE=1 env", Some("/top/sub"))
        );
        let variables: Vec<_> =
            stripped.environment.iter().map(|(name, value)| (name.as_str(), value.as_deref())).collect();
        assert_eq!(variables, [("A", Some("1")), ("B", None), ("C", None), ("D", Some("x=y"))]);
    }
}
