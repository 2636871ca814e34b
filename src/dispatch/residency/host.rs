//! Resident matrices in host memory, for a program that has no GPU.

use super::error::{ResidentError, Result};
use super::value::{Factors, Members, Stored, Value, collect, operands_as_stored, sum_kind};
use crate::backend::device::{ArrayLayout, for_each_block};
use crate::copy::{conjugate, copy};
use crate::dispatch::execute_batch;
use crate::dispatch::site::Site;
use crate::element::Kind;
use crate::host::settings::Settings;
use crate::host::temporary::Temporary;
use crate::host::{budget, pool};
use crate::update::{Batch, Places, Scale, Series};
use crate::view::{Matrix, chunks};
use num_complex::Complex64;

/// With any contents.
pub fn allocate(layout: ArrayLayout) -> Result<Stored> {
    let ([rows, cols], size) = (layout.shape, sum_kind(layout.kind).size());
    let memory = Temporary::new(rows * cols * layout.members * size);
    Ok(Stored::Host(layout, memory.ok_or(ResidentError::HostFull)?))
}

/// All that is stored, side by side.
fn wide(stored: &Stored) -> Matrix {
    let Stored::Host(layout, memory) = stored else {
        unreachable!("the matrix is in host memory")
    };
    let ([rows, cols], kind) = (layout.shape, sum_kind(layout.kind));
    // SAFETY: `allocate` made room for every member.
    unsafe { Matrix::dense(memory.as_ptr(), kind, rows, cols * layout.members) }
}

/// A value's members as they are stored.
pub struct StoredSeries {
    first: Matrix,
    stride: isize,
    offsets: Option<Vec<isize>>,
}

impl StoredSeries {
    pub fn of(value: &Value) -> Result<Self> {
        let [rows, cols] = value.layout().shape;
        let first = Matrix {
            cols,
            ..wide(&value.stored)
        };
        let offsets =
            |list: &[usize]| collect(list.iter().map(|index| (index * rows * cols) as isize));
        Ok(Self {
            first,
            stride: match value.members {
                Members::Single => 0,
                _ => first.col_stride * cols as isize,
            },
            offsets: value.list().map(offsets).transpose()?,
        })
    }

    /// It is valid as long as the value is.
    pub fn get(&self) -> Series<'_> {
        let places = (self.offsets.as_deref()).map_or(Places::Stride(self.stride), Places::Offsets);
        // SAFETY: each member is one of those that are stored.
        unsafe { Series::new(self.first, places) }
    }
}

/// A copy of a series that has the layout's shape and members.
pub fn store(source: &Series, layout: ArrayLayout, settings: &Settings) -> Result<Stored> {
    let stored = allocate(layout)?;
    let is_exact = source.matrix.kind == layout.kind || sum_kind(layout.kind) == layout.kind;
    in_parallel(&wide(&stored), settings, |first_col, part| {
        for_each_block(
            source,
            0..part.rows,
            first_col,
            part,
            |from, to| match is_exact {
                true => copy(from, to),
                false => copy_rounded(from, layout.kind, to),
            },
        );
    });
    Ok(stored)
}

/// `target` has the stored shape.
pub fn fetch(value: &Value, target: &Series, settings: &Settings) -> Result<()> {
    let (all, cols, mut earlier) = (wide(&value.stored), value.layout().shape[1], 0);
    for run in value.runs()? {
        let members = all.block(0..all.rows, run.start * cols..run.end * cols);
        in_parallel(&members, settings, |first_col, part| {
            for_each_block(
                target,
                0..part.rows,
                earlier + first_col,
                part,
                |to, from| {
                    copy(from, to);
                    if value.turn[1] {
                        conjugate(to);
                    }
                },
            );
        });
        earlier += members.cols;
    }
    Ok(())
}

pub fn duplicate(value: &Value, settings: &Settings) -> Result<Value> {
    let layout = ArrayLayout {
        members: value.members(),
        ..value.layout()
    };
    let copy = store(&StoredSeries::of(value)?.get(), layout, settings)?;
    Ok(value.moved_to(copy))
}

/// `c` shares its elements with no other value.
pub fn multiply(
    c: &Value,
    factors: Factors,
    operands: [&Value; 2],
    site: Site,
    settings: &Settings,
) -> Result<()> {
    let ([a, b], kind) = (operands_as_stored(operands, c.turn), sum_kind(c.kind()));
    let stored = [
        StoredSeries::of(c)?,
        StoredSeries::of(&a)?,
        StoredSeries::of(&b)?,
    ];
    let [a_series, b_series] =
        [(&a, &stored[1]), (&b, &stored[2])].map(|(value, stored)| match value.turn[0] {
            true => stored.get().transposed(),
            false => stored.get(),
        });
    let batch = Batch::new(c.members(), stored[0].get(), a_series, b_series);
    let Factors { alpha, beta } = factors.turned(c.turn);
    let batch = (batch
        .expect("the matrices conform")
        .conjugating([a.turn[1], b.turn[1]]))
    .scaled(scale(alpha, kind))
    .plus(beta.map(|beta| scale(beta, kind)));
    execute_batch(&batch, site);
    if kind != c.kind() {
        let half = c.kind();
        in_parallel(&wide(&c.stored), settings, |_, part| {
            copy_rounded(part, half, part)
        });
    }
    Ok(())
}

fn scale(factor: Complex64, kind: Kind) -> Scale {
    let bits = |part: f64| match kind.part() {
        Kind::Real8 => part.to_bits().into(),
        _ => (part as f32).to_bits().into(),
    };
    match (factor.re, factor.im) {
        (1.0, 0.0) => Scale::One,
        (-1.0, 0.0) => Scale::MinusOne,
        (re, im) => Scale::By([bits(re), bits(im)]),
    }
}

/// Copies by way of a half-precision kind. The two views may be one.
fn copy_rounded(from: &Matrix, half: Kind, to: &Matrix) {
    /// Stays in the first cache.
    const BUFFER: usize = 2048;
    let (mut buffer, height) = ([0u16; BUFFER], to.rows.min(BUFFER));
    for cols in chunks(to.cols, BUFFER / height) {
        for rows in chunks(to.rows, height) {
            // SAFETY: the buffer holds this many halves.
            let halves =
                unsafe { Matrix::dense(buffer.as_mut_ptr().cast(), half, rows.len(), cols.len()) };
            copy(&from.block(rows.clone(), cols.clone()), &halves);
            copy(&halves, &to.block(rows, cols.clone()));
        }
    }
}

/// Hands `work` all the columns of a matrix, in parts that are not empty, each with its first column.
fn in_parallel(matrix: &Matrix, settings: &Settings, work: impl Fn(usize, &Matrix) + Sync) {
    /// About 100 µs of copying, which repays waking a thread.
    const PART_BYTES: usize = 1 << 20;
    if matrix.rows == 0 {
        return;
    }
    let width = PART_BYTES.div_ceil(matrix.rows * matrix.kind.size());
    let task = |part: usize| {
        let cols = part * width..matrix.cols.min((part + 1) * width);
        work(cols.start, &matrix.block(0..matrix.rows, cols));
    };
    match matrix.cols.div_ceil(width) {
        parts @ ..=1 => (0..parts).for_each(task),
        parts => pool::run(budget::threads(settings.threads).min(parts), parts, &task),
    }
}
