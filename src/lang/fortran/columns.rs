//! Counts columns as Fortran compilers do: one for each byte, not for each character.

use crate::text::{decode, encode};

/// One character for each byte of the text. A byte outside ASCII becomes its escape.
pub fn bytewise(text: &str) -> impl Iterator<Item = char> {
    encode(text).into_owned().into_iter().filter_map(|byte| decode(&[byte]).chars().next())
}

/// Makes whole characters again of the bytes that `bytewise` took apart.
pub fn rejoined(text: &str) -> String {
    decode(&encode(text)).into_owned()
}
