//! Finds the declarations of namespaces and classes.

use super::{Declaration, DeclarationId, Form, declarators, keywords};
use crate::lang::{Kind, Span, Syntax};

/// Deeper scopes are left as opaque text, which bounds the recursion.
const MAX_DEPTH: usize = 200;

#[derive(Default)]
pub struct Outline {
    /// In source order, each before those that it holds.
    pub declarations: Vec<Declaration>,
    declaring: Vec<bool>,
}

impl Outline {
    pub fn new(syntax: &Syntax) -> Self {
        let mut outline = Self::default();
        outline.parse_scope(syntax, 0..syntax.len(), None, 0);
        outline.declaring = declarators::find(syntax, &outline.declarations);
        outline
    }

    /// Whether the name at a position is being declared, at any level, and not used.
    pub fn declares(&self, at: usize) -> bool {
        self.declaring.get(at) == Some(&true)
    }

    pub fn owner(&self, at: usize) -> Option<DeclarationId> {
        let mut id = self.declarations.partition_point(|it| it.span.start <= at).checked_sub(1)?;
        while !self.declarations[id].span.contains(&at) {
            id = self.declarations[id].parent?;
        }
        Some(id)
    }

    fn parse_scope(&mut self, syntax: &Syntax, scope: Span, parent: Option<DeclarationId>, depth: usize) {
        let mut at = scope.start;
        while at < scope.end {
            let declaration = Declaration { parent, ..parse(syntax, at..scope.end) };
            at = declaration.span.end;
            let holds_declarations = declaration.is_scope() || declaration.form == Form::Class;
            let body = declaration.body.filter(|_| holds_declarations && depth < MAX_DEPTH);
            let id = self.declarations.len();
            self.declarations.push(declaration);
            if let Some(parent) = parent {
                self.declarations[parent].children.push(id);
            }
            if let Some(open) = body {
                self.parse_scope(syntax, syntax.inside(open), Some(id), depth + 1);
            }
        }
    }
}

/// Reads the first declaration of `rest`, which takes at least one token.
pub fn parse(syntax: &Syntax, rest: Span) -> Declaration {
    let start = rest.start;
    let mut found = Declaration { head: start, ..Declaration::default() };
    let end = match (syntax.at(start), syntax.at(start + 1)) {
        (";", _) => start + 1,
        ("public" | "private" | "protected", ":") => {
            found.form = Form::Access;
            start + 2
        }
        ("namespace", _) | ("inline", "namespace") => parse_namespace(syntax, rest.clone(), &mut found),
        ("extern", _) if syntax.kind(start + 1) == Some(Kind::Quoted) && syntax.opens(start + 2, "{") => {
            (found.form, found.body) = (Form::Linkage, Some(start + 2));
            syntax.skip(start + 2)
        }
        (line, _) if syntax.kind(start) == Some(Kind::Directive) && !binds_to_next(line) => {
            found.form = Form::Directive;
            start + 1
        }
        _ => parse_general(syntax, rest.clone(), &mut found),
    };
    found.span = start..end.clamp(start + 1, rest.end);
    found
}

fn binds_to_next(directive: &str) -> bool {
    ["nv_exec_check_disable", "hd_warning_disable"].iter().any(|name| directive.contains(name))
}

fn parse_namespace(syntax: &Syntax, rest: Span, found: &mut Declaration) -> usize {
    found.form = Form::Namespace;
    for at in syntax.top_level(rest.clone()) {
        match syntax.at(at) {
            "{" => {
                found.body = Some(at);
                return syntax.skip(at);
            }
            ";" => return at + 1,
            "=" => (found.form, found.equals) = (Form::NamespaceAlias, Some(at)),
            _ if !syntax.is_name(at) || found.equals.is_some() => {}
            _ if found.name.is_none() => found.name = Some(at),
            _ => found.other_names.push(at),
        }
    }
    rest.end
}

fn parse_general(syntax: &Syntax, rest: Span, found: &mut Declaration) -> usize {
    let mut at = rest.start;
    loop {
        if syntax.at(at) == "template" && syntax.opens(at + 1, "<") {
            found.template = Some(at + 1);
            at = syntax.skip(at + 1);
        } else if syntax.kind(at) == Some(Kind::Directive) || syntax.at(at) == "__extension__" {
            at += 1;
        } else if syntax.at(at) == "requires" {
            at = constraint_end(syntax, at + 1);
        } else {
            break;
        }
    }
    found.head = at.min(rest.end);
    let end = Scan { syntax, found, class_key: None, last_name: None }.run(at..rest.end);
    let words = (syntax.at(at), syntax.at(at + 1));
    found.form = match words {
        ("template", _) | ("extern", "template") => Form::Instantiation,
        ("using", "namespace") => Form::UsingNamespace,
        ("using", _) if found.equals.is_some() => Form::Alias,
        ("using", _) => Form::Using,
        _ if matches!(found.form, Form::Class | Form::Enum) => found.form,
        _ if syntax.find(at..found.name.unwrap_or(at), "typedef").is_some() => Form::Alias,
        _ if found.parameters.is_some() => Form::Function,
        _ if found.name.is_some() => Form::Variable,
        _ => Form::Other,
    };
    end
}

/// The end of the constraint that follows `requires`.
pub fn constraint_end(syntax: &Syntax, mut at: usize) -> usize {
    loop {
        at = match syntax.at(at) {
            "(" => syntax.skip(at),
            "requires" if syntax.at(at + 1) == "(" => syntax.skip(syntax.skip(at + 1)),
            "requires" => syntax.skip(at + 1),
            _ => syntax.name_end(at).max(at + 1),
        };
        if !matches!(syntax.at(at), "&&" | "||") {
            return at;
        }
        at += 1;
    }
}

/// Walks over the top level of one declaration.
struct Scan<'a> {
    syntax: &'a Syntax,
    found: &'a mut Declaration,
    class_key: Option<usize>,
    last_name: Option<usize>,
}

impl Scan<'_> {
    fn run(&mut self, rest: Span) -> usize {
        let syntax = self.syntax;
        let mut at = rest.start;
        let mut in_value = false;
        while at < rest.end {
            let is_function = self.found.parameters.is_some();
            let mut next = syntax.skip(at);
            match syntax.at(at) {
                ";" => {
                    self.end_declarator();
                    self.recognise_forward_declaration(at);
                    return next;
                }
                "," if self.found.colon.is_none() || self.found.body.is_some() || self.is_bit_field() => {
                    self.end_declarator();
                    self.found.colon = self.found.colon.filter(|_| !self.is_bit_field());
                    in_value = false;
                }
                _ if in_value => {}
                "=" => {
                    self.found.equals.get_or_insert(at);
                    in_value = true;
                }
                ":" => drop(self.found.colon.get_or_insert(at)),
                "requires" if is_function => next = constraint_end(syntax, at + 1),
                "{" if is_function => {
                    let initialises_member =
                        self.found.colon.is_some() && (syntax.is_name(at - 1) || syntax.before(at) == ">");
                    if !initialises_member {
                        self.found.body = Some(at);
                        return handlers_end(syntax, next);
                    }
                }
                "{" if self.opens_class(at) => self.take_class_body(at),
                _ if is_function || (self.found.colon.is_some() && self.found.body.is_none()) => {}
                "operator" => next = self.take_operator(at, rest.end),
                "(" => self.take_parentheses(at),
                word if keywords::is_class_key(word) => drop(self.class_key.get_or_insert(at)),
                _ if syntax.is_name(at) => self.last_name = Some(at),
                _ => {}
            }
            at = next;
        }
        self.end_declarator();
        rest.end
    }

    fn is_bit_field(&self) -> bool {
        self.class_key.is_none() && self.found.parameters.is_none()
    }

    fn end_declarator(&mut self) {
        match (self.last_name.take(), self.found.name) {
            (Some(name), None) if self.found.body.is_none() => self.found.name = Some(name),
            (Some(name), _) => self.found.other_names.push(name),
            (None, _) => {}
        }
    }

    /// Whether the name just read follows the class key directly, as against `struct tm now`.
    fn names_the_class(&self) -> bool {
        let syntax = self.syntax;
        let (Some(key), Some(name)) = (self.class_key, self.last_name.or(self.found.name)) else {
            return self.class_key.is_some();
        };
        let between = key..syntax.name_start(name);
        !syntax.top_level(between).any(|at| syntax.is_name(at))
    }

    fn opens_class(&self, at: usize) -> bool {
        self.found.body.is_none() && self.syntax.closer(at).is_some() && self.names_the_class()
    }

    fn class_form(&self) -> Form {
        let is_enum = self.class_key.is_some_and(|key| self.syntax.at(key) == "enum");
        if is_enum { Form::Enum } else { Form::Class }
    }

    fn take_class_body(&mut self, open: usize) {
        self.found.form = self.class_form();
        self.found.name = self.last_name.take();
        self.found.body = Some(open);
        if self.found.form == Form::Enum {
            let starts = self.syntax.items(open).into_iter().map(|item| item.start);
            self.found.other_names.extend(starts.filter(|&at| self.syntax.is_name(at)));
        }
    }

    fn recognise_forward_declaration(&mut self, semicolon: usize) {
        let is_bare = self.found.body.is_none() && self.found.parameters.is_none();
        let name_is_last = self
            .found
            .name
            .is_some_and(|name| self.syntax.part_end(name) == self.found.colon.unwrap_or(semicolon));
        if is_bare && name_is_last && self.names_the_class() {
            self.found.form = self.class_form();
        }
    }

    fn take_operator(&mut self, at: usize, limit: usize) -> usize {
        let syntax = self.syntax;
        (self.found.name, self.last_name) = (Some(at), None);
        let after_symbol = syntax.skip(at + 1);
        let stop = syntax.top_level(after_symbol..limit).find(|&it| matches!(syntax.at(it), "(" | ";"));
        self.found.parameters = stop.filter(|&open| syntax.opens(open, "("));
        self.found.parameters.map_or(stop.unwrap_or(limit), |open| syntax.skip(open))
    }

    fn take_parentheses(&mut self, open: usize) {
        let syntax = self.syntax;
        let before = syntax.before(open);
        let belongs_to_keyword = keywords::is_annotation(before)
            || keywords::is_type_of(before)
            || keywords::is_asm(before)
            || matches!(before, "explicit" | "static_assert" | "_Static_assert");
        // As in `__underlying_type(T) name;`.
        let computes_type = syntax.is_name(syntax.skip(open));
        if belongs_to_keyword || computes_type || syntax.closer(open).is_none() {
            return;
        }
        let inside = syntax.inside(open);
        let groups_declarator = matches!(syntax.at(syntax.skip(open)), "(" | "[")
            && syntax.at(syntax.skip(open) + 1) != "["
            && !inside.is_empty()
            || (syntax.at(syntax.skip(open)) == ";"
                && syntax.before(inside.end - 1) == "*"
                && syntax.before(inside.end - 2) == "::");
        if groups_declarator {
            // `void (*name)(int)`, `T (max)()`, or `T (&name(int))[3]`.
            let operator = syntax.find(inside.clone(), "operator");
            self.last_name =
                operator.or(syntax.top_level(inside.clone()).filter(|&at| syntax.is_name(at)).last());
            let call = self.last_name.map(|name| name + 1).filter(|&at| syntax.opens(at, "("));
            let is_pointer =
                operator.is_none() && syntax.top_level(inside).any(|at| keywords::is_pointer(syntax.at(at)));
            if let Some(parameters) = call.or((!is_pointer).then(|| syntax.skip(open))) {
                (self.found.name, self.found.parameters) = (self.last_name.take(), Some(parameters));
            }
        } else if self.last_name.is_some_and(|name| syntax.part_end(name) == open)
            && self.found.body.is_none()
        {
            (self.found.name, self.found.parameters) = (self.last_name.take(), Some(open));
        }
    }
}

fn handlers_end(syntax: &Syntax, mut at: usize) -> usize {
    while syntax.at(at) == "catch" {
        at = syntax.skip(syntax.skip(at + 1));
    }
    at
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
