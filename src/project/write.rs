//! Writing files, whole or not at all.

use crate::source::File;
use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use std::io::Write;
use std::path::Path;

/// Replaces a file in one step. A link keeps pointing at it, and it keeps its permissions.
pub(super) fn atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let existing = std::fs::metadata(&target).ok();
    ensure!(
        existing.as_ref().is_none_or(|existing| !existing.permissions().readonly()),
        "it is read-only"
    );
    let folder = target.parent().context("it is no file")?;
    let mut temporary =
        tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    if let Some(existing) = existing {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            ensure!(
                existing.nlink() == 1,
                "it has another hard link, which replacing it would break"
            );
            // Only root may give a file away, so a refusal is no failure.
            fchown(temporary.as_file(), Some(existing.uid()), Some(existing.gid())).ok();
        }
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    temporary.write_all(bytes)?;
    temporary.persist(&target)?;
    Ok(())
}

fn encode(text: &str, encoding: &'static Encoding) -> Vec<u8> {
    match encoding {
        _ if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => encoding.encode(text).0.into_owned(),
    }
}

/// `text` with the encoding and byte order mark of the original, whose bytes are now `saved`.
pub(super) fn encoded_like(original: &File, saved: &[u8], text: &str) -> Result<Vec<u8>> {
    ensure!(
        !original.is_lossy,
        "it is not valid {}; set `encoding` in prunelint.toml",
        original.encoding.name()
    );
    let (mark, body) = saved.split_at(Encoding::for_bom(saved).map_or(0, |(_, length)| length));
    ensure!(
        body == encode(&original.text, original.encoding),
        "it has changed since it was read, or its encoding cannot be reproduced"
    );
    Ok([mark, &encode(text, original.encoding)].concat())
}
