//! Reads the names and parameter types in mangled symbols.

use cpp_demangle::{DemangleOptions, Symbol};

/// The last part of a symbol's name, without scopes or template arguments.
pub fn unqualified_name(symbol: &str) -> String {
    let Some(qualified) = demangled(symbol, &DemangleOptions::new().no_params().no_return_type()) else {
        return symbol.to_owned();
    };
    let mut depth = 0;
    let mut outside_brackets = String::new();
    for character in qualified.chars() {
        match character {
            '<' | '(' | '{' | '[' => depth += 1,
            '>' | ')' | '}' | ']' => depth -= 1,
            _ if depth == 0 => outside_brackets.push(character),
            _ => {}
        }
    }
    outside_brackets.rsplit("::").next().unwrap_or_default().to_owned()
}

/// The types of the parameters of a function that takes only numbers and pointers, if its symbol is mangled.
pub fn parameter_types(symbol: &str) -> Option<Vec<String>> {
    let signature = demangled(symbol, &DemangleOptions::new())?;
    let (_, list) = signature.strip_suffix(')')?.rsplit_once('(')?;
    Some(list.split(", ").map(String::from).collect())
}

fn demangled(symbol: &str, options: &DemangleOptions) -> Option<String> {
    // The demangler would take a short name such as `f` for the code of a type.
    if !symbol.starts_with("_Z") {
        return None;
    }
    Symbol::new(symbol).ok()?.demangle_with_options(options).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_plain_name() {
        assert_eq!(unqualified_name("_ZZ4tileIlEvPT_E4load"), "load");
        assert_eq!(unqualified_name("_ZN1n4tileIlEEvPT_"), "tile");
        assert_eq!(unqualified_name("f"), "f");
    }

    #[test]
    fn lists_the_parameters() {
        assert_eq!(parameter_types("_ZL9atomicAddPjj").unwrap(), ["unsigned int*", "unsigned int"]);
    }
}
