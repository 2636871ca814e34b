//! Large real and complex products on an NVIDIA card, through cuBLAS.
//!
//! This file decides whether and when the card is used. [`cost`], [`tiling`] and [`staging`] plan a
//! product, [`pipeline`] runs it, and [`api`], [`card`], [`owned`] and [`session`] wrap CUDA.

mod api;
mod card;
mod cost;
mod owned;
mod pipeline;
mod session;
mod staging;
mod tiling;

use crate::host::exclusive::{Exclusive, guard_exit, guard_fork_and_exit};
use crate::host::float_env::{Modes, shielded};
use crate::host::pool::without_signals;
use crate::host::process::{has_spare_heap, is_forked_child, on_main_thread, stack_room};
use crate::host::report::{note, warn};
use crate::host::settings::{Backend, MIN_CAP, Settings};
use crate::view::Product;
use api::Result;
use card::Card;
use cost::{Machine, Speed};
use session::Session;
use staging::Staging;
use std::sync::{Mutex, PoisonError};
use std::thread;
use tiling::Tiling;

const _: () = assert!(MIN_CAP >= tiling::MIN_MEMORY && MIN_CAP >= staging::MIN_PINNED);
/// Room for complex(8) at n = 16384 to cross the bus once. Larger products are bound by arithmetic.
const DEFAULT_DEVICE_CAP: usize = 8 << 30;
/// Two buffers of the largest size each way, for as many threads as ever copy.
const DEFAULT_PINNED_CAP: usize = 64 << 20;
/// A card with less to spare than this counts as full.
const CROWDED_DEVICE_CAP: usize = 64 << 20;
/// NVIDIA states no bound for its libraries, so they get what a default thread would give them.
const CUDA_STACK: usize = 8 << 20;

/// One product at a time has the card.
static TURN: Exclusive = Exclusive::new();
/// Locked only during a turn, so nobody ever waits for it.
static GPU: Mutex<Gpu> = Mutex::new(Gpu {
    forgone: 0,
    card: None,
    session: None,
    device_cap: None,
    kinds_run: 0,
    has_failed: false,
});

struct Gpu {
    /// Nanoseconds that the card would have saved so far, had it been running.
    forgone: u128,
    card: Option<Card>,
    session: Option<Session>,
    /// A lower cap than the settings give, because the card was crowded.
    device_cap: Option<usize>,
    /// A bit for each kind that cuBLAS has multiplied.
    kinds_run: u32,
    has_failed: bool,
}

/// Whether the product is worth an estimate, which takes microseconds. No card gains on less.
#[inline]
pub fn may_gain(product: &Product) -> bool {
    /// Under a millisecond for one core.
    const LEAST_WORK: usize = 1 << 25;
    /// Below this, one core multiplies an element in less time than it takes to copy it.
    const LEAST_EXTENT: usize = 32;
    let (m, k, n) = product.shape();
    m.min(k).min(n) >= LEAST_EXTENT && product.work() >= LEAST_WORK
}

/// Computes a product that is not empty and has a BLAS type, on up to `threads` host threads.
/// `false` leaves it to the CPU, with any values in the result.
pub fn multiply(product: &Product, settings: &Settings, threads: usize) -> bool {
    // Were other threads to count towards the start-up, their timing would decide the routes.
    let is_wanted = settings.backend == Backend::Cublas || on_main_thread();
    if !is_wanted || !Modes::current().are_default() || !has_spare_heap() || is_forked_child() {
        return false;
    }
    let Some(_turn) = TURN.lock() else {
        return false;
    };
    let gpu = &mut *GPU.lock().unwrap_or_else(PoisonError::into_inner);
    if gpu.has_failed {
        return false;
    }
    with_cuda_stack(|| shielded(|| gpu.multiply(product, settings, threads)))
}

/// The GPU's line in `fmatmul info`.
pub fn describe(settings: &Settings) -> String {
    if !settings.gpu && settings.backend != Backend::Cublas {
        return "off; FMATMUL_GPU=1 turns it on".into();
    }
    match Card::find().and_then(|card| Session::start(&card).map(|_| card)) {
        Ok(card) => summary(&card, settings),
        Err(cause) => format!("none: {cause}"),
    }
}

fn summary(card: &Card, settings: &Settings) -> String {
    let [device, pinned] =
        [device_cap(Some(card), settings), pinned_cap(settings)].map(|cap| cap >> 20);
    format!("{card}; at most {device} MiB on the card and {pinned} MiB pinned")
}

fn device_cap(card: Option<&Card>, settings: &Settings) -> usize {
    let memory = card.map_or(usize::MAX, |card| card.memory);
    settings
        .gpu_memory
        .unwrap_or(DEFAULT_DEVICE_CAP.min(memory / 2))
        .max(MIN_CAP)
}

fn pinned_cap(settings: &Settings) -> usize {
    settings.gpu_pinned.unwrap_or(DEFAULT_PINNED_CAP)
}

impl Gpu {
    fn multiply(&mut self, product: &Product, settings: &Settings, threads: usize) -> bool {
        let outcome = self.is_worthwhile(product, settings, threads);
        let outcome = outcome.and_then(|yes| Ok(yes && self.run(product, settings, threads)?));
        outcome.unwrap_or_else(|cause| {
            warn!("cannot use the GPU: {cause}; computing on the CPU from now on");
            (self.has_failed, self.session) = (true, None);
            false
        })
    }

    /// Whether to use the card, opening it first if need be. `auto` opens it once it would have saved
    /// its start-up time, which at worst costs twice what perfect foresight would.
    fn is_worthwhile(
        &mut self,
        product: &Product,
        settings: &Settings,
        threads: usize,
    ) -> Result<bool> {
        let is_forced = settings.backend == Backend::Cublas;
        if self.card.is_none() {
            if !is_forced {
                let Some(saving) = self.saving(product, settings, threads) else {
                    return Ok(false);
                };
                if self.forgone == 0 {
                    // This is quick, and tells a user with no driver at once.
                    card::open_driver()?;
                }
                self.forgone += saving + 1;
                if self.forgone < cost::START_UP {
                    return Ok(false);
                }
            }
            guard_exit!(TURN);
            let card = self.card.insert(without_signals(Card::find)?);
            guard_fork_and_exit!(TURN);
            if settings.verbose {
                note!("GPU: {}", summary(card, settings));
            }
        }
        Ok(is_forced || self.saving(product, settings, threads).is_some())
    }

    fn saving(&self, product: &Product, settings: &Settings, threads: usize) -> Option<u128> {
        let card = self
            .card
            .as_ref()
            .map_or(Speed::OF_UNKNOWN_CARD, |card| card.speed);
        let cpu = Speed::of_cpu(threads, settings.isa.vector_bytes());
        Machine {
            cpu,
            card,
            threads,
            device_memory: self.device_cap(settings),
        }
        .saving(product)
    }

    fn device_cap(&self, settings: &Settings) -> usize {
        self.device_cap
            .unwrap_or_else(|| device_cap(self.card.as_ref(), settings))
    }

    fn run(&mut self, product: &Product, settings: &Settings, threads: usize) -> Result<bool> {
        // cuBLAS writes its result by columns.
        let product = if pipeline::lies_by_rows(&product.c) {
            product.transposed()
        } else {
            *product
        };
        let ((m, k, n), kind) = (product.shape(), product.c.kind);
        let (mut cap, was_crowded) = (self.device_cap(settings), self.device_cap.is_some());
        let card = self.card.as_ref().expect("the card is open");
        let session = match self.session.take().filter(|session| !session.was_reset()) {
            Some(session) => self.session.insert(session),
            None => self
                .session
                .insert(without_signals(|| Session::start(card))?),
        };
        let is_finite = loop {
            let tiling = Tiling::new([m, k, n], kind.size(), cap);
            let staging = Staging::new(tiling.traffic(), threads, pinned_cap(settings));
            match session.multiply(card, product, tiling, staging) {
                Err(error)
                    if error.is_full_card() && tiling.device_bytes() > CROWDED_DEVICE_CAP =>
                {
                    cap = (tiling.device_bytes() / 2).max(CROWDED_DEVICE_CAP);
                    self.device_cap = Some(cap);
                }
                outcome => break outcome?,
            }
        };
        if self.device_cap.is_some() && !was_crowded {
            warn!(
                "the GPU is short of free memory; streaming products through {} MiB",
                cap >> 20
            );
        }
        // cuBLAS sets itself up as it goes, and what it registers for exit must run after ours.
        if self.kinds_run & 1 << kind as u32 == 0 {
            self.kinds_run |= 1 << kind as u32;
            guard_exit!(TURN);
        }
        Ok(is_finite)
    }
}

/// Runs `work` here, or on a thread of its own if this one's stack is small.
fn with_cuda_stack(work: impl FnOnce() -> bool + Send) -> bool {
    if stack_room() >= CUDA_STACK / 8 {
        return work();
    }
    thread::scope(|scope| {
        let builder = thread::Builder::new()
            .name("fmatmul".into())
            .stack_size(CUDA_STACK);
        let started = without_signals(|| builder.spawn_scoped(scope, work));
        started.is_ok_and(|thread| thread.join().unwrap_or(false))
    })
}
