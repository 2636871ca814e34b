//! The constructs around a statement.

use super::helpers::LOGICALS;
use super::variable::{Extent, Scope};

#[derive(Clone, Copy, PartialEq)]
pub enum Inner {
    None,
    Where,
    Forall,
    Concurrent,
    Associate,
    Block,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outer {
    None,
    Workshare,
    Single,
    ParallelDo,
    Task,
}

impl Inner {
    /// Whether the statement runs for each `i` of 1 and 2.
    pub fn has_index(self) -> bool {
        matches!(self, Self::Forall | Self::Concurrent)
    }

    pub fn takes_calls(self) -> bool {
        matches!(self, Self::None | Self::Associate | Self::Block)
    }

    /// ASSOCIATE names the left-hand side `r`.
    pub fn around(self, scope: &mut Scope, line: &str, left: &str, shape: &[Extent]) -> String {
        match self {
            Self::None => line.to_owned(),
            Self::Where => {
                let mask = scope.variable(LOGICALS[1], shape);
                format!("where (.not. {mask})\n{line}\nend where")
            }
            Self::Forall => format!("forall (i = 1:2)\n{line}\nend forall"),
            Self::Concurrent => format!("do concurrent (i = 1:2)\n{line}\nend do"),
            Self::Associate => format!("associate (r => {left})\n{line}\nend associate"),
            Self::Block => format!("block\nreal :: own(m + 1)\nown = 0\n{line}\nend block"),
        }
    }
}

impl Outer {
    pub const WITH_ANY_INNER: [Self; 5] = [
        Self::None,
        Self::None,
        Self::Single,
        Self::ParallelDo,
        Self::Task,
    ];

    pub fn around(self, inner: &str) -> String {
        let single = |text: &str| {
            format!("!$omp parallel\n!$omp single\n{text}\n!$omp end single\n!$omp end parallel")
        };
        match self {
            Self::None => inner.to_owned(),
            Self::Workshare => {
                format!("!$omp parallel workshare\n{inner}\n!$omp end parallel workshare")
            }
            Self::Single => single(inner),
            Self::ParallelDo => {
                format!("!$omp parallel do\ndo j = 1, 2\nif (j == 2) then\n{inner}\nend if\nend do")
            }
            Self::Task => single(&format!(
                "!$omp task default(shared)\n{inner}\n!$omp end task"
            )),
        }
    }
}
