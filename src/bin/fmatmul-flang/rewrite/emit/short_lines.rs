//! A tiny real matrix and a vector, of run-time extents. Two registers hold a column of the matrix: one from
//! its start, and one up to its end. So one loop serves every height, with no mask and no spare lane.

use super::array::Array;
use super::builder::{Builder, Loop, POINTER, Unrolling};
use super::guarded::Route;
use super::inline::Inline;
use super::lanes::LaneOps;
use super::update::Update;
use super::vector::{ADDRESS, Vector, advanced};
use crate::rewrite::kernel::{Class, Number};
use crate::rewrite::model::Compiler;

/// In bytes. With AVX2 the widest is two of the CPU's, and without AVX2 it is left out.
const REGISTERS: [usize; 3] = [16, 32, 64];
/// Beyond this many columns, the library's tiles make up for their call (Zen 4).
const MAX_COLUMNS: u64 = 16;

#[derive(Clone, Copy)]
pub struct ShortLines {
    number: Number,
    /// Which operand is the matrix.
    side: usize,
    /// Whether its columns run along the inner axis.
    has_dots: bool,
    registers: &'static [usize],
}

impl ShortLines {
    /// For an update whose arrays all have one type.
    pub fn of(update: &Update, compiler: Compiler) -> Option<Self> {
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
            registers: &REGISTERS[..REGISTERS.len() - usize::from(compiler.vectors.bytes < 32)],
        })
    }

    /// Whether the matrix has a shape that it serves.
    pub fn suits_shape(self, code: &mut Builder, update: &Update) -> String {
        let widest = self.registers[self.registers.len() - 1];
        let [lowest, highest] =
            [self.registers[0], 2 * widest].map(|x| (x / self.number.bytes) as u64);
        let extents = update.operands[self.side].extents(code);
        let conditions = [
            code.is_between(&extents[0], lowest..=highest),
            code.is_between(&extents[1], 1..=MAX_COLUMNS),
        ];
        code.all(&conditions)
    }

    /// Whether the shapes conform, and all that it takes in registers is dense.
    fn suits_layout(self, code: &mut Builder, update: &Update) -> String {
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

    pub fn write_or<'a>(
        self,
        code: &mut Builder<'_, 'a>,
        update: &Update<'a>,
        otherwise: Route<'a>,
    ) {
        let conditions = [
            self.suits_shape(code, update),
            self.suits_layout(code, update),
        ];
        let suits = code.all(&conditions);
        code.branch(
            &suits,
            |code| self.write(code, update, self.registers),
            |code| otherwise(code, update),
        );
    }

    /// With the first of these registers of which two hold a column.
    fn write(self, code: &mut Builder, update: &Update, registers: &[usize]) {
        let lanes = registers[0] / self.number.bytes;
        let height = update.operands[self.side].extents(code).remove(0);
        let with_first = |code: &mut Builder| {
            let line = Line::new(code, self.number, lanes, &height);
            match self.has_dots {
                true => self.dots(code, update, &line),
                false => self.added_columns(code, update, &line),
            }
        };
        if registers.len() == 1 {
            return with_first(code);
        }
        let most = code.index(2 * lanes);
        let fits = code.compare("ule", &height, &most);
        code.branch(&fits, with_first, |code| {
            self.write(code, update, &registers[1..])
        });
    }

    /// Every load comes before the first store, so the result may overlap the other arrays.
    fn added_columns(self, code: &mut Builder, update: &Update, line: &Line) {
        let (ops, number) = (LaneOps::of(update), self.number);
        let [matrix, vector] = [self.side, 1 - self.side].map(|side| &update.operands[side]);
        let zero = Vector::constant(code, number, line.lanes, &[0]);
        let width = width_of(code, matrix);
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
        let (factors, width) = (line.load(code, &start), width_of(code, matrix));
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

/// It is positive already. Saying so spares the code for no columns.
fn width_of(code: &mut Builder, matrix: &Array) -> String {
    let (width, one) = (matrix.extents(code).remove(1), code.index(1));
    code.on_indices("maxsi", &width, &one)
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
