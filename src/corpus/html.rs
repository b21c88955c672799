//! Writes the results as one static page, from the template `results.html`.

use anyhow::Result;
use serde::Serialize;

use super::markup;
use super::results::{Cell, Results, Row};
use super::status::Status;

#[derive(Serialize)]
struct Page<'a> {
    summary: String,
    toolchains: &'a [&'a str],
    rows: Vec<PageRow<'a>>,
}

#[derive(Serialize)]
struct PageRow<'a> {
    entry: &'a str,
    ticket: &'a str,
    /// `None` for a toolchain that the entry does not depend on.
    cells: Vec<Option<PageCell>>,
}

#[derive(Serialize)]
struct PageCell {
    /// The class that gives the cell its colour, such as `still-failing`.
    class: Status,
    status: &'static str,
    /// What opens when the status is clicked.
    details: String,
    columns: usize,
}

/// A page with a row for each entry and a column for each toolchain.
pub fn html(results: &Results) -> Result<String> {
    let toolchains = results.toolchains();
    let rows = results.rows().map(|row| PageRow::of(&row, &toolchains)).collect();
    let page = Page { summary: results.summary(), toolchains: &toolchains, rows };
    markup::render(include_str!("results.html"), &page)
}

impl<'a> PageRow<'a> {
    fn of(row: &Row<'a>, toolchains: &[&str]) -> Self {
        let cells = match row.unreadable() {
            Some(cell) => vec![Some(PageCell { columns: toolchains.len().max(1), ..PageCell::of(cell) })],
            None => toolchains.iter().map(|toolchain| row.on(toolchain).map(PageCell::of)).collect(),
        };
        Self { entry: row.entry, ticket: row.ticket, cells }
    }
}

impl PageCell {
    fn of(cell: &Cell) -> Self {
        let details = format!("{}\n{}", cell.explanation(), cell.output);
        Self {
            class: cell.status,
            status: cell.status.words(),
            details: details.trim_end().to_owned(),
            columns: 1,
        }
    }
}
