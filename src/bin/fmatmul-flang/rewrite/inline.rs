//! Code for products so small that a call would cost more than the arithmetic.
//!
//! Shapes that do not conform pass none of its tests, so they reach the library, which reports them.

use super::arithmetic::Arithmetic;
use super::array::Array;
use super::builder::Builder;

/// On so few iterations, the set-up of an unrolled or vector loop costs more than it saves.
const KEEP_ROLLED: &str = "attributes {loopAnnotation = \
    #llvm.loop_annotation<vectorize = <disable = true>, unroll = <disable = true>>}";

/// An array as the product sees it: which of m, k and n (0, 1 and 2) each of its dimensions runs over.
pub struct View<'v, 'a> {
    pub array: &'v Array<'a>,
    pub axes: Vec<usize>,
}

impl View<'_, '_> {
    fn address(&self, code: &mut Builder, at: [&str; 3]) -> String {
        let subscripts: Vec<_> = self.axes.iter().map(|&axis| at[axis]).collect();
        self.array.element(code, &subscripts)
    }
}

pub struct Inline<'v, 'a> {
    /// x, y and the result.
    pub views: [View<'v, 'a>; 3],
    pub arithmetic: Arithmetic<'a>,
}

impl Inline<'_, '_> {
    /// Whether all three arrays agree with these m, k and n.
    pub fn has_extents(&self, code: &mut Builder, extents: &[String; 3]) -> String {
        let mut conditions = Vec::new();
        for view in &self.views {
            for (actual, &axis) in view.array.extents.iter().zip(&view.axes) {
                conditions.push(code.compare("eq", actual, &extents[axis]));
            }
        }
        code.all(&conditions)
    }

    /// m, k and n, taken from an operand where they are not `known`.
    pub fn extents(&self, code: &mut Builder, known: [Option<u64>; 3]) -> [String; 3] {
        [0, 1, 2].map(|axis| {
            let mut all = self
                .views
                .iter()
                .flat_map(|view| view.axes.iter().zip(&view.array.extents));
            match (known[axis], all.find(|(own, _)| **own == axis)) {
                (None, Some((_, extent))) => extent.clone(),
                (constant, _) => code.index(constant.unwrap_or(1)),
            }
        })
    }

    /// Every load comes before the first store, so the result may overlap the operands.
    pub fn unrolled(&self, code: &mut Builder, extents: [u64; 3]) {
        let [m, k, n] = extents.map(|extent| extent as usize);
        let subscripts: Vec<_> = (1..=m.max(k).max(n)).map(|i| code.index(i)).collect();
        let at = |offsets: [usize; 3]| offsets.map(|offset| subscripts[offset].as_str());
        let x: Vec<_> = (0..m * k)
            .map(|e| self.load(code, 0, at([e % m, e / m, 0])))
            .collect();
        let y: Vec<_> = (0..k * n)
            .map(|e| self.load(code, 1, at([0, e % k, e / k])))
            .collect();
        for (i, j) in (0..m * n).map(|e| (e % m, e / m)) {
            let mut sum = self.arithmetic.zero(code);
            for l in 0..k {
                sum = self
                    .arithmetic
                    .multiply_add(code, &sum, &x[i + l * m], &y[l + j * k]);
            }
            self.store(code, &sum, at([i, 0, j]));
        }
    }

    /// One dot product for each element. The result must not overlap the operands.
    pub fn loops(&self, code: &mut Builder, [m, k, n]: &[String; 3], is_constant: bool) {
        // The compiler does better by itself where it knows the extents.
        let (hints, together) = if is_constant {
            ("", 1)
        } else {
            (KEEP_ROLLED, self.arithmetic.sums_together)
        };
        // A matrix gets two rows, since more would often be past its end.
        let down = match self.views[2].axes[..] {
            [0] => together,
            [_] => 1,
            _ => together.min(2),
        };
        let (l, one) = (code.symbols.fresh_name(), code.index(1));
        // It is positive already. Saying so spares the code for empty sums.
        let k = code.value(format_args!("arith.maxsi {k}, {one} : index"));
        let cols = open_loop(code, n, together / down, hints);
        let rows = open_loop(code, m, down, hints);
        let places: Vec<[&str; 3]> = cols
            .iter()
            .flat_map(|col| rows.iter().map(|row| [&**row, &l, col]))
            .collect();
        self.dot_products(
            code,
            &format!("{l} = {one} to {k} step {one}"),
            hints,
            &places,
        );
        code.effect("}");
        code.effect("}");
    }

    /// Sums and stores the elements at `places`, in one loop over the inner index.
    fn dot_products(&self, code: &mut Builder, range: &str, hints: &str, places: &[[&str; 3]]) {
        let (sums, zero, count) = (
            code.symbols.fresh_name(),
            self.arithmetic.zero(code),
            places.len(),
        );
        let partials: Vec<_> = places.iter().map(|_| code.symbols.fresh_name()).collect();
        let starts: Vec<_> = partials
            .iter()
            .map(|partial| format!("{partial} = {zero}"))
            .collect();
        let (starts, types) = (
            starts.join(", "),
            vec![self.arithmetic.ty; count].join(", "),
        );
        code.open(format_args!(
            "{sums}:{count} = fir.do_loop {range} iter_args({starts}) -> ({types}) {hints} {{"
        ));
        let mut next = Vec::new();
        for (&at, partial) in places.iter().zip(&partials) {
            let [x, y] = [0, 1].map(|side| self.load(code, side, at));
            next.push(self.arithmetic.multiply_add(code, partial, &x, &y));
        }
        code.effect(format_args!("fir.result {} : {types}", next.join(", ")));
        code.effect("}");
        for (index, &at) in places.iter().enumerate() {
            self.store(code, &format!("{sums}#{index}"), at);
        }
    }

    fn load(&self, code: &mut Builder, side: usize, at: [&str; 3]) -> String {
        let view = &self.views[side];
        let address = view.address(code, at);
        self.arithmetic.load(code, &address, view.array.ty.element)
    }

    fn store(&self, code: &mut Builder, value: &str, at: [&str; 3]) {
        let view = &self.views[2];
        let address = view.address(code, at);
        self.arithmetic
            .store(code, value, &address, view.array.ty.element);
    }
}

/// Opens a loop that takes `step` subscripts at a time, and returns them. Past the end, the last one
/// comes again: that needs no second loop, and raises no new flag.
fn open_loop(code: &mut Builder, extent: &str, step: usize, hints: &str) -> Vec<String> {
    let (first, one, stride) = (code.symbols.fresh_name(), code.index(1), code.index(step));
    code.open(format_args!(
        "fir.do_loop {first} = {one} to {extent} step {stride} {hints} {{"
    ));
    let mut subscripts = vec![first.clone()];
    for offset in 1..step {
        let offset = code.index(offset);
        let next = code.value(format_args!("arith.addi {first}, {offset} : index"));
        subscripts.push(code.value(format_args!("arith.minsi {next}, {extent} : index")));
    }
    subscripts
}
