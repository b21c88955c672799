//! Builds expressions that have exactly the type they claim, with only the casts that C++ needs.

use super::{CType, Expression, Shape};

impl Expression {
    /// The same value with exactly this type.
    pub fn to(self, ty: &CType) -> Self {
        if self.ty == *ty {
            return self;
        }
        match (self.shape, ty) {
            (Shape::Integer(number), CType::Real(_)) => Self::new(Shape::Real(number as f64), ty.clone()),
            (Shape::Integer(number), CType::Integer { bits, is_signed }) => {
                let unused = 128 - bits;
                let shifted = number << unused;
                let wrapped =
                    if *is_signed { shifted >> unused } else { (shifted as u128 >> unused) as i128 };
                Self::new(Shape::Integer(wrapped), ty.clone())
            }
            (Shape::Integer(number), CType::Bool) => Self::new(Shape::Integer(number & 1), CType::Bool),
            (Shape::Integer(0), CType::Pointer(_) | CType::Vector(..)) => {
                Self::new(Shape::Integer(0), ty.clone())
            }
            (Shape::Cast(inner), _) if is_needless_step(&inner.ty, &self.ty, ty) => inner.to(ty),
            (shape, _) => Self::new(Shape::Cast(Box::new(Self::new(shape, self.ty))), ty.clone()),
        }
    }

    /// The same for a place where C++ converts one number to another by itself, such as an assignment.
    pub fn assigned_to(self, ty: &CType) -> Self {
        let exact = self.to(ty);
        match exact.shape {
            Shape::Cast(inner) if ty.is_number() && inner.ty.is_number() => *inner,
            Shape::Integer(number)
                if matches!(ty, CType::Integer { .. }) && i64::try_from(number).is_ok() =>
            {
                Self::integer(number)
            }
            Shape::Real(number)
                if number.fract() == 0.0 && number.abs() < 1e6 && number.is_sign_positive() =>
            {
                Self::integer(number as i128)
            }
            _ => exact,
        }
    }

    /// Without a cast to a type that holds every value of the operand, as for a subscript.
    pub fn unwidened(self) -> Self {
        match self.shape {
            Shape::Cast(inner) if widens(&inner.ty, &self.ty) => inner.unwidened(),
            Shape::Integer(number)
                if matches!(self.ty, CType::Integer { .. }) && i32::try_from(number).is_ok() =>
            {
                Self::integer(number)
            }
            _ => self,
        }
    }

    /// Without a cast that C++ makes by itself beside another operand of this type.
    fn implicitly_converted(self) -> Self {
        let is_wide_unsigned = self.ty.promoted().is_unsigned();
        match self.shape {
            Shape::Cast(inner) if is_wide_unsigned && inner.ty.with_sign(false) == self.ty => {
                inner.unwidened()
            }
            _ => self.unwidened(),
        }
    }

    /// Applies an operator to two operands of one type. A narrow result is cast back, as C++ would widen it.
    pub fn binary(self, operator: &'static str, right: Self) -> Self {
        let ty = self.ty.clone();
        if let Some(shorter) = self.shorter_form(operator, &right) {
            return shorter;
        }
        let is_comparison = opposite_of(operator).is_some();
        let is_logical = ty == CType::Bool && matches!(operator, "&" | "|" | "^");
        let operator = match operator {
            "&" if is_logical => "&&",
            "|" if is_logical => "||",
            "^" if is_logical => "!=",
            _ => operator,
        };
        // One operand of the full type is enough to make C++ convert the other.
        let right = right.implicitly_converted();
        let is_shift = matches!(operator, "<<" | ">>");
        let left = if !is_shift && right.ty.promoted() == ty.promoted() {
            self.implicitly_converted()
        } else {
            self
        };
        let shape = Shape::Binary(operator, Box::new([left, right]));
        if is_comparison || is_logical {
            Self::new(shape, CType::Bool)
        } else {
            Self::new(shape, ty.promoted()).to(&ty)
        }
    }

    /// LLVM writes `!a`, `~a` and `a - 1` with other operators.
    fn shorter_form(&self, operator: &str, right: &Self) -> Option<Self> {
        let number = right.clone().to(&right.ty.with_sign(true)).as_integer()?;
        match (operator, number) {
            ("^", 1) if self.ty == CType::Bool => Some(self.clone().negated()),
            ("^", -1) => Some(self.clone().prefixed("~")),
            ("+", -1_000_000_000..0) => Some(self.clone().binary("-", Self::integer(-number).to(&self.ty))),
            _ => None,
        }
    }

    /// Applies `-` or `~`.
    pub fn prefixed(self, operator: &'static str) -> Self {
        let ty = self.ty.clone();
        Self::new(Shape::Prefix(operator, Box::new(self)), ty.promoted()).to(&ty)
    }

    /// The opposite condition. An ordering of real numbers is not turned round, as a NaN fails both.
    pub fn negated(self) -> Self {
        let shape = match self.shape {
            Shape::Prefix("!", inner) => return *inner,
            Shape::Integer(number) => Shape::Integer(i128::from(number == 0)),
            Shape::Binary(operator, parts) => {
                let may_be_unordered = !matches!(operator, "==" | "!=")
                    && parts.iter().any(|part| matches!(part.ty, CType::Real(_)));
                match opposite_of(operator) {
                    Some(opposite) if !may_be_unordered => Shape::Binary(opposite, parts),
                    _ => Shape::Prefix("!", Box::new(Self::new(Shape::Binary(operator, parts), self.ty))),
                }
            }
            shape => Shape::Prefix("!", Box::new(Self::new(shape, self.ty))),
        };
        Self::new(shape, CType::Bool)
    }

    /// `self ? chosen : otherwise`, for two operands of one type.
    pub fn choosing(self, chosen: Self, otherwise: Self) -> Self {
        let ty = chosen.ty.clone();
        match (&ty, chosen.as_integer(), otherwise.as_integer()) {
            (CType::Bool, _, Some(0)) => self.binary("&", chosen),
            (CType::Bool, Some(1), _) => self.binary("|", otherwise),
            _ => Self::new(Shape::Conditional(Box::new([self, chosen, otherwise])), ty),
        }
    }

    /// The element of a pointer or the lane of a vector.
    pub fn at(self, index: Self) -> Self {
        let element = self.ty.element().cloned().unwrap_or(CType::CHAR);
        let is_first = index.as_integer() == Some(0) && matches!(self.ty, CType::Pointer(_));
        match self.shape {
            Shape::Prefix("&", object) if is_first => *object,
            Shape::Binary("+", parts) if is_first => Self::new(Shape::Index(parts), element),
            _ if is_first => Self::new(Shape::Prefix("*", Box::new(self)), element),
            _ => Self::new(Shape::Index(Box::new([self, index])), element),
        }
    }

    pub fn dereferenced(self) -> Self {
        self.at(Self::integer(0))
    }

    pub fn address(self) -> Self {
        let ty = self.ty.clone().pointer();
        Self::new(Shape::Prefix("&", Box::new(self)), ty)
    }
}

/// Whether casting from `first` to `last` gives the same as going through `middle`.
fn is_needless_step(first: &CType, middle: &CType, last: &CType) -> bool {
    match (first, middle, last) {
        (CType::Pointer(_), CType::Pointer(_), CType::Pointer(_)) => true,
        (CType::Integer { .. }, CType::Integer { bits: middle_bits, .. }, CType::Integer { bits, .. })
            if bits <= middle_bits =>
        {
            true
        }
        _ => last.is_number() && widens(first, middle),
    }
}

fn widens(from: &CType, to: &CType) -> bool {
    match (from, to) {
        (CType::Bool, CType::Integer { .. }) => true,
        (CType::Integer { bits, is_signed }, CType::Integer { bits: wider, is_signed: stays_signed }) => {
            bits < wider && (*stays_signed || !is_signed)
        }
        _ => false,
    }
}

fn opposite_of(comparison: &str) -> Option<&'static str> {
    Some(match comparison {
        "==" => "!=",
        "!=" => "==",
        "<" => ">=",
        ">=" => "<",
        ">" => "<=",
        "<=" => ">",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn long(name: &str) -> Expression {
        Expression::name(name, CType::INT).to(&CType::LONG)
    }

    #[test]
    fn one_cast_widens_a_product() {
        assert_eq!(long("a").binary("*", long("b")).to_string(), "(long)a * b");
        assert_eq!(long("a").binary("*", Expression::name("b", CType::LONG)).to_string(), "a * b");
    }

    #[test]
    fn a_narrow_sum_is_cast_back_except_where_it_is_assigned() {
        let sum = Expression::name("a", CType::CHAR).binary("+", Expression::integer(-1).to(&CType::CHAR));
        assert_eq!(sum.to_string(), "(char)(a - 1)");
        assert_eq!(sum.assigned_to(&CType::CHAR).to_string(), "a - 1");
    }
}
