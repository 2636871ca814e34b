//! The thresholds that depend on the CPU: one table for each family, in a file of its own.

mod aarch64;
mod default;
mod intel_avx2;
mod intel_avx512;
mod table;
mod zen2_3;
mod zen4;
mod zen5;

pub use table::Tuning;

use fmatmul_kernels::simd::Isa;

/// What the back ends know of the processor.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    pub isa: Isa,
    pub tuning: &'static Tuning,
}

/// This machine, limited to an instruction set.
impl From<Isa> for Cpu {
    fn from(isa: Isa) -> Self {
        let tuning = CpuFamily::of_this_machine().tuning();
        Self { isa, tuning }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CpuFamily {
    Zen2And3,
    Zen4,
    Zen5,
    IntelAvx2,
    IntelAvx512,
    Aarch64,
    Other,
}

impl CpuFamily {
    pub const ALL: [Self; 7] = [
        Self::Zen2And3,
        Self::Zen4,
        Self::Zen5,
        Self::IntelAvx2,
        Self::IntelAvx512,
        Self::Aarch64,
        Self::Other,
    ];

    /// The name of its file, and its table.
    fn entry(self) -> (&'static str, &'static Tuning) {
        match self {
            Self::Zen2And3 => ("zen2_3", &zen2_3::TUNING),
            Self::Zen4 => ("zen4", &zen4::TUNING),
            Self::Zen5 => ("zen5", &zen5::TUNING),
            Self::IntelAvx2 => ("intel_avx2", &intel_avx2::TUNING),
            Self::IntelAvx512 => ("intel_avx512", &intel_avx512::TUNING),
            Self::Aarch64 => ("aarch64", &aarch64::TUNING),
            Self::Other => ("default", &default::TUNING),
        }
    }

    pub fn name(self) -> &'static str {
        self.entry().0
    }

    pub fn tuning(self) -> &'static Tuning {
        self.entry().1
    }

    /// A virtual machine takes tens of microseconds to answer, so keep the result.
    #[cfg(target_arch = "x86_64")]
    pub fn of_this_machine() -> Self {
        // SAFETY: every x86-64 CPU has this instruction. Later versions of Rust call it safe.
        #[allow(unused_unsafe)]
        let leaf = |number| unsafe { std::arch::x86_64::__cpuid(number) };
        // AMD's family 25 is 15 and an extension of 10.
        let is_family_25 = || leaf(1).eax >> 20 & 0xff == 10;
        let vendor = leaf(0);
        let vendor = [vendor.ebx, vendor.edx, vendor.ecx].map(u32::to_le_bytes);
        match (vendor.as_flattened(), Isa::best().vector_bytes()) {
            (b"AuthenticAMD", 32) => Self::Zen2And3,
            (b"AuthenticAMD", 64) if is_family_25() => Self::Zen4,
            (b"AuthenticAMD", 64) => Self::Zen5,
            (b"GenuineIntel", 32) => Self::IntelAvx2,
            (b"GenuineIntel", 64) => Self::IntelAvx512,
            _ => Self::Other,
        }
    }

    #[cfg(target_arch = "aarch64")]
    pub fn of_this_machine() -> Self {
        Self::Aarch64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_family_is_the_one_that_linux_describes() {
        let cpus = std::fs::read_to_string("/proc/cpuinfo").unwrap();
        let name = CpuFamily::of_this_machine().name();
        let has = |word| cpus.contains(word) && cpus.contains("avx2");
        assert_eq!(name.starts_with("zen"), has("AuthenticAMD"));
        assert_eq!(name.starts_with("intel"), has("GenuineIntel"));
        assert_eq!(
            ["zen4", "zen5", "intel_avx512"].contains(&name),
            has("avx512bw")
        );
        assert_eq!(name == "zen4", has("cpu family\t: 25") && has("avx512bw"));
    }
}
