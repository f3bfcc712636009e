//! Degrees with metres.

use crate::synthetic::distance;
use crate::{hustings, numbers};

/// A true position, and anchors with their geodesic distances from it, from GeographicLib.
const SURFACE: [([f64; 2], &str); 4] = [
    ([59.91, 10.75], "59.9101,10.7498,15.7907 59.9099,10.7499,12.4671 59.91005,10.7503,17.6856"),
    (
        [-17.2, 179.9],
        "-18.1,178.4,187764.5561 -16.4,-179.1,138568.0964 -19,-178.2,283072.672 -15.5,179,211276.0724",
    ),
    ([89.9, 40.0], "88,0,214950.6735 88.5,120,165965.8681 87,-110,344797.0166"),
    ([45.0, 10.0], "60,-20,2594666.8577 10,5,3908630.753 50,60,3736327.2937 30,40,3104263.7262"),
];

/// From the centre of the Earth, by the textbook formula.
fn earth_centred([latitude, longitude, altitude]: [f64; 3]) -> [f64; 3] {
    let (e2, (sin, cos)) = (6.694_379_990_14e-3, latitude.to_radians().sin_cos());
    let radius = 6_378_137.0 / (1.0 - e2 * sin * sin).sqrt();
    let (across, longitude) = ((radius + altitude) * cos, longitude.to_radians());
    [across * longitude.cos(), across * longitude.sin(), (radius * (1.0 - e2) + altitude) * sin]
}

fn metres(a: [f64; 3], b: [f64; 3]) -> f64 {
    distance(&earth_centred(a), &earth_centred(b))
}

#[test]
fn without_altitudes_ranges_follow_the_ellipsoid() {
    for (([lat, lon], rows), tolerance) in SURFACE.into_iter().zip([0.001, 0.01, 0.01, 50.0]) {
        let rows: String =
            rows.split(' ').enumerate().map(|(i, row)| format!("n,a{i},{row}\n")).collect();
        let row = &hustings("locate -", &[("-", &format!("node,anchor,lat,lon,range\n{rows}"))])
            .rows()[0];
        let found = numbers(row, ["lat", "lon"]);
        assert_eq!(row["status"], "ok");
        let error = metres([found[0], found[1], 0.0], [lat, lon, 0.0]);
        assert!(error < tolerance && found[1].abs() <= 180.0, "{error} m: {row:?}");
    }
}

fn straight_ranges(column: &str, truth: [f64; 3], anchors: &[[f64; 3]], offset: f64) -> String {
    let row = |&[lat, lon, alt]: &[f64; 3]| {
        format!("n,a{lat},{lat},{lon},{alt},{}\n", metres([lat, lon, alt], truth) + offset)
    };
    format!("node,anchor,lat,lon,alt,{column}\n{}", anchors.iter().map(row).collect::<String>())
}

#[test]
fn with_altitudes_ranges_are_straight() {
    let truth = [51.0, -179.5, 9000.0];
    let masts = [
        [50.0, 179.0, 20.0],
        [52.5, 179.5, 900.0],
        [51.5, -177.0, 50.0],
        [49.5, -178.5, 2000.0],
        [51.1, -179.4, 5.0],
    ];
    let satellites = [
        [10.0, 170.0, 2e7],
        [55.0, 120.0, 2e7],
        [50.0, -120.0, 2e7],
        [80.0, 0.0, 2e7],
        [40.0, -175.0, 2e7],
    ];
    for table in [
        straight_ranges("range", truth, &masts, 0.0),
        straight_ranges("pseudorange", truth, &satellites, 777.0),
    ] {
        for line in ["locate -", "locate - --height 9000"] {
            let row = &hustings(line, &[("-", &table)]).rows()[0];
            assert!(
                row["status"] == "ok" && metres(numbers(row, ["lat", "lon", "alt"]), truth) < 0.01,
                "{row:?}"
            );
        }
    }
}

#[test]
fn anchors_on_the_equator_give_a_position_in_each_hemisphere() {
    let anchors = [[0.0, 10.0, 0.0], [0.0, 12.0, 0.0], [0.0, 15.0, 0.0]];
    let table = straight_ranges("range", [2.0, 11.0, 0.0], &anchors, 0.0);
    let row = &hustings("locate - --height 0 --sigma 1", &[("-", &table)]).rows()[0];
    let found = numbers(row, ["lat", "lon", "other_lat", "other_lon"]);
    assert!(
        row["status"] == "ambiguous" && distance(&found, &[-2.0, 11.0, 2.0, 11.0]) < 1e-6,
        "{row:?}"
    );
}

#[test]
fn the_ellipse_is_in_metres_from_the_nodes_own_east() {
    // Seen from far north of a short row of anchors that ends due south, the doubt is east-west.
    let anchors = [[70.0, 30.0, 0.0], [70.0, 30.1, 0.0], [70.05, 29.9, 0.0]];
    let table = straight_ranges("range", [71.0, 30.0, 0.0], &anchors, 0.0);
    let row = &hustings("locate - --height 0 --sigma 1", &[("-", &table)]).rows()[0];
    let [east, north, angle] = numbers(row, ["sd_east", "sd_north", "ellipse_angle"]);
    assert!(east > 10.0 && north < 1.0 && angle.abs() < 1.0, "{row:?}");
}
