//! The programs of `examples/`, which check themselves, and those of `docs/interface.md`.

use crate::compiler::{FLANG, GFORTRAN, c_program};
use crate::machine::Machine;
use crate::support::{Program, Run, installed, repository, scratch};
use std::collections::BTreeSet;
use std::fs;

const EXAMPLES: [&str; 3] = ["power_iteration", "element_matrices", "half_precision"];

#[track_caller]
fn assert_runs(example: &str, run: Run) {
    for machine in Machine::ALL {
        let (outcome, profile) = machine.hosts(run.again()).profiled();
        let uses_device = example != "element_matrices";
        let used_gpu = profile.routes().contains("cublas");
        assert_eq!(used_gpu, uses_device && machine == Machine::WithGpu);
        let says_where = outcome.stdout.contains(machine.place());
        assert_eq!(says_where, uses_device, "{outcome}");
        assert_eq!(outcome.stderr, "");
    }
}

#[test]
fn fortran_examples_run() {
    for example in EXAMPLES {
        for fortran in [FLANG, GFORTRAN] {
            let source = repository(&format!("examples/{example}.f90"));
            let program = Program::linked_by(fortran.wrapped().arg("-O2").arg(source));
            assert_runs(example, program.run());
        }
    }
}

#[test]
fn c_examples_run() {
    for example in EXAMPLES {
        let source = repository(&format!("examples/{example}.c"));
        assert_runs(example, c_program("gcc", &["-std=c99"], &source).run());
    }
}

#[test]
fn rust_examples_run() {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.args(["build", "--locked", "--examples", "--message-format=json"]);
    let output = cargo.current_dir(repository("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    let messages: Vec<serde_json::Value> = messages.map(Result::unwrap).collect();
    for example in EXAMPLES {
        let built = messages.iter().find(|m| m["target"]["name"] == example);
        let program = built.expect(example)["executable"].as_str().unwrap();
        assert_runs(example, Run::new(program));
    }
}

/// The manual's programs in one language, each with the output that follows it.
fn manual(language: &str) -> Vec<(String, String)> {
    let text = fs::read_to_string(repository("docs/interface.md")).unwrap();
    let blocks = text.split("```").skip(1).step_by(2);
    let blocks: Vec<_> = blocks
        .map(|block| block.split_once('\n').unwrap())
        .collect();
    let programs = blocks.windows(2).filter(|pair| pair[0].0 == language);
    let programs = Vec::from_iter(programs.map(|pair| (pair[0].1.into(), pair[1].1.into())));
    assert!(!programs.is_empty());
    programs
}

#[test]
fn the_manuals_programs_print_what_it_says() {
    let folder = scratch();
    for (language, file) in [("fortran", "manual.f90"), ("c", "manual.c")] {
        for (code, output) in manual(language) {
            let source = folder.path().join(file);
            fs::write(&source, code).unwrap();
            let programs = match language {
                "c" => [("gcc", "-std=c99"), ("g++", "-std=c++11")]
                    .map(|(compiler, standard)| c_program(compiler, &[standard], &source)),
                _ => [FLANG, GFORTRAN].map(|f| Program::linked_by(f.wrapped().arg(&source))),
            };
            for program in programs {
                let outcome = Machine::Plain.hosts(program.run()).succeeds();
                assert_eq!(outcome.stdout, output, "{outcome}");
            }
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}

#[test]
fn every_public_procedure_has_an_example_in_the_manual() {
    let read = |file| fs::read_to_string(installed(file)).unwrap();
    let header = read("include/fmatmul.h");
    let called = header.split('(').filter_map(|before| words(before).last());
    let functions = called.filter(|name| name.starts_with("fmatmul_"));
    let module = read("share/fmatmul/fortran/src/fmatmul.F90");
    let lists = module.lines().filter_map(|l| l.strip_prefix("  public ::"));
    let generics = lists.flat_map(words).filter(|&name| name != "assignment");
    for (language, names) in [
        ("c", BTreeSet::from_iter(functions)),
        ("fortran", BTreeSet::from_iter(generics)),
    ] {
        let programs = manual(language);
        let shown = BTreeSet::from_iter(programs.iter().flat_map(|(code, _)| words(code)));
        assert!(
            names.len() >= 10 && names.is_subset(&shown),
            "{:?}",
            &names - &shown
        );
    }
}
