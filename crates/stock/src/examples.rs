//! Each module is one example as it is packaged, and then its properties in our terms.

use crate::Race;
use hustings::{Checkable, Condition, Monitor, Protocol, Scenario};
use stateright::actor::register::RegisterMsg;
use stateright::actor::{ActorModel, Network};
use stateright::semantics::{register::Register, LinearizabilityTester};
use stateright::Model;
use std::fmt::Debug;
use std::hash::Hash;
use std::sync::Mutex;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    Ordered,
    Unordered,
    Duplicating,
}

impl Wire {
    fn stock<M: Eq + Hash>(self) -> Network<M> {
        match self {
            Self::Ordered => Network::new_ordered([]),
            Self::Unordered => Network::new_unordered_nonduplicating([]),
            Self::Duplicating => Network::new_unordered_duplicating([]),
        }
    }

    fn ours(self, nodes: usize) -> Scenario {
        let network = if self == Self::Ordered {
            hustings::Network::Fifo
        } else {
            hustings::Network::Unordered
        };
        let duplications = if self == Self::Duplicating { Scenario::UNLIMITED } else { 0 };
        Scenario { nodes, network, duplications, ..Scenario::default() }
    }
}

/// The actors of `model`, for one system.
fn protocol<A: Checkable<Msg: Ord, Timer: Ord>, C, H: Clone + Debug + Hash>(
    model: ActorModel<A, C, H>,
) -> Protocol<A> {
    let actors = Mutex::new(model.actors);
    Protocol::configured("example", move |_| Ok(std::mem::take(&mut actors.lock().unwrap())))
}

fn register<A, I>(protocol: Protocol<A>, wire: Wire) -> Protocol<A>
where
    A: Checkable<Msg = RegisterMsg<u64, char, I>>,
{
    let history = Monitor::new(LinearizabilityTester::new(Register(char::default())))
        .on_send(|history, envelope| RegisterMsg::record_invocations(&(), history, envelope))
        .on_receive(|history, envelope| RegisterMsg::record_returns(&(), history, envelope))
        .only(|envelope| !matches!(envelope.msg, RegisterMsg::Internal(_)));
    // Only on an ordered network does stateright deliver, and so record, a message that is ignored.
    let history = match wire {
        Wire::Ordered => history
            .on_ignore(|history, envelope| RegisterMsg::record_returns(&(), history, envelope)),
        _ => history,
    };
    let is_chosen = Condition::<A>::in_flight(
        |it| matches!(*it.msg, RegisterMsg::GetOk(_, value) if value != char::default()),
    );
    protocol
        .always("linearizable", history.holds(|history| history.serialized_history().is_some()))
        .sometimes("value chosen", is_chosen)
}

macro_rules! example {
    ($module:ident, $file:literal, $($ours:item)+) => {
        #[allow(dead_code, clippy::all, reason = "the example is not ours")]
        pub mod $module {
            include!(concat!(env!("OUT_DIR"), "/", $file));
            #[allow(unused_imports)]
            use super::{protocol, register, Condition, Model as _, Race, Scenario, Wire};
            $($ours)+
        }
    };
}

macro_rules! register_example {
    ($module:ident, $file:literal, $config:ident) => {
        example! { $module, $file,
            pub fn race(client_count: usize, server_count: usize, wire: Wire) {
                let model = || $config { client_count, server_count, network: wire.stock() }.into_model();
                let name = &format!("{}: {client_count} clients, {server_count} servers, {wire:?}", $file);
                let (ours, scenario) = (register(protocol(model()), wire), wire.ours(client_count + server_count));
                // There a repeated write raises the clock for ever, and can undo a later one.
                let is_endless = wire == Wire::Duplicating && $file == "linearizable-register.rs";
                let (states, missed) = if is_endless { (200_000, &["linearizable"][..]) } else { (usize::MAX, &[][..]) };
                Race { name, stock: model().checker().target_state_count(states), ours, scenario, missed }.run();
            }
        }
    };
}

register_example!(paxos, "paxos.rs", PaxosModelCfg);
register_example!(linearizable_register, "linearizable-register.rs", AbdModelCfg);
register_example!(single_copy_register, "single-copy-register.rs", SingleCopyModelCfg);

#[cfg(test)]
example! { interaction, "interaction.rs",
    // The example builds its model in `main`. Its query can overtake its increment, and is then never
    // sent again, but a duplicating network never lets stock's run end.
    pub fn race() {
        let model = || {
            let counter = Counter { initial_state: CounterState { addr: 1.into(), counter: 0 } };
            ActorModel::<choice![Client, Counter], (), ()>::new((), ())
                .actor(Choice::new(Client { threshold: 3, counter_addr: 1.into() }))
                .actor(Choice::new(counter).or())
                .property(Expectation::Eventually, "success", |_, it| it.actor_states.iter().any(state_filter_success))
        };
        let success = Condition::<choice![Client, Counter]>::any(|node| node.state.is_some_and(|it| state_filter_success(&Arc::new(it.clone()))));
        let ours = protocol(model())
            .bounded(|state| !matches!(state, choice!(1 -> it) if it.counter > 30))
            .eventually("success", success);
        let (stock, scenario) = (model().checker().target_max_depth(30).target_state_count(200_000), Wire::Duplicating.ours(2));
        Race { name: "interaction.rs", stock, ours, scenario, missed: &["success"] }.run();
    }
}

#[cfg(test)]
example! { lww_register, "lww-register.rs",
    // A node's own write replaces a newer one that it has received, and the two then differ for good.
    pub fn race() {
        let agree = Condition::<LwwActor>::views(
            |node| node.state.map(|state| state.register.clone()),
            |registers| registers.windows(2).all(|pair| pair[0] == pair[1]),
        );
        let ours = hustings::Protocol::new("lww", |_, nodes| LwwActor { peers: (0..nodes).map(Id::from).collect() })
            .bounded(|state| (999..=1001).contains(&state.local_clock) && state.maximum_used_clock <= 1002)
            .always("eventually consistent", (!Condition::network_is_empty()).or(agree));
        let (stock, scenario) = (build_checker(2).target_max_depth(8).target_state_count(200_000), Wire::Unordered.ours(2));
        Race { name: "lww-register.rs", stock, ours, scenario, missed: &["eventually consistent"] }.run();
    }
}

#[cfg(test)]
example! { timers, "timers.rs",
    pub fn race() {
        let model = || PingerModelCfg { server_count: 3, network: Wire::Unordered.stock() }.into_model();
        let ours = protocol(model()).bounded(|state| state.sent <= 6).always("true", Condition::each(|_| true));
        let (stock, scenario) = (model().checker().target_state_count(200_000), Wire::Unordered.ours(3));
        Race { name: "timers.rs", stock, ours, scenario, missed: &[] }.run();
    }
}

#[cfg(test)]
example! { raft, "raft.rs",
    pub fn race(server_count: usize) {
        let model = || RaftModelCfg { server_count, network: Wire::Unordered.stock() }.into_model();
        let term_led = |node: &hustings::Node<RaftActor>| node.state.filter(|it| it.current_role == Role::Leader).map(|it| it.current_term);
        let are_distinct = |terms: &[Option<usize>]| {
            let mut seen = HashSet::new();
            terms.iter().flatten().all(|term| seen.insert(term))
        };
        let agree = Condition::<RaftActor>::views(
            |node| node.state.map(|state| state.delivered_messages.clone()).unwrap_or_default(),
            |logs| logs.iter().all(|a| logs.iter().all(|b| a.starts_with(b) || b.starts_with(a))),
        );
        let ours = protocol(model())
            .bounded(|state| state.current_term <= 1)
            .always("Election Safety", Condition::views(term_led, are_distinct))
            .always("State Machine Safety", agree)
            .sometimes("Election Liveness", Condition::any(move |node| term_led(node).is_some()))
            .sometimes("Log Liveness", Condition::<RaftActor>::any(|node| node.state.is_some_and(|it| it.commit_length > 0)));
        let faults = (server_count as u32 - 1) / 2;
        let scenario = Scenario { crashes: faults, recoveries: faults, ..Wire::Unordered.ours(server_count) };
        // A server saves nothing, so after a restart it votes again.
        let missed = if faults > 0 { &["Election Safety", "State Machine Safety"][..] } else { &[] };
        let name = &format!("raft.rs: {server_count} servers");
        Race { name, stock: model().checker().target_max_depth(12).target_state_count(200_000), ours, scenario, missed }.run();
    }
}
