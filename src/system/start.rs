//! The rows that a run can start from. There is more than one if a node can die in `on_start`.

use super::handlers::Call;
use super::local::{Local, LocalId, Status};
use super::op::Op;
use super::reactions::Reaction;
use super::row::Row;
use super::rules::Rules;
use super::slot::{Channel, MessageId, NodeIx, Slot};
use super::step::Tear;
use super::time::Delay;
use crate::spec::Fault;
use crate::{Error, Start};

/// How many nodes all the starts together may have.
const MAX_NODES_IN_STARTS: usize = 4_000_000;

/// What happens on the way to a first row.
#[derive(Default)]
pub(crate) struct Opening {
    pub sends: Vec<(Channel, MessageId)>,
    pub deaths: Vec<(NodeIx, Tear)>,
}

/// The ways in which one node can start: whole, and then each way of dying.
struct Ways {
    off: LocalId,
    whole: Reaction,
    torn: Vec<(Tear, Reaction)>,
}

impl Rules {
    pub(super) fn first_call(&self) -> Call {
        let is_settled = self.scenario.start == Some(Start::Settled);
        if is_settled { Call::Settle } else { Call::Start { storage: None } }
    }

    pub(super) fn start(&mut self) -> Result<(), Error> {
        let call = self.first_call();
        let is_slow = matches!(self.semantics.delay, Delay::InTheEnd(_));
        let ways = self.nodes().map(|node| {
            let off = Local {
                node,
                status: Status::Down,
                storage: None,
                has_crashed: false,
                is_past_bound: false,
                is_slow,
                pulses: Vec::new(),
            };
            let (whole, off) = (self.react(off.clone(), call), self.locals.intern(off));
            let torn = if call == Call::Settle { Vec::new() } else { self.tears(off, &whole, 0) };
            Ways { off, torn, whole }
        });
        let ways: Vec<_> = ways.collect();
        if ways.iter().any(|ways| {
            ways.whole.local == LocalId::BEYOND_BOUND || self.locals[ways.whole.local].is_past_bound
        }) {
            return Err(Error::new(
                "a node starts outside the protocol's bound, so there is nothing to check",
            ));
        }

        // Each set of deaths, as nodes in order with the number of their tear. The smallest come first.
        let (mut all, mut extended) = (vec![Vec::<(usize, usize)>::new()], 0);
        while let Some(deaths) = all.get(extended).cloned() {
            extended += 1;
            let first = deaths.last().map_or(0, |&(node, _)| node + 1);
            let may_die = deaths.len() < self.semantics.budgets[Fault::Crash] as usize;
            for node in (first..ways.len()).filter(|_| may_die) {
                all.extend(
                    (0..ways[node].torn.len()).map(|tear| [&deaths[..], &[(node, tear)]].concat()),
                );
            }
            if all.len() * ways.len() > MAX_NODES_IN_STARTS {
                return Err(Error::new(
                    "the nodes can crash in too many ways as they start; use fewer nodes or crashes, or \
                     set handlers to `atomic`",
                ));
            }
        }
        all.iter().for_each(|deaths| self.open(&ways, deaths));
        if self.initial().queue_over(self.scenario.longest_queue()).is_some() {
            return Err(Error::new(
                "the nodes send more than queue-limit messages on one channel as they start",
            ));
        }
        Ok(())
    }

    fn open(&mut self, ways: &[Ways], deaths: &[(usize, usize)]) {
        let mut reactions: Vec<_> = ways.iter().map(|ways| &ways.whole).collect();
        let (mut opening, mut ops) = (Opening::default(), Vec::new());
        for &(node, tear) in deaths {
            let (tear, torn) = &ways[node].torn[tear];
            reactions[node] = torn;
            opening.deaths.push((torn.node, *tear));
            ops.extend(self.spend(Fault::Crash));
            self.reflag_links(torn.node, ways[node].whole.local, torn.local, &mut ops);
        }
        for (ways, reaction) in ways.iter().zip(&reactions) {
            self.count_down(ways.off, reaction, &[], &mut ops);
            self.observe(None, reaction, &mut ops);
            opening.sends.extend(self.posted(reaction));
        }
        ops.extend(opening.sends.iter().map(|&(channel, message)| {
            (Slot::Channel(channel), Op::Push { message, wire: self.wire })
        }));
        self.wind_pulses(&mut ops);
        let mut row = Row::of_nodes(reactions.iter().map(|reaction| reaction.local));
        for (slot, op) in ops {
            row.operate(slot, op, &mut self.locals);
        }
        self.start_zone(&mut row);
        self.starts.entry(row).or_insert(opening);
    }

    /// The row in which every node has started.
    pub fn initial(&self) -> &Row {
        self.starts.first().expect("there is a start").0
    }
}
