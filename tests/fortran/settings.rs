//! Environment variables: what they choose, what they print, and what a bad value does.

use crate::support::{Blas, Build, Flang, Link, Program};

fn program() -> Program {
    Build::new(Flang::V19, "-O2", Link::Archive).program(&["linking/one_product.f90"], &[])
}

#[test]
fn a_back_end_is_obeyed_or_falls_to_the_next() {
    let program = program();
    for (backend, blas, route) in [
        ("loops", Blas::OpenBlasPthread, "loops"),
        ("native", Blas::OpenBlasPthread, "native/packed"),
        ("blas", Blas::OpenBlasPthread, "blas"),
        ("blas", Blas::None, "native/packed"),
        ("auto", Blas::None, "native/packed"),
    ] {
        let run = program.run().env("FMATMUL_BACKEND", backend);
        let (outcome, profile) = run.env("FMATMUL_BLAS", blas.setting()).profiled();
        outcome.assert_passed();
        assert_eq!(profile.routes(), [route].into(), "{outcome}");
    }
}

#[test]
fn auto_gives_a_large_product_to_a_blas_that_fits_the_budget() {
    let build = Build::new(Flang::V19, "-O2", Link::Archive);
    let program = build.program(&["linking/large_product.f90"], &[]);
    for (budget, blas_threads, route) in [
        ("1", "1", "blas"),
        ("2", "2", "blas"),
        ("1", "2", "native/packed"),
        ("2", "1", "native/packed"),
    ] {
        let threads = [
            ("FMATMUL_NUM_THREADS", budget),
            ("BLIS_NUM_THREADS", blas_threads),
        ];
        let run = program.run().envs(&threads);
        let (outcome, profile) = run
            .env("FMATMUL_BLAS", Blas::BlisPthread.setting())
            .profiled();
        outcome.assert_passed();
        assert_eq!(profile.routes(), [route].into(), "{outcome}");
    }
}

#[test]
fn nothing_is_printed_unasked() {
    let program = program();
    let off = [
        ("FMATMUL_VERBOSE", "0"),
        ("FMATMUL_PROFILE", "0"),
        ("FMATMUL_GPU", "0"),
    ];
    for settings in [&[][..], &off] {
        let outcome = program.run().envs(settings).succeeds();
        outcome.assert_passed();
        assert_eq!(outcome.stderr, "", "{outcome}");
        assert_eq!(
            program.dir().read_dir().unwrap().count(),
            1,
            "a file was written"
        );
    }
}

#[test]
fn switches_take_words_in_any_case() {
    let program = program();
    let on = ["true", "Yes", "ON", "y", "T", ".TRUE.", " 1 "].map(|word| (word, true));
    let off = ["FALSE", "no", "Off", "N", "f", ".false.", "0 "].map(|word| (word, false));
    for (word, is_on) in on.into_iter().chain(off) {
        for (name, sign) in [
            ("FMATMUL_PROFILE", "GFLOP/s"),
            ("FMATMUL_VERBOSE", "version"),
        ] {
            let outcome = program.run().env(name, word).succeeds();
            assert!(outcome.warnings().is_empty(), "{outcome}");
            assert_eq!(outcome.stderr.contains(sign), is_on, "{outcome}");
            assert_eq!(outcome.stderr.is_empty(), !is_on, "{outcome}");
        }
    }
    let files = program.dir().read_dir().unwrap().count();
    assert_eq!(files, 1, "a word was taken for a path");
}

#[test]
fn verbose_names_the_version_instruction_set_and_blas() {
    let blas = Blas::BlisPthread.setting();
    let settings = [
        ("FMATMUL_VERBOSE", "1"),
        ("FMATMUL_BACKEND", "blas"),
        ("FMATMUL_BLAS", &blas),
    ];
    let outcome = program().run().envs(&settings).succeeds();
    outcome.assert_passed();
    let text = &outcome.stderr;
    assert!(
        text.lines().all(|line| line.starts_with("fmatmul: ")),
        "{outcome}"
    );
    assert!(outcome.warnings().is_empty(), "{outcome}");
    assert_eq!(
        text.matches(env!("CARGO_PKG_VERSION")).count(),
        1,
        "{outcome}"
    );
    assert!(text.contains(&blas), "{outcome}");
    let names_set = |set| text.to_lowercase().contains(set);
    assert!(
        ["avx", "sse2", "neon"].into_iter().any(names_set),
        "{outcome}"
    );
}

#[test]
fn verbose_output_and_the_profile_give_the_reason_for_a_route() {
    let program = program();
    for (backend, reason) in [("loops", "FMATMUL_BACKEND"), ("native", "packing")] {
        let settings = [("FMATMUL_VERBOSE", "1"), ("FMATMUL_BACKEND", backend)];
        let (outcome, profile) = program.run().envs(&settings).profiled();
        let site = &profile.sites[0];
        assert!(site.reason.contains(reason), "{site:?}");
        let lines = outcome
            .stderr
            .lines()
            .filter(|line| line.ends_with(&site.reason));
        let route = format!("route {}:", site.route);
        assert!(
            matches!(lines.collect::<Vec<_>>()[..], [line] if line.contains(&route)),
            "{outcome}"
        );
    }
}

#[test]
fn a_bad_value_gets_one_warning_and_the_default() {
    let program = program();
    let default = program.run().passes();
    for (name, value, valid) in [
        (
            "FMATMUL_BACKEND",
            "fastest",
            &["auto", "blas", "native", "loops"][..],
        ),
        ("FMATMUL_BACKEND", "two\nlines", &["auto"]),
        ("FMATMUL_VERBOSE", "loud", &["0", "1"]),
        ("FMATMUL_GPU", "maybe", &["0", "1"]),
        ("FMATMUL_NUM_THREADS", "many", &[]),
        ("FMATMUL_NUM_THREADS", "0", &[]),
        ("FMATMUL_NUM_THREADS", "-3", &[]),
        ("FMATMUL_NUM_THREADS", "99999999999999999999999", &[]),
    ] {
        let (outcome, profile) = program.run().env(name, value).profiled();
        outcome.assert_passed();
        assert_eq!(profile.routes(), default.routes(), "{outcome}");
        assert_eq!(
            (outcome.warnings().len(), outcome.stderr.lines().count()),
            (1, 1),
            "{outcome}"
        );
        for word in [name]
            .into_iter()
            .chain(value.lines())
            .chain(valid.iter().copied())
        {
            assert!(outcome.stderr.contains(word), "no {word} in {outcome}");
        }
    }
}
