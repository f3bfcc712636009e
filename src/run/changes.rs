//! What differs between two `Debug` texts of one value.

use crate::Standing;
use indexmap::IndexMap;
use std::fmt::{self, Display, Formatter};

/// A text that is no longer than this is told whole.
const SHORT: usize = 40;

/// One part of a value, such as `log[2].term`. It is `None` on the side that lacks it.
pub(crate) struct Change<'a> {
    pub path: String,
    pub was: Option<&'a str>,
    pub now: Option<&'a str>,
}

impl Display for Change<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.trim_start_matches('.'), self.now.unwrap_or("gone"))
    }
}

/// The parts that differ in the value at `path`, or the whole value if that is shorter to tell.
pub(crate) fn changes<'a>(
    path: String,
    was: Option<&'a str>,
    now: Option<&'a str>,
) -> Vec<Change<'a>> {
    if was == now {
        return Vec::new();
    }
    let parts = was.zip(now).and_then(|(was, now)| changed_parts(&path, was, now));
    parts.unwrap_or_else(|| vec![Change { path, was, now }])
}

fn changed_parts<'a>(path: &str, was: &'a str, now: &'a str) -> Option<Vec<Change<'a>>> {
    if was.len().max(now.len()) <= SHORT || name(was) != name(now) {
        return None;
    }
    let (old, new) = (parts(was)?, parts(now)?);
    let keys = new.keys().chain(old.keys().filter(|key| !new.contains_key(*key)));
    let of_part =
        |key| changes(format!("{path}{key}"), old.get(key).copied(), new.get(key).copied());
    let found: Vec<_> = keys.flat_map(of_part).collect();
    let length = |it: &Change| it.path.len() - path.len() + it.now.map_or(0, str::len);
    // With nothing found, a key is repeated or the order is all that differs.
    (!found.is_empty() && found.iter().map(length).sum::<usize>() < now.len()).then_some(found)
}

/// What comes before the first bracket: the type or variant.
pub(crate) fn name(text: &str) -> &str {
    text.split(['(', '[', '{']).next().unwrap_or_default().trim_end()
}

/// The parts of a struct, tuple, list or map, each under what selects it: `.term`, `.0` or `[2]`.
fn parts(text: &str) -> Option<IndexMap<String, &str>> {
    let (name, mut parts) = (name(text), IndexMap::new());
    let body = text[name.len()..].trim_start();
    let (opening, inside) = (body.chars().next()?, body.get(1..)?.strip_suffix([')', ']', '}'])?);
    if name.contains(' ') {
        return None;
    }
    let items = split(inside.trim(), ", ")?;
    for (index, &item) in items.iter().enumerate().filter(|(_, item)| !item.is_empty()) {
        let (key, value) = match (opening, &split(item, ": ")?[..]) {
            ('{', &[key, value]) if name.is_empty() => (format!("[{key}]"), value),
            ('{', &[key, value]) => (format!(".{key}"), value),
            ('{', [".."]) => continue,
            // The members of a set have no places.
            ('{', _) => return None,
            ('[', _) => (format!("[{index}]"), item),
            _ if items.len() == 1 => (String::new(), item),
            _ => (format!(".{index}"), item),
        };
        parts.insert(key, value);
    }
    Some(parts)
}

/// Splits at each `separator` outside brackets and quotes. `None` if those do not pair up.
fn split<'a>(text: &'a str, separator: &str) -> Option<Vec<&'a str>> {
    let (mut pieces, mut start, mut depth, mut quote) = (Vec::new(), 0, 0_usize, None);
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match (quote, character) {
            (Some(_), '\\') => _ = characters.next(),
            (Some(open), _) => quote = quote.filter(|_| character != open),
            (None, '"' | '\'') => quote = Some(character),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth = depth.checked_sub(1)?,
            (None, _) if depth == 0 && text[at..].starts_with(separator) => {
                pieces.push(&text[start..at]);
                start = at + separator.len();
            }
            (None, _) => {}
        }
    }
    pieces.push(&text[start..]);
    (depth == 0 && quote.is_none()).then_some(pieces)
}

impl Standing {
    /// The parts that differ from `before`, unless this is better told whole.
    pub(crate) fn changes<'a>(&'a self, before: &'a Self) -> Option<Vec<Change<'a>>> {
        let (Self::Up(was), Self::Up(now)) = (before, self) else { return None };
        let parts = changed_parts("", &was.words, &now.words);
        parts.filter(|parts| parts.iter().all(|part| !part.path.is_empty()))
    }

    /// Words that follow "node 2 is", with only what differs from `before`: "State { term: 2, .. }".
    pub(crate) fn since(&self, before: &Self) -> String {
        let words = self.to_string();
        match self.changes(before) {
            Some(changes) => {
                let changes: String = changes.iter().map(|it| format!("{it}, ")).collect();
                format!("{} {{ {changes}.. }}", name(&words)).trim_start().into()
            }
            None if self == before && words.len() > SHORT && parts(&words).is_some() => {
                "unchanged".into()
            }
            None => words,
        }
    }
}

#[test]
fn only_what_differs_in_a_long_value_is_told() {
    let up = |words: &str| {
        let words = words.replace('#', r#"note: "a, \"b: [", mark: '(', peers: [0, 1, 2]"#);
        Standing::Up(crate::Sketch { words, ..Default::default() })
    };
    for (was, now, told) in [
        ("S { term: 1 }", "S { term: 2 }", "S { term: 2 }"),
        ("S { #, term: 1, .. }", "S { #, term: 2, .. }", "S { term: 2, .. }"),
        ("S { #, term: 1 }", "S { #, term: 1 }", "unchanged"),
        ("N(S { #, é: R { #, x: 1 } })", "N(S { #, é: R { #, x: 2 } })", "N { é.x: 2, .. }"),
        ("S { log: [E { # }] }", "S { log: [E { # }, F] }", "S { log[1]: F, .. }"),
        ("{1: E { # }, 2: F}", "{1: E { # }}", "{ [2]: gone, .. }"),
        ("S { #, votes: {1} }", "S { #, votes: {0, 1} }", "S { votes: {0, 1}, .. }"),
        ("Follower { # }", "Leader { # }", "Leader { # }"),
        ("Some(Follower { # })", "Some(Leader)", "Some(Leader)"),
        ("is at [#, 1]", "is at [#, 2]", "is at [#, 2]"),
        ("S { #, x: ) }", "S { #, y: ) }", "S { #, y: ) }"),
    ] {
        assert_eq!(up(now).since(&up(was)), up(told).to_string());
    }
}
