//! Writes addresses in bytes as typed pointers and subscripts.

use super::scope::Scope;
use crate::flatten::program::Operand;

use crate::flatten::source::{CType, Expression, Shape};

impl Scope<'_> {
    /// The first operand plus the others times their scales, in whole elements if they all divide.
    pub fn address(&self, operands: &[Operand], scales: &[i64], offset: i64) -> Expression {
        let base = self.operand(operands[0]);
        let wanted = base.ty.clone();
        let divides = |size: i64| scales.iter().chain([&offset]).all(|bytes| bytes % size == 0);

        let (base, unit) = match base.ty.element().and_then(CType::size) {
            Some(size) if divides(size) && base.as_integer().is_none() => (base, size),
            _ => (Expression::new(Shape::Cast(Box::new(base)), CType::CHAR.pointer()), 1),
        };
        let mut terms = Vec::new();
        for (&index, scale) in operands[1..].iter().zip(scales) {
            let index = without_change_of_sign(self.operand(index).unwidened());
            let factor = Expression::integer((scale / unit).into());
            terms.push(if *scale == unit { index } else { in_wider_type(index, "*", factor) });
        }
        if offset != 0 || terms.is_empty() {
            terms.push(Expression::integer((offset / unit).into()));
        }
        let first = terms.remove(0);
        let index = terms.into_iter().fold(first, |sum, term| in_wider_type(sum, "+", term));
        let ty = base.ty.clone();
        Expression::new(Shape::Binary("+", Box::new([base, index])), ty).to(&wanted)
    }

    /// The object of type `ty` at an address, to read or to assign. Its sign may differ from that of `ty`.
    pub fn object_at(&self, address: Operand, ty: &CType, is_volatile: bool) -> Expression {
        let pointer = self.operand(address);
        let ty = ty.with_sign(true);
        if is_volatile {
            let qualified = CType::Named(ty.declaring("volatile")).pointer();
            return Expression { ty, ..cast(pointer, qualified).dereferenced() };
        }
        let holds_pointers = |ty: &CType| matches!(ty, CType::Pointer(_));
        let fits = pointer
            .ty
            .element()
            .is_some_and(|element| *element == ty || (holds_pointers(element) && holds_pointers(&ty)));
        if fits && pointer.as_integer().is_none() {
            pointer.dereferenced()
        } else {
            cast(pointer, ty.pointer()).dereferenced()
        }
    }
}

/// The optimiser makes an index unsigned once it knows that it is not negative, and CUDA's own indexes are small.
fn without_change_of_sign(index: Expression) -> Expression {
    match index.shape {
        Shape::Cast(inner)
            if inner.ty.with_sign(true) == index.ty.with_sign(true) && keeps_its_value(&inner) =>
        {
            *inner
        }
        _ => index,
    }
}

fn keeps_its_value(index: &Expression) -> bool {
    !index.ty.is_unsigned() || index.as_name().is_some_and(|name| name.contains('.'))
}

/// Unlike `Expression::to`, this also gives a null pointer its type.
fn cast(pointer: Expression, ty: CType) -> Expression {
    if pointer.as_integer().is_some() {
        Expression::new(Shape::Cast(Box::new(Expression::integer(0))), ty)
    } else {
        pointer.to(&ty)
    }
}

fn in_wider_type(left: Expression, operator: &'static str, right: Expression) -> Expression {
    let types = [left.ty.promoted(), right.ty.promoted()];
    let ty = types.into_iter().max_by_key(|ty| (ty.size(), ty.is_unsigned())).unwrap_or(CType::LONG);
    left.to(&ty).binary(operator, right.to(&ty))
}
