//! Makes identifiers of the names that values have in the IR or in the user's source.

use ustr::{Ustr, UstrSet};

use crate::lang::cpp::keywords;

/// The names that clang gives the results of operations, and what a person might call them.
const PLAINER: [(&[&str], &str); 7] = [
    (&["arrayidx", "incdec", "scevgep", "uglygep", "invariant", "arraydecay", "gep"], "element"),
    (&["add", "inc", "dec", "sub"], "sum"),
    (&["mul", "shl"], "product"),
    (&["div", "shr"], "quotient"),
    (&["cmp", "tobool", "lnot"], "holds"),
    (&["call", "retval", "asmresult", "agg"], "result"),
    (
        &["conv", "idxprom", "idx", "cond", "spec", "ref", "sroa", "and", "or", "xor", "not", "storemerge"],
        "value",
    ),
];

#[derive(Clone)]
pub struct Names {
    taken: UstrSet,
}

impl Names {
    pub fn avoiding(taken: UstrSet) -> Self {
        Self { taken }
    }

    pub fn reserve(&mut self, name: Ustr) {
        self.taken.insert(name);
    }

    /// A name like `wish` that nothing else has.
    pub fn fresh(&mut self, wish: &str) -> Ustr {
        let stem = stem_of(wish);
        let mut name = Ustr::from(stem);
        let mut number = 1;
        while keywords::is_keyword(&name) || !self.taken.insert(name) {
            number += 1;
            name = format!("{stem}{number}").into();
        }
        name
    }
}

/// The optimiser adds suffixes after dots, and libraries mark their names with underscores.
fn stem_of(wish: &str) -> &str {
    let mut words = wish.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    let word = words.next().unwrap_or_default().trim_matches('_');
    let word = word.strip_prefix("M_").or(word.strip_prefix("m_")).unwrap_or(word);
    let without_number = word.trim_end_matches(|character: char| character.is_ascii_digit());
    if wish.starts_with("add.ptr") {
        return "element";
    }
    if let Some((_, plainer)) = PLAINER.iter().find(|(made_up, _)| made_up.contains(&without_number)) {
        return plainer;
    }
    match word {
        "this" => "self",
        "operator" => "apply",
        _ if word.starts_with(|first: char| first.is_ascii_alphabetic()) => word,
        _ => "value",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_plain_and_unique() {
        let mut names = Names::avoiding(UstrSet::default());
        let made =
            ["i.028", "i.0", "_M_head", "mul12.i", "7", "float"].map(|wish| names.fresh(wish).as_str());
        assert_eq!(made, ["i", "i2", "head", "product", "value", "float2"]);
    }
}
