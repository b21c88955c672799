//! Headings, code and listings, in Markdown or in plain text. The user's text can never become markup.

use super::contents::File;

/// In Markdown, a file with more lines or more bytes than this is only named.
const MAX_INLINE_LINES: usize = 150;
const MAX_INLINE_BYTES: usize = 200 * MAX_INLINE_LINES;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Markdown,
    /// One text that holds every file, for a bug tracker that takes no archive.
    Plain,
}

impl Style {
    /// The heading of the whole document.
    pub fn title(self, text: &str) -> String {
        match self {
            Self::Markdown => format!("# {text}"),
            Self::Plain => underlined(text, "="),
        }
    }

    /// The heading of a section.
    pub fn heading(self, text: &str) -> String {
        match self {
            Self::Markdown => format!("## {text}"),
            Self::Plain => underlined(text, "-"),
        }
    }

    /// The name of a file in the bundle's `folder`, with its text if that can be shown.
    pub fn listing(self, folder: &str, file: &File) -> String {
        let name = self.code(&format!("{folder}/{}", file.name));
        if file.is_binary() {
            return format!(
                "Warning: {name} is a binary, as its source was not found. Another release may not read it, and it may hold paths."
            );
        }
        let lines = file.text.lines().count();
        let is_long = lines > MAX_INLINE_LINES || file.text.len() > MAX_INLINE_BYTES;
        if is_long && self == Self::Markdown {
            return format!("{name} ({lines} lines, attached).");
        }
        format!("{name}:\n\n{}", self.block(language_of(file), file.text.trim_end()))
    }

    /// A block of code. Its fence is longer than any run of backticks in the text, so the text cannot close it.
    pub fn block(self, language: &str, text: &str) -> String {
        if self == Self::Plain {
            return text.to_owned();
        }
        let fence = "`".repeat((longest_backtick_run(text) + 1).max(3));
        format!("{fence}{language}\n{text}\n{fence}")
    }

    /// Code inside a sentence.
    pub fn code(self, text: &str) -> String {
        let text = text.replace('\n', " ");
        if self == Self::Plain {
            return text;
        }
        let backticks = longest_backtick_run(&text);
        if backticks == 0 {
            return format!("`{text}`");
        }
        // The spaces keep a backtick at either end of the text apart from the fence.
        let fence = "`".repeat(backticks + 1);
        format!("{fence} {text} {fence}")
    }
}

fn underlined(text: &str, mark: &str) -> String {
    format!("{text}\n{}", mark.repeat(text.chars().count()))
}

/// The name by which Markdown's highlighters know the language of a file.
fn language_of(file: &File) -> &str {
    match file.extension() {
        "cu" | "cup" | "hip" => "cuda",
        "f" | "f90" | "cuf" => "fortran",
        "ll" => "llvm",
        same @ ("c" | "cpp" | "ptx") => same,
        _ => "text",
    }
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::Style;

    #[test]
    fn the_users_text_cannot_close_its_fence() {
        assert_eq!(Style::Markdown.block("cuda", "R\"(\n```\n)\""), "````cuda\nR\"(\n```\n)\"\n````");
        assert_eq!(Style::Markdown.code("-DX=`<b>"), "`` -DX=`<b> ``");
    }
}
