//! Ways to run the user's command that write nothing in the user's folders.

use std::path::Path;

use super::command::Command;
use super::flags::{Flag, Purpose, starts_with_any};
use super::source::Source;
use super::variables::FLAG_VARIABLES;
use crate::process::Invocation;
use crate::text;

impl Command {
    /// The command with all that it writes sent to `folder`, where its temporaries also stay.
    pub fn redirected(&self, folder: &Path) -> Invocation {
        let target = text::from_os(folder);
        let is_known = self.driver.traits().is_known;
        // An unknown program may be a script of the user's that takes no `-o`.
        let takes_output = is_known || self.has("-o") || self.has("-c");
        let has_one_output = self.links() || self.sources().len() == 1;

        let mut added = Vec::new();
        if takes_output && has_one_output {
            added.extend(["-o".to_owned(), format!("{target}/output")]);
        }
        added.extend(self.driver.redirection(self, &target));
        let invocation = self.invocation(self.harmless_flags(&target), added, folder);

        // No option redirects several objects at once, or the module files of an unknown compiler.
        let writes_to_current_folder = !has_one_output || (!is_known && self.has_fortran_source());
        if takes_output && writes_to_current_folder {
            return self.moved_to(folder, invocation);
        }
        invocation
    }

    /// The command that preprocesses one source to `output`. If `options` choose an architecture, they
    /// replace the command's own choice.
    pub fn preprocessing(&self, source: &Source, options: &[String], output: &Path) -> Invocation {
        let folder = output.parent().unwrap_or(output);
        let chooses_architecture =
            options.iter().any(|option| starts_with_any(option, &["--offload-arch", "-arch"]));
        let mut flags = self.with_source(source, &source.name).harmless_flags(&text::from_os(folder));
        flags.retain(|flag| match flag.purpose {
            Purpose::Phase | Purpose::Link | Purpose::Diagnostics => false,
            Purpose::Architecture => !chooses_architecture,
            _ => true,
        });
        let mut added = options.to_vec();
        added.extend(["-E".to_owned(), "-o".to_owned(), text::from_os(output)]);
        self.invocation(flags, added, folder)
    }

    /// The options that send Fortran's module files to `folder`, for a compiler that would write them to
    /// the current one. `option` is that compiler's spelling of `-J`.
    pub(super) fn module_redirection(&self, option: &str, folder: &str) -> Vec<String> {
        if !self.has_fortran_source() || self.has("-J") {
            return Vec::new();
        }
        vec![option.to_owned(), folder.to_owned()]
    }

    /// Makes the invocation run in `folder`, and still find the files that it found in the command's own.
    fn moved_to(&self, folder: &Path, mut invocation: Invocation) -> Invocation {
        for word in &mut invocation.words {
            let option = if word.starts_with("-I") { "-I" } else { "" };
            let path = &word[option.len()..];
            if !path.is_empty() && !path.starts_with('-') && self.path_of(path).exists() {
                *word = format!("{option}{}", text::from_os(self.path_of(path)));
            }
        }
        invocation.words.push(format!("-I{}", text::from_os(&self.directory)));
        invocation.directory = folder.to_owned();
        invocation
    }

    /// Runs the driver with `flags` and then `added`, and with its temporaries in `folder`.
    fn invocation(&self, flags: Vec<Flag>, added: Vec<String>, folder: &Path) -> Invocation {
        let mut words = vec![text::from_os(self.driver.executable(&self.program))];
        words.extend(flags.into_iter().flat_map(|flag| flag.words));
        words.extend(added);
        words.extend(self.driver.running_options().iter().map(ToString::to_string));
        let mut invocation = Invocation::new(words, &self.directory);
        invocation.environment = self.environment.clone();
        // Any other program may be a wrapper, whose own compiler must still get these variables.
        if self.driver.traits().reads_flag_variables {
            invocation.environment.extend(FLAG_VARIABLES.map(|name| (name.to_owned(), None)));
        }
        invocation.with_variable("TMPDIR", folder)
    }
}
