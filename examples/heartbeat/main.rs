//! Your own protocol, with `check`, `explore` and `verify` of its own.
//!
//! ```sh
//! cargo run --release --example heartbeat -- check heartbeat --partitions 1 --max-delay 50ms
//! cargo run --release --example heartbeat -- verify examples/heartbeat/models
//! ```

mod election;

use election::{Role, Server, State, Term};
use hustings::{Catalog, Protocol};
use stateright::actor::Id;
use std::process::ExitCode;

/// Terms can grow for ever, so runs are followed only this far.
const LAST_TERM: Term = 2;

fn protocol(name: &str, may_vote: fn(Option<Id>) -> bool) -> Protocol<Server> {
    let leader = |id, state: &State| match state.role {
        Role::Leader => Some(id),
        Role::Follower(leader) => leader,
        Role::Candidate(_) => None,
    };
    Protocol::new(name, move |_, nodes| Server { nodes, may_vote })
        .bounded(|state| state.term <= LAST_TERM)
        .recovering_within(|state| state.term <= LAST_TERM + 1)
        .election_by_term(|state| state.term, leader)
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
        let properties = vec!["one-leader-per-term".into()];
        Scenario { nodes: 3, partitions: 1, cuts: Cuts::Groups, properties, ..Scenario::default() }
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
