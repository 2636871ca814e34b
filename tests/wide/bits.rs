//! Logical products against their definition.

use crate::seeded;
use crate::stored::{Layout, Stored, layouts};
use fmatmul::internals::{Isa, Kind, Product, bits};
use proptest::prelude::*;

const KINDS: [Kind; 4] = [
    Kind::Logical1,
    Kind::Logical2,
    Kind::Logical4,
    Kind::Logical8,
];

/// One element in `rarity` is true, by a single bit in any place.
fn logicals(
    kind: Kind,
    shape: [usize; 2],
    layout: Layout,
    rarity: usize,
    rng: &mut fastrand::Rng,
) -> Stored {
    let mut matrix = Stored::poisoned(kind, shape, layout);
    for index in matrix.indices() {
        let element = matrix.element_mut(index);
        element.fill(0);
        element[rng.usize(..kind.size())] = u8::from(rng.usize(..rarity) == 0) << rng.u8(..8);
    }
    matrix
}

fn check(a: Stored, b: Stored, layout: Layout) {
    check_into(a.kind.promote(b.kind).unwrap(), a, b, layout);
}

fn check_into(kind: Kind, mut a: Stored, mut b: Stored, layout: Layout) {
    let is_true = |matrix: &Stored, index| matrix.element(index).iter().any(|&byte| byte != 0);
    let selected: Vec<Vec<usize>> = (0..b.shape[1])
        .map(|col| {
            (0..b.shape[0])
                .filter(|&inner| is_true(&b, [inner, col]))
                .collect()
        })
        .collect();
    let blank = Stored::poisoned(kind, [a.shape[0], b.shape[1]], layout);
    let expected: Vec<bool> = blank
        .indices()
        .map(|[row, col]| selected[col].iter().any(|&inner| is_true(&a, [row, inner])))
        .collect();
    for (isa, threads) in Isa::available().zip([3, 1].into_iter().cycle()) {
        let mut c = blank.clone();
        assert!(
            bits::multiply(
                &Product::new(c.view(), a.view(), b.view()),
                isa.into(),
                threads
            )
            .is_done()
        );
        for (index, &expected) in c.indices().zip(&expected) {
            assert_eq!(
                c.element(index),
                &u64::from(expected).to_le_bytes()[..c.kind.size()],
                "{index:?} on {isa}"
            );
        }
        c.assert_gaps_untouched();
    }
}

fn extents() -> impl Strategy<Value = usize> {
    prop_oneof![
        Just(1),
        1..20usize,
        1..140usize,
        prop::sample::select(&[16, 63, 64, 65, 128, 257, 513][..])
    ]
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_shape_layout_kinds_and_density(
        [m, k, n] in [extents(), extents(), extents()],
        layouts in [layouts(), layouts(), layouts()],
        kinds in prop::array::uniform3(prop::sample::select(&KINDS[..])),
        rarities in prop::array::uniform2(prop::sample::select(&[1, 2, 7, 30, 400][..])),
        seed: u64,
    ) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let a = logicals(kinds[0], [m, k], layouts[0], rarities[0], rng);
        check_into(kinds[2], a, logicals(kinds[1], [k, n], layouts[1], rarities[1], rng), layouts[2]);
    }
}

#[test]
fn several_tiles_and_threads() {
    let rng = &mut fastrand::Rng::with_seed(1);
    for [m, k, n] in [
        [2100, 70, 400],
        [300, 40, 2100],
        [4200, 300, 1],
        [1, 300, 4200],
        [700, 700, 700],
    ] {
        for by_rows in [false, true] {
            let a = logicals(
                Kind::Logical1,
                [m, k],
                Layout {
                    by_rows,
                    ..Layout::default()
                },
                12,
                rng,
            );
            check(
                a,
                logicals(Kind::Logical4, [k, n], Layout::default(), k / 6, rng),
                Layout::default(),
            );
        }
    }
}

#[test]
fn early_exit_waits_for_the_last_term() {
    let (rng, plain) = (&mut fastrand::Rng::with_seed(2), Layout::default());
    for (m, k) in [(40, 50), (64, 600), (600, 600)] {
        let mut a = logicals(Kind::Logical4, [m, k], plain, 1, rng);
        (0..k - 1).for_each(|inner| a.element_mut([m - 1, inner]).fill(0));
        check(a, logicals(Kind::Logical4, [k, 30], plain, 2, rng), plain);
    }
}

/// Products of one kind with few columns are not packed. One true term must be found in any place.
#[test]
fn thin_products_find_a_single_term() {
    let (rng, plain) = (&mut fastrand::Rng::with_seed(3), Layout::default());
    for (kind, length) in KINDS.into_iter().flat_map(|kind| {
        [1, 7, 8, 9, 15, 16, 17, 31, 32, 33, 70, 1100].map(|length| (kind, length))
    }) {
        for (by_rows, place) in [false, true]
            .into_iter()
            .flat_map(|by_rows| [0, length / 2, length - 1].map(|place| (by_rows, place)))
        {
            let layout = Layout { by_rows, ..plain };
            for ([m, k], index) in [([length, 3], [place, 2]), ([5, length], [4, place])] {
                let mut a = logicals(kind, [m, k], layout, usize::MAX, rng);
                a.element_mut(index)[kind.size() - 1] = 0x80;
                check(a, logicals(kind, [k, 2], plain, 1, rng), plain);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn thin_products_of_one_kind(
        mut shape in (1..10usize, extents(), prop_oneof![9 => extents(), 1 => Just(2100)]).prop_map(<[usize; 3]>::from),
        turn in 0..3usize,
        layouts in [layouts(), layouts(), layouts()],
        kind in prop::sample::select(&KINDS[..]),
        result_kind in prop::option::of(prop::sample::select(&KINDS[..])),
        rarities in prop::array::uniform2(prop::sample::select(&[1, 2, 7, 30][..])),
        seed: u64,
    ) {
        shape.rotate_left(turn);
        let (rng, [m, k, n]) = (&mut fastrand::Rng::with_seed(seed), shape);
        let a = logicals(kind, [m, k], layouts[0], rarities[0], rng);
        let b = logicals(kind, [k, n], layouts[1], rarities[1], rng);
        check_into(result_kind.unwrap_or(kind), a, b, layouts[2]);
    }
}
