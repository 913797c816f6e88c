//! The open documents, and the projects that they belong to.

use crate::lint::Goal;
use crate::project::{Homes, Options, Project};
use crate::rules::Finding;
use crate::source::{File, FileKind};
use anyhow::Result;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) struct Document {
    pub uri: Value,
    pub file: Arc<File>,
}

pub(super) struct Workspace {
    folder: PathBuf,
    documents: BTreeMap<PathBuf, Document>,
    projects: Vec<Project>,
    /// The project of each folder that holds a document.
    owners: BTreeMap<PathBuf, usize>,
}

impl Workspace {
    pub(super) fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            documents: BTreeMap::new(),
            projects: Vec::new(),
            owners: BTreeMap::new(),
        }
    }

    pub(super) fn document(&self, path: &Path) -> Option<&Document> {
        self.documents.get(path)
    }

    /// This and the next two return the documents whose findings may have changed.
    pub(super) fn edit(&mut self, path: &Path, uri: &Value, text: &str) -> Vec<PathBuf> {
        if FileKind::of(path).is_none() {
            return Vec::new();
        }
        let file = Arc::new(File::new(path.to_owned(), text.to_owned()));
        self.documents.insert(path.to_owned(), Document { uri: uri.clone(), file });
        let others = self.update(path).into_iter().filter(|other| other != path);
        [path.to_owned()].into_iter().chain(others).collect()
    }

    pub(super) fn close(&mut self, path: &Path) -> Vec<PathBuf> {
        self.documents.remove(path);
        self.update(path)
    }

    pub(super) fn changed_on_disk(&mut self, paths: &[PathBuf]) -> Vec<PathBuf> {
        // Config, exports and dbt's settings and macros are read once, when a project is opened.
        let is_plain = |path: &PathBuf| {
            self.documents.contains_key(path)
                && self.projects.iter().all(|project| project.is_plain_sql(path))
        };
        if !paths.iter().all(is_plain) {
            (self.projects, self.owners) = Default::default();
        }
        self.documents.keys().cloned().collect()
    }

    fn update(&mut self, path: &Path) -> Vec<PathBuf> {
        let file = self.documents.get(path).map(|document| document.file.clone());
        let concerned = self.projects.iter_mut().filter(|project| project.may_learn_from(path));
        let changes: Vec<_> =
            concerned.map(|project| project.overlay(path, file.clone())).collect();
        if changes.contains(&true) { self.documents.keys().cloned().collect() } else { Vec::new() }
    }

    /// `None` for a document that is not open, or that the config excludes.
    pub(super) fn project(&mut self, path: &Path) -> Result<Option<(&Project, Arc<File>)>> {
        let Some((file, folder)) =
            self.documents.get(path).map(|document| document.file.clone()).zip(path.parent())
        else {
            return Ok(None);
        };
        if !self.owners.contains_key(folder) {
            let mut homes = Homes::new(&self.folder, None, vec![folder.to_owned()])?;
            let home = homes.of(folder)?;
            let known = self.projects.iter().position(|project| project.home().roots == home.roots);
            if known.is_none() {
                let files = if home.is_loose {
                    crate::project::siblings(folder)
                } else {
                    homes.files_of(&home)
                };
                let mut project = Project::open(
                    home,
                    &files,
                    &Options::new(self.folder.clone(), Goal::Findings),
                )?;
                for (path, document) in &self.documents {
                    if project.may_learn_from(path) {
                        project.overlay(path, Some(document.file.clone()));
                    }
                }
                self.projects.push(project);
            }
            self.owners.insert(folder.to_owned(), known.unwrap_or(self.projects.len() - 1));
        }
        let project = &self.projects[self.owners[folder]];
        Ok((!project.home().excludes(path)).then_some((project, file)))
    }

    pub(super) fn findings(&mut self, path: &Path) -> Result<Vec<Finding>> {
        let mut findings = self
            .project(path)?
            .map(|(project, file)| project.new_findings(&file))
            .unwrap_or_default();
        findings.retain(|finding| finding.place.file.path == path);
        Ok(findings)
    }
}
