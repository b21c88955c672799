//! Finds the statements in the bodies of functions and lambdas.

use super::{Form, Parsed, keywords};
use crate::lang::{Kind, Span, Syntax};

/// Deeper statements are not taken apart, which bounds the recursion.
const MAX_DEPTH: usize = 200;

/// The specifiers, parameters and result type of a lambda may have this many tokens and groups.
const LONGEST_LAMBDA_HEAD: usize = 16;

/// What kind of statement it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Block,
    /// `if`, a loop, `switch` or `try`.
    Control,
    Return,
    /// It declares the name at this position, and maybe further ones.
    Declares(usize),
    Asm,
    Expression,
    /// A label, a directive or a jump.
    Other,
}

/// One statement, with all that it holds.
#[derive(Clone, Debug)]
pub struct Statement {
    pub span: Span,
    pub role: Role,
    /// The index of the statement around it.
    pub parent: Option<usize>,
    /// Whether it stands directly in a block, so that it can go without leaving a `;` in its place.
    pub in_block: bool,
    /// The opening parenthesis of a control statement.
    pub condition: Option<usize>,
    /// The statements that a control statement governs.
    pub branches: Vec<Span>,
}

/// All statements outside the prelude, in source order. A statement comes before those that it holds.
pub fn parse(source: &Parsed) -> Vec<Statement> {
    let mut parser = Parser { source, statements: Vec::new(), depth: 0 };
    for declaration in &source.outline.declarations {
        if source.is_prelude(declaration.span.start) {
            continue;
        }
        match (declaration.form, declaration.body) {
            (Form::Function, Some(body)) => parser.parse_block(body, None),
            (Form::Variable, _) => parser.parse_blocks_within(declaration.span.clone(), None),
            _ => {}
        }
    }
    parser.statements
}

/// If a brace opens the body of a lambda, the position of the lambda's `[`.
pub fn lambda_start(syntax: &Syntax, body: usize) -> Option<usize> {
    let mut at = body;
    for _ in 0..LONGEST_LAMBDA_HEAD {
        at = syntax.skip_back(at);
        match syntax.at(at) {
            "[" if opens_subscript_or_bound(syntax, at) => return None,
            "[" => return Some(at),
            "" | ";" | "{" | "," | "=" | "return" => return None,
            // These parentheses surround the brace, so we have left its expression.
            "(" if syntax.skip(at) > body => return None,
            _ => {}
        }
    }
    None
}

/// Whether the `{` at `body` opens a lambda that is marked `__device__`.
pub fn is_for_device(syntax: &Syntax, body: usize) -> bool {
    lambda_start(syntax, body).is_some_and(|start| syntax.mentions(start..body, "__device__"))
}

/// The `(` of the parameters of the lambda that has its `[` at `start`, and its `{` at `body`.
pub fn lambda_parameter_list(syntax: &Syntax, start: usize, body: usize) -> Option<usize> {
    syntax
        .top_level(start..body)
        .find(|&at| syntax.at(at) == "(" && !keywords::is_annotation(syntax.before(at)))
}

/// Whether a `[` is that of `array[1]`, of `int[2]` or of `operator[]`.
fn opens_subscript_or_bound(syntax: &Syntax, open: usize) -> bool {
    let before = syntax.before(open);
    syntax.follows_name(open)
        || matches!(before, ")" | "]" | ">" | "operator" | "new" | "delete")
        || keywords::is_type(before)
}

/// A method that is given `rest` parses what that starts with, and returns the position after it. `id` is
/// the index of the statement that is being filled in.
struct Parser<'a> {
    source: &'a Parsed,
    statements: Vec<Statement>,
    depth: usize,
}

impl Parser<'_> {
    fn parse_block(&mut self, open: usize, parent: Option<usize>) {
        let inside = self.source.inside(open);
        let mut at = inside.start;
        while at < inside.end {
            at = self.parse_statement(at..inside.end, parent, true);
        }
    }

    /// Parses the blocks within an expression: the bodies of lambdas, and any other braces that hold a `;`.
    fn parse_blocks_within(&mut self, span: Span, parent: Option<usize>) {
        let source = self.source;
        let mut at = span.start;
        while at < span.end {
            let is_block = source.opens(at, "{")
                && (source.find(source.inside(at), ";").is_some() || lambda_start(source, at).is_some());
            if is_block {
                self.parse_block(at, parent);
                at = source.skip(at);
            } else {
                at += 1;
            }
        }
    }

    fn parse_statement(&mut self, rest: Span, parent: Option<usize>, in_block: bool) -> usize {
        if rest.is_empty() || self.depth >= MAX_DEPTH {
            return rest.end;
        }
        let source = self.source;
        let start = rest.start;
        let id = self.statements.len();
        self.statements.push(Statement {
            span: start..start,
            role: Role::Other,
            parent,
            in_block,
            condition: None,
            branches: Vec::new(),
        });
        let is_label = source.is_name(start) && source.at(start + 1) == ":";
        let is_directive = source.kind(start) == Some(Kind::Directive);
        self.depth += 1;
        let end = match source.at(start) {
            "{" => {
                self.statements[id].role = Role::Block;
                self.parse_block(start, Some(id));
                source.skip(start)
            }
            "if" | "for" | "while" | "switch" | "do" | "try" => self.parse_control(rest.clone(), id),
            "case" | "default" => source.find(rest.clone(), ":").map_or(rest.end, |colon| colon + 1),
            _ if is_label => start + 2,
            _ if is_directive && in_block => start + 1,
            // As the body of a loop or a branch, a directive comes together with the statement after it.
            _ if is_directive => self.parse_branch(start + 1..rest.end, id),
            _ => self.parse_simple(rest.clone(), id),
        };
        self.depth -= 1;
        let end = end.clamp(start + 1, rest.end);
        self.statements[id].span = start..end;
        end
    }

    /// Parses a statement that runs up to a `;`.
    fn parse_simple(&mut self, rest: Span, id: usize) -> usize {
        let source = self.source;
        let end = source.find(rest.clone(), ";").map_or(rest.end, |semicolon| semicolon + 1);
        self.statements[id].role = match source.at(rest.start) {
            "return" => Role::Return,
            word if keywords::is_asm(word) => Role::Asm,
            ";" | "break" | "continue" | "goto" | "static_assert" => Role::Other,
            _ => {
                let mut before_equals =
                    source.top_level(rest.start..end).take_while(|&at| source.at(at) != "=");
                before_equals.find(|&at| source.outline.declares(at)).map_or(Role::Expression, Role::Declares)
            }
        };
        self.parse_blocks_within(rest.start..end, Some(id));
        end
    }

    fn parse_control(&mut self, rest: Span, id: usize) -> usize {
        let source = self.source;
        let keyword = source.at(rest.start);
        self.statements[id].role = Role::Control;
        let mut at = rest.start + 1;
        if source.at(at) == "constexpr" {
            at += 1;
        }
        if !matches!(keyword, "do" | "try") && source.opens(at, "(") {
            self.statements[id].condition = Some(at);
            self.parse_blocks_within(source.inside(at), Some(id));
            at = source.skip(at);
        }
        at = self.parse_branch(at..rest.end, id);
        while at < rest.end {
            match (keyword, source.at(at)) {
                ("if", "else") => return self.parse_branch(at + 1..rest.end, id),
                ("do", "while") => {
                    self.statements[id].condition = Some(at + 1);
                    let semicolon = source.skip(at + 1);
                    return semicolon + 1;
                }
                ("try", "catch") => at = self.parse_branch(source.skip(at + 1)..rest.end, id),
                _ => return at,
            }
        }
        rest.end
    }

    fn parse_branch(&mut self, rest: Span, id: usize) -> usize {
        let end = self.parse_statement(rest.clone(), Some(id), false);
        if rest.start < end {
            self.statements[id].branches.push(rest.start..end);
        }
        end
    }
}

#[cfg(test)]
mod tests {
    use crate::lang::{Language, Unit, spell, tokens};

    #[test]
    fn a_subscript_operator_is_no_lambda() {
        let unit = Unit::new(
            tokens("struct S { int operator[](int) const {} }; auto f = [](int) {};"),
            Language::Cpp,
        );
        let braces = (0..unit.len()).filter(|&at| unit.at(at) == "{");
        let are_lambdas: Vec<bool> = braces.map(|at| super::lambda_start(&unit, at).is_some()).collect();
        assert_eq!(are_lambdas, [false, false, true]);
    }

    #[test]
    fn the_parameters_of_a_lambda_are_told_from_other_parentheses() {
        let parameters_of = |lambda: &str| {
            let unit = Unit::new(tokens(lambda), Language::Cpp);
            let open = super::lambda_parameter_list(&unit, 0, unit.len() - 2)?;
            Some(spell(&unit.tokens[unit.inside(open)]))
        };
        assert_eq!(parameters_of("[a = f(1)] __attribute__((cold)) (int) noexcept(true) {}").unwrap(), "int");
        assert_eq!(parameters_of("[] __attribute__((cold)) {}"), None);
    }

    #[test]
    fn finds_statements_in_branches_and_lambdas() {
        let unit = Unit::new(
            tokens("void f() { if (a) b; else { int c[]{1}; } g([] { do d; while (e); }); }"),
            Language::Cpp,
        );
        let found: Vec<_> =
            unit.statements().iter().map(|statement| spell(&unit.copy(statement.span.clone()))).collect();
        assert_eq!(
            found,
            [
                "if (a) b; else { int c[]{1}; }",
                "b;",
                "{ int c[]{1}; }",
                "int c[]{1};",
                "g([] { do d; while (e); });",
                "do d; while (e);",
                "d;"
            ]
        );
    }
}
