//! The report as a chart: accuracy by optimum above, and the shares of the verdicts below.

use super::{Group, Report, percent};
use crate::ops::verify::{RewardKind, Verdict};
use crate::puzzle::picture::Svg;

const WIDTH: usize = 880;
const HEIGHT: usize = 560;
const LEFT: f64 = 60.0;
const RIGHT: f64 = 680.0;
const LEGEND: f64 = 700.0;
const CURVES: Panel = Panel { top: 55.0, bottom: 295.0 };
const BARS: Panel = Panel { top: 340.0, bottom: 490.0 };

/// Beyond this many optima, neighbours are drawn together.
const MOST_RANGES: u32 = 40;
/// The room for a group such as `unsolvable`, whose name is longer than a number.
const NAMED_WIDTH: f64 = 84.0;
/// The approximate width of a character of a label.
const CHARACTER_WIDTH: f64 = 7.5;

// Okabe and Ito's colours, which people with colour blindness can tell apart.
const BLUE: &str = "#0072b2";
const SKY_BLUE: &str = "#56b4e9";
const GREEN: &str = "#009e73";
const YELLOW: &str = "#f0e442";
const ORANGE: &str = "#e69f00";
const RED: &str = "#d55e00";
const PINK: &str = "#cc79a7";
const GREY: &str = "#9aa5b1";
const GRID: &str = "#d9dee3";

/// A band of the picture whose height stands for the shares from 0 to 1.
struct Panel {
    top: f64,
    bottom: f64,
}

impl Panel {
    fn y(&self, share: f64) -> f64 {
        self.bottom - share * (self.bottom - self.top)
    }

    fn draw_grid(&self, svg: &mut Svg, steps: u32) {
        for step in 0..=steps {
            let y = self.y(f64::from(step) / f64::from(steps));
            svg.line(&[(LEFT, y), (RIGHT, y)], GRID, 1.0);
            svg.text((LEFT - 24.0, y), 12.0, Svg::DARK, &format!("{}%", 100 * step / steps));
        }
    }

    /// Draws the entry of the legend at `place`, counting down from the top.
    fn draw_key(&self, svg: &mut Svg, place: usize, colour: &str, name: &str) {
        let y = self.top + 8.0 + 22.0 * place as f64;
        svg.rectangle((LEGEND, y - 6.0), (12.0, 12.0), colour);
        svg.label((LEGEND + 18.0, y), name);
    }
}

/// A group's place on the horizontal axis.
struct Slot {
    name: String,
    group: Group,
    x: f64,
    width: f64,
}

fn is_range(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_digit())
}

fn slots(report: &Report) -> Vec<Slot> {
    let groups = report.ranges(MOST_RANGES);
    let ranges = groups.iter().filter(|(name, _)| is_range(name)).count() as f64;
    let named = groups.len() as f64 - ranges;
    let named_width = NAMED_WIDTH.max((RIGHT - LEFT) / groups.len() as f64);
    let mut edge = LEFT;
    let place = |(name, group): (String, Group)| {
        let range_width = || (RIGHT - LEFT - named * named_width) / ranges;
        let width = if is_range(&name) { range_width() } else { named_width };
        edge += width;
        Slot { name, group, x: edge - width / 2.0, width }
    };
    groups.into_iter().map(place).collect()
}

pub(super) fn render(report: &Report, reward: RewardKind) -> String {
    let mut svg = Svg::new(WIDTH, HEIGHT, &title(&report.overall));
    let slots = slots(report);
    CURVES.draw_grid(&mut svg, 4);
    BARS.draw_grid(&mut svg, 2);
    draw_axis(&mut svg, &slots);

    // The mean binary reward is the accuracy itself.
    let shows_reward = reward != RewardKind::Binary;
    if shows_reward {
        CURVES.draw_key(&mut svg, 1, ORANGE, &format!("mean {reward} reward"));
        draw_curve(&mut svg, &slots, ORANGE, |group| group.counts.mean_reward());
    }
    if let Some(k) = report.headline_k() {
        CURVES.draw_key(&mut svg, 1 + usize::from(shows_reward), GREEN, &format!("pass@{k}"));
        draw_curve(&mut svg, &slots, GREEN, |group| group.pass_at(k));
    }
    // Accuracy is drawn last, so that it lies on top where the curves meet.
    CURVES.draw_key(&mut svg, 0, BLUE, "correct, 95% interval");
    slots.iter().for_each(|slot| draw_interval(&mut svg, slot));
    draw_curve(&mut svg, &slots, BLUE, |group| group.share(Verdict::Correct));

    let occurs = |&verdict: &Verdict| report.overall.counts.count(verdict) > 0;
    for (place, verdict) in Verdict::of_valid_boards().filter(occurs).rev().enumerate() {
        BARS.draw_key(&mut svg, place, colour(verdict), verdict.name());
    }
    slots.iter().for_each(|slot| draw_bar(&mut svg, slot));
    svg.finish()
}

fn title(overall: &Group) -> String {
    let (Some(share), Some(interval)) = (overall.share(Verdict::Correct), overall.interval())
    else {
        return "No row has a valid board".into();
    };
    let counted =
        |count: u64, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    format!(
        "{} to {}: {} correct (95% interval {} to {})",
        counted(overall.rows(), "answer"),
        counted(overall.boards(), "board"),
        percent(share),
        percent(interval.low),
        percent(interval.high),
    )
}

/// Names as many of the slots as there is room for.
fn draw_axis(svg: &mut Svg, slots: &[Slot]) {
    let ranges = slots.iter().filter(|slot| is_range(&slot.name));
    let room = ranges.map(|slot| (slot.name.len() + 1) as f64 * CHARACTER_WIDTH / slot.width);
    let stride = room.fold(1.0, f64::max).ceil() as usize;
    for (index, slot) in slots.iter().enumerate() {
        if index % stride == 0 || !is_range(&slot.name) {
            svg.text((slot.x, CURVES.bottom + 17.0), 12.0, Svg::DARK, &slot.name);
            svg.text((slot.x, BARS.bottom + 17.0), 12.0, Svg::DARK, &slot.name);
        }
    }
    let middle = (LEFT + RIGHT) / 2.0;
    svg.text((middle, BARS.bottom + 44.0), 13.0, Svg::DARK, "optimum (moves)");
}

/// Draws a point for each slot with a value, and a line through those that have an optimum.
fn draw_curve(svg: &mut Svg, slots: &[Slot], colour: &str, value: impl Fn(&Group) -> Option<f64>) {
    let point = |slot: &Slot| Some((slot.x, CURVES.y(value(&slot.group)?)));
    let line: Vec<_> = slots.iter().filter(|slot| is_range(&slot.name)).filter_map(point).collect();
    svg.line(&line, colour, 2.0);
    slots.iter().filter_map(point).for_each(|point| svg.circle(point, 2.5, colour, colour));
}

fn draw_interval(svg: &mut Svg, slot: &Slot) {
    let Some(interval) = slot.group.interval() else { return };
    let (low, high) = (CURVES.y(interval.low), CURVES.y(interval.high));
    svg.line(&[(slot.x, low), (slot.x, high)], BLUE, 1.2);
    for y in [low, high] {
        svg.line(&[(slot.x - 3.5, y), (slot.x + 3.5, y)], BLUE, 1.2);
    }
}

fn draw_bar(svg: &mut Svg, slot: &Slot) {
    let width = (0.8 * slot.width).min(40.0);
    let mut below = 0.0;
    for verdict in Verdict::of_valid_boards() {
        let Some(share) = slot.group.share(verdict).filter(|&share| share > 0.0) else { continue };
        let (top, bottom) = (BARS.y(below + share), BARS.y(below));
        svg.rectangle((slot.x - width / 2.0, top), (width, bottom - top), colour(verdict));
        below += share;
    }
}

fn colour(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Correct => BLUE,
        Verdict::Longer => SKY_BLUE,
        Verdict::Wrong => PINK,
        Verdict::Illegal => RED,
        Verdict::Unfinished => YELLOW,
        Verdict::Unreadable | Verdict::Invalid => GREY,
    }
}
