//! Code for products so small that a call would cost more than the arithmetic.

use super::arithmetic::ElementOps;
use super::array::Array;
use super::builder::{Builder, Loop, Typed, Unrolling};
use super::complex_sum::ComplexSum;
use super::update::Update;
use super::vector::Vector;
use crate::ir::Element;
use crate::rewrite::model::limits;

/// Subscripts for m, k and n.
type At<'s> = [&'s str; 3];

pub struct Inline<'u, 'a> {
    update: &'u Update<'a>,
    arithmetic: &'u ElementOps,
    /// For x, y and the result: which of m, k and n (0, 1 and 2) each dimension runs over.
    axes: [Vec<usize>; 3],
    /// The compiler does better by itself where it knows the extents.
    is_constant: bool,
    /// For loops of run-time extents.
    complex_sum: Option<ComplexSum<'a>>,
    /// For a loop over the terms of one element, where the first operand is transposed.
    lone_sum: Unrolling,
}

impl<'u, 'a> Inline<'u, 'a> {
    pub fn new(update: &'u Update<'a>, arithmetic: &'u ElementOps) -> Self {
        let is_constant = update.geometry.has_constant_extents();
        Self {
            update,
            arithmetic,
            axes: update.geometry.axes(),
            is_constant,
            complex_sum: ComplexSum::of(update).filter(|_| !is_constant),
            lone_sum: match update.element {
                // By four, its dot products take a third longer (Zen 3).
                Element::Integer { bits: 128 } => Unrolling::Free,
                _ => Unrolling::ByFour,
            },
        }
    }

    /// Every load comes before the first store, so the result may overlap the other arrays.
    pub fn unrolled(&self, code: &mut Builder, extents: [u64; 3]) {
        let [m, k, n] = extents.map(|extent| extent as usize);
        let subscripts: Vec<_> = (1..=m.max(k).max(n)).map(|i| code.index(i)).collect();
        let at = |offsets: [usize; 3]| offsets.map(|offset| subscripts[offset].as_str());
        let x: Vec<_> = (0..m * k)
            .map(|e| self.operand(code, 0, at([e % m, e / m, 0])))
            .collect();
        let y: Vec<_> = (0..k * n)
            .map(|e| self.operand(code, 1, at([0, e % k, e / k])))
            .collect();
        let places: Vec<_> = (0..m * n).map(|e| at([e % m, 0, e / m])).collect();
        let sum = |code: &mut Builder, e: usize| {
            let zero = self.arithmetic.zero(code);
            (0..k).fold(zero, |sum, l| {
                self.multiply_add(code, &sum, &x[e % m + l * m], &y[l + e / m * k])
            })
        };
        if self.update.may_overlap {
            let sums: Vec<_> = (0..m * n).map(|e| sum(code, e)).collect();
            return self.finish(code, &sums, &places);
        }
        for (e, place) in places.into_iter().enumerate() {
            let sum = sum(code, e);
            self.finish(code, &[sum], &[place]);
        }
    }

    /// The result must overlap no other array.
    pub fn loops(&self, code: &mut Builder, extents: &[String; 3]) {
        let known = self.update.geometry.constant_extents()[1];
        let is_possible = |depth: &u64| !self.is_constant && known.is_none_or(|k| k == *depth);
        let depths: Vec<_> = (1..=limits::MAX_SHALLOW_DEPTH)
            .rev()
            .filter(is_possible)
            .collect();
        code.first_of(
            &depths,
            |code, depth| {
                let wanted = code.index(depth);
                code.compare("eq", &extents[1], &wanted)
            },
            |code, &depth| self.shallow(code, extents, depth),
            |code| self.loops_of_any_depth(code, extents),
        );
    }

    /// Lets LLVM vectorise integer and logical [`Self::lone_sums`], as it does flang's.
    pub fn vectorised(mut self) -> Self {
        if self.update.element.part().is_none() {
            self.lone_sum = Unrolling::Free;
        }
        self
    }

    /// One loop for each element. If there are several, the result must overlap no other array.
    pub fn lone_sums(&self, code: &mut Builder, extents: &[String; 3]) {
        self.loops_with(code, extents, [1, 1]);
    }

    fn shallow(&self, code: &mut Builder, extents: &[String; 3], depth: u64) {
        let Some(complex) = self.complex_sum.as_ref().filter(|x| x.suits_any_depth()) else {
            let load = |code: &mut Builder, side, at: At| self.operand(code, side, at);
            return self.along_lines(code, extents, depth, load, |code, terms| {
                let zero = self.arithmetic.zero(code);
                (terms.iter()).fold(zero, |sum, [x, y]| self.multiply_add(code, &sum, x, y))
            });
        };
        let load = |code: &mut Builder, side, at: At| self.complex_factor(code, complex, side, at);
        self.along_lines(code, extents, depth, load, |code, terms| {
            let zero = complex.zero(code);
            let add = |sum, &term| complex.add_term(code, &sum, term, false);
            let sum = terms.iter().fold(zero, add);
            complex.total(code, &sum, self.arithmetic)
        });
    }

    /// Along each line of the result, with that line's factors in registers. A term is an element of x and one of y.
    fn along_lines<Factor>(
        &self,
        code: &mut Builder,
        [m, _, n]: &[String; 3],
        depth: u64,
        load: impl Fn(&mut Builder, usize, At) -> Factor,
        sum_of: impl Fn(&mut Builder, &[[&Factor; 2]]) -> String,
    ) {
        let is_row = self.axes[2] == [2];
        let (passing, [lines, length]) =
            (usize::from(is_row), if is_row { [m, n] } else { [n, m] });
        let inner: Vec<_> = (1..=depth).map(|l| code.index(l)).collect();
        let factors = |code: &mut Builder, side, row: &str, col: &str| -> Vec<_> {
            (inner.iter().map(|l| load(code, side, [row, l, col]))).collect()
        };
        code.repeat(&self.range(lines, 1), |code, line| {
            let held = factors(code, 1 - passing, line, line);
            code.repeat(&self.range(length, 1), |code, position| {
                let [row, col] = if is_row {
                    [line, position]
                } else {
                    [position, line]
                };
                let next = factors(code, passing, row, col);
                let [x, y] = if is_row {
                    [&held, &next]
                } else {
                    [&next, &held]
                };
                let terms: Vec<_> = x.iter().zip(y).map(|(x, y)| [x, y]).collect();
                let sum = sum_of(code, &terms);
                self.finish(code, &[sum], &[[row, &inner[0], col]]);
            });
        });
    }

    /// One dot product for each element.
    fn loops_of_any_depth(&self, code: &mut Builder, extents: &[String; 3]) {
        let together = match self.complex_sum {
            Some(_) => ComplexSum::TOGETHER,
            None => self.arithmetic.sums_together,
        };
        if self.is_constant || together == 1 {
            return self.loops_with(code, extents, [1, 1]);
        }
        // A matrix gets two rows, since more would often be past its end.
        let group = match self.axes[2][..] {
            [0] => [together, 1],
            [_] => [1, together],
            _ => [2, together / 2],
        };
        // The next best is for a matrix of one column.
        let goes_down = group[1] > 1 && self.axes[2].len() == 2 && !self.update.geometry.has_dots();
        let groups = [Some(group), goes_down.then_some([together, 1])];
        code.first_of(
            &Vec::from_iter(groups.into_iter().flatten()),
            |code, group| {
                // Along an extent of one, a group would repeat half of its sums, or more.
                let one = code.index(1);
                let spanned = group.iter().zip([&extents[0], &extents[2]]);
                let conditions: Vec<_> = (spanned.filter(|(count, _)| **count > 1))
                    .map(|(_, extent)| code.compare("ne", extent, &one))
                    .collect();
                code.all(&conditions)
            },
            |code, &group| self.loops_with(code, extents, group),
            |code| self.loops_with(code, extents, [1, 1]),
        );
    }

    /// Sums a group of so many rows and columns in each loop over the terms.
    fn loops_with(&self, code: &mut Builder, [m, k, n]: &[String; 3], [down, across]: [usize; 2]) {
        // It is positive already. Saying so spares the code for empty sums.
        let one = code.index(1);
        let k = code.on_indices("maxsi", k, &one);
        self.in_groups(code, n, across, |code, cols| {
            self.in_groups(code, m, down, |code, rows| {
                let places: Vec<At> = cols
                    .iter()
                    .flat_map(|col| rows.iter().map(|row| [&**row, &one, col]))
                    .collect();
                let sums = self.dot_products(code, &k, &places);
                self.finish(code, &sums, &places);
            });
        });
    }

    /// The rest of the update, when the bare product is known.
    pub fn finish_from(&self, code: &mut Builder, product: &Array) {
        self.for_each_element(code, Unrolling::Free, |code, at| {
            let sum = self.load(code, product, 2, at);
            self.finish(code, &[sum], &[at]);
        });
    }

    /// For an inner extent of zero.
    pub fn without_terms(&self, code: &mut Builder) {
        let zero = self.arithmetic.zero(code);
        self.for_each_element(code, Unrolling::ByFour, |code, at| {
            self.finish(code, &[zero], &[at])
        });
    }

    pub fn copy_from(&self, code: &mut Builder, source: &Array) {
        let reference = format!("!fir.ref<{}>", source.ty.element);
        self.for_each_element(code, self.unless_constant(Unrolling::Never), |code, at| {
            let [from, to] = [source, &self.update.result].map(|x| self.address(code, x, 2, at));
            let value = code.value(format_args!("fir.load {from} : {reference}"));
            code.effect(format_args!("fir.store {value} to {to} : {reference}"));
        });
    }

    fn for_each_element(
        &self,
        code: &mut Builder,
        unrolling: Unrolling,
        body: impl FnOnce(&mut Builder, At),
    ) {
        let mut extents = [(); 3].map(|()| code.index(1));
        for (&axis, extent) in self.axes[2].iter().zip(self.update.result.extents(code)) {
            extents[axis] = extent;
        }
        let [m, one, n] = &extents;
        code.repeat(&self.range(n, 1), |code, col| {
            let rows = Loop {
                unrolling,
                ..self.range(m, 1)
            };
            code.repeat(&rows, |code, row| body(code, [row, one, col]));
        });
    }

    fn range<'l>(&self, last: &'l str, step: usize) -> Loop<'l> {
        Loop {
            last,
            step,
            unrolling: self.unless_constant(Unrolling::Never),
        }
    }

    fn unless_constant(&self, unrolling: Unrolling) -> Unrolling {
        match self.is_constant {
            true => Unrolling::Free,
            false => unrolling,
        }
    }

    /// A loop that takes `step` subscripts at a time. Past the end, the last one comes again: that
    /// needs no second loop, and raises no new flag.
    fn in_groups(
        &self,
        code: &mut Builder,
        extent: &str,
        step: usize,
        body: impl FnOnce(&mut Builder, &[String]),
    ) {
        code.repeat(&self.range(extent, step), |code, first| {
            let mut subscripts = vec![first.to_owned()];
            for offset in 1..step {
                let offset = code.index(offset);
                let next = code.on_indices("addi", first, &offset);
                subscripts.push(code.on_indices("minsi", &next, extent));
            }
            body(code, &subscripts);
        });
    }

    /// The sums for the elements at `places`, in one loop over the inner index.
    fn dot_products(&self, code: &mut Builder, k: &str, places: &[At]) -> Vec<String> {
        let mut terms = self.range(k, 1);
        // flang unrolls only these itself, and the others are often too short for it.
        if places.len() == 1 && self.update.geometry.transposed[0] {
            terms.unrolling = self.unless_constant(self.lone_sum);
        }
        if let Some(complex) = &self.complex_sum {
            return self.complex_dot_products(code, complex, &terms, places);
        }
        let zeros = vec![Typed::new(self.arithmetic.zero(code), &self.arithmetic.ty); places.len()];
        code.fold(&terms, &zeros, |code, l, sums| {
            let next = |(&[row, _, col], sum): (&At, &String)| {
                let [x, y] = [0, 1].map(|side| self.operand(code, side, [row, l, col]));
                self.multiply_add(code, sum, &x, &y)
            };
            places.iter().zip(sums).map(next).collect()
        })
    }

    fn complex_dot_products(
        &self,
        code: &mut Builder,
        complex: &ComplexSum,
        terms: &Loop,
        places: &[At],
    ) -> Vec<String> {
        let zero = complex.zero(code);
        let sums = code.fold(terms, &vec![zero.typed(); places.len()], |code, l, sums| {
            let next = |(&[row, _, col], sum): (&At, &String)| {
                let [x, y] =
                    [0, 1].map(|side| self.complex_factor(code, complex, side, [row, l, col]));
                let sum = zero.renamed(sum.clone());
                complex
                    .add_term(code, &sum, [&x, &y], places.len() == 1)
                    .name
            };
            places.iter().zip(sums).map(next).collect()
        });
        let total = |sum| complex.total(code, &zero.renamed(sum), self.arithmetic);
        sums.into_iter().map(total).collect()
    }

    fn complex_factor(
        &self,
        code: &mut Builder,
        complex: &ComplexSum,
        side: usize,
        at: At,
    ) -> Vector {
        let address = self.address(code, &self.update.operands[side], side, at);
        complex.factor(code, side, &address)
    }

    /// Scales the sums, adds the addend, and stores. Loads come first, since a place may come twice.
    pub fn finish(&self, code: &mut Builder, sums: &[String], places: &[At]) {
        let Self {
            update, arithmetic, ..
        } = self;
        let value = |(sum, &at): (&String, &At)| {
            let product = arithmetic.scale(code, sum, &update.scaling);
            let Some((term, array)) = update.addend.as_ref().zip(update.addend_array()) else {
                return product;
            };
            let element = self.load(code, array, 2, at);
            let addend = arithmetic.scale(code, &element, &term.scaling);
            arithmetic.add(code, &addend, &product)
        };
        let values: Vec<_> = sums.iter().zip(places).map(value).collect();
        for (value, &at) in values.iter().zip(places) {
            let address = self.address(code, &update.result, 2, at);
            arithmetic.store(code, value, &address);
        }
    }

    fn multiply_add(&self, code: &mut Builder, sum: &str, x: &str, y: &str) -> String {
        let operands = self.update.operands.each_ref();
        let term = match operands.map(|array| array.ty.element.contains("complex")) {
            [true, false] => self.arithmetic.multiply_by_real(code, x, y),
            [false, true] => self.arithmetic.multiply_by_real(code, y, x),
            _ => self.arithmetic.multiply(code, x, y),
        };
        self.arithmetic.add(code, sum, &term)
    }

    fn operand(&self, code: &mut Builder, side: usize, at: At) -> String {
        let value = self.load(code, &self.update.operands[side], side, at);
        match self.update.conjugated[side] {
            true => self.arithmetic.conjugate(code, &value),
            false => value,
        }
    }

    /// `role` is 0 for x, 1 for y and 2 for an array of the result's shape.
    fn load(&self, code: &mut Builder, array: &Array, role: usize, at: At) -> String {
        let address = self.address(code, array, role, at);
        self.arithmetic.load(code, &address, array.ty.element)
    }

    fn address(&self, code: &mut Builder, array: &Array, role: usize, at: At) -> String {
        let subscripts: Vec<_> = self.axes[role].iter().map(|&axis| at[axis]).collect();
        array.element(code, &subscripts)
    }
}
