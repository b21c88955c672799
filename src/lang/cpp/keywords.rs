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
        || matches!(
            word,
            "alignof"
                | "__alignof__"
                | "break"
                | "case"
                | "catch"
                | "concept"
                | "continue"
                | "decltype"
                | "__decltype"
                | "default"
                | "delete"
                | "do"
                | "else"
                | "false"
                | "for"
                | "goto"
                | "if"
                | "namespace"
                | "new"
                | "nullptr"
                | "__null"
                | "operator"
                | "private"
                | "protected"
                | "public"
                | "requires"
                | "return"
                | "sizeof"
                | "static_assert"
                | "_Static_assert"
                | "switch"
                | "template"
                | "this"
                | "true"
                | "try"
                | "typedef"
                | "typeid"
                | "typename"
                | "typeof"
                | "__typeof"
                | "__typeof__"
                | "using"
                | "while"
                | "and"
                | "or"
                | "not"
                | "co_await"
                | "co_return"
                | "co_yield"
        )
}

pub fn is_type(word: &str) -> bool {
    matches!(
        word,
        "auto"
            | "bool"
            | "char"
            | "char8_t"
            | "char16_t"
            | "char32_t"
            | "double"
            | "float"
            | "int"
            | "long"
            | "short"
            | "signed"
            | "unsigned"
            | "void"
            | "wchar_t"
            | "__int128"
            | "_Bool"
            | "__signed__"
            | "_Complex"
            | "__complex__"
    )
}

pub fn is_qualifier(word: &str) -> bool {
    matches!(word, "const" | "volatile" | "__restrict" | "__restrict__" | "__volatile__" | "__const")
}

/// A word that describes a declaration without being part of its type.
pub fn is_specifier(word: &str) -> bool {
    matches!(
        word,
        "static"
            | "extern"
            | "inline"
            | "__inline"
            | "__inline__"
            | "constexpr"
            | "consteval"
            | "constinit"
            | "virtual"
            | "explicit"
            | "friend"
            | "mutable"
            | "register"
            | "thread_local"
            | "__thread"
            | "__extension__"
            | "__noinline__"
            | "override"
            | "final"
    ) || cuda::expansion(word).is_some_and(|it| !it.takes_arguments)
}

/// A word that can go together with the parentheses after it.
pub fn is_annotation(word: &str) -> bool {
    matches!(
        word,
        "__attribute__" | "__attribute" | "__declspec" | "alignas" | "noexcept" | "throw" | "_Pragma"
    ) || cuda::expansion(word).is_some_and(|it| it.takes_arguments)
}

pub fn is_cast(word: &str) -> bool {
    matches!(word, "static_cast" | "reinterpret_cast" | "const_cast" | "dynamic_cast")
}

pub fn is_class_key(word: &str) -> bool {
    matches!(word, "struct" | "class" | "union" | "enum")
}

pub fn is_asm(word: &str) -> bool {
    matches!(word, "asm" | "__asm" | "__asm__")
}

pub fn is_type_of(word: &str) -> bool {
    matches!(word, "decltype" | "__decltype" | "typeof" | "__typeof" | "__typeof__")
}

pub fn is_pointer(word: &str) -> bool {
    matches!(word, "*" | "&" | "&&")
}
