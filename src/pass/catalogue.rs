//! The list of all passes, with what the scheduler assumes about each until it has seen results.

use super::{
    View, aliases, assembly, bodies, casts, classes, combined, constants, dataflow, declarations,
    device_lambdas, directives, expressions, fortran, fragments, function_objects, inline, ir, jumps,
    kernels, limited_memory, lists, members, namespaces, packs, parameters, ptx, specifiers, statements,
    templates, types, variables,
};
use crate::lang::Language::{Fortran, Ir, Ptx};
use crate::lang::{Edit, Language};
use Extent::{Assembled, Everywhere, NearRoots, UpTo};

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
    /// the scheduler expects the sweep after such an edit to remove little.
    pub moves_text: bool,
    /// Whether an edit only writes the same thing in another way, as when a name becomes its definition.
    /// Only such an edit may change the text that the size of an array depends on. Another could inflate one
    /// array until it alone exceeds a limit on memory.
    pub keeps_meaning: bool,
    pub propose: Propose,
}

/// Appends to the list every edit that a pass can find in the view.
pub type Propose = fn(&View, &mut Vec<Edit>);

/// Where a pass is worth its time.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Everywhere,
    /// Only in the declarations closest to the roots, such as the kernel that fails and what it calls. The
    /// scheduler takes a few thousand tokens of them at first, and more whenever the search stalls.
    NearRoots,
    /// Like `NearRoots`, but only if each candidate goes through the assembler, which checks the text of `asm`.
    Assembled,
    /// Only in a unit of at most this many tokens.
    UpTo(usize),
}

/// The chances are first guesses, which the search corrects as it goes. If two passes propose the same edit, it
/// counts as that of the earlier one. The comment on each function says what its edits are.
#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    //   name                        extent       compiles, keeps
    // Preprocessor lines, and the directives of OpenMP and OpenACC.
    trim("remove-include",           Everywhere,  0.60, 0.90, directives::remove_include),
    trim("remove-region",            Everywhere,  0.90, 0.85, directives::remove_region),
    trim("resolve-conditional",      Everywhere,  0.70, 0.70, directives::resolve_conditional),
    trim("remove-governed",          NearRoots,   0.90, 0.45, directives::remove_governed),
    trim("drop-directive-words",     NearRoots,   0.85, 0.55, combined::drop_words),
    trim("trim-clause",              NearRoots,   0.70, 0.75, directives::trim_clause),
    // Declarations and statements.
    trim("remove-orphan",            Everywhere,  0.90, 0.90, declarations::remove_orphan),
    trim("remove-declaration",       Everywhere,  0.60, 0.90, declarations::remove),
    trim("remove-with-uses",         NearRoots,   0.35, 0.45, declarations::remove_with_uses),
    trim("remove-body",              Everywhere,  0.70, 0.70, bodies::remove),
    trim("empty-class",              NearRoots,   0.30, 0.70, bodies::empty_class),
    trim("remove-assertion",         Everywhere,  0.99, 0.99, statements::remove_assertion),
    trim("remove-statement",         Everywhere,  0.85, 0.60, statements::remove),
    trim("remove-with-inputs",       NearRoots,   0.90, 0.50, dataflow::remove_with_inputs),
    trim("remove-goto",              NearRoots,   0.80, 0.70, jumps::remove),
    trim("resolve-if-constexpr",     Everywhere,  0.90, 0.95, statements::resolve_choice).exact(),
    trim("unwrap-statement",         NearRoots,   0.70, 0.70, statements::unwrap),
    // Lists, expressions and variables.
    trim("remove-item",              NearRoots,   0.60, 0.80, lists::remove_item),
    trim("remove-argument",          UpTo(1500),  0.10, 0.70, lists::remove_argument),
    trim("fold-constant",            NearRoots,   0.95, 0.95, constants::fold).exact(),
    trim("remove-parentheses",       UpTo(1500),  0.98, 0.98, expressions::remove_parentheses).exact(),
    trim("expression-to-default",    NearRoots,   0.55, 0.60, expressions::to_default),
    trim("expression-to-one",        NearRoots,   0.45, 0.40, expressions::to_one),
    trim("expression-to-operand",    NearRoots,   0.50, 0.60, expressions::to_operand),
    trim("expression-to-typed",      UpTo(3000),  0.70, 0.45, constants::to_typed_value),
    trim("expression-to-pointee",    UpTo(60),    0.60, 0.30, expressions::to_pointee),
    trim("variable-to-parameter",    NearRoots,   0.70, 0.70, variables::to_parameter),
    trim("forward-assignment",       UpTo(1500),  0.85, 0.70, dataflow::forward_assignment),
    trim("merge-variables",          UpTo(1500),  0.60, 0.60, variables::merge),
    trim("parameter-to-pointee",     UpTo(250),   0.80, 0.60, variables::read_through_pointer),
    trim("absorb-cast",              UpTo(1500),  0.70, 0.70, casts::absorb),
    // Kernels, signatures and types.
    trim("store-addresses",          NearRoots,   0.80, 0.30, limited_memory::store_addresses),
    trim("function-to-kernel",       NearRoots,   0.60, 0.20, kernels::from_intrinsic_user),
    trim("asm-to-kernel",            NearRoots,   0.90, 0.15, kernels::from_asm_statement),
    trim("lambda-to-kernel",         NearRoots,   0.60, 0.40, device_lambdas::to_kernel),
    trim("remove-parameter",         NearRoots,   0.55, 0.80, parameters::remove),
    trim("remove-object-parameter",  UpTo(2000),  0.45, 0.80, function_objects::remove_parameter),
    trim("return-void",              NearRoots,   0.35, 0.80, parameters::return_void),
    trim("pack-to-single",           UpTo(3000),  0.40, 0.90, packs::to_single_parameters),
    trim("simplify-type",            NearRoots,   0.25, 0.80, types::simplify),
    trim("replace-type",             NearRoots,   0.30, 0.70, types::replace_everywhere),
    trim("remove-specifier",         NearRoots,   0.75, 0.90, specifiers::remove),
    trim("remove-qualifier",         NearRoots,   0.30, 0.90, specifiers::remove_qualifier).exact(),
    trim("trim-asm",                 NearRoots,   0.90, 0.60, assembly::trim),
    trim("simplify-asm",             Assembled,   0.60, 0.60, assembly::simplify),
    trim("remove-line",              UpTo(250),   0.10, 0.70, fragments::remove_line),
    trim("remove-tokens",            UpTo(250),   0.04, 0.50, fragments::remove),
    // These move text. Their extent is always `NearRoots`.
    rewrite("inline-alias",                       0.70, 0.95, aliases::inline).exact(),
    rewrite("resolve-member",                     0.50, 0.90, aliases::resolve_member).exact(),
    rewrite("inline-variable",                    0.65, 0.85, variables::inline).exact(),
    rewrite("declare-at-assignment",              0.90, 0.95, dataflow::declare_at_assignment),
    rewrite("inline-forwarder",                   0.70, 0.90, inline::forwarders).exact(),
    rewrite("inline-call",                        0.50, 0.85, inline::calls).exact(),
    rewrite("inline-template-argument",           0.70, 0.95, templates::inline_argument).exact(),
    rewrite("fix-template-parameter",             0.50, 0.90, templates::fix_parameter),
    rewrite("pick-specialisation",                0.45, 0.80, templates::pick_specialisation),
    rewrite("flatten-namespace",                  0.80, 0.95, namespaces::flatten).exact(),
    rewrite("merge-base",                         0.50, 0.90, classes::merge_base).exact(),
    rewrite("lift-member",                        0.45, 0.85, members::lift),
    rewrite("lift-operator",                      0.45, 0.80, members::lift_operator),
    rewrite("unwrap-class",                       0.35, 0.70, classes::unwrap).exact(),
    // PTX, Fortran and LLVM IR.
    trim("ptx-remove-unused",        Everywhere,  0.95, 0.95, ptx::remove_unused).on(Ptx),
    trim("ptx-remove-item",          Everywhere,  0.80, 0.80, ptx::remove_item).on(Ptx),
    trim("ptx-remove-instructions",  Everywhere,  0.95, 0.50, ptx::remove_instructions).on(Ptx),
    trim("ptx-remove-statement",     Everywhere,  0.85, 0.80, ptx::remove_statement).on(Ptx),
    trim("ptx-shorten",              Everywhere,  0.90, 0.95, ptx::shorten).on(Ptx),
    trim("ptx-simplify",             UpTo(2000),  0.60, 0.70, ptx::simplify).on(Ptx),
    trim("fortran-remove-unused",    Everywhere,  0.90, 0.90, fortran::remove_unused).on(Fortran),
    trim("fortran-remove-body",      Everywhere,  0.95, 0.70, fortran::remove_body).on(Fortran),
    trim("fortran-remove-statement", Everywhere,  0.80, 0.75, fortran::remove_statement).on(Fortran),
    trim("fortran-remove-with-uses", UpTo(20000), 0.45, 0.60, fortran::remove_with_uses).on(Fortran),
    trim("fortran-unwrap",           UpTo(20000), 0.55, 0.65, fortran::unwrap).on(Fortran),
    trim("fortran-trim-directive",   UpTo(5000),  0.70, 0.70, fortran::trim_directive).on(Fortran),
    trim("fortran-remove-argument",  UpTo(5000),  0.60, 0.80, fortran::remove_argument).on(Fortran),
    trim("fortran-simplify",         UpTo(5000),  0.55, 0.70, fortran::simplify_expression).on(Fortran),
    trim("fortran-remove-item",      UpTo(5000),  0.35, 0.80, fortran::remove_item).on(Fortran),
    trim("fortran-remove-words",     UpTo(250),   0.08, 0.60, fortran::remove_words).on(Fortran),
    trim("ir-strip-metadata",        Everywhere,  0.90, 0.80, ir::strip_metadata).on(Ir),
    trim("ir-remove-unused",         Everywhere,  0.95, 0.85, ir::remove_unused).on(Ir),
    trim("ir-remove-body",           Everywhere,  0.90, 0.75, ir::remove_body).on(Ir),
    trim("ir-simplify-blocks",       Everywhere,  0.70, 0.60, ir::simplify_blocks).on(Ir),
    trim("ir-remove-instruction",    Everywhere,  0.85, 0.75, ir::remove_instruction).on(Ir),
    trim("ir-remove-words",          UpTo(5000),  0.85, 0.90, ir::remove_words).on(Ir),
];

/// A C++ pass that deletes text, or replaces it by something shorter.
const fn trim(name: &'static str, extent: Extent, compiles: f64, keeps: f64, propose: Propose) -> Pass {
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
    Pass { moves_text: true, ..trim(name, NearRoots, compiles, keeps, propose) }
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
