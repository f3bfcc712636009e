//! The size of a cluster, its network and its faults.

use super::fault::{Fault, faults};
use crate::Error;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

macro_rules! define {
    ($($fault:ident, $budget:ident, $one:literal, $help:literal;)+) => {
        /// A cluster and what may go wrong in it. Each fault count is a budget for the whole run.
        ///
        /// The fields are the keys of a scenario file and the model flags of the command line.
        #[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
        #[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
        pub struct Scenario {
            /// How many nodes there are. Their ids run from 0.
            pub nodes: usize,
            $(#[doc = $help] pub $budget: u32,)+
            /// The order in which messages arrive.
            pub network: Network,
            /// How a run starts. Unless given, it is settled if the protocol can start so.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub start: Option<Start>,
            /// Which links a partition may cut.
            pub cuts: Cuts,
            /// Whether every cut link heals in the end. Otherwise none does.
            pub heals: bool,
            /// When timers may fire.
            pub timers: Timers,
            /// The most messages that one channel may hold before the verdict is inconclusive. Unless
            /// given, it is 16 more than twice the number of nodes.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub queue_limit: Option<u32>,
            /// The properties to check. If empty, all that the protocol promises.
            #[serde(rename = "property", skip_serializing_if = "Vec::is_empty")]
            pub properties: Vec<String>,
            /// Settings of the protocol itself; see [`Scenario::params`].
            #[serde(skip_serializing_if = "toml::Table::is_empty")]
            pub params: toml::Table,
        }

        impl Default for Scenario {
            /// Three nodes on a first-in, first-out network, with no faults.
            fn default() -> Self {
                Self {
                    nodes: 3,
                    $($budget: 0,)+
                    network: Network::Fifo,
                    start: None,
                    cuts: Cuts::Any,
                    heals: true,
                    timers: Timers::Accurate,
                    queue_limit: None,
                    properties: Vec::new(),
                    params: toml::Table::new(),
                }
            }
        }
    };
}
faults!(define);

/// The order in which messages arrive.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Network {
    /// First in, first out for each pair of nodes
    Fifo,
    /// Any order
    Unordered,
}

/// How a run starts.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Start {
    /// Every node already follows the highest id
    Settled,
    /// Every node has just been switched on, and there is no coordinator
    Cold,
}

/// Which links a partition may cut.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cuts {
    /// Any of the other three
    Any,
    /// All links between two groups that together hold every node
    Groups,
    /// Both directions between two nodes
    Pair,
    /// One direction between two nodes
    OneWay,
}

/// When timers may fire.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Timers {
    /// Only once what they wait for can no longer happen
    Accurate,
    /// At any time, as in stock stateright
    Free,
}

impl Scenario {
    const MAX_NODES: usize = 100_000;
    const MAX_FAULTS: u32 = 100_000;
    const MAX_QUEUE_LIMIT: u32 = 10_000;

    /// Reads the `[params]` table into the protocol's own type.
    pub fn params<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let params = self.params.clone().try_into();
        params.map_err(|error| Error::new(format!("in params: {}", error.to_string().trim_end())))
    }

    /// The faults that can happen, each with its budget.
    pub(crate) fn budgets(&self) -> impl Iterator<Item = (Fault, u32)> {
        Fault::ALL.into_iter().map(|fault| (fault, self.budget(fault))).filter(|&(_, it)| it > 0)
    }

    /// The fault budgets in words, such as "2 crashes, 1 recovery".
    pub(crate) fn faults(&self) -> String {
        let words: Vec<_> = self.budgets().map(|(fault, count)| fault.counted(count)).collect();
        if words.is_empty() { "no faults".into() } else { words.join(", ") }
    }

    /// Such as "3 nodes, 2 crashes".
    pub(crate) fn summary(&self) -> String {
        format!("{} node{}, {}", self.nodes, if self.nodes == 1 { "" } else { "s" }, self.faults())
    }

    pub(crate) fn longest_queue(&self) -> u32 {
        self.queue_limit.unwrap_or(2 * self.nodes as u32 + 16)
    }

    /// Rejects numbers that make no sense.
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let Self { nodes, crashes, recoveries, .. } = *self;
        let excessive = self.budgets().find(|&(_, count)| count > Self::MAX_FAULTS);
        let problem = if !(1..=Self::MAX_NODES).contains(&nodes) {
            format!("nodes is {nodes}, but must be from 1 to {}", Self::MAX_NODES)
        } else if let Some((fault, count)) = excessive {
            format!("{} is {count}, but must be at most {}", fault.key(), Self::MAX_FAULTS)
        } else if recoveries > crashes {
            format!(
                "recoveries is {recoveries}, but crashes is {crashes}: only a crashed node recovers"
            )
        } else if (crashes - recoveries) as usize > nodes {
            format!(
                "crashes is {crashes}, more than {nodes} nodes with {recoveries} recoveries can have"
            )
        } else if self.partitions > 0 && nodes == 1 {
            "partitions needs at least 2 nodes".into()
        } else if self
            .queue_limit
            .is_some_and(|limit| !(1..=Self::MAX_QUEUE_LIMIT).contains(&limit))
        {
            format!("queue-limit must be from 1 to {}", Self::MAX_QUEUE_LIMIT)
        } else {
            return Ok(());
        };
        Err(Error::new(problem))
    }
}
