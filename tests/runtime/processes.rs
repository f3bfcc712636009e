//! `hustings run`, as real processes on loopback.

use crate::files::damaged;
use crate::{finish, hustings};
use rand::SeedableRng;
use serde_json::{Value, json};
use std::fs;
use std::io::{BufRead, BufReader};
use std::net::{SocketAddr, UdpSocket};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// The test holds the port of each node that is not running, so no datagram goes to a stranger.
enum Seat {
    Held(UdpSocket),
    Running(Child),
    Vacant,
}

/// A node, and what it has printed.
type Line = (usize, String);

struct Cluster {
    folder: tempfile::TempDir,
    addresses: Vec<SocketAddr>,
    seats: Vec<Seat>,
    lines: (Sender<Line>, Receiver<Line>),
    /// Each node's lines that have been read.
    said: Vec<Vec<String>>,
}

impl Cluster {
    fn new(protocol: &str, nodes: usize, timeout: &str) -> Self {
        let sockets: Vec<_> = (0..nodes).map(|_| UdpSocket::bind("127.0.0.1:0").unwrap()).collect();
        let cluster = Self {
            folder: tempfile::tempdir().unwrap(),
            addresses: sockets.iter().map(|socket| socket.local_addr().unwrap()).collect(),
            seats: sockets.into_iter().map(Seat::Held).collect(),
            lines: channel(),
            said: vec![Vec::new(); nodes],
        };
        let ports =
            cluster.addresses.iter().enumerate().map(|(id, at)| format!("{id} = {}\n", at.port()));
        let ports: String = ports.collect();
        let file = format!("protocol = '{protocol}'\ntimeout = '{timeout}'\n[nodes]\n{ports}");
        fs::write(cluster.file(), file).unwrap();
        cluster
    }

    fn file(&self) -> PathBuf {
        self.folder.path().join("cluster.toml")
    }

    fn command(&self, id: usize) -> Command {
        let mut command = hustings();
        command.arg("run").arg(self.file()).args(["--id", &id.to_string()]);
        command
    }

    fn start(&mut self, id: usize) {
        self.seats[id] = Seat::Vacant;
        let mut note = String::new();
        // A process that another test is starting holds a copy of each open socket for a moment.
        for _ in 0..10 {
            let child = self.command(id).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
            let mut child = child.unwrap();
            BufReader::new(child.stderr.take().unwrap()).read_line(&mut note).unwrap();
            if note.contains("is listening on 127.0.0.1:") {
                let (stdout, sender) = (child.stdout.take().unwrap(), self.lines.0.clone());
                let mut lines = BufReader::new(stdout).lines().map_while(Result::ok);
                std::thread::spawn(move || lines.try_for_each(|line| sender.send((id, line))));
                self.seats[id] = Seat::Running(child);
                return;
            }
            child.wait().unwrap();
        }
        panic!("node {id} does not start: {note}");
    }

    fn kill(&mut self, id: usize) {
        if let Seat::Running(child) = &mut self.seats[id] {
            child.kill().unwrap();
            child.wait().unwrap();
            self.seats[id] = UdpSocket::bind(self.addresses[id]).map_or(Seat::Vacant, Seat::Held);
            self.said[id].push("killed".into());
        }
    }

    /// Waits until the last line of every running node is `line`.
    fn await_line(&mut self, line: &str) {
        let deadline = Instant::now() + PATIENCE;
        let differs = |(seat, said): (&Seat, &Vec<String>)| {
            matches!(seat, Seat::Running(_)) && said.last().is_none_or(|last| last != line)
        };
        while self.seats.iter().zip(&self.said).any(differs) {
            match self.lines.1.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok((id, line)) => self.said[id].push(line),
                Err(_) => panic!("not every node said `{line}`: {:?}", self.said),
            }
        }
    }

    fn socket(&self, id: usize) -> &UdpSocket {
        let Seat::Held(socket) = &self.seats[id] else { panic!("node {id} has its port") };
        socket
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        (0..self.seats.len()).for_each(|id| self.kill(id));
    }
}

fn the_next_highest_takes_over_until_the_coordinator_returns(protocol: &str) {
    let mut cluster = Cluster::new(protocol, 5, "1s");
    (0..5).for_each(|id| cluster.start(id));
    cluster.await_line("coordinator 4");
    cluster.kill(4);
    cluster.await_line("coordinator 3");
    cluster.start(4);
    cluster.await_line("coordinator 4");
    // A restart that is too quick for any watch to notice.
    cluster.kill(2);
    cluster.start(2);
    cluster.await_line("coordinator 4");
}

#[test]
fn five_processes_fail_over_and_back_with_bully_halt() {
    the_next_highest_takes_over_until_the_coordinator_returns("bully-halt");
}

#[test]
fn five_processes_fail_over_and_back_with_ring() {
    the_next_highest_takes_over_until_the_coordinator_returns("ring");
}

#[test]
fn malformed_and_foreign_datagrams_are_ignored() {
    let mut cluster = Cluster::new("ring", 3, "100ms");
    cluster.start(0);
    cluster.await_line("coordinator 0");
    let (member, node) = (cluster.socket(1), cluster.addresses[0]);
    let mut buffer = [0; 4096];
    member.set_read_timeout(Some(PATIENCE)).unwrap();
    let length = member.recv(&mut buffer).unwrap();
    let heartbeat: Value = serde_json::from_slice(&buffer[..length]).unwrap();
    let announcing = |roll: &[u64]| {
        let (to, messages) =
            (&heartbeat["packet"]["life"], json!(["Back", { "Coordinator": roll }]));
        let packet = json!({ "life": 1, "to": to, "expects": 0, "first": 0, "messages": messages, "heartbeats": [] });
        json!({ "format": 2, "cluster": heartbeat["cluster"], "packet": packet })
    };
    let send = |from: &UdpSocket, datagram: &Value| {
        from.send_to(datagram.to_string().as_bytes(), node).unwrap();
    };

    // Each of these would make the node name 2, or an id that the cluster lacks.
    send(&UdpSocket::bind("127.0.0.1:0").unwrap(), &announcing(&[2]));
    for roll in [&[3][..], &[2, 4000], &[2, u32::MAX.into()], &[u64::MAX], &[]] {
        send(member, &announcing(roll));
    }
    for field in ["/format", "/cluster", "/packet/to"] {
        let mut datagram = announcing(&[2]);
        *datagram.pointer_mut(field).unwrap() = 7.into();
        send(member, &datagram);
    }
    let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(3);
    let broken = (0..60).map(|_| damaged(&announcing(&[2]).to_string(), &mut rng));
    for bytes in broken.filter(|bytes| serde_json::from_slice::<Value>(bytes).is_err()) {
        member.send_to(&bytes, node).unwrap();
    }

    send(member, &announcing(&[1]));
    cluster.await_line("coordinator 1");
    assert_eq!(cluster.said[0], ["coordinator 0", "coordinator 1"]);
}

#[cfg(unix)]
#[test]
fn a_signal_makes_a_node_leave_office_and_exit_with_0() {
    let mut cluster = Cluster::new("bully-lease", 1, "1s");
    cluster.start(0);
    cluster.await_line("coordinator 0 term 1");
    let Seat::Running(child) = &mut cluster.seats[0] else { unreachable!() };
    let signal = Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status();
    assert!(signal.unwrap().success());
    cluster.await_line("coordinator none");
    let Seat::Running(child) = &mut cluster.seats[0] else { unreachable!() };
    assert_eq!(child.wait().unwrap().code(), Some(0));
    let state = fs::read_to_string(cluster.folder.path().join("cluster.0.state.json")).unwrap();
    assert!(state.contains(r#""held":1}"#), "{state}");
}

#[test]
fn a_node_that_cannot_start_says_why() {
    let cluster = Cluster::new("ring", 2, "1s");
    for (id, cause) in [(0, "cannot listen on 127.0.0.1:"), (2, "has no node 2, only 0 and 1")] {
        let (code, stdout, stderr) = finish(&mut cluster.command(id));
        assert_eq!((code, &*stdout), (2, ""));
        assert!(stderr.contains(cause), "{stderr}");
    }
}
