//! A figure as SVG: its panels one above the other, each a ring or two columns.

use std::f64::consts::{PI, TAU};

use quick_xml::escape::escape;

use super::{Edge, Figure, Node, Panel};

/// The text is monospaced, so that its width is known.
const CHAR: f64 = 7.9;
const LINE: f64 = 18.0;
const PADDING: f64 = 10.0;
const MARGIN: f64 = 24.0;
const INK: &str = "#263238";
const MARKED: &str = "#c62828";

type Point = [f64; 2];

fn text_width(text: &str) -> f64 {
    text.chars().map(|c| if c > '\u{2e7f}' { 2.0 * CHAR } else { CHAR }).sum()
}

fn ink(is_marked: bool) -> &'static str {
    if is_marked { MARKED } else { INK }
}

impl Node {
    /// Half its width and half its height.
    fn reach(&self) -> Point {
        let widest = self.lines.iter().map(|line| text_width(line)).fold(0.0, f64::max);
        [widest / 2.0 + PADDING, self.lines.len() as f64 * LINE / 2.0 + PADDING / 2.0]
    }

    /// Where the line from its centre to `toward` leaves it.
    fn border(&self, centre: Point, toward: Point) -> Point {
        let (reach, way) = (self.reach(), [0, 1].map(|axis| toward[axis] - centre[axis]));
        let part = [0, 1].map(|axis| (reach[axis] + 3.0) / way[axis].abs()).into_iter().fold(1.0, f64::min);
        [0, 1].map(|axis| centre[axis] + way[axis] * part)
    }
}

impl Panel {
    /// The nodes' centres, around the origin.
    fn places(&self) -> Vec<Point> {
        let [wide, high] =
            [0, 1].map(|axis| 2.0 * self.nodes.iter().map(|node| node.reach()[axis]).fold(0.0, f64::max));
        let label = self.edges.iter().map(|edge| text_width(&edge.label)).fold(40.0, f64::max);
        let [across, down] = [wide + label + 50.0, high + 70.0];
        if self.nodes.iter().any(|node| node.is_right) {
            let place = |(index, node): (usize, &Node)| {
                let beside = |nodes: &[Node]| {
                    nodes.iter().filter(|other| other.is_right == node.is_right).count() as f64
                };
                let row = beside(&self.nodes[..index]) - beside(&self.nodes) / 2.0;
                [if node.is_right { across + 40.0 } else { 0.0 }, row * (high + 22.0)]
            };
            return self.nodes.iter().enumerate().map(place).collect();
        }
        let count = self.nodes.len().max(2) as f64;
        let (radius, start) = (0.5 / (PI / count).sin(), if count == 2.0 { PI } else { -PI / 2.0 });
        let place = |index: usize| {
            let angle = start + TAU * index as f64 / count;
            [across * radius * angle.cos(), 1.3 * down * radius * angle.sin()]
        };
        (0..self.nodes.len()).map(place).collect()
    }

    /// Its shapes, and the corners of the box around them.
    fn draw(&self) -> (String, [Point; 2]) {
        let (places, mut bounds) = (self.places(), [[0.0; 2]; 2]);
        let mut include = |centre: Point, reach: Point| {
            for axis in [0, 1] {
                bounds[0][axis] = f64::min(bounds[0][axis], centre[axis] - reach[axis]);
                bounds[1][axis] = f64::max(bounds[1][axis], centre[axis] + reach[axis]);
            }
        };
        let (mut lines, mut labels) = (String::new(), String::new());
        for (index, edge) in self.edges.iter().enumerate() {
            let (line, middle) = self.curve(index, edge, &places);
            lines += &line;
            let reach = [text_width(&edge.label) / 2.0 + 3.0, LINE / 2.0];
            include(middle, reach);
            if !edge.label.is_empty() {
                labels += &(rectangle(middle, reach, "fill=\"white\"")
                    + &text(middle, ink(edge.is_marked), "", &edge.label));
            }
        }
        for (node, &[x, y]) in self.nodes.iter().zip(&places) {
            let fill = if node.is_marked { "#fdecea" } else { "#eceff1" };
            include([x, y], node.reach());
            let style = format!("rx=\"6\" fill=\"{fill}\" stroke=\"{}\"", ink(node.is_marked));
            labels += &rectangle([x, y], node.reach(), &style);
            for (row, line) in node.lines.iter().enumerate() {
                let y = y + (row as f64 - (node.lines.len() - 1) as f64 / 2.0) * LINE;
                labels += &text([x, y], INK, if row == 0 { " font-weight=\"bold\"" } else { "" }, line);
            }
        }
        (lines + &labels, bounds)
    }

    /// Edges between the same nodes bow apart. Returns the path and its middle.
    fn curve(&self, index: usize, edge: &Edge, places: &[Point]) -> (String, Point) {
        let is_twin = |other: &&Edge| other.ends == edge.ends || other.ends == [edge.ends[1], edge.ends[0]];
        let [before, all] =
            [&self.edges[..index], &self.edges].map(|edges| edges.iter().filter(is_twin).count() as f64);
        let [a, b] = edge.ends.map(|end| places[end]);
        let bow = if a == b { -90.0 } else { (before - (all - 1.0) / 2.0) * 90.0 };
        let control = [(a[0] + b[0]) / 2.0, (a[1] + b[1]) / 2.0 + bow];
        let border = |side: usize, lean: f64| {
            let toward = [control[0] + if a == b { lean } else { 0.0 }, control[1]];
            self.nodes[edge.ends[side]].border(places[edge.ends[side]], toward)
        };
        let (from, to) = (border(0, -90.0), border(1, 90.0));
        let [start, bend, end] = [from, control, to].map(|[x, y]| format!("{x:.0} {y:.0}"));
        let mut style = format!("fill=\"none\" stroke=\"{}\" stroke-width=\"1.5\"", ink(edge.is_marked));
        if edge.is_dashed {
            style += " stroke-dasharray=\"5 4\"";
        }
        if edge.is_arrow {
            style += &format!(" marker-end=\"url(#arrow{})\"", u8::from(edge.is_marked));
        }
        let path = format!("<path d=\"M{start}Q{bend} {end}\" {style}/>\n");
        (path, [0, 1].map(|axis| (from[axis] + 2.0 * control[axis] + to[axis]) / 4.0))
    }
}

fn rectangle([x, y]: Point, [wide, high]: Point, style: &str) -> String {
    let [x, y, width, height] = [x - wide, y - high, 2.0 * wide, 2.0 * high];
    format!("<rect x=\"{x:.0}\" y=\"{y:.0}\" width=\"{width:.0}\" height=\"{height:.0}\" {style}/>\n")
}

fn text([x, y]: Point, colour: &str, style: &str, words: &str) -> String {
    format!("<text x=\"{x:.0}\" y=\"{:.0}\" fill=\"{colour}\"{style}>{}</text>\n", y + 4.5, escape(words))
}

impl Figure {
    pub fn svg(&self) -> String {
        let drawn: Vec<_> = self.panels.iter().map(|panel| (panel, panel.draw())).collect();
        let widths =
            drawn.iter().map(|(panel, (_, [low, high]))| text_width(&panel.title).max(high[0] - low[0]));
        let (width, mut y, mut body) = (widths.fold(0.0, f64::max) + 2.0 * MARGIN, MARGIN, String::new());
        for (panel, (shapes, [low, high])) in &drawn {
            body += &text([width / 2.0, y], INK, " font-weight=\"bold\"", &panel.title);
            let (right, down) = ((width - low[0] - high[0]) / 2.0, y + MARGIN - low[1]);
            body += &format!("<g transform=\"translate({right:.0} {down:.0})\">\n{shapes}</g>\n");
            y = down + high[1] + 2.0 * MARGIN;
        }
        let arrow = |is_marked: bool| {
            format!(
                "<marker id=\"arrow{}\" markerWidth=\"8\" markerHeight=\"8\" refX=\"7\" refY=\"4\" orient=\"auto\">\
                 <path d=\"M0 1L8 4L0 7z\" fill=\"{}\"/></marker>",
                u8::from(is_marked),
                ink(is_marked)
            )
        };
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" \
             viewBox=\"0 0 {width:.0} {height:.0}\" font-family=\"monospace\" font-size=\"13\" text-anchor=\"middle\">\n\
             <title>{}</title>\n<defs>{}{}</defs>\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{body}</svg>\n",
            escape(self.panels.first().map_or("", |panel| &panel.title)),
            arrow(false),
            arrow(true),
            height = y - MARGIN,
        )
    }
}
