//! stateright's own Explorer, on a private loopback port.

use super::{Session, choices};
use crate::Moment;
use crate::system::browse::{StateGraph, StateId};
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::StepId;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde_json::{Value, json};
use stateright::Model;
use std::hash::{BuildHasher, Hash, Hasher};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::time::Duration;
use std::{env, fmt, io, thread};

/// A running Explorer. stateright offers no way to stop one, so it lasts as long as the process.
pub(super) struct Stock {
    address: SocketAddr,
}

impl Stock {
    pub fn start(session: Session) -> io::Result<Self> {
        // `serve` does not say which port it was given, so find a free one for it.
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let server = thread::Builder::new().spawn(move || {
            session.checker().serve(address);
        })?;
        loop {
            thread::sleep(Duration::from_millis(5));
            if server.is_finished() {
                return Err(io::Error::other(format!("it could not listen on {address}")));
            } else if TcpStream::connect(address).is_ok() {
                return Ok(Self { address });
            }
        }
    }

    /// The steps on offer at the end of `path`. The server leaves out an empty list of properties,
    /// which its page cannot do without.
    pub fn states(&self, path: &str) -> io::Result<String> {
        let mut states: Vec<Value> = serde_json::from_str(&self.get(path)?)?;
        let mut namesakes = FxHashMap::<String, usize>::default();
        for state in &mut states {
            state["properties"] = json!([]);
            // Values that differ can have the same `Debug` text.
            let Some(Value::String(label)) = state.get_mut("action") else { continue };
            let count = *namesakes.entry(label.clone()).and_modify(|it| *it += 1).or_insert(1);
            label.extend((count > 1).then(|| format!(" (way {count})")));
        }
        Ok(serde_json::to_string(&states)?)
    }

    fn get(&self, path: &str) -> io::Result<String> {
        let response = minreq::get(format!("http://{}{path}", self.address))
            .with_header("Connection", "close")
            .send()
            .map_err(io::Error::other)?;
        match (response.status_code, response.as_str().map_err(io::Error::other)?) {
            (200, body) => Ok(body.into()),
            (status, body) => Err(io::Error::other(format!("{path} gave status {status}: {body}"))),
        }
    }

    /// The files of the page as they are compiled into stateright. It prefers any that it finds in
    /// `./ui`, so the process stands in an empty folder while it asks.
    pub fn built_in<const N: usize>(&self, paths: [&str; N]) -> io::Result<[String; N]> {
        let (home, empty) = (env::current_dir()?, tempfile::tempdir()?);
        env::set_current_dir(&empty)?;
        let files: io::Result<Vec<_>> = paths.iter().map(|path| self.get(path)).collect();
        env::set_current_dir(home)?;
        Ok(files?.try_into().expect("there is a file for each path"))
    }
}

/// A state as the Explorer sees it. The Explorer retraces the whole path for every step that it
/// offers, so this is only a number, and its words are worked out when they are asked for.
#[derive(Clone)]
pub(crate) struct State {
    id: StateId,
    session: Session,
}

/// It has no properties, so the Explorer's own checker has nothing to search for or to claim. Nor
/// has it `as_svg`, which the Explorer would call for every step on offer along the whole path.
impl Model for Session {
    type State = State;
    type Action = Choice;

    fn init_states(&self) -> Vec<State> {
        let starts = self.system.rules().starts.len();
        (0..starts).map(|id| State { id, session: self.clone() }).collect()
    }

    fn actions(&self, state: &State, actions: &mut Vec<Choice>) {
        let steps = self.with(|rules, graph| graph.steps(rules, state.id)).unwrap_or_default();
        actions.extend(steps.into_iter().enumerate().map(|(index, step)| Choice { index, step }));
    }

    fn next_state(&self, state: &State, choice: Choice) -> Option<State> {
        let (_, id) =
            self.with(|rules, graph| graph.follow(rules, state.id, choice.index)).ok()??;
        Some(State { id, session: self.clone() })
    }

    fn format_action(&self, choice: &Choice) -> String {
        self.words(|rules, _| choices::label(&rules.event(choice.step)))
    }

    /// The page gets this with each choice, and lists the choice under it.
    fn format_step(&self, _: &State, choice: Choice) -> Option<String> {
        Some(self.words(|rules, _| choices::heading(&rules.event(choice.step))))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Choice {
    index: usize,
    step: StepId,
}

impl Session {
    fn words(&self, tell: impl FnOnce(&mut Rules, &mut StateGraph) -> String) -> String {
        self.with(tell).unwrap_or_else(|error| error.to_string())
    }
}

/// The page takes states with the same text for the same state, hence the fingerprint.
pub(super) fn state_text(moment: &Moment, row: &Row) -> String {
    format!("{} (state {:016x})", moment.cluster(), FxBuildHasher.hash_one(row))
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.session.words(|rules, graph| {
            let row = graph.row(self.id);
            state_text(&rules.moment(None, row), row)
        }))
    }
}

impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Hash for State {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.id.hash(hasher);
    }
}
