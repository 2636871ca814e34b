//! The code for one block of the result, whose sums stay in registers.

use super::cost;
use super::fetch::{Fetch, Lanes};
use super::packet::{Packet, Piece, pieces, scalar_lanes, ways_to_deal};
use super::problem::{COLUMNS, Class, INNER, Layout, Point, Problem, ROWS};
use super::stage::{Count, Stage};

/// A constant inner extent is written out up to this length, or this many multiplications.
const UNROLLED_DEPTH: usize = 6;
const UNROLLED_TERMS: usize = 128;
/// Two units with a latency of four cycles are busy with this many independent sums.
const SUMS_IN_FLIGHT: usize = 8;
const MAX_COPIES: usize = 4;
/// A run-time inner extent is often short. Adding up four copies of several sums loses 10% at 3×10×1 (Zen 3).
const MAX_RUN_TIME_COPIES: usize = 2;
/// A tile of so few dot products waits for its loop's branch, unless each step takes two whole registers.
/// That repays a second sum across lanes from this inner extent (Zen 3).
const FEW_DOTS: usize = 3;
const LONG_DOTS_FROM_DEPTH: usize = 32;
/// Such dot products also repay sorting out lines that lie interleaved, if their elements have this size: twice the
/// speed at 3×300×1. Other sizes gain under a third, and short products lose as much (Zen 3).
const SORTED_BYTES: usize = 4;
/// From this many integer or logical terms in a step, a masked vector beats the single terms that are left.
const MASKED_FROM_STEP: usize = 8;
/// A load that spans two recent stores waits until they are done. Below this much work, that shows.
const STALLING_WORK: usize = 600;

/// `sums[sum] += x * y`, where each factor is an index into the roots of its operand's fetch.
pub struct Term {
    pub sum: usize,
    pub factors: [usize; 2],
}

pub struct Phase {
    pub stage: Stage,
    /// Sums are numbered by copy, then packet, then half. Copies are added up after the phase.
    pub copies: usize,
    /// It is skipped if less than this is left of the inner extent.
    pub least: usize,
    pub fetches: [Fetch; 2],
    pub terms: Vec<Term>,
    /// The registers that it needs besides those of the sums.
    spare_registers: usize,
    /// The cost of its terms.
    arithmetic: f32,
}

/// An early phase with lanes along the inner axis, and one vector for each element.
pub struct Dots {
    pub phase: Phase,
    pub width: usize,
    /// Steps of one vector, which finish a run-time extent. The last steps back, and masks the terms that it repeats.
    pub ending: Option<Phase>,
}

impl Dots {
    /// Each step takes at least `vectors` of `width` elements from a line.
    fn new(problem: &Problem, tile: &Tile, width: usize, vectors: usize) -> Self {
        let (size, split) = (tile.size, tile.split);
        let element = |e: usize| (0..width).map(move |l| [e % size[ROWS], l, e / size[ROWS]]);
        let elements = 0..size[ROWS] * size[COLUMNS];
        let packets: Vec<Packet> = elements.map(|e| element(e).collect()).collect();
        let steps = problem.extents[INNER].map(|k| k / width);
        // More would leave too long a rest of a run-time extent.
        let copies = copies(problem, 2 * packets.len() * problem.halves(), steps).min(2);
        let depth = match steps {
            Some(steps) if steps * packets.len() * problem.halves() <= UNROLLED_TERMS => steps,
            _ => copies.max(vectors),
        };
        let count = steps.map_or(Count::AsManyAsFit, |steps| Count::Exactly(steps / depth));
        let phase = |size, count, copies| {
            Phase::new(
                problem,
                &packets,
                split,
                Stage { size, count },
                width,
                copies,
            )
        };
        let is_exact = problem.result.number.class != Class::Real;
        let has_ending = is_exact && steps.is_none() && depth * width >= MASKED_FROM_STEP;
        Self {
            phase: phase(depth * width, count, copies),
            width,
            ending: has_ending.then(|| phase(width, Count::ToTheEnd, 1)),
        }
    }
}

pub struct Tile {
    /// Its inner extent is 0.
    pub size: Point,
    pub packets: Vec<Packet>,
    /// The operand of which each factor has just one part of a complex element, twice.
    pub split: usize,
    pub dots: Vec<Dots>,
    pub phases: Vec<Phase>,
    pub pieces: Vec<Piece>,
    /// The operand whose vectors are fetched once, before a loop over tiles.
    pub kept: Option<usize>,
    /// Of fetching those.
    pub kept_cost: f32,
    /// Of the rest, for one tile.
    pub cost: f32,
}

/// A loop over tiles leaves one operand unchanged.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub struct Reuse {
    pub side: usize,
    pub times: usize,
}

impl Tile {
    /// `None` if the sums do not fit the registers.
    pub fn best(problem: &Problem, size: Point, reuse: Reuse) -> Option<Self> {
        let [x, y] = &problem.operands;
        // Lanes along the rows need a reason.
        let is_across = size[COLUMNS] > 1
            && (problem.result.is_dense_along(COLUMNS)
                || y.is_dense_along(COLUMNS) && (size[ROWS] < size[COLUMNS])
                || !x.is_dense_along(ROWS) && size[ROWS] < problem.width());
        let axes = [ROWS].into_iter().chain(is_across.then_some(COLUMNS));
        let tiles = axes.flat_map(|axis| {
            let split = usize::from(axis == ROWS);
            let ways = ways_to_deal(problem, size, axis).into_iter();
            ways.filter_map(move |packets| Self::new(problem, size, packets, split, reuse))
        });
        let total = |tile: &Self| tile.cost + tile.kept_cost / reuse.times as f32;
        let best = tiles.min_by(|a, b| total(a).total_cmp(&total(b)))?;
        let best = best.with_dots(problem, reuse);
        Some(match problem.extents[INNER] {
            Some(_) => best,
            None => best.with_long_dots(problem),
        })
    }

    fn new(
        problem: &Problem,
        size: Point,
        packets: Vec<Packet>,
        split: usize,
        reuse: Reuse,
    ) -> Option<Self> {
        let (sums, inner) = (packets.len() * problem.halves(), problem.extents[INNER]);
        let registers = problem.vectors.registers;
        (sums + 2 <= registers).then_some(())?;
        let phases = phases(problem, &packets, split, inner);
        let needed = sums * phases[0].copies + phases[0].spare_registers;
        // A single element must always do.
        (needed <= registers || packets.len() == 1).then_some(())?;

        let work = problem.extents.map(|extent| extent.unwrap_or(1));
        let is_exact = problem.rereads_result && work.iter().product::<usize>() < STALLING_WORK;
        let (pieces, storing) = pieces(problem, &packets, is_exact);
        let combining = (2 * (sums - packets.len())) as f32 * cost::ARITHMETIC;
        let mut cost = storing + combining + mean_cost(inner, |k| cost_of(&phases, k, sums));

        let fetch = &phases[0].fetches[reuse.side];
        let is_written_out = matches!(&phases[..], [only] if only.stage.count == Count::Exactly(1));
        // What is dear to fetch may as well spill: the stack then holds it in order.
        let is_dear = fetch.cost > 2.0 * fetch.distinct_roots() as f32;
        let fits = sums + fetch.distinct_roots() + 2 <= registers;
        let keeps = reuse.times > 1 && is_written_out && (fits || is_dear);
        let kept_cost = f32::from(keeps) * fetch.cost;
        cost -= kept_cost;
        if keeps && !fits {
            cost += fetch.distinct_roots() as f32 * cost::load(0);
        }
        Some(Self {
            size,
            packets,
            split,
            dots: Vec::new(),
            phases,
            pieces,
            kept: keeps.then_some(reuse.side),
            kept_cost,
            cost,
        })
    }

    /// The same tile, or a cheaper one that starts with dot products.
    fn with_dots(mut self, problem: &Problem, reuse: Reuse) -> Self {
        let inner = problem.extents[INNER];
        let (halves, elements) = (problem.halves(), self.size[ROWS] * self.size[COLUMNS]);
        let sums = self.packets.len() * halves;
        let widest = self.packets.iter().map(Vec::len).max().unwrap_or(1);
        let plain = phases(problem, &self.packets, self.split, inner);
        let without = |k| cost_of(&plain, k, sums);
        let fixed = self.cost + self.kept_cost - mean_cost(inner, without);
        for width in [problem.width(), problem.width() / 2] {
            let is_possible = width >= widest.max(2)
                && problem.result.number.safe_width(width) == width
                && inner.is_none_or(|k| k >= width)
                && elements * halves + 2 <= problem.vectors.registers;
            if !is_possible {
                continue;
            }
            let mut dots = Dots::new(problem, &self, width, 1);
            let (phase, step) = (&dots.phase, dots.phase.stage.size);
            if elements * halves * phase.copies + phase.spare_registers > problem.vectors.registers
            {
                continue;
            }
            // A tree of additions for each packet, each with two shuffles, and then a fold of halves.
            let adding = |packet: &Packet| {
                3 * (packet.len() - 1) + 2 * (width / packet.len()).ilog2() as usize
            };
            let adding = (halves * self.packets.iter().map(adding).sum::<usize>()) as f32;
            let bytes = width * problem.result.number.element_bytes();
            let adding = adding * cost::of_width(bytes, problem.vectors) + cost::REDUCTION_LATENCY;
            let rest = phases(problem, &self.packets, self.split, inner.map(|k| k % step));
            let with = |k: usize| {
                let of = |phase, k| cost_of(std::slice::from_ref(phase), k, elements * halves);
                let ending = match &dots.ending {
                    Some(ending) => of(ending, (k % step).next_multiple_of(width)),
                    None => cost_of(&rest, k % step, sums),
                };
                of(phase, k) + adding + ending
            };
            let mut lengths = (1..=8).map(|steps| steps * step);
            let least = inner.or_else(|| lengths.find(|&k| with(k) < without(k)));
            let Some(least) = least else { continue };
            let cost = fixed + mean_cost(inner, |k| if k < least { without(k) } else { with(k) });
            if cost < self.cost + self.kept_cost / reuse.times as f32 {
                dots.phase.least = least;
                self.dots = vec![dots];
                (self.phases, self.cost, self.kept, self.kept_cost) = (rest, cost, None, 0.0);
            }
        }
        self
    }

    /// For a run-time inner extent, which may be much longer than the likely ones.
    fn with_long_dots(mut self, problem: &Problem) -> Self {
        let width = problem.vectors.bytes / problem.result.number.element_bytes();
        let elements = self.size[ROWS] * self.size[COLUMNS];
        let step = self.dots.first().map_or(1, |dots| dots.phase.stage.size);
        let is_dense = |(x, axis): (&Layout, usize)| {
            let is_interleaved =
                x.is_dense_along(axis) && x.strides[INNER] == Some(self.size[axis] as i64);
            x.is_dense_along(INNER) || (is_interleaved && x.number.element_bytes() == SORTED_BYTES)
        };
        let is_dense = problem.operands.iter().zip([ROWS, COLUMNS]).all(is_dense);
        if is_dense && width > 1 && elements <= FEW_DOTS && elements * step < 2 * width {
            let mut dots = Dots::new(problem, &self, width, 2);
            dots.phase.least = dots.phase.stage.size.max(LONG_DOTS_FROM_DEPTH);
            self.dots.insert(0, dots);
        }
        self
    }

    /// The operations in its code.
    pub fn length(&self) -> usize {
        let dots = (self.dots.iter()).flat_map(|x| x.ending.iter().chain([&x.phase]));
        let phases = self.phases.iter().chain(dots);
        let length = |phase: &Phase| {
            phase.terms.len() + phase.fetches.iter().map(|x| x.nodes.len()).sum::<usize>()
        };
        phases.map(length).sum::<usize>() + 2 * self.pieces.len()
    }
}

fn mean_cost(inner: Option<usize>, cost: impl Fn(usize) -> f32) -> f32 {
    const TYPICAL: f32 = 16.0;
    let scaled = cost::LIKELY_EXTENTS.map(|k| cost(k) * TYPICAL / k as f32);
    inner.map_or(scaled.iter().sum::<f32>() / scaled.len() as f32, cost)
}

fn cost_of(phases: &[Phase], mut inner: usize, sums: usize) -> f32 {
    let cost = |phase: &Phase| {
        let count = inner / phase.stage.size;
        inner %= phase.stage.size;
        let once = phase.arithmetic
            + phase.fetches.iter().map(|x| x.cost).sum::<f32>()
            + f32::from(phase.stage.repeats()) * cost::ITERATION;
        count as f32 * once + ((phase.copies - 1) * sums) as f32 * cost::ARITHMETIC
    };
    phases.iter().map(cost).sum()
}

/// Few sums would wait for each other, so each is split among several registers.
fn copies(problem: &Problem, sums: usize, steps: Option<usize>) -> usize {
    let most = steps.map_or(MAX_COPIES, |steps| (steps / 4).min(MAX_COPIES));
    let wanted = match problem.result.number.class {
        Class::Real => (SUMS_IN_FLIGHT / sums).min(most),
        _ => 1,
    };
    1 << wanted.max(1).ilog2()
}

fn phases(problem: &Problem, packets: &[Packet], split: usize, inner: Option<usize>) -> Vec<Phase> {
    let sums = packets.len() * problem.halves();
    let depth_of_copies = copies(problem, sums, inner);
    let copies = match inner.is_none() && sums > 1 {
        true => depth_of_copies.min(MAX_RUN_TIME_COPIES),
        false => depth_of_copies,
    };
    // Lanes that cross an operand's dense axis are filled several steps at a time.
    let crosses = |side: usize| {
        let (layout, axis) = (&problem.operands[side], [ROWS, COLUMNS][side]);
        layout.is_dense_along(INNER) && packets[0].iter().any(|x| x[axis] != packets[0][0][axis])
    };
    let depth = match inner {
        Some(k) if k <= UNROLLED_DEPTH || k * sums <= UNROLLED_TERMS => k.max(1),
        _ if crosses(0) || crosses(1) => (problem.width() / 2).max(2).max(depth_of_copies),
        _ if sums <= SUMS_IN_FLIGHT => depth_of_copies.max(2),
        _ => 1,
    };
    // Only a result of constant shape has so few tiles that more code for the last terms repays.
    let halvings = usize::from(
        problem.extents[ROWS]
            .and(problem.extents[COLUMNS])
            .is_some(),
    );
    let stages = Stage::cover(inner, depth, halvings).into_iter().enumerate();
    let phase = |(index, stage): (usize, Stage)| {
        let copies = if index == 0 {
            copies.min(stage.size)
        } else {
            1
        };
        Phase::new(problem, packets, split, stage, 1, copies)
    };
    stages.map(phase).collect()
}

impl Phase {
    /// The packets advance by `width` along the inner axis, until they have done the stage's size.
    fn new(
        problem: &Problem,
        packets: &[Packet],
        split: usize,
        stage: Stage,
        width: usize,
        copies: usize,
    ) -> Self {
        let (halves, steps) = (problem.halves(), stage.size / width);
        let lanes = |side: usize, packet: &Packet, half: usize| -> Lanes {
            let own = |(mut point, part): (Point, usize)| {
                point[[COLUMNS, ROWS][side]] = 0;
                let is_split = side == split && halves == 2;
                (point, if is_split { half } else { part })
            };
            let all = scalar_lanes(packet, problem.result.number.parts);
            all.into_iter().map(own).collect()
        };
        // The vectors of one step. The others are the same, further along.
        let mut first: [Vec<Lanes>; 2] = Default::default();
        let mut one_step = Vec::new();
        for sum in 0..packets.len() * halves {
            let factors = [0, 1].map(|side| {
                let lanes = lanes(side, &packets[sum / halves], sum % halves);
                let known = first[side].iter().position(|x| *x == lanes);
                known.unwrap_or_else(|| {
                    first[side].push(lanes);
                    first[side].len() - 1
                })
            });
            one_step.push(Term { sum, factors });
        }
        // The operand with fewer vectors waits in registers while the other's pass.
        let counts = first.each_ref().map(Vec::len);
        let passing = usize::from(counts[0] <= counts[1]);
        one_step.sort_by_key(|term| term.factors[passing]);

        let fetches = [0, 1].map(|side| {
            let further = |(step, lanes): (usize, &Lanes)| {
                let moved = |&([i, l, j], part): &(Point, usize)| ([i, l + step * width, j], part);
                lanes.iter().map(moved).collect()
            };
            let all = (0..steps).flat_map(|step| first[side].iter().map(move |x| (step, x)));
            let wanted: Vec<Lanes> = all.map(further).collect();
            Fetch::cheapest(&wanted, &problem.operands[side], problem.vectors)
        });
        let terms = (0..steps).flat_map(|step| {
            let first_sum = step % copies * one_step.len();
            one_step.iter().map(move |term| Term {
                sum: first_sum + term.sum,
                factors: [0, 1].map(|side| step * counts[side] + term.factors[side]),
            })
        });
        let is_reused = one_step.len() > counts[1 - passing];
        let held = |side: usize| match fetches[side].at_once {
            1 if side == passing || !is_reused => 1,
            1 => counts[side],
            at_once if steps > 1 => counts[side] * at_once,
            at_once => counts[side].min(4) + at_once,
        };
        let bytes = problem.result.number.element_bytes();
        let each = packets
            .iter()
            .map(|x| cost::of_width(x.len() * bytes, problem.vectors));
        Self {
            stage,
            copies,
            least: 0,
            arithmetic: each.sum::<f32>() * (halves * steps) as f32 * cost::ARITHMETIC,
            terms: terms.collect(),
            spare_registers: held(0) + held(1),
            fetches,
        }
    }
}
