//! Whether a batch in host memory streams through the GPU as a whole, and what the CPU then finishes.

use super::{cpu, members};
use crate::backend::Block;
use crate::backend::device::{BatchLeftovers, GpuTurn, may_gain_on_many, streams_together};
use crate::dispatch::device;
use crate::dispatch::route::Decision;
use crate::host::budget;
use crate::host::settings::{Backend, Settings};
use crate::update::Batch;

/// For a batch that is not empty. If not, the GPU may still be offered it as single products.
pub fn is_offered(batch: &Batch, settings: &Settings) -> bool {
    let pattern = batch.pattern();
    let is_wanted = match settings.backend {
        Backend::Cublas | Backend::OpenCl => true,
        Backend::Auto => settings.gpu && may_gain_on_many(&pattern, batch.count),
        _ => false,
    };
    is_wanted
        && pattern.c.kind.is_blas_type()
        && batch.joined().or(batch.transposed().joined()).is_none()
        && streams_together(batch, settings)
}

/// Computes all of a batch that [`is_offered`].
pub fn multiply(batch: &Batch, settings: &Settings) -> Decision {
    stream(batch, settings).unwrap_or_else(|left| {
        let without_gpu = Settings {
            backend: Backend::Auto,
            gpu: false,
            ..*settings
        };
        finish(batch, left, &without_gpu)
    })
}

fn stream(batch: &Batch, settings: &Settings) -> Result<Decision, BatchLeftovers> {
    let threads = budget::threads(settings.threads);
    let saving = |gpu: &GpuTurn| gpu.batch_saving(batch, threads);
    let everything = |reason| BatchLeftovers {
        reason,
        first: 0,
        block: None,
    };
    let mut gpu = device::gpu_for(batch.c.matrix.kind, saving, settings).map_err(everything)?;
    gpu.multiply_batch(batch, threads)?;
    Ok(device::route_of(&gpu).because("the batch streams through the GPU"))
}

fn finish(batch: &Batch, left: BatchLeftovers, settings: &Settings) -> Decision {
    let BatchLeftovers {
        reason,
        first,
        block,
    } = left;
    let rest = |Block { rows, cols }| {
        members::run(&batch.member(first).block(rows, cols), settings, reason)
    };
    let partly_done = block.map(rest);
    let untouched = batch.part(first + usize::from(partly_done.is_some())..batch.count);
    let decision = match partly_done {
        Some(decision) if untouched.is_empty() => decision,
        _ => cpu::multiply(&untouched, settings),
    };
    decision.route.because(reason)
}
