//! The glue and the scenarios of the folder above, on the versions that fixed the bugs.

#[path = "../src/noraft.rs"]
mod noraft;
#[path = "../src/omnipaxos.rs"]
mod omnipaxos;
#[path = "../src/replica.rs"]
mod replica;

use hustings::{Checkable, Options, Protocol, Scenario, Timeout, Verdict};

fn assert_holds<A: Checkable>(protocol: Protocol<A>, partitions: u32) {
    let scenario = Scenario { partitions, ..Scenario::default() };
    let report = protocol.system(&scenario).unwrap().check(&Options::default());
    println!("{report}");
    assert_eq!(report.verdict(), Verdict::Holds);
}

#[test]
fn noraft_commits_agree() {
    let protocol = noraft::adapter().timeouts(|_| Timeout::Quiet).protocol("noraft");
    assert_holds(replica::promises(protocol, 3), 1);
}

#[test]
#[ignore = "slow"]
fn they_agree_with_a_proposal_or_a_second_partition() {
    let quiet = || noraft::adapter().timeouts(|_| Timeout::Quiet);
    assert_holds(replica::promises(quiet().requests_at(0, [()]).protocol("noraft"), 3), 1);
    assert_holds(replica::promises(quiet().protocol("noraft"), 3), 2);
}

#[test]
fn the_decided_index_of_omnipaxos_stays() {
    assert_holds(omnipaxos::protocol(0, 6), 0);
}

#[test]
#[ignore = "slow"]
fn it_stays_whichever_node_appends() {
    (1..3).for_each(|client| assert_holds(omnipaxos::protocol(client, 6), 0));
}
