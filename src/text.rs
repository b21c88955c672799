//! Carries any bytes through `str` and back, because sources and paths are not always UTF-8.
//!
//! A byte that is not valid UTF-8 is decoded as an *escape*: one of the last 256 code points of Unicode,
//! which are for private use. Checkpoints and bundles hold these escapes, so they must never change.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// The escape of byte 0. The escape of any other byte is this plus the byte.
const FIRST_ESCAPE: u32 = 0x10_FF00;

/// In UTF-8, every escape starts with this byte.
const ESCAPE_LEAD_BYTE: u8 = 0xF4;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Turns any bytes into text, from which `encode` gets the same bytes back.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = std::str::from_utf8(bytes)
        && !may_hold_escapes(bytes)
    {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if is_escape(character) {
                // The input really holds this character. Left as it is, it would be encoded as one byte.
                push_escaped(&mut text, character.encode_utf8(&mut [0; 4]).as_bytes());
            } else {
                text.push(character);
            }
        }
        push_escaped(&mut text, chunk.invalid());
    }
    Cow::Owned(text)
}

/// Like `decode`, but also reads UTF-16 that starts with a byte-order mark, which is how PowerShell
/// saves output.
pub fn decode_file(bytes: &[u8]) -> Cow<'_, str> {
    let code_unit: fn([u8; 2]) -> u16 = match bytes {
        [0xFF, 0xFE, ..] => u16::from_le_bytes,
        [0xFE, 0xFF, ..] => u16::from_be_bytes,
        _ => return decode(bytes),
    };
    let code_units: Vec<u16> = bytes.chunks_exact(2).map(|pair| code_unit([pair[0], pair[1]])).collect();
    Cow::Owned(String::from_utf16_lossy(&code_units))
}

/// The bytes that `decode` made this text from.
pub fn encode(text: &str) -> Cow<'_, [u8]> {
    if !may_hold_escapes(text.as_bytes()) {
        return Cow::Borrowed(text.as_bytes());
    }
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match u32::from(character).checked_sub(FIRST_ESCAPE) {
            Some(byte) => bytes.push(byte as u8),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    Cow::Owned(bytes)
}

/// Decodes a path, an argument or the value of a variable.
pub fn from_os(text: impl AsRef<OsStr>) -> String {
    decode(text.as_ref().as_bytes()).into_owned()
}

/// The inverse of `from_os`.
pub fn to_os(text: &str) -> OsString {
    OsString::from_vec(encode(text).into_owned())
}

/// The inverse of `from_os`, for a path.
pub fn to_path(text: &str) -> PathBuf {
    to_os(text).into()
}

/// Reads a file so that `encode` gives back every byte of it, a byte-order mark included.
pub fn read(path: &Path) -> io::Result<String> {
    let bytes = std::fs::read(path)?;
    Ok(decode(&bytes).into_owned())
}

/// Reads a text file that a user saved, in UTF-8 or UTF-16, and leaves out its byte-order mark.
pub fn read_without_mark(path: &Path) -> io::Result<String> {
    let bytes = std::fs::read(path)?;
    let mut text = match decode_file(&bytes) {
        Cow::Owned(text) => text,
        // A build log can be large, so the buffer is reused instead of copied.
        Cow::Borrowed(_) => String::from_utf8(bytes).expect("only valid UTF-8 is borrowed"),
    };
    let mark_length = text.len() - without_mark(&text).len();
    text.drain(..mark_length);
    Ok(text)
}

/// The text without the byte-order mark that some editors put at its start.
pub fn without_mark(text: &str) -> &str {
    text.trim_start_matches(BYTE_ORDER_MARK)
}

/// Joins words into a line from which a shell would read the same words.
pub fn shell_line(words: &[String]) -> String {
    let quoted: Vec<Cow<'_, str>> = words.iter().map(|word| quote_for_shell(word)).collect();
    quoted.join(" ")
}

/// `shell_words` quotes every word with a `=`, in case it is read as an assignment. An option or a list
/// with commas cannot be one, and is easier to read without the quotes.
fn quote_for_shell(word: &str) -> Cow<'_, str> {
    let cannot_be_assignment = word.starts_with('-') || word.contains(',');
    let without_equals = word.replace('=', "");
    let is_otherwise_plain = shell_words::quote(&without_equals) == without_equals;
    if cannot_be_assignment && is_otherwise_plain {
        return Cow::Borrowed(word);
    }
    shell_words::quote(word)
}

/// The text without the terminal's escape sequences for colours.
pub fn without_colours(text: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[\d;]*[mK]").expect("valid"));
    COLOUR.replace_all(text, "")
}

/// Makes a tool's output safe to show. Colours are removed, and the replacement character stands for
/// each escaped byte and each character that XML does not allow.
pub fn printable(text: &str) -> String {
    without_colours(text)
        .chars()
        .map(|character| if is_printable(character) { character } else { char::REPLACEMENT_CHARACTER })
        .collect()
}

fn is_printable(character: char) -> bool {
    match character {
        '\n' | '\t' => true,
        '\u{fffe}' | '\u{ffff}' => false,
        _ => !character.is_control() && !is_escape(character),
    }
}

/// The last component of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn push_escaped(text: &mut String, bytes: &[u8]) {
    for &byte in bytes {
        let escape = char::from_u32(FIRST_ESCAPE + u32::from(byte));
        text.push(escape.expect("the last 256 code points are characters"));
    }
}

fn is_escape(character: char) -> bool {
    u32::from(character) >= FIRST_ESCAPE
}

/// A quick check that lets nearly all text pass without being copied.
fn may_hold_escapes(bytes: &[u8]) -> bool {
    memchr::memchr(ESCAPE_LEAD_BYTE, bytes).is_some()
}

/// The whole signature that a mangled name stands for. Any other word is returned as it is.
pub fn demangled(word: &str) -> String {
    // The demangler also reads a bare type, and so would take many a short word for one.
    if word.starts_with("_Z")
        && let Ok(symbol) = cpp_demangle::Symbol::new(word)
        && let Ok(signature) = symbol.demangle()
    {
        return signature;
    }
    word.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_bytes_as_stored_files_expect() {
        assert_eq!(decode(b"a\xE9"), "a\u{10FFE9}");
        let real_escape = "\u{10FFE9}".as_bytes();
        assert_eq!(encode(&decode(real_escape)), real_escape);
    }

    #[test]
    fn reads_a_file_the_same_however_it_was_saved() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let saved: [&[u8]; 4] = [b"ab", b"\xEF\xBB\xBFab", b"\xFF\xFEa\0b\0", b"\xFE\xFF\0a\0b"];
        for bytes in saved {
            std::fs::write(&file, bytes).unwrap();
            assert_eq!(read_without_mark(file.path()).unwrap(), "ab");
        }
    }

    #[test]
    fn quotes_only_the_words_that_need_it() {
        let words = ["A=b", "-DN=1", "arch=x,code=y", "-DS=a b"].map(String::from);
        assert_eq!(shell_line(&words), "'A=b' -DN=1 arch=x,code=y '-DS=a b'");
    }
}
