//! Whether the objects and archives of a link name any of the module's symbols.

use crate::wrapper::arguments::{Arguments, expand_response_files, option_values};
use memchr::memmem::Finder;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ObjectSection, ReadCache, ReadRef};
use std::collections::BTreeSet;
use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The sections that hold names, in an ordinary object and in one of GCC's for `-flto`.
const NAME_SECTIONS: [&str; 2] = [".strtab", ".gnu.lto_.symtab"];
/// How LLVM's objects for `-flto` start.
const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

pub fn mention(arguments: &Arguments, symbol_prefix: &str) -> bool {
    let prefix = Finder::new(symbol_prefix);
    let mut files = files(arguments).into_iter();
    files.any(|path| is_in_file(&path, &prefix).unwrap_or(false))
}

/// Every word that may be a file, and the archive for each `-l`. Those in the linker's own folders are left out.
fn files(arguments: &Arguments) -> BTreeSet<PathBuf> {
    let mut words = Vec::new();
    for word in expand_response_files(arguments.given()) {
        match word.as_bytes().strip_prefix(b"-Wl,") {
            Some(list) => {
                let parts = list.split(|&byte| byte == b',');
                words.extend(parts.map(|part| OsStr::from_bytes(part).into()));
            }
            None => words.push(word),
        }
    }
    let values = |option| option_values(&words, option).map(OsStr::from_bytes);
    let mut folders: Vec<_> = values("-L").map(PathBuf::from).collect();
    folders.extend(
        env::var_os("LIBRARY_PATH")
            .iter()
            .flat_map(env::split_paths),
    );
    let archives = values("-l").filter_map(|name| {
        let file = match name.as_bytes() {
            [b':', exact @ ..] => exact.to_vec(),
            short => [b"lib", short, b".a"].concat(),
        };
        let mut paths = folders.iter().map(|f| f.join(OsStr::from_bytes(&file)));
        paths.find(|path| path.is_file())
    });
    let is_input = |word: &&OsStr| values("-o").all(|output| output != *word);
    let named = words.iter().map(AsRef::as_ref).filter(is_input);
    named.map(PathBuf::from).chain(archives).collect()
}

/// Only tables of names are read, however large the code and its debug information.
fn is_in_file(path: &Path, prefix: &Finder) -> Option<bool> {
    let open = |path: &Path| {
        path.is_file()
            .then(|| File::open(path).ok().map(ReadCache::new))?
    };
    let file = open(path)?;
    let Ok(archive) = ArchiveFile::parse(&file) else {
        return is_in_object(&file, prefix);
    };
    let mut members = archive.members().map_while(Result::ok);
    Some(members.any(|member| {
        let (start, size) = member.file_range();
        let found = match member.is_thin() {
            true => open(&path.with_file_name(OsStr::from_bytes(member.name())))
                .and_then(|file| is_in_object(&file, prefix)),
            false => is_in_object(file.range(start, size), prefix),
        };
        found.unwrap_or(false)
    }))
}

fn is_in_object<'a>(data: impl ReadRef<'a>, prefix: &Finder) -> Option<bool> {
    let has_prefix = |bytes: &[u8]| prefix.find(bytes).is_some();
    if data.read_bytes_at(0, BITCODE_MAGIC.len() as u64).ok()? == BITCODE_MAGIC {
        return data.read_bytes_at(0, data.len().ok()?).ok().map(has_prefix);
    }
    let object = object::File::parse(data).ok()?;
    let holds_names = |name: &str| NAME_SECTIONS.iter().any(|start| name.starts_with(start));
    let mut tables = object
        .sections()
        .filter(|s| s.name().is_ok_and(holds_names));
    let is_object = object.kind() == ObjectKind::Relocatable;
    Some(is_object && tables.any(|table| table.data().is_ok_and(has_prefix)))
}
