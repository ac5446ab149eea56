//! Every relative link, anchor and picture of the manual leads somewhere.

use crate::common::{Scratch, in_repository};
use regex::Regex;
use std::fs;
use std::path::{Path, PathBuf};

fn pages(root: &Path) -> Vec<PathBuf> {
    let mut pages = vec![root.join("README.md"), root.join("CHANGELOG.md")];
    for entry in fs::read_dir(root.join("docs")).expect("the folder can be listed") {
        let path = entry.expect("the entry can be read").path();
        if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(path);
        }
    }
    pages
}

/// A page's text, without its blocks of code.
fn prose(page: &Path) -> String {
    let text = fs::read_to_string(page).unwrap_or_else(|error| panic!("{}: {error}", page.display()));
    text.split("\n```").step_by(2).collect()
}

/// The anchors of a page's headings, as GitHub makes them.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|&letter| letter.is_alphanumeric() || "-_".contains(letter)).collect()
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|known| known == anchor))
}

fn check_links(root: &Path) {
    // Code in backticks is matched too, so that brackets within it are not taken for a link.
    let code_or_link = Regex::new(r"`[^`]*`|\]\(([^)\s]+)\)").expect("the pattern is valid");
    let mut checked = 0;
    let mut broken = Vec::new();
    for page in pages(root) {
        let text = prose(&page);
        for link in code_or_link.captures_iter(&text).filter_map(|found| found.get(1)) {
            if link.as_str().contains("://") {
                continue;
            }
            checked += 1;
            if !leads_somewhere(&page, link.as_str()) {
                broken.push(format!("{}: {}", page.display(), link.as_str()));
            }
        }
    }
    assert!(checked > 0, "no link was found");
    assert!(broken.is_empty(), "these links are broken:\n{}", broken.join("\n"));
}

#[test]
fn links_work_in_the_repository() {
    check_links(&in_repository(""));
}

#[test]
fn links_work_in_the_package() {
    let scratch = Scratch::with(&[]);
    scratch.run(in_repository("scripts/install-docs.sh"), &["doc"]).succeeds();
    check_links(&scratch.path("doc"));
}
