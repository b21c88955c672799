//! Keeps the signature of `main` one that the language allows.

use ustr::ustr;

use crate::lang::{Edit, Kind, Span, Token};
use crate::pass::view::View;

/// The definition of `main`.
pub struct MainFunction {
    /// The text before its body.
    signature: Span,
}

impl MainFunction {
    /// Returns `None` if the unit has no `main`, or one that is already unusual.
    pub fn find(view: &View) -> Option<Self> {
        let main = view.editable(ustr("main")).find(|declaration| declaration.is_main(view))?;
        let signature = main.span.start..main.body?;
        is_valid(&view.copy(signature.clone())).then_some(Self { signature })
    }

    pub fn allows(&self, view: &View, edit: &Edit) -> bool {
        let Span { start, end } = self.signature;
        let removes_main = edit.covers(start) && edit.covers(end);
        let is_changed =
            edit.splices().iter().any(|splice| splice.span.start < end && start < splice.span.end);
        if removes_main || !is_changed {
            return true;
        }
        // An edit may also insert a declaration before `main`, which is no part of the signature.
        let mut within = Edit::default();
        for splice in
            edit.splices().iter().filter(|splice| splice.span.end > start && splice.span.start < end)
        {
            within
                .replace(splice.span.start.max(start)..splice.span.end.min(end), splice.replacement.clone());
        }
        is_valid(&within.applied_within(&view.tokens, start..end))
    }
}

fn is_valid(signature: &[Token]) -> bool {
    let mut shape = String::new();
    for token in signature {
        let is_parameter_name = token.kind == Kind::Name && token.text != "main";
        if !is_parameter_name && token.text != "const" {
            shape.push_str(&token.text);
        }
    }
    matches!(
        shape.replace("[]", "*").as_str(),
        "intmain()" | "intmain(void)" | "intmain(int,char**)" | "intmain(int,char**,char**)"
    )
}

#[cfg(test)]
mod tests {
    use crate::pass::testing::{check_guarded, never_offers};

    #[test]
    fn main_takes_no_new_parameter() {
        check_guarded("variable-to-parameter", "int main() { float t = 0; g(t); }", &[]);
        check_guarded(
            "variable-to-parameter",
            "int f() { float t = 0; g(t); }",
            &["int f(float t) { g(t); }"],
        );
    }

    #[test]
    fn main_loses_both_parameters_or_neither() {
        let source = "int main(int argc, char *argv[]) { return g(argc); }";
        check_guarded("remove-parameter", source, &["int main() { return g(0); }"]);
        never_offers(source, |result| {
            result.contains("main") && !result.contains("int main ( )") && !result.contains(", char * ")
        });
        never_offers(source, |result| result.contains("void main"));
    }
}
