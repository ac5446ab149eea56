//! The arguments of C++ templates, as a demangled name has them.

/// Those that follow the first mention of the template.
pub fn arguments_of<'n>(name: &'n str, template: &str) -> Option<Vec<&'n str>> {
    let rest = name.split_once(&format!("{template}<"))?.1;
    let (mut arguments, mut depth, mut start) = (Vec::new(), 0, 0);
    for (at, letter) in rest.char_indices() {
        match letter {
            '<' | '(' => depth += 1,
            '>' | ')' if depth > 0 => depth -= 1,
            ',' | '>' if depth == 0 => {
                arguments.push(rest[start..at].trim());
                start = at + 1;
                if letter == '>' {
                    return Some(arguments);
                }
            }
            _ => {}
        }
    }
    None
}
