//! PTX, read as items (functions, variables, directives) that are made of statements.

use std::borrow::Cow;
use std::sync::LazyLock;

use cpp_demangle::DemangleOptions;
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};
use ustr::Ustr;

use super::{Kind, Token};

/// clang names an OpenMP kernel after the device and inode of its source, its function and its line.
static OFFLOAD_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"__omp_offloading_[0-9a-f]+_[0-9a-f]+_(?<function>\w+?)_l\d+").expect("valid")
});

/// One token for each word or sign. Comments go, and `.file` lines lose their folders.
pub fn tokens(text: &str) -> Vec<Token> {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"//.*|(?s:/\*.*?(?:\*/|$))|"(?:\\.|[^"\\\n])*"?|(?:[\w.%$]|::)+|\s+|."#).expect("valid")
    });
    let (mut spaced, mut starts_line) = (false, true);
    let mut tokens = Vec::new();
    for piece in PIECE.find_iter(&without_folders(text)).map(|found| found.as_str()) {
        let kind = match piece.as_bytes() {
            [b'/', b'/' | b'*', ..] | [b' ' | b'\t' | b'\r' | b'\n', ..] => {
                spaced = true;
                starts_line |= piece.contains('\n');
                continue;
            }
            [b'"', ..] => Kind::Quoted,
            [b'0'..=b'9', ..] => Kind::Number,
            [b'.', ..] => Kind::Keyword,
            [b'_' | b'%' | b'$' | b'a'..=b'z' | b'A'..=b'Z', ..] => Kind::Name,
            _ => Kind::Punctuation,
        };
        tokens.push(Token { spaced, starts_line, ..Token::new(piece, kind) });
        (spaced, starts_line) = (false, false);
    }
    tokens
}

pub fn without_folders(text: &str) -> Cow<'_, str> {
    static FILE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)^(\s*\.file\s+\d+\s+")[^"\n]*/"#).expect("valid"));
    FILE.replace_all(text, "$1")
}

/// The text without what differs between two compiles of the same code at other lines.
/// Positions keep their order and equalities, as those can be the trigger.
pub fn without_positions(text: &str) -> String {
    static POSITION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(\.loc|inlined_at)\s+(\d+) (\d+) (\d+)").expect("valid"));
    let text = without_folders(text);
    let text = OFFLOAD_NAME.replace_all(&text, "$function");
    let ranks = |index: usize| {
        let mut values: Vec<u64> =
            POSITION.captures_iter(&text).filter_map(|it| it[index].parse().ok()).collect();
        values.push(0);
        values.sort_unstable();
        values.dedup();
        move |value: &str| values.binary_search(&value.parse().unwrap_or(0)).unwrap_or(0)
    };
    let (line, column) = (ranks(3), ranks(4));
    let renumber =
        |it: &regex::Captures| format!("{} {} {} {}", &it[1], &it[2], line(&it[3]), column(&it[4]));
    POSITION.replace_all(&text, renumber).into_owned()
}

/// The functions of C++ and of libdevice that the text calls but does not define, by mangled name.
pub fn undefined_functions(text: &str) -> Vec<&str> {
    let declarations = text.lines().filter(|line| line.starts_with(".extern .func"));
    declarations
        .filter_map(|line| words(line).find(|word| word.starts_with("_Z") || word.starts_with("__nv_")))
        .collect()
}

/// A function's name in PTX, demangled where it can be.
pub struct Symbol {
    /// With scopes and template arguments, without result and parameters.
    pub qualified: String,
}

impl Symbol {
    pub fn new(name: &str) -> Self {
        let name =
            OFFLOAD_NAME.captures(name).and_then(|it| it.name("function")).map_or(name, |it| it.as_str());
        let parsing = cpp_demangle::ParseOptions::default().recursion_limit(400);
        let symbol = cpp_demangle::Symbol::new_with_options(name, &parsing).ok();
        let options = DemangleOptions::new().no_params().no_return_type().recursion_limit(400);
        let demangled =
            symbol.and_then(|it| it.demangle_with_options(&options).ok()).unwrap_or_else(|| name.to_owned());
        Self { qualified: demangled.replace("(anonymous namespace)::", "") }
    }

    /// The name without scopes and template arguments.
    pub fn own_name(&self) -> Option<Ustr> {
        self.path().pop()
    }

    /// The scopes, outermost first, and the name.
    pub fn path(&self) -> Vec<Ustr> {
        let mut depth = 0;
        let outside = super::tokens(&self.qualified).into_iter().filter(|token| {
            depth += i32::from(matches!(token.text.as_str(), "<" | "("))
                - i32::from(matches!(token.text.as_str(), ">" | ")"));
            depth == 0 && token.kind == Kind::Name
        });
        outside.map(|token| token.text).collect()
    }
}

/// A module cut into its functions and the text between them.
pub struct Module<'a> {
    parts: Vec<Part<'a>>,
}

struct Part<'a> {
    text: &'a str,
    function: Option<&'a str>,
}

impl<'a> Module<'a> {
    pub fn new(text: &'a str) -> Self {
        static HEADER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^(?:\.(?:visible|weak|extern)\s+)?\.(?:entry|func)\s+(?:\.attribute\S*\s*)?(?:\([^)]*\)\s*)?([\w$]+)").expect("valid")
        });
        let mut parts = Vec::new();
        let mut next = 0;
        while let Some(found) = HEADER.captures_at(text, next) {
            let (Some(header), Some(name)) = (found.get(0), found.get(1)) else { break };
            let end = header.end() + function_length(&text[header.end()..]);
            parts.push(Part { text: &text[next..header.start()], function: None });
            parts.push(Part { text: &text[header.start()..end], function: Some(name.as_str()) });
            next = end;
        }
        parts.push(Part { text: &text[next..], function: None });
        Self { parts }
    }

    /// The defined functions that no other function mentions.
    pub fn roots(&self) -> Vec<&'a str> {
        let mut called = FxHashSet::default();
        for part in self.parts.iter().filter(|part| part.function.is_some()) {
            called.extend(words(part.text).filter(|&word| Some(word) != part.function));
        }
        let defined =
            self.parts.iter().filter(|part| part.text.ends_with('}')).filter_map(|part| part.function);
        defined.filter(|name| !called.contains(name)).collect()
    }

    /// The module with only the given functions and what they, or its variables, mention.
    pub fn keeping(&self, roots: &[&str]) -> String {
        let mut by_name = FxHashMap::<&str, Vec<&str>>::default();
        let mut pending = roots.to_vec();
        for part in &self.parts {
            match part.function {
                Some(name) => by_name.entry(name).or_default().push(part.text),
                None => pending.extend(part.text.lines().filter(|line| line.contains('=')).flat_map(words)),
            }
        }
        let mut kept = FxHashSet::default();
        while let Some(name) = pending.pop() {
            if let Some(texts) = by_name.remove(name) {
                kept.insert(name);
                pending.extend(texts.into_iter().flat_map(words));
            }
        }
        let is_kept = |part: &&Part| part.function.is_none_or(|name| kept.contains(name));
        self.parts.iter().filter(is_kept).map(|part| part.text).collect()
    }
}

/// The length of a function from after its name to its `;` or closing brace.
fn function_length(rest: &str) -> usize {
    let mut depth = 0;
    let end = rest.bytes().position(|byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth == 0 && matches!(byte, b';' | b'}')
    });
    end.map_or(rest.len(), |end| end + 1)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_' && it != '$')
        .filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = ".version 8.0\n.extern .func (.param .b32 r) _Z1ev\n()\n;\n\
        .func (.param .b32 r) helper()\n{\n ret;\n}\n.visible .entry a()\n{\n { call helper; }\n}\n\
        .visible .entry b()\n{\n ret;\n}\n.file 1 \"/home/me/x.cu\"\n";

    #[test]
    fn keeps_a_kernel_with_its_callees() {
        let module = Module::new(MODULE);
        assert_eq!(module.roots(), ["a", "b"]);
        let kept = module.keeping(&["a"]);
        assert!(kept.contains("helper()") && kept.contains(".file") && !kept.contains(".entry b"));
        assert!(!module.keeping(&["b"]).contains("helper"));
    }

    #[test]
    fn finds_undefined_functions_and_hides_folders() {
        assert_eq!(undefined_functions(MODULE), ["_Z1ev"]);
        assert!(without_folders(MODULE).ends_with(".file 1 \"x.cu\"\n"));
    }

    #[test]
    fn demangles_a_kernel_template() {
        let symbol = Symbol::new("_ZN3cub11EmptyKernelIvEEvv");
        assert_eq!(symbol.qualified, "cub::EmptyKernel<void>");
        assert_eq!(symbol.own_name().as_deref(), Some("EmptyKernel"));
        assert_eq!(Symbol::new("__omp_offloading_fd00_2a1__ZN3sim4stepEv_l12").qualified, "sim::step");
    }

    #[test]
    fn moved_code_is_the_same_but_joined_lines_are_not() {
        let at =
            |a: u32, b: u32| without_positions(&format!(".loc 1 {a} 0\n.loc 1 9 4, inlined_at 1 {b} 7\n"));
        assert_eq!(at(3, 4), at(5, 8));
        assert_ne!(at(3, 4), at(3, 3));
    }
}
