//! Finding the timeout or the delay at which a verdict turns.

use super::json::number;
use crate::spec::micros;
use crate::system::goal::Goal;
use crate::system::time::Semantics;
use crate::text::{printable, time};
use crate::{Error, Limit, Options, Report, Scenario, System, Until, Verdict};
use serde::{Serialize, Serializer};
use serde_json::json;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

type Millis = u64;

/// The values that are tried, from a millisecond to an hour.
const RANGE: RangeInclusive<Millis> = 1..=3_600_000;

/// The setting to solve for.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Unknown {
    /// How long every timer runs.
    Timeout,
    /// The longest that a message takes.
    MaxDelay,
}

/// Where a verdict turns. It prints as `hustings check --solve` does.
#[derive(Clone, Debug)]
pub struct Solution {
    /// What was solved for.
    pub unknown: Unknown,
    /// The last value, to the millisecond, at which every property holds. `None` if the verdict is the
    /// same at each value that was tried, or a limit was reached.
    pub boundary: Option<Duration>,
    /// The values for all of which every property is proved.
    pub proved: Option<RangeInclusive<Duration>>,
    /// A value outside those, on the same side of the boundary, at which a property is violated again.
    pub violated_again: Option<Duration>,
    /// The check at the boundary, or else the last one.
    pub report: Report,
    /// The check a millisecond past the boundary, with its counterexample.
    pub past_boundary: Option<Report>,
    /// The expected witnesses that are unreachable there, and that no other pass has reached.
    pub unreached: Vec<String>,
}

struct Probe {
    at: Millis,
    verdict: Verdict,
    report: Report,
}

struct Solver<'a> {
    system: &'a System,
    unknown: Unknown,
    options: &'a Options,
    started: Instant,
    /// The witnesses that have been reached at a value at which every property holds.
    witnessed: RefCell<BTreeSet<String>>,
}

impl System {
    /// Finds the value of `unknown` at which the properties stop holding. The time limit is for the
    /// whole search.
    pub fn solve(&self, unknown: Unknown, options: &Options) -> Result<Solution, Error> {
        if unknown == Unknown::Timeout && self.scenario().max_delay.is_none() {
            return Err(Error::new(
                "a timeout is long or short only against a delay, so give max-delay",
            ));
        }
        let (started, witnessed) = (Instant::now(), RefCell::default());
        Solver { system: self, unknown, options, started, witnessed }.solve()
    }
}

impl Solver<'_> {
    fn solve(&self) -> Result<Solution, Error> {
        let (mut near, mut far) = match self.bracket()? {
            (near, Some(far)) => (near, far),
            (last, None) => return self.without_boundary(last),
        };
        while near.at.abs_diff(far.at) > 1 && far.verdict != Verdict::Inconclusive {
            let middle = self.probe(near.at.midpoint(far.at), None)?;
            if middle.verdict == near.verdict { near = middle } else { far = middle }
        }
        let (holding, violated) = match far.verdict {
            Verdict::Inconclusive => return self.without_boundary(far),
            Verdict::Holds => (far, near),
            Verdict::Violated => (near, far),
        };
        let end = if holding.at > violated.at { *RANGE.end() } else { *RANGE.start() };
        let (proved, violated_again) = self.prove(holding.at, end)?;
        let boundary = Some(Duration::from_millis(holding.at));
        let (solution, proved) = (self.solution(holding), Some(proved));
        let past_boundary = Some(violated.report);
        Ok(Solution { boundary, proved, violated_again, past_boundary, ..solution })
    }

    fn without_boundary(&self, last: Probe) -> Result<Solution, Error> {
        if last.verdict != Verdict::Holds {
            return Ok(self.solution(last));
        }
        let end = if last.at == *RANGE.start() { *RANGE.end() } else { *RANGE.start() };
        let (proved, violated_again) = self.prove(last.at, end)?;
        Ok(Solution { proved: Some(proved), violated_again, ..self.solution(last) })
    }

    fn solution(&self, Probe { report, .. }: Probe) -> Solution {
        let (unknown, [boundary, violated_again]) = (self.unknown, [None; 2]);
        let missed = report.witnesses.iter().filter(|it| it.verdict() == Verdict::Violated);
        let names = missed.map(|witness| witness.name.clone());
        let unreached = names.filter(|name| !self.witnessed.borrow().contains(name)).collect();
        Solution {
            unknown,
            boundary,
            proved: None,
            violated_again,
            report,
            past_boundary: None,
            unreached,
        }
    }

    /// Two values a factor of two apart whose verdicts differ, or else the last that was tried.
    fn bracket(&self) -> Result<(Probe, Option<Probe>), Error> {
        let Scenario { timeout, max_delay, .. } = *self.system.scenario();
        let shortest = self.system.rules().seen.constants.iter().copied().find(|&time| time > 0);
        let guess = match self.unknown {
            Unknown::Timeout => timeout.or(max_delay.map(|delay| 5 * delay)).map(micros),
            Unknown::MaxDelay => max_delay.map(micros).or(shortest.map(|time| time / 5)),
        };
        let guess = (guess.unwrap_or(0) as Millis / 1000).clamp(*RANGE.start(), *RANGE.end());
        let mut last = self.probe(guess, None)?;
        // More delay only adds runs. A longer timeout usually takes runs away, but need not.
        let upwards = (last.verdict == Verdict::Holds) == (self.unknown == Unknown::MaxDelay);
        for upwards in
            [upwards].into_iter().chain((self.unknown == Unknown::Timeout).then_some(!upwards))
        {
            let end = if upwards { *RANGE.end() } else { *RANGE.start() };
            for (index, at) in towards(guess, end).enumerate() {
                if last.verdict == Verdict::Inconclusive {
                    break;
                }
                let next = self.probe(at, None)?;
                if next.verdict != last.verdict {
                    let near = if index == 0 && last.at != guess {
                        self.probe(guess, None)?
                    } else {
                        last
                    };
                    return Ok((near, Some(next)));
                }
                last = next;
            }
        }
        Ok((last, None))
    }

    /// How far from `from`, where everything holds, towards `end` that is proved, and any value beyond
    /// at which something is violated.
    fn prove(
        &self,
        from: Millis,
        end: Millis,
    ) -> Result<(RangeInclusive<Duration>, Option<Duration>), Error> {
        let range =
            |to: Millis| Duration::from_millis(from.min(to))..=Duration::from_millis(from.max(to));
        let is_configured = self.system.rules().handlers.is_configured();
        let (here, there) = (self.system_at(from)?.goals, self.system_at(end));
        let is_new = |goal: &Goal| here.iter().all(|known| known.name != goal.name);
        let asks_no_more = there.is_ok_and(|there| !there.goals.iter().any(is_new));
        if !asks_no_more || here.iter().any(|goal| goal.kind.is_recovery()) {
            // A way back at one value says nothing of the others, and what is not promised is not checked.
            return Ok((range(from), None));
        } else if self.unknown == Unknown::MaxDelay && !is_configured {
            return Ok((range(end), None));
        }
        // One check covers a range, by letting each timer run for any time in it. But actors that can
        // read the scenario may be other actors at each value.
        let is_uniform = !is_configured && !self.system.rules().handlers.scales_with_timeout();
        let mut proved = from;
        let nearer =
            [1, 0].into_iter().filter_map(|doublings| towards(from, end).nth(3 * doublings));
        for to in [end].into_iter().chain(nearer).filter(|_| is_uniform) {
            if self.probe(from.min(to), Some(from.max(to)))?.verdict == Verdict::Holds {
                proved = to;
                break;
            }
        }
        for at in towards(proved, end).take(6) {
            if self.probe(at, None)?.verdict == Verdict::Violated {
                return Ok((range(proved), Some(Duration::from_millis(at))));
            }
        }
        Ok((range(proved), None))
    }

    fn system_at(&self, at: Millis) -> Result<System, Error> {
        let (value, mut scenario) =
            (Some(Duration::from_millis(at)), self.system.scenario().clone());
        match self.unknown {
            Unknown::Timeout => scenario.timeout = value,
            Unknown::MaxDelay => scenario.max_delay = value,
        }
        self.system.under(&scenario)
    }

    fn probe(&self, at: Millis, up_to: Option<Millis>) -> Result<Probe, Error> {
        let system = self.system_at(at)?;
        let longest_timeout = up_to.map(|millis| micros(Duration::from_millis(millis)));
        let system = system.modelled(Semantics { longest_timeout, ..system.semantics })?;
        let time_limit =
            self.options.time_limit.map(|limit| limit.saturating_sub(self.started.elapsed()));
        let options = Options {
            time_limit,
            until: Until::FirstViolation,
            skip_worst_case: true,
            ..self.options.clone()
        };
        let mut report = system.check(&options);
        if let (Some(Limit::Time(limit)), Some(whole)) =
            (&mut report.limit, self.options.time_limit)
        {
            *limit = whole;
        }
        // A witness can be out of reach at values that are harmless, so witnesses do not steer the search.
        let verdict = report.verdict_on_properties();
        if verdict == Verdict::Holds {
            let reached = report.witnesses.iter().filter(|it| it.reached == Some(true));
            self.witnessed.borrow_mut().extend(reached.map(|it| it.name.clone()));
        }
        Ok(Probe { at, verdict, report })
    }
}

/// The values after `from`, each twice or half the last, up to `end`.
fn towards(from: Millis, end: Millis) -> impl Iterator<Item = Millis> {
    let next = move |&at: &Millis| {
        (at != end).then(|| if at < end { end.min(2 * at) } else { end.max(at / 2) })
    };
    std::iter::successors(Some(from), next).skip(1)
}

impl Solution {
    /// [`Verdict::Holds`] if some value is proved, and [`Verdict::Violated`] if each that was tried is
    /// violated, or the pass would be vacuous.
    pub fn verdict(&self) -> Verdict {
        let is_vacuous = !self.unreached.is_empty();
        if is_vacuous { Verdict::Violated } else { self.report.verdict_on_properties() }
    }
}

impl Display for Unknown {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Timeout => "timeout",
            Self::MaxDelay => "max-delay",
        })
    }
}

impl Display for Solution {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (unknown, report) = (self.unknown, self.past_boundary.as_ref().unwrap_or(&self.report));
        let value = if unknown == Unknown::Timeout {
            report.scenario.timeout
        } else {
            report.scenario.max_delay
        };
        let value = time(value.unwrap_or_default());
        writeln!(f, "With a {unknown} of {value}:\n\n{report}")?;
        match (self.boundary, self.report.verdict_on_properties()) {
            (Some(boundary), _) => writeln!(
                f,
                "The verdict turns at a {unknown} of {}: that holds, and {value} does not.",
                time(boundary)
            )?,
            (None, Verdict::Inconclusive) => {
                writeln!(f, "The search ended at a {unknown} of {value}, which has no verdict.")?
            }
            (None, verdict) => writeln!(
                f,
                "The verdict is the same at each {unknown} that was tried, from 1 ms to an hour: {verdict}."
            )?,
        }
        if let Some(proved) = &self.proved {
            writeln!(
                f,
                "Every property is proved for each {unknown} from {} to {}.",
                time(*proved.start()),
                time(*proved.end())
            )?;
        }
        for witness in &self.unreached {
            writeln!(
                f,
                "But the witness {} is unreachable, so that is vacuous.",
                printable(witness)
            )?;
        }
        self.violated_again.map_or(Ok(()), |again| {
            writeln!(f, "A {unknown} of {} is violated again.", time(again))
        })
    }
}

/// The object that `hustings check --solve --json` prints: the report, with more keys.
impl Serialize for Solution {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = json!(self.report);
        object["verdict"] = json!(self.verdict());
        object["boundary_ms"] = self.boundary.map(number).into();
        object["proved_ms"] =
            json!(self.proved.as_ref().map(|it| [*it.start(), *it.end()].map(number)));
        object["violated_again_ms"] = self.violated_again.map(number).into();
        object["past_boundary"] = json!(self.past_boundary);
        object.serialize(serializer)
    }
}
