//! Files that change a schema in turn, as Flyway, golang-migrate, Diesel and Prisma keep them.

use super::Definition;
use regex::Regex;
use std::ffi::OsStr;
use std::path::Path;
use std::sync::LazyLock;

/// `V1_2__name`, or a number at the start of a file's name or its folder's.
static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:/[VU]([0-9][0-9._]*?)__[^/]*|(?:migrat|changelog)(?:.*/|[^/]*/)[Vv]?([0-9][0-9._-]*)[^/]*(?:/(?:up|down|migration)\.sql)?)\z").expect("valid")
});

static UNDOING_FILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i:[./_-](?:down|undo|rollback)\.sql)\z|/U[0-9][0-9._]*__[^/]*\z").expect("valid")
});

static UNDOING_SECTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?im)^--\s*(?:\+goose down|\+migrate down|migrate:down|//\s*@undo)")
        .expect("valid")
});

/// Numbers a migration's definitions, and drops those that undo it. Another file's stay as they are.
pub(super) fn order(path: &Path, definitions: &mut Vec<Definition>) {
    let is_numbered = |name: &OsStr| name.as_encoded_bytes().iter().take(2).any(u8::is_ascii_digit);
    if !path.iter().rev().take(2).any(is_numbered) {
        return;
    }
    let path = path.to_string_lossy().replace('\\', "/");
    let Some(found) = VERSION.captures(&path) else { return };
    if UNDOING_FILE.is_match(&path) {
        return definitions.clear();
    }
    let file = definitions.iter().find_map(|own| own.fact.place()).map(|place| place.file.clone());
    if let Some(undoing) = file.as_ref().and_then(|file| UNDOING_SECTION.find(&file.text)) {
        let is_past = |own: &Definition| {
            own.fact.place().is_some_and(|place| place.range.start > undoing.start())
        };
        definitions.truncate(definitions.iter().position(is_past).unwrap_or(definitions.len()));
    }
    let numbers = found.extract::<1>().1[0]
        .split(['.', '_', '-'])
        .filter_map(|number| number.parse::<u64>().ok());
    // The zero puts version 1 before version 1.1.
    let version: Vec<_> = numbers.map(|number| number.saturating_add(1)).chain([0]).collect();
    for (definition, at) in definitions.iter_mut().zip(0..) {
        definition.step = Some([&version[..], &[at]].concat());
    }
}
