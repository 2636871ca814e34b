//! `fmatmul check`: says where a file's MATMUL goes, and what to change.

use crate::elf::{Binary, Role};
use crate::names::{Compiler, Implementation};
use crate::sources::PlainSource;
use crate::survey::{Destination, Survey};
use std::io;
use std::path::Path;

/// How many files built without a wrapper are named.
const NAMED_SOURCES: usize = 8;

/// From best to worst. The worst of all files gives the exit status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Active,
    Unknown,
    Inactive,
}

impl Status {
    pub fn code(self) -> u8 {
        match self {
            Self::Active => 0,
            Self::Inactive => 1,
            Self::Unknown => 2,
        }
    }
}

pub struct Verdict {
    pub status: Status,
    pub text: String,
}

impl Verdict {
    fn on(file: &Binary, (status, text): (Status, String)) -> Self {
        let text = format!("{}: {text}", file.path.display());
        Self { status, text }
    }
}

/// At least one verdict. A program gets some for each of its shared libraries that calls a MATMUL.
pub fn check(path: &Path) -> io::Result<Vec<Verdict>> {
    let file = Binary::read(path)?;
    if file.role == Role::Object {
        return Ok(vec![Verdict::on(&file, of_object(&file))]);
    }
    let survey = Survey::of(file)?;
    let mut verdicts = Vec::new();
    for file in &survey.0 {
        let calls = survey.destinations(file).into_iter().map(of_destination);
        let all = calls.chain(of_partly_wrapped(file));
        verdicts.extend(all.map(|verdict| Verdict::on(file, verdict)));
    }
    if survey
        .0
        .iter()
        .all(|file| survey.destinations(file).is_empty())
    {
        verdicts.insert(0, Verdict::on(&survey.0[0], of_no_calls(&survey)));
    }
    Ok(verdicts)
}

pub fn of_destination(destination: Destination) -> (Status, String) {
    let (status, place, advice) = match destination {
        Destination::Fmatmul => return (Status::Active, "MATMUL goes to fmatmul.".into()),
        Destination::SharedRuntime(compiler) => (
            Status::Inactive,
            compiler.runtime(),
            format!(
                "Start the program with `fmatmul run`, or rebuild with FC={} to reach inlined products too.",
                compiler.wrapper()
            ),
        ),
        Destination::StaticRuntime(compiler) => (
            Status::Inactive,
            compiler.runtime(),
            format!(
                "That is linked statically, so `fmatmul run` and LD_PRELOAD have no effect, nor has -lfmatmul \
                 before the objects. Rebuild with FC={}, or add fmatmul.o to the link line.",
                compiler.wrapper()
            ),
        ),
        Destination::OldLibgfortran => (
            Status::Inactive,
            "the libgfortran of gfortran 7 or older",
            "fmatmul needs gfortran 8 or later. Rebuild with FC=fmatmul-gfortran.".into(),
        ),
        Destination::Unresolved => (
            Status::Inactive,
            "a shared library that the loader cannot find",
            "Add the folder of libfmatmul.so, or of the compiler's runtime, to LD_LIBRARY_PATH."
                .into(),
        ),
        Destination::Hidden => {
            let text = "fmatmul is linked in, but without symbols its callers cannot be found.\n\
                        Check the program before it is stripped, or run it with FMATMUL_VERBOSE=1.";
            return (Status::Unknown, text.into());
        }
    };
    (status, format!("MATMUL goes to {place}.\n{advice}"))
}

pub fn of_no_calls(survey: &Survey) -> (Status, String) {
    let holds_library = |file: &Binary| file.holds == Some(Implementation::Fmatmul);
    let detail = match survey.0.iter().any(holds_library) {
        true => " fmatmul is linked in, but nothing calls it.",
        false => "",
    };
    let runtime = survey
        .compiler()
        .map_or("a Fortran runtime", Compiler::runtime);
    let advice = match survey.compiler() {
        _ if survey.0[0].sources.any_wrapped => {
            "The wrapper keeps tiny products of constant shape inline.".into()
        }
        Some(compiler) => format!(
            "{} If the program uses MATMUL, rebuild all of it with FC={}.",
            compiler.inlines(),
            compiler.wrapper()
        ),
        None => "It shows no trace of gfortran or flang. Check the modules or programs that it loads later.".into(),
    };
    let text = format!("MATMUL goes to neither fmatmul nor {runtime}.{detail}\n{advice}");
    (Status::Inactive, text)
}

/// Inlined loops leave no trace, so whether such files hold a MATMUL is unknown.
fn of_partly_wrapped(file: &Binary) -> Option<(Status, String)> {
    let plain = file.sources.plain.iter();
    let plain: Vec<_> = plain.filter(|source| source.may_inline).collect();
    let compiler = plain.first().filter(|_| file.sources.any_wrapped)?.compiler;
    let names: Vec<_> = plain.iter().filter_map(|s| s.name.as_deref()).collect();
    let which = match &names[..names.len().min(NAMED_SOURCES)] {
        [] => "; `fmatmul check` on the objects tells which".into(),
        some if some.len() < plain.len() => format!(": {} and others", some.join(", ")),
        all => format!(": {}", all.join(", ")),
    };
    let files = match plain.len() {
        1 => "1 Fortran file was".into(),
        count => format!("{count} Fortran files were"),
    };
    let text = format!(
        "{files} built without the wrapper{which}.\n{}",
        rebuild(compiler)
    );
    Some((Status::Unknown, text))
}

fn of_object(file: &Binary) -> (Status, String) {
    let mut origins = file.imports.iter().map(|import| import.entry.origin);
    let is_wrapped = file.sources.any_wrapped;
    if origins.any(|origin| is_wrapped || origin == Implementation::Fmatmul) {
        return of_destination(Destination::Fmatmul);
    }
    let text = match file.sources.plain.first() {
        _ if is_wrapped => "built with the wrapper; it leaves no MATMUL to a library.",
        None => "not an object from gfortran or flang, or stripped of its file name.",
        Some(PlainSource {
            may_inline: false, ..
        }) => "built without the wrapper, by a flang that needs only the library on the link line.",
        Some(source) => {
            let text = format!("built without the wrapper.\n{}", rebuild(source.compiler));
            return (Status::Inactive, text);
        }
    };
    (Status::Active, text.into())
}

fn rebuild(compiler: Compiler) -> String {
    let (inlines, wrapper) = (compiler.inlines(), compiler.wrapper());
    format!("{inlines} Rebuild every file that uses MATMUL with FC={wrapper}.")
}
