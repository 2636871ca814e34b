//! `fmatmul-flang` stands in for flang and sends MATMUL, and nothing else, to the library.
//!
//! Queries and links go straight to flang, the latter with the library added. For a compile we run the
//! driver's jobs ourselves, and if a source may use MATMUL we rewrite flang's IR half way through.

mod driver;
mod ir;
mod rewrite;
#[path = "../wrapper/mod.rs"]
mod wrapper;

use driver::{FlangJobs, Scratch, libtool};
use std::ffi::OsString;
use std::io;
use std::process::ExitCode;
use wrapper::arguments::Arguments;
use wrapper::compiler::{RealCompiler, Search};
use wrapper::library;
use wrapper::module::{self, Dialect};
use wrapper::report::{conclude, fall_back, is_forbidden};
use wrapper::screen::Screen;

const FLANG: Search = Search {
    variable: "FMATMUL_FLANG",
    names: &["flang", "flang-new"],
};

const MODULE: Dialect = Dialect {
    reads_indirect_modules: true,
    symbol_prefix: "_QMfmatmul",
};

fn main() -> ExitCode {
    let words = libtool::complete(std::env::args_os().skip(1).collect());
    conclude(run(Arguments::new(words)))
}

enum Outcome {
    /// flang itself is to run these arguments.
    Delegate(Vec<OsString>),
    Finished(ExitCode),
}

fn run(arguments: Arguments) -> io::Result<ExitCode> {
    let flang = RealCompiler::find(&FLANG)?;
    if arguments.has_any(&["--version"]) {
        return flang.show_versions(arguments.given());
    }
    let arguments = &module::complete(&flang, &MODULE, arguments)?;
    match intercept(&flang, arguments) {
        Ok(Outcome::Finished(status)) => Ok(status),
        Ok(Outcome::Delegate(words)) => Err(flang.exec(&words)),
        Err(error) if is_forbidden(&error) => Err(error),
        Err(reason) => {
            if arguments.may_link() || may_compile_matmul(arguments) {
                fall_back(reason, "running plain flang")?;
            }
            Err(flang.exec(arguments.given()))
        }
    }
}

fn may_compile_matmul(arguments: &Arguments) -> bool {
    let screen = Screen::new(arguments.own());
    arguments.may_compile(|source| screen.may_use_matmul(source))
}

fn intercept(flang: &RealCompiler, arguments: &Arguments) -> io::Result<Outcome> {
    let unchanged = || Ok(Outcome::Delegate(arguments.given().to_vec()));
    let may_compile = arguments.may_compile(|_| true);
    if !may_compile && !arguments.may_link() {
        return unchanged();
    }

    let scratch = may_compile
        .then(Scratch::new)
        .transpose()
        .or_else(|error| {
            if may_compile_matmul(arguments) {
                fall_back(error, "compiling with plain flang")?;
            }
            io::Result::Ok(None)
        })?;
    let plan_of = |words: &[OsString]| FlangJobs::ask(flang, words, scratch.as_ref());
    // With no plan the command is a query or a mistake, and flang answers both best.
    let Some(mut plan) = plan_of(arguments.given())? else {
        return unchanged();
    };
    library::require_native(plan.target())?;
    let library = library::find()?;

    let mut words = arguments.given().to_vec();
    let links = arguments.may_link() && plan.links();
    if links {
        words = arguments.with_library(&library);
    }
    let Some(scratch) = scratch.as_ref().filter(|_| plan.can_be_rewritten()) else {
        return Ok(Outcome::Delegate(words));
    };
    if links {
        plan = plan_of(&words)?.ok_or_else(|| io::Error::other("flang refused the library"))?;
    }
    let verbose = arguments.has_any(&["-v"]);
    Ok(Outcome::Finished(plan.run(scratch, verbose)))
}
