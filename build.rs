//! The built-in suite is compiled in, so a new or deleted scenario must trigger a rebuild.

fn main() {
    println!("cargo::rerun-if-changed=models");
}
