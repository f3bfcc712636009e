//! What an election promises.

use crate::{Checkable, Condition, Monitor, Node, Protocol, Scenario, Sketch, Start, Timed};
use stateright::actor::{Actor, Id, Out};
use std::collections::BTreeSet;
use std::fmt::Debug;
use std::hash::Hash;
use std::sync::Arc;

/// An election actor that other actors and runtimes can build on.
pub trait Elector: Timed {
    /// Whom node `id` takes for coordinator: itself if it acts as one, and `None` while it
    /// is in an election.
    fn coordinator(id: Id, state: &Self::State) -> Option<Id>;

    /// Starts node `id` as if the highest id had long been coordinator.
    fn settled(&self, id: Id, o: &mut Out<Self>) -> Self::State;

    /// The highest id that `msg` carries, if it carries any. Over a real network, a message that
    /// names a node outside the cluster never reaches the actor.
    fn highest_named(msg: &Self::Msg) -> Option<Id> {
        let _ = msg;
        None
    }

    /// Whether `msg` is one of those that go on for ever, and so does not count for `terminates`.
    /// Over a real network it may be lost or doubled, since another is sure to follow.
    fn is_heartbeat(msg: &Self::Msg) -> bool {
        let _ = msg;
        false
    }

    /// The number of the term of office of the node's coordinator, if terms are numbered.
    fn term(state: &Self::State) -> Option<u64> {
        let _ = state;
        None
    }

    /// What a node that is in an election is doing, in words that follow "node 2 is".
    fn part_in_election(state: &Self::State) -> String {
        let _ = state;
        "in an election".into()
    }

    /// `state` in words that follow "node 2 is".
    fn describe(id: Id, state: &Self::State) -> String {
        match Self::coordinator(id, state) {
            Some(coordinator) if coordinator == id => "coordinator".into(),
            Some(coordinator) => format!("following {}", usize::from(coordinator)),
            None => Self::part_in_election(state),
        }
    }
}

impl<A: Checkable + Elector> Protocol<A> {
    /// Takes the timeouts, the settled start and the [election](Self::election) from [`Elector`].
    pub fn elector(self) -> Self {
        self.timeouts(A::timeout)
            .settled(A::settled)
            .election(A::coordinator)
            .attach(Terms::<A>(A::term))
            .traffic(|msg| !A::is_heartbeat(msg))
            .sketched(|_, id, state| Sketch { words: A::describe(id, state), ..Sketch::default() })
    }
}

impl<A: Checkable> Protocol<A> {
    /// Adds the five election properties and their witnesses. `coordinator` says whom a node takes
    /// for coordinator: itself if it acts as one, and `None` while it is in an election.
    ///
    /// | Property | Meaning |
    /// |---|---|
    /// | `one-coordinator` | Never do two live nodes act as coordinator. |
    /// | `highest-wins` | No node takes office while a higher one has been up all along. |
    /// | `agreement` | Nodes that are not in an election name the same coordinator. |
    /// | `converges` | Eventually, and from then on, every live node names the highest live id. |
    /// | `terminates` | Election traffic ends. |
    ///
    /// All but `agreement` are checked by default; see [`Protocol::promising`].
    pub fn election(
        self,
        coordinator: impl Fn(Id, &A::State) -> Option<Id> + Send + Sync + 'static,
    ) -> Self {
        let ballots = Ballots::<A>(Arc::new(coordinator));
        let coordinator = Arc::clone(&ballots.0);
        self.coordinated(move |id, state| coordinator(id, state))
            .always("one-coordinator", ballots.one_coordinator())
            .always("highest-wins", ballots.highest_wins())
            .always("agreement", ballots.agreement())
            .promised_if(|_| false)
            .eventually("converges", ballots.converged())
            .terminates()
            .sometimes_if("election-happens", needs_election, ballots.election_happens())
            .sometimes_if("coordinator-replaced", can_lose_coordinator, ballots.replaced())
            .explained(&[
                ("one-coordinator", "Never do two live nodes act as coordinator."),
                ("highest-wins", "No node takes office while a higher one has been up all along."),
                ("agreement", "Nodes that are not in an election name the same coordinator."),
                ("converges", "In the end every live node names the highest live id, for good."),
                ("terminates", "Election traffic ends."),
            ])
    }

    /// Adds the properties of an election in which any node may win, such as Raft's. `leader` says whom a
    /// node takes for leader in its `term`: itself if it leads.
    ///
    /// | Property | Meaning |
    /// |---|---|
    /// | `one-leader-per-term` | No two nodes lead in one term, even at different times. |
    /// | `stable-leader` | While a majority is up, it [can settle](Self::can_settle) on a live leader that every live node names. |
    ///
    /// The second is not promised under partitions that never heal.
    pub fn election_by_term<T: Clone + Debug + Hash + Ord + Send + Sync + 'static>(
        self,
        term: impl Fn(&A::State) -> T + Send + Sync + 'static,
        leader: impl Fn(Id, &A::State) -> Option<Id> + Send + Sync + 'static,
    ) -> Self {
        let ballots = Ballots::<A>(Arc::new(leader));
        let [leader, names] = [(); 2].map(|()| Arc::clone(&ballots.0));
        let leads = move |node: &Node<A>| {
            node.state.filter(|state| names(node.id, state) == Some(node.id)).map(&term)
        };
        let leaders = Monitor::new(BTreeSet::new()).on_change(leads, |leaders, id, term| {
            Some(leaders | &BTreeSet::from([Office { term: term.clone()?, leader: id }]))
        });
        let are_apart =
            |leaders: &BTreeSet<Office<T>>| leaders.iter().is_sorted_by(|a, b| a.term < b.term);
        self.coordinated(move |id, state| leader(id, state))
            .always("one-leader-per-term", leaders.holds(are_apart))
            .can_settle("stable-leader", ballots.led())
            .promised_if(|scenario| scenario.heals || scenario.partitions == 0)
            .sometimes("leader-elected", leaders.holds(|leaders| !leaders.is_empty()))
            .explained(&[
                ("one-leader-per-term", "No two nodes lead in one term."),
                ("stable-leader", "Once faults stop, the nodes can settle on one leader for good."),
            ])
    }

    /// Says whom a node takes for coordinator, for pictures and simulations, and promises nothing.
    pub fn coordinated(
        self,
        coordinator: impl Fn(Id, &A::State) -> Option<Id> + Send + Sync + 'static,
    ) -> Self {
        let coordinator = Arc::new(coordinator);
        self.attach(Ballots::<A>(coordinator.clone()))
            .annotated(move |id, state, sketch| sketch.coordinator = coordinator(id, state))
    }
}

fn can_lose_coordinator(scenario: &Scenario) -> bool {
    scenario.nodes > 1 && scenario.crashes > 0 && scenario.may_fail(scenario.nodes - 1)
}

fn needs_election(scenario: &Scenario) -> bool {
    can_lose_coordinator(scenario) || (scenario.nodes > 1 && scenario.start == Some(Start::Cold))
}

#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
struct Office<T> {
    term: T,
    leader: Id,
}

/// All that the election properties see of a node.
#[derive(Clone, Copy)]
struct Ballot {
    id: Id,
    live: bool,
    has_crashed: bool,
    names: Option<Id>,
}

impl Ballot {
    fn leads(self) -> bool {
        self.names == Some(self.id)
    }
}

/// What a group of nodes has named so far.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
enum Named {
    Nobody,
    Only(Id),
    Discord,
}

impl Named {
    fn and(self, id: Id) -> Self {
        if self == Self::Nobody || self == Self::Only(id) { Self::Only(id) } else { Self::Discord }
    }
}

type Coordinator<A> = dyn Fn(Id, &<A as Actor>::State) -> Option<Id> + Send + Sync;

/// The term of office that each node names. It is attached to an [`Elector`]'s protocol.
pub(crate) struct Terms<A: Actor>(pub fn(&A::State) -> Option<u64>);

/// Whom each node names. It is attached to a protocol that has a coordinator.
pub(crate) struct Ballots<A: Actor>(pub Arc<Coordinator<A>>);

impl<A: Checkable> Ballots<A> {
    fn tally<S: Copy + Eq + Hash + Send + Sync + 'static>(
        &self,
        empty: S,
        add: impl Fn(S, Ballot) -> S + Send + Sync + 'static,
        test: impl Fn(S) -> bool + Send + Sync + 'static,
    ) -> Condition<A> {
        let coordinator = Arc::clone(&self.0);
        let ballot = move |node: &Node<A>| Ballot {
            id: node.id,
            live: node.state.is_some(),
            has_crashed: node.has_crashed,
            names: node.state.and_then(|state| coordinator(node.id, state)),
        };
        Condition::fold(empty, move |&sum, node| add(sum, ballot(node)), move |&sum| test(sum))
    }

    /// Compares the lowest node that leads with the highest of those that `is_rival` accepts.
    fn contest(
        &self,
        is_rival: fn(Ballot) -> bool,
        test: fn(Option<Id>, Option<Id>) -> bool,
    ) -> Condition<A> {
        let add = move |(leader, rival): (Option<Id>, Option<Id>), node: Ballot| {
            let leaders = leader.into_iter().chain(node.leads().then_some(node.id));
            (leaders.min(), rival.max(is_rival(node).then_some(node.id)))
        };
        self.tally((None, None), add, move |(leader, rival)| test(leader, rival))
    }

    fn one_coordinator(&self) -> Condition<A> {
        self.tally(0, |count, node| (count + u8::from(node.leads())).min(2), |count| count < 2)
    }

    /// "Up all along" can only stop being true, so a node that holds office under a higher one
    /// that never crashed also took office under it.
    fn highest_wins(&self) -> Condition<A> {
        self.contest(|node| !node.has_crashed, |leader, rival| leader.is_none() || leader >= rival)
    }

    fn agreement(&self) -> Condition<A> {
        self.tally(
            Named::Nobody,
            |named, node| node.names.map_or(named, |id| named.and(id)),
            |named| named != Named::Discord,
        )
    }

    fn converged(&self) -> Condition<A> {
        self.tally(
            (Named::Nobody, None),
            |(named, highest_live), node| match node.names {
                _ if !node.live => (named, highest_live),
                Some(id) => (named.and(id), highest_live.max(Some(node.id))),
                None => (Named::Discord, highest_live.max(Some(node.id))),
            },
            |(named, highest_live)| highest_live.is_none_or(|id| named == Named::Only(id)),
        )
    }

    /// The live nodes all name one of them, or are no majority.
    fn led(&self) -> Condition<A> {
        self.tally(
            (Named::Nobody, false, 0),
            |(named, is_led, margin), node| match node.names {
                _ if !node.live => (named, is_led, margin - 1),
                names => (
                    names.map_or(Named::Discord, |id| named.and(id)),
                    is_led || node.leads(),
                    margin + 1,
                ),
            },
            |(named, is_led, margin): (_, _, i32)| {
                margin <= 0 || (is_led && named != Named::Discord)
            },
        )
    }

    /// A live node names nobody, or some node names a coordinator below itself or another node. The
    /// second half is for protocols that keep naming the old coordinator while they elect.
    fn election_happens(&self) -> Condition<A> {
        self.tally(
            (false, Named::Nobody, Id::default()),
            |(electing, named, highest), node| {
                let named = node.names.map_or(named, |id| named.and(id));
                (electing || (node.live && node.names.is_none()), named, highest.max(node.id))
            },
            |(electing, named, highest)| electing || named.and(highest) == Named::Discord,
        )
    }

    /// A node leads after a higher one has crashed.
    fn replaced(&self) -> Condition<A> {
        self.contest(|node| node.has_crashed, |leader, rival| leader.is_some() && leader < rival)
    }
}
