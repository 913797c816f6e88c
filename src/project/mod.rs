//! A project: one config, its files, and the catalog learnt from them.

mod baseline;
mod discover;
mod disk;
mod fixing;
mod guess;
mod run;
mod write;

pub(crate) use baseline::fingerprint;
pub(crate) use discover::{Home, Homes, siblings, walk};
pub(crate) use disk::{absolute, relative};
pub use fixing::{Fixing, Rewritten};
pub(crate) use guess::likely_engine;
pub use run::{Options, Report, Target, run};

use crate::catalog::{self, Basis, Catalog, Level, Table};
use crate::config::{Config, Settings};
use crate::engine::{Dialect, Engine, Layout};
use crate::lint::{Goal, Linter, Outcome};
use crate::plan::Views;
use crate::rules::Finding;
use crate::segment::Job;
use crate::source::{self, File, FileKind, Files, Script, dbt};
use crate::syntax::split_name;
use crate::value::{Name, name};
use anyhow::{Context, Result, anyhow};
use baseline::Baseline;
use disk::Disk;
use globset::{Glob, GlobMatcher};
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub(crate) struct Project {
    reader: Arc<Reader>,
    pub catalog: Catalog,
    views: Views,
    json_files: Vec<PathBuf>,
    jobs: OnceLock<Vec<Job>>,
}

/// Reads any file of the project as its settings say.
struct Reader {
    home: Arc<Home>,
    options: Options,
    disk: Arc<Disk>,
    files: Arc<dyn Files>,
    dbt: Vec<Arc<dbt::Project>>,
}

impl Reader {
    fn new(home: Arc<Home>, paths: &[PathBuf], options: &Options) -> Result<Self> {
        let disk = Arc::new(Disk::new(home.roots.clone()));
        let files: Arc<dyn Files> = disk.clone();
        let mut roots: Vec<_> = paths
            .iter()
            .filter(|path| dbt::is_project_file(path))
            .filter_map(|path| path.parent())
            .collect();
        roots.sort();
        let mut dbt: Vec<Arc<dbt::Project>> = Vec::new();
        for root in roots {
            // An installed package has a project file of its own.
            if !dbt.iter().any(|outer| outer.owns(root)) {
                let place = relative(&root.join(dbt::PROJECT_FILE), &options.folder);
                dbt.push(Arc::new(
                    dbt::Project::open(root, files.clone())
                        .map_err(|error| anyhow!("{place}: {error}"))?,
                ));
            }
        }
        Ok(Self { home, options: options.clone(), disk, files, dbt })
    }

    fn dbt_of(&self, path: &Path) -> Option<&Arc<dbt::Project>> {
        let around = self.dbt.iter().filter(|project| path.starts_with(&project.root));
        around
            .max_by_key(|project| project.root.as_os_str().len())
            .or_else(|| self.dbt.iter().find(|project| project.owns(path)))
    }

    fn settings(&self, path: &Path) -> Settings {
        let has_extension = |wanted: &str| {
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
        };
        let by_extension = [("hql", "hive"), ("cql", "cassandra")]
            .into_iter()
            .find(|(extension, _)| has_extension(extension))
            .map(|(_, engine)| engine);
        let implied = by_extension
            .or_else(|| self.dbt_of(path)?.adapter.as_deref())
            .and_then(|name| Engine::named(name).ok());
        let mut settings =
            self.home.config.settings(self.home.inside(path), self.options.engine, implied);
        settings.variables.extend(self.options.variables.iter().cloned());
        settings
    }

    fn context<'a>(&'a self, path: &Path, settings: &'a Settings) -> source::Context<'a> {
        source::Context {
            engine: settings.engine,
            variables: &settings.variables,
            dbt: self.dbt_of(path),
            files: &self.files,
        }
    }

    fn scripts(&self, path: &Path) -> Vec<Script> {
        let settings = self.settings(path);
        let file = self.disk.open(path, settings.encoding).ok();
        file.and_then(|file| source::scripts(&file, &self.context(path, &settings)).ok())
            .unwrap_or_default()
    }

    /// The names that a file may define.
    fn mentions(&self, path: &Path, buffer: &mut Vec<u8>) -> Vec<Name> {
        let Some(kind @ (FileKind::Sql | FileKind::Shell)) = FileKind::of(path) else {
            return Vec::new();
        };
        if self.dbt_of(path).is_some_and(|project| project.owns(path)) {
            return Vec::new();
        }
        let settings = self.settings(path);
        let dialect = if kind == FileKind::Shell { Dialect::Hive } else { settings.engine.dialect };
        let plain = self.disk.with_text(path, settings.encoding, buffer, |text| {
            catalog::mentions(text, dialect, false)
        });
        plain.unwrap_or(Some(Vec::new())).unwrap_or_else(|| {
            let expanded =
                |script: Script| catalog::mentions(script.text(), script.engine.dialect, true);
            self.scripts(path).into_iter().filter_map(expanded).flatten().collect()
        })
    }
}

impl Project {
    /// `files` are all of the project's, in order, whichever are to be checked.
    pub(crate) fn open(home: Arc<Home>, files: &[PathBuf], options: &Options) -> Result<Self> {
        let reader = Arc::new(Reader::new(home.clone(), files, options)?);
        let loader = reader.clone();
        let functions =
            home.config.functions.iter().map(|(function, udf)| {
                (name(function.rsplit('.').next().unwrap_or(function)), *udf)
            });
        let mut catalog = Catalog::new(
            Box::new(move |path| loader.scripts(path)),
            declared_tables(&home.config),
            functions.collect(),
        );
        let mut extra = Vec::new();
        for listed in &home.config.catalog {
            let path = absolute(listed, &home.folder);
            let context = || format!("the catalog source {}", relative(&path, &options.folder));
            if std::fs::metadata(&path).with_context(context)?.is_dir() {
                extra.extend(walk(&path).files);
            } else if FileKind::of(&path) == Some(FileKind::Sql) {
                extra.push(path);
            } else {
                let settings = reader.settings(&path);
                let file = File::decode(
                    path.clone(),
                    &std::fs::read(&path).with_context(context)?,
                    settings.encoding,
                );
                catalog.add_definitions(
                    catalog::read_export(&Arc::new(file), settings.engine).with_context(context)?,
                );
            }
        }
        extra.retain(|path| {
            files.binary_search_by(|own| own.as_os_str().cmp(path.as_os_str())).is_err()
        });
        let searched = files
            .par_iter()
            .chain(&extra)
            .with_min_len(16)
            .map_init(Vec::new, |buffer, path| (path, reader.mentions(path, buffer)));
        for (path, names) in searched.filter(|(_, names)| !names.is_empty()).collect::<Vec<_>>() {
            catalog.add_file(path.clone(), names);
        }
        reader.dbt.iter().for_each(|project| catalog.add_dbt_project(project));
        let json_files = files
            .iter()
            .filter(|path| FileKind::of(path) == Some(FileKind::Json))
            .cloned()
            .collect();
        Ok(Self { reader, catalog, views: Views::default(), json_files, jobs: OnceLock::new() })
    }

    pub(crate) fn home(&self) -> &Home {
        &self.reader.home
    }

    fn read(&self, path: &Path) -> std::io::Result<Arc<File>> {
        self.reader.disk.open(path, self.reader.settings(path).encoding)
    }

    /// Puts unsaved text in a file's place, or with `None` goes back to what is saved.
    /// Returns whether other files may be judged differently for it.
    pub(crate) fn overlay(&mut self, path: &Path, file: Option<Arc<File>>) -> bool {
        self.reader.disk.overlay(path, file);
        if FileKind::of(path) == Some(FileKind::Json) {
            self.json_files.retain(|known| known != path);
            self.json_files.push(path.to_owned());
            self.jobs = OnceLock::new();
            return true;
        }
        self.views = Views::default();
        self.catalog.replace_file(path, self.reader.mentions(path, &mut Vec::new()))
    }

    pub(crate) fn may_learn_from(&self, path: &Path) -> bool {
        let home = self.home();
        path.starts_with(&home.roots[0]) && !home.excludes(path)
            || home
                .config
                .catalog
                .iter()
                .any(|listed| path.starts_with(absolute(listed, &home.folder)))
    }

    /// Whether all that a file gives the project follows from its text, with no reopening.
    pub(crate) fn is_plain_sql(&self, path: &Path) -> bool {
        FileKind::of(path) != Some(FileKind::Json) && self.reader.dbt_of(path).is_none()
    }

    pub(crate) fn lint(&self, file: &Arc<File>, goal: Goal) -> Outcome {
        let (reader, today) = (&self.reader, self.reader.options.today);
        let settings = reader.settings(&file.path);
        let read_jobs = || {
            self.json_files
                .iter()
                .filter_map(|path| Job::read(&self.read(path).ok()?, today).ok()?)
                .collect()
        };
        let linter = Linter {
            goal,
            config: &reader.home.config,
            settings: &settings,
            sources: reader.context(&file.path, &settings),
            catalog: &self.catalog,
            views: &self.views,
            jobs: &|| self.jobs.get_or_init(read_jobs).as_slice(),
            today,
            lists_doubts: reader.options.updates_baseline,
        };
        linter.lint(file)
    }

    /// The findings that the project's baseline does not cover. One that cannot be read covers none.
    pub(crate) fn new_findings(&self, file: &Arc<File>) -> Vec<Finding> {
        let mut outcome = self.lint(file, Goal::Findings);
        outcome.sort();
        let path = Baseline::path(self.home(), &self.reader.options)
            .filter(|_| !outcome.findings.is_empty());
        if let Some(baseline) = path.and_then(|path| Baseline::load(&path, true).ok()) {
            baseline.hide(&mut outcome.findings);
        }
        outcome.findings
    }
}

fn declared_tables(config: &Config) -> Vec<(Option<GlobMatcher>, Table)> {
    let mut declared = Vec::new();
    for (pattern, declaration) in &config.tables {
        let mut table = Table::new(split_name(&pattern.0).collect(), Basis::Config, None);
        for key in &declaration.partitioned_by {
            table.add_level(Level::on(Layout::Directory, name(key)), None);
        }
        let glob = Glob::new(&pattern.0).ok().filter(|_| pattern.0.contains(['*', '?', '[', '{']));
        declared.push((glob.map(|glob| glob.compile_matcher()), table));
    }
    declared
}
