//! Reading a file that people or other programs have written.

use crate::Error;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;
use std::io::Read;

/// The most mebibytes in a scenario or cluster file.
pub(crate) const SETTINGS: u64 = 16;
/// An error quotes no longer line than this.
const MAX_QUOTED_BYTES: usize = 200;

pub(crate) fn read(bytes: impl Read, mebibytes: u64) -> Result<String, Error> {
    let (mut text, most) = (String::new(), mebibytes << 20);
    let mut reader = DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes).take(most + 1);
    match reader.read_to_string(&mut text) {
        Ok(length) if length as u64 <= most => Ok(text),
        Ok(_) => Err(Error::new(format!("the file can have at most {mebibytes} MiB"))),
        Err(error) => Err(Error::new(error.to_string())),
    }
}

pub(crate) fn toml<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    toml::from_str(text).map_err(|error| {
        let quoting = error.to_string();
        match quoting.split_once('\n') {
            Some((place, quote)) if quote.lines().any(|line| line.len() > MAX_QUOTED_BYTES) => {
                Error::new(format!("{place}: {}", error.message().trim_end()))
            }
            _ => Error::new(quoting.trim_end()),
        }
    })
}
