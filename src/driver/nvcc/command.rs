//! The user's nvcc command, and safe ways to run it.

use std::path::{Path, PathBuf};

use super::Toolkit;
use super::flags::{Flag, Purpose, writes_files};
use crate::problem::Problem;
use crate::process::Invocation;
use crate::text;

/// Variables through which nvcc takes options. They are folded into the command, and unset.
pub const FLAG_VARIABLES: [&str; 4] =
    ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "PTXAS_FLAGS", "NVCC_CCBIN"];

const MAX_OPTIONS_FILES: usize = 64;

#[derive(Clone, Debug)]
pub struct Command {
    pub toolkit: Toolkit,
    pub directory: PathBuf,
    pub(super) flags: Vec<Flag>,
    inputs: Vec<String>,
}

impl Command {
    pub fn parse(toolkit: Toolkit, arguments: &[String], directory: &Path) -> Result<Self, Problem> {
        let [before, after, for_ptxas, host] =
            FLAG_VARIABLES.map(|name| std::env::var(name).unwrap_or_default());
        let mut words = [split(&before), arguments.to_vec(), split(&after)].concat();
        words.extend(split(&for_ptxas).iter().map(|option| format!("-Xptxas={option}")));
        let mut command =
            Self { toolkit, directory: directory.to_owned(), flags: Vec::new(), inputs: Vec::new() };
        command.add(words, &mut 0)?;
        if !host.is_empty() && command.flag("-ccbin").is_none() {
            command.flags.push(Flag::new("-ccbin", &host));
        }
        Ok(command)
    }

    /// The inputs that nvcc compiles as CUDA.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        let all_are_cuda = self.flag("-x").is_some_and(|flag| flag.value.as_deref() == Some("cu"));
        self.inputs.iter().map(String::as_str).filter(move |input| all_are_cuda || input.ends_with(".cu"))
    }

    pub fn path_of(&self, input: &str) -> PathBuf {
        self.directory.join(text::to_path(input))
    }

    /// The same command, compiling one other file and linking nothing.
    pub fn with_source(&self, source: &Path) -> Self {
        let mut flags = self.flags.clone();
        flags.retain(|flag| !matches!(flag.name.as_str(), "-link" | "-dlink" | "-lib"));
        if flags.iter().all(|flag| flag.purpose != Purpose::Phase) {
            flags.push(Flag::parse("-c".to_owned(), &mut std::iter::empty()));
        }
        Self { flags, inputs: vec![text::from_os(source)], ..self.clone() }
    }

    /// A forced header is the user's code too, and may hold the trigger.
    pub fn without_forced_includes(mut self) -> Self {
        self.flags.retain(|flag| flag.name != "-include");
        self
    }

    pub fn words(&self) -> Vec<String> {
        let flags = self.flags.iter().flat_map(|flag| &flag.words);
        std::iter::once(text::from_os(&self.toolkit.nvcc)).chain(flags.chain(&self.inputs).cloned()).collect()
    }

    /// Runs the command with all that it writes sent to `folder`, where its temporaries stay.
    pub fn redirected(&self, folder: &Path) -> Invocation {
        let target = text::from_os(folder);
        let mut words = vec![text::from_os(&self.toolkit.nvcc)];
        words.extend(self.harmless_flags().into_iter().flat_map(|flag| flag.words));
        words.extend(self.inputs.iter().cloned());
        let links = self.flags.iter().all(|flag| {
            flag.purpose != Purpose::Phase || matches!(flag.name.as_str(), "-link" | "-dlink" | "-lib")
        });
        words.extend(match links || self.inputs.len() == 1 {
            true => ["-o".to_owned(), format!("{target}/output")],
            false => ["-odir".to_owned(), target.clone()],
        });
        words.extend(["-v", "--keep", "--keep-dir", &target].map(String::from));
        without_flag_variables(Invocation::new(words, &self.directory)).with_variable("TMPDIR", folder)
    }

    pub(super) fn flag(&self, name: &str) -> Option<&Flag> {
        self.flags.iter().rfind(|flag| flag.name == name)
    }

    pub(super) fn harmless_flags(&self) -> Vec<Flag> {
        let mut kept = Vec::new();
        // An option and its file can be passed to the host compiler in two flags.
        let mut awaits_file = false;
        for flag in self.flags.iter().filter(|flag| flag.purpose != Purpose::SideEffect) {
            if flag.purpose != Purpose::Host {
                kept.push(flag.clone());
                continue;
            }
            let options: Vec<_> =
                flag.value.iter().flat_map(|value| value.trim_matches('"').split([',', ' '])).collect();
            let mut harmless = options.clone();
            harmless.retain(|option| {
                let is_file = std::mem::replace(
                    &mut awaits_file,
                    matches!(*option, "-MF" | "-MT" | "-MQ" | "-aux-info" | "-o"),
                );
                !is_file && !awaits_file && !writes_files(option)
            });
            if harmless == options {
                kept.push(flag.clone());
            } else if !harmless.is_empty() && !options.iter().any(|option| option.starts_with("-Wp")) {
                kept.push(Flag::new("-Xcompiler", &harmless.join(",")));
            }
        }
        kept
    }

    fn add(&mut self, words: Vec<String>, files_read: &mut usize) -> Result<(), Problem> {
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                self.inputs.push(word);
                continue;
            }
            let flag = Flag::parse(word, &mut words);
            if flag.purpose != Purpose::OptionsFile {
                self.flags.push(flag);
                continue;
            }
            for name in flag.value.unwrap_or_default().split(',') {
                *files_read += 1;
                let path = self.path_of(name);
                let unreadable = |reason: String| {
                    Problem::unusable(
                        format!("cannot read the options file {}: {reason}", path.display()),
                        "configure the project again, or give the command after --",
                    )
                };
                if *files_read > MAX_OPTIONS_FILES {
                    return Err(unreadable("it includes itself".to_owned()));
                }
                let contents = text::read(&path).map_err(|error| unreadable(error.to_string()))?;
                self.add(split(&contents), files_read)?;
            }
        }
        Ok(())
    }
}

impl std::fmt::Display for Command {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&text::shell_line(&self.words()))
    }
}

pub(super) fn without_flag_variables(mut invocation: Invocation) -> Invocation {
    invocation.environment.extend(FLAG_VARIABLES.map(|name| (name.to_owned(), None)));
    invocation
}

fn split(options: &str) -> Vec<String> {
    let options = options.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    shell_words::split(&options).unwrap_or_else(|_| options.split_whitespace().map(String::from).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str, directory: &Path) -> Command {
        Command::parse(Toolkit { nvcc: "nvcc".into() }, &split(line), directory).unwrap()
    }

    #[test]
    fn nothing_is_written_to_the_users_folders() {
        let line = "-MD -MT a.o -MF deps/a.d -I inc --keep --keep-dir=k -Xcompiler -Wall,-MF -Xcompiler b.d -Wp,-MD,c.d \
                    -t4 -lineinfo -x cu -c a.cpp -o a.o";
        let command = parse(line, Path::new("/"));
        assert_eq!(command.sources().collect::<Vec<_>>(), ["a.cpp"]);
        assert_eq!(
            command.redirected(Path::new("/s")).words.join(" "),
            "nvcc -I inc -Xcompiler=-Wall -lineinfo -x cu -c a.cpp -o /s/output -v --keep --keep-dir /s"
        );
    }

    #[test]
    fn expands_nested_options_files() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.rsp"), "-I\"my dir\"\r\n-optf b.rsp\r\n").unwrap();
        std::fs::write(folder.path().join("b.rsp"), "-DX=1").unwrap();
        let command = parse("--options-file a.rsp x.cu", folder.path());
        let values: Vec<_> =
            command.flags.iter().map(|flag| (flag.name.as_str(), flag.value.as_deref())).collect();
        assert_eq!(values, [("-I", Some("my dir")), ("-D", Some("X=1"))]);
    }
}
