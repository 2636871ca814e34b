//! The CPUs that a batch system has granted. Many sites count them and do not enforce them, so the
//! affinity mask may show the whole node.

use super::environment::{count_in, text_in, variable};
use std::fs;

/// For each task of the job.
pub fn cpus_per_task() -> Option<usize> {
    count_in(c"SLURM_CPUS_PER_TASK")
}

/// For all tasks of the job on this node.
pub fn cpus_on_node() -> Option<usize> {
    count_in(c"SLURM_CPUS_ON_NODE")
        .or_else(grid_engine_slots)
        .or_else(lsf_slots)
}

fn grid_engine_slots() -> Option<usize> {
    let listed = || {
        // Each line starts with a host and its slots.
        let text = fs::read_to_string(variable(c"PE_HOSTFILE")?).ok()?;
        let words = text.lines().map(str::split_whitespace);
        let hosts = words.filter_map(|mut words| words.next().zip(words.next()));
        slots_of(&host_name()?, hosts)
    };
    let in_all = count_in(c"NSLOTS")?;
    listed().or(Some(in_all.div_ceil(count_in(c"NHOSTS").unwrap_or(1))))
}

fn lsf_slots() -> Option<usize> {
    // Hosts and their slots alternate.
    let words = text_in(c"LSB_MCPU_HOSTS").unwrap_or("").split_whitespace();
    let hosts = words.clone().step_by(2).zip(words.skip(1).step_by(2));
    let count = hosts.clone().count();
    // LSF has bound such a job, perhaps to several cores for each slot.
    if count <= 1 && variable(c"LSB_BIND_CPU_LIST").is_some() {
        return None;
    }
    let in_all = || Some(count_in(c"LSB_DJOB_NUMPROC")?.div_ceil(count.max(1)));
    slots_of(&host_name()?, hosts).or_else(in_all)
}

/// A host may be listed several times, and with or without its domain.
fn slots_of<'a>(host: &str, list: impl Iterator<Item = (&'a str, &'a str)>) -> Option<usize> {
    let is_ours = |name: &str| name.split('.').next() == host.split('.').next();
    let ours = list.filter(|(name, _)| is_ours(name));
    let slots = ours.filter_map(|(_, slots)| slots.parse().ok());
    Some(slots.fold(0, usize::saturating_add)).filter(|&slots| slots > 0)
}

fn host_name() -> Option<String> {
    let name = fs::read_to_string("/proc/sys/kernel/hostname").ok()?;
    Some(name.trim().into())
}
