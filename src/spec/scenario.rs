//! The size of a cluster, its network and its faults.

use super::fault::{Fault, budget, faults};
use crate::Error;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::time::Duration;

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
            $(#[doc = $help] #[serde(with = "budget")] pub $budget: u32,)+
            /// The only nodes that may crash or pause. Unless given, any may.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub faulty: Option<Vec<usize>>,
            /// The order in which messages arrive.
            pub network: Network,
            /// How a run starts. Unless given, it is settled if the protocol can start so and some
            /// fault can unsettle it.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub start: Option<Start>,
            /// Which links a partition may cut.
            pub cuts: Cuts,
            /// Whether every cut link heals in the end. Otherwise none does.
            pub heals: bool,
            /// When timers may fire.
            pub timers: Timers,
            /// Whether a crash can come in the middle of a handler.
            pub handlers: Handlers,
            /// The longest that a message takes. With it, every timer runs for as long as the actor
            /// asks, whatever is declared of it.
            #[serde(with = "humantime_serde", skip_serializing_if = "Option::is_none")]
            pub max_delay: Option<Duration>,
            /// Without `max_delay`, liveness assumes that messages take at most this long in the
            /// end. Unless given, it is a tenth of the shortest timer.
            #[serde(with = "humantime_serde", skip_serializing_if = "Option::is_none")]
            pub eventual_delay: Option<Duration>,
            /// The fraction by which a timer may run short or long.
            pub drift: f64,
            /// How long every timer runs, in place of what the actor asks for.
            #[serde(with = "humantime_serde", skip_serializing_if = "Option::is_none")]
            pub timeout: Option<Duration>,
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
                    faulty: None,
                    network: Network::Fifo,
                    start: None,
                    cuts: Cuts::Any,
                    heals: true,
                    timers: Timers::Accurate,
                    handlers: Handlers::Torn,
                    max_delay: None,
                    eventual_delay: None,
                    drift: 0.0,
                    timeout: None,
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
    /// When their time is up, or as is declared of them
    Accurate,
    /// At any time, as in stock stateright
    Free,
}

/// Whether a crash can come in the middle of a handler.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Handlers {
    /// A node can die between any two sends or saves, also as it starts
    Torn,
    /// A handler does all that it does, or nothing
    Atomic,
}

impl Scenario {
    /// As a budget of losses or duplications, any number. Liveness assumes that they stop in the end.
    pub const UNLIMITED: u32 = u32::MAX;

    const TIMES: std::ops::RangeInclusive<Duration> =
        Duration::from_micros(1)..=Duration::from_secs(365 * 86_400);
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

    /// Whether this node is among the [`faulty`](Self::faulty).
    pub fn may_fail(&self, node: usize) -> bool {
        self.faulty.as_ref().is_none_or(|faulty| faulty.contains(&node))
    }

    /// Whether a message can outlive its receiver's crash, and reach its next life.
    pub(crate) fn keeps_mail_for_the_dead(&self) -> bool {
        self.network == Network::Unordered && self.recoveries > 0
    }

    pub(crate) fn longest_queue(&self) -> u32 {
        self.queue_limit.unwrap_or(2 * self.nodes as u32 + 16)
    }

    /// Rejects numbers that make no sense.
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let Self { nodes, crashes, recoveries, .. } = *self;
        let excessive = self.budgets().find(|&(fault, count)| {
            count > Self::MAX_FAULTS && !(count == Self::UNLIMITED && fault.may_be_unlimited())
        });
        let times = [
            ("max-delay", self.max_delay),
            ("eventual-delay", self.eventual_delay),
            ("timeout", self.timeout),
        ];
        let odd_time =
            times.into_iter().find(|(_, time)| time.is_some_and(|it| !Self::TIMES.contains(&it)));
        let problem = if !(1..=Self::MAX_NODES).contains(&nodes) {
            format!("nodes is {nodes}, but must be from 1 to {}", Self::MAX_NODES)
        } else if let Some((fault, count)) = excessive {
            let count =
                if count == Self::UNLIMITED { "unlimited".into() } else { count.to_string() };
            format!("{} is {count}, but must be at most {}", fault.key(), Self::MAX_FAULTS)
        } else if let Some((key, _)) = odd_time {
            format!("{key} must be from 1us to 365days")
        } else if !(0.0..1.0).contains(&self.drift) {
            format!(
                "drift is {}, but must be at least 0 and less than 1, such as 0.01 for 1%",
                self.drift
            )
        } else if recoveries > crashes {
            format!(
                "recoveries is {recoveries}, but crashes is {crashes}: only a crashed node recovers"
            )
        } else if (crashes - recoveries) as usize > nodes {
            format!(
                "crashes is {crashes}, more than {nodes} nodes with {recoveries} recoveries can have"
            )
        } else if let Some(node) = self.faulty.iter().flatten().find(|&&node| node >= nodes) {
            format!("faulty names node {node}, but the ids of {nodes} nodes end at {}", nodes - 1)
        } else if self.faulty.as_ref().is_some_and(Vec::is_empty) && crashes + self.pauses > 0 {
            "faulty names no node, so none could crash or pause".into()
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
