//! Picks the engine that a folder's SQL seems to be for.

use super::discover::candidates;
use super::options::Options;
use crate::engine::Engine;
use crate::files::Walk;
use crate::input::{Readers, Site};
use crate::rules::plural;
use crate::source::{Sandbox, dbt};
use rayon::prelude::*;

/// The engine, and the reason for it.
pub(crate) fn likely_engine(options: &Options) -> Option<(&'static Engine, String)> {
    let sandbox = Sandbox::new(options.files.clone(), std::slice::from_ref(&options.folder));
    let paths = candidates(&*options.files, &options.folder, Walk::Tracked).files;
    let readers =
        Readers::open(&Site { paths: &paths, sandbox: &sandbox, working_folder: &options.folder })
            .ok()?;
    let mut projects = paths.iter().filter(|path| dbt::is_project_file(path));
    if let Some(engine) = projects.find_map(|path| readers.engine(path)) {
        return Some((engine, "the type of the dbt profile".into()));
    }
    let sql = paths.par_iter().filter(|path| readers.is_code(path));
    let signs: Vec<(&str, &str)> = sql
        .flat_map_iter(|path| {
            let text = sandbox.read(path).map(|file| file.text.to_lowercase()).unwrap_or_default();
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
