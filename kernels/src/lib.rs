//! The inner loops of fmatmul, compiled for each instruction set, type and tile shape.
//!
//! They are most of the build's time, so they are a crate of their own, which knows no view, thread
//! or setting. Only fmatmul uses it, and it may change in any release.

// The contract of every register method stands once, on `Word`.
#![allow(clippy::missing_safety_doc)]

mod arithmetic;
mod epilogue;
mod family;
mod fetching_tiles;
mod held_tiles;
mod in_place;
mod kind;
pub mod pack;
mod scalar;
pub mod simd;
pub mod slices;
mod tables;
pub mod tile;
mod vector_tiles;
mod whole_strips;

pub use epilogue::Epilogue;
pub use family::{Family, Kernels};
pub use fetching_tiles::{FetchingTile, FetchingTiles};
pub use held_tiles::{HELD_DEPTH, HELD_ROWS, HeldTile, HeldTiles};
pub use in_place::{InPlace, InPlaceTiles};
pub use kind::{Category, Kind};
pub use tables::KernelSet;
pub use tile::Tile;
pub use vector_tiles::VectorTiles;
pub use whole_strips::WholeStrips;
