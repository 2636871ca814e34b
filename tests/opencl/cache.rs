//! The program cache. The mock counts its compilations, and aborts if it is given a binary that is
//! damaged or was built for something else.

use crate::rig::{Seen, on_mock};
use crate::support::{Run, scratch};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::UNIX_EPOCH;

fn cached_in(folder: impl AsRef<Path>) -> Run {
    on_mock("host repeat 40 30 20 2").env("FMATMUL_OPENCL_CACHE", folder.as_ref())
}

#[track_caller]
fn compilations(run: Run) -> u64 {
    Seen::of(run).silent().all_on_device().mock("compilations")
}

fn files(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

fn only_file(folder: impl AsRef<Path>) -> PathBuf {
    let [file] = files(folder).try_into().unwrap();
    file
}

#[test]
fn it_lies_where_the_settings_say_and_is_private() {
    for (name, value, place) in [
        ("XDG_CACHE_HOME", "/base", Some("base/fmatmul/opencl")),
        ("XDG_CACHE_HOME", "relative", Some(".cache/fmatmul/opencl")),
        (
            "FMATMUL_OPENCL_CACHE",
            "my own/folder",
            Some("my own/folder"),
        ),
        ("FMATMUL_OPENCL_CACHE", "off", None),
    ] {
        let home = scratch();
        let value = value
            .strip_prefix('/')
            .map_or(value.into(), |inside| home.path().join(inside));
        let run = || {
            cached_in("")
                .env("HOME", home.path())
                .dir(&home)
                .env(name, &value)
        };
        assert_eq!(
            [compilations(run()), compilations(run())],
            [1, place.is_none().into()]
        );
        let Some(place) = place.map(|place| home.path().join(place)) else {
            assert!(files(&home).is_empty());
            continue;
        };
        let modes = [only_file(&place), place].map(|path| path.metadata().unwrap().mode() & 0o777);
        assert_eq!(modes, [0o600, 0o700]);
    }
}

#[test]
fn the_key_covers_the_device_the_driver_the_options_and_the_source() {
    let cache = scratch();
    assert_eq!(compilations(cached_in(&cache)), 1);
    let source = include_str!("../../src/backend/device/opencl/gemm.cl");
    assert!(String::from_utf8_lossy(&fs::read(only_file(&cache)).unwrap()).contains(source));
    for (name, value) in [
        ("MOCK_DEVICES", "Other"),
        ("MOCK_DRIVER", "2.0"),
        ("FMATMUL_OPENCL_TILES", "real8:32x16x4/4x4"),
        ("AMD_OCL_BUILD_OPTIONS_APPEND", "-cl-fast-relaxed-math"),
    ] {
        assert_eq!(
            [(); 2].map(|()| compilations(cached_in(&cache).env(name, value))),
            [1, 0],
            "{name}"
        );
    }
    assert_eq!(compilations(cached_in(&cache)), 0);
}

#[test]
fn a_damaged_stale_or_foreign_entry_is_replaced() {
    let [cache, other] = [(); 2].map(|()| scratch());
    compilations(cached_in(&cache));
    compilations(cached_in(&other).env("MOCK_DRIVER", "2.0"));
    let (entry, aside) = (only_file(&cache), other.path().join("aside"));
    let (sound, stale) = (
        fs::read(&entry).unwrap(),
        fs::read(only_file(&other)).unwrap(),
    );
    let is_replaced = || assert_eq!([(); 2].map(|()| compilations(cached_in(&cache))), [1, 0]);
    let truncated = [0, 5, sound.len() / 2, sound.len() - 1].map(|length| sound[..length].to_vec());
    let flipped = [0, 20, sound.len() - 500]
        .map(|at| [&sound[..at], &[!sound[at]], &sound[at + 1..]].concat());
    for contents in truncated
        .into_iter()
        .chain(flipped)
        .chain([stale, sound.repeat(2)])
    {
        fs::write(&entry, contents).unwrap();
        is_replaced();
    }
    fs::set_permissions(&entry, Permissions::from_mode(0o666)).unwrap();
    is_replaced();
    File::options()
        .write(true)
        .open(&entry)
        .unwrap()
        .set_len(1 << 40)
        .unwrap();
    is_replaced();
    fs::rename(&entry, &aside).unwrap();
    symlink(&aside, &entry).unwrap();
    is_replaced();
    fs::remove_file(&entry).unwrap();
    Run::new("mkfifo").arg(&entry).succeeds();
    is_replaced();
    assert_eq!(
        compilations(cached_in(&cache).env("MOCK_FAIL", "clCreateProgramWithBinary")),
        1
    );
    assert_eq!(files(&cache), [entry]);
}

#[test]
fn a_folder_that_takes_no_entry_costs_only_time() {
    let cache = scratch();
    // Not even root can write to these.
    for folder in ["/proc/self/fd", "/dev/null/below"] {
        assert_eq!(compilations(cached_in(folder)), 1);
    }
    for (name, value) in [
        ("MOCK_FAIL", "clGetProgramInfo"),
        ("MOCK_DISK", "full"),
        ("MOCK_DISK", "limited"),
    ] {
        let preloaded = cached_in(&cache).env("LD_PRELOAD", "libOpenCL.so.1");
        assert_eq!(compilations(preloaded.env(name, value)), 1);
        assert!(files(&cache).is_empty(), "{value}");
    }
}

#[test]
fn many_ranks_can_start_at_once() {
    let home = scratch();
    let cache = home.path().join("not/yet/there");
    thread::scope(|scope| {
        (0..100).for_each(|_| drop(scope.spawn(|| compilations(cached_in(&cache)))))
    });
    only_file(&cache);
    assert_eq!(compilations(cached_in(&cache)), 0);
}

#[test]
fn the_oldest_entries_make_room_and_other_files_stay() {
    let cache = scratch();
    let names = ["notes", "fmatmul-program-old.draft", "fmatmul-program-new"];
    let [notes, old, new] = names.map(|name| cache.path().join(name));
    for path in [&notes, &old, &new] {
        let file = File::create(path).unwrap();
        file.set_len(32 << 20).unwrap();
        if *path != new {
            file.set_modified(UNIX_EPOCH).unwrap();
        }
    }
    assert_eq!([(); 2].map(|()| compilations(cached_in(&cache))), [1, 0]);
    assert_eq!(
        [notes, old, new].map(|path| path.exists()),
        [true, false, true]
    );
}
