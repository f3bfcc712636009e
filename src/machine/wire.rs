//! Values that can only be serialised.

use std::fmt::{self, Debug, Formatter};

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
