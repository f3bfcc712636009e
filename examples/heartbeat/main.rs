//! Your own protocol, with `check`, `explore` and `verify` of its own.
//!
//! ```sh
//! cargo run --release --example heartbeat -- check heartbeat --partitions 1 --cuts groups
//! cargo run --release --example heartbeat -- verify examples/heartbeat/models
//! ```

mod election;

use election::{Role, Server, Term};
use hustings::{Catalog, Condition, Node, Protocol};
use stateright::actor::Id;
use std::process::ExitCode;

/// Terms can grow for ever, so runs are followed only this far.
const LAST_TERM: Term = 2;

fn protocol(name: &str, may_vote: fn(Option<Id>) -> bool) -> Protocol<Server> {
    let term_led = |node: &Node<Server>| {
        node.state.filter(|state| state.role == Role::Leader).map(|state| state.term)
    };
    let are_distinct = |terms: &[Option<Term>]| {
        terms
            .iter()
            .flatten()
            .all(|term| terms.iter().flatten().filter(|it| *it == term).count() == 1)
    };
    Protocol::new(name, move |_, nodes| Server { nodes, may_vote })
        .bounded(|state| state.term <= LAST_TERM)
        .always("one-leader-per-term", Condition::views(term_led, are_distinct))
        .sometimes("second-term-is-led", Condition::any(move |node| term_led(node) == Some(2)))
}

fn heartbeat() -> Protocol<Server> {
    protocol("heartbeat", |voted_for| voted_for.is_none())
}

/// The mutation: a node forgets that it has voted.
fn votes_twice() -> Protocol<Server> {
    protocol("heartbeat/votes-twice", |_| true)
}

fn main() -> ExitCode {
    hustings::cli::main_with(&Catalog::default().with(heartbeat()).with(votes_twice()))
}

#[cfg(test)]
mod tests {
    use hustings::{Cuts, Scenario};

    fn partitioned() -> Scenario {
        Scenario { nodes: 3, partitions: 1, cuts: Cuts::Groups, ..Scenario::default() }
    }

    #[test]
    fn has_one_leader_per_term_under_a_partition() {
        super::heartbeat().assert_holds(&partitioned());
    }

    #[test]
    #[should_panic(expected = "A run that violates one-leader-per-term")]
    fn voting_twice_gives_a_term_two_leaders() {
        super::votes_twice().assert_holds(&partitioned());
    }
}
