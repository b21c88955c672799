//! Finds the line that an instruction comes from, and the calls that lead there, in a module's debug metadata.

use rustc_hash::FxHashMap;

/// A way of calls is not followed further than this, which also ends it in a recursive function.
const MAX_CALLS: usize = 64;

/// A line of the text that clang read, given by the number of the node of metadata that describes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine(usize);

impl SourceLine {
    /// `node` is a name such as `!12`.
    pub fn of_node(node: &str) -> Option<Self> {
        Some(Self(node.strip_prefix('!')?.parse().ok()?))
    }
}

/// One step of the way to an instruction.
pub struct Call {
    pub line: usize,
    /// Whether the line is in an `operator()`.
    pub is_call_operator: bool,
}

/// The nodes that describe lines, blocks, functions and global variables.
#[derive(Default)]
pub struct SourceLines {
    nodes: FxHashMap<SourceLine, Node>,
    /// For each function, the first call of it that was not inlined.
    first_calls: FxHashMap<SourceLine, SourceLine>,
}

struct Node {
    line: usize,
    scope: Option<SourceLine>,
    inlined_at: Option<SourceLine>,
    /// The variable that a `DIGlobalVariableExpression` stands for.
    variable: Option<SourceLine>,
    is_function: bool,
    is_call_operator: bool,
}

impl SourceLines {
    pub fn new(ir: &str) -> Self {
        let mut lines = Self::default();
        let mut functions = Vec::new();
        let mut calls = FxHashMap::default();
        for text in ir.lines().map(str::trim) {
            if text.starts_with('!') {
                lines.read_node(text);
            } else if let Some(line) = node_after(text, "!dbg ")
                && let Some(symbol) = function_named_in(text)
            {
                if text.starts_with("define") {
                    functions.push((symbol, line));
                } else {
                    calls.entry(symbol).or_insert(line);
                }
            }
        }
        for (symbol, function) in functions {
            if let Some(&call) = calls.get(symbol) {
                lines.first_calls.insert(function, call);
            }
        }
        lines
    }

    /// The calls that lead to a line, the outermost first, and then the line itself.
    pub fn way_to(&self, line: SourceLine) -> Vec<Call> {
        let mut way: Vec<Call> = Vec::new();
        let variable = self.nodes.get(&line).and_then(|node| node.variable);
        let mut next = Some(variable.unwrap_or(line));
        while let Some(current) = next
            && let Some(node) = self.nodes.get(&current)
            && way.len() < MAX_CALLS
        {
            let function = self.function_around(current);
            let is_call_operator = function.is_some_and(|function| self.nodes[&function].is_call_operator);
            way.push(Call { line: node.line, is_call_operator });
            next = node.inlined_at;
            // An instruction that was merged from several lines has line 0, and is not its caller's doing.
            if next.is_none() && way.iter().any(|call| call.line > 0) {
                next = function.and_then(|function| self.first_calls.get(&function).copied());
            }
        }
        way.reverse();
        way
    }

    fn function_around(&self, line: SourceLine) -> Option<SourceLine> {
        let outwards = std::iter::successors(Some(line), |inner| self.nodes.get(inner)?.scope);
        outwards.take(MAX_CALLS).find(|scope| self.nodes.get(scope).is_some_and(|node| node.is_function))
    }

    fn read_node(&mut self, text: &str) {
        let Some((name, definition)) = text.split_once(" = ") else { return };
        let is_function = definition.starts_with("distinct !DISubprogram(");
        let kind = definition.trim_start_matches("distinct ");
        let other_kinds = ["!DILocation(", "!DILexicalBlock", "!DIGlobalVariable"];
        if !is_function && !other_kinds.iter().any(|start| kind.starts_with(start)) {
            return;
        }
        let Some(name) = SourceLine::of_node(name) else { return };
        let node = Node {
            line: word_after(definition, "line: ").and_then(|line| line.parse().ok()).unwrap_or(0),
            scope: node_after(definition, "scope: "),
            inlined_at: node_after(definition, "inlinedAt: "),
            variable: node_after(definition, "var: "),
            is_function,
            is_call_operator: definition.contains("(name: \"operator()"),
        };
        self.nodes.insert(name, node);
    }
}

/// The function that a line of IR defines or calls.
fn function_named_in(text: &str) -> Option<&str> {
    let (_, after_sigil) = text.split_once('@')?;
    let end = after_sigil.find(['(', ' ', ','])?;
    if after_sigil[end..].starts_with('(') { Some(&after_sigil[..end]) } else { None }
}

fn node_after(text: &str, label: &str) -> Option<SourceLine> {
    SourceLine::of_node(word_after(text, label)?)
}

fn word_after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(label)?;
    rest.split([',', ')', ' ']).next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_inlined_calls_and_then_real_ones() {
        let lines = SourceLines::new(
            r#"define void @kernel() !dbg !1 {
                 store i32 0, ptr @cell, !dbg !5
               }
               define void @host() !dbg !2 {
                 tail call void @kernel(), !dbg !7
               }
               !1 = distinct !DISubprogram(name: "kernel", line: 10)
               !2 = distinct !DISubprogram(name: "host", line: 20)
               !3 = distinct !DISubprogram(name: "operator()", line: 30)
               !4 = distinct !DILexicalBlock(scope: !3, line: 31)
               !5 = !DILocation(line: 32, scope: !4, inlinedAt: !6)
               !6 = distinct !DILocation(line: 11, scope: !1)
               !7 = !DILocation(line: 21, scope: !2)"#,
        );
        let way = lines.way_to(SourceLine(5));
        let seen: Vec<_> = way.iter().map(|call| (call.line, call.is_call_operator)).collect();
        assert_eq!(seen, [(21, false), (11, false), (32, true)]);
    }
}
