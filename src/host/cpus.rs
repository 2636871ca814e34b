//! Sets of CPUs, as in an affinity mask.

/// Room for 8192 CPUs, the most that Linux can be built for. The C library's type holds 1024.
#[derive(Clone, PartialEq, Eq)]
pub struct CpuSet([u64; 128]);

impl Default for CpuSet {
    fn default() -> Self {
        Self([0; _])
    }
}

impl CpuSet {
    pub fn of_this_thread() -> Self {
        Self::of_process(0)
    }

    /// The mask of a process's main thread. It is empty if there is no such process.
    pub fn of_process(id: u32) -> Self {
        let mut set = Self::default();
        let words = set.0.as_mut_ptr().cast();
        // SAFETY: the kernel writes at most the stated size.
        unsafe { libc::sched_getaffinity(id as libc::pid_t, size_of::<Self>(), words) };
        set
    }

    /// At least 1, since this code runs somewhere.
    pub fn count(&self) -> usize {
        let used = self.0.iter().filter(|&&word| word != 0);
        let count: u32 = used.map(|word| word.count_ones()).sum();
        count.max(1) as usize
    }

    pub fn insert(&mut self, cpu: usize) {
        if let Some(word) = self.0.get_mut(cpu / 64) {
            *word |= 1 << (cpu % 64);
        }
    }

    pub fn includes(&self, other: &Self) -> bool {
        let mut pairs = self.0.iter().zip(&other.0);
        pairs.all(|(ours, theirs)| theirs & !ours == 0)
    }

    /// Makes this the mask of a thread. The kernel leaves out what the thread's cgroup forbids.
    ///
    /// # Safety
    /// The thread must not have been joined.
    pub unsafe fn confine(&self, thread: libc::pthread_t) {
        // SAFETY: the caller's promise, and the kernel reads at most the stated size.
        unsafe { libc::pthread_setaffinity_np(thread, size_of::<Self>(), self.0.as_ptr().cast()) };
    }
}
