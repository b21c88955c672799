//! Reduces LLVM IR.

use super::View;
use super::lists::remove_runs;
use crate::lang::ir::{Function, functions, lines, tokens};
use crate::lang::{Edit, Kind, Span, Token};

const TERMINATORS: [&str; 5] = ["br", "switch", "ret", "unreachable", "invoke"];
/// Words that a definition may have and a declaration may not.
const LINKAGES: [&str; 7] =
    ["internal", "private", "linkonce_odr", "linkonce", "weak_odr", "weak", "available_externally"];
const FLAGS: &str = "nuw nsw exact inbounds fast contract nnan ninf nsz arcp afn reassoc tail noundef nocapture noalias \
                     nonnull readonly writeonly dso_local local_unnamed_addr unnamed_addr protected hidden volatile \
                     signext zeroext immarg comdat";

/// Functions, globals, types and metadata that nothing names. The target stays: without it the host's is meant.
pub fn remove_unused(view: &View, edits: &mut Vec<Edit>) {
    for line in lines(view, 0..view.len()).into_iter().filter(|it| view.at(it.start + 1) != "triple") {
        let is_function = matches!(view.at(line.start), "define" | "declare");
        let name = match is_function {
            true => view.top_level(line.clone()).find(|&at| view.at(at).starts_with('@')),
            false => Some(line.start).filter(|&at| view.is_name(at)),
        };
        if name.is_none_or(|name| view.occurrences(view.text(name)).iter().all(|at| line.contains(at))) {
            edits.push(Edit::removing(line));
        }
    }
}

/// All metadata at once, with the calls that only carry it.
pub fn strip_metadata(view: &View, edits: &mut Vec<Edit>) {
    let mut edit = Edit::default();
    let instructions = functions(view).into_iter().flat_map(|it| lines(view, view.inside(it.body)));
    let mut all: Vec<Span> = lines(view, 0..view.len()).into_iter().chain(instructions).collect();
    // An edit grows cheaply only at its end.
    all.sort_by_key(|line| line.start);
    for line in all {
        let is_call = view.at(line.start) != "define" && view.mentions(line.clone(), "metadata");
        if view.at(line.start).starts_with('!') || view.at(line.start).starts_with("#dbg") || is_call {
            edit.remove(line);
        } else {
            attachments(view, line).for_each(|span| edit.remove(span));
        }
    }
    edits.push(edit);
}

pub fn remove_body(view: &View, edits: &mut Vec<Edit>) {
    for Function { span, name, .. } in functions(view) {
        let mut edit = Edit::replacing(span.start..span.start + 1, tokens("declare"));
        (span.start..name)
            .filter(|&at| LINKAGES.contains(&view.at(at)))
            .for_each(|at| edit.remove(at..at + 1));
        edit.remove(view.skip(name + 1)..span.end);
        edits.push(edit);
    }
}

/// The uses of an instruction's value read zero, or a new parameter.
pub fn remove_instruction(view: &View, edits: &mut Vec<Edit>) {
    for function in functions(view) {
        let body = view.inside(function.body);
        let mut unused = Vec::new();
        for line in lines(view, body.clone()) {
            if view.at(line.start + 1) == ":" || TERMINATORS.contains(&view.at(line.start)) {
                continue;
            }
            let uses: Vec<usize> = uses(view, &function, line.start).collect();
            let mut to_zero = Edit::removing(line.clone());
            uses.iter().for_each(|&at| to_zero.replace(at..at + 1, tokens("zeroinitializer")));
            edits.push(to_zero);
            unused.extend(uses.is_empty().then(|| line.clone()));
            let is_type = |word: &str| {
                matches!(word, "ptr" | "float" | "double" | "half")
                    || word.strip_prefix('i').is_some_and(|it| it.parse::<u32>().is_ok())
            };
            if let Some(&typed) = uses.iter().find(|&&at| is_type(view.before(at))) {
                let parameters = view.inside(function.name + 1);
                let comma = tokens(if parameters.is_empty() { "" } else { "," });
                let mut to_parameter = Edit::removing(line.clone());
                to_parameter
                    .insert(parameters.end, on_this_line([comma, view.copy(typed - 1..typed + 1)].concat()));
                edits.push(to_parameter);
            }
        }
        remove_runs(&unused, edits);
    }
}

/// Takes one way of a branch, removes blocks that nothing jumps to, and joins blocks.
pub fn simplify_blocks(view: &View, edits: &mut Vec<Edit>) {
    for function in functions(view) {
        let all = lines(view, view.inside(function.body));
        let blocks: Vec<&[Span]> = all.chunk_by(|_, next| view.at(next.start + 1) != ":").collect();
        for (index, block) in blocks.iter().enumerate() {
            let (first, last) = (&block[0], &block[block.len() - 1]);
            let label = format!("%{}", view.at(first.start));
            let mentions = view.occurrences_in(label.as_str().into(), function.span.clone());
            let (jumps, incoming): (Vec<usize>, Vec<usize>) =
                mentions.iter().partition(|&&at| view.before(at) == "label");
            // The phi of a block that is no longer jumped to loses this block's value.
            let without_edges = |mut edit: Edit, kept: &str| {
                for open in incoming.iter().filter_map(|&at| view.enclosing(at)) {
                    let earlier = &blocks[..blocks.partition_point(|it| it[0].start < open)];
                    let owner = earlier.last().map_or("", |it| view.at(it[0].start));
                    if kept.strip_prefix('%') != Some(owner) {
                        edit.remove(view.with_comma(view.group(open)));
                    }
                }
                edit
            };
            let targets: Vec<usize> = last.clone().filter(|&at| view.before(at) == "label").collect();
            for &target in targets.iter().filter(|_| targets.len() > 1) {
                let jump = Edit::replacing(last.clone(), tokens(&format!("br label {}", view.at(target))));
                edits.push(without_edges(jump, view.at(target)));
            }
            if view.at(last.start) != "ret" || last.len() > 2 {
                let end = if view.before(function.name) == "void" { "ret void" } else { "unreachable" };
                edits.push(without_edges(Edit::replacing(last.clone(), tokens(end)), ""));
            }
            if jumps.is_empty() && view.at(first.start + 1) == ":" {
                let gone = if index == 0 { first.clone() } else { first.start..last.end };
                let mut edit = without_edges(Edit::removing(gone.clone()), "");
                let values = block
                    .iter()
                    .filter(|line| gone.contains(&line.start))
                    .flat_map(|line| uses(view, &function, line.start));
                values.for_each(|at| edit.replace(at..at + 1, tokens("zeroinitializer")));
                edits.push(edit);
            }
            if let [jump] = jumps[..]
                && jump + 1 == first.start
                && view.at(jump.wrapping_sub(2)) == "br"
            {
                edits.push(Edit::removing(jump - 2..first.end));
            }
        }
    }
}

/// Flags, attributes, alignments, attachments and the parameters of uncalled functions.
pub fn remove_words(view: &View, edits: &mut Vec<Edit>) {
    for at in (0..view.len()).filter(|&at| !view.tokens[at].starts_line || view.at(at) == "tail") {
        let word = view.at(at);
        if word == "align" || word == "dereferenceable" {
            edits.push(Edit::removing(
                at - usize::from(view.before(at) == ",")..view.skip(at + 1).min(view.len()),
            ));
        } else if LINKAGES.contains(&word)
            || FLAGS.split_whitespace().any(|it| it == word)
            || (word.starts_with('#') && view.before(at) != "attributes")
        {
            edits.push(Edit::removing(at..at + 1));
        } else if view.kind(at) == Some(Kind::Quoted) && view.at(at + 1) == "=" {
            edits.push(Edit::removing(at..(at + 3).min(view.len())));
        }
    }
    for function in functions(view) {
        // An OpenMP kernel is named after a device and an inode of this machine.
        if view.at(function.name).starts_with("@__omp_offloading") {
            let (mut renaming, name) = (Edit::default(), view.unused_name("@kernel"));
            view.occurrences(view.text(function.name))
                .iter()
                .for_each(|&at| renaming.replace(at..at + 1, tokens(&name)));
            edits.push(renaming);
        }
        let is_unused = |item: &Span| uses(view, &function, item.end - 1).next().is_none();
        let parameters = view.items(function.name + 1).into_iter().filter(is_unused);
        edits.extend(parameters.map(|it| Edit::removing(view.with_comma(it))));
        edits.extend(
            lines(view, view.inside(function.body))
                .into_iter()
                .flat_map(|it| attachments(view, it))
                .map(Edit::removing),
        );
    }
}

fn uses<'a>(view: &'a View, function: &Function, definition: usize) -> impl Iterator<Item = usize> + 'a {
    let all = view.occurrences_in(view.text(definition), function.span.clone());
    all.iter().copied().filter(move |&at| at != definition && view.at(definition).starts_with('%'))
}

/// Such as `, !dbg !7`.
fn attachments<'a>(view: &'a View, line: Span) -> impl Iterator<Item = Span> + 'a {
    let is_kind = |&at: &usize| {
        view.kind(at) == Some(Kind::Keyword) && view.at(at).starts_with('!') && view.is_name(at + 1)
    };
    view.top_level(line).filter(is_kind).map(|at| at - usize::from(view.before(at) == ",")..at + 2)
}

fn on_this_line(tokens: Vec<Token>) -> Vec<Token> {
    tokens.into_iter().map(|token| Token { starts_line: false, ..token }).collect()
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
        offers(remove_instruction, source, "define i32 @f() {\nret i32 zeroinitializer\n}");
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
