//! Reduces LLVM IR.

use ustr::ustr;

use super::edits::{remove_runs, replace_each};
use super::snippets::on_one_line;
use super::view::View;
use crate::lang::ir::{Function, functions, lines, tokens};
use crate::lang::{Edit, Kind, Span};

const TERMINATORS: [&str; 5] = ["br", "switch", "ret", "unreachable", "invoke"];
/// Words that a definition may have and a declaration may not.
const LINKAGES: [&str; 7] =
    ["internal", "private", "linkonce_odr", "linkonce", "weak_odr", "weak", "available_externally"];
/// Words that can go from any line.
#[rustfmt::skip]
const FLAGS: &[&str] = &[
    "nuw", "nsw", "exact", "inbounds", "fast", "contract", "nnan", "ninf", "nsz", "arcp", "afn", "reassoc",
    "tail", "noundef", "nocapture", "noalias", "nonnull", "readonly", "writeonly", "dso_local",
    "local_unnamed_addr", "unnamed_addr", "protected", "hidden", "volatile", "signext", "zeroext", "immarg",
    "comdat",
];

/// Removes a function, global, type or piece of metadata that nothing names.
pub fn remove_unused(view: &View, edits: &mut Vec<Edit>) {
    for line in lines(view, 0..view.len()) {
        // Without its target triple, the module would be compiled for the host.
        if view.at(line.start + 1) == "triple" {
            continue;
        }
        let is_named_elsewhere = |name| view.occurrences(view.text(name)).iter().any(|at| !line.contains(at));
        if !defined_name(view, &line).is_some_and(is_named_elsewhere) {
            edits.push(Edit::removing(line));
        }
    }
}

fn defined_name(view: &View, line: &Span) -> Option<usize> {
    if matches!(view.at(line.start), "define" | "declare") {
        return view.top_level(line.clone()).find(|&at| view.at(at).starts_with('@'));
    }
    view.is_name(line.start).then_some(line.start)
}

/// Removes all metadata in one edit, with the calls that only carry it.
pub fn strip_metadata(view: &View, edits: &mut Vec<Edit>) {
    let mut all = lines(view, 0..view.len());
    for function in functions(view) {
        all.extend(lines(view, view.inside(function.body)));
    }
    // Adding to an edit is cheap only at its end.
    all.sort_by_key(|line| line.start);
    let mut edit = Edit::default();
    for line in all {
        let first = view.at(line.start);
        let carries_metadata = first != "define" && view.mentions(line.clone(), "metadata");
        if first.starts_with('!') || first.starts_with("#dbg") || carries_metadata {
            edit.remove(line);
            continue;
        }
        for attachment in attachments(view, line) {
            edit.remove(attachment);
        }
    }
    edits.push(edit);
}

/// Turns the definition of a function into a declaration.
pub fn remove_body(view: &View, edits: &mut Vec<Edit>) {
    for Function { span, name, .. } in functions(view) {
        let mut edit = Edit::replacing(span.start..span.start + 1, tokens("declare"));
        for linkage in (span.start..name).filter(|&at| LINKAGES.contains(&view.at(at))) {
            edit.remove(linkage..linkage + 1);
        }
        edit.remove(view.skip(name + 1)..span.end);
        edits.push(edit);
    }
}

/// Removes an instruction. The uses of its value then read zero, or a new parameter.
pub fn remove_instruction(view: &View, edits: &mut Vec<Edit>) {
    for function in functions(view) {
        let mut unused = Vec::new();
        for line in lines(view, view.inside(function.body)) {
            if is_label(view, &line) || TERMINATORS.contains(&view.at(line.start)) {
                continue;
            }
            let uses: Vec<usize> = uses(view, &function, line.start).collect();
            let mut to_zero = Edit::removing(line.clone());
            read_zero(view, uses.iter().copied(), &mut to_zero);
            edits.push(to_zero);
            // A use such as `i32 %a` is just what the new parameter must say.
            if let Some(&typed_use) = uses.iter().find(|&&at| is_scalar_type(view.before(at))) {
                let parameters = view.inside(function.name + 1);
                let mut parameter = tokens(if parameters.is_empty() { "" } else { "," });
                parameter.extend(view.copy(typed_use - 1..typed_use + 1));
                let mut to_parameter = Edit::removing(line.clone());
                to_parameter.insert(parameters.end, on_one_line(parameter));
                edits.push(to_parameter);
            }
            if uses.is_empty() {
                unused.push(line);
            }
        }
        remove_runs(&unused, edits);
    }
}

/// Takes one way of a branch, removes blocks that nothing jumps to, and joins blocks.
pub fn simplify_blocks(view: &View, edits: &mut Vec<Edit>) {
    for function in functions(view) {
        let all_lines = lines(view, view.inside(function.body));
        let blocks: Vec<&[Span]> = all_lines.chunk_by(|_, next| !is_label(view, next)).collect();
        for index in 0..blocks.len() {
            let block = Block::new(view, &function, &blocks, index);
            block.simplify_terminator(edits);
            block.remove_if_unreachable(edits);
            block.join_with_previous(edits);
        }
    }
}

/// One basic block, with the places that mention its label.
struct Block<'a> {
    view: &'a View<'a>,
    function: &'a Function,
    /// The lines of every block of the function.
    all_blocks: &'a [&'a [Span]],
    lines: &'a [Span],
    is_entry: bool,
    /// The mentions of its label as the target of a jump.
    jumps: Vec<usize>,
    /// The mentions of its label in phis, which say what value comes from this block.
    phi_entries: Vec<usize>,
}

impl<'a> Block<'a> {
    fn new(view: &'a View<'a>, function: &'a Function, all_blocks: &'a [&'a [Span]], index: usize) -> Self {
        let lines = all_blocks[index];
        let label = ustr(&format!("%{}", view.at(lines[0].start)));
        let mentions = view.occurrences_in(label, function.span.clone());
        let (jumps, phi_entries) = mentions.iter().partition(|&&at| view.before(at) == "label");
        Self { view, function, all_blocks, lines, is_entry: index == 0, jumps, phi_entries }
    }

    fn terminator(&self) -> Span {
        self.lines[self.lines.len() - 1].clone()
    }

    /// Proposes to jump to only one of the targets, and to jump nowhere.
    fn simplify_terminator(&self, edits: &mut Vec<Edit>) {
        let view = self.view;
        let terminator = self.terminator();
        let targets: Vec<&str> =
            terminator.clone().filter(|&at| view.before(at) == "label").map(|at| view.at(at)).collect();
        if targets.len() > 1 {
            for target in targets {
                let mut edit = Edit::replacing(terminator.clone(), tokens(&format!("br label {target}")));
                self.remove_phi_entries(target.strip_prefix('%'), &mut edit);
                edits.push(edit);
            }
        }
        let is_plain_return = view.at(terminator.start) == "ret" && terminator.len() <= 2;
        if !is_plain_return {
            let end = if view.before(self.function.name) == "void" { "ret void" } else { "unreachable" };
            let mut edit = Edit::replacing(terminator, tokens(end));
            self.remove_phi_entries(None, &mut edit);
            edits.push(edit);
        }
    }

    /// Removes a block that nothing jumps to. The entry block runs anyway, and so loses only its label.
    fn remove_if_unreachable(&self, edits: &mut Vec<Edit>) {
        let label = &self.lines[0];
        if !self.jumps.is_empty() || !is_label(self.view, label) {
            return;
        }
        let removed = if self.is_entry { label.clone() } else { label.start..self.terminator().end };
        let mut edit = Edit::removing(removed.clone());
        self.remove_phi_entries(None, &mut edit);
        for line in self.lines.iter().filter(|line| removed.contains(&line.start)) {
            read_zero(self.view, uses(self.view, self.function, line.start), &mut edit);
        }
        edits.push(edit);
    }

    /// Removes `br label %b` and the `b:` right after it, if nothing else jumps there.
    fn join_with_previous(&self, edits: &mut Vec<Edit>) {
        let label = &self.lines[0];
        if let [jump] = self.jumps[..]
            && jump + 1 == label.start
            && self.view.at(jump.wrapping_sub(2)) == "br"
        {
            edits.push(Edit::removing(jump - 2..label.end));
        }
    }

    /// Removes this block's entries from the phis of every block but `still_reached`.
    fn remove_phi_entries(&self, still_reached: Option<&str>, edit: &mut Edit) {
        let view = self.view;
        for entry in self.phi_entries.iter().filter_map(|&at| view.enclosing(at)) {
            let started = self.all_blocks.partition_point(|block| block[0].start < entry);
            let label_of_phi = self.all_blocks[..started].last().map_or("", |block| view.at(block[0].start));
            if still_reached != Some(label_of_phi) {
                edit.remove(view.with_comma(view.group(entry)));
            }
        }
    }
}

/// Removes a flag, an attribute, an alignment, an attachment or an unused parameter.
pub fn remove_words(view: &View, edits: &mut Vec<Edit>) {
    for at in 0..view.len() {
        edits.extend(optional_words(view, at).map(Edit::removing));
    }
    for function in functions(view) {
        // The name of an OpenMP kernel holds the numbers of a device and an inode of the user's machine.
        if view.at(function.name).starts_with("@__omp_offloading") {
            let mentions = view.occurrences(view.text(function.name));
            let mut renaming = Edit::default();
            replace_each(mentions.iter().copied(), &tokens(&view.unused_name("@kernel")), &mut renaming);
            edits.push(renaming);
        }
        for parameter in view.items(function.name + 1) {
            if uses(view, &function, parameter.end - 1).next().is_none() {
                edits.push(Edit::removing(view.with_comma(parameter)));
            }
        }
        for line in lines(view, view.inside(function.body)) {
            edits.extend(attachments(view, line).map(Edit::removing));
        }
    }
}

/// The flag, attribute or alignment that starts at a position, if one does.
fn optional_words(view: &View, at: usize) -> Option<Span> {
    let word = view.at(at);
    // The first word says what a line is, except in `tail call`.
    if view.tokens[at].starts_line && word != "tail" {
        return None;
    }
    if matches!(word, "align" | "dereferenceable") {
        return Some(with_comma_before(view, at..view.skip(at + 1).min(view.len())));
    }
    let names_attribute_group = word.starts_with('#') && view.before(at) != "attributes";
    if LINKAGES.contains(&word) || FLAGS.contains(&word) || names_attribute_group {
        return Some(at..at + 1);
    }
    let is_key_with_value = view.kind(at) == Some(Kind::Quoted) && view.at(at + 1) == "=";
    is_key_with_value.then_some(at..(at + 3).min(view.len()))
}

/// The uses of the local value that is defined at a position. There are none if no value is defined there.
fn uses<'a>(view: &'a View, function: &Function, definition: usize) -> impl Iterator<Item = usize> + 'a {
    let is_value = view.at(definition).starts_with('%');
    let mentions =
        if is_value { view.occurrences_in(view.text(definition), function.span.clone()) } else { &[] };
    mentions.iter().copied().filter(move |&at| at != definition)
}

/// Any type takes `zeroinitializer`, but people write `null` and `0` where the type stands before the value.
fn read_zero(view: &View, uses: impl Iterator<Item = usize>, edit: &mut Edit) {
    for at in uses {
        let zero = match view.before(at) {
            "ptr" => "null",
            word if is_integer_type(word) => "0",
            _ => "zeroinitializer",
        };
        edit.replace(at..at + 1, tokens(zero));
    }
}

/// The metadata that is attached to a line, such as `, !dbg !7`.
fn attachments<'a>(view: &'a View, line: Span) -> impl Iterator<Item = Span> + 'a {
    let starts_attachment = |&at: &usize| {
        view.kind(at) == Some(Kind::Keyword) && view.at(at).starts_with('!') && view.is_name(at + 1)
    };
    view.top_level(line).filter(starts_attachment).map(|at| with_comma_before(view, at..at + 2))
}

fn with_comma_before(view: &View, span: Span) -> Span {
    if view.before(span.start) == "," { span.start - 1..span.end } else { span }
}

fn is_label(view: &View, line: &Span) -> bool {
    view.at(line.start + 1) == ":"
}

fn is_scalar_type(word: &str) -> bool {
    is_integer_type(word) || matches!(word, "ptr" | "float" | "double" | "half")
}

fn is_integer_type(word: &str) -> bool {
    word.strip_prefix('i').is_some_and(|bits| bits.parse::<u32>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::Language;

    #[track_caller]
    fn offers(pass: crate::pass::catalogue::Propose, source: &str, expected: &str) {
        crate::pass::testing::offers_in(Language::Ir, tokens, pass, source, expected);
    }

    #[test]
    fn removes_what_nothing_names() {
        offers(
            remove_unused,
            "declare void @a()\n@b = global ptr @c\ndeclare void @c()",
            "@b = global ptr @c\ndeclare void @c()",
        );
        offers(
            strip_metadata,
            "define void @f() !dbg !1 {\nret void, !dbg !1\n}\n!1 = !{}",
            "define void @f() {\nret void\n}",
        );
        offers(remove_body, "define internal void @f() #0 {\nret void\n}", "declare void @f()");
        offers(remove_words, "define void @f(i32 %a) {\nret void\n}", "define void @f() {\nret void\n}");
    }

    #[test]
    fn a_value_becomes_zero_or_a_parameter() {
        let source = "define i32 @f() {\n%a = call i32 @g()\nret i32 %a\n}";
        offers(remove_instruction, source, "define i32 @f() {\nret i32 0\n}");
        offers(remove_instruction, source, "define i32 @f(i32 %a) {\nret i32 %a\n}");
    }

    #[test]
    fn a_branch_that_goes_takes_its_phi_entry() {
        let with = |branch: &str, entries: &str| {
            format!(
                "define void @f() {{\na:\n{branch}\nb:\nbr label %c\nc:\n%x = phi i32 {entries}\nret void\n}}"
            )
        };
        offers(
            simplify_blocks,
            &with("br i1 true, label %b, label %c", "[0, %a], [1, %b]"),
            &with("br label %b", "[1, %b]"),
        );
    }
}
