//! A report as plain text.

use crate::text::grouped;
use crate::{Cuts, Network, Report, Start, Timers, Verdict, WitnessReport};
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
            _ if scenario.budgets().next().is_none() => "Nothing fails.".into(),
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
