//! What is left of an extent, as the stages of a kernel take their steps from it.

use super::builder::{Builder, Loop, Unrolling};
use super::vector::Vector;
use crate::rewrite::kernel::{Count, Phase, Stage};

#[derive(Clone)]
pub struct Rest {
    start: String,
    length: String,
}

impl Rest {
    pub fn all(code: &mut Builder, length: &str) -> Self {
        let (start, length) = (code.index(0), length.to_owned());
        Self { start, length }
    }

    /// How often the stage fits.
    fn count(&self, code: &mut Builder, stage: Stage) -> String {
        if let Count::Exactly(count) = stage.count {
            return code.index(count);
        }
        let size = code.index(stage.size);
        code.on_indices("divui", &self.length, &size)
    }

    fn skip(&mut self, code: &mut Builder, stage: Stage, count: &str) {
        let size = code.index(stage.size);
        let taken = code.on_indices("muli", count, &size);
        self.start = code.on_indices("addi", &self.start, &taken);
        self.length = code.on_indices("subi", &self.length, &taken);
    }

    /// Has `run` take all steps of the phase that fit, unless too little is left for it, and moves past them.
    /// If it `ends` the extent, it takes the part of a step too.
    pub fn if_long(
        &mut self,
        code: &mut Builder,
        phase: &Phase,
        ends: bool,
        sums: Vec<Vector>,
        run: impl FnOnce(&mut Builder, (&mut Self, &str), Vec<Vector>) -> Vec<Vector>,
    ) -> Vec<Vector> {
        let count = self.count(code, phase.stage);
        if phase.least == 0 {
            return run(code, (self, &count), sums);
        }
        let [none, least] = [0, phase.least].map(|x| code.index(x));
        let is_short = code.compare("ult", &self.length, &least);
        let mut inside = self.clone();
        if ends {
            self.length = code.select(&is_short, [&self.length, &none], "index");
        } else {
            let taken = code.select(&is_short, [&none, &count], "index");
            self.skip(code, phase.stage, &taken);
        }
        let usual: Vec<_> = sums.iter().map(Vector::typed).collect();
        let names = code.choose_all(&is_short, &usual, |code| {
            let sums = run(code, (&mut inside, &count), sums.clone());
            sums.into_iter().map(|x| x.name).collect()
        });
        let pairs = sums.iter().zip(names);
        pairs.map(|(x, name)| x.renamed(name)).collect()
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
            unrolling: Unrolling::Never,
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

    /// Takes all that is left of an extent that has room for a step. `body` also learns how many at the end of its
    /// step are new.
    pub fn take_to_the_end(
        &self,
        code: &mut Builder,
        stage: Stage,
        sums: Vec<Vector>,
        body: impl FnOnce(&mut Builder, [&str; 2], Vec<Vector>) -> Vec<Vector>,
    ) -> Vec<Vector> {
        let [spare, size] = [stage.size - 1, stage.size].map(|x| code.index(x));
        let end = code.on_indices("addi", &self.start, &self.length);
        let last = code.on_indices("subi", &end, &size);
        let rounded = code.on_indices("addi", &self.length, &spare);
        let count = code.on_indices("divui", &rounded, &size);
        (self.clone()).take(code, stage, &count, sums, |code, wanted, sums| {
            let position = code.on_indices("minui", wanted, &last);
            let repeated = code.on_indices("subi", wanted, &position);
            let new = code.on_indices("subi", &size, &repeated);
            body(code, [&position, &new], sums)
        })
    }

    /// `prepare` runs once before the steps of a stage, if there are any.
    pub fn cover<T>(
        &mut self,
        code: &mut Builder,
        stage: Stage,
        prepare: impl FnOnce(&mut Builder) -> T,
        body: impl FnOnce(&mut Builder, &str, T),
    ) {
        if stage.count == Count::ToTheEnd {
            return self.cover_to_the_end(code, stage, prepare, body);
        }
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

    fn cover_to_the_end<T>(
        &mut self,
        code: &mut Builder,
        stage: Stage,
        prepare: impl FnOnce(&mut Builder) -> T,
        body: impl FnOnce(&mut Builder, &str, T),
    ) {
        let [zero, size] = [0, stage.size].map(|x| code.index(x));
        let end = code.on_indices("addi", &self.start, &self.length);
        let fits = code.compare("uge", &end, &size);
        let conditions = [fits.clone(), code.compare("ne", &self.length, &zero)];
        let runs = code.all(&conditions);
        let run = |code: &mut Builder| {
            let prepared = prepare(code);
            self.take_to_the_end(code, stage, Vec::new(), |code, [position, _], none| {
                body(code, position, prepared);
                none
            });
        };
        code.branch(&runs, run, |_| {});
        // Anything that is left is the whole extent.
        self.length = code.select(&fits, [&zero, &end], "index");
        self.start = zero;
    }
}
