//! Reads the words of the user's command into a `Command`, with the options of its variables and files.

use super::command::Command;
use super::flags::{Flag, Purpose, starts_with_any};
use super::forwarded::with_preprocessor_options_unwrapped;
use super::registry::driver_of;
use super::side_effects::LINKER_OUTPUTS;
use super::variables::split;
use crate::problem::Problem;
use crate::process::Invocation;
use crate::text;

/// A command that reads more files of options than this is taken to read them in a circle.
const MAX_OPTIONS_FILES: usize = 64;

impl Command {
    /// The first word must be the program's full path.
    pub fn parse(invocation: Invocation) -> Result<Self, Problem> {
        let program = &invocation.words[0];
        let driver = driver_of(program);
        let variables = |name: &str| invocation.variable(name).unwrap_or_default();
        let arguments = driver.with_variables(invocation.words[1..].to_vec(), &variables);
        let command = Self {
            driver,
            program: text::to_path(program),
            directory: invocation.directory,
            environment: invocation.environment,
            flags: Vec::new(),
        };
        let mut parser = Parser { command, files_read: 0 };
        parser.read_words(arguments)?;
        let mut command = parser.command;
        command.flags = with_preprocessor_options_unwrapped(&command.flags);
        command.flags = with_file_values_attached(&command);
        Ok(command)
    }
}

struct Parser {
    /// The command as far as it has been read.
    command: Command,
    files_read: usize,
}

impl Parser {
    fn read_words(&mut self, words: Vec<String>) -> Result<(), Problem> {
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            if let Some(name) = word.strip_prefix('@') {
                self.read_file(name)?;
            } else if let Some(parts) = self.split_linker_list(&word) {
                self.read_words(parts)?;
            } else if word.starts_with('-') {
                let flag = self.command.driver.options().parse(word, &mut words);
                self.add_option(flag)?;
            } else {
                self.add_input_or_value(word);
            }
        }
        Ok(())
    }

    fn read_file(&mut self, name: &str) -> Result<(), Problem> {
        let path = self.command.path_of(name);
        let unreadable = |reason: String| {
            Problem::unusable(
                format!("cannot read the options file {}: {reason}", path.display()),
                "configure the project again, or give the command after --",
            )
        };
        self.files_read += 1;
        if self.files_read > MAX_OPTIONS_FILES {
            return Err(unreadable("it includes itself".to_owned()));
        }
        let contents = text::read_without_mark(&path).map_err(|error| unreadable(error.to_string()))?;
        self.read_words(split(&contents))
    }

    fn add_option(&mut self, flag: Flag) -> Result<(), Problem> {
        if flag.purpose != Purpose::OptionsFile {
            self.command.flags.push(flag);
            return Ok(());
        }
        for name in flag.value().split(',') {
            self.read_file(name)?;
        }
        Ok(())
    }

    /// A word that does not look like a file is the value of the option before it, which the table lacks.
    fn add_input_or_value(&mut self, word: String) {
        let looks_like_file = word.contains(['.', '/']) || self.command.path_of(&word).exists();
        match self.command.flags.last_mut() {
            Some(option) if !looks_like_file && may_take_value(option) => option.words.push(word),
            _ => self.command.flags.push(Flag::input(word)),
        }
    }

    /// Splits a `-Wl,` list that holds objects or archives, so that each becomes an input of its own.
    /// Returns `None` for any other word.
    fn split_linker_list(&self, word: &str) -> Option<Vec<String>> {
        let list = word.strip_prefix("-Wl,")?;
        let parts: Vec<String> = list.split(',').flat_map(|part| self.expand_linker_file(part)).collect();
        let mut words = Vec::new();
        let mut has_input = false;
        let mut is_value = false;
        for part in &parts {
            let is_object_or_archive = part.ends_with(".o") || part.ends_with(".a");
            if !is_value && is_object_or_archive && self.command.path_of(part).is_file() {
                has_input = true;
                words.push(part.clone());
            } else {
                words.push(format!("-Wl,{part}"));
            }
            is_value = LINKER_OUTPUTS.contains(&part.as_str()) || part.ends_with("-exclude-libs");
        }
        has_input.then_some(words)
    }

    /// The linker reads files of options too. A word that names none that can be read stays as it is.
    fn expand_linker_file(&self, part: &str) -> Vec<String> {
        if let Some(name) = part.strip_prefix('@')
            && let Ok(contents) = text::read_without_mark(&self.command.path_of(name))
        {
            return split(&contents);
        }
        vec![part.to_owned()]
    }
}

/// Gives an option that the table lacks the path after it, where that path cannot be an input: it is a
/// folder, or the command only compiles and the path is no source and no object.
fn with_file_values_attached(command: &Command) -> Vec<Flag> {
    let sources = command.sources();
    let only_compiles = !command.links() && !sources.is_empty();
    let cannot_be_input = |word: &str| {
        let is_source = sources.iter().any(|source| source.name == word);
        let is_for_other_tool = [".o", ".a", ".so", ".s", ".S"].iter().any(|suffix| word.ends_with(suffix));
        command.path_of(word).is_dir() || (only_compiles && !is_source && !is_for_other_tool)
    };
    let mut flags: Vec<Flag> = Vec::new();
    for flag in &command.flags {
        match flags.last_mut() {
            Some(option)
                if flag.purpose == Purpose::Input && may_take_path(option) && cannot_be_input(&flag.name) =>
            {
                option.words.push(flag.name.clone());
            }
            _ => flags.push(flag.clone()),
        }
    }
    flags
}

/// The options of these large families hold any value in the same word.
fn may_take_path(option: &Flag) -> bool {
    may_take_value(option) && !starts_with_any(&option.name, &["-O", "-g", "-f", "-W", "-m"])
}

fn may_take_value(option: &Flag) -> bool {
    option.purpose == Purpose::Code && option.value.is_none() && option.words.len() == 1
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::driver::source::Dialect;

    fn parse(line: &str, directory: &Path) -> Command {
        Command::parse(Invocation::new(split(line), directory)).unwrap()
    }

    fn redirected(line: &str) -> String {
        parse(line, Path::new("/")).redirected(Path::new("/s")).words.join(" ")
    }

    #[test]
    fn nothing_is_written_to_the_users_folders() {
        let line = "nvcc -MD -MT a.o -MF deps/a.d -I inc --keep --keep-dir=k -Xcompiler -Wall,-MF -Xcompiler b.d \
                    -Wp,-MD,c.d -t4 -lineinfo -x cu -c a.cpp -o a.o";
        assert_eq!(
            redirected(line),
            "nvcc -I inc -Xcompiler=-Wall -lineinfo -x cu -c a.cpp -o /s/output --keep --keep-dir /s -v"
        );
        assert_eq!(
            redirected("gfortran -Jmod -MD -save-temps -c a.f90 -oa.o"),
            "gfortran -J /s -Imod -c a.f90 -o /s/output"
        );
        assert_eq!(
            redirected(
                "g++ a.o -Xlinker -Map=x -Xlinker -Map -Xlinker y -Wl,-z,now,--out-implib,z -Wl,-Map -Wl,w"
            ),
            "g++ a.o -Wl,-z,now -o /s/output"
        );
        assert_eq!(redirected("gfortran -c a.f90"), "gfortran -c a.f90 -o /s/output -J /s");
        assert_eq!(redirected("ptxas --gpu-name sm_90 k.s"), "ptxas --gpu-name sm_90 k.s -o /s/output");
    }

    #[test]
    fn tells_sources_from_values_and_objects() {
        let sources = |line| {
            parse(line, Path::new("/"))
                .sources()
                .iter()
                .map(|source| (source.name.clone(), source.dialect))
                .collect::<Vec<_>>()
        };
        assert_eq!(sources("nvcc a.cpp b.o -x cu"), [("a.cpp".to_owned(), Dialect::Cuda)]);
        assert_eq!(
            sources("clang++ -Xclang b.c -include c.c a.cpp -x hip d.cpp e.o"),
            [("a.cpp".to_owned(), Dialect::Cpp), ("d.cpp".to_owned(), Dialect::Hip)]
        );
        assert_eq!(sources("flang -x cuda a.f90"), [("a.f90".to_owned(), Dialect::FreeFortran)]);
        assert_eq!(sources("gfortran -ffree-form a.f"), [("a.f".to_owned(), Dialect::FreeFortran)]);
    }

    #[test]
    fn expands_nested_options_files() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.rsp"), "-I\"my dir\"\r\n@b.rsp\r\n").unwrap();
        std::fs::write(folder.path().join("b.rsp"), "-DX=1").unwrap();
        for line in ["nvcc --options-file a.rsp", "g++ @a.rsp"] {
            assert_eq!(parse(line, folder.path()).words()[1..], ["-Imy dir", "-DX=1"]);
        }
    }
}
