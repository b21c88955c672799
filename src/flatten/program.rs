//! The small typed language that LLVM IR is lowered to, and that C++ is printed from.
//!
//! It keeps LLVM's static single assignment, but has no aggregates: a struct or an array that is held in
//! a register becomes one value for each of its scalars.

use crate::flatten::source_line::SourceLine;

pub type ValueId = usize;
/// A position in `Function::blocks`. The entry block is 0.
pub type BlockId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    Integer(u32),
    Half,
    BrainFloat,
    Float,
    Double,
    LongDouble,
    Quad,
    Pointer,
}

/// A scalar, or a vector of scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: Option<u32>,
}

impl Type {
    pub const BOOL: Self = Self::integer(1);
    pub const BYTE: Self = Self::integer(8);
    pub const INT: Self = Self::integer(32);
    pub const POINTER: Self = Self::of(Scalar::Pointer);

    pub const fn of(scalar: Scalar) -> Self {
        Self { scalar, lanes: None }
    }

    pub const fn integer(bits: u32) -> Self {
        Self::of(Scalar::Integer(bits))
    }

    /// The type of one lane. A scalar is its own lane.
    pub fn lane(self) -> Self {
        Self::of(self.scalar)
    }

    /// The bytes that a value takes in memory, which is also its alignment.
    pub fn size(self) -> i64 {
        let lane_size = match self.scalar {
            Scalar::Integer(bits) => bits.div_ceil(8).next_power_of_two(),
            Scalar::Half | Scalar::BrainFloat => 2,
            Scalar::Float => 4,
            Scalar::Double | Scalar::Pointer => 8,
            Scalar::LongDouble | Scalar::Quad => 16,
        };
        i64::from(lane_size * self.lanes.unwrap_or(1).next_power_of_two())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Value(ValueId),
    /// Also stands for a null pointer, and for the zero that replaces an undefined value of any type.
    Integer(i128, Type),
    Real(f64, Type),
}

impl Operand {
    pub fn value(self) -> Option<ValueId> {
        match self {
            Self::Value(value) => Some(value),
            _ => None,
        }
    }
}

/// A parameter, the result of an instruction, or the address of a global or of a function.
#[derive(Clone, Debug)]
pub struct Value {
    pub ty: Type,
    /// What to call it. It need be neither unique nor a valid identifier.
    pub name: String,
}

/// How an operation reads the bits of an integer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sign {
    Signed,
    Unsigned,
    /// The result is the same either way, or the operands are not integers.
    Either,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Copy,
    /// Takes the operand at the position of the block from which control came.
    Phi(Vec<BlockId>),
    /// An arithmetic, bitwise or comparing operator, as C spells it.
    Binary(&'static str, Sign),
    Negate,
    /// Keeps the number and changes the type. The sign is that of the integer side.
    Convert(Sign),
    /// Keeps the bits and changes the type.
    Reinterpret,
    Select,
    /// The first operand, plus each further one times its scale, plus the offset, all in bytes.
    Address {
        scales: Vec<i64>,
        offset: i64,
    },
    Load {
        is_volatile: bool,
    },
    /// The operands are the address and the value.
    Store {
        is_volatile: bool,
    },
    /// A local variable in memory.
    Local(Extent),
    /// The first operand is the function.
    Call,
    Builtin(Builtin),
    /// One of CUDA's built-in variables, such as `threadIdx.x`.
    Register(String),
    Assembly(Assembly),
    /// One lane of a vector.
    Lane,
    /// A vector of the operands.
    Vector,
    /// Goes to the only successor, or to the first of two if the operand is true.
    Branch,
    /// The first successor is the default, and the others belong to these cases.
    Switch(Vec<i128>),
    Return,
    Unreachable,
}

/// A function that the compiler knows without a declaration.
#[derive(Clone, Debug, PartialEq)]
pub struct Builtin {
    pub name: String,
    /// What its first operand must point to, if that matters.
    pub pointee: Option<Type>,
    pub is_pure: bool,
}

/// An `asm` statement, in LLVM's spelling.
#[derive(Clone, Debug, PartialEq)]
pub struct Assembly {
    pub template: String,
    pub constraints: String,
    pub is_volatile: bool,
}

/// The size and alignment of an object, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    pub size: i64,
    pub alignment: i64,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub results: Vec<ValueId>,
    pub operation: Operation,
    pub operands: Vec<Operand>,
    /// The line that it comes from.
    pub line: Option<SourceLine>,
}

impl Instruction {
    /// Whether it must run even if nothing uses its results.
    pub fn has_effect(&self) -> bool {
        match &self.operation {
            Operation::Load { is_volatile } => *is_volatile,
            Operation::Builtin(builtin) => !builtin.is_pure,
            Operation::Store { .. } | Operation::Call | Operation::Assembly(_) => true,
            _ => self.ends_block(),
        }
    }

    pub fn ends_block(&self) -> bool {
        matches!(
            self.operation,
            Operation::Branch | Operation::Switch(_) | Operation::Return | Operation::Unreachable
        )
    }

    pub fn used_values(&self) -> impl Iterator<Item = ValueId> + '_ {
        self.operands.iter().filter_map(|operand| operand.value())
    }
}

/// The last instruction of a block that can be reached says how it is left. Any other block is empty.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub instructions: Vec<Instruction>,
    pub successors: Vec<BlockId>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub value: ValueId,
    /// For a struct that is passed by value. The parameter is then its address.
    pub by_value: Option<Extent>,
    /// The members that the user has named in the struct that it points to.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub bytes: std::ops::Range<i64>,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Kernel,
    /// The body of the offloaded region with this number.
    Region(usize),
    /// A function that other files can call.
    Exported,
    Internal,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub address: ValueId,
    /// The name in the object file.
    pub symbol: String,
    pub role: Role,
    /// Such as `__noinline__` and `__launch_bounds__(256)`.
    pub attributes: Vec<String>,
    pub parameters: Vec<Parameter>,
    pub is_variadic: bool,
    /// One value for each scalar that it returns. They carry only types.
    pub results: Vec<ValueId>,
    /// Empty for a function that is only declared.
    pub blocks: Vec<Block>,
    pub line: Option<SourceLine>,
}

impl Function {
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    pub fn instructions_mut(&mut self) -> impl Iterator<Item = &mut Instruction> {
        self.blocks.iter_mut().flat_map(|block| &mut block.instructions)
    }

    pub fn successors(&self) -> Vec<Vec<BlockId>> {
        self.blocks.iter().map(|block| block.successors.clone()).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Memory {
    Ordinary,
    Shared,
    Constant,
}

#[derive(Clone, Debug)]
pub enum Initializer {
    /// The variable is defined elsewhere.
    External,
    Zero,
    /// Numbers that are all of one type.
    Numbers(Vec<Operand>),
    /// A string literal, without its final zero.
    Text(Vec<u8>),
}

#[derive(Clone, Debug)]
pub struct Global {
    pub address: ValueId,
    pub memory: Memory,
    pub extent: Extent,
    /// The type of the first scalar in it.
    pub first_scalar: Type,
    pub initializer: Initializer,
    pub line: Option<SourceLine>,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub values: Vec<Value>,
    pub globals: Vec<Global>,
    pub functions: Vec<Function>,
}

impl Program {
    pub fn add_value(&mut self, ty: Type, name: &str) -> ValueId {
        self.values.push(Value { ty, name: name.to_owned() });
        self.values.len() - 1
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Value(value) => self.values[value].ty,
            Operand::Integer(_, ty) | Operand::Real(_, ty) => ty,
        }
    }

    pub fn function_at(&self, address: Operand) -> Option<&Function> {
        self.functions.iter().find(|function| Operand::Value(function.address) == address)
    }
}
