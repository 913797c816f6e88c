//! The contents of `rules/`, embedded in the binary.

use include_dir::{Dir, include_dir};

static RULES: Dir = include_dir!("$CARGO_MANIFEST_DIR/rules");

pub(crate) fn text(path: &str) -> Option<&'static str> {
    RULES.get_file(path)?.contents_utf8()
}

/// The names of the files in `folder`, without their extensions.
pub(crate) fn stems(folder: &str) -> impl Iterator<Item = &'static str> {
    let files = RULES.get_dir(folder).into_iter().flat_map(Dir::files);
    files.filter_map(|file| file.path().file_stem()?.to_str())
}
