//! Compiled programs on disk, one file each. Nothing here can fail: a fault only costs a compilation.
//!
//! An entry is a checksum, its whole key, and the binary. It is written under a random name and then
//! renamed, so processes need no lock. The checksum makes up for what a crash or a network file
//! system may leave of that.

use crate::host::settings::{CachePlace, variable};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::{self, DirBuilder, File, Metadata};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{self, Path, PathBuf};
use twox_hash::XxHash64;

/// Some hundreds of programs: PoCL's and NVIDIA's have up to 0.2 MiB.
const MOST_BYTES: u64 = 64 << 20;
pub const MOST_BINARY_BYTES: usize = 8 << 20;
/// What even an empty file counts for, so that their number is bounded too.
const LEAST_FILE_BYTES: u64 = 64 << 10;
/// Of entries, finished or not. No other file is ever removed.
const PREFIX: &str = "fmatmul-program-";

pub struct ProgramCache {
    folder: PathBuf,
}

impl ProgramCache {
    /// Touches no file.
    pub fn at(place: CachePlace) -> Option<Self> {
        let absolute = |name| variable(name).map(Path::new).filter(|p| p.is_absolute());
        let folder = match place {
            CachePlace::Off => return None,
            // The program may change its directory later.
            CachePlace::Folder(folder) => path::absolute(folder).ok()?,
            CachePlace::Usual => match absolute(c"XDG_CACHE_HOME") {
                Some(base) => base.join("fmatmul/opencl"),
                None => absolute(c"HOME")?.join(".cache/fmatmul/opencl"),
            },
        };
        Some(Self { folder })
    }

    pub fn path(&self, key: &str) -> PathBuf {
        // Users who share a folder then have entries of their own.
        let hash = XxHash64::oneshot(user().into(), key.as_bytes());
        self.folder.join(format!("{PREFIX}{hash:016x}"))
    }

    /// The binary that this user stored under this very key, if it is intact.
    pub fn load(&self, key: &str) -> Option<Vec<u8>> {
        // A pipe of this name must not block us.
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let mut options = File::options();
        let file = options.read(true).custom_flags(flags).open(self.path(key));
        let file = file.ok()?;
        let about = file.metadata().ok()?;
        let is_private = is_ours(&about) && about.mode() & 0o022 == 0;
        let most = (size_of::<u64>() + key.len() + 1 + MOST_BINARY_BYTES) as u64;
        (is_private && about.len() <= most).then_some(())?;
        let mut entry = Vec::new();
        file.take(most).read_to_end(&mut entry).ok()?;
        let (checksum, rest) = entry.split_first_chunk()?;
        let binary = rest.strip_prefix(key.as_bytes())?.strip_prefix(b"\0")?;
        (*checksum == XxHash64::oneshot(0, rest).to_le_bytes()).then(|| binary.into())
    }

    /// The key must hold no zero byte.
    pub fn store(&self, key: &str, binary: &[u8]) -> io::Result<()> {
        let rest = [key.as_bytes(), b"\0", binary].concat();
        let entry = [&XxHash64::oneshot(0, &rest).to_le_bytes(), &rest[..]].concat();
        if entry.len() as u64 > file_size_limit() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut folders = DirBuilder::new();
        folders.recursive(true).mode(0o700).create(&self.folder)?;
        self.trim_to(MOST_BYTES - entry.len() as u64)?;
        // Ranks on different nodes may have one process id.
        let random = RandomState::new().hash_one(0);
        let draft = self.path(key).with_extension(format!("{random:016x}"));
        let mut options = File::options();
        let mut file = (options.write(true).create_new(true).mode(0o600)).open(&draft)?;
        let written = file.write_all(&entry);
        drop(file);
        let stored = written.and_then(|()| fs::rename(&draft, self.path(key)));
        if stored.is_err() {
            let _ = fs::remove_file(&draft);
        }
        stored
    }

    /// Removes the oldest entries, and so in time the drafts of processes that were killed.
    fn trim_to(&self, most_bytes: u64) -> io::Result<()> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.folder)?.flatten() {
            let name = entry.file_name();
            if name.as_encoded_bytes().starts_with(PREFIX.as_bytes())
                && let Some(about) = entry.metadata().ok().filter(is_ours)
            {
                entries.push((
                    about.mtime(),
                    about.len().max(LEAST_FILE_BYTES),
                    entry.path(),
                ));
            }
        }
        let mut total: u64 = entries.iter().map(|&(_, bytes, _)| bytes).sum();
        let mut oldest_first = BinaryHeap::from_iter(entries.into_iter().map(Reverse));
        while total > most_bytes
            && let Some(Reverse((_, bytes, path))) = oldest_first.pop()
        {
            // Another process may have been quicker.
            let _ = fs::remove_file(path);
            total -= bytes;
        }
        Ok(())
    }
}

fn user() -> u32 {
    // SAFETY: always succeeds.
    unsafe { libc::geteuid() }
}

fn is_ours(about: &Metadata) -> bool {
    about.is_file() && about.uid() == user()
}

/// `ulimit -f`. A write beyond it would kill the program.
fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: fills the plain struct.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}
