//! The comparison as an SVG: one panel of bars for each workload.

use crate::harness::numbers::{number, quantile};

pub struct Panel {
    pub title: &'static str,
    pub unit: &'static str,
    /// Each runtime's name and cost.
    pub bars: Vec<(&'static str, f64)>,
}

const COLUMNS: usize = 2;
const MARGIN: usize = 20;
const PANEL_WIDTH: usize = 425;
const HEADING: usize = 44;
const ROW: usize = 20;
const LABEL_WIDTH: usize = 104;
const LONGEST_BAR: f64 = 215.0;

/// The chart brings its own background, so it is legible even where the page's theme is not the system's.
const STYLE: &str = "\
text{font:12px system-ui,-apple-system,'Segoe UI',Helvetica,Arial,sans-serif;fill:#1f2328}\
.card{fill:#fff;stroke:#d0d7de}.gap{stroke:#fff;stroke-width:3}.title{font-size:14px;font-weight:600}\
.note{fill:#59636e}.bar{fill:#9aa4af}.cotick .bar{fill:#1f6feb}.cotick text{font-weight:700}\
.floor .bar{fill:none;stroke:#8b949e}\
@media(prefers-color-scheme:dark){text{fill:#e6edf3}.card{fill:#0d1117;stroke:#30363d}.gap{stroke:#0d1117}\
.note{fill:#9198a1}.bar{fill:#59636e}.cotick .bar{fill:#58a6ff}}";

pub fn draw(panels: &[Panel]) -> String {
    let panel_height = HEADING + ROW * (panels.first().map_or(0, |panel| panel.bars.len()) + 1);
    let width = 2 * MARGIN + COLUMNS * PANEL_WIDTH;
    let height = 2 * MARGIN + panels.len().div_ceil(COLUMNS) * panel_height;
    let mut lines = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img">"#
        ),
        "<title>The cost of each workload on each runtime</title>".to_owned(),
        format!("<style>{STYLE}</style>"),
        format!(
            r#"<rect class="card" x="0.5" y="0.5" width="{}" height="{}" rx="6"/>"#,
            width - 1,
            height - 1
        ),
    ];
    for (index, panel) in panels.iter().enumerate() {
        let (x, y) = (
            MARGIN + index % COLUMNS * PANEL_WIDTH,
            MARGIN + index / COLUMNS * panel_height,
        );
        lines.push(format!(r#"<g transform="translate({x} {y})">"#));
        draw_panel(panel, &mut lines);
        lines.push("</g>".to_owned());
    }
    lines.push(format!(
        r#"<text class="note" x="{MARGIN}" y="{}">Shorter is better. A broken bar is off the scale. The floor is boxed futures in a bucket ring, and nothing else.</text>"#,
        height - 14
    ));
    lines.push("</svg>\n".to_owned());
    lines.join("\n")
}

fn draw_panel(panel: &Panel, lines: &mut Vec<String>) {
    let costs = || panel.bars.iter().map(|&(_, cost)| cost);
    // One cost that is far above the rest would flatten every other bar.
    let limit = 20.0 * quantile(costs(), 0.5);
    let scale = costs().filter(|&cost| cost <= limit).fold(0.0, f64::max);
    lines.push(format!(
        r#"<text class="title" y="14">{}</text>"#,
        panel.title
    ));
    lines.push(format!(
        r#"<text class="note" y="31">{}</text>"#,
        panel.unit
    ));
    for (row, &(name, cost)) in panel.bars.iter().enumerate() {
        let length = (cost / scale * LONGEST_BAR).clamp(1.0, LONGEST_BAR + 12.0);
        lines.push(format!(
            r#"<g class="{name}" transform="translate({LABEL_WIDTH} {})"><text x="-8" y="11" text-anchor="end">{name}</text><rect class="bar" width="{length:.1}" height="14"/><text x="{:.1}" y="11">{}</text>"#,
            HEADING + row * ROW,
            length + 6.0,
            number(cost)
        ));
        if cost > scale {
            lines.push(format!(
                r#"<path class="gap" d="M{:.1} -1l-6 16"/>"#,
                length - 16.0
            ));
        }
        lines.push("</g>".to_owned());
    }
}
