//! The pieces of one line. Strings and brackets are skipped whole, so their content is never taken for syntax.

use super::Result;

/// The offset just past the string or bracketed group that `text` starts with.
fn group_end(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut depth = 0usize;
    let mut in_string = false;
    let mut at = 0;
    loop {
        match (*bytes.get(at)?, in_string) {
            (b'\\', true) => at += 1,
            (b'"', _) => in_string = !in_string,
            (b'-', false) if bytes.get(at + 1) == Some(&b'>') => at += 1,
            (b'(' | b'[' | b'{' | b'<', false) => depth += 1,
            (b')' | b']' | b'}' | b'>', false) => depth = depth.checked_sub(1)?,
            _ => {}
        }
        at += 1;
        if depth == 0 && !in_string {
            return Some(at);
        }
    }
}

/// Splits at the first `separator` outside all strings and brackets.
pub fn split_outside<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let mut at = 0;
    while let Some(rest) = text.get(at..).filter(|rest| !rest.is_empty()) {
        if let Some(after) = rest.strip_prefix(separator) {
            return Some((&text[..at], after));
        }
        at += group_end(rest)?;
    }
    None
}

/// The items of a comma-separated list.
pub fn list(mut text: &str) -> Vec<&str> {
    let mut items = Vec::new();
    while let Some((item, rest)) = split_outside(text, ", ") {
        items.push(item);
        text = rest;
    }
    items.extend((!text.is_empty()).then_some(text));
    items
}

/// The inside of the group that `text` starts with, and what follows the group.
pub fn take_group(text: &str, opener: char) -> Option<(&str, &str)> {
    let end = group_end(text).filter(|_| text.starts_with(opener))?;
    Some((&text[1..end - 1], &text[end..]))
}

/// Looks in the `<{properties}>` and `{attributes}` that `text` starts with. A flag's value is empty.
pub fn attribute<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let text = text.trim_start();
    let (dictionary, rest) = match take_group(text, '<') {
        Some((properties, rest)) => (take_group(properties, '{')?.0, rest),
        None => take_group(text, '{')?,
    };
    let found = list(dictionary).into_iter().find_map(|entry| {
        let (key, value) = entry.split_once(" = ").unwrap_or((entry, ""));
        (key == name).then_some(value)
    });
    found.or_else(|| attribute(rest, name))
}

/// The end of an operation: ` : (operand types) -> result types loc(...)`.
pub struct Signature<'a> {
    pub operands: Vec<&'a str>,
    pub results: Vec<&'a str>,
    pub location: Location<'a>,
}

impl<'a> Signature<'a> {
    pub fn parse(tail: &'a str) -> Result<Self> {
        let parse = || {
            let (operands, rest) = take_group(split_outside(tail, " : ")?.1, '(')?;
            let (results, location) = split_outside(rest.strip_prefix(" -> ")?, " loc")?;
            let results = take_group(results, '(').map_or(results, |(inside, _)| inside);
            Some(Self {
                operands: list(operands),
                results: list(results),
                location: Location(take_group(location, '(')?.0),
            })
        };
        parse().ok_or_else(|| format!("unknown syntax in flang's IR: {tail:.80}"))
    }
}

/// The inside of a `loc(...)`.
#[derive(Clone, Copy, PartialEq)]
pub struct Location<'a>(pub &'a str);

impl<'a> Location<'a> {
    /// The file, still escaped, and the line. For included code, flang lists the included file first.
    pub fn place(self) -> (&'a str, u32) {
        self.file_and_line().unwrap_or(("unknown", 0))
    }

    fn file_and_line(self) -> Option<(&'a str, u32)> {
        let (file, rest) = take_group(&self.0[self.0.find('"')?..], '"')?;
        Some((file, rest.split(':').nth(1)?.parse().ok()?))
    }
}

/// A string's bytes. MLIR prints a backslash as two, and other special bytes as a backslash and two hex digits.
pub fn unescaped(mut text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Some((plain, rest)) = text.split_once('\\') {
        let byte = rest
            .get(..2)
            .and_then(|hex| u8::from_str_radix(hex, 16).ok());
        bytes.extend(plain.bytes().chain([byte.unwrap_or(b'\\')]));
        text = rest
            .get(1 + usize::from(byte.is_some())..)
            .unwrap_or_default();
    }
    bytes.extend(text.bytes());
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_and_nested_types_are_opaque() {
        let tail = r#" <{name = "a\22 : ) realloc, \\", realloc}> {n = 1 : i32} : (!p<(i32) -> ()>, !t<x{a:i8,b:i8}>) -> (i1, f32) loc(fused<#k[a, b]>["x\22 loc(.h":7:1, "y":2:3])"#;
        let signature = Signature::parse(tail).unwrap();
        assert_eq!(signature.operands, ["!p<(i32) -> ()>", "!t<x{a:i8,b:i8}>"]);
        assert_eq!(signature.results, ["i1", "f32"]);
        assert_eq!(
            signature.location.file_and_line(),
            Some((r"x\22 loc(.h", 7))
        );
        assert_eq!(attribute(tail, "realloc"), Some(""));
        assert_eq!(attribute(tail, "n"), Some("1 : i32"));
        assert_eq!(attribute(tail, "a"), None);
    }

    #[test]
    fn every_truncation_is_an_error() {
        let tail = r#" <{v = "é\22"}> : (i32) -> i1 loc("f":1:1)"#;
        for (end, _) in tail.char_indices() {
            assert!(Signature::parse(&tail[..end]).is_err());
        }
    }
}
