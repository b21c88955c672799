//! Finds the statements of function and lambda bodies.

use super::{Form, keywords};
use crate::lang::{Kind, Span, Unit};

/// Deeper statements are left as opaque text, which bounds the recursion.
const MAX_DEPTH: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Block,
    /// `if`, a loop, `switch` or `try`.
    Control,
    Return,
    /// Declares the name at this position, and maybe more.
    Declares(usize),
    Asm,
    Expression,
    /// A label, a directive or a jump.
    Other,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub span: Span,
    pub role: Role,
    pub parent: Option<usize>,
    /// Whether it can go without leaving a `;` in its place.
    pub in_block: bool,
    /// The parentheses of a control statement.
    pub condition: Option<usize>,
    /// The statements that a control statement governs.
    pub branches: Vec<Span>,
}

pub fn parse(unit: &Unit) -> Vec<Statement> {
    let mut parser = Parser { unit, found: Vec::new(), depth: 0 };
    for declaration in unit.outline.declarations.iter().filter(|it| !unit.is_prelude(it.span.start)) {
        match (declaration.form, declaration.body) {
            (Form::Function, Some(body)) => parser.block(body, None),
            (Form::Variable, _) => parser.nested_blocks(declaration.span.clone(), None),
            _ => {}
        }
    }
    parser.found
}

/// The `[` of the lambda whose body opens here, if it is one.
pub fn lambda_start(unit: &Unit, body: usize) -> Option<usize> {
    let mut at = body;
    // Room for specifiers, parameters and a return type.
    for _ in 0..16 {
        at = unit.skip_back(at);
        match unit.at(at) {
            "[" => {
                let subscripts = unit.is_name(at.wrapping_sub(1))
                    || matches!(unit.before(at), ")" | "]" | ">")
                    || keywords::is_type(unit.before(at));
                return (!subscripts).then_some(at);
            }
            "" | ";" | "{" | "," | "=" | "return" => return None,
            "(" if unit.skip(at) > body => return None,
            _ => {}
        }
    }
    None
}

struct Parser<'a> {
    unit: &'a Unit,
    found: Vec<Statement>,
    depth: usize,
}

impl Parser<'_> {
    fn block(&mut self, open: usize, parent: Option<usize>) {
        let inside = self.unit.inside(open);
        let mut at = inside.start;
        while at < inside.end {
            at = self.statement(at..inside.end, parent, true);
        }
    }

    fn nested_blocks(&mut self, span: Span, parent: Option<usize>) {
        let unit = self.unit;
        let mut at = span.start;
        while at < span.end {
            let is_block = unit.opens(at, "{")
                && (unit.find(unit.inside(at), ";").is_some() || lambda_start(unit, at).is_some());
            if is_block {
                self.block(at, parent);
            }
            at = if is_block { unit.skip(at) } else { at + 1 };
        }
    }

    fn statement(&mut self, rest: Span, parent: Option<usize>, in_block: bool) -> usize {
        if rest.is_empty() || self.depth >= MAX_DEPTH {
            return rest.end;
        }
        let unit = self.unit;
        let (start, id) = (rest.start, self.found.len());
        let (span, branches) = (start..start, Vec::new());
        self.found.push(Statement { span, role: Role::Other, parent, in_block, condition: None, branches });
        self.depth += 1;
        let end = match unit.at(start) {
            "{" => {
                self.found[id].role = Role::Block;
                self.block(start, Some(id));
                unit.skip(start)
            }
            "if" | "for" | "while" | "switch" | "do" | "try" => self.control(rest.clone(), id),
            "case" | "default" => unit.find(rest.clone(), ":").map_or(rest.end, |colon| colon + 1),
            _ if unit.is_name(start) && unit.at(start + 1) == ":" => start + 2,
            _ if unit.kind(start) == Some(Kind::Directive) && in_block => start + 1,
            _ if unit.kind(start) == Some(Kind::Directive) => self.branch(start + 1..rest.end, id),
            _ => self.simple(rest.clone(), id),
        };
        self.depth -= 1;
        self.found[id].span = start..end.clamp(start + 1, rest.end);
        self.found[id].span.end
    }

    fn simple(&mut self, rest: Span, id: usize) -> usize {
        let unit = self.unit;
        let end = unit.find(rest.clone(), ";").map_or(rest.end, |semicolon| semicolon + 1);
        self.found[id].role = match unit.at(rest.start) {
            "return" => Role::Return,
            word if keywords::is_asm(word) => Role::Asm,
            ";" | "break" | "continue" | "goto" | "static_assert" => Role::Other,
            _ => {
                let mut head = unit.top_level(rest.start..end).take_while(|&at| unit.at(at) != "=");
                head.find(|&at| unit.outline.declares(at)).map_or(Role::Expression, Role::Declares)
            }
        };
        self.nested_blocks(rest.start..end, Some(id));
        end
    }

    fn control(&mut self, rest: Span, id: usize) -> usize {
        let unit = self.unit;
        let keyword = unit.at(rest.start);
        self.found[id].role = Role::Control;
        let mut at = rest.start + 1 + usize::from(unit.at(rest.start + 1) == "constexpr");
        if !matches!(keyword, "do" | "try") && unit.opens(at, "(") {
            self.found[id].condition = Some(at);
            self.nested_blocks(unit.inside(at), Some(id));
            at = unit.skip(at);
        }
        at = self.branch(at..rest.end, id);
        loop {
            match (keyword, unit.at(at)) {
                _ if at >= rest.end => return rest.end,
                ("if", "else") => return self.branch(at + 1..rest.end, id),
                ("do", "while") => {
                    self.found[id].condition = Some(at + 1);
                    return unit.skip(at + 1) + 1;
                }
                ("try", "catch") => at = self.branch(unit.skip(at + 1)..rest.end, id),
                _ => return at,
            }
        }
    }

    fn branch(&mut self, rest: Span, id: usize) -> usize {
        let end = self.statement(rest.clone(), Some(id), false);
        if rest.start < end {
            self.found[id].branches.push(rest.start..end);
        }
        end
    }
}

#[cfg(test)]
mod tests {
    use crate::lang::{Language, Unit, spell, tokens};

    #[test]
    fn finds_statements_in_branches_and_lambdas() {
        let unit = Unit::new(
            tokens("void f() { if (a) b; else { int c[]{1}; } g([] { do d; while (e); }); }"),
            Language::Cpp,
        );
        let found: Vec<_> = unit.statements().iter().map(|it| spell(&unit.copy(it.span.clone()))).collect();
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
