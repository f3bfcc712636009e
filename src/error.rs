//! Why a model could not be set up.

/// A message may quote a name or value of any length. What is wrong with it is said at either end.
const MAX_BYTES: usize = 2000;

/// A scenario, protocol or property name that makes no sense. The message names the cause.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    /// An error with this message, for a protocol that rejects its scenario.
    pub fn new(message: impl Into<String>) -> Self {
        Self(abridged(&message.into(), MAX_BYTES))
    }

    /// `name` is none of `known`; suggests the nearest.
    pub(crate) fn unknown(kind: &str, name: &str, known: &[&str]) -> Self {
        Self::unknown_among(kind, name, known, &known.join(", "))
    }

    /// The same, with `known` listed in the caller's words.
    pub(crate) fn unknown_among(kind: &str, name: &str, known: &[&str], listing: &str) -> Self {
        let name = abridged(name, 200);
        let likeness = |candidate: &str| strsim::jaro_winkler(&name.to_lowercase(), candidate);
        let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let hint = nearest
            .filter(|nearest| likeness(nearest) > 0.8)
            .map_or_else(String::new, |nearest| format!(" (did you mean `{nearest}`?)"));
        Self(format!("unknown {kind} `{name}`{hint}; choose from: {listing}"))
    }
}

/// `text`, with its middle left out if it has more than `most` bytes.
pub(crate) fn abridged(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.into();
    }
    let (head, tail) =
        (text.floor_char_boundary(most / 2), text.ceil_char_boundary(text.len() - most / 2));
    format!("{} ... {}", &text[..head], &text[tail..])
}
