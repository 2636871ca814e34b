//! Whether a source's text may spell a name.

/// Fixed form keeps labels and the continuation mark before this column.
const FIXED_FORM_MARGIN: usize = 6;
const FIXED_FORM_WIDTH: usize = 72;

/// What a module's name follows in a source, once the blanks are gone.
pub const INTRODUCERS: [&[u8]; 4] = [b"use", b"use::", b"use,non_intrinsic::", b"submodule("];

pub fn contains(text: &[u8], word: &[u8]) -> bool {
    let mut windows = text.windows(word.len());
    windows.any(|window| window.eq_ignore_ascii_case(word))
}

pub fn pastes_tokens(definition: &[u8]) -> bool {
    contains(definition, b"##") || contains(definition, b"/**/")
}

/// Leaves out blank lines and `!` comments, but not OpenMP's conditional lines (`!$`).
pub fn code_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n')
        .filter(|line| match line.trim_ascii() {
            [] => false,
            [b'!', b'$' | b'@', ..] => true,
            // In column 6 it may be fixed form's continuation mark.
            [b'!', ..] => line.starts_with(b"     !"),
            _ => true,
        })
}

/// A name can be split over lines, and in fixed form by blanks, so this holds each way of joining them.
pub struct Readings {
    /// In lower case.
    pub joined: [Vec<u8>; 4],
    /// The preprocessor's lines.
    pub directives: Vec<u8>,
}

impl Readings {
    pub fn of(text: &[u8]) -> Self {
        type Reading = fn(&[u8]) -> &[u8];
        let readings: [Reading; 4] = [
            |line| line,
            |line| before(line, b'!'),
            |line| before(fixed(line, FIXED_FORM_WIDTH), b'!'),
            |line| before(fixed(line, usize::MAX), b'!'),
        ];

        let join = |reading: Reading| {
            let bytes = code_lines(text)
                .flat_map(reading)
                .map(u8::to_ascii_lowercase);
            bytes.filter(|byte| !b" \t\r&\\!$".contains(byte)).collect()
        };
        let mut in_directive = false;
        let directives = code_lines(text).map(<[u8]>::trim_ascii).filter(|line| {
            let is_directive = in_directive || line.starts_with(b"#");
            in_directive = is_directive && line.ends_with(b"\\");
            is_directive
        });

        Self {
            joined: readings.map(join),
            directives: directives.collect::<Vec<_>>().join(&b'\n'),
        }
    }

    pub fn may_spell(&self, name: &[u8]) -> bool {
        pastes_tokens(&self.directives) || self.joined.iter().any(|text| contains(text, name))
    }

    pub fn may_use(&self, module: &[u8]) -> bool {
        let is_used_in = |text: &Vec<u8>| {
            let mut places = memchr::memmem::find_iter(text, module);
            places.any(|at| INTRODUCERS.iter().any(|word| text[..at].ends_with(word)))
        };
        self.joined.iter().any(is_used_in)
    }
}

fn before(line: &[u8], mark: u8) -> &[u8] {
    line.split(|&byte| byte == mark).next().unwrap_or(line)
}

fn fixed(line: &[u8], width: usize) -> &[u8] {
    match line {
        [b'c' | b'C' | b'*', second, ..] if *second != b'$' => &[],
        [b'\t', b'1'..=b'9', statement @ ..] | [b'\t', statement @ ..] => statement,
        _ => line
            .get(FIXED_FORM_MARGIN..width.min(line.len()))
            .unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_seen() {
        let numbered = format!("{:>72}00000010\n     1MUL(A,B)", "C = MAT");
        for text in [
            "c = MatMul(a, b)",
            "print *, '!', matmul(a, b)",
            "c = mat& ! why\n ! not\n\n  &mul(a, b)",
            "      C = M A T\nC note\n     1MUL(A,B)",
            "      C = MAT\n     !MUL(A,B)",
            "\tC = MAT\r\n\t1MUL(A,B)",
            &numbered,
            "!$ c = matmul(a, b)",
            "#define JOIN(a, b) \\\n a##b",
            "#define PRODUCT mat\\\nmul",
        ] {
            assert!(Readings::of(text.as_bytes()).may_spell(b"matmul"), "{text}");
        }
    }
}
