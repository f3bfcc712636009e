//! The breadth-first search itself.

use super::graph::{Hashed, RowId};
use super::sheets::Sheet;
use super::{GraphSearch, Sought};
use crate::Ending;
use crate::check::findings::Findings;
use crate::check::limits::Stop;
use crate::system::book::Book;
use crate::system::goal::{Kind, Target};
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::StepId;
use std::collections::VecDeque;

/// In the units of the symbolic engine's effort. A step takes one more for so many tokens of its row.
const WORK_PER_STEP: u64 = 2;
const TOKENS_PER_WORK: u64 = 32;
/// One row of a large cluster can have gigabytes of successors.
const TOKENS_BETWEEN_POLLS: usize = 1 << 16;

/// What one call of [`GraphSearch::expand`] carries from row to row.
struct Pass<'a> {
    rules: &'a mut Rules,
    findings: &'a mut Findings,
    sought: Sought,
    keeps_edges: bool,
    sees_only_nodes: bool,
    /// The row that is being expanded.
    from: RowId,
    row: Row,
    /// Whether the stopwatch counts there.
    is_timed: bool,
    /// Whether some step from it is a duty.
    has_duty: bool,
    /// How many tokens have been stored since the last poll.
    stored: usize,
}

impl GraphSearch {
    /// Expands rows in their order, for about `effort`.
    pub(super) fn expand(
        &mut self,
        rules: &mut Rules,
        effort: u64,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        let mut liveness = findings.open(|kind| kind == Kind::Liveness);
        let pass = &mut Pass {
            sought: Self::sought(findings),
            keeps_edges: !liveness.is_empty(),
            sees_only_nodes: rules.handlers.sees_only_nodes(),
            rules,
            findings,
            from: 0,
            row: Row::default(),
            is_timed: false,
            has_duty: false,
            stored: 0,
        };
        // Whether a request waits in an end state depends on the way there.
        liveness.retain(|(_, target)| !matches!(target, Target::Request { .. }));
        let (mut next, mut candidates, mut sheets) = (Row::default(), Vec::new(), VecDeque::new());
        let (first, mut work) = (self.graph.expanded(), 0);
        while !self.is_complete() && work < effort {
            let (from, calls, worked) =
                (self.graph.expanded(), pass.rules.handler_calls(), self.work(pass.rules));
            if self.cover.as_ref().is_some_and(|cover| cover.widest.is_covered(from)) {
                self.graph.finish_expanding();
                continue;
            }
            while sheets.pop_front_if(|sheet: &mut Sheet| sheet.is_past(from)).is_some() {}
            if sheets.is_empty()
                && from > first
                && (from - first).is_multiple_of(self.rows_per_sheet)
            {
                let per_row = work.div_ceil((from - first).into()).max(1);
                sheets = self.fill_sheets(pass, (effort - work) / per_row).into();
            }

            (pass.from, pass.has_duty) = (from, false);
            self.graph.rows.tokens.get(from).clone_into(&mut pass.row.0);
            pass.is_timed =
                self.cover.as_mut().is_some_and(|it| it.time_row(pass.rules, &pass.row));
            let goals = pass.sought.len() + liveness.len();
            let tried = match sheets.front_mut().and_then(|it| Some((it.candidates(from)?, it))) {
                Some((tried, sheet)) => self.follow_sheet(pass, sheet, &mut next).map(|()| tried),
                None => self.try_steps(pass, &mut candidates, &mut next).map(|()| candidates.len()),
            }?;
            self.graph.finish_expanding();
            let Pass { rules, findings, row, .. } = pass;
            // A timer that is not yet ripe is owed all the same.
            if !pass.has_duty && !liveness.is_empty() && rules.duties(row).is_empty() {
                self.inspect(rules, (from, row), &mut liveness, Ending::EndState, findings);
            }

            let per_step = WORK_PER_STEP + row.0.len() as u64 / TOKENS_PER_WORK;
            work += per_step * (1 + tried as u64) + self.work(rules) - worked;
            if self.graph.found() > RowId::MAX / 2 {
                return Err(self.meter.guard.out_of_memory());
            } else if rules.handler_calls() > calls || from.is_multiple_of(256) {
                self.poll()?;
                self.meter.guard.poll_with(rules)?;
            }
            if pass.sought.len() + liveness.len() < goals && findings.is_done() {
                break;
            }
        }
        Ok(())
    }

    /// Has every spare thread expand some of the next rows, if there are enough to share.
    fn fill_sheets(&self, pass: &mut Pass, most_rows: u64) -> Vec<Sheet> {
        let (first, size) = (self.graph.expanded(), self.rows_per_sheet);
        let rows = most_rows.min((self.graph.found() - first).into());
        let crew = self.meter.guard.hire((rows / u64::from(size)).saturating_sub(1) as usize);
        let Some(reprint) = (crew.size() > 0).then(|| pass.rules.reprint()).flatten() else {
            return Vec::new();
        };
        let share = |index| first + index * size..first + (index + 1) * size;
        let shares = Vec::from_iter((0..=crew.size() as RowId).map(share));
        Sheet::fill_each(&self.graph, &reprint, &shares, pass.keeps_edges)
    }

    fn try_steps(
        &mut self,
        pass: &mut Pass,
        candidates: &mut Vec<StepId>,
        next: &mut Row,
    ) -> Result<(), Stop> {
        pass.rules.candidates(&pass.row, candidates);
        if !pass.keeps_edges && pass.rules.zones.is_none() {
            self.graph.drop_detours(&pass.rules.steps, pass.from, candidates);
        }
        for &step in &*candidates {
            if self.graph.apply(pass.rules, &pass.row, step, next) {
                let to = self.arrive(pass, step, next, Hashed::new(next).1)?;
                self.note_step(pass, step, to);
            }
        }
        Ok(())
    }

    fn follow_sheet(
        &mut self,
        pass: &mut Pass,
        sheet: &mut Sheet,
        next: &mut Row,
    ) -> Result<(), Stop> {
        sheet.follow(pass.from, |step, successor| {
            let to = match successor {
                Ok(known) => Some(known),
                Err(Hashed(tokens, hash)) => {
                    tokens.clone_into(&mut next.0);
                    self.arrive(pass, step, next, hash)?
                }
            };
            self.note_step(pass, step, to);
            Ok(to)
        })
    }

    #[inline]
    fn note_step(&mut self, pass: &mut Pass, id: StepId, to: Option<RowId>) {
        let step = pass.rules.step(id);
        pass.has_duty = pass.has_duty || step.duty().is_some();
        if let Some(to) =
            to.filter(|_| pass.keeps_edges && self.cover.is_none() && step.can_recur())
        {
            self.graph.add_edge(to, id);
        }
    }

    /// The number of `next`, to which `step` leads, unless it is not to be followed.
    fn arrive(
        &mut self,
        pass: &mut Pass,
        step: StepId,
        next: &Row,
        hash: u32,
    ) -> Result<Option<RowId>, Stop> {
        let Pass { rules, findings, sought, from, row, .. } = pass;
        let hashed = Hashed(&next.0, hash);
        if next.is_beyond_bound() {
            for (goal, _) in sought.extract_if(.., |(_, target)| *target == Target::Bound) {
                findings.reach(goal, Some(self.graph.run_to(*from)));
            }
            return Ok(None);
        } else if let Some(channel) = next.queue_over(rules.scenario.longest_queue()) {
            (findings.overflowed, rules.seen.overflowing) = (true, Some(channel));
            return Ok(None);
        } else if let Some(cover) = &mut self.cover {
            if pass.is_timed {
                cover.time_step(rules, (*from, row), step, next);
            }
            let (zones, id) = (rules.zones.as_ref().expect("it has zones"), self.graph.found());
            if self.graph.rows.find(hashed).is_some()
                || cover.widest.find_or_add(zones, next, id) != id
            {
                return Ok(None);
            }
        }
        let (to, is_new) = self.graph.insert(hashed, Some((*from, step)));
        // The nodes of `row` have been inspected.
        if is_new && !(pass.sees_only_nodes && next.locals().eq(row.locals())) {
            self.inspect(rules, (to, next), sought, Ending::State, findings);
        }
        pass.stored += if is_new { next.0.len() } else { 0 };
        if pass.stored > TOKENS_BETWEEN_POLLS {
            pass.stored = 0;
            self.poll()?;
        }
        Ok(Some(to))
    }

    fn work(&self, rules: &Rules) -> u64 {
        rules.work() + self.cover.as_ref().map_or(0, |it| it.widest.work / 4)
    }

    fn poll(&mut self) -> Result<(), Stop> {
        self.meter.poll(self.graph.bytes() + self.cover.as_ref().map_or(0, |it| it.widest.bytes))
    }
}
