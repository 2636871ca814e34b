//! A tiny real matrix and a vector, of run-time extents. Two registers hold a column of the matrix: one from
//! its start, and one up to its end. So one loop serves every height, with no mask and no spare lane.

use super::array::Array;
use super::builder::{Builder, Loop, POINTER, Unrolling};
use super::inline::Inline;
use super::lanes::LaneOps;
use super::update::Update;
use super::vector::{ADDRESS, Vector, advanced};
use crate::rewrite::kernel::{Class, Number};

/// In bytes. Wider registers would serve columns so long that a typed call costs little beside them.
const REGISTERS: [usize; 2] = [16, 32];
/// From here the library's tiles make up for their call (Zen 4): columns that are added up,
const MAX_ADDED_COLUMNS: u64 = 8;
/// and columns that each give an element.
const MAX_DOTS: u64 = 6;

#[derive(Clone, Copy)]
pub struct ShortLines {
    number: Number,
    /// Which operand is the matrix.
    side: usize,
    /// Whether its columns run along the inner axis.
    has_dots: bool,
}

impl ShortLines {
    /// For an update whose arrays all have one type.
    pub fn of(update: &Update) -> Option<Self> {
        let number = Number::of(update.result.ty.element)?;
        let side = usize::from(update.operands[0].ty.rank() == 1);
        let has_dots = update.geometry.axes()[side][0] == 1;
        let is_possible = update.result.ty.rank() == 1
            && (number.class, number.parts) == (Class::Real, 1)
            && !update.geometry.has_a_constant_above_one()
            && !(has_dots && update.may_overlap);
        is_possible.then_some(Self {
            number,
            side,
            has_dots,
        })
    }

    /// Whether the matrix has a shape that it serves.
    pub fn suits_shape(self, code: &mut Builder, update: &Update) -> String {
        let heights = [REGISTERS[0], 2 * REGISTERS[1]].map(|x| (x / self.number.bytes) as u64);
        let widths = [1, [MAX_ADDED_COLUMNS, MAX_DOTS][usize::from(self.has_dots)]];
        let extents = update.operands[self.side].extents(code);
        let is_within = |(extent, [least, most]): (&String, [u64; 2])| {
            let [least, room] = [least, most - least].map(|x| code.index(x));
            let above = code.on_indices("subi", extent, &least);
            code.compare("ule", &above, &room)
        };
        let conditions: Vec<_> = extents
            .iter()
            .zip([heights, widths])
            .map(is_within)
            .collect();
        code.all(&conditions)
    }

    /// Whether the shapes conform, and all that it takes in registers is dense.
    pub fn suits_layout(self, code: &mut Builder, update: &Update) -> String {
        let mut arrays = vec![&update.operands[self.side]];
        match self.has_dots {
            true => arrays.push(&update.operands[1 - self.side]),
            false => arrays.extend([&update.result].into_iter().chain(update.other_addend())),
        }
        let mut conditions: Vec<_> = arrays.iter().map(|x| x.is_dense(code, 1)).collect();
        let extents = update.extents(code);
        conditions.push(update.has_extents(code, &extents));
        code.all(&conditions)
    }

    /// For an update whose shape and layout suit.
    pub fn write(self, code: &mut Builder, update: &Update) {
        let [narrow, wide] = REGISTERS.map(|bytes| bytes / self.number.bytes);
        let height = update.operands[self.side].extents(code).remove(0);
        let most = code.index(2 * narrow);
        let is_low = code.compare("ule", &height, &most);
        let write = |code: &mut Builder, lanes: usize| {
            let line = Line::new(code, self.number, lanes, &height);
            match self.has_dots {
                true => self.dots(code, update, &line),
                false => self.added_columns(code, update, &line),
            }
        };
        code.branch(
            &is_low,
            |code| write(code, narrow),
            |code| write(code, wide),
        );
    }

    /// Every load comes before the first store, so the result may overlap the other arrays.
    fn added_columns(self, code: &mut Builder, update: &Update, line: &Line) {
        let (ops, number) = (LaneOps::of(update), self.number);
        let [matrix, vector] = [self.side, 1 - self.side].map(|side| &update.operands[side]);
        let zero = Vector::constant(code, number, line.lanes, &[0]);
        let width = matrix.extents(code).remove(1);
        let starts = [zero.typed(), zero.typed()];
        let sums = code.fold(&each_of(&width), &starts, |code, col, sums| {
            let [column, factor] =
                [matrix, vector].map(|x| address_of_last_subscript(code, x, col));
            let factor = Vector::load(code, &factor, number, 1);
            let factor = factor.picked(code, (0..line.lanes).map(|_| 0));
            let column = line.load(code, &column);
            let next = |(x, sum): (&Vector, &String)| {
                ops.multiply_add(code, &zero.renamed(sum.clone()), x, &factor)
                    .name
            };
            column.iter().zip(sums).map(next).collect()
        });
        let scale = |sum: String| ops.scaled(code, update, zero.renamed(sum), &update.scaling);
        let mut values: Vec<_> = sums.into_iter().map(scale).collect();
        if let Some((term, array)) = update.addend.as_ref().zip(update.addend_array()) {
            let start = start_of(code, array);
            for (value, addend) in values.iter_mut().zip(line.load(code, &start)) {
                let addend = ops.scaled(code, update, addend, &term.scaling);
                *value = ops.add(code, &addend, value);
            }
        }
        let start = start_of(code, &update.result);
        for (value, address) in values.iter().zip(line.places(code, &start)) {
            value.store(code, &address);
        }
    }

    /// The terms that both registers hold are computed twice, which raises no new flag, and added once.
    fn dots(self, code: &mut Builder, update: &Update, line: &Line) {
        let Some(arithmetic) = update.arithmetic() else {
            unreachable!("a real type with lanes has scalar arithmetic too");
        };
        let ops = LaneOps::of(update);
        let [matrix, vector] = [self.side, 1 - self.side].map(|side| &update.operands[side]);
        let start = start_of(code, vector);
        let (factors, width) = (line.load(code, &start), matrix.extents(code).remove(1));
        let zero = Vector::constant(code, self.number, line.lanes, &[0]);
        code.repeat(&each_of(&width), |code, col| {
            let column = address_of_last_subscript(code, matrix, col);
            let [first, last] = line.load(code, &column);
            let first = ops.multiply_add(code, &zero, &first, &factors[0]);
            let last = ops.multiply(code, &last, &factors[1]);
            let last = last.keeping_last(code, &line.spare).fenced(code);
            let sum = ops.add(code, &first, &last).fenced(code);
            let sum = ops.across_lanes(code, vec![sum]).first(code);
            Inline::new(update, &arithmetic).finish(code, &[sum], &[[col; 3]]);
        });
    }
}

/// Where the two registers of a dense line lie.
struct Line {
    number: Number,
    lanes: usize,
    /// The elements after the first register.
    spare: String,
}

impl Line {
    fn new(code: &mut Builder, number: Number, lanes: usize, length: &str) -> Self {
        let first = code.index(lanes);
        Self {
            number,
            lanes,
            spare: code.on_indices("subi", length, &first),
        }
    }

    fn places(&self, code: &mut Builder, start: &str) -> [String; 2] {
        let size = code.index(self.number.bytes);
        let bytes = code.on_indices("muli", &self.spare, &size);
        [start.to_owned(), advanced(code, start, &bytes)]
    }

    fn load(&self, code: &mut Builder, start: &str) -> [Vector; 2] {
        let places = self.places(code, start);
        places.map(|x| Vector::load(code, &x, self.number, self.lanes))
    }
}

fn each_of(extent: &str) -> Loop<'_> {
    Loop {
        last: extent,
        step: 1,
        unrolling: Unrolling::Never,
    }
}

fn start_of(code: &mut Builder, array: &Array) -> String {
    let (base, _) = array.base_and_strides(code);
    code.convert(&base, POINTER, ADDRESS)
}

/// Of a matrix's column, or a vector's element.
fn address_of_last_subscript(code: &mut Builder, array: &Array, subscript: &str) -> String {
    let (start, one) = (start_of(code, array), code.index(1));
    let (_, strides) = array.base_and_strides(code);
    let steps = code.on_indices("subi", subscript, &one);
    let bytes = code.on_indices("muli", &steps, &strides[array.ty.rank() - 1]);
    advanced(code, &start, &bytes)
}
