//! Finds the expressions in a view, at every depth.

use super::view::View;
use crate::lang::cpp::statements::lambda_start;
use crate::lang::cpp::{Declaration, Form, Role, Statement, expressions, keywords};
use crate::lang::{Kind, Span};

/// Expressions are taken apart to this depth, which bounds the work on enormous generated ones.
const MAX_DEPTH: usize = 24;

/// The place of one expression.
pub struct Site {
    pub span: Span,
    /// Whether it is a whole statement, so that nothing reads its value.
    is_discarded: bool,
    /// How many expressions lie around it.
    depth: usize,
}

/// Every expression, each before its parts.
pub fn sites(view: &View) -> Vec<Site> {
    let mut pending = outermost(view);
    let mut found = Vec::new();
    while let Some(site) = pending.pop() {
        if site.span.is_empty() {
            continue;
        }
        if site.depth < MAX_DEPTH {
            for span in parts(view, site.span.clone()) {
                pending.push(Site { span, is_discarded: false, depth: site.depth + 1 });
            }
        }
        found.push(site);
    }
    found
}

/// The expressions whose value is read, apart from those that start with a string or character literal.
pub fn values<'a>(view: &'a View) -> impl Iterator<Item = Span> + 'a {
    let is_read = |site: &Site| {
        let next = view.at(site.span.end);
        let is_assigned = next.ends_with('=') && !matches!(next, "==" | "!=" | "<=" | ">=");
        !site.is_discarded && !is_assigned && view.kind(site.span.start) != Some(Kind::Quoted)
    };
    sites(view).into_iter().filter(is_read).map(|site| site.span)
}

/// The values that a constant can replace, which an output of `asm` and the operand of `&` or `++` are not.
pub fn replaceable_values<'a>(view: &'a View) -> impl Iterator<Item = Span> + 'a {
    values(view).filter(|span| {
        let gives_address = view.before(span.start) == "&"
            && matches!(view.before(span.start - 1), "(" | "," | "=" | "return");
        let is_written =
            asm_constraint(view, span).is_some_and(|constraint| constraint.starts_with(['=', '+']));
        !gives_address && !is_written && !matches!(view.before(span.start), "++" | "--")
    })
}

/// The constraint, without its quotes, of the `asm` operand that an expression is.
pub fn asm_constraint(view: &View, span: &Span) -> Option<&'static str> {
    let is_in_parentheses = view.before(span.start) == "(" && view.at(span.end) == ")";
    if !is_in_parentheses {
        return None;
    }
    view.before(span.start - 1).strip_prefix('"')?.strip_suffix('"')
}

/// Whether an expression is an operand that `asm` writes and does not read.
pub fn is_asm_output(view: &View, span: &Span) -> bool {
    asm_constraint(view, span).is_some_and(|constraint| constraint.starts_with('='))
}

/// The expressions directly inside one: its operands, or else its arguments and subscripts.
pub fn parts(view: &View, span: Span) -> Vec<Span> {
    if let Some(operands) = expressions::operands(view, span.clone()) {
        return operands;
    }
    if !expressions::is_atom(view, span.clone()) {
        // It starts with a prefix operator or a C-style cast.
        let operand = view.skip(span.start)..span.end;
        return if operand.is_empty() { Vec::new() } else { vec![operand] };
    }
    let last = view.skip_back(span.end);
    let is_lambda = view.at(last) == "{" && lambda_start(view, last) == Some(span.start);
    if is_lambda {
        return Vec::new();
    }
    let mut found = Vec::new();
    for at in view.top_level(span) {
        match view.at(at) {
            "<<<" => {
                if let Some(end) = expressions::launch_end(view, at) {
                    // The closing `>>>` is three tokens.
                    found.extend(view.split(at + 1..end - 3, ","));
                }
            }
            // A block holds statements, which are found on their own.
            "{" if view.find(view.inside(at), ";").is_some() => {}
            // These operands are not evaluated, and may be types.
            "(" if keywords::is_type_of(view.before(at)) || view.before(at) == "sizeof" => {}
            "(" | "[" | "{" => found.extend(view.items(at)),
            _ => {}
        }
    }
    found
}

/// The expressions that are not part of another.
fn outermost(view: &View) -> Vec<Site> {
    let mut read = Vec::new();
    for statement in &view.statements {
        read.extend(read_by_statement(view, statement));
    }
    for declaration in &view.declarations {
        read.extend(read_by_declaration(view, declaration));
    }
    for open in view.openers("<").filter(|&open| view.before(open) != "template") {
        read.extend(view.items(open).into_iter().filter(|argument| looks_like_value(view, argument.clone())));
    }
    let mut sites: Vec<Site> =
        read.into_iter().map(|span| Site { span, is_discarded: false, depth: 0 }).collect();
    for statement in view.statements.iter().filter(|statement| statement.role == Role::Expression) {
        let span = statement.span.start..statement.span.end - 1;
        sites.push(Site { span, is_discarded: true, depth: 0 });
    }
    sites
}

fn read_by_statement(view: &View, statement: &Statement) -> Vec<Span> {
    let text = statement.span.start..statement.span.end - 1;
    match statement.role {
        Role::Return => {
            let result = text.start + 1..text.end;
            vec![result]
        }
        Role::Declares(name) => initialisers(view, name + 1..text.end),
        Role::Asm => {
            let Some(open) = view.find(text, "(") else { return Vec::new() };
            let operands = view.top_level(view.inside(open)).filter(|&at| view.opens(at, "("));
            operands.map(|operand| view.inside(operand)).collect()
        }
        _ => statement.condition.map(|open| read_by_condition(view, open)).unwrap_or_default(),
    }
}

/// The expressions in the parentheses of an `if`, a loop or a `switch`.
fn read_by_condition(view: &View, open: usize) -> Vec<Span> {
    let mut read = Vec::new();
    for part in view.split(view.inside(open), ";") {
        let declared = part.clone().find(|&at| view.outline.declares(at) && view.enclosing(at) == Some(open));
        match declared {
            Some(name) => read.extend(initialisers(view, name + 1..part.end)),
            None => read.push(part),
        }
    }
    read
}

fn read_by_declaration(view: &View, declaration: &Declaration) -> Vec<Span> {
    let declarators = match declaration.form {
        Form::Variable => declaration.name.map(|name| name + 1..declaration.span.end - 1),
        Form::Function => declaration.colon.zip(declaration.body).map(|(colon, body)| colon..body),
        Form::Enum => declaration.body.map(|body| view.inside(body)),
        _ => None,
    };
    declarators.map(|span| initialisers(view, span)).unwrap_or_default()
}

/// Whether a template argument is more likely a value than a type.
fn looks_like_value(view: &View, argument: Span) -> bool {
    let last = view.before(argument.end);
    matches!(last, "value" | ")")
        || last.ends_with("_v")
        || view.kind(argument.start) == Some(Kind::Number)
        || expressions::operands(view, argument).is_some()
}

/// For each declarator of a list, what follows its `=` and what stands in its brackets, such as array bounds.
fn initialisers(view: &View, declarators: Span) -> Vec<Span> {
    let mut found = Vec::new();
    for declarator in view.split(declarators, ",") {
        let equals = view.find(declarator.clone(), "=");
        for at in view.top_level(declarator.start..equals.unwrap_or(declarator.end)) {
            if matches!(view.at(at), "(" | "{" | "[") {
                found.extend(view.items(at));
            }
        }
        if let Some(equals) = equals {
            found.push(equals + 1..declarator.end);
        }
    }
    found
}
