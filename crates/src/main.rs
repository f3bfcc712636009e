//! `check`, `explore` and `replay` for the published crates.

use hustings::Catalog;
use hustings_crates::raft::{self, Raft};
use hustings_crates::replica::promises;
use hustings_crates::{foca, noraft, omnipaxos};

fn main() -> std::process::ExitCode {
    let raft = |name, saves_vote| promises(raft::adapter(Raft { saves_vote }).protocol(name), 2);
    let catalog = Catalog::default()
        .with(raft("raft", true))
        .with(raft("raft/forgets-vote", false))
        .with(promises(noraft::adapter().protocol("noraft"), 3))
        .with(omnipaxos::protocol(0, 6))
        .with(foca::protocol());
    hustings::cli::main_with(&catalog)
}
