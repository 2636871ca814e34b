//! Plans a vector kernel for a product of which the compiler knows extents and strides.
//!
//! The result is cut into *tiles*, whose sums stay in registers. A *packet* is the elements of a tile
//! that share one vector. A *phase* is a stretch of the inner extent, and its *fetches* are the loads and
//! shuffles that put each operand's elements in the right lanes. Estimated costs choose among the ways.
//!
//! No lane is padding, which could raise a false IEEE flag: a spare lane repeats another. No load
//! touches anything but elements of the product.

mod cost;
mod fetch;
mod packet;
mod plan;
mod problem;
mod stage;
mod tile;

pub use fetch::{Fetch, Node};
pub use packet::{Packet, Piece};
pub use plan::Plan;
pub use problem::{COLUMNS, Class, INNER, Layout, Number, Point, Problem, ROWS, Spot};
pub use stage::{Count, Stage};
pub use tile::{Dots, Phase, Tile};
