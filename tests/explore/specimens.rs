//! A command line over small protocols that each provoke one thing, for the tests in this folder
//! and for the browser test.

use hustings::{Catalog, Condition, Node, Protocol, Sketch, Timeout};
use stateright::actor::{Actor, Id, Out, model_peers, model_timeout};
use std::borrow::Cow;
use std::fmt;
use std::process::ExitCode;

const MARKUP: &str = "<img src=x onerror=\"window.hacked=1\"></svg>&amp;`#;%%\u{1}\n]]>";

/// Its `Debug` text is markup, and does not tell a loud one from a soft one.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
struct Shout {
    is_loud: bool,
}

impl fmt::Debug for Shout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MARKUP)
    }
}

/// Node 0 shouts at node 1. The variants stand for versions of one protocol.
#[derive(Clone, Copy, PartialEq)]
enum Listener {
    Startled,
    Deaf,
    Silent,
    Panicking,
    /// Sends a soft shout as well.
    Twins,
}

impl Actor for Listener {
    type Msg = Shout;
    type State = Option<Shout>;
    type Timer = ();
    type Random = ();
    type Storage = ();

    fn on_start(&self, id: Id, _: &Option<()>, o: &mut Out<Self>) -> Self::State {
        if id == Id::from(0) && *self == Self::Twins {
            o.send(Id::from(1), Shout { is_loud: false });
        }
        if id == Id::from(0) && *self != Self::Silent {
            o.send(Id::from(1), Shout { is_loud: true });
        }
        None
    }

    fn on_msg(&self, _: Id, heard: &mut Cow<Self::State>, _: Id, shout: Shout, _: &mut Out<Self>) {
        assert!(*self != Self::Panicking, "too loud");
        if *self != Self::Deaf {
            *heard.to_mut() = Some(shout);
        }
    }
}

fn listening(name: &str, listener: Listener) -> Protocol<Listener> {
    let never = |is_loud| Condition::each(move |node| node.state != Some(&Some(Shout { is_loud })));
    Protocol::new(name, move |_, _| listener)
        .always("<b>calm</b>", never(true))
        .always("unwhispered", never(false))
}

/// Counts for ever.
struct Counter;

impl Actor for Counter {
    type Msg = ();
    type State = u64;
    type Timer = ();
    type Random = ();
    type Storage = ();

    fn on_start(&self, _: Id, _: &Option<()>, o: &mut Out<Self>) -> u64 {
        o.set_timer((), model_timeout());
        0
    }

    fn on_timeout(&self, _: Id, count: &mut Cow<u64>, _: &(), o: &mut Out<Self>) {
        *count.to_mut() += 1;
        o.set_timer((), model_timeout());
    }
}

fn counting(name: &str, below: u64) -> Protocol<Counter> {
    Protocol::new(name, |_, _| Counter)
        .timeouts(|_, _, _| Timeout::Anytime)
        .always("small", Condition::each(move |node| node.state.is_none_or(|&it| it < below)))
}

/// Node 3 relies on the other three, and once it has counted misjudges its place by (6, 8).
fn surveyed(_: &Counter, id: Id, &count: &u64) -> Sketch {
    let node = usize::from(id);
    let place = [[0.0, 0.0], [40.0, 0.0], [0.0, 30.0], [20.0, 10.0]].get(node).copied();
    let is_located = node == 3 && count > 0;
    Sketch {
        words: if is_located { "located" } else { "waiting" }.into(),
        place,
        estimate: is_located.then_some([26.0, 18.0]),
        relies_on: if is_located { (0..3).map(Id::from).collect() } else { Vec::new() },
        ..Sketch::default()
    }
}

/// Has a long state, as a wrapped library does, with the fields that matter at its end. It votes
/// for whoever asks.
struct Voter;

#[derive(Clone, Debug, Default, Hash, PartialEq)]
struct Replica {
    config: Config,
    log: Vec<Ballot>,
    term: u8,
    is_leader: bool,
}

#[derive(Clone, Debug, Default, Hash, PartialEq)]
struct Config {
    election_tick: u8,
    heartbeat_tick: u8,
    max_inflight_messages: u8,
    max_uncommitted_size: u8,
    skip_broadcast_commit: bool,
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
enum Ballot {
    Request { term: u8, last_log_index: usize, last_log_term: u8 },
    Grant { term: u8 },
}

impl Actor for Voter {
    type Msg = Ballot;
    type State = Replica;
    type Timer = ();
    type Random = ();
    type Storage = ();

    fn on_start(&self, _: Id, _: &Option<()>, o: &mut Out<Self>) -> Replica {
        o.set_timer((), model_timeout());
        Replica::default()
    }

    fn on_timeout(&self, id: Id, state: &mut Cow<Replica>, _: &(), o: &mut Out<Self>) {
        state.to_mut().term = 1;
        let request = Ballot::Request { term: 1, last_log_index: 0, last_log_term: 0 };
        o.broadcast(&model_peers(id.into(), 3), &request);
    }

    fn on_msg(&self, _: Id, state: &mut Cow<Replica>, src: Id, msg: Ballot, o: &mut Out<Self>) {
        match msg {
            Ballot::Request { term, .. } => {
                state.to_mut().log.push(Ballot::Grant { term });
                o.send(src, Ballot::Grant { term });
            }
            Ballot::Grant { .. } => state.to_mut().is_leader = true,
        }
    }
}

fn voting() -> Protocol<Voter> {
    let leads = |node: &Node<Voter>| node.state.is_some_and(|state| state.is_leader);
    Protocol::new("long-state", |_, _| Voter)
        .timeouts(|_, _, _| Timeout::Anytime)
        .always(
            "one-leader",
            Condition::views(leads, |all| all.iter().filter(|&&it| it).count() < 2),
        )
        .explained(&[("one-leader", "No two nodes lead <at once>.")])
}

fn main() -> ExitCode {
    let undrawable = |_: &Counter, _, &count: &u64| {
        assert!(count < 2, "cannot draw two");
        Sketch { words: count.to_string(), ..Sketch::default() }
    };
    let wordy = |_: &Counter, _, _: &u64| Sketch { words: "&".repeat(20_000), ..Sketch::default() };
    let unlocated = Condition::each(|node| node.id != Id::from(3) || node.state != Some(&1));
    let catalog = Catalog::default()
        .with(listening("startled", Listener::Startled))
        .with(listening("deaf", Listener::Deaf))
        .with(listening("silent", Listener::Silent))
        .with(listening("panicking", Listener::Panicking))
        .with(listening("twins", Listener::Twins))
        .with(voting())
        .with(counting("endless", u64::MAX))
        .with(counting("long", 300).bounded(|&count| count <= 300))
        .with(counting("too-long", 1200).bounded(|&count| count <= 1200))
        .with(counting("undrawable", 9).bounded(|&count| count < 4).sketched(undrawable))
        .with(counting("wordy", 9).bounded(|&count| count < 1).sketched(wordy))
        .with(
            counting("survey", 9)
                .bounded(|&count| count < 2)
                .sketched(surveyed)
                .always("unlocated", unlocated),
        );
    hustings::cli::main_with(&catalog)
}
