//! One tile of the result, from the operands to the rounded elements.

use super::cost::Costs;
use super::fixed::{DIGIT_BITS, Format, Span, Words};
use super::lines::{Lines, Shape, Stretch};
use super::plan::{self, Options, Slicing};
use super::residues::{self, DEPTH, Integers, LANES, MAX_DIGITS, MAX_MODULI, Modulus};
use crate::backend::{loops, native};
use crate::element::Kind;
use crate::host::float_env::{Exception, shielded};
use crate::host::scratch::Scratch;
use crate::tuning::Cpu;
use crate::view::{Matrix, Product, chunks};
use fmatmul_kernels::simd::Level;
use std::marker::PhantomData;

/// The most rows and columns of a tile, counted in real numbers.
pub const SIDE: usize = 256;

#[repr(C)]
struct OperandSpace {
    line: [Words; DEPTH],
    /// A stretch of all the rows, and of all the columns, as the engine's operands.
    planes: [[f64; SIDE * DEPTH]; 2],
    /// A plane for each digit of the rows, then for each digit of the columns.
    digits: [i32; (MAX_DIGITS + 1) * SIDE * DEPTH],
}

#[repr(C)]
struct ResultSpace {
    needs: [u16; SIDE * SIDE],
    /// The engine's result.
    sums: [f64; SIDE * SIDE],
    magnitudes: [f64; SIDE * SIDE],
    /// A plane for each modulus. The last vector of a column may reach past its end.
    residues: [i32; MAX_MODULI * SIDE * SIDE + LANES],
}

/// Computes a tile, and returns how many of its elements did not need the direct kernel.
pub fn multiply<F: Format>(product: &Product, cpu: Cpu, threads: usize) -> usize {
    if let (Some(first), Some(second)) = (Scratch::take(), Scratch::take()) {
        const {
            assert!(
                size_of::<OperandSpace>() <= Scratch::BYTES
                    && size_of::<ResultSpace>() <= Scratch::BYTES
            )
        };
        // SAFETY: each space fits its block, and holds only plain numbers.
        let (operands, results) =
            unsafe { (&mut *first.as_ptr().cast(), &mut *second.as_ptr().cast()) };
        let mut tile = SlicedTile::<F> {
            product,
            shape: Shape::of(product),
            lines: Lines::of(product),
            spans: [[Span::EMPTY; SIDE]; 2],
            operands,
            results,
            cpu,
            threads,
            format: PhantomData,
        };
        if let Some((plan, rounded)) = shielded(|| tile.compute()) {
            if rounded || plan.truncates {
                Exception::Inexact.signal();
            }
            return product.c.rows * product.c.cols - tile.finish_directly(plan);
        }
    }
    super::direct::multiply_directly(product, cpu, threads);
    0
}

struct SlicedTile<'a, F> {
    product: &'a Product,
    shape: Shape,
    /// The rows, and the columns.
    lines: [Lines; 2],
    spans: [[Span; SIDE]; 2],
    operands: &'a mut OperandSpace,
    results: &'a mut ResultSpace,
    cpu: Cpu,
    threads: usize,
    format: PhantomData<F>,
}

impl<F: Format> SlicedTile<'_, F> {
    /// Writes the elements that the best plan serves, and says whether any was rounded.
    fn compute(&mut self) -> Option<(Slicing, bool)> {
        let plan = self.plan()?;
        for (index, stretch) in self.shape.stretches().enumerate() {
            self.add_residue_products(plan, &stretch, index == 0);
        }
        Some((
            plan,
            self.cpu.isa.vectorize(
                #[inline(always)]
                || self.write(plan),
            ),
        ))
    }

    fn plan(&mut self) -> Option<Slicing> {
        let Shape {
            rows, depth, cols, ..
        } = self.shape;
        for (lines, spans) in self.lines.iter().zip(&mut self.spans) {
            for stretch in self.shape.stretches() {
                lines.for_each::<F>(&stretch, &mut self.operands.line, |line, values| {
                    self.cpu.isa.vectorize(
                        #[inline(always)]
                        || spans[line].include::<F>(values),
                    )
                });
            }
        }
        let options = Options::new([&self.spans[0][..rows], &self.spans[1][..cols]], depth);
        let measured = options.worth_measuring(F::PRECISION);
        if measured {
            self.multiply_magnitudes();
        }
        let ResultSpace {
            needs, magnitudes, ..
        } = self.results;
        let needs = &mut needs[..rows * cols];
        for ((needs, magnitudes), &col) in needs
            .chunks_mut(rows)
            .zip(magnitudes.chunks(rows))
            .zip(&self.spans[1])
        {
            for ((need, &magnitude), &row) in needs.iter_mut().zip(magnitudes).zip(&self.spans[0]) {
                *need = plan::need(F::PRECISION, row, col, measured.then_some(magnitude));
            }
        }
        options.cheapest(
            needs,
            measured,
            &Costs::new(
                self.shape,
                self.product.c.kind,
                self.cpu.isa.level() != Level::Baseline,
                self.cpu.tuning,
            ),
        )
    }

    /// Σ|a||b| for each element.
    fn multiply_magnitudes(&mut self) {
        let elements = self.shape.rows * self.shape.cols;
        self.results.magnitudes[..elements].fill(0.0);
        for stretch in self.shape.stretches() {
            let len = stretch.range.len();
            for ((lines, spans), plane) in self
                .lines
                .iter()
                .zip(&self.spans)
                .zip(&mut self.operands.planes)
            {
                lines.for_each::<F>(&stretch, &mut self.operands.line, |line, values| {
                    self.cpu.isa.vectorize(
                        #[inline(always)]
                        || spans[line].magnitudes::<F>(values, &mut plane[line * len..]),
                    );
                });
            }
            self.multiply_planes(len);
            for (total, sum) in self
                .results
                .magnitudes
                .iter_mut()
                .zip(&self.results.sums[..elements])
            {
                *total += sum;
            }
        }
    }

    fn add_residue_products(&mut self, plan: Slicing, stretch: &Stretch, first: bool) {
        let len = stretch.range.len();
        let sizes = self
            .lines
            .each_ref()
            .map(|lines| (lines.count() * len).next_multiple_of(LANES));
        let counts = plan.widths.map(|width| width.div_ceil(DIGIT_BITS) as usize);
        let split = counts[0] * sizes[0];
        let digits = [0..split, split..split + counts[1] * sizes[1]];
        for side in 0..2 {
            let digits = &mut self.operands.digits[digits[side].clone()];
            self.lines[side].for_each::<F>(stretch, &mut self.operands.line, |line, values| {
                for index in 0..counts[side] {
                    let digits = &mut digits[index * sizes[side] + line * len..];
                    let (span, width) = (self.spans[side][line], plan.widths[side]);
                    self.cpu.isa.vectorize(
                        #[inline(always)]
                        move || span.digits::<F>(values, width, index, digits),
                    );
                }
            });
        }
        let elements = self.shape.rows * self.shape.cols;
        for index in 0..plan.moduli {
            let modulus = Modulus::new(index);
            for (side, factor) in [residues::factor(plan.moduli, index), 1]
                .into_iter()
                .enumerate()
            {
                let plane = &mut self.operands.planes[side][..sizes[side]];
                self.cpu.isa.vectorize(
                    #[inline(always)]
                    || modulus.residues(&self.operands.digits[digits[side].clone()], factor, plane),
                );
            }
            self.multiply_planes(len);
            self.cpu.isa.vectorize(
                #[inline(always)]
                || {
                    modulus.accumulate(
                        &self.results.sums[..elements],
                        first,
                        &mut self.results.residues[index * elements..],
                    )
                },
            );
        }
    }

    fn multiply_planes(&mut self, len: usize) {
        let Shape { rows, cols, .. } = self.shape;
        let dense = |plane: &mut [f64], rows: usize, cols: usize| {
            // SAFETY: the slice is as long as the matrix, and nothing else uses it meanwhile.
            unsafe {
                Matrix::dense(
                    plane[..rows * cols].as_mut_ptr().cast(),
                    Kind::Real8,
                    rows,
                    cols,
                )
            }
        };
        let [a, b] = &mut self.operands.planes;
        let c = dense(&mut self.results.sums, rows, cols);
        let product = Product::new(c, dense(a, len, rows).transposed(), dense(b, len, cols));
        if !native::multiply(&product.into(), self.cpu, self.threads).is_done() {
            loops::multiply(&product);
        }
    }

    /// Rounds the served elements into the result, and says whether that changed any.
    #[inline(always)]
    fn write(&self, plan: Slicing) -> bool {
        let Shape {
            rows,
            cols,
            row_parts,
            col_parts,
            ..
        } = self.shape;
        let (row_shift, col_shift) = (row_parts / 2, col_parts / 2);
        let mut integers = Integers::new(plan.moduli);
        let mut rounded = false;
        for col in 0..cols {
            let scale = self.spans[1][col].exponent() - (plan.widths[0] + plan.widths[1]) as i32;
            for vector in chunks(rows, LANES) {
                integers.recover(
                    &self.results.residues[col * rows + vector.start..],
                    rows * cols,
                );
                for (lane, row) in vector.enumerate() {
                    if self.results.needs[col * rows + row] > plan.serves {
                        continue;
                    }
                    let (negative, magnitude, shift) = integers.leading(lane);
                    let bits = F::rounded(
                        negative,
                        magnitude,
                        scale + self.spans[0][row].exponent() + shift,
                        &mut rounded,
                    );
                    let element = self
                        .product
                        .c
                        .at(row >> row_shift, col >> col_shift)
                        .cast::<u128>();
                    // SAFETY: an element of the tile, which is complex if the part is not 0.
                    unsafe {
                        element
                            .add(row & row_shift | col & col_shift)
                            .write_unaligned(bits)
                    };
                }
            }
        }
        rounded
    }

    /// Gives the direct kernel each element that has an unserved part, and counts them.
    fn finish_directly(&self, plan: Slicing) -> usize {
        let Shape {
            rows,
            cols,
            row_parts,
            col_parts,
            ..
        } = self.shape;
        let mut count = 0;
        for (col, needs) in self.results.needs[..rows * cols]
            .chunks(rows * col_parts)
            .enumerate()
        {
            if needs.iter().fold(0, |largest, &need| need.max(largest)) <= plan.serves {
                continue;
            }
            let other_part = (row_parts - 1) + (col_parts - 1) * rows;
            let is_left = |row: usize| {
                needs[row * row_parts].max(needs[row * row_parts + other_part]) > plan.serves
            };
            let m = self.product.c.rows;
            let mut end = 0;
            while let Some(start) = (end..m).find(|&row| is_left(row)) {
                end = (start..m).find(|&row| !is_left(row)).unwrap_or(m);
                loops::multiply(&self.product.block(start..end, col..col + 1));
                count += end - start;
            }
        }
        count
    }
}
