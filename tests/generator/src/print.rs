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
    pub target: Target,
}

/// The function to differentiate and what a call of it needs, as text that is valid at the end of the first file.
#[derive(Default)]
pub struct Target {
    pub function: String,
    /// The arguments that follow the usual five.
    pub further_arguments: Vec<String>,
    /// Declarations for the function that makes the call.
    pub locals: String,
    /// Statements that make the state which the call finds.
    pub set_up: String,
    /// Statements that free that state.
    pub tear_down: String,
}

impl Target {
    /// A plain call, given the usual five arguments.
    pub fn call(&self, usual: &str) -> String {
        let further: String = self.further_arguments.iter().map(|argument| format!(", {argument}")).collect();
        format!("{}({usual}{further})", self.function)
    }
}

impl Printed {
    pub fn of(program: &Program, numbers: Numbers) -> Printed {
        let mut printer = Printer {
            numbers,
            shared: String::new(),
            files: Default::default(),
            before: Default::default(),
            after: Default::default(),
            target: Target::default(),
            ids: HashMap::new(),
        };
        printer.target.function = printer.node(&program.root, 0);
        printer.target.set_up = define_in_each(&mut printer.files, "set_up", &printer.before);
        printer.target.tear_down = define_in_each(&mut printer.files, "tear_down", &printer.after);
        let files = printer.files.iter().filter(|text| !text.is_empty());
        let files = files.map(|text| lay_out(&format!("{}{text}", printer.shared), numbers)).collect();
        Printed { files, target: printer.target }
    }
}

/// Ends each file that has a body with a function of that body. Gives statements that call them all.
fn define_in_each(files: &mut [String; FILES], name: &str, bodies: &[String; FILES]) -> String {
    let mut calls = String::new();
    for (file, body) in bodies.iter().enumerate().filter(|(_, body)| !body.is_empty()) {
        files[file] += &format!("void {name}_file{file}(void) {{\n{body}}}\n");
        if file > 0 {
            files[0] += &format!("void {name}_file{file}(void);\n");
        }
        calls += &format!("{name}_file{file}();\n");
    }
    calls
}

struct Printer {
    numbers: Numbers,
    shared: String,
    files: [String; FILES],
    /// Each file's statements that run before a request.
    before: [String; FILES],
    /// Those that run after it, in the opposite order of their rules.
    after: [String; FILES],
    target: Target,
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
                Destination::Before => self.before[file] += &(text + "\n"),
                Destination::After => self.after[file].insert_str(0, &(text + "\n")),
                Destination::Caller => self.target.locals += &(text + "\n"),
                Destination::Pass => self.target.further_arguments.push(text),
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
