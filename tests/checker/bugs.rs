//! Each real bug's counterexample shows that bug, and not some other weakness.

use crate::{assert_tells, hustings};

/// Each file, the properties that its bug is about, and the story of their counterexamples.
const STORIES: [(&str, &str, &[&str]); 10] = [
    ("both-ends-lead", "one-coordinator", &["separates 1 from 2", "nodes 1 and 2 are coordinator"]),
    (
        "stale-announcement",
        "newest-announcement agreement",
        &[
            "violates newest-announcement",
            "node 2 crashes",
            "0 receives Coordinator(epoch 2) from 1",
            "0 receives Coordinator(epoch 1) from 2",
        ],
    ),
    (
        "no-election-after-healing",
        "converges",
        &["heals", "Nothing more has to happen, and nodes 0 and 1 are coordinator"],
    ),
    (
        "slow-answer",
        "one-coordinator",
        &["node 0 times out waiting for 1 (too early)", "nodes 0 and 1 are coordinator"],
    ),
    (
        "conflict-restarts",
        "terminates",
        &[
            "separates 1 from 2",
            "the loop starts here",
            "receives Coordinator",
            "sends Election to 1 and 2",
        ],
    ),
    (
        "never-stands",
        "converges",
        &[
            "the loop starts here",
            "sends Answer to 0",
            "node 0 times out waiting for 1; sends Election",
        ],
    ),
    (
        "both-yield",
        "converges",
        &["heals", "Nothing more has to happen, and node 0 is following 1, node 1 is following 0"],
    ),
    (
        "volatile-epochs",
        "converges",
        &[
            "node 1 recovers; sends Coordinator(epoch 1)",
            "node 0 receives Coordinator(epoch 1) from 1\n",
            "epoch 2",
        ],
    ),
    (
        "no-timer",
        "converges",
        &["node 0 crashes", "Nothing more has to happen, and node 0 is down, node 1 is halting 0"],
    ),
    (
        "no-incarnations",
        "converges",
        &["node 0 crashes", "node 0 recovers", "Nothing more has to happen", "node 1 is halting 0"],
    ),
];

#[test]
fn each_counterexample_tells_its_bug() {
    for (name, properties, story) in STORIES {
        let properties = properties.replace(' ', " --property ");
        let run = hustings(&format!("check models/bugs/{name}.toml --property {properties}"));
        assert_eq!(run.code, 1, "{name}: {}", run.err);
        assert_tells(&run.out, story);
    }
}

#[test]
fn the_same_faults_do_no_such_harm_without_the_changed_rule() {
    for line in [
        "bully --partitions 1 --cuts pair --heals false --property terminates",
        "bully --nodes 2 --start cold --property converges",
        "bully --nodes 2 --crashes 1 --recoveries 1 --property converges",
        "bully-halt --nodes 2 --start cold --crashes 1 --recoveries 1 --property converges",
    ] {
        assert_eq!(hustings(&format!("check {line}")).code, 0, "{line}");
    }
}
