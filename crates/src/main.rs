//! `check`, `explore` and `replay` for the published crates.

use hustings::Catalog;
use hustings_crates::replica::promises;
use hustings_crates::{forgetting_the_vote, noraft, omnipaxos, quiet_foca, raft};

fn main() -> std::process::ExitCode {
    let raft = |name, start| promises(raft::adapter(start).protocol(name), 2);
    let catalog = Catalog::default()
        .with(raft("raft", raft::start))
        .with(raft("raft/forgets-vote", forgetting_the_vote))
        .with(promises(noraft::adapter().protocol("noraft"), 3))
        .with(omnipaxos::protocol(0, 6))
        .with(quiet_foca());
    hustings::cli::main_with(&catalog)
}
