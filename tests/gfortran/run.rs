//! `fmatmul run` and `LD_PRELOAD`, on programs that were built without fmatmul.

use crate::build::preloaded;
use crate::folder::{Sources, TOTAL};
use crate::support::{Flang, Gfortran, Profile, Run, installed};
use std::fs;
use std::os::unix::process::ExitStatusExt;

fn built() -> Sources {
    let folder = Sources::new();
    folder.plain("-O2 main.f90 square.f90");
    folder
}

/// The program must be right, with no word from us, after one product in the library.
#[track_caller]
fn assert_served(run: Run) {
    let (outcome, profile) = run.profiled();
    assert_eq!(
        (&*outcome.stdout, &*outcome.stderr),
        (TOTAL, ""),
        "{outcome}"
    );
    assert_eq!((profile.calls(), profile.sites[0].shape), (1, [40; 3]));
}

#[test]
fn a_built_program_gets_the_library_and_its_own_arguments() {
    let folder = built();
    assert_served(folder.fmatmul("run ./a.out"));
    assert_served(folder.fmatmul("run a.out").env("PATH", folder.path("")));
    assert_served(preloaded(Run::new(folder.path("a.out"))));
    let run = folder
        .fmatmul("run ./a.out --profile --help -- -x")
        .args(["two words", ""]);
    let outcome = run.succeeds();
    let wanted = format!("{TOTAL}[--profile]\n[--help]\n[--]\n[-x]\n[two words]\n[]\n");
    assert_eq!((outcome.stdout, outcome.stderr), (wanted, String::new()));
}

#[test]
fn the_profile_is_a_table_or_a_file() {
    let folder = built();
    let outcome = folder.fmatmul("run --profile ./a.out").succeeds();
    assert!(
        outcome.stdout == TOTAL && outcome.stderr.contains("real(8)"),
        "{outcome}"
    );
    // The name is a file's, and is taken from where the command was given.
    let moving = format!("cd / && {}", folder.path("a.out").display());
    folder
        .fmatmul("run --profile=1 sh -c")
        .arg(moving)
        .succeeds();
    assert_eq!(Profile::read(&folder.path("1")).calls(), 1);
}

#[test]
fn status_signals_and_other_preloads_pass_through() {
    let folder = Sources::new();
    let shell = |script| folder.fmatmul("run sh -c").arg(script);
    assert_eq!(shell("exit 7").outcome().status.code(), Some(7));
    assert_eq!(
        shell("kill -TERM $$").outcome().status.signal(),
        Some(libc::SIGTERM)
    );
    assert_eq!(
        shell("kill -PIPE $$").outcome().status.signal(),
        Some(libc::SIGPIPE)
    );
    let preloads = shell("echo $LD_PRELOAD")
        .env("LD_PRELOAD", "libm.so.6")
        .succeeds();
    let library = installed("lib/libfmatmul.so");
    assert_eq!(
        preloads.stdout,
        format!("libm.so.6:{}\n", library.display())
    );
}

#[test]
fn a_program_that_cannot_start_gets_a_shells_status() {
    let folder = built();
    for (program, status, words) in [
        ("./missing", 127, "cannot run ./missing"),
        ("a.out", 127, "write ./a.out"),
        ("./main.f90", 126, "Permission denied"),
    ] {
        let outcome = folder.fmatmul("run").arg(program).outcome();
        assert!(
            outcome.status.code() == Some(status) && outcome.stderr.contains(words),
            "{outcome}"
        );
    }
}

#[test]
fn any_prefix_will_do_if_it_has_the_library() {
    let folder = built();
    for name in ["my tools", "a:b", "$LIB"] {
        let prefix = folder.path(name);
        let add = |file: &str| {
            fs::create_dir_all(prefix.join(file).parent().unwrap()).unwrap();
            Run::new("cp")
                .args([installed(file), prefix.join(file)])
                .succeeds();
        };
        let run = |words| folder.inside(Run::new(prefix.join("bin/fmatmul")), words);
        add("bin/fmatmul");
        let outcome = run("run ./a.out").outcome();
        assert!(
            outcome.status.code() == Some(125) && outcome.stderr.contains("libfmatmul.so"),
            "{outcome}"
        );
        add("lib/libfmatmul.so");
        assert_served(run("run ./a.out"));
        // Python closes the descriptors that a child would inherit.
        let script = "import subprocess; subprocess.run('./a.out')";
        assert_eq!(
            run("run /usr/bin/python3 -c")
                .arg(script)
                .profiled()
                .1
                .calls(),
            1
        );
    }
}

#[test]
fn every_rank_is_served_under_mpirun() {
    let options = "--allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo -np 2";
    let folder = built();
    let inner = folder
        .inside(Run::new("mpirun"), options)
        .arg(installed("bin/fmatmul"));
    let inner = inner.args(["run", "--profile=out/%p.json", "./a.out"]);
    let outer = folder.fmatmul(&format!(
        "run --profile=out/%p.json mpirun {options} ./a.out"
    ));
    for run in [inner, outer] {
        fs::create_dir(folder.path("out")).unwrap();
        let outcome = run.succeeds();
        assert!(
            outcome.stdout == TOTAL.repeat(2) && outcome.warnings().is_empty(),
            "{outcome}"
        );
        let files = fs::read_dir(folder.path("out")).unwrap();
        let calls = files.map(|file| Profile::read(&file.unwrap().path()).calls());
        assert_eq!(Vec::from_iter(calls), [1, 1]);
        fs::remove_dir_all(folder.path("out")).unwrap();
    }
}

#[test]
fn one_rank_warns_for_all() {
    let folder = Sources::new();
    folder.plain("-O2 main.f90 inlined.f90");
    for (rank, warnings) in [("0", 1), ("1", 0)] {
        let run = folder
            .fmatmul("run ./a.out")
            .env("OMPI_COMM_WORLD_RANK", rank);
        assert_eq!(run.succeeds().warnings().len(), warnings);
    }
}

#[test]
fn an_f2py_module_is_served_with_any_libgfortran() {
    let folder = Sources::new();
    folder.tool("/usr/bin/python3", "-m numpy.f2py -c -m algebra square.f90");
    let script = "import algebra, sys; print(round(algebra.square(int(sys.argv[1]))))";
    let python = |size| {
        folder
            .fmatmul("run /usr/bin/python3 -c")
            .args([script, size])
    };
    let assert_module_served = || {
        let (outcome, profile) = python("40").env("LD_LIBRARY_PATH", ".").profiled();
        assert_eq!((&*outcome.stdout, profile.calls()), (TOTAL, 1));
        assert!(outcome.warnings().is_empty(), "{outcome}");
        // Python keeps the module's libgfortran out of our reach.
        let outcome = python("-40").env("LD_LIBRARY_PATH", ".").outcome();
        let message = "Fortran runtime error: Incorrect extent in argument B in MATMUL intrinsic in dimension 1: is 39, should be 40\n";
        assert!(
            outcome.status.code() == Some(2) && outcome.stderr.ends_with(message),
            "{outcome}"
        );
    };
    assert_module_served();

    // A wheel brings its own copy, under another name.
    let names = ["libgfortran.so.5", "libgfort-ab.so.5"];
    folder.copy_renaming(Gfortran::V12.file(names[0]), names[1], names);
    let module = folder.tool("find", ". -name algebra*.so").stdout;
    folder.copy_renaming(folder.path(module.trim()), module.trim(), names);
    assert_module_served();
}

#[test]
fn it_says_when_it_can_do_nothing() {
    let folder = Sources::new();
    let assert_warns = |words: &str| {
        let outcome = folder.fmatmul("run --profile=p.json ./a.out").succeeds();
        assert_eq!(outcome.stdout, TOTAL);
        assert!(
            outcome.warnings().len() == 1 && outcome.stderr.contains(words),
            "{outcome}"
        );
        assert!(!folder.path("p.json").exists());
    };
    for flags in ["-static-libgfortran", "-static", "-static -s"] {
        folder.plain(&format!("main.f90 square.f90 {flags}"));
        assert_warns("goes to libgfortran.\nfmatmul: That is linked statically");
    }
    folder.plain("-O2 main.f90 inlined.f90");
    assert_warns("FC=fmatmul-gfortran");
    folder
        .inside(Flang::V22.plain(), "main.f90 square.f90")
        .succeeds();
    assert_warns("goes to flang's runtime.\nfmatmul: That is linked statically");
    folder
        .inside(Flang::V22.plain(), "-O2 main.f90 square.f90")
        .succeeds();
    assert_warns("FC=fmatmul-flang");
    let outcome = folder.fmatmul("run true").succeeds();
    assert!(
        outcome.stderr.contains("calls no MATMUL itself"),
        "{outcome}"
    );
}

#[test]
fn products_in_libraries_and_in_linked_programs_get_no_warning() {
    let folder = Sources::new();
    folder.plain("-shared -fPIC square.f90 -o libsquare.so");
    folder.plain("main.f90 -L. -lsquare -Wl,-rpath,$ORIGIN");
    assert_served(folder.fmatmul("run ./a.out"));
    folder.wrapped("-O2 main.f90 square.f90");
    assert_served(folder.fmatmul("run ./a.out"));
}

/// Debian's flang has no shared runtime for `-shared-libflangrt`, so this makes one from the static one.
#[test]
fn flangs_shared_runtime_gives_way_too() {
    let folder = Sources::new();
    let archive = Flang::V22.runtime().display().to_string();
    let whole = format!("-Wl,--whole-archive {archive} -Wl,--no-whole-archive");
    folder.tool(
        "cc",
        &format!("-shared {whole} -lm -o libflang_rt.runtime.so"),
    );
    let link = "main.f90 square.f90 -shared-libflangrt -L. -Wl,-rpath,$ORIGIN";
    folder.inside(Flang::V22.plain(), link).succeeds();
    assert_served(folder.fmatmul("run ./a.out"));
    let checked = folder.fmatmul("check a.out").outcome();
    let verdict = "a.out: MATMUL goes to flang's runtime.\nStart the program with `fmatmul run`";
    assert!(checked.stdout.starts_with(verdict), "{checked}");
}

/// gfortran 7 has the same names, with another version and other descriptors.
#[test]
fn an_older_libgfortran_keeps_its_calls() {
    let folder = Sources::new();
    let write = |name, text| fs::write(folder.path(name), text).unwrap();
    write("old.c", "int _gfortran_matmul_r8(void) { return 42; }");
    write("old.map", "GFORTRAN_7 { global: *; };");
    write(
        "user.c",
        "int _gfortran_matmul_r8(void); int main(void) { return _gfortran_matmul_r8(); }",
    );
    folder.tool(
        "cc",
        "-shared -fPIC old.c -Wl,--version-script=old.map -o libold.so",
    );
    folder.tool("cc", "user.c -L. -lold -Wl,-rpath,$ORIGIN");
    let outcome = folder.fmatmul("run ./a.out").outcome();
    assert!(
        outcome.status.code() == Some(42) && outcome.stderr.contains("gfortran 7 or older"),
        "{outcome}"
    );
}
