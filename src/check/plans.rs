//! Which models are worth searching, given what the searches so far have shown.
//!
//! Without `max-delay` the first model has no clocks and exact channels. For timers that are declared,
//! that is the only one. Otherwise clocks come in when a counterexample turns out to need them, and
//! folded channels when a queue overflows. Clocks are searched both as zones and as ticks,
//! and by random runs.

use super::options::{Engine, Until};
use super::rung::{Plan, Reach};
use crate::spec::{Micros, micros};
use crate::system::rules::Rules;
use crate::system::slot::MessageId;
use crate::system::time::{Channels, Clocks, Delay, Semantics};
use crate::{Network, Scenario};
use num_integer::Integer;
use std::collections::BTreeSet;

/// The stopwatch is made longer at most this often.
const MOST_LAPS: u32 = 3;

#[derive(Default)]
pub(super) struct Lessons {
    pub constants: BTreeSet<Micros>,
    pub may_fold: bool,
    has_declared_timers: bool,
    pub is_machine: bool,
    ignores_messages: bool,
    has_watches: bool,
    /// Whether the model is large, and a smaller one would do in its place.
    pub needs_reduction: bool,
    pub needs_clocks: bool,
    pub needs_dives: bool,
    pub needs_untimed_dives: bool,
    /// Whether exact ticks on folded channels have left something open.
    pub needs_exact_channels: bool,
    /// Whether a model without the ages of watches has left something open, or every state is to be counted.
    pub needs_watch_ages: bool,
    /// Whether it has gone on for so long that it may have no end where the real runs do.
    pub may_need_watch_ages: bool,
    /// The coarsest channels that have overflowed without clocks, and with them.
    pub overflowed: [Option<Channels>; 2],
    /// How often the tick has been too coarse.
    pub refinements: u32,
    /// Whether some goal has outrun the stopwatch, and how many searches have ended that way.
    pub is_outrun: bool,
    pub laps: u32,
    /// What liveness assumes of delays in the end, once that has been needed.
    pub eventual_delay: Option<Micros>,
}

/// What is still to be found out.
pub(super) struct Wants {
    pub safety: bool,
    pub liveness: bool,
    pub recovery: bool,
    pub worst_case: bool,
}

impl Lessons {
    pub fn new(scenario: &Scenario, until: Until) -> Self {
        let overflows = (scenario.duplications == Scenario::UNLIMITED).then_some(Channels::Exact);
        let needs_watch_ages = until == Until::Counted;
        Self { overflowed: [overflows; 2], needs_watch_ages, ..Self::default() }
    }

    pub fn learn_from(&mut self, rules: &Rules) {
        self.constants.extend(rules.seen.constants.iter().filter(|&&time| time > 0));
        self.has_declared_timers |= !rules.seen.declared.is_empty();
        self.ignores_messages |= rules.seen.ignores_messages;
        self.has_watches |= rules.seen.has_watch;
        self.may_fold |= rules.may_fold();
        self.is_machine = rules.handlers.premises().is_some();
    }

    /// Whether slow messages fill a channel, which exact clocks would take very long to find out again.
    pub fn piles_up(&self, scenario: &Scenario) -> bool {
        scenario.max_delay.is_none() && self.overflowed[0].is_some()
    }

    /// The delays under which a goal is decided by the clock.
    pub fn delay(&mut self, scenario: &Scenario, is_liveness: bool) -> Delay {
        match (scenario.max_delay, self.constants.first()) {
            (Some(delay), _) => Delay::AtMost(micros(delay)),
            (None, Some(shortest)) if is_liveness => {
                let given = scenario.eventual_delay.map(micros);
                Delay::InTheEnd(
                    *self.eventual_delay.get_or_insert(given.unwrap_or((shortest / 10).max(1))),
                )
            }
            _ => Delay::Any,
        }
    }

    pub fn plans(
        &mut self,
        scenario: &Scenario,
        base: Semantics,
        engine: Engine,
        wants: Wants,
    ) -> Vec<Plan> {
        let plan = |clocks, delay, channels| Plan {
            semantics: Semantics { clocks, delay, channels, ..base },
            reach: Reach::All,
        };
        let coarser = |overflowed: Option<Channels>| match overflowed.filter(|_| self.may_fold) {
            None => Channels::Exact,
            Some(Channels::Exact) => Channels::Folded,
            Some(_) if scenario.network == Network::Unordered => Channels::Folded,
            Some(Channels::Folded) => Channels::Mingled,
            Some(_) => Channels::Bag,
        };
        // Ticks would take long to fill a queue, so they fold wherever a message can wait.
        let can_wait = scenario.max_delay.is_none() || scenario.pauses > 0;
        let without_clocks = coarser(self.overflowed[0]);
        let with_clocks = match self.overflowed[1] {
            _ if self.needs_exact_channels => Channels::Exact,
            overflowed => coarser(overflowed.max(can_wait.then_some(Channels::Exact))),
        };
        let may_flood = self.may_fold
            && (self.overflowed != [None; 2]
                || scenario.pauses > 0
                || scenario.losses == Scenario::UNLIMITED);
        let tries_sets = may_flood && wants.safety && !self.has_declared_timers;
        let mut plans = Vec::new();
        if scenario.max_delay.is_none() {
            plans.extend(
                [Channels::Exact, without_clocks]
                    .map(|channels| plan(Clocks::Ignored, Delay::Any, channels)),
            );
            plans.extend(tries_sets.then(|| plan(Clocks::Ignored, Delay::Any, Channels::Set)));
            let tries_lazily = self.needs_reduction
                && self.ignores_messages
                && scenario.network == Network::Unordered
                && wants.safety
                && !self.has_declared_timers
                && self.overflowed[0].is_none();
            plans.extend(tries_lazily.then(|| Plan {
                semantics: Semantics { is_lazy: true, ..plans[0].semantics },
                ..plans[0]
            }));
            if !self.needs_clocks || self.constants.is_empty() {
                let dives = Plan { reach: Reach::Some, ..plans[0] };
                plans.extend(self.needs_untimed_dives.then_some(dives));
                return plans;
            }
        }
        let delay = self.delay(scenario, wants.liveness || wants.recovery);
        let longest = self.constants.last().copied().max(delay.bound()).unwrap_or(1);
        let cap = (8 * longest.min(1 << 44)) << (3 * self.laps.min(MOST_LAPS));
        let stopwatch = (wants.liveness || wants.worst_case).then_some(cap);
        let zones = |stopwatch, reach| Plan {
            reach,
            ..plan(Clocks::Zones { stopwatch }, delay, Channels::Exact)
        };
        plans.push(zones(stopwatch, Reach::Widest));
        plans.extend(wants.recovery.then(|| zones(None, Reach::Widest)));
        plans.extend(self.needs_dives.then(|| zones(None, Reach::Some)));
        plans.extend((wants.liveness && self.is_outrun).then(|| zones(None, Reach::All)));
        if engine == Engine::Symbolic || with_clocks != Channels::Exact {
            let ticks = plan(Clocks::Ticks(self.tick(delay, base)), delay, with_clocks);
            let ageless =
                Plan { semantics: Semantics { ages_watches: false, ..ticks.semantics }, ..ticks };
            let tries_ageless = self.has_watches && !self.needs_watch_ages;
            plans.extend(tries_ageless.then_some(ageless));
            plans.extend((!tries_ageless || self.may_need_watch_ages).then_some(ticks));
        }
        if tries_sets {
            let delay = self.delay(scenario, false);
            plans.push(plan(Clocks::Ticks(self.tick(delay, base)), delay, Channels::Set));
        }
        plans
    }

    /// The times that ticks have to count.
    fn counted(&self, delay: Delay, base: Semantics) -> Vec<Micros> {
        let is_counted =
            |&time: &Micros| base.longest_timeout.is_none_or(|longest| time < longest / 8);
        let times: Vec<_> =
            self.constants.iter().copied().filter(is_counted).chain(delay.bound()).collect();
        if times.is_empty() { self.constants.iter().copied().collect() } else { times }
    }

    /// Whether it counts every time in ticks, and rounds none.
    pub fn has_exact_clocks(&self, semantics: Semantics) -> bool {
        semantics.ages_watches && semantics.has_exact_ticks(&self.constants)
    }

    /// Whether its channels are exact as well, so that its nodes reach only what real ones do.
    pub fn is_exact(&self, semantics: Semantics) -> bool {
        semantics.channels == Channels::Exact && self.has_exact_clocks(semantics)
    }

    /// A delay of many ticks costs most, and a timer of very many next. So the first tick is about one
    /// delay, and each refinement halves it, down to the greatest that divides every time.
    fn tick(&self, delay: Delay, base: Semantics) -> Micros {
        let times = self.counted(delay, base);
        let (exact, longest) =
            times.iter().fold((0, 0), |(gcd, max), time| (time.gcd(&gcd), *time.max(&max)));
        let shortest = delay.bound().unwrap_or(times[0]);
        let finest = Integer::div_ceil(&delay.bound().unwrap_or(1), &MessageId::MOST_TICKS.into())
            .max(longest / 4096);
        let aim = (shortest.max(longest / 128) >> self.refinements.min(62)).max(finest);
        if exact >= finest && 2 * exact >= aim {
            return exact;
        }
        // Of the ticks near that which divide some time, the one that rounds the others least.
        let rounding = |tick: Micros| -> f64 {
            let widening = |&time: &Micros| {
                if time % tick == 0 {
                    0
                } else if Some(time) == delay.bound() {
                    tick - time % tick
                } else {
                    tick
                }
            };
            times.iter().map(|time| widening(time) as f64 / *time as f64).sum()
        };
        let near = times.iter().map(|time| Integer::div_ceil(time, &(time / aim).max(1)));
        near.filter(|&tick| (aim..=2 * aim).contains(&tick))
            .chain([aim])
            .min_by(|&a, &b| rounding(a).total_cmp(&rounding(b)))
            .unwrap_or(aim)
    }
}
