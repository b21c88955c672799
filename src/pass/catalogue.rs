//! The list of all passes, with what the scheduler assumes about each until it has seen results.

use super::{
    View, aliases, assembly, bodies, classes, combined, constants, dataflow, declarations, directives,
    expressions, fortran, fragments, function_objects, inline, ir, jumps, kernels, lists, members,
    namespaces, parameters, ptx, specifiers, statements, templates, types, variables,
};
use crate::lang::Language::{Fortran, Ir, Ptx};
use crate::lang::{Edit, Language};
use Extent::{Below, Everywhere, NearRoots};

/// One kind of edit, and how likely it is to succeed.
pub struct Pass {
    /// The name under which `--stats` lists the pass.
    pub name: &'static str,
    pub language: Language,
    pub extent: Extent,
    /// The chance that an edit compiles.
    pub compiles: f64,
    /// The chance that an edit which compiles keeps the failure.
    pub keeps: f64,
    /// Whether an edit moves text rather than deleting it. Moved text still uses what it used before, so
    /// such an edit leaves few other declarations unused.
    pub moves_text: bool,
    /// Whether an edit only writes the same thing in another way, as when a name becomes its definition.
    /// Only such an edit may change the text that the size of an array depends on.
    pub keeps_meaning: bool,
    pub propose: Propose,
}

/// Appends to the list every edit that a pass can find in the view.
pub type Propose = fn(&View, &mut Vec<Edit>);

/// Where a pass is worth its time.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Everywhere,
    /// Only in the declarations closest to the roots, such as the kernel that fails and what it calls.
    NearRoots,
    /// Only in a unit of at most this many tokens.
    Below(usize),
}

#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    //  name                        extent       compiles, keeps
    cut("remove-include",           Everywhere,  0.60, 0.90, directives::remove_include),
    cut("remove-region",            Everywhere,  0.90, 0.85, directives::remove_region),
    cut("resolve-conditional",      Everywhere,  0.70, 0.70, directives::resolve_conditional),
    cut("remove-governed",          NearRoots,   0.90, 0.45, directives::remove_governed),
    cut("drop-directive-words",     NearRoots,   0.85, 0.55, combined::drop_words),
    cut("trim-clause",              NearRoots,   0.70, 0.75, directives::trim_clause),
    cut("remove-orphan",            Everywhere,  0.90, 0.90, declarations::remove_orphan),
    cut("remove-declaration",       Everywhere,  0.60, 0.90, declarations::remove),
    cut("remove-with-uses",         NearRoots,   0.35, 0.45, declarations::remove_with_uses),
    cut("remove-body",              Everywhere,  0.70, 0.70, bodies::remove),
    cut("empty-class",              NearRoots,   0.30, 0.70, bodies::empty_class),
    cut("remove-assertion",         Everywhere,  0.99, 0.99, statements::remove_assertion),
    cut("remove-statement",         Everywhere,  0.85, 0.60, statements::remove),
    cut("keep-statement",           NearRoots,   0.60, 0.25, statements::keep_one),
    cut("remove-with-inputs",       NearRoots,   0.90, 0.50, dataflow::remove_with_inputs),
    cut("remove-goto",              NearRoots,   0.80, 0.70, jumps::remove),
    cut("resolve-if-constexpr",     Everywhere,  0.90, 0.95, statements::resolve_choice).exact(),
    cut("unwrap-statement",         NearRoots,   0.70, 0.70, statements::unwrap),
    cut("remove-item",              NearRoots,   0.60, 0.80, lists::remove_item),
    cut("remove-argument",          Below(1500), 0.10, 0.70, lists::remove_argument),
    cut("fold-constant",            NearRoots,   0.95, 0.95, constants::fold).exact(),
    cut("expression-to-default",    NearRoots,   0.55, 0.60, expressions::to_default),
    cut("expression-to-one",        NearRoots,   0.45, 0.40, expressions::to_one),
    cut("expression-to-operand",    NearRoots,   0.50, 0.60, expressions::to_operand),
    cut("expression-to-typed",      Below(3000), 0.70, 0.45, constants::to_typed_value),
    cut("variable-to-parameter",    NearRoots,   0.70, 0.70, variables::to_parameter),
    cut("merge-variables",          Below(1500), 0.60, 0.60, variables::merge),
    cut("function-to-kernel",       NearRoots,   0.60, 0.20, kernels::from_intrinsic_user),
    cut("asm-to-kernel",            NearRoots,   0.90, 0.15, kernels::from_asm_statement),
    cut("any-function-to-kernel",   Below(3000), 0.60, 0.07, kernels::from_any_function),
    cut("remove-parameter",         NearRoots,   0.55, 0.80, parameters::remove),
    cut("remove-object-parameter",  Below(2000), 0.45, 0.80, function_objects::remove_parameter),
    cut("return-void",              NearRoots,   0.35, 0.80, parameters::return_void),
    cut("simplify-type",            NearRoots,   0.25, 0.80, types::simplify),
    cut("replace-type",             NearRoots,   0.30, 0.70, types::replace_everywhere),
    cut("remove-specifier",         NearRoots,   0.75, 0.90, specifiers::remove),
    cut("remove-qualifier",         NearRoots,   0.30, 0.90, specifiers::remove_qualifier).exact(),
    cut("trim-asm",                 NearRoots,   0.60, 0.60, assembly::trim),
    cut("remove-tokens",            Below(250),  0.04, 0.50, fragments::remove),
    rewrite("inline-alias",                      0.70, 0.95, aliases::inline).exact(),
    rewrite("resolve-member",                    0.50, 0.90, aliases::resolve_member).exact(),
    rewrite("inline-variable",                   0.65, 0.85, variables::inline).exact(),
    rewrite("declare-at-assignment",             0.90, 0.95, dataflow::declare_at_assignment),
    rewrite("inline-forwarder",                  0.70, 0.90, inline::forwarders).exact(),
    rewrite("inline-call",                       0.50, 0.85, inline::calls).exact(),
    rewrite("inline-template-argument",          0.70, 0.95, templates::inline_argument).exact(),
    rewrite("fix-template-parameter",            0.50, 0.90, templates::fix_parameter),
    rewrite("pick-specialisation",               0.45, 0.80, templates::pick_specialisation),
    rewrite("flatten-namespace",                 0.80, 0.95, namespaces::flatten).exact(),
    rewrite("merge-base",                        0.50, 0.90, classes::merge_base).exact(),
    rewrite("lift-member",                       0.45, 0.85, members::lift),
    rewrite("unwrap-class",                      0.35, 0.70, classes::unwrap).exact(),
    cut("ptx-remove-unused",        Everywhere,  0.95, 0.95, ptx::remove_unused).on(Ptx),
    cut("ptx-remove-item",          Everywhere,  0.80, 0.80, ptx::remove_item).on(Ptx),
    cut("ptx-remove-instructions",  Everywhere,  0.95, 0.50, ptx::remove_instructions).on(Ptx),
    cut("ptx-remove-statement",     Everywhere,  0.85, 0.80, ptx::remove_statement).on(Ptx),
    cut("ptx-shorten",              Everywhere,  0.90, 0.95, ptx::shorten).on(Ptx),
    cut("ptx-simplify",             Below(2000), 0.60, 0.70, ptx::simplify).on(Ptx),
    cut("fortran-remove-unused",    Everywhere,  0.90, 0.90, fortran::remove_unused).on(Fortran),
    cut("fortran-remove-body",      Everywhere,  0.95, 0.70, fortran::remove_body).on(Fortran),
    cut("fortran-remove-statement", Everywhere,  0.80, 0.75, fortran::remove_statement).on(Fortran),
    cut("fortran-remove-with-uses", Below(20000), 0.45, 0.60, fortran::remove_with_uses).on(Fortran),
    cut("fortran-unwrap",           Below(20000), 0.55, 0.65, fortran::unwrap).on(Fortran),
    cut("fortran-trim-directive",   Below(5000), 0.70, 0.70, fortran::trim_directive).on(Fortran),
    cut("fortran-remove-argument",  Below(5000), 0.60, 0.80, fortran::remove_argument).on(Fortran),
    cut("fortran-simplify",         Below(5000), 0.55, 0.70, fortran::simplify_expression).on(Fortran),
    cut("fortran-remove-item",      Below(5000), 0.35, 0.80, fortran::remove_item).on(Fortran),
    cut("fortran-remove-words",     Below(250),  0.08, 0.60, fortran::remove_words).on(Fortran),
    cut("ir-strip-metadata",        Everywhere,  0.90, 0.80, ir::strip_metadata).on(Ir),
    cut("ir-remove-unused",         Everywhere,  0.95, 0.85, ir::remove_unused).on(Ir),
    cut("ir-remove-body",           Everywhere,  0.90, 0.75, ir::remove_body).on(Ir),
    cut("ir-simplify-blocks",       Everywhere,  0.70, 0.60, ir::simplify_blocks).on(Ir),
    cut("ir-remove-instruction",    Everywhere,  0.85, 0.75, ir::remove_instruction).on(Ir),
    cut("ir-remove-words",          Below(5000), 0.85, 0.90, ir::remove_words).on(Ir),
];

/// A C++ pass that deletes text, or replaces it by something shorter.
const fn cut(name: &'static str, extent: Extent, compiles: f64, keeps: f64, propose: Propose) -> Pass {
    Pass {
        name,
        language: Language::Cpp,
        extent,
        compiles,
        keeps,
        moves_text: false,
        keeps_meaning: false,
        propose,
    }
}

/// A C++ pass that moves text from one place to another, as inlining does.
const fn rewrite(name: &'static str, compiles: f64, keeps: f64, propose: Propose) -> Pass {
    Pass { moves_text: true, ..cut(name, NearRoots, compiles, keeps, propose) }
}

impl Pass {
    /// Marks a pass as one that keeps the meaning of the code.
    const fn exact(self) -> Self {
        Self { keeps_meaning: true, ..self }
    }

    /// Marks a pass as one for another language than C++.
    const fn on(self, language: Language) -> Self {
        Self { language, ..self }
    }
}
