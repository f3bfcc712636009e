//! Features keep the checker apart from what is built on it. This keeps the order within each.

use std::fs;
use walkdir::WalkDir;

const BOTTOM_UP: &str = "error short_hash text spec system run check election machine placement \
                         position table text_file protocols runtime suite render explore cli";

/// The first segment of each path that follows `crate::` in `code`.
fn roots(code: &str) -> Vec<&str> {
    let is_in_name = |it: char| it.is_alphanumeric() || it == '_';
    let paths = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(group) => group.split('}').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths
        .filter_map(|path| path.trim().split(|it| !is_in_name(it)).next())
        .filter(|it| !it.is_empty())
        .collect()
}

#[test]
fn no_module_uses_one_above_it() {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
    let exports: Vec<_> = include_str!("../../src/lib.rs").split("\npub use ").skip(1).collect();
    let layer = |name: &str| {
        let is_exported = |export: &&&str| {
            export
                .split(';')
                .next()
                .unwrap()
                .split([' ', '{', '}', ',', ':', '\n'])
                .any(|it| it == name)
        };
        let module = exports.iter().find(is_exported).and_then(|it| it.split("::").next());
        let place = |name| BOTTOM_UP.split(' ').position(|it| it == name);
        place(name).or_else(|| place(module?)).unwrap_or_else(|| panic!("`{name}` has no layer"))
    };
    for file in WalkDir::new(source).into_iter().map(Result::unwrap) {
        let path = file.path().strip_prefix(source).unwrap().to_str().unwrap();
        if path.ends_with(".rs") && !["lib.rs", "main.rs"].contains(&path) {
            let text = fs::read_to_string(file.path()).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code: String = code.filter(|line| !line.trim().starts_with("//")).collect();
            let own = layer(path.split(['/', '\\', '.']).next().unwrap());
            for name in roots(&code).into_iter().filter(|_| !path.contains("tests")) {
                assert!(layer(name) <= own, "{path} uses `{name}`, which is above it");
            }
        }
    }
}
