//! The scaling chart: each workload's rate against threads, on logarithmic axes.

use super::report::Machine;
use super::{Measurement, abbreviate};
use crate::puzzle::picture::Svg;

/// Okabe and Ito's colours, which people with colour blindness can tell apart.
const COLOURS: [&str; 7] =
    ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000"];
const LEFT: f64 = 70.0;
const RIGHT: f64 = 430.0;
const TOP: f64 = 60.0;
const BOTTOM: f64 = 380.0;

pub fn svg(machine: &Machine, measurements: &[Measurement]) -> String {
    let title = format!(
        "Boards a second, file to file ({}, {} cores, {})",
        machine.cpu, machine.cores, machine.kernel
    );
    let mut svg = Svg::new(760, 440, &title);
    let curve = |measurement: &Measurement| {
        measurement
            .sweep
            .iter()
            .map(|point| (point.threads, measurement.figures(point).boards_per_second))
            .collect()
    };
    let curves: Vec<Vec<_>> = measurements.iter().map(curve).collect();
    let Some(threads) = curves.first() else { return svg.finish() };

    let decades = || curves.iter().flatten().map(|(_, rate)| rate.log10());
    let (lowest, highest) = (
        decades().fold(f64::MAX, f64::min).floor(),
        decades().fold(f64::MIN, f64::max).floor() + 1.0,
    );
    let (fewest, most) = (threads[0].0 as f64, threads[threads.len() - 1].0 as f64);
    let x = |threads: usize| {
        LEFT + 20.0
            + (RIGHT - LEFT - 40.0) * (threads as f64 / fewest).log2()
                / (most / fewest).log2().max(1e-9)
    };
    let y = |rate: f64| BOTTOM - (BOTTOM - TOP) * (rate.log10() - lowest) / (highest - lowest);
    for decade in lowest as i32..=highest as i32 {
        let rate = 10f64.powi(decade);
        svg.line(&[(LEFT, y(rate)), (RIGHT, y(rate))], "#d9dee3", 1.0);
        svg.text(
            (LEFT - 28.0, y(rate)),
            12.0,
            Svg::DARK,
            &abbreviate(rate).replace(".00", "").replace(".0", ""),
        );
    }
    threads.iter().for_each(|&(count, _)| {
        svg.text((x(count), BOTTOM + 16.0), 12.0, Svg::DARK, &count.to_string())
    });
    svg.text(((LEFT + RIGHT) / 2.0, BOTTOM + 38.0), 13.0, Svg::DARK, "threads");

    // Each label stands beside the end of its line, or just below the label above.
    let end = |index: usize| curves[index][threads.len() - 1].1;
    let mut order: Vec<_> = (0..curves.len()).collect();
    order.sort_by(|&one, &other| end(other).total_cmp(&end(one)));
    let mut label_y = 0.0;
    for index in order {
        let (colour, measurement) = (COLOURS[index % COLOURS.len()], &measurements[index]);
        let points: Vec<_> =
            curves[index].iter().map(|&(threads, rate)| (x(threads), y(rate))).collect();
        svg.line(&points, colour, 2.5);
        points.iter().for_each(|&point| svg.circle(point, 3.0, colour, colour));
        label_y = y(end(index)).max(label_y + 17.0);
        let speed_up = measurement.figures(&measurement.sweep[threads.len() - 1]).speed_up;
        svg.circle((RIGHT + 16.0, label_y), 3.0, colour, colour);
        svg.label(
            (RIGHT + 27.0, label_y),
            &format!("{}: {}/s, speed-up {speed_up:.2}", measurement.name, abbreviate(end(index))),
        );
    }
    svg.finish()
}
