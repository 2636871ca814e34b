//! Whether a product should go to a BLAS, and to which. The back end decides only whether it can.

use crate::backend::Outcome;
use crate::backend::blas::{self, Job, Maker, Origin, Prospect, Wish};
use crate::host::settings::{Backend, BlasChoice, Settings};
use crate::host::{budget, process};
use crate::tuning::Cpu;
use crate::update::Update;

/// Multiply-adds for each thread that must stand against an element that we check or copy, and twice
/// this with AVX-512. There a check takes as long as 16 (Ice Lake), so it stays near 4% of the product.
const WORK_PER_CHECKED_ELEMENT: usize = 200;

/// Registers of this size are SSE2's and Neon's, for which the native engine has not been tuned.
const UNTUNED_VECTOR_BYTES: usize = 16;

pub fn offer(update: &Update, settings: &Settings) -> Outcome {
    let (m, k, n) = update.product.shape();
    let threads = budget::threads(settings.threads);
    let contest = Contest::new(settings, m.min(k).min(n), threads);
    let job = Job::new(update).and_then(|job| {
        let work = m.saturating_mul(k).saturating_mul(n);
        contest.admits(work / job.overhead()).map(|()| job)
    });
    match job {
        Ok(job) => contest.with_wish(settings, |wish| {
            blas::multiply(&job, wish, settings.cpu(), threads)
        }),
        Err(reason) => Outcome::Declined(reason),
    }
}

/// The BLAS that the largest products would get, and why others were passed over.
pub fn describe(settings: &Settings) -> Vec<String> {
    if settings.blas == BlasChoice::None {
        return vec!["BLAS: none, as FMATMUL_BLAS asks".into()];
    }
    let contest = Contest::new(
        settings,
        i32::MAX as usize,
        budget::threads(settings.threads),
    );
    contest.with_wish(settings, blas::describe)
}

/// The native engine against a BLAS, for one product.
#[derive(Clone, Copy)]
struct Contest {
    /// `FMATMUL_BACKEND=blas`: speed does not count.
    is_insisted: bool,
    cpu: Cpu,
    shortest_extent: usize,
    threads: usize,
    /// The cores that the calling thread may run on, asked only when it matters.
    cores: fn() -> usize,
}

impl Contest {
    fn new(settings: &Settings, shortest_extent: usize, threads: usize) -> Self {
        Self {
            is_insisted: settings.backend == Backend::Blas,
            cpu: settings.cpu(),
            shortest_extent,
            threads,
            cores: blas::allowed_cores,
        }
    }

    fn with_wish<T>(&self, settings: &Settings, work: impl FnOnce(&Wish) -> T) -> T {
        work(&Wish {
            named: match settings.blas {
                BlasChoice::Named(name) => Some(name),
                _ => None,
            },
            budget: budget::outside_openmp(settings.threads),
            verbose: settings.verbose,
            accepts: &|prospect| self.accepts(prospect),
        })
    }

    /// What does not depend on the library.
    fn admits(&self, work_per_checked_element: usize) -> Result<(), &'static str> {
        let least_work = WORK_PER_CHECKED_ELEMENT * self.cpu.isa.vector_bytes().div_ceil(32);
        if self.is_insisted {
            Ok(())
        } else if !process::on_main_thread() {
            // Nor may a race pick a caller's route.
            Err("callers would queue for a BLAS, so only the main thread uses one")
        } else if budget::allowed_cpus(0) < self.threads {
            Err("a BLAS's threads would be bound to the few CPUs of this one")
        } else if work_per_checked_element < least_work * self.threads {
            Err("checking a BLAS's numbers would cost more than it can gain")
        } else {
            Ok(())
        }
    }

    fn accepts(&self, blas: &Prospect) -> Result<(), &'static str> {
        let (tuning, vector_bytes) = (self.cpu.tuning, self.cpu.isa.vector_bytes());
        let (is_named, is_unasked) = (
            blas.origin == Origin::Named,
            blas.origin == Origin::Installed,
        );
        let from_extent = match blas.maker {
            Maker::OpenBlas => tuning.openblas_from_extent,
            Maker::Mkl => tuning.mkl_from_extent,
            _ => tuning.other_blas_from_extent,
        };
        // MKL and others leave a core's second hardware thread idle, and lose nothing by it.
        let is_short = |threads| threads < self.threads && threads < (self.cores)();
        if !is_named && (blas.maker == Maker::Unknown || blas.maker.forwards()) {
            Err("not a BLAS known to be fast; it may be the reference BLAS")
        } else if self.is_insisted {
            Ok(())
        } else if is_unasked && vector_bytes > UNTUNED_VECTOR_BYTES {
            Err("the native engine is tuned for this CPU, so no BLAS is opened unasked")
        } else if is_unasked && blas.maker == Maker::Mkl {
            Err("MKL is never opened unasked")
        } else if self.shortest_extent < from_extent {
            Err("the native engine is faster than this BLAS on this CPU")
        } else if !is_named
            && blas
                .vector_bytes
                .is_some_and(|theirs| theirs < vector_bytes)
        {
            // On Intel CPUs that they did not know, OpenBLAS 0.3.26 and BLIS 0.9 ran at about half our speed.
            Err("the BLAS runs kernels for an older CPU")
        } else if blas.threads > Some(self.threads) {
            Err("the BLAS has more threads than the budget")
        } else if blas.threads.is_some_and(is_short) {
            Err("the BLAS has fewer threads than the budget has cores")
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tuning::CpuFamily::{self, *};
    use fmatmul_kernels::simd::Isa;

    /// Eight cores, with two hardware threads each.
    fn contest(family: CpuFamily, shortest_extent: usize) -> Contest {
        let cpu = Cpu {
            isa: Isa::best(),
            tuning: family.tuning(),
        };
        Contest {
            is_insisted: false,
            cpu,
            shortest_extent,
            threads: 16,
            cores: || 8,
        }
    }

    fn loaded(maker: Maker) -> Prospect {
        Prospect {
            origin: Origin::Loaded,
            maker,
            threads: Some(16),
            vector_bytes: None,
        }
    }

    #[test]
    fn a_blas_is_passed_over_only_where_it_lost() {
        for (family, extent, accepted) in [
            (Zen2And3, 1000, [false; 3]),
            (Zen2And3, 4000, [true, false, true]),
            (Zen4, 4000, [false, false, true]),
            (Zen5, 4000, [false, false, true]),
            (IntelAvx512, 1000, [false, true, false]),
            (Aarch64, 600, [true; 3]),
        ] {
            let accepts = |maker| contest(family, extent).accepts(&loaded(maker)).is_ok();
            let makers = [Maker::OpenBlas, Maker::Mkl, Maker::Blis];
            assert_eq!(makers.map(accepts), accepted, "{family:?} {extent}");
        }
    }

    #[test]
    fn one_thread_for_each_core_is_enough() {
        let accepts = |threads| {
            let mkl = Prospect {
                threads: Some(threads),
                ..loaded(Maker::Mkl)
            };
            contest(IntelAvx512, 4000).accepts(&mkl).is_ok()
        };
        assert_eq!([7, 8, 16, 17].map(accepts), [false, true, true, false]);
    }

    #[test]
    fn kernels_for_narrower_registers_lose() {
        let ours = Isa::best().vector_bytes();
        let accepts = |bytes| {
            let blis = Prospect {
                vector_bytes: Some(bytes),
                ..loaded(Maker::Blis)
            };
            contest(Other, 4000).accepts(&blis).is_ok()
        };
        assert_eq!([ours / 2, ours].map(accepts), [false, true]);
    }
}
