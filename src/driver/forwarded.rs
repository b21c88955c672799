//! Options that a driver passes on to another tool.
//!
//! Such an option and its value can be two flags of the driver, as in `-Xclang -load -Xclang plugin.so`.
//! They must be kept or dropped together, or the option would take the next word for its value.

use super::flags::{Flag, Purpose, starts_with_any};
use super::gnu_options;

/// The options that pass on a list with commas, in the same word.
const LISTS: [&str; 3] = ["-Wl,", "-Wa,", "-Wp,"];

/// What a flag passes on.
struct Forwarded<'a> {
    /// The driver's option, which stands for the tool that gets the text.
    option: &'a str,
    text: &'a str,
}

/// Splits flags into runs, each of which is one input, or one option with its value.
pub fn grouped(flags: &[Flag]) -> impl Iterator<Item = &[Flag]> {
    flags.chunk_by(is_option_and_value)
}

pub fn words_of(flags: &[Flag]) -> Vec<String> {
    flags.iter().flat_map(|flag| flag.words.clone()).collect()
}

/// The flags, with each option that is passed on made into one flag with its value.
pub fn whole_options(flags: &[Flag]) -> Vec<Flag> {
    grouped(flags).map(|group| Flag { words: words_of(group), ..group[0].clone() }).collect()
}

/// Reads `-Xclang -include -Xclang a.h` as the `-include` that it is, so that its header is treated like
/// any other. CMake writes this for precompiled headers. The words stay as they were.
pub fn with_preprocessor_options_unwrapped(flags: &[Flag]) -> Vec<Flag> {
    let mut unwrapped = Vec::new();
    for group in grouped(flags) {
        match as_preprocessor_option(group) {
            Some(option) => unwrapped.push(option),
            None => unwrapped.extend_from_slice(group),
        }
    }
    unwrapped
}

/// Whether an option runs a plugin of the compiler, or gives one an argument.
pub fn is_for_plugin(option: &Flag) -> bool {
    option.words.iter().any(|word| starts_with_any(word, &["-add-plugin", "-plugin-arg-", "-fplugin-arg-"]))
}

fn as_preprocessor_option(group: &[Flag]) -> Option<Flag> {
    let [option, value] = group else { return None };
    if !matches!(option.name.as_str(), "-Xclang" | "-Xpreprocessor" | "-Xcompiler") {
        return None;
    }
    let inner = gnu_options::OPTIONS.parse_with_value(forwarded(option)?.text, forwarded(value)?.text);
    let is_whole = inner.words.len() == 2 && !inner.value().contains(',');
    if inner.purpose != Purpose::Preprocessor || !is_whole {
        return None;
    }
    Some(Flag { words: words_of(group), ..inner })
}

/// Whether `first` passes on an option, and `second` passes on its value to the same tool.
fn is_option_and_value(first: &Flag, second: &Flag) -> bool {
    let Some(first) = forwarded(first) else { return false };
    let Some(second) = forwarded(second) else { return false };
    let option = first.text.rsplit(',').next().unwrap_or_default();
    if first.option != second.option || !option.starts_with('-') || option.contains('=') {
        return false;
    }
    let takes_an_option = option == "-mllvm" || option.starts_with("-plugin-arg-");
    takes_an_option || !second.text.starts_with('-')
}

fn forwarded(flag: &Flag) -> Option<Forwarded<'_>> {
    for list in LISTS {
        if let Some(text) = flag.words[0].strip_prefix(list) {
            let option = if list == "-Wl," { "-Xlinker" } else { list };
            return Some(Forwarded { option, text });
        }
    }
    if flag.purpose == Purpose::Input || !starts_with_any(&flag.name, &["-X", "-mllvm", "-mmlir"]) {
        return None;
    }
    let text = flag.words.get(1).map_or(flag.value(), String::as_str);
    Some(Forwarded { option: &flag.name, text })
}
