//! PTX, NVIDIA's assembly language: its tokens, its functions and their names.

use std::borrow::Cow;
use std::sync::LazyLock;

use cpp_demangle::{DemangleOptions, ParseOptions};
use regex::{Captures, Regex};
use rustc_hash::{FxHashMap, FxHashSet};
use ustr::Ustr;

use super::{Kind, Token, lexer};

/// The names of nested templates go deeper than the demangler allows by default.
const DEMANGLING_DEPTH: u32 = 400;

/// clang names an OpenMP kernel after the device and inode of its source, its function and its line.
static OFFLOAD_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"__omp_offloading_[0-9a-f]+_[0-9a-f]+_(?<function>\w+?)_l\d+").expect("valid")
});

/// A position in the source, as line information gives it.
static POSITION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?<keyword>\.loc|inlined_at)\s+(?<file>\d+) (?<line>\d+) (?<column>\d+)").expect("valid")
});

/// One token for each word or sign. Comments are dropped, and `.file` lines lose their folders.
pub fn tokens(text: &str) -> Vec<Token> {
    // A comment of either kind, a string, a word, white space, or any other single character.
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"//.*|(?s:/\*.*?(?:\*/|$))|"(?:\\.|[^"\\\n])*"?|(?:[\w.%$]|::)+|\s+|."#).expect("valid")
    });
    let mut tokens = Vec::new();
    let mut spaced = false;
    let mut starts_line = true;
    for found in PIECE.find_iter(&without_folders(text)) {
        let piece = found.as_str();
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
        spaced = false;
        starts_line = false;
    }
    tokens
}

/// The text with only a file's name left in each `.file` line.
pub fn without_folders(text: &str) -> Cow<'_, str> {
    static FILE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)^(\s*\.file\s+\d+\s+")[^"\n]*/"#).expect("valid"));
    FILE.replace_all(text, "$1")
}

/// The text in a form that stays the same when the source code only moves to other lines or folders.
///
/// Each line and column number is replaced by its rank. That keeps their order, and which of them are
/// equal, because either can be what triggers the failure.
pub fn without_positions(text: &str) -> String {
    let text = without_folders(text);
    let text = OFFLOAD_NAME.replace_all(&text, "$function");
    let lines = Ranking::of(&text, "line");
    let columns = Ranking::of(&text, "column");
    let renumber = |position: &Captures| {
        let line = lines.rank(&position["line"]);
        let column = columns.rank(&position["column"]);
        format!("{} {} {line} {column}", &position["keyword"], &position["file"])
    };
    POSITION.replace_all(&text, renumber).into_owned()
}

/// The different values that one field of `POSITION` has in a text. Zero, which means "unknown", is
/// always among them, so that it stays zero.
struct Ranking {
    sorted: Vec<u64>,
}

impl Ranking {
    fn of(text: &str, field: &str) -> Self {
        let mut sorted = vec![0];
        sorted
            .extend(POSITION.captures_iter(text).filter_map(|position| position[field].parse::<u64>().ok()));
        sorted.sort_unstable();
        sorted.dedup();
        Self { sorted }
    }

    fn rank(&self, digits: &str) -> usize {
        let value = digits.parse().unwrap_or(0);
        self.sorted.binary_search(&value).unwrap_or(0)
    }
}

/// The mangled names of the functions of C++ and of libdevice that the text calls but does not define.
pub fn undefined_functions(text: &str) -> Vec<&str> {
    let declarations = text.lines().filter(|line| line.starts_with(".extern .func"));
    declarations
        .filter_map(|line| words(line).find(|word| word.starts_with("_Z") || word.starts_with("__nv_")))
        .collect()
}

/// A function's name in PTX, demangled where it can be.
pub struct Symbol {
    /// The name with its scopes and template arguments, but without result type and parameters.
    pub qualified: String,
}

impl Symbol {
    /// For an OpenMP kernel, this gives the function that holds its region.
    pub fn new(name: &str) -> Self {
        let host_function = OFFLOAD_NAME.captures(name).and_then(|kernel| kernel.name("function"));
        let name = host_function.map_or(name, |function| function.as_str());
        let demangled = demangle(name).unwrap_or_else(|| name.to_owned());
        Self { qualified: demangled.replace("(anonymous namespace)::", "") }
    }

    /// The name without scopes and template arguments.
    pub fn own_name(&self) -> Option<Ustr> {
        self.path().pop()
    }

    /// The name with its scopes, but without template arguments.
    pub fn short_name(&self) -> String {
        let path: Vec<&str> = self.path().iter().map(Ustr::as_str).collect();
        path.join("::")
    }

    /// The names of the scopes, outermost first, and then the function's own name.
    pub fn path(&self) -> Vec<Ustr> {
        let mut path = Vec::new();
        let mut depth = 0;
        for token in lexer::tokens(&self.qualified) {
            match token.text.as_str() {
                "<" | "(" => depth += 1,
                ">" | ")" => depth -= 1,
                _ if depth == 0 && token.kind == Kind::Name => path.push(token.text),
                _ => {}
            }
        }
        path
    }
}

fn demangle(name: &str) -> Option<String> {
    demangle_with(name, DemangleOptions::new().no_params())
}

fn demangle_with(name: &str, printing: DemangleOptions) -> Option<String> {
    let parsing = ParseOptions::default().recursion_limit(DEMANGLING_DEPTH);
    let symbol = cpp_demangle::Symbol::new_with_options(name, &parsing).ok()?;
    let printing = printing.no_return_type().recursion_limit(DEMANGLING_DEPTH);
    symbol.demangle_with_options(&printing).ok()
}

/// A function or a kernel that a module defines.
pub struct Definition<'a> {
    /// The mangled name.
    pub name: &'a str,
    pub is_kernel: bool,
    pub returns_value: bool,
}

impl<'a> Definition<'a> {
    /// `text` is the whole definition.
    pub fn new(name: &'a str, text: &str) -> Self {
        let (header, _) = text.split_once(name).unwrap_or_default();
        Self { name, is_kernel: header.contains(".entry"), returns_value: header.contains(".param") }
    }

    /// The name as the source would write it, and the types of the parameters. A function of C has neither.
    pub fn signature(&self) -> Option<(String, String)> {
        // nvcc puts a static function into a namespace of its own.
        static HIDDEN_SCOPE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"_INTERNAL_\w+::|\(anonymous namespace\)::").expect("valid"));
        let qualified = demangle(self.name)?;
        let whole = demangle_with(self.name, DemangleOptions::new())?;
        let (parameters, _) = whole.strip_prefix(&qualified)?.strip_prefix('(')?.rsplit_once(')')?;
        let visible = |text: &str| HIDDEN_SCOPE.replace_all(text, "").into_owned();
        Some((visible(&qualified), visible(parameters)))
    }

    pub fn is_const_member(&self) -> bool {
        self.name.starts_with("_ZNK")
    }
}

/// The architecture that a module is for, such as `sm_90a`.
pub fn target(text: &str) -> Option<&str> {
    let targets = text.lines().find_map(|line| line.strip_prefix(".target "))?;
    targets.split(',').next().map(str::trim)
}

/// How many registers a function reads and never writes, or writes twice in one instruction. What they hold depends
/// on how ptxas optimises.
pub fn count_unset_registers(text: &str) -> usize {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new("//.*").expect("valid"));
    static REGISTER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"%(?:r[sdq]?|fd?|p)\d+\b").expect("valid"));
    // An instruction writes only to its first operand, which may be a list in braces or a pair.
    static FIRST_OPERAND: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[a-z0-9]\s*(?:\{[^{};]*\}|%\w+(?:\s*\|\s*%\w+)?)").expect("valid"));
    let mut count = 0;
    for part in Module::new(text).parts.iter().filter(|part| part.function.is_some()) {
        let code = COMMENT.replace_all(part.text, "");
        let mut unset: FxHashSet<&str> = REGISTER.find_iter(&code).map(|found| found.as_str()).collect();
        for operand in FIRST_OPERAND.find_iter(&code) {
            let mut written = FxHashSet::default();
            for register in REGISTER.find_iter(operand.as_str()) {
                unset.remove(register.as_str());
                if !written.insert(register.as_str()) {
                    count += 1;
                }
            }
        }
        count += unset.len();
    }
    count
}

/// A module cut into its functions and the text between them.
pub struct Module<'a> {
    parts: Vec<Part<'a>>,
}

struct Part<'a> {
    text: &'a str,
    /// The function that the text declares or defines. The text between functions has none.
    function: Option<&'a str>,
}

impl<'a> Module<'a> {
    pub fn new(text: &'a str) -> Self {
        // The linkage, the keyword, any attribute and result, and then the name.
        static HEADER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(concat!(
                r"(?m)^(?:\.(?:visible|weak|extern)\s+)?\.(?:entry|func)\s+",
                r"(?:\.attribute\S*\s*)?(?:\([^)]*\)\s*)?(?<name>[\w$]+)",
            ))
            .expect("valid")
        });
        let mut parts = Vec::new();
        let mut next = 0;
        while let Some(found) = HEADER.captures_at(text, next) {
            let header = found.get_match();
            let name = found.name("name").map(|name| name.as_str());
            let end = header.end() + function_length(&text[header.end()..]);
            parts.push(Part { text: &text[next..header.start()], function: None });
            parts.push(Part { text: &text[header.start()..end], function: name });
            next = end;
        }
        parts.push(Part { text: &text[next..], function: None });
        Self { parts }
    }

    /// The name and the whole text of each function that is defined.
    pub fn definitions(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let defined = self.parts.iter().filter(|part| part.text.ends_with('}'));
        defined.filter_map(|part| Some((part.function?, part.text)))
    }

    /// The defined functions that no other function mentions.
    pub fn roots(&self) -> Vec<&'a str> {
        let mut mentioned = FxHashSet::default();
        let mut defined = Vec::new();
        for part in &self.parts {
            let Some(name) = part.function else { continue };
            mentioned.extend(words(part.text).filter(|&word| word != name));
            if part.text.ends_with('}') {
                defined.push(name);
            }
        }
        defined.retain(|name| !mentioned.contains(name));
        defined
    }

    /// The text of the module with only the functions that `roots` need, directly or through others.
    /// A function that the initialiser of a variable mentions is needed too.
    pub fn keeping(&self, roots: &[&str]) -> String {
        let mut texts_by_function = FxHashMap::<&str, Vec<&str>>::default();
        let mut pending = roots.to_vec();
        for part in &self.parts {
            match part.function {
                Some(name) => texts_by_function.entry(name).or_default().push(part.text),
                None => pending.extend(part.text.lines().filter(|line| line.contains('=')).flat_map(words)),
            }
        }
        let mut kept = FxHashSet::default();
        while let Some(name) = pending.pop() {
            if let Some(texts) = texts_by_function.remove(name) {
                kept.insert(name);
                pending.extend(texts.into_iter().flat_map(words));
            }
        }
        let is_kept = |part: &&Part| part.function.is_none_or(|name| kept.contains(name));
        self.parts.iter().filter(is_kept).map(|part| part.text).collect()
    }
}

/// The length of what follows a function's name, up to and including its `;` or closing brace.
fn function_length(after_name: &str) -> usize {
    let mut depth = 0;
    for (at, byte) in after_name.bytes().enumerate() {
        match byte {
            b'{' => depth += 1,
            b'}' => depth -= 1,
            _ => {}
        }
        if depth == 0 && matches!(byte, b';' | b'}') {
            return at + 1;
        }
    }
    after_name.len()
}

/// The names and numbers of a text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_in_name = |character: char| character.is_ascii_alphanumeric() || matches!(character, '_' | '$');
    text.split(move |character| !is_in_name(character)).filter(|word| !word.is_empty())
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
    fn a_register_that_is_only_read_is_unset() {
        let count = |body: &str| count_unset_registers(&format!(".entry a()\n{{\n{body}\n}}\n"));
        let split = "ld.global.u32 %r1, [in];\nmov.b32 {%rs1, %rs2}, %r1;\n";
        assert_eq!(count(&format!("{split}st.global.u16 [out], %rs2;")), 0);
        assert_eq!(count(&split.replace("%rs2", "%rs1")), 1);
        assert_eq!(count("// implicit-def: %r1\nadd.s32 %r2, %r1, 1;\nst.global.u32 [%rd1], %r2;"), 2);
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
        let at_lines = |header: u32, call: u32| {
            without_positions(&format!(".loc 1 {header} 0\n.loc 1 9 4, inlined_at 1 {call} 7\n"))
        };
        assert_eq!(at_lines(3, 4), at_lines(5, 8));
        assert_ne!(at_lines(3, 4), at_lines(3, 3));
    }
}
