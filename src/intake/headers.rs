//! Puts the project's own headers into a C or C++ source, so that it compiles on another machine.
//!
//! This is no preprocessor. Macros and conditionals stay as they are written, and so do the
//! `#include` lines for the headers of the system and the toolkit.

use std::io;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::driver::{Command, Toolkit};
use crate::lang::{Kind, Origins, Token, tokens};
use crate::text;

/// How often a header without a guard is put in. It may be meant to be read again and again.
const MAX_UNGUARDED_COPIES: usize = 16;
/// How often a header with a guard is put in. We do not know which conditionals hold, so another copy
/// is needed as long as every earlier one stands inside a conditional.
const MAX_GUARDED_COPIES: usize = 3;

/// A source with its headers put in.
pub struct Inlined {
    pub tokens: Vec<Token>,
    /// The headers that were put in.
    pub headers: Vec<PathBuf>,
    /// The file and line that each token came from.
    pub origins: Origins,
}

pub fn with_own_headers(command: &Command, source: &Path) -> io::Result<Inlined> {
    let mut inliner = Inliner {
        folders: own_include_folders(command, source),
        copies_left: FxHashMap::default(),
        open_conditionals: 0,
        tokens: Vec::new(),
        origins: Origins::default(),
    };
    for name in command.values_of("-include") {
        match inliner.find(name, Some(&command.directory)) {
            Some(header) => inliner.include(&header)?,
            None => inliner.push_directive(&format!("#include <{name}>")),
        }
    }
    let contents = inliner.read(source)?;
    inliner.append(source, &contents)?;
    let headers = inliner.copies_left.into_keys().collect();
    Ok(Inlined { tokens: inliner.tokens, headers, origins: inliner.origins })
}

/// The command's include folders, without those that another machine will have too.
fn own_include_folders(command: &Command, source: &Path) -> Vec<PathBuf> {
    // Unlike nvcc, a compiler library finds no header by itself.
    if command.driver.library().is_some() {
        return command.search_path();
    }
    // If the source itself lies in the toolkit's folder, that folder says nothing about whose a header is.
    let toolkit = Toolkit::of_tool(&command.program).filter(|toolkit| !source.starts_with(&toolkit.home));
    let is_installed = |folder: &PathBuf| {
        folder.starts_with("/usr/include")
            || folder.join("cuda_runtime.h").exists()
            || toolkit.as_ref().is_some_and(|toolkit| folder.starts_with(toolkit.home.join("targets")))
    };
    command.search_path().into_iter().filter(|folder| !is_installed(folder)).collect()
}

struct Inliner {
    folders: Vec<PathBuf>,
    /// For each header that has been put in, how many more copies of it may follow.
    copies_left: FxHashMap<PathBuf, usize>,
    /// How many conditionals are open at the end of `tokens`. Include guards do not count.
    open_conditionals: usize,
    tokens: Vec<Token>,
    origins: Origins,
}

impl Inliner {
    /// Adds the tokens of one file, with each of the project's headers in the place of its `#include`.
    fn append(&mut self, file: &Path, contents: &[Token]) -> io::Result<()> {
        let is_guarded = has_guard(contents);
        for (index, token) in contents.iter().enumerate() {
            let is_first = index == 0;
            let is_last = index + 1 == contents.len();
            let is_part_of_guard = is_guarded && (is_first || is_last);
            let directive = directive_of(token);
            if !is_part_of_guard {
                self.count_conditional(directive);
            }
            if let Some(header) = self.included_header(directive, file) {
                self.include(&header)?;
            } else if directive != "pragma once" {
                self.tokens.push(Token { starts_line: token.starts_line || is_first, ..*token });
            }
        }
        Ok(())
    }

    /// Adds a copy of a header, unless there are enough already.
    fn include(&mut self, header: &Path) -> io::Result<()> {
        let earlier_allowance = self.copies_left.get(header).copied();
        if earlier_allowance == Some(0) {
            return Ok(());
        }
        let contents = self.read(header)?;
        let has_pragma_once = contents.iter().any(|token| directive_of(token) == "pragma once");
        let is_read_once = has_pragma_once || has_guard(&contents);
        // The compiler cannot skip a copy that stands outside all conditionals.
        let is_last_copy = is_read_once && self.open_conditionals == 0;
        let is_only_copy = is_last_copy && earlier_allowance.is_none();

        // While a header is being read, including it again does nothing.
        self.copies_left.insert(header.to_owned(), 0);
        if has_pragma_once && !is_only_copy {
            self.append_with_guard(header, &contents)?;
        } else {
            self.append(header, &contents)?;
        }
        if !is_last_copy {
            let most = if is_read_once { MAX_GUARDED_COPIES } else { MAX_UNGUARDED_COPIES };
            self.copies_left.insert(header.to_owned(), earlier_allowance.unwrap_or(most) - 1);
        }
        Ok(())
    }

    /// `#pragma once` means nothing in the middle of a file, so a guard takes its place.
    fn append_with_guard(&mut self, header: &Path, contents: &[Token]) -> io::Result<()> {
        let hash = blake3::hash(&text::encode(&text::from_os(header))).to_hex();
        let guard = format!("INCLUDED_{}", &hash[..8]);
        self.push_directive(&format!("#ifndef {guard}"));
        self.push_directive(&format!("#define {guard}"));
        self.append(header, contents)?;
        self.push_directive("#endif");
        Ok(())
    }

    fn count_conditional(&mut self, directive: &str) {
        if directive.starts_with("if") {
            self.open_conditionals += 1;
        } else if directive.starts_with("endif") {
            self.open_conditionals = self.open_conditionals.saturating_sub(1);
        }
    }

    /// The header of the project's that a directive in `file` includes, if it does.
    fn included_header(&self, directive: &str, file: &Path) -> Option<PathBuf> {
        let operand = directive.strip_prefix("include")?.trim_start();
        let name = operand.split(['"', '<', '>']).nth(1)?;
        // Only a name in quotes is looked for beside the file that includes it.
        let first_folder = if operand.starts_with('"') { file.parent() } else { None };
        self.find(name, first_folder)
    }

    fn find(&self, name: &str, first_folder: Option<&Path>) -> Option<PathBuf> {
        let folders = first_folder.into_iter().chain(self.folders.iter().map(PathBuf::as_path));
        let path = folders.map(|folder| folder.join(text::to_path(name))).find(|path| path.is_file())?;
        path.canonicalize().ok()
    }

    fn read(&mut self, file: &Path) -> io::Result<Vec<Token>> {
        let contents = text::read(file)?;
        let tokens = tokens(&contents);
        self.origins.record_file(text::from_os(file).into(), &contents, &tokens);
        Ok(tokens)
    }

    fn push_directive(&mut self, line: &str) {
        self.tokens.push(Token { starts_line: true, ..Token::new(line, Kind::Directive) });
    }
}

/// The text after the `#` of a directive. It is empty for any other token.
fn directive_of(token: &Token) -> &'static str {
    if token.kind != Kind::Directive {
        return "";
    }
    token.text.as_str().strip_prefix('#').unwrap_or_default().trim()
}

/// Whether a file starts with `#ifndef NAME` and `#define NAME`, and ends with `#endif`.
fn has_guard(contents: &[Token]) -> bool {
    let [first, second, .., last] = contents else { return false };
    let name_after =
        |keyword: &str, token| directive_of(token).strip_prefix(keyword)?.split_whitespace().next();
    let tested_name = name_after("ifndef", first);
    tested_name.is_some()
        && tested_name == name_after("define", second)
        && directive_of(last).starts_with("endif")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Spelling, print};
    use crate::process::Invocation;

    #[test]
    fn a_header_is_repeated_only_if_its_first_copy_may_be_skipped() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("inc")).unwrap();
        let files = [
            (
                "a.c",
                "#include <b.h>\n#include \"inc/b.h\"\n#if X\n#include <c.h>\n#endif\n#include <c.h>\n#include <math.h>\n",
            ),
            ("inc/b.h", "#pragma once\n#include \"b.h\"\nb"),
            ("inc/c.h", "#ifndef C\n#define C\n#endif"),
        ];
        for (name, contents) in files {
            std::fs::write(folder.path().join(name), contents).unwrap();
        }
        let command = Command::parse(Invocation::new(["cc", "-Iinc", "a.c"], folder.path())).unwrap();
        let inlined = with_own_headers(&command, &folder.path().join("a.c")).unwrap();
        let guarded = "#ifndef C\n#define C\n#endif\n";
        assert_eq!(
            print(&inlined.tokens, Spelling::Written).text,
            format!("b\n#if X\n{guarded}#endif\n{guarded}#include <math.h>\n")
        );
    }
}
