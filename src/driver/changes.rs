//! Changes of a command's options, and the table of those that may avoid a failure.

use std::sync::LazyLock;

use serde::Deserialize;

use super::{Command, Recipe};
use crate::process::{self, Limits, Scratch};
use crate::text::shell_line;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Change {
    drivers: Vec<String>,
    tools: Vec<String>,
    when: Vec<String>,
    drop: Vec<String>,
    pub add: Vec<String>,
    pub group: Option<String>,
    pub cost: String,
    /// Whether it is worth offering only if the driver really keeps `-g` for the host.
    keeps_host_debugging: bool,
}

impl Change {
    /// Those of the table that would change the command, in its order.
    pub fn for_failure(command: &Command, tool: &str, scratch: &Scratch) -> Vec<Self> {
        #[derive(Deserialize)]
        struct Table {
            workaround: Vec<Change>,
        }
        static TABLE: LazyLock<Table> =
            LazyLock::new(|| toml::from_str(include_str!("workarounds.toml")).expect("the table is tested"));
        let applies = |change: &&Self| {
            change.is_for(command.driver.name())
                && (change.tools.is_empty() || change.tools.iter().any(|it| it == tool))
                && (change.when.is_empty()
                    || command.flags.iter().any(|flag| is_among(&flag.words, &change.when)))
                && change.dropped_from(command) != change.add
                && (!change.keeps_host_debugging || debugs_host(&change.applied_to(command), scratch))
        };
        // Of the commands of a link, it is for those of this driver only.
        let own = |change: &Self| Self { drivers: vec![command.driver.name().to_owned()], ..change.clone() };
        TABLE.workaround.iter().filter(applies).map(own).collect()
    }

    pub fn dropping(option: &[String], driver: &str) -> Self {
        Self { drivers: vec![driver.to_owned()], drop: vec![option.join(" ")], ..Self::default() }
    }

    pub fn dropped_from(&self, command: &Command) -> Vec<String> {
        command
            .flags
            .iter()
            .filter(|flag| is_among(&flag.words, &self.drop))
            .flat_map(|flag| flag.words.clone())
            .collect()
    }

    pub fn applied_to(&self, command: &Command) -> Command {
        let mut changed = command.clone();
        if self.is_for(command.driver.name()) {
            changed.flags.retain(|flag| !is_among(&flag.words, &self.drop));
            let mut words = self.add.iter().cloned();
            while let Some(word) = words.next() {
                changed.flags.push(command.driver.options().parse(word, &mut words));
            }
        }
        changed
    }

    pub fn applied_to_recipe(&self, recipe: &Recipe) -> Recipe {
        let mut changed = recipe.clone();
        if self.is_for(recipe.driver.name()) {
            changed.options.retain(|option| !is_among(option, &self.drop));
            changed.options.extend(Some(self.add.clone()).filter(|it| !it.is_empty()));
        }
        changed
    }

    pub fn described(&self, command: &Command) -> String {
        match (shell_line(&self.dropped_from(command)), shell_line(&self.add)) {
            (dropped, added) if added.is_empty() => format!("Drop {dropped}"),
            (dropped, added) if dropped.is_empty() => format!("Add {added}"),
            (dropped, added) => format!("Replace {dropped} with {added}"),
        }
    }

    fn is_for(&self, driver: &str) -> bool {
        self.drivers.iter().any(|it| it == driver)
    }
}

fn is_among(option: &[String], patterns: &[String]) -> bool {
    let spelled = option.join(" ");
    patterns.iter().any(|pattern| {
        pattern.strip_suffix('*').map_or(spelled == *pattern, |start| spelled.starts_with(start))
    })
}

/// clang 15 takes `-Xarch_host` under OpenMP, and ignores it.
fn debugs_host(command: &Command, scratch: &Scratch) -> bool {
    let Ok(folder) = scratch.folder() else { return false };
    let mut listing = command.redirected(folder.path());
    listing.words.push("-###".to_owned());
    let output = process::run(&listing, &Limits::brief()).map(|run| run.output).unwrap_or_default();
    let is_host = |line: &&str| {
        line.contains("\"-cc1\"") && !line.contains("-is-device") && !line.contains("-is-target-device")
    };
    output
        .lines()
        .rfind(is_host)
        .is_some_and(|line| line.contains("-debug-info-kind") && !line.contains("\"-O3\""))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::Invocation;

    #[test]
    fn offers_only_what_changes_the_command() {
        let command = Command::parse(Invocation::new("gcc -O2 -g -c a.c".split(' '), "/".as_ref())).unwrap();
        let changes = Change::for_failure(&command, "cc1", &Scratch::new().unwrap());
        let described: Vec<_> = changes.iter().map(|it| it.described(&command)).collect();
        assert_eq!(
            described,
            ["Replace -O2 with -O1", "Replace -O2 with -O3", "Drop -g", "Replace -O2 with -O0"]
        );
        assert_eq!(changes[0].applied_to(&command).to_string(), "gcc -g -c a.c -O1");
    }
}
