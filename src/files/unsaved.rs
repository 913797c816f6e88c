//! Text that is not saved, laid over other files.

use super::{Entry, Files, Walk, Walked};
use rustc_hash::FxHashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, RwLock, RwLockReadGuard};

#[derive(Debug)]
pub(crate) struct Unsaved {
    saved: Arc<dyn Files>,
    bytes: RwLock<FxHashMap<PathBuf, Vec<u8>>>,
}

impl Unsaved {
    pub(crate) fn over(saved: Arc<dyn Files>) -> Self {
        Self { saved, bytes: RwLock::default() }
    }

    /// With `None`, goes back to what is saved.
    pub(crate) fn set(&self, path: &Path, bytes: Option<Vec<u8>>) {
        let mut all = self.bytes.write().expect("no holder panics");
        all.remove(path);
        all.extend(bytes.map(|bytes| (path.to_owned(), bytes)));
    }

    fn all(&self) -> RwLockReadGuard<'_, FxHashMap<PathBuf, Vec<u8>>> {
        self.bytes.read().expect("no holder panics")
    }
}

impl Files for Unsaved {
    fn read_into(&self, path: &Path, limit: usize, bytes: &mut Vec<u8>) -> io::Result<()> {
        if let Some(own) = self.all().get(path) {
            bytes.extend_from_slice(own);
            return Ok(());
        }
        self.saved.read_into(path, limit, bytes)
    }

    fn entry(&self, path: &Path) -> io::Result<Entry> {
        if self.all().contains_key(path) { Ok(Entry::File) } else { self.saved.entry(path) }
    }

    fn walk(&self, folder: &Path, reach: Walk) -> Walked {
        self.saved.walk(folder, reach)
    }

    fn real(&self, path: &Path) -> io::Result<PathBuf> {
        self.saved.real(path)
    }

    fn is_file(&self, path: &Path) -> bool {
        self.all().contains_key(path) || self.saved.is_file(path)
    }
}
