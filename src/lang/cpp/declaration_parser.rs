//! Reads one declaration: where it ends, what it declares, and where its parts are.
//!
//! It does not know which names are types. The declared name is simply the last one before the
//! parameters, the initialiser or the end.

use super::{Declaration, Form, keywords};
use crate::lang::{Kind, Span, Syntax};

/// Reads the declaration that `rest` starts with. It always takes at least one token.
pub fn parse(syntax: &Syntax, rest: Span) -> Declaration {
    let start = rest.start;
    let mut declaration = Declaration { head: start, ..Declaration::default() };
    let end = match (syntax.at(start), syntax.at(start + 1)) {
        (";", _) => start + 1,
        ("public" | "private" | "protected", ":") => {
            declaration.form = Form::Access;
            start + 2
        }
        ("namespace", _) | ("inline", "namespace") => parse_namespace(syntax, rest.clone(), &mut declaration),
        ("extern", _) if syntax.kind(start + 1) == Some(Kind::Quoted) && syntax.opens(start + 2, "{") => {
            declaration.form = Form::Linkage;
            declaration.body = Some(start + 2);
            syntax.skip(start + 2)
        }
        (line, _) if syntax.kind(start) == Some(Kind::Directive) && !applies_to_next_declaration(line) => {
            declaration.form = Form::Directive;
            start + 1
        }
        _ => parse_general(syntax, rest.clone(), &mut declaration),
    };
    declaration.span = start..end.clamp(start + 1, rest.end);
    declaration
}

/// The end of the constraint that starts at a position, which is the one after `requires`.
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

/// These pragmas of nvcc's are about the function that follows, and must stay or go with it.
fn applies_to_next_declaration(directive: &str) -> bool {
    ["nv_exec_check_disable", "hd_warning_disable"].iter().any(|name| directive.contains(name))
}

/// Reads a namespace or a namespace alias, and returns its end.
fn parse_namespace(syntax: &Syntax, rest: Span, declaration: &mut Declaration) -> usize {
    declaration.form = Form::Namespace;
    for at in syntax.top_level(rest.clone()) {
        match syntax.at(at) {
            "{" => {
                declaration.body = Some(at);
                return syntax.skip(at);
            }
            ";" => return at + 1,
            "=" => {
                declaration.form = Form::NamespaceAlias;
                declaration.equals = Some(at);
            }
            _ if !syntax.is_name(at) || declaration.equals.is_some() => {}
            _ if declaration.name.is_none() => declaration.name = Some(at),
            // The `b` of `namespace a::b`.
            _ => declaration.other_names.push(at),
        }
    }
    rest.end
}

/// Reads a class, a function, a variable, an alias or anything like them, and returns its end.
fn parse_general(syntax: &Syntax, rest: Span, declaration: &mut Declaration) -> usize {
    let head = skip_template_headers(syntax, rest.start, declaration);
    declaration.head = head.min(rest.end);
    let mut scanner = Scanner { syntax, declaration, class_key: None, last_name: None };
    let end = scanner.run(head..rest.end);
    declaration.form = form_of(syntax, head, declaration);
    end
}

/// Records the last template header, and returns the position after all headers and their constraints.
fn skip_template_headers(syntax: &Syntax, mut at: usize, declaration: &mut Declaration) -> usize {
    loop {
        if syntax.at(at) == "template" && syntax.opens(at + 1, "<") {
            declaration.template = Some(at + 1);
            at = syntax.skip(at + 1);
        } else if syntax.kind(at) == Some(Kind::Directive) || syntax.at(at) == "__extension__" {
            at += 1;
        } else if syntax.at(at) == "requires" {
            at = constraint_end(syntax, at + 1);
        } else {
            return at;
        }
    }
}

fn form_of(syntax: &Syntax, head: usize, declaration: &Declaration) -> Form {
    let before_name = head..declaration.name.unwrap_or(head);
    match (syntax.at(head), syntax.at(head + 1)) {
        ("template", _) | ("extern", "template") => Form::Instantiation,
        ("using", "namespace") => Form::UsingNamespace,
        ("using", _) if declaration.equals.is_some() => Form::Alias,
        ("using", _) => Form::Using,
        _ if matches!(declaration.form, Form::Class | Form::Enum) => declaration.form,
        _ if syntax.find(before_name, "typedef").is_some() => Form::Alias,
        _ if declaration.parameters.is_some() => Form::Function,
        _ if declaration.name.is_some() => Form::Variable,
        _ => Form::Other,
    }
}

/// Walks over the top level of one declaration, and records each part that it meets.
struct Scanner<'a> {
    syntax: &'a Syntax,
    declaration: &'a mut Declaration,
    /// The first `struct`, `class`, `union` or `enum`.
    class_key: Option<usize>,
    /// The latest name, which may yet turn out to be part of the type or the declared name.
    last_name: Option<usize>,
}

impl Scanner<'_> {
    /// Returns the end of the declaration.
    fn run(&mut self, rest: Span) -> usize {
        let syntax = self.syntax;
        let mut at = rest.start;
        let mut in_initialiser = false;
        while at < rest.end {
            let is_function = self.declaration.parameters.is_some();
            let mut next = syntax.skip(at);
            match syntax.at(at) {
                ";" => {
                    self.end_declarator();
                    self.recognise_forward_declaration(at);
                    return next;
                }
                "," if !self.is_in_list_after_colon() || self.may_be_bit_field() => {
                    self.end_declarator();
                    if self.may_be_bit_field() {
                        self.declaration.colon = None;
                    }
                    in_initialiser = false;
                }
                _ if in_initialiser => {}
                "=" => {
                    self.declaration.equals.get_or_insert(at);
                    in_initialiser = true;
                }
                ":" => {
                    self.declaration.colon.get_or_insert(at);
                }
                "requires" if is_function => next = constraint_end(syntax, at + 1),
                "{" if is_function && !self.initialises_member(at) => {
                    self.declaration.body = Some(at);
                    return skip_exception_handlers(syntax, next);
                }
                "{" if !is_function && self.opens_class_body(at) => self.take_class_body(at),
                // No name is declared after a function's parameters, or among base classes.
                _ if is_function || self.is_in_list_after_colon() => {}
                "operator" => next = self.take_operator(at, rest.end),
                "(" => self.take_parentheses(at),
                word if keywords::is_class_key(word) => {
                    self.class_key.get_or_insert(at);
                }
                _ if syntax.is_name(at) => self.last_name = Some(at),
                _ => {}
            }
            at = next;
        }
        self.end_declarator();
        rest.end
    }

    /// Whether we are among base classes or member initialisers, or in the width of a bit-field.
    fn is_in_list_after_colon(&self) -> bool {
        self.declaration.colon.is_some() && self.declaration.body.is_none()
    }

    /// In what is neither a class nor a function, a colon can only give the width of a bit-field.
    fn may_be_bit_field(&self) -> bool {
        self.class_key.is_none() && self.declaration.parameters.is_none()
    }

    /// Whether a brace is that of `x{1}` in `S() : x{1} {}`.
    fn initialises_member(&self, brace: usize) -> bool {
        self.declaration.colon.is_some()
            && (self.syntax.follows_name(brace) || self.syntax.before(brace) == ">")
    }

    /// Takes the latest name as a declared one.
    fn end_declarator(&mut self) {
        let Some(name) = self.last_name.take() else { return };
        // A name after a body is that of a variable or an alias, not of the class.
        if self.declaration.name.is_none() && self.declaration.body.is_none() {
            self.declaration.name = Some(name);
        } else {
            self.declaration.other_names.push(name);
        }
    }

    /// Whether a class is being declared, with or without a name. In `struct tm now`, none is.
    fn declares_class(&self) -> bool {
        let syntax = self.syntax;
        let Some(key) = self.class_key else { return false };
        let Some(name) = self.last_name.or(self.declaration.name) else { return true };
        !syntax.top_level(key..syntax.name_start(name)).any(|at| syntax.is_name(at))
    }

    fn opens_class_body(&self, brace: usize) -> bool {
        self.declaration.body.is_none() && self.syntax.closer(brace).is_some() && self.declares_class()
    }

    fn class_form(&self) -> Form {
        let is_enum = self.class_key.is_some_and(|key| self.syntax.at(key) == "enum");
        if is_enum { Form::Enum } else { Form::Class }
    }

    fn take_class_body(&mut self, open: usize) {
        self.declaration.form = self.class_form();
        self.declaration.name = self.last_name.take();
        self.declaration.body = Some(open);
        if self.declaration.form == Form::Enum {
            for enumerator in self.syntax.items(open) {
                if self.syntax.is_name(enumerator.start) {
                    self.declaration.other_names.push(enumerator.start);
                }
            }
        }
    }

    /// Recognises `struct A;` and `enum E : int;`.
    fn recognise_forward_declaration(&mut self, semicolon: usize) {
        let Some(name) = self.declaration.name else { return };
        let has_only_a_name = self.declaration.body.is_none() && self.declaration.parameters.is_none();
        let name_is_last = self.syntax.part_end(name) == self.declaration.colon.unwrap_or(semicolon);
        if has_only_a_name && name_is_last && self.declares_class() {
            self.declaration.form = self.class_form();
        }
    }

    /// Reads an operator's name and parameters, and returns the position after them.
    fn take_operator(&mut self, keyword: usize, limit: usize) -> usize {
        let syntax = self.syntax;
        self.declaration.name = Some(keyword);
        self.last_name = None;
        // The symbol is skipped first, because it is itself a pair of parentheses in `operator()`.
        let after_symbol = syntax.skip(keyword + 1);
        let stop = syntax.top_level(after_symbol..limit).find(|&at| matches!(syntax.at(at), "(" | ";"));
        match stop {
            Some(open) if syntax.opens(open, "(") => {
                self.declaration.parameters = Some(open);
                syntax.skip(open)
            }
            _ => stop.unwrap_or(limit),
        }
    }

    /// Parentheses are a function's parameters, surround the declared name, or are part of the type.
    fn take_parentheses(&mut self, open: usize) {
        let syntax = self.syntax;
        // As in `__underlying_type(T) name;`.
        let computes_type = syntax.is_name(syntax.skip(open));
        if takes_parentheses(syntax.before(open)) || computes_type || syntax.closer(open).is_none() {
            return;
        }
        let follows_last_name = self.last_name.is_some_and(|name| syntax.part_end(name) == open);
        if surrounds_declarator(syntax, open) {
            self.take_surrounded_declarator(open);
        } else if follows_last_name && self.declaration.body.is_none() {
            self.take_parameters(open);
        }
    }

    /// Reads `void (*name)(int)`, `T (max)()` or `T (&name(int))[3]`. The first of them is no function.
    fn take_surrounded_declarator(&mut self, open: usize) {
        let syntax = self.syntax;
        let inside = syntax.inside(open);
        let operator = syntax.find(inside.clone(), "operator");
        let innermost_name = syntax.top_level(inside.clone()).filter(|&at| syntax.is_name(at)).last();
        self.last_name = operator.or(innermost_name);
        let is_pointer =
            operator.is_none() && syntax.top_level(inside).any(|at| keywords::is_pointer(syntax.at(at)));
        match self.last_name {
            Some(name) if syntax.opens(name + 1, "(") => self.take_parameters(name + 1),
            _ if is_pointer => {}
            _ => self.take_parameters(syntax.skip(open)),
        }
    }

    fn take_parameters(&mut self, open: usize) {
        self.declaration.name = self.last_name.take();
        self.declaration.parameters = Some(open);
    }
}

/// Whether parentheses after this word belong to it, as those of `alignas(8)` do.
fn takes_parentheses(word: &str) -> bool {
    keywords::is_annotation(word)
        || keywords::is_type_of(word)
        || keywords::is_asm(word)
        || matches!(word, "explicit" | "static_assert" | "_Static_assert")
}

/// Whether a pair of parentheses holds the declared name.
fn surrounds_declarator(syntax: &Syntax, open: usize) -> bool {
    let inside = syntax.inside(open);
    let after = syntax.skip(open);
    match syntax.at(after) {
        // Parameters or the bounds of an array follow, unless it is an attribute such as `[[noreturn]]`.
        "(" | "[" => syntax.at(after + 1) != "[" && !inside.is_empty(),
        // A pointer to a member, as in `int (Class::*name);`.
        ";" => syntax.before(inside.end - 1) == "*" && syntax.before(inside.end - 2) == "::",
        _ => false,
    }
}

/// The position after the handlers of a function whose body is a `try` block.
fn skip_exception_handlers(syntax: &Syntax, mut at: usize) -> usize {
    while syntax.at(at) == "catch" {
        let body = syntax.skip(at + 1);
        at = syntax.skip(body);
    }
    at
}
