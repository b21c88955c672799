//! The names and types by which the functions of flattened code call each other.

use ustr::Ustr;

use super::names::Names;
use super::scope::{FileScope, Signature};
use crate::flatten::program::{Extent, Function, Type};
use crate::flatten::source::{CType, Listing};

/// The member that holds the bytes of a struct which is passed by value.
pub const WORDS: &str = "words";

/// Adds the structs that the signature needs to `listing`.
pub fn signature_of(
    function: &Function,
    name: Ustr,
    file: &FileScope,
    names: &mut Names,
    listing: &mut Listing,
) -> Signature {
    let mut define_struct = |wish: &str, members: Vec<String>| {
        let name = names.fresh(&capitalised(wish));
        listing.line(format!("struct {name} {{ {}; }};", members.join("; ")), None);
        CType::Named(name.to_string())
    };
    let mut members: Vec<_> = function.results.iter().map(|&result| file.type_of(result)).collect();
    let result = match members.len() {
        0 => CType::Void,
        1 => members.remove(0),
        _ => {
            let declarations =
                members.iter().enumerate().map(|(index, ty)| ty.declaring(&member_name(index)));
            define_struct("result", declarations.collect())
        }
    };
    let mut parameters = Vec::new();
    for parameter in &function.parameters {
        parameters.push(match parameter.by_value {
            Some(extent) => {
                let word = word_of(extent);
                let length = (extent.size / word.size().unwrap_or(1)).max(1);
                define_struct(
                    &file.program.values[parameter.value].name,
                    vec![format!("{word} {WORDS}[{length}]")],
                )
            }
            None => file.type_of(parameter.value),
        });
    }
    Signature { name, result, members, parameters }
}

pub fn member_name(index: usize) -> String {
    format!("part{}", index + 1)
}

/// The integer of which a struct is made, so that it keeps its size and alignment.
pub fn word_of(extent: Extent) -> CType {
    CType::of(Type::integer(extent.alignment.min(8) as u32 * 8))
}

fn capitalised(word: &str) -> String {
    let mut characters = word.trim_start_matches('_').chars();
    characters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(characters).collect()
}
