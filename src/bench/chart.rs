//! The scaling chart: speed-up against threads, with one panel for each mode.

use super::measurement::{Estimate, Measurement, Mode};
use super::report::BenchReport;
use crate::report::chart::{DataPoint, Plot, PlotStyle, RED, SERIES_COLOURS};
use crate::report::svg::Svg;
use crate::report::{abbreviate, counted};

/// In the order of [`Mode::ALL`].
const PANEL_TITLES: [&str; 3] = ["Solving in memory", "A file into parts", "A file into one file"];

const GRID: &str = "#e4e7eb";
const GUIDE: &str = "#7b8794";
const STYLE: PlotStyle = PlotStyle {
    font_size: 11.0,
    label_offset: (16.0, 15.0),
    line_width: 1.8,
    error_bar_width: 1.0,
    dot_radius: 1.5,
};

const LEFT_MARGIN: f64 = 64.0;
const PANEL_TOP: f64 = 92.0;
const PANEL_SIDE: f64 = 250.0;
const PANEL_GAP: f64 = 44.0;
const PANEL_BOTTOM: f64 = PANEL_TOP + PANEL_SIDE;
/// The room between a panel's edge and its first and last thread counts.
const INSET: f64 = 14.0;
const LEGEND_TOP: f64 = PANEL_BOTTOM + 62.0;
const LINE_HEIGHT: f64 = 18.0;
/// The least distance between the centres of two labels on the threads axis.
const LABEL_SPACING: f64 = 13.0;
/// Each workload is drawn this far to the right of the one before, so that error bars stay apart.
const SERIES_OFFSET: f64 = 2.5;

pub fn svg(report: &BenchReport) -> String {
    let BenchReport { machine, workloads, .. } = report;
    let panels = Mode::ALL.map(|mode| Panel::new(workloads, mode));
    let [fewest, most] = [panels[0].fewest, panels[0].most].map(|count| counted(count, "thread"));
    // The lines of text under the legends, with their colours.
    let key = format!("The legends give boards a second and speed-up on {most}.");
    let mut notes = vec![(key + " Error bars show the spread of the rounds.", GUIDE)];
    notes.extend(report.busy_note().map(|note| (format!("Note: {note}."), RED)));
    let line_y = |line: usize| LEGEND_TOP + LINE_HEIGHT * line as f64 + 10.0;
    let width = LEFT_MARGIN + 3.0 * (PANEL_SIDE + PANEL_GAP) - PANEL_GAP / 2.0;
    let height = line_y(workloads.len() + notes.len());
    let mut svg = Svg::new(width as usize, height as usize, "Speed-up against threads");
    let subtitle = format!("{}; {}", machine.hardware(), machine.build());
    svg.text((width / 2.0, 44.0), 12.0, GUIDE, &subtitle);

    let (x, y) = (20.0, PANEL_TOP + PANEL_SIDE / 2.0);
    svg.group(&format!(r#"transform="rotate(-90 {x} {y})""#), |svg| {
        svg.text((x, y), 13.0, Svg::DARK, &format!("speed-up over {fewest}"));
    });

    for panel in panels {
        panel.draw_axes(&mut svg);
        panel.draw_guides(&mut svg, machine.cores);
        panel.draw_workloads(&mut svg, workloads);
    }
    for (line, (note, colour)) in (workloads.len()..).zip(&notes) {
        svg.text((width / 2.0, line_y(line)), 12.0, colour, note);
    }
    svg.finish()
}

/// The plot of one mode. All panels have the same linear scales.
struct Panel {
    mode: Mode,
    plot: Plot,
    threads: Vec<usize>,
    fewest: usize,
    most: usize,
    /// The distance between grid lines, in speed-up.
    step: f64,
}

impl Panel {
    fn new(workloads: &[Measurement], mode: Mode) -> Self {
        let sweep = workloads.first().map_or(&[][..], |first| &first.sweep);
        let threads: Vec<_> = sweep.iter().map(|point| point.threads).collect();
        let [fewest, most] = [threads.first(), threads.last()].map(|end| *end.unwrap_or(&1));
        let (mut lowest, mut highest) = (1.0_f64, most as f64 / fewest as f64);
        for workload in workloads {
            let speed_ups =
                workload.cells().filter_map(|(point, mode)| workload.speed_up(point, mode));
            for (low, high) in speed_ups.map(Estimate::interval) {
                (lowest, highest) = (lowest.min(low), highest.max(high));
            }
        }
        // A power of two, like the thread counts, that gives four to eight grid lines.
        let step = ((highest - lowest).max(1.0) / 4.0).log2().floor().exp2();
        let first_line = (((lowest / step).ceil() - 1.0) * step).max(0.0);
        let scale = (first_line, highest + step / 4.0);
        let left = LEFT_MARGIN + f64::from(mode as u8) * (PANEL_SIDE + PANEL_GAP);
        let (right, top, bottom) = (left + PANEL_SIDE, PANEL_TOP, PANEL_BOTTOM);
        let plot = Plot { left, right, top, bottom, scale, style: STYLE };
        Self { mode, plot, threads, fewest, most, step }
    }

    fn x(&self, threads: usize) -> f64 {
        let Self { fewest, most, .. } = *self;
        let share =
            if most == fewest { 0.5 } else { (threads - fewest) as f64 / (most - fewest) as f64 };
        self.plot.left + INSET + share * (PANEL_SIDE - 2.0 * INSET)
    }

    fn draw_axes(&self, svg: &mut Svg) {
        let (step, (bottom, top)) = (self.step, self.plot.scale);
        let (centre, _) = self.plot.centre();
        let title = PANEL_TITLES[self.mode as usize];
        svg.text((centre, PANEL_TOP - 16.0), 14.0, Svg::DARK, title);
        for line in 0..=((top - bottom) / step) as u32 {
            let speed_up = bottom + f64::from(line) * step;
            let colour = if line == 0 { GUIDE } else { GRID };
            self.plot.draw_grid_line(svg, speed_up, colour, &speed_up.to_string());
        }
        let mut last_label = f64::MIN;
        for &threads in &self.threads {
            let x = self.x(threads);
            svg.line(&[(x, PANEL_BOTTOM), (x, PANEL_BOTTOM + 4.0)], GUIDE, 1.0);
            if x - last_label >= LABEL_SPACING {
                self.plot.draw_x_label(svg, x, &threads.to_string());
                last_label = x;
            }
        }
        svg.text((centre, PANEL_BOTTOM + 34.0), 13.0, Svg::DARK, "threads");
    }

    /// The ideal line, and where the machine's cores run out.
    fn draw_guides(&self, svg: &mut Svg, cores: usize) {
        let Self { fewest, most, .. } = *self;
        let ideal = |threads| (self.x(threads), self.plot.y(threads as f64 / fewest as f64));
        let (key_x, key_y) = (self.plot.left + 36.0, PANEL_TOP + 24.0);
        svg.rectangle((key_x - 6.0, key_y - 9.0), (74.0, 18.0), "white");
        svg.label((key_x + 31.0, key_y), "ideal");
        svg.group(r#"stroke-dasharray="5 5""#, |svg| {
            svg.line(&[(key_x, key_y), (key_x + 25.0, key_y)], GUIDE, 1.5);
            svg.line(&[ideal(fewest), ideal(most)], GUIDE, 1.5);
        });
        if (fewest..most).contains(&cores) {
            let x = self.x(cores);
            svg.line(&[(x, PANEL_TOP), (x, PANEL_BOTTOM)], GUIDE, 0.7);
            svg.text((x, PANEL_TOP - 4.0), 10.0, GUIDE, &counted(cores, "core"));
        }
    }

    /// A series for each workload, and its entry in the legend under the plot.
    fn draw_workloads(&self, svg: &mut Svg, workloads: &[Measurement]) {
        // On a crowded axis, a shifted point would seem to belong to another thread count.
        let offset = if self.most - self.fewest < 8 { SERIES_OFFSET } else { 0.0 };
        for (index, workload) in workloads.iter().enumerate() {
            let shift = offset * (index as f64 - (workloads.len() - 1) as f64 / 2.0);
            let points = workload.sweep.iter().filter_map(|point| {
                let speed_up = workload.speed_up(point, self.mode)?;
                let (x, interval) = (self.x(point.threads) + shift, Some(speed_up.interval()));
                Some(DataPoint { x, value: speed_up.value, interval, is_on_line: true })
            });
            let colour = SERIES_COLOURS[index % SERIES_COLOURS.len()];
            self.plot.draw_series(svg, &Vec::from_iter(points), colour);
            let (x, y) = (self.plot.left, LEGEND_TOP + LINE_HEIGHT * index as f64);
            svg.circle((x + 4.0, y), 3.0, colour, colour);
            svg.label((x + 14.0, y), &self.legend_text(workload));
        }
    }

    fn legend_text(&self, workload: &Measurement) -> String {
        let figures = workload.sweep.last().and_then(|point| {
            let (rate, speed_up) =
                (workload.rate(point, self.mode)?, workload.speed_up(point, self.mode)?);
            Some(format!("{}/s, {:.2}×", abbreviate(rate.value), speed_up.value))
        });
        format!("{}: {}", workload.name, figures.as_deref().unwrap_or("not run"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::report::Machine;
    use crate::bench::sections;
    use crate::bench::tests::measurement;

    /// Workloads that follow Amdahl's law, with one file held to four times one thread's rate.
    fn report(cores: usize) -> BenchReport {
        let mut report = BenchReport::new(Machine { cores, ..Machine::default() });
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
    fn the_chart_and_the_report_say_when_other_programs_took_the_cores() {
        for (share, is_busy) in [(0.5, true), (0.99, false)] {
            let report = BenchReport { cpu_share: Some(share), ..report(2) };
            let mut document = sections::introduction(&report);
            sections::add_conclusion(&mut document, &report);
            for text in [svg(&report), document.to_markdown(), document.take_text()] {
                assert_eq!(text.contains("other programs took the cores"), is_busy, "{text}");
            }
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
