//! What must hold on any real device. The same tests serve PoCL and a GPU.

use crate::rig::{Seen, case, on_device, program};
use crate::support::cases::{BLAS_TYPES, Case, for_each_case};
use crate::support::{Run, scratch};
use crate::trial::{BLAS_KINDS, Trial, check_many, extent, grams, shape, trials, updates};
use fmatmul::internals::{Backend, Kind, Settings};
use proptest::prelude::*;
use proptest::sample::select;
use std::path::Path;
use std::{env, fs, thread};

fn run(command: &str) -> Run {
    on_device(program(command))
}

fn passes(each: Case) {
    for element in each
        .types
        .iter()
        .filter(|element| BLAS_TYPES.contains(element))
    {
        let profile = on_device(case(each.name, element)).passes();
        each.assert_routes(&profile, "opencl", element);
    }
}

macro_rules! test {
    (any_nonzero_is_true, $case:expr) => {};
    (integers_wrap, $case:expr) => {};
    ($name:ident, $case:expr) => {
        #[test]
        fn $name() {
            passes($case);
        }
    };
}
for_each_case!(test);

#[test]
fn every_type_layout_and_update_is_right() {
    let small = "layouts 1 1 1 layouts 65 1 63 layouts 16500 2 3 layouts 3 8300 2 updates 65 33 70 precision 70";
    let tiled = "layouts 257 193 321 updates 33 900 70 update_flags 201";
    for (cases, cap) in [(small, "1G"), (tiled, "1M")] {
        let caps = [("FMATMUL_GPU_MEMORY", cap), ("FMATMUL_GPU_PINNED", cap)];
        Seen::of(run(&format!("check {cases}")).envs(&caps))
            .silent()
            .all_on_device();
    }
}

#[test]
fn the_cpu_takes_what_needs_its_flags_or_modes() {
    let seen = Seen::of(run("check exceptions 101 late_infinity 100 modes 50")).silent();
    assert_eq!(seen.split, (0, 4 * 6));
}

/// A process has one device, and its loader reads the environment. So the test runs again in a child.
fn holds_for(trials: impl Strategy<Value = Trial>) {
    let settings = Settings::of_process();
    if settings.backend == Backend::OpenCl {
        let mut routes = check_many(trials, 1, settings);
        routes.remove("empty");
        return assert_eq!(Vec::from_iter(routes.into_keys()), ["opencl"]);
    }
    let again =
        Run::new(env::current_exe().unwrap()).args(["--exact", thread::current().name().unwrap()]);
    let outcome = on_device(again).succeeds();
    assert!(
        outcome.stdout.contains("1 passed") && outcome.stderr.is_empty(),
        "{outcome}"
    );
}

fn pairs() -> impl Strategy<Value = [Kind; 2]> {
    let any = || select(&BLAS_KINDS[..]);
    prop_oneof![
        4 => any().prop_map(|kind| [kind; 2]),
        1 => [any(), any()],
        1 => any().prop_map(|kind| [Kind::Integer2, kind]),
    ]
}

#[test]
fn any_product_is_right() {
    holds_for(trials(pairs(), shape()));
}

#[test]
fn any_update_is_right() {
    holds_for(prop_oneof![
        5 => updates(pairs(), shape()),
        1 => grams(select(&BLAS_KINDS[..]), extent(80), extent(60)),
    ]);
}

#[test]
fn device_matrices_of_every_type_and_form_are_right() {
    Seen::of(run("scenarios forms numbers chain"))
        .silent()
        .all_on_device();
    // With no profile, nothing waits for a product.
    let outcome = run("scenarios large chain threads fork").succeeds();
    assert!(
        outcome.stdout.contains("\nPASS") && outcome.stderr.is_empty(),
        "{outcome}"
    );
}

#[test]
fn batches_stream_through_the_device() {
    let streamed = run("scenarios batches batch_update").env("FMATMUL_GPU_MEMORY", "1M");
    Seen::of(streamed).silent().all_on_device();
}

#[test]
fn threads_forks_and_exits_are_safe() {
    let split = |name, count| {
        Seen::of(run(&format!("host {name} 100 40 100 {count}")))
            .silent()
            .split
    };
    assert_eq!(split("threads", 2), (64, 0));
    assert_eq!(split("flags", 2), (2, 0));
    assert!(split("forks", 5).0 >= 4);
    assert!(split("exit_during_product", 1).0 >= 2);
    assert_eq!(split("exit_handlers", 1), (2, 1));
    assert_eq!(split("first_in_exit_handler", 1), (1, 0));
}

/// What a run did about each of its programs. The drivers' own caches are in `drivers`.
fn builds(command: &str, cache: &Path, drivers: &Path) -> Vec<String> {
    let run = run(command)
        .env("FMATMUL_VERBOSE", "1")
        .env("FMATMUL_OPENCL_CACHE", cache);
    let outcome = Seen::of(run.env("XDG_CACHE_HOME", drivers))
        .all_on_device()
        .outcome;
    assert!(outcome.warnings().is_empty(), "{outcome}");
    let lines = outcome
        .stderr
        .lines()
        .filter(|line| line.contains("OpenCL program for"));
    lines
        .map(|line| {
            line.split(": ")
                .nth(2)
                .unwrap()
                .split(' ')
                .next()
                .unwrap()
                .into()
        })
        .collect()
}

/// One test, because a driver that has nothing cached is slow.
#[test]
fn a_first_run_leaves_the_signals_alone_and_a_second_compiles_nothing() {
    const SMALL: &str = "host repeat 40 30 20";
    let [cache, drivers, other_drivers] = [(); 3].map(|()| scratch());
    let (cache, drivers) = (cache.path(), drivers.path());
    let first = builds("signals", cache, drivers);
    assert!(
        first.starts_with(&["compiled".into(), "stored".into()]),
        "{first:?}"
    );
    assert_eq!(
        builds("signals", cache, other_drivers.path()),
        vec!["found"; first.len() / 2]
    );

    for entry in cache.read_dir().unwrap() {
        let file = fs::File::options()
            .write(true)
            .open(entry.unwrap().path())
            .unwrap();
        file.set_len(file.metadata().unwrap().len() * 2 / 3)
            .unwrap();
    }
    assert_eq!(builds(SMALL, cache, drivers), ["compiled", "stored"]);

    let shared = cache.join("shared");
    thread::scope(|scope| {
        (0..4).for_each(|_| drop(scope.spawn(|| builds(SMALL, &shared, drivers))))
    });
    assert_eq!(shared.read_dir().unwrap().count(), 1);
    assert_eq!(builds(SMALL, &shared, drivers), ["found"]);
}

#[test]
fn the_tiles_that_the_command_finds_are_used_and_change_no_bit() {
    let found = run("fmatmul tiles real4 --shapes 32x16x4/8x4,24x16x4/4x4").succeeds();
    assert!(found.stdout.contains("must be a power of two"), "{found}");
    let (name, tiles) = found
        .stdout
        .lines()
        .last()
        .unwrap()
        .split_once('=')
        .unwrap();
    assert_eq!(tiles, "real4:32x16x4/8x4");
    let check = || run("check layouts 70 33 50 precision 70");
    let with_them =
        Seen::of(check().envs(&[(name, tiles), ("FMATMUL_VERBOSE", "1")])).all_on_device();
    assert!(
        with_them
            .outcome
            .stderr
            .contains("real(4), tile 32x16x4/8x4"),
        "{}",
        with_them.outcome
    );
    assert_eq!(with_them.outcome.stdout, check().succeeds().stdout);
}
