//! States with no way back, in a graph that is complete.

use super::GraphSearch;
use crate::Ending;
use crate::check::findings::Findings;
use crate::check::limits::{Guard, Stop};
use crate::run::{Outlook, Share};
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
        guard: &Guard,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        let goals = findings.open(Kind::is_recovery);
        if goals.is_empty() || findings.overflowed {
            return Ok(());
        }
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
            let mut lost = rows()
                .filter(|(row, lost)| !lost.is_empty() && !rules.meets(Target::Allowance, row))
                .peekable();
            let is_any_lost = lost.peek().is_some();
            let nodes = |row: &Row, is_quiet| (row.locals().collect::<Vec<_>>(), is_quiet);
            let hopeful = rows().filter(|(_, lost)| is_any_lost && !is_real && lost.is_empty());
            let hopeful: FxHashSet<_> = hopeful
                .flat_map(|(row, _)| [nodes(row, false), nodes(row, row.is_quiet())])
                .collect();
            let stranded = lost.find(|(row, lost)| {
                matches!(lost, Share::All) && !hopeful.contains(&nodes(row, row.is_quiet()))
            });
            let run = stranded
                .and_then(|(row, _)| self.graph.id(row))
                .map(|id| self.graph.run_to(id).ending(Ending::NoWayBack));
            findings.conclude_recovery(goal, run, !is_any_lost && is_real);
        }
        Ok(())
    }
}
