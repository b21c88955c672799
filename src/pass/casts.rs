//! Gives a variable the type to which it is always cast.

use super::declared_types::declared_type;
use super::signature::Parameter;
use super::view::View;
use crate::lang::cpp::{Form, expressions};
use crate::lang::{Edit, Span};

/// These bind more tightly than a cast, so after one of them it is not the variable itself that is cast.
const POSTFIX_OPERATORS: [&str; 7] = ["[", "(", ".", "->", "::", "++", "--"];

/// Turns `long a; ... (char)a` into `char a; ... a`, and `long a; ... (char *)&a` into `char a; ... &a`.
/// Flattened code has many such casts, because LLVM's pointers have no types.
pub fn absorb(view: &View, edits: &mut Vec<Edit>) {
    for function in view.of_form(Form::Function).filter(|function| function.body.is_some()) {
        for parameter in Parameter::list_if_any(view, function.parameters) {
            let Some(name) = parameter.name.filter(|&name| name + 1 == parameter.span.end) else { continue };
            edits.extend(retyping(view, parameter.type_span, view.uses_of_local(name)));
        }
    }
    for global in view.of_form(Form::Variable).filter(|variable| view.class_of(variable).is_none()) {
        let Some(name) = global.name.filter(|&name| view.at(name + 1) == ";") else { continue };
        if !view.is_crowded(name)
            && let Some(old_type) = declared_type(view, name)
        {
            edits.extend(retyping(view, old_type, view.uses(view.text(name))));
        }
    }
}

/// Returns `None` unless all the uses are cast in the same way.
fn retyping(view: &View, old_type: Span, uses: impl Iterator<Item = usize>) -> Option<Edit> {
    let casts: Vec<Cast> = uses.map(|at| Cast::of(view, at)).collect::<Option<_>>()?;
    let new_type = casts.first()?.variable_type.clone();
    let mut edit = Edit::replacing(old_type, view.copy(new_type.clone()));
    for cast in casts {
        if !view.same_text(cast.variable_type, new_type.clone()) {
            return None;
        }
        edit.remove(cast.span);
    }
    Some(edit)
}

/// A cast of a variable, or of its address.
struct Cast {
    /// The type with its parentheses.
    span: Span,
    /// The type that the variable needs to do without the cast.
    variable_type: Span,
}

impl Cast {
    fn of(view: &View, variable: usize) -> Option<Self> {
        let is_address = view.before(variable) == "&";
        let operand = if is_address { variable - 1 } else { variable };
        if view.before(operand) != ")" || POSTFIX_OPERATORS.contains(&view.at(variable + 1)) {
            return None;
        }
        let open = view.skip_back(operand);
        let is_condition = matches!(view.before(open), "if" | "while" | "for" | "switch" | "constexpr");
        if is_condition || !expressions::is_c_cast(view, open) {
            return None;
        }
        let mut variable_type = view.inside(open);
        if is_address {
            if view.before(variable_type.end) != "*" {
                return None;
            }
            variable_type.end -= 1;
        }
        let is_void = variable_type.len() == 1 && view.at(variable_type.start) == "void";
        if is_void { None } else { Some(Self { span: open..operand, variable_type }) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::check;

    #[test]
    fn a_variable_takes_the_type_of_its_casts() {
        check(absorb, "void k(long a) { f((char *)a, (char *)a); }", &["void k(char *a) { f(a, a); }"]);
        check(absorb, "void k(int a) { ((S<int> &&)a)(0); }", &["void k(S<int> &&a) { (a)(0); }"]);
        check(absorb, "long a; void k() { f((char *)&a); }", &["char a; void k() { f(&a); }"]);
    }

    #[test]
    fn a_variable_with_any_other_use_keeps_its_type() {
        check(absorb, "void k(long a) { f((char)a, a); }", &[]);
        check(absorb, "void k(long a) { f((char)a, (int)a); }", &[]);
        check(absorb, "void k(long *a) { f((char)a[1]); }", &[]);
        check(absorb, "void k(long a) { (void)a; }", &[]);
        check(absorb, "void k(long a) { if (b) a = 1; }", &[]);
    }
}
