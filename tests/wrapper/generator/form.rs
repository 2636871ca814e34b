//! What a statement does with its product.

use super::helpers::{Category, Type};
use super::pick;
use super::variable::{Extent, Scope};

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Bare,
    Update,
    Scaled,
    Bias,
    Sum,
    /// What needs a temporary.
    Other,
    Dot,
    Argument,
}

pub struct Parts<'p> {
    pub left: &'p str,
    pub product: &'p str,
    pub product_type: Type,
    /// Of x, y and the product.
    pub shapes: [&'p [Extent]; 3],
    /// An array of the product's type and shape, which may overlap the left-hand side.
    pub addend: &'p str,
}

impl Form {
    pub const ALL: [Self; 8] = [
        Self::Bare,
        Self::Update,
        Self::Scaled,
        Self::Bias,
        Self::Sum,
        Self::Other,
        Self::Dot,
        Self::Argument,
    ];

    pub fn takes_logicals(self) -> bool {
        matches!(self, Self::Bare | Self::Other | Self::Argument)
    }

    /// A sum does only if it can be proved not to overlap.
    pub fn always_fuses(self) -> bool {
        matches!(self, Self::Bare | Self::Update | Self::Scaled | Self::Bias)
    }

    pub fn right_side(self, scope: &mut Scope, parts: &Parts) -> String {
        let Parts {
            left,
            product,
            addend,
            ..
        } = *parts;
        let (ty, [x_shape, y_shape, shape]) = (parts.product_type, parts.shapes);
        let mut terms = vec![product.to_owned()];
        match self {
            Self::Bare | Self::Argument => return product.to_owned(),
            Self::Other if ty.0 == Category::Logical => return format!("{left} .neqv. {product}"),
            Self::Other => {
                let patterns = [
                    "L - (2*P)",
                    "D*P",
                    "L + P + D",
                    "2*(D + P)",
                    "L*D + P",
                    "(L - P) + D",
                ];
                let pattern = pick(scope.random, &patterns);
                return pattern
                    .replace('L', left)
                    .replace('D', addend)
                    .replace('P', product);
            }
            Self::Dot => return format!("{left} + dot_product({addend}, {product})"),
            Self::Scaled => {}
            Self::Update => terms.push(left.to_owned()),
            Self::Bias => terms.push(match (scope.random.u8(..4), shape) {
                (0, _) => scalar(scope, ty),
                (1 | 2, [_, _]) => {
                    let along = scope.random.usize(..2);
                    let vector = scope.variable(ty, &[shape[1 - along]]);
                    let copies = &scope.spell(shape)[along];
                    format!("spread({vector}, {}, {copies})", along + 1)
                }
                _ => addend.to_owned(),
            }),
            Self::Sum => {
                let [x, y] = [x_shape, y_shape].map(|shape| scope.distinct(ty, shape));
                terms.push(format!("matmul({x}, {y})"));
                terms.extend(pick(scope.random, &[None, Some(left), Some(addend)]).map(Into::into));
            }
        }
        scope.random.shuffle(&mut terms);
        let signed = |(position, term): (usize, String)| {
            let signs = if position == 0 {
                ["", "-"]
            } else {
                [" + ", " - "]
            };
            format!("{}{}", pick(scope.random, &signs), scaled(scope, ty, term))
        };
        terms.into_iter().enumerate().map(signed).collect()
    }
}

/// With up to three factors, on either side.
fn scaled(scope: &mut Scope, ty: Type, mut term: String) -> String {
    for _ in 0..pick(scope.random, &[0, 0, 1, 1, 2, 3]) {
        term = match scope.random.u8(..3) {
            0 => format!("{}*{term}", scalar(scope, ty)),
            // This keeps the numbers whole.
            1 if ty.0 != Category::Integer => format!("{term}/0.5"),
            _ => format!("{term}*{}", scalar(scope, ty)),
        };
    }
    term
}

/// One that does not change the type of what it multiplies.
fn scalar(scope: &mut Scope, ty: Type) -> String {
    match scope.random.bool() {
        true => format!("{}_1", scope.random.u8(..4)),
        false => format!("{}(2)", scope.array(ty, "", "3")),
    }
}
