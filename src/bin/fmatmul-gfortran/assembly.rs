//! Reads and joins the assembly that GCC's compilers write.

use crate::entry;

/// A local symbol by which `fmatmul check` knows an object that the wrapper compiled.
pub const MARK: &[u8] = b"\t.set\tfmatmul_wrapped, 1\n";

/// With `-flto`, the front end describes types and variables in sections that start with this.
const EARLY_DEBUG_PREFIX: &str = ".gnu.debuglto_";

pub fn calls_matmul(text: &[u8]) -> bool {
    String::from_utf8_lossy(text).contains(entry::PREFIX)
}

pub fn has_offloaded_code(text: &[u8]) -> bool {
    String::from_utf8_lossy(text).contains("\t.section\t.gnu.offload_")
}

/// Gives `lto1`'s assembly the parts of the front end's that a linker would: its source's name, and the
/// debug information that it refers to. The latter stays set aside if the object `keeps_lto`.
pub fn complete(back_end: &[u8], front_end: &[u8], keeps_lto: bool) -> Vec<u8> {
    let is_name = |line: &&[u8]| line.starts_with(b"\t.file\t\"");
    let mut text = lines(front_end).find(is_name).unwrap_or_default().to_vec();
    text.extend(lines(back_end).filter(|line| !is_name(line)).flatten());
    text.extend(early_debug_information(front_end, keeps_lto));
    text
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

fn early_debug_information(front_end: &[u8], keeps_lto: bool) -> Vec<u8> {
    let mut text = Vec::new();
    let mut is_inside = false;
    for bytes in lines(front_end) {
        // Only strings and comments can hold bytes that are not ASCII.
        let line = String::from_utf8_lossy(bytes);
        let line = match line.split_whitespace().next().unwrap_or_default() {
            ".section" | ".text" | ".data" | ".bss" => {
                is_inside = line.contains(EARLY_DEBUG_PREFIX);
                match keeps_lto {
                    true => bytes.to_vec(),
                    // The flag `e` excludes a section from the link.
                    false => (line.replace(EARLY_DEBUG_PREFIX, "").replace(",\"e", ",\"")).into(),
                }
            }
            ".string" | ".ascii" => bytes.to_vec(),
            ".file" | ".ident" | ".comm" => continue,
            // Both halves are in one object now, so the name that joins them can be local.
            ".weak" | ".hidden" if !keeps_lto => continue,
            // Both halves number their labels from 0.
            _ => line
                .replace("\t.L", "\t.Learly")
                .replace("-.L", "-.Learly")
                .replace(" .L", " .Learly")
                .into(),
        };
        if is_inside {
            match line.strip_prefix(b".L") {
                Some(label) => text.extend([b".Learly", label].concat()),
                None => text.extend(line),
            }
        }
    }
    text
}
