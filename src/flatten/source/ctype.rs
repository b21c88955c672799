//! The types of C++ that flattened code uses.

use std::fmt;

use crate::flatten::program::{Scalar, Type};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CType {
    Void,
    Bool,
    Integer {
        bits: u32,
        is_signed: bool,
    },
    Real(Scalar),
    Pointer(Box<CType>),
    /// A vector of gcc and clang, with its number of lanes. It is spelled by the name of a `typedef`.
    Vector(Box<CType>, u32),
    /// Any other type, by its spelling.
    Named(String),
}

impl CType {
    pub const CHAR: Self = Self::Integer { bits: 8, is_signed: true };
    pub const INT: Self = Self::Integer { bits: 32, is_signed: true };
    pub const LONG: Self = Self::Integer { bits: 64, is_signed: true };

    /// Integers are signed, and as wide as the next type of C++. Pointers point to `char`.
    pub fn of(ty: Type) -> Self {
        match (ty.scalar, ty.lanes) {
            (Scalar::Integer(1), Some(lanes)) => Self::Vector(Box::new(Self::CHAR), lanes),
            (Scalar::Pointer, Some(lanes)) => Self::Vector(Box::new(Self::LONG), lanes),
            (_, Some(lanes)) => Self::Vector(Box::new(Self::of(ty.lane())), lanes),
            (Scalar::Integer(1), None) => Self::Bool,
            (Scalar::Integer(_), None) => Self::Integer { bits: ty.size() as u32 * 8, is_signed: true },
            (Scalar::Pointer, None) => Self::CHAR.pointer(),
            (real, None) => Self::Real(real),
        }
    }

    pub fn pointer(self) -> Self {
        Self::Pointer(Box::new(self))
    }

    /// What a pointer points to, or what a vector holds.
    pub fn element(&self) -> Option<&Self> {
        match self {
            Self::Pointer(element) | Self::Vector(element, _) => Some(element),
            _ => None,
        }
    }

    pub fn size(&self) -> Option<i64> {
        match self {
            Self::Bool => Some(1),
            Self::Integer { bits, .. } => Some(i64::from(bits / 8)),
            Self::Real(scalar) => Some(Type::of(*scalar).size()),
            Self::Pointer(_) => Some(8),
            Self::Vector(lane, lanes) => Some(lane.size()? * i64::from(lanes.next_power_of_two())),
            Self::Void | Self::Named(_) => None,
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Bool | Self::Integer { .. } | Self::Real(_))
    }

    pub fn is_unsigned(&self) -> bool {
        matches!(self, Self::Integer { is_signed: false, .. })
    }

    pub fn with_sign(&self, is_signed: bool) -> Self {
        match *self {
            Self::Integer { bits, .. } => Self::Integer { bits, is_signed },
            _ => self.clone(),
        }
    }

    /// The type in which C++ computes with a value of this one.
    pub fn promoted(&self) -> Self {
        match self {
            Self::Bool | Self::Integer { bits: ..32, .. } => Self::INT,
            _ => self.clone(),
        }
    }

    /// The type followed by a declarator, such as `float *p`.
    pub fn declaring(&self, declarator: &str) -> String {
        let spelled = self.to_string();
        let space = if spelled.ends_with('*') { "" } else { " " };
        format!("{spelled}{space}{declarator}")
    }
}

impl fmt::Display for CType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Void => "void",
            Self::Bool => "bool",
            Self::Integer { bits: 32, is_signed: false } => "unsigned",
            Self::Integer { is_signed: false, .. } => {
                return write!(formatter, "unsigned {}", self.with_sign(true));
            }
            Self::Integer { bits: 8, .. } => "char",
            Self::Integer { bits: 16, .. } => "short",
            Self::Integer { bits: 32, .. } => "int",
            Self::Integer { bits: 64, .. } => "long",
            Self::Integer { .. } => "__int128",
            Self::Real(Scalar::Half) => "_Float16",
            Self::Real(Scalar::BrainFloat) => "__bf16",
            Self::Real(Scalar::Float) => "float",
            Self::Real(Scalar::LongDouble) => "long double",
            Self::Real(Scalar::Quad) => "__float128",
            Self::Real(_) => "double",
            Self::Pointer(pointee) => return formatter.write_str(&pointee.declaring("*")),
            Self::Vector(lane, lanes) => {
                return write!(
                    formatter,
                    "{}_x{lanes}",
                    lane.to_string().replace(' ', "_").trim_start_matches('_')
                );
            }
            Self::Named(spelling) => spelling,
        })
    }
}
