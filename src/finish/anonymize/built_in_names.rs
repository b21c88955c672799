//! Asks NVRTC which names it knows by itself. No header shows most of them, such as `sinf` and `atomicAdd`.

use std::collections::BTreeSet;
use std::io;

use rustc_hash::FxHashMap;

use crate::driver::Recipe;
use crate::lang::{Kind, Token};
use crate::process::{self, Limits, Scratch};

const FILE: &str = "names.cu";
/// The members of `dim3` and the vector types, for which the question below cannot be asked.
const MEMBERS: &str = "x y z w";

/// Those names among the tokens that are declared in an empty source, with spaces between them.
pub fn among(tokens: &[Token], recipe: &Recipe, scratch: &Scratch) -> io::Result<String> {
    let named = tokens.iter().filter(|token| token.kind == Kind::Name);
    let names: BTreeSet<&str> = named.map(|token| token.text.as_str()).collect();
    let mut source = String::new();
    for name in &names {
        // The failed assertion proves that the compiler has read the line.
        source += &format!("namespace probe {{ using ::{name}; }} static_assert(false, \"\");\n");
    }
    let folder = scratch.folder()?;
    std::fs::write(folder.path().join(FILE), source)?;

    let mut asking = recipe.with_phase([]);
    asking.options.retain(|option| recipe.is_essential(option));
    let step = asking.step(&recipe.source_form, &[FILE]);
    let mut invocation = step.with_options(&["-Xcudafe=--error_limit=1000000"]).invocation;
    invocation.directory = folder.path().to_owned();
    let output = process::run(&invocation, &Limits::brief())?.output;

    let errors = errors_by_line(&output);
    let mut known = vec![MEMBERS];
    for (name, line) in names.into_iter().zip(1..) {
        if let Some([only]) = errors.get(&line).map(Vec::as_slice)
            && only.contains("static assertion")
        {
            known.push(name);
        }
    }
    Ok(known.join(" "))
}

/// Reads lines such as `names.cu(4): error: the global scope has no "plugh"`.
fn errors_by_line(output: &str) -> FxHashMap<usize, Vec<&str>> {
    let mut errors: FxHashMap<usize, Vec<&str>> = FxHashMap::default();
    for line in output.lines() {
        if let Some(rest) = line.strip_prefix(FILE)
            && let Some((number, message)) = rest.trim_start_matches('(').split_once("): error")
            && let Ok(number) = number.parse()
        {
            errors.entry(number).or_default().push(message);
        }
    }
    errors
}
