//! Finds and replaces the *secrets* of a source: the names, strings and comments that may tell of its
//! author's code.
//!
//! This is a best effort, which knows where each language keeps such things. Whatever it misses is caught
//! by the scan of the finished bundle.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use rustc_hash::{FxHashMap, FxHashSet};
use ustr::{UstrSet, ustr};

use super::cpp::keywords;
use super::vocabulary::{DIRECTIVES, FORTRAN, IR, PTX, is_built_in};
use super::{Kind, Language, Token, Unit, Zone};

/// In a text with fewer tokens than this, the names from the toolchain's headers are renamed too. A larger
/// one holds so many that finding those which must stay would take too long.
const SMALL_TEXT: usize = 20_000;

/// What each secret becomes.
pub type Renaming = FxHashMap<String, String>;

/// Gives the text that takes a secret's place, or `None` to leave it.
type Replace<'a> = &'a mut dyn FnMut(&str) -> Option<String>;

/// The secrets of a unit, in the order of their first use.
///
/// `is_public` says whether a text has only words of the language or the toolchain. The zone of a token
/// cannot say that, because a user's header counts as a library if the build reaches it by `-isystem`.
pub fn find(unit: &Unit, is_public: impl Fn(&str) -> bool) -> Vec<String> {
    let prelude_names = prelude_names(unit);
    let mut secrets = Vec::new();
    let mut seen = FxHashSet::default();
    let mut known_public = FxHashSet::default();
    for (at, token) in unit.tokens.iter().enumerate() {
        if token.zone == Zone::Prelude {
            continue;
        }
        let is_declared_here = unit.outline.declares(at);
        let is_in_large_library = token.zone == Zone::Library && unit.size() >= SMALL_TEXT;
        rewrite(unit, at, &mut |secret| {
            let is_provided =
                !is_declared_here && (is_built_in(secret) || prelude_names.contains(&ustr(secret)));
            if is_provided || seen.contains(secret) {
                return None;
            }
            if is_in_large_library && (known_public.contains(secret) || is_public(secret)) {
                known_public.insert(secret.to_owned());
                return None;
            }
            seen.insert(secret.to_owned());
            secrets.push(secret.to_owned());
            None
        });
    }
    secrets
}

/// The unit's tokens, with each secret of the renaming replaced.
pub fn renamed(unit: &Unit, renaming: &Renaming) -> Vec<Token> {
    let prelude_names = prelude_names(unit);
    let mut tokens = unit.tokens.clone();
    for (at, token) in tokens.iter_mut().enumerate() {
        // The `x` of `threadIdx.x` is not the user's variable.
        let is_member_of_prelude =
            unit.before(at) == "." && prelude_names.contains(&unit.text(at.saturating_sub(2)));
        if token.zone == Zone::Prelude || is_member_of_prelude {
            continue;
        }
        if let Some(text) = rewrite(unit, at, &mut |secret| renaming.get(secret).cloned()) {
            *token = token.with_text(&text);
        }
    }
    tokens
}

/// What takes the place of a secret: nothing for a comment, an empty string for a string, and for a name
/// `n` with the given number.
pub fn stand_in(secret: &str, number: usize) -> String {
    if secret.starts_with('/') {
        return String::new();
    }
    // The length of an array of characters in LLVM IR is part of its type. An escape is `\` and two digits.
    if let Some(contents) = secret.strip_prefix("c\"") {
        let length = contents.len().saturating_sub(1 + 2 * contents.matches('\\').count());
        return format!("c\"{}\"", "0".repeat(length));
    }
    if let Some(open) = secret.find(['"', '\'']) {
        // The prefix of a wide string is kept, but not the `R` of a raw one.
        let prefix = secret[..open].trim_end_matches('R');
        let quote = &secret[open..=open];
        return format!("{prefix}{quote}{quote}");
    }
    // The suffix of a user-defined literal must keep its underscore.
    if secret.starts_with('_') && !secret.starts_with("__") {
        return format!("_n{number}");
    }
    format!("n{number}")
}

fn prelude_names(unit: &Unit) -> UstrSet {
    let mut names = UstrSet::default();
    for declaration in &unit.outline.declarations {
        if unit.is_prelude(declaration.span.start) {
            names.extend(declaration.names().map(|at| unit.text(at)));
        }
    }
    names
}

/// Offers each secret of a token to `replace`, and returns the token's new text if it may have changed.
fn rewrite(unit: &Unit, at: usize, replace: Replace) -> Option<String> {
    match unit.language {
        Language::Cpp => rewrite_cpp(unit, at, replace),
        Language::Fortran => rewrite_fortran(&unit.tokens[at], replace),
        Language::Ptx => rewrite_ptx(&unit.tokens[at], replace),
        Language::Ir => rewrite_ir(unit, at, replace),
    }
}

fn rewrite_cpp(unit: &Unit, at: usize, replace: Replace) -> Option<String> {
    let text = unit.at(at);
    match unit.tokens[at].kind {
        Kind::Name if text != "main" => replace(text),
        Kind::Directive => Some(rewrite_directive(text, replace)),
        Kind::Number => {
            let (digits, suffix) = text.split_at(text.find('_')?);
            Some(format!("{digits}{}", replace(suffix)?))
        }
        // The constraint of an operand, as in `"r"(value)`, is no secret.
        Kind::Quoted if is_in_asm(unit, at) && unit.at(at + 1) == "(" => None,
        Kind::Quoted if is_in_asm(unit, at) => Some(rewrite_inline_assembly(text, replace)),
        Kind::Quoted if unit.before(at) == "extern" => None,
        Kind::Quoted if text.ends_with('\'') => rewrite_character_literal(text, replace),
        Kind::Quoted => rewrite_string(text, replace),
        _ => None,
    }
}

/// Whether a token is in the parentheses of `asm (...)` or `asm volatile (...)`.
fn is_in_asm(unit: &Unit, at: usize) -> bool {
    let Some(open) = unit.enclosing(at) else { return false };
    keywords::is_asm(unit.before(open)) || keywords::is_asm(unit.before(open.wrapping_sub(1)))
}

fn rewrite_string(literal: &str, replace: Replace) -> Option<String> {
    let is_empty = literal.len() <= 2;
    if is_empty { None } else { replace(literal) }
}

/// Only a literal of several letters, such as `'RIFF'`, is a secret. It cannot be made empty.
fn rewrite_character_literal(literal: &str, replace: Replace) -> Option<String> {
    let without_prefix = literal.trim_start_matches(|character| character != '\'');
    let letters = without_prefix.chars().filter(|character| character.is_alphabetic()).count();
    if letters <= 1 || literal.contains('\\') {
        return None;
    }
    replace(literal)?;
    Some("'0'".to_owned())
}

fn rewrite_directive(line: &str, replace: Replace) -> String {
    // The name of a system header, a comment of either kind, a string, or a word.
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"include\s*<[^>]*>|//.*|(?s:/\*.*?\*/)|"(?:\\.|[^"\\])+"|[\w$]+"#).expect("valid")
    });
    rewrite_pieces(&PIECE, line, |piece| {
        let is_number = piece.starts_with(|first: char| first.is_ascii_digit());
        let is_system_header = piece.starts_with("include") && piece.ends_with('>');
        let is_reserved = keywords::is_keyword(piece) || is_directive_word(piece);
        if is_number || is_system_header || is_reserved { None } else { replace(piece) }
    })
}

/// The preprocessor tells the cases apart, so a macro named `TARGET` is the user's.
fn is_directive_word(word: &str) -> bool {
    DIRECTIVES.contains(word) && !word.contains(|letter: char| letter.is_ascii_uppercase())
}

/// The instructions stay. Only the names and the comments among them are secrets.
fn rewrite_inline_assembly(literal: &str, replace: Replace) -> String {
    // The literal's prefix, an escape, a comment of either kind, or a word.
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^\w*"|\\.|//(?:[^\\"\n]|\\[^n\n])*|/\*.*?\*/|[%.]?[A-Za-z_$][\w.$]*(?:::[\w.]+)*"#)
            .expect("valid")
    });
    rewrite_pieces(&PIECE, literal, |piece| match piece {
        comment if comment.starts_with('/') => replace(comment),
        "memory" | "cc" => None,
        _ if piece.starts_with('\\') || piece.ends_with('"') => None,
        word => rewrite_assembly_word(word, replace),
    })
}

/// Replaces each match of a pattern for which `rewrite_piece` gives a new text.
fn rewrite_pieces(
    pattern: &Regex,
    text: &str,
    mut rewrite_piece: impl FnMut(&str) -> Option<String>,
) -> String {
    let replacement = |piece: &Captures| rewrite_piece(&piece[0]).unwrap_or_else(|| piece[0].to_owned());
    pattern.replace_all(text, replacement).into_owned()
}

fn rewrite_assembly_word(word: &str, replace: Replace) -> Option<String> {
    // A word with a dot is an instruction, a type or a special register.
    if word.contains(['.', ':'])
        || word.starts_with("sm_")
        || PTX.contains_numbered(word.trim_start_matches('%'))
    {
        return None;
    }
    let Some(register) = word.strip_prefix('%') else { return replace(word) };
    // Names like `%r12` and `%rax` say nothing.
    if register.trim_end_matches(|character: char| character.is_ascii_digit()).len() <= 3 {
        return None;
    }
    Some(format!("%{}", replace(register)?))
}

fn rewrite_fortran(token: &Token, replace: Replace) -> Option<String> {
    let text = token.text.as_str();
    match token.kind {
        Kind::Name if !FORTRAN.contains(text) && !DIRECTIVES.contains(text) => replace(text),
        Kind::Quoted => rewrite_string(text, replace),
        Kind::Directive => Some(rewrite_directive(text, replace)),
        _ => None,
    }
}

fn rewrite_ptx(token: &Token, replace: Replace) -> Option<String> {
    match token.kind {
        Kind::Name => rewrite_assembly_word(&token.text, replace),
        Kind::Quoted => rewrite_string(&token.text, replace),
        _ => None,
    }
}

fn rewrite_ir(unit: &Unit, at: usize, replace: Replace) -> Option<String> {
    let token = &unit.tokens[at];
    let text = token.text.as_str();
    let is_label = token.starts_line && unit.at(at + 1) == ":";
    let is_source_name = unit.before(at.wrapping_sub(1)) == "source_filename";
    let is_key_or_value = unit.at(at + 1) == "=" || (unit.before(at) == "=" && !is_source_name);
    match token.kind {
        // LLVM's own attributes, such as `"target-cpu"="sm_70"`, and its own metadata, such as `!dbg`, stay.
        Kind::Quoted if is_key_or_value && IR.explains(text) => None,
        Kind::Quoted => rewrite_string(text, replace),
        Kind::Keyword if text.starts_with('!') && !IR.explains(text) => rewrite_after_sigil(text, replace),
        Kind::Name if text.starts_with(['%', '@', '$']) && !text.starts_with("@llvm.") => {
            rewrite_after_sigil(text, replace)
        }
        _ if is_label => replace(text),
        _ => None,
    }
}

/// `%name`, `@name` and the label `name` are renamed alike, so that a branch still finds its label.
fn rewrite_after_sigil(text: &str, replace: Replace) -> Option<String> {
    let (sigil, name) = text.split_at(1);
    Some(format!("{sigil}{}", replace(name.trim_matches('"'))?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Spelling, fortran, ir, print, ptx, tokens};

    fn hidden(tokens: Vec<Token>, language: Language) -> String {
        let unit = Unit::new(tokens, language);
        let mut renaming = Renaming::default();
        for (secret, number) in find(&unit, |_| false).into_iter().zip(1..) {
            renaming.insert(secret.clone(), stand_in(&secret, number));
        }
        let spelling = if language == Language::Fortran { Spelling::FreeForm } else { Spelling::Written };
        print(&renamed(&unit, &renaming), spelling).text
    }

    #[test]
    fn hides_names_in_code_directives_and_asm() {
        let source = "void fuse(int yield) {\n#pragma omp target map(yield)\n\
            asm(\".reg .pred armed; not.pred armed, %0;\" :: \"r\"(yield)); log(L\"key\"); }";
        assert_eq!(
            hidden(tokens(source), Language::Cpp),
            "void n1(int n2) {\n#pragma omp target map(n2)\n  asm(\".reg .pred n3; not.pred n3, %0;\" :: \"r\"(n2)); n4(L\"\"); }\n"
        );
    }

    #[test]
    fn finds_a_secret_wherever_it_hides() {
        for source in [
            r#"asm("mov.b32 %plugh, 0; // plugh\nplugh_label:\tbra plugh_label;");"#,
            "#pragma omp declare mapper(plugh: S v) map(v.plugh_field, plugh::x)",
            "#define X \"plugh.h\" // \"plugh\" -> <plugh>",
            r#"auto a = 'plugh', b = R"x(plugh)x", c = 1.0_plugh, d = "a"_plugh;"#,
            "int __plugh__; bool __is_plugh(int); bool b = __is_plugh(__plugh__);",
        ] {
            let result = hidden(tokens(source), Language::Cpp);
            assert!(!result.contains("plugh") && result.matches('"').count().is_multiple_of(2), "{result}");
        }
    }

    #[test]
    fn leaves_what_the_compiler_provides() {
        let source = "__attribute__((__noinline__, __cold__)) int main() { return __builtin_clz(__LINE__); }";
        assert_eq!(hidden(tokens(source), Language::Cpp).trim_end(), source);
    }

    #[test]
    fn hides_the_users_metadata_and_attributes_but_not_llvms() {
        let module = "source_filename = \"plugh.cu\"\ntarget triple = \"nvptx64\"\n@plugh = constant [6 x i8] c\"plugh\\00\"\n\
            attributes #0 = { \"plugh-mode\"=\"plugh\" \"target-cpu\"=\"sm_70\" }\n!plugh.notes = !{!0}\n!llvm.ident = !{!0}\n!0 = !{!\"plugh\"}\n";
        assert_eq!(
            hidden(ir::tokens(module), Language::Ir),
            "source_filename = \"\"\ntarget triple = \"nvptx64\"\n@n2 = constant [6 x i8] c\"000000\"\n\
            attributes #0 = { \"\"=\"\" \"target-cpu\"=\"sm_70\" }\n!n6 = !{!0}\n!llvm.ident = !{!0}\n!0 = !{!\"\"}\n"
        );
    }

    #[test]
    fn tells_the_names_in_ptx_from_its_instructions() {
        let module = ".entry plugh() { mov.b64 {low_half, %r2}, %clock64; again: @%p1 bra again; ret; }";
        assert_eq!(
            hidden(ptx::tokens(module), Language::Ptx).trim_end(),
            ".entry n1() { mov.b64 {n2, %r2}, %clock64; n3: @%p1 bra n3; ret; }"
        );
    }

    #[test]
    fn leaves_fortrans_own_words() {
        let source =
            "#define YIELD 1\nsubroutine fuse(yield)\n!$omp target map(yield)\nPRINT *, 'key', YIELD\nend";
        assert_eq!(
            hidden(fortran::tokens(source, fortran::Layout::Free), Language::Fortran),
            "#define n1 1\nsubroutine n2(n3)\n  !$omp target map(n3)\n  PRINT *, '', n1\nend\n"
        );
    }

    #[test]
    fn a_large_library_keeps_only_the_toolchains_names() {
        let mut source = tokens(&"int size_type, plugh;".repeat(SMALL_TEXT / 5));
        for token in &mut source {
            token.zone = Zone::Library;
        }
        assert_eq!(find(&Unit::new(source, Language::Cpp), |text| text == "size_type"), ["plugh"]);
    }
}
