//! What the pictures show.

use crate::{Desk, ENDLESS_RING, FORMAT_1, tips};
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
    let groups =
        |class| document.descendants().filter(move |it| it.attribute("class") == Some(class));
    let centre = |node: Node| {
        let circle = node.children().find(|it| it.has_tag_name("circle")).unwrap();
        ["cx", "cy"].map(|name| circle.attribute(name).unwrap().parse::<f64>().unwrap())
    };
    let outline = |class| -> Vec<f64> {
        let path =
            groups(class).next().unwrap().children().filter_map(|it| it.attribute("d")).next_back();
        path.unwrap().split(['M', 'L', 'Z', ' ']).filter_map(|it| it.parse().ok()).collect()
    };
    let (bar, diamond) = (outline("scale"), outline("estimate"));
    let units: f64 = tips(&svg, "scale")[0].rsplit(' ').next().unwrap().parse().unwrap();
    let scale = (bar[4] - bar[2]) / units;
    let spots: Vec<_> = groups("node").map(centre).chain([[diamond[2], diamond[1]]]).collect();
    let places = [[0.0, 0.0], [40.0, 0.0], [0.0, 30.0], [20.0, 10.0], [26.0, 18.0]];
    assert_eq!(spots.len(), places.len());
    for ([x, y], [east, north]) in spots.iter().zip(places) {
        let read = [(x - spots[0][0]) / scale, (spots[0][1] - y) / scale];
        assert!((read[0] - east).hypot(read[1] - north) < 0.2, "{read:?} for {east}, {north}");
    }
}
