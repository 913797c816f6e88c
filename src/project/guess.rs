//! Picks the engine that a folder's SQL seems to be for.

use super::disk::Disk;
use super::walk;
use crate::engine::Engine;
use crate::rules::plural;
use crate::source::{FileKind, Files, dbt};
use rayon::prelude::*;
use std::path::Path;
use std::sync::Arc;

/// The engine, and the reason for it.
pub(crate) fn likely_engine(folder: &Path) -> Option<(&'static Engine, String)> {
    let disk: Arc<dyn Files> = Arc::new(Disk::new(vec![folder.to_owned()]));
    let paths = walk(folder).files;
    let mut projects = paths.iter().filter(|path| dbt::is_project_file(path));
    let adapter = projects.find_map(|path| {
        Engine::named(&dbt::Project::open(path.parent()?, disk.clone()).ok()?.adapter?).ok()
    });
    if let Some(engine) = adapter {
        return Some((engine, "the type of the dbt profile".into()));
    }
    let sql = paths
        .par_iter()
        .filter(|path| matches!(FileKind::of(path), Some(FileKind::Sql | FileKind::Shell)));
    let signs: Vec<(&str, &str)> = sql
        .flat_map_iter(|path| {
            let text = disk.read(path).map(|file| file.text.to_lowercase()).unwrap_or_default();
            let all = Engine::all().flat_map(|engine| {
                engine.telltales.iter().map(|sign| (engine.name, sign.as_str()))
            });
            all.filter(move |(_, sign)| text.contains(sign))
        })
        .collect();
    let of = |engine: &Engine| {
        signs
            .iter()
            .filter(|(name, _)| *name == engine.name)
            .map(|(_, sign)| *sign)
            .collect::<Vec<_>>()
    };
    let engine = Engine::all().max_by_key(|engine| of(engine).len())?;
    let mut own = of(engine);
    own.sort_unstable();
    let commonest = own.chunk_by(|a, b| a == b).max_by_key(|same| same.len())?;
    Some((
        engine,
        format!("`{}` is in {}", commonest[0].trim(), plural(commonest.len() as u64, "file")),
    ))
}
