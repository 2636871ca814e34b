//! The profile while the program runs: a table of fixed size, which threads fill without waiting.

use super::tally::{Shape, Sums, Tally, Timing, TypicalShape};
use crate::dispatch::site::{Origin, Site};
use crate::element::Kind;
use crate::host::code::Instruction;
use crate::host::once::Once;
use foldhash::quality::FixedState;
use std::alloc::{Layout, alloc_zeroed};
use std::hash::{BuildHasher, Hasher};
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A label that finds no entry within `PROBES` goes to one more entry, `OTHERS`.
const ENTRIES: usize = 4096;
const PROBES: usize = 64;
const OTHERS: usize = ENTRIES;
/// Longer file names lose their beginning.
const FILE_BYTES: usize = 1024;
/// The most that the hasher takes in one step.
const HASHED_BYTES: usize = 16;

/// What, besides their site, the calls of one entry have in common.
#[derive(Clone, Copy)]
pub struct Class {
    pub kinds: [Kind; 2],
    pub route: &'static str,
    pub reason: &'static str,
}

/// A [`Site`] that outlasts the library that it is in.
pub enum KeptSite {
    Source { file: Vec<u8>, line: i64 },
    Code(Option<Instruction>),
}

pub struct Label {
    pub site: KeptSite,
    pub class: Class,
}

#[derive(Default)]
struct Entry {
    /// A hash of the label, or zero while the entry is free.
    key: AtomicU64,
    label: Once<Label>,
    /// Calls that are all timed.
    timed: Tally,
    /// The timed ones among the calls that [`Table::count`] counts.
    sampled: Tally,
    shape: TypicalShape,
}

/// A counter for each entry. Only the pages that are used take memory.
struct Stripe([AtomicU64; ENTRIES + 1]);

pub struct Table {
    entries: Vec<Entry>,
    /// Threads that counted in one place would take turns at its cache line. So the first threads have
    /// one each of the first half of these, and any later ones share the second half.
    stripes: Box<[Stripe]>,
}

/// An entry's place in the table.
#[derive(Clone, Copy)]
pub struct Slot(usize);

/// An entry at the end of the run.
pub struct Reading<'a> {
    /// `None` for the calls that found no entry.
    pub label: Option<&'a Label>,
    pub sums: Sums,
    pub shape: Shape,
}

impl Table {
    /// For about this many threads at a time. `None` if there is no memory for it.
    pub fn new(threads: usize) -> Option<Self> {
        let mut entries = Vec::new();
        entries.try_reserve_exact(ENTRIES + 1).ok()?;
        entries.resize_with(ENTRIES + 1, Entry::default);
        let count = 2 * (threads + 1).next_power_of_two();
        // SAFETY: the layout is that of the slice and not empty, and zeros are valid counters.
        let stripes = unsafe {
            let start = alloc_zeroed(Layout::array::<Stripe>(count).ok()?).cast::<Stripe>();
            (!start.is_null())
                .then(|| Box::from_raw(ptr::slice_from_raw_parts_mut(start, count)))?
        };
        Some(Self { entries, stripes })
    }

    #[inline(always)]
    pub fn slot(&self, site: &Site, class: Class) -> Slot {
        let key = key(site, class);
        let home = key as usize % ENTRIES;
        if self.entries[home].key.load(Relaxed) == key {
            return Slot(home);
        }
        self.probe(key, site, class)
    }

    #[cold]
    fn probe(&self, key: u64, site: &Site, class: Class) -> Slot {
        for index in (0..PROBES).map(|step| (key as usize % ENTRIES + step) % ENTRIES) {
            let entry = &self.entries[index];
            if entry.key.load(Relaxed) == 0
                && entry.key.compare_exchange(0, key, Relaxed, Relaxed).is_ok()
            {
                let site = keep(site);
                entry.label.get_or_init(|| Label { site, class });
            }
            if entry.key.load(Relaxed) == key {
                return Slot(index);
            }
        }
        Slot(OTHERS)
    }

    /// Changes a thread's count of the calls of which only a sample is timed, and gives the old count.
    /// Each thread must have a number of its own.
    #[inline(always)]
    pub fn count(&self, slot: Slot, thread: usize, change: i64) -> u64 {
        let private = self.stripes.len() / 2;
        if thread >= private {
            let shared = &self.stripes[private + (thread & (private - 1))];
            return shared.0[slot.0].fetch_add(change as u64, Relaxed);
        }
        // A locked addition would wait for all the stores of the product before.
        let counter = &self.stripes[thread].0[slot.0];
        let old = counter.load(Relaxed);
        counter.store(old.wrapping_add_signed(change), Relaxed);
        old
    }

    /// Adds a call that no counter has.
    pub fn add_call(&self, slot: Slot, timing: &Timing) {
        self.entries[slot.0].timed.add(timing);
        self.entries[slot.0].shape.vote(timing);
    }

    /// Adds the timing of a call that a counter has.
    pub fn add_sample(&self, slot: Slot, timing: &Timing) {
        self.entries[slot.0].sampled.add(timing);
        self.entries[slot.0].shape.vote(timing);
    }

    /// Every entry that has calls.
    pub fn readings(&self) -> impl Iterator<Item = Reading<'_>> {
        let is_used =
            |&(index, entry): &(usize, &Entry)| index == OTHERS || entry.key.load(Relaxed) != 0;
        let used = self.entries.iter().enumerate().filter(is_used);
        let readings = used.map(|(index, entry)| {
            let counts = self
                .stripes
                .iter()
                .map(|stripe| stripe.0[index].load(Relaxed));
            Reading {
                label: entry.label.get(),
                sums: (entry.timed.sums()).plus(entry.sampled.sums().scaled_to(counts.sum())),
                shape: entry.shape.winner(),
            }
        });
        readings.filter(|reading| reading.sums.calls > 0)
    }
}

/// Texts count by their address. Another library may later have a file's name at the same one, so
/// the end of that name counts too.
#[inline(always)]
fn key(site: &Site, class: Class) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    let place = match site.origin() {
        Origin::Source { file, line } => {
            hasher.write(&file[file.len().saturating_sub(HASHED_BYTES)..]);
            hasher.write_usize(file.as_ptr().addr());
            line as u64
        }
        Origin::Code { return_address } => return_address as u64,
    };
    // One word for each pair: places are below 2⁴⁸, and our texts lie within 4 GiB of each other.
    let kinds = u16::from_ne_bytes(class.kinds.map(|kind| kind as u8));
    let [route, reason] = [class.route, class.reason].map(|text| text.as_ptr().addr() as u32);
    hasher.write_u64(place << 16 | u64::from(kinds));
    hasher.write_u64(u64::from(route) << 32 | u64::from(reason));
    hasher.finish().max(1)
}

#[cold]
fn keep(site: &Site) -> KeptSite {
    match site.origin() {
        Origin::Source { file: name, line } => {
            let (tail, mut file) = (&name[name.len().saturating_sub(FILE_BYTES)..], Vec::new());
            if file.try_reserve_exact(tail.len()).is_ok() {
                file.extend_from_slice(tail);
            }
            KeptSite::Source { file, line }
        }
        // What follows the call may belong to the next line.
        Origin::Code { return_address } => {
            KeptSite::Code(Instruction::at(return_address.wrapping_sub(1)))
        }
    }
}
