//! A node's storage, as a file that is either whole or refused.

use crate::Error;
use crate::error::abridged;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

/// The format that this release writes, and the newest that it reads.
const FORMAT: u64 = 1;

pub(super) struct Store<'a> {
    pub path: &'a Path,
    pub protocol: &'a str,
    pub node: u64,
}

#[derive(Deserialize)]
struct Header {
    format: u64,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    format: u64,
    protocol: String,
    node: u64,
    storage: Value,
    /// The CRC-32 of `storage` as compact JSON.
    checksum: u32,
}

fn checksum(storage: &Value) -> u32 {
    crc32fast::hash(storage.to_string().as_bytes())
}

impl Store<'_> {
    /// `None` only if there is no file.
    pub fn load<T: DeserializeOwned>(&self) -> Result<Option<T>, Error> {
        let refuse = |problem: String| Error::new(format!("{}: {problem}", self.path.display()));
        let bytes = match fs::read(self.path) {
            // The state may be on a volume that is not mounted.
            Err(error) if error.kind() == ErrorKind::NotFound && self.path.is_symlink() => {
                return Err(refuse("it is a link to a file that does not exist".into()));
            }
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            result => result.map_err(|error| refuse(error.to_string()))?,
        };
        let damaged = |cause: &dyn std::fmt::Display| {
            refuse(format!(
                "the node's state is damaged ({cause}); delete the file to start afresh"
            ))
        };
        let Header { format } = serde_json::from_slice(&bytes).map_err(|error| damaged(&error))?;
        if !(1..=FORMAT).contains(&format) {
            return Err(refuse(format!(
                "the state has format {format}, but this hustings reads up to {FORMAT}"
            )));
        }
        let contents: Contents = serde_json::from_slice(&bytes).map_err(|error| damaged(&error))?;
        let Contents { protocol, node, storage, .. } = &contents;
        if (protocol.as_str(), *node) != (self.protocol, self.node) {
            return Err(refuse(format!(
                "this is the state of node {node} of {protocol:?}, not of node {} of {:?}",
                self.node, self.protocol
            )));
        } else if checksum(storage) != contents.checksum {
            return Err(damaged(&"the checksum is wrong"));
        }
        T::deserialize(storage).map(Some).map_err(|error| damaged(&error))
    }

    /// When this returns, the state survives a loss of power.
    pub fn save<T: Serialize + DeserializeOwned + PartialEq>(
        &self,
        storage: &T,
    ) -> Result<(), Error> {
        self.replace(storage)
            .map_err(|error| Error::new(format!("cannot write {}: {error}", self.path.display())))
    }

    fn replace<T: Serialize + DeserializeOwned + PartialEq>(&self, value: &T) -> io::Result<()> {
        let storage = serde_json::to_value(value)?;
        // A check restarts a node from exactly what it has saved.
        if !T::deserialize(&storage).is_ok_and(|it| it == *value) {
            return Err(io::Error::other(format!(
                "the storage would not read back the same from {}; JSON has no NaN or infinity, and \
                 takes `Some(None)` and `Some(())` for `None`",
                abridged(&storage.to_string(), 200)
            )));
        }
        let (protocol, node, checksum) = (self.protocol.into(), self.node, checksum(&storage));
        let contents = Contents { format: FORMAT, protocol, node, storage, checksum };
        let path = self.path.canonicalize().or_else(|_| std::path::absolute(self.path))?;
        let folder = path.parent().unwrap_or(&path);
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all((serde_json::to_string(&contents)? + "\n").as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        // Only on Unix can a folder be opened, and only there does a rename need this.
        if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
    }
}
