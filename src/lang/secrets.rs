//! The names and strings of a text that may tell of its author's code, and the text without them.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use rustc_hash::{FxHashMap, FxHashSet};

use ustr::UstrSet;

use super::cpp::keywords;
use super::{Kind, Language, Token, Unit, Zone};

/// In a larger text, only the names that the project's own files have count.
const ALL_NAMES_BELOW: usize = 20_000;
const FORTRAN_WORDS: &str = "\
    program module submodule subroutine function end enddo endif contains use only implicit none integer \
    real double precision complex logical character type class kind len dimension intent in out inout \
    parameter allocatable pointer target save value optional public private interface procedure abstract \
    extends result recursive pure elemental call do while if then else elseif select case default where \
    forall block associate allocate deallocate return stop print write read continue cycle exit bind c \
    common data external intrinsic import go to goto size sum abs max min mod sqrt exp sin cos int \
    iso_c_binding iso_fortran_env";
const DIRECTIVE_WORDS: &str = "\
    pragma omp acc define undef if ifdef ifndef elif else endif include defined target teams distribute \
    parallel for do simd loop kernels serial data enter exit update declare end begin map to from tofrom \
    alloc delete private firstprivate shared reduction collapse is_device_ptr copy copyin copyout create \
    present gang worker vector seq routine unroll atomic mapper default none num_teams num_threads \
    thread_limit nowait device if schedule static dynamic";

/// What each secret becomes.
pub type Renaming = FxHashMap<String, String>;

/// In the order of their first use.
pub fn find(tokens: &[Token], language: Language) -> Vec<String> {
    let unit = Unit::new(tokens.to_vec(), language);
    let of_prelude = prelude_names(&unit);
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    for at in (0..unit.len())
        .filter(|&at| tokens[at].zone == Zone::Own || (unit.size() < ALL_NAMES_BELOW && !unit.is_prelude(at)))
    {
        let is_foreign = |word: &str| of_prelude.contains(&word.into()) && !unit.outline.declares(at);
        rewritten(&unit, at, &mut |secret| {
            found.extend((!is_foreign(secret) && seen.insert(secret.to_owned())).then(|| secret.to_owned()));
            None
        });
    }
    found
}

pub fn renamed(tokens: &[Token], language: Language, renaming: &Renaming) -> Vec<Token> {
    let unit = Unit::new(tokens.to_vec(), language);
    let of_prelude = prelude_names(&unit);
    let rename = |at: usize| {
        // The `x` of `threadIdx.x` is not the user's variable.
        let is_foreign = unit.is_prelude(at)
            || (unit.before(at) == "." && of_prelude.contains(&unit.text(at.saturating_sub(2))));
        let text = (!is_foreign)
            .then(|| rewritten(&unit, at, &mut |secret| renaming.get(secret).cloned()))
            .flatten();
        text.map_or(tokens[at], |text| tokens[at].with_text(&text))
    };
    (0..unit.len()).map(rename).collect()
}

fn prelude_names(unit: &Unit) -> UstrSet {
    let declared = unit.outline.declarations.iter().filter(|it| unit.is_prelude(it.span.start));
    declared.flat_map(|it| it.names()).map(|at| unit.text(at)).collect()
}

/// Other names with two underscores may well be the user's.
fn is_built_in(name: &str) -> bool {
    let families = ["__builtin", "__nvvm_", "__nv_", "__sync_", "__atomic_", "__is_", "__has_"];
    name.starts_with("__") && (name.ends_with("__") || families.iter().any(|it| name.starts_with(it)))
}

/// What stands for the secret with this number.
pub fn stand_in(secret: &str, number: usize) -> String {
    match secret.find(['"', '\'']) {
        _ if secret.starts_with('/') => String::new(),
        Some(open) => format!("{0}{1}{1}", secret[..open].trim_end_matches('R'), &secret[open..=open]),
        // The suffix of a user's literal must keep its underscore.
        None if secret.starts_with('_') && !secret.starts_with("__") => format!("_n{number}"),
        None => format!("n{number}"),
    }
}

/// Gives what a secret becomes, if anything.
type Replace<'a> = &'a mut dyn FnMut(&str) -> Option<String>;

/// The token's text with its secrets replaced; `None` if it holds none.
fn rewritten(unit: &Unit, at: usize, replace: Replace) -> Option<String> {
    let (text, kind) = (unit.at(at), unit.kind(at)?);
    let is_asm = || {
        unit.enclosing(at)
            .is_some_and(|open| (1..3).any(|back| keywords::is_asm(unit.at(open.wrapping_sub(back)))))
    };
    let is_attribute = || {
        unit.at(at + 1) == "=" || (unit.before(at) == "=" && unit.at(at.wrapping_sub(2)) != "source_filename")
    };
    match (unit.language, kind) {
        (Language::Cpp, Kind::Directive) => Some(in_directive(text, replace)),
        // A constraint is no secret, and of the instructions only their names and comments are.
        (Language::Cpp, Kind::Quoted) if is_asm() && unit.at(at + 1) == "(" => None,
        (Language::Cpp, Kind::Quoted) if is_asm() => Some(in_assembly(text, replace)),
        (Language::Cpp, Kind::Quoted) if unit.before(at) == "extern" => None,
        (Language::Cpp, Kind::Quoted) if text.ends_with('\'') => {
            let letters =
                text.trim_start_matches(|it| it != '\'').chars().filter(|it| it.is_alphabetic()).count();
            (letters > 1 && !text.contains('\\')).then(|| replace(text))?.map(|_| "'0'".to_owned())
        }
        (Language::Cpp, Kind::Number) => {
            let (digits, suffix) = text.split_at(text.find('_')?);
            Some(format!("{digits}{}", replace(suffix)?))
        }
        (Language::Ir, Kind::Quoted) if is_attribute() => None,
        (_, Kind::Quoted) if text.len() > 2 => replace(text),
        (Language::Cpp, Kind::Name) if !is_built_in(text) && text != "main" => replace(text),
        (Language::Fortran, Kind::Name)
            if !is_listed(FORTRAN_WORDS, text) && !is_listed(DIRECTIVE_WORDS, text) =>
        {
            replace(text)
        }
        (Language::Ptx, Kind::Name) => {
            let is_opcode = matches!(unit.before(at), ";" | "{" | "}" | ":") && unit.at(at + 1) != ":";
            let is_fixed = text.starts_with("sm_") || matches!(text, "function_name" | "inlined_at");
            (!is_opcode && !is_fixed).then(|| assembly_word(text, replace))?
        }
        (Language::Ir, _) if unit.at(at + 1) == ":" && unit.tokens[at].starts_line => replace(text),
        (Language::Ir, Kind::Name) if text.starts_with(['%', '@', '$']) && !text.starts_with("@llvm.") => {
            replace(text[1..].trim_matches('"')).map(|name| format!("{}{name}", &text[..1]))
        }
        _ => None,
    }
}

fn in_directive(line: &str, replace: Replace) -> String {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"include\s*<[^>]*>|//.*|(?s:/\*.*?\*/)|"(?:\\.|[^"\\])+"|[\w$]+"#).expect("valid")
    });
    let each = |found: &Captures| {
        let piece = &found[0];
        let is_fixed = piece.starts_with(|it: char| it.is_ascii_digit())
            || piece.ends_with('>')
            || is_listed(DIRECTIVE_WORDS, piece)
            || keywords::is_keyword(piece)
            || is_built_in(piece);
        (!is_fixed).then(|| replace(piece)).flatten().unwrap_or(piece.to_owned())
    };
    PIECE.replace_all(line, each).into_owned()
}

fn in_assembly(literal: &str, replace: Replace) -> String {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^\w*"|\\.|//(?:[^\\"\n]|\\[^n\n])*|/\*.*?\*/|[%.]?[A-Za-z_$][\w.$]*(?:::[\w.]+)*"#)
            .expect("valid")
    });
    let each = |found: &Captures| match &found[0] {
        comment if comment.starts_with('/') => replace(comment).unwrap_or(comment.to_owned()),
        fixed if fixed.starts_with('\\') || fixed.ends_with('"') || matches!(fixed, "memory" | "cc") => {
            fixed.to_owned()
        }
        word => assembly_word(word, replace).unwrap_or(word.to_owned()),
    };
    PIECE.replace_all(literal, each).into_owned()
}

/// A word with a dot is an instruction, a type or a special register. `%r12` and `%rax` say nothing.
fn assembly_word(word: &str, replace: Replace) -> Option<String> {
    match word.strip_prefix('%') {
        _ if word.contains(['.', ':']) || is_built_in(word) => None,
        Some(name) if name.trim_end_matches(|it: char| it.is_ascii_digit()).len() <= 3 => None,
        Some(name) => Some(format!("%{}", replace(name)?)),
        None => replace(word),
    }
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Spelling, fortran, print, tokens};

    fn hidden(tokens: &[Token], language: Language, spelling: Spelling) -> String {
        let numbered = find(tokens, language)
            .into_iter()
            .zip(1..)
            .map(|(secret, number)| (secret.clone(), stand_in(&secret, number)));
        print(&renamed(tokens, language, &numbered.collect()), spelling).text
    }

    #[test]
    fn hides_names_in_code_directives_and_asm() {
        let source = "void fuse(int yield) {\n#pragma omp target map(yield)\n\
            asm(\".reg .pred armed; not.pred armed, %0;\" :: \"r\"(yield)); log(L\"key\"); }";
        assert_eq!(
            hidden(&tokens(source), Language::Cpp, Spelling::Written),
            "void n1(int n2) {\n#pragma omp target map(n2)\n  asm(\".reg .pred n3; not.pred n3, %0;\" :: \"r\"(n2)); n4(L\"\"); }\n"
        );
    }

    #[test]
    fn finds_a_secret_wherever_it_hides() {
        for source in [
            r#"asm("mov.b32 %plugh, 0; // plugh\nplugh_label:\tbra plugh_label;");"#,
            "#pragma omp declare mapper(plugh: S v) map(v.plugh_field, plugh::x)",
            "#define X \"plugh.h\" // \"plugh\"",
            r#"auto a = 'plugh', b = R"x(plugh)x", c = 1.0_plugh, d = "a"_plugh;"#,
        ] {
            let result = hidden(&tokens(source), Language::Cpp, Spelling::Written);
            assert!(!result.contains("plugh") && result.matches('"').count().is_multiple_of(2), "{result}");
        }
        let module = crate::lang::ir::tokens("source_filename = \"plugh.cu\"\ntarget triple = \"nvptx64\"\n");
        assert_eq!(
            hidden(&module, Language::Ir, Spelling::Written),
            "source_filename = \"\"\ntarget triple = \"nvptx64\"\n"
        );
    }

    #[test]
    fn leaves_fortrans_own_words() {
        let source = fortran::tokens(
            "subroutine fuse(yield)\n!$omp target map(yield)\nprint *, 'key'\nend",
            fortran::Layout::Free,
        );
        assert_eq!(
            hidden(&source, Language::Fortran, Spelling::FreeForm),
            "subroutine n1(n2)\n  !$omp target map(n2)\n  print *, ''\nend\n"
        );
    }
}
