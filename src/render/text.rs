//! Reports and traces as plain text.

use crate::system::story::list;
use crate::{
    Cuts, Ending, Envelope, Event, Moment, Network, Report, Scenario, Start, Timers, Trace,
    Verdict, WitnessReport,
};
use num_bigint::BigUint;
use std::fmt::{self, Display, Formatter};

impl Display for Verdict {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Holds => "holds",
            Self::Inconclusive => "inconclusive",
            Self::Violated => "violated",
        })
    }
}

impl WitnessReport {
    pub(crate) fn status(&self) -> &'static str {
        match self.reached {
            Some(true) => "reached",
            Some(false) => "unreachable",
            None => "not seen",
        }
    }

    pub(crate) fn role(&self) -> &'static str {
        match self.verdict() {
            Verdict::Violated => "a witness that should be reachable, so a pass would be vacuous",
            _ if self.reached == Some(false) => "a witness, not expected in this scenario",
            _ => "a witness",
        }
    }
}

impl Scenario {
    /// Such as "3 nodes, 2 crashes".
    pub(crate) fn summary(&self) -> String {
        format!("{} node{}, {}", self.nodes, if self.nodes == 1 { "" } else { "s" }, self.faults())
    }
}

impl Report {
    /// What the verdicts rest on, one sentence each.
    pub fn assumptions(&self) -> Vec<String> {
        let scenario = &self.scenario;
        let start = match scenario.start {
            Some(Start::Settled) => "The run starts settled.",
            _ => "The run starts cold.",
        };
        let network = match scenario.network {
            Network::Fifo => "Messages between two nodes arrive in the order sent.",
            Network::Unordered => "Messages arrive in any order.",
        };
        let faults = match scenario.faults() {
            _ if scenario.budgets().iter().all(|&(.., count)| count == 0) => {
                "Nothing fails.".into()
            }
            faults => format!("A run has at most {faults}, and no other faults."),
        };
        let cuts = match scenario.cuts {
            Cuts::Any => "two groups, one pair or one direction",
            Cuts::Groups => "two groups",
            Cuts::Pair => "one pair",
            Cuts::OneWay => "one direction",
        };
        let healing = if scenario.heals { "heals in the end" } else { "never heals" };
        let timers = match scenario.timers {
            Timers::Free => "A timer can fire at any time.",
            Timers::Accurate if scenario.early_timeouts > 0 => {
                "Early timeouts aside, a timer fires only once what it waits for can no longer happen."
            }
            Timers::Accurate => "A timer fires only once what it waits for can no longer happen.",
        };
        let mut sentences = vec![start.into(), network.into(), faults];
        sentences.extend(
            (scenario.partitions > 0).then(|| format!("A partition cuts {cuts}, and {healing}.")),
        );
        sentences.push(timers.into());
        if self.properties.iter().any(|property| property.is_liveness) {
            sentences
                .push("A delivery, timer or choice that stays possible happens in the end.".into());
        }
        if self.is_bounded {
            sentences.push("The check is bounded: runs are followed only while every node is within the bound.".into());
        }
        sentences
    }

    /// The verdict, the number of states, and any limit that was reached.
    pub(crate) fn last_line(&self) -> String {
        let bounded =
            if self.is_bounded && self.verdict() == Verdict::Holds { " (bounded)" } else { "" };
        let limit = self.limit.as_ref().map_or_else(String::new, |limit| format!("; {limit}"));
        format!("{}{bounded}: {}{limit}", self.verdict(), self.size())
    }

    /// Such as "1,204 states", or "at least 57 states".
    pub(crate) fn size(&self) -> String {
        let plural = if self.states == BigUint::from(1_u8) { "" } else { "s" };
        format!(
            "{}{} state{plural}",
            if self.is_exhaustive { "" } else { "at least " },
            grouped(&self.states)
        )
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}\n", self.protocol, self.scenario.summary())?;
        for property in &self.properties {
            let lacks_trace = property.verdict == Verdict::Violated && property.trace.is_none();
            let note = if lacks_trace { " (no trace was found within the limit)" } else { "" };
            writeln!(f, "  {:<13} {}{note}", property.verdict, property.name)?;
        }
        for witness in &self.witnesses {
            writeln!(f, "  {:<13} {} ({})", witness.status(), witness.name, witness.role())?;
        }
        for trace in self.counterexamples() {
            write!(f, "\nA run that violates {}:\n{trace}", trace.property)?;
        }
        writeln!(f, "\nAssumptions:")?;
        for assumption in self.assumptions() {
            writeln!(f, "  {assumption}")?;
        }
        writeln!(f, "\n{}", self.last_line())
    }
}

impl Trace {
    /// What happens at moment `index`, in one sentence: the event, what is sent, and what changes.
    pub fn sentence(&self, index: usize) -> String {
        self.moments[index].sentence(index.checked_sub(1).map(|before| &self.moments[before]))
    }

    /// What the end of the run shows, in one sentence.
    pub fn conclusion(&self) -> String {
        let cluster = self.moments[self.steps()].cluster();
        match self.ending {
            Ending::State => format!("Now {cluster}."),
            Ending::EndState => format!("Nothing more has to happen, and {cluster}."),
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
        }
    }
}

impl Moment {
    /// The event, what is sent, and what has changed since `before`.
    pub(crate) fn sentence(&self, before: Option<&Self>) -> String {
        let (Some(before), Some(node)) = (before, self.event.node()) else {
            return if self.event == Event::Start { self.start() } else { self.event.to_string() };
        };
        let mut clauses = vec![self.event.to_string()];
        clauses.extend(self.sends(node));
        if self.nodes[node] != before.nodes[node] && !matches!(self.event, Event::Crash { .. }) {
            clauses.push(format!("is now {}", self.nodes[node]));
        }
        clauses.join("; ")
    }

    fn start(&self) -> String {
        let sends = (0..self.nodes.len())
            .filter_map(|node| Some(format!("; node {node} {}", self.sends(node)?)));
        format!("at the start {}{}", self.cluster(), sends.collect::<String>())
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

    /// Such as "nodes 0 and 1 are following 2, node 2 is coordinator".
    pub(crate) fn cluster(&self) -> String {
        let mut by_standing = indexmap::IndexMap::<_, Vec<_>>::new();
        for (node, standing) in self.nodes.iter().enumerate() {
            by_standing.entry(standing.to_string()).or_default().push(node);
        }
        let clauses = by_standing.iter().map(|(standing, nodes)| match nodes[..] {
            [node] => format!("node {node} is {standing}"),
            _ => format!("nodes {} are {standing}", list(nodes)),
        });
        clauses.collect::<Vec<_>>().join(", ")
    }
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

/// "1,854,133", or "3.4e73" once the digits are past reading.
pub(crate) fn grouped(number: &BigUint) -> String {
    let digits = number.to_string();
    if digits.len() > 18 {
        return format!("{}.{}e{}", &digits[..1], &digits[1..3], digits.len() - 1);
    }
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// `text` on one line, without what a terminal would obey or XML refuse.
pub(crate) fn printable(text: &str) -> String {
    let replace = |character| match character {
        '\t' | '\n' | '\r' => ' ',
        '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.chars().map(replace).collect()
}
