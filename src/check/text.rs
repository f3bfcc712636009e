//! A report as plain text.

use crate::text::{grouped, list, time};
use crate::{
    Cuts, Handlers, Limit, Network, PropertyReport, Report, Scenario, Start, Timeout, Timers,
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
        let is_unlimited = scenario.budgets().any(|(_, budget)| budget == Scenario::UNLIMITED);
        let faults = match scenario.faults() {
            _ if scenario.budgets().next().is_none() => "Nothing fails.".into(),
            faults if is_unlimited => {
                format!("A run can have {faults}, and no other faults.")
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
        let mut sentences = vec![start.into(), network.into(), faults];
        sentences.extend(
            (scenario.partitions > 0).then(|| format!("A partition cuts {cuts}, and {healing}.")),
        );
        sentences.extend((scenario.crashes > 0).then(|| match scenario.handlers {
            Handlers::Torn => {
                "A crash can come between any two sends or saves of a handler.".into()
            }
            Handlers::Atomic => "A crash never comes in the middle of a handler.".into(),
        }));
        sentences.extend(
            scenario.faulty.iter().filter(|_| scenario.crashes + scenario.pauses > 0).map(
                |faulty| format!("The only ids that can crash or pause are {}.", list(faulty)),
            ),
        );
        sentences.extend(self.timing_assumptions());
        if self.properties.iter().any(|property| property.is_liveness) {
            sentences
                .push("A delivery, timer or choice that stays possible happens in the end.".into());
            sentences.extend(
                is_unlimited.then(|| "Liveness assumes that faults stop in the end.".into()),
            );
            sentences.extend(scenario.eventual_delay.filter(|_| scenario.max_delay.is_none()).map(
                |delay| {
                    format!(
                        "Liveness assumes that in the end a message takes at most {}.",
                        time(delay)
                    )
                },
            ));
        }
        sentences.extend(self.own_assumptions.iter().cloned());
        if self.is_bounded {
            sentences.push("The check is bounded: runs are followed only while every node is within the bound.".into());
        }
        if !self.strays.is_empty() {
            sentences.push(format!(
                "A handler sends to id {}, which no node has. That is lost, and counts as traffic.",
                list(&self.strays)
            ));
        }
        sentences
    }

    fn timing_assumptions(&self) -> Vec<String> {
        let (scenario, timing) = (&self.scenario, &self.timing);
        let mut sentences = vec![match scenario.max_delay {
            Some(delay) => format!("A message takes at most {}.", time(delay)),
            None if timing.declared.is_empty() => "A message can take any time.".into(),
            None => "No delay is too long for a timer that is declared to wait for it.".into(),
        }];
        if scenario.timers == Timers::Free {
            sentences.push("A timer can fire at any time.".into());
        }
        if timing.has_durations {
            let length = scenario
                .timeout
                .map_or("A timer runs for as long as the actor asks".into(), |it| {
                    format!("The timeout is {}", time(it))
                });
            let drift = if scenario.drift > 0.0 {
                format!(", give or take {}%", (scenario.drift * 1e8).round() / 1e6)
            } else {
                String::new()
            };
            sentences.push(format!("{length}{drift}."));
        }
        sentences.extend(timing.has_unstated.then(|| {
            "A timer with no duration can fire at any time, unless a timeout is given.".into()
        }));
        sentences.extend(timing.has_watches.then(|| "The runtime sends five heartbeats in the time that a watch runs, and only a crash, pause or cut stops them.".into()));
        sentences.extend(timing.declared.iter().map(|(name, timeout)| {
            let when = match timeout {
                Timeout::Quiet => "only when no message is in flight",
                Timeout::Reply(_) => "only when no peer that it waits for can still answer",
                Timeout::Watch(_) => "only when its peer is down, paused or cut off",
                _ => "at any time",
            };
            format!("Timer {name} fires {when}, whatever its duration.")
        }));
        sentences
    }

    /// What there is to say of `property` besides its verdict.
    pub(crate) fn note_on(&self, property: &PropertyReport) -> Option<String> {
        match (&property.worst_case, property.verdict) {
            (Some(worst), _) if worst.is_exact() => {
                Some(format!("takes at most {}", time(worst.at_most)))
            }
            (Some(worst), _) => Some(format!(
                "takes at most {}, and can take {}",
                time(worst.at_most),
                time(worst.at_least)
            )),
            (None, Verdict::Violated) if property.trace.is_none() => {
                Some("no trace was found within the limit".into())
            }
            _ => None,
        }
    }

    /// The verdict, the number of states, and any limit that was reached.
    pub(crate) fn last_line(&self) -> String {
        let bounded =
            if self.is_bounded && self.verdict() == Verdict::Holds { " (bounded)" } else { "" };
        let limit = self.limit.as_ref().map_or_else(String::new, |limit| format!("; {limit}"));
        let is_too_large = matches!(self.limit, Some(Limit::Time(_) | Limit::Memory(_)));
        let advice =
            if is_too_large && self.timing.has_durations && self.scenario.max_delay.is_none() {
                "; a max-delay would leave fewer runs to check"
            } else {
                ""
            };
        format!("{}{bounded}: {}{limit}{advice}", self.verdict(), self.size())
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
            let note = self.note_on(property).map(|note| format!(" ({note})")).unwrap_or_default();
            writeln!(f, "  {:<13} {}{note}", property.verdict, property.name)?;
        }
        for witness in &self.witnesses {
            writeln!(f, "  {:<13} {} ({})", witness.status(), witness.name, witness.role())?;
        }
        for trace in self.counterexamples() {
            write!(f, "\nA run that violates {}:\n{trace}", trace.property)?;
        }
        for worst in self.properties.iter().filter_map(|property| property.worst_case.as_ref()) {
            if let Some(trace) = &worst.trace {
                write!(
                    f,
                    "\nA run in which {} takes {} from step {}:\n{trace}",
                    trace.property,
                    time(worst.at_least),
                    worst.since
                )?;
            }
        }
        if let Some(trace) = &self.run_to_bound {
            write!(f, "\nA run whose next step can cross the bound:\n{trace}")?;
        }
        if !self.growth.is_empty() {
            writeln!(f, "\nWhat grew:\n  {}", self.growth.join("\n  "))?;
        }
        writeln!(f, "\nAssumptions:")?;
        for assumption in self.assumptions() {
            writeln!(f, "  {assumption}")?;
        }
        writeln!(f, "\n{}", self.last_line())
    }
}
