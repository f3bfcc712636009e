//! What the ring elections share: the order of the ring, and the list that travels round it.

use super::{TIMEOUT, highest, ids};
use crate::{Checkable, Elector, Error, Protocol, Scenario};
use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};
use stateright::actor::Id;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// The order of the nodes round a ring. Clones share it.
#[derive(Clone, Debug)]
pub struct Circle {
    order: Arc<[Id]>,
    /// Each node's index in `order`.
    places: Arc<[usize]>,
    /// Longer than a round trip between any two nodes.
    pub(super) timeout: Duration,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Params {
    order: Option<Vec<usize>>,
}

impl Circle {
    /// Each node is followed by the next higher id.
    pub fn ascending(nodes: usize) -> Self {
        Self {
            order: ids(0..nodes).collect(),
            places: (0..nodes).collect(),
            timeout: TIMEOUT.start,
        }
    }

    /// Each node is followed by the next in `order`, which must list the ids from 0 up once each.
    pub fn new(order: &[usize]) -> Result<Self, Error> {
        let mut places: Vec<_> = (0..order.len()).collect();
        places.sort_by_key(|&place| order[place]);
        if !places.iter().map(|&place| order[place]).eq(0..order.len()) {
            return Err(Error::new(format!(
                "order must list each id from 0 to {} once",
                order.len() - 1
            )));
        }
        Ok(Self {
            order: order.iter().copied().map(Id::from).collect(),
            places: places.into(),
            timeout: TIMEOUT.start,
        })
    }

    /// A ring election whose scenario may give the ring's `order`.
    pub(super) fn protocol<A: Checkable + Elector + Clone>(
        name: &str,
        actor: fn(Self) -> A,
    ) -> Protocol<A> {
        let actors = move |scenario: &Scenario| {
            let circle = match scenario.params::<Params>()?.order {
                None => Self::ascending(scenario.nodes),
                Some(order) if order.len() == scenario.nodes => Self::new(&order)?,
                Some(order) => {
                    return Err(Error::new(format!(
                        "order lists {} ids, but nodes is {}",
                        order.len(),
                        scenario.nodes
                    )));
                }
            };
            let timeout = scenario.timeout.unwrap_or(circle.timeout);
            Ok(vec![actor(Self { timeout, ..circle }); scenario.nodes])
        };
        Protocol::configured(name, actors).elector()
    }

    pub(super) fn highest(&self) -> Id {
        highest(self.order.len())
    }

    pub(super) fn after(&self, id: Id) -> Id {
        self.order[(self.places[usize::from(id)] + 1) % self.order.len()]
    }

    /// The nodes that a message passes over between `from` and `to`.
    pub(super) fn between(&self, from: Id, to: Id) -> impl Iterator<Item = Id> {
        let onwards = std::iter::successors(Some(self.after(from)), |&id| Some(self.after(id)));
        onwards.take(self.gap(from, to))
    }

    /// Longer than any message takes to go round.
    pub(super) fn lap(&self) -> Duration {
        self.timeout * (self.order.len() as u32 / 2 + 1)
    }

    /// How many nodes a message passes over between `from` and `to`: all the others, if they are the same.
    pub(super) fn gap(&self, from: Id, to: Id) -> usize {
        let [from, to] = [self.after(from), to].map(|id| self.places[usize::from(id)]);
        (to + self.order.len() - from) % self.order.len()
    }
}

/// The list in a ring election's messages. The ring fixes its order, so it is kept as a set.
#[derive(Clone, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(try_from = "Vec<u32>", into = "Vec<u32>")]
pub struct Roll {
    initiator: Id,
    members: FixedBitSet,
}

impl Roll {
    pub(super) fn begun_by(initiator: Id) -> Self {
        Self { initiator, members: FixedBitSet::new() }.with(initiator)
    }

    pub(super) fn with(mut self, id: Id) -> Self {
        self.members.grow_and_insert(id.into());
        self
    }

    pub(super) fn initiator(&self) -> Id {
        self.initiator
    }

    pub(super) fn highest(&self) -> Id {
        Id::from(self.members.len() - 1)
    }
}

/// The initiator, then the others.
impl From<Roll> for Vec<u32> {
    fn from(roll: Roll) -> Self {
        let first = usize::from(roll.initiator);
        let (lower, rest): (Vec<_>, Vec<_>) = roll.members.ones().partition(|&id| id < first);
        rest.into_iter().chain(lower).map(|id| id as u32).collect()
    }
}

/// A roll takes room for every id up to its highest, so a list from outside may have only small ones.
impl TryFrom<Vec<u32>> for Roll {
    type Error = Error;

    fn try_from(list: Vec<u32>) -> Result<Self, Error> {
        const MAX_ID: u32 = 4095;
        let mut ids = list.iter().map(|&id| Id::from(id as usize));
        let initiator = ids.next().filter(|_| list.iter().all(|&id| id <= MAX_ID));
        let initiator = initiator
            .ok_or_else(|| Error::new(format!("a roll lists one or more ids up to {MAX_ID}")))?;
        Ok(ids.fold(Self::begun_by(initiator), Self::with))
    }
}

impl fmt::Debug for Roll {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Vec::from(self.clone()).fmt(f)
    }
}
