//! What any replicated log promises.

use hustings::machine::{Host, Machine, Value};
use hustings::{Condition, Monitor, Node, Protocol};
use std::collections::BTreeMap;
use std::fmt::{self, Debug, Formatter};

/// The view of one node of Raft.
#[derive(Clone, Eq, Hash, PartialEq)]
pub struct Replica {
    leads: bool,
    term: u64,
    committed: Vec<String>,
}

impl Replica {
    pub fn new(leads: bool, term: u64, committed: impl IntoIterator<Item: Debug>) -> Self {
        Self { leads, term, committed: committed.into_iter().map(|it| format!("{it:?}")).collect() }
    }
}

/// A Raft whose clients ask it to append an entry.
pub trait Raft: Machine<Request = (), View = Replica> {}

impl<M: Machine<Request = (), View = Replica>> Raft for M {}

impl Debug for Replica {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let role = if self.leads { "leading" } else { "in" };
        write!(f, "{role} term {} with [{}]", self.term, self.committed.join(", "))
    }
}

/// Adds Raft's two safety properties, for runs up to `last_term`.
pub fn promises<M: Raft>(protocol: Protocol<Host<M>>, last_term: u64) -> Protocol<Host<M>> {
    let protocol = protocol
        .bounded(move |state| state.term <= last_term)
        .election_by_term(|state| state.term, |id, state| state.leads.then_some(id))
        .without(&["stable-leader"]);
    agreeing(protocol, |view| view.committed.clone())
}

/// Promises that the number of a live node's `decided` entries never falls.
pub fn lasting<M: Machine>(
    protocol: Protocol<Host<M>>,
    decided: fn(&M::View) -> usize,
) -> Protocol<Host<M>> {
    let counts = Monitor::new(Ok(BTreeMap::new())).on_change(
        move |node: &Node<Host<M>>| node.state.map(|it| decided(it)),
        |counts, id, &now| {
            let mut counts = counts.clone().ok()?;
            Some(match counts.insert(id, now).flatten().zip(now) {
                Some((was, now)) if now < was => {
                    Err(format!("node {} fell from {was} to {now}", usize::from(id)))
                }
                _ => Ok(counts),
            })
        },
    );
    protocol.always("decided-stays", counts.holds(Result::is_ok))
}

/// Promises that of any two live nodes' `committed` entries, one continues the other.
pub fn agreeing<M: Machine, Entry: Value>(
    protocol: Protocol<Host<M>>,
    committed: fn(&M::View) -> Vec<Entry>,
) -> Protocol<Host<M>> {
    let log = move |node: &Node<Host<M>>| node.state.map(|it| committed(it)).unwrap_or_default();
    let agree =
        Condition::views(log, |all| pairs(all, |a, b| a.starts_with(b) || b.starts_with(a)));
    protocol
        .always("commits-agree", agree)
        .sometimes("all-commit", Condition::each(move |node| !log(node).is_empty()))
}

/// Whether `test` holds for each two of `all`.
fn pairs<T>(all: &[T], test: impl Fn(&T, &T) -> bool) -> bool {
    (0..all.len()).all(|last| all[..last].iter().all(|other| test(other, &all[last])))
}
