//! The tree of a file's declarations, through its namespaces and classes.

use super::{Declaration, DeclarationId, Form, declaration_parser, declarators};
use crate::lang::{Span, Syntax};

/// The contents of deeper scopes are not read, which bounds the recursion.
const MAX_DEPTH: usize = 200;

/// All declarations outside function bodies.
#[derive(Default)]
pub struct Outline {
    /// In source order. A declaration comes before those that it holds.
    pub declarations: Vec<Declaration>,
    /// For each token, whether it is a name that is being declared.
    declaring: Vec<bool>,
}

impl Outline {
    pub fn new(syntax: &Syntax) -> Self {
        let mut outline = Self::default();
        outline.parse_scope(syntax, 0..syntax.len(), None, 0);
        outline.declaring = declarators::find(syntax, &outline.declarations);
        outline
    }

    /// Whether the name at a position is being declared, and not used. This knows of parameters and local
    /// variables too.
    pub fn declares(&self, at: usize) -> bool {
        self.declaring.get(at) == Some(&true)
    }

    /// The innermost declaration around a position.
    pub fn owner(&self, at: usize) -> Option<DeclarationId> {
        let started = self.declarations.partition_point(|declaration| declaration.span.start <= at);
        let mut id = started.checked_sub(1)?;
        while !self.declarations[id].span.contains(&at) {
            id = self.declarations[id].parent?;
        }
        Some(id)
    }

    fn parse_scope(&mut self, syntax: &Syntax, scope: Span, parent: Option<DeclarationId>, depth: usize) {
        let mut at = scope.start;
        while at < scope.end {
            let declaration = Declaration { parent, ..declaration_parser::parse(syntax, at..scope.end) };
            at = declaration.span.end;
            let holds_declarations = declaration.is_scope() || declaration.form == Form::Class;
            let body = declaration.body;
            let id = self.declarations.len();
            self.declarations.push(declaration);
            if let Some(parent) = parent {
                self.declarations[parent].children.push(id);
            }
            if let Some(open) = body
                && holds_declarations
                && depth < MAX_DEPTH
            {
                self.parse_scope(syntax, syntax.inside(open), Some(id), depth + 1);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::lang::{Language, Unit, tokens};

    fn check(source: &str, expected: &str) {
        let unit = Unit::new(tokens(source), Language::Cpp);
        let described = unit.outline.declarations.iter().map(|declaration| {
            let names: Vec<_> = declaration.names().map(|at| unit.at(at)).collect();
            format!("{:?}({})", declaration.form, names.join(" "))
        });
        assert_eq!(described.collect::<Vec<_>>().join(" "), expected);
    }

    #[test]
    fn reads_functions() {
        check(
            "template <class T> auto f(T t) noexcept -> decltype(t.g()) { return 1; } \
             S::S(int a) : x{a}, y(a) {} bool operator()(int) const; int (max)(int); S (operator*)(S); \
             template <class T> requires (sizeof(T) > 1) void h(T) requires requires { 1; } {}",
            "Function(f) Function(S) Function(operator) Function(max) Function(operator) Function(h)",
        );
    }

    #[test]
    fn reads_types_and_variables() {
        check(
            "typedef struct { int a : 1, b : 2; } pair; struct tm now{}; enum class E : int { x, y = 2 }; \
             void (*hook)(int) = 0; typedef int row[N]; typedef __builtin(E) type; template <class T> struct A; \
             struct alignas(8) B final : A<int>, C { public: using D::d; };",
            "Class(pair) Variable(a b) Variable(now) Enum(E x y) Variable(hook) Alias(row) Alias(type) Class(A) \
             Class(B) Access() Using(d)",
        );
    }

    #[test]
    fn reads_scopes() {
        check(
            "namespace a::b { extern \"C\" { template class V<int>; } } namespace c = a; using namespace c;",
            "Namespace(a b) Linkage() Instantiation(V) NamespaceAlias(c) UsingNamespace(c)",
        );
    }
}
