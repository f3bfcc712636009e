//! Reading and writing tables.

use hustings::table::{Axes, Error, Measurements, Network, Quantity, Table, Writer};
use proptest::prelude::*;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const POSITIONS: &str = "node,x,y\na,1.5,2\nb,-3,4\n";
const MEASUREMENTS: &str = "node,anchor,x,y,range,sigma\nn,a,0,0,5,1\nm,a,0,1,6,2\nn,b,9,0,7,3\n";
const MATRIX: &str = "node,a,b,c\na,0,10,\nb,20,0,\nc,,7,\n";

fn table(text: impl AsRef<[u8]>) -> Table {
    Table::from_reader("t.csv", text.as_ref()).unwrap()
}

fn message<T>(result: Result<T, Error>) -> String {
    result.err().expect("the table is bad").to_string()
}

#[test]
fn every_way_of_saving_a_table_gives_the_same_positions() {
    let utf16 = "\u{feff}node\tx\ty\r\na\t1.5\t2\r\nb\t-3\t4".encode_utf16();
    let utf16: Vec<u8> = utf16.flat_map(u16::to_le_bytes).collect();
    let variants: [&[u8]; 7] = [
        "\u{feff}node,x,y\r\na,1.5,2\r\nb,-3,4".as_bytes(),
        b"node;x;y\ra;1,5;2\rb;-3;4\r",
        b"sep=;\nSurvey, May;;\n;;\n Y ;NODE;X;note\n2;a;1.5;\n;;\n4;b;-3;new\n",
        b"\"node\",\"x\",\"y\",\n\"a\",\"15e-1\",\"2\",\n   \nb, -3, 4,\n,,,\n",
        b"node|x|y\na|1.5|2\nb|-3|4\n",
        b"node,x,y,v\na,1.5,2,9\nb,-3,4,9\n",
        &utf16,
    ];
    for variant in variants {
        assert_eq!(table(variant).positions(), table(POSITIONS).positions());
    }
}

#[test]
fn a_bad_cell_is_named_by_file_line_and_column() {
    for line_end in ["\n", "\r\n", "\r"] {
        let text = "title\n\nnode,x,y\na,1,2\n\n\nb,3,four\n".replace('\n', line_end);
        let expected = r#"t.csv, line 7, column 3 ("y"): "four" is not a number"#;
        assert_eq!(message(table(text).positions()), expected);
    }
}

#[test]
fn refusals_name_their_cause() {
    for (text, cause) in [
        ("", "empty"),
        ("a,1,2\n", "found no header"),
        ("node,x,y\n", "no rows"),
        ("node,x\na,1\n", "lacks a column named y"),
        ("node,x,y,X\na,1,2,3\n", "a second column of x"),
        ("node,x,y,lat,lon\na,1,2,3,4\n", "keep one pair"),
        ("node,x,y\na,1,2\na,3,4\n", "listed twice"),
        ("node,x,y\na,1,NaN\n", "not a finite number"),
        ("node,x,y\na,1,1e300\n", "beyond"),
        ("node,x,y\na,1\n", "row ends"),
        ("node,x,y\na,1,5,2,5\n", "only 3 columns"),
        ("node,x,y\na,\"1,234\",2\n", "decimal point"),
        ("node;x;y\na;1.234;2,5\n", "both '.' and ','"),
        ("node,lat,lon\na,91,0\n", "latitude"),
        ("node,a,b\na,0,-1\nb,1,0\n", "negative"),
        ("node,a,b,a\na,0,1,0\n", "listed twice"),
        ("from,to,rtt\na,b,-1\n", "negative"),
        ("node,A,B\na,0,1\nb,1,0\n", "letter case"),
        ("node,a,b\na,0,1\nc,1,0\n", "a row but no column"),
    ] {
        let message = message(table(text).network());
        assert!(message.contains(cause), "{text:?} gave {message}");
    }
    assert!(message(Table::from_reader("t.csv", &b"node\ncaf\xe9"[..])).contains("line 2: this"));
}

#[test]
fn network_coordinates_keep_their_axes_in_order_and_their_heights() {
    let positions = table("x5,node,x,height,y,x4,z\n5,a,1,9,2,4,3\n").positions().unwrap();
    assert_eq!(positions.axes, Axes::cartesian(5));
    assert_eq!(positions.point(0), [1.0, 2.0, 3.0, 4.0, 5.0]);
    assert_eq!(positions.heights, Some(vec![9.0]));
}

#[test]
fn a_nodes_rows_need_not_be_adjacent() {
    let read: Measurements = table(MEASUREMENTS).measurements(None).unwrap();
    assert_eq!(read.nodes.iter().collect::<Vec<_>>(), ["n", "m"]);
    assert_eq!((read.rows_of(0), read.rows_of(1)), (0..2, 2..3));
    assert_eq!((read.quantity, read.values), (Quantity::Range, vec![5.0, 7.0, 6.0]));
    assert_eq!(read.sigmas, Some(vec![1.0, 3.0, 2.0]));
    assert_eq!(read.anchor_of_row, [0, 1, 0]);
    assert_eq!(read.coordinates, [0.0, 0.0, 9.0, 0.0, 0.0, 1.0]);
}

#[test]
fn a_table_read_in_parts_is_the_same_as_one_read_whole() {
    let row = |row: usize| format!("n{},a{},{row},0,{row},2\r\n", row / 3 % 9000, row % 7);
    let text = format!("node,anchor,x,y,range,sigma\n{}", (0..60_000).map(row).collect::<String>());
    let threads = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let read = |text: String| threads.install(|| table(text).measurements(None));
    // A quote anywhere forbids splitting.
    let [parts, whole] =
        [text.clone(), text.replacen("n1,", "\"n1\",", 1)].map(|text| read(text).unwrap());
    assert!(
        parts.nodes.iter().eq(whole.nodes.iter()) && parts.anchors.iter().eq(whole.anchors.iter())
    );
    assert!((0..9000).all(|node| parts.rows_of(node) == whole.rows_of(node)));
    assert!(parts.values == whole.values && parts.anchor_of_row == whole.anchor_of_row);
    assert!(parts.coordinates == whole.coordinates && parts.sigmas == whole.sigmas);
    assert!(message(read(text + "n,a,0,0,far,1")).contains("line 60002, column 5"));
}

#[test]
fn an_unknown_anchor_is_refused() {
    let anchors = table("anchor,x,y\na,0,0\n").anchors().unwrap();
    let message = message(table(MEASUREMENTS).measurements(Some(&anchors.positions)));
    assert!(message.contains("line 4") && message.contains("\"b\" is not among"), "{message}");
}

#[test]
fn a_matrix_averages_the_directions_that_were_measured() {
    let matrix = table(MATRIX).round_trips().unwrap();
    assert_eq!(matrix.pairs().collect::<Vec<_>>(), [(0, 1, 15.0), (2, 1, 7.0)]);
    assert_eq!((matrix.get(1, 2), matrix.get(2, 2)), (None, Some(0.0)));
    let shuffled = "Times\n;a;b;c;\nc;NA;7;;\na;0;10;;\nb;20;0;;\n";
    assert_eq!(table(shuffled).round_trips(), Ok(matrix));
}

#[test]
fn every_way_of_logging_round_trips_gives_the_same_times() {
    let expected = table("node,a,b,c\na,0,10,4\nb,20,0,7\nc,,,0\n").round_trips().unwrap();
    for (text, note) in [
        ("node,a,b,c\na,0,10,4\nb,20,0,7\n", r#"a column but no row: ["c"]"#),
        ("node,a,why,b,c,notes\na,0,up,10,4\nb,20,,0,7,slow\nc,,,,0,\n", r#"["why", "notes"]"#),
        ("node,a,b,c,Mean\na,0,10,4,7\nb,20,0,7,13.5\nTotal,20,10,11,\n", r#""Total" is skipped"#),
        ("node,a,b,c\na,0,10,4\nb,20,0,7\nc,0,0.0,0\n", "2 zeros off the diagonal"),
        ("from,to,rtt\na,b,10\nb,a,20\na,c,4\nb,c,7\nc,a,timeout\n", "1 time is missing"),
        ("seq,Src,Dst,RTT (ms)\n1,a,b,9\n2,a,b,99\n3,a,b,10\n4,b,a,20\n5,a,c,4\n6,b,c,7\n", "seq"),
    ] {
        let table = table(text);
        assert_eq!(table.network(), Ok(Network::RoundTrips(expected.clone())), "{text}");
        assert!(table.notes().concat().contains(note), "{:?}", table.notes());
    }
}

#[test]
fn matrices_and_positions_are_told_apart() {
    let is_matrix = |text| matches!(table(text).network().unwrap(), Network::RoundTrips(_));
    assert!(is_matrix(MATRIX));
    assert!(is_matrix(",0,1\n0,0,1\n1,1,0\n"));
    assert!(is_matrix("node,x,y\nx,0,1\ny,1,0\n"));
    assert!(!is_matrix(POSITIONS));
    assert!(!is_matrix("node,x,y\n0,1,2\n1,5,5\n2,3,3\n"));
    assert!(!is_matrix("node,x,y\nx,0,1\nq,1,0\n"));
}

#[test]
fn damaged_tables_are_read_or_refused_without_a_panic() {
    let mut random = Pcg64::seed_from_u64(1);
    let (mut read, mut refused) = (0, 0);
    for _ in 0..3000 {
        let mut bytes =
            [POSITIONS, MEASUREMENTS, MATRIX].choose(&mut random).unwrap().as_bytes().to_vec();
        for _ in 0..random.random_range(1..4) {
            let at = random.random_range(0..bytes.len());
            let byte = *b",;\t\"'\r\n\0 .-e9xa\xff\xc3".choose(&mut random).unwrap();
            match random.random_range(0..4) {
                0 => bytes[at] = byte,
                1 => bytes.insert(at, byte),
                2 => bytes.truncate(at + 1),
                _ => bytes.extend_from_within(at..),
            }
        }
        let outcome = Table::from_reader("t.csv", &bytes[..]).and_then(|table| {
            table
                .network()
                .map(drop)
                .or(table.anchors().map(drop))
                .or(table.measurements(None).map(drop))
        });
        match outcome {
            Ok(()) => read += 1,
            Err(error) => refused += usize::from(error.to_string().starts_with("t.csv")),
        }
    }
    assert!(read > 100 && refused > 100 && read + refused == 3000, "{read} and {refused}");
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn rounded_numbers_have_the_standard_librarys_digits(digits in -9.9..9.9f64, power in -9..4, decimals in 0..9u8) {
        let (number, mut writer) = (digits * 10f64.powi(power), Writer::new(Vec::new()));
        writer.rounded(Some(number), decimals)?;
        writer.end_row()?;
        let expected = format!("{number:.0$}", decimals.into()).parse::<f64>()? + 0.0;
        prop_assert_eq!(String::from_utf8(writer.finish()?)?, format!("{expected}\n"));
    }

    #[test]
    fn written_names_are_no_formulas_and_read_back(name in "[-'=+@a,;\"é]{1,4}", x in -1e9..1e9) {
        let mut writer = Writer::new(Vec::new());
        writer.header(["node", "x", "y"])?;
        writer.text(&name)?;
        writer.number(x)?;
        writer.number(0.0)?;
        writer.end_row()?;
        let text = writer.finish()?;
        let cell = csv::Reader::from_reader(&text[..]).records().next().unwrap()?[0].to_owned();
        prop_assert!(!cell.starts_with(['=', '+', '-', '@']));
        let positions = table(text).positions()?;
        prop_assert_eq!((positions.names, positions.coordinates), (vec![name], vec![x, 0.0]));
    }
}
