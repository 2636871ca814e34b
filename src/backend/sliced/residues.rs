//! Long integers as their residues modulo primes that are small enough for exact `real(8)` products.

use super::fixed::DIGIT_BITS;
use std::hint::black_box;

/// The most products of residues that are summed before the next reduction.
pub const DEPTH: usize = 256;
pub const MAX_MODULI: usize = 19;
/// Residues lie within half of this, give or take 3.
const PRIME_LIMIT: u64 = 11_800_000;
const LARGEST_RESIDUE: u64 = PRIME_LIMIT / 2 + 3;
pub const MAX_DIGITS: usize = capacity(MAX_MODULI).div_ceil(DIGIT_BITS) as usize;
/// 32-bit limbs in the product of all the primes.
const LIMBS: usize = 14;
/// How many elements the vector loops take at a time. Every plane is padded to a multiple.
pub const LANES: usize = 16;

// Every sum below is an integer that real(8) holds exactly.
const _: () = assert!(DEPTH as u64 * LARGEST_RESIDUE.pow(2) + 2 * PRIME_LIMIT < 1 << 53);
const _: () =
    assert!(((MAX_DIGITS as u64 * LARGEST_RESIDUE) << DIGIT_BITS) + PRIME_LIMIT < 1 << 53);

const PRIMES: [u32; MAX_MODULI] = {
    let mut primes = [0; MAX_MODULI];
    let (mut found, mut candidate) = (0, PRIME_LIMIT as u32 - 1);
    while found < MAX_MODULI {
        let mut divisor = 3;
        while divisor * divisor < candidate && candidate % divisor != 0 {
            divisor += 2;
        }
        if candidate % divisor != 0 {
            primes[found] = candidate;
            found += 1;
        }
        candidate -= 2;
    }
    primes
};

/// `count` moduli determine any integer of this many bits and either sign.
pub const fn capacity(count: usize) -> u32 {
    BASES[count - 1].bits - 3
}

/// The constants of the Chinese remainder theorem for the first few primes, whose product is M.
#[derive(Clone, Copy)]
struct Basis {
    /// The length of M.
    bits: u32,
    /// M over each prime, and then -M in two's complement.
    terms: [[u32; LIMBS]; MAX_MODULI + 1],
    /// The inverse of each term modulo its prime.
    inverses: [u32; MAX_MODULI],
}

static BASES: [Basis; MAX_MODULI] = {
    const fn times(mut limbs: [u32; LIMBS], factor: u32) -> [u32; LIMBS] {
        let (mut i, mut carry) = (0, 0);
        while i < LIMBS {
            carry = (carry >> 32) + limbs[i] as u64 * factor as u64;
            limbs[i] = carry as u32;
            i += 1;
        }
        limbs
    }
    /// `value / divisor` modulo `prime`, by Fermat's little theorem.
    const fn over(value: u32, divisor: u32, prime: u32) -> u32 {
        let (mut result, mut power, mut exponent) = (value as u64, divisor as u64, prime - 2);
        while exponent != 0 {
            if exponent & 1 != 0 {
                result = result * power % prime as u64;
            }
            power = power * power % prime as u64;
            exponent >>= 1;
        }
        result as u32
    }
    let mut basis = Basis {
        bits: 0,
        terms: [[0; LIMBS]; MAX_MODULI + 1],
        inverses: [1; MAX_MODULI],
    };
    let mut bases = [basis; MAX_MODULI];
    let (mut product, mut negated) = ([0; LIMBS], [u32::MAX; LIMBS]);
    product[0] = 1;
    let mut new = 0;
    while new < MAX_MODULI {
        let mut old = 0;
        while old < new {
            basis.terms[old] = times(basis.terms[old], PRIMES[new]);
            basis.inverses[old] = over(basis.inverses[old], PRIMES[new], PRIMES[old]);
            basis.inverses[new] = over(basis.inverses[new], PRIMES[old], PRIMES[new]);
            old += 1;
        }
        basis.terms[new] = product;
        product = times(product, PRIMES[new]);
        negated = times(negated, PRIMES[new]);
        basis.terms[new + 1] = negated;
        let mut top = LIMBS - 1;
        while product[top] == 0 {
            top -= 1;
        }
        basis.bits = 32 * top as u32 + product[top].ilog2() + 1;
        bases[new] = basis;
        new += 1;
    }
    bases
};

/// One of the primes.
#[derive(Clone, Copy)]
pub struct Modulus {
    prime: f64,
    reciprocal: f64,
}

/// Adding and then subtracting this rounds to an integer.
const ROUNDER: f64 = (3u64 << 51) as f64;

impl Modulus {
    #[inline(always)]
    pub fn new(index: usize) -> Self {
        let prime = f64::from(PRIMES[index]);
        Self {
            prime,
            reciprocal: 1.0 / prime,
        }
    }

    /// A residue of an integer, of magnitude `LARGEST_RESIDUE` at most.
    #[inline(always)]
    fn reduce(self, value: f64) -> f64 {
        value - ((value * self.reciprocal + ROUNDER) - ROUNDER) * self.prime
    }

    /// The residues of `factor` times some integers. Each run of `residues.len()` values in
    /// `digits` is one digit of them all, lowest first.
    #[inline(always)]
    pub fn residues(self, digits: &[i32], factor: u32, residues: &mut [f64]) {
        let (digits, residues) = (
            digits.as_chunks::<LANES>().0,
            residues.as_chunks_mut::<LANES>().0,
        );
        let stride = residues.len();
        let mut weights = [0.0; MAX_DIGITS];
        let weights = &mut weights[..digits.len() / stride];
        let mut next = f64::from(factor);
        for weight in weights.iter_mut() {
            *weight = self.reduce(next);
            next = *weight * f64::from(1 << DIGIT_BITS);
        }
        for (chunk, residues) in residues.iter_mut().enumerate() {
            let mut sums = [0.0; LANES];
            for (index, weight) in weights.iter().enumerate() {
                for (sum, &digit) in sums.iter_mut().zip(&digits[index * stride + chunk]) {
                    *sum += weight * f64::from(digit);
                }
            }
            for (residue, sum) in residues.iter_mut().zip(sums) {
                *residue = self.reduce(sum);
            }
        }
    }

    /// Adds integers to `totals`, or starts them.
    #[inline(always)]
    pub fn accumulate(self, sums: &[f64], first: bool, totals: &mut [i32]) {
        for (total, sum) in totals.iter_mut().zip(sums) {
            let sum = if first { *sum } else { sum + f64::from(*total) };
            *total = low_bits(self.reduce(sum));
        }
    }
}

/// The nearest integer. Unlike `as`, this does not saturate, so it vectorises.
#[inline(always)]
fn low_bits(value: f64) -> i32 {
    (value + ROUNDER).to_bits() as i32
}

/// What the residues modulo prime `index` of `count` must be multiplied by for [`Integers`].
pub fn factor(count: usize, index: usize) -> u32 {
    BASES[count - 1].inverses[index]
}

/// `LANES` integers, recovered from their residues.
pub struct Integers {
    moduli: [Modulus; MAX_MODULI],
    count: usize,
    /// The multiples of the basis's terms that add up to each integer.
    multiples: [[u32; LANES]; MAX_MODULI + 1],
    /// The magnitudes, lowest word first, above two words of zeros.
    words: [[u64; LANES]; LIMBS / 2 + 2],
    negative: [u64; LANES],
}

impl Integers {
    #[inline(always)]
    pub fn new(count: usize) -> Self {
        Self {
            moduli: std::array::from_fn(Modulus::new),
            count,
            multiples: [[0; LANES]; MAX_MODULI + 1],
            words: [[0; LANES]; LIMBS / 2 + 2],
            negative: [0; LANES],
        }
    }

    #[inline(always)]
    fn word_count(&self) -> usize {
        (capacity(self.count) + 1).div_ceil(64) as usize
    }

    /// Takes the residues for each modulus from the start of each run of `stride` values.
    #[inline(always)]
    pub fn recover(&mut self, residues: &[i32], stride: usize) {
        // The integer is a sum of multiples of M/p, less a multiple of M. It is below M/4, so a
        // rough sum tells which.
        let mut wraps = [0.0; LANES];
        for (index, multiples) in self.multiples[..self.count].iter_mut().enumerate() {
            let residues = black_box(&residues[index * stride..][..LANES]);
            let residues = &residues[..LANES];
            for lane in 0..LANES {
                let positive = residues[lane].wrapping_add(PRIMES[index] as i32);
                multiples[lane] = positive as u32;
                wraps[lane] += f64::from(positive) * self.moduli[index].reciprocal;
            }
        }
        for (multiple, wraps) in self.multiples[self.count].iter_mut().zip(wraps) {
            *multiple = low_bits(wraps) as u32;
        }

        let word_count = self.word_count();
        let words = &mut self.words[2..2 + word_count];
        let terms = &BASES[self.count - 1].terms[..=self.count];
        let mut carries = [0u64; LANES];
        for limb in 0..2 * word_count {
            for (multiples, term) in self.multiples.iter().zip(terms) {
                // The barrier makes the compiler vectorise across lanes, and not across terms.
                let limb = u64::from(black_box(term[limb]));
                for (carry, &multiple) in carries.iter_mut().zip(multiples) {
                    *carry = carry.wrapping_add(u64::from(multiple) * limb);
                }
            }
            for (word, carry) in words[limb / 2].iter_mut().zip(&mut carries) {
                *word = *word >> 32 | *carry << 32;
                *carry >>= 32;
            }
        }

        for (negative, word) in self.negative.iter_mut().zip(&words[word_count - 1]) {
            *negative = word >> 63;
        }
        let mut carries = self.negative;
        for words in words {
            for lane in 0..LANES {
                words[lane] =
                    (words[lane] ^ self.negative[lane].wrapping_neg()).wrapping_add(carries[lane]);
                carries[lane] &= u64::from(words[lane] == 0);
            }
        }
    }

    /// One integer as a sign, its leading 128 bits, and the power of two that scales them. The
    /// last bit is set if any bit below it is.
    #[inline(always)]
    pub fn leading(&self, lane: usize) -> (bool, u128, i32) {
        let word = |index: usize| self.words[index][lane];
        let Some(top) = (2..2 + self.word_count()).rfind(|&index| word(index) != 0) else {
            return (false, 0, 0);
        };
        let zeros = word(top).leading_zeros();
        let joined = |index: usize| word(index) << zeros | word(index - 1) >> 1 >> (63 - zeros);
        let mut rest = word(top - 2) << zeros;
        let mut index = top - 2;
        while index > 2 {
            index -= 1;
            rest |= word(index);
        }
        let bits =
            u128::from(joined(top)) << 64 | u128::from(joined(top - 1) | u64::from(rest != 0));
        (
            self.negative[lane] != 0,
            bits,
            64 * (top as i32 - 3) - zeros as i32,
        )
    }
}
