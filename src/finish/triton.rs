//! Traces PTX that Triton wrote back to the kernel and the lines of Python, by its line information.

use std::collections::{BTreeMap, BTreeSet};

use crate::bundle::TritonKernel;
use crate::case::TestCase;
use crate::diagnose::{Diagnosis, FailingBuild};
use crate::driver::Dialect;
use crate::lang::Origins;
use crate::text;

/// Returns `None` unless the failing source is PTX from Triton.
pub fn kernel(
    case: &TestCase,
    diagnosis: &Diagnosis,
    origins: &Origins,
    anonymizes: bool,
) -> Option<TritonKernel> {
    let FailingBuild::Compile(build) = &diagnosis.build else { return None };
    if build.source.dialect != Dialect::Ptx {
        return None;
    }
    // Triton leaves the file in place after a failure. Once it is gone, a resumed run knows only the version.
    let ptx = text::read(&build.path()).unwrap_or_default();
    let version = diagnosis.triton_version.clone();
    if version.is_none() && !names_triton_as_producer(&ptx) {
        return None;
    }
    if anonymizes {
        return Some(TritonKernel { version, ..TritonKernel::default() });
    }
    let tokens = case.sources().flat_map(|(_, source)| source.tokens());
    let kept_lines = tokens.flat_map(|token| origins.places(token)).map(|(_, line)| line).collect();
    Some(TritonKernel { version, ..traced(&ptx, &kept_lines) })
}

/// The debug information spells the producer's name as a list of bytes.
fn names_triton_as_producer(ptx: &str) -> bool {
    let byte_of = |line: &str| line.trim().strip_prefix(".b8")?.split_whitespace().next()?.parse().ok();
    let bytes: Vec<u8> = ptx.lines().filter_map(byte_of).collect();
    memchr::memmem::find(&bytes, b"triton\0").is_some()
}

/// `kept_lines` are the numbers of the lines of `ptx` that the reproducer still has something of.
fn traced(ptx: &str, kept_lines: &BTreeSet<usize>) -> TritonKernel {
    let mut name = None;
    let mut files = BTreeMap::new();
    // Each of these is the number of a file, and a line of that file.
    let mut current = None;
    let mut definition = None;
    let mut kept = BTreeSet::new();
    for (line, number) in ptx.lines().zip(1..) {
        let words: Vec<&str> = line.split_whitespace().collect();
        match words.as_slice() {
            [".visible", ".entry", entry, ..] | [".entry", entry, ..] => name = entry.split('(').next(),
            [".file", file, ..] => {
                files.insert(*file, text::file_name(line.split('"').nth(1).unwrap_or_default()));
            }
            [".loc", file, python_line, ..] => {
                current = python_line.parse::<usize>().ok().map(|python_line| (*file, python_line));
                if name.is_some() && definition.is_none() {
                    definition = current;
                }
            }
            ["}"] if line.starts_with('}') => current = None,
            _ if kept_lines.contains(&number) && current != definition => kept.extend(current),
            _ => {}
        }
    }
    // Line 0 stands for code that the compiler has added.
    kept.retain(|(_, python_line)| *python_line > 0);
    let described = |(file, python_line): (&str, usize)| Some(format!("{}:{python_line}", files.get(file)?));
    TritonKernel {
        version: None,
        name: name.map(String::from),
        defined_at: definition.and_then(described),
        lines: kept.into_iter().filter_map(described).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_kernel_and_the_lines_of_python() {
        let ptx = ".visible .entry scale(\n)\n{\n.loc 1 14 0\nld;\n.loc 1 16 2\nmul;\n.loc 2 7 1\nadd;\n}\n\
                   .file 1 \"/my home/train.py\"\n.file 2 \"/lib/standard.py\"\n.b32 0\n";
        let kernel = traced(ptx, &BTreeSet::from([1, 5, 9, 13]));
        assert_eq!(kernel.name.as_deref(), Some("scale"));
        assert_eq!(kernel.defined_at.as_deref(), Some("train.py:14"));
        assert_eq!(kernel.lines, ["standard.py:7"]);
    }
}
