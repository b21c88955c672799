//! The results of a corpus run: a table with a row for each entry and a column for each toolchain.

use std::collections::BTreeMap;

use serde::Serialize;

use super::record::Expected;
use super::status::Status;
use crate::bundle::Outcome;
use crate::matrix::release_order;

/// The result of one entry on one toolchain. The names of its fields are promised in the JSON output.
#[derive(Serialize)]
pub struct Cell {
    pub entry: String,
    /// Empty for an entry that cannot be read, which has only this one cell.
    pub toolchain: String,
    pub status: Status,
    pub expected: Option<Expected>,
    /// The outcome of the first run, and of any repeats.
    pub seen: Vec<Outcome>,
    pub detail: String,
    pub ticket: String,
    pub seconds: f64,
    /// What the first run printed. Empty if the entry did as expected.
    pub output: String,
    /// Of two toolchains with the same release, only the first can change what is expected of that release.
    #[serde(skip)]
    pub is_first_of_release: bool,
}

pub struct Results {
    /// The cells of one entry are next to each other.
    pub cells: Vec<Cell>,
    /// Whether a fixed or flaky entry needs attention too.
    pub is_strict: bool,
}

/// The cells of one entry.
pub struct Row<'a> {
    pub entry: &'a str,
    pub ticket: &'a str,
    cells: &'a [Cell],
}

impl Results {
    pub fn nothing_ran(&self) -> bool {
        self.cells.iter().all(|cell| matches!(cell.status, Status::Skipped | Status::Error))
    }

    /// Whether the run failed to check something that it should have checked.
    pub fn is_incomplete(&self) -> bool {
        self.nothing_ran() || self.cells.iter().any(|cell| cell.status == Status::Error)
    }

    pub fn needs_attention(&self) -> bool {
        self.cells.iter().any(|cell| cell.status.needs_attention(self.is_strict))
    }

    /// The names of the columns, in the order of their releases.
    pub fn toolchains(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.cells.iter().map(|cell| cell.toolchain.as_str()).collect();
        names.retain(|name| !name.is_empty());
        names.sort_by_cached_key(|&name| (release_order(name), name));
        names.dedup();
        names
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let groups = self.cells.chunk_by(|left, right| left.entry == right.entry);
        groups.map(|cells| Row { entry: &cells[0].entry, ticket: &cells[0].ticket, cells })
    }

    /// Such as `9 still failing, 1 regressed`.
    pub fn summary(&self) -> String {
        let mut counts: BTreeMap<Status, usize> = BTreeMap::new();
        for cell in &self.cells {
            *counts.entry(cell.status).or_default() += 1;
        }
        let mut parts: Vec<String> =
            counts.iter().map(|(status, count)| format!("{count} {}", status.words())).collect();
        if counts.keys().all(|&status| status == Status::Skipped) {
            parts.push("nothing ran".to_owned());
        }
        parts.join(", ")
    }
}

impl<'a> Row<'a> {
    /// `None` if the entry does not depend on this toolchain's family.
    pub fn on(&self, toolchain: &str) -> Option<&'a Cell> {
        self.cells.iter().find(|cell| cell.toolchain == toolchain)
    }

    /// The only cell of an entry that cannot be read.
    pub fn unreadable(&self) -> Option<&'a Cell> {
        self.on("")
    }
}

impl Cell {
    /// Such as `expected: passes; seen: fails, fails, fails`, with any detail after it.
    pub fn explanation(&self) -> String {
        let mut parts = Vec::new();
        if let Some(expected) = self.expected {
            let seen: Vec<&str> = self.seen.iter().map(|outcome| outcome.words()).collect();
            parts.push(format!("expected: {}; seen: {}", expected.word(), seen.join(", ")));
        }
        if !self.detail.is_empty() {
            parts.push(self.detail.clone());
        }
        parts.join("; ")
    }
}
