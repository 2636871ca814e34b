//! The one BLAS of this process, and when a thread may load it or call it.

use super::candidate::Candidate;
use super::job::Job;
use super::search::{Search, Wish};
use crate::backend::Outcome;
use crate::host::exclusive::{Exclusive, guard_fork_and_exit};
use crate::host::float_env::{Modes, shielded};
use crate::host::once::{Once, ThisProcess};
use crate::host::process;
use crate::host::report::note;
use crate::host::users::{KeepsThreads, Users};
use crate::tuning::Cpu;
use std::{fs, thread, time::Duration};

/// OpenBLAS's threaded driver and the dynamic loader both have frames of tens of KiB.
const STACK_FOR_BLAS: usize = 512 << 10;

/// One call at a time: serial builds need not be thread-safe, and threaded ones use the whole budget.
static LOCK: Exclusive = Exclusive::new();
static SEARCH: Once<Search> = Once::new();
static USERS: Users<Search> = Users::new();

/// Runs a job on at most `threads` threads. The first that finds a library to its liking opens it.
pub fn multiply(job: &Job, wish: &Wish, cpu: Cpu, threads: usize) -> Outcome {
    let attempt = || {
        check_surroundings()?;
        if SEARCH.get().is_none() {
            wish.may_be_met_by(candidates(wish))?;
            if threads < wish.budget {
                return Err(
                    "loading a BLAS starts threads, which have no place in an OpenMP region",
                );
            }
            job.check_operands(1)?;
        }
        USERS
            .join(ThisProcess::ask())
            .ok_or("there is no room to keep track of this thread")?;
        let search = search(wish);
        let chosen = search.chosen.as_ref().ok_or("no BLAS was found")?;
        let _turn = LOCK
            .lock()
            .ok_or("the BLAS is in use on this thread, or the program is ending")?;
        let call = || {
            let prospect = chosen.prospect();
            if prospect.threads > Some(threads) {
                return Err("the BLAS would use more threads than the budget");
            }
            (wish.accepts)(&prospect)?;
            job.run(&chosen.library, cpu, threads)
        };
        search.unbinding(|| chosen.library.controls.limited(threads, call))
    };
    attempt().map_or_else(Outcome::Declined, |()| Outcome::Done)
}

/// What forbids any BLAS on this thread now.
fn check_surroundings() -> Result<(), &'static str> {
    if !Modes::current().are_default() {
        Err("the IEEE modes are not the default, and a BLAS's threads would ignore them")
    } else if process::has_address_space_limit() || !process::has_spare_heap() {
        Err("memory is limited, and a BLAS hangs or exits when it runs out")
    } else if process::is_forked_child() {
        Err("this process is a forked child")
    } else if process::stack_room() < STACK_FOR_BLAS {
        Err("the stack is too small for a BLAS")
    } else {
        Ok(())
    }
}

/// They are listed once, for the first caller.
fn candidates(wish: &Wish) -> &'static [Candidate] {
    static CANDIDATES: Once<Vec<Candidate>> = Once::new();
    CANDIDATES.get_or_init(|| Candidate::all(wish.named))
}

fn search(wish: &Wish) -> &'static Search {
    SEARCH.get_or_init(|| {
        let others_may_fork = process::has_other_threads();
        // A fork or an exit during the search must wait too, for the loader's sake.
        guard_fork_and_exit!(LOCK);
        let Some(_turn) = LOCK.lock() else {
            return Search::default();
        };
        let search = shielded(|| Search::run(candidates(wish), wish));
        guard_fork_and_exit!(LOCK);
        if others_may_fork && search.threads > 1 {
            let_forks_arrive();
        }
        if wish.verbose {
            search.lines().iter().for_each(|line| note!("{line}"));
        }
        search
    })
}

/// A fork that began before our handlers were registered is stopping OpenBLAS's threads unseen, and
/// a product started now would wait for them for ever. Nothing reports such a fork, so give it time:
/// in many short sleeps, which a loaded machine stretches as it does the fork.
fn let_forks_arrive() {
    for _ in 0..40 {
        thread::sleep(Duration::from_micros(500));
    }
}

/// After `pthread_exit` in the main thread, the threads of a BLAS that we loaded would keep the
/// process alive for ever. Before that they stay: the program may have come to use the library too.
impl KeepsThreads for Search {
    fn end_threads() {
        let chosen = SEARCH.get().and_then(|search| search.chosen.as_ref());
        if let Some(chosen) = chosen.filter(|chosen| chosen.is_ours)
            && (process::on_main_thread() || main_thread_has_ended())
            && let Some(_turn) = LOCK.lock()
        {
            // SAFETY: we loaded the library, and the lock keeps our calls out of it.
            unsafe { chosen.library.controls.end_threads() };
        }
    }
}

fn main_thread_has_ended() -> bool {
    let status = fs::read("/proc/self/status").unwrap_or_default();
    let mut lines = status.split(|&byte| byte == b'\n');
    lines.any(|line| line.starts_with(b"State:\tZ"))
}

/// The BLAS that this wish gets, which is opened for the purpose, and why others were passed over.
pub fn describe(wish: &Wish) -> Vec<String> {
    let is_wanted = || match SEARCH.get() {
        Some(_) => Ok(()),
        None => wish.may_be_met_by(candidates(wish)),
    };
    if let Err(reason) = check_surroundings().and_then(|()| is_wanted()) {
        return vec![format!("BLAS: none, because {reason}")];
    }
    let search = search(wish);
    let mut lines = search.lines();
    if let Some(chosen) = &search.chosen
        && let Err(reason) = (wish.accepts)(&search.unbinding(|| chosen.prospect()))
    {
        lines[0] += &format!("; not used, because {reason}");
    }
    lines
}
