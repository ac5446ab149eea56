//! The results as a Markdown table, aligned so that it also reads well in a terminal.

use crate::Outcome;

struct Column {
    title: &'static str,
    /// `None` if it needs a peer and there is none, or the peer has failed on this program.
    value: fn(&Outcome) -> Option<f64>,
}

const COLUMNS: [Column; 9] = [
    Column { title: "primal ms", value: |row| Some(row.ours.primal.fastest_ms) },
    Column { title: "peer's primal ms", value: |row| Some(row.peer?.primal.fastest_ms) },
    Column { title: "gradient ms", value: |row| Some(row.ours.gradient.fastest_ms) },
    Column { title: "peer's gradient ms", value: |row| Some(row.peer?.gradient.fastest_ms) },
    Column {
        title: "gradient/primal",
        value: |row| Some(row.ours.gradient.fastest_ms / row.ours.primal.fastest_ms),
    },
    Column {
        title: "speed-up",
        value: |row| Some(row.peer?.gradient.fastest_ms / row.ours.gradient.fastest_ms),
    },
    Column {
        title: "first-call speed-up",
        value: |row| Some(row.peer?.gradient.first_ms / row.ours.gradient.first_ms),
    },
    Column { title: "peak MB", value: |row| Some(row.ours.gradient.peak_mb) },
    Column { title: "peer's peak MB", value: |row| Some(row.peer?.gradient.peak_mb) },
];

const MEAN: &str = "geometric mean";

/// A row for each program, then one of geometric means.
pub fn render(outcomes: &[Outcome]) -> String {
    let names: Vec<&str> = outcomes.iter().map(|outcome| outcome.name.as_str()).chain([MEAN]).collect();
    let width = names.iter().map(|name| name.len()).max().unwrap_or(0);
    let mut header = format!("| {:width$} |", "program");
    let mut rule = format!("| {:-<width$} |", "");
    let mut rows: Vec<String> = names.iter().map(|name| format!("| {name:width$} |")).collect();

    for Column { title, value } in COLUMNS {
        let mut values: Vec<Option<f64>> = outcomes.iter().map(value).collect();
        let known: Vec<f64> = values.iter().flatten().copied().collect();
        if known.is_empty() {
            continue;
        }
        values.push(Some(geometric_mean(&known)));
        let width = title.len();
        header += &format!(" {title} |");
        rule += &format!(" {:->width$} |", ":");
        for (row, value) in rows.iter_mut().zip(values) {
            let cell = value.map_or(String::new(), |value| format!("{value:.2}"));
            *row += &format!(" {cell:>width$} |");
        }
    }
    format!("{header}\n{rule}\n{}\n", rows.join("\n"))
}

fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}
