//! The work on resident matrices, which have been checked: on the [`gpu`], or else on the [`host`].
//!
//! A GPU has only the default IEEE modes and raises no flags, so the host works in the same way.

mod error;
mod gpu;
mod host;
mod value;

pub use error::ResidentError;
pub use value::{Destination, Factors, Value, check_size};

use super::site::Site;
use crate::backend::device::ArrayLayout;
use crate::element::Kind;
use crate::host::float_env::shielded;
use crate::host::settings::Settings;
use crate::update::Series;
use error::Result;
use host::StoredSeries;
use std::cell::Cell;
use value::Unshared;

#[derive(Clone, Copy)]
pub enum Task<'a> {
    Store {
        source: &'a Series<'a>,
        count: Option<usize>,
        kind: Kind,
    },
    Multiply {
        destination: Destination<'a>,
        factors: Factors,
        operands: [&'a Value; 2],
        site: Site<'a>,
    },
    Fetch {
        value: &'a Value,
        target: &'a Series<'a>,
    },
    Wait(&'a Value),
}

pub struct Call<'a> {
    pub task: Task<'a>,
    /// With the matrix that the task made, if it makes one.
    pub answer: Cell<Result<Option<Unshared>>>,
}

/// In this copy of fmatmul.
pub fn execute(call: &Call, settings: &Settings) {
    let answer = shielded(|| match call.task {
        Task::Store {
            source,
            count,
            kind,
        } => store(source, count, kind, settings).map(Some),
        Task::Multiply {
            destination,
            factors,
            operands,
            site,
        } => multiply(destination, factors, operands, site, settings),
        Task::Fetch { value, target } => fetch(value, target, settings).map(|()| None),
        Task::Wait(value) if value.is_on_gpu() => gpu::wait(settings).map(|()| None),
        Task::Wait(_) => Ok(None),
    });
    call.answer.set(answer.map(|made| made.map(Unshared::from)));
}

/// A matrix that lies by rows is stored as it lies.
fn store(source: &Series, count: Option<usize>, kind: Kind, settings: &Settings) -> Result<Value> {
    let transposes = source.matrix.prefers_rows();
    let source = &if transposes {
        source.transposed()
    } else {
        *source
    };
    let layout = ArrayLayout {
        kind,
        shape: [source.matrix.rows, source.matrix.cols],
        members: count.unwrap_or(1),
    };
    let stored = match gpu::store(source, layout, settings)? {
        Some(on_gpu) => on_gpu,
        None => host::store(source, layout, settings)?,
    };
    Ok(Value::new(stored, [transposes, false], count.is_some()))
}

fn fetch(value: &Value, target: &Series, settings: &Settings) -> Result<()> {
    let target = &if value.turn[0] {
        target.transposed()
    } else {
        *target
    };
    match value.is_on_gpu() {
        true => gpu::fetch(value, target, settings),
        false => host::fetch(value, target, settings),
    }
}

/// Gives the result, unless it was written in place.
fn multiply(
    destination: Destination,
    factors: Factors,
    operands @ [a, b]: [&Value; 2],
    site: Site,
    settings: &Settings,
) -> Result<Option<Value>> {
    let old = match destination {
        Destination::New(_) => None,
        Destination::CopyOf(c) | Destination::InPlace(c) => Some(c),
    };
    if a.is_on_gpu()
        && b.is_on_gpu()
        && old.is_none_or(Value::is_on_gpu)
        && let Some(answer) = gpu::multiply(destination, factors, operands, site, settings)
    {
        return answer;
    }
    // Matrices from before the GPU failed may meet later ones.
    let operands = [&on_host(a, settings)?, &on_host(b, settings)?];
    let made = match destination {
        Destination::New(count) => {
            let layout = ArrayLayout {
                kind: a.kind(),
                shape: [a.shape()[0], b.shape()[1]],
                members: count.unwrap_or(1),
            };
            Value::new(host::allocate(layout)?, [false; 2], count.is_some())
        }
        Destination::CopyOf(c) | Destination::InPlace(c) if c.is_on_gpu() => on_host(c, settings)?,
        Destination::CopyOf(c) => host::duplicate(c, settings)?,
        Destination::InPlace(c) => {
            return host::multiply(c, factors, operands, site, settings).map(|()| None);
        }
    };
    host::multiply(&made, factors, operands, site, settings).map(|()| Some(made))
}

fn on_host(value: &Value, settings: &Settings) -> Result<Value> {
    if !value.is_on_gpu() {
        return Ok(value.clone());
    }
    let layout = ArrayLayout {
        members: value.members(),
        ..value.layout()
    };
    let copy = value.moved_to(host::allocate(layout)?);
    let as_stored = value.turned(value.turn);
    gpu::fetch(&as_stored, &StoredSeries::of(&copy)?.get(), settings)?;
    Ok(copy)
}
