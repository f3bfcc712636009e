//! What a lease promises beyond any election, and where it promises less: without a majority.

use super::{BullyLease, Lessee, Term};
use crate::protocols::can_lose_highest;
use crate::{Condition, Node, Protocol};
use stateright::actor::Id;

pub(super) fn add<A: Lessee>(election: Protocol<A>) -> Protocol<A> {
    election
        .without(&["converges", "coordinator-replaced"])
        .always("terms-rise", terms_rise())
        .eventually("converges", converged())
        .sometimes_if("coordinator-replaced", |it| it.nodes > 2 && can_lose_highest(it), replaced())
        .explained(&[
            ("terms-rise", "A coordinator's term is above any in which another has held office."),
            (
                "converges",
                "In the end a live majority names its highest id, and a minority nobody.",
            ),
        ])
        .promising(&["one-coordinator", "terms-rise", "converges"])
}

fn lease<'a, A: Lessee>(node: &Node<'a, A>) -> &'a BullyLease {
    node.actor.borrow()
}

fn names<A: Lessee>(node: &Node<A>) -> Option<Id> {
    A::coordinator(node.id, node.state?)
}

fn leads<A: Lessee>(node: &Node<A>) -> bool {
    names(node) == Some(node.id)
}

/// A coordinator's term is later than any in which another node has held office.
fn terms_rise<A: Lessee>() -> Condition<A> {
    /// The earliest term of a node in office, the latest of any other node, and whether they rise.
    type Terms = (Option<Term>, Option<Term>, bool);
    let add = |&(present, past, _): &Terms, node: &Node<A>| {
        let held = node.storage.map(|stored| stored.held);
        let (present, past) = match (leads(node), present) {
            (true, None) => (held, past),
            (true, Some(_)) => (present.min(held), past.max(present).max(held)),
            (false, _) => (present, past.max(held)),
        };
        let rises = |(present, past)| lease(node).counters.is_later(present, past);
        (present, past, present.zip(past).is_none_or(rises))
    };
    Condition::fold((None, None, true), add, |&(.., rise)| rise)
}

/// What the live nodes name.
#[derive(Clone, Copy, Default, Eq, Hash, PartialEq)]
struct Poll {
    live: usize,
    highest_live: Option<Id>,
    /// The least and the greatest of the names, where nobody is least.
    names: Option<(Option<Id>, Option<Id>)>,
    is_majority: bool,
}

/// Every live node names the highest live id if a majority is up, and otherwise nobody.
fn converged<A: Lessee>() -> Condition<A> {
    let add = |&poll: &Poll, node: &Node<A>| {
        let name = names(node);
        let (least, greatest) = poll.names.unwrap_or((name, name));
        let counted = Poll {
            live: poll.live + 1,
            highest_live: poll.highest_live.max(Some(node.id)),
            names: Some((least.min(name), greatest.max(name))),
            is_majority: lease(node).is_majority(poll.live),
        };
        if node.state.is_some() { counted } else { poll }
    };
    Condition::fold(Poll::default(), add, |poll| {
        let rightful = poll.highest_live.filter(|_| poll.is_majority);
        poll.names.is_none_or(|names| names == (rightful, rightful))
    })
}

/// A node other than the highest is in office.
fn replaced<A: Lessee>() -> Condition<A> {
    Condition::any(|node| leads(node) && usize::from(node.id) + 1 < lease(node).nodes)
}
