//! State machines that are no actors: fingerprints, restarts, requests, ticks and clocks.

use crate::script::ms;
use crate::{assert_tells, check, nodes};
use hustings::Verdict::{Holds, Inconclusive, Violated};
use hustings::machine::{Adapter, Host, Input, Io, Machine, Printed, State, Wire};
use hustings::{Condition, Limit, Node, Options, Protocol, Report, Scenario, Timeout, Until};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stateright::actor::{Actor, Id, Out};
use std::borrow::Cow;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

/// A node that properties see only part of. It is not `Clone`, `Eq`, `Hash` or `Send`.
#[derive(Default)]
struct Cells {
    shown: u32,
    hidden: u32,
    _local: Rc<()>,
}

type Toy = (Cells, Wire, u8, u32, u32, u32);
type ToyInput = Input<Wire, u8, u32>;
type ToyIo = Io<Wire, u8, u32>;
type Step = fn(&mut Cells, ToyInput, &mut ToyIo);

fn starting(start: fn(&mut Cells, Option<u32>, &mut ToyIo), step: Step) -> Adapter<Toy> {
    let start = move |saved, io: &mut ToyIo| {
        let mut node = Cells::default();
        start(&mut node, saved, io);
        node
    };
    Adapter::new(start, step, |node| node.shown)
}

fn toy(step: Step) -> Adapter<Toy> {
    starting(|_, _, _| {}, step)
}

fn whole(node: &Cells, _: Duration) -> Option<String> {
    Some(node.hidden.to_string())
}

fn careless(_: &Cells, _: Duration) -> Option<String> {
    Some(String::new())
}

fn never_shows(adapter: Adapter<Toy>, value: u32) -> Protocol<Host<Toy>> {
    let differs = move |node: &Node<Host<Toy>>| node.state.is_none_or(|state| **state != value);
    adapter.protocol("toy").always("never", Condition::each(differs))
}

/// Shows 1 only if request 2 comes before request 1, and request 3 after both.
fn remembers_order() -> Adapter<Toy> {
    let step = |node: &mut Cells, input: ToyInput, _: &mut ToyIo| match input {
        Input::Request(3) => node.shown = u32::from(node.hidden == 21),
        Input::Request(digit) => node.hidden = node.hidden * 10 + digit,
        _ => {}
    };
    toy(step).requests([1, 2, 3])
}

/// Shows 1 from its tick number `LAST` on.
fn counts_to<const LAST: u32>() -> Adapter<Toy> {
    let step = |node: &mut Cells, _, _: &mut ToyIo| {
        node.hidden = LAST.min(node.hidden + 1);
        node.shown = u32::from(node.hidden == LAST);
    };
    toy(step).ticks(0, ms(10))
}

#[track_caller]
fn assert_is_careless(report: &Report) {
    assert!(matches!(report.limit, Some(Limit::Fingerprint(_))), "{report}");
    assert_eq!((report.verdict(), report.counterexamples().count()), (Inconclusive, 0));
}

#[test]
fn a_timer_that_only_prints_like_the_one_that_strands_a_node_is_no_counterexample() {
    // The short timer always fires first, and cancels the long one.
    let timer = |millis: u64| Wire::json(&millis, &"Retry");
    let start = move |_: Option<()>, io: &mut Io<(), Wire>| {
        for millis in [10, 100] {
            io.set_timer(timer(millis), ms(millis)..ms(millis));
        }
        0
    };
    let step = move |node: &mut u64, input: Input<(), Wire, ()>, io: &mut Io<(), Wire>| {
        if let Input::Timer(fired) = input {
            *node = fired.value();
            io.cancel_timer(timer(110 - *node));
        }
    };
    let protocol = Adapter::new(start, step, |&node| node).fingerprint(|_, _| Some(String::new()));
    let is_quick = Condition::each(|node| node.state.is_some_and(|it: &State<_>| **it == 10));
    let report = check(&protocol.protocol("retries").can_recover("quick", is_quick), &nodes(1));
    assert_eq!(report.verdict(), Holds, "{report}");
}

#[test]
fn a_machine_with_a_depth_is_not_asked_for_a_way_back() {
    let protocol = counts_to::<7>().protocol("toy").recovering_within(|_| true);
    let system = protocol.can_recover("back", Condition::each(|_| true)).system(&nodes(1));
    assert_tells(&system.err().unwrap().to_string(), &["`back`", "fingerprint"]);
}

#[test]
fn a_careless_fingerprint_is_reported_with_its_two_histories() {
    // The search keeps only one order of the first two requests, and value 2 is shown after neither.
    let report = check(&never_shows(remembers_order().fingerprint(careless), 2), &nodes(1));
    assert_is_careless(&report);
    let text = report.to_string();
    assert_tells(&text, &["two histories of node 0 share one, but differ on timer Request(3)"]);
    assert_tells(&text, &["after: start; timer Request(1); timer Request(2)\n     it is 0"]);
    assert_tells(&text, &["after: start; timer Request(2); timer Request(1)\n     it is 1"]);
}

#[test]
fn a_whole_fingerprint_decides_and_a_pass_says_that_it_rests_on_it() {
    let check = |value| check(&never_shows(remembers_order().fingerprint(whole), value), &nodes(1));
    assert_eq!(check(1).counterexamples().next().unwrap().steps(), 3);
    assert_tells(&check(2).to_string(), &["A pass rests on the fingerprint", "\nholds: "]);
}

#[test]
fn a_counter_that_the_fingerprint_leaves_out_is_noticed_many_inputs_later() {
    assert_is_careless(&check(&never_shows(counts_to::<40>().fingerprint(careless), 1), &nodes(1)));
}

#[test]
fn a_loop_that_only_the_fingerprint_makes_is_not_shown() {
    let verdict = |fingerprint| {
        let is_done = |node: &Node<Host<Toy>>| node.state.is_some_and(|state| **state == 1);
        let protocol = counts_to::<300>().fingerprint(fingerprint).protocol("toy");
        check(&protocol.eventually("done", Condition::each(is_done)), &nodes(1))
    };
    assert_is_careless(&verdict(careless));
    assert_eq!(verdict(whole).verdict(), Holds);
}

#[test]
fn a_state_that_only_the_fingerprint_reaches_is_not_shown() {
    // Node 0 tells at each request which came first, and node 1 shows 1 if it is told of two.
    let step = |node: &mut Cells, input: ToyInput, io: &mut ToyIo| match input {
        Input::Request(request) => {
            node.hidden = if node.hidden == 0 { request } else { node.hidden };
            io.send(1, Wire::new([node.hidden as u8], "first"));
        }
        Input::Message(_, wire) => {
            node.hidden |= 4 << wire.bytes()[0];
            node.shown = u32::from(node.hidden.count_ones() > 1);
        }
        Input::Timer(_) => {}
    };
    let check = |fingerprint| {
        let adapter = toy(step).requests_at(0, [1, 2, 3]).fingerprint(fingerprint);
        let system = never_shows(adapter, 1).system(&nodes(2)).unwrap();
        system.check(&Options { until: Until::FirstViolation, ..Options::default() })
    };
    assert_eq!(check(whole).verdict(), Holds);
    assert_is_careless(&check(|node, _| Some((node.hidden / 4).to_string())));
}

#[test]
fn states_of_different_nodes_never_merge() {
    let start = |node: &mut Cells, _, io: &mut ToyIo| node.hidden = io.id() as u32;
    let toy = starting(start, |node, _, _| node.shown = node.hidden);
    let report = check(&never_shows(toy.requests([0]).fingerprint(careless), 2), &nodes(3));
    assert_tells(&report.to_string(), &["node 2's timer Request(0) fires; is now 2", "violated:"]);
}

#[test]
fn with_no_fingerprint_a_check_is_bounded_and_says_so() {
    let report = check(&never_shows(counts_to::<7>(), 1), &nodes(1));
    assert_tells(&report.to_string(), &["followed for at most 6 inputs", "holds (bounded)"]);
    assert_eq!(check(&never_shows(counts_to::<7>().depth(7), 1), &nodes(1)).verdict(), Violated);
    let bounded_twice = never_shows(counts_to::<7>(), 1).bounded(|_| true);
    assert_eq!(check(&bounded_twice, &nodes(1)).verdict(), Holds);
}

#[test]
fn a_machine_that_does_not_replay_alike_gets_no_verdict() {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let toy = toy(|node, _, _| node.shown = CALLS.fetch_add(1, Ordering::Relaxed)).requests([0]);
    let report = check(&never_shows(toy, u32::MAX), &nodes(1));
    assert!(matches!(report.limit, Some(Limit::Impure(_))), "{report}");
}

#[test]
fn a_node_restarts_from_what_it_saved_and_forgets_the_rest() {
    let start =
        |node: &mut Cells, saved: Option<u32>, _: &mut ToyIo| node.shown = saved.unwrap_or(0);
    let step = |node: &mut Cells, _, io: &mut ToyIo| {
        node.hidden += 1;
        node.shown += 10 * node.hidden;
        io.save(node.shown + 1);
    };
    let restart = Scenario { crashes: 1, recoveries: 1, ..nodes(1) };
    let verdict = |value, scenario| {
        check(&never_shows(starting(start, step).requests([0]), value), scenario).verdict()
    };
    let calm = nodes(1);
    assert_eq!([verdict(21, &calm), verdict(21, &restart)], [Holds, Violated]);
    assert_eq!(verdict(31, &restart), Holds);
}

#[test]
fn a_request_comes_as_often_as_it_is_listed_and_only_where() {
    let counts = || toy(|node, _, io| node.shown += 1 + 10 * io.id() as u32);
    let verdict = |adapter, value| check(&never_shows(adapter, value), &nodes(2)).verdict();
    assert_eq!([2, 3].map(|value| verdict(counts().requests([0, 0]), value)), [Violated, Holds]);
    assert_eq!(
        [11, 1].map(|value| verdict(counts().requests_at(1, [0]), value)),
        [Violated, Holds]
    );

    let refusal =
        |adapter, scenario| never_shows(adapter, 0).system(&scenario).err().unwrap().to_string();
    assert_tells(&refusal(counts().requests_at(2, [0]), nodes(2)), &["a request is for node 2"]);
    let timed = Scenario { timeout: Some(ms(5)), ..nodes(2) };
    assert_tells(&refusal(counts().requests([0]), timed), &["timeout would also time"]);
}

#[test]
fn liveness_cannot_count_on_a_request() {
    let is_asked = |node: &Node<Host<Toy>>| node.state.is_some_and(|state| **state == 1);
    let asked = || toy(|node, _, _| node.shown = 1).requests([0]);
    for adapter in [asked(), asked().timeouts(|_| Timeout::Quiet)] {
        let protocol = adapter.protocol("toy").eventually("asked", Condition::each(is_asked));
        for max_delay in [None, Some(ms(10))] {
            assert_eq!(check(&protocol, &Scenario { max_delay, ..nodes(1) }).verdict(), Violated);
        }
    }
}

#[test]
fn a_request_can_come_long_after_any_delay() {
    let step = |node: &mut Cells, input: ToyInput, _: &mut ToyIo| match input {
        Input::Request(_) => node.shown = node.hidden,
        _ => node.hidden = 9.min(node.hidden + 1),
    };
    let protocol = never_shows(toy(step).requests([0]).ticks(0, ms(100)).fingerprint(whole), 9);
    assert_eq!(
        check(&protocol, &Scenario { max_delay: Some(ms(1)), ..nodes(1) }).verdict(),
        Violated
    );
}

#[test]
fn a_machine_reads_a_clock_that_its_ticks_move() {
    // Each node greets the other at every tick, and shows 1 after 300 ms of silence.
    let step = |node: &mut Cells, input: ToyInput, io: &mut ToyIo| {
        let now = io.now().as_millis() as u32;
        match input {
            Input::Message(..) => node.hidden = now,
            _ => io.send(1 - io.id(), Wire::new([], "hello")),
        }
        node.shown = u32::from(now - node.hidden >= 300);
    };
    let silence =
        |node: &Cells, now: Duration| Some((now.as_millis() as u32 - node.hidden).to_string());
    let check = |delay| {
        let protocol = never_shows(toy(step).ticks(0, ms(100)).fingerprint(silence), 1);
        check(&protocol, &Scenario { max_delay: Some(ms(delay)), ..nodes(2) })
    };
    assert_tells(&check(50).to_string(), &["moves only at its ticks, by 100 ms", "\nholds: "]);
    assert_tells(&check(200).to_string(), &["at 300 ms node", "violated:"]);

    let stopped = crate::check(&never_shows(toy(step).requests([0]), 1), &nodes(2));
    assert_tells(&stopped.to_string(), &["no-panic", "a machine that reads the clock needs ticks"]);
}

#[test]
fn a_timer_that_is_cancelled_does_not_fire() {
    let start = |_: &mut Cells, _, io: &mut ToyIo| {
        io.set_timer(1, ms(10)..ms(10));
        io.set_timer(2, ms(20)..ms(20));
    };
    let step = |node: &mut Cells, input: ToyInput, io: &mut ToyIo| {
        node.shown = if let Input::Timer(timer) = input { timer.into() } else { 0 };
        io.cancel_timer(2);
    };
    let verdict = |value| check(&never_shows(starting(start, step), value), &nodes(1)).verdict();
    assert_eq!([verdict(1), verdict(2)], [Violated, Holds]);
}

#[test]
fn equal_timers_that_are_scheduled_each_fire_once() {
    let start = |_: &mut Cells, _, io: &mut ToyIo| {
        [10, 20].into_iter().for_each(|after| io.schedule(1, ms(after)..ms(after)));
        io.cancel_timer(1);
    };
    let step = |node: &mut Cells, _, io: &mut ToyIo| {
        node.shown += 1;
        if node.shown == 1 {
            io.schedule(1, ms(20)..ms(20));
        }
    };
    let check = |value| check(&never_shows(starting(start, step), value), &nodes(1));
    assert_tells(&check(3).to_string(), &["at 10 ms", "at 20 ms", "at 30 ms", "violated:"]);
    assert_eq!(check(4).verdict(), Holds);
}

#[test]
fn random_runs_find_a_loop_that_lies_past_any_complete_search() {
    // Every order of the ticks is a history of its own, until a node has had sixty.
    let start =
        |_: &mut Cells, _, io: &mut ToyIo| (0..4).for_each(|it| io.set_timer(it, ms(1)..ms(9)));
    let step = |node: &mut Cells, input: ToyInput, io: &mut ToyIo| match input {
        Input::Timer(timer) if node.shown < 60 => {
            node.shown += 1;
            io.set_timer(timer, ms(1)..ms(9));
        }
        Input::Timer(0) | Input::Message(..) => io.send(0, Wire::new([], "echo")),
        _ => {}
    };
    let adapter = starting(start, step).fingerprint(|node, _| (node.shown == 60).then(String::new));
    let system = adapter.protocol("toy").terminates().system(&nodes(1)).unwrap();
    let report = system.check(&Options { time_limit: Some(ms(60_000)), ..Options::default() });
    assert_tells(
        &report.to_string(),
        &["is now 60", "the loop starts here", "receives echo from 0"],
    );
}

/// For each state and input, the next state, and perhaps a message to the next node. Inputs 0 and 1
/// are messages, and 2 is a timer that fires once in each life. A node saves each even state.
#[derive(Clone, Debug)]
struct Table(Vec<[(u8, Option<u8>); 3]>);

impl Table {
    fn row(&self, state: u8, input: u8) -> (u8, Option<u8>) {
        self.0[usize::from(state)][usize::from(input)]
    }

    fn adapter(self) -> Adapter<impl Machine<Node = u8, View = bool>> {
        let start = |saved: Option<u8>, io: &mut Io<_, (), u8>| {
            io.set_timer((), ms(10)..ms(20));
            saved.unwrap_or(0)
        };
        let step = move |node: &mut u8, input: Input<Printed<u8>>, io: &mut Io<_, (), u8>| {
            let (next, sent) =
                self.row(*node, if let Input::Message(_, it) = input { it.0 } else { 2 });
            *node = next;
            sent.into_iter().for_each(|message| io.send((io.id() + 1) % 2, Printed(message)));
            Some(next).filter(|it| it % 2 == 0).into_iter().for_each(|state| io.save(state));
        };
        Adapter::new(start, step, |&node| node == 4)
    }
}

/// The simple twin.
impl Actor for Table {
    type Msg = u8;
    type State = u8;
    type Timer = ();
    type Random = ();
    type Storage = u8;

    fn on_start(&self, _: Id, saved: &Option<u8>, o: &mut Out<Self>) -> u8 {
        o.set_timer((), ms(10)..ms(20));
        saved.unwrap_or(0)
    }

    fn on_msg(&self, id: Id, state: &mut Cow<u8>, _: Id, input: u8, o: &mut Out<Self>) {
        let (next, sent) = self.row(**state, input);
        *state = Cow::Owned(next);
        if let Some(message) = sent {
            o.send(Id::from(1 - usize::from(id)), message);
        }
        if next % 2 == 0 {
            o.save(next);
        }
    }

    fn on_timeout(&self, id: Id, state: &mut Cow<u8>, _: &(), o: &mut Out<Self>) {
        self.on_msg(id, state, id, 2, o);
    }
}

fn count<A: hustings::Checkable>(
    protocol: Protocol<A>,
    is_last: fn(&A::State) -> bool,
    scenario: &Scenario,
) -> Report {
    let protocol = protocol
        .always("never", Condition::each(move |node| !node.state.is_some_and(is_last)))
        .terminates();
    let options = Options { until: Until::Counted, ..Options::default() };
    protocol.system(scenario).unwrap().check(&options)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_machine_has_the_verdicts_of_the_same_actor_or_none(
        rows in prop::collection::vec(prop::array::uniform3((0..5_u8, prop::option::weighted(0.7, 0..2_u8))), 5),
        (crashes, losses) in (0..2_u32, 0..2_u32),
    ) {
        let (table, scenario) = (Table(rows), Scenario { crashes, recoveries: crashes, losses, ..nodes(2) });
        let actor = table.clone();
        let twin = count(Protocol::new("twin", move |_, _| actor.clone()), |&state| state == 4, &scenario);
        let adapter = || table.clone().adapter();
        let count = |adapter: Adapter<_>| count(adapter.protocol("table"), |state: &State<_>| **state, &scenario);
        let verdicts = |report: &Report| Vec::from_iter(report.properties.iter().map(|it| it.verdict));

        for adapter in [adapter(), adapter().cloning()] {
            let report = count(adapter.fingerprint(|node, _| Some(node.to_string())));
            prop_assert_eq!((verdicts(&report), &report.states), (verdicts(&twin), &twin.states));
        }
        let careless = adapter().fingerprint(|node, _| Some((node / 2).to_string()));
        for report in [count(careless), count(adapter().depth(4))] {
            for (ours, theirs) in verdicts(&report).into_iter().zip(verdicts(&twin)) {
                let is_excused = ours == Inconclusive || (ours == Holds && report.is_bounded);
                prop_assert!(ours == theirs || is_excused, "{}\n{}", report, twin);
            }
        }
    }
}
