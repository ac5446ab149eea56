//! The report as HTML. It needs no other file, and has no script.

use super::{Chapter, Remarks, Topic, is_library, sentence};
use std::collections::BTreeMap;
use std::path::Path;

pub const HEAD: &str = include_str!("head.html");
pub const FOOT: &str = "</main>\n</body>\n</html>\n";

/// How many lines are shown around each that has a remark.
const CONTEXT: u32 = 4;
const LONGEST_LINE: usize = 400;

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// What stands between backquotes is code.
fn prose(text: &str) -> String {
    let parts = text.split('`').map(escape).zip([false, true].into_iter().cycle());
    parts.map(|(part, is_code)| if is_code { format!("<code>{part}</code>") } else { part }).collect()
}

fn class(topic: Topic) -> String {
    format!("{topic:?}").to_lowercase()
}

pub fn chapter(chapter: &Chapter) -> String {
    let place = chapter.place.map(|place| escape(&place.to_string())).unwrap_or_default();
    let mut files: Vec<_> = chapter.files.iter().collect();
    files.sort_by_key(|(path, _)| is_library(path));
    let files: String = files.into_iter().map(|(path, lines)| file(path, lines)).collect();
    format!("<section>\n<h2>{} <small>{place}</small></h2>\n{files}</section>\n", prose(&chapter.title))
}

/// A source that cannot be read, such as standard input, leaves the remarks beside their line numbers.
fn file(path: &Path, remarks: &BTreeMap<u32, Remarks>) -> String {
    let bytes = path.is_file().then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<&str> = text.trim_start_matches('\u{feff}').lines().collect();
    let (mut rows, mut shown) = (String::new(), 0);
    for &centre in remarks.keys() {
        let first = centre.saturating_sub(CONTEXT).max(shown + 1);
        if shown > 0 && first > shown + 1 {
            rows += "<tr class=\"gap\"><th>⋮</th><td></td><td></td></tr>\n";
        }
        shown = centre.saturating_add(CONTEXT).min(u32::MAX - 1);
        for number in first..=shown {
            let (code, said) = (lines.get(number as usize - 1), remarks.get(&number));
            if code.is_some() || said.is_some() {
                rows += &row(number, code.unwrap_or(&""), said.unwrap_or(&Remarks::new()));
            }
        }
    }
    let (open, name) = (if is_library(path) { "" } else { " open" }, escape(&path.to_string_lossy()));
    format!("<details{open}><summary>{name}</summary><table>\n{rows}</table></details>\n")
}

fn row(number: u32, code: &str, remarks: &Remarks) -> String {
    let code = escape(&code.chars().take(LONGEST_LINE).collect::<String>());
    let is_active = remarks.keys().any(|key| key.0 == Topic::Active);
    let item = |(key, &(_, count)): (&(Topic, String), &(_, usize))| {
        let text = sentence(key, count);
        let (what, why) =
            text.split_once(": ").map_or((&*text, String::new()), |(what, why)| (what, format!(": {why}")));
        format!("<li class=\"{}\"><b>{}</b>{}</li>", class(key.0), prose(what), prose(&why))
    };
    let (state, items) =
        (if is_active { " class=\"lit\"" } else { "" }, remarks.iter().map(item).collect::<String>());
    format!("<tr{state}><th>{number}</th><td><pre>{code}</pre></td><td><ul>{items}</ul></td></tr>\n")
}
