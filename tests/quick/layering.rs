//! Imports point one way: a module uses only those below it in the code map of `ARCHITECTURE.md`.
//! With one order for all modules, there can be no cycle between them either.

use std::collections::BTreeSet;
use std::fs;

use regex::Regex;

use crate::project::{files_under, fixture};

#[test]
fn every_module_uses_only_those_below_it() {
    let order = modules_of_code_map();
    let source_folder = fixture("src");
    let mut found = BTreeSet::new();
    let mut faults = Vec::new();
    for (path, bytes) in files_under(&source_folder) {
        let relative = path.strip_prefix(&source_folder).unwrap().to_str().unwrap();
        let module = relative.split(['/', '.']).next().unwrap();
        if !relative.ends_with(".rs") || matches!(module, "lib" | "main" | "fuzz") {
            continue;
        }
        found.insert(module.to_owned());
        for used in upward_imports(module, &String::from_utf8(bytes).unwrap(), &order) {
            faults.push(format!("src/{relative} uses {used}, which is above it"));
        }
    }
    assert_eq!(found, order.iter().cloned().collect(), "the code map must list exactly the modules of src/");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn an_upward_import_is_seen_however_it_is_written() {
    let order = ["top", "middle", "bottom"].map(String::from);
    let upward = |source| upward_imports("middle", source, &order);
    assert_eq!(upward("use crate::top::Thing;"), ["top"]);
    assert_eq!(upward("use crate::{bottom::{a, b},\n top};"), ["top"]);
    assert_eq!(upward("fn f() { crate::top::call(); }"), ["top"]);
    assert_eq!(upward("use super::super::top::Thing;"), ["top"]);
    assert!(upward("use crate::{bottom::top, middle};\n// See crate::top.").is_empty());
}

/// The modules of the table, from the top.
fn modules_of_code_map() -> Vec<String> {
    let text = fs::read_to_string(fixture("ARCHITECTURE.md")).unwrap();
    let section = text.split("\n## ").find(|section| section.starts_with("Code map")).unwrap();
    let row = Regex::new(r"(?m)^\| `(\w+)` \|").unwrap();
    row.captures_iter(section).map(|row| row[1].to_owned()).collect()
}

/// The modules above `module` that `source` names, in a `use` or anywhere else outside comments.
fn upward_imports(module: &str, source: &str, order: &[String]) -> Vec<String> {
    let above: Vec<&String> = order.iter().take_while(|name| *name != module).collect();
    let code = Regex::new(r"(?m)^\s*//.*").unwrap().replace_all(source, "");
    let mut upward = Vec::new();
    for root in Regex::new(r"\b(?:crate|super::super)::").unwrap().find_iter(&code) {
        for name in first_segments(&code[root.end()..]) {
            if above.contains(&&name) {
                upward.push(name);
            }
        }
    }
    upward
}

/// The first name of a path, or that of each path in a list such as `{a::b, c}`.
fn first_segments(path: &str) -> Vec<String> {
    let first_name = |text: &str| -> String {
        text.trim_start()
            .chars()
            .take_while(|&character| character.is_alphanumeric() || character == '_')
            .collect()
    };
    if !path.starts_with('{') {
        return vec![first_name(path)];
    }
    let mut names = Vec::new();
    let mut depth = 0;
    for (position, character) in path.char_indices() {
        match character {
            '{' => depth += 1,
            '}' if depth == 1 => break,
            '}' => depth -= 1,
            _ => {}
        }
        if depth == 1 && matches!(character, '{' | ',') {
            names.push(first_name(&path[position + 1..]));
        }
    }
    names
}
