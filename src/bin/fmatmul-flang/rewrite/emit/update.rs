//! `result = ±α·op(x)·op(y) ± β·addend`, with every array in memory.

use super::arithmetic::ElementOps;
use super::array::Array;
use super::builder::Builder;
use super::helper::Helper;
use crate::ir::Element;
use crate::rewrite::model::{Factor, Geometry, Scaling};

#[derive(Clone)]
pub struct Update<'a> {
    pub geometry: Geometry<'a>,
    pub element: Element,
    pub fastmath: Option<&'a str>,
    pub operands: [Array<'a>; 2],
    pub conjugated: [bool; 2],
    pub scaling: Scaling,
    pub addend: Option<Term<'a>>,
    pub result: Array<'a>,
    /// Whether the result may overlap an operand, or an addend other than itself.
    pub may_overlap: bool,
    /// If it may overlap: which operands the statement names as its result too.
    pub is_operand: [bool; 2],
    /// Which operands are sections or components of something larger.
    pub is_part: [bool; 2],
}

#[derive(Clone)]
pub struct Term<'a> {
    /// `None` for the result itself.
    pub array: Option<Array<'a>>,
    pub scaling: Scaling,
}

impl<'a> Update<'a> {
    pub fn arithmetic(&self) -> Option<ElementOps> {
        ElementOps::of(self.result.ty.element, self.fastmath)
    }

    /// Whether it does more than store the product.
    pub fn has_terms(&self) -> bool {
        self.addend.is_some() || self.scaling.is_negated || !self.scaling.factors.is_empty()
    }

    pub fn divides(&self) -> bool {
        self.scaling.divides() || self.addend.as_ref().is_some_and(|x| x.scaling.divides())
    }

    pub fn addend_array(&self) -> Option<&Array<'a>> {
        Some(self.addend.as_ref()?.array.as_ref().unwrap_or(&self.result))
    }

    /// The addend, unless it is the result itself.
    pub fn other_addend(&self) -> Option<&Array<'a>> {
        self.addend.as_ref()?.array.as_ref()
    }

    /// x, y, the result and any other addend, each with the axes that its dimensions run over.
    fn arrays_and_axes(&self) -> impl Iterator<Item = (&Array<'a>, Vec<usize>)> {
        let [x, y, outer] = self.geometry.axes();
        let arrays = self.operands.iter().chain([&self.result]);
        arrays
            .chain(self.other_addend())
            .zip([x, y, outer.clone(), outer])
    }

    /// m, k and n, taken from an operand where no type fixes them.
    pub fn extents(&self, code: &mut Builder) -> [String; 3] {
        let (known, axes) = (self.geometry.constant_extents(), self.geometry.axes());
        let actual = self.operands.each_ref().map(|array| array.extents(code));
        [0, 1, 2].map(|axis| {
            let mut all = axes.iter().flatten().zip(actual.iter().flatten());
            match (known[axis], all.find(|(own, _)| **own == axis)) {
                (None, Some((_, extent))) => extent.clone(),
                (constant, _) => code.index(constant.unwrap_or(1)),
            }
        })
    }

    /// flang has then checked that they conform.
    pub fn has_constant_shapes(&self) -> bool {
        let arrays = self.operands.iter().chain([&self.result]);
        arrays
            .chain(self.addend_array())
            .all(|x| x.ty.size().is_some())
    }

    pub fn is_cheap_to_pass(&self) -> bool {
        let arrays = self.operands.iter().chain([&self.result]);
        arrays.chain(self.addend_array()).all(Array::is_passable)
    }

    /// Whether all arrays agree with these m, k and n.
    pub fn has_extents(&self, code: &mut Builder, extents: &[String; 3]) -> String {
        let mut conditions = Vec::new();
        for (array, axes) in self.arrays_and_axes() {
            for (actual, axis) in array.extents(code).iter().zip(axes) {
                conditions.push(code.compare("eq", actual, &extents[axis]));
            }
        }
        code.all(&conditions)
    }

    /// The same update, but written somewhere else.
    pub fn redirected(&self, result: Array<'a>) -> Self {
        let addend = self.addend.as_ref().map(|term| Term {
            array: self.addend_array().cloned(),
            scaling: term.scaling.clone(),
        });
        Self {
            addend,
            result,
            may_overlap: false,
            ..self.clone()
        }
    }

    /// Has a helper do what `body` does with it.
    pub fn outline(
        &self,
        code: &mut Builder<'_, 'a>,
        body: impl FnOnce(&mut Builder<'_, 'a>, &Self),
    ) {
        self.outline_in(code, Helper::default(), body);
    }

    pub fn outline_in(
        &self,
        code: &mut Builder<'_, 'a>,
        mut helper: Helper,
        body: impl FnOnce(&mut Builder<'_, 'a>, &Self),
    ) {
        let carry_factors = |helper: &mut Helper, scaling: &Scaling| {
            let carry = |factor: &Factor| Factor {
                value: helper.carry(&factor.value, self.result.ty.element),
                divides: factor.divides,
            };
            Scaling {
                is_negated: scaling.is_negated,
                factors: scaling.factors.iter().map(carry).collect(),
            }
        };
        let inside = Self {
            result: self.result.carried(code, &mut helper),
            operands: self
                .operands
                .each_ref()
                .map(|x| x.carried(code, &mut helper)),
            scaling: carry_factors(&mut helper, &self.scaling),
            addend: self.addend.as_ref().map(|term| Term {
                array: term.array.as_ref().map(|x| x.carried(code, &mut helper)),
                scaling: carry_factors(&mut helper, &term.scaling),
            }),
            geometry: self.geometry.clone(),
            ..*self
        };
        helper.call(code, |code| body(code, &inside));
    }
}
