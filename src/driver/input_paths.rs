//! Points a command at another copy of its sources and headers.

use std::path::{Path, PathBuf};

use super::command::Command;
use super::flags::Purpose;
use crate::text;

impl Command {
    /// The command with each absolute path of an input, a header or a folder of headers replaced by what
    /// `new_path` gives for it, if anything.
    pub fn with_input_paths(&self, new_path: &dyn Fn(&Path) -> Option<PathBuf>) -> Self {
        let replaced = |path: &str| {
            let new = if path.starts_with('/') { new_path(&text::to_path(path)) } else { None };
            new.map_or_else(|| path.to_owned(), text::from_os)
        };
        let mut changed = self.clone();
        for flag in &mut changed.flags {
            if flag.purpose == Purpose::Input {
                flag.name = replaced(&flag.name);
                flag.words = vec![flag.name.clone()];
            } else if flag.purpose == Purpose::Preprocessor
                && let Some(value) = &mut flag.value
                && let Some(word) = flag.words.last_mut()
                && let Some(option) = word.strip_suffix(value.as_str())
            {
                *value = if self.driver.traits().takes_comma_lists {
                    value.split(',').map(replaced).collect::<Vec<_>>().join(",")
                } else {
                    replaced(value)
                };
                *word = format!("{option}{value}");
            }
        }
        changed
    }
}
