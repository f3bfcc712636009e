//! `hustings explore`.

use super::model::{ModelArgs, SearchArgs, check_with_progress, interrupt};
use super::{Exit, output, replay};
use crate::explore::{Session, Site};
use crate::render::TraceFormat;
use crate::{Catalog, Options, Until};
use anyhow::Context;
use std::env;
use std::io::{ErrorKind, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Duration;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MEMORY_LIMIT: u64 = 1 << 30;

#[derive(clap::Args)]
#[command(
    mut_arg("model", |arg| arg
        .value_name("PROTOCOL | SCENARIO.toml | TRACE.json")
        .help("A protocol's name, a scenario file, or a saved run")),
    mut_arg("time_limit", |arg| arg
        .help("Stop checking, and start serving, after this long [default: 10s]")),
    mut_arg("memory_limit", |arg| arg
        .help("Stop checking, and start serving, at this much memory [default: 1GiB]")),
    after_help = "Examples:
  hustings explore bully --crashes 1 --recoveries 1
  hustings explore bug.json --listen 8080"
)]
pub(super) struct Args {
    /// Where to serve the page: an address, or a port on this machine; port 0 takes any free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:3000")]
    listen: String,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    search: SearchArgs,
}

pub(super) fn run(args: &Args, catalog: &Catalog) -> anyhow::Result<Exit> {
    let path = Path::new(&args.model.model);
    let saved = TraceFormat::of(path).is_ok().then(|| replay::read(path)).transpose()?;
    let system = match &saved {
        Some(saved) => catalog
            .system_for(saved, &args.model.applied_to(saved.scenario.clone()))
            .with_context(|| format!("cannot explore {}", path.display())),
        None => args.model.system(catalog),
    }?;

    let listener = listen(&args.listen)?;
    let address = listener.local_addr()?;

    let given = args.search.options();
    let options = Options {
        time_limit: given.time_limit.or(Some(TIME_LIMIT)),
        memory_limit: given.memory_limit.or(Some(MEMORY_LIMIT)),
        until: Until::Counted,
        witness_traces: true,
        ..given
    };
    let report = check_with_progress(&system, options)?;
    if interrupt().load(Ordering::Relaxed) {
        return Ok(Exit::Inconclusive);
    }

    let session =
        Session::new(system.under(&report.scenario)?, catalog.meanings(system.protocol()).into());
    let replayed =
        |saved| session.replay(saved).map(|it| session.saved_entry(&it.verdict(saved), &it.run));
    let program = PathBuf::from(env::args_os().next().unwrap_or_default());
    let program = program.file_stem().unwrap_or_default().to_string_lossy();
    let overview = session.overview(&program, &report, saved.as_ref().map(replayed).transpose()?);
    let site = Site::new(listener, session, &overview).context("cannot start the Explorer")?;

    let home = format!("http://{}/", reachable(address));
    let mut text = format!("{}\n\n", overview.model);
    for entry in &overview.entries {
        let note = entry.note.as_ref().map_or_else(String::new, |note| format!(" ({note})"));
        text += &format!("  {:<13} {}{note}\n", entry.status, entry.name);
        text.extend(entry.link.iter().map(|link| format!("  {:<13} {home}{link}\n", "")));
    }
    text += &format!("\n{}\n\nExploring at {home} until Ctrl-C\n", overview.summary);
    if !address.ip().is_loopback() {
        output::note(format_args!("warning: anyone who can reach {address} can see this model"));
    }
    output::stdout().write_all(text.as_bytes())?;
    site.serve(&interrupt())?;
    Ok(Exit::Success)
}

fn listen(address: &str) -> anyhow::Result<TcpListener> {
    let listener = match address.parse::<u16>() {
        Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)),
        Err(_) => TcpListener::bind(address),
    };
    listener.map_err(|error| {
        let advice = match error.kind() {
            ErrorKind::AddrInUse => "choose another port with --listen, or 0 for any free one",
            _ => "--listen takes a port, or an address of this machine such as 127.0.0.1:3000",
        };
        anyhow::anyhow!("cannot listen on {address}: {error}; {advice}")
    })
}

/// A browser cannot open "every address".
fn reachable(address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        format!("localhost:{}", address.port())
    } else {
        address.to_string()
    }
}
