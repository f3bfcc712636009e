//! Comparing the nodes of two models of one system. Each numbers the values in its own way, and two
//! values can print alike, so they go by their ranks.

use super::handlers::Value;
use super::local::{Local, Running};
use super::row::Row;
use super::rules::Rules;

/// A node's state, storage, timers and choices.
#[derive(PartialEq)]
pub(crate) struct Likeness([Vec<u64>; 4]);

impl Rules {
    pub fn likenesses(&self, row: &Row) -> Vec<Likeness> {
        row.locals().map(|local| self.likeness(&self.locals[local])).collect()
    }

    fn likeness(&self, local: &Local) -> Likeness {
        let down = Running::default();
        let Running { timers, choices, .. } = local.running().unwrap_or(&down);
        let values: [Vec<_>; _] = [
            local.running().iter().map(|running| Value::State(running.state)).collect(),
            local.storage.into_iter().map(Value::Storage).collect(),
            timers.iter().map(|armed| Value::Timer(armed.timer)).collect(),
            choices.iter().flat_map(|(_, options)| options).copied().map(Value::Choice).collect(),
        ];
        Likeness(values.map(|values| {
            let mut ranks = Vec::from_iter(values.into_iter().map(|it| self.handlers.rank(it)));
            ranks.sort_unstable();
            ranks
        }))
    }
}
