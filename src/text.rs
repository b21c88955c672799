//! Carries any bytes through `str` and back, as sources and paths are not always UTF-8.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// The last 256 code points of Unicode, all for private use, stand for raw bytes.
const RAW_BYTES: u32 = 0x10_FF00;

pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = std::str::from_utf8(bytes)
        && !may_hold_stand_ins(bytes)
    {
        return Cow::Borrowed(text);
    }
    let stand_in = |byte: u8| char::from_u32(RAW_BYTES + u32::from(byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if u32::from(character) >= RAW_BYTES {
                text.extend(character.to_string().bytes().filter_map(stand_in));
            } else {
                text.push(character);
            }
        }
        text.extend(chunk.invalid().iter().copied().filter_map(stand_in));
    }
    Cow::Owned(text)
}

/// The same, or UTF-16 after its byte-order mark, as PowerShell saves output.
pub fn decode_file(bytes: &[u8]) -> Cow<'_, str> {
    let read: fn([u8; 2]) -> u16 = match bytes {
        [0xFF, 0xFE, ..] => u16::from_le_bytes,
        [0xFE, 0xFF, ..] => u16::from_be_bytes,
        _ => return decode(bytes),
    };
    String::from_utf16_lossy(&bytes.chunks_exact(2).map(|it| read([it[0], it[1]])).collect::<Vec<_>>()).into()
}

pub fn encode(text: &str) -> Cow<'_, [u8]> {
    if !may_hold_stand_ins(text.as_bytes()) {
        return Cow::Borrowed(text.as_bytes());
    }
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match u32::from(character).checked_sub(RAW_BYTES) {
            Some(byte) => bytes.push(byte as u8),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    Cow::Owned(bytes)
}

pub fn from_os(text: impl AsRef<OsStr>) -> String {
    decode(text.as_ref().as_bytes()).into_owned()
}

pub fn to_os(text: &str) -> OsString {
    OsString::from_vec(encode(text).into_owned())
}

pub fn to_path(text: &str) -> PathBuf {
    to_os(text).into()
}

pub fn read(path: &Path) -> std::io::Result<String> {
    Ok(decode(&std::fs::read(path)?).into_owned())
}

/// Words as a shell would read them back. A `=` after the first word needs no quotes.
pub fn shell_line(words: &[String]) -> String {
    let is_plain = |word: &str| word.starts_with('-') || word.contains(',');
    let quote = |word: &String| match shell_words::quote(&word.replace('=', "")) {
        Cow::Borrowed(_) if is_plain(word) => word.clone(),
        _ => shell_words::quote(word).into_owned(),
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

pub fn without_colours(text: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[\d;]*[mK]").expect("valid"));
    COLOUR.replace_all(text, "")
}

/// Without colours, and with a mark for each raw byte and each character that XML does not allow.
pub fn printable(text: &str) -> String {
    let is_allowed = |it: char| {
        (!it.is_control() || matches!(it, '\n' | '\t'))
            && !matches!(it, '\u{fffe}' | '\u{ffff}')
            && u32::from(it) < RAW_BYTES
    };
    without_colours(text).chars().map(|it| if is_allowed(it) { it } else { '\u{fffd}' }).collect()
}

/// The last component of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn may_hold_stand_ins(bytes: &[u8]) -> bool {
    memchr::memchr(0xF4, bytes).is_some()
}
