//! Reads and joins the assembly that GCC's compilers write.

use crate::entry;

/// A local symbol by which `fmatmul check` knows an object that the wrapper compiled.
pub const MARK: &[u8] = b"\t.set\tfmatmul_wrapped, 1\n";

/// With `-flto`, the front end describes types and variables in sections that start with this.
const EARLY_DEBUG_PREFIX: &str = ".gnu.debuglto_";

pub fn calls_matmul(text: &[u8]) -> bool {
    String::from_utf8_lossy(text).contains(entry::PREFIX)
}

pub fn needs_own_loops(text: &[u8]) -> bool {
    String::from_utf8_lossy(text).contains(entry::NEEDS_OWN_LOOPS)
}

/// What `-flto` writes. No name can be read in it.
pub fn is_intermediate_code(text: &[u8]) -> bool {
    String::from_utf8_lossy(text).contains("\t__gnu_lto_slim,")
}

pub fn has_offloaded_code(text: &[u8]) -> bool {
    String::from_utf8_lossy(text).contains("\t.section\t.gnu.offload_")
}

/// Gives `lto1`'s assembly the parts of the front end's that a linker would: its source's name, and the
/// debug information that it refers to.
pub fn complete(back_end: &[u8], front_end: &[u8]) -> Vec<u8> {
    let is_name = |line: &&[u8]| line.starts_with(b"\t.file\t\"");
    let mut text = lines(front_end).find(is_name).unwrap_or_default().to_vec();
    text.extend(lines(back_end).filter(|line| !is_name(line)).flatten());
    text.extend(early_debug_information(front_end));
    text
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

fn early_debug_information(front_end: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    let mut is_inside = false;
    for bytes in lines(front_end) {
        let line = String::from_utf8_lossy(bytes);
        let line = match line.split_whitespace().next().unwrap_or_default() {
            ".section" | ".text" | ".data" | ".bss" => {
                is_inside = line.contains(EARLY_DEBUG_PREFIX);
                // The flag `e` excludes a section from the link.
                line.replace(EARLY_DEBUG_PREFIX, "").replace(",\"e", ",\"")
            }
            // Both halves are in one object now, so the name that joins them can be local.
            ".weak" | ".hidden" => continue,
            ".file" | ".ident" | ".comm" => continue,
            ".string" | ".ascii" => line.into_owned(),
            _ => with_own_labels(&line),
        };
        if is_inside {
            text.extend(line.bytes());
        }
    }
    text
}

/// Both halves number their local labels, such as `.LASF0`, from zero.
fn with_own_labels(line: &str) -> String {
    let words = line.split_inclusive(['\t', ' ', '-', '+', ',']);
    let renamed = |word: &str| match word.strip_prefix(".L") {
        Some(label) => format!(".Learly{label}"),
        None => word.to_owned(),
    };
    words.map(renamed).collect()
}
