//! Numbers, lists and the actor's own values, as people read them.

use num_bigint::BigUint;
use std::fmt::Debug;
use std::time::Duration;

/// "1", "1 and 2", or "1, 2 and 3".
pub(crate) fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match &items[..] {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

/// `Debug` text with each `Id(2)` written as `2`.
pub(crate) fn plain(value: &dyn Debug) -> String {
    let text = format!("{value:?}");
    let mut pieces = text.split("Id(");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let ends_a_longer_name =
            plain.ends_with(|last: char| last.is_alphanumeric() || last == '_');
        match piece.split_once(')') {
            Some((digits, rest)) if !ends_a_longer_name && digits.parse::<u64>().is_ok() => {
                plain.extend([digits, rest])
            }
            _ => plain.extend(["Id(", piece]),
        }
    }
    plain
}

/// "1,854,133", or "3.4e73" once the digits are past reading.
pub(crate) fn grouped(number: &BigUint) -> String {
    let digits = number.to_string();
    if digits.len() > 18 {
        return format!("{}.{}e{}", &digits[..1], &digits[1..3], digits.len() - 1);
    }
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// `text` on one line, without what a terminal would obey or XML refuse.
pub(crate) fn printable(text: &str) -> String {
    let replace = |character| match character {
        '\t' | '\n' | '\r' => ' ',
        '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.chars().map(replace).collect()
}

/// "340 ms", "0.5 ms" or "1.54 s".
pub(crate) fn time(time: Duration) -> String {
    match millis(time) {
        ..1000.0 => format!("{} ms", millis(time)),
        _ => format!("{} s", time.as_micros() as f64 / 1e6),
    }
}

pub(crate) fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e3
}
