//! Writes the loops and tiles of a planned kernel.

use super::arithmetic::parts;
use super::builder::Builder;
use super::cursor::{Cursor, Fetcher};
use super::rest::Rest;
use super::update::Update;
use super::vector::{LaneOps, Vector};
use crate::rewrite::kernel::{
    COLUMNS, INNER, Number, Packet, Phase, Piece, Plan, Problem, ROWS, Tile,
};
use crate::rewrite::model::Scaling;

/// The arrays, at the first element of a tile.
#[derive(Clone)]
struct Corner {
    operands: [Cursor; 2],
    result: Cursor,
    addend: Option<Cursor>,
}

impl Corner {
    fn moved(&self, code: &mut Builder, axis: usize, steps: &str) -> Self {
        Self {
            operands: self.operands.each_ref().map(|x| x.moved(code, axis, steps)),
            result: self.result.moved(code, axis, steps),
            addend: self.addend.as_ref().map(|x| x.moved(code, axis, steps)),
        }
    }
}

pub struct Kernel<'k, 'a> {
    update: &'k Update<'a>,
    problem: &'k Problem,
    extents: &'k [String; 3],
    number: Number,
    ops: LaneOps,
}

impl<'k, 'a> Kernel<'k, 'a> {
    /// The arrays must have these extents, and the problem's strides.
    pub fn new(update: &'k Update<'a>, problem: &'k Problem, extents: &'k [String; 3]) -> Self {
        let allows = |flags: &str| flags.contains("contract") || flags.contains("<fast>");
        let contracts = update.fastmath.is_some_and(allows);
        Self {
            update,
            problem,
            extents,
            number: problem.result.number,
            ops: LaneOps { contracts },
        }
    }

    pub fn write(&self, code: &mut Builder, plan: &Plan) {
        let Self {
            update, problem, ..
        } = self;
        let axes = update.geometry.axes();
        let mut cursor = |array, role: usize, layout| Cursor::new(code, array, &axes[role], layout);
        let addend = update.addend_array().zip(problem.addend);
        let origin = Corner {
            operands: [0, 1].map(|x| cursor(&update.operands[x], x, problem.operands[x])),
            result: cursor(&update.result, 2, problem.result),
            addend: addend.map(|(array, layout)| cursor(array, 2, layout)),
        };
        let mut rest = Rest::all(code, &self.extents[plan.axes[0]]);
        for (stage, tiles) in plan.stages[0].iter().zip(&plan.tiles) {
            let strip = |code: &mut Builder, position: &str, ()| {
                let corner = origin.moved(code, plan.axes[0], position);
                let mut rest = Rest::all(code, &self.extents[plan.axes[1]]);
                for (stage, tile) in plan.stages[1].iter().zip(tiles) {
                    let keep = |code: &mut Builder| self.keep(code, tile, &corner);
                    rest.cover(code, *stage, keep, |code, position, kept| {
                        let corner = corner.moved(code, plan.axes[1], position);
                        self.tile(code, tile, corner, kept.as_ref());
                    });
                }
            };
            rest.cover(code, *stage, |_| (), strip);
        }
    }

    fn keep<'t>(&self, code: &mut Builder, tile: &'t Tile, corner: &Corner) -> Option<Kept<'t>> {
        let side = tile.kept?;
        let (fetch, cursor) = (&tile.phases[0].fetches[side], corner.operands[side].clone());
        let mut fetcher = Fetcher::new(fetch, cursor, self.number);
        fetcher.fetch_all(code);
        Some((side, fetcher))
    }

    /// Every load comes before the first store.
    fn tile(&self, code: &mut Builder, tile: &Tile, mut corner: Corner, kept: Option<&Kept>) {
        let halves = self.problem.halves();
        let mut rest = Rest::all(code, &self.extents[INNER]);
        let mut sums = self.first_sums(code, tile, &corner, &mut rest);
        for phase in &tile.phases {
            let count = rest.count(code, phase.stage);
            sums = self.phase(code, phase, (&mut rest, &count), &corner, kept, sums);
        }
        let totals = sums.chunks(halves).map(|x| self.total(code, tile, x));
        let totals: Vec<_> = totals.collect();
        let totals: Vec<_> = totals.iter().map(|x| x.fenced(code)).collect();
        let finish = |piece: &Piece| self.finish(code, piece, &totals[piece.packet], &corner);
        let values: Vec<_> = tile.pieces.iter().map(finish).collect();
        for (piece, value) in tile.pieces.iter().zip(&values) {
            let first = tile.packets[piece.packet][piece.first];
            corner.result.store(code, first, value);
        }
    }

    fn zero(&self, code: &mut Builder, elements: usize) -> Vector {
        Vector::constant(code, self.number, elements * self.number.parts, &[0])
    }

    /// Zeros, or what the tile's dot products come to.
    fn first_sums(
        &self,
        code: &mut Builder,
        tile: &Tile,
        corner: &Corner,
        rest: &mut Rest,
    ) -> Vec<Vector> {
        let halves = self.problem.halves();
        let each =
            || (0..tile.packets.len() * halves).map(|x| (&tile.packets[x / halves], x % halves));
        let zeros: Vec<_> = each().map(|(x, _)| self.zero(code, x.len())).collect();
        let Some(dots) = &tile.dots else {
            return zeros;
        };
        let [none, least] = [0, dots.least].map(|x| code.index(x));
        let is_short = code.compare("ult", &rest.length, &least);
        let count = rest.count(code, dots.phase.stage);
        let count = code.select(&is_short, [&none, &count], "index");
        let mut inside = rest.clone();
        rest.skip(code, dots.phase.stage, &count);

        let usual: Vec<_> = zeros.iter().map(Vector::typed).collect();
        let names = code.choose_all(&is_short, &usual, |code| {
            let elements = tile.size[ROWS] * tile.size[COLUMNS];
            let sums = vec![self.zero(code, dots.width); elements * halves];
            let sums = self.phase(code, &dots.phase, (&mut inside, &count), corner, None, sums);
            let total = |(packet, half): (&Packet, usize)| {
                let own = packet.iter().map(|[i, _, j]| i + j * tile.size[ROWS]);
                let own = own.map(|element| sums[element * halves + half].clone());
                self.across_lanes(code, own.collect()).name
            };
            each().map(total).collect()
        });
        zeros
            .iter()
            .zip(names)
            .map(|(x, name)| x.renamed(name))
            .collect()
    }

    /// One vector with the sum of the lanes of each of these.
    fn across_lanes(&self, code: &mut Builder, mut vectors: Vec<Vector>) -> Vector {
        let (lanes, wanted) = (vectors[0].lanes, vectors.len() * self.number.parts);
        let mut bit = self.number.parts;
        while vectors.len() > 1 {
            // Lanes with this bit set go to the second vector of a pair.
            let merge = |pair: &[Vector]| {
                let [low, high] = [0, bit].map(|from| {
                    let pick =
                        |x: usize| Some(x & !bit | from).map(|y| y + (x & bit) / bit * lanes);
                    let picks: Vec<_> = (0..lanes).map(pick).collect();
                    pair[0].shuffled(code, &pair[1], &picks).fenced(code)
                });
                self.ops.add(code, &low, &high)
            };
            vectors = vectors.chunks(2).map(merge).collect();
            bit *= 2;
        }
        let mut sum = vectors.remove(0);
        // Half a register of real(4) is folded in a whole one.
        let mut distinct = lanes;
        while distinct > wanted {
            distinct /= 2;
            let parts = self.number.parts;
            let lanes = self.number.safe_width(distinct / parts) * parts;
            let [low, high] = [0, distinct].map(|from| {
                let picks = (0..lanes).map(|x| from + x % distinct);
                sum.picked(code, picks).fenced(code)
            });
            sum = self.ops.add(code, &low, &high).fenced(code);
        }
        sum
    }

    fn phase(
        &self,
        code: &mut Builder,
        phase: &Phase,
        (rest, count): (&mut Rest, &str),
        corner: &Corner,
        kept: Option<&Kept>,
        mut sums: Vec<Vector>,
    ) -> Vec<Vector> {
        let own = sums.len();
        for copy in own..own * phase.copies {
            sums.push(self.zero(code, sums[copy % own].lanes / self.number.parts));
        }
        let steps = |code: &mut Builder, position: &str, mut sums: Vec<Vector>| {
            let mut fetchers = [0, 1].map(|side| match kept {
                Some((kept_side, fetcher)) if *kept_side == side => fetcher.clone(),
                _ => {
                    let cursor = corner.operands[side].moved(code, INNER, position);
                    Fetcher::new(&phase.fetches[side], cursor, self.number)
                }
            });
            for term in &phase.terms {
                let [x, y] = [0, 1].map(|side| fetchers[side].root(code, term.factors[side]));
                sums[term.sum] = self.ops.multiply_add(code, &sums[term.sum], &x, &y);
            }
            sums
        };
        let mut sums = rest.take(code, phase.stage, count, sums, steps);
        while sums.len() > own {
            let (low, high) = sums.split_at(sums.len() / 2);
            let pairs = low.iter().zip(high);
            sums = pairs.map(|(x, y)| self.ops.add(code, x, y)).collect();
        }
        sums
    }

    /// Joins the products with the real parts of the split operand to those with its imaginary parts.
    fn total(&self, code: &mut Builder, tile: &Tile, halves: &[Vector]) -> Vector {
        let conjugated = self.update.conjugated;
        let sign = |is_conjugated: bool| if is_conjugated { -1 } else { 1 };
        let [by_real, by_imaginary] = halves else {
            return (self.ops).with_signs(code, &halves[0], [1, sign(conjugated.contains(&true))]);
        };
        let [split, whole] = [tile.split, 1 - tile.split].map(|side| sign(conjugated[side]));
        let by_real = self.ops.with_signs(code, by_real, [1, whole]);
        let signs = Vector::constant(code, self.number, by_real.lanes, &[-split * whole, split]);
        let swapped = by_imaginary.swapped(code);
        self.ops.multiply_add(code, &by_real, &swapped, &signs)
    }

    /// What is to be stored for a piece of a packet.
    fn finish(&self, code: &mut Builder, piece: &Piece, total: &Vector, corner: &Corner) -> Vector {
        let parts = self.number.parts;
        let (first, own) = (piece.first * parts, piece.count * parts);
        if !self.update.has_terms() {
            return total.picked(code, first..first + own);
        }
        let lanes = self.number.safe_width(piece.count) * parts;
        let mut value = total.picked(code, (0..lanes).map(|x| first + x % own));
        if lanes > own {
            value = value.fenced(code);
        }
        value = self.scaled(code, value, &self.update.scaling);
        if let (Some(term), Some(fetch), Some(cursor)) =
            (&self.update.addend, &piece.addend, &corner.addend)
        {
            let addend = Fetcher::new(fetch, cursor.clone(), self.number).root(code, 0);
            let addend = self.scaled(code, addend, &term.scaling);
            value = self.ops.add(code, &addend, &value);
        }
        if lanes > own {
            value = value.fenced(code);
        }
        value.picked(code, 0..own)
    }

    /// One factor after another, as the statement has them.
    fn scaled(&self, code: &mut Builder, mut value: Vector, scaling: &Scaling) -> Vector {
        let (ops, lanes) = (self.ops, value.lanes);
        let filled =
            |code: &mut Builder, scalar: &str| Vector::filled(code, self.number, lanes, scalar);
        for factor in &scaling.factors {
            let complex = self
                .update
                .element
                .part()
                .filter(|_| self.number.parts == 2);
            value = if let Some(part) = complex {
                let parts = parts(code, &factor.value, self.update.result.ty.element, part);
                let [real, imaginary] = parts.map(|x| filled(code, &x));
                let imaginary = ops.with_signs(code, &imaginary, [-1, 1]);
                let (straight, swapped) = (ops.multiply(code, &value, &real), value.swapped(code));
                ops.multiply_add(code, &straight, &swapped, &imaginary)
            } else {
                let operation = if factor.divides {
                    LaneOps::divide
                } else {
                    LaneOps::multiply
                };
                let factor = filled(code, &factor.value);
                operation(ops, code, &value, &factor)
            };
        }
        match scaling.is_negated {
            true => ops.negate(code, &value),
            false => value,
        }
    }
}

/// An operand's side, and its vectors.
type Kept<'t> = (usize, Fetcher<'t>);
