//! A stock stateright actor as a process.

use hustings::runtime::udp::{Cluster, Notice, Process};
use hustings::{Catalog, Checkable, Protocol, Timeout};
use stateright::actor::{Actor, Id, Out, model_timeout};
use std::borrow::Cow;
use std::net::UdpSocket;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// When its timer fires it draws a lot, sends that to itself, and adds it to a saved total.
struct Tally;

impl Actor for Tally {
    type Msg = u32;
    type State = u32;
    type Timer = ();
    type Random = u32;
    type Storage = u32;

    fn on_start(&self, _: Id, total: &Option<u32>, o: &mut Out<Self>) -> u32 {
        o.set_timer((), model_timeout());
        total.unwrap_or(0)
    }

    fn on_timeout(&self, _: Id, _: &mut Cow<u32>, _: &(), o: &mut Out<Self>) {
        o.choose_random("lot", vec![7]);
    }

    fn on_random(&self, id: Id, _: &mut Cow<u32>, &lot: &u32, o: &mut Out<Self>) {
        o.send(Id::from(9), lot);
        o.send(id, lot);
    }

    fn on_msg(&self, _: Id, total: &mut Cow<u32>, _: Id, lot: u32, o: &mut Out<Self>) {
        *total.to_mut() += lot;
        o.save(**total);
    }
}

fn tally() -> Protocol<Tally> {
    Protocol::new("tally", |_, _| Tally)
}

/// The first two states of a lone node.
fn run<A: Checkable>(protocol: Protocol<A>, state: &Path) -> Result<Vec<String>, String> {
    let catalog = Catalog::default().with(protocol);
    let attempt = |_| {
        let port = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let file = format!("protocol = 'tally'\ntimeout = '10ms'\nnodes = {{ 5 = {port} }}");
        let (cluster, stop) = (&Cluster::read(file.as_bytes()).unwrap(), &AtomicBool::new(false));
        let mut states = Vec::new();
        let listener = &mut |notice| {
            if let Notice::State(words) = notice {
                states.push(words);
                stop.store(states.len() == 2, Relaxed);
            }
            Ok(())
        };
        let served = catalog.run(Process { cluster, id: 5, state, stop, listener });
        served.map(|()| states).map_err(|error| error.to_string())
    };
    (0..10).map(attempt).find(crate::files::was_bound).unwrap()
}

#[test]
fn its_timers_lots_messages_and_storage_all_work() {
    let folder = tempfile::tempdir().unwrap();
    let state = folder.path().join("state.json");
    assert_eq!(run(tally().runnable(), &state).unwrap(), ["0", "7"]);
    assert_eq!(run(tally().runnable(), &state).unwrap(), ["7", "14"]);
}

#[test]
fn one_that_cannot_be_run_is_told_what_it_lacks() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = |protocol| run(protocol, &folder.path().join("state.json")).unwrap_err();
    assert!(refusal(tally()).contains("call `.runnable()`"));
    let watchful = tally().timeouts(|_, id, ()| Timeout::Watch(id)).runnable();
    assert!(refusal(watchful).contains("needs `.runnable_with_heartbeats()`"));
}

/// As it starts it saves this, and its state is the length of what it has saved before.
struct Keeper(Option<Option<String>>);

impl Actor for Keeper {
    type Msg = ();
    type State = usize;
    type Timer = ();
    type Random = ();
    type Storage = Option<Option<String>>;

    fn on_start(&self, _: Id, saved: &Option<Self::Storage>, o: &mut Out<Self>) -> usize {
        o.save(self.0.clone());
        o.set_timer((), model_timeout());
        saved.iter().flatten().flatten().map(String::len).sum()
    }

    fn on_timeout(&self, _: Id, state: &mut Cow<usize>, _: &(), _: &mut Out<Self>) {
        *state.to_mut() += 1;
    }
}

fn keeper(text: Option<String>) -> Protocol<Keeper> {
    Protocol::new("tally", move |_, _| Keeper(Some(text.clone()))).runnable()
}

#[test]
fn a_state_of_any_size_comes_back_and_one_that_json_would_change_is_not_saved() {
    let folder = tempfile::tempdir().unwrap();
    let (state, long) = (folder.path().join("state.json"), || keeper(Some("x".repeat(2_000_000))));
    assert_eq!(run(long(), &state).unwrap()[0], "0");
    assert!(run(keeper(None), &state).unwrap_err().contains("would not read back the same"));
    assert_eq!(run(long(), &state).unwrap()[0], "2000000");
}

#[cfg(unix)]
#[test]
fn a_link_to_a_state_that_is_missing_is_no_fresh_start() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("state.json");
    std::os::unix::fs::symlink(folder.path().join("volume/state.json"), &link).unwrap();
    assert!(run(tally().runnable(), &link).unwrap_err().contains("a file that does not exist"));
    assert!(link.is_symlink());
}

/// It stalls in timer 0, and then sets 2. Meanwhile timer 1 is due, which sets 3. Its state is the last of
/// those two to have fired.
struct Staller;

impl Actor for Staller {
    type Msg = ();
    type State = u8;
    type Timer = u8;
    type Random = ();
    type Storage = ();

    fn on_start(&self, _: Id, _: &Option<()>, o: &mut Out<Self>) -> u8 {
        arm(o, 0, 1);
        arm(o, 1, 50);
        0
    }

    fn on_timeout(&self, _: Id, last: &mut Cow<u8>, &timer: &u8, o: &mut Out<Self>) {
        match timer {
            0 => {
                std::thread::sleep(Duration::from_millis(400));
                arm(o, 2, 100);
            }
            1 => arm(o, 3, 300),
            _ => *last.to_mut() = timer,
        }
    }
}

fn arm(o: &mut Out<Staller>, timer: u8, millis: u64) {
    o.set_timer(timer, Duration::from_millis(millis)..Duration::from_millis(millis));
}

#[test]
fn a_timer_that_is_set_at_a_deadline_runs_from_then_however_late_that_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let protocol = Protocol::new("tally", |_, _| Staller)
        .timeouts(|_, _, &timer| if timer == 1 { Timeout::Deadline } else { Timeout::Clock })
        .scales_with_timeout();
    assert_eq!(run(protocol.runnable(), &folder.path().join("state.json")).unwrap(), ["0", "3"]);
}
