//! Writes into a bundle's manifest what is left in it of the user's.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::public_words::PublicWords;
use super::scan::Scanner;
use crate::bundle::{self, Bundle, Manifest};
use crate::case::{Contents, TestCase, WrongResult};
use crate::diagnose::Diagnosis;
use crate::driver::{Command, poison_option};
use crate::lang::vocabulary::{WordSet, words};
use crate::text;

/// What is needed to tell the user's words in a bundle from all others.
pub struct Disclosure {
    /// Every word of the sources before they were renamed, and of the user's commands.
    users: WordSet,
    public: PublicWords,
    /// The names and strings that the failure needs.
    kept: Vec<String>,
    /// The names of the files that go into the bundle as they are.
    fixed_files: Vec<String>,
}

impl Disclosure {
    /// `case` is the one before renaming.
    pub(super) fn new(
        case: &TestCase,
        diagnosis: &Diagnosis,
        public: PublicWords,
        kept: Vec<String>,
    ) -> Self {
        let mut fixed_files = Vec::new();
        for file in &case.files {
            if let Contents::Binary(binary) = &file.contents {
                fixed_files.push(binary.name.clone());
            }
        }
        for input in case.execute().iter().flat_map(|execute| &execute.inputs) {
            fixed_files.push(input.name.clone());
        }
        Self { users: users_words(case, diagnosis), public, kept, fixed_files }
    }

    /// Searches the bundle, and sets its `not_anonymized`. This must be done again whenever the bundle has
    /// changed. `folder_name` is the name under which its tarball has the files.
    pub fn record(&self, bundle: &mut Bundle, folder_name: &str) -> Result<()> {
        let mut users = self.users.clone();
        add_expected_message(&mut users, &bundle.manifest);
        let mut unread_paths = Vec::new();
        for file in &bundle.sources {
            if file.is_binary() || self.fixed_files.contains(&file.name) {
                add_quoted_from(&mut users, &file.text, &bundle.manifest.findings.output);
                unread_paths.push(format!("{}/{}", bundle::SOURCES, file.name));
            }
        }
        let scanner = Scanner::new(&users, &self.public)?;

        let mut listed = self.kept.clone();
        let manifest = &bundle.manifest;
        for option in manifest.commands.iter().chain(&manifest.stage_command).flatten() {
            let is_users = has_chosen_value(option) || !scanner.leaks_in(option).is_empty();
            if is_users && *option != poison_option() && !listed.contains(option) {
                listed.push(option.clone());
            }
        }
        listed.extend(unread_paths.iter().map(|path| format!("all of {path}")));

        let mut leaks = scanner.leaks_in_bundle(bundle, &unread_paths)?;
        leaks.extend(scanner.leaks_in(folder_name).into_iter().map(String::from));
        let already_listed = WordSet::of(&listed.join(" "));
        let is_known = |word: &str| already_listed.contains(word) || self.public.contains(word);
        // The mangled form of a name that is listed tells nothing more.
        listed.extend(leaks.into_iter().filter(|leak| !words(&text::demangled(leak)).all(is_known)));
        bundle.manifest.findings.not_anonymized = Some(listed);
        Ok(())
    }
}

/// The words are taken from the case and not from the user's files, which a resumed run may no longer have.
/// Nothing else of those files can reach the bundle.
fn users_words(case: &TestCase, diagnosis: &Diagnosis) -> WordSet {
    let mut users = WordSet::default();
    for (_, source) in case.sources() {
        let distinct: ustr::UstrSet = source.tokens().iter().map(|token| token.text).collect();
        for text in distinct {
            users.add_words_of(&text);
        }
    }
    let compile_commands = case.compiles().map(|compile| &compile.origin.command);
    for command in compile_commands.chain(diagnosis.build.command()) {
        add_command(&mut users, command);
    }
    if let Some(WrongResult { execute, difference }) = case.wrong_result() {
        let reference = difference.reference.variant.added().join(" ");
        let ignored = Vec::from_iter(difference.comparison.ignored_shapes).join(" ");
        for words in [execute.line, execute.program, reference, ignored, difference.background.workaround] {
            users.add_words_of(&words);
        }
    }
    // A recipe also has the options that came from files and from the environment.
    for recipe in case.recipes() {
        let words = recipe.options.iter().flatten().chain(&recipe.phase);
        for word in words.filter(|&word| *word != poison_option()) {
            users.add_words_of(word);
        }
    }
    if let Some(home) = std::env::home_dir() {
        users.add_words_of(&text::from_os(home));
    }
    users
}

fn add_command(users: &mut WordSet, command: &Command) {
    users.add_words_of(&command.words().join(" "));
    users.add_words_of(&text::from_os(&command.directory));
    for value in command.environment.iter().filter_map(|(_, value)| value.as_ref()) {
        users.add_words_of(value);
    }
}

/// The failure's message is from the user's build, and its pattern from their command line. Those of their
/// words that the tools print for the anonymized files too are the tools' own, or are found in those files.
fn add_expected_message(users: &mut WordSet, manifest: &Manifest) {
    // The message of a wrong result is offrepro's own.
    if manifest.failure.is_wrong_result() {
        return;
    }
    let printed = WordSet::of(&manifest.findings.output);
    for expected in [&manifest.failure.message, &manifest.failure.pattern].into_iter().flatten() {
        for word in words(expected).filter(|word| !printed.contains(word)) {
            users.add_words_of(word);
        }
    }
}

/// Adds the words that a linker's output quotes from a binary file, such as the name of a missing symbol.
fn add_quoted_from(users: &mut WordSet, binary: &str, output: &str) {
    for word in words(output).filter(|word| binary.contains(word)) {
        users.add_words_of(word);
    }
}

/// Whether an option or variable has a value that the user made up. That is listed even if it is a common word.
fn has_chosen_value(option: &str) -> bool {
    static HAS_FIXED_VALUE: LazyLock<Regex> = LazyLock::new(|| {
        let names = "arch|gencode|code|std|rdc|offload-arch|cuda-gpu-arch|cuda-path|ptxas-path|fopenmp-targets|\
                     foffload|ffp-contract|march|mcpu|mtriple|target";
        Regex::new(&format!(r"^-*(?:{names})=|=(?:true|false|\d+)$")).expect("the pattern is valid")
    });
    let names_macro = option.len() > 2 && (option.starts_with("-D") || option.starts_with("-U"));
    names_macro || (option.contains('=') && !HAS_FIXED_VALUE.is_match(option))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_the_options_whose_values_the_user_chose() {
        let mut options = vec!["cc", "-arch=sm_90", "-DA=1", "-O2", "-fseed=mine", "-fmad=true"];
        options.retain(|option| has_chosen_value(option));
        assert_eq!(options, ["-DA=1", "-fseed=mine"]);
    }
}
