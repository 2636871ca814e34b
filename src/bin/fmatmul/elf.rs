//! Reads what one ELF file holds of MATMUL, and what it leaves to others.

use crate::calls::calls_entry_point;
use crate::names::{Compiler, EntryPoint, Implementation, entry_point_of, is_library_internal};
use crate::sources::Sources;
use object::{File, Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable};
use object::{ReadRef, RelocationTarget, SymbolIndex, SymbolKind};
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// Text of each MATMUL that survives `strip`. The library repeats the runtimes' messages, so it comes first.
const MATMUL_TEXTS: [(Implementation, &str); 3] = [
    (Implementation::Fmatmul, "FMATMUL_BACKEND"),
    (
        Implementation::Runtime(Compiler::Flang),
        "MATMUL: unacceptable operand shapes",
    ),
    (
        Implementation::Runtime(Compiler::Gfortran),
        "/generated/matmul_",
    ),
];
/// How the names in each runtime start, and the name of one of its settings, which survives `strip`.
const RUNTIME_TRACES: [(Compiler, &str, &str); 2] = [
    (Compiler::Flang, "_FortranA", "FORT_FMT_RECL"),
    (Compiler::Gfortran, "_gfortran_", "GFORTRAN_STDIN_UNIT"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Object,
    Program,
    SharedLibrary,
}

/// An entry point that a file leaves to the linker or the dynamic loader.
pub struct Import {
    pub name: String,
    pub entry: EntryPoint,
    /// It asks for another symbol version than the library has.
    pub is_too_old: bool,
}

pub struct Binary {
    pub path: PathBuf,
    pub role: Role,
    /// Whose runtime it holds or calls, for any purpose.
    pub compiler: Option<Compiler>,
    pub holds: Option<Implementation>,
    /// Whether its own code calls what it holds; `None` if it is stripped.
    pub calls_own: Option<bool>,
    pub imports: Vec<Import>,
    pub exports: Vec<String>,
    pub sources: Sources,
}

impl Binary {
    pub fn read(path: &Path) -> io::Result<Self> {
        let failure =
            |reason: &dyn Display| io::Error::other(format!("{}: {reason}", path.display()));
        if !path.metadata().map_err(|error| failure(&error))?.is_file() {
            return Err(failure(&"not a regular file"));
        }
        // Only the sections that we ask for are read, however large the debug information.
        let cache = object::ReadCache::new(std::fs::File::open(path).map_err(|e| failure(&e))?);
        let not_elf = || failure(&"not an ELF executable, shared library or object");
        let file = File::parse(&cache).map_err(|_| not_elf())?;
        let role = match file.kind() {
            ObjectKind::Relocatable => Role::Object,
            ObjectKind::Dynamic
                if file.section_by_name(".interp").is_none() && file.entry() == 0 =>
            {
                Role::SharedLibrary
            }
            ObjectKind::Executable | ObjectKind::Dynamic => Role::Program,
            _ => return Err(not_elf()),
        };
        let holds = implementation(&file);
        let is_stripped = file.symbol_table().is_none();
        let exported = file.dynamic_symbols().filter(ObjectSymbol::is_definition);
        Ok(Self {
            path: path.to_owned(),
            role,
            compiler: compiler(&file),
            holds,
            calls_own: (!is_stripped).then(|| holds.is_some() && calls_entry_point(&file)),
            imports: imports(&file),
            exports: exported
                .filter_map(|symbol| Some(entry(&symbol)?.0))
                .collect(),
            sources: Sources::of(&file),
        })
    }
}

fn entry<'a>(symbol: &impl ObjectSymbol<'a>) -> Option<(String, EntryPoint)> {
    let name = symbol.name().ok()?;
    let entry = entry_point_of(name)?;
    let may_be_code = symbol.kind() == SymbolKind::Text || symbol.is_undefined();
    may_be_code.then(|| (name.to_owned(), entry))
}

fn has_text<'a>(file: &File<'a, impl ReadRef<'a>>, text: &str) -> bool {
    let constants = file.section_by_name(".rodata").and_then(|s| s.data().ok());
    let mut windows = constants.unwrap_or_default().windows(text.len());
    windows.any(|window| window[0] == text.as_bytes()[0] && window == text.as_bytes())
}

fn implementation<'a>(file: &File<'a, impl ReadRef<'a>>) -> Option<Implementation> {
    let symbols = file.symbols().chain(file.dynamic_symbols());
    let defined = symbols.filter(ObjectSymbol::is_definition);
    let entries: Vec<_> = defined
        .filter_map(|s| Some((entry(&s)?.1.origin, s.is_global())))
        .collect();
    let mut names = file.symbols().filter_map(|symbol| symbol.name().ok());
    // `--gc-sections` may have dropped the entry points with names of our own.
    if entries.contains(&(Implementation::Fmatmul, true))
        || (!entries.is_empty() && names.any(is_library_internal))
    {
        return Some(Implementation::Fmatmul);
    }
    if entries.is_empty() && file.symbol_table().is_some() {
        return None;
    }
    let by_text = MATMUL_TEXTS.iter().find(|(_, text)| has_text(file, text));
    // A local name proves nothing: `fmatmul-gfortran` puts one in the user's objects.
    let by_name = entries.iter().find(|&&(_, is_global)| is_global);
    by_text
        .map(|found| found.0)
        .or(by_name.map(|found| found.0))
}

fn compiler<'a>(file: &File<'a, impl ReadRef<'a>>) -> Option<Compiler> {
    let is_used = |start: &str, text: &str| {
        // The library has weak references into both runtimes.
        let symbols = file.symbols().chain(file.dynamic_symbols());
        let mut names = symbols
            .filter(|s| !s.is_weak())
            .filter_map(|s| s.name().ok());
        names.any(|name| name.starts_with(start) && entry_point_of(name).is_none())
            || (file.symbol_table().is_none() && has_text(file, text))
    };
    let mut traces = RUNTIME_TRACES.into_iter();
    traces.find_map(|(compiler, start, text)| is_used(start, text).then_some(compiler))
}

fn imports<'a>(file: &File<'a, impl ReadRef<'a>>) -> Vec<Import> {
    let import = |(name, entry): (String, EntryPoint), version: Option<&[u8]>| Import {
        name,
        entry,
        is_too_old: version
            .zip(entry.version)
            .is_some_and(|(wanted, ours)| wanted != ours.as_bytes()),
    };
    if file.kind() == ObjectKind::Relocatable {
        let undefined = file.symbols().filter(ObjectSymbol::is_undefined);
        return undefined
            .filter_map(|symbol| Some(import(entry(&symbol)?, None)))
            .collect();
    }
    // By relocations, because a shared library calls even its own exports through the loader.
    let relocations = file.dynamic_relocations().into_iter().flatten();
    let imports = relocations.filter_map(|(_, relocation)| {
        let RelocationTarget::Symbol(index) = relocation.target() else {
            return None;
        };
        let symbol = file.dynamic_symbol_table()?.symbol_by_index(index).ok()?;
        Some(import(entry(&symbol)?, symbol_version(file, index)))
    });
    imports.collect()
}

fn symbol_version<'a>(file: &File<'a, impl ReadRef<'a>>, index: SymbolIndex) -> Option<&'a [u8]> {
    let File::Elf64(elf) = file else {
        return None;
    };
    let versions = elf
        .elf_section_table()
        .versions(elf.endian(), elf.data())
        .ok()??;
    let version = versions
        .version(versions.version_index(elf.endian(), index).index())
        .ok()??;
    Some(version.name())
}
