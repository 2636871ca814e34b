//! Chooses the size of the tiles, and the loops over them.

use super::cost;
use super::problem::{COLUMNS, INNER, Problem, ROWS};
use super::stage::{Count, Stage};
use super::tile::{Reuse, Tile};
use std::collections::BTreeMap;
use std::rc::Rc;

/// Each halving at the end of a run-time extent adds a tile to the code.
const HALVINGS: usize = 2;
/// The tiles that a loop of unknown length is taken to have.
const LIKELY_TILES: usize = 8;

pub struct Plan {
    /// The axes of the outer and the inner loop.
    pub axes: [usize; 2],
    pub stages: [Vec<Stage>; 2],
    /// For each outer stage, and each inner one.
    pub tiles: Vec<Vec<Rc<Tile>>>,
    cost: f32,
}

type Tiles = BTreeMap<([usize; 2], Reuse), Option<Rc<Tile>>>;

impl Plan {
    /// `None` only if tiles cannot span the problem's `whole_axes`.
    pub fn best(problem: &Problem) -> Option<Self> {
        let axes = match problem.extents {
            [None, _, Some(_)] | [Some(2..), _, Some(1)] => [COLUMNS, ROWS],
            _ => [ROWS, COLUMNS],
        };
        let [outer, inner] = axes.map(|axis| sizes(problem, axis));
        let pairs = outer
            .iter()
            .flat_map(|&a| inner.iter().map(move |&b| [a, b]));
        let room = problem.width() * problem.vectors.registers / problem.halves();
        let mut known = Tiles::new();
        let plans = pairs
            .filter(|[a, b]| a * b < room)
            .filter_map(|sizes| Self::new(problem, axes, sizes, &mut known));
        plans.min_by(|a, b| a.cost.total_cmp(&b.cost))
    }

    /// One column after another, with its factors in registers. `None` if a tile must span an axis.
    pub fn down_columns(problem: &Problem) -> Option<Self> {
        problem.whole_axes.is_empty().then_some(())?;
        let mut rows = cover(problem, ROWS, 2 * problem.width(), HALVINGS);
        if problem.may_step_back() {
            Stage::finish_with(&mut rows, problem.width() / 2);
        }
        let stages = [Stage::cover(problem.extents[COLUMNS], 1, 0), rows];
        Self::with_stages(problem, [COLUMNS, ROWS], stages, &mut Tiles::new())
    }

    fn new(
        problem: &Problem,
        axes: [usize; 2],
        sizes: [usize; 2],
        known: &mut Tiles,
    ) -> Option<Self> {
        let extents = axes.map(|axis| problem.extents[axis]);
        let stages = [0, 1].map(|level| {
            let is_second_open = level == 1 && extents[0].is_none();
            let halvings = match (is_second_open, problem.extents[INNER]) {
                (false, Some(_)) => HALVINGS,
                (false, None) => 1,
                (true, _) => 0,
            };
            cover(problem, axes[level], sizes[level], halvings)
        });
        Self::with_stages(problem, axes, stages, known)
    }

    fn with_stages(
        problem: &Problem,
        axes: [usize; 2],
        stages: [Vec<Stage>; 2],
        known: &mut Tiles,
    ) -> Option<Self> {
        let extents = axes.map(|axis| problem.extents[axis]);
        let mut tile = |outer: &Stage, inner: &Stage| {
            let times = match inner.count {
                Count::Exactly(times) => times,
                Count::AsManyAsFit => LIKELY_TILES,
                Count::ToTheEnd if inner.size == stages[1][0].size => LIKELY_TILES,
                Count::OneIfItFits | Count::ToTheEnd => 1,
            };
            let side = usize::from(axes[0] == COLUMNS);
            let (reuse, mut size) = (Reuse { side, times }, [0; 3]);
            (size[axes[0]], size[axes[1]]) = (outer.size, inner.size);
            let entry = known.entry(([outer.size, inner.size], reuse));
            let best = || Tile::best(problem, size, reuse).map(Rc::new);
            entry.or_insert_with(best).clone()
        };
        let row = |outer| stages[1].iter().map(|inner| tile(outer, inner)).collect();
        let tiles = stages[0].iter().map(row).collect::<Option<_>>()?;
        let mut plan = Self {
            axes,
            stages,
            tiles,
            cost: 0.0,
        };

        // The time for one element, over some likely extents.
        let likely = cost::LIKELY_EXTENTS.map(|likely| extents.map(|x| x.unwrap_or(likely)));
        let time = likely.map(|extents| plan.time(extents) / (extents[0] * extents[1]) as f32);
        let elements = (likely[1][0] * likely[1][1]) as f32;
        let length: usize = plan.tiles.iter().flatten().map(|tile| tile.length()).sum();
        plan.cost =
            time.iter().sum::<f32>() / time.len() as f32 * elements + cost::CODE * length as f32;
        Some(plan)
    }

    fn time(&self, extents: [usize; 2]) -> f32 {
        let [outer, inner] = [0, 1].map(|level| Stage::counts(&self.stages[level], extents[level]));
        let row = |(tiles, count): (&Vec<Rc<Tile>>, usize)| {
            let used = tiles.iter().zip(&inner).filter(|(_, count)| **count > 0);
            let costs = used.map(|(x, &n)| x.kept_cost + n as f32 * (x.cost + cost::ITERATION));
            count as f32 * costs.sum::<f32>()
        };
        self.tiles.iter().zip(outer).map(row).sum()
    }

    /// Whether each tile has all of an axis. Tiles load everything before they store anything.
    pub fn spans(&self, axis: usize) -> bool {
        let stages = &self.stages[usize::from(self.axes[1] == axis)];
        matches!(stages[..], [only] if only.count == Count::Exactly(1))
    }
}

fn cover(problem: &Problem, axis: usize, size: usize, halvings: usize) -> Vec<Stage> {
    let mut stages = Stage::cover(problem.extents[axis], size, halvings);
    if axis == ROWS && problem.may_step_back() {
        Stage::finish_with(&mut stages, problem.width());
    }
    stages
}

/// The sizes of tile that are worth trying along an axis.
fn sizes(problem: &Problem, axis: usize) -> Vec<usize> {
    let width = problem.width();
    let mut sizes = match problem.extents[axis] {
        extent if problem.whole_axes.contains(&axis) => Vec::from_iter(extent),
        None => vec![1, 2, 4, width / 2, width, 2 * width],
        Some(extent) => {
            // Whole vectors down a column, and columns in nearly equal groups.
            let unit = if axis == ROWS { width } else { 1 };
            let groups = (1..=4).map(|groups| extent.div_ceil(groups * unit) * unit);
            let usual = match axis {
                ROWS => [1, 4, width, 2 * width, 3 * width],
                _ => [1, 3, 4, 6, width],
            };
            groups.chain(usual).map(|size| size.min(extent)).collect()
        }
    };
    sizes.retain(|&size| size > 0);
    sizes.sort_unstable();
    sizes.dedup();
    sizes
}
