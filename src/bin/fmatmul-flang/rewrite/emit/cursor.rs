//! A place in an array, from which a kernel loads and stores.

use super::array::Array;
use super::builder::{Builder, POINTER};
use super::vector::{ADDRESS, Vector, advanced, advanced_by_constant};
use crate::rewrite::kernel::{Fetch, Layout, Node, Number, Point, Spot};
use std::collections::BTreeMap;

#[derive(Clone)]
pub struct Cursor {
    layout: Layout,
    /// In bytes, along m, k and n. `None` for 0.
    strides: [Option<String>; 3],
    /// Its own address, and those at some multiples of the run-time strides from it.
    addresses: BTreeMap<Point, String>,
}

impl Cursor {
    /// The array must have the strides of the `layout`. `axes` tells what its dimensions run over.
    pub fn new(code: &mut Builder, array: &Array, axes: &[usize], layout: Layout) -> Self {
        let (base, actual) = array.base_and_strides(code);
        let strides = [0, 1, 2].map(|axis| match layout.strides[axis] {
            Some(0) => None,
            Some(elements) => Some(code.index(elements * layout.number.element_bytes() as i64)),
            None => Some(actual[axes.iter().position(|&own| own == axis)?].clone()),
        });
        Self {
            layout,
            strides,
            addresses: [([0; 3], code.convert(&base, POINTER, ADDRESS))].into(),
        }
    }

    fn moved_address(&self, code: &mut Builder, from: &str, axis: usize, steps: &str) -> String {
        let Some(stride) = &self.strides[axis] else {
            return from.to_owned();
        };
        let bytes = code.on_indices("muli", steps, stride);
        advanced(code, from, &bytes)
    }

    pub fn moved(&self, code: &mut Builder, axis: usize, steps: &str) -> Self {
        let address = self.moved_address(code, &self.addresses[&[0; 3]], axis, steps);
        Self {
            layout: self.layout,
            strides: self.strides.clone(),
            addresses: [([0; 3], address)].into(),
        }
    }

    fn address(&mut self, code: &mut Builder, Spot { steps, offset }: Spot) -> String {
        if !self.addresses.contains_key(&steps) {
            let mut address = self.addresses[&[0; 3]].clone();
            for axis in (0..3).filter(|&axis| steps[axis] > 0) {
                let count = code.index(steps[axis]);
                address = self.moved_address(code, &address, axis, &count);
            }
            self.addresses.insert(steps, address);
        }
        let bytes = offset * self.layout.number.bytes as i64;
        advanced_by_constant(code, &self.addresses[&steps], bytes)
    }

    pub fn store(&mut self, code: &mut Builder, first: Point, vector: &Vector) {
        let address = self.address(code, self.layout.spot(first, 0));
        vector.store(code, &address);
    }
}

/// Writes the nodes of a fetch as they are needed, so that few are live at a time.
#[derive(Clone)]
pub struct Fetcher<'f> {
    fetch: &'f Fetch,
    cursor: Cursor,
    /// The type of the sums.
    wanted: Number,
    nodes: Vec<Option<Vector>>,
    /// The roots, in that type, by their nodes.
    ready: BTreeMap<usize, Vector>,
}

impl<'f> Fetcher<'f> {
    pub fn new(fetch: &'f Fetch, cursor: Cursor, wanted: Number) -> Self {
        Self {
            fetch,
            cursor,
            wanted,
            nodes: vec![None; fetch.nodes.len()],
            ready: BTreeMap::new(),
        }
    }

    pub fn root(&mut self, code: &mut Builder, index: usize) -> Vector {
        let id = self.fetch.roots[index];
        if !self.ready.contains_key(&id) {
            let mut vector = self.node(code, id).converted(code, self.wanted);
            let is_shuffled = matches!(&self.fetch.nodes[id], Node::Shuffle { sources, .. }
                if sources[0] != sources[1] || self.fetch.nodes[sources[0]].lanes() > 1);
            if is_shuffled {
                vector = vector.fenced(code);
            }
            self.ready.insert(id, vector);
        }
        self.ready[&id].clone()
    }

    pub fn fetch_all(&mut self, code: &mut Builder) {
        for index in 0..self.fetch.roots.len() {
            self.root(code, index);
        }
    }

    fn node(&mut self, code: &mut Builder, id: usize) -> Vector {
        if let Some(vector) = &self.nodes[id] {
            return vector.clone();
        }
        let vector = match &self.fetch.nodes[id] {
            Node::Load { first, lanes } => {
                let address = self.cursor.address(code, *first);
                Vector::load(code, &address, self.cursor.layout.number, *lanes)
            }
            Node::Shuffle { sources, picks } => {
                let [x, y] = sources.map(|source| self.node(code, source));
                let vector = x.shuffled(code, &y, picks);
                match self.fetch.narrowed.contains(&id) {
                    true => vector.fenced(code),
                    false => vector,
                }
            }
        };
        self.nodes[id].insert(vector).clone()
    }
}
