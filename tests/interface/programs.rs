//! The self-checking programs of `programs/`.

use crate::compiler::{FLANG, Fortran, GFORTRAN, c_program, source};
use crate::machine::Machine;
use crate::support::{Program, Run, scratch};

#[test]
fn every_procedure_is_right_in_every_type() {
    for fortran in Fortran::ALL {
        let compiler = fortran.wrapped_for_tests();
        let program = Program::linked_by(compiler.arg(source("arithmetic.F90")));
        for machine in Machine::ALL {
            let profile = machine.hosts(program.run()).passes();
            let used_gpu = profile.routes().contains("cublas");
            assert_eq!(used_gpu, machine == Machine::WithGpu, "{fortran:?}");
        }
    }
}

#[test]
fn matrices_are_values_and_nothing_leaks() {
    let heap = scratch();
    let compile = Run::new("cc").arg("-c").arg(source("heap.c"));
    compile.dir(&heap).succeeds();
    for fortran in Fortran::ALL {
        for level in ["-O0", "-O2"] {
            let inputs = [source("lifetimes.F90"), heap.path().join("heap.o")];
            let program = Program::linked_by(fortran.wrapped_for_tests().arg(level).args(inputs));
            // The mock is slow, and the compiler cannot tell it from the host.
            let uses_mock = level == "-O2" && [FLANG, GFORTRAN].contains(&fortran);
            for machine in &Machine::ALL[..1 + usize::from(uses_mock)] {
                let outcome = machine.hosts(program.run()).outcome();
                assert_eq!(outcome.stdout, "PASS\n", "{fortran:?} {level}: {outcome}");
            }
        }
    }
}

#[test]
fn errors_are_clear_and_lose_no_data() {
    for fortran in Fortran::ALL {
        let compiler = fortran.wrapped_for_tests();
        let program = Program::linked_by(compiler.arg(source("errors.F90")));
        for machine in Machine::ALL {
            machine.hosts(program.run()).outcome().assert_passed();
        }
        let small_card = Machine::WithGpu
            .hosts(program.run())
            .env("MOCK_FREE", "400");
        small_card.arg("full").outcome().assert_passed();
        for (scenario, message) in [
            ("shapes", "cannot multiply 2x3 by 2x3"),
            ("counts", "one batch has 4 matrices and another 3"),
            ("types", "one matrix is real(8) and another real(4)"),
            ("released", "a device_matrix was released, or never set"),
        ] {
            let outcome = Machine::Plain.hosts(program.run()).arg(scenario).outcome();
            let is_told = outcome
                .stderr
                .contains(&format!("fmatmul: matmul: {message}"));
            assert!(is_told && outcome.status.code() == Some(1), "{outcome}");
        }
    }
}

#[test]
fn ordinary_products_get_the_same_code_with_the_module() {
    for fortran in Fortran::ALL {
        let [with, without] = ["use fmatmul", ""].map(|line| {
            let folder = scratch();
            let compile = fortran.wrapped().arg(format!("-DUSE_MODULE={line}"));
            let compile = compile.args(["-O2", "-c"]).arg(source("ordinary.F90"));
            compile.dir(&folder).succeeds();
            let objdump = Run::new("objdump").args(["-dr", "ordinary.o"]);
            objdump.dir(&folder).succeeds().stdout
        });
        let entry = match fortran {
            Fortran::Flang(_) => "fmatmul_assign_real8",
            Fortran::Gfortran(_) => "fmatmul_gfortran_matmul_r8",
        };
        assert!(with.contains(entry), "{fortran:?}");
        assert!(with == without, "{fortran:?}");
    }
}

#[test]
fn the_flang_wrapper_writes_a_batch_straight_to_its_result() {
    for level in ["-O0", "-O2"] {
        let folder = scratch();
        let compile = FLANG.wrapped().args([level, "-c"]);
        compile.arg(source("targets.f90")).dir(&folder).succeeds();
        let object = folder.path().join("targets.o");
        let symbols = Run::new("nm").arg(&object).succeeds().stdout;
        let calls = |name| symbols.matches(&format!("U _QMfmatmulP{name}")).count();
        // Only the statement that converts keeps the function.
        assert_eq!([calls("update_"), calls("product_")], [3, 1], "{symbols}");
        assert_eq!(calls("product_33_r4"), 1);
        let program = Program::linked_by(FLANG.wrapped().arg(object));
        assert_eq!(program.run().succeeds().stdout, "PASS\n");
    }
}

#[test]
fn the_profile_names_the_users_lines() {
    let example = crate::support::repository("examples/element_matrices.f90");
    let text = std::fs::read_to_string(&example).unwrap();
    for fortran in [FLANG, GFORTRAN] {
        let program = Program::linked_by(fortran.wrapped().args(["-O1", "-g"]).arg(&example));
        let (_, profile) = program.run().profiled();
        assert_eq!(profile.calls(), 3);
        for site in profile.sites {
            assert!(site.file.ends_with("element_matrices.f90"), "{site:?}");
            let line = text.lines().nth(site.line as usize - 1).unwrap();
            assert!(line.contains("matmul"), "{site:?}");
        }
    }
}

#[test]
fn c_gets_right_numbers_and_clear_errors_in_threads_and_children() {
    let program = c_program("gcc", &[], &source("header.c"));
    for (machine, place) in Machine::ALL.into_iter().zip(["host", "gpu"]) {
        let run = machine.hosts(program.run()).arg(place);
        run.outcome().assert_passed();
    }
}
