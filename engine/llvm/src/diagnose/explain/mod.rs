//! Tells the user what was made of the source: as remarks under `-Rpass=enzyme`, and in the page of `--enzyme-report`.

mod page;
mod store;

use crate::Settings;
use crate::binding::{Location, Module, Value};
pub use enzyme_cc_ad::diagnose::remarks::Topic;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// What is said of one line. Each remark has the first of its places, and the number of values that it holds for.
type Remarks = BTreeMap<(Topic, String), (Location, usize)>;

/// The facts about one request, or about the views of one function.
struct Chapter {
    title: String,
    place: Option<Location>,
    files: BTreeMap<PathBuf, BTreeMap<u32, Remarks>>,
}

pub struct Explainer<'e> {
    module: Module,
    settings: &'e Settings,
    /// At link there is no compiler around us, to print remarks.
    is_link: bool,
    chapters: RefCell<Vec<Chapter>>,
}

fn is_library(file: &Path) -> bool {
    file.starts_with("/usr")
        || file.starts_with("/rustc")
        || file.parent().is_some_and(|folder| folder.ends_with("enzyme/detail"))
}

/// A library's code is blamed on the user's line into which it was inlined.
fn in_users_code(location: Location) -> Option<Location> {
    let places = || location.with_callers().filter(|place| place.line() > 0);
    let users = places().find(|place| !is_library(&place.file()));
    users.or(places().next()).filter(|_| location.line() > 0)
}

impl<'e> Explainer<'e> {
    pub fn new(module: Module, settings: &'e Settings, is_link: bool) -> Self {
        Explainer { module, settings, is_link, chapters: RefCell::default() }
    }

    /// Whether anybody is listening.
    pub fn is_on(&self) -> bool {
        self.settings.report.is_some()
            || if self.is_link { self.settings.remarks } else { self.module.wants_remarks() }
    }

    /// The title refers to that place in the function.
    pub fn add(
        &self,
        title: String,
        function: Value,
        place: Option<Location>,
        facts: impl Iterator<Item = (Option<Location>, Topic, String)>,
    ) {
        if !self.is_on() {
            return;
        }
        let mut chapter = Chapter { title, place: place.and_then(in_users_code), files: BTreeMap::new() };
        for (location, topic, text) in facts {
            let fallback = chapter.place.filter(|_| topic > Topic::Inactive);
            let Some(place) = location.and_then(in_users_code).or(fallback) else { continue };
            let line = chapter.files.entry(place.file()).or_default().entry(place.line()).or_default();
            line.entry((topic, text)).or_insert((place, 0)).1 += 1;
        }
        for line in chapter.files.values_mut().flat_map(BTreeMap::values_mut) {
            // Most active lines have some constant part.
            let is_active = line.keys().any(|key| key.0 == Topic::Active);
            line.retain(|(topic, text), _| !is_active || *topic != Topic::Inactive || text.contains('`'));
            for (key, &(place, count)) in &*line {
                if !self.is_link {
                    function.report_remark(Some(place), &sentence(key, count));
                } else if self.settings.remarks {
                    eprintln!("{place}: remark: {} [-Rpass=enzyme]", sentence(key, count));
                }
            }
        }
        self.chapters.borrow_mut().push(chapter);
    }

    /// Puts the module's chapters into the report, in place of its earlier ones.
    pub fn publish(&self) {
        let module = self.module;
        let Some(report) = self.settings.report.as_ref().map(Path::new) else { return };
        let (chapters, name) = (self.chapters.borrow(), module.source_name());
        let (source, part) = match chapters.iter().find_map(|chapter| chapter.place) {
            Some(place) if self.is_link => (place.file(), store::Part::Link(&name)),
            _ if self.is_link => return,
            _ => (
                PathBuf::from(&*name),
                if module.is_device() { store::Part::Device } else { store::Part::Host },
            ),
        };
        let section: String = chapters.iter().map(page::chapter).collect();
        if let Err(error) = store::replace(report, &source, part, &section) {
            module.fail(&format!("cannot write the report {}: {error}", report.display()));
        }
    }
}

fn sentence((topic, text): &(Topic, String), count: usize) -> String {
    match topic {
        Topic::Taped if count > 1 => text.replacen(": ", &format!(", {count} times: "), 1),
        _ => text.clone(),
    }
}
