//! Reads one option of a command, with a driver's table of options.

/// What an option is for, which decides where offrepro keeps it and where it leaves it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// No option, but a source, an object or a library.
    Input,
    /// Says where the driver stops.
    Phase,
    Output,
    /// Names another file to write or remove, or changes what the driver does besides compiling.
    SideEffect,
    /// Names a file that holds more options.
    OptionsFile,
    Language,
    Preprocessor,
    /// Names the folder for Fortran's module files, which is both written and searched.
    Modules,
    Architecture,
    /// Chooses the host compiler.
    HostCompiler,
    /// Is passed on to the host compiler.
    Host,
    Link,
    Diagnostics,
    /// Can change the generated code. An unknown option is taken to be one of these.
    Code,
}

/// A driver's table of options.
pub struct Options {
    /// The options of each purpose. An entry lists the spellings of one option with spaces between them,
    /// the usual one first. It starts with `=` if the option takes a value.
    pub entries: &'static [(Purpose, &'static [&'static str])],
    /// Options whose value can follow with nothing between, as in `-Ifolder`.
    pub joined: &'static [&'static str],
    /// Options that only look like one of `joined` with a value: `-lineinfo` names no library.
    pub not_joined: &'static [&'static str],
    /// The purpose of an option that has no entry, by how it starts.
    pub prefixes: &'static [(&'static str, Purpose)],
    /// An option that has no entry and starts like this passes the next word on to another tool.
    pub forwarding: Option<&'static str>,
}

/// One option with its value, or one input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flag {
    /// The usual spelling of the option, or the name of the input.
    pub name: String,
    pub value: Option<String>,
    pub purpose: Purpose,
    /// The words as the user wrote them.
    pub words: Vec<String>,
}

/// What the table says of one option.
struct Entry {
    name: &'static str,
    takes_value: bool,
    purpose: Purpose,
}

impl Options {
    /// Reads the option that starts with `word`. If its value is a word of its own, takes that from `rest`.
    pub fn parse(&self, word: String, rest: &mut impl Iterator<Item = String>) -> Flag {
        let Some((entry, attached_value)) = self.entry_for(&word) else {
            return self.parse_unlisted(word, rest);
        };
        let mut value = attached_value.map(String::from);
        let mut words = vec![word];
        if entry.takes_value && value.is_none() {
            value = rest.next();
            words.extend(value.clone());
        }
        Flag { name: entry.name.to_owned(), value, purpose: entry.purpose, words }
    }

    /// Reads an option that is one word.
    pub fn parse_alone(&self, word: String) -> Flag {
        self.parse(word, &mut std::iter::empty())
    }

    /// Reads an option whose value is a second word.
    pub fn parse_with_value(&self, option: &str, value: &str) -> Flag {
        self.parse(option.to_owned(), &mut std::iter::once(value.to_owned()))
    }

    fn parse_unlisted(&self, word: String, rest: &mut impl Iterator<Item = String>) -> Flag {
        let (name, value) = split_at_equals(&word);
        let mut flag = Flag {
            name: name.to_owned(),
            value: value.map(String::from),
            purpose: self.purpose_of_unlisted(&word),
            words: vec![word.clone()],
        };
        let forwards = self.forwarding.is_some_and(|prefix| word.starts_with(prefix));
        // In `-Xopenmp-target=nvptx64 -march=sm_80`, what follows the `=` only says who gets the next word.
        if forwards && (value.is_none() || name.contains("target")) {
            flag.words.extend(rest.next());
        }
        flag
    }

    fn purpose_of_unlisted(&self, word: &str) -> Purpose {
        if writes_files(word) {
            return Purpose::SideEffect;
        }
        let by_prefix = self.prefixes.iter().find(|(prefix, _)| word.starts_with(prefix));
        by_prefix.map_or(Purpose::Code, |(_, purpose)| *purpose)
    }

    /// The entry for the option in a word, and the value if that is in the same word.
    fn entry_for<'a>(&self, word: &'a str) -> Option<(Entry, Option<&'a str>)> {
        let (name, value) = split_at_equals(word);
        if let Some(entry) = self.look_up(name) {
            return Some((entry, value));
        }
        if self.not_joined.contains(&name) {
            return None;
        }
        let option = self.joined.iter().find(|option| word.starts_with(**option))?;
        Some((self.look_up(option)?, Some(&word[option.len()..])))
    }

    fn look_up(&self, spelling: &str) -> Option<Entry> {
        for &(purpose, entries) in self.entries {
            for entry in entries {
                let mut spellings = entry.trim_start_matches('=').split(' ');
                if spellings.clone().any(|known| known == spelling) {
                    return Some(Entry {
                        name: spellings.next()?,
                        takes_value: entry.starts_with('='),
                        purpose,
                    });
                }
            }
        }
        None
    }
}

impl Flag {
    pub fn input(name: String) -> Self {
        Self { name: name.clone(), value: None, purpose: Purpose::Input, words: vec![name] }
    }

    /// The value, or an empty string if there is none.
    pub fn value(&self) -> &str {
        self.value.as_deref().unwrap_or_default()
    }
}

/// Whether an option of gcc or clang makes it write a file of its own.
pub fn writes_files(option: &str) -> bool {
    let prefixes = "-MD -MMD -MF -MT -MQ -MP -MJ -Wp,-M -save-temps --save-temps -fdump- -aux-info -fopt-info \
                    -ftime-trace -Wl,-Map -Wl,--Map -Wl,--dependency-file -Wa,-a -gsplit-dwarf --coverage \
                    -ftest-coverage -fstack-usage -fsave-optimization-record -foptimization-record-file \
                    -fcrash-diagnostics -fmodule-output -fmodules-cache-path -fcallgraph-info -fdeps- \
                    -qopt-report -fsycl-dump-device-code -fsycl-footer-path";
    prefixes.split_whitespace().any(|prefix| option.starts_with(prefix))
}

/// Splits `-name=value` into its name and its value.
pub fn split_at_equals(word: &str) -> (&str, Option<&str>) {
    match word.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (word, None),
    }
}

/// Whether an option starts with any of these texts.
pub fn starts_with_any(option: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| option.starts_with(start))
}
