//! Prints a tree as source text, with each definition before its first use.

use crate::grammar::{Destination, Piece};
use crate::tree::{Node, Program};
use std::collections::HashMap;

const FILES: usize = 3;

/// What `real` stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Numbers {
    Double,
    Dual,
}

impl Numbers {
    /// The line without its mark, unless it is marked for the other kind of number.
    fn select(self, line: &str) -> Option<&str> {
        let (own, other) = match self {
            Numbers::Double => ("[double] ", "[dual] "),
            Numbers::Dual => ("[dual] ", "[double] "),
        };
        (!line.starts_with(other)).then(|| line.strip_prefix(own).unwrap_or(line))
    }
}

pub struct Printed {
    /// Definitions, without the declarations of library functions. On duals there is only one file.
    pub files: Vec<String>,
    /// The function to differentiate, as an expression that is valid at the end of the first file.
    pub target: String,
}

impl Printed {
    pub fn of(program: &Program, numbers: Numbers) -> Printed {
        let mut printer =
            Printer { numbers, shared: String::new(), files: Default::default(), ids: HashMap::new() };
        let target = printer.node(&program.root, 0);
        let files = printer.files.iter().filter(|text| !text.is_empty());
        let files = files.map(|text| lay_out(&format!("{}{text}", printer.shared), numbers)).collect();
        Printed { files, target }
    }
}

struct Printer {
    numbers: Numbers,
    shared: String,
    files: [String; FILES],
    /// Suffixes are renumbered from 1, to be short.
    ids: HashMap<usize, usize>,
}

impl Printer {
    /// Adds the node's definitions to their files, and gives the text of its use.
    fn node(&mut self, node: &Node, file: usize) -> String {
        let mut children = node.children.iter();
        let mut used = String::new();
        for section in &node.choice.rule.sections {
            let is_elsewhere = section.destination == Destination::Remote && self.numbers == Numbers::Double;
            let file = if is_elsewhere { (file + 1 + node.id % (FILES - 1)) % FILES } else { file };
            let mut text = String::new();
            for piece in &section.pieces {
                match piece {
                    Piece::Text(piece) => text += piece,
                    Piece::Name(name) => text += &format!("{name}{}", self.suffix(node)),
                    Piece::Hole(_) => {
                        text += &self.node(children.next().expect("each hole has a child"), file)
                    }
                }
            }
            match section.destination {
                Destination::Use => used = text,
                Destination::Shared => self.shared += &(text + "\n"),
                Destination::Define | Destination::Remote => self.files[file] += &(text + "\n"),
            }
        }
        used
    }

    fn suffix(&mut self, node: &Node) -> usize {
        let next = self.ids.len() + 1;
        *self.ids.entry(node.id).or_insert(next)
    }
}

/// Indents by braces, and sets definitions of several lines apart.
pub fn lay_out(text: &str, numbers: Numbers) -> String {
    let (mut out, mut depth) = (String::new(), 0);
    for line in text.lines().filter_map(|line| numbers.select(line.trim())).filter(|line| !line.is_empty()) {
        let after = depth + line.matches('{').count() - line.matches('}').count();
        if depth == 0 && after > 0 && !out.ends_with("\n\n") {
            out += "\n";
        }
        out += &"  ".repeat(depth - usize::from(line.starts_with('}')));
        out += line;
        out += if depth > 0 && after == 0 { "\n\n" } else { "\n" };
        depth = after;
    }
    out.trim().to_owned() + "\n"
}
