//! The parts of a chart: colours, and a plot with its grid and series.

use super::svg::{Point, Svg};

// Okabe and Ito's colours, which people with colour blindness can tell apart.
pub const BLUE: &str = "#0072b2";
pub const ORANGE: &str = "#e69f00";
pub const GREEN: &str = "#009e73";
pub const RED: &str = "#d55e00";
pub const PINK: &str = "#cc79a7";
pub const SKY_BLUE: &str = "#56b4e9";
pub const YELLOW: &str = "#f0e442";

/// The colours of several series. Yellow is too pale for a line, so black and brown follow.
pub const SERIES_COLOURS: [&str; 8] =
    [BLUE, ORANGE, GREEN, RED, PINK, SKY_BLUE, "#000000", "#8c6d31"];

/// The sizes of a plot's marks and labels, in pixels.
#[derive(Clone, Copy)]
pub struct PlotStyle {
    pub font_size: f64,
    /// How far the centres of the labels are to the left of the plot, and below it.
    pub label_offset: (f64, f64),
    pub line_width: f64,
    pub error_bar_width: f64,
    pub dot_radius: f64,
}

/// A rectangle of the picture, in pixels, with a linear scale of values up its side.
#[derive(Clone, Copy)]
pub struct Plot {
    pub left: f64,
    pub right: f64,
    pub top: f64,
    pub bottom: f64,
    /// The values at the bottom and at the top.
    pub scale: (f64, f64),
    pub style: PlotStyle,
}

/// One value of a series.
pub struct DataPoint {
    /// In pixels.
    pub x: f64,
    pub value: f64,
    /// The lowest and the highest value of its error bar.
    pub interval: Option<(f64, f64)>,
    /// Whether the series' line passes through it.
    pub is_on_line: bool,
}

impl Plot {
    pub fn centre(&self) -> Point {
        ((self.left + self.right) / 2.0, (self.top + self.bottom) / 2.0)
    }

    /// Where a value is drawn. One below the scale is drawn at the bottom.
    pub fn y(&self, value: f64) -> f64 {
        let (lowest, highest) = self.scale;
        self.bottom - (self.bottom - self.top) * (value - lowest).max(0.0) / (highest - lowest)
    }

    /// A horizontal line at `value`, with its label on the left.
    pub fn draw_grid_line(&self, svg: &mut Svg, value: f64, colour: &str, label: &str) {
        let (y, style) = (self.y(value), self.style);
        svg.line(&[(self.left, y), (self.right, y)], colour, 1.0);
        svg.text((self.left - style.label_offset.0, y), style.font_size, Svg::DARK, label);
    }

    pub fn draw_x_label(&self, svg: &mut Svg, x: f64, label: &str) {
        let y = self.bottom + self.style.label_offset.1;
        svg.text((x, y), self.style.font_size, Svg::DARK, label);
    }

    /// The error bars, the line and the dots of one series.
    pub fn draw_series(&self, svg: &mut Svg, points: &[DataPoint], colour: &str) {
        let PlotStyle { line_width, error_bar_width, dot_radius, .. } = self.style;
        for &DataPoint { x, interval, .. } in points {
            let Some((low, high)) = interval else { continue };
            let ends = [self.y(low), self.y(high)];
            svg.line(&ends.map(|y| (x, y)), colour, error_bar_width);
            for y in ends {
                svg.line(&[(x - 3.5, y), (x + 3.5, y)], colour, error_bar_width);
            }
        }
        let position = |point: &DataPoint| (point.x, self.y(point.value));
        let line: Vec<_> = points.iter().filter(|point| point.is_on_line).map(position).collect();
        svg.line(&line, colour, line_width);
        points.iter().for_each(|point| svg.circle(position(point), dot_radius, colour, colour));
    }

    /// An entry of a legend on the plot's right. `line` counts down from 0.
    pub fn draw_legend_entry(&self, svg: &mut Svg, line: usize, colour: &str, text: &str) {
        let (x, y) = (self.right + 20.0, self.top + 8.0 + 22.0 * line as f64);
        svg.rectangle((x, y - 6.0), (12.0, 12.0), colour);
        svg.label((x + 18.0, y), text);
    }
}
