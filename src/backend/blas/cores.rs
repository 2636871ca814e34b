//! Cores, as opposed to hardware threads. MKL starts one thread for each core.

use crate::host::cpus::CpuSet;
use crate::host::once::Once;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// The cores that the first thread to ask could run on.
pub fn allowed_cores() -> usize {
    static CORES: Once<usize> = Once::new();
    *CORES.get_or_init(|| {
        cores_among(
            &CpuSet::of_this_thread(),
            "/sys/devices/system/cpu".as_ref(),
        )
    })
}

/// A CPU whose siblings Linux does not tell counts as a core.
fn cores_among(cpus: &CpuSet, sysfs: &Path) -> usize {
    let is_member = |&cpu: &usize| {
        let mut alone = CpuSet::default();
        alone.insert(cpu);
        cpus.includes(&alone)
    };
    let core = |cpu| {
        let siblings = sysfs.join(format!("cpu{cpu}/topology/thread_siblings_list"));
        fs::read(siblings).map_err(|_| cpu)
    };
    let members = (0..).filter(is_member).take(cpus.count());
    BTreeSet::from_iter(members.map(core)).len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn siblings_count_once() {
        let sysfs = tempfile::tempdir().unwrap();
        for (cpu, siblings) in ["0,2", "1,3", "0,2", "1,3"].into_iter().enumerate() {
            let folder = sysfs.path().join(format!("cpu{cpu}/topology"));
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("thread_siblings_list"), siblings).unwrap();
        }
        for (allowed, cores) in [
            (&[0, 1, 2, 3][..], 2),
            (&[0, 1], 2),
            (&[1, 3], 1),
            (&[0, 8, 9], 3),
        ] {
            let mut cpus = CpuSet::default();
            allowed.iter().for_each(|&cpu| cpus.insert(cpu));
            assert_eq!(cores_among(&cpus, sysfs.path()), cores, "{allowed:?}");
        }
    }
}
