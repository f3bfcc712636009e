//! States with no way back, in a graph that is complete.

use super::graph::Graph;
use crate::Ending;
use crate::check::findings::Findings;
use crate::check::limits::{Guard, Stop};
use crate::run::Outlook;
use crate::system::goal::{Kind, Target};
use crate::system::row::Row;
use crate::system::rules::Rules;
use rustc_hash::FxHashSet;

impl Graph {
    /// The twin of the diagrams' `decide_recovery`, which gives the reasons.
    pub fn decide_recovery(
        &self,
        rules: &mut Rules,
        guard: &Guard,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        let goals = findings.open(Kind::is_recovery);
        if goals.is_empty() || findings.overflowed {
            return Ok(());
        }
        let (mut outlook, mut meter) =
            (Outlook::new((0..self.found()).map(|id| self.row(id))), guard.meter());
        while outlook.widen(rules) {
            meter.poll(outlook.bytes)?;
        }
        for (goal, target) in goals {
            let is_for_good = findings.goals[goal].0.kind == Kind::Recovery { is_for_good: true };
            let back = outlook.ways_back(rules, target, is_for_good && rules.has_only_real_runs());
            let rows = || outlook.rows.iter().zip(&back);
            let mut lost = rows()
                .filter(|&(row, is_back)| !is_back && !rules.meets(Target::Allowance, row))
                .peekable();
            let is_any_lost = lost.peek().is_some();
            let nodes = |row: &Row, is_quiet| (row.locals().collect::<Vec<_>>(), is_quiet);
            let hopeful =
                rows().filter(|&(_, &is_back)| is_back && is_any_lost && rules.is_approximate());
            let hopeful: FxHashSet<_> = hopeful
                .flat_map(|(row, _)| [nodes(row, false), nodes(row, row.is_quiet())])
                .collect();
            let stranded = lost.find(|(row, _)| !hopeful.contains(&nodes(row, row.is_quiet())));
            let run = stranded
                .and_then(|(row, _)| self.id(row))
                .map(|id| self.run_to(id).ending(Ending::NoWayBack));
            findings.conclude_recovery(goal, run, !is_any_lost && rules.has_only_real_runs());
        }
        Ok(())
    }
}
