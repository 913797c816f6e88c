//! Finds files, and the project that each belongs to.

use super::options::Options;
use crate::config::Config;
use crate::files::{Files, Walk, Walked, absolute, in_order, relative};
use crate::input;
use crate::source::{File, dbt};
use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Where a project is, and its config.
pub(crate) struct Home {
    /// What paths in the config start from.
    pub folder: PathBuf,
    /// The folders that templates may read from.
    pub roots: Vec<PathBuf>,
    /// Nothing marks a project here, so it is only the paths that were given.
    pub is_loose: bool,
    pub config: Config,
}

impl Home {
    pub(crate) fn inside<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.folder).unwrap_or(path)
    }

    pub(crate) fn excludes(&self, path: &Path) -> bool {
        self.config.exclude.contains(self.inside(path))
    }
}

/// The nearest config, git repository and dbt project, in the order that they count.
type Markers = [Option<Arc<Home>>; 3];

pub(crate) struct Homes<'o> {
    options: &'o Options,
    /// From `--config`.
    chosen: Option<Arc<Home>>,
    loose: Arc<Home>,
    found: FxHashMap<PathBuf, Markers>,
}

fn home(folder: &Path, config: Config) -> Arc<Home> {
    Arc::new(Home {
        folder: folder.to_owned(),
        roots: vec![folder.to_owned()],
        is_loose: false,
        config,
    })
}

fn load(path: &Path, options: &Options) -> Result<Option<Config>> {
    let read = || -> Result<_> {
        let text =
            File::decode(path.to_owned(), &options.files.read(path)?, encoding_rs::UTF_8).text;
        Ok(if path.ends_with("pyproject.toml") {
            Config::in_pyproject(&text)?
        } else {
            Some(toml::from_str(&text)?)
        })
    };
    read().with_context(|| relative(path, &options.folder))
}

impl<'o> Homes<'o> {
    /// `given` are the folders that were named, or that hold the files named.
    pub(crate) fn new(options: &'o Options, given: Vec<PathBuf>) -> Result<Self> {
        let chosen = options.config.as_ref().map(|path| -> Result<_> {
            let path = absolute(path, &options.folder);
            let folder = path.parent().unwrap_or(&options.folder).to_owned();
            let roots = [vec![folder.clone()], given.clone()].concat();
            let config = load(&path, options)?.unwrap_or_default();
            Ok(Arc::new(Home { folder, roots, is_loose: false, config }))
        });
        let chosen = chosen.transpose()?;
        let loose = Home {
            folder: options.folder.clone(),
            roots: given,
            is_loose: true,
            config: Config::default(),
        };
        Ok(Self { options, chosen, loose: Arc::new(loose), found: FxHashMap::default() })
    }

    pub(crate) fn of(&mut self, folder: &Path) -> Result<Arc<Home>> {
        if let Some(chosen) = &self.chosen {
            return Ok(chosen.clone());
        }
        Ok(self.nearest(folder)?.into_iter().flatten().next().unwrap_or_else(|| self.loose.clone()))
    }

    /// All the files of a project, without those of the projects inside it. A loose one has those
    /// of one folder.
    pub(crate) fn files_of(&mut self, home: &Arc<Home>) -> Vec<PathBuf> {
        if home.is_loose {
            return candidates(&*self.options.files, &home.roots[0], Walk::Shallow).files;
        }
        let mut files = candidates(&*self.options.files, &home.folder, Walk::Tracked).files;
        let mut last: Option<(PathBuf, bool)> = None;
        files.retain(|path| {
            let folder = path.parent().unwrap_or(path);
            if last.as_ref().is_none_or(|(known, _)| known.as_os_str() != folder.as_os_str()) {
                last = Some((
                    folder.to_owned(),
                    self.of(folder).is_ok_and(|own| Arc::ptr_eq(&own, home)),
                ));
            }
            last.as_ref().is_some_and(|(_, is_own)| *is_own) && !home.excludes(path)
        });
        files
    }

    fn nearest(&mut self, folder: &Path) -> Result<Markers> {
        if let Some(found) = self.found.get(folder) {
            return Ok(found.clone());
        }
        let mut configs = ["prunelint.toml", "pyproject.toml"]
            .into_iter()
            .map(|name| folder.join(name))
            .filter(|path| self.options.files.is_file(path));
        let found =
            match configs.find_map(|path| load(&path, self.options).transpose()).transpose()? {
                Some(config) => [Some(home(folder, config)), None, None],
                None => {
                    let [config, repository, dbt] = folder
                        .parent()
                        .map(|parent| self.nearest(parent))
                        .transpose()?
                        .unwrap_or_default();
                    let marked = |marker| {
                        (config.is_none() && self.options.files.entry(&folder.join(marker)).is_ok())
                            .then(|| home(folder, Config::default()))
                    };
                    let (repository, dbt) =
                        (marked(".git").or(repository), dbt.or_else(|| marked(dbt::PROJECT_FILE)));
                    [config, repository, dbt]
                }
            };
        Ok(self.found.entry(folder.to_owned()).or_insert(found).clone())
    }
}

/// The files below a folder that some reader may want, in order.
pub(super) fn candidates(files: &dyn Files, folder: &Path, reach: Walk) -> Walked {
    let mut walked = files.walk(folder, reach);
    walked.files.retain(|path| input::is_candidate(path));
    Walked { files: in_order(walked.files), ..walked }
}
