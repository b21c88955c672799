//! Looks up source lines and the user's names in a module's debug metadata.

use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use crate::flatten::program::Field;

/// Members that lie deeper in a struct than this are not looked at.
const MAX_NESTING: usize = 8;

pub struct DebugInfo<'a> {
    /// The text of each node, by its name, such as `!12`.
    nodes: FxHashMap<&'a str, &'a str>,
    is_own_line: &'a dyn Fn(usize) -> bool,
}

impl<'a> DebugInfo<'a> {
    pub fn new(is_own_line: &'a dyn Fn(usize) -> bool) -> Self {
        Self { nodes: FxHashMap::default(), is_own_line }
    }

    pub fn define(&mut self, node: &'a str, text: &'a str) {
        self.nodes.insert(node, text);
    }

    /// The line of a node, if that is the user's. For code of a library, the user's line it was inlined at.
    pub fn own_line(&self, node: &str) -> Option<usize> {
        let mut node = self.attribute(node, "var").unwrap_or(node);
        loop {
            let line = self.attribute(node, "line").and_then(|line| line.parse().ok());
            if line.is_some_and(self.is_own_line) {
                return line;
            }
            node = self.attribute(node, "inlinedAt")?;
        }
    }

    /// The name of a function, a variable or a member.
    pub fn name(&self, node: &str) -> Option<&'a str> {
        let node = self.attribute(node, "var").unwrap_or(node);
        Some(self.attribute(node, "name")?.trim_matches('"'))
    }

    /// The members that the user has declared in a variable, or in what it refers to. Outer ones come first.
    pub fn own_fields(&self, variable: &str) -> Vec<Field> {
        let mut fields = Vec::new();
        if let Some(ty) = self.attribute(variable, "type") {
            self.collect_fields(ty, 0, 0, &mut fields);
        }
        fields
    }

    fn collect_fields(&self, mut ty: &'a str, start: i64, depth: usize, fields: &mut Vec<Field>) {
        while self.attribute(ty, "elements").is_none() {
            let tag = self.attribute(ty, "tag").unwrap_or_default();
            let leaves_the_object = depth > 0 && (tag.contains("pointer") || tag.contains("reference"));
            match self.attribute(ty, "baseType") {
                Some(base) if !leaves_the_object => ty = base,
                _ => return,
            }
        }
        let list = self.attribute(ty, "elements").and_then(|list| self.nodes.get(list));
        for member in list.map_or("", |list| list.trim_start_matches("!{").trim_end_matches('}')).split(", ")
        {
            let is_data =
                matches!(self.attribute(member, "tag"), Some("DW_TAG_member" | "DW_TAG_inheritance"));
            if !is_data {
                continue;
            }
            let bytes =
                |key| self.attribute(member, key).and_then(|bits| bits.parse().ok()).unwrap_or(0_i64) / 8;
            let offset = start + bytes("offset");
            if let (Some(name), Some(_)) = (self.name(member), self.own_line(member)) {
                fields.push(Field { bytes: offset..offset + bytes("size"), name: name.to_owned() });
            }
            if let Some(inner) = self.attribute(member, "baseType")
                && depth < MAX_NESTING
            {
                self.collect_fields(inner, offset, depth + 1, fields);
            }
        }
    }

    fn attribute(&self, node: &str, key: &str) -> Option<&'a str> {
        let mut cursor = Cursor::new(self.nodes.get(node)?);
        while !cursor.is_at_end() {
            if cursor.take() == key && cursor.eat(":") {
                return Some(cursor.take());
            }
        }
        None
    }
}
