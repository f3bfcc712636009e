//! Real processes under pauses, partitions, loss and restarts.

use crate::rig::{Fault, Ledger, Rig};
use std::time::Duration;

/// Long enough that a busy machine does not stall a node for the two beats between two terms.
const TIMEOUT: Duration = Duration::from_secs(1);

/// Each fault outlasts a timeout, and after each the nodes must all come to name the highest.
fn weather(settings: &str) -> Rig {
    let mut rig = Rig::new(settings, 3, TIMEOUT);
    for fault in [
        Fault::Pause(2),
        Fault::Isolate(2),
        Fault::Isolate(0),
        Fault::Deafen(2),
        Fault::Loss,
        Fault::Restarts(2, 5),
    ] {
        rig.inflict(fault, TIMEOUT * 5 / 2);
        rig.settle();
    }
    rig.kill(2);
    rig.settle();
    rig
}

#[test]
fn bully_lease_is_the_default_and_its_terms_of_office_never_overlap() {
    let rig = weather("");
    // The start, the end, and at least one after each of the four faults that depose node 2.
    assert!(rig.ledger.terms >= 6, "{:#?}", rig.ledger.lines);
}

#[test]
fn bully_halt_comes_back_from_every_fault() {
    assert_eq!(weather("protocol = 'bully-halt'").ledger.names, [Some(1), Some(1), None]);
}

#[test]
fn ring_comes_back_from_every_fault() {
    assert_eq!(weather("protocol = 'ring'").ledger.names, [Some(1), Some(1), None]);
}

#[test]
#[should_panic(expected = "two terms overlap")]
fn the_ledger_notices_an_overlap() {
    let mut ledger = Ledger::new(2);
    ledger.enter(1, "coordinator 1 term 1");
    ledger.enter(0, "coordinator 0 term 2");
}
