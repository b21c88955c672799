//! Removes from one source of a link the declarations that only the other sources need.
//!
//! Sources that were reduced together each have all that is left of their headers. Only whole declarations
//! go here, so the copies that stay still agree.

use crate::case::{FileId, TestCase};
use crate::context::{Context, Stopped};
use crate::lang::cpp::{Declaration, Form, is_emitted, pragmas};
use crate::lang::{Edit, Language, Span, Token, Unit, apply};
use crate::minimise::minimise;
use crate::oracle::Oracle;

pub fn removed_from(mut case: TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    let unit = &case.source(id).unit;
    if unit.language != Language::Cpp {
        return Ok(case);
    }
    let Context { oracles, workers, cancel, .. } = context;
    let oracle = oracles.fast(&case, id)?;
    let optional = optional_declarations(unit);
    let keeping = |kept: &[Span]| without(unit, optional.iter().filter(|span| !kept.contains(span)));
    let is_enough = |kept: &[Span]| oracle.test(&keeping(kept), cancel).is_same_failure();
    let needed = minimise(optional.clone(), is_enough, workers, cancel);
    if is_enough(&needed) {
        let tokens = keeping(&needed);
        case.source_mut(id).set_tokens(tokens);
    }
    Ok(case)
}

/// The declarations outside classes for which the compiler makes no code unless they are used.
fn optional_declarations(unit: &Unit) -> Vec<Span> {
    let is_optional = |declaration: &&Declaration| {
        unit.parent(declaration).is_none_or(Declaration::is_scope)
            && !declaration.is_scope()
            && declaration.form != Form::Directive
            && !unit.is_prelude(declaration.span.start)
            && !is_emitted(unit, declaration)
    };
    unit.outline.declarations.iter().filter(is_optional).map(|declaration| declaration.span.clone()).collect()
}

/// Removes the spans, and the namespaces and regions that are then empty.
fn without<'a>(unit: &Unit, spans: impl Iterator<Item = &'a Span>) -> Vec<Token> {
    let mut removal = Edit::default();
    for span in spans {
        removal.remove(span.clone());
    }
    // Going backwards, an inner scope is met before the one around it.
    for declaration in unit.outline.declarations.iter().rev() {
        let start = declaration.span.start;
        let is_gone = |at: usize| removal.covers(at);
        if unit.is_prelude(start) {
            continue;
        }
        if declaration.is_scope() && declaration.body.is_some_and(|open| unit.inside(open).all(is_gone)) {
            removal.remove(declaration.span.clone());
        } else if pragmas::opens_region(unit.at(start))
            && let Some(next) = (start + 1..unit.len()).find(|&at| !is_gone(at))
            && pragmas::closes_region(unit.at(next))
        {
            removal.remove(start..next + 1);
        }
    }
    apply(&unit.tokens, [&removal]).tokens
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{spell, tokens};

    #[test]
    fn namespaces_and_regions_go_with_their_last_declaration() {
        let text = "namespace a { namespace b { struct S { int m; }; } }\n#pragma omp declare target\nint f();\n\
                    #pragma omp end declare target\nint g() { return 1; }";
        let unit = Unit::new(tokens(text), Language::Cpp);
        let left = without(&unit, optional_declarations(&unit).iter());
        assert_eq!(spell(&left), "int g() { return 1; }");
    }
}
