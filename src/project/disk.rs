//! Reading files, with an editor's unsaved text laid over them.

use crate::source::{File, Files, MAX_BYTES};
use encoding_rs::Encoding;
use rustc_hash::FxHashMap;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, RwLock};

pub(super) struct Disk {
    roots: Vec<PathBuf>,
    overlays: RwLock<FxHashMap<PathBuf, Arc<File>>>,
}

fn read_into(path: &Path, buffer: &mut Vec<u8>) -> io::Result<()> {
    buffer.clear();
    buffer.reserve(1 << 16);
    std::fs::File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(buffer)?;
    if buffer.len() > MAX_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
}

impl Disk {
    pub(super) fn new(roots: Vec<PathBuf>) -> Self {
        Self { roots, overlays: RwLock::default() }
    }

    pub(super) fn overlay(&self, path: &Path, file: Option<Arc<File>>) {
        let mut overlays = self.overlays.write().expect("no holder panics");
        overlays.remove(path);
        overlays.extend(file.map(|file| (path.to_owned(), file)));
    }

    fn overlaid(&self, path: &Path) -> Option<Arc<File>> {
        self.overlays.read().expect("no holder panics").get(path).cloned()
    }

    pub(super) fn open(&self, path: &Path, encoding: &'static Encoding) -> io::Result<Arc<File>> {
        if let Some(file) = self.overlaid(path) {
            return Ok(file);
        }
        let mut bytes = Vec::new();
        read_into(path, &mut bytes)?;
        Ok(Arc::new(File::decode(path.to_owned(), &bytes, encoding)))
    }

    /// Looks at a file's text without keeping a copy.
    pub(super) fn with_text<T>(
        &self,
        path: &Path,
        encoding: &'static Encoding,
        buffer: &mut Vec<u8>,
        look: impl FnOnce(&str) -> T,
    ) -> io::Result<T> {
        if let Some(file) = self.overlaid(path) {
            return Ok(look(&file.text));
        }
        read_into(path, buffer)?;
        Ok(look(&encoding.decode(buffer).0))
    }

    /// Links are followed first, so that none leads out of the project.
    fn is_inside(&self, path: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().ok();
        real(path).is_some_and(|path| {
            self.roots.iter().any(|root| {
                path.starts_with(root) || real(root).is_some_and(|root| path.starts_with(root))
            })
        })
    }
}

impl Files for Disk {
    fn read(&self, path: &Path) -> Option<Arc<File>> {
        (self.is_inside(path) && path.is_file())
            .then(|| self.open(path, encoding_rs::UTF_8).ok())?
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        if !self.is_inside(folder) {
            return Vec::new();
        }
        let entries = ignore::WalkBuilder::new(absolute(folder, folder))
            .standard_filters(false)
            .hidden(true)
            .follow_links(true)
            .build()
            .flatten();
        let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        in_order(files.map(ignore::DirEntry::into_path).collect())
    }
}

/// Sorts by bytes, which is far quicker than by components, and drops repeats.
pub(super) fn in_order(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    paths.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
    paths
}

/// Resolves `.` and `..` by name, so that a path through a link stays as the user wrote it.
pub(crate) fn absolute(path: &Path, folder: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in folder.join(path).components() {
        match component {
            Component::ParentDir => drop(resolved.pop()),
            Component::CurDir => {}
            other => resolved.push(other),
        }
    }
    resolved
}

/// The way from a folder to a path, with forward slashes on every system.
pub(crate) fn relative(path: &Path, folder: &Path) -> String {
    let shared = path.iter().zip(folder).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(shared).map(|_| "..".into());
    up.chain(path.iter().skip(shared).map(|part| part.to_string_lossy()))
        .collect::<Vec<_>>()
        .join("/")
}
