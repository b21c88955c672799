//! Ways to run the user's command that write nothing in their folders.

use std::path::Path;

use super::flags::{Flag, Purpose, writes_files};
use super::{Command, FLAG_VARIABLES, Source};
use crate::lang::Language;
use crate::process::Invocation;
use crate::text;

/// The linker's options that name a file to write.
pub(super) const LINKER_OUTPUTS: [&str; 5] = ["-Map", "--Map", "--out-implib", "--dependency-file", "-o"];

impl Command {
    /// Runs the command with all that it writes sent to `folder`, where its temporaries stay.
    pub fn redirected(&self, folder: &Path) -> Invocation {
        let target = text::from_os(folder);
        // A script of the user's may take no `-o`.
        let takes_output = self.driver.name() != "generic" || self.has("-o") || self.has("-c");
        let output = match self.links() || self.sources().len() == 1 {
            _ if !takes_output => Vec::new(),
            true => vec!["-o".to_owned(), format!("{target}/output")],
            false => Vec::new(),
        };
        let more = [output.clone(), self.driver.redirection(self, &target)].concat();
        let mut invocation = self.invocation(self.harmless_flags(&target), more, folder);
        // Nothing else keeps several objects, or an unknown compiler's module files, out of the user's folder.
        let has_modules = self.sources().iter().any(|it| it.dialect.language() == Language::Fortran);
        if takes_output && (output.is_empty() || (has_modules && self.driver.name() == "generic")) {
            let absolute = |word: &mut String| {
                let (option, path) = word.split_at(if word.starts_with("-I") { 2 } else { 0 });
                if !path.is_empty() && !path.starts_with('-') && self.path_of(path).exists() {
                    *word = format!("{option}{}", text::from_os(self.path_of(path)));
                }
            };
            invocation.words.iter_mut().for_each(absolute);
            invocation.words.push(format!("-I{}", text::from_os(&self.directory)));
            invocation.directory = folder.to_owned();
        }
        invocation
    }

    /// Preprocesses one source to `output`. With `options`, those choose the architecture.
    pub fn preprocessing(&self, source: &Source, options: &[String], output: &Path) -> Invocation {
        let folder = output.parent().unwrap_or(output);
        let chooses =
            options.iter().any(|option| option.starts_with("--offload-arch") || option.starts_with("-arch"));
        let mut flags = self.with_source(source, &source.name).harmless_flags(&text::from_os(folder));
        flags.retain(|flag| match flag.purpose {
            Purpose::Phase | Purpose::Link | Purpose::Diagnostics => false,
            Purpose::Architecture => !chooses,
            _ => true,
        });
        let ending = ["-E".to_owned(), "-o".to_owned(), text::from_os(output)];
        self.invocation(flags, [options, &ending[..]].concat(), folder)
    }

    /// Without the options that write files. Modules go to `folder`, and are still found where they were.
    pub(super) fn harmless_flags(&self, folder: &str) -> Vec<Flag> {
        let (options, mut kept) = (self.driver.options(), Vec::new());
        // An option and its file can be passed to the host compiler or the linker in two flags.
        let mut awaits_file = false;
        for flag in &self.flags {
            let for_linker =
                flag.words[0].strip_prefix("-Wl,").or((flag.name == "-Xlinker").then(|| flag.value()));
            if let Some(list) = for_linker {
                let mut harmless: Vec<_> = list.split(',').collect();
                harmless.retain(|option| {
                    let name = option.split('=').next().unwrap_or(option);
                    let writes = LINKER_OUTPUTS.contains(&name);
                    !std::mem::replace(&mut awaits_file, writes && name == *option) && !writes
                });
                match harmless.join(",") {
                    rest if rest == list => kept.push(flag.clone()),
                    rest if rest.is_empty() => {}
                    rest if flag.name == "-Xlinker" => {
                        kept.push(options.parse(flag.name.clone(), &mut std::iter::once(rest)))
                    }
                    rest => kept.push(options.parse_alone(format!("-Wl,{rest}"))),
                }
                continue;
            }
            match flag.purpose {
                Purpose::SideEffect | Purpose::Output => {}
                Purpose::Modules => {
                    let name = if flag.words.len() > 1 { flag.words[0].as_str() } else { "-J" };
                    kept.push(options.parse(name.to_owned(), &mut std::iter::once(folder.to_owned())));
                    kept.push(options.parse_alone(format!("-I{}", flag.value())));
                }
                Purpose::Host => {
                    let given: Vec<_> = flag.value().trim_matches('"').split([',', ' ']).collect();
                    let mut harmless = given.clone();
                    harmless.retain(|option| {
                        let names_file = matches!(*option, "-MF" | "-MT" | "-MQ" | "-aux-info" | "-o");
                        !std::mem::replace(&mut awaits_file, names_file)
                            && !names_file
                            && !writes_files(option)
                    });
                    if harmless == given {
                        kept.push(flag.clone());
                    } else if !harmless.is_empty() && !given.iter().any(|option| option.starts_with("-Wp")) {
                        kept.push(options.parse_alone(format!("-Xcompiler={}", harmless.join(","))));
                    }
                }
                _ => kept.push(flag.clone()),
            }
        }
        kept
    }

    fn invocation(&self, flags: Vec<Flag>, more: Vec<String>, folder: &Path) -> Invocation {
        let running = self.driver.running_options().iter().map(|&it| it.to_owned());
        let arguments = flags.into_iter().flat_map(|flag| flag.words).chain(more).chain(running);
        let words = std::iter::once(text::from_os(&self.program)).chain(arguments).collect();
        // A wrapper's own compiler must still get the variables that were not folded in.
        let folded = FLAG_VARIABLES.iter().filter(|_| matches!(self.driver.name(), "nvcc" | "clang"));
        let environment = self.environment.iter().cloned().chain(folded.map(|&name| (name.to_owned(), None)));
        Invocation { words, directory: self.directory.clone(), environment: environment.collect() }
            .with_variable("TMPDIR", folder)
    }
}
