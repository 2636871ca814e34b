//! Cuts an extent into steps of constant sizes.

#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    Exactly(usize),
    /// Of what is left of a run-time extent.
    AsManyAsFit,
    OneIfItFits,
    /// All that is left, if the whole extent has room for a step. The last one steps back over the one before.
    ToTheEnd,
}

#[derive(Clone, Copy)]
pub struct Stage {
    pub size: usize,
    pub count: Count,
}

impl Stage {
    /// Steps of `size`, then the rest. At run time, up to `halvings` smaller steps come before single ones.
    pub fn cover(extent: Option<usize>, size: usize, halvings: usize) -> Vec<Self> {
        let stage = |size, count| Self { size, count };
        if let Some(extent) = extent {
            let all = [(size, extent / size), (extent % size, 1)].into_iter();
            let used = all.filter(|(size, count)| size * count > 0);
            return used.map(|(s, n)| stage(s, Count::Exactly(n))).collect();
        }
        let mut stages = vec![stage(size, Count::AsManyAsFit)];
        let mut last = size;
        while last > 1 {
            let half = last.next_power_of_two() / 2;
            let next = match stages.len() <= halvings || half == 1 {
                true => stage(half, Count::OneIfItFits),
                false => stage(1, Count::AsManyAsFit),
            };
            last = next.size;
            stages.push(next);
        }
        stages
    }

    /// Lets the first step of at most `size` finish a run-time extent.
    pub fn finish_with(stages: &mut [Self], size: usize) {
        if let Some(stage) = stages.iter_mut().find(|x| (2..=size).contains(&x.size)) {
            stage.count = Count::ToTheEnd;
        }
    }

    /// How often each stage runs for this extent.
    pub fn counts(stages: &[Self], extent: usize) -> Vec<usize> {
        let mut left = extent;
        let count = |stage: &Self| {
            let count = match stage.count == Count::ToTheEnd && extent >= stage.size {
                true => left.div_ceil(stage.size),
                false => left / stage.size,
            };
            left = left.saturating_sub(count * stage.size);
            count
        };
        stages.iter().map(count).collect()
    }

    pub fn repeats(&self) -> bool {
        !matches!(self.count, Count::Exactly(1) | Count::OneIfItFits)
    }
}
