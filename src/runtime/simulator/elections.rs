//! Who names whom as coordinator, and how long the cluster takes to agree on a new one.

use super::{Micros, NodeIx, duration};
use std::time::Duration;

/// What a node says, if it is live.
pub(super) type Vote = Option<Option<NodeIx>>;

pub(super) struct Census {
    votes: Vec<Vote>,
    /// How many live nodes name each node.
    support: Vec<u32>,
    live: u32,
    /// The last live node that every live node named.
    incumbent: Option<NodeIx>,
    /// Since when there has been no such node.
    vacant_since: Option<Micros>,
    /// Each vacancy that ended with a new coordinator.
    pub elections: Vec<Duration>,
}

impl Census {
    pub fn new(nodes: usize) -> Self {
        let (votes, support) = (vec![None; nodes], vec![0; nodes]);
        Self { votes, support, live: 0, incumbent: None, vacant_since: None, elections: Vec::new() }
    }

    /// Takes the votes that one step may have changed.
    pub fn update(&mut self, votes: impl Iterator<Item = (NodeIx, Vote)>, now: Micros) {
        let mut changed = None;
        for (node, vote) in votes {
            let old = std::mem::replace(&mut self.votes[node as usize], vote);
            if old != vote {
                self.live = self.live + u32::from(vote.is_some()) - u32::from(old.is_some());
                old.flatten().inspect(|&named| self.support[named as usize] -= 1);
                vote.flatten().inspect(|&named| self.support[named as usize] += 1);
                changed = Some(vote);
            }
        }
        let Some(vote) = changed else { return };
        // If the live nodes agree, any one of them says on whom.
        let named = vote.or_else(|| self.votes.iter().find_map(|&vote| vote)).flatten();
        let agreed = named.filter(|&named| {
            self.support[named as usize] == self.live && self.votes[named as usize].is_some()
        });
        if agreed.is_none() {
            self.vacant_since.get_or_insert(now);
            return;
        }
        let since = self.vacant_since.take().filter(|_| agreed != self.incumbent);
        self.elections.extend(since.map(|since| duration(now - since)));
        self.incumbent = agreed;
    }

    /// The highest node that acts as coordinator.
    pub fn leader(&self) -> Option<NodeIx> {
        (0..self.votes.len() as NodeIx).rfind(|&node| self.votes[node as usize] == Some(Some(node)))
    }
}
