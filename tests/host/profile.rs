//! `FMATMUL_PROFILE`, as a table and as JSON.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::BUILD;
use crate::support::{Profile, Program, Run, c_compiler, c_program, installed, repository};

/// The line of the one large product of `many_sites.c`.
const LARGE: u64 = 1_000_000_000;

fn sites(program: &Program, file: impl AsRef<OsStr>, count: u64) -> Run {
    let run = program.run().env("FMATMUL_BACKEND", "native");
    run.arg(file).arg(count.to_string())
}

#[track_caller]
fn assert_table(text: &str) {
    assert!(
        text.lines().all(|line| line.starts_with("fmatmul:")),
        "{text}"
    );
    let rows: Vec<_> = text
        .lines()
        .filter(|line| line.contains("solver.f90:"))
        .collect();
    assert_eq!(rows.len(), 3, "{text}");
    let has = |row: &str, words: &[&str]| words.iter().all(|word| row.contains(word));
    assert!(has(text, &["calls", "route", "GFLOP/s"]), "{text}");
    let large = [
        "solver.f90:1000000000",
        " 1 ",
        "real(8)",
        "600x500x400",
        "native/packed",
    ];
    assert!(has(rows[0], &large), "{text}");
    assert!(has(rows[1], &[" 2 ", "9x10x11", "native/small"]), "{text}");
    let last = text.lines().last().unwrap();
    assert!(has(last, &[" 5 ", "total:", "% of the run"]), "{text}");
}

#[test]
fn the_table_lists_sites_costliest_first() {
    let program = c_program("many_sites.c");
    let outcome = sites(&program, "solver.f90", 2)
        .env("FMATMUL_PROFILE", "1")
        .succeeds();
    assert!(outcome.warnings().is_empty(), "{outcome}");
    assert_table(&outcome.stderr);
}

#[test]
fn the_json_describes_each_site() {
    let (outcome, profile) = sites(&c_program("many_sites.c"), "solver.f90", 5).profiled();
    assert_eq!(outcome.stderr, "");
    assert_eq!(profile.pid.to_string(), outcome.stdout.trim());
    assert!(profile.sites.is_sorted_by(|a, b| a.seconds >= b.seconds));
    let mut lines: Vec<_> = profile.sites.iter().map(|site| site.line).collect();
    lines.sort();
    assert_eq!(lines, [1, 2, 3, 4, 5, LARGE]);
    for site in &profile.sites {
        let wanted = match site.line {
            LARGE => (1, [600, 500, 400], "native/packed"),
            _ => (2, [9, 10, 11], "native/small"),
        };
        assert_eq!((site.calls, site.shape, site.route.as_str()), wanted);
        assert_eq!(site.file, "solver.f90");
        assert_eq!(site.types, ["real(8)"; 2]);
        let operations = (2 * site.calls * site.shape.iter().product::<u64>()) as f64;
        assert!(
            (1e9 * site.gflops * site.seconds / operations - 1.0).abs() < 0.02,
            "{site:?}"
        );
    }
}

#[test]
fn each_process_gets_its_own_file() {
    let program = c_program("many_sites.c");
    for _ in 0..2 {
        let outcome = sites(&program, "a.f90", 1)
            .env("FMATMUL_PROFILE", "rank %p.json")
            .succeeds();
        let pid = outcome.stdout.trim();
        let profile = Profile::read(&program.dir().join(format!("rank {pid}.json")));
        assert_eq!(
            (profile.pid.to_string().as_str(), profile.calls()),
            (pid, 3)
        );
    }
}

#[test]
fn odd_file_names_stay_text() {
    let program = c_program("many_sites.c");
    for name in [
        &b"a \"b\" \\c %s %p.f90"[..],
        "größe.f90".as_bytes(),
        b"\xff\xfe.f90",
        b"new\nline\t\x1b[2J.f90",
    ] {
        let run = || sites(&program, OsStr::from_bytes(name), 1);
        assert_eq!(
            run().profiled().1.sites[0].file,
            String::from_utf8_lossy(name)
        );
        let table = run().env("FMATMUL_PROFILE", "1").succeeds().stderr;
        let is_clean =
            |line: &str| line.starts_with("fmatmul:") && !line.contains(char::is_control);
        assert!(
            table.contains(".f90:1") && table.lines().all(is_clean),
            "{table:?}"
        );
    }
}

#[test]
fn an_unwritable_path_gets_a_warning_and_the_table() {
    let program = c_program("many_sites.c");
    for path in ["missing/profile.json", ".", "/dev/full"] {
        let outcome = sites(&program, "solver.f90", 2)
            .env("FMATMUL_PROFILE", path)
            .succeeds();
        assert!(
            matches!(outcome.warnings()[..], [warning] if warning.contains(path)),
            "{outcome}"
        );
        assert_table(&outcome.stderr);
    }
}

#[test]
fn the_number_of_sites_is_bounded_and_no_call_is_lost() {
    let count = 300_000;
    let (_, profile) = sites(&c_program("many_sites.c"), "a.f90", count).profiled();
    assert!(profile.sites.len() < 20_000);
    assert_eq!(profile.calls(), 2 * count + 1);
}

#[test]
fn ranks_under_mpirun_keep_their_profiles() {
    let program = c_program("many_sites.c");
    let mpirun = |profile| {
        let options = "--allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo -np 3";
        let run = Run::new("mpirun")
            .dir(program.dir())
            .args(options.split(' '));
        let run = run.arg(program.path()).args(["a.f90", "1"]);
        run.env("FMATMUL_PROFILE", profile).succeeds()
    };
    for (pattern, names) in [
        ("p.json", ["p.json", "p.rank1.json", "p.rank2.json"]),
        ("%r.json", ["0.json", "1.json", "2.json"]),
    ] {
        mpirun(pattern);
        for (rank, name) in (0..).zip(names) {
            let profile = Profile::read(&program.dir().join(name));
            assert_eq!((profile.rank, profile.calls()), (Some(rank), 3));
        }
    }
    let tables = mpirun("1");
    assert!(tables.stderr.contains("MPI rank 2"), "{tables}");
}

/// These launchers are not installed, so the test sets what they would set.
#[test]
fn other_launchers_give_the_rank_too() {
    let program = c_program("many_sites.c");
    assert_eq!(sites(&program, "a.f90", 1).profiled().1.rank, None);
    let names = [
        "PMI_RANK",
        "PMIX_RANK",
        "PALS_RANKID",
        "FLUX_TASK_RANK",
        "SLURM_PROCID",
    ];
    for (rank, name) in (1..).zip(names) {
        // A batch script has this one, and the ranks of its launcher inherit it.
        let run = sites(&program, "a.f90", 1).env("SLURM_PROCID", "0");
        let run = run.env(name, rank.to_string());
        run.env("FMATMUL_PROFILE", "p").succeeds();
        let profile = Profile::read(&program.dir().join(format!("p.rank{rank}")));
        assert_eq!(profile.rank, Some(rank));
    }
}

#[test]
fn tiny_products_are_all_counted_on_any_number_of_threads() {
    let source = repository("fortran-tests/host/tiny_products.c");
    let program = Program::linked_by(c_compiler().arg(source).arg(installed("lib/libfmatmul.a")));
    for (threads, calls) in [(1, 2), (1, 66), (1, 200_002), (2, 200_002), (40, 20_002)] {
        let run = program
            .run()
            .args([threads, calls].map(|count: u64| count.to_string()));
        let Profile { sites, total, .. } = run.passes();
        assert_eq!(sites.len(), 2);
        for site in &sites {
            assert_eq!(
                (site.calls, &*site.route),
                (threads * calls, "native/small")
            );
            assert!(!site.reason.is_empty());
            let work = if site.line == 1 {
                64.0
            } else {
                (8.0 + 512.0) / 2.0
            };
            let operations = 2.0 * work * site.calls as f64;
            let found = 1e9 * site.gflops * site.seconds;
            assert!((found / operations - 1.0).abs() < 0.1, "{site:?}");
        }
        assert_eq!((total.calls, total.threads), (2 * threads * calls, threads));
        assert!((total.seconds / (sites[0].seconds + sites[1].seconds) - 1.0).abs() < 1e-6);
        assert!(total.run_seconds >= 0.1, "{total:?}");
        let summed = (total.seconds / total.run_seconds).min(1.0);
        match threads {
            1 => assert!((total.share / summed - 1.0).abs() < 1e-6, "{total:?}"),
            _ => assert!(
                total.share > 0.0 && total.share <= summed * 1.05,
                "{total:?}"
            ),
        }
    }
}

/// After its first call, each of these takes the shortcut, with the profile as without.
#[test]
fn small_products_keep_their_bits_and_are_described_as_written() {
    let source = "host/repeated_forms.f90";
    let gfortran = Run::new("gfortran").arg(repository("fortran-tests").join(source));
    let programs = [
        BUILD.program(&[source], &[]),
        Program::linked_by(gfortran.arg(installed("lib/libfmatmul.a"))),
    ];
    for program in programs {
        let (outcome, profile) = program.run().profiled();
        assert_eq!(outcome.stdout, program.run().succeeds().stdout);
        let describe = |profile: &Profile| {
            let sites = profile.sites.iter();
            BTreeSet::from_iter(sites.map(|site| {
                (
                    site.shape,
                    site.calls,
                    site.route.clone(),
                    site.reason.clone(),
                )
            }))
        };
        let shapes = [
            [1, 19, 13],
            [13, 19, 13],
            [17, 19, 1],
            [17, 19, 13],
            [1000, 3, 1],
        ];
        let found = describe(&profile)
            .into_iter()
            .map(|(shape, calls, ..)| (shape, calls));
        assert_eq!(Vec::from_iter(found), shapes.map(|shape| (shape, 1000)));
        // Verbose output sends every product the general way.
        let general = program.run().env("FMATMUL_VERBOSE", "1").profiled().1;
        assert_eq!(describe(&profile), describe(&general));
    }
}
