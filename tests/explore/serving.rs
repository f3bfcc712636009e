//! `hustings explore`, as its page sees it.

use crate::geometry::{groups, legible_texts};
use crate::{Desk, ENDLESS_RING, FORMAT_1, TWO_COORDINATORS, tips};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};

struct Server {
    child: Child,
    printed: String,
    home: String,
}

impl Server {
    fn start(desk: &Desk, model: &str) -> Self {
        let mut command = desk.command(&format!("explore {model} --listen 0"));
        let child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut server = Self { child, printed: String::new(), home: String::new() };
        let mut stdout = BufReader::new(server.child.stdout.take().unwrap());
        while !server.printed.contains("Exploring at") {
            assert!(stdout.read_line(&mut server.printed).unwrap() > 0, "{}", server.printed);
        }
        let home =
            server.printed.split_whitespace().rfind(|word| word.starts_with("http://127.0.0.1:"));
        server.home = home.unwrap().into();
        server
    }

    fn get(&self, path: &str) -> (u16, String) {
        let response = minreq::get(format!("{}{path}", self.home)).with_timeout(60).send().unwrap();
        (response.status_code, response.as_str().unwrap().into())
    }

    #[track_caller]
    fn json(&self, path: &str) -> Value {
        let (status, body) = self.get(path);
        assert_eq!(status, 200, "{body}");
        body.parse().unwrap()
    }

    fn entry(&self, name: &str) -> Value {
        let overview = self.json(".overview");
        overview["entries"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["name"] == name)
            .unwrap()
            .clone()
    }

    /// The path and query of the printed link for `name`.
    fn run(&self, name: &str) -> String {
        let link = self.entry(name)["link"].as_str().unwrap().to_owned();
        assert!(self.printed.contains(&format!("{}{link}\n", self.home)), "{}", self.printed);
        link.split_once("#/steps").unwrap().1.into()
    }

    /// The step that is `offset` before the end of that run.
    fn view(&self, name: &str, offset: usize) -> Value {
        self.json(&format!(".view{}&offset={offset}", self.run(name)))
    }

    fn choices(&self, path: &str) -> Vec<String> {
        let steps = self.json(&format!(".states{path}"));
        steps.as_array().unwrap().iter().map(|it| it["action"].as_str().unwrap().into()).collect()
    }

    /// The path that takes, from the start, the first choice with each of these words.
    fn walk(&self, choices: &[&str]) -> String {
        choices.iter().fold("/0".into(), |path, words| {
            let choice = self.choices(&path).iter().position(|it| it.contains(words));
            format!("{path}/{}", choice.unwrap())
        })
    }

    /// The view at the end of the run that goes on from `path` as `how` says.
    fn onward(&self, how: &str, path: &str) -> Value {
        let answer = self.json(&format!(".{how}{path}"));
        let link = answer["link"].as_str().unwrap_or_else(|| panic!("{answer}"));
        self.json(&link.replace("#/steps", ".view"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn truth<'a>(view: &'a Value, name: &str) -> &'a Value {
    &view["truths"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["words"]
}

#[test]
fn links_lead_to_each_counterexample_and_witness() {
    let server = Server::start(&Desk::hustings(), TWO_COORDINATORS);
    assert_eq!(server.entry("one-coordinator")["status"], "violated");
    assert_eq!(server.entry("highest-wins")["status"], "holds");
    assert_eq!(truth(&server.view("one-coordinator", 0), "one-coordinator"), "violated here");
    assert_eq!(truth(&server.view("one-coordinator", 1), "one-coordinator"), "true here");
    assert_eq!(truth(&server.view("converges", 0), "converges"), "violated by this run");
    assert_eq!(truth(&server.view("converges", 1), "converges"), "false for now");
    assert_eq!(truth(&server.view("election-happens", 0), "election-happens"), "reached here");
    assert_eq!(truth(&server.view("election-happens", 1), "election-happens"), "not here");
}

#[test]
fn the_explorer_offers_steps_and_states_in_words() {
    let server = Server::start(&Desk::hustings(), TWO_COORDINATORS);
    assert!(server.get("").1.contains("Stateright Explorer"));
    let steps = server.json(".states/0");
    assert_eq!(steps[2]["action"], "node 2 crashes");
    let state = steps[2]["state"].as_str().unwrap();
    assert!(state.starts_with("nodes 0 and 1 are following 2, node 2 is down"), "{state}");
    let details = server.json(".view/0/2")["details"].to_string();
    assert!(details.contains("timers: Silent(2)") && details.contains("Used: crashes 1 of 1"));
}

#[test]
fn a_loop_violates_liveness_only_once_it_closes() {
    let server = Server::start(&Desk::hustings(), ENDLESS_RING);
    let closed = server.view("terminates", 0);
    assert_eq!(closed["violated"], json!(["terminates"]));
    assert_eq!(tips(closed["sequence"].as_str().unwrap(), "loop").len(), 1);
    assert_eq!(server.view("terminates", 1)["violated"], json!([]));
}

#[test]
fn a_saved_run_opens_and_its_cluster_is_drawn() {
    let desk = Desk::hustings();
    desk.write("run.json", FORMAT_1);
    let server = Server::start(&desk, "run.json");
    let cluster = |offset, class| {
        let view = server.view("still violated: one-coordinator, at step 9 of 9", offset);
        tips(view["cluster"].as_str().unwrap(), class)
    };
    assert_eq!(cluster(8, "link"), ["0 follows 2", "1 follows 2", "0 is cut both ways from 1"]);
    assert_eq!(cluster(4, "in-flight"), ["0 to 1: Election, Election"]);
    assert_eq!(cluster(1, "node")[1..], ["node 1 is coordinator", "node 2 is down"]);
}

#[test]
fn nothing_holds_after_a_panic() {
    let server = Server::start(&Desk::specimens(), "panicking");
    assert_eq!(server.entry("unwhispered")["status"], "inconclusive");
    let view = server.view("no-panic", 0);
    assert_eq!(view["violated"], json!(["no-panic"]));
    assert_eq!(truth(&view, "unwhispered"), "unknown after a panic");
}

#[test]
fn an_endless_model_is_inconclusive_and_can_be_browsed() {
    let server = Server::start(&Desk::specimens(), "endless --nodes 1 --time-limit 0.05");
    assert_eq!(server.entry("small")["status"], "inconclusive");
    let deepest = "/0".repeat(1001);
    assert_eq!(server.json(&format!(".view{deepest}"))["details"][0], "Node 0 is 1000");
    assert!(server.get(&format!(".view{deepest}/0")).1.contains("at most 1000 steps"));
}

#[test]
fn a_run_too_long_for_the_page_says_so() {
    let server = Server::start(&Desk::specimens(), "too-long --nodes 1");
    assert!(server.printed.contains("the run has 1200 steps"), "{}", server.printed);
}

#[test]
fn a_bad_link_or_a_panic_in_a_sketch_does_not_stop_the_server() {
    let server = Server::start(&Desk::specimens(), "undrawable --nodes 1");
    assert_eq!(server.entry("small")["note"], "within the protocol's bound");
    for (path, cause) in [
        (".view/0/0/0", "cannot draw two"),
        (".states/0/9", "step 1 of this link does not exist"),
        (".view/1", "starts with #/steps/0"),
        (".statesx", "starts with #/steps/0"),
        ("elsewhere", "no such page"),
    ] {
        let (status, body) = server.get(path);
        assert!(status == 404 && body.contains(cause), "{path}: {status} {body}");
    }
    assert!(server.json(".states/0/0")[0]["state"].as_str().unwrap().contains("cannot draw two"));
    assert_eq!(server.json(".view/0/0")["details"][0], "Node 0 is 1");
    assert_eq!(server.get("?from=a-colleague").0, 200);
}

#[test]
fn files_in_the_working_directory_are_not_served() {
    let desk = Desk::hustings();
    let names = ["index.htm", "app.js", "app.css", "knockout-3.5.0.js", "hustings.js"];
    names.iter().for_each(|name| desk.write(&format!("ui/{name}"), "planted"));
    let server = Server::start(&desk, "bully");
    for name in names {
        let (status, body) = server.get(name.trim_start_matches("index.htm"));
        assert!(status == 200 && body.len() > 1000 && !body.contains("planted"), "{name}");
    }
}

#[test]
fn a_port_in_use_is_an_error() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    Desk::hustings()
        .run(&format!("explore bully --listen {address}"))
        .is(2, &format!("cannot listen on {address}"))
        .is(2, "choose another port");
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_the_server() {
    let mut server = Server::start(&Desk::hustings(), "bully");
    let interrupt = format!("kill -INT {}", server.child.id());
    assert!(std::process::Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    assert_eq!(server.child.wait().unwrap().code(), Some(0));
}

#[test]
fn the_command_on_the_page_serves_the_same_model() {
    let desk = Desk::hustings();
    let flags =
        "--nodes 4 --losses unlimited --partitions 1 --heals false --max-delay 1500ms --drift 0.01";
    let more = "--property served --property capacity --param fraction=0.5 --time-limit 0.05";
    let first = Server::start(&desk, &format!("super-peer {flags} {more}")).json(".overview");
    let command = first["command"].as_str().unwrap();
    let words = shlex::split(command).unwrap();
    assert_eq!(words[..2], ["hustings", "explore"]);
    assert!(command.contains("--max-delay '1s 500ms'") && command.contains("--heals false"));
    let again: Vec<_> = words[2..].iter().map(|word| word.replace(' ', "")).collect();
    let again = Server::start(&desk, &format!("{} --time-limit 0.05", again.join(" ")));
    assert_eq!(again.json(".overview")["query"], first["query"]);
}

#[test]
fn no_two_choices_have_the_same_label() {
    let server = Server::start(&Desk::hustings(), "super-peer --crashes 1 --time-limit 0.05");
    let mut waits = server.choices(&server.walk(&["node 2 crashes"]));
    waits.retain(|it| it.starts_with("node 1 times out waiting for a heartbeat from 2 ["));
    assert!(waits.len() == 2 && waits[0] != waits[1] && !waits[1].contains("way"), "{waits:?}");

    let twins = Server::start(&Desk::specimens(), "twins --network unordered").choices("/0");
    assert_eq!(twins[1], format!("{} (way 2)", twins[0]));
}

#[test]
fn each_property_is_explained() {
    let server = Server::start(&Desk::specimens(), "long-state");
    assert_eq!(server.entry("one-leader")["meaning"], "No two nodes lead <at once>.");
    let server = Server::start(&Desk::specimens(), "startled");
    assert_eq!(server.entry("unwhispered")["meaning"], "It is true in every state.");
}

#[test]
fn a_violation_is_sought_from_the_selected_step() {
    let server = Server::start(&Desk::hustings(), TWO_COORDINATORS);
    let spent = server.walk(&["node 0 crashes"]);
    let note = server.json(&format!(".violate{spent}"))["note"].to_string();
    assert!(note.contains("lead from here to any violation"), "{note}");
    let nearest = server.onward("violate", &format!("{spent}?offset=1"));
    assert_eq!((&nearest["step"], &nearest["violated"]), (&json!(3), &json!(["one-coordinator"])));
    let next = server.onward("violate", &server.run("one-coordinator"));
    assert_eq!(truth(&next, "converges"), "violated by this run");

    let server = Server::start(&Desk::hustings(), ENDLESS_RING);
    assert_eq!(server.onward("violate", "/0")["violated"], json!(["terminates"]));
}

#[test]
fn a_search_that_gives_up_claims_nothing() {
    let server = Server::start(&Desk::specimens(), "endless --nodes 1 --time-limit 0.05");
    assert!(server.json(".violate/0")["note"].to_string().contains("there may be one"));
}

#[test]
fn a_run_settles_with_or_without_heartbeats() {
    for model in ["bully --nodes 8", "bully-lease --max-delay 20ms", "ring --pauses 1"] {
        let server =
            Server::start(&Desk::hustings(), &format!("{model} --crashes 2 --time-limit 0.05"));
        let highest = if model.contains('8') { 7 } else { 2 };
        let end = server.onward("settle", &server.walk(&[&format!("node {highest} crashes")]));
        assert_eq!(truth(&end, "converges"), "true for now", "{model}");
        assert_eq!(end["path"].to_string().matches("crashes").count(), 1, "{model}");
        assert!(
            end["conclusion"].to_string().contains(&format!("node {} is coordinator", highest - 1))
        );
    }
    let server = Server::start(&Desk::hustings(), ENDLESS_RING);
    let answer = server.json(&format!(".settle{}", server.run("terminates")));
    assert!(answer["note"].to_string().contains("has not settled"), "{answer}");
}

#[test]
fn a_download_replays_whatever_its_ending() {
    let desk = Desk::hustings();
    for (model, property) in [
        (TWO_COORDINATORS, "converges"),
        (ENDLESS_RING, "terminates"),
        ("bully --pauses 1 --max-delay 20ms --time-limit 2", "one-coordinator"),
    ] {
        let server = Server::start(&desk, model);
        desk.write(
            "run.json",
            server.get(&format!(".download{}&as=run.json", server.run(property))).1,
        );
        desk.run("replay run.json").is(1, &format!("still violated: {property}"));
    }
}

#[test]
fn a_download_that_violates_nothing_is_judged_by_every_property() {
    let desk = Desk::specimens();
    let server = Server::start(&desk, "deaf --nodes 2");
    let [saved, svg, markdown] =
        ["json", "svg", "md"].map(|it| server.get(&format!(".download/0/0?as=run.{it}")).1);
    assert!(!svg.contains("violates") && !markdown.contains("violates"));
    desk.write("deaf.json", &saved);
    desk.write("startled.json", saved.replace("deaf", "startled"));
    desk.run("replay deaf.json").is(0, "no violation: every step can be taken");
    desk.run("replay startled.json").is(1, "violated: <b>calm</b>, at step 1 of 1");
}

#[test]
fn a_partition_is_two_sides_and_a_cut_shows_its_direction() {
    let server =
        Server::start(&Desk::hustings(), "bully --nodes 6 --partitions 2 --time-limit 0.05");
    let path = server.walk(&["separates 0, 1 and 2 from", "from 1 to 0 is cut"]);
    let view = server.json(&format!(".view{path}"));
    let svg = view["cluster"].as_str().unwrap();
    assert_eq!(tips(svg, "side"), ["cut off together: 0, 1 and 2", "cut off together: 3, 4 and 5"]);
    let cuts = tips(svg, "link").into_iter().filter(|it| !it.contains("follows"));
    assert_eq!(Vec::from_iter(cuts), ["1 is cut one way, towards 0"]);
    assert!(legible_texts(view["sequence"].as_str().unwrap()).contains(&"cut one way".into()));
}

#[test]
fn a_super_peer_is_a_square() {
    let server =
        Server::start(&Desk::hustings(), "super-peer --nodes 6 --start settled --time-limit 0.05");
    let view = server.json(".view/0");
    let svg = view["cluster"].as_str().unwrap();
    assert!(legible_texts(svg).contains(&"super-peer".into()));
    let document = roxmltree::Document::parse(svg).unwrap();
    for (node, tip) in groups(&document, "node").into_iter().zip(tips(svg, "node")) {
        let is_round = node.children().any(|it| it.has_tag_name("circle"));
        assert_eq!(!is_round, tip.contains("a super-peer"), "{tip}");
    }
}
