//! A number for each of the four requirements, from the nodes as they stand.

use super::SuperPeer;
use crate::{Elector, Node};
use serde::Serialize;
use stateright::actor::Id;

/// How well a running overlay meets the requirements.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Measures {
    /// Latency: the mean from a served node to its super-peer, or 0 if none is served.
    pub mean_latency: f64,
    /// Latency: the highest from a served node to its super-peer.
    pub max_latency: f64,
    /// Spread: the highest latency from a live node to the nearest super-peer, if there is one.
    pub farthest: Option<f64>,
    /// Proportion: the live nodes.
    pub live: usize,
    /// Proportion: how many of them are super-peers.
    pub super_peers: usize,
    /// Capacity: the fewest nodes that a super-peer serves.
    pub min_load: usize,
    /// Capacity: the most nodes that a super-peer serves.
    pub max_load: usize,
    /// Capacity: the most that it may serve.
    pub capacity: usize,
    /// The live ordinary nodes that no live super-peer agrees to be serving.
    pub unserved: usize,
}

impl Measures {
    /// Measures `nodes`, which are all the nodes in id order.
    ///
    /// # Panics
    ///
    /// If some are missing.
    pub fn of<E: Elector>(nodes: &[Node<SuperPeer<E>>]) -> Self {
        let overlay = &nodes[0].actor.overlay;
        let live: Vec<_> = nodes.iter().filter_map(|node| Some((node.id, node.state?))).collect();
        let super_peers: Vec<_> =
            live.iter().filter(|&&(id, state)| state.super_peer(id) == Some(id)).collect();
        let mut latencies = Vec::new();
        for &&(host, state) in &super_peers {
            let agrees = |&guest: &Id| {
                let state = nodes[usize::from(guest)].state;
                state.is_some_and(|state| state.super_peer(guest) == Some(host))
            };
            let guests = state.serves().filter(agrees);
            latencies.extend(guests.map(|guest| overlay.sites.between(guest, host)));
        }
        let nearest = |id| {
            super_peers.iter().map(|&&(host, _)| overlay.sites.between(id, host)).reduce(f64::min)
        };
        let loads = || super_peers.iter().map(|(_, state)| state.serves().len());
        Self {
            mean_latency: latencies.iter().fold(0.0, |sum, it| sum + it)
                / latencies.len().max(1) as f64,
            max_latency: latencies.iter().copied().fold(0.0, f64::max),
            farthest: live.iter().filter_map(|&(id, _)| nearest(id)).reduce(f64::max),
            live: live.len(),
            super_peers: super_peers.len(),
            min_load: loads().min().unwrap_or(0),
            max_load: loads().max().unwrap_or(0),
            capacity: overlay.capacity,
            unserved: live.len() - super_peers.len() - latencies.len(),
        }
    }

    /// As a simulation reports them.
    pub(super) fn named(&self) -> Vec<(&'static str, f64)> {
        let share = (self.live > 0).then(|| self.super_peers as f64 / self.live as f64);
        let measures = [
            ("mean latency", Some(self.mean_latency)),
            ("highest latency", Some(self.max_latency)),
            ("farthest from a super-peer", self.farthest),
            ("share of super-peers", share),
            ("lowest load", Some(self.min_load as f64)),
            ("highest load", Some(self.max_load as f64)),
            ("live nodes", Some(self.live as f64)),
            ("unserved nodes", Some(self.unserved as f64)),
        ];
        measures.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}
