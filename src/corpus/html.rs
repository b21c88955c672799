//! The results as one static page: entries by toolchains.

use super::{Cell, Results};
use crate::text::printable;

const STYLE: &str = "body { font: 15px sans-serif; margin: 2em } table { border-collapse: collapse } \
    th, td { border: 1px solid #bbb; padding: .3em .7em; text-align: left; vertical-align: top } pre { white-space: pre-wrap; max-width: 60em } \
    .ok { background: #d9f2d9 } .fixed { background: #cfe6ff } .still-failing { background: #eee } .skipped { color: #777 } \
    .flaky { background: #fff2c2 } .regressed, .changed, .error { background: #ffd1cc }";

pub fn html(results: &Results) -> String {
    let toolchains = results.toolchains();
    let row = |cells: &[Cell]| {
        let of = |toolchain: &&str| {
            cells
                .iter()
                .find(|it| it.toolchain == *toolchain)
                .map_or("<td></td>".to_owned(), |it| cell(it, 1))
        };
        let shown = if cells[0].toolchain.is_empty() {
            cell(&cells[0], toolchains.len().max(1))
        } else {
            toolchains.iter().map(of).collect()
        };
        format!(
            "<tr><th>{}</th><td>{}</td>{shown}</tr>\n",
            escaped(&cells[0].entry),
            escaped(&cells[0].ticket)
        )
    };
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>offrepro corpus</title>\n<style>{STYLE}</style>\n\
         <h1>offrepro corpus</h1>\n<p>{}</p>\n<table>\n<tr><th>Entry</th><th>Ticket</th>{}</tr>\n{}</table>\n</html>\n",
        results.summary(),
        toolchains.iter().map(|it| format!("<th>{}</th>", escaped(it))).collect::<String>(),
        results.rows().map(row).collect::<String>(),
    )
}

fn cell(cell: &Cell, columns: usize) -> String {
    let (words, details) =
        (cell.status.words(), escaped(format!("{}\n{}", cell.explanation(), cell.output).trim_end()));
    format!(
        "<td class=\"{}\" colspan=\"{columns}\"><details><summary>{words}</summary><pre>{details}</pre></details></td>",
        words.replace(' ', "-")
    )
}

fn escaped(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
