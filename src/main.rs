//! The `hustings` command.

fn main() -> std::process::ExitCode {
    hustings::cli::main()
}
