//! Where the native engine is known to beat a BLAS, so that `auto` leaves the BLAS unused.

use super::library::Maker;
use crate::host::once::Once;
use fmatmul_kernels::simd::Isa;

/// On Zen 3 with one or two threads, the native engine led OpenBLAS and BLIS by about 5% from 600 to
/// 2048 a side, and by up to 20%. At 4096 it tied with OpenBLAS.
const ZEN_LEAD_BELOW_EXTENT: usize = 3000;

/// What decides the contest, besides the library.
#[derive(Clone, Copy)]
pub struct Contest {
    vector_bytes: usize,
    is_amd: bool,
    shortest_extent: usize,
}

impl Contest {
    pub fn new(isa: Isa, (m, k, n): (usize, usize, usize)) -> Self {
        static IS_AMD: Once<bool> = Once::new();
        Self {
            vector_bytes: isa.vector_bytes(),
            is_amd: *IS_AMD.get_or_init(is_amd),
            shortest_extent: m.min(k).min(n),
        }
    }

    /// Zen 1 to 3: the CPUs that the native engine is tuned on.
    fn is_at_home(self) -> bool {
        self.is_amd && self.vector_bytes == 32
    }

    pub fn beats_any(self) -> bool {
        self.is_at_home() && self.shortest_extent < ZEN_LEAD_BELOW_EXTENT
    }

    pub fn beats(self, maker: &Maker) -> bool {
        self.beats_any()
            || match *maker {
                // Not knowing the CPU, it runs kernels for narrower registers than ours. On a
                // Sapphire Rapids, 0.3.26 ran Haswell's at 0.6 of the native engine's speed.
                Maker::OpenBlas { vector_bytes, .. } => vector_bytes < self.vector_bytes,
                // On Zen 3 it ran at 0.6 to 0.95 of that speed, up to 3000 a side.
                Maker::Mkl { .. } => self.is_at_home(),
                Maker::Blis { .. } | Maker::Unknown => false,
            }
    }
}

#[cfg(target_arch = "x86_64")]
fn is_amd() -> bool {
    // SAFETY: every x86-64 CPU has this instruction. Later versions of Rust call it safe.
    #[allow(unused_unsafe)]
    let vendor = unsafe { std::arch::x86_64::__cpuid(0) };
    [vendor.ebx, vendor.edx, vendor.ecx]
        .map(u32::to_le_bytes)
        .as_flattened()
        == b"AuthenticAMD"
}

#[cfg(not(target_arch = "x86_64"))]
fn is_amd() -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blas_is_passed_over_only_where_it_lost() {
        extern "C" fn threads() -> i32 {
            1
        }
        extern "C" fn limit_this_thread(_: i32) -> i32 {
            0
        }
        let makers = [
            Maker::OpenBlas {
                threads,
                vector_bytes: 32,
                version: [0; 3],
            },
            Maker::Mkl {
                threads,
                limit_this_thread,
            },
            Maker::Unknown,
        ];
        for (is_amd, vector_bytes, shortest_extent, beaten) in [
            (true, 32, 1000, [true; 3]),
            (true, 32, 4000, [false, true, false]),
            (true, 64, 1000, [true, false, false]),
            (false, 32, 1000, [false; 3]),
            (false, 16, 1000, [false; 3]),
        ] {
            let contest = Contest {
                vector_bytes,
                is_amd,
                shortest_extent,
            };
            assert_eq!(makers.map(|maker| contest.beats(&maker)), beaten);
        }
    }

    #[test]
    fn the_vendor_is_the_one_that_linux_names() {
        let cpus = std::fs::read_to_string("/proc/cpuinfo").unwrap();
        assert_eq!(is_amd(), cpus.contains("AuthenticAMD"));
    }
}
