//! One run over some paths: the library's front door.

use super::baseline::Baseline;
use super::disk::in_order;
use super::{Fixing, Home, Homes, Project, Rewritten, absolute, relative, walk};
use crate::catalog::Relation;
use crate::engine::Engine;
use crate::lint::{Goal, Outcome};
use crate::source::{File, FileKind, MAX_BYTES, Place, dbt};
use crate::value::Name;
use anyhow::{Context, Result, anyhow};
use jiff::civil::Date;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Clone, Debug)]
pub struct Options {
    /// The working folder, absolute.
    pub folder: PathBuf,
    pub goal: Goal,
    pub engine: Option<&'static Engine>,
    pub config: Option<PathBuf>,
    pub today: Date,
    pub variables: Vec<(String, String)>,
    pub fixing: Option<Fixing>,
    pub baseline: Option<PathBuf>,
    pub updates_baseline: bool,
    pub lists_catalog: bool,
}

pub enum Target {
    Path(PathBuf),
    /// Bytes to check as if they were saved at this path.
    Bytes(PathBuf, Vec<u8>),
}

#[derive(Default)]
pub struct Report {
    pub outcome: Outcome,
    /// What could not be done. The rest of the report still holds.
    pub failures: Vec<String>,
    pub rewritten: Vec<Rewritten>,
    pub fixes: usize,
    pub baselined: usize,
    pub(crate) catalog: Vec<(Vec<Name>, Relation)>,
}

impl Options {
    pub fn new(folder: PathBuf, goal: Goal) -> Self {
        let today = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date();
        Self {
            folder,
            goal,
            engine: None,
            config: None,
            today,
            variables: Vec::new(),
            fixing: None,
            baseline: None,
            updates_baseline: false,
            lists_catalog: false,
        }
    }
}

impl Report {
    fn merge(mut self, other: Self) -> Self {
        self.outcome = self.outcome.merge(other.outcome);
        self.failures.extend(other.failures);
        self.rewritten.extend(other.rewritten);
        Self { fixes: self.fixes + other.fixes, ..self }
    }
}

/// The targets, expanded to files.
#[derive(Default)]
struct Selection<'t> {
    paths: Vec<PathBuf>,
    /// The folders that were named, and those that hold the files named.
    walked: Vec<PathBuf>,
    parents: Vec<PathBuf>,
    unsaved: BTreeMap<PathBuf, &'t [u8]>,
}

impl<'t> Selection<'t> {
    fn new(targets: &'t [Target], folder: &Path, failures: &mut Vec<String>) -> Self {
        let mut selection = Self::default();
        for target in targets {
            let (Target::Path(written) | Target::Bytes(written, _)) = target;
            let path = absolute(written, folder);
            match (target, std::fs::metadata(&path)) {
                (Target::Path(_), Err(error)) => {
                    failures.push(format!("{}: {error}", written.display()))
                }
                (Target::Path(_), Ok(metadata)) if metadata.is_dir() => {
                    let walked = walk(&path);
                    selection.paths.extend(walked.files);
                    failures.extend(walked.failures);
                    selection.walked.push(path);
                }
                _ => {
                    if let Target::Bytes(_, bytes) = target {
                        selection.unsaved.insert(path.clone(), bytes);
                    }
                    selection.parents.extend(path.parent().map(Path::to_owned));
                    selection.paths.push(path);
                }
            }
        }
        Self { paths: in_order(selection.paths), parents: in_order(selection.parents), ..selection }
    }

    /// Each project, with the files of it that are to be checked.
    fn by_project(&self, homes: &mut Homes) -> Result<Vec<(Arc<Home>, Vec<PathBuf>)>> {
        let mut groups: Vec<(Arc<Home>, Vec<PathBuf>)> = Vec::new();
        let named = self.walked.iter().map(|folder| (folder.as_path(), &[][..]));
        let found = self
            .paths
            .chunk_by(|a, b| a.parent() == b.parent())
            .map(|files| (files[0].parent().unwrap_or(&files[0]), files));
        for (folder, files) in named.chain(found) {
            let home = homes.of(folder)?;
            let kept = files.iter().filter(|path| !home.excludes(path)).cloned();
            match groups.iter_mut().find(|(own, _)| Arc::ptr_eq(own, &home)) {
                Some((_, paths)) => paths.extend(kept),
                None => groups.push((home.clone(), kept.collect())),
            }
        }
        Ok(groups)
    }
}

/// Checks or explains the targets. `progress` is told how many files are done, and of how many.
pub fn run(
    targets: &[Target],
    options: &Options,
    progress: &(dyn Fn(usize, usize) + Sync),
) -> Result<Report> {
    crate::with_threads(|| {
        let mut report = Report::default();
        let selection = Selection::new(targets, &options.folder, &mut report.failures);
        let mut homes = Homes::new(
            &options.folder,
            options.config.as_deref(),
            [&selection.walked[..], &selection.parents].concat(),
        )?;
        let groups = selection.by_project(&mut homes)?;
        let name_baseline =
            |path: &Path| format!("the baseline {}", relative(path, &options.folder));
        let mut baselines: BTreeMap<PathBuf, (Baseline, Vec<PathBuf>)> = BTreeMap::new();
        let (done, total) =
            (AtomicUsize::new(0), groups.iter().map(|(_, paths)| paths.len()).sum());
        for (home, mut paths) in groups {
            let is_whole = home.is_loose
                || selection.walked.iter().any(|folder| home.folder.starts_with(folder));
            let mut files = if is_whole { Vec::new() } else { homes.files_of(&home) };
            files.extend(paths.iter().cloned());
            let mut project = Project::open(home.clone(), &in_order(files), options)?;
            paths.retain(|path| !dbt::is_project_file(path));
            for (path, bytes) in selection.unsaved.iter().filter(|(path, _)| paths.contains(path)) {
                project.overlay(
                    path,
                    Some(Arc::new(File::decode(
                        path.clone(),
                        bytes,
                        project.reader.settings(path).encoding,
                    ))),
                );
            }
            if let Some(path) = Baseline::path(&home, options) {
                let baseline = Baseline::load(&path, options.updates_baseline)
                    .with_context(|| name_baseline(&path))?;
                baselines
                    .entry(path)
                    .or_insert((baseline, Vec::new()))
                    .1
                    .extend(paths.iter().cloned());
            }
            let check = |path: &PathBuf| {
                let checked = catch_unwind(AssertUnwindSafe(|| {
                    project.check(path, selection.unsaved.get(path).copied())
                }));
                progress(done.fetch_add(1, Ordering::Relaxed) + 1, total);
                let failure = |reason| Report {
                    failures: vec![format!("{}: {reason}", relative(path, &options.folder))],
                    ..Report::default()
                };
                checked
                    .unwrap_or_else(|_| {
                        Err(anyhow!("prunelint failed on this file, which is a bug"))
                    })
                    .unwrap_or_else(failure)
            };
            report =
                report.merge(paths.par_iter().map(check).reduce(Report::default, Report::merge));
            if options.lists_catalog {
                report.catalog.extend(project.catalog.all());
            }
        }
        report.outcome.sort();
        for (path, (mut baseline, checked)) in baselines {
            if options.updates_baseline {
                baseline = Baseline::update(&path, &checked, &report.outcome)
                    .with_context(|| name_baseline(&path))?;
            }
            report.baselined += baseline.hide(&mut report.outcome.findings);
        }
        Ok(report)
    })
}

impl Project {
    fn check(&self, path: &Path, unsaved: Option<&[u8]>) -> Result<Report> {
        let (options, mut report) = (&self.reader.options, Report::default());
        match self.read(path) {
            Ok(file) if file.text.len() <= MAX_BYTES => {
                report.outcome = self.lint(&file, options.goal);
                if let Some(fixing) = options.fixing {
                    self.fix(file, unsaved, fixing, &mut report);
                }
            }
            Err(error) if error.kind() != ErrorKind::FileTooLarge => return Err(error.into()),
            // No job config is that large.
            _ if FileKind::of(path) == Some(FileKind::Json) => {}
            _ => {
                let place = Place::new(&Arc::new(File::new(path.to_owned(), String::new())), 0..0);
                report.outcome.unreadable_file(
                    place,
                    "file",
                    &format!("it is larger than {} MB", MAX_BYTES >> 20),
                );
                report.outcome.counts.files = 1;
            }
        }
        Ok(report)
    }
}
