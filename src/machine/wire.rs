//! Values that cannot be compared, but only serialised or printed.

use crate::run::changes::name;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt::{self, Debug, Formatter};
use std::hash::{Hash, Hasher};

/// A message, timer or storage as its bytes, with the words that a trace shows for it.
#[derive(Clone, Eq, Hash, PartialEq)]
pub struct Wire {
    bytes: Vec<u8>,
    words: String,
}

impl Wire {
    /// Two are the same only if their bytes are, so `words` may leave out as much as it likes.
    pub fn new(bytes: impl Into<Vec<u8>>, words: impl Into<String>) -> Self {
        Self { bytes: bytes.into(), words: words.into() }
    }

    /// `value` as JSON. Traces show the name of the variant or struct that `kind` is.
    ///
    /// # Panics
    ///
    /// If `value` cannot be written as JSON.
    pub fn json(value: &impl Serialize, kind: &dyn Debug) -> Self {
        Self::new(serde_json::to_vec(value).expect("the value is fit for JSON"), Self::name(kind))
    }

    /// The value that [`json`](Self::json) was given.
    ///
    /// # Panics
    ///
    /// If that was of another type.
    pub fn value<T: DeserializeOwned>(&self) -> T {
        serde_json::from_slice(&self.bytes).expect("the bytes are JSON of this type")
    }

    /// The name of the variant or struct that `value` is, to serve as words.
    pub fn name(value: &dyn Debug) -> String {
        name(&format!("{value:?}")).into()
    }

    /// The bytes that it was made from.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

impl Debug for Wire {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words)
    }
}

/// A message, timer or storage that is known by its `Debug` text, which has to show all of it.
#[derive(Clone, Default)]
pub struct Printed<T>(pub T);

impl<T: Debug> Debug for Printed<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T: Debug> PartialEq for Printed<T> {
    fn eq(&self, other: &Self) -> bool {
        format!("{self:?}") == format!("{other:?}")
    }
}

impl<T: Debug> Eq for Printed<T> {}

impl<T: Debug> Hash for Printed<T> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        format!("{self:?}").hash(hasher);
    }
}
