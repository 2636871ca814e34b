//! No oversubscription, and no change to the host's own settings.

use crate::support::{Blas, OPENMP, Outcome, Profile, Program, Run, installed, repository};
use crate::{BUILD, host};

/// The first CPUs that we may use, as a list for `taskset`.
fn cpus(count: usize) -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let list = status
        .lines()
        .find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    let expand = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        first.parse::<u32>().unwrap()..=last.parse().unwrap()
    };
    let allowed = list.unwrap().trim().split(',').flat_map(expand);
    let chosen: Vec<_> = allowed.take(count).map(|cpu| cpu.to_string()).collect();
    assert_eq!(chosen.len(), count, "these tests need two CPUs");
    chosen.join(",")
}

fn on_cpus(count: usize, blas: Blas) -> Run {
    let taskset = Run::new("taskset").args(["-c", &cpus(count)]);
    taskset.env("FMATMUL_BLAS", blas.setting())
}

/// The counts of threads that a program printed.
#[track_caller]
fn counts(outcome: &Outcome) -> Vec<u32> {
    assert!(
        outcome.warnings().is_empty() && outcome.stdout.ends_with("PASS\n"),
        "{outcome}"
    );
    outcome
        .stdout
        .lines()
        .filter_map(|line| line.parse().ok())
        .collect()
}

#[track_caller]
fn assert_threads(run: Run, program: &Program, wanted: u32) {
    let (outcome, profile) = run.arg(program.path()).arg("count_threads").profiled();
    assert_eq!(profile.calls(), 2);
    assert_eq!(counts(&outcome), [wanted], "{outcome}");
}

#[test]
fn the_budget_comes_from_our_variable_then_openmps_then_the_cpus() {
    let program = host("guest.c", &[]);
    for (cpus, settings, wanted) in [
        (1, &[][..], 1),
        (2, &[], 2),
        (2, &[("OMP_NUM_THREADS", "1")], 1),
        (2, &[("OMP_NUM_THREADS", "1,4")], 1),
        (
            2,
            &[("OMP_NUM_THREADS", "1"), ("FMATMUL_NUM_THREADS", "2")],
            2,
        ),
        (
            2,
            &[("OMP_NUM_THREADS", "2"), ("FMATMUL_NUM_THREADS", "1")],
            1,
        ),
    ] {
        assert_threads(on_cpus(cpus, Blas::None).envs(settings), &program, wanted);
    }
}

#[test]
fn the_budget_binds_a_blas_too() {
    let program = host("guest.c", &[]);
    for blas in Blas::INSTALLED {
        for backend in ["auto", "blas"] {
            let run = |cpus| on_cpus(cpus, blas).env("FMATMUL_BACKEND", backend);
            assert_threads(run(1), &program, 1);
            assert_threads(run(2).env("FMATMUL_NUM_THREADS", "1"), &program, 1);
            let for_the_host = [("FMATMUL_NUM_THREADS", "1"), ("OMP_NUM_THREADS", "2")];
            assert_threads(run(2).envs(&for_the_host), &program, 1);
        }
    }
}

#[test]
fn ranks_under_mpirun_share_the_cpus() {
    let program = host("guest.c", &[]);
    let mpirun = |blas, ranks: &str| {
        let options =
            "--allow-run-as-root --oversubscribe --bind-to none --mca oob_tcp_if_include lo -np";
        let run = on_cpus(2, blas).arg("mpirun").args(options.split(' '));
        counts(
            &run.arg(ranks)
                .arg(program.path())
                .arg("count_threads")
                .succeeds(),
        )
    };
    assert_eq!(mpirun(Blas::None, "1"), [2]);
    assert_eq!(mpirun(Blas::None, "3"), [1, 1, 1]);
    for blas in Blas::and_none() {
        assert_eq!(mpirun(blas, "2"), [1, 1], "{blas:?}");
    }
}

/// These launchers are not installed, so the tests set what they would set.
#[test]
fn ranks_under_mpich_and_slurm_share_the_cpus() {
    let program = host("guest.c", &[]);
    let mpich = |local| {
        vec![
            ("PMI_SIZE", "8"),
            ("PMI_RANK", "0"),
            ("MPI_LOCALNRANKS", local),
            ("MPI_LOCALRANKID", "0"),
        ]
    };
    let srun = |tasks, node| {
        let ids = [
            ("SLURM_PROCID", "0"),
            ("SLURM_LOCALID", "0"),
            ("SLURM_STEP_ID", "0"),
            ("SLURM_NODEID", node),
        ];
        [
            &ids[..],
            &[
                ("SLURM_STEP_TASKS_PER_NODE", tasks),
                ("SLURM_TASKS_PER_NODE", tasks),
            ],
        ]
        .concat()
    };
    for (variables, wanted) in [
        (mpich("2"), 1),
        (mpich("1"), 2),
        (srun("2", "0"), 1),
        (srun("2(x3),1", "1"), 1),
        (srun("1(x4)", "2"), 2),
    ] {
        assert_threads(launched(&variables), &program, wanted);
    }
}

/// A process that stays as the parent of its command.
const PARENT: [&str; 3] = ["timeout", "--foreground", "1h"];

/// A launcher on two CPUs, which gives these variables to its child.
fn launched(variables: &[(&str, &str)]) -> Run {
    let settings = variables
        .iter()
        .map(|(name, value)| format!("{name}={value}"));
    on_cpus(2, Blas::None)
        .args(PARENT)
        .arg("env")
        .args(settings)
}

#[test]
fn batch_systems_limit_the_budget_to_what_they_granted() {
    let program = host("guest.c", &[]);
    let here = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    let here = here.trim();
    let host_file = |name: &str, ours: u32| {
        let path = program.dir().join(name);
        let lines = format!("far 3 all.q@far UNDEFINED\n{here}.example {ours} all.q UNDEFINED\n");
        std::fs::write(&path, lines).unwrap();
        path.display().to_string()
    };
    let (one_here, two_here) = (host_file("one", 1), host_file("two", 2));
    let lsf = |ours: &str| format!("far 8 {here} {ours} ");
    for (variables, wanted) in [
        (&[("SLURM_CPUS_PER_TASK", "1")][..], 1),
        (&[("SLURM_CPUS_PER_TASK", "2")], 2),
        (&[("SLURM_CPUS_PER_TASK", "junk")], 2),
        (
            &[("SLURM_CPUS_PER_TASK", "1"), ("FMATMUL_NUM_THREADS", "2")],
            2,
        ),
        (&[("SLURM_CPUS_ON_NODE", "1")], 1),
        (&[("FLUX_JOB_SIZE", "4"), ("FLUX_JOB_NNODES", "2")], 1),
        (&[("FLUX_JOB_SIZE", "4"), ("FLUX_JOB_NNODES", "4")], 2),
        (&[("NSLOTS", "1")], 1),
        (&[("NSLOTS", "2")], 2),
        (&[("NSLOTS", "2"), ("NHOSTS", "2")], 1),
        (
            &[("NSLOTS", "4"), ("NHOSTS", "2"), ("PE_HOSTFILE", &one_here)],
            1,
        ),
        (
            &[("NSLOTS", "5"), ("NHOSTS", "2"), ("PE_HOSTFILE", &two_here)],
            2,
        ),
        (&[("LSB_DJOB_NUMPROC", "1")], 1),
        (
            &[("LSB_DJOB_NUMPROC", "1"), ("LSB_BIND_CPU_LIST", "0,1")],
            2,
        ),
        (
            &[("LSB_DJOB_NUMPROC", "9"), ("LSB_MCPU_HOSTS", &lsf("1"))],
            1,
        ),
        (
            &[("LSB_DJOB_NUMPROC", "10"), ("LSB_MCPU_HOSTS", &lsf("2"))],
            2,
        ),
    ] {
        assert_threads(launched(variables), &program, wanted);
    }
}

#[test]
fn workers_leave_openmps_place_and_keep_to_the_jobs_cpus() {
    let sources = ["host/plugin.f90", "host/binding.c"];
    let with_libomp = BUILD.program(&sources, &OPENMP);
    let gfortran = Run::new("gfortran").args(["-O2", "-fopenmp", "-D_GNU_SOURCE"]);
    let with_libgomp = Program::linked_by(
        (gfortran.args(sources.map(|source| repository("fortran-tests").join(source))))
            .arg(installed("lib/libfmatmul.a")),
    );
    let (bind, two) = (("OMP_PROC_BIND", "true"), ("FMATMUL_NUM_THREADS", "2"));
    // A place is then one CPU, on machines with hyperthreads too.
    let places = ("OMP_PLACES", "threads");
    let cpus_of_threads = |program: &Program, cpus, settings: &[_], scenario| {
        let run = on_cpus(cpus, Blas::None).args(PARENT).envs(settings);
        counts(&run.arg(program.path()).arg(scenario).profiled().0)
    };
    for program in [&with_libomp, &with_libgomp] {
        for (cpus, settings, scenario, wanted) in [
            (2, &[bind, places, two][..], "after_region", &[1, 2][..]),
            (2, &[bind, places], "after_region", &[1, 2]),
            (2, &[places, ("OMP_NUM_THREADS", "1")], "after_region", &[1]),
            (1, &[bind, places, two], "after_region", &[1, 1]),
            (1, &[bind, places], "after_region", &[1]),
            (2, &[two], "after_binding_itself", &[1, 1]),
        ] {
            let found = cpus_of_threads(program, cpus, settings, scenario);
            assert_eq!(found, wanted, "{cpus} {settings:?} {scenario}");
        }
    }
    // GNU's runtime binds the main thread as it loads. LLVM's waits, and we must not hurry it.
    let early = |program| cpus_of_threads(program, 2, &[bind, places], "before_any_region");
    assert_eq!(
        [early(&with_libgomp), early(&with_libomp)],
        [[1, 2], [2, 2]]
    );
}

#[test]
fn a_product_in_a_parallel_region_uses_its_own_thread_only() {
    let program = host("openmp_region.F90", &OPENMP);
    for blas in Blas::and_none() {
        for backend in ["auto", "blas"] {
            let run = on_cpus(2, blas).env("FMATMUL_BACKEND", backend);
            let (outcome, profile) = run.arg(program.path()).profiled();
            assert_eq!(profile.calls(), 5);
            let [inside, after] = counts(&outcome)[..] else {
                panic!("{outcome}")
            };
            assert_eq!(inside, 2, "{outcome}");
            assert!(blas != Blas::None || after == 3, "{outcome}");
        }
    }
}

#[test]
fn a_programs_own_blas_keeps_its_threads_and_is_used_only_within_the_budget() {
    let program = host("guest.c", &[]);
    for blas in [Blas::OpenBlasPthread, Blas::OpenBlasOpenMp] {
        let blas_calls = |budget, counts: &[&str]| {
            let run = program
                .run()
                .args(["own_blas", &blas.setting()])
                .args(counts);
            let profile: Profile = run
                .envs(&[("FMATMUL_BACKEND", "blas"), ("FMATMUL_NUM_THREADS", budget)])
                .passes();
            let sites = profile.sites.iter().filter(|site| site.route == "blas");
            sites.map(|site| site.calls).sum::<u64>()
        };
        assert_eq!(blas_calls("2", &["2", "1"]), 4, "{blas:?}");
        assert_eq!(blas_calls("1", &["2"]), 0, "{blas:?}");
        assert_eq!(blas_calls("1", &["1", "2", "1"]), 4, "{blas:?}");
    }
}

#[test]
fn small_products_start_no_thread_and_load_no_blas() {
    let program = host("guest.c", &[]);
    let run = program
        .run()
        .env("FMATMUL_BLAS", Blas::OpenBlasPthread.setting());
    assert_eq!(run.arg("small_products_start_nothing").passes().calls(), 32);
}

#[test]
fn environment_signals_and_affinity_stay_as_they_were() {
    let program = host("guest.c", &[]);
    for setup in crate::Setup::threaded() {
        setup.run(&program).arg("process_state").passes();
    }
}
