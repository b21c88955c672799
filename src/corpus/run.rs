//! Runs every entry on every toolchain, and takes the results for the expectations when asked to.

use std::time::Instant;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;

use super::entry::{Expected, Listed};
use super::status::Status;
use crate::bundle::Outcome;
use crate::matrix::{Toolchain, Trial, release_order};
use crate::process::{Limits, Scratch};
use crate::text::printable;

/// A change is believed only if it shows this often.
const RUNS_OF_A_CHANGE: usize = 3;

#[derive(Serialize)]
pub struct Cell {
    pub entry: String,
    /// Empty for an entry that cannot be read.
    pub toolchain: String,
    pub status: Status,
    pub expected: Option<Expected>,
    pub seen: Vec<Outcome>,
    pub detail: String,
    pub ticket: String,
    pub seconds: f64,
    /// Only where the status is not the expected one.
    pub output: String,
}

pub struct Results {
    pub cells: Vec<Cell>,
    /// Whether a fixed or flaky entry needs attention too.
    pub is_strict: bool,
}

pub fn run(entries: &[Listed], toolchains: &[Toolchain], scratch: &Scratch, limits: &Limits) -> Vec<Cell> {
    let of_entry = |Listed { name, entry }: &Listed| {
        let blank = |status, detail| Cell {
            entry: name.clone(),
            toolchain: String::new(),
            status,
            expected: None,
            seen: Vec::new(),
            detail,
            ticket: entry.as_ref().map(|it| it.record.ticket.clone()).unwrap_or_default(),
            seconds: 0.0,
            output: String::new(),
        };
        let entry = match entry {
            Ok(entry) => entry,
            Err(problem) => return vec![blank(Status::Error, problem.what.clone())],
        };
        let trials = Trial::all(&entry.bundle, toolchains);
        let of_trial = |trial: &Trial| {
            let (start, expected) = (Instant::now(), entry.record.expectation(trial.name()));
            let (first, output) = trial.run(scratch, limits);
            let is_change = matches!(
                Status::of(expected, &[first.result]),
                Status::Fixed | Status::Regressed | Status::Changed
            );
            let repeats =
                (1..RUNS_OF_A_CHANGE).filter(|_| is_change).map(|_| trial.run(scratch, limits).0.result);
            let seen: Vec<Outcome> = std::iter::once(first.result).chain(repeats).collect();
            let status = Status::of(expected, &seen);
            let output = if matches!(status, Status::StillFailing | Status::Ok) {
                String::new()
            } else {
                printable(&output)
            };
            Cell {
                toolchain: first.toolchain,
                expected: Some(expected),
                seen,
                seconds: start.elapsed().as_secs_f64(),
                output,
                ..blank(status, first.detail)
            }
        };
        trials.par_iter().map(of_trial).collect()
    };
    entries.par_iter().flat_map(of_entry).collect()
}

/// Records each clear and steady result, and says what that changed.
pub fn accept(entries: &mut [Listed], cells: &[Cell]) -> Result<Vec<String>> {
    let mut changes = Vec::new();
    for Listed { name, entry } in entries {
        let (Ok(entry), known) = (entry, changes.len()) else { continue };
        // Of two toolchains with one version, the first speaks for it.
        for cell in cells.iter().filter(|it| {
            it.entry == *name
                && !it.toolchain.ends_with(')')
                && !matches!(it.status, Status::Flaky | Status::Error)
        }) {
            if let Some(seen) = Expected::of(cell.seen[0])
                && entry.record.expected.insert(cell.toolchain.clone(), seen) != Some(seen)
            {
                changes.push(format!("{name} {} on {}", seen.word(), cell.toolchain));
            }
        }
        if changes.len() > known {
            entry.save().with_context(|| format!("cannot write in {}", entry.path.display()))?;
        }
    }
    Ok(changes)
}

impl Results {
    pub fn nothing_ran(&self) -> bool {
        self.cells.iter().all(|it| matches!(it.status, Status::Skipped | Status::Error))
    }

    pub fn exit_code(&self) -> u8 {
        match self.cells.iter().any(|it| it.status.needs_attention(self.is_strict)) {
            _ if self.nothing_ran() || self.cells.iter().any(|it| it.status == Status::Error) => 3,
            needs_attention => needs_attention.into(),
        }
    }

    pub fn toolchains(&self) -> Vec<&str> {
        let mut names: Vec<&str> =
            self.cells.iter().map(|it| it.toolchain.as_str()).filter(|it| !it.is_empty()).collect();
        names.sort_by_key(|it| (release_order(it), *it));
        names.dedup();
        names
    }

    /// The cells of each entry.
    pub fn rows(&self) -> impl Iterator<Item = &[Cell]> {
        self.cells.chunk_by(|a, b| a.entry == b.entry)
    }

    /// Such as `9 still failing, 1 regressed`.
    pub fn summary(&self) -> String {
        let mut statuses: Vec<Status> = self.cells.iter().map(|it| it.status).collect();
        statuses.sort();
        let mut counts: Vec<_> =
            statuses.chunk_by(PartialEq::eq).map(|it| format!("{} {}", it.len(), it[0].words())).collect();
        counts.extend(
            self.cells.iter().all(|it| it.status == Status::Skipped).then(|| "nothing ran".to_owned()),
        );
        counts.join(", ")
    }
}

impl Cell {
    pub fn explanation(&self) -> String {
        let seen: Vec<_> = self.seen.iter().map(|it| it.words()).collect();
        let compared = self.expected.map(|it| format!("expected: {}; seen: {}", it.word(), seen.join(", ")));
        compared
            .into_iter()
            .chain(Some(self.detail.clone()).filter(|it| !it.is_empty()))
            .collect::<Vec<_>>()
            .join("; ")
    }
}
