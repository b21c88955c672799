//! Nests Fortran statements into program units, constructs and the regions of directives.

use super::statement::{Role, Statement};
use crate::lang::token::spans_between;
use crate::lang::{Kind, Span, Syntax};

/// An `end` directive looks back over at most this many unended directives for the one that it closes.
/// If it is further back, both are read as directives that stand alone.
const MAX_UNENDED: usize = 500;

/// One statement, or a whole block from its opening statement to its end.
#[derive(Clone, Debug)]
pub struct Node {
    pub role: Role,
    pub span: Span,
    /// The first statement.
    pub head: Span,
    /// The closing statement. It is empty if there is none.
    pub tail: Span,
    /// The position of the first word, after any label and construct name.
    pub start: usize,
    /// The position of the name of a module, procedure or definition.
    pub name: Option<usize>,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    /// The number of nodes around it.
    pub depth: usize,
    /// The comma-separated entities, if it is a declaration or a list.
    pub list: Span,
}

impl Node {
    /// Whether it can hold other nodes.
    pub fn is_block(&self) -> bool {
        matches!(self.role, Role::Module | Role::Procedure | Role::Definition | Role::Construct)
    }

    /// The entities of `list`, one by one.
    pub fn items(&self, syntax: &Syntax) -> Vec<Span> {
        syntax.split(self.list.clone(), ",")
    }
}

/// The tree of a file's statements.
pub struct Outline {
    /// In source order. A node comes before those that it holds, and refers to others by their index here.
    pub nodes: Vec<Node>,
}

impl Outline {
    pub fn new(syntax: &Syntax) -> Self {
        let starts: Vec<usize> =
            (0..syntax.len()).filter(|&at| at == 0 || syntax.tokens[at].starts_line).collect();
        let lines = spans_between(&starts, syntax.len());
        let region_ends = region_ends(syntax, &lines);
        let mut builder = Builder { syntax, nodes: Vec::new(), open: Vec::new() };
        for (number, line) in lines.iter().enumerate() {
            builder.read_line(number, line, region_ends[number]);
        }
        for unclosed in builder.open {
            builder.nodes[unclosed.id].span.end = syntax.len();
        }
        Self { nodes: builder.nodes }
    }

    /// The innermost node around a position.
    pub fn at(&self, at: usize) -> Option<&Node> {
        let started = self.nodes.partition_point(|node| node.span.start <= at);
        self.outwards(self.nodes[..started].last()?).find(|node| node.span.contains(&at))
    }

    /// A node, and then those around it.
    pub fn outwards<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Node> {
        std::iter::successors(Some(node), |inner| inner.parent.map(|id| &self.nodes[id]))
    }

    pub fn children<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Node> {
        node.children.iter().map(|&id| &self.nodes[id])
    }
}

struct Builder<'a> {
    syntax: &'a Syntax,
    nodes: Vec<Node>,
    /// The blocks whose end is still to come, the innermost last.
    open: Vec<OpenBlock>,
}

struct OpenBlock {
    id: usize,
    /// For the region of a directive, the number of the line that ends it.
    region_end: Option<usize>,
}

impl Builder<'_> {
    /// `region_end` is set if the line is a directive that opens a region.
    fn read_line(&mut self, number: usize, line: &Span, region_end: Option<usize>) {
        let statement = Statement::on(self.syntax, line);
        match self.open.last() {
            Some(innermost) if innermost.region_end == Some(number) => self.close_block(line),
            Some(_) if statement.is_end() => {
                self.abandon_regions(line);
                self.close_block(line);
            }
            _ => self.add_node(line, &statement, region_end),
        }
        self.close_labelled_loops(line);
    }

    fn add_node(&mut self, line: &Span, statement: &Statement, region_end: Option<usize>) {
        let parent = self.open.last().map(|block| block.id);
        let (role, name) = match region_end {
            Some(_) => (Role::Construct, None),
            None => statement.classify(parent.is_some_and(|id| self.is_interface(id))),
        };
        let node = Node {
            role,
            span: line.clone(),
            head: line.clone(),
            tail: line.end..line.end,
            start: statement.start,
            name,
            parent,
            children: Vec::new(),
            depth: self.open.len(),
            list: statement.entity_list(),
        };
        let id = self.nodes.len();
        if let Some(parent) = parent {
            self.nodes[parent].children.push(id);
        }
        if node.is_block() {
            self.open.push(OpenBlock { id, region_end });
        }
        self.nodes.push(node);
    }

    fn is_interface(&self, id: usize) -> bool {
        let node = &self.nodes[id];
        node.role == Role::Definition && self.syntax.mentions(node.head.clone(), "interface")
    }

    fn close_block(&mut self, line: &Span) {
        if let Some(block) = self.open.pop() {
            self.nodes[block.id].span.end = line.end;
            self.nodes[block.id].tail = line.clone();
        }
    }

    /// An `end` statement closes a construct, never a region. A region that is still open was paired with
    /// a directive outside that construct by mistake, so it stops before this line.
    fn abandon_regions(&mut self, line: &Span) {
        while self.open.len() > 1
            && let Some(region) = self.open.pop_if(|block| block.region_end.is_some())
        {
            self.nodes[region.id].span.end = line.start;
        }
    }

    /// A statement with the label 10 ends every loop that begins with `do 10`.
    fn close_labelled_loops(&mut self, line: &Span) {
        let syntax = self.syntax;
        if syntax.kind(line.start) != Some(Kind::Number) {
            return;
        }
        while let Some(innermost) = self.open.last() {
            let node = &mut self.nodes[innermost.id];
            if syntax.at(node.start) != "do" || syntax.at(node.start + 1) != syntax.at(line.start) {
                return;
            }
            node.span.end = line.end;
            node.tail = line.end..line.end;
            self.open.pop();
        }
    }
}

/// For each line that opens a region, such as `!$omp target`, the number of the line that ends it.
fn region_ends(syntax: &Syntax, lines: &[Span]) -> Vec<Option<usize>> {
    let mut ends = vec![None; lines.len()];
    let mut unended: Vec<usize> = Vec::new();
    for (number, line) in lines.iter().enumerate() {
        if !matches!(syntax.at(line.start), "!$omp" | "!$acc") {
            continue;
        }
        if syntax.at(line.start + 1) != "end" {
            unended.push(number);
            continue;
        }
        let name = ended_construct(syntax, line);
        let mut latest_first = unended.iter().enumerate().rev().take(MAX_UNENDED);
        if let Some((index, &opener)) =
            latest_first.find(|&(_, &opener)| opens_construct(syntax, &lines[opener], &name))
        {
            ends[opener] = Some(number);
            unended.truncate(index);
        }
    }
    ends
}

/// The words `target data` of the line `!$omp end target data nowait`.
fn ended_construct(syntax: &Syntax, line: &Span) -> Span {
    let start = line.start + 2;
    let length = (start..line.end).take_while(|&at| syntax.is_name(at) && syntax.at(at) != "nowait").count();
    start..start + length
}

/// Whether a directive has this very name, and not a longer one: `end target` does not close `target data`.
fn opens_construct(syntax: &Syntax, directive: &Span, name: &Span) -> bool {
    let start = directive.start + 1;
    let end = start + name.len();
    let name_goes_on =
        matches!(syntax.at(end), "update" | "enter" | "exit" | "data" | "loop" | "do" | "teams");
    end <= directive.end && syntax.same_text(start..end, name.clone()) && !name_goes_on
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
        let describe = |node: &Node| format!("{}{:?}", outline.outwards(node).count(), node.role);
        assert_eq!(
            outline.nodes.iter().map(describe).collect::<Vec<_>>().join(" "),
            "1Module 2Definition 3Declaration 2Divider 2Procedure 3Construct 4Action 3Construct 4Construct 5Action"
        );
        assert_eq!(outline.nodes[0].span, 0..syntax.len());
    }
}
