//! Every link between the manual's pages, and to the repository's files.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::repo;

fn pages_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    let paths = fs::read_dir(repo().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "md"))
}

/// Without its fenced blocks.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// As GitHub makes them from the headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn each_link_leads_somewhere_and_the_readme_lists_each_page() {
    let mut broken = Vec::new();
    for page in [".", "docs", "docs/guides", "examples"].into_iter().flat_map(pages_in) {
        let text = prose(&page);
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = || anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor);
            if !(target.exists() && has_anchor()) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);

    let readme = prose(&repo().join("README.md"));
    for page in pages_in("docs").chain(pages_in("docs/guides")) {
        let link = format!("]({})", page.strip_prefix(repo()).unwrap().display());
        assert!(readme.contains(&link), "the README lacks {link}");
    }
}
