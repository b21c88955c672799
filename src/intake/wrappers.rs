//! Gets from a wrapper, such as `mpicxx` or `nvcc_wrapper`, to the compiler behind it.
//!
//! Unlike a launcher, a wrapper makes up a command of its own. We learn that command by watching the
//! wrapper run or, where ptrace is denied, by asking the wrapper to print it.

use super::capture;
use super::launchers::without_launchers;
use super::paths::is_same_file;
use super::resolve::command_of;
use crate::driver::{Command, driver_of};
use crate::process::{self, Invocation, Limits, Process, Run, tool_name};
use crate::text;

/// How many wrappers, one inside the other, are asked for their command.
const MAX_NESTING: usize = 6;

/// Variables that shells, make and our questions set. They are no part of a command.
const INCIDENTAL_VARIABLES: [&str; 12] = [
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
    "HIPCC_VERBOSE",
];

/// The command of a known driver that the wrapper `command` came to, however deep wrappers nest.
///
/// `run` is a run of the wrapper, and `started` is how that run was started. `None` if `command` is
/// no wrapper, or the inner command reads none of its inputs.
pub fn inner_command(command: &Command, started: &Invocation, run: &Run) -> Option<Command> {
    let invocation = if run.is_traced { seen_in_run(command, started, run)? } else { asked_for(started)? };
    let inner = command_of(invocation).ok()?;
    let is_outer_input = |name: &str| {
        let path = inner.path_of(name);
        command.inputs().any(|input| is_same_file(&command.path_of(input), &path))
    };
    let shares_an_input = inner.inputs().any(is_outer_input);
    if shares_an_input { Some(inner) } else { None }
}

/// How a watched process was started, with its environment given as changes to offrepro's own.
pub(super) fn as_started(process: &Process) -> Invocation {
    let variables = &process.details.environment;
    let mut invocation = Invocation::new(&process.words, &process.details.directory);
    for (name, value) in variables {
        if invocation.variable(name).as_ref() != Some(value) {
            invocation.environment.push((name.clone(), Some(value.clone())));
        }
    }
    // A build may also remove variables, as Bazel does with `env -`.
    for (name, _) in std::env::vars_os() {
        let name = text::from_os(name);
        if !variables.iter().any(|(kept, _)| *kept == name) {
            invocation.environment.push((name, None));
        }
    }
    without_incidental_variables(invocation)
}

fn without_incidental_variables(mut invocation: Invocation) -> Invocation {
    let is_incidental = |name: &str| {
        INCIDENTAL_VARIABLES.contains(&name)
            || capture::VARIABLES.contains(&name)
            || process::is_own_variable(name)
    };
    invocation.environment.retain(|(name, _)| !is_incidental(name));
    invocation
}

fn seen_in_run(command: &Command, started: &Invocation, run: &Run) -> Option<Invocation> {
    // A driver ends after the tools that it starts, so the last one to end is the outermost.
    let driver = run.processes.iter().rfind(|process| is_driver_for(command, process))?;
    let is_what_was_started =
        driver.words[1..] == started.words[1..] && driver.name() == tool_name(&started.words[0]);
    if is_what_was_started { None } else { Some(as_started(driver)) }
}

/// Whether a process is a known driver that was given one of the command's inputs.
fn is_driver_for(command: &Command, process: &Process) -> bool {
    // clang and flang start themselves again as their own front end.
    let is_front_end = process.words.get(1).is_some_and(|word| word.starts_with("-cc1") || word == "-fc1");
    let is_given = |input: &str| process.words.iter().any(|word| word.ends_with(text::file_name(input)));
    driver_of(process.name()).traits().is_known && !is_front_end && command.inputs().any(is_given)
}

/// Asks each wrapper in turn, until a command is reached that cannot be asked.
fn asked_for(started: &Invocation) -> Option<Invocation> {
    let mut innermost = ask_wrapper(started)?;
    for _ in 1..MAX_NESTING {
        match ask_wrapper(&innermost) {
            Some(inner) => innermost = inner,
            None => break,
        }
    }
    Some(without_incidental_variables(innermost))
}

/// The command that one wrapper says it would run.
fn ask_wrapper(wrapper: &Invocation) -> Option<Invocation> {
    let name = text::file_name(wrapper.words.first()?);
    let line = if name.starts_with("mpi") {
        // Open MPI takes the first option, and MPICH the second.
        answer_to("--showme", wrapper).or_else(|| answer_to("-show", wrapper))?
    } else if name.starts_with("nvcc_wrapper") {
        answer_to("--show", wrapper)?
    } else if name.starts_with("hipcc") {
        announced_by_hipcc(wrapper)?
    } else {
        return None;
    };
    // nvcc_wrapper may add a second command, which writes the dependencies.
    let words = shell_words::split(&line).ok()?.into_iter().take_while(|word| word != "&&").collect();
    Some(without_launchers(Invocation { words, ..wrapper.clone() }))
}

fn answer_to(option: &str, wrapper: &Invocation) -> Option<String> {
    let mut asking = wrapper.clone();
    asking.words.insert(1, option.to_owned());
    let run = process::run(&asking, &Limits::default()).ok().filter(Run::succeeded)?;
    run.output.lines().last().map(String::from)
}

/// hipcc prints its command and then runs it, so it fails as the build does. Older releases ignore
/// the option `--hipcc-verbose`, but obey this variable.
fn announced_by_hipcc(wrapper: &Invocation) -> Option<String> {
    let asking = wrapper.clone().with_variable("HIPCC_VERBOSE", "1");
    let run = process::run(&asking, &Limits::default()).ok()?;
    run.output.lines().find_map(|line| line.strip_prefix("hipcc-cmd: ")).map(String::from)
}
