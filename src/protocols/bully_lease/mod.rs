//! Bully with a lease from a majority, which never has two coordinators.
//!
//! 1. A node that has promised nothing *canvasses* the lower nodes at every beat. That binds nobody,
//!    so a node that is cut off disturbs nobody.
//! 2. Once a majority has answered, it *stands* for a term above any that they know of.
//! 3. A node *promises* its support to one higher node at a time, and gives up its own claim to do
//!    so. A promise lapses after five beats, unless it is renewed.
//! 4. Promises from a majority are a *lease* on office for four beats, counted from when they were
//!    asked for. The coordinator asks again at every beat, and leaves office when its lease runs out.
//! 5. A node that starts waits five beats, since it may have forgotten a promise.
//!
//! Any two majorities share a node, whose promise outlasts the lease that rests on it. So leases
//! never overlap, however late a message is, provided that no clock is off by more than a tenth. That
//! node has also stored the earlier term, so each term of office is above all before it.

mod actor;
mod counters;
pub(crate) mod mistakes;
mod properties;

pub use actor::{BullyLease, Msg, Phase, Round, State, Stored, Timer};

use crate::{Checkable, Elector, Error, Protocol, Scenario, TIMEOUT};
use counters::Counters;
use std::borrow::Borrow;

/// The number of a term of office.
pub type Term = u64;

/// `bully-lease`, which promises `one-coordinator`, `terms-rise` and `converges`.
pub fn protocol() -> Protocol<BullyLease> {
    assemble("bully-lease", |actor| actor)
}

/// A [`BullyLease`], or an actor that wraps one.
trait Lessee: Checkable<State = State, Storage = Stored> + Elector + Borrow<BullyLease> {}

impl<A: Checkable<State = State, Storage = Stored> + Elector + Borrow<BullyLease>> Lessee for A {}

fn assemble<A: Lessee>(name: &str, wrap: fn(BullyLease) -> A) -> Protocol<A> {
    let protocol = Protocol::configured(name, move |scenario| {
        Ok(std::iter::repeat_n(checked(scenario)?, scenario.nodes).map(wrap).collect())
    });
    let are_low = |actor: &A, state: &State| actor.borrow().counters.are_low(state);
    properties::add(protocol.elector())
        .scales_with_timeout()
        .bounded_by_actor(are_low)
        .assuming(|scenario| checked(scenario).ok()?.counters.assumption())
}

/// A node with the counters that `scenario` calls for.
fn checked(scenario: &Scenario) -> Result<BullyLease, Error> {
    let mut actor = BullyLease::new(scenario.nodes, scenario.timeout.unwrap_or(TIMEOUT.start));
    actor.counters = Counters::of(scenario, actor.beat)?;
    Ok(actor)
}
