//! Runs every entry on every toolchain, and can make the results the new expectations.

use std::time::Instant;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::entry::{Entry, Listed};
use super::record::Expected;
use super::results::Cell;
use super::status::Status;
use crate::bundle::Outcome;
use crate::matrix::{Toolchain, Trial};
use crate::problem::Problem;
use crate::process::{Limits, Scratch};
use crate::text::printable;

/// A result other than the expected one is believed only if it shows in this many runs.
const RUNS_OF_A_CHANGE: usize = 3;

/// Runs the entries in parallel, on the current thread pool. The cells are in the order of the entries.
pub fn run(entries: &[Listed], toolchains: &[Toolchain], scratch: &Scratch, limits: &Limits) -> Vec<Cell> {
    let cells_of = |listed: &Listed| match &listed.entry {
        Ok(entry) => {
            let trials = Trial::all(&entry.bundle, toolchains);
            trials.par_iter().map(|trial| run_trial(&listed.name, entry, trial, scratch, limits)).collect()
        }
        Err(problem) => vec![unreadable(&listed.name, problem)],
    };
    entries.par_iter().flat_map(cells_of).collect()
}

fn run_trial(name: &str, entry: &Entry, trial: &Trial, scratch: &Scratch, limits: &Limits) -> Cell {
    let start = Instant::now();
    let toolchain = trial.name();
    let expected = entry.record.expectation(&toolchain);
    let mut first = trial.run(scratch, limits);
    // The entry has been built with this release before, so the release is not what lacks something.
    // To skip it would leave the run green although nothing was checked.
    let has_run_on_release = entry.record.expected.contains_key(trial.release());
    if first.outcome == Outcome::Unsupported && has_run_on_release && !trial.has_only_ptxas() {
        first.outcome = Outcome::Error;
        first.detail =
            format!("entry.toml lists this release, but this installation cannot build it: {}", first.detail);
    }
    let mut seen = vec![first.outcome];
    if Status::of(expected, &seen).is_change() {
        for _ in 1..RUNS_OF_A_CHANGE {
            seen.push(trial.run(scratch, limits).outcome);
        }
    }
    let status = Status::of(expected, &seen);
    Cell {
        entry: name.to_owned(),
        toolchain,
        status,
        expected: Some(expected),
        seen,
        detail: first.detail,
        ticket: entry.record.ticket.clone(),
        seconds: start.elapsed().as_secs_f64(),
        output: if status.is_as_expected() { String::new() } else { printable(&first.output) },
        is_first_of_release: trial.is_first_of_release(),
    }
}

fn unreadable(name: &str, problem: &Problem) -> Cell {
    Cell {
        entry: name.to_owned(),
        toolchain: String::new(),
        status: Status::Error,
        expected: None,
        seen: Vec::new(),
        detail: problem.what.clone(),
        ticket: String::new(),
        seconds: 0.0,
        output: String::new(),
        is_first_of_release: false,
    }
}

/// Expects from now on each clear and steady result. Gives a line for each expectation that this changes.
pub fn accept(entries: &mut [Listed], cells: &[Cell]) -> Result<Vec<String>> {
    let mut changes = Vec::new();
    for Listed { name, entry } in entries {
        let Ok(entry) = entry else { continue };
        let mut has_changed = false;
        for cell in cells.iter().filter(|cell| cell.entry == *name) {
            let Some(seen) = acceptable_result(cell) else { continue };
            let earlier = entry.record.expected.insert(cell.toolchain.clone(), seen);
            if earlier != Some(seen) {
                changes.push(format!("{name} {} on {}", seen.word(), cell.toolchain));
                has_changed = true;
            }
        }
        if has_changed {
            entry.save().with_context(|| format!("cannot write in {}", entry.path.display()))?;
        }
    }
    Ok(changes)
}

fn acceptable_result(cell: &Cell) -> Option<Expected> {
    if !cell.is_first_of_release || matches!(cell.status, Status::Flaky | Status::Error) {
        return None;
    }
    Expected::of(*cell.seen.first()?)
}
