//! The name of a process's JSON profile.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// Replaces `%p` and `%r`. With neither, rank 0 keeps the name and rank 3 gets `NAME.rank3.json`.
pub fn for_process(pattern: &OsStr, process: u32, rank: usize) -> PathBuf {
    let mut name = Vec::new();
    let mut rest = pattern.as_bytes();
    while let [first, after @ ..] = rest {
        rest = after;
        match (first, after.first()) {
            (b'%', Some(b'p')) => name.extend(process.to_string().bytes()),
            (b'%', Some(b'r')) => name.extend(rank.to_string().bytes()),
            _ => {
                name.push(*first);
                continue;
            }
        }
        rest = &after[1..];
    }
    let path = PathBuf::from(OsString::from_vec(name));
    if rank == 0 || path.as_os_str() != pattern || is_stream(&path) {
        return path;
    }
    let mut ending = OsString::from(format!("rank{rank}"));
    if let Some(extension) = path.extension() {
        ending.extend([".".as_ref(), extension]);
    }
    path.with_extension(ending)
}

/// Such as `/dev/stderr` or a pipe, which all ranks can write to.
fn is_stream(path: &Path) -> bool {
    let is_in = |folder: &str| path.parent() == Some(folder.as_ref());
    is_in("/dev") || is_in("/dev/fd") || path.metadata().is_ok_and(|found| !found.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rank_gets_a_name_of_its_own() {
        for (pattern, rank, name) in [
            ("p.json", 0, "p.json"),
            ("p.json", 3, "p.rank3.json"),
            ("out.d/profile", 12, "out.d/profile.rank12"),
            ("a.b.json", 1, "a.b.rank1.json"),
            ("%r/%p%p-100%", 2, "2/7777-100%"),
            ("p-%p.json", 2, "p-77.json"),
            ("/dev/stderr", 2, "/dev/stderr"),
            ("/dev/shm/p", 2, "/dev/shm/p.rank2"),
        ] {
            assert_eq!(for_process(pattern.as_ref(), 77, rank), Path::new(name));
        }
    }
}
