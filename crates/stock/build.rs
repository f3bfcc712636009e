//! Makes the examples of stateright's packaged crate ready for `include!`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = ["metadata", "--format-version=1", "--filter-platform", &env::var("TARGET")?];
    let metadata = Command::new(env::var("CARGO")?).args(arguments).output()?;
    let metadata: serde_json::Value = serde_json::from_slice(&metadata.stdout)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let stateright = packages.find(|package| package["name"] == "stateright");
    let manifest = stateright.and_then(|it| it["manifest_path"].as_str()).ok_or("no stateright")?;
    for example in fs::read_dir(Path::new(manifest).with_file_name("examples"))? {
        let example = example?;
        // An included file can have no inner doc comment.
        let code = fs::read_to_string(example.path())?.replace("//!", "//");
        fs::write(PathBuf::from(env::var("OUT_DIR")?).join(example.file_name()), code)?;
    }
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
