//! The files of dbt projects.

use super::{Contents, Format, Reader, Site, Surroundings, ensure_text, is_sql};
use crate::catalog::{self, Catalog, Definition};
use crate::engine::Engine;
use crate::files::relative;
use crate::source::dbt::{DbtProject, PROJECT_FILE, is_project_file};
use crate::source::{Failure, File, Script};
use anyhow::{Result, anyhow};
use std::path::Path;
use std::sync::Arc;

pub(super) const FORMAT: Format =
    Format { fits: |path| is_sql(path) || is_project_file(path), open };

struct DbtProjects(Vec<Arc<DbtProject>>);

fn open(site: &Site) -> Result<Box<dyn Reader>> {
    let mut roots: Vec<_> = site
        .paths
        .iter()
        .filter(|path| is_project_file(path))
        .filter_map(|path| path.parent())
        .collect();
    roots.sort();
    let mut projects: Vec<Arc<DbtProject>> = Vec::new();
    for root in roots {
        // An installed package has a project file of its own.
        if !projects.iter().any(|outer| outer.owns(root)) {
            let place = relative(&root.join(PROJECT_FILE), site.working_folder);
            let project = DbtProject::open(root, site.sandbox.clone());
            projects.push(Arc::new(project.map_err(|error| anyhow!("{place}: {error}"))?));
        }
    }
    Ok(Box::new(DbtProjects(projects)))
}

impl DbtProjects {
    fn around(&self, path: &Path) -> Option<&Arc<DbtProject>> {
        let above = self.0.iter().filter(|project| path.starts_with(&project.root));
        let nearest = above.max_by_key(|project| project.root.as_os_str().len());
        nearest.or_else(|| self.0.iter().find(|project| project.owns(path)))
    }
}

impl Reader for DbtProjects {
    fn claims(&self, path: &Path) -> bool {
        is_sql(path) && self.around(path).is_some_and(|project| project.owns(path))
    }

    fn read(&self, file: &Arc<File>, around: &Surroundings) -> Result<Option<Contents>, Failure> {
        let Some(project) = self.around(&file.path) else { return Ok(None) };
        ensure_text(file)?;
        let (engine, variables) = (around.settings.engine, &around.settings.variables);
        let mut contents = Contents { comment: Some("{#"), ..Contents::default() };
        if let Some((sql, model)) = project.render(file, engine, variables)? {
            let note = |package| {
                format!(
                    "The dbt package `{package}` is not installed, so what its macros give is unknown."
                )
            };
            contents.notes.extend(model.missing_packages.iter().map(note));
            let mut script = Script::filled(file, Some(sql), engine, variables)?;
            script.model = Some(Arc::new(model));
            contents.scripts.push(script);
        }
        Ok(Some(contents))
    }

    fn engine(&self, path: &Path) -> Option<&'static Engine> {
        Engine::named(self.around(path)?.adapter.as_deref()?).ok()
    }

    fn define(&self, file: &Arc<File>, around: &Surroundings) -> Vec<Definition> {
        let contents = self.read(file, around).ok().flatten().unwrap_or_default();
        contents.scripts.into_iter().filter_map(catalog::dbt::model).collect()
    }

    fn declare(&self, catalog: &mut Catalog) {
        for project in &self.0 {
            catalog.add_definitions(project.sources().filter_map(catalog::dbt::source).collect());
            let mut models: Vec<_> = project.model_paths().collect();
            models.sort_unstable();
            models
                .into_iter()
                .for_each(|(name, path)| catalog.add_file(path.to_owned(), vec![name.into()]));
        }
    }

    fn remembers(&self, path: &Path) -> bool {
        self.around(path).is_some()
    }
}
