//! Reads the notation of `features/*.txt`, which `docs/testing.md` describes.
//!
//! The files are compiled in, so a mistake in one is a panic that quotes the text.

/// What a hole asks for and a rule gives, such as `statement` or `value`.
pub type Sort = &'static str;

/// The programs in which a feature can appear.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Any,
    C,
    /// C++ without the standard library's templates.
    Cxx,
    Library,
    Fortran,
}

/// A set of rules that is switched on and off as one.
pub struct Feature {
    pub name: &'static str,
    pub dialect: Dialect,
    /// How often it is drawn, relative to the others.
    pub weight: usize,
    pub(crate) rules: Vec<Rule>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Compound,
    /// Leads to an end, and so can be used when the program is large enough.
    Leaf,
    /// What the shrinker tries in place of anything of its sort. It is never generated.
    Simplest,
}

pub struct Rule {
    pub feature: &'static str,
    pub sort: Sort,
    pub kind: Kind,
    pub weight: usize,
    pub sections: Vec<Section>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    /// In place of the hole.
    Use,
    /// At the top level of the current file.
    Define,
    /// At the top level of another file.
    Remote,
    /// At the start of every file.
    Shared,
    /// In a function of the current file that runs before each request.
    Before,
    /// In one that runs after each request.
    After,
    /// At the start of the function that makes the request.
    Caller,
    /// One more argument of the function to differentiate, which the request marks as constant.
    Pass,
}

pub struct Section {
    pub destination: Destination,
    pub pieces: Vec<Piece>,
}

pub enum Piece {
    Text(&'static str),
    /// Gets a suffix that is unique to this use of the rule.
    Name(&'static str),
    Hole(Hole),
}

pub struct Hole {
    pub sort: Sort,
    pub bindings: Vec<Binding>,
    /// Nothing is left to clean up after it, so it may be left by the exits of the code around it.
    pub inherits_exits: bool,
}

/// How far a binding can be seen from the hole that makes it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Reach {
    Function,
    File,
    Program,
}

/// A leaf that exists only within one hole.
pub struct Binding {
    pub reach: Reach,
    pub rule: Rule,
}

impl Rule {
    /// In the order of a node's children.
    pub fn holes(&self) -> impl Iterator<Item = (Destination, &Hole)> {
        self.sections.iter().flat_map(|section| {
            section.pieces.iter().filter_map(|piece| match piece {
                Piece::Hole(hole) => Some((section.destination, hole)),
                _ => None,
            })
        })
    }

    /// The line breaks in its own text.
    pub fn lines(&self) -> usize {
        let breaks =
            |piece: &Piece| if let Piece::Text(text) = piece { text.matches('\n').count() } else { 0 };
        self.sections.iter().flat_map(|section| &section.pieces).map(breaks).sum()
    }
}

pub fn parse(file: &'static str) -> Vec<Feature> {
    let mut features: Vec<Feature> = Vec::new();
    for paragraph in paragraphs(file) {
        let (heading, text) = paragraph.split_at(paragraph.find([':', '\n']).unwrap_or(paragraph.len()));
        let text = text.strip_prefix(':').unwrap_or(text).trim();
        let words: Vec<_> = heading.split_whitespace().collect();
        if let ["feature", name, dialect, ref rest @ ..] = words[..] {
            let dialect = dialect_named(dialect);
            features.push(Feature { name, dialect, weight: weight(rest, 10), rules: Vec::new() });
            continue;
        }
        let feature = features.last_mut().expect("a file starts with a feature");
        let name = feature.name;
        let section = |destination| Section { destination, pieces: pieces(text, name) };
        match words[..] {
            [kind, sort, ref rest @ ..] => feature.rules.push(Rule {
                feature: name,
                sort,
                kind: kind_named(kind),
                weight: weight(rest, 1),
                sections: if text.is_empty() { vec![] } else { vec![section(Destination::Use)] },
            }),
            _ => {
                let rule = feature.rules.last_mut().expect("a section follows a rule");
                rule.sections.push(section(destination_named(heading)));
            }
        }
    }
    features
}

/// Each line that starts in the first column, with the indented lines after it. Comments are dropped.
fn paragraphs(file: &str) -> impl Iterator<Item = &str> {
    let breaks = file.match_indices('\n').map(|(at, _)| at + 1).filter(|&at| !file[at..].starts_with(' '));
    let mut start = 0;
    let paragraphs = breaks.map(move |end| file[std::mem::replace(&mut start, end)..end].trim_end());
    paragraphs.filter(|paragraph| !paragraph.is_empty() && !paragraph.starts_with('#'))
}

fn weight(words: &[&str], default: usize) -> usize {
    words.first().map_or(default, |word| word.parse().unwrap_or_else(|_| panic!("`{word}` is no weight")))
}

fn dialect_named(word: &str) -> Dialect {
    match word {
        "any" => Dialect::Any,
        "c" => Dialect::C,
        "c++" => Dialect::Cxx,
        "library" => Dialect::Library,
        "fortran" => Dialect::Fortran,
        _ => panic!("`{word}` is no dialect"),
    }
}

fn kind_named(word: &str) -> Kind {
    match word {
        "rule" => Kind::Compound,
        "leaf" => Kind::Leaf,
        "simplest" => Kind::Simplest,
        _ => panic!("`{word}` is no kind of rule"),
    }
}

fn destination_named(word: &str) -> Destination {
    match word {
        "use" => Destination::Use,
        "define" => Destination::Define,
        "remote" => Destination::Remote,
        "shared" => Destination::Shared,
        "before" => Destination::Before,
        "after" => Destination::After,
        "caller" => Destination::Caller,
        "pass" => Destination::Pass,
        _ => panic!("`{word}` is no section"),
    }
}

fn pieces(mut text: &'static str, feature: &'static str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    while let Some(at) = text.find(['$', '@']) {
        pieces.push(Piece::Text(&text[..at]));
        let (sigil, rest) = text[at..].split_at(1);
        let (word, rest) = rest.split_at(rest.find(|c: char| !is_in_word(c)).unwrap_or(rest.len()));
        text = rest;
        if sigil == "@" {
            pieces.push(Piece::Name(word));
            continue;
        }
        let items = if text.starts_with('{') { take_list(&mut text) } else { Vec::new() };
        let bindings = items.iter().filter(|&&item| item != "exits").map(|item| binding(item, feature));
        let inherits_exits = items.contains(&"exits");
        pieces.push(Piece::Hole(Hole { sort: word, bindings: bindings.collect(), inherits_exits }));
    }
    pieces.push(Piece::Text(text));
    pieces
}

pub fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Takes `{a, b(c, d)}` from the start of the text, and gives `a` and `b(c, d)`.
fn take_list(text: &mut &'static str) -> Vec<&'static str> {
    let (mut items, mut start, mut depth) = (Vec::new(), 1, 0);
    for (at, character) in text.char_indices() {
        if depth == 1 && matches!(character, ',' | '}') {
            items.push(text[start..at].trim());
            start = at + 1;
        }
        match character {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            *text = &text[start..];
            return items;
        }
    }
    panic!("the list is not closed in `{text}`")
}

fn binding(item: &'static str, feature: &'static str) -> Binding {
    let (heading, text) = item.split_once(": ").unwrap_or_else(|| panic!("`{item}` is no binding"));
    let (reach, sort) = match heading.split_once(' ') {
        None => (Reach::Function, heading),
        Some(("file", sort)) => (Reach::File, sort),
        Some(("program", sort)) => (Reach::Program, sort),
        Some((word, _)) => panic!("`{word}` is no reach"),
    };
    let sections = vec![Section { destination: Destination::Use, pieces: pieces(text, feature) }];
    Binding { reach, rule: Rule { feature, sort, kind: Kind::Leaf, weight: 1, sections } }
}
