//! A source with the headers inlined that another machine would lack, macros and conditionals kept.

use std::io;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::driver::{Command, Toolkit};
use crate::lang::{Kind, Origins, Token, tokens};
use crate::text;

/// A header with no guard may be meant to be read again and again, or may include itself.
const MAX_COPIES: usize = 16;
/// A guarded header is repeated only while every earlier copy might have been skipped.
const MAX_CONDITIONAL_COPIES: usize = 3;

pub struct Inlined {
    pub tokens: Vec<Token>,
    pub headers: Vec<PathBuf>,
    pub origins: Origins,
}

pub fn with_own_headers(command: &Command, source: &Path) -> io::Result<Inlined> {
    let toolkit = Toolkit::of_tool(&command.program).filter(|it| !source.starts_with(&it.home));
    let is_installed = |folder: &PathBuf| {
        folder.starts_with("/usr/include")
            || folder.join("cuda_runtime.h").exists()
            || toolkit.as_ref().is_some_and(|it| folder.starts_with(it.home.join("targets")))
    };
    let folders = command.search_path().into_iter().filter(|it| !is_installed(it)).collect();
    let mut inliner = Inliner {
        folders,
        copies: FxHashMap::default(),
        conditions: 0,
        tokens: Vec::new(),
        origins: Origins::default(),
    };
    for name in command.values_of("-include") {
        match inliner.find(name, Some(&command.directory)) {
            Some(header) => inliner.include(&header)?,
            None => inliner.push_line(&format!("#include <{name}>")),
        }
    }
    let contents = inliner.read(source)?;
    inliner.append(source, &contents)?;
    Ok(Inlined {
        tokens: inliner.tokens,
        headers: inliner.copies.into_keys().collect(),
        origins: inliner.origins,
    })
}

struct Inliner {
    folders: Vec<PathBuf>,
    /// How many more copies of each header may follow.
    copies: FxHashMap<PathBuf, usize>,
    /// The conditionals that are open, include guards aside.
    conditions: usize,
    tokens: Vec<Token>,
    origins: Origins,
}

impl Inliner {
    fn append(&mut self, file: &Path, contents: &[Token]) -> io::Result<()> {
        let guard = usize::from(has_guard(contents));
        for (index, token) in contents.iter().enumerate() {
            let line = directive(token);
            let is_guard = guard == 1 && (index == 0 || index + 1 == contents.len());
            if line.starts_with("if") && !is_guard {
                self.conditions += 1;
            } else if line.starts_with("endif") && !is_guard {
                self.conditions = self.conditions.saturating_sub(1);
            }
            let included = line.strip_prefix("include").map(str::trim_start).and_then(|rest| {
                self.find(
                    rest.split(['"', '<', '>']).nth(1)?,
                    file.parent().filter(|_| rest.starts_with('"')),
                )
            });
            match included {
                Some(header) => self.include(&header)?,
                None if line == "pragma once" => {}
                None => self.tokens.push(Token { starts_line: token.starts_line || index == 0, ..*token }),
            }
        }
        Ok(())
    }

    fn include(&mut self, header: &Path) -> io::Result<()> {
        if self.copies.get(header) == Some(&0) {
            return Ok(());
        }
        let contents = self.read(header)?;
        let is_once = contents.iter().any(|token| directive(token) == "pragma once");
        let allowed = if is_once || has_guard(&contents) { MAX_CONDITIONAL_COPIES } else { MAX_COPIES };
        let is_certain = self.conditions == 0 && allowed != MAX_COPIES;
        let is_first = !self.copies.contains_key(header);
        let left = if is_certain { 0 } else { self.copies.get(header).unwrap_or(&allowed) - 1 };
        // While a header is being read, including it again does nothing.
        self.copies.insert(header.to_owned(), 0);
        let needs_guard = is_once && !(is_certain && is_first);
        if needs_guard {
            let name =
                format!("INCLUDED_{}", &blake3::hash(&text::encode(&text::from_os(header))).to_hex()[..8]);
            self.push_line(&format!("#ifndef {name}"));
            self.push_line(&format!("#define {name}"));
        }
        self.append(header, &contents)?;
        if needs_guard {
            self.push_line("#endif");
        }
        self.copies.insert(header.to_owned(), left);
        Ok(())
    }

    fn read(&mut self, file: &Path) -> io::Result<Vec<Token>> {
        let contents = text::read(file)?;
        let tokens = tokens(&contents);
        self.origins.record_file(text::from_os(file).into(), &contents, &tokens);
        Ok(tokens)
    }

    fn find(&self, name: &str, beside: Option<&Path>) -> Option<PathBuf> {
        let folders = beside.into_iter().chain(self.folders.iter().map(PathBuf::as_path));
        folders
            .map(|folder| folder.join(text::to_path(name)))
            .find(|path| path.is_file())?
            .canonicalize()
            .ok()
    }

    fn push_line(&mut self, line: &str) {
        self.tokens.push(Token { starts_line: true, ..Token::new(line, Kind::Directive) });
    }
}

/// The text after `#`; empty for any other token.
fn directive(token: &Token) -> &'static str {
    token.text.as_str().strip_prefix('#').filter(|_| token.kind == Kind::Directive).unwrap_or_default().trim()
}

fn has_guard(contents: &[Token]) -> bool {
    let [first, second, .., last] = contents else { return false };
    let name =
        |token, word| directive(token).strip_prefix(word).and_then(|it: &str| it.split_whitespace().next());
    name(first, "ifndef").is_some()
        && name(first, "ifndef") == name(second, "define")
        && directive(last).starts_with("endif")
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
        files.iter().for_each(|(name, contents)| std::fs::write(folder.path().join(name), contents).unwrap());
        let command = Command::parse(Invocation::new(["cc", "-Iinc", "a.c"], folder.path())).unwrap();
        let inlined = with_own_headers(&command, &folder.path().join("a.c")).unwrap();
        let c = "#ifndef C\n#define C\n#endif\n";
        assert_eq!(
            print(&inlined.tokens, Spelling::Written).text,
            format!("b\n#if X\n{c}#endif\n{c}#include <math.h>\n")
        );
    }
}
