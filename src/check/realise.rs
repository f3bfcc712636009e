//! From a run of one of the models to a real one, with its times.

use super::findings::Longest;
use super::report::WorstCase;
use super::rung::Reach;
use crate::run::{Run, Schedule, follow};
use crate::spec::duration;
use crate::system::goal::Goal;
use crate::system::rules::Rules;
use crate::system::step::{Cause, Step};
use crate::system::time::{Channels, Clocks, Delay, Semantics};
use crate::{Ending, System, Trace};

/// After so many steps along the events of a worst case, the longest run so far will do.
const MOST_STEPS_TRIED: u32 = 1 << 16;

/// The steps that one model has and another may not.
fn is_bookkeeping(step: &Step) -> bool {
    matches!(step.cause, Cause::Wait | Cause::Calm(_))
}

/// The moment since which `goal` has been waiting, if it still is at the last step of `run`.
fn waited_since(rules: &Rules, run: &Run, goal: &Goal) -> Option<usize> {
    let last = Some(rules.step(*run.steps.last()?)).filter(|step| !step.is_silent())?;
    let before = run.prefix(run.steps.len() - 1);
    let cases = goal.target.cases(rules.scenario.nodes).into_iter();
    let asked = cases
        .filter(|case| case.target.is_met_by(last) || rules.meets(case.target, before.end()))
        .filter_map(|case| case.premise.map_or(Some(0), |_| before.asked_at(rules, case)))
        .min()?;
    let last_fault = run.steps.iter().rposition(|&step| rules.step(step).is_disturbance());
    Some(last_fault.map_or(0, |step| step + 1).max(asked))
}

impl System {
    fn real(&self, clocks: Clocks, delay: Delay) -> Option<Self> {
        self.modelled(Semantics {
            clocks,
            delay,
            channels: Channels::Exact,
            is_lazy: false,
            ages_watches: true,
            ..self.semantics
        })
        .ok()
    }

    /// The trace of a run of this model that reaches `goal`, unless no real run with this `delay` has
    /// the same events.
    pub(super) fn realise(
        &self,
        run: &Run,
        goal: &Goal,
        delay: Delay,
        reach: Reach,
    ) -> Option<Trace> {
        let rules = &mut *self.rules();
        // That there is no way back takes a whole search to show, and the one that found the run has done that.
        let is_stranded = run.ending == Ending::NoWayBack;
        let is_shown = run.is_allowed(rules) && (is_stranded || run.shows(rules, goal, run.ending));
        assert!(
            is_shown || rules.flaw().is_some(),
            "a run that a search finds replays on the explicit model"
        );
        let tell = |rules: &mut Rules, run: Run| {
            // Without clocks or dives, the searches find a shortest run by themselves.
            let may_be_long = rules.zones.is_some() || reach == Reach::Some;
            let run = if may_be_long && is_shown { run.shortened(rules, goal) } else { run };
            let mut trace = run.trace(rules, self.protocol(), &goal.name).without_silence();
            trace.remarks = run.remarks(rules, goal);
            if let Delay::InTheEnd(eventual) = delay {
                trace.scenario.eventual_delay = Some(duration(eventual));
            }
            rules.rerun(&run.steps, run.ending.looped())?;
            rules.flaw().map_or(Ok(trace), Err)
        };
        if !rules.is_approximate() {
            return tell(rules, run.clone()).map_err(|flaw| rules.note_flaw(flaw)).ok();
        }

        let keeps_calm = rules.semantics.delay == delay;
        let is_kept =
            |step: &Step| !is_bookkeeping(step) || (keeps_calm && step.cause != Cause::Wait);
        let mut events = run.events(rules, is_kept);
        let once = events.len() - 1;
        if let Ending::Loop { from } = run.ending {
            // The first time round, delays may have yet to become short.
            events.extend_from_within(run.prefix(from).events(rules, is_kept).len()..);
        }
        let stranded = is_stranded.then(|| (rules.likenesses(run.end()), run.end().is_quiet()));
        let real = self.real(Clocks::Zones { stopwatch: None }, delay)?;
        let (real, mut ending) = (&mut *real.rules(), None);
        let is_unlisted = |step: &Step| is_bookkeeping(step) && !is_kept(step);
        let followed = follow(real, &events, None, &is_unlisted, &mut |real, run, taken| {
            ending = match taken == once || taken + 1 == events.len() {
                false => None,
                true if let Some((nodes, is_quiet)) = &stranded => {
                    let is_alike = real.likenesses(run.end()) == *nodes;
                    (is_alike && (!is_quiet || run.end().is_quiet())).then_some(Ending::NoWayBack)
                }
                true => run.reaches(real, goal),
            };
            ending.is_some()
        });
        tell(real, followed.ok()?.run.ending(ending?)).map_err(|flaw| rules.note_flaw(flaw)).ok()
    }

    /// The worst case that this model has found for `goal`, with the longest real run that has the
    /// same events.
    pub(super) fn realise_longest(
        &self,
        Longest { time, run, .. }: &Longest,
        goal: &Goal,
    ) -> WorstCase {
        let mut best = (0, 0, None);
        // A folded model does not know how many copies there are, so the real run takes those that it has.
        let folds = self.semantics.channels != Channels::Exact;
        let is_spare = |step: &Step| {
            folds
                && matches!(step.cause, Cause::Deliver(..))
                && step.movement().is_some_and(|(_, from, to)| from == to)
        };
        let events = run.as_ref().and_then(|run| {
            let (rules, (&last, earlier)) = (self.rules(), run.steps.split_last()?);
            let is_told = |step: &Step| !matches!(step.cause, Cause::Wait | Cause::Attend);
            let mut events =
                run.prefix(earlier.len()).events(&rules, |step| is_told(step) && !is_spare(step));
            events.extend(is_told(rules.step(last)).then(|| rules.event(last)));
            Some(events)
        });
        let is_unlisted = |step: &Step| is_bookkeeping(step) || is_spare(step);
        let real = || self.real(Clocks::Zones { stopwatch: Some(time + 1) }, self.semantics.delay);
        if let Some(events) = events
            && let Some(real) = real()
        {
            let mut tried = 0;
            let mut judge = |rules: &mut Rules, run: &Run, taken| {
                if taken + 1 == events.len()
                    && let Some(since) = waited_since(rules, run, goal)
                    && let Some(schedule) = Schedule::of(rules, run)
                    && let (schedule, waited) = schedule.stretched(since, *time)
                    && waited > best.0
                {
                    let trace = run.timed_trace(rules, self.protocol(), &goal.name, Some(schedule));
                    best = (waited, run.told(rules, since), Some(trace.without_silence()));
                }
                tried += 1;
                best.0 == *time || tried > MOST_STEPS_TRIED
            };
            let _ = follow(&mut real.rules(), &events, None, &is_unlisted, &mut judge);
        }
        let (at_least, since, trace) = best;
        WorstCase { at_most: duration(*time), at_least: duration(at_least), trace, since }
    }
}
