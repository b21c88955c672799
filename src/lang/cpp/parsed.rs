//! Tokens together with their declarations: what the analyses of C++ start from.

use std::ops::Deref;
use std::sync::OnceLock;

use ustr::{Ustr, UstrMap};

use super::{Declaration, DeclarationId, Form, Outline};
use crate::lang::{Syntax, Zone};

/// The tokens of a file and its outline. It has the methods of `Syntax` too.
pub struct Parsed {
    pub outline: Outline,
    syntax: Syntax,
    declarations_by_name: OnceLock<UstrMap<Vec<DeclarationId>>>,
}

impl Parsed {
    pub fn new(syntax: Syntax, outline: Outline) -> Self {
        Self { outline, syntax, declarations_by_name: OnceLock::new() }
    }

    pub fn declaration(&self, id: DeclarationId) -> &Declaration {
        &self.outline.declarations[id]
    }

    /// The innermost declaration around a position.
    pub fn owner(&self, at: usize) -> Option<&Declaration> {
        self.outline.owner(at).map(|id| self.declaration(id))
    }

    /// The namespace, linkage block or class that holds a declaration.
    pub fn parent(&self, declaration: &Declaration) -> Option<&Declaration> {
        declaration.parent.map(|id| self.declaration(id))
    }

    /// The class in whose body a declaration stands.
    pub fn enclosing_class(&self, declaration: &Declaration) -> Option<DeclarationId> {
        declaration.parent.filter(|&parent| self.declaration(parent).form == Form::Class)
    }

    /// The declarations, at any depth, that have this name.
    pub fn declarations_of(&self, name: Ustr) -> impl ExactSizeIterator<Item = &Declaration> {
        let index = self.declarations_by_name.get_or_init(|| self.index_declarations());
        let ids: &[DeclarationId] = index.get(&name).map_or(&[], Vec::as_slice);
        ids.iter().map(|&id| self.declaration(id))
    }

    pub fn is_prelude(&self, at: usize) -> bool {
        self.tokens.get(at).is_some_and(|token| token.zone == Zone::Prelude)
    }

    /// Whether the declaration, or one around it, has template parameters.
    pub fn is_in_template(&self, declaration: &Declaration) -> bool {
        let mut scopes = std::iter::successors(Some(declaration), |inner| self.parent(inner));
        scopes.any(|scope| scope.template.is_some_and(|open| !self.inside(open).is_empty()))
    }

    /// Whose text a declaration is, judged by its first token.
    pub fn zone_of(&self, declaration: &Declaration) -> Zone {
        self.tokens[declaration.span.start].zone
    }

    fn index_declarations(&self) -> UstrMap<Vec<DeclarationId>> {
        let mut index = UstrMap::<Vec<DeclarationId>>::default();
        for (id, declaration) in self.outline.declarations.iter().enumerate() {
            if let Some(at) = declaration.name
                && self.is_name(at)
                && declaration.span.contains(&at)
            {
                index.entry(self.text(at)).or_default().push(id);
            }
        }
        index
    }
}

impl Deref for Parsed {
    type Target = Syntax;

    fn deref(&self) -> &Syntax {
        &self.syntax
    }
}
