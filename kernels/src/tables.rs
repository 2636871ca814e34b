//! Which tiles are compiled, for each instruction set and type.

use crate::arithmetic::{Arithmetic, Complex, Integer, Lanewise, Real};
use crate::family::{Family, Kernels, SingleStrips};
use crate::fetching_tiles::FetchingTiles;
use crate::held_tiles::{Height, HeldTiles};
use crate::in_place::InPlace;
use crate::kind::Kind;
use crate::pack::Packer;
use crate::simd::{Baseline, Level, Register, Word};
use crate::tile::{
    AlignedDot, ChainedDot, Columns, Combine, DENSE, Dot, EIGHT_BYTES, GATHERED, HALVES, MOST,
    Outer, PACKED, Rows, SINGLE, ShiftedDot, Tile, register_bytes,
};
use crate::vector_tiles::VectorTiles;
use crate::whole_strips::WholeStrips;

/// Registers in a [`Family::shallow`] strip beyond the usual. One more would leave AVX2 a single column.
const EXTRA_HEIGHT: usize = 2;

/// A multiply-add takes four cycles, and a low tile has loads for about one step a cycle. One of three
/// registers has half that, and no room for more sums.
const CHAINS: usize = 4;

/// The kernels of one instruction set.
pub struct KernelSet {
    /// By `Kind`, for operands and a result of that one type.
    uniform: [Option<&'static Kernels>; Kind::ALL.len()],
    /// Complex times real and real times complex, which do half the work of complex times complex.
    mixed: [&'static Kernels; 4],
}

impl KernelSet {
    /// By [`Level`]. A constant, so that the crate which uses it refers to each type's kernels by name.
    pub const ALL: [Self; Level::COUNT] = [
        BASELINE,
        #[cfg(target_arch = "x86_64")]
        x86::AVX2,
        #[cfg(target_arch = "x86_64")]
        x86::AVX512,
        #[cfg(all(target_arch = "x86_64", feature = "emulated-avx512"))]
        x86::EMULATED_AVX512,
    ];

    /// The kernels that work on this type as it is.
    #[inline(always)]
    pub fn uniform(&self, kind: Kind) -> Option<&'static Kernels> {
        self.uniform[kind as usize]
    }

    /// The kernels for operands and a result of these kinds, after conversion while packing.
    #[inline]
    pub fn converting(&self, a: Kind, b: Kind, c: Kind) -> Option<&'static Kernels> {
        let c = c.working();
        if a.is_complex() == b.is_complex() {
            return self.uniform(c);
        }
        let kinds = if a.is_complex() {
            [c, c.part(), c]
        } else {
            [c.part(), c, c]
        };
        self.mixed
            .into_iter()
            .find(|kernels| kernels.kinds == kinds)
    }
}

/// Fills a family with the tiles that `$widths` allows. Only those are compiled.
macro_rules! tiles {
    ($widths:ident, $kernel:ident $generics:tt) => {
        tiles!(@rows $widths, $kernel $generics, [1 2 3 4 5 6 7 8], [1 2 3 4 5 6 7 8])
    };
    (@rows $widths:ident, $kernel:ident $generics:tt, [$($height:literal)*], $all:tt) => {
        [$(tiles!(@row $widths, $kernel $generics, $height, $all)),*]
    };
    (@row $widths:ident, $kernel:ident $generics:tt, $height:literal, [$($width:literal)*]) => {
        [$(if $width <= $widths[$height - 1] { Some(tiles!(@one $kernel $generics, $height, $width)) } else { None }),*]
    };
    (@one $kernel:ident [$($generic:ident),*], $height:literal, $width:literal) => {
        R::enter::<$kernel<$($generic,)* $height, $width>> as Tile
    };
}

/// The widths by height for tiles of at most `sums` sums.
const fn widths(height: usize, tall: usize, sums: usize, widest: usize) -> [u8; MOST] {
    let mut widths = [0; MOST];
    let mut h = 1;
    while h <= tall {
        widths[h - 1] = if h > height {
            1
        } else {
            least(sums / h, widest) as u8
        };
        h += 1;
    }
    widths
}

const fn least(x: usize, y: usize) -> usize {
    if x < y { x } else { y }
}

const fn main_tile<M: Arithmetic<R>, R: Word>() -> (usize, usize) {
    M::TILES[R::COUNT / 32]
}

/// `tuned` is for the widest register of the BLAS types, where more shapes repay their code.
const fn outer<M: Arithmetic<R>, R: Word, const LAYOUT: u8>(widest: bool, tuned: bool) -> Family {
    let (main_height, main_width) = main_tile::<M, R>();
    let sums = main_height * main_width;
    let (height, tall) = match (widest, LAYOUT) {
        (_, HALVES) => (1, 1),
        (_, SINGLE) => (least(sums, 3), least(sums, 4)),
        (true, GATHERED) => (main_height, main_height),
        (true, _) => (main_height, if tuned { MOST / M::SUMS } else { 4 }),
        // Reached only by fewer rows than a register of twice the size holds.
        (false, _) => (2, 2),
    };
    let cap = if widest && tuned {
        MOST / M::SUMS
    } else if widest && main_width > 4 {
        main_width
    } else if M::IS_REAL && LAYOUT == DENSE && R::BYTES > 16 {
        // Four sums would wait for their multiply-adds half of the time.
        MOST
    } else {
        4
    };
    let mut widths = widths(height, tall, sums, cap);
    let mut shallow = height;
    while tuned && shallow < least(tall, height + EXTRA_HEIGHT) {
        shallow += 1;
        // Beside the sums, registers hold a column of `a` and one factor.
        widths[shallow - 1] = ((R::COUNT - shallow - 1) / (shallow * M::SUMS)) as u8;
    }
    Family {
        lanes: register_bytes::<M, R>(LAYOUT) / M::SIZES[0],
        height,
        shallow,
        tall,
        packer: None,
        chained: if (M::IS_REAL && LAYOUT != GATHERED && LAYOUT != HALVES)
            || (!M::IS_INTEGER && LAYOUT == SINGLE)
        {
            const {
                &[
                    R::enter::<Outer<M, R, LAYOUT, 1, 1, CHAINS>> as Tile,
                    match M::SUMS {
                        1 => R::enter::<Outer<M, R, LAYOUT, 2, 1, CHAINS>>,
                        _ => R::enter::<Outer<M, R, LAYOUT, 2, 1, { CHAINS / 2 }>>,
                    },
                    R::enter::<Outer<M, R, LAYOUT, 3, 1, { CHAINS / 2 }>>,
                ]
            }
        } else {
            &[]
        },
        widths,
        tiles: tiles!(widths, Outer[M, R, LAYOUT]),
    }
}

const fn dense_outer<M: Arithmetic<R>, R: Register>(widest: bool, tuned: bool) -> Family {
    Family {
        packer: Some(Packer::of::<R>(M::SIZES[0])),
        ..outer::<M, R, DENSE>(widest, tuned)
    }
}

const fn eight_bytes<M: Arithmetic<R>, R: Word>() -> Option<&'static Family> {
    if (M::IS_REAL || M::IS_INTEGER) && M::SIZES[0] <= 4 {
        Some(const { &outer::<M, R, EIGHT_BYTES>(false, false) })
    } else {
        None
    }
}

/// Narrower registers gain too little: two of them have as many multipliers as one of twice the width.
const fn halves<M: Arithmetic<R>, R: Word>() -> Option<&'static Family> {
    if R::BYTES == 64 {
        Some(const { &outer::<M, R, HALVES>(true, true) })
    } else {
        None
    }
}

const fn dot<M: Lanewise<R>, R: Register>(widest: bool, tuned: bool) -> Family {
    let (main_height, main_width) = main_tile::<M, R>();
    let sums = if widest { main_height * main_width } else { 4 };
    let height = if widest { main_height } else { 2 };
    let tall = if widest && tuned && (M::SUMS == 1 || R::COUNT == 32) {
        MOST
    } else {
        4
    };
    let widths = widths(height, tall, sums, 4);
    Family {
        lanes: R::BYTES / M::SIZES[0],
        height,
        shallow: height,
        tall,
        packer: None,
        chained: if widest { chained_dots::<M, R>() } else { &[] },
        widths,
        tiles: tiles!(widths, Dot[M, R]),
    }
}

/// With up to eight sums in all, which keep two multipliers busy.
const fn chained_dots<M: Lanewise<R>, R: Register>() -> &'static [Tile] {
    macro_rules! by_height {
        ($($height:literal: $chains:literal),*) => {
            const { &[$(R::enter::<ChainedDot<M, R, $height, $chains>> as Tile),*] }
        };
    }
    match M::SUMS {
        1 => by_height!(1: 4, 2: 4, 3: 2, 4: 2),
        _ => by_height!(1: 4, 2: 2),
    }
}

const fn aligned_dot<M: Lanewise<R>, R: Register>() -> Option<Tile> {
    match R::BYTES {
        64 if !M::IS_INTEGER => Some(R::enter::<AlignedDot<M, R>>),
        // Rotating by any amount is slow in 256 bits, and complex tiles gain nothing (Zen 3).
        32 if M::IS_REAL => Some(R::enter::<ShiftedDot<M, R, MOST>>),
        _ => None,
    }
}

macro_rules! by_depth {
    ($kernel:ident: $($depth:literal)*) => { const { &[$(R::enter::<$kernel<M, R, $depth>> as Tile),*] } };
}

const fn columns<M: Lanewise<R>, R: Register>() -> &'static [Tile] {
    // Six pairs of factors fill 16 registers.
    if M::SUMS == 2 && R::COUNT == 16 {
        by_depth!(Columns: 1 2 3 4 5 6)
    } else {
        by_depth!(Columns: 1 2 3 4 5 6 7 8)
    }
}

/// On Zen 3 they lead dot tiles by two to eight times at the first depths, and tie near 10.
const fn rows<M: Arithmetic<R>, R: Register>() -> &'static [Tile] {
    if M::SIZES[0] == 1 {
        // No dot tile takes fewer than 16 bytes.
        by_depth!(Rows: 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    } else if M::IS_REAL || (M::IS_INTEGER && M::SUMS == 1) {
        by_depth!(Rows: 2 3 4 5 6 7 8)
    } else {
        &[]
    }
}

/// Gives kernels a symbol. scripts/install keeps those that are not called `REAL8` out of programs that
/// multiply only that type, and their addresses are then null.
macro_rules! named {
    ($name:ident, $kernels:expr) => {{
        static $name: Kernels = $kernels;
        &$name
    }};
}

/// A [`KernelSet`] for a widest register, the narrower ones, and the one for single elements.
/// `holds` says whether it has held tiles, and lists their narrow registers. A set may name another for
/// [`Kernels::half_width`], and packed tiles for integer(1) and integer(4).
macro_rules! kernel_set {
    ($wide:ty, [$($narrow:ty),*], $single:ty, holds: $holds:literal [$($held:ty),*] $(, half_width: $half:expr)? $(; packed_bytes: $bytes:expr, word_pairs: $words:expr)?) => {{
        const PACKED_BYTES: &[Tile] = &[$($bytes)?];
        const WORD_PAIRS: &[Tile] = &[$($words)?];
        const HALF_WIDTH: &[KernelSet] = &[$($half)?];
        macro_rules! kernels {
            ($math:ty, $element:ty, $kinds:expr, tuned: $tuned:literal, dot: $dot:expr, aligned: $aligned:expr, columns: $columns:expr, vector: $vector:expr) => {
                const {
                    const TILE: (usize, usize) = main_tile::<$math, $wide>();
                    const OUTER: &[Family] = &[
                        dense_outer::<$math, $wide>(true, $tuned),
                        $(dense_outer::<$math, $narrow>(false, false)),*
                    ];
                    const GATHERING: &[Family] = if $tuned {
                        &const { [
                            outer::<$math, $wide, GATHERED>(true, false),
                            $(outer::<$math, $narrow, GATHERED>(false, false),)*
                            outer::<$math, $single, SINGLE>(false, false),
                        ] }
                    } else {
                        &[]
                    };
                    const NARROWEST: Option<&Family> = eight_bytes::<$math, $single>();
                    const HALVED: Option<&Family> = if $tuned { halves::<$math, $wide>() } else { None };
                    Kernels {
                        kinds: $kinds,
                        element_bytes: $kinds[0].size() as isize,
                        outer: OUTER,
                        eight_bytes: NARROWEST,
                        halves: HALVED,
                        half_width: match HALF_WIDTH {
                            [set] if $tuned => set.uniform[$kinds[0] as usize],
                            _ => None,
                        },
                        held: if $tuned && $holds {
                            HeldTiles::of(&[
                                $(
                                    &const { Height::of::<$math, $held, 1, true>() },
                                    &const { Height::of::<$math, $held, 1, false>() },
                                )*
                                &const { Height::of::<$math, $wide, 1, true>() },
                                &const { Height::of::<$math, $wide, 1, false>() },
                                &const { Height::of::<$math, $wide, 2, false>() },
                                &const { Height::of::<$math, $wide, 3, false>() },
                                &const { Height::of::<$math, $wide, 4, false>() },
                            ])
                        } else {
                            HeldTiles::NONE
                        },
                        whole_strips: if $tuned { WholeStrips::of::<$math, $wide>() } else { &WholeStrips::NONE },
                        vector: $vector,
                        fetching: if $tuned && <$wide>::BYTES >= 32 {
                            Some(&const { FetchingTiles::of::<$math, $wide>() })
                        } else {
                            None
                        },
                        gathered: GATHERING,
                        dense_strips: SingleStrips::of(OUTER, NARROWEST).with_halves(HALVED),
                        gathered_strips: SingleStrips::of(GATHERING, None),
                        single: &const { outer::<$math, $element, SINGLE>(false, false) },
                        dot: $dot,
                        aligned_dot: $aligned,
                        columns: $columns,
                        rows: rows::<$math, $wide>(),
                        in_place: InPlace::all::<$wide>($kinds[2]),
                        packed: match (PACKED_BYTES, $kinds[0]) {
                            ([tile], Kind::Integer1) => *tile,
                            _ => <$wide>::enter::<Outer<$math, $wide, PACKED, { TILE.0 }, { TILE.1 }>>,
                        },
                        word_pairs: match (WORD_PAIRS, $kinds[0]) {
                            ([tile], Kind::Integer4) => Some(*tile),
                            _ => None,
                        },
                        combine: <$wide>::enter::<Combine<$math, $wide>>,
                    }
                }
            };
            ($math:ty, $element:ty, $kind:ident, tuned: $tuned:literal) => {
                kernels!($math, $element, [Kind::$kind; 3], tuned: $tuned,
                    dot: &const { [dot::<$math, $wide>(true, $tuned), $(dot::<$math, $narrow>(false, false)),*] },
                    aligned: aligned_dot::<$math, $wide>(),
                    columns: columns::<$math, $wide>(),
                    vector: VectorTiles::of::<$math, $wide>())
            };
            ($math:ty, $a:ident * $b:ident = $c:ident) => {
                kernels!($math, $single, [Kind::$a, Kind::$b, Kind::$c], tuned: false, dot: &[], aligned: None, columns: &[], vector: &VectorTiles::NONE)
            };
        }
        KernelSet::new(
            [
                named!(OPTIONAL, kernels!(Real<4>, $single, Real4, tuned: true)),
                named!(REAL8, kernels!(Real<8>, $single, Real8, tuned: true)),
                named!(OPTIONAL, kernels!(Complex<4>, $single, Complex4, tuned: true)),
                named!(OPTIONAL, kernels!(Complex<8>, $single, Complex8, tuned: true)),
                named!(OPTIONAL, kernels!(Integer<1>, i64, Integer1, tuned: false)),
                named!(OPTIONAL, kernels!(Integer<2>, $single, Integer2, tuned: false)),
                named!(OPTIONAL, kernels!(Integer<4>, $single, Integer4, tuned: false)),
                named!(OPTIONAL, kernels!(Integer<8>, i64, Integer8, tuned: false)),
                named!(OPTIONAL, integer16::<$single>()),
            ],
            [
                named!(OPTIONAL, kernels!(Real<4, 2>, Complex4 * Real4 = Complex4)),
                named!(OPTIONAL, kernels!(Real<8, 2>, Complex8 * Real8 = Complex8)),
                named!(OPTIONAL, kernels!(Complex<4, 1>, Real4 * Complex4 = Complex4)),
                named!(OPTIONAL, kernels!(Complex<8, 1>, Real8 * Complex8 = Complex8)),
            ],
        )
    }};
}

impl KernelSet {
    const fn new(all: [&'static Kernels; 9], mixed: [&'static Kernels; 4]) -> Self {
        let mut uniform = [None; Kind::ALL.len()];
        let mut pair = 0;
        while pair < all.len() * uniform.len() {
            let (kernels, kind) = (all[pair % all.len()], Kind::ALL[pair / all.len()]);
            if kernels.kinds[0] as u8 == kind.signed() as u8 {
                uniform[kind as usize] = Some(kernels);
            }
            pair += 1;
        }
        Self { uniform, mixed }
    }
}

const fn integer16<R: Word>() -> Kernels {
    Kernels {
        kinds: [Kind::Integer16; 3],
        element_bytes: 16,
        outer: &[],
        eight_bytes: None,
        halves: None,
        half_width: None,
        held: HeldTiles::NONE,
        whole_strips: &WholeStrips::NONE,
        vector: &VectorTiles::NONE,
        fetching: None,
        gathered: &[],
        single: &const { outer::<Integer<16>, i128, SINGLE>(false, false) },
        dot: &[],
        aligned_dot: None,
        columns: &[],
        rows: &[],
        in_place: &const { InPlace::integer16::<R>() },
        packed: i128::enter::<Outer<Integer<16>, i128, PACKED, 2, 1>>,
        word_pairs: None,
        dense_strips: SingleStrips::of(&[], None),
        gathered_strips: SingleStrips::of(&[], None),
        combine: i128::enter::<Combine<Integer<16>, i128>>,
    }
}

/// CPUs that have only SSE2 are too rare to repay held tiles.
#[cfg(target_arch = "x86_64")]
const BASELINE: KernelSet = kernel_set!(Baseline, [], Baseline, holds: false []);
#[cfg(target_arch = "aarch64")]
const BASELINE: KernelSet = kernel_set!(Baseline, [], Baseline, holds: true []);

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::*;
    use crate::simd::x86::{Avx2, Avx512, HalfAvx2, HalfAvx512};

    pub const AVX2: KernelSet = kernel_set!(Avx2, [HalfAvx2], HalfAvx2, holds: true [HalfAvx2]);
    pub const AVX512: KernelSet = kernel_set!(
        Avx512, [Avx2, HalfAvx2], HalfAvx2, holds: true [HalfAvx512, HalfAvx2], half_width: AVX2;
        packed_bytes: crate::tile::byte_quads::packed, word_pairs: crate::tile::word_pairs::packed
    );
    #[cfg(feature = "emulated-avx512")]
    pub const EMULATED_AVX512: KernelSet = kernel_set!(
        crate::simd::doubled::Doubled<Avx2>,
        [Avx2, HalfAvx2],
        HalfAvx2,
        holds: true [Avx2, HalfAvx2],
        half_width: AVX2
    );
}
