//! Testing a fingerprint. The search runs a node's handlers on the first history that had each
//! fingerprint. Here they run on others, and must do the same.

use super::handlers::{Call, Command, Effects, Handlers, Trial, Value};
use super::local::ValueId;
use super::purity::{Audit, Record};
use super::rules::Rules;
use super::slot::NodeIx;
use super::step::{Cause, StepId};
use crate::Limit;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// What the check of a machine rests on. It is attached to the protocol.
pub(crate) struct Premises {
    pub has_fingerprint: bool,
    pub has_depth: bool,
}

/// Each history that was merged is tried with each input, if that takes at most so many calls more
/// than the search made. Otherwise a sample of that size is.
const PAIRS: usize = 1 << 16;
/// Walks take so many calls, and an eighth as many as the search made.
const WALKED_CALLS: usize = 1 << 12;
const LONGEST_WALK: usize = 64;
/// A loop is taken again for so many steps, by which a short one has wrapped a counter of one byte.
const LOOPED_STEPS: usize = 1 << 10;

/// Takes the state that the last such call gave, and leaves its own for the next.
const ONWARD: Trial = Trial { roll: Some(0), keeps_aliases: true };
/// The same, but the next call starts where this one did.
const ASIDE: Trial = Trial { keeps_aliases: false, ..ONWARD };

fn state_after((_, _, result): &Record) -> Option<ValueId> {
    result.as_ref().ok().map(|effects| effects.state)
}

/// Calls of one node, of which each but the first is given the state that the one before it left.
struct Walk<'a> {
    handlers: &'a mut dyn Handlers,
    log: &'a [Record],
    taken: Vec<Call>,
}

impl<'a> Walk<'a> {
    fn new(handlers: &'a mut dyn Handlers, log: &'a [Record]) -> Self {
        handlers.forget_aliases();
        Self { handlers, log, taken: Vec::new() }
    }

    fn take(&mut self, record: &Record, trial: Trial) -> Result<(), Limit> {
        let &(node, call, ref first) = record;
        let second = self.handlers.run(node, call, trial);
        if second == *first {
            self.taken.extend(trial.keeps_aliases.then_some(call));
            return Ok(());
        }
        let histories = [self.history(&[call]), self.history(&[&self.taken[..], &[call]].concat())];
        if histories[0] == histories[1] || !Audit::is_repeatable(self.handlers, record) {
            return Err(Audit::impurity(self.handlers, node, call));
        }
        let [one, other] = histories.map(|calls| {
            Vec::from_iter(calls[..calls.len() - 1].iter().map(|&it| self.input(it))).join("; ")
        });
        let [first, second] = [first, &second].map(|result| self.outcome(node, result));
        let aside =
            if first == second { ", but with another fingerprint, timer or save" } else { "" };
        Err(Limit::Fingerprint(format!(
            "two histories of node {node} share one, but differ on {}\n  after: {one}\n     it {first}\n  \
             after: {other}\n     it {second}{aside}",
            self.input(call)
        )))
    }

    /// `calls` from the last start, with those in front that first led the search to them.
    fn history(&self, calls: &[Call]) -> Vec<Call> {
        let mut calls = calls.iter().rev().copied();
        let last = calls.next();
        let earlier = |&call: &Call| {
            let state = call.state()?;
            let first = || self.log.iter().find(|record| state_after(record) == Some(state));
            calls.next().or_else(|| Some(first()?.1))
        };
        let mut history: Vec<_> = std::iter::successors(last, earlier).collect();
        history.reverse();
        history
    }

    fn input(&self, call: Call) -> String {
        match call {
            Call::Settle | Call::Start { storage: None } => "start".into(),
            Call::Start { storage: Some(_) } => "restart".into(),
            Call::Message { from, message, .. } => {
                format!("{} from {from}", self.handlers.words(Value::Message(message)))
            }
            Call::Timer { timer, .. } => {
                format!("timer {}", self.handlers.words(Value::Timer(timer)))
            }
            Call::Random { choice, .. } => self.handlers.words(Value::Choice(choice)),
        }
    }

    fn outcome(&self, node: NodeIx, result: &Result<Effects, String>) -> String {
        let effects = match result {
            Ok(effects) => effects,
            Err(panic) => return format!("panics: {panic}"),
        };
        let sends = effects.commands.iter().filter_map(|command| match *command {
            Command::Send(to, message) => {
                let message = self.handlers.words(Value::Message(message));
                Some(format!("sends {message} to {}; ", usize::from(to)))
            }
            _ => None,
        });
        format!(
            "{}is {}",
            String::from_iter(sends),
            self.handlers.sketch(node, effects.state).words
        )
    }
}

/// Tries the logged calls on other histories, until `is_stopped`.
fn try_merged(
    handlers: &mut dyn Handlers,
    log: &[Record],
    is_stopped: &dyn Fn() -> bool,
) -> Result<(), Limit> {
    let (mut first_ways, mut calls_on) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
    for (index, record) in log.iter().enumerate() {
        first_ways.entry(state_after(record)).or_insert(index);
        calls_on.entry(record.1.state()).or_default().push(record);
    }
    let sequels = |record| {
        state_after(record).and_then(|it| calls_on.get(&Some(it))).map_or(&[][..], |it| it)
    };
    let merges =
        log.iter().enumerate().filter(|&(index, it)| first_ways[&state_after(it)] != index);
    let merges: Vec<_> = merges.map(|(_, it)| it).filter(|it| !sequels(it).is_empty()).collect();
    if merges.is_empty() {
        return Ok(());
    }
    let mut rng = Pcg64Mcg::seed_from_u64(0);

    let pairs: usize = merges.iter().map(|merge| sequels(merge).len()).sum();
    for merge in merges.iter().take_while(|_| !is_stopped()) {
        let mut walk = Walk::new(handlers, log);
        walk.take(merge, ONWARD)?;
        for sequel in sequels(merge) {
            if rng.random_range(0..pairs) < PAIRS + log.len() {
                walk.take(sequel, ASIDE)?;
            }
        }
    }

    // What a fingerprint leaves out may take many inputs to show, or many rounds of one cycle. So
    // half the walks mostly do the same whenever they are in the same state.
    let mut calls = 0;
    while calls < WALKED_CALLS + log.len() / 8 && !is_stopped() {
        let (mut walk, habit) = (Walk::new(handlers, log), rng.random::<u64>());
        let mut next = Some(merges[rng.random_range(0..merges.len())]);
        while let Some(record) = next.filter(|_| walk.taken.len() < LONGEST_WALK) {
            walk.take(record, ONWARD)?;
            let roll = match habit % 2 == 0 && rng.random_ratio(15, 16) {
                true => FxBuildHasher.hash_one((state_after(record), habit)),
                false => rng.random(),
            };
            let sequels = sequels(record);
            next = (!sequels.is_empty()).then(|| sequels[(roll % sequels.len() as u64) as usize]);
        }
        calls += walk.taken.len();
    }
    Ok(())
}

impl Rules {
    /// Tests the fingerprint, if there is one, on all that a search has merged. A failure is a
    /// [`flaw`](Self::flaw).
    pub fn test_fingerprint(&mut self, is_stopped: &dyn Fn() -> bool) {
        let audit = &mut self.audit;
        if self.handlers.has_fingerprint() && audit.tested < audit.log.len() && audit.flaw.is_none()
        {
            audit.flaw = try_merged(&mut *self.handlers, &audit.log, is_stopped).err();
            audit.tested = audit.log.len();
        }
    }

    /// Feeds new nodes of a machine the very inputs of a run: its `steps`, and then those from
    /// `looped` on many times more. They must do all that the search took them to do.
    pub fn rerun(&mut self, steps: &[StepId], looped: Option<usize>) -> Result<(), Limit> {
        if self.handlers.premises().is_none() {
            return Ok(());
        }
        let round = looped.map_or(&[][..], |from| &steps[from..]);
        let again = round.iter().cycle().take(LOOPED_STEPS.max(2 * round.len()));
        let calls: Vec<_> = steps.iter().chain(again).filter_map(|&it| self.call_of(it)).collect();
        let start = self.first_call();
        for node in self.nodes() {
            let mut walk = Walk::new(&mut *self.handlers, &self.audit.log);
            for &(_, call) in [(node, start)].iter().chain(&calls).filter(|it| it.0 == node) {
                let searched = walk.handlers.run(node, call, Trial::default());
                walk.take(&(node, call, searched), ONWARD)?;
            }
        }
        Ok(())
    }

    /// Takes on a flaw that has shown in a run of these steps, or of another model's.
    pub fn note_flaw(&mut self, flaw: Limit) {
        self.audit.flaw.get_or_insert(flaw);
    }

    /// The handler that `step` runs, if any.
    fn call_of(&self, step: StepId) -> Option<(NodeIx, Call)> {
        let (node, before, _) = self.step(step).movement()?;
        let local = &self.locals[before];
        let call = match (self.step(step).cause, local.running().map(|running| running.state)) {
            (Cause::Recover(_), _) => Call::Start { storage: local.storage },
            (Cause::Deliver(channel, message), Some(state)) => {
                Call::Message { state, from: channel.from, message }
            }
            (Cause::Timeout { timer, .. }, Some(state)) => Call::Timer { state, timer },
            (Cause::Choose { choice, .. }, Some(state)) => Call::Random { state, choice },
            _ => return None,
        };
        Some((node, call))
    }
}
