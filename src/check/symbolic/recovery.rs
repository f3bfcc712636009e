//! States from which no run without faults leads back.

use super::Engine;
use super::forest::{Set, Stoppable};
use super::relation::Relations;
use crate::Ending;
use crate::check::findings::Findings;
use crate::system::goal::{Kind, Target};
use crate::system::slot::{MessageId, Slot};

impl Engine<'_> {
    /// Decides the open recovery goals as far as this model can. `reachable` must be complete.
    ///
    /// A way back counts only in a model of just the real runs. Where there is none, there is no real
    /// one either, whatever the model.
    pub fn decide_recovery(&mut self, reachable: Set, findings: &mut Findings) -> Stoppable<()> {
        let goals = findings.open(Kind::is_recovery);
        if goals.is_empty() || findings.overflowed {
            return Ok(());
        }
        let (known, is_real) = (self.known.steps.clone(), !self.rules.is_approximate());
        let steps = self.relation(&known, Relations::add, |step| !step.is_fault());
        let past_bound = self.select(reachable, Target::Allowance)?;
        for (goal, target) in goals {
            let mut good = self.select(reachable, target)?;
            if is_real && findings.goals[goal].0.kind == (Kind::Recovery { is_for_good: true }) {
                let crossing = self.relation(&known, Relations::add, |step| {
                    !step.is_fault() && step.crosses_bound()
                });
                let (bad, at_edge) =
                    (self.forest.minus(reachable, good)?, self.preimage(good, Set::ANY, crossing)?);
                let bad = self.forest.union(bad, at_edge)?;
                let can_leave = self.reaching(reachable, bad, steps)?;
                good = self.forest.minus(good, can_leave)?;
            }
            let back = self.reaching(reachable, good, steps)?;
            let lost = self.forest.minus(reachable, back)?;
            let lost = self.forest.minus(lost, past_bound)?;
            let run = match self.stranded(lost, back)? {
                Set::EMPTY => None,
                stranded => {
                    Some(self.path_into(None, stranded, reachable)?.ending(Ending::NoWayBack))
                }
            };
            findings.conclude_recovery(goal, run, lost == Set::EMPTY && is_real);
        }
        Ok(())
    }

    /// The rows of `lost` that are sure to have no way back in any real run with the same events. Such a
    /// run may have other clocks and copies of messages, so no row of `back` may have the same nodes or,
    /// where nothing is in flight, the same nodes and nothing in flight.
    fn stranded(&mut self, lost: Set, back: Set) -> Stoppable {
        if lost == Set::EMPTY || !self.rules.is_approximate() {
            return Ok(lost);
        }
        let [quiet_lost, quiet_back] = [lost, back].map(|rows| {
            let busy = self.having(rows, &|_, slot, symbol| {
                matches!(slot, Slot::Channel(_)) && MessageId::of(symbol).is_some()
            })?;
            self.forest.minus(rows, busy)
        });
        [(lost, back), (quiet_lost?, quiet_back?)].into_iter().try_fold(
            Set::EMPTY,
            |all, (lost, back)| {
                let (clusters, hopeful) = (self.project(lost)?, self.project(back)?);
                let hopeless = self.forest.minus(clusters, hopeful)?;
                let stranded = self.restrict(lost, hopeless)?;
                self.forest.union(all, stranded)
            },
        )
    }
}
