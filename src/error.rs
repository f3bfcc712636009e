//! Why a model could not be set up.

/// A scenario, protocol or property name that makes no sense. The message names the cause.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    /// An error with this message, for a protocol that rejects its scenario.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    /// `name` is none of `known`; suggests the nearest.
    pub(crate) fn unknown(kind: &str, name: &str, known: &[&str]) -> Self {
        Self::unknown_among(kind, name, known, &known.join(", "))
    }

    /// The same, with `known` listed in the caller's words.
    pub(crate) fn unknown_among(kind: &str, name: &str, known: &[&str], listing: &str) -> Self {
        let likeness = |candidate: &str| strsim::jaro_winkler(&name.to_lowercase(), candidate);
        let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let hint = nearest
            .filter(|nearest| likeness(nearest) > 0.8)
            .map_or_else(String::new, |nearest| format!(" (did you mean `{nearest}`?)"));
        Self(format!("unknown {kind} `{name}`{hint}; choose from: {listing}"))
    }
}
