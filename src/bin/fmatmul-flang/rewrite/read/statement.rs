//! Reads an assignment of the form `target = ±α·product ± α·product ... ± β·addend`.

use super::alias::{are_distinct, are_same};
use super::elemental::{Elemental, Input, Operator, consumer};
use super::order::{is_released_before, only_reads_between, removable};
use super::site::Site;
use super::source::source;
use super::spread::spread;
use crate::ir::{Body, Element, Entity, OpId, Storage};
use crate::rewrite::model::{Addend, Compiler, Factor, Scaling, Source};

/// Why a product cannot be computed straight into a left-hand side.
#[derive(Clone, Copy)]
pub enum Obstacle {
    Nested,
    NotAssigned,
    Parentheses,
    Conversion,
    OtherOperation,
    SeveralAddends,
    UnusualVariable,
    SideEffect,
    Overlap,
}

pub struct Statement<'s, 'a> {
    pub assignment: OpId,
    pub target: Source<'a>,
    /// In the order of computing. Only the first may read what the target holds.
    pub products: Vec<(&'s Site<'a>, Scaling)>,
    pub addend: Option<(Addend<'a>, Scaling)>,
    /// Whether the target may overlap the first product's operands, or an addend other than itself.
    pub may_overlap: bool,
    /// Which operands of the first product are the target itself.
    pub is_operand: [bool; 2],
    /// What it replaces, besides the assignment.
    pub ops: Vec<OpId>,
}

impl<'s, 'a> Statement<'s, 'a> {
    /// The statement that holds `site`. It takes in any other of the `sites` that it holds too.
    pub fn around(
        body: &Body<'a>,
        site: &Site<'a>,
        sites: &'s [Site<'a>],
        compiler: Compiler,
    ) -> Result<Self, Obstacle> {
        let assignment = assignment_of(body, site.id)?;
        let op = &body.ops[assignment];
        let types = op.signature().map_err(|_| Obstacle::NotAssigned)?.operands;
        let entity = |i: usize| Entity::parse(op.operands.get(i)?, types[i]);
        let (value, target) = entity(0).zip(entity(1)).ok_or(Obstacle::UnusualVariable)?;
        if target.array.dynamic() != site.result.array.dynamic() {
            return Err(Obstacle::Conversion);
        }
        let reallocates = op.attribute("realloc").is_some();
        if target.is_volatile || reallocates != (target.storage == Storage::Allocatable) {
            return Err(Obstacle::UnusualVariable);
        }

        let mut statement = Self {
            assignment,
            target: source(body, target),
            products: Vec::new(),
            addend: None,
            may_overlap: false,
            is_operand: [false; 2],
            ops: Vec::new(),
        };
        statement.add_terms(body, sites, Input::Array(value), Scaling::default())?;
        let is_half = site.element.part().is_some_and(|part| part.bits == 16);
        if (is_half || matches!(site.element, Element::Logical { .. })) && statement.ops.len() > 1 {
            return Err(Obstacle::OtherOperation);
        }
        statement.check_wait(body)?;
        statement.order_by_overlap(body, compiler)?;
        let operands = statement.products[0].0.operands.each_ref();
        statement.is_operand = operands.map(|x| statement.is_target(body, &x.source.entity.value));
        let products = statement.products.iter();
        statement
            .ops
            .extend(products.flat_map(|(site, _)| site.peeled()));
        Ok(statement)
    }

    fn add_terms(
        &mut self,
        body: &Body<'a>,
        sites: &'s [Site<'a>],
        input: Input<'a>,
        scaling: Scaling,
    ) -> Result<(), Obstacle> {
        let array = match input {
            Input::Scalar(value) => return self.set_addend(Addend::Scalar(value), scaling),
            Input::Array(array) if array.is_volatile => return Err(Obstacle::UnusualVariable),
            Input::Array(array) => array,
        };
        if array.storage != Storage::Expression {
            let is_target = self.is_target(body, &array.value);
            let kind = if is_target {
                Addend::Target
            } else {
                Addend::Array
            };
            return self.set_addend(kind(source(body, array)), scaling);
        }
        let id = body.definition(&array.value);
        let id = id.ok_or(Obstacle::OtherOperation)?;
        self.ops.push(id);
        if let Some(site) = sites.iter().find(|site| site.id == id) {
            self.products.push((site, scaling));
            return Ok(());
        }
        if let Some((addend, call)) = spread(body, id) {
            self.ops.push(call);
            return self.set_addend(addend, scaling);
        }

        let negated = Scaling {
            is_negated: !scaling.is_negated,
            ..scaling.clone()
        };
        // We meet the operators from the last to the first.
        let after = |value: &str, divides| {
            let (value, mut scaling) = (value.to_owned(), scaling.clone());
            scaling.factors.insert(0, Factor { value, divides });
            scaling
        };
        let mut add = |input, scaling| self.add_terms(body, sites, input, scaling);
        let is_unscaled = scaling.factors.is_empty() && !scaling.is_negated;
        match Elemental::new(body, id).and_then(Elemental::operator) {
            Some(Operator::Add(x, y)) if is_unscaled => {
                add(x, scaling.clone()).and_then(|()| add(y, scaling))
            }
            Some(Operator::Subtract(x, y)) if is_unscaled => {
                add(x, scaling).and_then(|()| add(y, negated))
            }
            Some(Operator::Negate(x)) => add(x, negated),
            Some(
                Operator::Multiply(Input::Scalar(factor), x)
                | Operator::Multiply(x, Input::Scalar(factor)),
            ) => add(x, after(factor, false)),
            Some(Operator::Divide(x, Input::Scalar(divisor))) => add(x, after(divisor, true)),
            Some(Operator::Parentheses) => Err(Obstacle::Parentheses),
            Some(Operator::Conversion) => Err(Obstacle::Conversion),
            _ => Err(Obstacle::OtherOperation),
        }
    }

    fn set_addend(&mut self, addend: Addend<'a>, scaling: Scaling) -> Result<(), Obstacle> {
        match self.addend.replace((addend, scaling)) {
            None => Ok(()),
            Some(_) => Err(Obstacle::SeveralAddends),
        }
    }

    fn is_target(&self, body: &Body<'a>, value: &str) -> bool {
        let target = &self.target.entity;
        let value = match target.storage {
            Storage::Allocatable => body.made_by(value, "fir.load").map(|op| op.operands[0]),
            _ => Some(value),
        };
        value.is_some_and(|value| are_same(body, value, &target.value))
    }

    /// All of the work moves down to the assignment. flang moves the operators there itself.
    fn check_wait(&mut self, body: &Body<'a>) -> Result<(), Obstacle> {
        let is_eager = |id: &OpId| body.ops[*id].name != "hlfir.elemental";
        let first = self.ops.iter().copied().filter(is_eager).min();
        let first = first.unwrap_or(self.assignment);
        let mut operands = self.products.iter().flat_map(|(site, _)| &site.operands);
        if !only_reads_between(body, first, self.assignment)
            || operands.any(|x| is_released_before(body, &x.source.entity.value, self.assignment))
        {
            return Err(Obstacle::SideEffect);
        }
        self.ops = removable(body, &self.ops, self.assignment).ok_or(Obstacle::OtherOperation)?;
        Ok(())
    }

    fn order_by_overlap(&mut self, body: &Body<'a>, compiler: Compiler) -> Result<(), Obstacle> {
        let target = &self.target.entity.value;
        // Without optimisation, flang forgives a caller that passes one array as two dummies. So do we.
        let overlaps = |source: &Source| {
            source.entity.storage != Storage::Expression
                && !(compiler.optimises && are_distinct(body, target, &source.entity.value))
        };
        let reads_target = |site: &Site| site.operands.iter().any(|x| overlaps(&x.source));
        self.products.sort_by_key(|(site, _)| !reads_target(site));
        let readers = self.products.iter().filter(|(site, _)| reads_target(site));
        self.may_overlap = match (readers.count(), &self.addend) {
            (0, Some((Addend::Array(array) | Addend::Spread { vector: array, .. }, _))) => {
                overlaps(array)
            }
            (0, _) => false,
            (1, _) => true,
            _ => return Err(Obstacle::Overlap),
        };
        Ok(())
    }
}

/// Follows a product through the operators around it.
fn assignment_of(body: &Body, mut id: OpId) -> Result<OpId, Obstacle> {
    loop {
        id = consumer(body, id).ok_or(Obstacle::NotAssigned)?;
        match body.ops[id].name {
            "hlfir.assign" => return Ok(id),
            "hlfir.elemental" => {}
            "hlfir.matmul" => return Err(Obstacle::Nested),
            _ => return Err(Obstacle::NotAssigned),
        }
    }
}
