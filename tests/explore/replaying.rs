//! `hustings replay`.

use crate::{Desk, ENDLESS_RING, FORMAT_1, Outcome, TWO_COORDINATORS};
use serde_json::{Value, json};

fn replay(desk: &Desk, saved: &str, edit: impl FnOnce(&mut Value)) -> Outcome {
    let mut saved = saved.parse().unwrap();
    edit(&mut saved);
    desk.write("edited.json", saved.to_string());
    desk.run("replay edited.json")
}

#[test]
fn a_trace_in_format_1_opens() {
    replay(&Desk::hustings(), FORMAT_1, |_| ()).is(1, "still violated: one-coordinator, at step 9");
}

#[test]
fn each_kind_of_ending_replays_to_the_same_file() {
    let desk = Desk::hustings();
    let end_state = format!("{TWO_COORDINATORS} --property converges");
    for (model, kind) in
        [(TWO_COORDINATORS, "state"), (&end_state, "end-state"), (ENDLESS_RING, "loop")]
    {
        let saved = desk.save(model, "bug.json");
        assert_eq!(saved.parse::<Value>().unwrap()["ending"]["kind"], kind);
        desk.run("replay bug.json --save-trace again.json").is(1, "still violated");
        assert_eq!(desk.read("again.json"), saved);
    }
}

#[test]
fn a_loop_replays_although_a_step_that_only_the_clocks_notice_could_fall_inside_it() {
    let desk = Desk::hustings();
    let restart = "ring-textbook --nodes 2 --crashes 1 --recoveries 1";
    desk.save(&format!("{restart} --max-delay 100ms --property terminates"), "bug.json");
    desk.run("replay bug.json").is(1, "still violated");
}

#[test]
fn changed_code_is_told_apart_from_the_bug() {
    let desk = Desk::specimens();
    let saved = desk.save("startled --nodes 2", "bug.json");
    let on = |version: &str| replay(&desk, &saved, |saved| saved["protocol"] = version.into());
    on("startled").is(1, "still violated");
    on("deaf").is(0, "no longer occurs");
    on("silent").is(3, "departs at step 1 of 1");
    on("panicking").is(1, "a handler now panics, at step 1");
}

#[test]
fn steps_that_read_the_same_are_all_tried() {
    let desk = Desk::specimens();
    for property in ["<b>calm</b>", "unwhispered"] {
        desk.save(&format!("twins --network unordered --property {property}"), "bug.json");
        desk.run("replay bug.json").is(1, "still violated");
    }
}

#[test]
fn a_timeout_is_taken_on_whatever_grounds_it_has_today() {
    replay(&Desk::hustings(), FORMAT_1, |saved| saved["steps"][3]["firing"] = "early".into())
        .is(1, "still violated");
}

#[test]
fn a_departure_names_the_step_and_what_can_happen_instead() {
    replay(&Desk::hustings(), FORMAT_1, |saved| saved["steps"][6]["message"] = "Vote".into())
        .is(3, "departs at step 7 of 9: \"node 1 receives Vote from 0\"")
        .is(3, "\n  node 1 receives Election from 0\n");
}

#[test]
fn a_liveness_run_that_is_cut_short_decides_nothing() {
    let desk = Desk::hustings();
    let saved = desk.save(&format!("{TWO_COORDINATORS} --property converges"), "bug.json");
    replay(&desk, &saved, |saved| saved["steps"].as_array_mut().unwrap().truncate(2))
        .is(3, "converges is still unmet");
}

#[test]
fn a_property_that_the_protocol_does_not_promise_is_still_judged() {
    replay(&Desk::hustings(), FORMAT_1, |saved| saved["property"] = "agreement".into())
        .is(1, "still violated: agreement");
}

#[test]
fn a_trace_that_cannot_be_used_gets_its_cause() {
    let desk = Desk::hustings();
    for (pointer, value, cause) in [
        ("/format", json!(2), "format 2, and this release reads up to format 1"),
        ("/format", json!(null), "names no `format`"),
        ("/protocol", json!("bulky"), "unknown protocol `bulky`"),
        ("/property", json!("fairness"), "unknown property `fairness`"),
        ("/scenario/nodes", json!(1001), "the checker takes at most 1000"),
        ("/steps/2/node", json!(7), "step 3 names node 7, but there are 3 nodes"),
        ("/steps/2/event", json!("explode"), "unknown variant `explode`"),
        ("/ending", json!({"kind": "loop", "from": 9}), "its loop starts after step 9"),
    ] {
        replay(&desk, FORMAT_1, |saved| *saved.pointer_mut(pointer).unwrap() = value).is(2, cause);
    }
    desk.write("short.json", &FORMAT_1[..300]);
    desk.run("replay short.json").is(2, "short.json: this is damaged");
    desk.run("replay absent.json").is(2, "absent.json");
}

#[test]
fn a_trace_that_windows_has_saved_opens() {
    let desk = Desk::hustings();
    let text = format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n"));
    desk.write("8.json", &text);
    desk.write("16.json", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    desk.run("replay 8.json").is(1, "still violated");
    desk.run("replay 16.json").is(1, "still violated");
}
