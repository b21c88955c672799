//! Turns the words of a command into a [`Command`] whose compiler has been found on this machine.

use std::path::{Path, PathBuf};

use super::launchers::without_launchers;
use crate::driver::{Command, Library, Toolkit};
use crate::problem::Problem;
use crate::process::Invocation;
use crate::text;

/// Takes off the launchers, finds the program, and reads its options.
pub fn command_of(invocation: Invocation) -> Result<Command, Problem> {
    let mut invocation = without_launchers(invocation);
    if !invocation.directory.is_dir() {
        return Err(Problem::unusable(
            format!("the build folder {} does not exist", invocation.directory.display()),
            "configure the project again, or give the command after --",
        ));
    }
    let program = find_program(&invocation)?;
    check_spack_environment(&program, &invocation)?;
    if let Some(library) = Library::of_file(&text::from_os(&program)) {
        library.host_program(&program)?;
    }
    invocation.words[0] = text::from_os(program);
    Command::parse(invocation)
}

/// The full path of the command's first word.
fn find_program(invocation: &Invocation) -> Result<PathBuf, Problem> {
    let Some(name) = invocation.words.first() else {
        return Err(Problem::unusable("the command names no compiler", "give the whole command after --"));
    };
    // A library's file need not be executable.
    let file = invocation.directory.join(text::to_path(name));
    if Library::of_file(name).is_some() && file.is_file() {
        return Ok(file);
    }
    let folders = text::to_os(&invocation.program_path());
    if let Ok(path) = which::which_in(text::to_os(name), Some(folders), &invocation.directory) {
        return Ok(invocation.directory.join(path));
    }
    if let Some(library) = Library::named(name) {
        return library.locate(invocation.variable("CUDA_HOME").map(|home| text::to_path(&home)).as_deref());
    }
    // A CUDA tool need not be on PATH if CUDA_HOME is set.
    if Toolkit::holds(name)
        && let Ok(toolkit) = Toolkit::from_environment(name)
    {
        return Ok(toolkit.tool(name));
    }
    Err(Problem::unusable(
        // A pasted name may hold a character that cannot be seen, such as a space that does not break.
        format!("cannot find the compiler '{}'", name.escape_debug()),
        "load its module, put it on PATH, or give its full path",
    ))
}

/// The compilers that a Spack log names are wrappers, which refuse to run without Spack's variables.
fn check_spack_environment(program: &Path, invocation: &Invocation) -> Result<(), Problem> {
    let path = text::from_os(program);
    let is_spacks_wrapper = path.contains("/lib/spack/env/") || path.contains("/libexec/spack/");
    if is_spacks_wrapper && invocation.variable("SPACK_SHORT_SPEC").is_none() {
        return Err(Problem::unusable(
            format!("{path} is Spack's compiler wrapper, which runs only in Spack's build environment"),
            "put `spack build-env SPEC --` before the offrepro command, with the spec that failed",
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spacks_wrapper_is_taken_only_with_spacks_variables() {
        let wrapper = Path::new("/opt/spack/lib/spack/env/gcc/g++");
        let outside = Invocation::default();
        assert!(check_spack_environment(wrapper, &outside).unwrap_err().next.contains("spack build-env"));
        assert!(check_spack_environment(Path::new("/opt/spack/gcc-12/bin/g++"), &outside).is_ok());
        assert!(check_spack_environment(wrapper, &outside.with_variable("SPACK_SHORT_SPEC", "zlib")).is_ok());
    }

    #[test]
    fn a_program_is_found_in_the_usual_folders_if_there_is_no_path() {
        let command = command_of(Invocation::new(["env", "-i", "sh", "a.c"], Path::new("/"))).unwrap();
        assert!(command.program.ends_with("bin/sh"));
    }
}
