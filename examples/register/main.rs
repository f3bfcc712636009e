//! A linearizable register, with stateright's own clients and tester as a monitor.
//!
//! ```sh
//! cargo run --release --example register -- check register --nodes 5 --crashes 1 --faulty 0,1,2
//! cargo run --release --example register -- check register/stale-read --nodes 5
//! ```

mod replica;

use hustings::{Catalog, Condition, Monitor, Protocol};
use replica::Replica;
use stateright::actor::Id;
use stateright::actor::register::{RegisterActor, RegisterMsg};
use stateright::semantics::LinearizabilityTester;
use stateright::semantics::register::Register;
use std::process::ExitCode;

/// The first nodes are the replicas. Each of the others writes once, and then reads.
const REPLICAS: usize = 3;

fn protocol(name: &str, reads_alone: bool) -> Protocol<RegisterActor<Replica>> {
    let history = Monitor::new(LinearizabilityTester::new(Register(char::default())))
        .on_send(|history, envelope| RegisterMsg::record_invocations(&(), history, envelope))
        .on_receive(|history, envelope| RegisterMsg::record_returns(&(), history, envelope))
        .only(|envelope| !matches!(envelope.msg, RegisterMsg::Internal(_)));
    let actor = move |id: Id, _| match usize::from(id) {
        ..REPLICAS => RegisterActor::Server(Replica { replicas: REPLICAS, reads_alone }),
        _ => RegisterActor::Client { put_count: 1, server_count: REPLICAS },
    };
    Protocol::new(name, actor)
        .always("linearizable", history.holds(|history| history.serialized_history().is_some()))
        .sometimes("read", Condition::in_flight(|it| matches!(it.msg, RegisterMsg::GetOk(..))))
}

fn register() -> Protocol<RegisterActor<Replica>> {
    protocol("register", false)
}

/// The mutation: a replica answers a read without asking the others.
fn stale_read() -> Protocol<RegisterActor<Replica>> {
    protocol("register/stale-read", true)
}

fn main() -> ExitCode {
    hustings::cli::main_with(&Catalog::default().with(register()).with(stale_read()))
}

#[cfg(test)]
mod tests {
    use hustings::Scenario;

    #[test]
    fn is_linearizable_when_a_replica_crashes() {
        let faulty = Some(vec![0, 1, 2]);
        super::register().assert_holds(&Scenario {
            nodes: 5,
            crashes: 1,
            faulty,
            ..Scenario::default()
        });
    }

    #[test]
    #[should_panic(expected = "A run that violates linearizable")]
    fn a_read_from_one_replica_can_miss_a_finished_write() {
        super::stale_read().assert_holds(&Scenario { nodes: 5, ..Scenario::default() });
    }
}
