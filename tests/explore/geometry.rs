//! Where the text and lines of a picture lie, read from its SVG alone.

use roxmltree::{Document, Node};

/// The left, top, right and bottom of a text.
pub type Edges = [f64; 4];

pub fn numbers(text: &str) -> Vec<f64> {
    text.split(['M', 'L', 'Z', ' ', '(', ')']).filter_map(|it| it.parse().ok()).collect()
}

pub fn groups<'a>(document: &'a Document, class: &str) -> Vec<Node<'a, 'a>> {
    document.descendants().filter(|it| it.attribute("class") == Some(class)).collect()
}

pub fn number(node: Node, name: &str) -> f64 {
    node.attribute(name).unwrap().parse().unwrap()
}

/// A letter of Helvetica is about half as wide as it is high.
pub fn edges(text: Node) -> Edges {
    let shifts = text.ancestors().filter_map(|it| it.attribute("transform")).map(numbers);
    let own = [number(text, "x"), number(text, "y")];
    let [x, y] = shifts.fold(own, |[x, y], shift| [x + shift[0], y + shift[1]]);
    let size = number(text, "font-size");
    let width = 0.5 * size * words(text).chars().count() as f64;
    let left = match text.attribute("text-anchor") {
        Some("middle") => x - width / 2.0,
        Some("end") => x - width,
        _ => x,
    };
    [left, y - 0.75 * size, left + width, y + 0.2 * size]
}

fn words<'a>(text: Node<'a, 'a>) -> &'a str {
    text.text().unwrap_or_default().trim()
}

/// Every text of the picture, of which none may be written over another.
#[track_caller]
pub fn legible_texts(svg: &str) -> Vec<String> {
    let document = Document::parse(svg).unwrap();
    let texts: Vec<_> = document.descendants().filter(|it| it.has_tag_name("text")).collect();
    for (index, &one) in texts.iter().enumerate() {
        for &other in &texts[..index] {
            let (a, b) = (edges(one), edges(other));
            let overlap = a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
            assert!(!overlap, "`{}` is written over `{}`", words(one), words(other));
        }
    }
    texts.into_iter().map(|text| words(text).into()).collect()
}

/// Whether the first path of `group` passes through a text.
pub fn passes_through(group: Node, [left, top, right, bottom]: Edges) -> bool {
    let path = numbers(group.children().find_map(|it| it.attribute("d")).unwrap());
    path.windows(4).step_by(2).any(|line| {
        (0..=1000).map(|it| f64::from(it) / 1000.0).any(|share| {
            let [x, y] = [0, 1].map(|axis| line[axis] + share * (line[axis + 2] - line[axis]));
            (left..right).contains(&x) && (top..bottom).contains(&y)
        })
    })
}
