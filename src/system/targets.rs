//! Whether a row is what a search looks for.

use super::conditions::Probe;
use super::goal::{Case, Goal, Target, Test};
use super::local::{Local, Status};
use super::op::Op;
use super::row::Row;
use super::rules::Rules;
use super::slot::{MessageId, Slot, Symbol};
use super::step::{Cause, StepId};
use smallvec::SmallVec;

impl Target {
    /// Whether this node is enough to meet the target.
    pub fn is_met_at(self, node: &Local) -> bool {
        match self {
            Self::Panic => matches!(node.status, Status::Panicked(_)),
            Self::Allowance => node.is_past_bound,
            _ => false,
        }
    }
}

impl Rules {
    pub fn meets(&self, target: Target, row: &Row) -> bool {
        match target {
            // A node that has panicked would look as if it were down.
            Target::Condition { .. } if self.meets(Target::Panic, row) => false,
            Target::Condition { test, is } => {
                self.handlers.formula(test).holds(&mut |&probe| self.finds(probe, test, row)) == is
            }
            Target::Request { claim, .. } => {
                self.attended(row).is_some_and(|case| case.target.claim() == Some(claim))
            }
            Target::Panic if !self.seen.may_panic => false,
            Target::Panic | Target::Allowance => {
                row.locals().any(|local| target.is_met_at(&self.locals[local]))
            }
            Target::Traffic | Target::Bound => false,
        }
    }

    /// Whether no real run meets `target` if none here does. A set of messages is never empty again, and
    /// a lazy channel need not be.
    pub fn can_rule_out(&self, target: Target) -> bool {
        let sees_network = target.claim().is_some_and(|claim| self.handlers.sees_network(claim));
        !self.semantics.hoards_messages() || (self.seen.declared.is_empty() && !sees_network)
    }

    fn finds(&self, probe: Probe, Test { node, .. }: Test, row: &Row) -> bool {
        match probe {
            Probe::Nodes(test) => {
                let nodes = row.locals().map(|local| &self.locals[local]);
                let nodes = nodes.filter(|local| node.is_none_or(|node| node == local.node));
                self.handlers.holds(test, &nodes.collect::<SmallVec<[_; 8]>>())
            }
            Probe::InFlight(_) => row.0.iter().any(|it| self.finds_at(probe, it.slot(), it.symbol)),
            Probe::Monitor { monitor, .. } => {
                let slot = Slot::Monitor(monitor as u16);
                row.word(slot).any(|symbol| self.finds_at(probe, slot, symbol))
            }
        }
    }

    /// Whether this one symbol makes true a probe that is not of the nodes.
    pub fn finds_at(&self, probe: Probe, slot: Slot, symbol: Symbol) -> bool {
        match (probe, slot, MessageId::of(symbol)) {
            (Probe::InFlight(test), Slot::Channel(channel), Some(message)) => {
                self.handlers.holds_of_message(test, channel, message)
            }
            (Probe::Monitor { monitor, test }, Slot::Monitor(it), _)
                if monitor == usize::from(it) =>
            {
                self.handlers.holds_of_memory(
                    test,
                    symbol,
                    self.locals.monitors[monitor].states.get(symbol),
                )
            }
            _ => false,
        }
    }

    /// There is one stopwatch, so it times a request by choosing one to attend to, as that is made.
    pub(super) fn add_attention(&mut self, goals: &[Goal]) {
        let cases = goals.iter().flat_map(|goal| goal.target.cases(self.scenario.nodes));
        self.requests = cases.filter(|case| case.premise.is_some()).collect();
        for number in 1..=self.requests.len() as Symbol {
            let ops = [Op::Spend { budget: 1 }, Op::Set(number)];
            self.add_step(Cause::Attend, ops.map(|op| (Slot::Attended, op)).into());
        }
    }

    fn attended(&self, row: &Row) -> Option<Case> {
        Some(self.requests[row.word(Slot::Attended).next()?.checked_sub(1)? as usize])
    }

    /// Lets go of a request that `next` answers, and says whether `step` can lead there.
    pub(super) fn attend(&mut self, step: StepId, next: &mut Row) -> bool {
        let Some(case) = self.attended(next).filter(|_| !next.is_beyond_bound()) else {
            return true;
        };
        let is_waiting = self.meets(case.target, next);
        if self.step(step).cause == Cause::Attend {
            return is_waiting && case.premise.is_some_and(|premise| self.meets(premise, next));
        }
        is_waiting || next.operate(Slot::Attended, Op::Set(0), &mut self.locals)
    }
}
