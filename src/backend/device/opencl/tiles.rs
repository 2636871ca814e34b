//! The shapes that the kernel can take, those that a device gets, and which serves a product.

use super::survey::{DeviceFacts, DeviceType, Vendor};
use crate::element::Kind;
use std::fmt;

/// The kinds that have kernels, as `FMATMUL_OPENCL_TILES` spells them.
pub const KINDS: [(&str, Kind); 6] = [
    ("real2", Kind::Real2),
    ("real3", Kind::Real3),
    ("real4", Kind::Real4),
    ("real8", Kind::Real8),
    ("complex4", Kind::Complex4),
    ("complex8", Kind::Complex8),
];

/// It is written `128x64x16/8x4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TileShape {
    /// The rows and columns of the sums of one work-group.
    pub group: [usize; 2],
    /// The terms that pass through local memory at a time.
    pub depth: usize,
    /// The rows and columns of the sums of one work-item.
    pub item: [usize; 2],
}

const fn tile([m, n, depth]: [usize; 3], item: [usize; 2]) -> TileShape {
    TileShape {
        group: [m, n],
        depth,
        item,
    }
}

/// The bytes of one sum. Half precision is summed in single.
pub fn sum_bytes(kind: Kind) -> usize {
    kind.size().max(size_of::<f32>())
}

impl TileShape {
    /// It suits every kind, and any device that is admitted.
    const LEAST: Self = tile([16, 16, 8], [4, 4]);

    pub fn parse(text: &str) -> Option<Self> {
        fn sizes<const N: usize>(text: &str) -> Option<[usize; N]> {
            let size = |word: &str| word.parse::<u16>().ok().map(usize::from);
            let sizes: Option<Vec<_>> = text.split('x').map(size).collect();
            sizes?.try_into().ok()
        }
        let (group, item) = text.split_once('/')?;
        Some(tile(sizes(group)?, sizes(item)?))
    }

    /// The work-items of a group.
    pub fn items(self) -> usize {
        (self.group[0] / self.item[0]) * (self.group[1] / self.item[1])
    }

    /// The work-groups of one product with this many rows and columns.
    pub fn groups(self, [m, n]: [usize; 2]) -> usize {
        m.div_ceil(self.group[0]) * n.div_ceil(self.group[1])
    }

    /// What `gemm.cl` assumes of its sizes, and what the device can hold.
    pub fn check(self, kind: Kind, device: &DeviceFacts) -> Result<(), &'static str> {
        /// More than any device's registers, and than compilers unroll in a minute.
        const MOST_ITEM_BYTES: usize = 1024;
        const MOST_DEPTH: usize = 64;
        const PACK_BYTES: usize = 16;
        let (Self { group, depth, item }, bytes) = (self, sum_bytes(kind));
        let width = PACK_BYTES / bytes;
        let require = |holds: bool, otherwise| if holds { Ok(()) } else { Err(otherwise) };
        let sizes = [group[0], group[1], depth, item[0], item[1]];
        require(
            sizes.iter().all(|n| n.is_power_of_two() && *n >= width),
            "each size must be a power of two, and span 16 bytes",
        )?;
        require(
            item[0] * item[1] * bytes <= MOST_ITEM_BYTES && depth <= MOST_DEPTH,
            "a work-item has too much to do",
        )?;
        // Each item moves the same number of whole packs, all at one place in their runs.
        let at_once = self.items() * width;
        let divides = |lines: usize| (lines.max(depth)..=lines * depth).contains(&at_once);
        require(
            group[1] >= 2 * item[1] && group.into_iter().all(divides),
            "the work-items cannot share the tile evenly",
        )?;
        require(
            self.items() <= device.largest_group,
            "the work-group is too large for the device",
        )?;
        require(
            2 * depth * (group[0] + group[1] + 2 * width) * bytes <= device.local_memory,
            "the device has too little local memory",
        )
    }

    /// A relative time. A compute unit works through its share of the groups, and a group's time
    /// grows with its sums and with the lines that it fetches for them.
    fn cost(self, extents: [usize; 2], count: usize, compute_units: usize) -> usize {
        /// On an H100, real(4) tiles of 64 a side take 1.2 times as long for a sum as those of 128.
        const SUMS_PER_LINE: usize = 16;
        let [m, n] = self.group;
        let turns = (self.groups(extents).saturating_mul(count)).div_ceil(compute_units);
        turns.saturating_mul(m * n + SUMS_PER_LINE * (m + n))
    }
}

impl fmt::Display for TileShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([m, n], depth, [item_m, item_n]) = (self.group, self.depth, self.item);
        write!(f, "{m}x{n}x{depth}/{item_m}x{item_n}")
    }
}

pub fn can_run_on(device: &DeviceFacts) -> bool {
    (TileShape::LEAST.check(Kind::Complex8, device)).is_ok()
}

/// For large products, for those that would leave compute units idle, and for tiny ones.
fn built_in(kind: Kind, device: &DeviceFacts) -> Vec<TileShape> {
    let shapes = match (device.device_type, device.vendor, kind) {
        // PoCL takes seconds to compile each shape, and runs small ones best.
        (DeviceType::Cpu, ..) => "",
        // Measured on an H100.
        (_, Vendor::Nvidia(..), Kind::Real8) => "128x64x8/8x8 64x64x16/8x4 16x16x8/4x2",
        (_, Vendor::Nvidia(..), Kind::Complex4) => "128x128x8/8x8 64x64x8/4x4 16x16x8/4x2",
        (_, Vendor::Nvidia(..), Kind::Complex8) => "64x64x8/8x4 32x32x8/4x4 16x16x8/2x2",
        (_, Vendor::Nvidia(..), _) => "128x128x16/8x8 64x64x16/4x4 16x16x8/4x4",
        // Not measured. Groups are whole wavefronts of 64, and an item's sums take at most 128 bytes,
        // which even Intel's registers hold.
        (.., Kind::Real8 | Kind::Complex4) => "64x64x8/4x4 32x32x8/4x4 16x16x8/2x2",
        (.., Kind::Complex8) => "64x32x8/4x2 32x32x8/2x2 16x16x8/2x2",
        _ => "128x64x16/8x4 64x64x16/4x4 32x32x8/4x4",
    };
    shapes.split(' ').filter_map(TileShape::parse).collect()
}

/// The shapes in use on one device. Each has passed its check. A kind with none gets the least.
pub struct TileSet {
    shapes: Vec<(Kind, TileShape)>,
    compute_units: usize,
}

impl TileSet {
    /// The shapes that were `asked` for, and the built-in ones for the other kinds.
    pub fn new(device: &DeviceFacts, asked: &[(Kind, TileShape)]) -> Self {
        let mut shapes = asked.to_vec();
        for (_, kind) in KINDS {
            if asked.iter().all(|&(given, _)| given != kind) {
                let fits = |shape: &TileShape| shape.check(kind, device).is_ok();
                let own = built_in(kind, device).into_iter().filter(fits);
                shapes.extend(own.map(|shape| (kind, shape)));
            }
        }
        Self {
            shapes,
            compute_units: device.compute_units,
        }
    }

    /// For `count` products with this many rows and columns.
    pub fn best(&self, kind: Kind, extents: [usize; 2], count: usize) -> TileShape {
        let own = self.shapes.iter().filter(|&&(given, _)| given == kind);
        own.map(|&(_, shape)| shape)
            .min_by_key(|shape| shape.cost(extents, count, self.compute_units))
            .unwrap_or(TileShape::LEAST)
    }
}

/// Reads a list such as `real8:128x128x8/8x8,real8:64x64x8/4x4`.
pub fn parse_list(text: &str, device: &DeviceFacts) -> Result<Vec<(Kind, TileShape)>, String> {
    let parse = |entry: &str| {
        let (name, shape) = entry.trim().split_once(':')?;
        let &(_, kind) = KINDS.iter().find(|(known, _)| *known == name)?;
        Some((kind, TileShape::parse(shape)?))
    };
    let checked = |entry| {
        let (kind, shape) = parse(entry).ok_or("an entry looks like real8:64x64x8/4x4")?;
        shape.check(kind, device).map(|()| (kind, shape))
    };
    let blamed = |entry| checked(entry).map_err(|why| format!("{entry:?}: {why}"));
    text.split(',').map(blamed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpu(vendor: Vendor, local_memory: usize, largest_group: usize) -> DeviceFacts {
        DeviceFacts {
            device_type: DeviceType::Gpu,
            vendor,
            local_memory,
            largest_group,
            compute_units: 132,
            ..DeviceFacts::default()
        }
    }

    #[test]
    fn the_built_in_shapes_fit_the_least_that_their_vendors_offer() {
        for device in [
            gpu(Vendor::Nvidia(9, 0), 48 << 10, 1024),
            gpu(Vendor::Amd, 32 << 10, 256),
        ] {
            for (_, kind) in KINDS {
                let shapes = built_in(kind, &device)
                    .into_iter()
                    .chain([TileShape::LEAST]);
                let checks: Vec<_> = shapes.map(|shape| shape.check(kind, &device)).collect();
                assert_eq!(checks, [Ok(()); 4], "{kind} on {:?}", device.vendor);
            }
        }
    }

    #[test]
    fn a_tile_is_large_only_if_there_are_enough_to_fill_the_device() {
        let tiles = TileSet::new(&gpu(Vendor::Nvidia(9, 0), 48 << 10, 1024), &[]);
        let rows = |side, count| tiles.best(Kind::Real4, [side; 2], count).group[0];
        assert_eq!(
            [rows(4096, 1), rows(1024, 1), rows(256, 1000), rows(9, 1000)],
            [128, 64, 128, 16]
        );
        let poor = TileSet::new(&gpu(Vendor::Other, 8 << 10, 16), &[]);
        assert_eq!(poor.best(Kind::Real4, [4096; 2], 1), TileShape::LEAST);
    }
}
