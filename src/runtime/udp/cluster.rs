//! The cluster file: which protocol runs, and where each node listens.

use crate::TIMEOUT;
use crate::{Error, text_file};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::io::Read;
use std::net::{Ipv4Addr, SocketAddr};
use std::ops::RangeInclusive;
use std::time::Duration;
use toml::Value;

const DEFAULT_PROTOCOL: &str = "bully-lease";
/// Every node sends heartbeats to every other.
const MAX_NODES: usize = 256;
const TIMEOUTS: RangeInclusive<Duration> = Duration::from_millis(10)..=Duration::from_secs(3600);

/// A protocol among processes.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Cluster {
    protocol: String,
    pub(super) timeout: Option<Duration>,
    /// Where this process listens, if not at the address by which its peers know it.
    pub(super) listen: Option<SocketAddr>,
    /// By ascending id. The actors know each node by its place here.
    pub(super) members: Vec<(u64, SocketAddr)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    protocol: Option<String>,
    timeout: Option<String>,
    nodes: toml::Table,
}

impl Cluster {
    /// Reads a cluster file.
    pub fn read(bytes: impl Read) -> Result<Self, Error> {
        let text = text_file::read(bytes, text_file::SETTINGS)?;
        let File { protocol, timeout, nodes } = text_file::toml(&text)?;
        let timeout = timeout.map(|text| humantime::parse_duration(&text)).transpose();
        let timeout = timeout.map_err(|error| Error::new(format!("in `timeout`: {error}")))?;
        if timeout.is_some_and(|timeout| !TIMEOUTS.contains(&timeout)) {
            return Err(Error::new("the timeout must be from 10ms to 1h"));
        } else if !(1..=MAX_NODES).contains(&nodes.len()) {
            return Err(Error::new(format!("[nodes] must list from 1 to {MAX_NODES} nodes")));
        }
        let mut members = BTreeMap::<u64, SocketAddr>::new();
        for (id, value) in &nodes {
            let refuse = |problem: &str| Error::new(format!("under [nodes], `{id}` {problem}"));
            let id = id.parse().map_err(|_| refuse("is not an id: ids are whole numbers"))?;
            let address =
                address(value).map_err(|why| refuse(&format!("is {value}, but {why}")))?;
            if let Some((other, _)) = members.iter().find(|(_, other)| **other == address) {
                return Err(refuse(&format!("has the same address as node {other}")));
            } else if members.values().any(|other| !can_meet(address, *other)) {
                return Err(refuse(
                    "cannot reach the nodes before it: the addresses must be all IPv4 or all IPv6, \
                     and all loopback or none",
                ));
            } else if members.insert(id, address).is_some() {
                return Err(refuse("is listed twice"));
            }
        }
        let protocol = protocol.map_or(DEFAULT_PROTOCOL.into(), |name| name.trim().to_lowercase());
        Ok(Self { protocol, timeout, listen: None, members: members.into_iter().collect() })
    }

    /// The name of the protocol.
    pub fn protocol(&self) -> &str {
        &self.protocol
    }

    /// Makes a process listen at `address`, behind something that forwards its address in the file.
    #[must_use]
    pub fn listening_on(self, address: SocketAddr) -> Self {
        Self { listen: Some(address), ..self }
    }

    /// The place of node `id` among the members.
    pub(super) fn place(&self, id: u64) -> Result<usize, Error> {
        self.members.iter().position(|&(member, _)| member == id).ok_or_else(|| {
            let ids = crate::text::list(self.members.iter().map(|(id, _)| id));
            Error::new(format!("the cluster has no node {id}, only {ids}"))
        })
    }

    /// Differs between files that describe different elections.
    pub(super) fn fingerprint(&self) -> u32 {
        let members =
            self.members.iter().map(|(id, at)| format!(" {id} {} {}", at.ip(), at.port()));
        let members: String = members.collect();
        let timeout = self.timeout.unwrap_or(TIMEOUT.start).as_micros();
        crc32fast::hash(format!("{} {timeout}{members}", self.protocol).as_bytes())
    }
}

/// A port alone is on loopback.
fn address(value: &Value) -> Result<SocketAddr, &'static str> {
    let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
    let port = text.strip_prefix("localhost:").unwrap_or(&text).parse::<u16>();
    let address = port.map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse());
    let address: SocketAddr = address
        .map_err(|_| "must be a port, or an IP address and port such as \"10.0.0.7:7100\"")?;
    if address.port() == 0 || address.ip().is_unspecified() || address.ip().is_multicast() {
        return Err("must be the one address and port at which the other nodes reach it");
    }
    Ok(address)
}

fn can_meet(a: SocketAddr, b: SocketAddr) -> bool {
    a.is_ipv4() == b.is_ipv4() && a.ip().is_loopback() == b.ip().is_loopback()
}
