//! Reduces Fortran by its units, statements and lists.

mod entities;
mod phrases;
mod statements;

pub use entities::{remove_argument, remove_unused, remove_with_uses};
pub use phrases::{remove_item, remove_words, simplify_expression, trim_directive};
pub use statements::{remove_body, remove_statement, unwrap};

/// Asserts that the pass proposes this result for free-form source, among others.
#[cfg(test)]
#[track_caller]
fn offers(pass: super::catalogue::Propose, source: &str, expected: &str) {
    use crate::lang::{Language, fortran};
    let lex = |text: &str| fortran::tokens(text, fortran::Layout::Free);
    super::testing::offers_in(Language::Fortran, lex, pass, source, expected);
}
