//! Takes tokens from the front of one line.

use std::str::FromStr;

/// The error says what was expected.
pub type Parsed<T> = Result<T, String>;

#[derive(Clone, Copy)]
pub struct Cursor<'t>(&'t str);

pub fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '.' | '$')
}

/// The characters that stand outside strings, with their offsets. Of a string, only the closing quote is among them.
fn outside_strings(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut is_in_string, mut is_escaped) = (false, false);
    text.char_indices().filter(move |&(_, letter)| {
        is_in_string ^= letter == '"' && !is_escaped;
        is_escaped = is_in_string && letter == '\\' && !is_escaped;
        !is_in_string
    })
}

impl<'t> Cursor<'t> {
    /// Drops the line's comment.
    pub fn new(line: &'t str) -> Self {
        let end = outside_strings(line).find(|&(_, letter)| letter == ';').map_or(line.len(), |(at, _)| at);
        Cursor(line[..end].trim())
    }

    pub fn is_at_end(&self) -> bool {
        self.0.is_empty()
    }

    pub fn starts_with(&self, start: &str) -> bool {
        self.0.starts_with(start)
    }

    pub fn starts_with_number(&self) -> bool {
        self.0.trim_start_matches('-').starts_with(|letter: char| letter.is_ascii_digit())
            || self.starts_with("-inf")
    }

    fn take(&mut self, length: usize) -> &'t str {
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest.trim_start();
        taken
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        match self.0.split_whitespace().next() {
            Some(found) => Err(format!("expected {what}, found `{found}`")),
            None => Err(format!("expected {what} before the end of the line")),
        }
    }

    /// Takes a sign or a whole word, if that comes next.
    pub fn eat(&mut self, token: &str) -> bool {
        let Some(rest) = self.0.strip_prefix(token) else { return false };
        let is_whole = !token.starts_with(char::is_alphabetic) || !rest.starts_with(is_name_letter);
        if is_whole {
            self.take(token.len());
        }
        is_whole
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    pub fn name(&mut self) -> Parsed<&'t str> {
        match self.0.find(|letter| !is_name_letter(letter)).unwrap_or(self.0.len()) {
            0 => self.expected("a name"),
            length => Ok(self.take(length)),
        }
    }

    /// The name of a function or a global.
    pub fn symbol(&mut self) -> Parsed<String> {
        self.expect("@")?;
        if self.starts_with("\"") { self.string() } else { Ok(self.name()?.to_owned()) }
    }

    pub fn string(&mut self) -> Parsed<String> {
        let Some((end, _)) = outside_strings(self.0).next() else { return self.expected("a whole string") };
        super::from_ron(self.take(end + 1))
    }

    /// The text of a number, which ends before a range's dots.
    pub fn numeral(&mut self) -> &'t str {
        let end = self.0.find(|letter| !is_name_letter(letter) && letter != '-').unwrap_or(self.0.len());
        self.take(self.0[..end].find("..").unwrap_or(end))
    }

    pub fn number<N: FromStr>(&mut self) -> Parsed<N> {
        let before = *self;
        self.numeral().parse().or_else(|_| before.expected("a number in range"))
    }

    /// The text in parentheses, with those. It is empty if no parenthesis comes next.
    pub fn fields(&mut self) -> Parsed<&'t str> {
        if !self.starts_with("(") {
            return Ok("");
        }
        let mut depth = 0;
        for (at, letter) in outside_strings(self.0) {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            if depth == 0 {
                return Ok(self.take(at + 1));
            }
        }
        Err("a parenthesis is not closed".to_owned())
    }

    /// One or more items, with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }
}
