//! Nests statements into program units and constructs.

use crate::lang::{Kind, Span, Syntax};

/// A region that holds more lone directives than this is read as two more of them.
const MAX_UNENDED: usize = 500;
const TYPES: [&str; 9] =
    ["integer", "real", "double", "doubleprecision", "complex", "logical", "character", "type", "class"];
const PREFIXES: [&str; 7] = ["pure", "impure", "elemental", "recursive", "module", "attributes", "precision"];
/// Statements that only say something of the names that they list.
const LISTS: [&str; 22] = [
    "use",
    "public",
    "private",
    "external",
    "intrinsic",
    "import",
    "save",
    "dimension",
    "allocatable",
    "pointer",
    "target",
    "optional",
    "value",
    "intent",
    "volatile",
    "protected",
    "common",
    "namelist",
    "module",
    "procedure",
    "final",
    "generic",
];
const OTHER_SPECIFICATIONS: [&str; 7] =
    ["implicit", "parameter", "data", "equivalence", "sequence", "include", "format"];
const ENDABLE: [&str; 18] = [
    "",
    "program",
    "module",
    "submodule",
    "subroutine",
    "function",
    "procedure",
    "interface",
    "type",
    "do",
    "if",
    "select",
    "associate",
    "block",
    "where",
    "forall",
    "critical",
    "enum",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Module,
    /// A subroutine, a function or the main program.
    Procedure,
    /// A derived type, an interface or an enumeration.
    Definition,
    /// `do`, `if` and their kin, or the statements between two directives.
    Construct,
    /// Gives names a type.
    Declaration,
    List,
    Specification,
    /// `contains`, `else` or `case`.
    Divider,
    Directive,
    Action,
}

/// One statement, or all from an opening one to its end.
#[derive(Clone, Debug)]
pub struct Node {
    pub role: Role,
    pub span: Span,
    /// The first statement.
    pub head: Span,
    /// The closing statement; empty if there is none.
    pub tail: Span,
    /// The first word, after any label and construct name.
    pub start: usize,
    pub name: Option<usize>,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    /// The number of nodes around it.
    pub depth: usize,
    /// The comma-separated entities, if it is a declaration or a list.
    pub list: Span,
}

pub struct Outline {
    /// In source order, each before those that it holds.
    pub nodes: Vec<Node>,
}

impl Outline {
    pub fn new(syntax: &Syntax) -> Self {
        let starts: Vec<usize> =
            (0..syntax.len()).filter(|&at| at == 0 || syntax.tokens[at].starts_line).collect();
        let lines: Vec<Span> =
            starts.iter().zip(starts.iter().skip(1).chain([&syntax.len()])).map(|(&a, &b)| a..b).collect();
        let region_ends = region_ends(syntax, &lines);
        let (mut nodes, mut open) = (Vec::<Node>::new(), Vec::<(usize, Option<usize>)>::new());
        for (number, line) in lines.iter().enumerate() {
            let start = first_word(syntax, line);
            let ends_region = open.last().is_some_and(|&(_, end)| end == Some(number));
            if (ends_region || is_end(syntax, start, line)) && !open.is_empty() {
                // A region whose end lies outside the construct around it was no region.
                while !ends_region && open.len() > 1 && open.last().is_some_and(|it| it.1.is_some()) {
                    open.pop().into_iter().for_each(|(id, _)| nodes[id].span.end = line.start);
                }
                open.pop()
                    .into_iter()
                    .for_each(|(id, _)| (nodes[id].span.end, nodes[id].tail) = (line.end, line.clone()));
            } else {
                let parent = open.last().map(|it| it.0);
                let in_interface = parent.is_some_and(|it| {
                    nodes[it].role == Role::Definition && syntax.mentions(nodes[it].head.clone(), "interface")
                });
                let (role, name) = match region_ends[number] {
                    Some(_) => (Role::Construct, None),
                    None => classify(syntax, start, line, in_interface),
                };
                let id = nodes.len();
                let (span, head, tail) = (line.clone(), line.clone(), line.end..line.end);
                let (children, depth, list) = (Vec::new(), open.len(), list(syntax, start..line.end));
                nodes.push(Node { role, span, head, tail, start, name, parent, children, depth, list });
                parent.into_iter().for_each(|parent| nodes[parent].children.push(id));
                if nodes[id].is_block() {
                    open.push((id, region_ends[number]));
                }
            }
            // A labelled statement ends every loop that names its label.
            let is_ended = |id: usize| {
                syntax.at(nodes[id].start) == "do"
                    && syntax.kind(line.start) == Some(Kind::Number)
                    && syntax.at(nodes[id].start + 1) == syntax.at(line.start)
            };
            let ended: Vec<usize> = open.iter().rev().map(|it| it.0).take_while(|&id| is_ended(id)).collect();
            open.truncate(open.len() - ended.len());
            for id in ended {
                (nodes[id].span.end, nodes[id].tail) = (line.end, line.end..line.end);
            }
        }
        open.into_iter().for_each(|(id, _)| nodes[id].span.end = syntax.len());
        Self { nodes }
    }

    /// The innermost node around a position.
    pub fn at(&self, at: usize) -> Option<&Node> {
        let last = self.nodes.partition_point(|it| it.span.start <= at).checked_sub(1)?;
        self.outwards(&self.nodes[last]).find(|it| it.span.contains(&at))
    }

    /// A node, and then those around it.
    pub fn outwards<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Node> {
        std::iter::successors(Some(node), |it| it.parent.map(|id| &self.nodes[id]))
    }

    pub fn children<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Node> {
        node.children.iter().map(|&id| &self.nodes[id])
    }
}

impl Node {
    pub fn is_block(&self) -> bool {
        matches!(self.role, Role::Module | Role::Procedure | Role::Definition | Role::Construct)
    }

    pub fn items(&self, syntax: &Syntax) -> Vec<Span> {
        syntax.split(self.list.clone(), ",")
    }
}

fn list(syntax: &Syntax, statement: Span) -> Span {
    let Span { start, end } = statement;
    let colons = syntax.top_level(statement).filter(|&at| matches!(syntax.at(at), "::" | ":")).last();
    let after_type = || {
        let mut at = start + 1 + usize::from(matches!(syntax.at(start + 1), "precision" | "procedure"));
        at += usize::from(syntax.at(at) == "*");
        if syntax.is_name(at) { at } else { syntax.skip(at) }
    };
    colons.map_or_else(after_type, |at| at + 1).min(end)..end
}

fn first_word(syntax: &Syntax, line: &Span) -> usize {
    let mut at = line.start + usize::from(syntax.at(line.start) == "!$");
    at += usize::from(syntax.kind(at) == Some(Kind::Number));
    at += 2 * usize::from(syntax.is_name(at) && syntax.at(at + 1) == ":");
    at.min(line.end - 1)
}

fn is_end(syntax: &Syntax, start: usize, line: &Span) -> bool {
    let Some(rest) = syntax.at(start).strip_prefix("end") else { return false };
    let what = if rest.is_empty() && start + 1 < line.end { syntax.at(start + 1) } else { rest };
    ENDABLE.contains(&what) && syntax.find(start..line.end, "=").is_none()
}

/// For each line that opens a region, such as `!$omp target`, the number of the line that ends it.
fn region_ends(syntax: &Syntax, lines: &[Span]) -> Vec<Option<usize>> {
    let (mut ends, mut open) = (vec![None; lines.len()], Vec::new());
    for (number, line) in
        lines.iter().enumerate().filter(|(_, it)| matches!(syntax.at(it.start), "!$omp" | "!$acc"))
    {
        if syntax.at(line.start + 1) != "end" {
            open.push(number);
            continue;
        }
        let words = (line.start + 2..line.end)
            .take_while(|&at| syntax.is_name(at) && syntax.at(at) != "nowait")
            .count();
        let is_opener = |&other: &usize| {
            let first = lines[other].start + 1;
            first + words <= lines[other].end
                && syntax.same_text(first..first + words, line.start + 2..line.start + 2 + words)
                && !matches!(
                    syntax.at(first + words),
                    "update" | "enter" | "exit" | "data" | "loop" | "do" | "teams"
                )
        };
        if let Some(index) = (0..open.len()).rev().take(MAX_UNENDED).find(|&index| is_opener(&open[index])) {
            ends[open[index]] = Some(number);
            open.truncate(index);
        }
    }
    ends
}

fn classify(syntax: &Syntax, start: usize, line: &Span, in_interface: bool) -> (Role, Option<usize>) {
    let word = |at: usize| if at < line.end { syntax.at(at) } else { "" };
    let named = |at: usize| (at < line.end && syntax.is_name(at)).then_some(at);
    let has = |text: &str| syntax.find(start..line.end, text).is_some();
    let is_bare_head = word(start + 1) == "(" && syntax.skip(start + 1) == line.end;
    let is_prefix =
        |&at: &usize| !syntax.is_name(at) || PREFIXES.contains(&word(at)) || TYPES.contains(&word(at));
    let keyword = syntax.top_level(start..line.end).find(|at| !is_prefix(at));
    if let Some(at) =
        keyword.filter(|&at| matches!(word(at), "subroutine" | "function") && named(at + 1).is_some())
    {
        return (Role::Procedure, Some(at + 1));
    }
    match (word(start), word(start + 1)) {
        _ if matches!(syntax.kind(start), Some(Kind::Keyword | Kind::Directive)) => (Role::Directive, None),
        ("do", next) if next != "=" && (next != "(" || is_bare_head) => (Role::Construct, None),
        ("if", "(") if word(line.end - 1) == "then" => (Role::Construct, None),
        _ if (has("=") || has("=>"))
            && !has("::")
            && word(start) != "use"
            && !is_initialised(syntax, start) =>
        {
            (Role::Action, None)
        }
        ("program", _) | ("block", "data") => (Role::Procedure, named(line.end - 1)),
        ("module", "procedure") if !in_interface => (Role::Procedure, named(start + 2)),
        ("module", next) if next != "procedure" => (Role::Module, named(start + 1)),
        ("submodule", _) => (Role::Module, named(line.end - 1)),
        ("interface", _) => (Role::Definition, named(start + 1).filter(|_| line.end == start + 2)),
        ("abstract" | "enum", _) => (Role::Definition, None),
        ("type" | "class", "is" | "default")
        | ("contains" | "else" | "elseif" | "elsewhere" | "case" | "rank", _) => (Role::Divider, None),
        ("type", next) if next != "(" => {
            (Role::Definition, named(syntax.find(start..line.end, "::").unwrap_or(start) + 1))
        }
        ("select" | "selectcase" | "selecttype" | "associate" | "block" | "critical", _) => {
            (Role::Construct, None)
        }
        ("where" | "forall", _) if is_bare_head => (Role::Construct, None),
        (first, _) if TYPES.contains(&first) || first == "enumerator" => (Role::Declaration, None),
        (first, _) if LISTS.contains(&first) => (Role::List, None),
        (first, _) if OTHER_SPECIFICATIONS.contains(&first) => (Role::Specification, None),
        _ => (Role::Action, None),
    }
}

fn is_initialised(syntax: &Syntax, start: usize) -> bool {
    TYPES.contains(&syntax.at(start)) && syntax.is_name(start + 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::fortran::{Layout, tokens};

    #[test]
    fn nests_units_constructs_and_regions() {
        let text = "module m\n type :: t\n  real x\n end type\ncontains\n pure real(8) function f(a)\n  if (a) then\n  end = 1\n  endif\n\
                    !$omp target map(a)\n  do 10 i = 1, 2\n10 continue\n!$omp end target\n end function\nend\n";
        let syntax = Syntax::new(tokens(text, Layout::Free));
        let outline = Outline::new(&syntax);
        let describe = |it: &Node| format!("{}{:?}", outline.outwards(it).count(), it.role);
        assert_eq!(
            outline.nodes.iter().map(describe).collect::<Vec<_>>().join(" "),
            "1Module 2Definition 3Declaration 2Divider 2Procedure 3Construct 4Action 3Construct 4Construct 5Action"
        );
        assert_eq!(outline.nodes[0].span, 0..syntax.len());
    }
}
