//! Super-peer assignment, on top of any election.
//!
//! 1. A node reports to each new coordinator that the election names, and obeys no other.
//! 2. The coordinator waits until every node has reported or gone silent. It repairs the plan that
//!    the reports describe, and does so again whenever a node leaves or joins.
//! 3. A node that is assigned to a super-peer gives up its old seat and asks for a new one.
//! 4. A super-peer seats nodes only up to its capacity, whatever any plan says. The rest wait.
//! 5. At each heartbeat of its coordinator, a node reminds the coordinator, its super-peer and its
//!    guests of how things stand. That makes up for any message that was lost.

mod actor;
mod measures;
pub(crate) mod mistakes;
mod overlay;
mod properties;
mod roster;
mod seating;

pub use actor::{Msg, Reminder, State, SuperPeer, Timer};
pub use measures::Measures;

use super::bully_halt::BullyHalt;
use super::sites::map_from_round_trips;
use super::wrapping::{delegate, unwrapped};
use crate::{Checkable, Elector, Protocol, Timed};
use overlay::Overlay;
use stateright::actor::{Actor, Id};
use std::sync::Arc;

/// `super-peer`, whose coordinator is elected by [`bully-halt`](super::bully_halt).
pub fn protocol() -> Protocol<SuperPeer<BullyHalt>> {
    over("super-peer", |_, nodes| BullyHalt { nodes })
}

/// The same protocol over another election, of which `elector(id, nodes)` makes each node.
///
/// ```
/// use hustings::Scenario;
/// use hustings::protocols::{bully::Bully, super_peer};
///
/// let protocol = super_peer::over("super-bully", |_, nodes| Bully { nodes });
/// protocol.assert_holds(&Scenario { nodes: 4, crashes: 1, ..Scenario::default() });
/// ```
pub fn over<E: Checkable + Elector>(
    name: &str,
    elector: impl Fn(Id, usize) -> E + Send + Sync + 'static,
) -> Protocol<SuperPeer<E>> {
    promise(Protocol::configured(name, move |scenario| {
        let overlay = Arc::new(Overlay::new(scenario)?);
        let node =
            |id| SuperPeer { elector: elector(id, scenario.nodes), overlay: Arc::clone(&overlay) };
        Ok(overlay.ids().map(node).collect())
    }))
}

/// The live nodes in ascending order, each with the super-peer that it is assigned to so far.
type Census = [(Id, Option<Id>)];

/// A [`SuperPeer`], or an actor that wraps one.
trait Peer:
    Checkable<
        Msg = Msg<<Self::Elector as Actor>::Msg>,
        State = State<<Self::Elector as Actor>::State>,
        Timer = Timer<<Self::Elector as Actor>::Timer>,
        Random = <Self::Elector as Actor>::Random,
        Storage = Option<<Self::Elector as Actor>::Storage>,
    >
{
    type Elector: Checkable + Elector;

    fn peer(&self) -> &SuperPeer<Self::Elector>;
}

impl<E: Checkable + Elector> Peer for SuperPeer<E> {
    type Elector = E;

    fn peer(&self) -> &Self {
        self
    }
}

fn promise<P: Peer>(protocol: Protocol<P>) -> Protocol<P> {
    properties::add(protocol)
        .explained(&[
            ("capacity", "No super-peer gives out more seats than its capacity."),
            ("served", "In the end every live node is a super-peer, or has a seat at a live one."),
            ("proportion", "In the end the set fraction of the live nodes are super-peers."),
            ("latency", "In the end every live node is within max-latency of its super-peer."),
            ("spread", "In the end every live node is within max-spread of some super-peer."),
        ])
        .coordinated(SuperPeer::<P::Elector>::coordinator)
        .traffic(SuperPeer::<P::Elector>::is_traffic)
        .timeouts(|actor, id, timer| actor.peer().timeout(id, timer))
        .settled(|actor, id, o| delegate(o, |o| actor.peer().settled(id, o)))
        .sketched(|actor, id, state| actor.peer().sketch(id, state))
        .mapped(map_from_round_trips)
        .measured(|nodes| Measures::of(&unwrapped(nodes, P::peer)).named())
}
