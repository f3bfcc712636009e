//! What is asked of the overlay, and the plans that meet it.

use super::Census;
use crate::placement::{Latencies, PlanError, Planner, Quota};
use crate::protocols::ids;
use crate::protocols::sites::{Rows, Sites, bad_param, length};
use crate::{Error, Scenario};
use serde::Deserialize;
use stateright::actor::Id;
use std::sync::OnceLock;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Params {
    positions: Option<Rows>,
    rtt: Option<Rows>,
    fraction: Option<f64>,
    capacity: Option<usize>,
    max_latency: Option<f64>,
    max_spread: Option<f64>,
}

/// The settings that all nodes share.
#[derive(Debug)]
pub(super) struct Overlay {
    pub sites: Sites,
    pub fraction: f64,
    pub capacity: usize,
    /// Infinite if there is no bound, as is `max_spread`.
    pub max_latency: f64,
    pub max_spread: f64,
    pub first_plan: OnceLock<Vec<Id>>,
}

/// Whether `scenario` has the bound `key`. Only the default map comes with bounds of its own.
pub(super) fn has_bound(scenario: &Scenario, key: &str) -> bool {
    let has = |key| scenario.params.contains_key(key);
    has(key) || !(has("positions") || has("rtt"))
}

/// The default map: a zigzag with steps of 10.
fn zigzag(node: usize) -> Vec<f64> {
    vec![8.0 * node as f64, 6.0 * (node % 2) as f64]
}

impl Overlay {
    pub fn new(scenario: &Scenario) -> Result<Self, Error> {
        let Params { positions, rtt, fraction, capacity, max_latency, max_spread } =
            scenario.params()?;
        let nodes = scenario.nodes;
        let sites = Sites::from_params(nodes, positions, rtt, zigzag)?;

        let fraction = fraction.unwrap_or(1.0 / 3.0);
        if !(fraction > 0.0 && fraction <= 1.0) {
            return Err(bad_param(format!(
                "`fraction` is {fraction}, but must be above 0 and at most 1"
            )));
        }
        let load = |live: usize| live.div_ceil(Quota::Fraction(fraction).of(live)) - 1;
        let least_capacity = (1..=nodes).map(load).max().unwrap_or(0);
        let capacity = capacity.unwrap_or(least_capacity);
        if capacity < least_capacity {
            return Err(bad_param(format!(
                "`capacity` is {capacity}, but this fraction of super-peers needs at least \
                 {least_capacity} to serve all the other nodes"
            )));
        }

        // On the zigzag, each run of live nodes can be served from its middle, across any gaps.
        let steps = (least_capacity.div_ceil(2) + scenario.crashes as usize).min(nodes - 1);
        let default = sites.between(Id::from(0), Id::from(steps)).ceil();
        let bound = |property: &str, key, given| {
            if has_bound(scenario, key) {
                Ok(length(key, given)?.unwrap_or(default))
            } else if scenario.properties.iter().any(|asked| asked == property) {
                Err(bad_param(format!("the property `{property}` needs `{key}`")))
            } else {
                Ok(f64::INFINITY)
            }
        };
        let max_latency = bound("latency", "max-latency", max_latency)?;
        let max_spread = bound("spread", "max-spread", max_spread)?;
        let first_plan = OnceLock::new();
        Ok(Self { sites, fraction, capacity, max_latency, max_spread, first_plan })
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> + use<> {
        ids(0..self.sites.nodes())
    }

    /// The super-peer of each node while all are up and none has moved.
    pub fn first_plan(&self) -> &[Id] {
        self.first_plan.get_or_init(|| self.plan(&self.unassigned()))
    }

    pub fn unassigned(&self) -> Vec<(Id, Option<Id>)> {
        self.ids().map(|id| (id, None)).collect()
    }

    pub fn plan(&self, census: &Census) -> Vec<Id> {
        self.plan_for(Quota::Fraction(self.fraction), census)
    }

    /// Repairs the assignments in `census`, so that few nodes move.
    pub fn plan_for(&self, quota: Quota, census: &Census) -> Vec<Id> {
        let live: Vec<_> = census.iter().map(|&(id, _)| id).collect();
        // After a change of coordinator, the reports can mix several plans.
        let standing =
            |head: Id| live.binary_search(&head).ok().filter(|&at| census[at].1 == Some(head));
        let previous: Vec<_> = census.iter().map(|&(_, head)| standing(head?)).collect();
        let plan = self.repair(quota, &self.sites.among(&live), &previous);
        plan.into_iter().map(|head| live[head]).collect()
    }

    /// A node within both bounds of its own super-peer meets them both. If no such plan is found,
    /// the nodes are still served, as near to the bounds as the planner can get.
    fn repair(
        &self,
        quota: Quota,
        latencies: &Latencies,
        previous: &[Option<usize>],
    ) -> Vec<usize> {
        let within = |limit| {
            Planner::new(quota, self.capacity).max_latency(limit).repair(latencies, previous)
        };
        let plan = match within(self.max_latency.min(self.max_spread)) {
            Err(PlanError::LatencyLimit { achievable, .. }) => within(achievable),
            plan => plan,
        };
        plan.expect("the capacity suffices for any number of live nodes").assignment().to_vec()
    }
}
