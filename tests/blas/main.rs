//! The BLAS back end against the reference, with each real BLAS and with none. A process has one
//! BLAS, so each test runs itself again in a child.

#[path = "../support/mod.rs"]
mod support;
#[path = "../trial/mod.rs"]
mod trial;

mod arithmetic;
mod updates;

use fmatmul::internals::{Backend, Form, Kind, Route, Settings};
use proptest::prelude::*;
use proptest::sample::select;
use support::{Blas, Run};
use trial::guarded::Layout;
use trial::{BLAS_KINDS, Trial, check_many, shape, trials};

/// In the parent: runs the current test in a child for each BLAS, and returns `None`.
fn in_child(choices: &[Blas]) -> Option<Settings> {
    let settings = *Settings::of_process();
    if settings.backend == Backend::Blas {
        return Some(settings);
    }
    let test = std::thread::current().name().unwrap().to_owned();
    for blas in choices {
        let variables = [
            ("FMATMUL_BACKEND", "blas"),
            ("FMATMUL_BLAS", &blas.setting()),
            ("FMATMUL_VERBOSE", "1"),
        ];
        let outcome = Run::new(std::env::current_exe().unwrap())
            .args(["--exact", &test])
            .envs(&variables)
            .succeeds();
        assert!(
            outcome.stdout.contains("1 passed") && outcome.warnings().is_empty(),
            "{outcome}"
        );
        let model = if *blas == Blas::OpenBlasIlp64 {
            ", ILP64)"
        } else {
            ", LP64)"
        };
        assert_eq!(
            outcome.stderr.contains(model),
            *blas != Blas::None,
            "{outcome}"
        );
    }
    None
}

fn uniform() -> impl Strategy<Value = [Kind; 2]> {
    select(BLAS_KINDS.map(|kind| [kind; 2]).to_vec())
}

#[test]
fn any_layout_is_right_on_the_blas_or_the_next_route() {
    let Some(settings) = in_child(&Blas::INSTALLED) else {
        return;
    };
    let routes = check_many(trials(uniform(), shape()), 3, &settings);
    assert!(
        routes["blas"] > routes["native/small"] / 2 && !routes.contains_key("loops"),
        "{routes:?}"
    );
}

#[test]
fn sections_transposes_and_strided_vectors_reach_the_blas() {
    let Some(settings) = in_child(&Blas::INSTALLED) else {
        return;
    };
    let section = Layout {
        padding: 3,
        at_end: true,
        ..Layout::default()
    };
    for kind in BLAS_KINDS {
        for (form, row_major) in (0..=Form::TRANSPOSE_X | Form::TRANSPOSE_Y)
            .flat_map(|form| [(form, false), (form, true)])
        {
            let layouts = [
                section,
                section,
                Layout {
                    row_major,
                    ..section
                },
            ];
            let route = Trial {
                layouts,
                ..Trial::plain([kind; 2], [37, 21, 10], form)
            }
            .check(&settings);
            // The SGEMM of Debian's BLIS 0.9 would read into the guard page.
            let is_unsafe = kind == Kind::Real4 && fmatmul::internals::info().contains("(BLIS 0.");
            assert_eq!(route, if is_unsafe { Route::Small } else { Route::Blas });
        }
        for reversed in [[false; 2], [true; 2]] {
            let vector = Layout {
                gap: 2 * kind.size(),
                reversed,
                ..section
            };
            for (shape, layouts) in [
                ([37, 21, 1], [section, vector, vector]),
                ([1, 21, 37], [vector, section, vector]),
            ] {
                let trial = Trial {
                    layouts,
                    as_vector: true,
                    ..Trial::plain([kind; 2], shape, 0)
                };
                assert_eq!(trial.check(&settings), Route::Blas);
            }
        }
    }
}

#[test]
fn without_a_blas_the_engine_takes_over() {
    let Some(settings) = in_child(&[Blas::None]) else {
        return;
    };
    let routes = check_many(trials(uniform(), shape()), 1, &settings);
    assert!(
        routes
            .keys()
            .all(|route| route.starts_with("native/") || *route == "empty"),
        "{routes:?}"
    );
}

#[cfg(feature = "openblas")]
#[test]
fn the_linked_openblas_is_the_default() {
    let settings = Settings {
        backend: Backend::Blas,
        ..Settings::default()
    };
    let routes = check_many(trials(uniform(), shape()), 3, &settings);
    assert!(routes["blas"] > routes["native/small"] / 2, "{routes:?}");
    assert!(fmatmul::internals::info().contains("linked at build time"));
}
