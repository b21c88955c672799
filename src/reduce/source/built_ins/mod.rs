//! Declares what a compiler has built into its front end, as if that were part of its prelude.
//!
//! NVRTC knows `float4`, `sinf` and `atomicAdd` without any declaration, so its preprocessed text has none. It never
//! reads the prelude of a unit. But clang does, when it flattens the unit or checks that it is valid.

mod functions;
mod vector_types;

use std::sync::Arc;

use crate::case::{FileId, SourceProgress, TestCase};
use crate::context::{Context, Stopped};
use crate::lang::{Language, Token, Unit, Zone, tokens};

pub fn run(mut case: TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    let source = case.source(id);
    let has_built_ins = case.compile(id).is_some_and(|it| it.recipe.driver.traits().has_undeclared_built_ins);
    if !has_built_ins || !source.is_preprocessed || source.progress != SourceProgress::Sliced {
        return Ok(case);
    }
    let oracle = context.oracles.fast(&case, id)?;
    let unit = with_prelude(&functions::prototypes(&source.unit, &oracle, &context.cancel), &source.unit);
    // A prototype may use a vector type too.
    let unit = with_prelude(&vector_types::definitions(&unit), &unit);
    case.source_mut(id).unit = Arc::new(unit);
    Ok(case)
}

fn with_prelude(declarations: &str, unit: &Unit) -> Unit {
    let added = tokens(declarations).into_iter().map(|token| Token { zone: Zone::Prelude, ..token });
    Unit::new(added.chain(unit.tokens.iter().copied()).collect(), Language::Cpp)
}
