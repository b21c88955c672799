//! Takes out of flattened code what the user's compiler refuses.
//!
//! clang has built-in functions that other compilers lack, and a function may have lost its body on the way through
//! clang. Such code is seldom the trigger, and the failure is tested again without it.

use crate::lang::cpp::Role;
use crate::lang::{Edit, Language, Token, Unit, Zone, apply, tokens};
use crate::oracle::CompileError;

/// Returns the code of `candidate` without its prelude, and without what `errors` point at. Returns `None` if they
/// point at nothing that can be taken out.
pub fn without_refused(candidate: Vec<Token>, errors: &[CompileError]) -> Option<Vec<Token>> {
    let unit = Unit::new(candidate, Language::Cpp);
    let mut edit = Edit::default();
    for error in errors {
        if !replace_calls(&unit, error, &mut edit)
            && let Some(place) = &error.place
        {
            drop_statement(&unit, place.start, &mut edit);
        }
    }
    if edit.is_empty() {
        return None;
    }
    let mut code = apply(&unit.tokens, [&edit]).tokens;
    code.retain(|token| token.zone != Zone::Prelude);
    Some(code)
}

/// Puts a zero in the place of each call of the function that the error misses. Returns whether there is any.
fn replace_calls(unit: &Unit, error: &CompileError, edit: &mut Edit) -> bool {
    let Some(name) = error.missing else { return false };
    let is_call = |&&at: &&usize| unit.opens(at + 1, "(") && unit.statement_at(at).is_some();
    let calls: Vec<usize> = unit.occurrences(name).iter().filter(is_call).copied().collect();
    for &call in &calls {
        if !edit.covers(call) {
            edit.replace(call..unit.skip(call + 1), tokens(" 0"));
        }
    }
    !calls.is_empty()
}

/// A variable stays, with the value zero, because later statements use it.
fn drop_statement(unit: &Unit, at: usize, edit: &mut Edit) {
    let Some(statement) = unit.statement_at(at) else { return };
    let span = statement.span.clone();
    if span.clone().any(|position| edit.covers(position)) {
        return;
    }
    match statement.role {
        Role::Asm | Role::Expression => edit.replace(span, tokens(";")),
        Role::Declares(_) => {
            if let Some(equals) = unit.find(span.clone(), "=") {
                edit.replace(equals + 1..span.end, tokens(" {};"));
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::spell;

    /// An error either misses a function, or is at the first token with some text.
    fn mended(source: &str, missing: &[&str], refused: &[&str]) -> Option<String> {
        let code = tokens(source);
        let mut errors: Vec<_> =
            missing.iter().map(|&name| CompileError::undefined(Some(name.into()))).collect();
        for word in refused {
            let at = code.iter().position(|token| token.text == *word).unwrap();
            errors.push(CompileError { place: Some(at..at + 1), ..CompileError::default() });
        }
        without_refused(code, &errors).map(|code| spell(&code).replace(' ', ""))
    }

    #[test]
    fn each_call_of_a_missing_function_becomes_zero() {
        let source = "int g(int); void f(int x) { if (g(g(x))) x = g(1) + 2; }";
        assert_eq!(mended(source, &["g"], &[]).unwrap(), "intg(int);voidf(intx){if(0)x=0+2;}");
    }

    #[test]
    fn a_refused_statement_goes_but_its_variable_stays() {
        let source = "void f(int *p) { int x = bad; worse(x); *p = x; }";
        assert_eq!(mended(source, &[], &["int", "worse"]).unwrap(), "voidf(int*p){intx=bad;;*p=x;}");
        assert_eq!(mended(source, &[], &["x"]).unwrap(), "voidf(int*p){intx={};worse(x);*p=x;}");
        assert_eq!(mended(source, &["other"], &["void"]), None);
    }
}
