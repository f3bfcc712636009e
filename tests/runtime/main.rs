//! The actors in the simulator, and as processes.

mod command;
mod costs;
#[cfg(unix)]
mod faults;
mod files;
mod heartbeats;
mod own_actors;
mod own_processes;
mod processes;
#[cfg(unix)]
mod rig;

use hustings::runtime::{Run, Settings};
use hustings::{Scenario, protocols};
use std::process::{Command, Output};

fn nodes(nodes: usize) -> Scenario {
    Scenario { nodes, ..Scenario::default() }
}

fn scripted(faults: &[&str]) -> Settings {
    let script = faults.iter().map(|fault| fault.parse().unwrap()).collect();
    Settings { script, ..Settings::default() }
}

fn simulate(protocol: &str, scenario: &Scenario, settings: &Settings) -> Run {
    protocols::catalog().simulator(protocol, scenario, settings).unwrap().run(1)
}

fn hustings() -> Command {
    Command::new(env!("CARGO_BIN_EXE_hustings"))
}

/// The exit code, standard output and standard error.
fn finish(command: &mut Command) -> (i32, String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (status.code().unwrap(), stdout, stderr)
}
