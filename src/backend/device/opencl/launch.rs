//! One call of the kernel in `gemm.cl`: its arguments, and its work-groups.

use super::api::{Api, Handle};
use super::owned::{Buffer, Context, Kernel, Ordering};
use super::streams::Streams;
use super::tiles::TileShape;
use crate::backend::device::interface::{
    DeviceResult, DeviceTile, StreamId, TileProduct, TileSpacing,
};
use crate::element::Kind;
use num_complex::Complex64;
use std::ptr;

/// The bits of an operand's `form` in `gemm.cl`.
const TERMS_ADJOIN: i32 = 1;
const CONJUGATED: i32 = 2;

pub struct Launch<'a> {
    pub product: &'a TileProduct<'a>,
    /// Of `c`, `a` and `b`.
    pub buffers: [Handle; 3],
    /// Built for the product's kind and for `tile`.
    pub kernel: &'a Kernel,
    pub tile: TileShape,
    /// The work-items of one command. A larger call is split.
    pub most_items: usize,
}

impl Launch<'_> {
    /// # Safety
    /// The product's tiles must lie within the buffers, and each `c` must overlap no other tile.
    pub unsafe fn submit(&self, context: &Context, streams: &mut Streams) -> DeviceResult<()> {
        let (product, kernel) = (self.product, self.kernel);
        let list = |tile: &DeviceTile| match tile.spacing {
            TileSpacing::Stride(_) => Ok(None),
            TileSpacing::Offsets(offsets) => context.buffer_of(offsets).map(Some),
        };
        let lists = [list(&product.a)?, list(&product.b)?];
        // SAFETY: the values have the types of the parameters.
        let next = unsafe { self.set_arguments(&lists) }?;

        let (items, [m, _, n]) = (self.tile.items(), product.shape);
        let tiles = self.tile.groups([m, n]);
        let (groups, at_once) = (tiles * product.count, (self.most_items / items).max(1));
        for first in (0..groups).step_by(at_once) {
            let all_items = at_once.min(groups - first) * items;
            let enqueue = |api: &Api, queue, o: Ordering| {
                let (handle, origin) = (kernel.handle(), ptr::null());
                let (waits, list, end) = (o.waits, o.wait_list, o.event);
                // SAFETY: both parameters are `uint`, and for what the kernel touches we have the
                // caller's promise.
                unsafe {
                    kernel.set(next, &((first / tiles) as u32).to_ne_bytes())?;
                    kernel.set(next + 1, &((first % tiles) as u32).to_ne_bytes())?;
                    api.clEnqueueNDRangeKernel(
                        queue, handle, 1, origin, &all_items, &items, waits, list, end,
                    )
                }
            };
            // SAFETY: the call gets the ordering.
            let queued = unsafe { streams.submit(StreamId::Compute, enqueue) };
            if first > 0
                && let Err(error) = &queued
            {
                streams.spoil(error);
            }
            queued?;
        }
        Ok(())
    }

    /// Sets all but the last two, and gives their number.
    ///
    /// # Safety
    /// The buffers must be alive.
    unsafe fn set_arguments(&self, lists: &[Option<Buffer>; 2]) -> DeviceResult<usize> {
        let (product, mut count) = (self.product, 0);
        let mut pass = |value: &[u8]| {
            count += 1;
            // SAFETY: the calls below follow the kernel's parameters.
            unsafe { self.kernel.set(count - 1, value) }
        };
        for (which, tile) in [product.c, product.a, product.b].iter().enumerate() {
            let spacing = match tile.spacing {
                TileSpacing::Stride(elements) => elements,
                TileSpacing::Offsets(_) => 0,
            };
            pass(&self.buffers[which].to_ne_bytes())?;
            pass(&(tile.place.offset / product.kind.size()).to_ne_bytes())?;
            pass(&spacing.to_ne_bytes())?;
            pass(&(tile.leading as i32).to_ne_bytes())?;
            if let Some(operand) = which.checked_sub(1) {
                let list = lists[operand].as_ref().map_or(0, Buffer::handle);
                // Terms run along the rows of `a` and down the columns of `b`.
                let terms_adjoin = tile.transposed == (operand == 0);
                let form = TERMS_ADJOIN * i32::from(terms_adjoin)
                    + CONJUGATED * i32::from(tile.conjugated);
                pass(&list.to_ne_bytes())?;
                pass(&form.to_ne_bytes())?;
            }
        }
        for extent in product.shape {
            pass(&(extent as i32).to_ne_bytes())?;
        }
        for Complex64 { re, im } in [product.alpha, product.beta] {
            match product.kind.part() {
                Kind::Real8 => pass([re, im].map(f64::to_ne_bytes).as_flattened()),
                _ => pass([re as f32, im as f32].map(f32::to_ne_bytes).as_flattened()),
            }?;
        }
        Ok(count)
    }
}
