//! Lines up text in columns.

/// The lines of a table, with a space between its columns and none at the end of a line.
///
/// A column is as wide as its widest cell, and no narrower than its entry of `least_widths`.
/// The last cell of a row widens nothing, so it may run on across the columns that the row lacks.
pub fn lines<Cell: AsRef<str>>(rows: &[Vec<Cell>], least_widths: &[usize]) -> Vec<String> {
    let mut widths = least_widths.to_vec();
    for row in rows {
        widths.resize(widths.len().max(row.len()), 0);
        let all_but_last = &row[..row.len().saturating_sub(1)];
        for (width, cell) in widths.iter_mut().zip(all_but_last) {
            *width = cell.as_ref().chars().count().max(*width);
        }
    }
    rows.iter().map(|row| line(row, &widths)).collect()
}

fn line<Cell: AsRef<str>>(row: &[Cell], widths: &[usize]) -> String {
    let padded: Vec<String> =
        row.iter().zip(widths).map(|(cell, &width)| format!("{:<width$}", cell.as_ref())).collect();
    padded.join(" ").trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_cell_widens_its_column_unless_it_ends_its_row() {
        let rows = [vec!["a", "b", "c"], vec!["wider", "d", ""], vec!["e", "runs on and on"]];
        assert_eq!(super::lines(&rows, &[2, 3]), ["a     b   c", "wider d", "e     runs on and on"]);
    }
}
