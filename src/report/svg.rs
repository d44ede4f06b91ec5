//! Writes SVG, for the pictures of boards and for charts.

use itertools::Itertools;

/// Pixels from the left and from the top.
pub type Point = (f64, f64);

/// A self-contained SVG document. Its background is white, so it stays legible in dark themes.
pub struct Svg(String);

impl Svg {
    /// The colour of ordinary text.
    pub const DARK: &str = "#1f2933";

    /// Starts a picture with a title in its top 40 pixels.
    pub fn new(width: usize, height: usize, title: &str) -> Self {
        let mut svg = Self(format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" text-anchor="middle">"#
        ));
        let background = format!(r#"<rect width="{width}" height="{height}" fill="white"/>"#);
        svg.add(&format!("<title>{}</title>{background}", escape(title)));
        svg.text((width as f64 / 2.0, 22.0), 15.0, Self::DARK, title);
        svg
    }

    /// A whole picture of panels in a grid, each some lines of text in a fixed-width font.
    pub fn of_text_panels(title: &str, panels: &[Vec<String>]) -> String {
        const CHARACTER: (usize, usize) = (8, 16);
        const USUAL_WIDTH: usize = 800;
        let longest_line = panels.iter().flatten().map(|line| line.chars().count()).max();
        let panel_width = (longest_line.unwrap_or(0) + 4) * CHARACTER.0;
        let panel_height = (panels.iter().map(Vec::len).max().unwrap_or(0) + 1) * CHARACTER.1;
        let across = (USUAL_WIDTH / panel_width).min(panels.len()).max(1);
        let width = (across * panel_width).max(USUAL_WIDTH / 2 + 100);
        let mut svg = Self::new(width, 48 + panels.len().div_ceil(across) * panel_height, title);
        let left = (width - across * panel_width) / 2 + 2 * CHARACTER.0;
        svg.group(r#"font-family="monospace" xml:space="preserve""#, |svg| {
            for (index, lines) in panels.iter().enumerate() {
                let (x, y) =
                    (left + index % across * panel_width, 56 + index / across * panel_height);
                for (row, line) in lines.iter().enumerate() {
                    svg.label((x as f64, (y + row * CHARACTER.1) as f64), line);
                }
            }
        });
        svg.finish()
    }

    /// Draws elements that share an attribute, such as a rotation or a pattern of dashes.
    pub fn group(&mut self, attribute: &str, draw: impl FnOnce(&mut Self)) {
        self.add(&format!("<g {attribute}>"));
        draw(self);
        self.add("</g>");
    }

    fn add(&mut self, element: &str) {
        self.0.extend(["\n", element]);
    }

    /// Text centred on a point.
    pub fn text(&mut self, (x, y): Point, size: f64, colour: &str, text: &str) {
        let style = format!(r#"font-size="{size}" fill="{colour}""#);
        self.add_text((x, y + 0.35 * size), &style, text);
    }

    /// Text that starts at a point.
    pub fn label(&mut self, (x, y): Point, text: &str) {
        let style = format!(r#"font-size="12" text-anchor="start" fill="{}""#, Self::DARK);
        self.add_text((x, y + 4.0), &style, text);
    }

    fn add_text(&mut self, (x, y): Point, style: &str, text: &str) {
        self.add(&format!(r#"<text x="{x:.1}" y="{y:.1}" {style}>{}</text>"#, escape(text)));
    }

    pub fn rectangle(&mut self, (x, y): Point, (width, height): (f64, f64), fill: &str) {
        let size = format!(r#"width="{width:.1}" height="{height:.1}""#);
        self.add(&format!(r#"<rect x="{x:.1}" y="{y:.1}" {size} fill="{fill}"/>"#));
    }

    pub fn circle(&mut self, (x, y): Point, radius: f64, fill: &str, stroke: &str) {
        let style = format!(r#"fill="{fill}" stroke="{stroke}" stroke-width="2""#);
        self.add(&format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" {style}/>"#));
    }

    pub fn line(&mut self, points: &[Point], colour: &str, width: f64) {
        let points = points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).join(" ");
        let style = format!(r#"fill="none" stroke="{colour}" stroke-width="{width}""#);
        let corners = r#"stroke-linecap="round" stroke-linejoin="round""#;
        self.add(&format!(r#"<polyline points="{points}" {style} {corners}/>"#));
    }

    pub fn finish(self) -> String {
        self.0 + "\n</svg>\n"
    }

    /// Joins finished pictures into one, each below the one before.
    #[cfg(feature = "cli")]
    pub fn stack(pictures: Vec<String>) -> String {
        if let [only] = &pictures[..] {
            return only.clone();
        }
        // A picture's first such attribute is that of its root, as `new` wrote it.
        let pixels = |picture: &str, attribute: &str| -> usize {
            let value = picture.split(attribute).nth(1).and_then(|rest| rest.split('"').nth(1));
            value.and_then(|value| value.parse().ok()).expect("a picture has a size")
        };
        let width = pictures.iter().map(|picture| pixels(picture, "width=")).max().unwrap_or(0);
        let height = pictures.iter().map(|picture| pixels(picture, "height=")).sum();
        let (mut svg, mut top) = (Self::new(width, height, ""), 0);
        for picture in &pictures {
            let left = (width - pixels(picture, "width=")) / 2;
            let place = format!(r#"transform="translate({left} {top})""#);
            svg.group(&place, |svg| svg.add(picture.trim_end()));
            top += pixels(picture, "height=");
        }
        svg.finish()
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
