//! Every pass, with what the scheduler assumes of it until it has seen results.

use super::{
    View, aliases, assembly, bodies, classes, declarations, directives, expressions, fortran, fragments,
    inline, ir, kernels, lists, namespaces, parameters, ptx, specifiers, statements, templates, types,
    variables,
};
use crate::lang::{Edit, Language};

pub struct Pass {
    pub name: &'static str,
    pub language: Language,
    pub extent: Extent,
    /// The chance that an edit compiles.
    pub compiles: f64,
    /// The chance that an edit which compiles keeps the failure.
    pub keeps: f64,
    /// Whether an edit moves text about, and so frees little of what the old text kept alive.
    pub moves_text: bool,
    pub propose: Propose,
}

pub type Propose = fn(&View, &mut Vec<Edit>);

/// Where a pass is worth its time.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Everywhere,
    NearRoots,
    /// Only in a unit of at most this many tokens.
    Below(usize),
}

const fn cut(name: &'static str, extent: Extent, compiles: f64, keeps: f64, propose: Propose) -> Pass {
    Pass { name, language: Language::Cpp, extent, compiles, keeps, moves_text: false, propose }
}

const fn rewrite(name: &'static str, compiles: f64, keeps: f64, propose: Propose) -> Pass {
    Pass { moves_text: true, ..cut(name, NearRoots, compiles, keeps, propose) }
}

const fn on(
    language: Language,
    name: &'static str,
    extent: Extent,
    chances: [f64; 2],
    propose: Propose,
) -> Pass {
    Pass { language, ..cut(name, extent, chances[0], chances[1], propose) }
}

use Extent::{Below, Everywhere, NearRoots};
use Language::{Fortran, Ir, Ptx};

#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    cut("remove-include",           Everywhere,  0.60, 0.90, directives::remove_include),
    cut("remove-region",            Everywhere,  0.90, 0.85, directives::remove_region),
    cut("resolve-conditional",      Everywhere,  0.70, 0.70, directives::resolve_conditional),
    cut("remove-governed",          NearRoots,   0.90, 0.45, directives::remove_governed),
    cut("trim-clause",              NearRoots,   0.70, 0.75, directives::trim_clause),
    cut("remove-orphan",            Everywhere,  0.90, 0.90, declarations::remove_orphan),
    cut("remove-declaration",       Everywhere,  0.60, 0.90, declarations::remove),
    cut("remove-with-uses",         NearRoots,   0.35, 0.45, declarations::remove_with_uses),
    cut("remove-body",              Everywhere,  0.70, 0.70, bodies::remove),
    cut("empty-class",              NearRoots,   0.30, 0.70, bodies::empty_class),
    cut("remove-assertion",         Everywhere,  0.99, 0.99, statements::remove_assertion),
    cut("remove-statement",         Everywhere,  0.85, 0.60, statements::remove),
    cut("keep-statement",           NearRoots,   0.60, 0.25, statements::keep_one),
    cut("resolve-if-constexpr",     Everywhere,  0.90, 0.95, statements::resolve_choice),
    cut("unwrap-statement",         NearRoots,   0.70, 0.70, statements::unwrap),
    cut("remove-item",              NearRoots,   0.60, 0.80, lists::remove_item),
    cut("remove-argument",          Below(1500), 0.10, 0.70, lists::remove_argument),
    cut("expression-to-default",    NearRoots,   0.55, 0.60, expressions::to_default),
    cut("expression-to-one",        NearRoots,   0.45, 0.40, expressions::to_one),
    cut("expression-to-operand",    NearRoots,   0.50, 0.60, expressions::to_operand),
    cut("expression-to-variable",   NearRoots,   0.35, 0.60, variables::from_expression),
    cut("variable-to-memory",       NearRoots,   0.45, 0.60, variables::to_device_memory),
    cut("variable-to-parameter",    NearRoots,   0.70, 0.70, variables::to_parameter),
    cut("merge-variables",          Below(1500), 0.60, 0.60, variables::merge),
    cut("function-to-kernel",       NearRoots,   0.60, 0.20, kernels::from_intrinsic_user),
    cut("asm-to-kernel",            NearRoots,   0.90, 0.15, kernels::from_asm_statement),
    cut("any-function-to-kernel",   Below(3000), 0.60, 0.07, kernels::from_any_function),
    cut("remove-parameter",         NearRoots,   0.55, 0.80, parameters::remove),
    cut("return-void",              NearRoots,   0.35, 0.80, parameters::return_void),
    cut("simplify-type",            NearRoots,   0.25, 0.80, types::simplify),
    cut("replace-type",             NearRoots,   0.30, 0.70, types::replace_everywhere),
    cut("remove-specifier",         NearRoots,   0.75, 0.90, specifiers::remove),
    cut("remove-qualifier",         NearRoots,   0.30, 0.90, specifiers::remove_qualifier),
    cut("trim-asm",                 NearRoots,   0.60, 0.60, assembly::trim),
    cut("remove-tokens",            Below(250),  0.04, 0.50, fragments::remove),
    rewrite("inline-alias",                      0.70, 0.95, aliases::inline),
    rewrite("resolve-member",                    0.50, 0.90, aliases::resolve_member),
    rewrite("inline-variable",                   0.65, 0.85, variables::inline),
    rewrite("inline-call",                       0.50, 0.85, inline::calls),
    rewrite("fix-template-parameter",            0.50, 0.90, templates::fix_parameter),
    rewrite("pick-specialisation",               0.45, 0.80, templates::pick_specialisation),
    rewrite("flatten-namespace",                 0.80, 0.95, namespaces::flatten),
    rewrite("merge-base",                        0.50, 0.90, classes::merge_base),
    rewrite("lift-member",                       0.45, 0.85, classes::lift_member),
    rewrite("unwrap-class",                      0.35, 0.70, classes::unwrap),
    on(Ptx,     "ptx-remove-unused",        Everywhere,  [0.95, 0.95], ptx::remove_unused),
    on(Ptx,     "ptx-remove-item",          Everywhere,  [0.80, 0.80], ptx::remove_item),
    on(Ptx,     "ptx-remove-instructions",  Everywhere,  [0.95, 0.50], ptx::remove_instructions),
    on(Ptx,     "ptx-remove-statement",     Everywhere,  [0.85, 0.80], ptx::remove_statement),
    on(Ptx,     "ptx-shorten",              Everywhere,  [0.90, 0.95], ptx::shorten),
    on(Ptx,     "ptx-simplify",             Below(2000), [0.60, 0.70], ptx::simplify),
    on(Fortran, "fortran-remove-unused",    Everywhere,  [0.90, 0.90], fortran::remove_unused),
    on(Fortran, "fortran-remove-body",      Everywhere,  [0.95, 0.70], fortran::remove_body),
    on(Fortran, "fortran-remove-statement", Everywhere,  [0.80, 0.75], fortran::remove_statement),
    on(Fortran, "fortran-remove-with-uses", Below(20000), [0.45, 0.60], fortran::remove_with_uses),
    on(Fortran, "fortran-unwrap",           Below(20000), [0.55, 0.65], fortran::unwrap),
    on(Fortran, "fortran-trim-directive",   Below(5000), [0.70, 0.70], fortran::trim_directive),
    on(Fortran, "fortran-remove-argument",  Below(5000), [0.60, 0.80], fortran::remove_argument),
    on(Fortran, "fortran-simplify",         Below(5000), [0.55, 0.70], fortran::simplify_expression),
    on(Fortran, "fortran-remove-item",      Below(5000), [0.35, 0.80], fortran::remove_item),
    on(Fortran, "fortran-remove-words",     Below(250),  [0.08, 0.60], fortran::remove_words),
    on(Ir,      "ir-strip-metadata",        Everywhere,  [0.90, 0.80], ir::strip_metadata),
    on(Ir,      "ir-remove-unused",         Everywhere,  [0.95, 0.85], ir::remove_unused),
    on(Ir,      "ir-remove-body",           Everywhere,  [0.90, 0.75], ir::remove_body),
    on(Ir,      "ir-simplify-blocks",       Everywhere,  [0.70, 0.60], ir::simplify_blocks),
    on(Ir,      "ir-remove-instruction",    Everywhere,  [0.85, 0.75], ir::remove_instruction),
    on(Ir,      "ir-remove-words",          Below(5000), [0.85, 0.90], ir::remove_words),
];
