//! Measures this machine, and prints a table for its file in `src/tuning/`.
//!
//!     cargo bench --bench tune                       every threshold: about a minute
//!     cargo bench --bench tune -- dot_ few_columns   those whose names hold these words
//!
//! Each threshold in turn is tried at other values, on seeded shapes of the classes that it can affect.
//! A value wins if it gains in the mean, and does so again on fresh shapes. On a shared machine, keep only
//! what wins in several runs.

#[path = "common/operands.rs"]
mod operands;

use fmatmul::internals::{Backend, CpuFamily, Kind, Settings, Tuning, multiply};
use operands::{Cell, Operands};
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

/// The values tried, as fractions of the present one.
const CANDIDATES: [(usize, usize); 4] = [(1, 2), (3, 4), (3, 2), (2, 1)];
/// The least gain in the geometric mean of a class.
const LEAST_GAIN: f64 = 1.015;
const ROUNDS: usize = 12;
const TURN: Duration = Duration::from_micros(60);

type Extents = [RangeInclusive<usize>; 3];

/// Products from which a threshold's shapes are drawn.
struct Class {
    kinds: &'static [Kind],
    /// m, k and n.
    extents: &'static [Extents],
    /// `t` transposes that operand; `g` multiplies `a` by its own transpose.
    forms: &'static [&'static str],
    threads: usize,
    cells: usize,
}

fn class_of(threshold: &str) -> Option<Class> {
    use Kind::*;
    let class = |extents, forms, cells| Class {
        kinds: &[Real4, Real8, Real8, Complex8],
        extents,
        forms,
        threads: 1,
        cells,
    };
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| threshold.starts_with(prefix));
    let threaded = |class| Class {
        threads: 2,
        ..class
    };
    Some(match threshold {
        // A rival library is for the scoreboard to measure, and the way of a cache is a fact.
        _ if threshold.contains("blas") || starts(&["mkl", "colliding"]) => return None,
        // So are element loops, which need cold memory.
        _ if starts(&["fetched_slice", "whole_vector"]) => return None,
        _ if starts(&["word_pairs"]) => Class {
            kinds: &[Integer4],
            ..class(&[[130..=600, 8..=100, 130..=600]], &["nn"], 24)
        },
        _ if starts(&["half_width_below_bytes"]) => {
            class(&[[8..=2000, 9..=1000, 1..=1]], &["nn", "tn"], 60)
        }
        _ if starts(&["half_width_real"]) => class(&[[12..=100, 12..=100, 1..=1]], &["tn"], 80),
        _ if starts(&["half_width"]) => class(&[[9..=200, 17..=200, 2..=64]], &["nn"], 80),
        _ if starts(&["reread"]) => class(
            &[[500..=9000, 4..=30, 5..=30], [4..=24, 999..=9000, 5..=24]],
            &["nn"],
            40,
        ),
        _ if starts(&["aligned_row"]) => class(&[[16..=500, 30..=1000, 1..=1]], &["tn"], 60),
        _ if starts(&["whole_strips_below"]) => {
            class(&[[9..=64, 9..=64, 9..=64]], &["nn", "nt"], 80)
        }
        _ if starts(&["held_block", "unfused", "whole_strips"]) => {
            class(&[[9..=128, 2..=16, 2..=64]], &["nn"], 80)
        }
        _ if starts(&["gram"]) => class(&[[40..=300, 16..=200, 1..=1]], &["ng", "tg"], 40),
        _ if starts(&["cost_per", "reading", "shared", "least_step"]) => threaded(class(
            &[
                [60..=400, 60..=400, 60..=400],
                [200..=2000, 100..=600, 1..=1],
            ],
            &["nn", "tn"],
            24,
        )),
        _ if starts(&["logical"]) => Class {
            kinds: &[Logical1, Logical4],
            ..threaded(class(&[[150..=900, 150..=900, 150..=900]], &["nn"], 24))
        },
        _ if starts(&["wide"]) => Class {
            kinds: &[Real10, Real16],
            ..threaded(class(&[[50..=400, 50..=400, 1..=1]], &["nn"], 24))
        },
        _ if threshold.ends_with("_time") => Class {
            kinds: &[Real10, Real16],
            ..class(&[[5..=80, 5..=80, 5..=80]], &["nn"], 30)
        },
        _ if starts(&["dot_"]) => class(
            &[[2..=64, 8..=128, 2..=32], [2..=2000, 50..=2000, 2..=40]],
            &["tn"],
            60,
        ),
        _ if starts(&["scattered", "gathered"]) => {
            class(&[[2..=16, 2..=24, 1..=12]], &["tn", "tt"], 80)
        }
        _ if starts(&["tall_strip"]) => class(&[[12..=96, 4..=40, 2..=48]], &["nn"], 80),
        _ if starts(&["crowded"]) => class(
            &[[32..=32, 16..=64, 33..=64], [64..=64, 16..=64, 33..=64]],
            &["nn"],
            40,
        ),
        _ if starts(&["chained"]) => class(&[[2..=24, 8..=100, 1..=1]], &["nn"], 60),
        _ if starts(&["complex_columns"]) => Class {
            kinds: &[Complex4, Complex8],
            ..class(&[[16..=256, 8..=256, 1..=1]], &["nn"], 60)
        },
        _ if starts(&["streamed_rows"]) => class(&[[20..=3000, 30..=1500, 1..=1]], &["tn"], 30),
        _ if starts(&["streamed_row_bytes"]) => {
            class(&[[20_000..=400_000, 2..=8, 1..=1]], &["tn"], 20)
        }
        _ if starts(&["transpose", "few_row", "streaming_row", "far_b"]) => {
            class(&[[2..=200, 16..=1500, 150..=2000]], &["nn", "nt", "nt"], 30)
        }
        _ if starts(&["few_", "many_", "align", "shallow"]) => {
            class(&[[150..=4000, 16..=1000, 2..=64]], &["nn"], 40)
        }
        _ => class(
            &[[130..=900, 130..=900, 130..=700]],
            &["nn", "nn", "tn", "nt"],
            12,
        ),
    })
}

impl Class {
    /// Extents are spread evenly over their logarithms.
    fn draw(&self, random: &mut fastrand::Rng) -> Cell {
        let extents = random.choice(self.extents).expect("a class has extents");
        let mut shape = extents.clone().map(|range| {
            let [low, high] = [*range.start(), *range.end()].map(|extent| extent as f64);
            (low * (high / low).powf(random.f64())).round() as usize
        });
        let form = random.choice(self.forms).expect("a class has forms");
        if form.ends_with('g') {
            shape[2] = shape[0];
        }
        let kind = *random.choice(self.kinds).expect("a class has kinds");
        Cell::new(kind, shape, form).expect("a known form")
    }

    /// Each table's speed over the first one's, as a geometric mean.
    fn compare(&self, tables: &[Tuning], random: &mut fastrand::Rng) -> Vec<f64> {
        let base = Settings {
            backend: Backend::Native,
            threads: Some(self.threads),
            ..Settings::default()
        };
        let with = |table: &Tuning| Settings {
            tuning: Box::leak(Box::new(*table)),
            ..base
        };
        let contenders: Vec<_> = tables.iter().map(with).collect();
        let mut logarithms = vec![0.0; tables.len()];
        for _ in 0..self.cells {
            let operands = Operands::new(self.draw(random));
            let mut best = vec![f64::INFINITY; tables.len()];
            let mut order: Vec<_> = (0..tables.len()).collect();
            for _ in 0..ROUNDS {
                random.shuffle(&mut order);
                for &index in &order {
                    best[index] = best[index].min(seconds(&operands, &contenders[index]));
                }
            }
            for (sum, time) in logarithms.iter_mut().zip(&best) {
                *sum += (best[0] / time).ln() / self.cells as f64;
            }
        }
        logarithms.into_iter().map(f64::exp).collect()
    }
}

fn seconds(operands: &Operands, settings: &Settings) -> f64 {
    let batch = (200_000 / operands.product.work()).clamp(1, 200);
    let (start, mut calls) = (Instant::now(), 0);
    while start.elapsed() < TURN {
        (0..batch).for_each(|_| _ = multiply(&operands.product, settings));
        calls += batch;
    }
    start.elapsed().as_secs_f64() / calls as f64
}

/// The better value of the threshold at `index`, if there is one, and its gain.
fn improve(
    table: Tuning,
    index: usize,
    class: &Class,
    random: &mut fastrand::Rng,
) -> Option<(usize, f64)> {
    let with = |value: usize| {
        let mut changed = table;
        *changed.entries()[index].1 = value;
        changed
    };
    let present = *{ table }.entries()[index].1;
    let mut values = vec![present];
    for value in CANDIDATES.map(|(times, over)| present.saturating_mul(times) / over) {
        if value > 0 && !values.contains(&value) {
            values.push(value);
        }
    }
    let gains = class.compare(
        &values.iter().map(|&value| with(value)).collect::<Vec<_>>(),
        random,
    );
    let (best, gain) = values
        .into_iter()
        .zip(gains)
        .max_by(|x, y| x.1.total_cmp(&y.1))?;
    if gain < LEAST_GAIN {
        return None;
    }
    let gain = class.compare(&[table, with(best)], random)[1];
    (gain >= LEAST_GAIN).then_some((best, gain))
}

fn main() {
    let words: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    let family = CpuFamily::of_this_machine();
    let mut table = *family.tuning();
    let mut random = fastrand::Rng::with_seed(2026);
    println!(
        "// For src/tuning/{}.rs\npub const TUNING: Tuning = Tuning {{",
        family.name()
    );
    for index in 0..table.entries().len() {
        let (name, &mut present) = table.entries().swap_remove(index);
        let is_wanted = words.is_empty() || words.iter().any(|word| name.contains(word));
        let note = match class_of(name).filter(|_| is_wanted) {
            None => "not measured".into(),
            Some(class) => match improve(table, index, &class, &mut random) {
                None => "no other value gained".into(),
                Some((value, gain)) => {
                    *table.entries()[index].1 = value;
                    format!("gains {:.1}% over {present}", 100.0 * (gain - 1.0))
                }
            },
        };
        match *table.entries()[index].1 {
            usize::MAX => println!("    {name}: NEVER, // {note}"),
            value => println!("    {name}: {value}, // {note}"),
        }
    }
    println!("}};");
}
