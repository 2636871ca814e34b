//! Looks through machine code for a call of a MATMUL entry point.

use crate::names::{entry_point_of, is_library_internal};
use object::{Architecture, File, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use std::collections::BTreeMap;

/// Being linked in proves nothing: `fmatmul.o` is there even if flang expanded every MATMUL inline.
pub fn calls_entry_point<'a>(file: &File<'a, impl object::ReadRef<'a>>) -> bool {
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    enum Role {
        User,
        Internal,
        Entry,
    }
    let mut functions = BTreeMap::new();
    for symbol in file.symbols().filter(ObjectSymbol::is_definition) {
        let role = match symbol.name().unwrap_or_default() {
            _ if symbol.kind() != SymbolKind::Text => continue,
            name if entry_point_of(name).is_some() => Role::Entry,
            name if is_library_internal(name) => Role::Internal,
            _ => Role::User,
        };
        let known = functions.entry(symbol.address()).or_insert(role);
        *known = role.max(*known);
    }
    let is_call = |(from, to): (u64, u64)| {
        functions.get(&to) == Some(&Role::Entry)
            && functions.range(..=from).next_back().map(|(_, role)| role) == Some(&Role::User)
    };
    let mut code = file.sections().filter(|s| s.kind() == SectionKind::Text);
    code.any(|section| {
        let bytes = section.data().unwrap_or_default();
        (0..bytes.len()).any(|offset| {
            let from = section.address().wrapping_add(offset as u64);
            branch_distance(file.architecture(), &bytes[offset..], from)
                .is_some_and(|distance| is_call((from, from.wrapping_add_signed(distance))))
        })
    })
}

/// How far a direct call or jump at the start of `code` goes. Other bytes that happen to decode as one
/// are harmless, as they would have to land exactly on an entry point.
fn branch_distance(architecture: Architecture, code: &[u8], address: u64) -> Option<i64> {
    match (architecture, code) {
        (Architecture::X86_64, [0xe8 | 0xe9, rest @ ..]) => {
            Some(i64::from(i32::from_le_bytes(*rest.first_chunk()?)) + 5)
        }
        (Architecture::Aarch64, _) if address.is_multiple_of(4) => {
            // B and BL differ in the top bit, and hold a signed count of words in the low 26.
            let word = i32::from_le_bytes(*code.first_chunk()?);
            (word & 0x7c00_0000 == 0x1400_0000).then_some(i64::from(word << 6 >> 4))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn branches_are_decoded_in_both_directions() {
        let x86 = |code: &[u8]| branch_distance(Architecture::X86_64, code, 1);
        assert_eq!(x86(&[0xe8, 0x10, 0, 0, 0]), Some(21));
        assert_eq!(x86(&[0xe9, 0xfb, 0xff, 0xff, 0xff]), Some(0));
        assert_eq!(x86(&[0xe8, 0]), None);
        let arm = |word: u32| branch_distance(Architecture::Aarch64, &word.to_le_bytes(), 8);
        assert_eq!(arm(0x9400_0003), Some(12));
        assert_eq!(arm(0x17ff_ffff), Some(-4));
        assert_eq!(arm(0xd503_201f), None);
    }
}
