//! Chooses the entry points of a module, and reads all that they reach.

use anyhow::{Context, Result, ensure};

use super::builder::Linked;
use super::function;
use super::module::Module;
use crate::flatten::program::{Program, Role};

/// Counted before simplifying, which leaves about a third. More would take longer to reduce than the templates.
const MAX_INSTRUCTIONS: usize = 60_000;

/// An entry point that cannot be lowered is left out, since the failure may lie in another.
/// `is_own_line` tells which lines of the text that clang read are the user's own.
pub fn read(ir: &str, is_own_line: &dyn Fn(usize) -> bool) -> Result<Program> {
    let ir = with_one_line_per_instruction(ir);
    let module = Module::new(&ir, is_own_line);
    let mut linked = Linked::default();
    for root in roots(&module) {
        let mut extended = linked.clone();
        match add_root(root, &module, &mut extended) {
            Ok(()) => linked = extended,
            Err(error) => tracing::debug!("flatten leaves out {root}: {error:#}"),
        }
    }
    ensure!(!linked.program.functions.is_empty(), "no entry point could be read");
    Ok(linked.program)
}

/// The marked functions. Host code may have no marks if all of it is templates; then every function counts.
fn roots<'a>(module: &Module<'a>) -> Vec<&'a str> {
    let is_marked = |symbol: &&str| function::role(&module.functions[symbol]) != Role::Internal;
    let marked: Vec<_> = module.definitions.iter().copied().filter(is_marked).collect();
    if marked.is_empty() { module.definitions.clone() } else { marked }
}

fn add_root<'a>(root: &'a str, module: &Module<'a>, linked: &mut Linked<'a>) -> Result<()> {
    let root_address = linked.address_of(root, module)?;
    while let Some((symbol, address)) = linked.unread.pop() {
        let function =
            function::read(symbol, address, module, linked).with_context(|| format!("in {symbol}"))?;
        linked.program.functions.push(function);
    }
    for function in &mut linked.program.functions {
        if function.address == root_address && function.role == Role::Internal {
            function.role = Role::Exported;
        }
    }
    let size: usize = linked.program.functions.iter().map(|function| function.instructions().count()).sum();
    ensure!(size <= MAX_INSTRUCTIONS, "the program would have {size} instructions");
    Ok(())
}

/// LLVM breaks `switch` and `invoke` over several lines.
fn with_one_line_per_instruction(ir: &str) -> String {
    let mut joined = String::with_capacity(ir.len());
    let mut is_in_switch = false;
    for line in ir.lines().map(str::trim) {
        joined.push(if is_in_switch || line.starts_with("to label") { ' ' } else { '\n' });
        joined.push_str(line);
        is_in_switch = line.ends_with('[') || (is_in_switch && !line.starts_with(']'));
    }
    joined
}
