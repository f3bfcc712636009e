//! Super-peer assignment, on top of any election.
//!
//! 1. A node reports to each new coordinator that the election names, and obeys no other.
//! 2. The coordinator waits until every node has reported or gone silent. It repairs the plan that
//!    the reports describe, and does so again whenever a node leaves or joins.
//! 3. A node that is assigned to a super-peer gives up its old seat and asks for a new one.
//! 4. A super-peer seats nodes only up to its capacity, whatever any plan says. The rest wait.
//!
//! It assumes that messages between live nodes arrive once and in order.

mod actor;
mod measures;
pub(super) mod mistakes;
mod overlay;
mod properties;
mod roster;
mod seating;

pub use actor::{Msg, State, SuperPeer, Timer};
pub use measures::Measures;

use super::bully_halt::BullyHalt;
use crate::{Checkable, Elector, Protocol, Timed};
use overlay::Overlay;
use stateright::actor::Id;
use std::sync::Arc;

/// `super-peer`, whose coordinator is elected by [`bully-halt`](super::bully_halt).
pub fn protocol() -> Protocol<SuperPeer<BullyHalt>> {
    variation("super-peer", Rules::SOUND)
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
    assemble(name, Rules::SOUND, elector)
}

/// The decisions that the protocol's [`mistakes`] get wrong.
#[derive(Clone, Copy, Debug)]
struct Rules {
    /// Gives each live node a super-peer.
    plan: fn(&Overlay, &Census) -> Vec<Id>,
    /// Whether a super-peer that serves this many nodes can take another.
    has_room: fn(&Overlay, usize) -> bool,
    /// Whether a node with this coordinator takes an assignment from that sender.
    obeys: fn(Option<Id>, Id) -> bool,
}

impl Rules {
    const SOUND: Self = Self {
        plan: Overlay::plan,
        has_room: |overlay, load| load < overlay.capacity,
        obeys: |coordinator, sender| coordinator == Some(sender),
    };
}

/// The live nodes in ascending order, each with the super-peer that it is assigned to so far.
type Census = [(Id, Option<Id>)];

fn variation(name: &str, rules: Rules) -> Protocol<SuperPeer<BullyHalt>> {
    assemble(name, rules, |_, nodes| BullyHalt { nodes })
}

fn assemble<E: Checkable + Elector>(
    name: &str,
    rules: Rules,
    elector: impl Fn(Id, usize) -> E + Send + Sync + 'static,
) -> Protocol<SuperPeer<E>> {
    let mut protocol = Protocol::configured(name, move |scenario| {
        let overlay = Arc::new(Overlay::new(scenario, rules)?);
        let node =
            |id| SuperPeer { elector: elector(id, scenario.nodes), overlay: Arc::clone(&overlay) };
        Ok(super::ids(0..scenario.nodes).map(node).collect())
    });
    protocol.coordinator = Some(Arc::new(SuperPeer::<E>::coordinator));
    properties::add(protocol)
        .timeouts(SuperPeer::timeout)
        .settled(SuperPeer::settled)
        .sketched(SuperPeer::sketch)
        .mapped()
        .measured(|nodes| Measures::of(nodes).named())
}
