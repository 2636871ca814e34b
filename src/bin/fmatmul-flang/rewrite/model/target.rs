//! The vector registers of the CPU that flang compiles for.
//!
//! A wrong answer costs only speed: LLVM splits a vector that is too wide.

/// Starts of the names that LLVM gives x86 CPUs, with `-` for `_`. The first list that matches counts.
const AVX512_CPUS: [&str; 16] = [
    "x86-64-v4",
    "skylake-avx512",
    "skx",
    "cascadelake",
    "cooperlake",
    "cannonlake",
    "icelake",
    "tigerlake",
    "rocketlake",
    "sapphirerapids",
    "emeraldrapids",
    "graniterapids",
    "diamondrapids",
    "znver4",
    "znver5",
    "znver6",
];
/// Those that start only one 512-bit multiply-add in a cycle, or two of 256 bits.
const HALF_RATE_CPUS: [&str; 5] = [
    "cannonlake",
    "icelake-client",
    "tigerlake",
    "rocketlake",
    "znver4",
];
const AVX2_CPUS: [&str; 20] = [
    "x86-64-v3",
    "core-avx2",
    "core-4th",
    "core-5th",
    "haswell",
    "broadwell",
    "skylake",
    "alderlake",
    "raptorlake",
    "meteorlake",
    "arrowlake",
    "lunarlake",
    "pantherlake",
    "wildcatlake",
    "novalake",
    "gracemont",
    "sierraforest",
    "clearwaterforest",
    "kn",
    "znver",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Vectors {
    pub bytes: usize,
    pub registers: usize,
    /// Whether one instruction picks any lanes of two registers.
    pub permutes_freely: bool,
    /// Whether two narrower operations are as quick as one of 64 bytes.
    pub favours_narrow: bool,
}

impl Vectors {
    const SSE2: Self = Self::new(16, 16, false);
    const AVX2: Self = Self::new(32, 16, false);
    const AVX512: Self = Self::new(64, 32, true);
    const NEON: Self = Self::new(16, 32, false);

    const fn new(bytes: usize, registers: usize, permutes_freely: bool) -> Self {
        Self {
            bytes,
            registers,
            permutes_freely,
            favours_narrow: false,
        }
    }

    /// `features` are such as `+avx2` and `-avx512f`. They overrule the name, and the last counts.
    pub fn of(triple: &str, cpu: &str, features: &[&str]) -> Self {
        if triple.starts_with("aarch64") {
            return Self::NEON;
        }
        let cpu = cpu.replace('_', "-");
        let has = |feature: &str, cpus: &[&str]| {
            let given = features.iter().rfind(|x| x.get(1..) == Some(feature));
            let is_listed = cpus.iter().any(|start| cpu.starts_with(start));
            given.map_or(is_listed, |given| given.starts_with('+'))
        };
        if has("avx512vl", &AVX512_CPUS) {
            Self {
                favours_narrow: HALF_RATE_CPUS.contains(&cpu.as_str()),
                ..Self::AVX512
            }
        } else if has("avx2", &[&AVX2_CPUS[..], &AVX512_CPUS].concat()) {
            Self::AVX2
        } else {
            Self::SSE2
        }
    }

    /// Whether the CPU that runs the code is likely to have better ones.
    pub fn is_baseline(self) -> bool {
        self == Self::SSE2
    }

    /// For `-mprefer-vector-width`.
    pub fn at_most(self, bits: usize) -> Self {
        let bytes = self.bytes.min(1 << (bits / 8).max(16).ilog2());
        Self { bytes, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_overrule_the_name() {
        let of = |cpu, features| Vectors::of("x86_64-pc-linux-gnu", cpu, features);
        assert_eq!(of("skylake_avx512", &[]), Vectors::AVX512);
        assert_eq!(of("skylake", &[]), Vectors::AVX2);
        assert_eq!(of("znver4", &["+avx2", "-avx512vl"]), Vectors::AVX2);
        assert_eq!(of("x86-64", &[]), Vectors::SSE2);
        assert_eq!(of("next", &["+avx512vl"]).at_most(256).bytes, 32);
    }

    #[test]
    fn only_cpus_with_one_wide_multiplier_favour_narrow_vectors() {
        let favours = |cpu| Vectors::of("x86_64-pc-linux-gnu", cpu, &[]).favours_narrow;
        assert!(favours("znver4") && favours("icelake_client"));
        assert!(!favours("znver5") && !favours("icelake-server"));
    }
}
