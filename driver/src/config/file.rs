//! Reads an `enzyme.toml`. All of it is checked, whichever source is compiled, and every fault has a
//! line and a column.

use super::Value;
use super::{Layer, Origin};
use crate::Error;
use crate::cli::keys::{Key, Kind, nearest};
use glob::{MatchOptions, Pattern};
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

const FORMAT: &str = "1";
const LARGEST: u64 = 1 << 20;
/// In flags, it stands for the file's folder, as in clang's own configuration files.
const FOLDER: &str = "<CFGDIR>";

pub struct File {
    /// Absolute, and free of symbolic links.
    folder: PathBuf,
    base: Layer,
    overrides: Vec<(Vec<Pattern>, Layer)>,
}

impl File {
    pub fn read(path: &Path) -> Result<File, Error> {
        let unreadable = |error| format!("cannot read {}: {error}", path.display());
        let mut bytes = Vec::new();
        let length =
            std::fs::File::open(path).and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes));
        if length.map_err(unreadable)? as u64 > LARGEST {
            return Err(format!("{} is larger than 1 MiB", path.display()).into());
        }
        let folder = super::search::folder_of(path).map_err(unreadable)?;
        let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes);
        let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let reader = Reader { path, folder: &folder, text };
        if text.len() < bytes.len() {
            return Err(reader.fault(text.len()..text.len(), "this is not UTF-8; save the file as UTF-8"));
        }
        reader.file()
    }

    /// The settings for a source, which is given by its real path. Later overrides beat earlier ones.
    pub fn layer_for(&self, source: Option<&Path>) -> Layer {
        let relative = source.and_then(|source| pathdiff::diff_paths(source, &self.folder));
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let matches = |pattern: &Pattern| {
            let mut enclosing = relative.iter().flat_map(|path| path.ancestors());
            enclosing.any(|path| pattern.matches_with(&path.to_string_lossy(), options))
        };
        let applying = self.overrides.iter().filter(|(patterns, _)| patterns.iter().any(matches));
        self.base.clone().into_iter().chain(applying.flat_map(|(_, layer)| layer.clone())).collect()
    }
}

struct Reader<'a> {
    path: &'a Path,
    folder: &'a Path,
    text: &'a str,
}

impl Reader<'_> {
    fn file(&self) -> Result<File, Error> {
        let table = DeTable::parse(self.text).map_err(|error| self.syntax_error(&error))?.into_inner();
        // First, because a newer format explains any other fault.
        if let Some(format) = table.get("format") {
            self.check_format(format)?;
        }
        let base = self.layer(&table, &["format", "override"])?;
        let overrides = table.get("override").map_or(Ok(Vec::new()), |tables| self.overrides(tables))?;
        Ok(File { folder: self.folder.into(), base, overrides })
    }

    fn check_format(&self, format: &Spanned<DeValue>) -> Result<(), Error> {
        match format.get_ref().as_integer().map(|number| number.as_str()) {
            Some(FORMAT) => Ok(()),
            Some(other) => Err(self.fault(
                format.span(),
                &format!("this file has format {other}, and this enzyme-cc reads format {FORMAT}"),
            )),
            None => Err(self.mismatch("format", "a whole number", format)),
        }
    }

    fn overrides(&self, tables: &Spanned<DeValue>) -> Result<Vec<(Vec<Pattern>, Layer)>, Error> {
        let misshapen = || self.fault(tables.span(), "each override is a table headed `[[override]]`");
        let read = |entry: &Spanned<DeValue>| {
            let table = entry.get_ref().as_table().ok_or_else(misshapen)?;
            let layer = self.layer(table, &["paths"])?;
            let paths =
                table.get("paths").ok_or_else(|| self.fault(entry.span(), "this override has no `paths`"))?;
            let patterns = self.strings("paths", paths)?.into_iter().map(|glob| self.pattern(&glob));
            Ok((patterns.collect::<Result<_, _>>()?, layer))
        };
        tables.get_ref().as_array().ok_or_else(misshapen)?.iter().map(read).collect()
    }

    fn pattern(&self, glob: &Spanned<&str>) -> Result<Pattern, Error> {
        let text = *glob.get_ref();
        if text.is_empty() || text.starts_with('/') || text.contains('\\') {
            let advice = "a path is relative to this file, with `/` between its parts";
            return Err(self.fault(glob.span(), advice));
        }
        let parts: Vec<_> = text.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        Pattern::new(&parts.join("/"))
            .map_err(|error| self.fault(glob.span(), &format!("bad pattern: {}", error.msg)))
    }

    /// The settings of a table, which may also hold the keys in `others`.
    fn layer(&self, table: &DeTable, others: &[&str]) -> Result<Layer, Error> {
        let mut entries: Vec<_> =
            table.iter().filter(|(name, _)| !others.contains(&&**name.get_ref())).collect();
        entries.sort_by_key(|(name, _)| name.span().start);
        let read = |(name, value): (&Spanned<DeString>, _)| {
            let key = Key::named(name.get_ref()).ok_or_else(|| {
                let valid = Key::all().map(|key| key.name()).chain(others.iter().copied());
                let (wrong, right) = (name.get_ref(), nearest(name.get_ref(), valid));
                self.fault(name.span(), &format!("unknown key `{wrong}`; the nearest valid key is `{right}`"))
            })?;
            let origin = Origin::File(self.path.into(), self.position(name.span().start).0);
            Ok((key, (self.value(key, value)?, origin)))
        };
        entries.into_iter().map(read).collect()
    }

    fn value(&self, key: Key, value: &Spanned<DeValue>) -> Result<Value, Error> {
        let name = key.name();
        match (key.kind(), value.get_ref()) {
            (Kind::Switch(_), DeValue::Boolean(is_on)) => Ok(Value::Switch(*is_on)),
            (Kind::Switch(_), _) => Err(self.mismatch(name, "true or false", value)),
            (Kind::Choice(_) | Kind::Size, DeValue::String(word)) => key
                .parse((**word).as_ref())
                .map_err(|problem| self.fault(value.span(), &format!("in `{name}`: {problem}"))),
            (Kind::Choice(_), _) => Err(self.mismatch(name, "a word in quotes", value)),
            (Kind::Size, _) => Err(self.mismatch(name, "a size in quotes, such as \"500MB\"", value)),
            (Kind::Count(_), DeValue::Integer(count)) => {
                let decimal = i128::from_str_radix(count.as_str(), count.radix())
                    .map_or(count.to_string(), |it| it.to_string());
                key.parse(decimal.as_ref())
                    .map_err(|problem| self.fault(value.span(), &format!("in `{name}`: {problem}")))
            }
            (Kind::Count(_), _) => Err(self.mismatch(name, "a whole number", value)),
            (Kind::Names | Kind::Words, _) => {
                let folder = self.folder.to_string_lossy();
                let items = self.strings(name, value)?.into_iter();
                key.list(items.map(|item| item.get_ref().replace(FOLDER, &folder)).collect())
                    .map_err(|problem| self.fault(value.span(), &format!("in `{name}`: {problem}")))
            }
            (kind, DeValue::String(path)) if !path.is_empty() => {
                let is_on_path = kind == Kind::Program && !path.contains('/');
                Ok(Value::Path(if is_on_path { (**path).into() } else { self.folder.join(&**path) }))
            }
            (Kind::File | Kind::Program, _) => Err(self.mismatch(name, "a path in quotes", value)),
        }
    }

    fn strings<'v>(&self, name: &str, list: &'v Spanned<DeValue>) -> Result<Vec<Spanned<&'v str>>, Error> {
        let mismatch = |value| self.mismatch(name, "a list of strings, such as [\"a\", \"b\"]", value);
        let string = |item: &'v Spanned<DeValue>| {
            Ok(Spanned::new(item.span(), item.get_ref().as_str().ok_or_else(|| mismatch(item))?))
        };
        list.get_ref().as_array().ok_or_else(|| mismatch(list))?.iter().map(string).collect()
    }

    /// Text that is pasted from a page brings spaces and quotes that only look like TOML's.
    fn syntax_error(&self, error: &toml::de::Error) -> Error {
        let span = error.span().unwrap_or_default();
        let line = self.text.lines().nth(self.position(span.start).0 - 1).unwrap_or_default();
        let note = line.chars().find(|it| matches!(it, '\u{a0}' | '\u{2000}'..='\u{202f}')).map(|it| {
            format!("\nnote: this line holds U+{:04X}, which is no plain space, dash or quote", u32::from(it))
        });
        self.fault(span, &format!("{}{}", error.message(), note.unwrap_or_default()))
    }

    fn mismatch(&self, name: &str, expected: &str, value: &Spanned<DeValue>) -> Error {
        self.fault(
            value.span(),
            &format!("`{name}` takes {expected}, not this {}", value.get_ref().type_str()),
        )
    }

    fn fault(&self, span: Range<usize>, message: &str) -> Error {
        let (line, column) = self.position(span.start);
        Error { place: Some(format!("{}:{line}:{column}", self.path.display())), message: message.into() }
    }

    fn position(&self, offset: usize) -> (usize, usize) {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let last = before.rsplit('\n').next().unwrap_or_default();
        (before.matches('\n').count() + 1, last.chars().count() + 1)
    }
}
