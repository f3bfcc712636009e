//! `hustings run`.

use super::kind::Kind;
use super::model::interrupt;
use super::{Exit, output};
use crate::Error;
use crate::runtime::udp::{Cluster, Notice, Process};
use anyhow::{Context, ensure};
use std::fs::File;
use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "\
The node prints `coordinator ID` or `coordinator none` whenever that changes, until it gets a signal.
If terms of office are numbered, the line is `coordinator ID term N`.

Example:
  hustings run examples/data/cluster.toml --id 2 --state node2.json")]
pub(super) struct Args {
    /// The protocol, and each node's address
    #[arg(value_name = "CLUSTER.toml")]
    cluster: PathBuf,
    /// Which of the nodes this is
    #[arg(long)]
    id: u64,
    /// Where to keep what must survive a restart [default: CLUSTER.ID.state.json, beside the file]
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Where to listen, behind something that forwards the node's address [default: that address]
    #[arg(long, value_name = "IP:PORT")]
    listen: Option<SocketAddr>,
}

pub(super) fn run(
    Args { cluster: path, id, state, listen }: &Args,
    serve: impl FnOnce(Process) -> Result<(), Error>,
) -> anyhow::Result<Exit> {
    let read = || anyhow::Ok(Cluster::read(File::open(path)?)?);
    let cluster = read().with_context(|| path.display().to_string())?;
    let cluster = &listen.iter().copied().fold(cluster, Cluster::listening_on);
    let state = &state.clone().unwrap_or_else(|| path.with_extension(format!("{id}.state.json")));
    output::guard([path], [(Some(state), Kind::NODE_STATE)])?;
    ensure!(
        state.is_file() || !state.exists(),
        "{} cannot keep a state: it is not a regular file",
        state.display()
    );
    let print = |line: String| output::stdout().write_all((line + "\n").as_bytes());
    let listener = &mut |notice| {
        let note = match notice {
            Notice::Coordinator(None) => return print("coordinator none".into()),
            Notice::Coordinator(Some(id)) => return print(format!("coordinator {id}")),
            Notice::Term { coordinator, term } => {
                return print(format!("coordinator {coordinator} term {term}"));
            }
            Notice::State(words) => return print(format!("state {words}")),
            Notice::Listening(address) => format!("is listening on {address}"),
            Notice::Unintelligible(peer) => {
                format!(
                    "ignores what it cannot read from node {peer}; is its cluster file the same?"
                )
            }
            Notice::Unreachable(peer, error) => format!("cannot send to node {peer}: {error}"),
        };
        // A note that nobody reads is no reason to leave the election.
        output::note(format_args!("node {id} {note}"));
        Ok(())
    };
    serve(Process { cluster, id: *id, state, stop: &interrupt(), listener })?;
    Ok(Exit::Success)
}
