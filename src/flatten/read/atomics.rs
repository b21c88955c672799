//! Lowers atomic instructions to the built-in functions of gcc and clang.

use anyhow::Result;

use super::builder::Builder;
use super::cursor::Cursor;
use crate::flatten::program::{Builtin, Operand, Operation, Scalar, Sign, Type};

impl<'a> Builder<'a, '_> {
    pub fn atomic(&mut self, opcode: &str, cursor: &mut Cursor<'a>) -> Result<Vec<Operand>> {
        cursor.eat("volatile");
        let order = memory_order(cursor.clone());
        match opcode {
            "load" => {
                let ty = self.module.types.read(cursor)?.simple()?;
                let address = self.simple(cursor)?;
                Ok(self.emit(&[ty], builtin("__atomic_load_n", ty), &[address, order]))
            }
            "store" => {
                let value = self.simple(cursor)?;
                let address = self.simple(cursor)?;
                Ok(self.emit(&[], builtin("__atomic_store_n", self.type_of(value)), &[address, value, order]))
            }
            "cmpxchg" => {
                let operands = [self.simple(cursor)?, self.simple(cursor)?, self.simple(cursor)?];
                let ty = self.type_of(operands[1]);
                let old = self.compute(ty, builtin("__sync_val_compare_and_swap", ty), &operands);
                Ok(vec![old, self.binary(old, "==", Sign::Either, operands[1])])
            }
            "atomicrmw" => {
                let update = cursor.take();
                let address = self.simple(cursor)?;
                let value = self.simple(cursor)?;
                let ty = self.type_of(value);
                let name = match (update, ty.scalar) {
                    ("xchg", _) => "__atomic_exchange_n".to_owned(),
                    (_, Scalar::Integer(_)) => format!("__atomic_fetch_{}", update.trim_start_matches('u')),
                    _ => format!("__atomic_fetch_{}", update.trim_start_matches('f')),
                };
                Ok(self.emit(&[ty], builtin(&name, ty), &[address, value, order]))
            }
            _ => {
                let fence =
                    Builtin { name: "__atomic_thread_fence".to_owned(), pointee: None, is_pure: false };
                Ok(self.emit(&[], Operation::Builtin(fence), &[order]))
            }
        }
    }
}

fn builtin(name: &str, pointee: Type) -> Operation {
    Operation::Builtin(Builtin { name: name.to_owned(), pointee: Some(pointee), is_pure: false })
}

/// The value of the `__ATOMIC_` macro for the first ordering in the line. Preprocessed text has no macros.
fn memory_order(mut cursor: Cursor) -> Operand {
    let order = loop {
        match cursor.take() {
            "" | "monotonic" | "unordered" => break 0,
            "acquire" => break 2,
            "release" => break 3,
            "acq_rel" => break 4,
            "seq_cst" => break 5,
            _ => {}
        }
    };
    Operand::Integer(order, Type::INT)
}
