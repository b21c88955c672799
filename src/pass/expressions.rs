//! Replaces an expression by a constant or by a part of itself.

use super::View;
use super::statements::keeping;
use crate::lang::cpp::statements::lambda_start;
use crate::lang::cpp::{Form, Role, expressions, keywords};
use crate::lang::{Edit, Kind, Span, tokens};

/// Bounds the work on generated code with enormous expressions.
const MAX_DEPTH: usize = 24;

pub struct Site {
    pub span: Span,
    /// Whether nothing reads the value.
    pub is_discarded: bool,
}

pub fn to_default(view: &View, edits: &mut Vec<Edit>) {
    for span in values(view).filter(|span| view.at(span.start) != "0" || span.len() > 1) {
        if view.at(span.start) != "{" {
            edits.push(Edit::replacing(span.clone(), tokens("0")));
        }
        let takes_braces = matches!(view.before(span.start), "return" | "=" | "(" | ",")
            && matches!(view.at(span.end), ";" | ")" | ",");
        if takes_braces && span.len() > 2 {
            edits.push(Edit::replacing(span, tokens("{}")));
        }
    }
}

pub fn to_one(view: &View, edits: &mut Vec<Edit>) {
    let spans = values(view).filter(|span| !matches!(view.at(span.start), "0" | "1" | "{") || span.len() > 2);
    edits.extend(spans.map(|span| Edit::replacing(span, tokens("1"))));
}

pub fn to_operand(view: &View, edits: &mut Vec<Edit>) {
    for Site { span, .. } in sites(view) {
        let parts = parts(view, span.clone());
        edits.extend(parts.iter().take(4).map(|part| keeping(span.clone(), part.clone())));
        if expressions::is_atom(view, span.clone()) && view.is_name(span.start) {
            // `a.b(c)[d]` without its last step, and without the object.
            let last = view.skip_back(span.end);
            let step = if matches!(view.before(last), "." | "->") { last - 1 } else { last };
            if step > span.start && matches!(view.at(step), "(" | "[" | "." | "->") {
                edits.push(Edit::removing(step..span.end));
            }
            if view.at(step) == "[" {
                let mut edit = Edit::removing(step..span.end);
                edit.insert(span.start, tokens("*"));
                edits.push(edit);
            }
            let first_dot = view.top_level(span.clone()).find(|&at| matches!(view.at(at), "." | "->"));
            edits.extend(first_dot.map(|dot| Edit::removing(span.start..dot + 1)));
        }
    }
}

/// The expressions whose value is read.
pub fn values<'a>(view: &'a View) -> impl Iterator<Item = Span> + 'a {
    let is_read = |site: &Site| {
        let is_assigned = view.at(site.span.end).ends_with('=')
            && !matches!(view.at(site.span.end), "==" | "!=" | "<=" | ">=");
        !site.is_discarded && !is_assigned && view.kind(site.span.start) != Some(Kind::Quoted)
    };
    sites(view).into_iter().filter(is_read).map(|site| site.span)
}

fn sites(view: &View) -> Vec<Site> {
    let mut pending: Vec<_> = outermost(view).into_iter().map(|site| (site, 0)).collect();
    let mut found = Vec::new();
    while let Some((site, depth)) = pending.pop() {
        if site.span.is_empty() {
            continue;
        }
        if depth < MAX_DEPTH {
            let parts = parts(view, site.span.clone()).into_iter();
            pending.extend(parts.map(|span| (Site { span, is_discarded: false }, depth + 1)));
        }
        found.push(site);
    }
    found
}

fn outermost(view: &View) -> Vec<Site> {
    let (mut read, mut discarded) = (Vec::new(), Vec::new());
    for statement in &view.statements {
        let text = statement.span.start..statement.span.end - 1;
        match statement.role {
            Role::Expression => discarded.push(text),
            Role::Return => read.push(text.start + 1..text.end),
            Role::Declares(name) => read.extend(initialisers(view, name + 1..text.end)),
            Role::Asm => {
                let operands =
                    view.find(text, "(").into_iter().flat_map(|open| view.top_level(view.inside(open)));
                read.extend(operands.filter(|&at| view.opens(at, "(")).map(|open| view.inside(open)));
            }
            _ => {
                for part in
                    statement.condition.into_iter().flat_map(|open| view.split(view.inside(open), ";"))
                {
                    match part
                        .clone()
                        .find(|&at| view.outline.declares(at) && view.enclosing(at) == statement.condition)
                    {
                        Some(name) => read.extend(initialisers(view, name + 1..part.end)),
                        None => read.push(part),
                    }
                }
            }
        }
    }
    for declaration in &view.declarations {
        match (declaration.form, declaration.name, declaration.colon.zip(declaration.body)) {
            (Form::Variable, Some(name), _) => {
                read.extend(initialisers(view, name + 1..declaration.span.end - 1))
            }
            (Form::Function, _, Some((colon, body))) => read.extend(initialisers(view, colon..body)),
            (Form::Enum, ..) => read
                .extend(declaration.body.into_iter().flat_map(|open| initialisers(view, view.inside(open)))),
            _ => {}
        }
    }
    for &open in view.positions.iter().filter(|&&at| view.opens(at, "<") && view.before(at) != "template") {
        let is_value = |item: &Span| {
            let is_computed =
                matches!(view.before(item.end), "value" | ")") || view.before(item.end).ends_with("_v");
            is_computed
                || view.kind(item.start) == Some(Kind::Number)
                || expressions::operands(view, item.clone()).is_some()
        };
        read.extend(view.items(open).into_iter().filter(is_value));
    }
    let site = |is_discarded| move |span| Site { span, is_discarded };
    read.into_iter().map(site(false)).chain(discarded.into_iter().map(site(true))).collect()
}

/// What follows `=` or stands in brackets, for each declarator of a list.
fn initialisers(view: &View, declarators: Span) -> Vec<Span> {
    let mut found = Vec::new();
    for part in view.split(declarators, ",") {
        let equals = view.find(part.clone(), "=");
        let groups = view
            .top_level(part.start..equals.unwrap_or(part.end))
            .filter(|&at| matches!(view.at(at), "(" | "{" | "["));
        found.extend(groups.flat_map(|open| view.items(open)));
        found.extend(equals.map(|equals| equals + 1..part.end));
    }
    found
}

/// The expressions directly inside one.
fn parts(view: &View, span: Span) -> Vec<Span> {
    if let Some(operands) = expressions::operands(view, span.clone()) {
        return operands;
    }
    if !expressions::is_atom(view, span.clone()) {
        return Vec::from_iter(Some(view.skip(span.start)..span.end).filter(|rest| !rest.is_empty()));
    }
    let last = view.skip_back(span.end);
    if view.at(last) == "{" && lambda_start(view, last) == Some(span.start) {
        return Vec::new();
    }
    let mut found = Vec::new();
    for at in view.top_level(span.clone()) {
        match view.at(at) {
            "<<<" => found.extend(
                expressions::launch_end(view, at)
                    .into_iter()
                    .flat_map(|end| view.split(at + 1..end - 3, ",")),
            ),
            "{" if view.find(view.inside(at), ";").is_some() => {}
            "(" if keywords::is_type_of(view.before(at)) || view.before(at) == "sizeof" => {}
            "(" | "[" | "{" => found.extend(view.items(at)),
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    #[test]
    fn a_value_becomes_a_default_but_a_target_does_not() {
        check(
            to_default,
            "void f() { a = g(b); }",
            &["void f() { a = 0; }", "void f() { a = {}; }", "void f() { a = g(0); }"],
        );
    }

    #[test]
    fn reaches_into_launches_and_conditions() {
        offers(to_one, "void f() { k<<<n + 1, 32>>>(); }", "void f() { k<<<1, 32>>>(); }");
        offers(to_one, "void f() { for (int i = n; i;) ; }", "void f() { for (int i = 1; i;) ; }");
    }

    #[test]
    fn keeps_an_operand_or_an_argument() {
        offers(to_operand, "int x = a * b + c;", "int x = a * b;");
        offers(to_operand, "int x = static_cast<int>(a);", "int x = a;");
        offers(to_operand, "int x = a[i];", "int x = *a;");
    }
}
