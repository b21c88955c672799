//! The user's command, read into options and inputs.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::flags::{Flag, Purpose};
use super::redirect::LINKER_OUTPUTS;
use super::{Dialect, Driver, Source, driver_of};
use crate::problem::Problem;
use crate::process::{Invocation, tool_name};
use crate::text;

/// Variables through which drivers take options. They are folded into the command, and unset.
pub const FLAG_VARIABLES: [&str; 8] = [
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "NVCC_CCBIN",
    "PTXAS_FLAGS",
    "NVVM_FLAGS",
    "CUDAFE_FLAGS",
    "NVLINK_FLAGS",
    "CCC_OVERRIDE_OPTIONS",
];

const MAX_OPTIONS_FILES: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
pub struct Command {
    #[serde(with = "super::contract::by_name")]
    pub driver: &'static dyn Driver,
    /// Absolute, with links unresolved: drivers go by the path that started them.
    #[serde(with = "crate::stored_as::path")]
    pub program: PathBuf,
    #[serde(with = "crate::stored_as::path")]
    pub directory: PathBuf,
    /// Changes to offrepro's own environment.
    pub environment: Vec<(String, Option<String>)>,
    /// Options and inputs, in their order.
    pub flags: Vec<Flag>,
}

impl Command {
    /// The first word is the program's full path.
    pub fn parse(invocation: Invocation) -> Result<Self, Problem> {
        let (program, arguments) = (&invocation.words[0], invocation.words[1..].to_vec());
        let driver = driver_of(program);
        let words = driver.with_variables(arguments, &|name| invocation.variable(name).unwrap_or_default());
        let (program, Invocation { directory, environment, .. }) = (text::to_path(program), invocation);
        let mut command = Self { driver, program, directory, environment, flags: Vec::new() };
        command.add(words, &mut 0)?;
        Ok(command)
    }

    pub fn name(&self) -> String {
        text::from_os(self.program.file_name().unwrap_or_default())
    }

    /// A script that is run beside a copy of the source, and given no argument.
    pub fn for_script(script: &Path, source: &Path, directory: &Path) -> Self {
        let name = text::from_os(source.strip_prefix(directory).unwrap_or(source));
        let (program, directory) = (script.to_owned(), directory.to_owned());
        Self {
            driver: &super::script::Script,
            program,
            directory,
            environment: Vec::new(),
            flags: vec![Flag::input(name)],
        }
    }

    pub fn is_script(&self) -> bool {
        self.driver.name() == "script"
    }

    pub fn sources(&self) -> Vec<Source> {
        let form = self.flags.iter().rev().find_map(|flag| match flag.name.as_str() {
            "-ffixed-form" | "-Mfixed" | "-fixed" => Some(Dialect::FixedFortran),
            "-ffree-form" | "-Mfree" | "-Mfreeform" | "-free" => Some(Dialect::FreeFortran),
            _ => None,
        });
        // nvcc's `-x` holds for the inputs before it too.
        let mut chosen =
            self.flag("-x").filter(|_| self.driver.traits().language_option_is_global).map(Flag::value);
        let mut sources = Vec::new();
        for flag in &self.flags {
            if flag.purpose == Purpose::Language {
                chosen = Some(flag.value());
            }
            let is_binary = || [".o", ".a", ".so", ".cubin"].iter().any(|suffix| flag.name.ends_with(suffix));
            let dialect = match chosen.and_then(Dialect::named).filter(|_| !is_binary()) {
                _ if flag.purpose != Purpose::Input => None,
                _ if tool_name(&self.name()) == "ptxas" => Some(Dialect::Ptx),
                None => Dialect::of_file(&flag.name).or(self.is_script().then_some(Dialect::Cpp)),
                named => named,
            };
            let dialect =
                dialect.map(|it| form.filter(|form| form.language() == it.language()).unwrap_or(it));
            sources.extend(dialect.map(|dialect| Source { name: flag.name.clone(), dialect }));
        }
        sources
    }

    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.of_purpose(&[Purpose::Input]).map(|flag| flag.name.as_str())
    }

    pub fn links(&self) -> bool {
        self.of_purpose(&[Purpose::Phase]).all(is_link_phase)
    }

    pub fn path_of(&self, input: &str) -> PathBuf {
        self.directory.join(text::to_path(input))
    }

    /// The folders that are searched for headers and modules, in order.
    pub fn search_path(&self) -> Vec<PathBuf> {
        let names = ["-iquote", "-I", "-J", "-isystem", "-idirafter", "-fintrinsic-modules-path"];
        let values = names.into_iter().flat_map(|name| self.values_of(name));
        let separator = if self.driver.traits().takes_comma_lists { ',' } else { '\0' };
        values.flat_map(|value| value.split(separator)).map(|folder| self.path_of(folder)).collect()
    }

    pub fn values_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.flags
            .iter()
            .filter(move |flag| flag.name == name && flag.purpose != Purpose::Input)
            .map(Flag::value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.values_of(name).next().is_some()
    }

    /// The same command for one file. If that leaves out other inputs, it links nothing.
    pub fn with_source(&self, old: &Source, new: &str) -> Self {
        let mut command = self.clone();
        command.flags.retain(|flag| flag.purpose != Purpose::Input || flag.name == old.name);
        command
            .flags
            .iter_mut()
            .filter(|it| it.purpose == Purpose::Input)
            .for_each(|it| *it = Flag::input(new.into()));
        if self.links() && self.inputs().count() > 1 {
            command.flags.retain(|flag| flag.purpose != Purpose::Phase);
            command.flags.push(self.driver.options().parse_alone("-c".to_owned()));
        }
        command
    }

    /// A forced header is the user's code too, and may hold the trigger.
    pub fn without_forced_includes(mut self) -> Self {
        self.flags.retain(|flag| flag.name != "-include");
        self
    }

    pub fn words(&self) -> Vec<String> {
        let arguments = self.flags.iter().filter(|_| !self.is_script()).flat_map(|flag| &flag.words).cloned();
        std::iter::once(text::from_os(&self.program)).chain(arguments).collect()
    }

    pub(super) fn flag(&self, name: &str) -> Option<&Flag> {
        self.flags.iter().rfind(|flag| flag.name == name)
    }

    pub(super) fn of_purpose<'a>(&'a self, purposes: &'a [Purpose]) -> impl Iterator<Item = &'a Flag> {
        self.flags.iter().filter(|flag| purposes.contains(&flag.purpose))
    }

    pub(super) fn words_for<'a>(&'a self, purposes: &'a [Purpose]) -> impl Iterator<Item = String> + 'a {
        self.of_purpose(purposes).flat_map(|flag| flag.words.clone())
    }

    fn add(&mut self, words: Vec<String>, files_read: &mut usize) -> Result<(), Problem> {
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            if let Some(name) = word.strip_prefix('@') {
                self.add_file(name, files_read)?;
            } else if let Some(parts) = self.with_inputs_apart(&word) {
                self.add(parts, files_read)?;
            } else if word.starts_with('-') {
                match self.driver.options().parse(word, &mut words) {
                    flag if flag.purpose == Purpose::OptionsFile => {
                        flag.value().split(',').try_for_each(|name| self.add_file(name, files_read))?
                    }
                    flag => self.flags.push(flag),
                }
            } else if let Some(option) = self.takes_as_value(&word) {
                self.flags[option].words.push(word);
            } else {
                self.flags.push(Flag::input(word));
            }
        }
        Ok(())
    }

    /// A `-Wl,` list that hides objects or archives, as words of their own.
    fn with_inputs_apart(&self, word: &str) -> Option<Vec<String>> {
        let expanded = |part: &str| {
            let contents = part.strip_prefix('@').and_then(|name| text::read(&self.path_of(name)).ok());
            contents.map_or(vec![part.to_owned()], |it| split(&it))
        };
        let parts: Vec<String> = word.strip_prefix("-Wl,")?.split(',').flat_map(expanded).collect();
        let is_input = |at: usize| {
            let is_value = at > 0
                && (LINKER_OUTPUTS.contains(&parts[at - 1].as_str())
                    || parts[at - 1].ends_with("-exclude-libs"));
            !is_value
                && (parts[at].ends_with(".o") || parts[at].ends_with(".a"))
                && self.path_of(&parts[at]).is_file()
        };
        let spelled = |at: usize| if is_input(at) { parts[at].clone() } else { format!("-Wl,{}", parts[at]) };
        (0..parts.len()).any(is_input).then(|| (0..parts.len()).map(spelled).collect())
    }

    /// A word that looks like no file is the value of an option that the table lacks.
    fn takes_as_value(&self, word: &str) -> Option<usize> {
        let last = self.flags.last().filter(|it| it.purpose == Purpose::Code && it.value.is_none())?;
        let is_value = last.words.len() == 1 && !word.contains(['.', '/']) && !self.path_of(word).exists();
        is_value.then(|| self.flags.len() - 1)
    }

    fn add_file(&mut self, name: &str, files_read: &mut usize) -> Result<(), Problem> {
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
        self.add(split(&contents), files_read)
    }
}

impl std::fmt::Display for Command {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&text::shell_line(&self.words()))
    }
}

fn is_link_phase(flag: &Flag) -> bool {
    matches!(flag.name.as_str(), "-link" | "-dlink" | "-lib")
}

pub(super) fn split(options: &str) -> Vec<String> {
    let options = options.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    shell_words::split(&options).unwrap_or_else(|_| options.split_whitespace().map(String::from).collect())
}

/// The options that stand for `CPATH` and its kin.
pub(super) fn include_options(variable: &dyn Fn(&str) -> String) -> Vec<String> {
    let options = |(name, option): (&str, &str)| {
        let folders = variable(name);
        folders.split(':').filter(|it| !it.is_empty()).map(|it| format!("{option}{it}")).collect::<Vec<_>>()
    };
    [("CPATH", "-I"), ("CPLUS_INCLUDE_PATH", "-isystem"), ("C_INCLUDE_PATH", "-isystem")]
        .into_iter()
        .flat_map(options)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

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
                .map(|it| (it.name.clone(), it.dialect))
                .collect::<Vec<_>>()
        };
        assert_eq!(sources("nvcc a.cpp b.o -x cu"), [("a.cpp".to_owned(), Dialect::Cuda)]);
        assert_eq!(
            sources("clang++ -Xclang b.c -include c.c a.cpp -x hip d.cpp e.o"),
            [("a.cpp".to_owned(), Dialect::Cpp), ("d.cpp".to_owned(), Dialect::Hip)]
        );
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
