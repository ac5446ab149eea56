//! How an object carries its early bitcode.
//!
//! A frame is the magic bytes, the format as a `u32`, the lengths of the summary and of the payload as
//! `u64`s (all little-endian), the summary as JSON, and the payload: bitcode compressed by Zstandard,
//! with a checksum. A relocatable link puts frames one after the other, perhaps with zeros between.

use crate::FileSettings;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// It is excluded from executables and shared libraries.
pub const SECTION: &str = ".enzyme.bc";
/// The frames of a shared library. Tools take a section of this name for debug information: it is not loaded, and
/// `strip` removes it.
pub const LIBRARY_SECTION: &str = ".debug.enzyme";
const MAGIC: &[u8; 8] = b"ENZYMECC";
const FORMAT: u32 = 1;

/// What the link can learn about a module without reading its bitcode.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Summary {
    /// A hash of the bitcode, which makes the names of the module's private symbols unique.
    pub id: String,
    pub settings: FileSettings,
    /// How many requests it has. In the bitcode, each call has its number.
    pub requests: usize,
    /// The numbers of those in whose place the object calls a [`crate::symbols::pending`] symbol.
    pub pending: Vec<usize>,
    /// Keys for the functions whose addresses the module takes.
    pub targets: Vec<String>,
    /// The derivatives in the object lack a case if another module has a target with one of these keys.
    pub open_calls: Vec<String>,
    /// For device code: the GPU, such as `sm_90`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub architecture: Option<String>,
    /// Its object has a symbol for each private global that a derivative could not copy.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_pinned: bool,
    /// In a shared library: the symbols that its object [annotates](crate::symbols::ANNOTATES).
    #[serde(rename = "speaks-of", skip_serializing_if = "Vec::is_empty")]
    pub annotates: Vec<String>,
    /// Functions that its derivatives take for libm's, under names that C leaves to the program.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub presumed: Vec<String>,
    /// Present in the first frame of a shared library, which has no payload.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub library: Option<LibraryLink>,
}

/// What the link of a shared library has decided about its symbols.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct LibraryLink {
    pub symbolic: Symbolic,
    pub wrapped: Vec<String>,
    /// Symbols that some frame defines, but whose prevailing definition has no bitcode.
    pub overridden: BTreeSet<String>,
    /// Some object without a frame refers to what one with a frame defines.
    pub has_foreign_code: bool,
    /// All that its frames annotate.
    #[serde(rename = "speaks-of")]
    pub annotates: BTreeSet<String>,
}

/// Which of a library's references to its own exported symbols cannot be interposed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Symbolic {
    #[default]
    None,
    Functions,
    All,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Frame<'d> {
    pub summary: Summary,
    pub payload: &'d [u8],
}

impl Frame<'_> {
    pub fn to_bytes(&self) -> Vec<u8> {
        let summary = serde_json::to_vec(&self.summary).expect("the fields are plain data");
        let [first, second] = [summary.len(), self.payload.len()].map(|length| (length as u64).to_le_bytes());
        [&MAGIC[..], &FORMAT.to_le_bytes(), &first, &second, &summary, self.payload].concat()
    }
}

/// The frames of a section. An error completes the sentence "the bitcode in this object ...".
pub fn read(mut section: &[u8]) -> Result<Vec<Frame<'_>>, String> {
    let mut frames = Vec::new();
    while let Some(start) = section.iter().position(|&byte| byte != 0) {
        section = &section[start..];
        frames.push(read_one(&mut section)?);
    }
    Ok(frames)
}

/// The summary of a section's first frame. It reads no further.
pub fn read_first(mut section: &[u8]) -> Result<Summary, String> {
    read_one(&mut section).map(|frame| frame.summary)
}

fn read_one<'d>(rest: &mut &'d [u8]) -> Result<Frame<'d>, String> {
    let mut take = |count: u64| {
        usize::try_from(count).ok().and_then(|count| rest.split_off(..count)).ok_or("is truncated")
    };
    let number = |bytes: &[u8]| bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
    if take(8)? != MAGIC {
        return Err("is damaged".into());
    }
    let format = number(take(4)?);
    if format != u64::from(FORMAT) {
        return Err(format!("has format {format}, and this enzyme-cc reads format {FORMAT}"));
    }
    let (summary, payload) = (number(take(8)?), number(take(8)?));
    let (summary, payload) = (take(summary)?, take(payload)?);
    Ok(Frame { summary: serde_json::from_slice(summary).map_err(|_| "is damaged")?, payload })
}

#[cfg(test)]
mod tests {
    use super::{Frame, Summary, read};

    fn frame(payload: &[u8]) -> Frame<'_> {
        Frame { summary: Summary { id: "7".into(), ..Summary::default() }, payload }
    }

    #[test]
    fn frames_follow_each_other_across_padding() {
        let section = [frame(b"a\0").to_bytes(), vec![0; 3], frame(b"b").to_bytes(), vec![0]].concat();
        assert_eq!(read(&section), Ok(vec![frame(b"a\0"), frame(b"b")]));
    }

    #[test]
    fn every_cut_is_noticed() {
        let whole = frame(b"abc").to_bytes();
        (1..whole.len()).for_each(|end| assert_eq!(read(&whole[..end]), Err("is truncated".into())));
    }
}
