//! From an address in the program's code to a place in its source.

use super::process::has_spare_heap;
use addr2line::gimli::{Dwarf, EndianSlice, NativeEndian, SectionId};
use object::read::elf::NativeElfFile;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, ReadCache, SymbolKind};
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

/// An executable or shared library on disk.
#[derive(PartialEq)]
pub struct Binary {
    pub path: PathBuf,
    /// Shows whether it has been rebuilt since.
    stamp: Option<(u64, i64, i64)>,
}

/// An instruction, named in a way that outlasts the unloading of its library.
pub struct Instruction {
    pub binary: Binary,
    /// From the start of the file.
    pub offset: u64,
}

/// What a binary says about an instruction.
#[derive(Default)]
pub struct SourcePlace {
    /// As `addr2line` and `objdump` count.
    pub address: Option<u64>,
    pub function: Option<String>,
    pub file_and_line: Option<(String, u32)>,
}

impl Instruction {
    /// The kernel's list has absolute paths, unlike the loader's.
    pub fn at(address: usize) -> Option<Self> {
        has_spare_heap().then_some(())?;
        let maps = BufReader::new(File::open("/proc/thread-self/maps").ok()?);
        let mut lines = maps.split(b'\n').map_while(Result::ok);
        lines.find_map(|line| Self::in_mapping(&line, address as u64))
    }

    fn in_mapping(line: &[u8], address: u64) -> Option<Self> {
        let fields: Vec<_> = line.splitn(6, |&byte| byte == b' ').collect();
        let [range, _access, offset, _device, _inode, path] = fields[..] else {
            return None;
        };
        let hexadecimal = |digits| u64::from_str_radix(digits, 16).ok();
        let (start, end) = str::from_utf8(range).ok()?.split_once('-')?;
        let range = hexadecimal(start)?..hexadecimal(end)?;
        range.contains(&address).then_some(())?;
        let path = PathBuf::from(OsStr::from_bytes(path.trim_ascii_start()));
        let stamp = fs::metadata(&path).ok().map(stamp);
        Some(Self {
            binary: Binary { path, stamp },
            offset: address - range.start + hexadecimal(str::from_utf8(offset).ok()?)?,
        })
    }
}

fn stamp(file: Metadata) -> (u64, i64, i64) {
    (file.ino(), file.mtime(), file.mtime_nsec())
}

type Elf<'a> = NativeElfFile<'a, &'a ReadCache<File>>;
type DebugInfo<'a> = addr2line::Context<EndianSlice<'a, NativeEndian>>;

impl Binary {
    /// The places of the instructions at `offsets`. Where code from a source file that `is_ours` was
    /// inlined, its caller counts. `None` if the file has changed or cannot be read.
    pub fn places(&self, offsets: &[u64], is_ours: fn(&str) -> bool) -> Option<Vec<SourcePlace>> {
        let file = File::open(&self.path).ok()?;
        (self.stamp? == stamp(file.metadata().ok()?)).then_some(())?;
        let bytes = ReadCache::new(file);
        let elf = Elf::parse(&bytes).ok()?;
        let debug_info = debug_info(&elf);
        let place = |&offset: &u64| {
            let address = address_of(&elf, offset)?;
            let described = (debug_info.as_ref()).and_then(|info| describe(info, address, is_ours));
            let mut place = described.unwrap_or_default();
            place.function = place.function.or_else(|| symbol_around(&elf, address));
            place.address = Some(address);
            Some(place)
        };
        Some(
            offsets
                .iter()
                .map(|offset| place(offset).unwrap_or_default())
                .collect(),
        )
    }
}

fn address_of(elf: &Elf, offset: u64) -> Option<u64> {
    elf.segments().find_map(|segment| {
        let (start, size) = segment.file_range();
        let inside = offset.checked_sub(start).filter(|&inside| inside < size)?;
        segment.address().checked_add(inside)
    })
}

/// `None` if it is compressed.
fn debug_info<'a>(elf: &Elf<'a>) -> Option<DebugInfo<'a>> {
    let section = |id: SectionId| {
        let bytes = match elf.section_by_name(id.name()) {
            None => &[],
            Some(section) => match section.compressed_data() {
                Ok(stored) if stored.format == object::CompressionFormat::None => stored.data,
                _ => return Err(()),
            },
        };
        Ok(EndianSlice::new(bytes, NativeEndian))
    };
    DebugInfo::from_dwarf(Dwarf::load(section).ok()?).ok()
}

fn describe(info: &DebugInfo, address: u64, is_ours: fn(&str) -> bool) -> Option<SourcePlace> {
    let mut frames = info.find_frames(address).skip_all_loads().ok()?;
    // From the innermost inlined function outwards.
    loop {
        let frame = frames.next().ok()??;
        let file_and_line = (frame.location).and_then(|at| Some((at.file?, at.line?)));
        if !file_and_line.is_some_and(|(file, _)| is_ours(file)) {
            let function = frame.function;
            return Some(SourcePlace {
                address: None,
                function: function.and_then(|name| Some(name.raw_name().ok()?.into_owned())),
                file_and_line: file_and_line.map(|(file, line)| (file.into(), line)),
            });
        }
    }
}

fn symbol_around(elf: &Elf, address: u64) -> Option<String> {
    let mut symbols = elf.symbols().chain(elf.dynamic_symbols());
    let function = symbols.find(|symbol| {
        symbol.kind() == SymbolKind::Text && address.wrapping_sub(symbol.address()) < symbol.size()
    })?;
    Some(String::from_utf8_lossy(function.name_bytes().ok()?).into_owned())
}
