//! All that we hold on the card, kept from one product to the next.

use super::api::Result;
use super::card::Card;
use super::owned::{Context, DeviceMemory, PinnedMemory};
use super::pipeline::{Pipeline, Streams};
use super::staging::Staging;
use super::tiling::Tiling;
use crate::view::Product;
use std::mem::ManuallyDrop;

pub struct Session {
    /// Dropped by hand, inside the context.
    resources: ManuallyDrop<Resources>,
    context: Context,
}

/// Each is made at first need. Memory grows to what the largest product so far has needed.
#[derive(Default)]
struct Resources {
    streams: Option<Streams>,
    device: Option<DeviceMemory>,
    pinned: Option<PinnedMemory>,
}

impl Session {
    pub fn start(card: &Card) -> Result<Self> {
        Ok(Self {
            resources: Default::default(),
            context: Context::retain(card)?,
        })
    }

    pub fn was_reset(&self) -> bool {
        self.context.was_reset()
    }

    /// See [`Pipeline::run`].
    pub fn multiply(
        &mut self,
        card: &Card,
        product: Product,
        tiling: Tiling,
        staging: Staging,
    ) -> Result<bool> {
        let Resources {
            streams,
            device,
            pinned,
        } = &mut *self.resources;
        self.context.enter(|| {
            let streams = kept_or_made(streams, |_| true, || Streams::new(card))?;
            streams.prepare(card.driver, &staging)?;
            let bytes = tiling.device_bytes();
            let make = || DeviceMemory::new(card.driver, bytes);
            let device = kept_or_made(device, |old| old.bytes >= bytes, make)?;
            let bytes = staging.pinned_bytes();
            let make = || PinnedMemory::new(card.driver, bytes);
            let pinned = kept_or_made(pinned, |old| old.bytes >= bytes, make)?;
            Pipeline {
                product,
                tiling,
                staging,
                streams,
                device,
                pinned,
            }
            .run()
        })
    }
}

/// The old value goes before the new one comes, so that the two never exceed a cap together.
fn kept_or_made<T>(
    place: &mut Option<T>,
    suffices: impl FnOnce(&T) -> bool,
    make: impl FnOnce() -> Result<T>,
) -> Result<&mut T> {
    let kept = place.take().filter(suffices);
    Ok(place.insert(kept.map_or_else(make, Ok)?))
}

impl Drop for Session {
    fn drop(&mut self) {
        let resources = &mut self.resources;
        if !self.context.was_reset() {
            let _ = self.context.enter(|| {
                **resources = Resources::default();
                Ok(())
            });
        } else if let Some(pinned) = resources.pinned.take() {
            // The other handles dangle, and their addresses may be the program's by now.
            pinned.abandon();
        }
    }
}
