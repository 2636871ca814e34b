//! The profile at the end of the run: one row for each place in the source, pair of types and route.

use super::table::{KeptSite, Label, Reading};
use super::tally::{Shape, Sums};
use crate::host::code::{Instruction, SourcePlace};
use std::cmp::Reverse;

#[derive(Default)]
pub struct Location {
    /// The source file, or with no line, the executable or library.
    pub file: String,
    pub line: i64,
    pub function: Option<String>,
    /// Tells calls apart where there is no line.
    pub address: Option<u64>,
}

pub struct Row {
    pub location: Location,
    pub types: [String; 2],
    pub route: &'static str,
    pub reason: &'static str,
    pub shape: Shape,
    pub sums: Sums,
}

/// Costliest first.
pub fn rows(readings: &[Reading]) -> Vec<Row> {
    let mut entries: Vec<_> = readings.iter().map(Row::new).collect();
    locate_instructions(readings, &mut entries);
    entries.sort_by_key(|row| Reverse(row.sums.nanoseconds));
    // A compiler may turn one statement into several calls. The costliest gives shape and reason.
    let mut rows = Vec::<Row>::new();
    for entry in entries {
        match rows.iter_mut().find(|row| row.takes_in(&entry)) {
            Some(row) => row.sums = row.sums.plus(entry.sums),
            None => rows.push(entry),
        }
    }
    rows.sort_by_key(|row| Reverse(row.sums.nanoseconds));
    rows
}

impl Row {
    fn new(reading: &Reading) -> Self {
        let (file, line) = match reading.label.map(|label| &label.site) {
            None => ("(other sites)".into(), 0),
            Some(KeptSite::Source { file, line }) => (String::from_utf8_lossy(file), *line),
            Some(KeptSite::Code(Some(call))) => (call.binary.path.to_string_lossy(), 0),
            Some(KeptSite::Code(None)) => ("(unknown)".into(), 0),
        };
        let class = reading.label.map(|label| label.class);
        Self {
            location: Location {
                file: file.into(),
                line,
                ..Location::default()
            },
            types: [0, 1].map(|i| class.map_or("any".into(), |class| class.kinds[i].to_string())),
            route: class.map_or("any", |class| class.route),
            reason: class.map_or("", |class| class.reason),
            shape: reading.shape,
            sums: reading.sums,
        }
    }

    fn takes_in(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.location, &other.location);
        (ours.line, ours.address, self.route) == (theirs.line, theirs.address, other.route)
            && (&ours.file, &self.types) == (&theirs.file, &other.types)
    }
}

impl Location {
    fn refine(&mut self, place: SourcePlace) {
        self.function = place.function;
        match place.file_and_line {
            Some((file, line)) => (self.file, self.line) = (file, line.into()),
            None => self.address = place.address,
        }
    }
}

/// Reads each binary once.
fn locate_instructions(readings: &[Reading], rows: &mut [Row]) {
    let mut calls: Vec<(&Instruction, &mut Row)> = (readings.iter().zip(rows))
        .filter_map(|(reading, row)| match reading.label? {
            Label {
                site: KeptSite::Code(call),
                ..
            } => Some((call.as_ref()?, row)),
            _ => None,
        })
        .collect();
    while let Some(binary) = calls.first().map(|(call, _)| &call.binary) {
        let same: Vec<_> = calls
            .extract_if(.., |(call, _)| call.binary == *binary)
            .collect();
        let offsets: Vec<_> = same.iter().map(|(call, _)| call.offset).collect();
        let places = binary.places(&offsets, is_entry_point).unwrap_or_default();
        for ((_, row), place) in same.into_iter().zip(places) {
            row.location.refine(place);
        }
    }
}

/// The gfortran wrapper inlines entry points into the caller, and gives their source this name.
fn is_entry_point(source_file: &str) -> bool {
    source_file.ends_with("<fmatmul>")
}
