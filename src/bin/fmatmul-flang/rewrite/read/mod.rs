//! Finds the products in a function, and what its statements do with them.

mod alias;
mod elemental;
mod life;
mod order;
mod site;
mod source;
mod spread;
mod statement;
mod strides;
mod ties;

pub use life::{ends_of_life, is_in_ordered_assignment};
pub use site::{Site, is_device_procedure, is_in_device_region, may_hold_matmul};
pub use statement::{Obstacle, Statement};
pub use ties::{Tie, ties};
