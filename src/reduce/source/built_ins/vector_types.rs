//! Defines CUDA's vector types, such as `float4`, with the alignments that its programming guide gives.

use crate::lang::Unit;

/// The start of each type's name, with the type of its members and their size in bytes.
const ELEMENTS: [(&str, &str, usize); 12] = [
    ("char", "signed char", 1),
    ("uchar", "unsigned char", 1),
    ("short", "short", 2),
    ("ushort", "unsigned short", 2),
    ("int", "int", 4),
    ("uint", "unsigned", 4),
    ("long", "long", 8),
    ("ulong", "unsigned long", 8),
    ("longlong", "long long", 8),
    ("ulonglong", "unsigned long long", 8),
    ("float", "float", 4),
    ("double", "double", 8),
];

/// The definitions of those that a unit uses and does not declare.
pub fn definitions(unit: &Unit) -> String {
    let mut definitions = String::new();
    for (stem, member_type, bytes) in ELEMENTS {
        let shapes = [
            ("1", "x", bytes),
            ("2", "x, y", 2 * bytes),
            ("3", "x, y, z", bytes),
            ("4", "x, y, z, w", (4 * bytes).min(16)),
            ("4_16a", "x, y, z, w", 16),
            ("4_32a", "x, y, z, w", 32),
        ];
        for (suffix, members, alignment) in shapes {
            let name = ustr::ustr(&format!("{stem}{suffix}"));
            if !unit.occurrences(name).is_empty() && unit.declarations_of(name).next().is_none() {
                definitions += &format!(
                    "struct __attribute__((aligned({alignment}))) {name} {{ {member_type} {members}; }};\n"
                );
            }
        }
    }
    definitions
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Language, tokens};

    #[test]
    fn only_a_type_without_a_definition_gets_one() {
        let unit = Unit::new(tokens("struct int2 {}; int2 a; double4 b;"), Language::Cpp);
        assert_eq!(
            definitions(&unit),
            "struct __attribute__((aligned(16))) double4 { double x, y, z, w; };\n"
        );
    }
}
