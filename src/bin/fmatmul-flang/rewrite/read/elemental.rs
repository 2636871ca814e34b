//! Recognises the `hlfir.elemental` that flang makes for each operator of an array expression.

use crate::ir::{Body, Entity, Op, OpId};

#[derive(Clone)]
pub enum Input<'a> {
    Array(Entity<'a>),
    Scalar(&'a str),
}

pub enum Operator<'a> {
    Add(Input<'a>, Input<'a>),
    Subtract(Input<'a>, Input<'a>),
    Multiply(Input<'a>, Input<'a>),
    /// Of reals or complex numbers.
    Divide(Input<'a>, Input<'a>),
    Negate(Input<'a>),
    Conjugate(Input<'a>),
    Parentheses,
    Conversion,
}

#[derive(Clone, Copy)]
pub struct Elemental<'b, 'a> {
    body: &'b Body<'a>,
    id: OpId,
}

impl<'b, 'a> Elemental<'b, 'a> {
    pub fn new(body: &'b Body<'a>, id: OpId) -> Option<Self> {
        (body.ops[id].name == "hlfir.elemental").then_some(Self { body, id })
    }

    pub fn operator(self) -> Option<Operator<'a>> {
        let last = &self.body.ops[self.body.children(self.id).last()?];
        let op = self.inner(last.operands.first()?)?;
        let input = |value| self.input(value);
        Some(match (op.name, &op.operands[..]) {
            ("arith.subi", &[zero, x]) if self.inner(zero).and_then(Op::integer) == Some(0) => {
                Operator::Negate(input(x)?)
            }
            ("arith.negf" | "fir.negc", &[x]) => Operator::Negate(input(x)?),
            ("arith.addf" | "arith.addi" | "fir.addc", &[x, y]) => {
                Operator::Add(input(x)?, input(y)?)
            }
            ("arith.subf" | "arith.subi" | "fir.subc", &[x, y]) => {
                Operator::Subtract(input(x)?, input(y)?)
            }
            ("arith.mulf" | "arith.muli" | "fir.mulc", &[x, y]) => {
                Operator::Multiply(input(x)?, input(y)?)
            }
            ("arith.divf" | "fir.divc" | "complex.div", &[x, y]) => {
                Operator::Divide(input(x)?, input(y)?)
            }
            ("fir.call", &[a, b, c, d]) if op.attribute("callee")?.starts_with("@__div") => {
                Operator::Divide(input(self.whole(a, b)?)?, input(self.whole(c, d)?)?)
            }
            ("fir.insert_value", &[x, part]) if coordinate(op) == Some(1) => {
                let negated = self.body.made_by(part, "arith.negf")?.operands.first()?;
                (self.holder(negated, 1)? == x).then_some(Operator::Conjugate(input(x)?))?
            }
            ("hlfir.no_reassoc", _) => Operator::Parentheses,
            ("fir.convert", _) => Operator::Conversion,
            _ => return None,
        })
    }

    /// The arrays of which it reads the element that has its own subscripts.
    pub fn arrays(self) -> impl Iterator<Item = Entity<'a>> {
        let children = self.body.children(self.id);
        children.filter_map(move |id| self.array_read_by(&self.body.ops[id]))
    }

    /// What an `hlfir.apply` or `hlfir.designate` takes this element of.
    pub fn array_read_by(self, op: &Op<'a>) -> Option<Entity<'a>> {
        let (array, subscripts) = op.operands.split_first()?;
        let own = &self.body.ops[self.id].arguments;
        let is_own = |(subscript, own): (&&str, &&str)| self.without_offset(subscript) == *own;
        let is_element = matches!(op.name, "hlfir.apply" | "hlfir.designate")
            && op.attribute("component").is_none()
            && op.attribute("complex_part").is_none()
            && self.inner(array).is_none()
            && subscripts.len() == own.len()
            && subscripts.iter().zip(own).all(is_own);
        is_element.then_some(())?;
        Entity::parse(array, op.signature().ok()?.operands[0])
    }

    fn input(self, value: &'a str) -> Option<Input<'a>> {
        let Some(mut op) = self.inner(value) else {
            return Some(Input::Scalar(value));
        };
        if op.name == "fir.load" {
            op = self.inner(op.operands.first()?)?;
        }
        self.array_read_by(op).map(Input::Array)
    }

    /// The operation that defines `value`, if it is inside.
    fn inner(self, value: &str) -> Option<&'b Op<'a>> {
        let id = self.body.definition(value)?;
        let is_inside = self.body.descendants(self.id).contains(&id);
        is_inside.then(|| &self.body.ops[id])
    }

    /// `i` for `i + (lower_bound - 1)`.
    fn without_offset<'v>(self, subscript: &'v str) -> &'v str
    where
        'a: 'v,
    {
        let position = || {
            let sum = self.body.made_by(subscript, "arith.addi")?;
            let offset = self.body.made_by(sum.operands.get(1)?, "arith.subi")?;
            let one = self.inner(offset.operands.get(1)?)?.integer()?;
            (one == 1).then_some(sum.operands[0])
        };
        position().unwrap_or(subscript)
    }

    /// The complex number that has these parts.
    fn whole(self, real: &str, imaginary: &str) -> Option<&'a str> {
        let whole = self.holder(real, 0)?;
        (self.holder(imaginary, 1)? == whole).then_some(whole)
    }

    fn holder(self, part: &str, position: u8) -> Option<&'a str> {
        let op = self.body.made_by(part, "fir.extract_value")?;
        (coordinate(op)? == position).then_some(*op.operands.first()?)
    }
}

fn coordinate(op: &Op) -> Option<u8> {
    let list = op.attribute("coor")?.strip_prefix('[')?;
    list.split(' ').next()?.parse().ok()
}

/// The one operation that reads the array that `id` makes. For a read of each element in turn, the elemental.
pub fn consumer(body: &Body, id: OpId) -> Option<OpId> {
    let reads = |user: &&OpId| !matches!(body.ops[**user].name, "hlfir.destroy" | "hlfir.shape_of");
    let [&user] = body.users(id).iter().filter(reads).collect::<Vec<_>>()[..] else {
        return None;
    };
    let op = &body.ops[user];
    let elemental = op.parent.and_then(|parent| Elemental::new(body, parent));
    let each = elemental.filter(|elemental| elemental.array_read_by(op).is_some());
    Some(each.map_or(user, |elemental| elemental.id))
}
