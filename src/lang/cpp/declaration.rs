//! One declaration at namespace or class level, and how to find its parts.

use ustr::Ustr;

use super::keywords;
use crate::lang::{Kind, Span, Syntax, TokenId};

pub type DeclarationId = usize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    Namespace,
    NamespaceAlias,
    /// `extern "C" { ... }`
    Linkage,
    Class,
    Enum,
    Function,
    Variable,
    /// `typedef`, or `using` with `=`.
    Alias,
    Using,
    UsingNamespace,
    /// An explicit instantiation.
    Instantiation,
    Access,
    Directive,
    #[default]
    Other,
}

/// Brackets are given by the position of their opener.
#[derive(Clone, Debug, Default)]
pub struct Declaration {
    pub form: Form,
    pub span: Span,
    pub parent: Option<DeclarationId>,
    /// The declarations directly inside.
    pub children: Vec<DeclarationId>,
    /// The innermost template parameter list.
    pub template: Option<usize>,
    /// Where the text after the template headers starts.
    pub head: usize,
    /// For an operator, the position of the word `operator`.
    pub name: Option<usize>,
    /// Enumerators and further declarators, in order.
    pub other_names: Vec<usize>,
    pub parameters: Option<usize>,
    /// The colon before base classes or member initialisers.
    pub colon: Option<usize>,
    pub equals: Option<usize>,
    pub body: Option<usize>,
}

impl Declaration {
    /// The name to look it up by. An operator goes by its symbol.
    pub fn key(&self, syntax: &Syntax) -> Option<Ustr> {
        let name = self.name?;
        let is_operator = syntax.at(name) == "operator" && name + 1 < syntax.len();
        Some(syntax.text(name + usize::from(is_operator)))
    }

    /// The token by which the declaration is recognised after edits.
    pub fn mark(&self, syntax: &Syntax) -> TokenId {
        syntax.tokens[self.name.unwrap_or(self.span.start)].id
    }

    pub fn names(&self) -> impl Iterator<Item = usize> + '_ {
        self.name.into_iter().chain(self.other_names.iter().copied())
    }

    pub fn has_name_at(&self, at: usize) -> bool {
        self.name == Some(at) || self.other_names.binary_search(&at).is_ok()
    }

    /// Whether a word stands outside every bracket, before the body or initialiser.
    pub fn says(&self, syntax: &Syntax, word: &str) -> bool {
        let end = self.body.or(self.equals).unwrap_or(self.span.end);
        syntax.find(self.head..end, word).is_some()
    }

    pub fn is_scope(&self) -> bool {
        matches!(self.form, Form::Namespace | Form::Linkage)
    }

    pub fn is_kernel(&self, syntax: &Syntax) -> bool {
        self.form == Form::Function && self.says(syntax, "__global__")
    }

    pub fn runs_on_device(&self, syntax: &Syntax) -> bool {
        self.says(syntax, "__device__") || self.says(syntax, "__global__")
    }

    /// The template arguments after the name of a specialisation.
    pub fn specialises(&self, syntax: &Syntax) -> Option<usize> {
        self.name.map(|name| name + 1).filter(|&open| syntax.opens(open, "<"))
    }

    /// The `a::B<T>::` before the name; empty if there is none.
    pub fn qualifier(&self, syntax: &Syntax) -> Span {
        let Some(name) = self.name else { return 0..0 };
        let end = if syntax.before(name) == "~" { name - 1 } else { name };
        syntax.name_start(end)..end
    }

    /// The type before the name, without the specifiers around it. A constructor has none.
    pub fn leading_type(&self, syntax: &Syntax) -> Option<Span> {
        self.name?;
        leading_type(syntax, self.head..self.qualifier(syntax).start)
    }

    /// The type after `->`.
    pub fn trailing_type(&self, syntax: &Syntax) -> Option<Span> {
        let end = self.body.or(self.equals).unwrap_or(self.span.end - 1);
        let arrow = syntax.find(syntax.skip(self.parameters?)..self.colon.unwrap_or(end), "->")?;
        Some(arrow + 1..end)
    }

    pub fn deduces_result(&self, syntax: &Syntax) -> bool {
        let says_auto = |span: Span| syntax.mentions(span, "auto");
        self.trailing_type(syntax).or_else(|| self.leading_type(syntax)).is_some_and(says_auto)
    }

    pub fn returns_value(&self, syntax: &Syntax) -> bool {
        match self.trailing_type(syntax).or_else(|| self.leading_type(syntax)) {
            Some(span) => span.len() > 1 || syntax.at(span.start) != "void",
            None => self.name.is_some_and(|name| syntax.at(name) == "operator"),
        }
    }

    /// The declaration's tokens without those of the declarations inside it.
    pub fn own_spans(&self, syntax: &Syntax) -> [Span; 2] {
        match self.body.filter(|_| !self.children.is_empty()) {
            Some(open) => [self.span.start..open + 1, syntax.inside(open).end..self.span.end],
            None => [self.span.clone(), 0..0],
        }
    }
}

/// The part of `prefix` from its first to its last token that is no specifier or attribute.
pub fn leading_type(syntax: &Syntax, prefix: Span) -> Option<Span> {
    let mut parts = syntax.top_level(prefix).filter(|&at| {
        let word = syntax.at(at);
        !(keywords::is_specifier(word)
            || keywords::is_annotation(word)
            || matches!(word, "typedef" | "[")
            || matches!(syntax.kind(at), Some(Kind::Quoted | Kind::Directive))
            || (word == "(" && !keywords::is_type_of(syntax.before(at))))
    });
    let first = parts.next()?;
    Some(first..syntax.skip(parts.last().unwrap_or(first)))
}
