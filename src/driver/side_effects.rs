//! Takes out of a command the options that would write files in the user's folders.

use super::command::Command;
use super::flags::{Flag, Options, Purpose, split_at_equals, writes_files};

/// The linker's options that name a file to write.
pub const LINKER_OUTPUTS: [&str; 5] = ["-Map", "--Map", "--out-implib", "--dependency-file", "-o"];

/// The host compiler's options whose next word is a file to write, or a name to write in such a file.
const HOST_OUTPUTS: [&str; 5] = ["-MF", "-MT", "-MQ", "-aux-info", "-o"];

impl Command {
    /// The flags without those that write files. Fortran's new module files go to `folder`, and the
    /// existing ones are still found where they are.
    pub(super) fn harmless_flags(&self, folder: &str) -> Vec<Flag> {
        let mut filter = Filter { options: self.driver.options(), kept: Vec::new(), awaits_file: false };
        for flag in &self.flags {
            if let Some(list) = linker_list(flag) {
                filter.add_for_linker(flag, list);
                continue;
            }
            match flag.purpose {
                Purpose::SideEffect | Purpose::Output => {}
                Purpose::Modules => filter.add_for_modules(flag, folder),
                Purpose::Host => filter.add_for_host(flag),
                _ => filter.kept.push(flag.clone()),
            }
        }
        filter.kept
    }
}

/// The options that a flag passes on to the linker, with commas between them.
fn linker_list(flag: &Flag) -> Option<&str> {
    if flag.name == "-Xlinker" {
        return Some(flag.value());
    }
    flag.words[0].strip_prefix("-Wl,")
}

/// Collects the harmless flags of a command, from the first to the last.
struct Filter {
    options: &'static Options,
    kept: Vec<Flag>,
    /// Whether the last word that was passed on to another tool is an option whose file is still to come.
    /// The two may be in different flags, as in `-Xlinker -Map -Xlinker a.map`.
    awaits_file: bool,
}

impl Filter {
    fn add_for_linker(&mut self, flag: &Flag, list: &str) {
        let mut harmless = Vec::new();
        for option in list.split(',') {
            let (name, file) = split_at_equals(option);
            let writes = LINKER_OUTPUTS.contains(&name);
            if !writes && !self.awaits_file {
                harmless.push(option);
            }
            self.awaits_file = writes && file.is_none();
        }
        let harmless = harmless.join(",");
        if harmless == list {
            self.kept.push(flag.clone());
        } else if !harmless.is_empty() && flag.name == "-Xlinker" {
            self.kept.push(self.options.parse_with_value("-Xlinker", &harmless));
        } else if !harmless.is_empty() {
            self.kept.push(self.options.parse_alone(format!("-Wl,{harmless}")));
        }
    }

    fn add_for_host(&mut self, flag: &Flag) {
        let given: Vec<&str> = flag.value().trim_matches('"').split([',', ' ']).collect();
        let mut harmless = Vec::new();
        for &option in &given {
            let names_file = HOST_OUTPUTS.contains(&option);
            if !names_file && !self.awaits_file && !writes_files(option) {
                harmless.push(option);
            }
            self.awaits_file = names_file;
        }
        // The commas of `-Wp,-MD,a.d` do not separate options, so what is left of it would make no sense.
        let has_preprocessor_list = given.iter().any(|option| option.starts_with("-Wp"));
        if harmless == given {
            self.kept.push(flag.clone());
        } else if !harmless.is_empty() && !has_preprocessor_list {
            self.kept.push(self.options.parse_alone(format!("-Xcompiler={}", harmless.join(","))));
        }
    }

    fn add_for_modules(&mut self, flag: &Flag, folder: &str) {
        // Of the spellings of this option, only `-J` is ever joined to its value.
        let option = if flag.words.len() > 1 { flag.words[0].as_str() } else { "-J" };
        self.kept.push(self.options.parse_with_value(option, folder));
        self.kept.push(self.options.parse_alone(format!("-I{}", flag.value())));
    }
}
