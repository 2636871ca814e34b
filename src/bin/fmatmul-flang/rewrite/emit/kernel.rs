//! Writes the loops and tiles of a planned kernel.

use super::builder::Builder;
use super::cursor::{Cursor, Fetcher};
use super::lanes::LaneOps;
use super::rest::Rest;
use super::update::Update;
use super::vector::Vector;
use crate::rewrite::kernel::{
    COLUMNS, Dots, INNER, Number, Packet, Phase, Piece, Plan, Problem, ROWS, Tile,
};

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
        Self {
            update,
            problem,
            extents,
            number: problem.result.number,
            ops: LaneOps::of(update),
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
        let packets = tile
            .packets
            .iter()
            .flat_map(|x| std::iter::repeat_n(x, halves));
        let mut sums: Vec<_> = packets.map(|x| self.zero(code, x.len())).collect();
        for (index, dots) in tile.dots.iter().enumerate() {
            let ends = dots.ending.is_some();
            sums = rest.if_long(code, &dots.phase, ends, sums, |code, steps, sums| {
                let more = self.dot_products(code, tile, dots, steps, &corner);
                let pairs = sums.iter().zip(&more);
                match index {
                    0 => more,
                    _ => pairs.map(|(x, y)| self.ops.add(code, x, y)).collect(),
                }
            });
        }
        for phase in &tile.phases {
            sums = rest.if_long(code, phase, false, sums, |code, steps, sums| {
                self.phase(code, phase, steps, &corner, kept, sums)
            });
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

    /// What some steps of dot products add to each of the tile's sums.
    fn dot_products(
        &self,
        code: &mut Builder,
        tile: &Tile,
        dots: &Dots,
        (rest, count): (&mut Rest, &str),
        corner: &Corner,
    ) -> Vec<Vector> {
        let (halves, elements) = (self.problem.halves(), tile.size[ROWS] * tile.size[COLUMNS]);
        let sums = vec![self.zero(code, dots.width); elements * halves];
        let mut sums = self.phase(code, &dots.phase, (rest, count), corner, None, sums);
        if let Some(ending) = &dots.ending {
            sums = rest.take_to_the_end(code, ending.stage, sums, |code, [position, new], sums| {
                self.step(code, ending, (corner, position), None, Some(new), sums)
            });
        }
        let total = |(packet, half): (&Packet, usize)| {
            let own = packet.iter().map(|[i, _, j]| i + j * tile.size[ROWS]);
            let own = own.map(|element| sums[element * halves + half].clone());
            self.ops.across_lanes(code, own.collect())
        };
        let each =
            (0..tile.packets.len() * halves).map(|x| (&tile.packets[x / halves], x % halves));
        each.map(total).collect()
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
        let mut sums = rest.take(code, phase.stage, count, sums, |code, position, sums| {
            self.step(code, phase, (corner, position), kept, None, sums)
        });
        while sums.len() > own {
            let (low, high) = sums.split_at(sums.len() / 2);
            let pairs = low.iter().zip(high);
            sums = pairs.map(|(x, y)| self.ops.add(code, x, y)).collect();
        }
        sums
    }

    /// With `new`, only so many lanes at the end of each vector count.
    fn step(
        &self,
        code: &mut Builder,
        phase: &Phase,
        (corner, position): (&Corner, &str),
        kept: Option<&Kept>,
        new: Option<&str>,
        mut sums: Vec<Vector>,
    ) -> Vec<Vector> {
        let mut fetchers = [0, 1].map(|side| match kept {
            Some((kept_side, fetcher)) if *kept_side == side => fetcher.clone(),
            _ => {
                let cursor = corner.operands[side].moved(code, INNER, position);
                Fetcher::new(&phase.fetches[side], cursor, self.number)
            }
        });
        let fewer = usize::from(phase.fetches[1].roots.len() < phase.fetches[0].roots.len());
        for term in &phase.terms {
            let mut factors = [0, 1].map(|side| fetchers[side].root(code, term.factors[side]));
            if let Some(new) = new {
                factors[fewer] = factors[fewer].keeping_last(code, new);
            }
            let [x, y] = &factors;
            sums[term.sum] = self.ops.multiply_add(code, &sums[term.sum], x, y);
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
        value = self
            .ops
            .scaled(code, self.update, value, &self.update.scaling);
        if let (Some(term), Some(fetch), Some(cursor)) =
            (&self.update.addend, &piece.addend, &corner.addend)
        {
            let addend = Fetcher::new(fetch, cursor.clone(), self.number).root(code, 0);
            let addend = self.ops.scaled(code, self.update, addend, &term.scaling);
            value = self.ops.add(code, &addend, &value);
        }
        if lanes > own {
            value = value.fenced(code);
        }
        value.picked(code, 0..own)
    }
}

/// An operand's side, and its vectors.
type Kept<'t> = (usize, Fetcher<'t>);
