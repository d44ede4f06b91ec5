//! The report as a chart: accuracy by optimum above, and the shares of the verdicts below.

use itertools::Itertools;

use super::statistics::{Figures, Report, Series};
use crate::ops::Verdict;
use crate::ops::grade::RewardKind;
use crate::platform::text::printable;
use crate::report::chart::{self, DataPoint, Plot, PlotStyle};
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

/// The characters of a group's name that fit a legend.
const LONGEST_NAME: usize = 24;

/// There is room for this many groups. None has the colour of a verdict.
const GROUP_COLOURS: [&str; 8] =
    [chart::ORANGE, chart::GREEN, "#7b3fc4", "#8c6d31", "#9acd00", "#800026", "#ff00c8", "#1f4d2b"];

/// From the best verdict to the worst.
const VERDICT_COLOURS: [&str; 6] =
    [chart::BLUE, chart::SKY_BLUE, chart::PINK, chart::RED, chart::YELLOW, "#9aa5b1"];
const GRID: &str = "#d9dee3";

/// The rows of some optima, and their place on the horizontal axis.
struct Category {
    name: String,
    /// Whether it is a range of optima, such as `8-11`, and not one such as `unsolvable`.
    is_range: bool,
    figures: Figures,
    x: f64,
    width: f64,
}

impl Category {
    /// Its point on a curve, whose line joins the categories that have an optimum.
    fn point(&self, value: Option<f64>) -> Option<DataPoint> {
        Some(DataPoint { x: self.x, value: value?, interval: None, is_on_line: self.is_range })
    }

    fn accuracy(&self) -> Option<DataPoint> {
        let point = self.point(self.figures.share(Verdict::Correct))?;
        Some(DataPoint { interval: self.figures.interval(), ..point })
    }
}

fn categories(series: &Series, all: &Series) -> Vec<Category> {
    let (categories, named) = (series.ranges(MOST_RANGES, all), all.without_optimum().count());
    let (ranges, plot_width) = (categories.len() - named, CURVES.right - CURVES.left);
    let named_width = NAMED_WIDTH.max(plot_width / categories.len() as f64);
    let range_width = (plot_width - named as f64 * named_width) / ranges as f64;
    let mut edge = CURVES.left;
    let place = |(index, (name, figures))| {
        let width = if index < ranges { range_width } else { named_width };
        edge += width;
        Category { name, is_range: index < ranges, figures, x: edge - width / 2.0, width }
    };
    categories.into_iter().enumerate().map(place).collect()
}

pub(super) fn render(report: &Report) -> String {
    let shown = report.groups.iter().take(GROUP_COLOURS.len());
    let names = short_names(&shown.clone().map(|(name, _)| &name[..]).collect::<Vec<_>>());
    let groups: Vec<_> = names.into_iter().zip(shown.map(|(_, series)| series)).collect();

    let mut svg = Svg::new(WIDTH, HEIGHT, &title(report, &groups));
    let categories = categories(&report.all, &report.all);
    draw_axes(&mut svg, &CURVES, 25, &categories);
    let axis_title_y = if report.compares_groups() {
        draw_group_curves(&mut svg, report, &groups);
        draw_group_bars(&mut svg, &groups);
        CURVES.bottom + 36.0
    } else {
        draw_curves(&mut svg, report, &categories);
        draw_axes(&mut svg, &BARS, 50, &categories);
        categories.iter().for_each(|category| draw_bar(&mut svg, category));
        BARS.bottom + 44.0
    };
    svg.text((CURVES.centre().0, axis_title_y), 13.0, Svg::DARK, "optimum (moves)");
    for (line, (name, colour, _)) in segments(&report.all.overall).rev().enumerate() {
        BARS.draw_legend_entry(&mut svg, line, colour, name);
    }
    svg.label((8.0, HEIGHT as f64 - 12.0), &report.judged());
    svg.finish()
}

/// A grid line at each `step` percent, and the names of as many categories as there is room for.
fn draw_axes(svg: &mut Svg, plot: &Plot, step: usize, categories: &[Category]) {
    for percent in (0..=100).step_by(step) {
        plot.draw_grid_line(svg, f64::from(percent) / 100.0, GRID, &format!("{percent}%"));
    }
    let ranges = categories.iter().filter(|category| category.is_range);
    let room = ranges.map(|range| (range.name.len() + 1) as f64 * CHARACTER_WIDTH / range.width);
    let stride = room.fold(1.0, f64::max).ceil() as usize;
    for (index, category) in categories.iter().enumerate() {
        if index % stride == 0 || !category.is_range {
            plot.draw_x_label(svg, category.x, &category.name);
        }
    }
}

fn draw_curves(svg: &mut Svg, report: &Report, categories: &[Category]) {
    let accuracy: Vec<_> = categories.iter().filter_map(Category::accuracy).collect();
    let mut curves = vec![("correct, 95% interval".into(), chart::BLUE, accuracy)];
    let reward = report.subject.reward;
    // The mean binary reward is the accuracy itself.
    if reward != RewardKind::Binary {
        let rewards = categories.iter().filter_map(|at| at.point(at.figures.counts.mean_reward()));
        curves.push((format!("mean {reward} reward"), chart::ORANGE, rewards.collect()));
    }
    if let Some(k) = report.all.headline_k() {
        let passes = categories.iter().filter_map(|at| at.point(at.figures.pass_at(k)));
        curves.push((format!("pass@{k}"), chart::GREEN, passes.collect()));
    }
    // Accuracy is first in the legend but drawn last, so that it lies on top where curves meet.
    for line in (1..curves.len()).chain([0]) {
        let (name, colour, points) = &curves[line];
        CURVES.draw_legend_entry(svg, line, colour, name);
        CURVES.draw_series(svg, points, colour);
    }
}

/// Each group's accuracy, and its pass@k as a dashed line of the same colour.
fn draw_group_curves(svg: &mut Svg, report: &Report, groups: &[(String, &Series)]) {
    // One k for all, so that the lines can be compared.
    let k = groups.iter().filter_map(|(_, series)| series.headline_k()).min();
    for (index, (name, series)) in groups.iter().enumerate() {
        let (colour, mut categories) = (GROUP_COLOURS[index], categories(series, &report.all));
        // Side by side, the error bars do not hide each other.
        let offset = (index as f64 + 0.5) / groups.len() as f64 - 0.5;
        categories.iter_mut().for_each(|category| category.x += offset * category.width / 3.0);
        if let (Some(k), Some(_)) = (k, series.headline_k()) {
            let ranges = categories.iter().filter(|category| category.is_range);
            let point = |range: &Category| Some((range.x, CURVES.y(range.figures.pass_at(k)?)));
            let line: Vec<_> = ranges.filter_map(point).collect();
            svg.group(r#"stroke-dasharray="4 4""#, |svg| svg.line(&line, colour, 1.5));
        }
        let accuracy: Vec<_> = categories.iter().filter_map(Category::accuracy).collect();
        CURVES.draw_series(svg, &accuracy, colour);
        let share = series.overall.share(Verdict::Correct).map(percent).unwrap_or_default();
        CURVES.draw_legend_entry(svg, index, colour, &format!("{name} {share}"));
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
fn draw_group_bars(svg: &mut Svg, groups: &[(String, &Series)]) {
    let (start, top) = (BARS.left + LONGEST_NAME as f64 * CHARACTER_WIDTH, BARS.top + 20.0);
    let height = ((BARS.bottom + 20.0 - top) / groups.len() as f64).min(60.0);
    for (index, (name, series)) in groups.iter().enumerate() {
        let (mut x, y) = (start, top + height * index as f64);
        svg.label((BARS.left, y + 0.4 * height), name);
        for (_, colour, share) in segments(&series.overall) {
            let width = share * (BARS.right - start);
            svg.rectangle((x, y), (width, 0.8 * height), colour);
            x += width;
        }
    }
    let y = top + height * groups.len() as f64 + 6.0;
    for percent in [0, 25, 50, 75, 100] {
        let x = start + f64::from(percent) / 100.0 * (BARS.right - start);
        svg.text((x, y), 12.0, Svg::DARK, &format!("{percent}%"));
    }
}

fn title(report: &Report, groups: &[(String, &Series)]) -> String {
    let (overall, accuracy) = (&report.all.overall, report.all.overall.share(Verdict::Correct));
    let (rows, boards) = (counted(overall.rows(), "answer"), counted(overall.boards(), "board"));
    if let (Some(difference), [(first, _), (second, _)]) = (report.difference, groups) {
        difference.describe(first, second)
    } else if report.compares_groups() {
        format!("{rows} to {boards}, in {} groups", report.groups.len())
    } else if let (Some(share), Some((low, high))) = (accuracy, overall.interval()) {
        let [share, low, high] = [share, low, high].map(percent);
        format!("{rows} to {boards}: {share} correct (95% interval {low} to {high})")
    } else {
        "No row has a valid board".into()
    }
}

fn draw_bar(svg: &mut Svg, category: &Category) {
    let width = (0.8 * category.width).min(40.0);
    let mut below = 0.0;
    for (_, colour, share) in segments(&category.figures) {
        let (top, bottom) = (BARS.y(below + share), BARS.y(below));
        svg.rectangle((category.x - width / 2.0, top), (width, bottom - top), colour);
        below += share;
    }
}

/// The name, colour and share of each part of a bar: the verdicts from best to worst, and then the
/// rows that got no whole reply.
fn segments(figures: &Figures) -> impl DoubleEndedIterator<Item = (&str, &str, f64)> {
    let (counts, mut segments) = (&figures.counts, Vec::new());
    for (verdict, colour) in Verdict::of_valid_boards().zip(VERDICT_COLOURS) {
        let apart = if verdict == Verdict::Unreadable { counts.cut_off + counts.failed } else { 0 };
        segments.push((verdict.name(), colour, counts.count(verdict) - apart));
    }
    segments.extend([("cut off", "#616e7c", counts.cut_off), ("failed", Svg::DARK, counts.failed)]);
    let occurring = segments.into_iter().filter(|&(_, _, rows)| rows > 0);
    occurring.map(|(name, colour, rows)| (name, colour, rows as f64 / figures.rows() as f64))
}

/// Names that fit a legend and all differ.
pub(super) fn short_names(names: &[&str]) -> Vec<String> {
    // A value of `model` may be any text, and only so much of it is compared.
    let start = |name: &&str| printable(&String::from_iter(name.chars().take(400)));
    let names: Vec<_> = names.iter().map(start).collect();
    let short: Vec<_> = names.iter().map(|name| shortened(name, &names)).collect();
    let unique = |(index, name): (usize, &String)| {
        let has_twin = short.iter().filter(|&other| other == name).count() > 1;
        if has_twin { format!("{}: {name}", index + 1) } else { name.clone() }
    };
    short.iter().enumerate().map(unique).collect()
}

/// A long name keeps the words that tell it from the others of `all`.
fn shortened(name: &str, all: &[String]) -> String {
    if name.chars().count() <= LONGEST_NAME {
        return name.into();
    }
    let own: Vec<_> = words(name).collect();
    let first_new = |other: &String| own.iter().position(|word| !words(other).contains(word));
    let places = all.iter().filter_map(first_new).sorted().dedup();
    let mut kept: Vec<_> = places.map(|place| own[place].to_string()).collect();
    if kept.is_empty() {
        kept.push(name.into());
    }
    // The longest word gives way first.
    while kept.join(" ").chars().count() > LONGEST_NAME
        && let Some(longest) = kept.iter_mut().max_by_key(|word| word.chars().count())
    {
        let mut letters: Vec<_> = longest.chars().filter(|&letter| letter != '…').collect();
        letters.remove(letters.len() / 2);
        letters.insert(letters.len() / 2, '…');
        *longest = String::from_iter(letters);
    }
    kept.join(" ")
}

/// The words of a name or a path, without any extension.
fn words(name: &str) -> impl Iterator<Item = &str> {
    let parts = name.rsplit_once('.').filter(|(_, end)| end.starts_with(char::is_alphabetic));
    parts.map_or(name, |(stem, _)| stem).split(['/', '\\', '-', '_', ' ', '='])
}
