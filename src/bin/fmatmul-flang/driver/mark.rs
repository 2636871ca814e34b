//! Marks an object as the wrapper's, for `fmatmul check`: a MATMUL that flang inlines leaves no trace.
//!
//! flang gives every object the same file symbol. We overwrite its name with another of equal length.

use object::{File, Object, ObjectSymbol, SymbolKind};
use std::fs;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

const FLANG_NAME: &[u8; 9] = b"FIRModule";
const OUR_NAME: &[u8; 9] = b"fmatmul.f";

/// Assembly, bitcode and anything but a regular file stay as they are.
pub fn mark(output: &Path) -> io::Result<()> {
    if output == Path::new("-") || !output.is_file() {
        return Ok(());
    }
    let Some(offset) = name_offset(&fs::read(output)?) else {
        return Ok(());
    };
    let file = fs::File::options().write(true).open(output)?;
    file.write_all_at(OUR_NAME, offset as u64)
}

fn name_offset(bytes: &[u8]) -> Option<usize> {
    let object = File::parse(bytes).ok()?;
    let file = object.symbols().find(|s| s.kind() == SymbolKind::File)?;
    let name = file.name_bytes().ok().filter(|name| name == FLANG_NAME)?;
    // LLVM stores a name that ends another, as `le` ends this one, in the same bytes.
    let names = object.symbols().filter_map(|s| s.name_bytes().ok());
    let sharing = names.filter(|other| other.as_ptr_range().end == name.as_ptr_range().end);
    (sharing.count() == 1).then(|| name.as_ptr().addr() - bytes.as_ptr().addr())
}
