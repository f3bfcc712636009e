//! One search of one model of the system.

use super::dives::Dives;
use super::explicit::GraphSearch;
use super::findings::Findings;
use super::limits::{Guard, Stop};
use super::options::{Engine, Options};
use super::stock;
use super::symbolic::{Saturation, Strategy};
use crate::system::goal::Kind;
use crate::system::time::{Channels, Clocks, Semantics};
use crate::{Limit, Network, Scenario, System};
use std::sync::{Arc, Mutex, MutexGuard};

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

    /// Whether it has fewer rows than exact channels give, and yet its nodes reach nothing more.
    pub fn is_shortcut(&self, scenario: &Scenario) -> bool {
        let Semantics { clocks, channels, is_lazy, .. } = self.semantics;
        let is_duplicating =
            scenario.network == Network::Unordered && scenario.duplications == Scenario::UNLIMITED;
        is_lazy || (is_duplicating && channels == Channels::Set && clocks == Clocks::Ignored)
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
    pub guard: Guard,
    /// Whether its next round has been told what to look for.
    is_booked: bool,
    player: Arc<Mutex<Player>>,
}

/// The part of a rung that any thread can move on by a round.
struct Player {
    search: Option<Search>,
    round: Round,
    system: System,
    reach: Reach,
    guard: Guard,
}

enum Round {
    Unbooked,
    /// With the effort so far.
    Booked(Findings, u64),
    /// With the effort that it took.
    Played(Findings, Result<u64, Stop>),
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
        let guard = &guard.branch();
        let graph = |stock, effort| Search::Graph { graph: None, stock, stock_count: None, effort };
        let search = match (plan.semantics.clocks, options.engine) {
            _ if plan.reach == Reach::Some => Search::Dives(Dives::default()),
            (Clocks::Ignored, Engine::Symbolic) => {
                Search::Diagrams(Saturation::new(strategy, guard).into())
            }
            // The search over zones is its scout.
            (Clocks::Ticks(_), Engine::Symbolic) => Search::Diagrams(
                Saturation::new(Strategy { scouts: false, ..strategy }, guard).into(),
            ),
            (Clocks::Ignored, Engine::Stateright) => graph(Some(options.thread_count()), 1 << 14),
            (Clocks::Ticks(_) | Clocks::Zones { .. }, _) => graph(None, 1 << 11),
        };
        let player = Player {
            search: Some(search),
            round: Round::Unbooked,
            system: system.clone(),
            reach: plan.reach,
            guard: guard.clone(),
        };
        let (player, guard) = (Arc::new(Mutex::new(player)), guard.clone());
        Self { plan, system, findings, spent: 0, guard, is_booked: false, player }
    }

    fn player(&self) -> MutexGuard<'_, Player> {
        self.player.lock().expect("a search panicked on another thread")
    }

    /// Fixes what its next round looks for, so that it does not matter when that is played.
    pub fn book(&mut self) {
        if !std::mem::replace(&mut self.is_booked, true) {
            self.player().round = Round::Booked(self.findings.clone(), self.spent);
        }
    }

    /// What another thread can do to play the round that is booked, if it is still to be begun.
    pub fn errand(&self) -> Option<impl FnOnce() + Send + use<>> {
        let player = Arc::clone(&self.player);
        let is_waiting =
            self.player.try_lock().is_ok_and(|it| matches!(it.round, Round::Booked(..)));
        is_waiting.then_some(move || _ = player.try_lock().map(|mut player| player.play()))
    }

    /// Whether another thread is at work on it.
    pub fn is_busy(&self) -> bool {
        self.player.try_lock().is_err()
    }

    /// Searches on for one round, or takes over the one that another thread has played.
    pub fn advance(&mut self) -> Result<(), Stop> {
        self.book();
        let round = {
            let mut player = self.player();
            player.play();
            std::mem::replace(&mut player.round, Round::Unbooked)
        };
        let Round::Played(findings, effort) = round else { unreachable!("it was booked") };
        (self.findings, self.is_booked) = (findings, false);
        self.spent += effort?;
        Ok(())
    }

    /// Ends its search, on whichever thread that is.
    pub fn halt(&self) {
        self.guard.stop(Limit::Settled);
        let mut player = self.player();
        (player.search, player.round) = (None, Round::Unbooked);
    }

    /// Whether its stopwatch has turned out too short to decide some liveness goal.
    pub fn is_outrun(&self) -> bool {
        let search = &self.player().search;
        matches!(search, Some(Search::Graph { graph: Some(graph), .. }) if graph.is_outrun())
    }
}

impl Player {
    fn play(&mut self) {
        self.round = match std::mem::replace(&mut self.round, Round::Unbooked) {
            Round::Booked(mut findings, spent) => {
                let effort = self.search_on(&mut findings, spent);
                Round::Played(findings, effort)
            }
            round => round,
        };
    }

    fn search_on(&mut self, findings: &mut Findings, spent: u64) -> Result<u64, Stop> {
        let (guard, calls) = (&self.guard, self.system.rules().handler_calls());
        guard.poll()?;
        let effort = match self.search.as_mut().expect("nothing is booked after a halt") {
            Search::Diagrams(saturation) => {
                saturation.round(&mut self.system.rules(), guard, findings)?
            }
            Search::Dives(dives) => {
                dives.round(&mut self.system.rules(), guard, (1 << 11) + spent / 4, findings)?
            }
            Search::Graph { graph, stock, stock_count, effort } => {
                if let Some(threads) = stock.take() {
                    *stock_count = stock::search(&self.system, threads, guard, findings);
                }
                let rules = &mut *self.system.rules();
                let start = if self.reach == Reach::Widest {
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
                let growth = if self.reach == Reach::Widest { *effort / 4 } else { *effort };
                std::mem::replace(effort, effort.saturating_add(growth))
            }
        };
        let rules = self.system.rules();
        guard.weigh(&rules);
        let has_replays = self.reach != Reach::Some && rules.handlers.premises().is_some();
        let replays = if has_replays { rules.handler_calls() - calls } else { 0 };
        Ok(1 + effort + WORK_PER_REPLAY * replays)
    }
}
