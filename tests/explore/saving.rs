//! `check --save-trace` and `check --save-graph`.

use crate::{Desk, ENDLESS_RING, TWO_COORDINATORS};
use serde_json::Value;

#[test]
fn a_json_trace_carries_its_format_and_scenario() {
    let saved: Value = Desk::hustings().save(TWO_COORDINATORS, "bug.JSON").parse().unwrap();
    assert_eq!(saved["format"], 1);
    assert_eq!(saved["protocol"], "bully");
    assert_eq!(saved["property"], "one-coordinator");
    assert_eq!(saved["scenario"]["recoveries"], 1);
    assert_eq!(saved["steps"][0]["event"], "crash");
}

#[test]
fn without_a_violation_the_file_is_left_alone() {
    let desk = Desk::hustings();
    desk.write("bug.json", "earlier");
    let outcome = desk.run("check bully --crashes 1 --save-trace bug.json");
    assert!(outcome.is(0, "holds").stderr.contains("bug.json was not written"));
    assert_eq!(desk.read("bug.json"), "earlier");
}

#[test]
fn a_file_that_cannot_be_saved_is_an_error() {
    let check =
        |name| Desk::hustings().run(&format!("check {TWO_COORDINATORS} --save-trace {name}"));
    assert_eq!(check("bug.png").is(2, "must end in .json, .svg or .md").stdout, "");
    check("bug.dot").is(2, "--save-graph");
    let outcome = check("missing/bug.svg");
    assert!(outcome.is(2, "cannot write missing/bug.svg").stdout.contains("node 2 recovers"));
}

#[test]
fn markdown_puts_the_repeating_steps_in_a_mermaid_loop() {
    let markdown = Desk::hustings().save(ENDLESS_RING, "loop.md");
    let (_, diagram) = markdown.split_once("```mermaid\nsequenceDiagram\n").unwrap();
    let (before, rest) = diagram.split_once("    loop for ever\n").unwrap();
    let (inside, _) = rest.split_once("    end\n").unwrap();
    assert_eq!(before.matches("crashes").count(), 2);
    assert!(inside.contains("->>") && inside.contains("Election") && !inside.contains("crashes"));
}

#[test]
fn markup_stays_text_in_markdown() {
    let markdown = Desk::specimens().save("startled --nodes 2", "bug.md");
    assert!(markdown.contains("#60;img src#61;x") && markdown.contains("\\<img src\\=x"));
    assert_eq!(markdown.matches('<').count(), markdown.matches("\\<").count());
    assert!(!markdown.contains(" %%") && !markdown.contains('\u{1}'));
}

#[test]
fn the_graph_has_every_state_and_marks_the_violating_ones() {
    let desk = Desk::hustings();
    let outcome = desk.run(&format!("check {TWO_COORDINATORS} --json --save-graph all.dot"));
    let report: Value = outcome.stdout.parse().unwrap();
    let graph = desk.read("all.dot");
    let states: Vec<_> = graph.lines().filter(|line| line.contains("shape = box")).collect();
    assert_eq!(report["states"], states.len().to_string());
    assert!(states[0].contains("peripheries = 2") && graph.contains("\"node 2 crashes\""));
    let has_two = |state: &str| state.matches(": coordinator").count() > 1;
    assert!(states.iter().any(|state| has_two(state)));
    for state in states {
        assert_eq!(state.contains("violates one-coordinator"), has_two(state), "{state}");
    }
}

#[test]
fn a_long_label_is_kept_whole_in_lines_that_graphviz_accepts() {
    let desk = Desk::specimens();
    desk.run("check wordy --nodes 1 --save-graph all.dot");
    let graph = desk.read("all.dot");
    let start = graph.lines().find(|line| line.contains("peripheries = 2")).unwrap();
    assert_eq!(start.matches("&amp;").count(), 20_000);
    assert!(graph.split("\\l").all(|line| line.len() < 1_000));
}

#[test]
fn the_graph_of_a_large_model_is_refused() {
    let desk = Desk::specimens();
    desk.run("check endless --save-graph all.dot").is(2, "more than 10000 states");
    assert!(!desk.path("all.dot").exists());
}
