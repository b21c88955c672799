//! Finds the parts of names that a compiler makes up: hashes, counters and the names of temporary files.
//! They change with the folder, the file's name and every edit, so they never tell two failures apart.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Stands for a part of a message that differs from run to run.
pub const VARIES: &str = "…";

/// The text with `…` in the place of each made-up part. The user's own names stay, also inside a mangled name.
pub fn without_generated_names(text: &str) -> String {
    let text = without_module_ids(text);
    let text = without_counters(&text);
    without_hashes(&text).into_owned()
}

/// nvcc names unnamed namespaces and static symbols after an identifier of the translation unit. That holds
/// hashes, the file's name, and sometimes the name of a function in the file.
fn without_module_ids(text: &str) -> String {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let in_mangled_name = r"(?<length>\d*)(?<name>_GLOBAL__N_|_INTERNAL_)_?[0-9a-f]{8}_";
        let of_static_symbol = r"__nv_static_(?<id_length>\d+)_";
        Regex::new(&format!("{in_mangled_name}|{of_static_symbol}")).expect("valid")
    });
    let mut result = String::new();
    let mut rest = text;
    while let Some(found) = START.captures(rest) {
        result += &rest[..found.get_match().start()];
        result += VARIES;
        rest = &rest[end_of_module_id(&found, rest)..];
    }
    result + rest
}

/// Where a name gives the length of the identifier, more may follow it. Otherwise it ends with the word.
fn end_of_module_id(found: &Captures, text: &str) -> usize {
    let after_match = found.get_match().end();
    let is_separator = |character: char| !character.is_ascii_alphanumeric() && character != '_';
    let word_end = text[after_match..].find(is_separator).map_or(text.len(), |length| after_match + length);
    let start = found.name("name").map_or(after_match, |name| name.start());
    let digits = found.name("length").or(found.name("id_length")).map_or("", |digits| digits.as_str());
    match digits.parse::<usize>() {
        Ok(length) => start.saturating_add(length).clamp(after_match, word_end),
        Err(_) => word_end,
    }
}

fn without_counters(text: &str) -> Cow<'_, str> {
    static NUMBERED: LazyLock<Regex> = LazyLock::new(|| {
        // What stands before a counter.
        let stems = [
            // nvcc's temporaries and parameters.
            r"\b__T|\b__par|\b__cuda_(?:local_var_)?|\b__nv_(?:lambda|hdl|dl)\w*?_",
            // LLVM's labels, unnamed values and strings, as PTX spells them.
            r"\$L__[A-Za-z_]+|\b__unnamed_|\b__local_depot|_\$_|\$str\$|\.str\.",
            // GCC's temporaries, labels, clones and lambdas.
            r"\bD\.|\.L[A-Z]*|[.$](?:_omp_fn|constprop|isra|part|lto_priv)[.$]|\)#",
        ];
        Regex::new(&format!(r"({})\d+(?:_\d+)*", stems.join("|"))).expect("valid")
    });
    NUMBERED.replace_all(text, format!("${{1}}{VARIES}"))
}

fn without_hashes(text: &str) -> Cow<'_, str> {
    static HASHED: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = [
            // The temporary files of nvcc, gcc and clang.
            r"tmpxft_[\w.-]+|\bcc[A-Za-z0-9]{6}\.[\w.]+|[\w.+-]+-[0-9a-f]{6}\.\w+",
            // The device and the inode of an OpenMP kernel's source.
            r"__omp_offloading_[0-9a-f]+_[0-9a-f]+",
            // Any other long hexadecimal part of a name. The group is what follows it.
            r"[_.-][0-9a-f]{8,}(?<next>_|\b)",
        ];
        Regex::new(&patterns.join("|")).expect("valid")
    });
    HASHED.replace_all(text, format!("{VARIES}${{next}}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn made_up_parts_do_not_tell_names_apart() {
        let pairs = [
            ("'_GLOBAL__N__4cf0bf2f_9_advect_cu_14081cbe' is", "'_GLOBAL__N__00112233_4_a_cu__Z3runv' is"),
            (
                "_ZN41_GLOBAL__N__4cf0bf2f_9_advect_cu_14081cbe1fEv",
                "_ZN32_GLOBAL__N__00112233_4_a_cu_main1fEv",
            ),
            ("_ZN35_INTERNAL_4cf0bf2f_5_ab_cu_14081cbe1xE", "_ZN30_INTERNAL_00112233_4_a_cu_main1xE"),
            ("__nv_static_25__4cf0bf2f_4_a_cu_14081cbe_table", "__nv_static_21__00112233_4_b_cu_main_table"),
            ("'__T21' and '__par3'", "'__T0' and '__par0'"),
            ("label '$L__BB12_7'", "label '$L__BB0_1'"),
            ("symbol '_$_str_$_14'", "symbol '_$_str_$_2'"),
            ("main$_omp_fn$3 and D.4711", "main$_omp_fn$0 and D.12"),
            ("f()::{lambda(int)#4}", "f()::{lambda(int)#1}"),
            ("ccAb12Cd.s: bad", "ccZz9yXw.s: bad"),
            ("push-sm_80-8b9e53.s", "a-sm_80-001f2e.s"),
            ("table__static__5f3a9c01d2e4b687", "table__static__0123456789abcdef"),
        ];
        for (first, second) in pairs {
            assert_eq!(without_generated_names(first), without_generated_names(second));
        }
    }

    #[test]
    fn the_users_own_names_stay() {
        for text in ["__atomic_compare_exchange_16", "_Z4stepILi3EEvv", "MY_INTERNAL_LIMIT", "omp-low.cc:798"]
        {
            assert_eq!(without_generated_names(text), text);
        }
        assert_eq!(without_generated_names("_ZN32_GLOBAL__N__00112233_4_a_cu_main1fEv"), "_ZN…1fEv");
    }
}
