//! The inputs that a linker script names. Many a `libNAME.so` is such a script.

use crate::line::{Input, Mode, Name};
use std::path::Path;

/// Scripts that name each other would otherwise never end.
pub const DEEPEST: usize = 8;

pub fn inputs(text: &[u8], path: &Path, script: &Input) -> Vec<Input> {
    let text = String::from_utf8_lossy(text);
    let uncommented = text.split("/*").enumerate().map(|(index, part)| match index {
        0 => part,
        _ => part.split_once("*/").map_or("", |(_, after)| after),
    });
    let text = uncommented.collect::<Vec<_>>().join(" ").replace('(', " ( ").replace(')', " ) ");
    let mut inputs = Vec::new();
    // The mode of the list that is being read, and how many of its brackets are open.
    let mut list: Option<(Mode, usize)> = None;
    for word in text.split([' ', '\t', '\r', '\n', ',', '"']).filter(|word| !word.is_empty()) {
        list = match (word, list) {
            ("INPUT", None) => Some((script.mode, 0)),
            ("GROUP", None) => {
                Some((Mode { group: script.mode.group.or(Some(script.arguments.start)), ..script.mode }, 0))
            }
            (_, None) | (")", Some((_, 0 | 1))) => None,
            ("(", Some((mode, open))) => Some((mode, open + 1)),
            (")", Some((mode, open))) => Some((mode, open - 1)),
            ("AS_NEEDED", _) => list,
            (_, Some((mode, _))) => {
                inputs.push(Input { name: name(word, path), mode, arguments: script.arguments.clone() });
                list
            }
        };
    }
    inputs
}

/// A file is looked for beside the script, in the working folder, and then as a library.
fn name(word: &str, script: &Path) -> Name {
    let file = [script.with_file_name(word), word.into()].into_iter().find(|path| path.is_file());
    match word.strip_prefix("-l") {
        Some(library) => Name::Library(library.into()),
        None => file.map_or_else(|| Name::Library(format!(":{word}").into()), Name::File),
    }
}

#[cfg(test)]
mod tests {
    use super::{Input, Mode, Name, Path, inputs};

    #[test]
    fn reads_lists_and_skips_the_rest() {
        let script = Input { name: Name::File("s".into()), mode: Mode::default(), arguments: 3..4 };
        let text = b"/* GROUP(no) */ OUTPUT_FORMAT(elf) GROUP ( -la AS_NEEDED ( b.so ) ) INPUT(-lc)";
        let found =
            inputs(text, Path::new("s"), &script).into_iter().map(|input| (input.name, input.mode.group));
        let expected = [("a", Some(3)), (":b.so", Some(3)), ("c", None)];
        assert!(found.eq(expected.map(|(name, group)| (Name::Library(name.into()), group))));
    }
}
