//! The scaling chart: speed-up against threads, with one panel for each mode.

use super::measurement::Mode;
use super::{Measurement, Report, abbreviate, count};
use crate::puzzle::picture::Svg;

/// Okabe and Ito's colours, which people with colour blindness can tell apart, and a brown.
const COLOURS: [&str; 8] =
    ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000", "#8c6d31"];
const GRID: &str = "#e4e7eb";
const GUIDE: &str = "#7b8794";

const LEFT_MARGIN: f64 = 64.0;
const PANEL_TOP: f64 = 92.0;
const PANEL_SIDE: f64 = 250.0;
const PANEL_GAP: f64 = 44.0;
const PANEL_BOTTOM: f64 = PANEL_TOP + PANEL_SIDE;
/// The room between a panel's edge and its first and last thread counts.
const INSET: f64 = 14.0;
const LEGEND_TOP: f64 = PANEL_BOTTOM + 62.0;
const LEGEND_LINE: f64 = 18.0;
/// The least distance between the centres of two labels on the threads axis.
const LABEL_SPACING: f64 = 13.0;
/// Each workload is drawn this far to the right of the one before, so that error bars stay apart.
const DODGE: f64 = 2.5;

pub fn svg(report: &Report) -> String {
    let Report { machine, workloads, .. } = report;
    let width = LEFT_MARGIN + 3.0 * (PANEL_SIDE + PANEL_GAP) - PANEL_GAP / 2.0;
    let height = LEGEND_TOP + LEGEND_LINE * (workloads.len() + 1) as f64 + 10.0;
    let mut svg = Svg::new(width as usize, height as usize, "Speed-up against threads");
    let subtitle = format!("{}; {}", machine.hardware(), machine.build());
    svg.text((width / 2.0, 44.0), 12.0, GUIDE, &subtitle);
    let Some(axes) = Axes::new(workloads) else { return svg.finish() };

    let (x, y) = (20.0, PANEL_TOP + PANEL_SIDE / 2.0);
    svg.add(format_args!(r#"<g transform="rotate(-90 {x} {y})">"#));
    svg.text((x, y), 13.0, Svg::DARK, &format!("speed-up over {}", count(axes.fewest(), "thread")));
    svg.add(format_args!("</g>"));

    // On a crowded axis, a shifted point would seem to belong to another thread count.
    let dodge = if axes.most() - axes.fewest() < 8 { DODGE } else { 0.0 };
    for (index, mode) in Mode::ALL.into_iter().enumerate() {
        let left = LEFT_MARGIN + index as f64 * (PANEL_SIDE + PANEL_GAP);
        let panel = Panel { axes: &axes, mode, left };
        panel.draw_axes(&mut svg);
        panel.draw_guides(&mut svg, machine.cores);
        for (index, workload) in workloads.iter().enumerate() {
            let shift = dodge * (index as f64 - (workloads.len() - 1) as f64 / 2.0);
            let colour = COLOURS[index % COLOURS.len()];
            panel.draw_curve(&mut svg, workload, colour, shift);
            panel.draw_legend(&mut svg, workload, colour, LEGEND_TOP + LEGEND_LINE * index as f64);
        }
    }
    let caption = format!(
        "The legends give boards a second and speed-up on {}. Error bars show the spread of the rounds.",
        count(axes.most(), "thread")
    );
    svg.text((width / 2.0, height - 18.0), 12.0, GUIDE, &caption);
    svg.finish()
}

/// The linear scales that all panels share.
struct Axes {
    threads: Vec<usize>,
    /// The distance between grid lines, in speed-up.
    step: f64,
    /// The speed-ups at the bottom and the top of a panel.
    bottom: f64,
    top: f64,
}

impl Axes {
    fn new(workloads: &[Measurement]) -> Option<Self> {
        let first = workloads.first()?;
        let threads: Vec<_> = first.sweep.iter().map(|point| point.threads).collect();
        let mut lowest = 1.0_f64;
        let mut highest = first.ideal_speed_up(*threads.last()?);
        for workload in workloads {
            let cells = workload.sweep.iter().flat_map(|point| Mode::ALL.map(|mode| (point, mode)));
            for speed_up in cells.filter_map(|(point, mode)| workload.speed_up(point, mode)) {
                lowest = lowest.min(speed_up.value - speed_up.error());
                highest = highest.max(speed_up.value + speed_up.error());
            }
        }
        // A power of two, like the thread counts, that gives four to eight grid lines.
        let step = ((highest - lowest).max(1.0) / 4.0).log2().floor().exp2();
        let bottom = (((lowest / step).ceil() - 1.0) * step).max(0.0);
        Some(Self { threads, step, bottom, top: highest + step / 4.0 })
    }

    fn fewest(&self) -> usize {
        self.threads[0]
    }

    fn most(&self) -> usize {
        self.threads[self.threads.len() - 1]
    }

    fn y(&self, speed_up: f64) -> f64 {
        PANEL_BOTTOM - PANEL_SIDE * (speed_up - self.bottom).max(0.0) / (self.top - self.bottom)
    }
}

struct Panel<'a> {
    axes: &'a Axes,
    mode: Mode,
    left: f64,
}

impl Panel<'_> {
    fn x(&self, threads: usize) -> f64 {
        let (fewest, most) = (self.axes.fewest(), self.axes.most());
        let share =
            if most == fewest { 0.5 } else { (threads - fewest) as f64 / (most - fewest) as f64 };
        self.left + INSET + share * (PANEL_SIDE - 2.0 * INSET)
    }

    fn draw_axes(&self, svg: &mut Svg) {
        let Self { axes, left, .. } = *self;
        let (centre, right) = (left + PANEL_SIDE / 2.0, left + PANEL_SIDE);
        let title = match self.mode {
            Mode::InMemory => "Solving in memory",
            Mode::IntoParts => "A file into parts",
            Mode::IntoOneFile => "A file into one file",
        };
        svg.text((centre, PANEL_TOP - 16.0), 14.0, Svg::DARK, title);
        for line in 0..=((axes.top - axes.bottom) / axes.step) as u32 {
            let speed_up = axes.bottom + f64::from(line) * axes.step;
            let y = axes.y(speed_up);
            svg.line(&[(left, y), (right, y)], if line == 0 { GUIDE } else { GRID }, 1.0);
            svg.text((left - 16.0, y), 11.0, Svg::DARK, &speed_up.to_string());
        }
        let mut last_label = f64::MIN;
        for &threads in &axes.threads {
            let x = self.x(threads);
            svg.line(&[(x, PANEL_BOTTOM), (x, PANEL_BOTTOM + 4.0)], GUIDE, 1.0);
            if x - last_label >= LABEL_SPACING {
                svg.text((x, PANEL_BOTTOM + 15.0), 11.0, Svg::DARK, &threads.to_string());
                last_label = x;
            }
        }
        svg.text((centre, PANEL_BOTTOM + 34.0), 13.0, Svg::DARK, "threads");
    }

    /// The ideal line, and where the machine's cores run out.
    fn draw_guides(&self, svg: &mut Svg, cores: usize) {
        let (fewest, most) = (self.axes.fewest(), self.axes.most());
        let ideal = |threads| (self.x(threads), self.axes.y(threads as f64 / fewest as f64));
        let (key_x, key_y) = (self.left + 36.0, PANEL_TOP + 24.0);
        svg.rectangle((key_x - 6.0, key_y - 9.0), (74.0, 18.0), "white");
        svg.label((key_x + 31.0, key_y), "ideal");
        svg.add(format_args!(r#"<g stroke-dasharray="5 5">"#));
        svg.line(&[(key_x, key_y), (key_x + 25.0, key_y)], GUIDE, 1.5);
        svg.line(&[ideal(fewest), ideal(most)], GUIDE, 1.5);
        svg.add(format_args!("</g>"));
        if (fewest..most).contains(&cores) {
            let x = self.x(cores);
            svg.line(&[(x, PANEL_TOP), (x, PANEL_BOTTOM)], GUIDE, 0.7);
            svg.text((x, PANEL_TOP - 4.0), 10.0, GUIDE, &count(cores, "core"));
        }
    }

    fn draw_curve(&self, svg: &mut Svg, workload: &Measurement, colour: &str, shift: f64) {
        let mut curve = Vec::new();
        for point in &workload.sweep {
            let Some(speed_up) = workload.speed_up(point, self.mode) else { continue };
            let x = self.x(point.threads) + shift;
            let ends =
                [-1.0, 1.0].map(|side| self.axes.y(speed_up.value + side * speed_up.error()));
            svg.line(&ends.map(|y| (x, y)), colour, 1.0);
            ends.iter().for_each(|&y| svg.line(&[(x - 3.5, y), (x + 3.5, y)], colour, 1.0));
            curve.push((x, self.axes.y(speed_up.value)));
        }
        svg.line(&curve, colour, 1.8);
        curve.iter().for_each(|&point| svg.circle(point, 1.5, colour, colour));
    }

    fn draw_legend(&self, svg: &mut Svg, workload: &Measurement, colour: &str, y: f64) {
        let figures = workload.sweep.last().and_then(|point| {
            let (rate, speed_up) =
                (workload.rate(point, self.mode)?, workload.speed_up(point, self.mode)?);
            Some(format!("{}/s, {:.2}×", abbreviate(rate.value), speed_up.value))
        });
        svg.circle((self.left + 4.0, y), 3.0, colour, colour);
        let figures = figures.unwrap_or("not run".into());
        svg.label((self.left + 14.0, y), &format!("{}: {figures}", workload.name));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::Machine;
    use crate::bench::measurement::tests::measurement;

    /// Workloads that follow Amdahl's law, with one file held to four times one thread's rate.
    fn report(cores: usize) -> Report {
        let mut report = Report::new(Machine { cores, ..Machine::default() });
        for (name, serial) in [("camelot-few", 0.02), ("camelot-large", 0.005), ("<mine>", 0.04)] {
            let times = |threads: usize| {
                let time = |serial: f64| serial + (1.0 - serial) / threads as f64;
                (threads, [time(serial / 10.0), time(serial), time(serial).max(0.25)])
            };
            let sweep: Vec<_> = report.machine.thread_sweep().into_iter().map(times).collect();
            report.add(measurement(name, serial, &sweep));
        }
        report
    }

    #[test]
    fn every_line_stays_within_the_panels() {
        for cores in [1, 2, 6, 64] {
            let svg = svg(&report(cores));
            let lines = svg.split("points=\"").skip(1).filter_map(|rest| rest.split('"').next());
            for point in lines.flat_map(str::split_whitespace) {
                let y: f64 = point.split_once(',').unwrap().1.parse().unwrap();
                assert!((PANEL_TOP..=PANEL_BOTTOM + 4.0).contains(&y), "{point} for {cores} cores");
            }
            assert_eq!(svg.matches("&lt;mine&gt;: ").count(), 3);
        }
    }

    #[test]
    fn each_legend_gives_the_speed_up_of_its_own_panel() {
        let svg = svg(&report(64));
        for legend in ["56.8M/s, 56.84×", "28.3M/s, 28.32×", "4.00M/s, 4.00×"] {
            assert!(svg.contains(&format!("camelot-few: {legend}")), "{legend}");
        }
    }
}
