//! Runs one job. A Fortran compile goes in two halves, with the rewrite between them.

use super::Scratch;
use super::job::Job;
use crate::ir::with_exact_constants;
use crate::rewrite::{Compiler, Vectors, ordered, rewrite, workshare};
use crate::wrapper::report::{fall_back, is_on};
use crate::wrapper::screen::Screen;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Output, Stdio};

pub fn compile(job: &Job, version: Option<u32>, scratch: &Scratch) -> io::Result<ExitStatus> {
    let run_plain = |mut command: Command| Ok(scratch.run(&mut command)?.status);
    let Some(source) = job.fortran_source() else {
        return run_plain(job.command());
    };
    if !Screen::new(job.words()).may_use_matmul(source) {
        return run_plain(job.command());
    }

    // The source may have to be read twice.
    let saved_input = scratch.path().join("stdin");
    let reads_stdin = source == Path::new("-");
    if reads_stdin {
        io::copy(&mut io::stdin(), &mut File::create(&saved_input)?)?;
    }
    let with_input = |job: &Job| -> io::Result<Command> {
        let mut command = job.command();
        if reads_stdin {
            command.stdin(File::open(&saved_input)?);
        }
        Ok(command)
    };

    let attempt = || {
        if !reads_stdin && !source.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let compiler = Compiler {
            version: version.ok_or_else(|| io::Error::other("flang's version is unknown"))?,
            optimises: job.joined_value("-O").is_some_and(|level| level != b"0"),
            vectors: vectors(job),
        };
        let hlfir = scratch.path().join("hlfir");
        let first = run_captured(with_input(&job.emitting_hlfir(&hlfir))?, scratch)?;
        let (module, notes) = rewritten(job, compiler, &hlfir, scratch)?;
        let Some(module) = module else {
            return Ok((None, notes));
        };
        let second = run_captured(second_half(job, source, &module, scratch)?, scratch)?;
        Ok((Some([first, second]), notes))
    };

    match attempt() {
        Ok((halves, notes)) => {
            if is_on("FMATMUL_EXPLAIN") {
                for note in notes {
                    let _ = writeln!(io::stderr(), "fmatmul: note: {note}");
                }
            }
            let Some(halves) = halves else {
                return run_plain(with_input(job)?);
            };
            for half in &halves {
                io::stdout().write_all(&half.stdout)?;
                let _ = io::stderr().write_all(&half.stderr);
            }
            io::stdout().flush()?;
            Ok(halves[1].status)
        }
        Err(reason) => {
            let status = run_plain(with_input(job)?)?;
            // If plain flang fails too, the fault is in the source and flang has said so.
            if status.success() {
                let source = source.display();
                fall_back(reason, format_args!("compiling {source} with plain flang"))?;
            }
            Ok(status)
        }
    }
}

fn vectors(job: &Job) -> Vectors {
    let [triple, cpu] = ["-triple", "-target-cpu"].map(|x| job.values(x).pop().unwrap_or_default());
    let bits = job.joined_value("-mprefer-vector-width=");
    let bits = bits.and_then(|bits| str::from_utf8(bits).ok()?.parse().ok());
    Vectors::of(triple, cpu, &job.values("-target-feature")).at_most(bits.unwrap_or(usize::MAX))
}

/// The new module, unless flang's own will do, and a note on each product.
fn rewritten(
    job: &Job,
    compiler: Compiler,
    hlfir: &Path,
    scratch: &Scratch,
) -> io::Result<(Option<String>, Vec<String>)> {
    let original = with_exact_constants(&fs::read_to_string(hlfir)?).map_err(io::Error::other)?;
    let split = workshare::split(&original).map_err(io::Error::other)?;
    let lowered = ordered::lower_early(&split, || {
        // Without this step the code is still right, only slower for small products.
        fs::write(hlfir, &split).ok()?;
        let output = run_captured(job.lowering_foralls(hlfir), scratch).ok()?;
        with_exact_constants(str::from_utf8(&output.stdout).ok()?).ok()
    });
    let lowered = lowered.map_err(io::Error::other)?;
    let text = lowered.as_ref().unwrap_or(&split);
    let new = rewrite(text, compiler).map_err(io::Error::other)?;
    let differs = |a: &str, b: &str| !a.lines().eq(b.lines());
    let is_changed = differs(&original, &split) || differs(text, &new.module);
    Ok((is_changed.then_some(new.module), new.notes))
}

/// Holds the diagnostics back, since a fallback to plain flang would repeat them.
fn run_captured(mut command: Command, scratch: &Scratch) -> io::Result<Output> {
    let output = scratch.run(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    if output.status.success() {
        return Ok(output);
    }
    let messages = String::from_utf8_lossy(&output.stderr);
    let error = messages.lines().find_map(|line| line.split_once("error: "));
    let reason = error.map_or_else(|| output.status.to_string(), |(_, text)| text.to_owned());
    Err(io::Error::other(format!(
        "the route through HLFIR failed ({reason:.200})"
    )))
}

fn second_half(job: &Job, source: &Path, hlfir: &str, scratch: &Scratch) -> io::Result<Command> {
    let folder = scratch.path().join("rewritten");
    let name = source.file_name().unwrap_or_default();
    fs::create_dir_all(&folder)?;
    fs::write(folder.join(name), hlfir)?;
    if job.joined_value("-debug-info-kind=").is_none() {
        return Ok(job.reading_hlfir(&folder.join(name)).command());
    }
    // flang names the debug information's compile unit after its input. Reaching the folder through
    // a descriptor keeps the random temporary path out of the object, so builds stay reproducible.
    let stable_path = Path::new("/proc/self/fd/0").join(name);
    let mut command = job.reading_hlfir(&stable_path).command();
    command.stdin(File::open(folder)?);
    Ok(command)
}
