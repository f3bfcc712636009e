//! States with no way back, in a graph that is complete.

use super::GraphSearch;
use crate::Ending;
use crate::check::findings::Findings;
use crate::check::limits::Stop;
use crate::run::{Outlook, Run, Schedule, Share};
use crate::system::goal::{Kind, Target};
use crate::system::row::Row;
use crate::system::rules::Rules;
use rustc_hash::FxHashSet;

impl GraphSearch {
    /// The twin of the diagrams' `decide_recovery`, which gives the reasons. With zones it alone can
    /// prove that there is a way back from every moment, and not only from whole ticks.
    pub(super) fn decide_recovery(
        &self,
        rules: &mut Rules,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        let goals = findings.open(Kind::is_recovery);
        if goals.is_empty() || findings.overflowed {
            return Ok(());
        }
        let guard = &self.meter.guard;
        let is_widest = |&id: &_| self.cover.as_ref().is_none_or(|it| !it.widest.is_covered(id));
        let rows = (0..self.graph.found()).filter(is_widest).map(|id| self.graph.row(id));
        let (mut outlook, mut meter) = (Outlook::new(rules, rows), guard.meter());
        while outlook.widen(rules) {
            meter.poll(outlook.bytes())?;
        }
        let is_real = !rules.is_approximate();
        for (goal, target) in goals {
            let is_for_good = findings.goals[goal].0.kind == Kind::Recovery { is_for_good: true };
            let lost = outlook.lost(rules, target, is_for_good && is_real, &|| guard.poll())?;
            let rows = || outlook.rows.iter().zip(&lost);
            let is_lost = |(row, lost): &(&Row, &Share)| {
                !lost.is_empty() && !rules.meets(Target::Allowance, row)
            };
            let mut stranded = Vec::from_iter(rows().filter(is_lost));
            let is_any_lost = !stranded.is_empty();
            let nodes = |row: &Row, is_quiet| (row.locals().collect::<Vec<_>>(), is_quiet);
            let hopeful = rows().filter(|(_, lost)| is_any_lost && !is_real && lost.is_empty());
            let hopeful: FxHashSet<_> = hopeful
                .flat_map(|(row, _)| [nodes(row, false), nodes(row, row.is_quiet())])
                .collect();
            stranded.retain(|(row, _)| !hopeful.contains(&nodes(row, row.is_quiet())));
            // A run that is lost whatever its times is the easier to follow.
            stranded.sort_by_key(|(_, lost)| !lost.is_all());
            let run = stranded.into_iter().find_map(|(row, lost)| self.run_into(rules, row, lost));
            findings.conclude_recovery(goal, run, !is_any_lost && is_real);
        }
        Ok(())
    }

    fn run_into(&self, rules: &Rules, row: &Row, lost: &Share) -> Option<Run> {
        let run = self.graph.run_to(self.graph.id(row)?).ending(Ending::NoWayBack);
        let Share::Part(zones) = lost else { return Some(run) };
        let mut runs = zones.iter().map(|it| Run { ends_within: Some(it.clone()), ..run.clone() });
        runs.find(|run| Schedule::of(rules, run).and_then(|it| it.times()).is_some())
    }
}
