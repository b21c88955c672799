//! Cuts any text into words, and knows which words belong to the languages themselves.
//!
//! The lists in `vocabulary/` need not be complete. A word that they lack is taken for the user's, and is
//! then renamed or listed, which is the safe side.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::cpp::keywords;

/// The words of C, C++ and CUDA that are no keywords: attributes, pragmas and predefined macros.
pub static CPP: LazyLock<WordSet> = LazyLock::new(|| WordSet::of(include_str!("vocabulary/cpp.txt")));

/// The words of the preprocessor, of OpenMP and of OpenACC.
pub static DIRECTIVES: LazyLock<WordSet> =
    LazyLock::new(|| WordSet::of(include_str!("vocabulary/directives.txt")));

pub static FORTRAN: LazyLock<WordSet> = LazyLock::new(|| WordSet::of(include_str!("vocabulary/fortran.txt")));
pub static PTX: LazyLock<WordSet> = LazyLock::new(|| WordSet::of(include_str!("vocabulary/ptx.txt")));
pub static IR: LazyLock<WordSet> = LazyLock::new(|| WordSet::of(include_str!("vocabulary/ir.txt")));

/// A set of words in which case does not count.
#[derive(Clone, Default)]
pub struct WordSet {
    lower_case: FxHashSet<String>,
}

impl WordSet {
    pub fn of(text: &str) -> Self {
        let mut set = Self::default();
        set.add_words_of(text);
        set
    }

    pub fn add_words_of(&mut self, text: &str) {
        self.lower_case.extend(words(text).map(str::to_ascii_lowercase));
    }

    pub fn contains(&self, word: &str) -> bool {
        self.lower_case.contains(&word.to_ascii_lowercase())
    }

    /// Whether it has the word, or the word without a number at its end, as in `nvptx64` or `clock64`.
    pub fn contains_numbered(&self, word: &str) -> bool {
        self.contains(word)
            || self.contains(word.trim_end_matches(|character: char| character.is_ascii_digit()))
    }

    /// Whether every word of a text is in the set, or is too plain to mean anything.
    pub fn explains(&self, text: &str) -> bool {
        words(text).all(|word| is_meaningless(word) || self.contains_numbered(word))
    }

    /// The words, in lower case and in no order.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.lower_case.iter().map(String::as_str)
    }
}

/// The runs of letters, digits and underscores in a text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_in_word(character)).filter(|word| !word.is_empty())
}

/// Outside ASCII all counts as a letter, even a stray byte, but for punctuation such as the quotes that gcc prints.
fn is_in_word(character: char) -> bool {
    const GENERAL_PUNCTUATION: RangeInclusive<char> = '\u{2000}'..='\u{206f}';
    if character.is_ascii() {
        return character.is_ascii_alphanumeric() || character == '_';
    }
    !GENERAL_PUNCTUATION.contains(&character)
}

/// Whether a word belongs to any of the languages, or is too plain to mean anything.
pub fn is_language_word(word: &str) -> bool {
    is_meaningless(word)
        || keywords::is_keyword(word)
        || is_built_in(word)
        || [&CPP, &DIRECTIVES, &FORTRAN, &PTX, &IR].iter().any(|list| list.contains_numbered(word))
}

/// Whether a name looks like one that a C or C++ compiler provides without any declaration.
pub fn is_built_in(name: &str) -> bool {
    const FAMILIES: [&str; 7] = ["__builtin", "__nvvm_", "__nv_", "__sync_", "__atomic_", "__is_", "__has_"];
    let Some(after_underscores) = name.strip_prefix("__") else { return false };
    // Each attribute can also be spelled like `__aligned__`.
    let is_attribute = after_underscores.strip_suffix("__").is_some_and(|inner| CPP.contains(inner));
    is_attribute || CPP.contains(name) || FAMILIES.iter().any(|family| name.starts_with(family))
}

/// Whether a word cannot tell of anyone's code: it has at most two letters, as `r12` and `O2` do, or is a
/// number, an architecture, or the name of a type or a shape in PTX or IR.
fn is_meaningless(word: &str) -> bool {
    static CODED: LazyLock<Regex> = LazyLock::new(|| {
        let number = r"0[xfd][0-9a-f]+(?:p\d*)?[ulf]*|0x[hklmr][0-9a-f]+|\d[\de]*[ulf]*";
        let architecture = r"(?:sm|compute|lto)_\d+[af]?|gfx\d[0-9a-f]*";
        let type_or_shape = r"m\d+n\d+k\d+|(?:b?f\d+|u?e\dm\d)(?:x\d)?|(?:[vp]\d+)+(?:i|b?f)\d+";
        Regex::new(&format!("^(?i-u:{number}|{architecture}|{type_or_shape})$")).expect("valid")
    });
    let letters = word.bytes().filter(u8::is_ascii_alphabetic).count();
    word.is_ascii() && (letters <= 2 || CODED.is_match(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_paths_options_and_code_into_words() {
        let found: Vec<&str> = words("-Wl,--require-defined,my_entry /café/libx.so.1 ‘%r1’…").collect();
        assert_eq!(found, ["Wl", "require", "defined", "my_entry", "café", "libx", "so", "1", "r1"]);
    }

    #[test]
    fn tells_the_words_of_the_languages_from_a_users() {
        for word in
            words("constexpr __aligned__ __builtin_alloca sm_90a 0f3F800000 m16n8k16 mbarrier nvptx64 ENDDO")
        {
            assert!(is_language_word(word), "{word}");
        }
        for word in words("plugh __plugh__ sm_plugh 3dplugh deadbeef x9k2z 核") {
            assert!(!is_language_word(word), "{word}");
        }
    }
}
