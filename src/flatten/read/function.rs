//! Reads one function: its header, the blocks that can be reached, and the names of its variables.

use anyhow::{Context, Result, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::{Builder, Linked, leaf_types};
use super::cursor::{Cursor, bare_name};
use super::module::{FunctionText, Module};
use crate::flatten::markers;
use crate::flatten::program::{Block, Extent, Function, Parameter, Role, ValueId};
use crate::flatten::source_line::SourceLine;

/// Structuring recurses once for each block, so this bounds the depth of the stack.
const MAX_BLOCKS: usize = 1000;

pub fn read<'a>(
    symbol: &str,
    address: ValueId,
    module: &Module<'a>,
    linked: &mut Linked<'a>,
) -> Result<Function> {
    let text = &module.functions[symbol];
    let mut builder = Builder {
        module,
        linked,
        locals: FxHashMap::default(),
        labels: FxHashMap::default(),
        instructions: Vec::new(),
        constants: Vec::new(),
        line: None,
    };
    let mut cursor = Cursor::new(text.header);
    let result_types = leaf_types(&module.types.read_next(&mut cursor)?)?;
    cursor.take();
    let mut function = Function {
        address,
        symbol: bare_name(symbol).to_owned(),
        role: role(text),
        attributes: attributes(text),
        parameters: Vec::new(),
        is_variadic: false,
        results: result_types.iter().map(|&ty| builder.linked.program.add_value(ty, "")).collect(),
        blocks: Vec::new(),
        line: cursor.word_after("!dbg").and_then(SourceLine::of_node),
    };
    read_parameters(&mut cursor, &mut builder, &mut function)?;
    if !text.body.is_empty() {
        function.blocks = read_blocks(&text.body, &mut builder)?;
        name_variables(&text.body, &mut builder, &mut function);
    }
    Ok(function)
}

pub fn role(text: &FunctionText) -> Role {
    for annotation in &text.annotations {
        match (annotation.word.as_str(), &annotation.arguments[..]) {
            (markers::KERNEL, _) => return Role::Kernel,
            (markers::REGION, [number]) => return Role::Region(*number as usize),
            (markers::EXPORTED, _) => return Role::Exported,
            _ => {}
        }
    }
    Role::Internal
}

/// Every other annotation is an attribute, under the word by which CUDA spells it.
fn attributes(text: &FunctionText) -> Vec<String> {
    let mut attributes = Vec::new();
    for annotation in text.annotations.iter().filter(|annotation| annotation.word.starts_with("__")) {
        let arguments: Vec<_> = annotation.arguments.iter().map(i128::to_string).collect();
        attributes.push(if arguments.is_empty() {
            annotation.word.clone()
        } else {
            format!("{}({})", annotation.word, arguments.join(", "))
        });
    }
    attributes
}

fn read_parameters<'a>(
    cursor: &mut Cursor<'a>,
    builder: &mut Builder<'a, '_>,
    function: &mut Function,
) -> Result<()> {
    cursor.expect("(")?;
    while cursor.has_item_before(")")? {
        if cursor.eat("...") {
            function.is_variadic = true;
            continue;
        }
        let types = leaf_types(&builder.module.types.read(cursor)?)?;
        let mut by_value: Option<Extent> = None;
        let mut name = None;
        while !matches!(cursor.peek(), "," | ")" | "") {
            if cursor.eat("byval") || cursor.eat("byref") {
                cursor.expect("(")?;
                by_value = Some(builder.module.types.read(cursor)?.extent());
                cursor.expect(")")?;
            } else if cursor.peek().starts_with('%') {
                name = Some(cursor.take());
            } else {
                cursor.skip_attribute();
            }
        }
        let values = match name {
            Some(name) => builder.local(name, &types),
            None => types.iter().map(|&ty| builder.linked.program.add_value(ty, "")).collect(),
        };
        function.parameters.extend(values.into_iter().map(|value| Parameter {
            value,
            by_value,
            fields: Vec::new(),
        }));
    }
    Ok(())
}

/// Follows the branches from the entry, so that the code that handles exceptions is never read.
fn read_blocks<'a>(body: &[&'a str], builder: &mut Builder<'a, '_>) -> Result<Vec<Block>> {
    let mut lines_of_block: Vec<Vec<&'a str>> = Vec::new();
    for &line in body {
        let mut cursor = Cursor::new(line);
        let first = cursor.take();
        if cursor.peek() == ":" {
            builder.labels.insert(bare_name(first), lines_of_block.len());
            lines_of_block.push(Vec::new());
        } else if !first.is_empty() && !first.starts_with("#dbg") {
            match lines_of_block.last_mut() {
                Some(lines) => lines.push(line),
                None => lines_of_block.push(vec![line]),
            }
        }
    }
    ensure!((1..=MAX_BLOCKS).contains(&lines_of_block.len()), "it has {} blocks", lines_of_block.len());

    let mut blocks = vec![Block::default(); lines_of_block.len()];
    let mut pending = vec![0];
    while let Some(block) = pending.pop() {
        if !blocks[block].instructions.is_empty() {
            continue;
        }
        let mut successors = Vec::new();
        for line in &lines_of_block[block] {
            successors = builder.instruction(Cursor::new(line)).with_context(|| format!("in `{line}`"))?;
        }
        ensure!(!builder.instructions.is_empty(), "a block is empty");
        pending.extend(&successors);
        blocks[block] = Block { instructions: std::mem::take(&mut builder.instructions), successors };
    }
    blocks[0].instructions.splice(0..0, std::mem::take(&mut builder.constants));
    Ok(blocks)
}

/// Names each value after the first of the user's variables that holds it.
fn name_variables<'a>(body: &[&'a str], builder: &mut Builder<'a, '_>, function: &mut Function) {
    let debug_info = &builder.module.debug_info;
    let mut named = FxHashSet::default();
    for (local, variable) in body.iter().filter_map(|line| variable_record(line)) {
        let Some(&[value]) = builder.locals.get(local).map(Vec::as_slice) else { continue };
        if let Some(parameter) = function.parameters.iter_mut().find(|parameter| parameter.value == value) {
            if parameter.fields.is_empty() {
                parameter.fields = debug_info.own_fields(variable);
            }
        } else if let Some(name) = debug_info.name(variable)
            && debug_info.own_line(variable).is_some()
            && named.insert(value)
        {
            builder.linked.program.values[value].name = name.to_owned();
        }
    }
}

/// The local value and the variable's node, if the line says that the one is the whole of the other.
/// LLVM writes that as a call up to release 18, and as a record from 19.
fn variable_record(line: &str) -> Option<(&str, &str)> {
    let is_record = line.starts_with("#dbg_") || line.contains("@llvm.dbg.");
    if !is_record || !line.contains("!DIExpression()") || line.contains("DIArgList") {
        return None;
    }
    let mut items = line.split_once('(')?.1.split(", ").filter_map(|item| item.rsplit(' ').next());
    Some((items.next()?, items.next()?))
}
