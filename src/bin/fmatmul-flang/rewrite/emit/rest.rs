//! What is left of an extent, as the stages of a kernel take their steps from it.

use super::builder::{Builder, Loop};
use super::vector::Vector;
use crate::rewrite::kernel::{Count, Stage};

#[derive(Clone)]
pub struct Rest {
    start: String,
    pub length: String,
}

impl Rest {
    pub fn all(code: &mut Builder, length: &str) -> Self {
        let (start, length) = (code.index(0), length.to_owned());
        Self { start, length }
    }

    /// How often the stage fits.
    pub fn count(&self, code: &mut Builder, stage: Stage) -> String {
        if let Count::Exactly(count) = stage.count {
            return code.index(count);
        }
        let size = code.index(stage.size);
        code.on_indices("divui", &self.length, &size)
    }

    pub fn skip(&mut self, code: &mut Builder, stage: Stage, count: &str) {
        let size = code.index(stage.size);
        let taken = code.on_indices("muli", count, &size);
        self.start = code.on_indices("addi", &self.start, &taken);
        self.length = code.on_indices("subi", &self.length, &taken);
    }

    /// Runs `body` at the start of each of `count` steps, handing `sums` along, and moves past them.
    pub fn take(
        &mut self,
        code: &mut Builder,
        stage: Stage,
        count: &str,
        sums: Vec<Vector>,
        body: impl FnOnce(&mut Builder, &str, Vec<Vector>) -> Vec<Vector>,
    ) -> Vec<Vector> {
        let (size, start) = (code.index(stage.size), self.start.clone());
        self.skip(code, stage, count);
        if stage.count == Count::Exactly(1) {
            return body(code, &start, sums);
        }
        let renamed = |names: &[String]| {
            let pairs = sums.iter().zip(names);
            pairs.map(|(x, name)| x.renamed(name.clone())).collect()
        };
        let range = Loop {
            last: count,
            step: 1,
            stays_rolled: true,
        };
        let before = code.on_indices("subi", &start, &size);
        let starts: Vec<_> = sums.iter().map(Vector::typed).collect();
        renamed(&code.fold(&range, &starts, |code, step, carried| {
            let offset = code.on_indices("muli", step, &size);
            let position = code.on_indices("addi", &before, &offset);
            let next = body(code, &position, renamed(carried));
            next.into_iter().map(|x| x.name).collect()
        }))
    }

    /// `prepare` runs once before the steps of a stage, if there are any.
    pub fn cover<T>(
        &mut self,
        code: &mut Builder,
        stage: Stage,
        prepare: impl FnOnce(&mut Builder) -> T,
        body: impl FnOnce(&mut Builder, &str, T),
    ) {
        let (count, size) = (self.count(code, stage), code.index(stage.size));
        let fits = code.compare("uge", &self.length, &size);
        let steps = Stage {
            count: if stage.repeats() {
                stage.count
            } else {
                Count::Exactly(1)
            },
            ..stage
        };
        let mut inside = self.clone();
        let run = |code: &mut Builder| {
            let prepared = prepare(code);
            inside.take(code, steps, &count, Vec::new(), |code, position, none| {
                body(code, position, prepared);
                none
            });
        };
        match stage.count {
            Count::Exactly(_) => run(code),
            _ => code.branch(&fits, run, |_| {}),
        }
        self.skip(code, stage, &count);
    }
}
