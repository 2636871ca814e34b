//! `FMATMUL_PROFILE`: time by call site, in a table of fixed size that threads fill without waiting.

use super::site::Site;
use crate::element::Kind;
use crate::host::float_env::shielded;
use crate::host::linker::at_unload;
use crate::host::once::{Once, PerProcess};
use crate::host::report::{note, warn};
use crate::host::settings::{Profile, Settings};
use crate::view::Product;
use serde_json::json;
use std::ffi::OsStr;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::ffi::OsStrExt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use std::{fs, process};

/// Entries in the table. One that finds no place within `PROBES` counts as "(other sites)".
const ENTRIES: usize = 4096;
const PROBES: usize = 64;
/// Longer file names lose their beginning.
const FILE_BYTES: usize = 1024;

struct Label {
    file: Vec<u8>,
    line: i64,
    kinds: [Kind; 2],
    route: &'static str,
}

struct Entry {
    /// A hash of the label, or zero while the entry is free.
    key: AtomicU64,
    label: Once<Label>,
    calls: AtomicU64,
    nanoseconds: AtomicU64,
    work: AtomicU64,
    /// A shape, and the time by which it leads the others. One with most of the time always wins.
    typical: Mutex<((usize, usize, usize), u64)>,
}

impl Default for Entry {
    fn default() -> Self {
        let zero = AtomicU64::default;
        let typical = Mutex::default();
        Self {
            key: zero(),
            label: Once::new(),
            calls: zero(),
            nanoseconds: zero(),
            work: zero(),
            typical,
        }
    }
}

struct Table {
    entries: Vec<Entry>,
    others: Entry,
}

impl Default for Table {
    fn default() -> Self {
        let mut entries = Vec::new();
        if entries.try_reserve_exact(ENTRIES).is_ok() {
            entries.resize_with(ENTRIES, Entry::default);
        }
        Self {
            entries,
            others: Entry::default(),
        }
    }
}

static TABLE: PerProcess<Table> = PerProcess::new();

pub fn record(site: &Site, product: &Product, route: &'static str, time: Duration) {
    let Some(table) = TABLE.get_or_default() else {
        return;
    };
    let (file, kinds) = (site.file(), [product.a.kind, product.b.kind]);
    let identity = (file, site.line, kinds.map(|kind| kind as u8), route);
    let key = BuildHasherDefault::<DefaultHasher>::new()
        .hash_one(identity)
        .max(1);
    let claim = |entry: &&Entry| {
        let owner = entry.key.load(Relaxed);
        owner == key
            || (owner == 0
                && entry
                    .key
                    .compare_exchange(0, key, Relaxed, Relaxed)
                    .map_or_else(|k| k == key, |_| true))
    };
    let mut places =
        (0..PROBES).filter_map(|i| table.entries.get((key as usize % ENTRIES + i) % ENTRIES));
    let entry = places.find(claim).inspect(|entry| {
        entry.label.get_or_init(|| {
            let (tail, mut file) = (&file[file.len().saturating_sub(FILE_BYTES)..], Vec::new());
            if file.try_reserve_exact(tail.len()).is_ok() {
                file.extend_from_slice(tail);
            }
            Label {
                file,
                line: site.line,
                kinds,
                route,
            }
        });
    });
    entry
        .unwrap_or(&table.others)
        .add(product, time.as_nanos() as u64);
}

impl Entry {
    fn add(&self, product: &Product, nanoseconds: u64) {
        self.calls.fetch_add(1, Relaxed);
        self.nanoseconds.fetch_add(nanoseconds, Relaxed);
        self.work.fetch_add(product.work() as u64, Relaxed);
        if let Ok(mut typical) = self.typical.try_lock() {
            let (shape, lead) = *typical;
            *typical = match lead.checked_sub(nanoseconds) {
                _ if shape == product.shape() => (shape, lead + nanoseconds),
                Some(lead @ 1..) => (shape, lead),
                _ => (product.shape(), nanoseconds - lead),
            };
        }
    }

    fn row(&self) -> Row {
        let label = self.label.get();
        let nanoseconds = self.nanoseconds.load(Relaxed) as f64;
        Row {
            file: label.map_or("(other sites)".into(), |label| {
                String::from_utf8_lossy(&label.file).into()
            }),
            line: label.map_or(0, |label| label.line),
            calls: self.calls.load(Relaxed),
            types: label.map_or(["any".into(), "any".into()], |label| {
                label.kinds.map(|kind| kind.to_string())
            }),
            shape: self
                .typical
                .try_lock()
                .map_or((0, 0, 0), |typical| typical.0),
            route: label.map_or("any", |label| label.route),
            seconds: nanoseconds / 1e9,
            gflops: 2.0 * self.work.load(Relaxed) as f64 / nanoseconds.max(1.0),
        }
    }
}

struct Row {
    file: String,
    line: i64,
    calls: u64,
    types: [String; 2],
    shape: (usize, usize, usize),
    route: &'static str,
    seconds: f64,
    gflops: f64,
}

extern "C" fn report() {
    let Some(table) = TABLE.get() else { return };
    shielded(|| {
        let used = table
            .entries
            .iter()
            .chain([&table.others])
            .filter(|entry| entry.calls.load(Relaxed) > 0);
        let mut rows: Vec<Row> = used.map(Entry::row).collect();
        rows.sort_by(|x, y| y.seconds.total_cmp(&x.seconds));
        if let Profile::Json(pattern) = Settings::of_process().profile {
            let path = with_process_id(pattern.as_bytes());
            let path = OsStr::from_bytes(&path);
            match fs::write(path, to_json(&rows)) {
                Ok(()) => return,
                Err(error) => warn!("cannot write FMATMUL_PROFILE={path:?}: {error}"),
            }
        }
        print_table(&rows);
    });
}
at_unload!(report);

fn with_process_id(pattern: &[u8]) -> Vec<u8> {
    match pattern.windows(2).position(|pair| pair == b"%p") {
        Some(at) => [
            &pattern[..at],
            process::id().to_string().as_bytes(),
            &with_process_id(&pattern[at + 2..]),
        ]
        .concat(),
        None => pattern.to_vec(),
    }
}

fn to_json(rows: &[Row]) -> String {
    let site = |row: &Row| {
        let (m, k, n) = row.shape;
        json!({
            "file": row.file, "line": row.line, "calls": row.calls, "types": row.types,
            "shape": {"m": m, "k": k, "n": n},
            "route": row.route, "seconds": row.seconds, "gflops": row.gflops,
        })
    };
    let sites: Vec<_> = rows.iter().map(site).collect();
    format!(
        "{:#}\n",
        json!({"format": 1, "pid": process::id(), "sites": sites})
    )
}

fn print_table(rows: &[Row]) {
    note!("profile of process {}", process::id());
    note!(
        "{:>11} {:>11} {:>8}  {:14} {:25} {:17} site",
        "seconds",
        "calls",
        "GFLOP/s",
        "route",
        "types",
        "typical m x k x n"
    );
    for Row {
        file,
        line,
        calls,
        types,
        shape: (m, k, n),
        route,
        seconds,
        gflops,
    } in rows
    {
        let (types, shape, file) = (
            types.join(" x "),
            format!("{m}x{k}x{n}"),
            file.escape_debug(),
        );
        note!(
            "{seconds:11.6} {calls:11} {gflops:8.2}  {route:14} {types:25} {shape:17} {file}:{line}"
        );
    }
}
