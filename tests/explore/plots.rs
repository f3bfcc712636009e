//! The plots of `simulate`, `locate` and `assign` say what their text says.

use crate::geometry::{legible_texts, numbers};
use crate::{Desk, tips};
use roxmltree::Document;

/// The table and the plot of a sweep in which the coordinator crashes.
fn sweep(line: &str) -> (String, String) {
    let desk = Desk::hustings();
    let mut command = desk.command(&format!("simulate {line} --runs 3 --plot cost.svg"));
    let output = command.arg("--fault=crash coordinator at 2s").output().unwrap();
    (String::from_utf8(output.stdout).unwrap(), desk.read("cost.svg"))
}

#[test]
fn a_sweep_draws_as_finished_only_what_has_passed() {
    let (table, svg) = sweep("ring --versus bully,fixed --sweep 5,20 --until 3s");
    let rows = table.lines().skip(1).take(6).step_by(2).map(|row| row.split_whitespace());
    let verdicts: Vec<Vec<_>> = rows.map(|row| row.take(2).collect()).collect();
    assert_eq!(verdicts, [["ring", "inconclusive"], ["bully", "passed"], ["fixed", "violated"]]);
    let mut keys = tips(&svg, "key");
    keys.retain(|key| key.starts_with("inconclusive") || key.starts_with("violated"));
    assert_eq!(
        keys,
        ["inconclusive: ring with 5 and 20 nodes", "violated: fixed with 5 and 20 nodes"]
    );
    // Two sizes of `bully`, in two panels.
    assert_eq!(svg.matches("<circle").count(), 4);
}

#[test]
fn a_blank_sweep_says_why() {
    let keys = |line| tips(&sweep(line).1, "key").join("\n");
    assert!(keys("ring --sweep 20 --max-events 3").contains("a limit ended the first run"));
    assert!(
        keys("fixed --sweep 5").contains("not drawn for fixed with 5 nodes: no election ended")
    );
}

#[test]
fn a_sample_of_fixes_has_every_node_and_status_and_counts_them_all() {
    let desk = Desk::hustings();
    desk.write("anchors.csv", "anchor,x,y\na,0,0\nb,8,0\nc,0,6\nd,8,6\n");
    let fix = |node, time, anchors: &str| -> String {
        anchors.chars().map(|anchor| format!("{node},{time},{anchor},5\n")).collect()
    };
    let walk = (0..4500).map(|time| fix("walker", time, if time == 1000 { "ab" } else { "abcd" }));
    let rows = walk.collect::<String>() + &fix("rare", 1, "abcd") + &fix("last", 1, "abcd");
    desk.write("ranges.csv", format!("node,time,anchor,range\n{rows}{}", fix("lost", 1, "a")));
    let outcome = desk.run("locate ranges.csv --anchors anchors.csv --sigma 0.1 --plot fixes.svg");
    let svg = desk.read("fixes.svg");

    let counts = tips(&svg, "key")[1..].join(", ");
    assert_eq!(counts, "4501 ok, 1 ambiguous, 1 too-few-anchors");
    assert!(outcome.stderr.contains(&counts), "{}", outcome.stderr);
    let (drawn, texts) = (tips(&svg, "fix"), legible_texts(&svg));
    assert!(
        texts[0].starts_with("4503 fixes")
            && texts[0].contains(&format!("sample of {}", drawn.len()))
    );
    assert!(drawn.len() < 2000 && svg.contains("stroke-dasharray"), "the ambiguous fix is drawn");
    for node in ["walker", "rare", "last"].map(String::from) {
        assert!(drawn.contains(&node) && texts.contains(&node), "{node}");
    }
}

#[test]
fn super_peers_in_a_crowd_are_all_named() {
    let desk = Desk::hustings();
    let crowd =
        (0..60).map(|node| format!("host-{node},{},{}\n", 500 + node % 8 * 4, node / 8 * 4));
    desk.write(
        "nodes.csv",
        format!("node,x,y\nwest,0,0\neast,1000,0\n{}", String::from_iter(crowd)),
    );
    desk.run("assign nodes.csv --count 14 --capacity 5 --svg map.svg").is(0, "host-0");
    let svg = desk.read("map.svg");
    let (heads, texts) = (tips(&svg, "super-peer"), legible_texts(&svg));
    assert_eq!(heads.len(), 14);
    assert!(heads.iter().all(|head| texts.contains(head)), "{texts:?}");
}

#[test]
fn no_link_goes_the_long_way_round_the_globe() {
    let desk = Desk::hustings();
    let ring = (0..35).map(|node| format!("n{node},0,{}\n", node * 10 - 175));
    desk.write("nodes.csv", format!("node,lat,lon\n{}", String::from_iter(ring)));
    desk.write(
        "plan.csv",
        (0..35).fold("node,super_peer\n".into(), |plan: String, it| plan + &format!("n{it},n0\n")),
    );
    desk.run("assign nodes.csv --count 1 --capacity 40 --previous plan.csv --move-cost 1e9 --svg map.svg").is(0, "n34,n0");
    let svg = desk.read("map.svg");
    let document = Document::parse(&svg).unwrap();
    let links = document.descendants().filter(|it| it.has_attribute("stroke-opacity"));
    let ends: Vec<_> = links.flat_map(|it| numbers(it.attribute("d").unwrap())).collect();
    assert!(ends.len() / 4 > 35, "some links leave by one side and enter by the other");
    // The globe is 800 wide.
    assert!(ends.chunks(4).all(|line| (line[2] - line[0]).abs() <= 400.5));
}
