//! LLVM's types, and where their scalars lie in memory.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use crate::flatten::program::{Extent, Scalar, Type};

/// A larger aggregate is not taken apart into values.
const MAX_LEAVES: usize = 4096;

#[derive(Clone, Debug)]
pub enum Layout {
    Simple(Type),
    Array(i64, Rc<Layout>),
    /// The members with their offsets. `void` is a struct with none.
    Struct(Rc<[(i64, Layout)]>, Extent),
}

/// A scalar or a vector inside an aggregate.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub offset: i64,
    pub ty: Type,
}

impl Layout {
    fn structure(members: Vec<Self>, is_packed: bool) -> Self {
        let mut whole = Extent { size: 0, alignment: 1 };
        let mut placed = Vec::new();
        for member in members {
            let extent = member.extent();
            let alignment = if is_packed { 1 } else { extent.alignment };
            let offset = round_up(whole.size, alignment);
            whole = Extent { size: offset + extent.size, alignment: whole.alignment.max(alignment) };
            placed.push((offset, member));
        }
        whole.size = round_up(whole.size, whole.alignment);
        Self::Struct(placed.into(), whole)
    }

    pub fn extent(&self) -> Extent {
        match self {
            Self::Simple(ty) => Extent { size: ty.size(), alignment: ty.size() },
            Self::Array(length, element) => {
                let element = element.extent();
                Extent { size: length.saturating_mul(element.size), ..element }
            }
            Self::Struct(_, extent) => *extent,
        }
    }

    pub fn simple(&self) -> Result<Type> {
        match self {
            Self::Simple(ty) => Ok(*ty),
            _ => bail!("expected a scalar or a vector"),
        }
    }

    /// The offset and the type of a member or an element.
    pub fn member(&self, index: i64) -> Result<(i64, Self)> {
        match self {
            Self::Simple(ty) => Ok((index * ty.lane().size(), Self::Simple(ty.lane()))),
            Self::Array(_, element) => Ok((index * element.extent().size, (**element).clone())),
            Self::Struct(members, _) => members.get(index as usize).cloned().context("no such member"),
        }
    }

    pub fn first_scalar(&self) -> Option<Type> {
        match self {
            Self::Simple(ty) => Some(*ty),
            Self::Array(_, element) => element.first_scalar(),
            Self::Struct(members, _) => members.iter().find_map(|(_, member)| member.first_scalar()),
        }
    }

    pub fn leaves(&self) -> Result<Vec<Leaf>> {
        let mut leaves = Vec::new();
        self.collect_leaves(0, &mut leaves)?;
        Ok(leaves)
    }

    fn collect_leaves(&self, offset: i64, leaves: &mut Vec<Leaf>) -> Result<()> {
        ensure!(leaves.len() < MAX_LEAVES, "an aggregate has too many members");
        match self {
            Self::Simple(ty) => leaves.push(Leaf { offset, ty: *ty }),
            Self::Array(length, element) => {
                for index in 0..*length {
                    element.collect_leaves(offset + index * element.extent().size, leaves)?;
                }
            }
            Self::Struct(members, _) => {
                for (member_offset, member) in members.iter() {
                    member.collect_leaves(offset + member_offset, leaves)?;
                }
            }
        }
        Ok(())
    }
}

/// The named types of a module. Each is read when it is first used.
#[derive(Default)]
pub struct Types<'a> {
    definitions: FxHashMap<&'a str, &'a str>,
    known: RefCell<FxHashMap<&'a str, Layout>>,
}

impl<'a> Types<'a> {
    pub fn define(&mut self, name: &'a str, definition: &'a str) {
        self.definitions.insert(name, definition);
    }

    /// Skips the linkage, flags and attributes before a type, and reads it.
    pub fn read_next(&self, cursor: &mut Cursor<'a>) -> Result<Layout> {
        while !cursor.is_at_end() && !starts_type(cursor.peek()) {
            cursor.skip_attribute();
        }
        self.read(cursor)
    }

    pub fn read(&self, cursor: &mut Cursor<'a>) -> Result<Layout> {
        let word = cursor.take();
        if let Some(scalar) = scalar_named(word) {
            if cursor.peek() == "addrspace" {
                cursor.skip_attribute();
            }
            ensure!(!matches!(scalar, Scalar::Integer(129..)), "C++ has no type like {word}");
            return Ok(Layout::Simple(Type::of(scalar)));
        }
        match word {
            "void" | "opaque" => Ok(Layout::structure(Vec::new(), false)),
            "{" => self.read_members(cursor, false),
            "<" if cursor.eat("{") => {
                let packed = self.read_members(cursor, true)?;
                cursor.expect(">")?;
                Ok(packed)
            }
            "[" | "<" => {
                let length = cursor.number()?;
                cursor.expect("x")?;
                let element = self.read(cursor)?;
                if cursor.take() == "]" {
                    return Ok(Layout::Array(length, Rc::new(element)));
                }
                Ok(Layout::Simple(Type { lanes: Some(length as u32), ..element.simple()? }))
            }
            _ => self.named(word),
        }
    }

    fn read_members(&self, cursor: &mut Cursor<'a>, is_packed: bool) -> Result<Layout> {
        let mut members = Vec::new();
        while cursor.has_item_before("}")? {
            members.push(self.read(cursor)?);
        }
        Ok(Layout::structure(members, is_packed))
    }

    fn named(&self, name: &'a str) -> Result<Layout> {
        if let Some(layout) = self.known.borrow().get(name) {
            return Ok(layout.clone());
        }
        let definition = self.definitions.get(name).with_context(|| format!("unknown type `{name}`"))?;
        let layout = self.read(&mut Cursor::new(definition))?;
        self.known.borrow_mut().insert(name, layout.clone());
        Ok(layout)
    }
}

fn starts_type(word: &str) -> bool {
    matches!(word, "void" | "{" | "[" | "<") || word.starts_with('%') || scalar_named(word).is_some()
}

fn scalar_named(word: &str) -> Option<Scalar> {
    Some(match word {
        "half" => Scalar::Half,
        "bfloat" => Scalar::BrainFloat,
        "float" => Scalar::Float,
        "double" => Scalar::Double,
        "x86_fp80" | "ppc_fp128" => Scalar::LongDouble,
        "fp128" => Scalar::Quad,
        "ptr" => Scalar::Pointer,
        _ => Scalar::Integer(word.strip_prefix('i')?.parse().ok()?),
    })
}

fn round_up(size: i64, alignment: i64) -> i64 {
    (size + alignment - 1) / alignment * alignment
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pads_members_unless_the_struct_is_packed() {
        let mut types = Types::default();
        types.define("%inner", "<{ i8, i32 }>");
        let layout = types.read(&mut Cursor::new("{ i8, [2 x %inner], ptr addrspace(3) }")).unwrap();
        let offsets: Vec<_> = layout.leaves().unwrap().iter().map(|leaf| leaf.offset).collect();
        assert_eq!(offsets, [0, 1, 2, 6, 7, 16]);
        assert_eq!(layout.extent(), Extent { size: 24, alignment: 8 });
    }
}
