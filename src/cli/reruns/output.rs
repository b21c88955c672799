//! What `matrix` and `corpus` print, for a person and as JSON. JSON fields are only ever added.

use serde_json::json;

use crate::bundle::{conclusions, version_table};
use crate::cli::output::Output;
use crate::cli::results::decision_block;
use crate::corpus::{Added, Cell, Entry, Listed, Results, Status};
use crate::matrix::Comparison;
use crate::{table, text};

pub fn matrix(comparison: &Comparison) -> Output {
    let Comparison { tried, known, decision } = comparison;
    let json =
        json!({ "results": tried, "known": known, "conclusions": conclusions(known), "decision": decision });
    Output::new(format!("{}\n\n{}", version_table(&comparison.rows()), decision_block(decision)), json)
}

pub fn added(added: &Added) -> Output {
    match added {
        Added::Duplicate(name) => {
            let json = json!({ "added": null, "duplicate_of": name });
            Output::new(format!("not added: it is a duplicate of {name}\n"), json)
        }
        Added::New { path, similar } => {
            let mut lines = vec![format!("added {}", path.display())];
            for other in similar {
                lines.push(format!("it fails in the same place as {other}, and may be the same bug"));
            }
            let json = json!({ "added": text::from_os(path), "duplicate_of": null, "similar_to": similar });
            Output::new(joined(&lines), json)
        }
    }
}

pub fn listed(entries: &[Listed]) -> Output {
    let mut rows = Vec::new();
    let mut objects = Vec::new();
    for Listed { name, entry } in entries {
        match entry {
            Ok(entry) => {
                let signature = &entry.bundle.manifest.signature;
                let ticket = &entry.record.ticket;
                let expected = &entry.record.expected;
                rows.push(vec![name.clone(), signature.clone(), ticket.clone(), expectations(entry)]);
                objects.push(
                    json!({ "name": name, "signature": signature, "ticket": ticket, "expected": expected }),
                );
            }
            Err(problem) => {
                rows.push(vec![name.clone(), format!("error: {}", problem.what)]);
                objects.push(json!({ "name": name, "error": problem.what }));
            }
        }
    }
    Output::new(joined(&table::lines(&rows, &[32, 22, 12])), json!({ "entries": objects }))
}

/// The table of a run, a line for each result that was not the expected one, and the summary.
pub fn results(results: &Results) -> Output {
    let mut lines = status_table(results);
    lines.push(String::new());
    let unexpected = results.cells.iter().filter(|cell| !cell.status.is_as_expected());
    lines.extend(unexpected.map(explained));
    lines.push(results.summary());
    let json = json!({ "summary": results.summary(), "results": results.cells });
    Output::new(text::printable(&joined(&lines)), json)
}

pub fn accepted(changes: &[String], results: &Results) -> Output {
    let mut lines: Vec<String> = changes.iter().map(|change| format!("now expected: {change}")).collect();
    for cell in &results.cells {
        if matches!(cell.status, Status::Changed | Status::Flaky | Status::Error) {
            lines.push(format!("not accepted: {}", explained(cell)));
        }
    }
    let caveat = if results.nothing_ran() { "; nothing ran" } else { "" };
    lines.push(format!("expectations changed: {}{caveat}", changes.len()));
    Output::new(joined(&lines), json!({ "accepted": changes, "results": results.cells }))
}

/// Such as `cuda-12.2 passes, cuda-12.4 fails`.
fn expectations(entry: &Entry) -> String {
    let each =
        entry.record.expected.iter().map(|(toolchain, expected)| format!("{toolchain} {}", expected.word()));
    each.collect::<Vec<_>>().join(", ")
}

/// A row for each entry, and a column for each toolchain.
fn status_table(results: &Results) -> Vec<String> {
    let toolchains = results.toolchains();
    let mut rows = vec![[&["entry"], toolchains.as_slice()].concat()];
    for row in results.rows() {
        let mut words = vec![row.entry];
        for toolchain in &toolchains {
            let cell = row.on(toolchain).or(row.unreadable());
            words.push(cell.map_or("", |cell| cell.status.words()));
        }
        rows.push(words);
    }
    let longest_name = rows.iter().map(|words| words[0].chars().count()).max().unwrap_or(0);
    let mut widths = vec![longest_name + 1];
    widths.resize(1 + toolchains.len(), 14);
    table::lines(&rows, &widths)
}

/// Such as `poll on cuda-12.4: fixed (expected: fails; seen: passes, passes, passes)`.
fn explained(cell: &Cell) -> String {
    let place = if cell.toolchain.is_empty() { String::new() } else { format!(" on {}", cell.toolchain) };
    format!("{}{place}: {} ({})", cell.entry, cell.status.words(), cell.explanation())
}

fn joined(lines: &[String]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}
