//! Shows clang only the first of each run of objects when it lists its jobs. Clang prints the list a few
//! bytes at a time, so listing a thousand objects would take a good part of the time of their link.

use crate::cli::command_line::{CommandLine, Language};
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};

/// The command, cut into runs of objects and single other words.
pub struct Runs<'c>(Vec<&'c [OsString]>);

impl<'c> Runs<'c> {
    pub fn of(command: &'c [OsString], line: &CommandLine) -> Self {
        let mut mentions: HashMap<&OsStr, usize> = line
            .inputs()
            .filter(|(path, language)| {
                *language == Language::Linked && path.as_encoded_bytes().ends_with(b".o")
            })
            .map(|(path, _)| (path, 0))
            .collect();
        for word in command {
            if let Some(count) = mentions.get_mut(&**word) {
                *count += 1;
            }
        }
        // A word that comes again may be the value of an option.
        let is_object = |word: &OsString| mentions.get(&**word) == Some(&1);
        Runs(command.chunk_by(|left, right| is_object(left) && is_object(right)).collect())
    }

    pub fn abridged(&self) -> Vec<OsString> {
        self.0.iter().map(|run| run[0].clone()).collect()
    }

    pub fn left_out(&self) -> impl Iterator<Item = &OsString> {
        self.0.iter().flat_map(|run| &run[1..])
    }

    /// Puts the rest back into the linker's command line. Fails unless that names each first object once.
    pub fn restore(&self, link: &mut Vec<OsString>) -> Option<()> {
        for run in self.0.iter().filter(|run| run.len() > 1) {
            let places: Vec<usize> = (0..link.len()).filter(|&index| link[index] == run[0]).collect();
            let &[place] = &places[..] else { return None };
            link.splice(place..=place, run.iter().cloned());
        }
        Some(())
    }
}
