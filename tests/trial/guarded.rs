//! Arrays between inaccessible pages, so that a read or write outside them ends the test.

use fmatmul::internals::{Descriptor, Dimension, Kind};

/// What lies between elements and in a fresh result: a NaN in every real format.
pub const POISON: u8 = 0xff;

#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    /// Bytes between neighbours, beyond the element itself.
    pub gap: usize,
    /// Elements between lines.
    pub padding: usize,
    pub row_major: bool,
    pub reversed: [bool; 2],
    /// Whether the last byte, or else the first, touches a guard page.
    pub at_end: bool,
    /// Bytes between that one and the page.
    pub inset: usize,
}

/// `CFI_cdesc_t` with room for two dimensions.
#[repr(C)]
pub struct Descriptor2 {
    pub header: Descriptor,
    pub dimensions: [Dimension; 2],
}

pub struct Guarded {
    mapping: (*mut u8, usize),
    /// From the lowest element to the end of the highest.
    span: (*mut u8, usize),
    pub base: *mut u8,
    pub kind: Kind,
    pub shape: [usize; 2],
    pub strides: [isize; 2],
}

impl Guarded {
    pub fn new(kind: Kind, shape: [usize; 2], layout: Layout) -> Self {
        let (fast, slow) = if layout.row_major { (1, 0) } else { (0, 1) };
        let mut steps = [0; 2];
        steps[fast] = kind.size() + layout.gap;
        steps[slow] = steps[fast] * (shape[fast] + layout.padding);
        let reach = [0, 1].map(|axis| steps[axis] * shape[axis].saturating_sub(1));
        let bytes = if shape.contains(&0) {
            0
        } else {
            reach[0] + reach[1] + kind.size()
        };
        // SAFETY: changes and fills only the fresh mapping.
        unsafe {
            let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let inner = (bytes + layout.inset).next_multiple_of(page);
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let mapping = libc::mmap(
                std::ptr::null_mut(),
                inner + 2 * page,
                libc::PROT_NONE,
                flags,
                -1,
                0,
            );
            assert_ne!(mapping, libc::MAP_FAILED);
            let open = mapping.cast::<u8>().add(page);
            // Linux accepts an empty range, but qemu does not.
            let access = libc::PROT_READ | libc::PROT_WRITE;
            assert!(inner == 0 || libc::mprotect(open.cast(), inner, access) == 0);
            open.write_bytes(POISON, inner);
            let start = open.add(if layout.at_end {
                inner - bytes - layout.inset
            } else {
                layout.inset
            });
            let back = [0, 1].map(|axis| {
                if layout.reversed[axis] {
                    reach[axis]
                } else {
                    0
                }
            });
            Self {
                mapping: (mapping.cast(), inner + 2 * page),
                span: (open, inner),
                base: start.wrapping_add(back[0] + back[1]),
                kind,
                shape,
                strides: [0, 1]
                    .map(|axis| steps[axis] as isize * if layout.reversed[axis] { -1 } else { 1 }),
            }
        }
    }

    pub fn element(&mut self, i: usize, j: usize) -> &mut [u8] {
        assert!(i < self.shape[0] && j < self.shape[1]);
        let offset = i as isize * self.strides[0] + j as isize * self.strides[1];
        // SAFETY: an element of the array.
        unsafe { std::slice::from_raw_parts_mut(self.base.offset(offset), self.kind.size()) }
    }

    /// Every accessible byte.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the accessible pages.
        unsafe { std::slice::from_raw_parts(self.span.0, self.span.1) }
    }

    pub fn is_all_poison(&self) -> bool {
        self.bytes().iter().all(|&byte| byte == POISON)
    }

    /// With `Some(axis)`, the rank-1 array along that axis.
    pub fn descriptor(&self, vector: Option<usize>) -> Descriptor2 {
        let dimension = |axis: usize| Dimension {
            lower_bound: -3,
            extent: self.shape[axis] as isize,
            stride: self.strides[axis],
        };
        // Measured from compiled programs, in the order of `Kind::ALL`.
        const CODES: [u8; 26] = [
            7, 8, 9, 10, 11, 45, 46, 47, 48, 49, 25, 26, 27, 28, 29, 31, 32, 33, 34, 35, 36, 38,
            39, 13, 14, 15,
        ];
        let junk = Dimension {
            lower_bound: 0,
            extent: -77,
            stride: 77,
        };
        Descriptor2 {
            header: Descriptor {
                base: self.base,
                element_bytes: self.kind.size(),
                version: 20240719,
                rank: if vector.is_some() { 1 } else { 2 },
                type_code: CODES[self.kind as usize],
                attribute: 0,
                extra: 0,
            },
            dimensions: vector.map_or([dimension(0), dimension(1)], |axis| [dimension(axis), junk]),
        }
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: our own mapping.
        unsafe { libc::munmap(self.mapping.0.cast(), self.mapping.1) };
    }
}
