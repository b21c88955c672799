//! Changes to a command's options, and the table of those that may avoid a failure.

use std::sync::LazyLock;

use serde::Deserialize;

use super::command::Command;
use super::flags::Flag;
use super::forwarded::{grouped, words_of};
use super::recipe::Recipe;
use super::traits::Vendor;
use crate::process::{self, Limits, Scratch};
use crate::text::shell_line;

/// The contents of `workarounds.toml`.
#[derive(Deserialize)]
struct Table {
    workaround: Vec<Change>,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("workarounds.toml")).expect("the table is tested"));

/// Options to take out of a command and to put in. `workarounds.toml` describes the fields.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Change {
    drivers: Vec<String>,
    tools: Vec<String>,
    when: Vec<String>,
    unless: Vec<String>,
    drop: Vec<String>,
    pub add: Vec<String>,
    overridden_by: Vec<String>,
    pub group: Option<String>,
    pub cost: String,
    /// Whether it is worth offering only if the driver really keeps `-g` for the host.
    keeps_host_debugging: bool,
}

impl Change {
    /// The changes that may avoid a failure of `tool` under this command, in the order of the table.
    pub fn for_failure(command: &Command, tool: &str, scratch: &Scratch) -> Vec<Self> {
        let mut changes = Vec::new();
        for change in &TABLE.workaround {
            if change.is_worth_trying(command, tool, scratch) {
                // A link may have commands of several drivers, and the change is meant for this one only.
                changes.push(Self { drivers: vec![command.driver.name().to_owned()], ..change.clone() });
            }
        }
        changes
    }

    /// The change that takes one option out of the commands of the driver with this name.
    pub fn dropping(option: &[String], driver: &str) -> Self {
        Self { drivers: vec![driver.to_owned()], drop: vec![option.join(" ")], ..Self::default() }
    }

    /// The change that takes the options which match `drop` out of those commands, and puts `add` in.
    pub fn replacing(drop: Vec<String>, add: Vec<String>, driver: &str) -> Self {
        Self { drivers: vec![driver.to_owned()], drop, add, ..Self::default() }
    }

    /// The words that the change would take out of the command.
    pub fn dropped_from(&self, command: &Command) -> Vec<String> {
        grouped(&command.flags).filter(|option| self.drops(option)).flat_map(words_of).collect()
    }

    /// The changed command. That of another driver stays as it is.
    pub fn applied_to(&self, command: &Command) -> Command {
        let mut changed = command.clone();
        if !self.is_for(command.driver.name()) {
            return changed;
        }
        changed.flags =
            grouped(&command.flags).filter(|option| !self.drops(option)).flatten().cloned().collect();
        let mut words = self.add.iter().cloned();
        while let Some(word) = words.next() {
            changed.flags.push(command.driver.options().parse(word, &mut words));
        }
        changed
    }

    /// The changed recipe. That of another driver stays as it is.
    pub fn applied_to_recipe(&self, recipe: &Recipe) -> Recipe {
        let mut changed = recipe.clone();
        if !self.is_for(recipe.driver.name()) {
            return changed;
        }
        changed.options.retain(|option| !matches_any(option, &self.drop));
        if !self.add.is_empty() {
            changed.options.push(self.add.clone());
        }
        changed
    }

    /// The options that make the change when they are put at the end of the command, if there are any.
    /// A build system can add options for one file, but seldom take them away.
    pub fn as_appended(&self, command: &Command) -> Option<Vec<String>> {
        if self.dropped_from(command).is_empty() {
            return Some(self.add.clone());
        }
        let last_option_wins = matches!(command.driver.traits().vendor, Some(Vendor::Llvm | Vendor::Gcc));
        if last_option_wins && !self.overridden_by.is_empty() {
            Some(self.overridden_by.clone())
        } else {
            None
        }
    }

    /// Tells the user what to do to the command.
    pub fn described(&self, command: &Command) -> String {
        Self::in_words(&self.dropped_from(command), &self.add)
    }

    /// Tells the user to take some words out of a command, and to put others in.
    pub fn in_words(dropped: &[String], added: &[String]) -> String {
        let dropped = shell_line(dropped);
        let added = shell_line(added);
        if added.is_empty() {
            format!("Drop {dropped}")
        } else if dropped.is_empty() {
            format!("Add {added}")
        } else {
            format!("Replace {dropped} with {added}")
        }
    }

    fn drops(&self, option: &[Flag]) -> bool {
        matches_any(&words_of(option), &self.drop)
    }

    fn is_worth_trying(&self, command: &Command, tool: &str, scratch: &Scratch) -> bool {
        let is_for_tool = self.tools.is_empty() || self.tools.iter().any(|listed| listed == tool);
        let has_any = |patterns| command.flags.iter().any(|flag| matches_any(&flag.words, patterns));
        let suits_options = (self.when.is_empty() || has_any(&self.when)) && !has_any(&self.unless);
        let changes_something = self.dropped_from(command) != self.add;
        if !(self.is_for(command.driver.name()) && is_for_tool && suits_options && changes_something) {
            return false;
        }
        !self.keeps_host_debugging || can_debug_host(&self.applied_to(command), scratch)
    }

    fn is_for(&self, driver: &str) -> bool {
        self.drivers.iter().any(|listed| listed == driver)
    }
}

/// Whether an option with its value is one of the patterns, in which a final `*` stands for any ending.
fn matches_any(option: &[String], patterns: &[String]) -> bool {
    let spelled = option.join(" ");
    patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(start) => spelled.starts_with(start),
        None => spelled == *pattern,
    })
}

/// Asks clang whether it would compile the host's code with debug information and without `-O3`.
/// The options do not tell, because clang 15 accepts `-Xarch_host` under OpenMP and then ignores it.
fn can_debug_host(command: &Command, scratch: &Scratch) -> bool {
    let Ok(folder) = scratch.folder() else { return false };
    let mut listing = command.redirected(folder.path());
    listing.words.push("-###".to_owned());
    let Ok(run) = process::run(&listing, &Limits::brief()) else { return false };
    let is_host_compile = |line: &&str| {
        line.contains("\"-cc1\"") && !line.contains("-is-device") && !line.contains("-is-target-device")
    };
    let Some(host_compile) = run.output.lines().rfind(is_host_compile) else { return false };
    host_compile.contains("-debug-info-kind") && !host_compile.contains("\"-O3\"")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::Invocation;

    #[test]
    fn offers_only_what_changes_the_command() {
        let command = Command::parse(Invocation::new("gcc -O2 -g -c a.c".split(' '), "/".as_ref())).unwrap();
        let changes = Change::for_failure(&command, "cc1", &Scratch::new().unwrap());
        let described: Vec<_> = changes.iter().map(|change| change.described(&command)).collect();
        assert_eq!(
            described,
            ["Replace -O2 with -O1", "Replace -O2 with -O3", "Drop -g", "Replace -O2 with -O0"]
        );
        assert_eq!(changes[0].applied_to(&command).to_string(), "gcc -g -c a.c -O1");
    }

    #[test]
    fn the_level_nearest_to_the_commands_own_comes_first() {
        let levels = |line: &str| {
            let command = Command::parse(Invocation::new(line.split(' '), "/".as_ref())).unwrap();
            let changes = Change::for_failure(&command, "cc1", &Scratch::new().unwrap());
            changes.iter().map(|change| change.as_appended(&command).unwrap().join(" ")).collect::<Vec<_>>()
        };
        assert_eq!(levels("gcc -O3 -c a.c"), ["-O2", "-O1", "-O0"]);
        assert_eq!(levels("gcc -O0 -g -c a.c"), ["-O1", "-O2", "-O3", "-g0"]);
    }

    #[test]
    fn drops_a_forwarded_option_with_its_value() {
        let line = "clang -Xclang -target-feature -Xclang +ptx70 -Xclang -v -c a.c";
        let command = Command::parse(Invocation::new(line.split(' '), "/".as_ref())).unwrap();
        let option = ["-Xclang", "-target-feature", "-Xclang", "+ptx70"].map(String::from);
        assert_eq!(
            Change::dropping(&option, "clang").applied_to(&command).to_string(),
            "clang -Xclang -v -c a.c"
        );
    }
}
