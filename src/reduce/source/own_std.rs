//! Gives a source its own copy of what it uses from the prelude's part of the standard library.
//!
//! A driver's prelude declares templates such as `std::tuple_element`, and the headers that the user includes
//! specialise them. The prelude is never edited, so such a specialisation can neither leave `std` nor lose
//! a parameter. A copy under another name can be reduced like any other library.

use ustr::{UstrSet, ustr};

use crate::lang::cpp::{Declaration, Form};
use crate::lang::{Language, Token, TokenId, Unit, Zone};
use crate::oracle::Oracle;
use crate::process::Cancel;
use crate::search::{Attempt, State};

/// How often a declaration that was wrongly swept is put back.
const REPAIRS: usize = 4;

/// Whether the unit defines or specialises a class of `std` that the prelude declares.
pub fn extends_prelude(unit: &Unit) -> bool {
    let is_in_prelude = |declaration: &Declaration| unit.is_prelude(declaration.span.start);
    let editable_blocks: Vec<&Declaration> = std_blocks(unit).filter(|block| !is_in_prelude(block)).collect();
    unit.outline.declarations.iter().any(|declaration| {
        declaration.form == Form::Class
            && editable_blocks.iter().any(|block| block.span.contains(&declaration.span.start))
            && declaration.key(unit).is_some_and(|name| unit.declarations_of(name).any(is_in_prelude))
    })
}

/// The unit with its own copy, if it needs one and then still fails. The copy takes no `reserved` name.
pub fn detached(state: &State, reserved: &UstrSet, oracle: &dyn Oracle, cancel: &Cancel) -> Option<State> {
    if !extends_prelude(&state.unit) {
        return None;
    }
    let base = State::new(with_own_copy(&state.unit, reserved), state.warnings);
    let is_root = |unit: &Unit, declaration: &Declaration| base.unit.reach().is_root(unit, declaration);
    let result =
        Attempt { base: &base, edits: Vec::new(), is_root: &is_root, repairs: REPAIRS }.run(oracle, cancel);
    match &result.accepted {
        Some(copied) => {
            tracing::debug!("with its own copy of std, the unit has {} tokens", copied.unit.size())
        }
        None => tracing::debug!("the copy of std is dropped, because the failure does not show with it"),
    }
    result.accepted
}

fn with_own_copy(unit: &Unit, reserved: &UstrSet) -> Unit {
    let (mut tokens, code): (Vec<Token>, Vec<Token>) =
        unit.tokens.iter().partition(|token| token.zone == Zone::Prelude);
    let mut copies = Vec::new();
    for block in std_blocks(unit).filter(|block| unit.is_prelude(block.span.start)) {
        let as_library = |token: &Token| Token { id: TokenId::fresh(), zone: Zone::Library, ..*token };
        copies.extend(unit.tokens[block.span.clone()].iter().map(as_library));
    }
    let mut name = "lib".to_owned();
    while reserved.contains(&ustr(&name)) || !unit.occurrences(ustr(&name)).is_empty() {
        name.push('_');
    }
    for token in copies.into_iter().chain(code) {
        tokens.push(if token.text == "std" { token.with_text(&name) } else { token });
    }
    Unit::new(tokens, Language::Cpp)
}

/// Each `namespace std { … }` that is not inside another namespace.
fn std_blocks(unit: &Unit) -> impl Iterator<Item = &Declaration> {
    unit.outline.declarations.iter().filter(|declaration| {
        declaration.form == Form::Namespace
            && declaration.key(unit).is_some_and(|name| name == "std")
            && unit.parent(declaration).is_none_or(|parent| parent.form == Form::Linkage)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{spell, tokens};

    const PRELUDE: &str = r#"int lib; extern "C++" { namespace std { template <class> struct size; } }"#;

    fn after_prelude(code: &str) -> Unit {
        let prelude = tokens(PRELUDE).into_iter().map(|token| Token { zone: Zone::Prelude, ..token });
        Unit::new(prelude.chain(tokens(code)).collect(), Language::Cpp)
    }

    #[test]
    fn only_a_class_that_the_prelude_declares_needs_a_copy() {
        assert!(extends_prelude(&after_prelude("namespace std { template <> struct size<int> {}; }")));
        assert!(!extends_prelude(&after_prelude("namespace std { struct other {}; } std::size<int> *p;")));
        assert!(!extends_prelude(&after_prelude("namespace cuda { namespace std { struct size {}; } }")));
    }

    #[test]
    fn the_copy_and_the_code_share_a_namespace_whose_name_is_free() {
        let unit = after_prelude("namespace std { template <> struct size<int> {}; } std::size<int> s;");
        let copied = with_own_copy(&unit, &UstrSet::default());
        let (prelude, code): (Vec<Token>, Vec<Token>) =
            copied.tokens.iter().partition(|token| token.zone == Zone::Prelude);
        assert_eq!(spell(&prelude), PRELUDE);
        let expected = "namespace lib_ { template <class> struct size; } \
                        namespace lib_ { template <> struct size<int> {}; } lib_::size<int> s;";
        assert_eq!(spell(&code).replace(' ', ""), expected.replace(' ', ""));
    }
}
