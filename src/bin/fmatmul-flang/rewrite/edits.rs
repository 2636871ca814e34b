//! Changes to the lines of one function.

use crate::ir::Op;
use std::collections::{HashMap, HashSet};

pub struct Edits<'l> {
    lines: &'l [&'l str],
    /// New text, by the line that it comes before.
    inserted: HashMap<usize, String>,
    /// Operations that come right before a line, after any new text.
    moved: HashMap<usize, String>,
    removed: HashSet<usize>,
}

impl<'l> Edits<'l> {
    pub fn new(lines: &'l [&'l str]) -> Self {
        Self {
            lines,
            inserted: HashMap::new(),
            moved: HashMap::new(),
            removed: HashSet::new(),
        }
    }

    pub fn insert(&mut self, line: usize, text: &str) {
        *self.inserted.entry(line).or_default() += text;
    }

    pub fn remove(&mut self, op: &Op) {
        self.removed.extend(op.line..=op.last_line);
    }

    pub fn remove_line(&mut self, line: usize) {
        self.removed.insert(line);
    }

    /// Does nothing for an operation that has been changed. Call it after all other changes.
    pub fn move_before(&mut self, op: &Op, successor: &Op) {
        let range = op.line..=op.last_line;
        if range.clone().any(|line| self.removed.contains(&line))
            || range
                .clone()
                .skip(1)
                .any(|line| self.inserted.contains_key(&line))
        {
            return;
        }
        self.moved
            .insert(successor.line, self.lines[range].join("\n") + "\n");
        self.remove(op);
    }

    pub fn write(&self, output: &mut String) {
        for (index, line) in self.lines.iter().enumerate() {
            output.extend(
                [&self.inserted, &self.moved]
                    .map(|new| new.get(&index))
                    .into_iter()
                    .flatten()
                    .map(String::as_str),
            );
            if !self.removed.contains(&index) {
                output.extend([line, "\n"]);
            }
        }
    }
}
