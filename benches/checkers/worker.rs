//! One check by hustings or stock stateright. The comparison runs it as a process of its own.

use crate::awkward::{self, Shape};
use crate::{bully, cr, gossip};
use clap::ValueEnum;
use hustings::{
    Condition, Handlers, Network, Options, Protocol, Scenario, System, Verdict, protocols,
};
use stateright::actor::{self, Actor, ActorModel, Id};
use stateright::{Checker, Expectation, Model};
use std::num::NonZeroUsize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Workload {
    Cr,
    Bully,
    /// The shipped `bully` with two crashes, which come between handlers as in its Promela twin.
    Crashes,
    Gossip,
    Awkward(Shape),
}

impl Workload {
    pub const SHARED: [Self; 4] = [Self::Bully, Self::Cr, Self::Crashes, Self::Gossip];

    pub fn name(self) -> String {
        match self {
            Self::Awkward(shape) => {
                shape.to_possible_value().expect("none is hidden").get_name().into()
            }
            shared => format!("{shared:?}").to_lowercase(),
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        let awkward = Shape::value_variants().iter().copied().map(Self::Awkward);
        Self::SHARED.into_iter().chain(awkward).find(|workload| workload.name() == name)
    }

    fn system(self, n: usize) -> Result<System, hustings::Error> {
        let with = |nodes| Scenario { nodes, ..Scenario::default() };
        match self {
            Self::Cr => cr::protocol().system(&with(n)),
            Self::Bully => bully::protocol().system(&with(n - 1)),
            Self::Crashes => protocols::bully::protocol().system(&Scenario {
                crashes: 2,
                handlers: Handlers::Atomic,
                ..with(n)
            }),
            Self::Gossip => gossip::protocol().system(&with(n)),
            Self::Awkward(shape) => {
                let is_safe = Condition::<awkward::Node>::each(|node| {
                    node.state.is_none_or(|it| node.actor.is_safe(it))
                });
                let network =
                    if shape == Shape::Unordered { Network::Unordered } else { Network::Fifo };
                let protocol =
                    Protocol::new("awkward", move |_, _| awkward::Node { shape, hops: n });
                protocol
                    .always("safety", is_safe)
                    .system(&Scenario { network, ..with(awkward::Node::NODES) })
            }
        }
    }

    /// Whether everything holds, and the number of states.
    pub fn by_hustings(self, n: usize, memory_limit: u64) -> anyhow::Result<(bool, String)> {
        let (memory_limit, threads) = (Some(memory_limit), NonZeroUsize::new(1));
        let report =
            self.system(n)?.check(&Options { memory_limit, threads, ..Options::default() });
        anyhow::ensure!(report.verdict() != Verdict::Inconclusive, "{report}");
        Ok((report.verdict() == Verdict::Holds, report.states.to_string()))
    }

    /// The same for safety alone, by breadth-first search on one thread. `ActorModel` cannot state
    /// a crash that lasts or a timeout that is accurate, so it has no answer for those.
    pub fn by_stateright(self, n: usize) -> Option<(bool, String)> {
        Some(match self {
            Self::Cr => stock(n, cr::Node::new, cr::Node::is_safe, false),
            Self::Bully => stock(n - 1, bully::Node::new, bully::Node::is_safe, false),
            Self::Crashes => return None,
            Self::Gossip => stock(n, gossip::Node::new, gossip::Node::is_safe, false),
            Self::Awkward(shape) => {
                let node = |_, _| awkward::Node { shape, hops: n };
                stock(
                    awkward::Node::NODES,
                    node,
                    |node, memory| node.is_safe(memory),
                    shape == Shape::Unordered,
                )
            }
        })
    }
}

fn stock<A>(
    nodes: usize,
    actor: impl Fn(Id, usize) -> A,
    is_safe: fn(&A, &A::State) -> bool,
    unordered: bool,
) -> (bool, String)
where
    A: hustings::Checkable + Actor<Msg: Ord, Timer: Ord>,
{
    let network = if unordered {
        actor::Network::new_unordered_nonduplicating([])
    } else {
        actor::Network::new_ordered([])
    };
    let model = ActorModel::new(is_safe, ())
        .actors((0..nodes).map(|id| actor(id.into(), nodes)))
        .init_network(network)
        .property(Expectation::Always, "safety", |model, state| {
            model
                .actors
                .iter()
                .zip(&state.actor_states)
                .all(|(actor, state)| (model.cfg)(actor, state))
        });
    let checker = model.checker().spawn_bfs().join();
    (checker.discoveries().is_empty(), checker.unique_state_count().to_string())
}
