//! Finds files, and the project that each belongs to.

use super::disk::{absolute, in_order, relative};
use crate::config::Config;
use crate::source::{File, FileKind, dbt};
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

pub(crate) struct Homes {
    working_folder: PathBuf,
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

fn load(path: &Path, working_folder: &Path) -> Result<Option<Config>> {
    let read = || -> Result<_> {
        let file = File::decode(path.to_owned(), &std::fs::read(path)?, encoding_rs::UTF_8);
        Ok(Config::parse(&file.text, path.ends_with("pyproject.toml"))?)
    };
    read().with_context(|| relative(path, working_folder))
}

impl Homes {
    /// `given` are the folders that were named, or that hold the files named.
    pub(crate) fn new(
        working_folder: &Path,
        config: Option<&Path>,
        given: Vec<PathBuf>,
    ) -> Result<Self> {
        let chosen = config.map(|path| -> Result<_> {
            let path = absolute(path, working_folder);
            let folder = path.parent().unwrap_or(working_folder).to_owned();
            let roots = [vec![folder.clone()], given.clone()].concat();
            Ok(Arc::new(Home {
                folder,
                roots,
                is_loose: false,
                config: load(&path, working_folder)?.unwrap_or_default(),
            }))
        });
        let chosen = chosen.transpose()?;
        let loose = Arc::new(Home {
            folder: working_folder.to_owned(),
            roots: given,
            is_loose: true,
            config: Config::default(),
        });
        Ok(Self {
            working_folder: working_folder.to_owned(),
            chosen,
            loose,
            found: FxHashMap::default(),
        })
    }

    pub(crate) fn of(&mut self, folder: &Path) -> Result<Arc<Home>> {
        if let Some(chosen) = &self.chosen {
            return Ok(chosen.clone());
        }
        Ok(self.nearest(folder)?.into_iter().flatten().next().unwrap_or_else(|| self.loose.clone()))
    }

    /// All the files of a project, without those of the projects inside it.
    pub(crate) fn files_of(&mut self, home: &Arc<Home>) -> Vec<PathBuf> {
        let mut files = walk(&home.folder).files;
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
        let mut candidates = ["prunelint.toml", "pyproject.toml"]
            .into_iter()
            .map(|name| folder.join(name))
            .filter(|path| path.is_file());
        let found = match candidates
            .find_map(|path| load(&path, &self.working_folder).transpose())
            .transpose()?
        {
            Some(config) => [Some(home(folder, config)), None, None],
            None => {
                let [config, repository, dbt] = folder
                    .parent()
                    .map(|parent| self.nearest(parent))
                    .transpose()?
                    .unwrap_or_default();
                let marked = |marker| {
                    (config.is_none() && folder.join(marker).exists())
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

#[derive(Default)]
pub(crate) struct Walked {
    /// Those that may hold SQL or a job, and `dbt_project.yml`, in order.
    pub files: Vec<PathBuf>,
    pub failures: Vec<String>,
}

/// Honours `.gitignore`. Links to files count, and links to folders are not followed.
pub(crate) fn walk(root: &Path) -> Walked {
    let (mut files, mut failures) = (Vec::new(), Vec::new());
    for entry in ignore::WalkBuilder::new(root).require_git(false).git_global(false).build() {
        match entry {
            Ok(entry) => {
                let is_wanted =
                    FileKind::of(entry.path()).is_some() || dbt::is_project_file(entry.path());
                // A link that leads nowhere is kept, so that it is named as unreadable.
                let is_file = |kind: std::fs::FileType| {
                    kind.is_file()
                        || kind.is_symlink()
                            && entry.path().metadata().map_or(true, |target| target.is_file())
                };
                if is_wanted && entry.file_type().is_some_and(is_file) {
                    files.push(entry.into_path());
                }
            }
            Err(error) if error.is_io() => failures.push(error.to_string()),
            Err(_) => {}
        }
    }
    Walked { files: in_order(files), failures }
}

/// The SQL files directly in a folder.
pub(crate) fn siblings(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    in_order(paths.filter(|path| FileKind::of(path).is_some() && path.is_file()).collect())
}
