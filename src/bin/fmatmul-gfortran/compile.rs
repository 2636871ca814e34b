//! Compiles one source in place of the front end: as usual if it has no MATMUL, else with the entry
//! points inlined.
//!
//! The compiler's own output says whether there is a MATMUL, so no include, macro or rename hides one.

use crate::assembly;
use crate::inlining::{Inlined, Inliner};
use crate::job::{FrontEnd, Products};
use crate::spans::{self, Spans};
use crate::wrapper::compiler::exit_code;
use crate::wrapper::report::fall_back;
use crate::wrapper::scratch::Scratch;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus, Stdio};

pub const BY_FLAGS: &str = "leaving small products and matrix × vector to gfortran";

/// Files in the temporary folder.
const ORDINARY_OUTPUT: &str = "ordinary.s";
const SAVED_INPUT: &str = "stdin";

pub fn compile(job: &FrontEnd) -> io::Result<ExitCode> {
    let scratch = match Scratch::new() {
        Ok(scratch) => scratch,
        Err(reason) => {
            fall_back(reason, BY_FLAGS)?;
            return Err(job.command(Products::LargeAreCalls, &job.output).exec());
        }
    };
    let compilation = Compilation {
        job,
        scratch: &scratch,
    };
    match compilation.run() {
        Ok(Built::Assembly(text)) => deliver(&text, &job.output).map(|()| ExitCode::SUCCESS),
        Ok(Built::Failure(status)) => Ok(exit_code(status)),
        // The signal ends us as soon as the folder is gone.
        Err(_) if scratch.is_interrupted() => Ok(ExitCode::FAILURE),
        Err(error) => Err(error),
    }
}

enum Built {
    Assembly(Vec<u8>),
    /// The front end has said why.
    Failure(ExitStatus),
}

/// A source may be compiled twice, but its diagnostics are shown once.
#[derive(Clone, Copy, PartialEq)]
enum Diagnostics {
    Show,
    AlreadyShown,
}

struct Compilation<'a> {
    job: &'a FrontEnd,
    scratch: &'a Scratch,
}

impl Compilation<'_> {
    fn run(&self) -> io::Result<Built> {
        let source = &self.job.source;
        if !self.job.optimises() {
            return self.ordinary(Products::AllAreCalls, Diagnostics::Show, &[]);
        }
        if source == Path::new("-") {
            let mut saved = File::create(self.scratch.path().join(SAVED_INPUT))?;
            io::copy(&mut io::stdin(), &mut saved)?;
        } else if fs::metadata(source).is_ok_and(|file| !file.is_file()) {
            let reason = "it is not a regular file";
            return self.by_flags(Products::LargeAreCalls, reason, Diagnostics::Show);
        }
        // A good guess saves a compile. A bad one costs only time.
        if fs::read(source).is_ok_and(|text| spells_matmul(&text)) {
            return self.inlined(Diagnostics::Show);
        }
        match self.ordinary(Products::AllAreCalls, Diagnostics::Show, &[])? {
            Built::Assembly(text) if self.calls_matmul(&text)? => {
                self.inlined(Diagnostics::AlreadyShown)
            }
            built => Ok(built),
        }
    }

    fn calls_matmul(&self, text: &[u8]) -> io::Result<bool> {
        if assembly::is_intermediate_code(text) {
            let file = self.scratch.path().join(ORDINARY_OUTPUT);
            return self.inliner().calls_matmul(&file);
        }
        Ok(assembly::calls_matmul(text))
    }

    fn inlined(&self, diagnostics: Diagnostics) -> io::Result<Built> {
        let spans = self.spans()?;
        if spans.is_ambiguous() {
            let reason = "no library can tell its allocatables from its pointers, unless those are CONTIGUOUS";
            return self.by_flags(Products::AsUsual, reason, diagnostics);
        }
        let front_end = |output: &Path| self.command(Products::AllAreCalls, output);
        match self.inliner().run(front_end, spans) {
            Ok(Some(inlined)) if assembly::needs_own_loops(&inlined.assembly) => {
                let reason = "gfortran passes the transpose of a component wrongly to any library";
                self.by_flags(Products::AsUsual, reason, diagnostics)
            }
            Ok(Some(Inlined { assembly, spoke })) => {
                if spoke && diagnostics == Diagnostics::Show {
                    // Only an ordinary compile has gfortran's own words, and none about our code.
                    // Its coverage notes would not match the code that we keep.
                    let extra = ["-fno-test-coverage"];
                    let shown = self.ordinary(Products::AllAreCalls, diagnostics, &extra)?;
                    if let Built::Failure(_) = shown {
                        return Ok(shown);
                    }
                }
                Ok(Built::Assembly(assembly))
            }
            Ok(None) => self.ordinary(Products::AllAreCalls, diagnostics, &[]),
            Err(reason) if spans.has_pointers() => {
                self.by_flags(Products::AsUsual, reason, diagnostics)
            }
            Err(reason) => self.by_flags(Products::LargeAreCalls, reason, diagnostics),
        }
    }

    /// If the source has an error, the compile that follows reports it.
    fn spans(&self) -> io::Result<Spans> {
        let mut command = self.command(Products::AllAreCalls, Path::new("/dev/null"))?;
        command.args(spans::DUMP_OPTIONS);
        let dump = self
            .scratch
            .run(command.stdout(Stdio::piped()).stderr(Stdio::null()))?;
        Ok(Spans::of(&String::from_utf8_lossy(&dump.stdout)))
    }

    fn by_flags(
        &self,
        products: Products,
        reason: impl Display,
        diagnostics: Diagnostics,
    ) -> io::Result<Built> {
        let built = self.ordinary(products, diagnostics, &[])?;
        // If this fails too, the fault is in the source.
        if let Built::Assembly(_) = built {
            let source = self.job.source.display();
            fall_back(format_args!("{source}: {reason}"), BY_FLAGS)?;
        }
        Ok(built)
    }

    fn ordinary(
        &self,
        products: Products,
        diagnostics: Diagnostics,
        extra: &[&str],
    ) -> io::Result<Built> {
        let output = self.scratch.path().join(ORDINARY_OUTPUT);
        let mut command = self.command(products, &output)?;
        if diagnostics == Diagnostics::AlreadyShown {
            command.arg("-w").stdout(Stdio::null());
        }
        let status = self.scratch.run(command.args(extra))?.status;
        match status.code() {
            Some(0) => Ok(Built::Assembly(fs::read(output)?)),
            Some(_) => Ok(Built::Failure(status)),
            None => Err(io::Error::other(format!("f951 failed ({status})"))),
        }
    }

    fn command(&self, products: Products, output: &Path) -> io::Result<Command> {
        let mut command = self.job.command(products, output);
        let saved_input = self.scratch.path().join(SAVED_INPUT);
        if saved_input.exists() {
            command.stdin(File::open(saved_input)?);
        }
        Ok(command)
    }

    fn inliner(&self) -> Inliner<'_> {
        Inliner {
            job: self.job,
            scratch: self.scratch,
        }
    }
}

/// Whether `matmul(` stands as a word outside `!` comments.
fn spells_matmul(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text).to_ascii_lowercase();
    let mut code = text.lines().filter_map(|line| line.split('!').next());
    code.any(|line| {
        line.match_indices("matmul").any(|(at, name)| {
            let continues_name = line[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
            !continues_name && line[at + name.len()..].trim_start().starts_with('(')
        })
    })
}

/// The driver's name for standard output is `-`.
fn deliver(text: &[u8], output: &Path) -> io::Result<()> {
    let marked = [text, assembly::MARK].concat();
    if output == Path::new("-") {
        return io::stdout().write_all(&marked);
    }
    fs::write(output, marked)
        .map_err(|error| io::Error::other(format!("cannot write {}: {error}", output.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_guess_passes_over_comments_and_longer_names() {
        assert!(spells_matmul(b"x = 1\nc = 2*MatMul (a, b)"));
        assert!(!spells_matmul(
            b"! matmul(a)\ncall my_matmul(a)\nmatmul_count(1) = 0"
        ));
    }
}
