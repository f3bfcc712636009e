//! `hustings explore`, as its page sees it.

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

    /// The step that is `offset` before the end of the printed link for `name`.
    fn view(&self, name: &str, offset: usize) -> Value {
        let link = self.entry(name)["link"].as_str().unwrap().to_owned();
        assert!(self.printed.contains(&format!("{}{link}\n", self.home)), "{}", self.printed);
        self.json(&format!("{}?offset={offset}", link.replace("#/steps", ".view")))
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
    assert_eq!(
        cluster(8, "link"),
        ["0 follows 2", "1 follows 2", "0 cannot reach 1", "1 cannot reach 0"]
    );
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
