//! The shape that `docs/architecture.md` promises.

use crate::support::*;
use prunelint::{Entry, Files, Options, Target, Walk, Walked};
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Each module, as its path below `src`, with the siblings that it or its children name.
fn imports() -> BTreeMap<Vec<String>, BTreeSet<Vec<String>>> {
    let (source, mut imports) = (repository("src"), BTreeMap::<_, BTreeSet<_>>::new());
    let path = Regex::new(r"\b(crate|super)((?:::[a-z_]+)+)").unwrap();
    for file in files_under(&source) {
        let name = file.strip_prefix(&source).unwrap().with_extension("");
        let parts = name.iter().map(|part| part.to_string_lossy().into_owned());
        let own: Vec<_> = parts.filter(|part| part != "mod").collect();
        for found in path.captures_iter(&read(&file)) {
            let start = if &found[1] == "crate" { &[] } else { &own[..own.len() - 1] };
            let rest = found[2].split("::").skip(1).map(str::to_owned);
            let other: Vec<_> = start.iter().cloned().chain(rest).collect();
            if let Some(at) = own.iter().zip(&other).position(|(own, other)| own != other) {
                imports.entry(own[..=at].to_vec()).or_default().insert(other[..=at].to_vec());
            }
        }
    }
    imports
}

#[test]
fn no_modules_import_each_other() {
    let mut left = imports();
    assert!(left[&vec!["prune".to_owned()]].contains(&vec!["plan".to_owned()]));
    // What survives the removal of every module with no imports left is in a cycle, or above one.
    while let Some(leaf) = left
        .iter()
        .find(|(_, others)| !others.iter().any(|other| left.contains_key(other)))
        .map(|(own, _)| own.clone())
    {
        left.remove(&leaf);
    }
    let line = |(own, others): (&Vec<String>, &BTreeSet<Vec<String>>)| {
        let others = others.iter().filter(|other| left.contains_key(*other));
        format!("{} -> {:?}", own.join("::"), others.map(|own| own.join("::")).collect::<Vec<_>>())
    };
    assert_none(&left.iter().map(line).collect::<Vec<_>>());
}

#[derive(Debug)]
struct Memory(BTreeMap<PathBuf, String>);

impl Files for Memory {
    fn read_into(&self, path: &Path, _: usize, bytes: &mut Vec<u8>) -> io::Result<()> {
        bytes.extend(self.0.get(path).ok_or(io::ErrorKind::NotFound)?.bytes());
        Ok(())
    }

    fn entry(&self, path: &Path) -> io::Result<Entry> {
        let found = self.0.keys().find(|own| own.starts_with(path));
        Ok(if found.ok_or(io::ErrorKind::NotFound)? == path { Entry::File } else { Entry::Folder })
    }

    fn walk(&self, folder: &Path, reach: Walk) -> Walked {
        let is_reached = |own: &&PathBuf| match reach {
            Walk::Shallow => own.parent() == Some(folder),
            _ => own.starts_with(folder),
        };
        Walked { files: self.0.keys().filter(is_reached).cloned().collect(), failures: Vec::new() }
    }
}

#[test]
fn each_project_gives_the_same_findings_from_memory() {
    let (empty, mut total) = (Project::new(&[]), 0);
    let entries = repository("fixtures/cases").read_dir().unwrap();
    for folder in entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        let moved = |file: PathBuf| (empty.path(file.strip_prefix(&folder).unwrap()), read(&file));
        let files = Arc::new(Memory(files_under(&folder).into_iter().map(moved).collect()));
        let options = Options { files, ..options(empty.folder()) };
        let findings = lint(&[Target::Path(".".into())], &options).findings;
        total += findings.len();
        let findings: Vec<_> = findings.iter().map(brief).collect();
        assert_eq!(findings, Project::copy_of(&folder).findings(), "{}", folder.display());
    }
    assert!(total > 0);
}

#[test]
fn a_scans_identity_survives_edits_to_its_filter_and_place() {
    let identities = |sql: &str| {
        let scans = lint_folder(Project::with_orders(&[("job.sql", sql)]).folder()).scans;
        scans.into_iter().map(|scan| scan.identity).collect::<Vec<_>>()
    };
    let before = identities("insert into totals select amount from orders o;");
    assert_eq!(before, ["insert totals: orders o"]);
    let edited = "-- moved\nINSERT INTO totals\nSELECT id FROM orders o WHERE ds = '20240105';";
    assert_eq!(identities(edited), before);
    assert_ne!(identities("insert into other select amount from orders o;"), before);
}
