//! Real processes behind a relay, and the faults that can be done to them.

mod ledger;
mod relay;

pub use ledger::Ledger;

use relay::Relay;
use std::io::{BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixDatagram;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread::sleep;
use std::time::{Duration, Instant};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Pause(usize),
    Isolate(usize),
    /// The node can send, but not receive.
    Deafen(usize),
    /// Most datagrams are lost.
    Loss,
    /// The node is killed and started again, so many times in a row.
    Restarts(usize, u32),
}

pub struct Rig {
    folder: tempfile::TempDir,
    timeout: Duration,
    relay: Relay,
    children: Vec<Option<Child>>,
    /// Each node's standard output. All lead to one socket, which keeps their lines in order.
    outputs: Vec<UnixDatagram>,
    lines: Receiver<(Instant, usize, String)>,
    pub ledger: Ledger,
}

impl Rig {
    /// Starts every node of a cluster whose file has these `settings`, and waits for a coordinator.
    pub fn new(settings: &str, nodes: usize, timeout: Duration) -> Self {
        let (folder, relay) = (tempfile::tempdir().unwrap(), Relay::new(nodes));
        let ports: String = (0..nodes).map(|id| format!("{id} = {}\n", relay.port(id))).collect();
        let file = format!("{settings}\ntimeout = '{}ms'\n[nodes]\n{ports}", timeout.as_millis());
        std::fs::write(folder.path().join("cluster.toml"), file).unwrap();

        let log = UnixDatagram::bind(folder.path().join("log")).unwrap();
        let output = |id: usize| {
            let output = UnixDatagram::bind(folder.path().join(id.to_string())).unwrap();
            output.connect(folder.path().join("log")).unwrap();
            output
        };
        let (outputs, (sender, lines)) = ((0..nodes).map(output).collect(), channel());
        std::thread::spawn(move || {
            let mut buffer = [0; 256];
            while let Ok((length @ 1.., source)) = log.recv_from(&mut buffer) {
                let name = source.as_pathname().and_then(|path| path.file_name()?.to_str());
                let line = String::from_utf8_lossy(&buffer[..length]).trim_end().to_owned();
                let _ = sender.send((Instant::now(), name.unwrap().parse().unwrap(), line));
            }
        });
        let (children, ledger) = ((0..nodes).map(|_| None).collect(), Ledger::new(nodes));
        let mut rig = Self { folder, timeout, relay, children, outputs, lines, ledger };
        (0..nodes).for_each(|id| rig.start(id));
        rig.settle();
        rig
    }

    pub fn start(&mut self, id: usize) {
        let mut child = Command::new(env!("CARGO_BIN_EXE_hustings"))
            .arg("run")
            .arg(self.folder.path().join("cluster.toml"))
            .args(["--id", &id.to_string(), "--listen", "127.0.0.1:0"])
            .stdout(OwnedFd::from(self.outputs[id].try_clone().unwrap()))
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut note = String::new();
        BufReader::new(child.stderr.take().unwrap()).read_line(&mut note).unwrap();
        self.children[id] = Some(child);
        let address = note.trim_end().split_once("is listening on ").expect(&note).1;
        self.relay.routes().nodes[id] = Some(address.parse().unwrap());
    }

    pub fn kill(&mut self, id: usize) {
        self.relay.routes().nodes[id] = None;
        if let Some(mut child) = self.children[id].take() {
            // A node that is dying cannot say that it has left office.
            self.ledger.dormant[id] = true;
            child.kill().unwrap();
            child.wait().unwrap();
            self.outputs[id].send(b"coordinator none").unwrap();
        }
    }

    fn signal(&self, id: usize, name: &str) {
        let command = format!("kill -{name} {}", self.children[id].as_ref().unwrap().id());
        assert!(Command::new("sh").args(["-c", &command]).status().unwrap().success());
    }

    /// Returns when the fault is over.
    pub fn inflict(&mut self, fault: Fault, lasting: Duration) {
        self.ledger.lines.push(format!("{fault:?} for {lasting:?}"));
        let nodes = self.children.len();
        let others = |node| (0..nodes).filter(move |&other| other != node);
        match fault {
            Fault::Pause(node) => {
                self.signal(node, "STOP");
                self.read_lines();
                self.ledger.dormant[node] = true;
                sleep(lasting);
                return self.signal(node, "CONT");
            }
            Fault::Restarts(node, times) => {
                for _ in 0..times {
                    sleep(lasting / times / 2);
                    self.kill(node);
                    sleep(lasting / times / 2);
                    self.start(node);
                }
                return;
            }
            Fault::Isolate(node) => {
                let both_ways = others(node).flat_map(|other| [(other, node), (node, other)]);
                self.relay.routes().cuts = both_ways.collect();
            }
            Fault::Deafen(node) => {
                self.relay.routes().cuts = others(node).map(|other| (other, node)).collect()
            }
            Fault::Loss => self.relay.routes().loss = 0.7,
        }
        sleep(lasting);
        let mut routes = self.relay.routes();
        (routes.cuts, routes.loss) = (Vec::new(), 0.0);
    }

    fn read_lines(&mut self) {
        self.lines.try_iter().for_each(|(_, node, line)| self.ledger.enter(node, &line));
    }

    /// Waits until every running node has named the highest of them for over a timeout, and returns
    /// how long from now it was until the last did so.
    pub fn settle(&mut self) -> Duration {
        let running: Vec<_> =
            (0..self.children.len()).filter(|&id| self.children[id].is_some()).collect();
        let (start, mut took) = (Instant::now(), Duration::ZERO);
        loop {
            assert!(start.elapsed() < PATIENCE, "no agreement: {:#?}", self.ledger.lines);
            if let Ok((at, node, line)) = self.lines.recv_timeout(self.timeout * 6 / 5) {
                self.ledger.enter(node, &line);
                took = at.saturating_duration_since(start);
            } else if running.iter().all(|&id| self.ledger.names[id] == running.last().copied()) {
                self.ledger.dormant.fill(false);
                return took;
            }
        }
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        (0..self.children.len()).for_each(|id| self.kill(id));
        // An empty line ends the thread that reads them.
        let _ = self.outputs[0].send(b"");
    }
}
