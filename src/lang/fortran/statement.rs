//! Tells what one Fortran statement is. No word is reserved, so its shape must be read too: `end = 1`
//! is an assignment.

use super::source_form::CONDITIONAL_SENTINELS;
use crate::lang::{Kind, Span, Syntax};

const TYPES: [&str; 9] =
    ["integer", "real", "double", "doubleprecision", "complex", "logical", "character", "type", "class"];

/// The words other than types that can come before `subroutine` or `function`.
const PROCEDURE_PREFIXES: [&str; 7] =
    ["pure", "impure", "elemental", "recursive", "module", "attributes", "precision"];

/// The first words of statements that only say something about the names that they list.
#[rustfmt::skip]
const LISTS: [&str; 22] = [
    "use", "public", "private", "external", "intrinsic", "import", "save", "dimension", "allocatable",
    "pointer", "target", "optional", "value", "intent", "volatile", "protected", "common", "namelist",
    "module", "procedure", "final", "generic",
];

const OTHER_SPECIFICATIONS: [&str; 7] =
    ["implicit", "parameter", "data", "equivalence", "sequence", "include", "format"];

/// What can follow `end` in a statement that closes a block. The empty word is for a bare `end`.
#[rustfmt::skip]
const ENDABLE: [&str; 18] = [
    "", "program", "module", "submodule", "subroutine", "function", "procedure", "interface", "type", "do",
    "if", "select", "associate", "block", "where", "forall", "critical", "enum",
];

/// What a statement does, or what kind of block it opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Module,
    /// A subroutine, a function or the main program.
    Procedure,
    /// A derived type, an interface or an enumeration.
    Definition,
    /// `do`, `if` and the like, or the statements between a directive and its `end` directive.
    Construct,
    /// Gives names a type.
    Declaration,
    /// Says something about the names that it lists, as `use` and `public` do.
    List,
    /// Any other statement that is not executed, such as `implicit`.
    Specification,
    /// `contains`, `else` or `case`.
    Divider,
    Directive,
    /// An assignment, a call or another statement that is executed.
    Action,
}

/// One statement, from its first word to the end of its line.
pub struct Statement<'a> {
    syntax: &'a Syntax,
    /// The position of the first word, after any label and construct name.
    pub start: usize,
    end: usize,
}

impl<'a> Statement<'a> {
    pub fn on(syntax: &'a Syntax, line: &Span) -> Self {
        let mut start = line.start;
        if CONDITIONAL_SENTINELS.contains(&syntax.at(start)) {
            start += 1;
        }
        let has_label = syntax.kind(start) == Some(Kind::Number);
        if has_label {
            start += 1;
        }
        let has_construct_name = syntax.is_name(start) && syntax.at(start + 1) == ":";
        if has_construct_name {
            start += 2;
        }
        Self { syntax, start: start.min(line.end - 1), end: line.end }
    }

    /// Whether it closes a block, as `end`, `end do` and `enddo` do.
    pub fn is_end(&self) -> bool {
        let Some(attached) = self.word(0).strip_prefix("end") else { return false };
        let closed = if attached.is_empty() { self.word(1) } else { attached };
        ENDABLE.contains(&closed) && !self.has("=")
    }

    /// Its role, and the position of the name of the block that it opens, if there is one.
    pub fn classify(&self, in_interface: bool) -> (Role, Option<usize>) {
        if let Some(name) = self.procedure_name() {
            return (Role::Procedure, Some(name));
        }
        if matches!(self.syntax.kind(self.start), Some(Kind::Keyword | Kind::Directive)) {
            return (Role::Directive, None);
        }
        let last = self.end - 1;
        match (self.word(0), self.word(1)) {
            // The head of a loop holds a `=`, so it is recognised before assignments are.
            ("do", next) if next != "=" && (next != "(" || self.is_word_and_parentheses()) => {
                (Role::Construct, None)
            }
            ("if", "(") if self.syntax.at(last) == "then" => (Role::Construct, None),
            _ if self.is_assignment() => (Role::Action, None),
            ("program", _) | ("block", "data") => (Role::Procedure, self.name_at(last)),
            // In an interface, `module procedure` only lists names. Elsewhere it opens a body.
            ("module", "procedure") if !in_interface => (Role::Procedure, self.name_at(self.start + 2)),
            ("module", next) if next != "procedure" => (Role::Module, self.name_at(self.start + 1)),
            ("submodule", _) => (Role::Module, self.name_at(last)),
            ("interface", _) if last == self.start + 1 => (Role::Definition, self.name_at(last)),
            ("interface" | "abstract" | "enum", _) => (Role::Definition, None),
            ("type" | "class", "is" | "default") => (Role::Divider, None),
            ("contains" | "else" | "elseif" | "elsewhere" | "case" | "rank", _) => (Role::Divider, None),
            ("type", next) if next != "(" => {
                let before_name = self.syntax.find(self.start..self.end, "::").unwrap_or(self.start);
                (Role::Definition, self.name_at(before_name + 1))
            }
            ("select" | "selectcase" | "selecttype" | "associate" | "block" | "critical", _) => {
                (Role::Construct, None)
            }
            ("where" | "forall", _) if self.is_word_and_parentheses() => (Role::Construct, None),
            (first, _) if TYPES.contains(&first) || first == "enumerator" => (Role::Declaration, None),
            (first, _) if LISTS.contains(&first) => (Role::List, None),
            (first, _) if OTHER_SPECIFICATIONS.contains(&first) => (Role::Specification, None),
            _ => (Role::Action, None),
        }
    }

    /// The comma-separated entities of a declaration or a list.
    pub fn entity_list(&self) -> Span {
        let is_colon = |&at: &usize| matches!(self.syntax.at(at), "::" | ":");
        let list_start = match self.syntax.top_level(self.start..self.end).filter(is_colon).last() {
            Some(colon) => colon + 1,
            None => self.after_type(),
        };
        list_start.min(self.end)..self.end
    }

    /// The position after a type such as `double precision`, `real*8` or `real(8)`.
    fn after_type(&self) -> usize {
        let syntax = self.syntax;
        let mut at = self.start + 1;
        if matches!(syntax.at(at), "precision" | "procedure") {
            at += 1;
        }
        if syntax.at(at) == "*" {
            at += 1;
        }
        if syntax.is_name(at) { at } else { syntax.skip(at) }
    }

    /// The name of the subroutine or function that the statement opens.
    fn procedure_name(&self) -> Option<usize> {
        let syntax = self.syntax;
        let is_prefix = |at: usize| {
            !syntax.is_name(at)
                || PROCEDURE_PREFIXES.contains(&syntax.at(at))
                || TYPES.contains(&syntax.at(at))
        };
        let keyword = syntax.top_level(self.start..self.end).find(|&at| !is_prefix(at))?;
        match syntax.at(keyword) {
            "subroutine" | "function" => self.name_at(keyword + 1),
            _ => None,
        }
    }

    /// A declaration with a value and a `use` that renames also hold `=` or `=>`, but assign nothing.
    fn is_assignment(&self) -> bool {
        if !self.has("=") && !self.has("=>") {
            return false;
        }
        let declares_a_name = TYPES.contains(&self.word(0)) && self.syntax.is_name(self.start + 1);
        !declares_a_name && !self.has("::") && self.word(0) != "use"
    }

    /// Whether the statement is only a word and one pair of parentheses, as in `where (a > 0)`.
    fn is_word_and_parentheses(&self) -> bool {
        self.word(1) == "(" && self.syntax.skip(self.start + 1) == self.end
    }

    /// The text of the token with this index in the statement, or an empty string past its end.
    fn word(&self, index: usize) -> &'static str {
        let at = self.start + index;
        if at < self.end { self.syntax.at(at) } else { "" }
    }

    fn name_at(&self, at: usize) -> Option<usize> {
        if at < self.end && self.syntax.is_name(at) { Some(at) } else { None }
    }

    /// Whether a token stands outside all parentheses.
    fn has(&self, text: &str) -> bool {
        self.syntax.find(self.start..self.end, text).is_some()
    }
}
