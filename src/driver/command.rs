//! The user's command as a list of options and inputs, and the questions that can be asked of it.

use std::path::PathBuf;

use super::contract::Driver;
use super::flags::{Flag, Purpose, starts_with_any};
use super::source::{Dialect, Source};
use crate::process::tool_name;
use crate::text;

/// The options that name a folder of headers or modules, in the order in which they are searched.
const SEARCH_OPTIONS: [&str; 6] =
    ["-iquote", "-I", "-J", "-isystem", "-idirafter", "-fintrinsic-modules-path"];

/// An input with one of these suffixes is no source, whatever `-x` says.
const BINARY_SUFFIXES: [&str; 4] = [".o", ".a", ".so", ".cubin"];

/// One run of a driver in the user's build.
#[derive(Clone)]
pub struct Command {
    pub driver: &'static dyn Driver,
    /// An absolute path. Links are not resolved, because drivers act on the path that started them.
    pub program: PathBuf,
    pub directory: PathBuf,
    /// Changes to offrepro's own environment. `None` unsets a variable.
    pub environment: Vec<(String, Option<String>)>,
    /// Options and inputs, in their order.
    pub flags: Vec<Flag>,
}

impl Command {
    /// The program and its arguments.
    pub fn words(&self) -> Vec<String> {
        let mut words = vec![text::from_os(&self.program)];
        words.extend(self.flags.iter().flat_map(|flag| flag.words.clone()));
        words
    }

    /// The program's file name.
    pub fn name(&self) -> String {
        text::from_os(self.program.file_name().unwrap_or_default())
    }

    /// The inputs that the driver compiles, each with its language.
    pub fn sources(&self) -> Vec<Source> {
        let mut chosen_language = None;
        if self.driver.traits().language_option_is_global {
            chosen_language = self.flags.iter().rfind(|flag| flag.name == "-x").map(Flag::value);
        }
        let mut sources = Vec::new();
        for flag in &self.flags {
            if flag.purpose == Purpose::Language {
                chosen_language = Some(flag.value());
            } else if flag.purpose == Purpose::Input
                && let Some(dialect) = self.dialect_of(&flag.name, chosen_language)
            {
                sources.push(Source { name: flag.name.clone(), dialect: self.with_fortran_form(dialect) });
            }
        }
        sources
    }

    /// The sources, objects and libraries that are named as files.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.of_purpose(&[Purpose::Input]).map(|flag| flag.name.as_str())
    }

    /// Whether no option stops the driver before the link.
    pub fn links(&self) -> bool {
        self.of_purpose(&[Purpose::Phase])
            .all(|flag| matches!(flag.name.as_str(), "-link" | "-dlink" | "-lib"))
    }

    /// The file that a word of the command names.
    pub fn path_of(&self, input: &str) -> PathBuf {
        self.directory.join(text::to_path(input))
    }

    /// The folders that are searched for headers and modules, in order.
    pub fn search_path(&self) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for value in SEARCH_OPTIONS.into_iter().flat_map(|option| self.values_of(option)) {
            if self.driver.traits().takes_comma_lists {
                folders.extend(value.split(',').map(|folder| self.path_of(folder)));
            } else {
                folders.push(self.path_of(value));
            }
        }
        folders
    }

    /// The value of each use of an option, which is named by its usual spelling.
    pub fn values_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let uses = self.flags.iter().filter(move |flag| flag.name == name && flag.purpose != Purpose::Input);
        uses.map(Flag::value)
    }

    /// Whether the command has an option, which is named by its usual spelling.
    pub fn has(&self, name: &str) -> bool {
        self.values_of(name).next().is_some()
    }

    /// The same command with `new` in the place of `old`, and with no other input. If it had others,
    /// it can no longer link, and only compiles.
    pub fn with_source(&self, old: &Source, new: &str) -> Self {
        let mut command = self.clone();
        command.flags.retain(|flag| flag.purpose != Purpose::Input || flag.name == old.name);
        for flag in &mut command.flags {
            if flag.purpose == Purpose::Input {
                *flag = Flag::input(new.to_owned());
            }
        }
        if self.links() && self.inputs().count() > 1 {
            command.flags.retain(|flag| flag.purpose != Purpose::Phase);
            command.flags.push(self.driver.options().parse_alone("-c".to_owned()));
        }
        command
    }

    /// Leaves out each `-include`. Such a header is the user's code too, and may be what fails.
    pub fn without_forced_includes(mut self) -> Self {
        self.flags.retain(|flag| flag.name != "-include");
        self
    }

    pub(super) fn of_purpose<'a>(&'a self, purposes: &'a [Purpose]) -> impl Iterator<Item = &'a Flag> {
        self.flags.iter().filter(|flag| purposes.contains(&flag.purpose))
    }

    pub(super) fn words_for<'a>(&'a self, purposes: &'a [Purpose]) -> impl Iterator<Item = String> + 'a {
        self.of_purpose(purposes).flat_map(|flag| flag.words.clone())
    }

    /// The path that the last use of an option names.
    pub(super) fn path_in(&self, option: &str) -> Option<PathBuf> {
        Some(self.path_of(self.values_of(option).last()?))
    }

    /// Whether an option names a file or a folder, and so means nothing on another machine.
    pub(super) fn names_path(&self, option: &Flag) -> bool {
        if option.words.iter().any(|word| word.contains('/')) {
            return true;
        }
        // An architecture such as `sm_80` may well be the name of a build folder too.
        let is_folder =
            |word: &String| !starts_with_any(word, &["sm_", "gfx"]) && self.path_of(word).is_dir();
        if option.purpose == Purpose::Code && option.words[1..].iter().any(is_folder) {
            return true;
        }
        // A value without a dot is the name of a file only by chance.
        let mut parts = option.words.iter().flat_map(|word| word.split(['=', ',']));
        parts.any(|part| part.contains('.') && !part.starts_with('-') && self.path_of(part).is_file())
    }

    pub(super) fn has_fortran_source(&self) -> bool {
        self.sources().iter().any(|source| source.dialect.is_fortran())
    }

    /// The language of an input, or `None` if it is no source. `chosen_language` is the value of `-x`.
    fn dialect_of(&self, input: &str, chosen_language: Option<&str>) -> Option<Dialect> {
        // Drivers give the input of ptxas any suffix.
        if tool_name(&self.name()) == "ptxas" {
            return Some(Dialect::Ptx);
        }
        let by_suffix = Dialect::of_file(input);
        // For flang, `-x cuda` means CUDA Fortran.
        let is_cuda_fortran = chosen_language == Some("cuda") && by_suffix.is_some_and(Dialect::is_fortran);
        if is_cuda_fortran || BINARY_SUFFIXES.iter().any(|suffix| input.ends_with(suffix)) {
            return by_suffix;
        }
        chosen_language.and_then(Dialect::named).or(by_suffix)
    }

    /// An option can choose between Fortran's fixed and free form, whatever the suffix says.
    fn with_fortran_form(&self, dialect: Dialect) -> Dialect {
        if !dialect.is_fortran() {
            return dialect;
        }
        let chosen = self.flags.iter().rev().find_map(|flag| match flag.name.as_str() {
            "-ffixed-form" | "-Mfixed" | "-fixed" => Some(Dialect::FixedFortran),
            "-ffree-form" | "-Mfree" | "-Mfreeform" | "-free" => Some(Dialect::FreeFortran),
            _ => None,
        });
        chosen.unwrap_or(dialect)
    }
}

impl std::fmt::Display for Command {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&text::shell_line(&self.words()))
    }
}
