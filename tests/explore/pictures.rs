//! What the pictures show.

use crate::geometry::{edges, groups, legible_texts, number, numbers, passes_through};
use crate::{Desk, ENDLESS_RING, FORMAT_1, LATE_ANSWER, TWO_COORDINATORS, tips};
use roxmltree::{Document, Node};
use serde_json::Value;

#[test]
fn each_message_is_drawn_to_its_fate() {
    let desk = Desk::hustings();
    desk.write("run.json", FORMAT_1);
    desk.run("replay run.json --save-trace run.svg").is(1, "violated");
    let svg = desk.read("run.svg");
    assert_eq!(tips(&svg, "step").len(), 10);
    assert_eq!(
        tips(&svg, "lost"),
        ["Election from 0 to 1 is sent in step 4 and is lost in step 6"]
    );
    assert_eq!(
        tips(&svg, "delivered"),
        ["Election from 0 to 1 is sent in step 5 and arrives in step 7"]
    );
    assert_eq!(tips(&svg, "undeliverable").len(), 2);
    let from_recovery = "Coordinator from 2 to 1 is sent in step 9 and is still in flight";
    assert!(tips(&svg, "in-flight").contains(&from_recovery.into()));
    assert_eq!(tips(&svg, "violation"), ["This run violates one-coordinator."]);
    assert!(tips(&svg, "loop").is_empty());
}

#[test]
fn a_loop_leads_back_to_its_first_step() {
    let desk = Desk::hustings();
    let saved: Value = desk.save(ENDLESS_RING, "loop.json").parse().unwrap();
    let first = saved["ending"]["from"].as_u64().unwrap() + 1;
    let svg = desk.save(ENDLESS_RING, "loop.svg");
    assert_eq!(tips(&svg, "loop"), [format!("back to step {first}, for ever")]);
}

#[test]
fn markup_stays_text_in_a_picture() {
    let svg = Desk::specimens().save("startled --nodes 2", "bug.svg");
    assert!(
        tips(&svg, "delivered")[0]
            .starts_with("<img src=x onerror=\"window.hacked=1\"></svg>&amp;")
    );
    let document = Document::parse(&svg).unwrap();
    assert!(!document.descendants().any(|node| ["img", "b"].contains(&node.tag_name().name())));
}

#[test]
fn nodes_with_places_are_on_a_map_to_scale() {
    let svg = Desk::specimens().save("survey --nodes 4", "map.svg");
    assert_eq!(tips(&svg, "link"), ["3 relies on 0", "3 relies on 1", "3 relies on 2"]);

    let document = Document::parse(&svg).unwrap();
    let outline = |class| outline(groups(&document, class)[0]);
    let (bar, diamond) = (outline("scale"), outline("estimate"));
    let units: f64 = tips(&svg, "scale")[0].rsplit(' ').next().unwrap().parse().unwrap();
    let scale = (bar[4] - bar[2]) / units;
    let spots: Vec<_> = groups(&document, "node")
        .into_iter()
        .map(centre)
        .chain([[diamond[2], diamond[1]]])
        .collect();
    let places = [[0.0, 0.0], [40.0, 0.0], [0.0, 30.0], [20.0, 10.0], [26.0, 18.0]];
    assert_eq!(spots.len(), places.len());
    for ([x, y], [east, north]) in spots.iter().zip(places) {
        let read = [(x - spots[0][0]) / scale, (spots[0][1] - y) / scale];
        assert!((read[0] - east).hypot(read[1] - north) < 0.2, "{read:?} for {east}, {north}");
    }
}

fn centre(group: Node) -> [f64; 2] {
    let circle = group.children().find(|it| it.has_tag_name("circle")).unwrap();
    ["cx", "cy"].map(|name| number(circle, name))
}

/// The coordinates of the last path in `group`.
fn outline(group: Node) -> Vec<f64> {
    numbers(group.children().filter_map(|it| it.attribute("d")).next_back().unwrap())
}

const MIRROR_IMAGE: &str = "positioning/ignores-mirror-image --nodes 4 --property accurate \
    --param landmarks=2 --param positions=[[0,0],[100,0],[40,30],[40,-30]]";

#[test]
fn a_mirror_image_is_where_the_range_circles_meet_again() {
    let svg = Desk::hustings().save(MIRROR_IMAGE, "map.svg");
    let texts = legible_texts(&svg).join(" ");
    assert!(texts.contains("2 believes it is here"), "{texts}");
    assert!(texts.contains("2 is at [40.0, 30.0], and believes it is at [40.0, -28.0]"), "{texts}");

    let document = Document::parse(&svg).unwrap();
    let (truth, diamond) =
        (groups(&document, "node")[2], outline(groups(&document, "estimate")[0]));
    let ranges = groups(&document, "range");
    assert_eq!(ranges.len(), 2);
    for range in ranges {
        let ([east, north], radius) =
            (centre(range), number(range.last_element_child().unwrap(), "r"));
        for [x, y] in [centre(truth), [diamond[2], diamond[1]]] {
            assert!(((x - east).hypot(y - north) / radius - 1.0).abs() < 0.03);
        }
    }
}

#[test]
fn a_name_is_on_no_line_but_its_own_and_over_no_other_text() {
    let (mut named, mut delivered) = (0, 0);
    for model in [
        TWO_COORDINATORS,
        ENDLESS_RING,
        LATE_ANSWER,
        MIRROR_IMAGE,
        "bully --nodes 4 --crashes 1 --recoveries 1 --property converges",
        "bully/conflict-restarts --partitions 1 --cuts pair --heals false --property terminates",
    ] {
        let svg = Desk::hustings().save(model, "run.svg");
        legible_texts(&svg);
        let document = Document::parse(&svg).unwrap();
        let lines = ["delivered", "undeliverable", "lost"].map(|it| groups(&document, it)).concat();
        let tip = |group: Node| group.first_element_child().unwrap().text().unwrap().to_owned();
        for label in groups(&document, "label") {
            let (own, text) =
                (format!("{} from ", tip(label)), edges(label.last_element_child().unwrap()));
            let under: Vec<_> =
                lines.iter().filter(|&&it| passes_through(it, text)).map(|&it| tip(it)).collect();
            assert!(under.iter().all(|it| it.starts_with(&own)), "{model}: {own} is on {under:?}");
            named += usize::from(!under.is_empty());
        }
        delivered += tips(&svg, "delivered").len();
    }
    assert!(delivered > 20 && named * 10 >= delivered * 8, "{named} of {delivered} are named");
}

#[test]
fn a_timed_run_has_each_of_its_times_on_an_axis() {
    let desk = Desk::hustings();
    let outcome = desk.run(&format!("check {LATE_ANSWER} --save-trace run.svg"));
    let told =
        outcome.stdout.lines().filter_map(|it| it.split_once(". at ")?.1.split_once(" node "));
    let mut times: Vec<_> =
        ["0 ms"].into_iter().chain(told.skip(1).map(|(time, _)| time)).collect();
    times.dedup();
    assert!(times.len() > 3);
    assert_eq!(tips(&desk.read("run.svg"), "time"), times);
}

#[test]
fn of_a_long_state_each_step_shows_what_has_changed() {
    let desk = Desk::specimens();
    let outcome = desk.run("check long-state --save-trace run.svg --save-trace run.md");
    let step = "node 0 receives Grant { term: 1 } from 1; is now Replica { is_leader: true, .. }\n";
    // In full only at the start, and for the leaders and the follower at the end.
    assert_eq!(outcome.is(1, step).stdout.matches("election_tick").count(), 3);
    let texts = legible_texts(&desk.read("run.svg"));
    // As each of two nodes takes the lead, and again at the end.
    assert_eq!(texts.iter().filter(|it| *it == "is_leader: true").count(), 4);
    assert!(texts.contains(&"The property: No two nodes lead <at once>.".into()));
    assert!(desk.read("run.md").contains("No two nodes lead \\<at once\\>."));
}
