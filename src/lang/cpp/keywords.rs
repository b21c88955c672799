//! The reserved words of C++, GNU C++ and CUDA, by what they do.

use super::cuda;

pub fn is_keyword(word: &str) -> bool {
    is_type(word)
        || is_qualifier(word)
        || is_specifier(word)
        || is_annotation(word)
        || is_cast(word)
        || is_class_key(word)
        || is_asm(word)
        || is_type_of(word)
        || is_other_keyword(word)
}

#[rustfmt::skip]
fn is_other_keyword(word: &str) -> bool {
    matches!(
        word,
        // Statements.
        "break" | "case" | "catch" | "continue" | "default" | "do" | "else" | "for" | "goto" | "if"
        | "return" | "switch" | "try" | "while" | "co_return"
        // Expressions.
        | "alignof" | "__alignof__" | "sizeof" | "typeid" | "new" | "delete" | "this" | "true" | "false"
        | "nullptr" | "__null" | "and" | "or" | "not" | "co_await" | "co_yield"
        // Declarations.
        | "concept" | "namespace" | "operator" | "private" | "protected" | "public" | "requires"
        | "static_assert" | "_Static_assert" | "template" | "typedef" | "typename" | "using"
    )
}

/// A built-in type, or a word of one.
#[rustfmt::skip]
pub fn is_type(word: &str) -> bool {
    matches!(
        word,
        "auto" | "void" | "bool" | "_Bool" | "char" | "char8_t" | "char16_t" | "char32_t" | "wchar_t"
        | "int" | "long" | "short" | "signed" | "__signed__" | "unsigned" | "__int128"
        | "float" | "double" | "_Complex" | "__complex__"
    )
}

pub fn is_qualifier(word: &str) -> bool {
    matches!(word, "const" | "volatile" | "__restrict" | "__restrict__" | "__volatile__" | "__const")
}

/// A word that describes a declaration without being part of its type, such as `static` or `__device__`.
#[rustfmt::skip]
pub fn is_specifier(word: &str) -> bool {
    let is_of_cpp = matches!(
        word,
        "static" | "extern" | "register" | "mutable" | "thread_local" | "__thread" | "inline" | "__inline"
        | "__inline__" | "__noinline__" | "constexpr" | "consteval" | "constinit" | "virtual" | "override"
        | "final" | "explicit" | "friend" | "__extension__"
    );
    is_of_cpp || cuda::expansion(word).is_some_and(|expansion| !expansion.takes_arguments)
}

/// A word that can be removed together with the parentheses after it, such as `alignas`.
pub fn is_annotation(word: &str) -> bool {
    let is_of_cpp = matches!(
        word,
        "__attribute__" | "__attribute" | "__declspec" | "alignas" | "noexcept" | "throw" | "_Pragma"
    );
    is_of_cpp || cuda::expansion(word).is_some_and(|expansion| expansion.takes_arguments)
}

pub fn is_cast(word: &str) -> bool {
    matches!(word, "static_cast" | "reinterpret_cast" | "const_cast" | "dynamic_cast")
}

/// A word that introduces a class, a union or an enumeration.
pub fn is_class_key(word: &str) -> bool {
    matches!(word, "struct" | "class" | "union" | "enum")
}

pub fn is_asm(word: &str) -> bool {
    matches!(word, "asm" | "__asm" | "__asm__")
}

/// `decltype`, or one of its other spellings.
pub fn is_type_of(word: &str) -> bool {
    matches!(word, "decltype" | "__decltype" | "typeof" | "__typeof" | "__typeof__")
}

/// The sign of a pointer or of a reference.
pub fn is_pointer(word: &str) -> bool {
    matches!(word, "*" | "&" | "&&")
}

/// A keyword that is a whole expression.
pub fn is_value(word: &str) -> bool {
    matches!(word, "this" | "true" | "false" | "nullptr")
}
