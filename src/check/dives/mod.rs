//! Seeded random runs of the real model. They prove nothing, but find deep counterexamples and
//! witnesses long before a complete search gets there.

mod diver;
mod landmarks;
mod temper;

use super::findings::Findings;
use super::limits::{Guard, Stop};
use crate::system::goal::Kind;
use crate::system::rules::Rules;
use diver::Diver;
use landmarks::Landmarks;
use temper::Temper;

/// A search by dives.
#[derive(Default)]
pub(super) struct Dives {
    landmarks: Landmarks,
}

impl Dives {
    /// Dives until a goal is reached or about `effort` is spent, and returns how much was.
    pub fn round(
        &mut self,
        rules: &mut Rules,
        guard: &Guard,
        effort: u64,
        findings: &mut Findings,
    ) -> Result<u64, Stop> {
        let open = findings.open(|_| true).into_iter();
        let goals = Vec::from_iter(open.map(|(index, _)| (index, &findings.goals[index].0)));
        let seeks_liveness = goals.iter().any(|(_, goal)| goal.kind == Kind::Liveness);
        let (mut diver, mut reached) = (Diver::new(rules, effort), Vec::new());
        let before = diver.work();
        while reached.is_empty() && diver.work() - before < effort {
            guard.poll_with(diver.rules)?;
            let known = diver.rules.zones.as_ref().map_or(0, |zones| zones.len());
            let (start, mut run) = self.landmarks.begin(diver.rules, &mut diver.rng);
            let temper = Temper::new(&mut diver.rng, diver.rules.scenario.nodes);
            let begun = run.steps.len();
            reached = diver.go_on(&mut run, temper, &goals);
            if reached.is_empty() && seeks_liveness {
                reached = diver.go_on(&mut run, Temper::CALM, &goals);
            }
            if reached.is_empty() {
                self.landmarks.note(diver.rules, start, &run, begun);
                diver.rules.zones.iter_mut().for_each(|zones| zones.truncate(known));
            }
        }
        for (index, run) in reached {
            let goal = &findings.goals[index].0;
            let is_liveness = goal.kind == Kind::Liveness;
            let shorter = is_liveness.then(|| diver.calm_sooner(&run, (index, goal))).flatten();
            findings.reach(index, shorter.or(Some(run)));
        }
        Ok(diver.work() - before)
    }
}
