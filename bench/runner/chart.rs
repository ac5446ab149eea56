//! The speed-ups as a bar chart, in SVG. Its scale is logarithmic, so that a gain and a loss of one size
//! look alike.

use crate::Outcome;

const ROW: f64 = 24.0;
/// Where a speed-up of one lies, and how far each doubling moves a bar's end.
const PARITY: f64 = 190.0;
const DOUBLING: f64 = 95.0;
const WIDTH: f64 = 640.0;

/// Absent without a peer.
pub fn render(outcomes: &[Outcome]) -> Option<String> {
    let speed_up = |row: &Outcome| {
        Some((row.name.clone(), row.peer?.gradient.fastest_ms / row.ours.gradient.fastest_ms))
    };
    let mut bars: Vec<_> = outcomes.iter().filter_map(speed_up).collect();
    if bars.is_empty() {
        return None;
    }
    bars.sort_by(|one, other| other.1.total_cmp(&one.1));
    let (place, bottom) = (|ratio: f64| PARITY + DOUBLING * ratio.log2(), ROW * (bars.len() as f64 + 1.5));
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {WIDTH} {height}' font-family='sans-serif' font-size='13'>\n\
         <rect width='{WIDTH}' height='{height}' fill='white'/>\n\
         <text x='10' y='20' font-weight='bold'>How many times as fast as the peer's each gradient is</text>\n",
        height = bottom + ROW
    );
    for ratio in [1.0, 2.0, 4.0, 8.0, 16.0] {
        let (x, label) = (place(ratio), bottom + 16.0);
        svg += &format!(
            "<path d='M{x} 32V{bottom}' stroke='#ccc'/><text x='{x}' y='{label}' text-anchor='middle'>{ratio}</text>\n"
        );
    }
    for (row, (name, ratio)) in bars.iter().enumerate() {
        let (top, end) = (ROW * (row as f64 + 1.5), place(*ratio));
        let (left, length, text, label) =
            (end.min(PARITY), (end - PARITY).abs(), top + 14.0, end.max(PARITY) + 6.0);
        svg += &format!(
            "<text x='10' y='{text}'>{name}</text><rect x='{left:.1}' y='{top}' width='{length:.1}' height='18' fill='#2b6cb0'/>\
             <text x='{label:.1}' y='{text}'>{ratio:.2}</text>\n"
        );
    }
    Some(svg + "</svg>\n")
}
