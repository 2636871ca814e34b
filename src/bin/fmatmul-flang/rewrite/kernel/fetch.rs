//! The loads and shuffles that put an array's scalars in the lanes where they are wanted.

use super::cost;
use super::problem::{Layout, Point, Spot};
use crate::rewrite::model::Vectors;
use std::collections::{BTreeMap, BTreeSet};

/// For each lane, an element and which part of it.
pub type Lanes = Vec<(Point, usize)>;

#[derive(Clone, Eq, Ord, PartialEq, PartialOrd)]
pub enum Node {
    Load {
        first: Spot,
        lanes: usize,
    },
    /// The sources have equal lengths, and `picks` count through both. `None` is a lane that nothing reads.
    Shuffle {
        sources: [usize; 2],
        picks: Vec<Option<usize>>,
    },
}

impl Node {
    pub fn lanes(&self) -> usize {
        match self {
            Self::Load { lanes, .. } => *lanes,
            Self::Shuffle { picks, .. } => picks.len(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// Loads just the scalars of each vector, and joins them.
    Pieces,
    /// Loads everything once in full vectors, and picks from those.
    Windows,
    /// Loads across the lanes, along this axis, and transposes.
    Transposing(usize),
}

#[derive(Clone, Default)]
pub struct Fetch {
    /// Each comes after its sources.
    pub nodes: Vec<Node>,
    /// The node for each vector that was wanted.
    pub roots: Vec<usize>,
    /// Broadcasts whose low lanes also serve a narrower vector. Unless they are fenced, LLVM makes that with a
    /// shuffle, which takes a multiplier's port on Intel.
    pub narrowed: BTreeSet<usize>,
    pub cost: f32,
    /// How many vectors come into registers together.
    pub at_once: usize,
}

impl Fetch {
    /// It reads no scalar that is not among those wanted.
    pub fn cheapest(wanted: &[Lanes], layout: &Layout, vectors: Vectors) -> Self {
        let by = |method| Graph::new(wanted, layout, vectors).fetch(wanted, method);
        let (mut best, is_direct) = by(Method::Pieces);
        if !is_direct {
            let dense = (0..3).filter(|&axis| layout.is_dense_along(axis));
            let others = dense.map(Method::Transposing).chain([Method::Windows]);
            for (other, _) in others.map(by) {
                if other.cost < best.cost {
                    best = other;
                }
            }
        }
        best
    }

    /// No load is wider than a run of the wanted scalars, so one that follows a store gets its value at once.
    pub fn in_pieces(wanted: Lanes, layout: &Layout, vectors: Vectors) -> Self {
        let wanted = [wanted];
        let graph = Graph::new(&wanted, layout, vectors);
        graph.fetch(&wanted, Method::Pieces).0
    }

    pub fn distinct_roots(&self) -> usize {
        let mut roots = self.roots.clone();
        roots.sort_unstable();
        roots.dedup();
        roots.len()
    }
}

struct Graph<'l> {
    layout: &'l Layout,
    vectors: Vectors,
    /// One past the last element that is wanted, along each axis.
    end: Point,
    /// The most lanes of any vector.
    widest: usize,
    /// For each scalar, a load of a whole window that has it, and its lane there.
    windows: BTreeMap<Spot, (Node, usize)>,
    known: BTreeMap<Node, usize>,
    fetch: Fetch,
    /// Whether loads and broadcasts have done everything so far.
    is_direct: bool,
}

impl<'l> Graph<'l> {
    fn new(wanted: &[Lanes], layout: &'l Layout, vectors: Vectors) -> Self {
        let last = |axis: usize| wanted.iter().flatten().map(|(at, _)| at[axis]).max();
        Self {
            layout,
            vectors,
            end: [0, 1, 2].map(|axis| last(axis).unwrap_or(0) + 1),
            widest: wanted.iter().map(Vec::len).max().unwrap_or(1),
            windows: BTreeMap::new(),
            known: BTreeMap::new(),
            fetch: Fetch::default(),
            is_direct: true,
        }
    }

    fn spots(&self, lanes: &Lanes) -> Vec<Spot> {
        let spot = |&(point, part): &(Point, usize)| self.layout.spot(point, part);
        lanes.iter().map(spot).collect()
    }

    fn fetch(mut self, wanted: &[Lanes], method: Method) -> (Fetch, bool) {
        self.fetch.at_once = 1;
        if method == Method::Windows {
            self.lay_windows(wanted);
        }
        for lanes in wanted {
            let spots = self.spots(lanes);
            let root = match method {
                _ if is_run(&spots[..period(&spots)]) => None,
                Method::Pieces => None,
                Method::Windows => Some(self.picked(&spots)),
                Method::Transposing(axis) => self.transposed(lanes, axis),
            };
            let root = root.unwrap_or_else(|| self.joined(&spots));
            self.fetch.roots.push(root);
        }
        (self.fetch, self.is_direct)
    }

    fn add(&mut self, node: Node, cost: f32) -> usize {
        let cost = match node {
            Node::Load { .. } => cost,
            _ => cost * cost::of_width(node.lanes() * self.layout.number.bytes, self.vectors),
        };
        let Fetch {
            nodes, cost: total, ..
        } = &mut self.fetch;
        *self.known.entry(node).or_insert_with_key(|node| {
            *total += cost;
            nodes.push(node.clone());
            nodes.len() - 1
        })
    }

    fn load(&mut self, node: Node) -> usize {
        let bytes = node.lanes() * self.layout.number.bytes;
        self.add(node, cost::load(bytes))
    }

    fn shuffle(
        &mut self,
        sources: [usize; 2],
        picks: impl Iterator<Item = usize>,
        cost: f32,
    ) -> usize {
        let picks = picks.map(Some).collect();
        self.is_direct &= cost == 0.0;
        self.add(Node::Shuffle { sources, picks }, cost)
    }

    /// The same register, seen with more or fewer lanes.
    fn resized(&mut self, source: usize, lanes: usize) -> usize {
        let own = self.fetch.nodes[source].lanes();
        if own == lanes {
            return source;
        }
        let picks = (0..lanes).map(|x| (x < own).then_some(x)).collect();
        let sources = [source; 2];
        self.add(Node::Shuffle { sources, picks }, 0.0)
    }

    /// The node that repeats `source` through a register of 64 bytes, if there is one yet.
    fn known_in_64_bytes(&self, source: usize) -> Option<usize> {
        let (sources, period) = ([source; 2], self.fetch.nodes[source].lanes());
        let picks = (0..64 / self.layout.number.bytes).map(|x| Some(x % period));
        let picks = picks.collect();
        self.known.get(&Node::Shuffle { sources, picks }).copied()
    }

    fn joined(&mut self, spots: &[Spot]) -> usize {
        let (first, lanes, period) = (spots[0], spots.len(), period(spots));
        if is_run(spots) {
            self.load(Node::Load { first, lanes })
        } else if period < lanes {
            let once = self.joined(&spots[..period]);
            if let Some(wide) = self.known_in_64_bytes(once).filter(|_| lanes < self.widest) {
                self.fetch.narrowed.insert(wide);
                return self.resized(wide, lanes);
            }
            let is_broadcast = is_run(&spots[..period]);
            let cost = f32::from(!is_broadcast) * cost::SIMPLE_SHUFFLE;
            self.shuffle([once; 2], (0..lanes).map(|x| x % period), cost)
        } else {
            let (low, high) = spots.split_at(lanes / 2);
            let halves = [self.joined(low), self.joined(high)];
            self.shuffle(halves, 0..lanes, cost::SIMPLE_SHUFFLE)
        }
    }

    /// The last window of a run overlaps the one before it.
    fn lay_windows(&mut self, wanted: &[Lanes]) {
        let mut all: Vec<_> = wanted.iter().flat_map(|x| self.spots(x)).collect();
        all.sort_unstable();
        all.dedup();
        for run in all.chunk_by(|a, b| a.after(1) == *b) {
            let lanes = self.widest.min(1 << run.len().ilog2());
            for (position, spot) in run.iter().enumerate() {
                let start = (position / lanes * lanes).min(run.len() - lanes);
                let first = run[start];
                let window = Node::Load { first, lanes };
                self.windows.insert(*spot, (window, position - start));
            }
        }
    }

    fn picked(&mut self, spots: &[Spot]) -> usize {
        let mut sources = Vec::new();
        let mut origins = Vec::new();
        for spot in spots {
            let (window, lane) = self.windows[spot].clone();
            let source = self.load(window);
            if !sources.contains(&source) {
                sources.push(source);
            }
            origins.push((source, lane));
        }
        self.fetch.at_once = self.fetch.at_once.max(sources.len());
        let lengths = sources.iter().map(|&x| self.fetch.nodes[x].lanes());
        let lanes = lengths.fold(spots.len(), usize::max);
        let in_16_bytes = (16 / self.layout.number.bytes).max(1);
        let stays =
            |(to, &(_, from)): (usize, &(usize, usize))| to / in_16_bytes == from / in_16_bytes;
        let cost = match lanes * self.layout.number.bytes {
            _ if lanes == 2 => cost::SIMPLE_SHUFFLE,
            _ if sources.len() == 1
                && in_16_bytes <= 4
                && origins.iter().enumerate().all(stays) =>
            {
                cost::IMMEDIATE_SHUFFLE
            }
            _ if sources.len() == 1 || self.vectors.permutes_freely => cost::PERMUTE,
            ..=16 => cost::PERMUTE,
            _ => cost::PERMUTE_AND_BLEND,
        };

        // Each source after the first adds its lanes to those found so far.
        let mut so_far = self.resized(sources[0], lanes);
        let own = |&(source, lane): &(usize, usize)| (source == sources[0]).then_some(lane);
        let mut picks: Vec<_> = origins.iter().map(own).collect();
        picks.resize(lanes, None);
        for &next in &sources[usize::from(sources.len() > 1)..] {
            for (pick, &(source, lane)) in picks.iter_mut().zip(&origins) {
                if source == next && pick.is_none() {
                    *pick = Some(lanes + lane);
                }
            }
            let in_place = picks.iter().enumerate().map(|(x, pick)| pick.and(Some(x)));
            let in_place = in_place.collect();
            let node = Node::Shuffle {
                sources: [so_far, self.resized(next, lanes)],
                picks: std::mem::replace(&mut picks, in_place),
            };
            so_far = self.add(node, cost);
        }
        self.resized(so_far, spots.len())
    }

    /// Square blocks of `side` elements lie side by side in the vectors, and are transposed together.
    fn transposed(&mut self, lanes: &Lanes, axis: usize) -> Option<usize> {
        let number = self.layout.number;
        let (parts, along) = (number.parts, lanes[0].0[axis]);
        let is_whole = |(x, (point, part)): (usize, &(Point, usize))| {
            point[axis] == along && *part == x % parts
        };
        let (count, in_16_bytes) = (lanes.len() / parts, 16 / number.element_bytes());
        let side = match self.vectors.permutes_freely {
            true => in_16_bytes.max(count / 2),
            false => in_16_bytes,
        };
        let side = side.min(count).min(1 << self.end[axis].ilog2());
        if side < 2 || !lanes.iter().enumerate().all(is_whole) {
            return None;
        }
        self.fetch.at_once = self.fetch.at_once.max(side);
        let start = (along / side * side).min(self.end[axis] - side);
        let mut line = |line: usize| {
            let segments = (line..count).step_by(side).flat_map(|element| {
                let mut point = lanes[element * parts].0;
                point[axis] = start;
                let first = self.layout.spot(point, 0);
                (0..side * parts).map(move |x| first.after(x))
            });
            self.joined(&segments.collect::<Vec<_>>())
        };
        let lines: Vec<_> = (0..side).map(&mut line).collect();
        Some(self.unzipped(&lines, along - start, side))
    }

    /// Element `position` of each line. Every round keeps the even or the odd elements of each pair of lines.
    fn unzipped(&mut self, lines: &[usize], position: usize, side: usize) -> usize {
        if let [only] = lines {
            return *only;
        }
        let (parts, lanes) = (self.layout.number.parts, self.fetch.nodes[lines[0]].lanes());
        let pick = |lane: usize| {
            let (block, within) = (lane / parts / side, lane / parts % side);
            let from = 2 * within + position % 2;
            from / side * lanes + (block * side + from % side) * parts + lane % parts
        };
        let merge = |pair: &[usize]| {
            self.shuffle(
                [pair[0], pair[1]],
                (0..lanes).map(pick),
                cost::SIMPLE_SHUFFLE,
            )
        };
        let merged: Vec<_> = lines.chunks(2).map(merge).collect();
        self.unzipped(&merged, position / 2, side)
    }
}

pub fn is_run(spots: &[Spot]) -> bool {
    spots.windows(2).all(|pair| pair[0].after(1) == pair[1])
}

/// The fewest lanes that the others repeat. The length is a power of two.
fn period(spots: &[Spot]) -> usize {
    let mut period = spots.len();
    while period > 1 && spots[..period / 2] == spots[period / 2..period] {
        period /= 2;
    }
    period
}
