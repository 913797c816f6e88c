//! One run over some paths: the library's front door.

use super::Project;
use super::baseline::Baselines;
use super::options::{Options, Target};
use super::report::Report;
use super::select::{Part, Selection};
use crate::files::{Unsaved, absolute, relative};
use crate::input;
use crate::source::{File, MAX_BYTES, Place};
use anyhow::{Result, anyhow};
use rayon::prelude::*;
use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Checks the targets. `progress` is told how many files are done, and of how many.
pub fn run(
    targets: &[Target],
    options: &Options,
    progress: &(dyn Fn(usize, usize) + Sync),
) -> Result<Report> {
    let options = &with_unsaved(targets, options);
    crate::with_threads(|| {
        let selection = Selection::new(targets, options);
        let parts = selection.by_project(options)?;
        let baselines =
            Baselines::load(parts.iter().map(|part| (&*part.home, &part.checked[..])), options)?;
        let (done, total) =
            (AtomicUsize::new(0), parts.iter().map(|part| part.checked.len()).sum());
        let tick = || progress(done.fetch_add(1, Ordering::Relaxed) + 1, total);
        let mut report = Report { failures: selection.failures.clone(), ..Report::default() };
        for part in &parts {
            report = report.merge(check_project(part, &selection, options, &tick)?);
        }
        report.outcome.sort();
        report.baselined = baselines.apply(&mut report.outcome, options)?;
        report.outcome.fold();
        report.note_what_was_not_judged();
        Ok(report)
    })
}

fn with_unsaved(targets: &[Target], options: &Options) -> Options {
    let mut unsaved = None;
    for target in targets {
        if let Target::Bytes(path, bytes) = target {
            let files = unsaved.get_or_insert_with(|| Unsaved::over(options.files.clone()));
            files.set(&absolute(path, &options.folder), Some(bytes.clone()));
        }
    }
    unsaved.map_or_else(
        || options.clone(),
        |files| Options { files: Arc::new(files), ..options.clone() },
    )
}

fn check_project(
    part: &Part,
    selection: &Selection,
    options: &Options,
    tick: &(dyn Fn() + Sync),
) -> Result<Report> {
    let project = Project::open(part.home.clone(), &part.files, options)?;
    let check = |path: &PathBuf| {
        let checked = catch_unwind(AssertUnwindSafe(|| check_file(&project, path, selection)));
        tick();
        checked
            .unwrap_or_else(|_| Err(anyhow!("prunelint failed on this file, which is a bug")))
            .unwrap_or_else(|reason| {
                let failures = vec![format!("{}: {reason}", relative(path, &options.folder))];
                Report { failures, ..Report::default() }
            })
    };
    let mut report = part.checked.par_iter().map(check).reduce(Report::default, Report::merge);
    project.settle(&mut report.outcome, &part.checked);
    if options.lists_catalog {
        report.catalog = project.catalog.all();
    }
    Ok(report)
}

fn check_file(project: &Project, path: &Path, selection: &Selection) -> Result<Report> {
    let mut report = Report::default();
    if !project.library.readers.may_read(path) {
        return Ok(report);
    }
    match project.library.open(path) {
        Ok(file) => {
            report.outcome = project.lint(&file);
            if report.outcome.counts.files == 0
                && selection.named.contains(path)
                && !input::has_known_extension(path)
            {
                report.unread.push(relative(path, &project.options().folder));
            }
            if let Some(fixing) = project.options().fixing {
                project.fix(file, fixing, &selection.unsaved, &mut report);
            }
        }
        Err(error) if error.kind() != ErrorKind::FileTooLarge => return Err(error.into()),
        // Data is often that large, and a job's config never.
        Err(_) if !project.library.readers.is_code(path) => {}
        Err(_) => {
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
