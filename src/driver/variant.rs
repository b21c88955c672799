//! Another way to build the same program: with other options, or with another compiler.

use std::path::{Path, PathBuf};

use super::changes::Change;
use super::command::Command;
use super::flags::Purpose;
use super::forwarded::whole_options;
use super::recipe::Recipe;
use super::registry::driver_of;
use super::toolkit::Toolkit;
use crate::text::{self, shell_line};

/// The purposes of the options that can change what a program computes.
const MAY_CHANGE_RESULT: [Purpose; 5] =
    [Purpose::Code, Purpose::Host, Purpose::HostCompiler, Purpose::Architecture, Purpose::Preprocessor];

/// Edits to the commands of a build, which are made in their order. With none, it is the build itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variant {
    pub edits: Vec<CompilerEdit>,
}

/// What changes in each command that starts one compiler.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CompilerEdit {
    pub compiler: PathBuf,
    /// The options to take out, each with its value after a space. A final `*` stands for any ending.
    pub drop: Vec<String>,
    pub add: Vec<String>,
    /// The compiler to start instead.
    pub replacement: Option<PathBuf>,
}

impl Variant {
    /// What turns the options and the compiler of `from` into those of `to`.
    pub fn between(from: &Command, to: &Command) -> Self {
        let old = options_that_matter(from);
        let new = options_that_matter(to);
        let dropped = old.iter().filter(|option| !new.contains(option));
        let added = new.iter().filter(|option| !old.contains(option));
        let mut edit = CompilerEdit {
            compiler: from.program.clone(),
            drop: dropped.map(|option| option.join(" ")).collect(),
            add: added.flatten().cloned().collect(),
            replacement: None,
        };
        if to.program != from.program {
            edit.replacement = Some(to.program.clone());
        }
        Self { edits: vec![edit] }
    }

    /// This variant's edits, and then those of `next`.
    pub fn then(&self, next: &Self) -> Self {
        Self { edits: [self.edits.as_slice(), &next.edits].concat() }
    }

    pub fn is_without_effect(&self) -> bool {
        self.edits
            .iter()
            .all(|edit| edit.drop.is_empty() && edit.add.is_empty() && edit.replacement.is_none())
    }

    pub fn applied_to(&self, command: &Command) -> Command {
        let mut changed = command.clone();
        for edit in self.edits_for(&command.program) {
            changed = edit.change(changed.driver.name()).applied_to(&changed);
            if let Some(replacement) = &edit.replacement {
                changed.driver = driver_of(&text::from_os(replacement));
                changed.program.clone_from(replacement);
            }
        }
        changed
    }

    pub fn applied_to_recipe(&self, recipe: &Recipe) -> Recipe {
        let mut changed = recipe.clone();
        for edit in self.edits_for(&recipe.program) {
            changed = edit.change(changed.driver.name()).applied_to_recipe(&changed);
            if let Some(replacement) = &edit.replacement {
                changed.driver = driver_of(&text::from_os(replacement));
                changed.program.clone_from(replacement);
                changed.toolkit = Toolkit::of_tool(replacement).or(changed.toolkit);
            }
        }
        changed
    }

    /// The words that it takes out of any of the commands.
    pub fn dropped_from(&self, commands: &[&Command]) -> Vec<String> {
        let mut options = Vec::new();
        for command in commands {
            for edit in self.edits_for(&command.program) {
                options.push(edit.change(command.driver.name()).dropped_from(command));
            }
        }
        each_once(options)
    }

    /// The words that it adds to any command.
    pub fn added(&self) -> Vec<String> {
        each_once(self.edits.iter().map(|edit| edit.add.clone()).collect())
    }

    /// The compiler that takes the place of another, if one does.
    pub fn other_compiler(&self) -> Option<&Path> {
        self.edits.iter().rev().find_map(|edit| edit.replacement.as_deref())
    }

    /// Tells the user what to do to the commands, without naming a folder.
    pub fn described(&self, commands: &[&Command]) -> String {
        let options = Change::in_words(&self.dropped_from(commands), &self.added());
        let Some(compiler) = self.other_compiler() else { return options };
        let name = text::from_os(compiler.file_name().unwrap_or_default());
        let version = super::version_of(compiler).unwrap_or("of unknown version".to_owned());
        let added = self.added();
        if added.is_empty() {
            return format!("Build with {name} {version}");
        }
        format!("Build with {name} {version} and {}", shell_line(&added))
    }

    fn edits_for<'a>(&'a self, compiler: &'a Path) -> impl Iterator<Item = &'a CompilerEdit> {
        self.edits.iter().filter(move |edit| edit.compiler == compiler)
    }
}

impl CompilerEdit {
    fn change(&self, driver: &str) -> Change {
        Change::replacing(self.drop.clone(), self.add.clone(), driver)
    }
}

fn options_that_matter(command: &Command) -> Vec<Vec<String>> {
    let options = whole_options(&command.flags).into_iter();
    options.filter(|option| MAY_CHANGE_RESULT.contains(&option.purpose)).map(|option| option.words).collect()
}

/// Joins lists of words, and leaves out a list that came before.
fn each_once(lists: Vec<Vec<String>>) -> Vec<String> {
    let mut distinct = Vec::new();
    for list in lists {
        if !distinct.contains(&list) {
            distinct.push(list);
        }
    }
    distinct.concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::Invocation;

    fn command(line: &str) -> Command {
        Command::parse(Invocation::new(line.split(' '), Path::new("/"))).unwrap()
    }

    #[test]
    fn the_variant_between_two_commands_turns_one_into_the_other() {
        let wrong = command("/bin/nvcc -O3 -Xptxas -O2 -arch=sm_90 a.cu -o a");
        let right = command("/bin/nvcc -O3 -arch=sm_90 -G a.cu -o b");
        let variant = Variant::between(&wrong, &right);
        assert_eq!(variant.applied_to(&wrong).to_string(), "/bin/nvcc -O3 -arch=sm_90 a.cu -o a -G");
        assert_eq!(variant.described(&[&wrong]), "Replace -Xptxas -O2 with -G");
    }

    #[test]
    fn the_commands_of_another_compiler_stay_as_they_are() {
        let variant = Variant::between(&command("/bin/nvcc a.cu"), &command("/bin/nvcc -G a.cu"));
        assert_eq!(
            variant.applied_to(&command("/bin/g++ -O2 -c b.cpp")).to_string(),
            "/bin/g++ -O2 -c b.cpp"
        );
    }
}
