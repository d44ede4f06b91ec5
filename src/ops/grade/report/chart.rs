//! The report as a chart: accuracy by optimum above, and the shares of the verdicts below.

use super::groups::{LONGEST_NAME, short_names};
use super::{Figures, Report, Series};
use crate::ops::grade::{RewardKind, Verdict};
use crate::report::chart::{self, DataPoint, Legend, Plot, PlotStyle};
use crate::report::svg::Svg;
use crate::report::{counted, percent};

const WIDTH: usize = 960;
const HEIGHT: usize = 560;
const CURVES: Plot = Plot {
    left: 60.0,
    right: 680.0,
    top: 55.0,
    bottom: 295.0,
    scale: (0.0, 1.0),
    style: PlotStyle {
        font_size: 12.0,
        label_offset: (24.0, 17.0),
        line_width: 2.0,
        error_bar_width: 1.2,
        dot_radius: 2.5,
    },
};
const BARS: Plot = Plot { top: 340.0, bottom: 490.0, ..CURVES };

/// Beyond this many optima, neighbours are drawn together.
const MOST_RANGES: u32 = 40;
/// The room for a category such as `unsolvable`, whose name is longer than a number.
const NAMED_WIDTH: f64 = 84.0;
/// The approximate width of a character of a label.
const CHARACTER_WIDTH: f64 = 7.5;

/// There is room for this many groups. None has the colour of a verdict.
const GROUP_COLOURS: [&str; 8] =
    [chart::ORANGE, chart::GREEN, "#7b3fc4", "#8c6d31", "#9acd00", "#800026", "#ff00c8", "#1f4d2b"];

const GREY: &str = "#9aa5b1";
const GRID: &str = "#d9dee3";

/// The rows of some optima, and their place on the horizontal axis.
struct Category {
    name: String,
    figures: Figures,
    x: f64,
    width: f64,
}

/// Whether a category is a range of optima, such as `8-11`, and not one such as `unsolvable`.
fn is_range(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_digit())
}

fn categories(series: &Series, all: &Series) -> Vec<Category> {
    let categories = series.ranges(MOST_RANGES, all);
    let ranges = categories.iter().filter(|(name, _)| is_range(name)).count() as f64;
    let named = categories.len() as f64 - ranges;
    let plot_width = CURVES.right - CURVES.left;
    let named_width = NAMED_WIDTH.max(plot_width / categories.len() as f64);
    let mut edge = CURVES.left;
    let place = |(name, figures): (String, Figures)| {
        let range_width = || (plot_width - named * named_width) / ranges;
        let width = if is_range(&name) { range_width() } else { named_width };
        edge += width;
        Category { name, figures, x: edge - width / 2.0, width }
    };
    categories.into_iter().map(place).collect()
}

pub(super) fn render(report: &Report) -> String {
    let mut svg = Svg::new(WIDTH, HEIGHT, &title(report));
    let categories = categories(&report.all, &report.all);
    draw_grid(&mut svg, &CURVES, 25);
    draw_x_labels(&mut svg, &CURVES, &categories);
    let axis_title = if report.compares_groups() {
        draw_group_curves(&mut svg, report);
        draw_group_bars(&mut svg, report);
        (CURVES.centre().0, CURVES.bottom + 36.0)
    } else {
        draw_curves(&mut svg, report, &categories);
        draw_grid(&mut svg, &BARS, 50);
        draw_x_labels(&mut svg, &BARS, &categories);
        categories.iter().for_each(|category| draw_bar(&mut svg, category));
        (BARS.centre().0, BARS.bottom + 44.0)
    };
    svg.text(axis_title, 13.0, Svg::DARK, "optimum (moves)");
    let occurring = kinds(&report.all.overall).into_iter().filter(|kind| kind.share > 0.0);
    for (line, kind) in occurring.rev().enumerate() {
        legend(&BARS).draw_entry(&mut svg, line, kind.colour, kind.name);
    }
    svg.label((8.0, HEIGHT as f64 - 12.0), &report.judged());
    svg.finish()
}

fn draw_grid(svg: &mut Svg, plot: &Plot, step: usize) {
    for percent in (0..=100).step_by(step) {
        plot.draw_grid_line(svg, f64::from(percent) / 100.0, GRID, &format!("{percent}%"));
    }
}

fn accuracy(categories: &[Category]) -> Vec<DataPoint> {
    curve(categories, |figures| figures.share(Verdict::Correct), Figures::interval)
}

fn draw_curves(svg: &mut Svg, report: &Report, categories: &[Category]) {
    let mut curves = vec![("correct, 95% interval".into(), chart::BLUE, accuracy(categories))];
    let reward = report.subject.reward;
    // The mean binary reward is the accuracy itself.
    if reward != RewardKind::Binary {
        let rewards = curve(categories, |figures| figures.counts.mean_reward(), |_| None);
        curves.push((format!("mean {reward} reward"), chart::ORANGE, rewards));
    }
    if let Some(k) = report.all.headline_k() {
        let passes = curve(categories, |figures| figures.pass_at(k), |_| None);
        curves.push((format!("pass@{k}"), chart::GREEN, passes));
    }
    // Accuracy is first in the legend but drawn last, so that it lies on top where curves meet.
    for line in (1..curves.len()).chain([0]) {
        let (name, colour, points) = &curves[line];
        legend(&CURVES).draw_entry(svg, line, colour, name);
        CURVES.draw_series(svg, points, colour);
    }
}

/// Each group's accuracy, and its pass@k as a dashed line of the same colour.
fn draw_group_curves(svg: &mut Svg, report: &Report) {
    let groups = shown_groups(report);
    // One k for all, so that the lines can be compared.
    let k = groups.iter().filter_map(|(_, series)| series.headline_k()).min();
    for (index, (name, series)) in groups.iter().enumerate() {
        let (colour, mut categories) = (GROUP_COLOURS[index], categories(series, &report.all));
        // Side by side, the error bars do not hide each other.
        let offset = (index as f64 + 0.5) / groups.len() as f64 - 0.5;
        categories.iter_mut().for_each(|category| category.x += offset * category.width / 3.0);
        if let Some(k) = k.filter(|_| series.headline_k().is_some()) {
            let passes = curve(&categories, |figures| figures.pass_at(k), |_| None);
            let line: Vec<_> = (passes.iter().filter(|point| point.is_on_line))
                .map(|point| (point.x, CURVES.y(point.value)))
                .collect();
            svg.group(r#"stroke-dasharray="4 4""#, |svg| svg.line(&line, colour, 1.5));
        }
        CURVES.draw_series(svg, &accuracy(&categories), colour);
        let share = series.overall.share(Verdict::Correct).map(percent).unwrap_or_default();
        legend(&CURVES).draw_entry(svg, index, colour, &format!("{name} {share}"));
    }
    let unshown = report.groups.len() - groups.len();
    let notes = [
        (unshown > 0).then(|| format!("{unshown} more not shown")),
        Some("solid: correct, 95% interval".into()),
        k.map(|k| format!("dashed: pass@{k}")),
    ];
    for (line, note) in (groups.len()..).zip(notes.into_iter().flatten()) {
        svg.label((CURVES.right + 20.0, CURVES.top + 12.0 + 22.0 * line as f64), &note);
    }
}

/// A bar across the chart for each group, with the shares of its verdicts.
fn draw_group_bars(svg: &mut Svg, report: &Report) {
    let groups = shown_groups(report);
    let (start, top) = (BARS.left + LONGEST_NAME as f64 * CHARACTER_WIDTH, BARS.top + 20.0);
    let height = ((BARS.bottom + 20.0 - top) / groups.len() as f64).min(60.0);
    for (index, (name, series)) in groups.iter().enumerate() {
        let (mut x, y) = (start, top + height * index as f64);
        svg.label((BARS.left, y + 0.4 * height), name);
        for kind in kinds(&series.overall).into_iter().filter(|kind| kind.share > 0.0) {
            let width = kind.share * (BARS.right - start);
            svg.rectangle((x, y), (width, 0.8 * height), kind.colour);
            x += width;
        }
    }
    for percent in [0, 25, 50, 75, 100] {
        let x = start + f64::from(percent) / 100.0 * (BARS.right - start);
        svg.text(
            (x, top + height * groups.len() as f64 + 6.0),
            12.0,
            Svg::DARK,
            &format!("{percent}%"),
        );
    }
}

/// The groups that there is room for, each with its short name.
fn shown_groups(report: &Report) -> Vec<(String, &Series)> {
    let groups = report.groups.iter().take(GROUP_COLOURS.len());
    let names: Vec<_> = groups.clone().map(|(name, _)| &name[..]).collect();
    short_names(&names).into_iter().zip(groups.map(|(_, series)| series)).collect()
}

fn legend(plot: &Plot) -> Legend {
    Legend::Squares((plot.right + 20.0, plot.top + 8.0))
}

fn title(report: &Report) -> String {
    let overall = &report.all.overall;
    if let (Some(difference), [(first, _), (second, _)]) =
        (report.difference, &shown_groups(report)[..])
    {
        return format!("{first} minus {second}: {}", difference.describe());
    }
    if report.compares_groups() {
        let (rows, boards) =
            (counted(overall.rows(), "answer"), counted(overall.boards(), "board"));
        return format!("{rows} to {boards}, in {} groups", report.groups.len());
    }
    let (Some(share), Some((low, high))) = (overall.share(Verdict::Correct), overall.interval())
    else {
        return "No row has a valid board".into();
    };
    format!(
        "{} to {}: {} correct (95% interval {} to {})",
        counted(overall.rows(), "answer"),
        counted(overall.boards(), "board"),
        percent(share),
        percent(low),
        percent(high),
    )
}

/// Names as many of the categories as there is room for.
fn draw_x_labels(svg: &mut Svg, plot: &Plot, categories: &[Category]) {
    let ranges = categories.iter().filter(|category| is_range(&category.name));
    let room =
        ranges.map(|category| (category.name.len() + 1) as f64 * CHARACTER_WIDTH / category.width);
    let stride = room.fold(1.0, f64::max).ceil() as usize;
    for (index, category) in categories.iter().enumerate() {
        if index % stride == 0 || !is_range(&category.name) {
            plot.draw_x_label(svg, category.x, &category.name);
        }
    }
}

/// A point for each category with a value. The line joins those that have an optimum.
fn curve(
    categories: &[Category],
    value: impl Fn(&Figures) -> Option<f64>,
    interval: impl Fn(&Figures) -> Option<(f64, f64)>,
) -> Vec<DataPoint> {
    let point = |Category { name, figures, x, .. }: &Category| {
        let (value, interval) = (value(figures)?, interval(figures));
        Some(DataPoint { x: *x, value, interval, is_on_line: is_range(name) })
    };
    categories.iter().filter_map(point).collect()
}

fn draw_bar(svg: &mut Svg, category: &Category) {
    let width = (0.8 * category.width).min(40.0);
    let mut below = 0.0;
    for kind in kinds(&category.figures).into_iter().filter(|kind| kind.share > 0.0) {
        let (top, bottom) = (BARS.y(below + kind.share), BARS.y(below));
        svg.rectangle((category.x - width / 2.0, top), (width, bottom - top), kind.colour);
        below += kind.share;
    }
}

/// One kind of row in a bar.
struct Kind {
    name: &'static str,
    colour: &'static str,
    share: f64,
}

/// The verdicts from best to worst, with the rows that got no whole reply set apart.
fn kinds(figures: &Figures) -> Vec<Kind> {
    let counts = &figures.counts;
    let kind = |name, colour, rows| Kind {
        name,
        colour,
        share: rows as f64 / figures.rows().max(1) as f64,
    };
    let of_verdict = |verdict: Verdict| {
        let set_apart =
            if verdict == Verdict::Unreadable { counts.cut_off + counts.failed } else { 0 };
        kind(verdict.name(), colour(verdict), counts.count(verdict) - set_apart)
    };
    let unanswered =
        [kind("cut off", "#616e7c", counts.cut_off), kind("failed", Svg::DARK, counts.failed)];
    Verdict::of_valid_boards().map(of_verdict).chain(unanswered).collect()
}

fn colour(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Correct => chart::BLUE,
        Verdict::Longer => chart::SKY_BLUE,
        Verdict::Wrong => chart::PINK,
        Verdict::Illegal => chart::RED,
        Verdict::Unfinished => chart::YELLOW,
        Verdict::Unreadable | Verdict::Invalid => GREY,
    }
}
