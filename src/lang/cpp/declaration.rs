//! One declaration in a namespace or a class, and how to find its parts.

use ustr::Ustr;

use super::keywords;
use crate::lang::{Kind, Span, Syntax, TokenId};

/// The index of a declaration in its outline.
pub type DeclarationId = usize;

/// What is declared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    Namespace,
    NamespaceAlias,
    /// `extern "C" { ... }`
    Linkage,
    /// A class, a struct or a union.
    Class,
    Enum,
    Function,
    Variable,
    /// `typedef`, or `using` with `=`.
    Alias,
    /// `using a::b;`
    Using,
    UsingNamespace,
    /// An explicit instantiation.
    Instantiation,
    /// `public:` and the like.
    Access,
    /// A line for the preprocessor, such as a `#pragma`.
    Directive,
    #[default]
    Other,
}

/// The parts of a declaration, as positions of tokens. A bracketed part is given by its opener.
#[derive(Clone, Debug, Default)]
pub struct Declaration {
    pub form: Form,
    pub span: Span,
    pub parent: Option<DeclarationId>,
    /// The declarations directly inside it.
    pub children: Vec<DeclarationId>,
    /// The innermost template parameter list.
    pub template: Option<usize>,
    /// Where the text after the template headers starts.
    pub head: usize,
    /// The last part of the declared name. For an operator, it is the word `operator`.
    pub name: Option<usize>,
    /// Enumerators and further declarators, in order.
    pub other_names: Vec<usize>,
    pub parameters: Option<usize>,
    /// The colon before base classes or member initialisers.
    pub colon: Option<usize>,
    /// The first `=`.
    pub equals: Option<usize>,
    pub body: Option<usize>,
}

impl Declaration {
    /// The name to look it up by. For an operator, that is its symbol.
    pub fn key(&self, syntax: &Syntax) -> Option<Ustr> {
        let name = self.name?;
        if self.is_operator(syntax) && name + 1 < syntax.len() {
            return Some(syntax.text(name + 1));
        }
        Some(syntax.text(name))
    }

    /// The token by which the declaration is recognised after edits: its name, or else its first token.
    pub fn mark(&self, syntax: &Syntax) -> TokenId {
        syntax.tokens[self.name.unwrap_or(self.span.start)].id
    }

    /// The positions of all the names that it declares.
    pub fn names(&self) -> impl Iterator<Item = usize> + '_ {
        self.name.into_iter().chain(self.other_names.iter().copied())
    }

    pub fn has_name_at(&self, at: usize) -> bool {
        self.name == Some(at) || self.other_names.binary_search(&at).is_ok()
    }

    /// Whether it has a word such as `static` outside every bracket, before its body or initialiser.
    pub fn says(&self, syntax: &Syntax, word: &str) -> bool {
        let end = self.body.or(self.equals).unwrap_or(self.span.end);
        syntax.find(self.head..end, word).is_some()
    }

    pub fn says_any(&self, syntax: &Syntax, words: &[&str]) -> bool {
        words.iter().any(|word| self.says(syntax, word))
    }

    /// Whether it is a namespace or a linkage block, which only hold other declarations.
    pub fn is_scope(&self) -> bool {
        matches!(self.form, Form::Namespace | Form::Linkage)
    }

    pub fn is_operator(&self, syntax: &Syntax) -> bool {
        self.name.is_some_and(|name| syntax.at(name) == "operator")
    }

    pub fn is_kernel(&self, syntax: &Syntax) -> bool {
        self.form == Form::Function && self.says(syntax, "__global__")
    }

    /// Whether it is the definition of `main`.
    pub fn is_main(&self, syntax: &Syntax) -> bool {
        let is_global_definition = self.parent.is_none() && self.body.is_some();
        self.form == Form::Function
            && is_global_definition
            && self.name.is_some_and(|name| syntax.at(name) == "main")
    }

    pub fn runs_on_device(&self, syntax: &Syntax) -> bool {
        self.says_any(syntax, &["__device__", "__global__"])
    }

    /// The template arguments after the name of a specialisation.
    pub fn specialises(&self, syntax: &Syntax) -> Option<usize> {
        self.name.map(|name| name + 1).filter(|&open| syntax.opens(open, "<"))
    }

    /// The `a::B<T>::` before the name. It is empty if the name is not qualified.
    pub fn qualifier(&self, syntax: &Syntax) -> Span {
        let Some(name) = self.name else { return 0..0 };
        let end = if syntax.before(name) == "~" { name - 1 } else { name };
        syntax.name_start(end)..end
    }

    /// The `a::b;` of `using namespace a::b;`.
    pub fn used_namespace(&self) -> Span {
        self.head + 2..self.span.end
    }

    /// The type before the name, without the specifiers around it. A constructor has none.
    pub fn leading_type(&self, syntax: &Syntax) -> Option<Span> {
        self.name?;
        leading_type(syntax, self.head..self.qualifier(syntax).start)
    }

    /// The result type after `->`.
    pub fn trailing_type(&self, syntax: &Syntax) -> Option<Span> {
        let after_parameters = syntax.skip(self.parameters?);
        let end = self.body.or(self.equals).unwrap_or(self.span.end - 1);
        let arrow = syntax.find(after_parameters..self.colon.unwrap_or(end), "->")?;
        Some(arrow + 1..end)
    }

    /// Whether the compiler works out the result type from the body.
    pub fn deduces_result(&self, syntax: &Syntax) -> bool {
        self.result_type(syntax).is_some_and(|result| syntax.mentions(result, "auto"))
    }

    pub fn returns_value(&self, syntax: &Syntax) -> bool {
        match self.result_type(syntax) {
            Some(result) => result.len() > 1 || syntax.at(result.start) != "void",
            // A conversion operator has no result type before its name, but returns a value.
            None => self.is_operator(syntax),
        }
    }

    /// The declaration's tokens without those of the declarations inside it: those before, and those after.
    pub fn own_spans(&self, syntax: &Syntax) -> [Span; 2] {
        match self.body {
            Some(open) if !self.children.is_empty() => {
                [self.span.start..open + 1, syntax.inside(open).end..self.span.end]
            }
            _ => [self.span.clone(), 0..0],
        }
    }

    fn result_type(&self, syntax: &Syntax) -> Option<Span> {
        self.trailing_type(syntax).or_else(|| self.leading_type(syntax))
    }
}

/// The type within the tokens before a name: from the first to the last that is no specifier or attribute.
pub fn leading_type(syntax: &Syntax, prefix: Span) -> Option<Span> {
    let mut parts = syntax.top_level(prefix).filter(|&at| is_part_of_type(syntax, at));
    let first = parts.next()?;
    let last = parts.last().unwrap_or(first);
    Some(first..syntax.skip(last))
}

fn is_part_of_type(syntax: &Syntax, at: usize) -> bool {
    match syntax.at(at) {
        "typedef" | "[" => false,
        // Other parentheses than those of `decltype` belong to an attribute.
        "(" => keywords::is_type_of(syntax.before(at)),
        word if keywords::is_specifier(word) || keywords::is_annotation(word) => false,
        _ => !matches!(syntax.kind(at), Some(Kind::Quoted | Kind::Directive)),
    }
}
