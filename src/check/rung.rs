//! One search of one model of the system.

use super::dives::Dives;
use super::explicit::GraphSearch;
use super::findings::Findings;
use super::limits::{Guard, Meter, Stop};
use super::options::{Engine, Options};
use super::stock;
use super::symbolic::{Saturation, Strategy};
use crate::System;
use crate::system::goal::Kind;
use crate::system::time::{Channels, Clocks, Semantics};
use std::thread;

/// A complete search may spend its time on rebuilding a machine's nodes, and then owes dives theirs.
const WORK_PER_REPLAY: u64 = 256;

/// A model, and how it is searched.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) struct Plan {
    pub semantics: Semantics,
    pub reach: Reach,
}

impl Plan {
    pub fn can_decide(&self, kind: Kind) -> bool {
        let Semantics { clocks, channels, .. } = self.semantics;
        match (kind, clocks) {
            _ if self.semantics.is_lazy => kind.is_reachability(),
            (Kind::Recovery { .. }, _) if self.reach == Reach::Some => false,
            (Kind::Recovery { .. }, Clocks::Zones { stopwatch }) => stopwatch.is_none(),
            (Kind::Recovery { .. }, Clocks::Ticks(_)) => channels == Channels::Exact,
            _ => kind.is_reachability() || channels != Channels::Set,
        }
    }
}

/// Which rows a search visits.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Reach {
    All,
    /// Those whose zones lie within no others.
    Widest,
    /// Those of some random runs.
    Some,
}

pub(super) struct Rung {
    pub plan: Plan,
    pub system: System,
    pub findings: Findings,
    /// The effort so far, in the units of [`Strategy`].
    pub spent: u64,
    search: Search,
    /// For its rules, while other searches have their turn.
    meter: Meter,
}

enum Search {
    Diagrams(Box<Saturation>),
    Dives(Dives),
    /// With the number of threads for stateright's own search, if that is yet to run first.
    Graph {
        graph: Option<Box<GraphSearch>>,
        stock: Option<usize>,
        stock_count: Option<usize>,
        effort: u64,
    },
}

impl Rung {
    pub fn new(
        plan: Plan,
        system: System,
        findings: Findings,
        (options, strategy): (&Options, Strategy),
        guard: &Guard,
    ) -> Self {
        let graph = |stock, effort| Search::Graph { graph: None, stock, stock_count: None, effort };
        let search = match (plan.semantics.clocks, options.engine) {
            _ if plan.reach == Reach::Some => Search::Dives(Dives::default()),
            (Clocks::Ignored, Engine::Symbolic) => {
                Search::Diagrams(Saturation::new(strategy).into())
            }
            // The search over zones is its scout.
            (Clocks::Ticks(_), Engine::Symbolic) => {
                Search::Diagrams(Saturation::new(Strategy { scouts: false, ..strategy }).into())
            }
            (Clocks::Ignored, Engine::Stateright) => {
                let threads = options.threads.or(thread::available_parallelism().ok());
                graph(Some(threads.map_or(1, usize::from)), 1 << 14)
            }
            (Clocks::Ticks(_) | Clocks::Zones { .. }, _) => graph(None, 1 << 11),
        };
        Self { plan, system, findings, spent: 0, search, meter: guard.meter() }
    }

    /// Searches on for one round.
    pub fn advance(&mut self, guard: &Guard) -> Result<(), Stop> {
        self.meter.poll(0)?;
        let (findings, calls) = (&mut self.findings, self.system.rules().handler_calls());
        self.spent += 1 + match &mut self.search {
            Search::Diagrams(saturation) => {
                saturation.round(&mut self.system.rules(), guard, findings)?
            }
            Search::Dives(dives) => dives.round(
                &mut self.system.rules(),
                guard,
                (1 << 11) + self.spent / 4,
                findings,
            )?,
            Search::Graph { graph, stock, stock_count, effort } => {
                if let Some(threads) = stock.take() {
                    *stock_count = stock::search(&self.system, threads, guard, findings);
                }
                let rules = &mut *self.system.rules();
                let start = if self.plan.reach == Reach::Widest {
                    GraphSearch::covering
                } else {
                    GraphSearch::new
                };
                let graph = graph.get_or_insert_with(|| start(rules, guard, findings).into());
                if !findings.is_done() {
                    graph.advance(rules, *effort, findings)?;
                }
                if findings.is_done() && rules.zones.is_none() {
                    graph.round_off(rules, findings)?;
                }
                // stateright knows a state only by a 64-bit fingerprint, and the graph by the whole of it.
                let is_count_right =
                    !graph.is_complete() || stock_count.is_none_or(|count| count == graph.states());
                assert!(is_count_right, "two states share a fingerprint");
                // A search for cycles starts over after each round, so its rounds grow faster.
                let growth = if self.plan.reach == Reach::Widest { *effort / 4 } else { *effort };
                std::mem::replace(effort, effort.saturating_add(growth))
            }
        };
        let rules = self.system.rules();
        if self.plan.reach != Reach::Some && rules.handlers.premises().is_some() {
            self.spent += WORK_PER_REPLAY * (rules.handler_calls() - calls);
        }
        Ok(())
    }

    /// Charges for its rules while it waits.
    pub fn rest(&mut self) -> Result<(), Stop> {
        let bytes = self.system.rules().bytes();
        self.meter.poll(bytes)
    }

    /// Whether its stopwatch has turned out too short to decide some liveness goal.
    pub fn is_outrun(&self) -> bool {
        matches!(&self.search, Search::Graph { graph: Some(graph), .. } if graph.is_outrun())
    }
}
