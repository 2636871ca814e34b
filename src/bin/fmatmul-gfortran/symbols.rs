//! The symbols of an object that holds GCC's intermediate code, and a linker's verdicts on them.

use object::{Object, ObjectSection};
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// A dot and the unit's number in hexadecimal may follow.
const TABLE_SECTION: &str = ".gnu.lto_.symtab";
/// `LDPK_UNDEF` and `LDPK_WEAKUNDEF` of the linker's plugin interface.
const UNDEFINED_KINDS: [u8; 2] = [2, 3];

pub struct Symbol {
    pub name: String,
    pub is_defined: bool,
    /// With `slot`, how `lto1` finds it.
    unit: String,
    slot: u32,
}

pub fn read(object: &Path) -> io::Result<Vec<Symbol>> {
    parse(&fs::read(object)?)
        .ok_or_else(|| io::Error::other("GCC's symbol table has an unknown form"))
}

fn parse(object: &[u8]) -> Option<Vec<Symbol>> {
    let file = object::File::parse(object).ok()?;
    let (unit, mut table) = file.sections().find_map(|section| {
        let unit = section.name().ok()?.strip_prefix(TABLE_SECTION)?;
        Some((unit.strip_prefix('.').unwrap_or("0"), section.data().ok()?))
    })?;
    let mut symbols = Vec::new();
    while !table.is_empty() {
        // A name, a COMDAT group, then kind (1 byte), visibility (1), size (8) and slot (4).
        let mut parts = table.splitn(3, |&byte| byte == 0);
        let name = parts.next()?;
        let (fields, rest) = parts.nth(1)?.split_first_chunk::<14>()?;
        symbols.push(Symbol {
            name: String::from_utf8_lossy(name).into_owned(),
            is_defined: !UNDEFINED_KINDS.contains(&fields[0]),
            unit: unit.to_owned(),
            slot: u32::from_ne_bytes(*fields.last_chunk()?),
        });
        table = rest;
    }
    Some(symbols)
}

/// What a linker would tell `lto1` if nothing but `user` needed what `private` defines. `lto1` then makes
/// those symbols local, and drops each one once it is inlined. With no verdict, the user's stay as they are.
pub fn resolutions(user: &Path, private: &Path) -> io::Result<Vec<u8>> {
    let symbols = read(private)?;
    let mut text = b"2\n".to_vec();
    for (object, count) in [(user, 0), (private, symbols.len())] {
        text.extend(object.as_os_str().as_bytes());
        writeln!(text, " {count}")?;
    }
    for symbol in symbols {
        let verdict = match symbol.is_defined {
            true => "PREVAILING_DEF_IRONLY",
            false => "UNDEF",
        };
        writeln!(
            text,
            "{} {} {verdict} {}",
            symbol.slot, symbol.unit, symbol.name
        )?;
    }
    Ok(text)
}
