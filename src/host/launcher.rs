//! What the launcher of a parallel job tells each rank.

use super::cpus::CpuSet;
use super::environment::{count_in, largest_count_in, number_in};
use super::process::stat_field;
use std::ffi::CStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::process::parent_id;

/// The rank in the whole job. MPI's own launchers come first, since they run inside the others.
const RANKS: [&CStr; 8] = [
    c"OMPI_COMM_WORLD_RANK",
    c"MV2_COMM_WORLD_RANK",
    c"PMI_RANK",
    c"PMIX_RANK",
    c"PALS_RANKID",
    c"ALPS_APP_PE",
    c"FLUX_TASK_RANK",
    c"SLURM_PROCID",
];

/// The number of ranks on this node, from Open MPI, MPICH and Intel MPI, MVAPICH, and Cray's two.
const MPI_LOCAL_COUNTS: [&CStr; 5] = [
    c"OMPI_COMM_WORLD_LOCAL_SIZE",
    c"MPI_LOCALNRANKS",
    c"MV2_COMM_WORLD_LOCAL_SIZE",
    c"PMI_LOCAL_SIZE",
    c"PALS_LOCAL_SIZE",
];

/// This process's MPI rank, if a launcher started it.
pub fn rank() -> Option<usize> {
    RANKS.into_iter().find_map(number_in)
}

/// The ranks of this job on this node.
pub struct LocalRanks {
    pub count: usize,
    /// A variable that the ranks have, and their launcher does not.
    mark: &'static CStr,
}

impl LocalRanks {
    pub fn of_this_job() -> Option<Self> {
        let counted_in = |mark| {
            let count = largest_count_in(mark)?;
            Some(Self { count, mark })
        };
        MPI_LOCAL_COUNTS
            .into_iter()
            .find_map(counted_in)
            .or_else(Self::under_flux)
            .or_else(|| counted_in(c"SLURM_STEP_TASKS_PER_NODE"))
    }

    /// Flux gives no count for the node, so this takes the tasks to be spread evenly.
    fn under_flux() -> Option<Self> {
        let mark = c"FLUX_JOB_SIZE";
        let even = count_in(mark)?.div_ceil(count_in(c"FLUX_JOB_NNODES").unwrap_or(1));
        let before_us = number_in(c"FLUX_TASK_LOCAL_ID").unwrap_or(0);
        let count = even.max(before_us.saturating_add(1));
        Some(Self { count, mark })
    }

    /// The CPUs that the launcher divides among the ranks: those that it has itself. Scripts and
    /// tools may stand between it and us, and they are bound as we are.
    pub fn launchers_cpus(&self) -> usize {
        CpuSet::of_process(first_without(self.mark, parent_id())).count()
    }
}

/// A process, or the nearest of its ancestors that did not start with this variable.
fn first_without(name: &CStr, mut process: u32) -> u32 {
    while has_variable(process, name)
        && let Some(parent) = parent_of(process)
    {
        process = parent;
    }
    process
}

/// False too for another user's process, such as Slurm's daemon.
fn has_variable(process: u32, name: &CStr) -> bool {
    File::open(format!("/proc/{process}/environ")).is_ok_and(|file| {
        let mut entries = BufReader::new(file).split(0).map_while(Result::ok);
        entries.any(|entry| entry.split(|&byte| byte == b'=').next() == Some(name.to_bytes()))
    })
}

fn parent_of(process: u32) -> Option<u32> {
    /// Its number in proc(5).
    const PARENT_FIELD: usize = 4;
    let stat = fs::read(format!("/proc/{process}/stat")).ok()?;
    let parent = stat_field(&stat, PARENT_FIELD)?;
    u32::try_from(parent).ok().filter(|&parent| parent != 0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::{self, Command, Stdio};

    #[test]
    fn the_launcher_is_found_behind_a_ranks_scripts() {
        // The inner shell prints its id and waits for the end of its input.
        let mut rank = Command::new("sh")
            .args(["-c", "sh -c 'echo $$; read line'; true"])
            .env("TEST_LOCAL_RANKS", "2")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(rank.stdout.take().unwrap()).lines();
        let script = lines.next().unwrap().unwrap().parse().unwrap();
        assert_eq!(parent_of(script), Some(rank.id()));
        assert_eq!(first_without(c"TEST_LOCAL_RANKS", script), process::id());
        assert_eq!(first_without(c"TEST_LOCAL", script), script);
        rank.wait().unwrap();
    }
}
