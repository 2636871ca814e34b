//! How many threads a product may use.

use super::cpus::CpuSet;
use super::launcher::LocalRanks;
use super::once::Once;
use super::pool::MAX_THREADS;
use super::process::has_spare_heap;
use super::thread::{BareThread, Runs, cpus_for_helpers};
use super::{openmp, scheduler};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;

pub use super::environment::count_in;

/// The threads that a product may use here and now, given `FMATMUL_NUM_THREADS`.
pub fn threads(requested: Option<usize>) -> usize {
    match outside_openmp(requested) {
        budget if budget > 1 && !openmp::inside_region() => budget,
        _ => 1,
    }
}

/// The budget of a product that is in no OpenMP region.
pub fn outside_openmp(requested: Option<usize>) -> usize {
    static DEFAULT: Once<usize> = Once::new();
    let default = || {
        if DEFAULT.get().is_none() && !has_spare_heap() {
            return 1;
        }
        match *DEFAULT.get_or_init(default_budget) {
            1 => 1,
            // The program may have narrowed its affinity since.
            budget => budget.min(cpus_for_helpers().count()),
        }
    };
    requested.unwrap_or_else(default).min(MAX_THREADS)
}

fn default_budget() -> usize {
    let (mine, ranks) = (cpus_for_helpers(), LocalRanks::of_this_job());
    let cpus = CpuCounts {
        mine: mine.count(),
        of_launcher: ranks.as_ref().map_or(1, LocalRanks::launchers_cpus),
        granted: scheduler::cpus_on_node().unwrap_or(usize::MAX),
        within_quota: within_quota(mine),
    };
    let share = cpus.share(ranks.map_or(1, |ranks| ranks.count));
    let limits = [scheduler::cpus_per_task(), count_in(c"OMP_NUM_THREADS")];
    limits.into_iter().flatten().fold(share, usize::min)
}

/// The number of `cpus`, or the cgroup's CPU quota if that is less. The standard library answers
/// for the mask of the thread that asks, so for other CPUs a thread on those must ask.
fn within_quota(cpus: CpuSet) -> usize {
    struct Asker(CpuSet, SyncSender<usize>);
    impl Runs for Asker {
        fn run(&self) {
            // SAFETY: this thread is running.
            unsafe { self.0.confine(libc::pthread_self()) };
            let _ = self.1.send(ask());
        }
    }
    fn ask() -> usize {
        thread::available_parallelism().map_or(1, usize::from)
    }
    if cpus == CpuSet::of_this_thread() {
        return ask();
    }
    let (sender, answer) = sync_channel(1);
    drop(BareThread::start(Asker(cpus, sender)));
    answer.try_recv().unwrap_or(1)
}

struct CpuCounts {
    /// That this rank may run on.
    mine: usize,
    /// That the launcher of all ranks on this node may run on.
    of_launcher: usize,
    /// By the batch system, to all ranks on this node.
    granted: usize,
    /// `mine`, or the cgroup's CPU quota if that is less.
    within_quota: usize,
}

impl CpuCounts {
    /// This rank's part, if the launcher has spread `ranks` evenly over the job's CPUs.
    fn share(&self, ranks: usize) -> usize {
        let of_job = self.of_launcher.min(self.granted).max(self.mine);
        let sharing_my_mask = ranks.saturating_mul(self.mine).div_ceil(of_job);
        let by_affinity = self.mine / sharing_my_mask;
        // A limit below the mask is one that all ranks draw on.
        let limit = self.within_quota.min(self.granted);
        let by_limit = if limit < self.mine {
            limit / ranks
        } else {
            self.mine
        };
        by_affinity.min(by_limit).max(1)
    }
}

/// The CPUs in the affinity mask of a process, or with 0, of this thread.
pub fn allowed_cpus(process: u32) -> usize {
    CpuSet::of_process(process).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_share_the_cpus_they_have_in_common() {
        for (mine, of_job, within_quota, ranks, share) in [
            (64, 64, 64, 1, 64), // no launcher
            (64, 64, 64, 8, 8),  // unbound
            (8, 64, 8, 8, 8),    // each bound to its own cores
            (32, 64, 32, 8, 8),  // bound to sockets
            (32, 64, 32, 3, 16), // two of three on one socket
            (2, 2, 2, 5, 1),     // more ranks than CPUs
            (64, 64, 8, 4, 2),   // a container's quota
            (16, 1, 16, 1, 16),  // a pinned parent
        ] {
            let cpus = CpuCounts {
                mine,
                of_launcher: of_job,
                granted: usize::MAX,
                within_quota,
            };
            assert_eq!(cpus.share(ranks), share, "{mine} {ranks}");
        }
    }

    #[test]
    fn ranks_share_what_the_batch_system_granted() {
        for (mine, granted, ranks, share) in [
            (64, 4, 1, 4),  // granted, and not enforced
            (64, 16, 4, 4), // the same, with several ranks
            (4, 16, 4, 4),  // each bound to its own cores
            (16, 16, 4, 4), // all bound to the job's cores, by a launcher that is not
        ] {
            let cpus = CpuCounts {
                mine,
                of_launcher: 64,
                granted,
                within_quota: mine,
            };
            assert_eq!(cpus.share(ranks), share, "{mine} {granted} {ranks}");
        }
    }
}
