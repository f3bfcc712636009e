//! The documents show what the product does today.

use crate::{Desk, ENDLESS_RING, TWO_COORDINATORS};

#[test]
fn the_pictures_are_those_that_the_product_draws() {
    for (model, name, committed) in [
        (TWO_COORDINATORS, "bully.svg", include_str!("../../docs/bully.svg")),
        (ENDLESS_RING, "ring-loop.svg", include_str!("../../docs/ring-loop.svg")),
    ] {
        assert!(
            Desk::hustings().save(model, name).lines().eq(committed.lines()),
            "redraw it with: hustings check {model} --save-trace docs/{name}"
        );
    }
}

/// In a `console` block, each line under a command is a line that it prints, in order.
#[test]
fn the_transcripts_are_true() {
    let desk = Desk::hustings();
    let page = include_str!("../../docs/exploring.md");
    let blocks = page.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
    let transcripts: Vec<_> = blocks.flat_map(|block| block.split("$ hustings ").skip(1)).collect();
    assert!(transcripts.len() >= 3);
    for transcript in transcripts {
        let mut lines = transcript.lines();
        let stdout = desk.run(lines.next().unwrap()).stdout;
        let mut printed = stdout.lines();
        for line in lines.filter(|line| *line != "...") {
            assert!(printed.any(|printed| printed == line), "no `{line}` in:\n{stdout}");
        }
    }
}
