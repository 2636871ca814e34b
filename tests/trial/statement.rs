//! What a trial adds to a bare product: conjugates, scalars and an addend.

use super::guarded::Layout;
use super::reference::{self, Value};
use fmatmul::internals::{Form, Kind};
use proptest::prelude::*;

#[derive(Clone, Copy, Debug, Default)]
pub struct Statement {
    pub conjugates: [bool; 2],
    /// Of the product and of the addend.
    pub scaled: [bool; 2],
    pub negated: [bool; 2],
    pub added: Added,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum Added {
    #[default]
    Nothing,
    Result,
    /// Another array, laid out as the result is.
    Twin,
    Other(Layout),
    /// One column for all, as `spread` gives.
    Bias,
}

impl Statement {
    pub fn flags(&self) -> i32 {
        [
            (self.conjugates[0], Form::CONJUGATE_X),
            (self.conjugates[1], Form::CONJUGATE_Y),
            (self.negated[0], Form::NEGATE_PRODUCT),
            (self.negated[1], Form::NEGATE_ADDEND),
        ]
        .map(|(is_set, flag)| if is_set { flag } else { 0 })
        .iter()
        .sum()
    }

    /// One element of the result.
    pub fn value(&self, terms: [Value; 2], scalars: [Value; 2], kind: Kind) -> Value {
        let terms = [reference::rounded(terms[0], kind), terms[1]];
        let count = if matches!(self.added, Added::Nothing) {
            1
        } else {
            2
        };
        let factors = [0, 1].map(|term| {
            let scalar = if self.scaled[term] {
                scalars[term]
            } else {
                [1, 0]
            };
            scalar.map(|part| {
                if self.negated[term] {
                    part.wrapping_neg()
                } else {
                    part
                }
            })
        });
        reference::element(&factors[..count], &terms, kind)
    }
}

pub fn statements(
    layout: impl Strategy<Value = Layout> + 'static,
) -> impl Strategy<Value = Statement> {
    let added = prop_oneof![
        2 => Just(Added::Nothing),
        4 => Just(Added::Result),
        1 => Just(Added::Twin),
        1 => layout.prop_map(Added::Other),
        1 => Just(Added::Bias),
    ];
    (any::<[[bool; 2]; 3]>(), added).prop_map(|([conjugates, scaled, negated], added)| Statement {
        conjugates,
        scaled,
        negated,
        added,
    })
}
