//! Crashes in the middle of a handler, values that are equal but not alike, and passes that show nothing.

use crate::script::Input::{Message, Start, Timer};
use crate::script::{Script, arm, arm_for, ms, nobody_is, script, send};
use crate::{assert_tells, check, hustings, nodes, simulated, within};
use hustings::Verdict::{Holds, Inconclusive, Violated};
use hustings::runtime::Settings;
use hustings::{Checkable, Condition, Handlers, Limit, Network, Node, Protocol, Scenario};
use stateright::actor::{Actor, Id, Out};
use stateright::util::HashableHashSet;
use std::borrow::Cow;
use std::fmt::{self, Debug};
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[test]
fn a_node_can_die_before_its_first_send() {
    let wait_all = script(|id, heard, input, o| {
        if let Start(_) = input {
            (0..3).filter(|&peer| peer != id).for_each(|peer| send(o, peer, 0));
        }
        heard + 1
    });
    let wait_all = wait_all
        .eventually("ready", Condition::each(|node| node.state.is_none_or(|&heard| heard == 3)));
    let crashes = Scenario { crashes: 2, ..nodes(3) };
    assert_tells(
        &check(&wait_all, &crashes).to_string(),
        &["node 0 crashes before it sends 0 to 1", "violated:"],
    );
    assert_eq!(simulated(&wait_all, &crashes, Settings::default()), Violated);
    assert_eq!(
        check(&wait_all, &Scenario { handlers: Handlers::Atomic, ..crashes }).verdict(),
        Holds
    );
}

#[test]
fn a_node_can_die_between_a_send_and_a_save() {
    // Node 0 acknowledges what node 1 tells it, and then saves it.
    let protocol = script(|id, state, input, o| match (id, input) {
        (1, Start(_)) => {
            send(o, 0, 7);
            0
        }
        (0, Message(value)) => {
            send(o, 1, value);
            o.save(value);
            state
        }
        (_, Message(value)) => value,
        _ => state,
    });
    let is_durable = Condition::<Script>::cluster(|nodes| {
        nodes[1].state != Some(&7) || nodes[0].storage.is_some()
    });
    let (protocol, crash) =
        (protocol.always("durable", is_durable), Scenario { crashes: 1, ..nodes(2) });
    assert_tells(
        &check(&protocol, &crash).to_string(),
        &["node 0 receives 7 from 1; sends 7 to 1; crashes before it saves", "violated:"],
    );
    assert_eq!(simulated(&protocol, &crash, Settings::default()), Violated);
    assert_eq!(
        check(&protocol, &Scenario { handlers: Handlers::Atomic, ..crash }).verdict(),
        Holds
    );
}

#[test]
fn a_duplicate_can_reach_the_next_life_of_its_receiver() {
    // Node 1 saves its balance, but remembers only in its hundreds that it has seen the request.
    let bank = script(|id, state, input, o| match (id, input) {
        (0, Start(None)) => {
            o.save(0);
            send(o, 1, 0);
            0
        }
        (_, Start(saved)) => saved.unwrap_or(0),
        _ if state < 100 => {
            o.save(state + 1);
            state + 101
        }
        _ => state,
    });
    let bank = bank.always("at-most-once", nobody_is(102));
    let faults = Scenario { crashes: 1, recoveries: 1, duplications: 1, ..nodes(2) };
    assert_eq!(check(&bank, &faults).verdict(), Holds);
    let unordered = Scenario { network: Network::Unordered, ..faults };
    assert_eq!(check(&bank, &unordered).verdict(), Violated);
    let script = ["duplicate at 0ms", "crash 1 at 300ms", "recover 1 at 301ms"]
        .map(|it| it.parse().unwrap())
        .into();
    let slow = Scenario { max_delay: Some(ms(600)), ..unordered };
    assert_eq!(simulated(&bank, &slow, Settings { script, ..Settings::default() }), Violated);
}

#[test]
fn a_condition_that_happens_to_be_true_at_the_bound_does_not_hold() {
    let flip = script(|_, count, input, o| {
        arm_for(o, 0, 10..=10);
        count + u32::from(matches!(input, Timer(_)))
    });
    let flip = flip
        .eventually("even", Condition::each(|node| node.state.is_none_or(|count| count % 2 == 0)));
    for bound in [2, 100] {
        let report = check(&flip.clone().bounded(move |&count| count <= bound), &nodes(1));
        assert_eq!((report.verdict(), &report.limit), (Inconclusive, &Some(Limit::Bound)));
        assert_eq!(report.run_to_bound.map(|trace| trace.steps()), Some(bound as usize));
    }
    assert_eq!(
        simulated(&flip, &nodes(1), Settings { until: Some(ms(1005)), ..Settings::default() }),
        Inconclusive
    );
}

#[test]
fn a_leader_that_is_deposed_in_every_term_does_not_hold_within_a_bound_on_terms() {
    // A node's state is its term, and it leads the terms that have its parity. Nobody sends heartbeats.
    let protocol = script(|id, term, input, o| {
        let term = match input {
            Timer(_) => term + 1,
            Message(other) => term.max(other),
            _ => term,
        };
        if let Timer(_) = input {
            send(o, 1 - id, term);
        } else if term % 2 != id as u32 {
            arm_for(o, 0, 150..=300);
        }
        term
    });
    let agree = Condition::<Script>::cluster(|nodes| nodes[0].state == nodes[1].state);
    let report = check(&protocol.bounded(|&term| term <= 2).eventually("leader", agree), &nodes(2));
    assert_tells(
        &report.to_string(),
        &["inconclusive  leader", "A run whose next step can cross the bound"],
    );
}

/// Each node sends `greeting(id)` to every node, and has its state from `start` and `hear`.
struct Greeter<M, S> {
    greeting: fn(usize) -> M,
    start: Arc<dyn Fn(usize) -> S + Send + Sync>,
    hear: fn(&mut S, Id, M),
}

impl<M: Clone + Debug + Eq + Hash, S: Clone + Debug + Hash + PartialEq> Actor for Greeter<M, S> {
    type Msg = M;
    type State = S;
    type Timer = ();
    type Random = ();
    type Storage = ();

    fn on_start(&self, id: Id, _: &Option<()>, o: &mut Out<Self>) -> S {
        o.broadcast(&[0.into(), 1.into()], &(self.greeting)(id.into()));
        (self.start)(id.into())
    }

    fn on_msg(&self, _: Id, state: &mut Cow<S>, src: Id, message: M, _: &mut Out<Self>) {
        (self.hear)(state.to_mut(), src, message);
    }
}

/// That the nodes never have different `view`s.
fn agreement<M, S, V>(
    greeting: fn(usize) -> M,
    start: impl Fn(usize) -> S + Send + Sync + 'static,
    hear: fn(&mut S, Id, M),
    view: fn(&S) -> Option<V>,
) -> Protocol<Greeter<M, S>>
where
    Greeter<M, S>: Checkable<State = S>,
    V: Clone + Eq + Hash + Send + Sync + 'static,
{
    let start = Arc::new(start);
    let view = move |node: &Node<Greeter<M, S>>| node.state.and_then(view);
    Protocol::new("greeter", move |_, _| Greeter { greeting, start: start.clone(), hear })
        .always("agreement", Condition::views(view, |all| all.contains(&None) || all[0] == all[1]))
}

/// All proposals are equal. Unless `SHOWN`, they print alike as well.
#[derive(Clone, Eq)]
struct Proposal<const SHOWN: bool>(usize);

impl<const SHOWN: bool> PartialEq for Proposal<SHOWN> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<const SHOWN: bool> Hash for Proposal<SHOWN> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl<const SHOWN: bool> Debug for Proposal<SHOWN> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        SHOWN.then_some(self.0).fmt(f)
    }
}

#[test]
fn values_whose_eq_ignores_a_field_are_kept_apart_or_named() {
    fn first_proposal<const SHOWN: bool>() -> Protocol<Greeter<Proposal<SHOWN>, Option<usize>>> {
        agreement(
            Proposal,
            |_| None,
            |chosen, _, it| _ = chosen.get_or_insert(it.0),
            |&chosen| chosen,
        )
    }
    assert_eq!(check(&first_proposal::<true>(), &nodes(2)).verdict(), Violated);
    assert_tells(
        &check(&first_proposal::<false>(), &nodes(2)).to_string(),
        &["inconclusive:", "Proposal<false>", "do not behave alike"],
    );

    // Here only the condition reads the field.
    let keeps_first =
        |kept: &mut Option<_>, _, from| _ = kept.get_or_insert(Proposal::<false>(from));
    let report =
        check(&agreement(|id| id, |_| None, keeps_first, |kept| Some(kept.as_ref()?.0)), &nodes(2));
    assert_ne!(report.verdict(), Holds, "{report}");
}

#[test]
fn following_the_first_of_a_hash_set_never_holds_but_counting_one_does() {
    type Members = (HashableHashSet<Id>, Option<Id>);
    let following = |hear| agreement(|_| (), |_| Members::default(), hear, |(_, leader)| *leader);
    let first = following(|(members, leader), id, ()| {
        members.insert(id);
        *leader = members.iter().next().copied().filter(|_| members.len() == 2);
    });
    let highest = following(|(members, leader), id, ()| {
        members.insert(id);
        *leader = members.iter().max().copied().filter(|_| members.len() == 2);
    });
    for _ in 0..60 {
        let report = first.system(&nodes(2)).unwrap().check(&Default::default());
        assert_tells(&report.to_string(), &["inconclusive:", "HashableHashSet"]);
    }
    assert_eq!(check(&highest, &nodes(2)).verdict(), Holds);
}

#[derive(Clone, Debug, Default)]
struct Shared(Arc<AtomicBool>);

impl PartialEq for Shared {
    fn eq(&self, other: &Self) -> bool {
        self.0.load(Ordering::Relaxed) == other.0.load(Ordering::Relaxed)
    }
}

impl Hash for Shared {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[test]
fn a_cell_that_nodes_share_is_named() {
    let cell = Shared::default();
    let protocol = agreement(
        |_| (),
        move |_| cell.clone(),
        |cell, _, ()| cell.0.store(true, Ordering::Relaxed),
        |_| Some(()),
    );
    assert_tells(
        &protocol.system(&nodes(2)).unwrap().check(&Default::default()).to_string(),
        &["inconclusive:", "Shared"],
    );
}

#[test]
fn retrying_to_an_id_that_no_node_has_is_traffic() {
    let nowhere = script(|_, _, _, o| {
        send(o, 3, 0);
        arm_for(o, 0, 100..=100);
        0
    });
    let nowhere = nowhere.terminates();
    assert_tells(
        &check(&nowhere, &nodes(3)).to_string(),
        &["violated      terminates", "sends to id 3, which no node has"],
    );
    assert_eq!(
        simulated(&nowhere, &nodes(3), Settings { until: Some(ms(1050)), ..Settings::default() }),
        Inconclusive
    );
}

#[test]
fn with_no_fault_a_run_starts_cold_and_a_model_in_which_nothing_happens_is_no_pass() {
    let report = hustings("check bully --json").json();
    assert_eq!(
        (&report["verdict"], &report["scenario"]["start"]),
        (&"holds".into(), &"cold".into())
    );
    assert_ne!(hustings("check super-peer/trusts-the-plan --json").json()["states"], "1");
    for command in ["check", "simulate"] {
        let run = hustings(&format!("{command} bully --start settled"));
        assert_eq!(run.code, 3);
        assert_tells(&run.out, &["inconclusive:", "nothing can happen"]);
    }
}

#[test]
fn a_condition_that_panics_is_named_with_its_state() {
    let protocol = script(|_, _, _, _| 0);
    let protocol = protocol.always("unwraps", Condition::each(|node| *node.state.unwrap() == 0));
    let crash = Scenario { crashes: 1, ..nodes(2) };
    let report = check(&protocol, &crash);
    assert!(matches!(report.limit, Some(Limit::Condition(_))) && report.verdict() == Inconclusive);
    assert_tells(
        &report.to_string(),
        &["the condition of `unwraps` panicked when", "is down", "values.rs"],
    );
    let simulate =
        std::panic::AssertUnwindSafe(|| simulated(&protocol, &crash, Settings::default()));
    let panic = std::panic::catch_unwind(simulate).unwrap_err();
    assert_tells(
        panic.downcast_ref::<String>().unwrap(),
        &["the condition of `unwraps` panicked after step 1"],
    );
}

#[test]
fn a_condition_that_panics_just_as_the_ticks_turn_out_too_coarse_gets_no_verdict() {
    let protocol = script(|_, count, input, o| {
        let millis = if count < 299 { 10 } else { 15 };
        arm_for(o, 0, millis..=millis);
        if let Timer(_) = input { 300.min(count + 1) } else { 0 }
    });
    let is_listed = Condition::each(|node| [true; 300][*node.state.unwrap() as usize]);
    let report = check(&protocol.always("listed", is_listed), &within(10, nodes(1)));
    assert!(matches!(report.limit, Some(Limit::Condition(_))), "{report}");
}

#[test]
fn the_second_part_of_a_condition_may_count_on_the_first() {
    let is_up = Condition::each(|node| node.state.is_some());
    let is_small = Condition::each(|node| *node.state.unwrap() < 9);
    // With so many states, it is the diagrams that decide.
    let protocol = script(|_, state, _, o| {
        arm(o, 0);
        (state + 1) % 9
    });
    let protocol = protocol.eventually("up-and-small", is_up.and(is_small));
    let system = protocol.system(&Scenario { crashes: 1, ..nodes(8) }).unwrap();
    let report = system.check(&Default::default());
    assert_eq!(report.verdict(), Violated, "{report}");
}

#[test]
fn a_handler_can_change_its_state_to_one_that_it_borrows() {
    struct Borrower;

    impl Actor for Borrower {
        type Msg = ();
        type State = u8;
        type Timer = ();
        type Random = ();
        type Storage = ();

        fn on_start(&self, id: Id, _: &Option<()>, o: &mut Out<Self>) -> u8 {
            o.send(id, ());
            0
        }

        fn on_msg(&self, _: Id, state: &mut Cow<u8>, _: Id, (): (), _: &mut Out<Self>) {
            *state = Cow::Borrowed(&1);
        }
    }

    let stays = Condition::each(|node| node.state == Some(&0));
    let protocol = Protocol::new("borrower", |_, _| Borrower).always("stays", stays);
    assert_eq!(check(&protocol, &nodes(1)).verdict(), Violated);
}
