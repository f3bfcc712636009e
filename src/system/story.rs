//! Steps and states in words, for people and for pictures.

use super::book::Book;
use super::handlers::Value;
use super::local::{Local, Status};
use super::op::Op;
use super::row::Row;
use super::rules::Rules;
use super::slot::{Channel, MessageId, NodeIx, Slot, link};
use super::step::{Cause, Deed, Firing, StepId, Tear};
use crate::text::list;
use crate::{Sketch, Timeout};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::time::Duration;

/// One thing that happens in a run. Nodes are given by id, and the actor's values as text.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
#[allow(missing_docs, reason = "each variant explains its fields")]
#[non_exhaustive]
pub enum Event {
    /// Every node starts.
    Start,
    /// A message arrives.
    Deliver(Envelope),
    /// A timer fires, having waited for `peers`. A `watch` measures missing heartbeats.
    Timeout { node: usize, timer: String, peers: Vec<usize>, watch: bool, firing: Firing },
    /// A node makes the random choice that it offered under `key`.
    Choose { node: usize, key: String, choice: String },
    /// A node stops.
    Crash { node: usize },
    /// A node starts again from its storage.
    Recover { node: usize },
    /// These links, each from one node to another, are cut and lose what they carry.
    Cut { links: Vec<[usize; 2]> },
    /// The link between two nodes works again in both directions.
    Heal { nodes: [usize; 2] },
    /// A message vanishes.
    Lose(Envelope),
    /// A message in flight becomes two.
    Duplicate(Envelope),
    /// A message reaches a node that is down, and is lost.
    Miss(Envelope),
    /// A node crashes in the handler that runs `during` another event.
    Torn { during: Box<Event>, death: Death },
    /// Every node starts, and these crash in `on_start`.
    TornStart { deaths: Vec<Death> },
    /// A node stands still, and keeps its state and its inbox.
    Pause { node: usize },
    /// A paused node goes on.
    Resume { node: usize },
    /// Something that only the clocks notice. Reports and saved runs leave it out.
    Silent { words: String },
}

/// Where in a handler a node crashes.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Death {
    /// The node.
    pub node: usize,
    /// How many sends and saves the handler has done.
    pub done: usize,
    /// What it would have done next, such as "sends Vote to 1".
    pub before: String,
}

/// A message between two nodes.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Envelope {
    /// The sender.
    pub from: usize,
    /// The receiver.
    pub to: usize,
    /// The message's `Debug` text.
    pub message: String,
}

/// An event, and the cluster just after it.
#[derive(Clone, Debug, PartialEq)]
pub struct Moment {
    /// What happened.
    pub event: Event,
    /// When, if anything in the run goes by the clock.
    pub time: Option<Duration>,
    /// What was sent in response and is now in flight.
    pub sent: Vec<Envelope>,
    /// What was sent in response to a node that is down or cut off.
    pub undeliverable: Vec<Envelope>,
    /// Each node, by id.
    pub nodes: Vec<Standing>,
    /// Everything in flight. On a first-in, first-out channel the oldest comes first.
    pub in_flight: Vec<Envelope>,
    /// The links that are cut, each from one node to another.
    pub cuts: Vec<[usize; 2]>,
}

/// How a node stands at one moment.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Standing {
    /// It is running.
    Up(Sketch),
    /// It has crashed.
    Down,
    /// A handler has panicked, with this message.
    Panicked(String),
}

impl Event {
    /// The node that acts or crashes, if there is just one.
    pub fn node(&self) -> Option<usize> {
        match *self {
            Self::Deliver(Envelope { to: node, .. })
            | Self::Timeout { node, .. }
            | Self::Choose { node, .. }
            | Self::Crash { node }
            | Self::Recover { node }
            | Self::Pause { node }
            | Self::Resume { node }
            | Self::Torn { death: Death { node, .. }, .. } => Some(node),
            _ => None,
        }
    }

    /// The event without any crash that cuts it short.
    pub fn whole(&self) -> &Self {
        match self {
            Self::Torn { during, .. } => during,
            Self::TornStart { .. } => &Self::Start,
            _ => self,
        }
    }

    /// The nodes that crash in a handler.
    pub fn deaths(&self) -> &[Death] {
        match self {
            Self::Torn { death, .. } => std::slice::from_ref(death),
            Self::TornStart { deaths } => deaths,
            _ => &[],
        }
    }

    /// The node that crashes after the start, in a handler or between two.
    pub fn victim(&self) -> Option<usize> {
        self.node().filter(|_| matches!(self, Self::Crash { .. } | Self::Torn { .. }))
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start => write!(f, "the nodes start"),
            Self::Deliver(Envelope { from, to, message }) => {
                write!(f, "node {to} receives {message} from {from}")
            }
            Self::Timeout { node, timer, peers, watch, firing } => {
                let grounds = match firing {
                    Firing::Due => "",
                    Firing::Overtaking => " (after the earlier fault)",
                    Firing::Early => " (too early)",
                    Firing::Impatient => " (the next is still on its way)",
                };
                match list(peers) {
                    peers if peers.is_empty() => {
                        write!(f, "node {node}'s timer {timer} fires{grounds}")
                    }
                    peer if *watch => write!(
                        f,
                        "node {node} times out waiting for a heartbeat from {peer}{grounds}"
                    ),
                    peers => write!(f, "node {node} times out waiting for {peers}{grounds}"),
                }
            }
            Self::Choose { node, key, choice } => write!(f, "node {node} draws {choice} for {key}"),
            Self::Crash { node } => write!(f, "node {node} crashes"),
            Self::Recover { node } => write!(f, "node {node} recovers"),
            Self::Cut { links } => match links[..] {
                [] => write!(f, "no link is cut"),
                [[from, to]] => write!(f, "the link from {from} to {to} is cut, one way"),
                [[first, across], ..] => {
                    let facing = |node| {
                        list(links.iter().filter(|link| link[0] == node).map(|link| &link[1]))
                    };
                    let what = if links.len() == 2 { "a cut link" } else { "a partition" };
                    write!(f, "{what} separates {} from {}", facing(across), facing(first))
                }
            },
            Self::Heal { nodes: [a, b] } => write!(f, "the link between {a} and {b} heals"),
            Self::Lose(envelope) => write!(f, "{envelope} is lost"),
            Self::Duplicate(envelope) => write!(f, "{envelope} is duplicated"),
            Self::Miss(envelope) => write!(f, "{envelope} finds it down, and is lost"),
            Self::Torn { during, death } => write!(f, "{during}, and {death}"),
            Self::TornStart { deaths } => {
                write!(f, "{}", Self::Start)?;
                deaths.iter().try_for_each(|death| write!(f, "; node {} {death}", death.node))
            }
            Self::Pause { node } => write!(f, "node {node} pauses"),
            Self::Resume { node } => write!(f, "node {node} resumes"),
            Self::Silent { words } => f.write_str(words),
        }
    }
}

/// Words that follow "node 2".
impl fmt::Display for Death {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "crashes before it {}", self.before)
    }
}

impl fmt::Display for Envelope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} from {} to {}", self.message, self.from, self.to)
    }
}

/// Words that follow "node 2 is".
impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Up(sketch) => f.write_str(&sketch.words),
            Self::Down => f.write_str("down"),
            Self::Panicked(message) => write!(f, "stopped by a panic: {message}"),
        }
    }
}

impl Rules {
    pub fn event(&self, step: StepId) -> Event {
        let whole = self.whole_event(step);
        match self.step(step).tear.zip(whole.node()) {
            Some((tear, node)) => {
                Event::Torn { during: Box::new(whole), death: self.death(node as NodeIx, tear) }
            }
            None => whole,
        }
    }

    /// What has happened if a run starts from `row`.
    pub fn opening(&self, row: &Row) -> Event {
        let deaths = self.starts.get(row).into_iter().flat_map(|opening| &opening.deaths);
        match deaths.map(|&(node, tear)| self.death(node, tear)).collect::<Vec<_>>() {
            deaths if deaths.is_empty() => Event::Start,
            deaths => Event::TornStart { deaths },
        }
    }

    fn death(&self, node: NodeIx, Tear { done, next }: Tear) -> Death {
        let before = match next {
            Deed::Send(to, message) => {
                let message = self.handlers.words(Value::Message(message));
                format!("sends {message} to {}", usize::from(to))
            }
            Deed::Save(_) => "saves".into(),
        };
        Death { node: node.into(), done: done as usize, before }
    }

    fn whole_event(&self, step: StepId) -> Event {
        let silent = |words| Event::Silent { words };
        let words = |value| self.handlers.words(value);
        match self.step(step).cause {
            Cause::Deliver(channel, message) => Event::Deliver(self.envelope((channel, message))),
            Cause::Timeout { node, timer, firing } => {
                let timeout = self.handlers.timeout(node, timer);
                Event::Timeout {
                    node: node.into(),
                    timer: words(Value::Timer(timer)),
                    peers: timeout.peers().iter().map(|&peer| peer.into()).collect(),
                    watch: matches!(timeout, Timeout::Watch(_)),
                    firing,
                }
            }
            Cause::Choose { node, key, choice } => Event::Choose {
                node: node.into(),
                key: words(Value::Key(key)),
                choice: words(Value::Choice(choice)),
            },
            Cause::Crash(node) => Event::Crash { node: node.into() },
            Cause::Recover(node) => Event::Recover { node: node.into() },
            Cause::Cut => {
                let cut = self.step(step).ops.iter().filter_map(|op| match op {
                    (Slot::Channel(channel), Op::Close(link::CUT)) => Some(ends(*channel)),
                    _ => None,
                });
                Event::Cut { links: cut.collect() }
            }
            Cause::Miss(channel, message) => Event::Miss(self.envelope((channel, message))),
            Cause::Pause(node) => Event::Pause { node: node.into() },
            Cause::Resume(node) => Event::Resume { node: node.into() },
            Cause::Calm(node) => silent(format!("delays to node {node} are short from now on")),
            Cause::Notice { node, peer } => {
                silent(format!("the change in heartbeats from {peer} reaches node {node}"))
            }
            Cause::Heartbeat { node, peer } => {
                silent(format!("node {node} hears a heartbeat from {peer} again"))
            }
            Cause::Attend => silent("a request is timed".into()),
            Cause::Wait => silent("time passes".into()),
            Cause::Heal(pair) => Event::Heal { nodes: ends(pair) },
            Cause::Lose(channel, message) => Event::Lose(self.envelope((channel, message))),
            Cause::Duplicate(channel, message) => {
                Event::Duplicate(self.envelope((channel, message)))
            }
        }
    }

    /// The moment at which `step`, or else the start, has led to `row`.
    pub fn moment(&self, step: Option<StepId>, row: &Row) -> Moment {
        let sends = match step {
            Some(step) => self.step(step).sends().collect(),
            None => self.starts.get(row).map(|opening| opening.sends.clone()).unwrap_or_default(),
        };
        let (undeliverable, sent): (Vec<_>, Vec<_>) = sends
            .into_iter()
            .partition(|&(channel, _)| row.link_has(channel, self.wire.closed.into()));
        let envelopes =
            |messages: Vec<_>| messages.into_iter().map(|message| self.envelope(message)).collect();
        let mut in_flight: Vec<Envelope> = envelopes(row.in_flight().collect());
        if self.is_unordered() {
            in_flight.sort_by(|a, b| (a.from, a.to, &a.message).cmp(&(b.from, b.to, &b.message)));
        }
        let channels =
            self.nodes().flat_map(|from| self.nodes().map(move |to| Channel { from, to }));
        let is_cut =
            |channel: &Channel| self.scenario.partitions > 0 && row.link_has(*channel, link::CUT);
        Moment {
            event: step.map_or_else(|| self.opening(row), |step| self.event(step)),
            time: None,
            sent: envelopes(sent),
            undeliverable: envelopes(undeliverable),
            nodes: row.locals().map(|local| self.standing(&self.locals[local])).collect(),
            in_flight,
            cuts: channels.filter(is_cut).map(ends).collect(),
        }
    }

    /// The `Debug` text of a node's state, if it is up.
    pub fn state_in_words(&self, local: &Local) -> Option<String> {
        Some(self.handlers.words(Value::State(local.running()?.state)))
    }

    fn standing(&self, local: &Local) -> Standing {
        match &local.status {
            Status::Up(running) => Standing::Up(self.handlers.sketch(local.node, running.state)),
            Status::Down => Standing::Down,
            Status::Panicked(message) => Standing::Panicked(message.to_string()),
        }
    }

    fn envelope(&self, (channel, message): (Channel, MessageId)) -> Envelope {
        let [from, to] = ends(channel);
        Envelope { from, to, message: self.handlers.words(Value::Message(message)) }
    }
}

fn ends(channel: Channel) -> [usize; 2] {
    [channel.from.into(), channel.to.into()]
}
