//! Reads a command's words as options, by a driver's table of them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// A source, an object or a library.
    Input,
    /// Where the driver stops.
    Phase,
    Output,
    /// Names another file to write or remove, or changes what the driver does besides compiling.
    SideEffect,
    OptionsFile,
    Language,
    Preprocessor,
    /// The folder for Fortran's module files, which is written and also searched.
    Modules,
    Architecture,
    HostCompiler,
    /// Passed on to the host compiler.
    Host,
    Link,
    Diagnostics,
    /// Can change the generated code. Unknown options are taken for this.
    Code,
}

pub struct Options {
    /// Each entry lists the spellings of one option, the usual one first. A `=` marks a value.
    pub entries: &'static [(Purpose, &'static [&'static str])],
    /// Options whose value can follow with nothing between.
    pub joined: &'static [&'static str],
    /// These start like a joined option, but are not one.
    pub not_joined: &'static [&'static str],
    /// For options that the entries do not list.
    pub prefixes: &'static [(&'static str, Purpose)],
    /// An unlisted option that starts like this takes the next word.
    pub forwarding: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flag {
    /// The usual spelling.
    pub name: String,
    pub value: Option<String>,
    pub purpose: Purpose,
    /// As the user wrote it.
    pub words: Vec<String>,
}

impl Flag {
    pub fn input(name: String) -> Self {
        Self { name: name.clone(), value: None, purpose: Purpose::Input, words: vec![name] }
    }

    pub fn value(&self) -> &str {
        self.value.as_deref().unwrap_or_default()
    }
}

impl Options {
    /// Reads the option that starts with `word`, taking its value from `rest` if it is there.
    pub fn parse(&self, word: String, rest: &mut impl Iterator<Item = String>) -> Flag {
        let (head, attached) =
            word.split_once('=').map_or((word.as_str(), None), |(head, value)| (head, Some(value)));
        let joined = || {
            let is_meant = |prefix: &&&str| word.starts_with(**prefix) && !self.not_joined.contains(&head);
            let prefix = self.joined.iter().find(is_meant)?;
            Some((self.look_up(prefix)?, Some(&word[prefix.len()..])))
        };
        let known = self.look_up(head).map(|known| (known, attached)).or_else(joined);
        let Some(((name, takes_value, purpose), value)) = known else {
            let by_prefix = self.prefixes.iter().find(|(prefix, _)| word.starts_with(prefix));
            let purpose = if writes_files(&word) {
                Purpose::SideEffect
            } else {
                by_prefix.map_or(Purpose::Code, |it| it.1)
            };
            let forwards = self.forwarding.is_some_and(|prefix| word.starts_with(prefix))
                && (attached.is_none() || head.contains("target"));
            let (name, value) = (head.to_owned(), attached.map(String::from));
            let words = std::iter::once(word).chain(forwards.then(|| rest.next()).flatten()).collect();
            return Flag { name, value, purpose, words };
        };
        let mut flag =
            Flag { name: name.to_owned(), value: value.map(String::from), purpose, words: vec![word] };
        if takes_value && flag.value.is_none() {
            flag.value = rest.next();
            flag.words.extend(flag.value.clone());
        }
        flag
    }

    pub fn parse_alone(&self, word: String) -> Flag {
        self.parse(word, &mut std::iter::empty())
    }

    fn look_up(&self, spelling: &str) -> Option<(&'static str, bool, Purpose)> {
        self.entries.iter().find_map(|(purpose, entries)| {
            entries.iter().find_map(|entry| {
                let mut spellings = entry.trim_start_matches('=').split(' ');
                let name = spellings.clone().next()?;
                spellings.any(|it| it == spelling).then_some((name, entry.starts_with('='), *purpose))
            })
        })
    }
}

/// Whether an option of gcc or clang makes it write a file of its own.
pub fn writes_files(option: &str) -> bool {
    let prefixes = "-MD -MMD -MF -MT -MQ -MP -MJ -Wp,-M -save-temps --save-temps -fdump- -aux-info -fopt-info \
                    -ftime-trace -Wl,-Map -Wl,--Map -Wl,--dependency-file -Wa,-a -gsplit-dwarf --coverage \
                    -ftest-coverage -fstack-usage -fsave-optimization-record -foptimization-record-file \
                    -fcrash-diagnostics -fmodule-output -fmodules-cache-path -fcallgraph-info -fdeps-";
    prefixes.split_whitespace().any(|prefix| option.starts_with(prefix))
}
