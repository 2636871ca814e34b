//! A trial as the wrapper hands it to a typed entry point. The numbers are spelled out, since compiled
//! programs depend on them.

use super::Trial;
use super::guarded::Guarded;
use super::statement::Added;
use fmatmul::internals::Form;

/// The addresses of the result and the operands, and the words of the record.
pub fn arguments(
    trial: &Trial,
    [result, x, y]: [&Guarded; 3],
    other_addend: Option<&Guarded>,
    scalars: &[[u8; 32]; 2],
    is_exchanged: bool,
) -> ([*mut u8; 3], Vec<isize>) {
    let mut statement = trial.statement.unwrap_or_default();
    let view = |array: &Guarded, flag: i32| {
        let [down, across] = array.strides;
        match (trial.form & flag != 0) != is_exchanged {
            true => (array.base, [across, down]),
            false => (array.base, [down, across]),
        }
    };
    let mut operands = [view(x, Form::TRANSPOSE_X), view(y, Form::TRANSPOSE_Y)];
    let mut shape = trial.shape.map(|extent| extent as isize);
    if is_exchanged {
        operands.reverse();
        shape.reverse();
        statement.conjugates.reverse();
    }
    let flags = [
        (is_exchanged, 8),
        (statement.scaled[0], 256),
        (statement.scaled[1], 512),
        (!matches!(statement.added, Added::Nothing), 1024),
        (other_addend.is_some(), 2048),
    ]
    .map(|(is_set, flag)| if is_set { flag } else { 0 });
    let flags = trial.form + statement.flags() + flags.iter().sum::<i32>();

    let ([a, b], c) = (operands, view(result, 0));
    let mut record = [&shape[..], &a.1, &b.1, &c.1, &[flags as isize]].concat();
    for scalar in scalars {
        let words = scalar[..16].chunks(8);
        record.extend(words.map(|word| isize::from_ne_bytes(word.try_into().unwrap())));
    }
    if let Some((base, strides)) = other_addend.map(|array| view(array, 0)) {
        record.extend([base.expose_provenance() as isize, strides[0], strides[1]]);
    }
    ([c.0, a.0, b.0], record)
}
