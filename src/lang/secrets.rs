//! The names and strings of a text that may tell of its author's code, and the text without them.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use rustc_hash::{FxHashMap, FxHashSet};

use ustr::UstrSet;

use super::cpp::keywords;
use super::{Kind, Language, Token, Unit, Zone};

/// In a larger text, only the names that the project's own files have count.
const ALL_NAMES_BELOW: usize = 20_000;
const FORTRAN_WORDS: &str = "program module submodule subroutine function end enddo endif contains use only implicit none integer real \
    double precision complex logical character type class kind len dimension intent in out inout parameter allocatable pointer target \
    save value optional public private interface procedure abstract extends result recursive pure elemental call do while if then else \
    elseif select case default where forall block associate allocate deallocate return stop print write read continue cycle exit bind \
    c common data external intrinsic import go to goto size sum abs max min mod sqrt exp sin cos int iso_c_binding iso_fortran_env";
const DIRECTIVE_WORDS: &str = "pragma omp acc define undef if ifdef ifndef elif else endif include defined target teams distribute \
    parallel for do simd loop kernels serial data enter exit update declare end begin map to from tofrom alloc delete private firstprivate \
    shared reduction collapse is_device_ptr copy copyin copyout create present gang worker vector seq routine unroll atomic";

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
        Some(open) => format!("{}{}", &secret[..=open], &secret[open..=open]),
        None => format!("n{number}"),
    }
}

/// The token's text with each of its secrets replaced as `replace` says; `None` if it holds none.
fn rewritten(unit: &Unit, at: usize, replace: &mut dyn FnMut(&str) -> Option<String>) -> Option<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"//.*|/\*.*?\*/|<\S*>|[\\%.]?[A-Za-z_][\w.]*(?:::\w+)*"#).expect("valid")
    });
    let (text, kind) = (unit.at(at), unit.kind(at)?);
    let is_listed = |list: &str, word: &str| list.split_whitespace().any(|it| it == word);
    let mut inside = |is_secret: &dyn Fn(&str) -> bool| {
        let each = |found: &Captures| match &found[0] {
            comment if comment.starts_with('/') => String::new(),
            word => is_secret(word).then(|| replace(word)).flatten().unwrap_or(word.to_owned()),
        };
        Some(WORD.replace_all(text, each).into_owned())
    };
    let is_plain = |word: &str| {
        !word.contains(['.', '%', '\\', '<', ':']) && !is_built_in(word) && !keywords::is_keyword(word)
    };
    let is_asm = || {
        unit.enclosing(at)
            .is_some_and(|open| (1..3).any(|back| keywords::is_asm(unit.at(open.wrapping_sub(back)))))
    };
    match (unit.language, kind) {
        (Language::Cpp, Kind::Directive) => {
            inside(&|word| is_plain(word) && !is_listed(DIRECTIVE_WORDS, word))
        }
        // A constraint is no secret, and of the instructions only the names that they declare are.
        (Language::Cpp, Kind::Quoted) if is_asm() && unit.at(at + 1) == "(" => None,
        (Language::Cpp, Kind::Quoted) if is_asm() => {
            inside(&|word| is_plain(word) && word != "R" && word != "memory")
        }
        (Language::Cpp, Kind::Quoted) if unit.before(at) == "extern" || text.starts_with('\'') => None,
        (Language::Ir, Kind::Quoted) if unit.before(at) == "=" || unit.at(at + 1) == "=" => None,
        (_, Kind::Quoted) if text.len() > 2 => replace(text),
        (Language::Cpp, Kind::Name) if !is_built_in(text) && text != "main" => replace(text),
        (Language::Fortran, Kind::Name)
            if !is_listed(FORTRAN_WORDS, text) && !is_listed(DIRECTIVE_WORDS, text) =>
        {
            replace(text)
        }
        (Language::Ptx, Kind::Name) => {
            let is_opcode = matches!(unit.before(at), ";" | "{" | "}" | ":") && unit.at(at + 1) != ":";
            let is_own = !is_opcode
                && !text.contains(['.', '%'])
                && !text.starts_with("sm_")
                && !matches!(text, "function_name" | "inlined_at");
            is_own.then(|| replace(text))?
        }
        (Language::Ir, _) if unit.at(at + 1) == ":" && unit.tokens[at].starts_line => replace(text),
        (Language::Ir, Kind::Name) if text.starts_with(['%', '@', '$']) && !text.starts_with("@llvm.") => {
            replace(text[1..].trim_matches('"')).map(|name| format!("{}{name}", &text[..1]))
        }
        _ => None,
    }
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
        let source = "void fuse(int yield) {\n#pragma omp target map(yield) // why\nasm(\".reg .pred armed; not.pred armed, %0;\" :: \"r\"(yield)); log(L\"key\"); }";
        assert_eq!(
            hidden(&tokens(source), Language::Cpp, Spelling::Written),
            "void n1(int n2) {\n#pragma omp target map(n2) \n  asm(\".reg .pred n3; not.pred n3, %0;\" :: \"r\"(n2)); n4(L\"\"); }\n"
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
