//! A run of a system, told moment by moment.

use crate::text::{list, millis, time};
use crate::{Envelope, Event, Moment, Scenario, Standing};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::fmt::{self, Display, Formatter};
use std::time::Duration;

/// A counterexample, or the way to a witness. It has been replayed on the explicit model.
///
/// A saved one has only the event and time of each moment: a replay works out the rest from today's code.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace<M = Moment> {
    /// The protocol's name.
    pub protocol: String,
    /// The scenario of the run.
    pub scenario: Scenario,
    /// The property that it violates, or the witness that it reaches.
    pub property: String,
    /// The start, and then one moment for each step.
    pub moments: Vec<M>,
    /// What the last moment shows.
    pub ending: Ending,
    /// What else the property sees at the end, one sentence each.
    pub remarks: Vec<String>,
    /// If the run goes by the clock, how long its slowest message or random choice has to take.
    pub slowest_message: Option<Duration>,
}

/// How a [`Trace`] ends.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Ending {
    /// The last state breaks an invariant, or is a witness.
    State,
    /// Nothing more has to happen in the last state, and the liveness condition is false in it.
    EndState,
    /// From the last state, no run without faults recovers.
    NoWayBack,
    /// The last state is the one after step `from`, and the steps between can repeat for ever.
    Loop {
        /// How many steps come before the loop.
        from: usize,
    },
}

impl Ending {
    /// How many steps come before its loop, if it has one.
    pub(crate) fn looped(self) -> Option<usize> {
        if let Self::Loop { from } = self { Some(from) } else { None }
    }
}

impl<M> Trace<M> {
    pub(crate) fn new(protocol: &str, scenario: Scenario, property: &str, moments: Vec<M>) -> Self {
        let (protocol, property, ending) = (protocol.into(), property.into(), Ending::State);
        Self {
            protocol,
            scenario,
            property,
            moments,
            ending,
            remarks: vec![],
            slowest_message: None,
        }
    }

    /// How many steps the run takes.
    pub fn steps(&self) -> usize {
        self.moments.len() - 1
    }
}

impl Trace {
    /// The run as it stands in JSON reports.
    pub(crate) fn story(&self) -> Value {
        let steps: Vec<_> = (1..=self.steps()).map(|index| self.sentence(index)).collect();
        let mut story = json!({ "start": self.sentence(0), "steps": steps, "ending": self.ending, "conclusion": self.conclusion() });
        if self.moments[0].time.is_some() {
            story["times_ms"] = self.moments[1..].iter().map(|it| it.time.map(millis)).collect();
            story["slowest_message_ms"] = self.slowest_message.map(millis).into();
        }
        story
    }

    /// The same run, without what only the clocks notice.
    pub(crate) fn without_silence(mut self) -> Self {
        let is_told = |moment: &Moment| !matches!(moment.event, Event::Silent { .. });
        if let Ending::Loop { from } = &mut self.ending {
            *from = self.moments[1..=*from].iter().filter(|it| is_told(it)).count();
        }
        self.moments.retain(is_told);
        self
    }

    /// What happens at moment `index`, in one sentence: the event, what is sent, and what changes.
    pub fn sentence(&self, index: usize) -> String {
        let when = self.moments[index].time.filter(|_| index > 0);
        when.map(|at| format!("at {} ", time(at))).unwrap_or_default() + &self.untimed(index)
    }

    /// The same sentence without its time.
    pub(crate) fn untimed(&self, index: usize) -> String {
        let moment = &self.moments[index];
        let Some(node) = moment.event.node().filter(|_| index > 0) else {
            let is_start = *moment.event.whole() == Event::Start;
            return if is_start { moment.start() } else { moment.event.to_string() };
        };
        let mut clauses = vec![moment.event.whole().to_string()];
        clauses.extend(moment.sends(node));
        clauses.extend(moment.event.deaths().iter().map(ToString::to_string));
        let before = self.before(index, node).filter(|_| moment.event.victim().is_none());
        clauses.extend(before.map(|before| format!("is now {}", moment.nodes[node].since(before))));
        clauses.join("; ")
    }

    /// If step `index` changes how `node` stands, what to compare it with: how it stood when last up.
    pub(crate) fn before(&self, index: usize, node: usize) -> Option<&Standing> {
        let mut earlier = self.moments[..index].iter().rev().map(|moment| &moment.nodes[node]);
        let now = &self.moments[index].nodes[node];
        let last = earlier.clone().next().filter(|&last| last != now)?;
        let up = earlier.find(|standing| matches!(standing, Standing::Up(_)));
        Some(up.filter(|&up| up != now).unwrap_or(last))
    }

    /// What the end of the run shows, in one sentence.
    pub fn conclusion(&self) -> String {
        self.concluding(&self.moments[self.steps()].cluster())
    }

    /// The same, but of a long state only what has changed since the start.
    pub(crate) fn brief_conclusion(&self) -> String {
        let nodes = self.moments[self.steps()].nodes.iter().zip(&self.moments[0].nodes);
        self.concluding(&cluster(nodes.map(|(now, start)| now.since(start))))
    }

    fn concluding(&self, cluster: &str) -> String {
        let end = match self.ending {
            Ending::State => format!("Now {cluster}."),
            Ending::EndState => format!("Nothing more has to happen, and {cluster}."),
            Ending::NoWayBack => format!("There is no way back from here, where {cluster}."),
            Ending::Loop { from } if from + 1 == self.steps() => {
                format!(
                    "Step {} changes nothing and can repeat for ever, while {cluster}.",
                    from + 1
                )
            }
            Ending::Loop { from } => {
                format!(
                    "Steps {} to {} can repeat for ever, each time leading back here: {cluster}.",
                    from + 1,
                    self.steps()
                )
            }
        };
        let end = [&[end], &self.remarks[..]].concat().join(" ");
        match self.slowest_message {
            Some(Duration::ZERO) => format!("{end} No message has to be slow for this."),
            Some(slowest) => format!("{end} A message has to take {} for this.", time(slowest)),
            None => end,
        }
    }
}

impl Moment {
    fn start(&self) -> String {
        let sends = (0..self.nodes.len())
            .filter_map(|node| Some(format!("; node {node} {}", self.sends(node)?)));
        let deaths = self.event.deaths().iter().map(|it| format!("; node {} {it}", it.node));
        format!("at the start {}{}", self.cluster(), sends.chain(deaths).collect::<String>())
    }

    /// Such as "sends Answer to 0, and Election to 2 (unreachable) and 3".
    fn sends(&self, node: usize) -> Option<String> {
        let sent = self.sent.iter().map(|envelope| (envelope, ""));
        let all =
            sent.chain(self.undeliverable.iter().map(|envelope| (envelope, " (unreachable)")));
        let mut by_message = indexmap::IndexMap::<_, Vec<_>>::new();
        for (Envelope { to, message, .. }, note) in
            all.filter(|(envelope, _)| envelope.from == node)
        {
            by_message.entry(message).or_default().push(format!("{to}{note}"));
        }
        let sends: Vec<_> =
            by_message.iter().map(|(message, to)| format!("{message} to {}", list(to))).collect();
        (!sends.is_empty()).then(|| format!("sends {}", sends.join(", and ")))
    }

    pub(crate) fn cluster(&self) -> String {
        cluster(self.nodes.iter().map(Standing::to_string))
    }
}

/// From the words for each node, such as "nodes 0 and 1 are following 2, node 2 is coordinator".
fn cluster(standings: impl Iterator<Item = String>) -> String {
    let mut by_standing = indexmap::IndexMap::<_, Vec<_>>::new();
    for (node, standing) in standings.enumerate() {
        by_standing.entry(standing).or_default().push(node);
    }
    let clauses = by_standing.iter().map(|(standing, nodes)| match nodes[..] {
        [node] => format!("node {node} is {standing}"),
        _ => format!("nodes {} are {standing}", list(nodes)),
    });
    clauses.collect::<Vec<_>>().join(", ")
}

impl Display for Trace {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for index in 0..self.moments.len() {
            writeln!(f, "{index:>4}. {}", self.sentence(index))?;
            if self.ending == (Ending::Loop { from: index }) {
                writeln!(f, "      -- the loop starts here --")?;
            }
        }
        writeln!(f, "      {}", self.conclusion())
    }
}
